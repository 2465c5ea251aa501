//! Runs the lowered code on states, and the reference interpreter where that gives up.

use std::collections::HashMap;
use std::ops::ControlFlow;
use std::sync::Arc;
use std::time::{Duration, Instant};

use netfold_model::typed::{Binding, Expr, Instance, Judgement, Marking, Stage};
use netfold_model::{Fault, Limit, PlaceId, Semantics, Step, Tokens, TransitionId};

use super::TypedSystem;
use super::layout::{EDGES, Layout, ROOM, SOURCE, TARGETS};
use super::lower::{self, DONE, FULL, GAVE_UP, INTERRUPTED, Job};
use super::machine::{Routine, Runner, low_bits};
use super::shelf::{Demand, Shape};
use crate::{Incident, IncidentKind, Outgrown, Reading, Stepper, Successors};

/// The most edges in a batch.
const MAX_EDGES: usize = 1 << 31;

/// How many successors that do not fit are looked at before the packing grows.
const SHORTAGE_SAMPLE: usize = 32;

/// How long the reference interpreter works on a batch before it heeds the budget. A trace to an error expands
/// batches again, and is wanted after the budget has ended too.
const GRACE: Duration = Duration::from_millis(100);

/// A transition, in the order of trial.
struct Trial {
    transition: TransitionId,
    /// It has no instance unless the word at this address shares a bit with the mask.
    address: usize,
    mask: u64,
}

/// Why a batch was left unfinished.
enum Stop {
    /// The edges need more memory.
    Full,
    /// A successor does not fit.
    Outgrown,
    Limit(Limit),
}

pub struct TypedStepper {
    system: Arc<TypedSystem>,
    trials: Arc<[Trial]>,
    has_priorities: bool,
    runner: Runner,
    /// The heat of each of the system's routines.
    heat: Vec<usize>,
    /// By the address of the operator, which the expression keeps alive.
    tests: HashMap<usize, (Expr, Routine, usize)>,
    memory: Vec<u64>,
    /// The source state, if the reference interpreter has needed it.
    marking: Option<Marking>,
    /// What the successors that did not fit need of each place, and how many more may be looked at.
    shortage: (Vec<Demand>, usize),
    marked: Vec<PlaceId>,
    /// When this batch first needed the reference interpreter.
    slow_since: Option<Instant>,
}

impl Trial {
    fn new(layout: &Layout, transition: TransitionId) -> Self {
        if let Some(Stage::Match { place, count, .. }) = layout.net.transition(transition).plan.stages.first()
            && count.as_const().is_some_and(|count| count.int() > 0)
            && let shelf = &layout.shelves[place.index()]
            && (shelf.words() == 1 || shelf.shape != Shape::Counters)
        {
            let mask = low_bits(shelf.bits()) << (shelf.offset % 64);
            return Self { transition, address: SOURCE + shelf.offset / 64, mask };
        }
        // This word is never zero.
        Self { transition, address: ROOM, mask: u64::MAX }
    }
}

impl TypedStepper {
    pub fn new(system: Arc<TypedSystem>) -> Self {
        let (layout, net) = (&system.layout, &system.layout.net);
        let mut memory = vec![0; layout.labels];
        layout.encode(&net.initial(), true, &mut memory[SOURCE..]);
        Self {
            trials: net.trial_order().into_iter().map(|transition| Trial::new(layout, transition)).collect(),
            has_priorities: net.has_priorities(),
            runner: Runner::new(system.options.compile, &system.budget),
            heat: vec![0; system.routines.len()],
            tests: HashMap::new(),
            memory,
            marking: None,
            shortage: (Vec::new(), 0),
            marked: Vec::new(),
            slow_since: None,
            system,
        }
    }

    /// What some of the successors that do not fit need of each place, or `None` if all fit.
    pub fn shortage(&mut self, states: &[u64]) -> Result<Option<Vec<Demand>>, Limit> {
        self.shortage = (Vec::new(), SHORTAGE_SAMPLE);
        if let Err(Stop::Limit(limit)) = self.expand_with_room(states, &mut Successors::default()) {
            return Err(limit);
        }
        Ok(Some(std::mem::take(&mut self.shortage).0).filter(|demands| !demands.is_empty()))
    }

