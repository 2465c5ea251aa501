//! Places, and transitions with the timing of each dialect.

use std::borrow::Cow;
use std::ops::Range;

use netfold_model::Name;
use netfold_model::net::{Interval, Point, Servers, Timing};

use super::labels::BEHAVIOURAL_ATTRIBUTES;
use super::{Meaning, Reader, Symbol};
use crate::Result;
use crate::read::draft::Node;
use crate::read::numbers;
use crate::xml::{Element, Tag};

#[derive(Default)]
pub struct PendingTransition<'a> {
    pub symbol: Symbol,
    pub id: Cow<'a, str>,
    pub name: Cow<'a, str>,
    pub span: Range<usize>,
    pub page: usize,
    pub position: Option<Point>,
    pub level: i64,
    timing: Timing,
    /// PIPE's labels, which make sense only together.
    pub is_timed: Option<bool>,
    rate: Option<Cow<'a, str>>,
    has_infinite_servers: bool,
}

impl<'a> Reader<'a, '_> {
    pub(super) fn place(&mut self, tag: Tag<'a>, page: usize, is_in_subprocess: bool) -> Result<()> {
        let [id, misplaced] = tag.attributes(["id", "initialMarking"])?;
        let id = id.ok_or_else(|| tag.lacks("id"))?;
        if misplaced.is_some() {
            return Err(tag.error("PNML has no attribute `initialMarking`").help("try --format tapaal"));
        }
        tag.refuse_attributes(&BEHAVIOURAL_ATTRIBUTES, &[], 1)?;
        // A subprocess repeats the places on its border.
        let is_border =
            |symbol: &Symbol| matches!(self.meanings[symbol.index()], Meaning::Node(Node::Place(_)));
        if is_in_subprocess && self.symbols.get(&*id).is_some_and(is_border) {
            return self.xml.skip();
        }
        let (mut name, mut initial, mut capacity, mut position) = (Cow::Borrowed(""), None, None, None);
        let mut is_complement = false;
        while let Some(label) = self.xml.child()? {
            match label.name {
                "name" => name = self.label()?,
                "graphics" => self.positions(|point| position = Some(point))?,
                "initialMarking" => {
                    let text = self.word(label)?;
                    if initial.replace(self.tokens(label, &text, 0)?).is_some() {
                        return Err(label.error("this place has two initial markings"));
                    }
                }
                "capacity" => {
                    let text = self.word(label)?;
                    capacity = Some(self.tokens(label, &text, 0)?).filter(|&limit| limit > 0);
                }
                "finalMarking" => {
                    let text = self.word(label)?;
                    let entry = (self.symbol(id.clone()), self.tokens(label, &text, 0)?, label.span());
                    self.labelled_final_marking.push(entry);
                }
                "type" => self.plain_type(label, "channel")?,
                "toolspecific" if !self.draft.is_literal && label.has("tool", "netfold")? => {
                    for part in &self.xml.tree(label)?.children {
                        match part.name {
                            "capacity" => capacity = Some(self.tokens(part.tag, &part.text, 0)?),
                            "complement" => is_complement = true,
                            _ => return Err(part.not_understood()),
                        }
                    }
                }
                _ => self.decoration(label)?,
            }
        }
        if is_complement {
            return self.declare(tag, id, Meaning::Dropped).map(drop);
        }
        let place = self.draft.add_place(Name::labelled(&*id, &name), tag.span());
        self.draft.mark(place, initial.unwrap_or(0));
        self.draft.builder.place_mut(place).capacity = capacity;
        self.pages.locate(page, Node::Place(place), position);
        self.declare(tag, id, Meaning::Node(Node::Place(place))).map(drop)
    }

    /// Refuses a node's `<type>` unless it is the ordinary one.
    fn plain_type(&mut self, label: Tag<'a>, ordinary: &str) -> Result<()> {
        match &*self.word(label)? {
            given if given.eq_ignore_ascii_case(ordinary) || given == "normal" => Ok(()),
            given => Err(label.error(format!("netfold does not understand the node type `{given}`"))),
        }
    }

    pub(super) fn transition(&mut self, tag: Tag<'a>, page: usize) -> Result<()> {
        let [id, guard] = tag.attributes(["id", "guard"])?;
        let id = id.ok_or_else(|| tag.lacks("id"))?;
        if let Some(guard) = guard.filter(|guard| !matches!(guard.trim(), "" | "true")) {
            return Err(tag.error(format!("a place/transition net cannot have the guard `{guard}`")));
        }
        tag.refuse_attributes(&BEHAVIOURAL_ATTRIBUTES, &["guard"], 1)?;
        let symbol = self.declare(tag, id.clone(), Meaning::Transition)?;
        let mut new =
            PendingTransition { symbol, id, page, span: tag.span(), ..PendingTransition::default() };
        while let Some(label) = self.xml.child()? {
            match label.name {
                "name" => new.name = self.label()?,
                "graphics" => self.positions(|point| new.position = Some(point))?,
                "timed" => new.is_timed = Some(self.truth(label)?),
                "rate" => new.rate = Some(self.word(label)?),
                "infiniteServer" => new.has_infinite_servers = self.truth(label)?,
                "priority" => {
                    new.level = numbers::level(&self.word(label)?).map_err(|why| label.error(why))?
                }
                "delay" => new.timing = interval(self.xml.tree(label)?.expect("interval")?)?,
                "type" => self.plain_type(label, "AND")?,
                "toolspecific" => match label.attribute("tool")?.as_deref() {
                    Some("netfold") => self.own_labels(label, &mut new)?,
                    Some("StochasticPetriNet") => self.distribution(label, &mut new)?,
                    _ => self.xml.skip()?,
                },
                _ => self.decoration(label)?,
            }
        }
        if new.is_timed == Some(true) {
            // PIPE saves a priority for every transition, and uses it among the immediate ones.
            new.level = 0;
        }
        self.transitions.push(new);
        Ok(())
    }

    fn truth(&mut self, label: Tag<'a>) -> Result<bool> {
        let text = self.word(label)?;
        text.to_lowercase()
            .parse()
            .map_err(|_| label.error(format!("`{text}` is neither `true` nor `false`")))
    }

    /// The timing, once PIPE's named rates are all known.
    pub(super) fn timing(&mut self, transition: &PendingTransition<'a>) -> Timing {
        if transition.is_timed.is_none() && transition.rate.is_none() {
            return transition.timing;
        }
        let text = transition.rate.as_deref().unwrap_or("1");
        let rate = numbers::real(self.rates.get(text).map_or(text, |value| value)).unwrap_or_else(|_| {
            self.draft.unfollowed_time(|| format!("the rate `{text}` of transition `{}`", transition.id));
            1.0
        });
        let servers = if transition.has_infinite_servers { Servers::Infinite } else { Servers::Finite(1) };
        match transition.is_timed {
            Some(false) => Timing::Immediate { weight: rate },
            _ => Timing::Exponential { rate, servers },
        }
    }

    /// What netfold's writer adds.
    fn own_labels(&mut self, label: Tag<'a>, new: &mut PendingTransition<'a>) -> Result<()> {
        for part in &self.xml.tree(label)?.children {
            let at = |why: String| part.error(why);
            let real = |name| numbers::real(&part.required(name)?).map_err(at);
            match part.name {
                "priority" => new.level = numbers::level(&part.text).map_err(at)?,
                "below" => {
                    let higher = self.symbol(part.required("transition")?);
                    self.outranking.push((higher, new.symbol, part.span()));
                }
                "immediate" => new.timing = Timing::Immediate { weight: real("weight")? },
                "deterministic" => new.timing = Timing::Delay(real("delay")?),
                "interval" => new.timing = interval(part)?,
                "exponential" => {
                    let servers = numbers::servers(&part.required("servers")?).map_err(at)?;
                    new.timing = Timing::Exponential { rate: real("rate")?, servers };
                }
                _ => return Err(part.not_understood()),
            }
        }
        Ok(())
    }

    /// The stochastic annotations of ProM and pm4py.
    fn distribution(&mut self, label: Tag<'a>, new: &mut PendingTransition<'a>) -> Result<()> {
        let tree = self.xml.tree(label)?;
        let property = |key| {
            tree.all("property")
                .find(|entry| entry.has("key", key) == Ok(true))
                .map_or("", |entry| &*entry.text)
        };
        let parameters: Result<Vec<_>, _> =
            property("distributionParameters").split(';').map(numbers::real).collect();
        new.timing = match (property("distributionType"), parameters.as_deref()) {
            ("" | "UNDEFINED", _) => Timing::Untimed,
            ("IMMEDIATE", _) => {
                // pm4py writes `None` for what is not set.
                let given = |key| Some(property(key)).filter(|&text| !matches!(text, "" | "None"));
                new.level =
                    given("priority").map_or(Ok(0), numbers::level).map_err(|why| label.error(why))?;
                let weight = given("weight").map_or(Ok(1.0), numbers::real).unwrap_or_else(|why| {
                    self.draft.unfollowed_time(|| format!("the weight of transition `{}` ({why})", new.id));
                    1.0
                });
                Timing::Immediate { weight }
            }
            ("DETERMINISTIC", Ok(&[delay])) => Timing::Delay(delay),
            ("UNIFORM", Ok(&[earliest, latest])) if earliest <= latest => {
                Timing::Interval(Interval { earliest, latest, open_start: false, open_end: false })
            }
            // ProM gives an exponential distribution by its mean and pm4py by its rate, so that one is here too.
            (other, _) => {
                self.draft.unfollowed_time(|| format!("the {other} distribution of transition `{}`", new.id));
                Timing::Untimed
            }
        };
        Ok(())
    }
}

/// A MathML interval, as Tina writes it.
fn interval(element: &Element<'_>) -> Result<Timing> {
    let [earliest, latest] = &element.children[..] else {
        return Err(element.error("an interval has two ends"));
    };
    let (open_start, open_end) = match element.attribute("closure")?.as_deref() {
        None | Some("closed") => (false, false),
        Some("open") => (true, true),
        Some("open-closed") => (true, false),
        Some("closed-open") => (false, true),
        Some(other) => return Err(element.error(format!("`{other}` is no closure of an interval"))),
    };
    let time = |end: &Element<'_>| numbers::real(&end.text).map_err(|why| end.error(why));
    let is_endless = latest.name == "infinity" || latest.text == "infty";
    let latest = if is_endless { f64::INFINITY } else { time(latest)? };
    numbers::within(Interval { earliest: time(earliest)?, latest, open_start, open_end })
        .map_err(|why| element.error(why))
}
