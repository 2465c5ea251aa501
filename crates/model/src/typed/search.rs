//! The reference interpreter of one transition: a search for its bindings, stage by stage, and their successors.

use std::ops::ControlFlow;

use super::{
    Binding, Choice, EvalError, Evaluator, Instance, Marking, Multiset, Pattern, Stage, Transition, TypedNet,
    Value,
};
use crate::{PlaceId, Step, Tokens, TransitionId};

impl TypedNet {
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
