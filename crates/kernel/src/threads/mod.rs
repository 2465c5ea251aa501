//! The state space of a net that creates threads, up to renaming of their ids.
//!
//! A state is the canonical form of a marking's graph: equal exactly for equivalent markings (`forest`,
//! `labelling`). The relations of a new child follow from those of its parent, so successors are computed on the
//! graph, without real ids (`stepper`, `effects`). A path of the quotient becomes a real run by firing, at each step,
//! an instance that leads into the right class.

mod effects;
mod forest;
mod graph;
mod key;
mod labelling;
mod shapes;
mod stepper;
#[cfg(test)]
mod tests;

use std::sync::atomic::AtomicBool;
use std::sync::{Arc, Mutex};

use effects::Demand;
use graph::Links;
use netfold_model::typed::{Kind, Threads, Type, TypedNet};
use netfold_model::{Budget, Limit, Semantics, Trace};
pub use shapes::Growth;
use stepper::ThreadStepper;

use crate::{Interpreted, Stepper, System, Widened};

/// The most thread ids in one marking.
const MAX_IDS: usize = 2000;

/// How a [`thread_system`] works.
#[derive(Clone, Debug, Default)]
pub struct ThreadOptions {
    /// Whether each firing is an edge, even where another of its transition leads into the same class.
    pub keeps_parallel_edges: bool,
    /// Raised when any search meets an evaluation error or a rejected state.
    pub alarm: Arc<AtomicBool>,
    /// Records how large the markings get.
    pub growth: Arc<Growth>,
}

/// The system of a net with [`Threads`]. Its steps name no binding until [`System::realise`] gives them one, and
/// the tests put to it may use only the relations that the net's renamings keep.
pub fn thread_system(net: Arc<TypedNet>, options: ThreadOptions, budget: &Budget) -> Arc<dyn System> {
    let Some(threads) = net.threads.clone().filter(|threads| !threads.is_exact) else {
        return Interpreted::raising(net, options.alarm, budget);
    };
    let mut system =
        Quotient { core: Core::new(net, threads, options, budget), initial: Vec::new(), words: 0 };
    let initial = system.core.net.initial();
    // The first marking has one thread, so no limit can be met.
    system.initial = ThreadStepper::new(system.core.clone(), 0).key_of(&initial).unwrap_or_default();
    system.words = system.initial.len().max(2);
    Arc::new(system)
}

/// What all packings and threads share.
struct Core {
    net: Arc<TypedNet>,
    threads: Threads,
    links: Links,
    /// Whether every marking's graph is a forest.
    is_forest: bool,
    /// For each transition, the tokens that it takes, if they alone decide what it does.
    demands: Vec<Option<Demand>>,
    shapes: Mutex<shapes::Table>,
    options: ThreadOptions,
    budget: Budget,
    /// What cut an expansion short.
    limit: Mutex<Option<Limit>>,
    has_priorities: bool,
}

impl Core {
    fn new(net: Arc<TypedNet>, threads: Threads, options: ThreadOptions, budget: &Budget) -> Arc<Self> {
        let links = Links::keeping(&threads.relations);
        Arc::new(Self {
            is_forest: links.form_a_forest() && net.places.iter().all(|place| most_ids(&place.ty) <= 1),
            demands: Demand::of_transitions(&net),
            shapes: Mutex::default(),
            limit: Mutex::default(),
            has_priorities: net.has_priorities(),
            budget: budget.clone(),
            net,
            threads,
            links,
            options,
        })
    }
}

fn most_ids(ty: &Type) -> usize {
    match ty.kind() {
        Kind::Leaf(_) => ty.is_pid().into(),
        Kind::Struct(parts) => parts.iter().map(|part| most_ids(&part.ty)).sum(),
        Kind::Union(parts) => parts.iter().map(|part| most_ids(&part.ty)).max().unwrap_or(0),
        Kind::Array { item, .. } | Kind::Buffer { item, .. } => most_ids(item) * ty.length(),
    }
}

struct Quotient {
    core: Arc<Core>,
    initial: Vec<u64>,
    words: usize,
}

impl System for Quotient {
    fn words(&self) -> usize {
        self.words
    }

    fn initial(&self) -> Vec<u64> {
        let mut state = self.initial.clone();
        state.resize(self.words, 0);
        state
    }

    fn stepper(self: Arc<Self>) -> Box<dyn Stepper> {
        Box::new(ThreadStepper::new(self.core.clone(), self.words))
    }

    fn widen(self: Arc<Self>, states: &[u64]) -> Result<Widened, Limit> {
        if let Some(limit) = crate::interpreted::lock(&self.core.limit).take() {
            return Err(limit);
        }
        let needed = ThreadStepper::new(self.core.clone(), self.words).widest_successor(states)?;
        let words = needed.max(self.words + self.words.div_ceil(4));
        Ok(Widened {
            system: Arc::new(Self { core: self.core.clone(), initial: self.initial.clone(), words }),
            repack: Box::new(|state, wider| wider[..state.len()].copy_from_slice(state)),
        })
    }

    /// No pump is looked for, since a run up to renaming does not repeat its tokens.
    fn may_be_unbounded(&self) -> bool {
        false
    }

    fn realise(&self, trace: Trace) -> Trace {
        ThreadStepper::new(self.core.clone(), self.words).realise(trace)
    }
}
