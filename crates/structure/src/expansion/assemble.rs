//! Builds the place/transition net from the tokens and instances that were found.

use std::borrow::Cow;

use netfold_model::net::{Arc, ArcKind};
use netfold_model::typed::{self, TypedNet, Value, quote_name};
use netfold_model::{Atom, Directory, Formula, Limit, Linear, NetBuilder, PlaceId, Tokens, TransitionId};

use super::Expansion;
use super::ground::{Failure, Instances, Link, Token};
use super::piecewise::{all, any};
use crate::Effort;

/// The most pairs of instances that priorities may order, unless levels can say the same.
const MAX_PRIORITY_PAIRS: usize = 1_000_000;

pub fn assemble<'a>(
    typed: &'a TypedNet,
    tokens: Vec<Token>,
    instances: Vec<Instances>,
    effort: &mut Effort,
) -> Result<Expansion<'a>, Limit> {
    let names = Directory::new(typed);
    let mut order: Vec<_> = (0..tokens.len()).filter(|&at| tokens[at].is_possible).collect();
    order.sort_by_key(|&at| (tokens[at].place, &tokens[at].value));
    let first_place = |place| order.partition_point(|&at| tokens[at].place.index() < place) as u32;
    let counts = instances.iter().scan(0, |sum, found| {
        *sum += found.ends.len() as u32;
        Some(*sum)
    });
    let mut assembler = Assembler {
        builder: NetBuilder::new(&typed.name),
        places: vec![None; tokens.len()],
        expansion: Expansion {
            net: Default::default(),
            typed,
            values: order.iter().map(|&at| tokens[at].value.clone()).collect(),
            first_places: (0..=typed.places.len()).map(first_place).collect(),
            first_transitions: std::iter::once(0).chain(counts).collect(),
            bindings: Vec::new(),
            failing: Formula::Const(false),
        },
    };
    for at in order {
        effort.spend(1)?;
        let Token { place, value, initial, .. } = &tokens[at];
        let (name, ty) = (stem(names.show_place(*place)), &typed.place(*place).ty);
        let name = if ty.count() == Some(1) {
            name.into_owned()
        } else {
            format!("{name}({})", bare(ty.show(value)))
        };
        assembler.places[at] = Some(assembler.builder.place(name, *initial));
    }
    drop(tokens);
    let mut failing = Vec::new();
    for (id, found) in TransitionId::all(instances.len()).zip(instances) {
        assembler.add_instances(typed.transition(id), &stem(names.show_transition(id)), &found, effort)?;
        if !found.failures.is_empty() {
            failing.push(assembler.failing(id, &found.failures, effort)?);
        }
        assembler.expansion.bindings.push(found.bindings);
    }
    if typed.has_priorities() {
        assembler.add_priorities(effort)?;
    }
    Ok(Expansion {
        net: assembler.builder.build().map_err(Limit::Other)?.into(),
        failing: any(failing),
        ..assembler.expansion
    })
}

/// A name that cannot be mistaken for another with values.
fn stem(name: &str) -> Cow<'_, str> {
    if name.contains(['(', '"']) { quote_name(name).into() } else { name.into() }
}

/// A list without its outermost braces.
fn bare(mut value: String) -> String {
    if value.starts_with('{') {
        value.pop();
        value.remove(0);
    }
    value
}

struct Assembler<'a> {
    builder: NetBuilder,
    /// The place of each token that is possible.
    places: Vec<Option<PlaceId>>,
    expansion: Expansion<'a>,
}