    /// Whether the last state needed the reference interpreter.
    pub fn gave_up(&self) -> bool {
        self.marking.is_some()
    }

    #[inline(always)]
    fn load(&mut self, state: &[u64]) {
        match (&mut self.memory[SOURCE..][..state.len()], state) {
            // A call to copy costs more than these do.
            ([a], &[x]) => *a = x,
            ([a, b], &[x, y]) => (*a, *b) = (x, y),
            (source, _) => source.copy_from_slice(state),
        }
        self.marking = None;
    }

    #[inline(always)]
    fn run(&mut self, job: Job) -> u64 {
        let (system, index) = (&*self.system, job.index());
        let write = |tier| lower::job(&system.layout, job, tier);
        self.runner.run(&system.routines[index], &mut self.heat[index], &mut self.memory, &write)
    }

    fn source_marking(&mut self) -> Marking {
        let decode = || self.system.layout.decode(&self.memory[SOURCE..]);
        self.marking.get_or_insert_with(decode).clone()
    }

    /// To be called after each piece of the reference interpreter's work.
    #[cold]
    fn poll(&mut self) -> Result<(), Stop> {
        let is_due = self.slow_since.get_or_insert_with(Instant::now).elapsed() > GRACE;
        if is_due { self.system.budget.check().map_err(Stop::Limit) } else { Ok(()) }
    }

    /// Doubles the room for edges, and forgets those that there are.
    fn make_room(&mut self) -> Result<(), Limit> {
        let layout = &self.system.layout;
        let edge_words = layout.label_words() + layout.words;
        let room = (2 * self.memory[ROOM] as usize).max(1024usize.div_ceil(edge_words));
        if room > MAX_EDGES {
            return Err(Limit::Other(format!("a few states have more than {MAX_EDGES} edges")));
        } else if room * edge_words > 1 << 20 {
            // The edges are copied out, and so are there twice.
            self.system.budget.admit(2 * size_of::<u64>() * room * edge_words)?;
        }
        self.memory.resize(layout.labels + room * edge_words, 0);
        self.memory[ROOM] = room as u64;
        self.memory[TARGETS] = (layout.labels + room * layout.label_words()) as u64;
        Ok(())
    }

    fn expand_with_room(&mut self, states: &[u64], out: &mut Successors) -> Result<(), Stop> {
        self.slow_since = None;
        let mut outcome = if self.memory[ROOM] == 0 { Err(Stop::Full) } else { self.expand_all(states, out) };
        while let Err(Stop::Full) = outcome {
            out.clear();
            self.make_room().map_err(Stop::Limit)?;
            outcome = self.expand_all(states, out);
        }
        outcome
    }

    fn expand_all(&mut self, states: &[u64], out: &mut Successors) -> Result<(), Stop> {
        let (system, trials) = (self.system.clone(), self.trials.clone());
        let net = &*system.layout.net;
        self.memory[EDGES] = 0;
        for state in states.chunks_exact(system.layout.words) {
            self.load(state);
            if (net.rejects.is_empty() || self.passes(Job::Rejects, out))
                && !self.fire_all(&trials, out)?
                && !net.deadlocks.is_empty()
            {
                self.passes(Job::Deadlocks, out);
            }
            if self.gave_up() {
                self.poll()?;
            }
            out.ends.push(self.memory[EDGES] as u32);
        }
        Ok(())
    }

    /// Whether no `reject` formula, or no `deadlock` formula, is an incident.
    #[inline(always)]
    fn passes(&mut self, job: Job, out: &mut Successors) -> bool {
        let outcome = self.run(job);
        outcome == 0 || self.judge(job, outcome, out)
    }

