//! A packing that another process can reproduce.
//!
//! The first packing follows from the model, and each wider one from the states that outgrew the last. So those
//! states say how to read all others. A seal, the hash of a fixed walk, shows that the replay led to the same place.
//!
//! This does not hold for nets with thread ids or for the reference interpreter, whose states point into tables.

use std::sync::{Arc, Mutex, Weak};

use netfold_kernel::{Stepper, Successors, System, Widened};
use netfold_model::Limit;
use serde::{Deserialize, Serialize};
use xxhash_rust::xxh3::Xxh3;

use crate::POISONED;

/// The walk of a seal ends after this many steps, or this many words of successors.
const SEAL_STEPS: usize = 256;
const SEAL_WORDS: usize = 1 << 16;

/// A system, with the widenings that led to it.
#[derive(Clone)]
pub struct Packing {
    system: Arc<dyn System>,
    outgrown: Vec<Vec<u64>>,
}

/// A [`Packing`] as it is stored or sent.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct History {
    outgrown: Vec<Vec<u64>>,
    seal: u64,
}

impl History {
    /// How often its packing was widened.
    pub fn generation(&self) -> usize {
        self.outgrown.len()
    }
}

impl Packing {
    /// The packing of a system that was just made from its model.
    pub fn new(system: Arc<dyn System>) -> Self {
        Self { system, outgrown: Vec::new() }
    }

    /// The packing that a history leads to from a new system; `None` if that is not the one that was recorded.
    pub fn replay(system: Arc<dyn System>, history: &History) -> Result<Option<Self>, Limit> {
        let mut packing = Self::new(system);
        for states in &history.outgrown {
            if !states.len().is_multiple_of(packing.system.words()) {
                return Ok(None);
            }
            packing.widen(states)?;
        }
        Ok(Some(packing).filter(|packing| packing.seal() == history.seal))
    }

    /// The system in this packing.
    pub fn system(&self) -> &Arc<dyn System> {
        &self.system
    }

    /// How often it was widened.
    pub fn generation(&self) -> usize {
        self.outgrown.len()
    }

    /// Makes room for the successors of `states`, as [`System::widen`] does.
    pub fn widen(&mut self, states: &[u64]) -> Result<Widened, Limit> {
        let wider = self.system.clone().widen(states)?;
        self.system = wider.system.clone();
        self.outgrown.push(states.to_vec());
        Ok(wider)
    }

    /// What [`Self::replay`] needs. The seal is right only if the system's budget has not ended meanwhile.
    pub fn history(&self) -> History {
        History { outgrown: self.outgrown.clone(), seal: self.seal() }
    }

    fn seal(&self) -> u64 {
        let (initial, mut stepper) = (self.system.initial(), self.system.clone().stepper());
        let (mut state, mut out, mut hash, mut words) =
            (initial.clone(), Successors::default(), Xxh3::new(), 0);
        for _ in 0..SEAL_STEPS {
            out.clear();
            if stepper.expand(&state, &mut out).is_err() {
                out.clear();
            }
            state.iter().chain(&out.states).for_each(|word| hash.update(&word.to_le_bytes()));
            words += state.len() + out.states.len();
            if words > SEAL_WORDS {
                break;
            }
            let nth = hash.digest() % out.transitions.len().max(1) as u64;
            state.copy_from_slice(
                out.states.chunks_exact(initial.len()).nth(nth as usize).unwrap_or(&initial),
            );
        }
        hash.digest()
    }
}

/// Follows a system through the widenings that a [`Space`](netfold_kernel::Space) makes by itself.
#[derive(Clone, Default)]
pub struct Recorder(Arc<Mutex<Vec<Weak<Recorded>>>>);

struct Recorded {
    packing: Packing,
    recorder: Recorder,
}

impl Recorder {
    /// The system to give the space.
    pub fn follow(&self, packing: Packing) -> Arc<dyn System> {
        let recorded = Arc::new(Recorded { packing, recorder: self.clone() });
        self.0.lock().expect(POISONED).push(Arc::downgrade(&recorded));
        recorded
    }

    /// That of the space's present packing, which is the latest still in use; `None` once the space is gone.
    pub fn history(&self) -> Option<History> {
        self.0
            .lock()
            .expect(POISONED)
            .iter()
            .rev()
            .find_map(Weak::upgrade)
            .map(|latest| latest.packing.history())
    }
}

impl System for Recorded {
    fn words(&self) -> usize {
        self.packing.system.words()
    }

    fn initial(&self) -> Vec<u64> {
        self.packing.system.initial()
    }

    fn stepper(self: Arc<Self>) -> Box<dyn Stepper> {
        self.packing.system.clone().stepper()
    }

    fn widen(self: Arc<Self>, states: &[u64]) -> Result<Widened, Limit> {
        let mut packing = self.packing.clone();
        let repack = packing.widen(states)?.repack;
        Ok(Widened { system: self.recorder.follow(packing), repack })
    }

    fn may_be_unbounded(&self) -> bool {
        self.packing.system.may_be_unbounded()
    }

    fn may_end_search(&self) -> bool {
        self.packing.system.may_end_search()
    }
}