impl Assembler<'_> {
    fn add_instances(
        &mut self,
        transition: &typed::Transition,
        stem: &str,
        found: &Instances,
        effort: &mut Effort,
    ) -> Result<(), Limit> {
        let resets: Vec<_> =
            transition.resets.iter().flat_map(|&place| self.expansion.places_of(place)).collect();
        let empty: Vec<_> =
            self.must_be_empty(&transition.inhibitors).map(|place| Arc { place, weight: 1 }).collect();
        let mut namer = Namer::new(stem, &transition.variables);
        let (mut start, width) = (0, transition.variables.len());
        for (at, &end) in found.ends.iter().enumerate() {
            let links = &found.links[std::mem::replace(&mut start, end)..end];
            effort.spend(1 + links.len() + resets.len() + empty.len())?;
            let id = self.builder.transition(namer.name(&found.bindings[at * width..][..width]));
            let made = self.builder.transition_mut(id);
            made.inputs = arcs(&self.places, links, ArcKind::Input);
            made.outputs = arcs(&self.places, links, ArcKind::Output);
            made.reads = added_up(arcs(&self.places, links, ArcKind::Read));
            made.inhibitors = arcs(&self.places, links, ArcKind::Inhibitor);
            made.inhibitors.extend(&empty);
            made.resets.clone_from(&resets);
            made.timing.clone_from(&transition.timing);
        }
        Ok(())
    }

    fn must_be_empty(&self, inhibitors: &[typed::Inhibitor]) -> impl Iterator<Item = PlaceId> {
        let whole = inhibitors.iter().filter(|inhibitor| inhibitor.tokens.is_none());
        whole.flat_map(|inhibitor| self.expansion.places_of(inhibitor.place))
    }

    /// The markings in which the transition is tried and meets an error.
    fn failing(&self, id: TransitionId, failures: &[Failure], effort: &mut Effort) -> Result<Formula, Limit> {
        let typed = self.expansion.typed;
        let at_least = |arc: Arc| Formula::at_least(Linear::sum([arc.place]), arc.weight.into());
        let mut options = Vec::new();
        for Failure { links, inhibitors } in failures {
            let arcs = |kind| arcs(&self.places, links, kind);
            let needed = added_up(arcs(ArcKind::Input)).into_iter().chain(added_up(arcs(ArcKind::Read)));
            let empty = self.must_be_empty(&typed.transition(id).inhibitors[..*inhibitors]);
            let forbidden =
                arcs(ArcKind::Inhibitor).into_iter().chain(empty.map(|place| Arc { place, weight: 1 }));
            let parts: Vec<_> = needed.map(at_least).chain(forbidden.map(|arc| !at_least(arc))).collect();
            effort.spend(1 + parts.len())?;
            options.push(all(parts));
        }
        let earlier = typed.trial_order().into_iter().take_while(|&earlier| earlier != id);
        let above = earlier.filter(|&earlier| typed.blocks(earlier, id));
        let above: Vec<_> = above.flat_map(|earlier| self.expansion.transitions_of(earlier)).collect();
        let is_outranked =
            if above.is_empty() { Formula::Const(false) } else { Formula::Atom(Atom::Fireable(above)) };
        Ok(all([any(options), !is_outranked]))
    }

    /// Transitions are tried in order, and one that is enabled blocks later ones of other classes. That is
    /// the rule of a partial order exactly if blocking is transitive.
    fn add_priorities(&mut self, effort: &mut Effort) -> Result<(), Limit> {
        let Self { builder, expansion, .. } = self;
        let typed = expansion.typed;
        let mut order = typed.trial_order();
        order.retain(|&transition| expansion.transitions_of(transition).len() > 0);
        let mut above: Vec<Vec<usize>> = Vec::new();
        for (at, &lower) in order.iter().enumerate() {
            effort.spend(at)?;
            let direct: Vec<_> = (0..at).filter(|&higher| typed.blocks(order[higher], lower)).collect();
            let same_class = (0..at).find(|&earlier| {
                typed.transition(order[earlier]).priority != 0 && !typed.blocks(order[earlier], lower)
            });
            if let Some((first, &between)) =
                same_class.zip(direct.last()).filter(|(first, last)| first < *last)
            {
                let name = |at: usize| &typed.transition(order[at]).name.id;
                return Err(Limit::Other(format!(
                    "the priorities are no partial order: `{}` stands between `{}` and `{}`, which share a class",
                    name(between),
                    name(first),
                    name(at)
                )));
            }
            above.push(direct);
        }
        let instances = |at: usize| expansion.transitions_of(order[at]);
        let has_levels =
            above.iter().all(|own| above.iter().filter(|other| other.len() < own.len()).count() == own.len());
        let mut pairs = 0;
        for (at, higher) in above.iter().enumerate() {
            if has_levels {
                instances(at).for_each(|instance| builder.level(instance, -(higher.len() as i64)));
                continue;
            }
            for higher in higher.iter().flat_map(|&higher| instances(higher)) {
                pairs += instances(at).len();
                if pairs > MAX_PRIORITY_PAIRS {
                    let limit = MAX_PRIORITY_PAIRS;
                    return Err(Limit::Other(format!(
                        "the priorities order more than {limit} pairs of instances"
                    )));
                }
                instances(at).for_each(|lower| builder.outrank(higher, lower));
            }
        }
        Ok(())
    }
}

/// The links of one kind. Only an inhibitor can name a token that is not possible, and then it never inhibits.
fn arcs(places: &[Option<PlaceId>], links: &[Link], kind: ArcKind) -> Vec<Arc> {
    let chosen = links.iter().filter(|link| link.kind == kind);
    let mut arcs = Vec::with_capacity(chosen.clone().count());
    arcs.extend(
        chosen.filter_map(|link| Some(Arc { place: places[link.token as usize]?, weight: link.weight })),
    );
    arcs
}

/// Typed read arcs add up, whereas of a net's parallel read arcs the largest counts.
fn added_up(mut arcs: Vec<Arc>) -> Vec<Arc> {
    arcs.sort_unstable_by_key(|arc| arc.place);
    let sum = |same: &[Arc]| same.iter().map(|arc| arc.weight).fold(0, Tokens::saturating_add);
    arcs.chunk_by(|a, b| a.place == b.place)
        .map(|same| Arc { place: same[0].place, weight: sum(same) })
        .collect()
}

/// Names the instances of one transition, and writes each value of a variable only once.
struct Namer<'a> {
    stem: &'a str,
    variables: &'a [typed::Variable],
    shown: Vec<foldhash::HashMap<&'a Value, String>>,
    name: String,
}

impl<'a> Namer<'a> {
    fn new(stem: &'a str, variables: &'a [typed::Variable]) -> Self {
        Self { stem, variables, shown: vec![Default::default(); variables.len()], name: String::new() }
    }

    fn name(&mut self, binding: &'a [Option<Value>]) -> &str {
        self.name.replace_range(.., self.stem);
        let mut separator = "(";
        for ((variable, shown), value) in self.variables.iter().zip(&mut self.shown).zip(binding) {
            if let Some(value) = value {
                let show = || format!("{}={}", quote_name(&variable.name), variable.ty.show(value));
                self.name.extend([
                    std::mem::replace(&mut separator, ","),
                    shown.entry(value).or_insert_with(show),
                ]);
            }
        }
        if separator == "," {
            self.name.push(')');
        }
        &self.name
    }
}
