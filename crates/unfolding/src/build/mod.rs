//! Building a complete prefix of the unfolding of a net with read arcs.
//!
//! An event that takes a token has one history for each set of readers that can come first, and it is histories
//! that are ordered and cut off (Baldan, Bruni, Corradini, König, Rodríguez and Schwoon, "Efficient unfolding of
//! contextual Petri nets", 2012). Unlike that paper we store no concurrency relation and make no compound
//! conditions: see [`concurrency`] and [`extensions`].
//!
//! The prefix grows by slices, each of all the histories of one size (Heljanko, Khomenko and Koutny,
//! "Parallelisation of the Petri net unfolding algorithm", 2002). A slice is admitted on one thread, and then
//! extended on all. Harvests are merged in a fixed order, so the prefix is the same for any number of threads.

mod concurrency;
mod configuration;
mod crew;
mod cutoffs;
mod extensions;
mod histories;

use std::sync::Arc;

use netfold_model::{Budget, Limit, Net, Tokens, Trace, find_pump};

use self::crew::Crew;
use self::cutoffs::{Candidate, Markings};
use self::extensions::{Extension, Harvest, Marking, Task};
use self::histories::{Histories, Record};
use crate::encoding::{Encoding, Rule};
use crate::{Options, Prefix, table};

/// The most histories that are extended between two merges.
const BATCH: usize = 1024;

/// The candidates that are judged between two looks at the budget.
const POLL: usize = 256;

/// Why a prefix stopped growing.
#[derive(Clone, Debug, PartialEq)]
pub enum End {
    /// Every reachable marking is that of a configuration without cut-offs, and every transition that is
    /// enabled there has its event.
    Complete,
    /// A limit was reached.
    CutShort(Limit),
    /// No finite prefix is complete, as this run shows.
    Unbounded(Trace),
}

/// A prefix, and how far it goes.
#[derive(Clone, Debug)]
pub struct Unfolding {
    /// What was built.
    pub prefix: Prefix,
    /// Why it is no larger.
    pub end: End,
}

/// Unfolds a net until the prefix is complete or a limit is reached. Declines a net whose time restricts runs.
pub fn unfold(net: &Net, options: &Options, budget: &Budget) -> Result<Unfolding, Limit> {
    let mut unfolder = Unfolder::new(net, *options, budget)?;
    loop {
        if let Some(end) = unfolder.grow() {
            return Ok(Unfolding { prefix: unfolder.into_prefix(), end });
        }
    }
}

/// Why a step was given up.
#[derive(Debug)]
enum Stop {
    Limit(Limit),
    /// A flag can hold two tokens.
    Unsafe,
}

impl From<Limit> for Stop {
    fn from(limit: Limit) -> Self {
        Self::Limit(limit)
    }
}

/// What all threads read.
struct Shared<'a> {
    encoding: &'a Encoding,
    histories: &'a Histories,
    markings: &'a Markings,
    prefix: &'a Prefix,
    options: &'a Options,
}

impl<'a> Shared<'a> {
    fn new(
        prefix: &'a Prefix,
        histories: &'a Histories,
        markings: &'a Markings,
        options: &'a Options,
    ) -> Self {
        Self { encoding: &prefix.encoding, histories, markings, prefix, options }
    }

    /// What a token stands for, in a net with counters.
    #[inline]
    fn count(&self, token: u32) -> Tokens {
        self.prefix.count(self.histories.conditions[token as usize])
    }
}

/// The work that waits at one size.
#[derive(Debug, Default)]
struct Slice {
    candidates: Vec<Candidate>,
    /// The histories that have not given their extensions above this size.
    parents: Vec<u32>,
}

/// A growing prefix.
pub(crate) struct Unfolder<'a> {
    pub prefix: Prefix,
    net: &'a Net,
    options: Options,
    budget: &'a Budget,
    histories: Histories,
    markings: Markings,
    crew: Crew,
    /// Indexed by size.
    slices: Vec<Slice>,
    /// The size that is being extended.
    size: usize,
    /// How many parents of that size have been.
    extended: usize,
    /// The steps of a recent sweep, on average. Unlike time, that is the same in every run.
    sweep_steps: usize,
    /// For each counter, the count above which to look for a proof that the net is unbounded.
    alarms: Vec<Tokens>,
    is_too_deep: bool,
    event_key: Vec<u32>,
}

