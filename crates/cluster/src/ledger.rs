//! What the processes know together, of which each holds a copy.
//!
//! Questions are watched by the goals of the single-process search. The few states that tell those goals something
//! are sent to everyone as exhibits. Showing the exhibits to new goals brings them up to date: after a repacking,
//! after a checkpoint, and at the end, when they give the answers.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use netfold_explicit::reach::{Atlas, Inquiry, Sighting, Tally, Visitor};
use netfold_kernel::{Batch, IncidentKind, StateId, Successors, System};
use netfold_model::typed::Marking;
use netfold_model::{Limit, Trace, TransitionId};
use serde::{Deserialize, Serialize};

/// A reachable state, with its distance from the initial one.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Exhibit {
    pub level: usize,
    pub state: Vec<u64>,
}

/// The transitions that have fired, and the places that have changed.
pub type Ticks = [Vec<usize>; 2];

/// What has been learnt. It only grows, so it stays true when a level is searched again.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Ledger {
    /// The tallies' sightings name their states by position here.
    pub exhibits: Vec<Exhibit>,
    ticked: [BTreeSet<usize>; 2],
}

/// The start of a level, at which all its states and those before it are stored.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Mark {
    pub level: usize,
    pub states: u64,
    /// The counts over the levels before.
    #[serde(with = "sent_tally")]
    pub tally: Tally,
}

/// What one process has learnt in one round.
#[derive(Default, Serialize, Deserialize)]
pub struct News {
    /// Its sightings name their states by position in `sighted`.
    #[serde(with = "sent_tally")]
    tally: Tally,
    sighted: Vec<Exhibit>,
    exhibits: Vec<Exhibit>,
    ticks: Ticks,
}

pub fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

impl Ledger {
    /// What the goals have learnt since the last call, and the ledger lacks.
    pub fn news(&self, inquiry: &Inquiry<'_>, cabinet: &Cabinet, mut tally: Tally) -> News {
        let (kept, mut named) = (lock(&cabinet.kept), std::mem::take(&mut *lock(&cabinet.asked)));
        named.extend(inquiry.witnesses());
        named.retain(|id| id.index() >= cabinet.told.load(Relaxed));
        let sighted =
            tally.sightings.iter_mut().zip(0..).map(|(sighting, at)| {
                kept[std::mem::replace(&mut sighting.first, StateId(at)).index()].clone()
            });
        let (sighted, mut ticks) = (sighted.collect(), inquiry.ticked());
        ticks
            .iter_mut()
            .zip(&self.ticked)
            .for_each(|(ticks, known)| ticks.retain(|item| !known.contains(item)));
        News { tally, sighted, exhibits: named.iter().map(|id| kept[id.index()].clone()).collect(), ticks }
    }

    /// Takes in everyone's news, adds it to `tally`, and shows it to the goals.
    pub fn enter(
        &mut self,
        all: impl Iterator<Item = News>,
        tally: &mut Tally,
        inquiry: &Inquiry<'_>,
        cabinet: &Cabinet,
    ) -> Result<(), Limit> {
        let known = self.exhibits.len();
        for mut news in all {
            for sighting in &mut news.tally.sightings {
                let earlier = tally.sightings.iter().find(|earlier| earlier.kind == sighting.kind);
                sighting.first = earlier.map(|earlier| earlier.first).unwrap_or_else(|| {
                    self.exhibits.push(news.sighted[sighting.first.index()].clone());
                    StateId::new(self.exhibits.len() - 1)
                });
            }
            *tally = std::mem::take(tally).merged(news.tally);
            self.exhibits.extend(news.exhibits);
            inquiry.tick(&news.ticks);
            self.ticked.iter_mut().zip(news.ticks).for_each(|(known, ticks)| known.extend(ticks));
        }
        cabinet.show(&self.exhibits[known..], inquiry)
    }

    /// Brings new goals up to date.
    pub fn brief(&self, inquiry: &Inquiry<'_>, cabinet: &Cabinet) -> Result<(), Limit> {
        inquiry.tick(&self.ticked.clone().map(Vec::from_iter));
        cabinet.show(&self.exhibits, inquiry)?;
        // Only a visit draws the conclusions from ticks.
        match self.ticked.iter().all(BTreeSet::is_empty) {
            true => Ok(()),
            false => cabinet.show(&[Exhibit { level: 0, state: cabinet.system.initial() }], inquiry),
        }
    }
}

/// Keeps the states that goals point at. Finding a run takes all processes, so it only notes which are asked for,
/// and gives those that it was handed.
pub struct Cabinet {
    system: Arc<dyn System>,
    /// The level of the states that are being visited.
    pub level: AtomicUsize,
    kept: Mutex<Vec<Exhibit>>,
    /// How many of those need not be passed on.
    told: AtomicUsize,
    asked: Mutex<Vec<StateId>>,
    runs: Result<BTreeMap<Exhibit, Trace>, Limit>,
}

