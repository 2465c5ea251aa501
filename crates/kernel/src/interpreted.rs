//! A system on the reference interpreter of typed nets, flat or modular.
//!
//! A state holds, for each place, the number of its multiset in a table that only grows. So any marking can
//! be packed, at any time, and nothing is ever outgrown.

use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::sync::{Arc, Mutex, MutexGuard};

use foldhash::HashMap;
use netfold_model::typed::{Expr, Instance, Judgement, Marking, Modular, ModuleId, Multiset, TypedNet};
use netfold_model::{Budget, Fault, Limit, PlaceId, Semantics, Step, Tokens, TransitionId};

use crate::{Incident, IncidentKind, Outgrown, Reading, Stepper, Successors, System, Widened};

/// The system of a typed net, or of one net in its hierarchy of subnets.
pub struct Interpreted {
    net: Arc<TypedNet>,
    modular: Option<(Arc<Mutex<Modular>>, ModuleId)>,
    budget: Budget,
    table: Mutex<Table>,
    alarm: Arc<AtomicBool>,
}

#[derive(Default)]
struct Table {
    numbers: HashMap<Multiset, u32>,
    multisets: Vec<Multiset>,
    /// What cut an expansion short.
    limit: Option<Limit>,
}

pub(crate) fn lock<T>(shared: &Mutex<T>) -> MutexGuard<'_, T> {
    shared.lock().expect("another thread of this search panicked")
}

impl Interpreted {
    /// With `modular`, the edges are the steps of that net by the modular firing rule.
    pub fn new(
        net: Arc<TypedNet>,
        modular: Option<(Arc<Mutex<Modular>>, ModuleId)>,
        budget: &Budget,
    ) -> Arc<Self> {
        Arc::new(Self {
            net,
            modular,
            budget: budget.clone(),
            table: Mutex::default(),
            alarm: Arc::default(),
        })
    }

    /// A flat system that raises an alarm at an evaluation error or a rejected state.
    pub(crate) fn raising(net: Arc<TypedNet>, alarm: Arc<AtomicBool>, budget: &Budget) -> Arc<Self> {
        Arc::new(Self { net, modular: None, budget: budget.clone(), table: Mutex::default(), alarm })
    }

    /// The multisets in a marking: one for each place, and the generator of thread ids.
    fn width(&self) -> usize {
        self.net.places.len() + usize::from(self.net.threads.is_some())
    }

    /// The state of a marking.
    pub fn pack(&self, marking: &Marking) -> Vec<u64> {
        let (mut state, Table { numbers, multisets, .. }) = (vec![0; self.words()], &mut *lock(&self.table));
        for (place, tokens) in marking.iter().enumerate() {
            let number = *numbers.entry(tokens.clone()).or_insert_with(|| {
                multisets.push(tokens.clone());
                u32::try_from(multisets.len() - 1).expect("memory ends before 2^32 multisets")
            });
            state[place / 2] |= u64::from(number) << (place % 2 * 32);
        }
        state
    }

    fn unpack(&self, state: &[u64]) -> Marking {
        let table = lock(&self.table);
        let number = |place: usize| (state[place / 2] >> (place % 2 * 32)) as u32 as usize;
        (0..self.width()).map(|place| table.multisets[number(place)].clone()).collect()
    }

    /// What the `reject` formulas say, or with `is_dead` the `deadlock` formulas.
    pub fn judge(&self, marking: &Marking, is_dead: bool) -> Judgement {
        match &self.modular {
            Some((modular, module)) if is_dead => lock(modular).deadlocks(*module, marking),
            Some((modular, module)) => lock(modular).rejects(*module, marking),
            None => Judgement::of(if is_dead { &self.net.deadlocks } else { &self.net.rejects }, marking),
        }
    }

    /// The instances in a marking that is not rejected.
    pub fn instances(&self, marking: &Marking) -> Result<Vec<Instance>, Limit> {
        let Some((modular, module)) = &self.modular else { return Ok(self.net.instances(marking)) };
        let mut modular = lock(modular);
        let instances = modular.instances(*module, marking, &self.budget)?;
        match modular.problems.last() {
            Some(last) if last.is_fatal => {
                Err(Limit::Other("a subnet's `fatal` ended the search".to_owned()))
            }
            _ => Ok(instances),
        }
    }

