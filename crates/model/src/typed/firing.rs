//! The reference interpreter of typed nets.

use std::ops::ControlFlow;

use super::{
    Assertion, Binding, Choice, EvalError, Evaluator, Expr, InstanceSet, Marking, Multiset, Pattern, Stage,
    Transition, TypedNet, Value,
};
use crate::{Diagnostic, Fault, Misfire, Name, PlaceId, Semantics, Step, Strength, Tokens, TransitionId};

/// An enabled instance of a transition.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Instance {
    /// The transition and its binding, which an error may have left partial.
    pub step: Step,
    /// The marking that firing gives.
    pub result: Result<Marking, EvalError>,
}

/// What the `reject` or the `deadlock` formulas say of a marking. The first that does not pass decides.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Judgement {
    /// None holds.
    Passes,
    /// One holds. Evaluating `fatal` counts as holding.
    Holds {
        /// Where it was written.
        span: super::Span,
        /// Whether it evaluated `fatal`, which ends the search.
        is_fatal: bool,
    },
    /// One cannot be evaluated. This ends the search.
    Error(EvalError),
}

impl Judgement {
    /// Evaluates the formulas in order.
    pub fn of<'a>(assertions: impl IntoIterator<Item = &'a Assertion>, marking: &[Multiset]) -> Self {
        for Assertion { test, .. } in assertions {
            match Evaluator::new(&[], marking).holds(test) {
                Ok(false) => {}
                Ok(true) => return Self::Holds { span: test.span, is_fatal: false },
                Err(error) if error.is_fatal => return Self::Holds { span: test.span, is_fatal: true },
                Err(error) => return Self::Error(EvalError { is_fatal: true, ..error }),
            }
        }
        Self::Passes
    }
}

impl InstanceSet {
    /// Whether a step is a member. It is not if the condition has no value under its binding.
    pub fn contains(&self, step: &Step) -> bool {
        self.members.iter().any(|(transition, condition)| {
            *transition == step.transition && Evaluator::new(&step.binding, &[]).holds(condition) == Ok(true)
        })
    }
}

impl TypedNet {
    /// Whether a marking is left unexplored: a `reject` formula holds there, or cannot be evaluated.
    pub fn is_rejected(&self, marking: &Marking) -> bool {
        Judgement::of(&self.rejects, marking) != Judgement::Passes
    }

    /// Every instance that may fire, in the order of search, up to the first fatal error. Priorities are
    /// applied; `reject` formulas are not.
    pub fn instances(&self, marking: &Marking) -> Vec<Instance> {
        self.instances_among(&self.trial_order(), marking)
    }

    /// As [`Self::instances`], for a net with only these transitions, which are in trial order.
    pub fn instances_among(&self, transitions: &[TransitionId], marking: &Marking) -> Vec<Instance> {
        let mut found: Vec<Instance> = Vec::new();
        for &transition in transitions {
            if found.last().is_some_and(|last| self.blocks(last.step.transition, transition)) {
                continue;
            }
            let flow = self.visit_instances(transition, marking, None, &mut |instance| {
                let is_fatal = instance.result.as_ref().is_err_and(|error| error.is_fatal);
                found.push(instance);
                if is_fatal { ControlFlow::Break(()) } else { ControlFlow::Continue(()) }
            });
            if flow.is_break() {
                break;
            }
        }
        found
    }

    /// Visits the instances of one transition, whatever the priorities; with `only`, just those that agree
    /// with that binding as far as they are bound.
    pub fn visit_instances(
        &self,
        id: TransitionId,
        marking: &Marking,
        only: Option<&[Option<Value>]>,
        visit: &mut dyn FnMut(Instance) -> ControlFlow<()>,
    ) -> ControlFlow<()> {
        let transition = self.transition(id);
        let binding = vec![None; transition.plan.slots.len()];
        let claims = Vec::new();
        Search { net: self, id, transition, marking, only, binding, claims, visit }
            .run(&transition.plan.stages)
    }