impl Cabinet {
    pub fn new(system: Arc<dyn System>, runs: Result<BTreeMap<Exhibit, Trace>, Limit>) -> Self {
        let (level, kept, told, asked) = Default::default();
        Self { system, level, kept, told, asked, runs }
    }

    /// The states to which a run was asked for.
    pub fn asked(&self) -> Vec<Exhibit> {
        let kept = lock(&self.kept);
        lock(&self.asked).iter().map(|id| kept[id.index()].clone()).collect()
    }

    pub fn add(&self, exhibit: Exhibit) -> StateId {
        let mut kept = lock(&self.kept);
        kept.push(exhibit);
        StateId::new(kept.len() - 1)
    }

    fn show(&self, exhibits: &[Exhibit], inquiry: &Inquiry<'_>) -> Result<(), Limit> {
        if !exhibits.is_empty() {
            let (mut watcher, mut stepper) = (inquiry.watcher(), self.system.clone().stepper());
            let mut successors = Successors::default();
            // Of two states that tell the same, a goal keeps the first, which must be the nearer.
            let mut by_level = Vec::from_iter(exhibits);
            by_level.sort_by_key(|exhibit| exhibit.level);
            for (Exhibit { level, state }, id) in by_level.into_iter().zip(StateId::all(exhibits.len())) {
                successors.clear();
                stepper.expand(state, &mut successors).map_err(|_| cut_short())?;
                self.level.store(*level, Relaxed);
                let (successors, stepper) = (&successors, &mut *stepper);
                let _ = watcher.visit(&mut Batch {
                    ids: &[id],
                    successors,
                    targets: &[],
                    fresh: &[],
                    states: state,
                    stepper,
                });
            }
        }
        self.told.store(lock(&self.kept).len(), Relaxed);
        Ok(())
    }
}

/// A state that was expanded before fails to be only if its kernel has met the end of the budget.
pub fn cut_short() -> Limit {
    Limit::Other("a limit was reached before the evidence was complete".to_owned())
}

impl Atlas for Cabinet {
    fn system(&self) -> Arc<dyn System> {
        self.system.clone()
    }

    fn keep(&self, _: StateId, state: &[u64]) -> StateId {
        self.add(Exhibit { level: self.level.load(Relaxed), state: state.to_vec() })
    }

    fn marking(&self, kept: StateId) -> Option<Marking> {
        self.system.clone().stepper().marking(&lock(&self.kept)[kept.index()].state)
    }

    fn trace_to(&self, kept: StateId) -> Result<Trace, Limit> {
        lock(&self.asked).push(kept);
        let runs = self.runs.as_ref().map_err(Limit::clone)?;
        runs.get(&lock(&self.kept)[kept.index()]).cloned().ok_or_else(cut_short)
    }
}

mod sent_tally {
    use serde::{Deserializer, Serializer};

    use super::*;

    /// The kinds of incident that name no transition. An error is the number of its transition, after these.
    const KINDS: [IncidentKind; 3] =
        [IncidentKind::AssertionError, IncidentKind::Rejected, IncidentKind::Deadlock];

    type Sent = ([u64; 5], u128, Vec<(usize, u64, u32)>);

    pub fn serialize<S: Serializer>(tally: &Tally, out: S) -> Result<S::Ok, S::Error> {
        let Tally { visited, edges, merged, dead_states, most_on_a_place, most_in_a_marking, ref sightings } =
            *tally;
        let code = |kind| match kind {
            IncidentKind::Error(transition) => KINDS.len() + transition.index(),
            kind => KINDS.iter().take_while(|&&other| other != kind).count(),
        };
        let sightings = sightings.iter().map(|seen| (code(seen.kind), seen.count, seen.first.0)).collect();
        let sent: Sent =
            ([visited, edges, merged, dead_states, most_on_a_place], most_in_a_marking, sightings);
        sent.serialize(out)
    }

    pub fn deserialize<'de, D: Deserializer<'de>>(from: D) -> Result<Tally, D::Error> {
        let ([visited, edges, merged, dead_states, most_on_a_place], most_in_a_marking, sightings) =
            Sent::deserialize(from)?;
        let kind = |code: usize| match code.checked_sub(KINDS.len()) {
            Some(transition) => IncidentKind::Error(TransitionId::new(transition)),
            None => KINDS[code],
        };
        let sighting = |(code, count, first)| Sighting { kind: kind(code), count, first: StateId(first) };
        let sightings = sightings.into_iter().map(sighting).collect();
        Ok(Tally { visited, edges, merged, dead_states, most_on_a_place, most_in_a_marking, sightings })
    }
}