    fn judge(&mut self, job: Job, outcome: u64, out: &mut Successors) -> bool {
        let holds = if job == Job::Rejects { IncidentKind::Rejected } else { IncidentKind::Deadlock };
        let (mut kind, mut is_fatal) = (holds, false);
        if outcome == GAVE_UP {
            let marking = self.source_marking();
            (kind, is_fatal) = match Judgement::of(job.assertions(&self.system.layout.net), &marking) {
                Judgement::Passes => return true,
                Judgement::Holds { is_fatal, .. } => (holds, is_fatal),
                Judgement::Error(error) => (IncidentKind::AssertionError, error.is_fatal),
            };
        }
        self.report(kind, is_fatal, out);
        false
    }

    #[cold]
    fn report(&self, kind: IncidentKind, is_fatal: bool, out: &mut Successors) {
        if kind != IncidentKind::Deadlock {
            self.system.options.alarm.store(true, std::sync::atomic::Ordering::Relaxed);
        }
        out.incidents.push(Incident { source: out.ends.len() as u32, kind, is_fatal });
    }

    /// Adds the source's edges, and says whether any transition is enabled.
    #[inline(always)]
    fn fire_all(&mut self, trials: &[Trial], out: &mut Successors) -> Result<bool, Stop> {
        let (edges, incidents) = (self.memory[EDGES], out.incidents.len());
        let mut last_enabled = None;
        for &Trial { transition, address, mask } in trials {
            if self.memory[address] & mask == 0
                || last_enabled.is_some_and(|last| self.system.layout.net.blocks(last, transition))
            {
                continue;
            }
            let (before, mut errs) = (self.memory[EDGES], false);
            let outcome = if self.system.starts_valid { self.run(Job::Fire(transition)) } else { GAVE_UP };
            if outcome != DONE
                && let Some(is_fatal) = self.finish(transition, outcome, before)?
            {
                self.report(IncidentKind::Error(transition), is_fatal, out);
                errs = true;
                if is_fatal {
                    break;
                }
            }
            if self.has_priorities && (errs || self.memory[EDGES] > before) {
                last_enabled = Some(transition);
            }
        }
        Ok(self.memory[EDGES] > edges || out.incidents.len() > incidents)
    }

    /// Makes the edges of a transition, from the first on, after its code did not. If an instance has an
    /// error, says whether one is fatal.
    #[cold]
    fn finish(
        &mut self,
        transition: TransitionId,
        mut outcome: u64,
        first: u64,
    ) -> Result<Option<bool>, Stop> {
        while outcome != DONE {
            self.memory[EDGES] = first;
            match outcome {
                FULL => return Err(Stop::Full),
                INTERRUPTED => self.system.budget.check().map_err(Stop::Limit)?,
                _ => return self.fire_by_reference(transition),
            }
            outcome = self.run(Job::Fire(transition));
        }
        Ok(None)
    }

    fn fire_by_reference(&mut self, transition: TransitionId) -> Result<Option<bool>, Stop> {
        let (net, marking) = (self.system.layout.net.clone(), self.source_marking());
        let (mut error, mut outcome) = (None, Ok(()));
        let _ = net.visit_instances(transition, &marking, None, &mut |Instance { step, result }| {
            match result {
                Ok(target) => outcome = self.add_edge(&step, &target),
                Err(fault) => error = Some(fault.is_fatal),
            }
            if let Err(stop) = self.poll() {
                outcome = Err(stop);
            }
            if outcome.is_err() || error == Some(true) {
                ControlFlow::Break(())
            } else {
                ControlFlow::Continue(())
            }
        });
        outcome.map(|()| error)
    }

    /// The binding of an edge, unless the state needs the reference interpreter.
    fn binding(&mut self, state: &[u64], nth: usize, transition: TransitionId) -> Option<Binding> {
        let mut out = Successors::default();
        self.expand(state, &mut out).ok().filter(|()| !self.gave_up())?;
        self.memory[EDGES] =
            out.transitions[..nth].iter().filter(|&&earlier| earlier == transition).count() as u64;
        (self.run(Job::Bind(transition)) == DONE).then_some(())?;
        let layout = &self.system.layout;
        let mut words = &self.memory[layout.scratch..];
        let values = layout.net.transition(transition).variables.iter().map(|variable| {
            let coding = layout.codings.of(&variable.ty);
            let value = (words[0] == 1).then(|| coding.decode(words, 64));
            words = &words[1 + coding.width.div_ceil(64)..];
            value
        });
        Some(values.collect())
    }