    fn is_enabled(&self, transition: TransitionId, marking: &Marking) -> bool {
        self.visit_instances(transition, marking, None, &mut |_| ControlFlow::Break(())).is_break()
    }

    /// The enabled transition that keeps this one from being tried.
    fn blocker(&self, transition: TransitionId, marking: &Marking) -> Option<TransitionId> {
        let mut last_enabled = None;
        if self.has_priorities() {
            for earlier in self.trial_order().into_iter().take_while(|&earlier| earlier != transition) {
                if last_enabled.is_none_or(|last| !self.blocks(last, earlier))
                    && self.is_enabled(earlier, marking)
                {
                    last_enabled = Some(earlier);
                }
            }
        }
        last_enabled.filter(|&last| self.blocks(last, transition))
    }

    /// Whether each place keeps to its capacity, its constancy and its invariant.
    pub fn check_marking(&self, marking: &Marking) -> Result<(), EvalError> {
        for (place, tokens) in self.places.iter().zip(marking) {
            let flaw = if !place.allows(tokens.total()) {
                format!("its capacity does not allow a total of {}", tokens.total())
            } else if place.is_constant && *tokens != place.initial {
                "it is constant".to_owned()
            } else if let Some(invariant) = &place.invariant
                && let due = Evaluator::new(&[], marking).tokens(invariant)?
                && due != *tokens
            {
                format!("its invariant asks for {}", due.show(&place.ty))
            } else {
                continue;
            };
            let message =
                format!("place `{}` would hold {}, but {flaw}", place.name.id, tokens.show(&place.ty));
            return Err(EvalError::new(place.span, message));
        }
        Ok(())
    }

    /// A step as `name(x = 1, y = 2)`.
    pub fn show_step(&self, step: &Step) -> String {
        let name = &self.transition(step.transition).name.id;
        let pairs: Vec<_> =
            self.show_binding(step).iter().map(|(name, value)| format!("{name} = {value}")).collect();
        if pairs.is_empty() { name.clone() } else { format!("{name}({})", pairs.join(", ")) }
    }

    /// The message for an evaluation error of a step, or of a formula, pointing at the expression.
    pub fn explain(&self, step: Option<&Step>, error: &EvalError) -> Diagnostic {
        let Some(step) = step else { return self.sources.error(error.span, &error.message) };
        let span = if error.span.file == 0 { self.transition(step.transition).span } else { error.span };
        self.sources.error(span, format!("transition `{}` fails: {}", self.show_step(step), error.message))
    }

    /// [`Self::explain`] in one line.
    pub fn fault(&self, step: Option<&Step>, error: &EvalError) -> Fault {
        let Diagnostic { message, location, .. } = self.explain(step, error);
        let text = self.sources.text(error.span).and_then(|text| text.lines().next());
        let text = text.map(|text| format!(", in `{text}`")).unwrap_or_default();
        Fault(format!("{message}{text}{}", location.map(|at| format!(" at {at}")).unwrap_or_default()))
    }
}

/// Tokens that a stage has taken or read.
struct Claim {
    place: PlaceId,
    is_read: bool,
    value: Value,
    count: Tokens,
}

/// A depth-first run through one transition's plan.
struct Search<'a> {
    net: &'a TypedNet,
    id: TransitionId,
    transition: &'a Transition,
    marking: &'a Marking,
    only: Option<&'a [Option<Value>]>,
    binding: Binding,
    claims: Vec<Claim>,
    visit: &'a mut dyn FnMut(Instance) -> ControlFlow<()>,
}

