//! Time Petri nets as a [`System`] of state classes (Berthomieu and Menasche, 1983).
//!
//! A class is a marking with the firing times that its enabled transitions may still have. The class graph has
//! the markings and the firing sequences of the timed net. It does not keep the net's branching, and a larger
//! marking on a path does not by itself prove that the net is unbounded.
//!
//! Unlike the paper's, a domain leaves out the transitions that may wait for any time: they constrain nothing.

mod cursor;
mod domain;
mod markings;
mod packing;
mod schedule;
#[cfg(test)]
mod tests;

use std::sync::Arc;

use netfold_model::net::{Priorities, Touch};
use netfold_model::{Budget, Limit, MAX_TOKENS, Net, PlaceId, Semantics, Tokens, TransitionId};

use crate::{Outgrown, Reading, Stepper, Successors, System, Widened};
pub use cursor::{Cursor, find_pump};
use domain::{Domain, Window};
pub use markings::count_markings;
use packing::Packing;
pub use schedule::schedule;

/// The most clocks that may run at once. A class has a bound for each pair of them.
const MAX_CLOCKS: usize = 2_000;

/// The budget is polled each time that the successors of one batch come to this many more bounds and token counts.
const POLL_NUMBERS: usize = 1 << 23;

/// A [`System`] whose states are the classes of a net, or the reason why its time cannot be followed.
///
/// The successors of one batch grow with the cube of the running clocks, so a large batch polls the budget itself.
pub fn class_system(net: &Net, budget: &Budget) -> Result<Arc<dyn System>, Limit> {
    let rules = Arc::new(Rules::new(net)?);
    let packing = Packing::new(&rules.windows, &rules.initial);
    Ok(Arc::new(Classes { rules, packing, budget: budget.clone() }))
}

/// The ticks in a unit of time, and each transition's interval in them; `None` for one that allows any time.
fn windows(net: &Net) -> Result<(f64, Vec<Option<Window>>), Limit> {
    net.check_timing().map_err(Limit::Other)?;
    let ticks = net.ticks_per_unit().ok_or_else(|| {
        Limit::Other("the bounds of the intervals need more than 12 digits on one scale".to_owned())
    })?;
    Ok((ticks, net.transitions().iter().map(|t| Window::new(t.timing.interval(), ticks)).collect()))
}

#[derive(Clone, Debug, Default)]
struct Class {
    tokens: Vec<Tokens>,
    /// Ascending, as is `clocked`.
    enabled: Vec<TransitionId>,
    /// The enabled transitions that have a variable in the domain.
    clocked: Vec<TransitionId>,
    domain: Domain,
}

impl Class {
    fn variable(&self, transition: TransitionId) -> Option<usize> {
        self.clocked.binary_search(&transition).ok()
    }

    /// Whether an enabled transition can fire before any other must.
    fn may_be_first(&self, transition: TransitionId) -> bool {
        self.variable(transition).is_none_or(|variable| self.domain.may_be_first(variable))
    }

    fn check_clocks(&self) -> Result<(), Limit> {
        match self.clocked.len() {
            ..=MAX_CLOCKS => Ok(()),
            clocks => Err(Limit::Other(format!(
                "{clocks} clocks run at once, and a state class holds at most {MAX_CLOCKS}"
            ))),
        }
    }

    fn is_countable(&self) -> bool {
        self.tokens.iter().all(|&tokens| tokens <= MAX_TOKENS)
    }
}

struct Rules {
    initial: Class,
    touches: Vec<Vec<Touch>>,
    /// What each transition takes before it produces; a reset takes `Tokens::MAX`.
    takings: Vec<Vec<(PlaceId, Tokens)>>,
    /// The transitions that test each place.
    testers: Vec<Vec<TransitionId>>,
    /// The transitions that need no token; each other one is listed under the first place that it needs.
    needless: Vec<TransitionId>,
    needing: Vec<Vec<TransitionId>>,
    windows: Vec<Option<Window>>,
    priorities: Priorities,
}