impl<'a> Unfolder<'a> {
    pub fn new(net: &'a Net, options: Options, budget: &'a Budget) -> Result<Self, Limit> {
        if net.time_restricts_runs() {
            let reason = "time restricts the runs of this net, and an unfolding does not follow time; \
                          `--untimed` unfolds the net without it";
            return Err(Limit::Other(reason.to_owned()));
        }
        Self::start(net, options, budget, false)
    }

    fn start(net: &'a Net, options: Options, budget: &'a Budget, count_all: bool) -> Result<Self, Limit> {
        let prefix = Prefix::new(Arc::new(Encoding::new(net, options.read_arcs, count_all, budget)?));
        let histories = Histories::new(&prefix.encoding);
        let mut markings = Markings::new(options.order);
        let mut crew = Crew::new(&Shared::new(&prefix, &histories, &markings, &options), budget);
        let mut key = Vec::new();
        let written = crew.configuration().write_marking(&prefix.encoding, &Rule::default(), &mut key);
        written.expect("the initial marking is safe");
        let initial = markings.intern(table::hash(&key), &key);
        markings.reach(initial, 0);
        Ok(Self {
            alarms: prefix.encoding.initial.iter().map(|&tokens| tokens.max(1)).collect(),
            prefix,
            net,
            options,
            budget,
            histories,
            markings,
            crew,
            slices: vec![Slice { candidates: Vec::new(), parents: vec![0] }],
            size: 0,
            extended: 0,
            sweep_steps: 0,
            is_too_deep: false,
            event_key: Vec::new(),
        })
    }

    /// Lets go of all but the prefix.
    pub fn into_prefix(self) -> Prefix {
        self.prefix
    }

    /// Does a little work, and says so if that was the last. Only after [`End::Unbounded`] can it go on.
    pub fn grow(&mut self) -> Option<End> {
        let limit = match self.step() {
            Ok(end) => return end,
            Err(Stop::Limit(limit)) => limit,
            // A safe place has the same events as a counter, so counting all places costs little and
            // makes this the only restart.
            Err(Stop::Unsafe) => match Self::start(self.net, self.options, self.budget, true) {
                Ok(fresh) => {
                    *self = fresh;
                    return None;
                }
                Err(limit) => limit,
            },
        };
        Some(End::CutShort(limit))
    }

    fn step(&mut self) -> Result<Option<End>, Stop> {
        self.budget.check()?;
        self.budget.report(self.prefix.size().histories, "histories");
        if self.extended < self.slices[self.size].parents.len() {
            let harvests = self.extend_batch()?;
            let sum = |count: fn(&Harvest) -> usize| harvests.iter().map(count).sum::<usize>();
            let mean = sum(|harvest| harvest.sweep_steps).checked_div(sum(|harvest| harvest.sweeps));
            self.sweep_steps = mean.unwrap_or(self.sweep_steps);
            harvests.into_iter().try_for_each(|harvest| self.merge(harvest))?;
            return Ok(None);
        }
        if self.size + 1 < self.slices.len() {
            self.slices[self.size] = Slice::default();
            (self.size, self.extended) = (self.size + 1, 0);
            return Ok(self.admit_slice()?.map(End::Unbounded));
        }
        match self.options.max_depth.filter(|_| self.is_too_deep) {
            Some(depth) => Err(Limit::Other(format!("the limit of depth {depth} was reached")).into()),
            None => Ok(Some(End::Complete)),
        }
    }

    /// Extends the next few parents.
    fn extend_batch(&mut self) -> Result<Vec<Harvest>, Stop> {
        let waiting = &self.slices[self.size].parents[self.extended..];
        let parents = &waiting[..waiting.len().min(BATCH)];
        self.extended += parents.len();
        let shared = Shared::new(&self.prefix, &self.histories, &self.markings, &self.options);
        self.crew.extend(&shared, parents, Task { above: self.size, sweep_steps: self.sweep_steps })
    }