impl Search<'_> {
    fn evaluator(&self) -> Evaluator<'_> {
        Evaluator::new(&self.binding, &[])
    }

    fn report(&mut self, result: Result<Marking, EvalError>) -> ControlFlow<()> {
        let binding = self.binding[..self.transition.variables.len()].to_vec();
        (self.visit)(Instance { step: Step { transition: self.id, binding }, result })
    }

    /// Binds a variable, unless another value is asked for.
    fn bind(&mut self, variable: usize, value: &Value) -> bool {
        self.binding[variable] = Some(value.clone());
        self.only
            .and_then(|only| only.get(variable))
            .is_none_or(|wanted| wanted.as_ref().is_none_or(|w| w == value))
    }

    fn claim(&mut self, place: PlaceId, is_read: bool, value: &Value, count: Tokens) -> bool {
        let same =
            self.claims.iter().filter(|c| c.place == place && c.is_read == is_read && c.value == *value);
        let left = self.marking[place.index()].count(value) - same.map(|claim| claim.count).sum::<Tokens>();
        if count <= left {
            self.claims.push(Claim { place, is_read, value: value.clone(), count });
        }
        count <= left
    }

    /// Stages with one outcome are a loop, so that recursion is no deeper than there are variables.
    fn run(&mut self, mut stages: &[Stage]) -> ControlFlow<()> {
        let outcome = loop {
            let Some((stage, rest)) = stages.split_first() else { break self.is_uninhibited() };
            stages = rest;
            let passes = match stage {
                Stage::Test(test) => self.evaluator().holds(test),
                Stage::Require { place, is_read, tokens } => self.evaluator().tokens(tokens).map(|tokens| {
                    tokens.entries().iter().all(|(value, count)| self.claim(*place, *is_read, value, *count))
                }),
                Stage::Match { place, is_read, count, pattern } => {
                    match (self.evaluator().multiplicity(count), pattern) {
                        (Ok(0), _) => Ok(true),
                        (Ok(count), Pattern::Equal(token))
                            if let Ok(value) = self.evaluator().value(token) =>
                        {
                            Ok(self.claim(*place, *is_read, &value, count))
                        }
                        (Ok(count), _) => return self.try_tokens(*place, *is_read, count, pattern, rest),
                        (Err(error), _) => Err(error),
                    }
                }
                Stage::Enumerate(variable) => {
                    let (transition, claims) = (self.transition, self.claims.len());
                    let binding = self.binding.clone();
                    for value in transition.plan.slots[variable.index()].values() {
                        if self.bind(variable.index(), &value) {
                            self.run(rest)?;
                        }
                        self.binding.clone_from(&binding);
                        self.claims.truncate(claims);
                    }
                    Ok(false)
                }
            };
            if passes != Ok(true) {
                break passes;
            }
        };
        match outcome {
            Ok(false) => ControlFlow::Continue(()),
            Ok(true) if self.choose(&self.transition.choices)? => ControlFlow::Continue(()),
            Ok(true) => {
                let condition = self.transition.choices.iter().find_map(|choice| choice.condition.as_ref());
                let span = condition.map(|condition| condition.span).unwrap_or_default();
                self.report(Err(EvalError::new(span, "an output variable has no admissible value")))
            }
            Err(error) => self.report(Err(error)),
        }
    }

    fn try_tokens(
        &mut self,
        place: PlaceId,
        is_read: bool,
        count: Tokens,
        pattern: &Pattern,
        rest: &[Stage],
    ) -> ControlFlow<()> {
        let (binding, claims) = (self.binding.clone(), self.claims.len());
        for (value, _) in self.marking[place.index()].entries() {
            if self.claim(place, is_read, value, count) {
                match self.matches(pattern, value) {
                    Ok(true) => self.run(rest)?,
                    Ok(false) => {}
                    Err(error) => self.report(Err(error))?,
                }
            }
            self.binding.clone_from(&binding);
            self.claims.truncate(claims);
        }
        ControlFlow::Continue(())
    }

    fn matches(&mut self, pattern: &Pattern, value: &Value) -> Result<bool, EvalError> {
        Ok(match (pattern, value) {
            (Pattern::Unify(variable), _) if let Some(known) = &self.binding[variable.index()] => {
                known == value
            }
            (Pattern::Bind(variable) | Pattern::Unify(variable), _) => {
                self.transition.plan.slots[variable.index()].contains(value)
                    && self.bind(variable.index(), value)
            }
            (Pattern::Equal(expr), _) => self.evaluator().value(expr)? == *value,
            (Pattern::Items(patterns), Value::List(items)) if patterns.len() == items.len() => {
                for (pattern, item) in patterns.iter().zip(items.iter()) {
                    if !self.matches(pattern, item)? {
                        return Ok(false);
                    }
                }
                true
            }
            (Pattern::Variant(wanted, pattern), Value::Variant(tag, payload)) if *wanted == *tag as usize => {
                self.matches(pattern, payload)?
            }
            _ => false,
        })
    }

    fn is_uninhibited(&self) -> Result<bool, EvalError> {
        for inhibitor in &self.transition.inhibitors {
            let held = &self.marking[inhibitor.place.index()];
            let inhibits = match &inhibitor.tokens {
                None => !held.is_empty(),
                Some(tokens) => self
                    .evaluator()
                    .tokens(tokens)?
                    .entries()
                    .iter()
                    .any(|(value, count)| held.count(value) >= *count),
            };
            if inhibits {
                return Ok(false);
            }
        }
        Ok(true)
    }

    /// Fires under each admissible choice, and says whether there was one.
    fn choose(&mut self, choices: &[Choice]) -> ControlFlow<(), bool> {
        let Some((choice, rest)) = choices.split_first() else {
            self.report(self.successor())?;
            return ControlFlow::Continue(true);
        };
        let (transition, variable) = (self.transition, choice.variable.index());
        if let Some(child) = transition.child(choice.variable, &self.binding, self.marking) {
            let is_possible = self.bind(variable, &child) && self.choose(rest)?;
            self.binding[variable] = None;
            return ControlFlow::Continue(is_possible);
        }
        let mut is_possible = false;
        for value in transition.plan.slots[variable].values() {
            if !self.bind(variable, &value) {
                continue;
            }
            match choice.condition.as_ref().map_or(Ok(true), |condition| self.evaluator().holds(condition)) {
                Ok(true) => is_possible |= self.choose(rest)?,
                Ok(false) => {}
                Err(error) => {
                    is_possible = true;
                    self.report(Err(error))?;
                }
            }
        }
        self.binding[variable] = None;
        ControlFlow::Continue(is_possible)
    }

    fn successor(&self) -> Result<Marking, EvalError> {
        let mut marking = self.marking.clone();
        for Claim { place, value, count, .. } in self.claims.iter().filter(|claim| !claim.is_read) {
            let taken = Multiset::new([(value.clone(), *count)]).expect("the place held these tokens");
            marking[place.index()] = marking[place.index()].minus(&taken);
        }
        for place in &self.transition.resets {
            marking[place.index()] = Multiset::default();
        }
        for flow in &self.transition.outputs {
            let held = &mut marking[flow.place.index()];
            let sum = held.plus(&self.evaluator().tokens(&flow.tokens)?);
            *held = sum.ok_or_else(|| EvalError::too_many_tokens(self.net.place(flow.place).span))?;
        }
        self.net.check_marking(&marking)?;
        self.net.advance_generator(self.transition, &self.binding, &mut marking);
        Ok(marking)
    }
}

