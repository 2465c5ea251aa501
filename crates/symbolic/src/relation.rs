//! Sets of transitions as one shared graph over the levels, so that transitions which begin or end alike are
//! applied together and share their cached results.

use foldhash::HashMap;

use crate::forest::Value;

/// What a transition asks of one variable and does to it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Local {
    /// The values that it admits, from `low` up to and without `high`.
    pub low: Value,
    pub high: Value,
    /// Whether the variable is set to `change`, instead of raised by it.
    pub sets: bool,
    pub change: i64,
}

impl Local {
    pub const KEEP: Self = Self { low: 0, high: Value::MAX, sets: false, change: 0 };

    #[inline]
    pub fn admits(&self, value: Value) -> bool {
        self.low <= value && value < self.high
    }

    #[inline]
    pub fn apply(&self, value: Value) -> i64 {
        if self.sets { self.change } else { i64::from(value) + self.change }
    }

    /// The test alone.
    pub fn guard(self) -> Self {
        Self { sets: false, change: 0, ..self }
    }

    pub fn writes(&self) -> bool {
        self.sets || self.change != 0
    }
}

/// A transition, by descending level.
pub type Event = Vec<(u32, Local)>;

/// An event without its effects.
pub fn guard(event: &Event) -> Event {
    event.iter().map(|&(level, local)| (level, local.guard())).filter(|step| step.1 != Local::KEEP).collect()
}

netfold_model::index_type! {
    /// A multiset of events, or of their remainders below some level.
    pub Relation
}

/// No event at all.
pub const NOTHING: Relation = Relation(0);

#[derive(Clone, Default, PartialEq, Eq, Hash)]
pub struct Fork {
    /// The highest level that an event touches; 0 if none touches any.
    pub level: u32,
    /// At level 0, how many events have ended.
    pub ended: u32,
    /// The steps that admit one value, by ascending value.
    exact: Vec<(Local, Relation)>,
    /// The other steps; the events that pass this level by are one that keeps the value.
    ranged: Vec<(Local, Relation)>,
}

pub struct Relations {
    forks: Vec<Fork>,
}

impl Relations {
    #[inline]
    pub fn fork(&self, relation: Relation) -> &Fork {
        &self.forks[relation.index()]
    }

    /// What a relation does at `level`, which is not below its own, to a value, and what is then left of it.
    #[inline]
    pub fn steps(
        &self,
        relation: Relation,
        level: u32,
        value: Value,
    ) -> impl Iterator<Item = (Local, Relation)> {
        let fork = self.fork(relation);
        let (exact, ranged) =
            if fork.level == level { (&fork.exact[..], &fork.ranged[..]) } else { (&[][..], &[][..]) };
        let exact = &exact[exact.partition_point(|step| step.0.low < value)..];
        (exact.iter().take_while(move |step| step.0.low == value))
            .chain(ranged.iter().filter(move |step| step.0.admits(value)))
            .copied()
            .chain((fork.level != level).then_some((Local::KEEP, relation)))
    }
}

/// Makes relations, sharing equal ones.
pub struct RelationBuilder {
    pub relations: Relations,
    known: HashMap<Fork, Relation>,
}

impl Default for RelationBuilder {
    fn default() -> Self {
        Self {
            relations: Relations { forks: vec![Fork::default()] },
            known: HashMap::from_iter([(Fork::default(), NOTHING)]),
        }
    }
}

impl RelationBuilder {
    /// The relation of all these events.
    pub fn add<'a>(&mut self, events: impl IntoIterator<Item = &'a Event>) -> Relation {
        let mut events: Vec<_> = events.into_iter().map(Vec::as_slice).collect();
        events.sort_unstable();
        self.add_sorted(&events)
    }

    /// For each level from 0 up, the relation of the events that begin there.
    pub fn add_by_top<'a>(
        &mut self,
        levels: usize,
        events: impl IntoIterator<Item = &'a Event>,
    ) -> Vec<Relation> {
        let mut beginning = vec![Vec::new(); levels + 1];
        events
            .into_iter()
            .for_each(|event| beginning[event.first().map_or(0, |step| step.0 as usize)].push(event));
        beginning.into_iter().map(|events| self.add(events)).collect()
    }

    fn add_sorted(&mut self, events: &[&[(u32, Local)]]) -> Relation {
        let ended = events.partition_point(|event| event.is_empty());
        let mut lower = self.intern(Fork { ended: ended as u32, ..Fork::default() });
        for same_top in events[ended..].chunk_by(|a, b| a[0].0 == b[0].0) {
            let mut fork = Fork { level: same_top[0][0].0, ..Fork::default() };
            for same_step in same_top.chunk_by(|a, b| a[0] == b[0]) {
                let local = same_step[0][0].1;
                let rest = self.add_sorted(&same_step.iter().map(|event| &event[1..]).collect::<Vec<_>>());
                (if local.high - local.low == 1 { &mut fork.exact } else { &mut fork.ranged })
                    .push((local, rest));
            }
            fork.ranged.extend((lower != NOTHING).then_some((Local::KEEP, lower)));
            lower = self.intern(fork);
        }
        lower
    }

    fn intern(&mut self, fork: Fork) -> Relation {
        *self.known.entry(fork).or_insert_with_key(|fork| {
            self.relations.forks.push(fork.clone());
            Relation::new(self.relations.forks.len() - 1)
        })
    }
}