    fn slice(&mut self, size: u32) -> &mut Slice {
        if self.slices.len() <= size as usize {
            self.slices.resize_with(size as usize + 1, Slice::default);
        }
        &mut self.slices[size as usize]
    }

    /// Files each extension under its size, or adds it at once if it is sure to be a cut-off.
    fn merge(&mut self, harvest: Harvest) -> Result<(), Limit> {
        let (mut records, mut keys) = (&harvest.records[..], &harvest.keys[..]);
        for (index, Extension { parent, size, marking }) in harvest.extensions.into_iter().enumerate() {
            if (index + 1).is_multiple_of(POLL) {
                self.budget.check()?;
            }
            let record;
            (record, records) = Record::split(records).expect("each extension has a record");
            let marking = match marking {
                Marking::Beaten => None,
                Marking::Known(marking) => Some(marking),
                Marking::New { hash, bytes } => {
                    let key = keys.split_off(..bytes as usize).expect("each new marking has a key");
                    Some(self.markings.intern(hash, key))
                }
            };
            if let Some(marking) = marking.filter(|&marking| !self.markings.beats(marking, size)) {
                self.markings.reach(marking, size);
                let record = self.histories.propose(parent, record)?;
                self.slice(size).candidates.push(Candidate { parent, record, marking });
            } else {
                self.histories.write_event(record, &mut self.event_key);
                self.prefix.add_history(&self.event_key, true, &self.options)?;
            }
        }
        for (parent, size) in harvest.postponed {
            self.slice(size).parents.push(parent);
        }
        self.is_too_deep |= harvest.is_too_deep;
        Ok(())
    }

    /// Adds the candidates of the current size. Gives a run that shows the net unbounded, if it meets one.
    fn admit_slice(&mut self) -> Result<Option<Trace>, Stop> {
        let (candidates, size) = (std::mem::take(&mut self.slices[self.size].candidates), self.size as u32);
        for some in candidates.chunks(POLL) {
            self.budget.check()?;
            some.iter().for_each(|&candidate| self.markings.compete(&self.histories, candidate, size));
        }
        let mut proof = None;
        for some in candidates.chunks(POLL) {
            self.budget.check()?;
            for &candidate in some {
                let is_cutoff = self.markings.is_cutoff(&self.histories, candidate, size);
                let record = self.histories.record_at(candidate.record);
                self.histories.write_event(record, &mut self.event_key);
                let first = self.prefix.add_history(&self.event_key, is_cutoff, &self.options)?;
                if !is_cutoff {
                    let history = self.histories.admit(
                        &self.prefix.encoding,
                        candidate.parent,
                        candidate.record,
                        first,
                    )?;
                    self.slices[self.size].parents.push(history);
                    if proof.is_none() {
                        proof = self.prove_unbounded(history)?;
                    }
                }
            }
        }
        Ok(proof)
    }

    /// Looks for a pump in a history that takes a counter well above its earlier counts.
    fn prove_unbounded(&mut self, history: u32) -> Result<Option<Trace>, Stop> {
        let shared = &Shared::new(&self.prefix, &self.histories, &self.markings, &self.options);
        let latest = &self.histories.all[history as usize];
        let rule = &shared.encoding.rules[latest.rule as usize];
        let mut is_alarming = false;
        for (token, &place) in (latest.first_token..).zip(&rule.gives[..rule.counted]) {
            let (count, initial) = (shared.count(token), shared.encoding.initial[place as usize]);
            if count > self.alarms[place as usize] {
                self.alarms[place as usize] = count + (count - initial);
                is_alarming = true;
            }
        }
        // Under a limit of size, the start of an infinite unfolding is what the user asks for.
        if !is_alarming || self.options.limits_size() {
            return Ok(None);
        }
        self.budget.check()?;
        let configuration = self.crew.configuration();
        configuration.move_to(shared, history)?;
        let run = configuration.run(shared);
        Ok(find_pump(self.net, &run, None, 10_000 + 8 * run.steps.len()))
    }
}
