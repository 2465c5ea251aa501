//! Prefixes of unfoldings, and their files.

use std::collections::HashMap;
use std::path::Path;

use netfold_formats::cuf::{self, Cuf};
use netfold_formats::picture::{Drawing, Picture};
use netfold_formats::{Format, write_atomically};
use netfold_model::{Budget, Diagnostic, Directory, Net, TransitionId};
use netfold_unfolding::{Cutoff, End, Event, Options, Prefix, ReadArcs};

use crate::{Error, Expanded, Model, expanded};

/// A prefix of a model's unfolding.
pub struct Unfolded<'a> {
    /// The occurrence net. Its places and transitions are those of [`Self::net`].
    pub prefix: Prefix,
    /// Why it is no larger. A trace is a run of the model.
    pub end: End,
    expanded: Expanded<'a>,
    read_arcs: ReadArcs,
}

/// Builds a complete prefix of the unfolding, or as much of one as the options and the budget allow. A typed net
/// is expanded first.
///
/// ```
/// use netfold::unfolding::{End, Options};
/// use netfold::{Budget, LoadOptions, Model, unfold};
///
/// let net = "pl a (1)\npl b (1)\ntr left a b?1 -> c\ntr right b -> d";
/// let model = Model::read("race.net", net.into(), &LoadOptions::default())?;
/// let unfolded = unfold(&model, &Options::default(), &Budget::default())?;
/// let size = unfolded.prefix.size();
/// assert_eq!((size.events, size.histories, unfolded.end), (2, 3, End::Complete));
/// # Ok::<(), netfold::Error>(())
/// ```
pub fn unfold<'a>(model: &'a Model, options: &Options, budget: &Budget) -> Result<Unfolded<'a>, Error> {
    model.require_untimed()?;
    let expanded = expanded(model, budget)?;
    let unfolding = netfold_unfolding::unfold(expanded.net(), options, budget)?;
    let end = match unfolding.end {
        End::Unbounded(pump) => End::Unbounded(expanded.trace(pump)),
        end => end,
    };
    Ok(Unfolded { prefix: unfolding.prefix, end, expanded, read_arcs: options.read_arcs })
}

/// How a prefix is written.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum PrefixFormat {
    /// As an occurrence net, or in Cunf's own format.
    Net(Format),
    /// As a picture in which the cut-offs are shaded.
    Picture(Picture),
}

impl PrefixFormat {
    /// The format that a file name's extension stands for.
    pub fn of_path(path: &Path) -> Result<Self, Error> {
        let format = Picture::of_path(path).map(Self::Picture).or(Format::of_path(path).map(Self::Net));
        format.ok_or_else(|| {
            let message = format!("cannot tell a format from the name {}", path.display());
            Diagnostic::new(message)
                .help("a prefix can be written as .cuf, .pnml, .ll_net, .net, .dot, .svg or .tex")
                .into()
        })
    }
}