    fn add_edge(&mut self, step: &Step, target: &Marking) -> Result<(), Stop> {
        let (layout, edge) = (&self.system.layout, self.memory[EDGES] as usize);
        if !layout.shelves.iter().zip(target).all(|(shelf, tokens)| shelf.holds(Demand::of(tokens))) {
            let (demands, left) = &mut self.shortage;
            demands.resize(target.len(), Demand::default());
            demands
                .iter_mut()
                .zip(target)
                .for_each(|(demand, tokens)| *demand = demand.max(Demand::of(tokens)));
            *left = left.checked_sub(1).ok_or(Stop::Outgrown)?;
            return Ok(());
        }
        if edge == self.memory[ROOM] as usize {
            return Err(Stop::Full);
        }
        self.memory[EDGES] += 1;
        let label = &mut self.memory[layout.labels + edge * layout.label_words()..][..layout.label_words()];
        label.fill(0);
        label[0] = step.transition.0.into();
        layout.net.fair_sets(step).into_iter().for_each(|set| label[1 + set / 64] |= 1 << (set % 64));
        let start = self.memory[TARGETS] as usize + edge * layout.words;
        let state = &mut self.memory[start..][..layout.words];
        state.fill(0);
        layout.encode(target, false, state);
        Ok(())
    }
}

impl Stepper for TypedStepper {
    fn expand(&mut self, states: &[u64], out: &mut Successors) -> Result<(), Outgrown> {
        // A limit is met again, and reported, when the system is asked to widen.
        self.expand_with_room(states, out).map_err(|_| Outgrown)?;
        let (layout, edges) = (&self.system.layout, self.memory[EDGES] as usize);
        out.states.extend_from_slice(&self.memory[self.memory[TARGETS] as usize..][..edges * layout.words]);
        let labels = &self.memory[layout.labels..][..edges * layout.label_words()];
        if layout.label_words() == 1 {
            out.transitions.extend(labels.iter().map(|&transition| TransitionId(transition as u32)));
        } else {
            for label in labels.chunks_exact(layout.label_words()) {
                out.transitions.push(TransitionId(label[0] as u32));
                out.fairness.extend(&label[1..]);
            }
        }
        Ok(())
    }

    fn step(&mut self, state: &[u64], nth: usize, transition: TransitionId) -> Step {
        if let Some(binding) = self.binding(state, nth, transition) {
            return Step { transition, binding };
        }
        let layout = &self.system.layout;
        let instances = layout.net.instances(&layout.decode(state));
        let mut edges = instances.into_iter().filter(|instance| instance.result.is_ok());
        edges.nth(nth).expect("each edge is an instance").step
    }

    fn read(&mut self, state: &[u64]) -> Reading<'_> {
        self.load(state);
        self.run(Job::Totals);
        let layout = &self.system.layout;
        let tokens = &self.memory[layout.scratch..][..layout.shelves.len()];
        self.marked.clear();
        self.marked.extend(PlaceId::all(tokens.len()).filter(|place| tokens[place.index()] != 0));
        Reading { tokens, marked: &self.marked }
    }

    fn largest_multiplicity(&mut self, state: &[u64]) -> Tokens {
        self.load(state);
        self.run(Job::LargestMultiplicity)
    }

    fn test(&mut self, state: &[u64], test: &Arc<Expr>) -> Result<bool, Fault> {
        self.load(state);
        let known = self.tests.entry(Arc::as_ptr(&test.op).addr());
        let (test, routine, heat) = known.or_insert_with(|| (Expr::clone(test), Routine::default(), 0));
        let layout = &self.system.layout;
        match self.runner.run(routine, heat, &mut self.memory, &|tier| lower::any_of(layout, &[test], tier)) {
            GAVE_UP => layout.net.test(&layout.decode(state), test),
            outcome => Ok(outcome != 0),
        }
    }

    fn marking(&mut self, state: &[u64]) -> Option<Marking> {
        Some(self.system.layout.decode(state))
    }
}