impl Rules {
    fn new(net: &Net) -> Result<Self, Limit> {
        let touches = net.all_touches();
        let mut testers = vec![Vec::new(); net.places().len()];
        let (mut needless, mut needing) = (Vec::new(), testers.clone());
        for (t, touches) in net.transition_ids().zip(&touches) {
            for touch in touches.iter().filter(|touch| touch.tests()) {
                testers[touch.place.index()].push(t);
            }
            let needed = touches.iter().find(|touch| touch.at_least > 0);
            needed.map_or(&mut needless, |touch| &mut needing[touch.place.index()]).push(t);
        }
        let takings = net.transitions().iter().map(|t| {
            let resets = t.resets.iter().map(|&place| (place, Tokens::MAX));
            t.inputs.iter().map(|arc| (arc.place, arc.weight)).chain(resets).collect()
        });
        let (windows, priorities) = (windows(net)?.1, net.priorities().clone());
        let (initial, takings) = (Class::default(), takings.collect());
        let rules = Self { initial, touches, takings, testers, needless, needing, windows, priorities };
        let mut initial = Class { tokens: net.initial(), ..Class::default() };
        rules.find_enabled(&mut initial);
        initial.check_clocks()?;
        let origins: Vec<_> = initial.clocked.iter().map(|&t| Err(rules.window(t))).collect();
        Domain::default().fire(None, &origins, &mut initial.domain);
        Ok(Self { initial, ..rules })
    }

    fn window(&self, clocked: TransitionId) -> Window {
        self.windows[clocked.index()].expect("it has a clock")
    }

    fn enables(&self, tokens: &[Tokens], t: TransitionId) -> bool {
        self.touches[t.index()].iter().all(|touch| touch.admits(tokens[touch.place.index()]))
    }

    fn find_enabled(&self, class: &mut Class) {
        let marked = class.tokens.iter().zip(&self.needing).filter(|(tokens, _)| **tokens > 0);
        class.enabled.clear();
        class.enabled.extend(marked.flat_map(|(_, needing)| needing).chain(&self.needless));
        self.sift_enabled(class);
    }

    /// Keeps the candidates in `class.enabled` that are enabled.
    fn sift_enabled(&self, class: &mut Class) {
        class.enabled.retain(|&t| self.enables(&class.tokens, t));
        class.enabled.sort_unstable();
        class.enabled.dedup();
        class.clocked.clear();
        class.clocked.extend(class.enabled.iter().filter(|t| self.windows[t.index()].is_some()));
    }
}

struct Classes {
    rules: Arc<Rules>,
    packing: Packing,
    budget: Budget,
}

impl System for Classes {
    fn words(&self) -> usize {
        self.packing.words()
    }

    fn initial(&self) -> Vec<u64> {
        let mut state = vec![0; self.words()];
        self.packing
            .pack(&self.rules.initial, &mut state)
            .expect("every packing has room for the initial class");
        state
    }

    fn stepper(self: Arc<Self>) -> Box<dyn Stepper> {
        Box::new(ClassStepper::new(self))
    }

    fn widen(self: Arc<Self>, states: &[u64]) -> Result<Widened, Limit> {
        let (mut stepper, mut packing) = (ClassStepper::new(self.clone()), self.packing.clone());
        for state in states.chunks(self.words()) {
            stepper.visit_successors(
                state,
                |limit| limit,
                |_, class| {
                    packing.make_room(class);
                    match class.is_countable() {
                        true => Ok(()),
                        false => {
                            Err(Limit::Other(format!("a place would hold more than {MAX_TOKENS} tokens")))
                        }
                    }
                },
            )?;
        }
        let system = Arc::new(Self {
            rules: self.rules.clone(),
            packing: packing.clone(),
            budget: self.budget.clone(),
        });
        let repack = move |old: &[u64], new: &mut [u64]| {
            stepper.unpack(old);
            packing.pack(&stepper.source, new).expect("a wider packing has room for what fitted");
        };
        Ok(Widened { system, repack: Box::new(repack) })
    }
}

/// The working memory of a firing, and its result.
#[derive(Default)]
struct Firing {
    target: Class,
    /// The marking between taking and producing.
    between: Vec<Tokens>,
    origins: Vec<Result<usize, Window>>,
}

