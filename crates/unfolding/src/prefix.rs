//! A prefix of an unfolding, as an occurrence net.
//!
//! Invariant: an event comes after the producers of the conditions that it takes and reads, and the conditions
//! that it produces have consecutive numbers.

use std::sync::Arc;

use netfold_model::net::ArcKind;
use netfold_model::{
    Directory, Limit, MAX_TOKENS, Name, Net, NetBuilder, PlaceId, Tokens, TransitionId, index_type,
};

use crate::encoding::Encoding;
use crate::table::{self, Table};
use crate::{NONE, Options};

index_type! {
    /// An event, by its position in the prefix.
    pub EventId
}

index_type! {
    /// A condition, by its position in the prefix.
    pub ConditionId
}

/// Which histories of an event are cut-offs. Cunf calls these events white, gray and black.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Cutoff {
    /// None of them.
    Never,
    /// Some, but not all.
    Sometimes,
    /// All of them, so nothing follows the event.
    Always,
}

/// How large a prefix is.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Size {
    /// An event has a history for each set of events that can have to precede it. Without read arcs it has one.
    pub histories: u64,
    /// The occurrences of transitions.
    pub events: u64,
    /// The occurrences of tokens, the initial ones and those after cut-offs among them.
    pub conditions: u64,
    /// The histories that are cut-offs.
    pub cutoffs: u64,
}

/// An occurrence of a token.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Condition {
    /// Where it lies.
    pub place: PlaceId,
    /// If the place is encoded by its count, the number of tokens that the condition stands for.
    pub count: Option<Tokens>,
    /// The event that produces it, unless it is there at the start.
    pub producer: Option<EventId>,
}

impl Condition {
    /// The name of its place, as in `p`, or with its count, as in `p=2`.
    pub fn label(&self, names: &Directory<'_>) -> String {
        let name = names.show_place(self.place);
        self.count.map_or_else(|| name.to_owned(), |count| format!("{name}={count}"))
    }
}

/// An occurrence of a transition.
#[derive(Clone, Copy, Debug)]
pub struct Event<'a> {
    /// What fires.
    pub transition: TransitionId,
    /// Which of its histories are cut-offs.
    pub cutoff: Cutoff,
    taken: &'a [u32],
    read: &'a [u32],
    produced: (u32, u32),
}

impl<'a> Event<'a> {
    /// The conditions that it takes.
    pub fn inputs(&self) -> impl Iterator<Item = ConditionId> + use<'a> {
        self.taken.iter().copied().map(ConditionId)
    }

    /// The conditions that it reads.
    pub fn reads(&self) -> impl Iterator<Item = ConditionId> + use<'a> {
        self.read.iter().copied().map(ConditionId)
    }

    /// The conditions that it produces.
    pub fn outputs(&self) -> impl Iterator<Item = ConditionId> + use<> {
        (self.produced.0..self.produced.1).map(ConditionId)
    }
}

/// A finite part of an unfolding that holds the causes of each of its events.
#[derive(Clone, Debug)]
pub struct Prefix {
    pub(crate) encoding: Arc<Encoding>,
    /// Each event's rule, followed by the conditions that it needs.
    events: Table<u32>,
    first_outputs: Vec<u32>,
    cutoffs: Vec<Cutoff>,
    /// Each condition's place and producer.
    conditions: Vec<(u32, u32)>,
    /// What each condition stands for. Empty if the net has no counters.
    counts: Vec<Tokens>,
    size: Size,
}

impl Prefix {
    /// The initial conditions alone.
    pub(crate) fn new(encoding: Arc<Encoding>) -> Self {
        let places = &encoding.rules[encoding.start() as usize].gives;
        let counted = places.iter().filter(|_| !encoding.counters.is_empty());
        Self {
            events: Table::default(),
            first_outputs: Vec::new(),
            cutoffs: Vec::new(),
            conditions: places.iter().map(|&place| (place, NONE)).collect(),
            counts: counted.map(|&place| encoding.initial[place as usize]).collect(),
            size: Size::default(),
            encoding,
        }
    }

    /// How large it is.
    pub fn size(&self) -> Size {
        Size { events: self.events.len() as u64, conditions: self.conditions.len() as u64, ..self.size }
    }

    /// Whether some place is encoded by its count, since the net is not safe or tests for absent tokens.
    pub fn is_encoded(&self) -> bool {
        !self.counts.is_empty()
    }

    /// Every event, each after its causes.
    pub fn events(&self) -> impl ExactSizeIterator<Item = (EventId, Event<'_>)> {
        EventId::all(self.events.len()).map(|id| (id, self.event(id)))
    }

    /// Every condition.
    pub fn conditions(&self) -> impl ExactSizeIterator<Item = (ConditionId, Condition)> {
        ConditionId::all(self.conditions.len()).map(|id| (id, self.condition(id)))
    }