impl Unfolded<'_> {
    /// What [`End::Unbounded`] means, in words.
    pub const UNBOUNDED: &'static str = "no finite prefix is complete, since this run adds tokens for ever";

    /// The place/transition net that was unfolded: the model, or its expansion.
    pub fn net(&self) -> &Net {
        self.expanded.net()
    }

    /// The same, with the way back to the model.
    pub fn expanded(&self) -> &Expanded<'_> {
        &self.expanded
    }

    /// Writes the prefix to a file, and gives any warnings.
    pub fn write(&self, path: &Path, format: PrefixFormat) -> Result<Vec<Diagnostic>, Error> {
        let (bytes, warnings) = match format {
            PrefixFormat::Net(Format::Cuf) => {
                let warning = self.idle_transition().map(|transition| {
                    let name = &self.net()[transition].name.id;
                    Diagnostic::new(format!(
                        "`{name}` changes nothing and has no events, so the file is marked as cut short"
                    ))
                    .help("without `--loops-as-reads` the prefix can answer questions")
                    .warning()
                });
                (self.to_cuf().to_bytes(), Vec::from_iter(warning))
            }
            PrefixFormat::Net(format) => {
                let written = netfold_formats::write(&self.prefix.to_net(self.net()), format)?;
                (written.text.into_bytes(), written.warnings)
            }
            PrefixFormat::Picture(picture) => (self.to_drawing().render(picture)?.into_bytes(), Vec::new()),
        };
        write_atomically(path, bytes).map_err(|error| Error::file("write", path, error))?;
        Ok(warnings)
    }

    /// A transition that was left out because it changes nothing. A reader of the prefix would take it for dead.
    fn idle_transition(&self) -> Option<TransitionId> {
        let net = self.net();
        let mut candidates = net.transition_ids().filter(|_| self.read_arcs == ReadArcs::FromLoops);
        candidates.find(|&transition| !net.touches(transition).iter().any(|touch| touch.writes()))
    }

    fn to_drawing(&self) -> Drawing {
        let mut drawing = Drawing::of_net(&self.prefix.to_net(self.net()));
        for (id, event) in self.prefix.events() {
            match event.cutoff {
                Cutoff::Never => {}
                Cutoff::Sometimes => drawing.nodes[self.prefix.conditions().len() + id.index()].label += " *",
                Cutoff::Always => drawing.mark_cut_off(TransitionId(id.0)),
            }
        }
        drawing
    }

    /// The format is for safe nets, so each count of an encoded place is a place of its own, and a transition
    /// has a copy for each choice of the counts that it needs.
    fn to_cuf(&self) -> Cuf {
        let (net, prefix) = (self.net(), &self.prefix);
        let names = Directory::new(net);
        let mut places = Nodes::new(net.place_ids().map(|place| names.show_place(place)));
        let mut transitions =
            Nodes::new(net.transition_ids().map(|transition| names.show_transition(transition)));
        let conditions = prefix.conditions().map(|(_, condition)| {
            let copy = condition.count.map(|_| condition.label(&names));
            cuf::Condition { place: places.node(condition.place.index(), copy), ..cuf::Condition::default() }
        });
        let mut conditions: Vec<_> = conditions.collect();
        let mut events: Vec<_> = prefix.events().map(|(_, event)| event).collect();
        events.sort_by_key(|event| event.cutoff);
        let mut transition_of = |event: &Event<'_>| {
            let needs = event.inputs().chain(event.reads()).map(|id| prefix.condition(id));
            let counts: Vec<_> =
                needs.filter(|need| need.count.is_some()).map(|need| need.label(&names)).collect();
            let name = names.show_transition(event.transition);
            let copy = (!counts.is_empty()).then(|| format!("{name}[{}]", counts.join(",")));
            transitions.node(event.transition.index(), copy)
        };
        let mut labels: Vec<_> = events.iter().map(&mut transition_of).collect();
        for (number, event) in (0..).zip(&events) {
            event.inputs().for_each(|id| conditions[id.index()].takers.push(number));
            event.reads().for_each(|id| conditions[id.index()].readers.push(number));
            event.outputs().for_each(|id| conditions[id.index()].producer = Some(number));
        }
        let count = |kind| events.iter().filter(|event| event.cutoff == kind).count() as u32;
        Cuf {
            places: places.finish(conditions.iter_mut().map(|condition| &mut condition.place)),
            transitions: transitions.finish(labels.iter_mut()),
            events: labels,
            never_cutoffs: count(Cutoff::Never),
            sometimes_cutoffs: count(Cutoff::Sometimes),
            conditions,
            is_complete: Some(self.end == End::Complete && self.idle_transition().is_none()),
        }
    }
}

/// The places or the transitions of the safe net: the originals, except those that copies have replaced.
struct Nodes {
    /// `None` for an original that has copies.
    names: Vec<Option<String>>,
    copies: HashMap<(usize, String), u32>,
}

impl Nodes {
    fn new<'a>(originals: impl Iterator<Item = &'a str>) -> Self {
        Self { names: originals.map(|name| Some(name.to_owned())).collect(), copies: HashMap::new() }
    }

    /// The provisional number of an original, or of its copy with this name.
    fn node(&mut self, original: usize, copy: Option<String>) -> u32 {
        let Some(name) = copy else { return original as u32 };
        *self.copies.entry((original, name)).or_insert_with_key(|(_, name)| {
            self.names[original] = None;
            self.names.push(Some(name.clone()));
            self.names.len() as u32 - 1
        })
    }

    /// Makes the numbers final, and gives the names.
    fn finish<'a>(self, numbers: impl Iterator<Item = &'a mut u32>) -> Vec<String> {
        let gaps: Vec<_> =
            (0..).zip(&self.names).filter(|node| node.1.is_none()).map(|node| node.0).collect();
        numbers.for_each(|number| *number -= gaps.partition_point(|gap: &u32| gap < number) as u32);
        self.names.into_iter().flatten().collect()
    }
}
