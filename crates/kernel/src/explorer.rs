//! One thread's handle on a [`Space`].

use std::sync::Arc;

use netfold_model::{Limit, Step};

use crate::space::Lease;
use crate::store::Writer;
use crate::{Batch, Space, StateId, Stepper, Successors};

/// Reading the clock costs as much as a small batch, so the budget is polled once in this many words.
const POLL_WORDS: usize = 1024;

/// Expands and reads states. Batches of some hundred states are several times faster than single ones,
/// because their look-ups overlap.
pub struct Explorer<'a> {
    space: &'a Space,
    generation: u32,
    words: usize,
    stepper: Box<dyn Stepper>,
    lease: Arc<Lease>,
    writer: Writer,
    sources: Vec<u64>,
    successors: Successors,
    targets: Vec<StateId>,
    unpolled_words: usize,
    ends_at_fatal: bool,
}

impl<'a> Explorer<'a> {
    pub(crate) fn new(space: &'a Space, lease: Arc<Lease>) -> Self {
        let generation = space.read();
        let mut writer = Writer::default();
        writer.lease = lease.get();
        Self {
            space,
            generation: generation.number,
            words: generation.system.words(),
            stepper: generation.system.clone().stepper(),
            lease,
            writer,
            sources: Vec::new(),
            successors: Successors::default(),
            targets: Vec::new(),
            unpolled_words: 0,
            ends_at_fatal: false,
        }
    }

    /// Ends each batch with its first state that has a fatal incident, so that what is stored and counted
    /// does not depend on the size of the batches.
    pub fn ending_at_fatal(self) -> Self {
        Self { ends_at_fatal: true, ..self }
    }

    /// The edges out of these states, with their targets stored. Polls the budget.
    pub fn expand<'b>(&'b mut self, ids: &'b [StateId]) -> Result<Batch<'b>, Limit> {
        self.expand_selected(ids, |stepper, sources, out| stepper.expand(sources, out))
    }

    /// Like [`Self::expand`], with the edges that `generate` makes from the packed states: a selection of
    /// the stepper's. It is called again if the states had to be repacked.
    pub fn expand_selected<'b>(
        &'b mut self,
        ids: &'b [StateId],
        mut generate: impl FnMut(&mut dyn Stepper, &[u64], &mut Successors) -> Result<(), crate::Outgrown>,
    ) -> Result<Batch<'b>, Limit> {
        self.writer.fresh.clear();
        self.generate(ids, &mut generate)?;
        while !self.store_targets()? {
            self.generate(ids, &mut generate)?;
        }
        Ok(self.batch(ids))
    }

    /// The edges out of these states, without storing anything: the batch has no targets. Polls the budget.
    pub fn peek<'b>(&'b mut self, ids: &'b [StateId]) -> Result<Batch<'b>, Limit> {
        self.generate(ids, &mut |stepper, sources, out| stepper.expand(sources, out))?;
        self.writer.fresh.clear();
        self.targets.clear();
        Ok(self.batch(ids))
    }

    /// The stepper and a packed state, to read the state without computing its edges.
    pub fn visit(&mut self, id: StateId) -> (&mut dyn Stepper, &[u64]) {
        self.load(&[id]);
        (&mut *self.stepper, &self.sources)
    }

    /// The step of the `nth` edge out of a state. It does not poll the budget, so that a witness that was
    /// found in time can still be shown.
    pub fn step(&mut self, id: StateId, nth: usize) -> Result<Step, Limit> {
        self.generate_unpolled(&[id], &mut |stepper, sources, out| stepper.expand(sources, out))?;
        Ok(self.stepper.step(&self.sources, nth, self.successors.transitions[nth]))
    }

    /// The first of `sources` with an edge to `target`, and the step of that edge. It does not poll the budget.
    pub fn step_into(
        &mut self,
        sources: &[StateId],
        target: StateId,
    ) -> Result<Option<(StateId, Step)>, Limit> {
        // The target goes last in the batch, so that it is in the same packing as the successors.
        let ids = [sources, &[target]].concat();
        let mut generate = |stepper: &mut dyn Stepper, states: &[u64], out: &mut Successors| {
            stepper.expand(&states[..states.len() / ids.len() * sources.len()], out)
        };
        self.generate_unpolled(&ids, &mut generate)?;
        let wanted = &self.sources[sources.len() * self.words..];
        let found = self.successors.states.chunks_exact(self.words).position(|state| state == wanted);
        Ok(found.map(|edge| {
            let source = self.successors.ends.partition_point(|&end| end as usize <= edge);
            let nth = edge - self.successors.edges_of(source).start;
            let state = &self.sources[source * self.words..][..self.words];
            (sources[source], self.stepper.step(state, nth, self.successors.transitions[edge]))
        }))
    }

    fn load(&mut self, ids: &[StateId]) {
        let generation = self.space.read();
        if generation.number != self.generation {
            self.generation = generation.number;
            self.writer.forget();
            self.words = generation.system.words();
            self.stepper = generation.system.clone().stepper();
        }
        self.sources.clear();
        generation.store.copy(ids, &mut self.sources);
    }

    fn generate(&mut self, ids: &[StateId], generate: &mut Generate<'_>) -> Result<(), Limit> {
        self.unpolled_words += 16 + self.sources.len() + self.successors.states.len();
        if self.unpolled_words >= POLL_WORDS {
            self.unpolled_words = 0;
            self.space.budget().check()?;
        }
        self.generate_unpolled(ids, generate)
    }

    fn generate_unpolled(&mut self, ids: &[StateId], generate: &mut Generate<'_>) -> Result<(), Limit> {
        loop {
            self.load(ids);
            self.successors.clear();
            match generate(&mut *self.stepper, &self.sources, &mut self.successors) {
                Ok(()) => break,
                Err(_) => self.space.widen(self.generation, &self.sources)?,
            }
        }
        if self.ends_at_fatal {
            self.successors.end_at_fatal();
        }
        Ok(())
    }

    /// False if another thread has changed the packing since the successors were computed.
    fn store_targets(&mut self) -> Result<bool, Limit> {
        loop {
            let generation = self.space.read();
            if generation.number != self.generation {
                return Ok(false);
            }
            let stored = self.writer.intern(&generation.store, &self.successors.states, &mut self.targets);
            self.lease.set(&self.writer.lease);
            drop(generation);
            match stored {
                Ok(()) => return Ok(true),
                Err(_) => self.space.grow()?,
            }
        }
    }

    fn batch<'b>(&'b mut self, ids: &'b [StateId]) -> Batch<'b> {
        Batch {
            ids: &ids[..self.successors.ends.len()],
            successors: &self.successors,
            targets: &self.targets,
            fresh: &self.writer.fresh,
            states: &self.sources,
            stepper: &mut *self.stepper,
        }
    }
}

type Generate<'a> = dyn FnMut(&mut dyn Stepper, &[u64], &mut Successors) -> Result<(), crate::Outgrown> + 'a;