    /// One event.
    pub fn event(&self, id: EventId) -> Event<'_> {
        let key = self.events.get(id.0);
        let rule = &self.encoding.rules[key[0] as usize];
        let (taken, read) = key[1..].split_at(rule.taken);
        let first = self.first_outputs[id.index()];
        let produced = (first, first + rule.gives.len() as u32);
        Event { transition: TransitionId(key[0]), cutoff: self.cutoffs[id.index()], taken, read, produced }
    }

    /// One condition.
    pub fn condition(&self, id: ConditionId) -> Condition {
        let (place, producer) = self.conditions[id.index()];
        Condition {
            place: PlaceId(place),
            count: self.encoding.is_counter[place as usize].then(|| self.counts[id.index()]),
            producer: (producer != NONE).then_some(EventId(producer)),
        }
    }

    /// The prefix of `net` as a net of its own, whose places and transitions are numbered as the conditions and
    /// events are, and labelled with what they are occurrences of.
    pub fn to_net(&self, net: &Net) -> Net {
        let names = Directory::new(net);
        let mut builder = NetBuilder::new(format!("unfolding of {}", net.name).trim_end());
        for (id, condition) in self.conditions() {
            let name = Name::labelled(format!("c{}", id.0), &condition.label(&names));
            builder.place(name, condition.producer.is_none().into());
        }
        for (id, event) in self.events() {
            let transition = builder
                .transition(Name::labelled(format!("e{}", id.0), names.show_transition(event.transition)));
            let mut arc =
                |kind, condition: ConditionId| builder.arc(kind, PlaceId(condition.0), transition, 1);
            event.inputs().for_each(|condition| arc(ArcKind::Input, condition));
            event.reads().for_each(|condition| arc(ArcKind::Read, condition));
            event.outputs().for_each(|condition| arc(ArcKind::Output, condition));
        }
        builder.build().expect("an occurrence net has unit weights and no priorities")
    }

    /// What a condition stands for, in a net with counters.
    pub(crate) fn count(&self, condition: u32) -> Tokens {
        self.counts[condition as usize]
    }

    /// Counts a history of the event with this rule and these conditions, and gives its first output.
    pub(crate) fn add_history(
        &mut self,
        key: &[u32],
        is_cutoff: bool,
        options: &Options,
    ) -> Result<u32, Limit> {
        within(self.size.histories + 1, options.max_histories, "histories")?;
        let cutoff = if is_cutoff { Cutoff::Always } else { Cutoff::Never };
        // Only read arcs give an event a second history.
        let hash = self.encoding.has_reads.then(|| table::hash(key));
        let event = match hash.and_then(|hash| self.events.find(hash, key)) {
            Some(event) => event as usize,
            None => self.add_event(hash, key, cutoff, options)?,
        };
        if self.cutoffs[event] != cutoff {
            self.cutoffs[event] = Cutoff::Sometimes;
        }
        self.size.histories += 1;
        self.size.cutoffs += u64::from(is_cutoff);
        Ok(self.first_outputs[event])
    }

    fn add_event(
        &mut self,
        hash: Option<u32>,
        key: &[u32],
        cutoff: Cutoff,
        options: &Options,
    ) -> Result<usize, Limit> {
        let rule = &self.encoding.rules[key[0] as usize];
        let first = self.conditions.len();
        within(self.events.len() as u64 + 1, options.max_events, "events")?;
        within((first + rule.gives.len()) as u64, options.max_conditions, "conditions")?;
        if !self.counts.is_empty() {
            for (touch, &condition) in rule.touches[..rule.counted].iter().zip(&key[1..]) {
                let count = touch.apply(self.counts[condition as usize]);
                if count > MAX_TOKENS {
                    self.counts.truncate(first);
                    return Err(Limit::Other(format!("a place would hold more than {MAX_TOKENS} tokens")));
                }
                self.counts.push(count);
            }
            self.counts.resize(first + rule.gives.len(), 1);
        }
        let event = match hash {
            Some(hash) => self.events.intern(hash, key),
            None => self.events.push(key),
        };
        self.conditions.extend(rule.gives.iter().map(|&place| (place, event)));
        self.first_outputs.push(first as u32);
        self.cutoffs.push(cutoff);
        Ok(event as usize)
    }
}

/// The most things of one kind, which keeps their numbers within 32 bits.
pub(crate) const MAX_COUNT: u64 = 4_000_000_000;

/// Refuses a count above its limit.
#[inline]
pub(crate) fn within(count: u64, limit: Option<u64>, things: &str) -> Result<(), Limit> {
    let limit = limit.map_or(MAX_COUNT, |limit| limit.min(MAX_COUNT));
    if count > limit {
        Err(Limit::Other(format!("the limit of {limit} {things} was reached")))
    } else {
        Ok(())
    }
}