impl Semantics for TypedNet {
    type Marking = Marking;

    fn place_count(&self) -> usize {
        self.places.len()
    }

    fn transition_count(&self) -> usize {
        self.transitions.len()
    }

    fn place_name(&self, place: PlaceId) -> &Name {
        &self.place(place).name
    }

    fn transition_name(&self, transition: TransitionId) -> &Name {
        &self.transition(transition).name
    }

    fn initial(&self) -> Marking {
        self.places.iter().map(|place| place.initial.clone()).chain(self.first_generator()).collect()
    }

    fn steps(&self, marking: &Marking) -> Vec<Step> {
        if self.is_rejected(marking) {
            return Vec::new();
        }
        self.instances(marking).into_iter().map(|instance| instance.step).collect()
    }

    fn fire(&self, marking: &mut Marking, step: &Step) -> Result<(), Misfire> {
        let disabled = |why: &str| Misfire::Disabled(format!("`{}` {why}", self.show_step(step)));
        if self.is_rejected(marking) {
            return Err(disabled("follows a rejected marking"));
        }
        let mut result = None;
        let _ = self.visit_instances(step.transition, marking, Some(&step.binding), &mut |instance| {
            if instance.step != *step {
                return ControlFlow::Continue(());
            }
            result = Some(instance.result);
            ControlFlow::Break(())
        });
        let result = result.ok_or_else(|| disabled("is not enabled"))?;
        if let Some(blocker) = self.blocker(step.transition, marking) {
            return Err(disabled(&format!("is outranked by `{}`", self.transition(blocker).name.id)));
        }
        *marking = result.map_err(|error| Misfire::Fault(self.fault(Some(step), &error)))?;
        Ok(())
    }