    fn expand(&self, marking: &Marking, out: &mut Successors) -> Result<(), Limit> {
        let source = out.ends.len() as u32;
        let incident = |judgement, kind| Incident::of(judgement, source, kind);
        if let Some(rejection) = incident(self.judge(marking, false), IncidentKind::Rejected) {
            out.incidents.push(rejection);
            return Ok(());
        }
        let instances = self.instances(marking)?;
        if instances.is_empty() {
            out.incidents.extend(incident(self.judge(marking, true), IncidentKind::Deadlock));
        }
        for Instance { step, result } in instances {
            match result {
                Ok(target) => {
                    out.states.extend(self.pack(&target));
                    out.transitions.push(step.transition);
                    let first = out.fairness.len();
                    out.fairness.resize(first + self.net.fairness.len().div_ceil(64), 0);
                    self.net
                        .fair_sets(&step)
                        .into_iter()
                        .for_each(|set| out.fairness[first + set / 64] |= 1 << (set % 64));
                }
                Err(error) => {
                    out.incidents.push(Incident {
                        source,
                        kind: IncidentKind::Error(step.transition),
                        is_fatal: error.is_fatal,
                    });
                }
            }
        }
        Ok(())
    }
}

impl System for Interpreted {
    fn words(&self) -> usize {
        self.width().div_ceil(2).max(1)
    }

    fn initial(&self) -> Vec<u64> {
        self.pack(&self.net.initial())
    }

    fn stepper(self: Arc<Self>) -> Box<dyn Stepper> {
        Box::new(Reader { system: self, tokens: Vec::new(), marked: Vec::new() })
    }

    /// Being outgrown is how an expansion tells of a limit.
    fn widen(self: Arc<Self>, _states: &[u64]) -> Result<Widened, Limit> {
        Err(lock(&self.table).limit.clone().unwrap_or(Limit::Cancelled))
    }

    fn may_end_search(&self) -> bool {
        true
    }
}

struct Reader {
    system: Arc<Interpreted>,
    tokens: Vec<Tokens>,
    marked: Vec<PlaceId>,
}

impl Stepper for Reader {
    fn expand(&mut self, states: &[u64], out: &mut Successors) -> Result<(), Outgrown> {
        for state in states.chunks_exact(self.system.words()) {
            self.system.expand(&self.system.unpack(state), out).map_err(|limit| {
                lock(&self.system.table).limit = Some(limit);
                Outgrown
            })?;
            out.close_source();
        }
        if out.incidents.iter().any(|incident| incident.kind != IncidentKind::Deadlock) {
            self.system.alarm.store(true, Relaxed);
        }
        Ok(())
    }

    fn step(&mut self, state: &[u64], nth: usize, transition: TransitionId) -> Step {
        let instances = self.system.instances(&self.system.unpack(state)).unwrap_or_default();
        let mut edges = instances.into_iter().filter(|instance| instance.result.is_ok());
        edges.nth(nth).map_or(transition.into(), |instance| instance.step)
    }

    fn read(&mut self, state: &[u64]) -> Reading<'_> {
        self.tokens = self
            .system
            .unpack(state)
            .iter()
            .take(self.system.net.places.len())
            .map(Multiset::total)
            .collect();
        self.marked =
            PlaceId::all(self.tokens.len()).filter(|place| self.tokens[place.index()] > 0).collect();
        Reading { tokens: &self.tokens, marked: &self.marked }
    }

    fn largest_multiplicity(&mut self, state: &[u64]) -> Tokens {
        self.system.unpack(state).iter().flat_map(Multiset::entries).map(|entry| entry.1).max().unwrap_or(0)
    }

    fn test(&mut self, state: &[u64], test: &Arc<Expr>) -> Result<bool, Fault> {
        self.system.net.test(&self.system.unpack(state), test)
    }

    fn marking(&mut self, state: &[u64]) -> Option<Marking> {
        Some(self.system.unpack(state))
    }
}