impl Firing {
    /// The first half of a firing, which finds the target's marking and clocks.
    fn move_tokens(&mut self, rules: &Rules, source: &Class, fired: TransitionId) {
        let Self { target, between, .. } = self;
        between.clone_from(&source.tokens);
        for &(place, taken) in &rules.takings[fired.index()] {
            between[place.index()] = between[place.index()].saturating_sub(taken);
        }
        target.tokens.clone_from(&source.tokens);
        target.enabled.clone_from(&source.enabled);
        for touch in rules.touches[fired.index()].iter().filter(|touch| touch.writes()) {
            target.tokens[touch.place.index()] = touch.apply(source.tokens[touch.place.index()]);
            target.enabled.extend(&rules.testers[touch.place.index()]);
        }
        rules.sift_enabled(target);
    }

    /// The second half, which finds its domain.
    fn move_time(&mut self, rules: &Rules, source: &Class, fired: TransitionId) {
        let Self { target, between, origins } = self;
        origins.clear();
        origins.extend(target.clocked.iter().map(|&t| match source.variable(t) {
            Some(variable) if t != fired && rules.enables(between, t) => Ok(variable),
            _ => Err(rules.window(t)),
        }));
        source.domain.fire(source.variable(fired), origins, &mut target.domain);
    }
}

struct ClassStepper {
    system: Arc<Classes>,
    source: Class,
    firing: Firing,
    fireable: Vec<TransitionId>,
    marked: Vec<PlaceId>,
    unpolled_numbers: usize,
}

impl ClassStepper {
    fn new(system: Arc<Classes>) -> Self {
        let (firing, fireable, marked) = Default::default();
        Self { source: system.rules.initial.clone(), system, firing, fireable, marked, unpolled_numbers: 0 }
    }

    fn unpack(&mut self, state: &[u64]) {
        self.system.packing.unpack_tokens(state, &mut self.source.tokens);
        self.system.rules.find_enabled(&mut self.source);
        self.system.packing.unpack_domain(state, &mut self.source);
    }

    fn visit_successors<E>(
        &mut self,
        state: &[u64],
        on_limit: fn(Limit) -> E,
        mut visit: impl FnMut(TransitionId, &Class) -> Result<(), E>,
    ) -> Result<(), E> {
        self.unpack(state);
        let Self { system, source, firing, fireable, unpolled_numbers, .. } = self;
        fireable.clone_from(&source.enabled);
        system.rules.priorities.retain_fireable(fireable);
        fireable.iter().filter(|&&t| source.may_be_first(t)).try_for_each(|&fired| {
            firing.move_tokens(&system.rules, source, fired);
            firing.target.check_clocks().map_err(on_limit)?;
            *unpolled_numbers += source.tokens.len() + firing.target.clocked.len().pow(2) + state.len();
            if *unpolled_numbers >= POLL_NUMBERS {
                *unpolled_numbers = 0;
                system.budget.check().map_err(on_limit)?;
            }
            firing.move_time(&system.rules, source, fired);
            visit(fired, &firing.target)
        })
    }
}

impl Stepper for ClassStepper {
    fn expand(&mut self, states: &[u64], out: &mut Successors) -> Result<(), Outgrown> {
        let (system, words) = (self.system.clone(), self.system.words());
        self.unpolled_numbers = 0;
        for state in states.chunks(words) {
            // Widening comes next. It meets the same limit, and can report it.
            self.visit_successors(
                state,
                |_| Outgrown,
                |transition, class| {
                    let start = out.states.len();
                    out.states.resize(start + words, 0);
                    out.transitions.push(transition);
                    system.packing.pack(class, &mut out.states[start..])
                },
            )?;
            out.close_source();
        }
        Ok(())
    }

    fn read(&mut self, state: &[u64]) -> Reading<'_> {
        let tokens = &mut self.source.tokens;
        self.system.packing.unpack_tokens(state, tokens);
        self.marked.clear();
        self.marked.extend(PlaceId::all(tokens.len()).filter(|place| tokens[place.index()] > 0));
        Reading { tokens, marked: &self.marked }
    }
}