    fn tokens(&self, marking: &Marking, place: PlaceId) -> Tokens {
        marking[place.index()].total()
    }

    fn test(&self, marking: &Marking, test: &Expr) -> Result<bool, Fault> {
        Evaluator::new(&[], marking).holds(test).map_err(|error| self.fault(None, &error))
    }

    fn pumps(&self, before: &Marking, steps: &[Step], after: &Marking) -> bool {
        let grows = |place: PlaceId| before[place.index()] != after[place.index()];
        let is_free = |(id, place): (PlaceId, &super::Place)| {
            place.invariant.is_none() && (!grows(id) || place.capacity.is_empty())
        };
        let is_monotonic = |step: &Step| {
            let transition = self.transition(step.transition);
            let inhibiting = transition.inhibitors.iter().map(|inhibitor| inhibitor.place);
            !inhibiting.chain(transition.resets.iter().copied()).any(grows)
        };
        before != after
            && before.iter().zip(after).all(|(before, after)| before.is_subset(after))
            && self.rejects.is_empty()
            && !self.has_priorities()
            && PlaceId::all(self.places.len()).zip(&self.places).all(is_free)
            && steps.iter().all(is_monotonic)
    }

    fn is_alike(&self, one: &Marking, other: &Marking) -> bool {
        one == other
            || self.threads.as_ref().is_some_and(|threads| !threads.is_exact && self.has_renaming(one, other))
    }

    fn show_tokens(&self, marking: &Marking, place: PlaceId) -> String {
        marking[place.index()].show(&self.place(place).ty)
    }

    fn show_binding(&self, step: &Step) -> Vec<(String, String)> {
        let variables = self.transition(step.transition).variables.iter().zip(&step.binding);
        variables
            .filter_map(|(variable, value)| Some((variable.name.clone(), variable.ty.show(value.as_ref()?))))
            .collect()
    }

    fn written_places(&self, transition: TransitionId) -> Vec<PlaceId> {
        let transition = self.transition(transition);
        let flows = transition.inputs.iter().chain(&transition.outputs).map(|flow| flow.place);
        let mut places: Vec<_> = flows.chain(transition.resets.iter().copied()).collect();
        places.sort_unstable();
        places.dedup();
        places
    }

    fn fairness(&self) -> Vec<Strength> {
        self.fairness.iter().map(|set| set.0).collect()
    }

    fn fair_sets(&self, step: &Step) -> Vec<usize> {
        (0..self.fairness.len()).filter(|&set| self.fairness[set].1.contains(step)).collect()
    }

    fn can_fire(&self, marking: &Marking, transition: TransitionId) -> bool {
        !self.is_rejected(marking)
            && self.is_enabled(transition, marking)
            && self.blocker(transition, marking).is_none()
    }

    fn is_dead(&self, marking: &Marking) -> bool {
        !self.is_rejected(marking)
            && !TransitionId::all(self.transitions.len()).any(|t| self.is_enabled(t, marking))
    }
}
