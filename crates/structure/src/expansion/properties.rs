//! Questions about a typed net, as questions about its expansion.

use netfold_model::typed::{Bag, BagOp, Compare};
use netfold_model::{Atom, Event, Formula, Limit, Linear, PlaceId, Query, Semantics, TransitionId};

use super::Expansion;
use super::conditions::Translator;
use super::piecewise::{any, at_most, too_large};

impl Expansion<'_> {
    /// The markings of the expansion that are rejected, that break a place's capacity, constancy or invariant,
    /// or in which an instance meets an evaluation error. If it reaches none, it has exactly the runs of
    /// the typed net. An error if the markings have no linear description.
    pub fn flaws(&self) -> Result<Formula, Limit> {
        let mut translator = Translator::new(self);
        let mut flaws = vec![self.failing.clone()];
        for (id, place) in PlaceId::all(self.typed.places.len()).zip(&self.typed.places) {
            let held = Bag::new(place.ty.clone(), BagOp::Place(id));
            if !place.capacity.is_empty() {
                let signed = |tokens| i64::try_from(tokens).unwrap_or(i64::MAX);
                let ranges = place.capacity.iter().map(|&(low, high)| (signed(low), signed(high)));
                flaws.push(!translator.total(&held)?.is_within(ranges)?);
            }
            if let Some(invariant) = &place.invariant {
                flaws.push(!translator.compare_counts(Compare::Eq, &held, invariant)?);
            }
            if place.is_constant && self.changes(id) {
                let initial = Bag::new(place.ty.clone(), BagOp::Const(place.initial.clone()));
                flaws.push(!translator.compare_counts(Compare::Eq, &held, &initial)?);
            }
        }
        for reject in &self.typed.rejects {
            flaws.push(translator.truth(&reject.test)?);
        }
        flaws.push(translator.into_errors());
        Ok(any(flaws))
    }

    fn changes(&self, place: PlaceId) -> bool {
        let writers = TransitionId::all(self.typed.transitions.len())
            .filter(|&transition| self.typed.written_places(transition).contains(&place));
        let mut touches =
            writers.flat_map(|typed| self.transitions_of(typed)).flat_map(|t| self.net.touches(t));
        touches.any(|touch| touch.writes() && self.token(touch.place).0 == place)
    }

    /// The markings of the expansion in which an expression of the query meets an evaluation error.
    pub fn errors(&self, query: &Query) -> Result<Formula, Limit> {
        let mut translator = Translator::new(self);
        self.translate(query, &mut translator)?;
        Ok(translator.into_errors())
    }

    /// The same question about the expansion. It has the same answer if no marking among the [`Self::flaws`]
    /// or its [`Self::errors`] is reached.
    pub fn query(&self, query: &Query) -> Result<Query, Limit> {
        self.translate(query, &mut Translator::new(self))
    }

    /// The same formula over the expansion.
    pub fn formula(&self, formula: &Formula) -> Result<Formula, Limit> {
        self.substitute(formula, &mut Translator::new(self))
    }

    /// The same sum of token counts over the expansion.
    pub fn sum(&self, sum: &Linear) -> Result<Linear, Limit> {
        let terms =
            sum.terms().iter().flat_map(|&(typed, weight)| self.places_of(typed).map(move |p| (p, weight)));
        Linear::new(terms).ok_or_else(too_large)
    }

    fn translate(&self, query: &Query, translator: &mut Translator) -> Result<Query, Limit> {
        Ok(match query {
            Query::Ltl(_) | Query::FluentLtl(_) if !self.typed.fairness().is_empty() => {
                return Err(Limit::Other("a place/transition net declares no fairness".to_owned()));
            }
            Query::Reachable(body) => Query::Reachable(self.substitute(body, translator)?),
            Query::Invariant(body) => Query::Invariant(self.substitute(body, translator)?),
            Query::Ctl(formula) => Query::Ctl(self.substitute(formula, translator)?),
            Query::Ltl(formula) => Query::Ltl(self.substitute(formula, translator)?),
            Query::Bound(sum) => Query::Bound(self.sum(sum)?),
            Query::FluentLtl(formula) => Query::FluentLtl(formula.substitute(&mut |event| self.event(event))),
            Query::Global(netfold_model::Global::Bounded) => query.clone(),
            Query::Global(_) => {
                return Err(Limit::Other(
                    "this property speaks of the typed places and transitions".to_owned(),
                ));
            }
        })
    }

    fn substitute(&self, formula: &Formula, translator: &mut Translator) -> Result<Formula, Limit> {
        let mut limit = None;
        let result = formula.substitute(&mut |atom| {
            self.atom(atom, translator).unwrap_or_else(|reason| {
                limit = Some(reason);
                Formula::Const(false)
            })
        });
        limit.map_or(Ok(result), Err)
    }

    fn atom(&self, atom: &Atom, translator: &mut Translator) -> Result<Formula, Limit> {
        Ok(match atom {
            Atom::AtMost(sum, limit) => at_most(self.sum(sum)?, *limit),
            Atom::Fireable(transitions) => match self.instances(transitions) {
                none if none.is_empty() => Formula::Const(false),
                some => Formula::Atom(Atom::Fireable(some)),
            },
            Atom::Deadlock => Formula::Atom(Atom::Deadlock),
            Atom::Test(test) => translator.truth(test)?,
        })
    }

    fn event(&self, event: &Event) -> Formula<Event> {
        match event {
            Event::Fired(typed) => {
                Formula::Or(self.transitions_of(*typed).map(|t| Formula::Atom(Event::Fired(t))).collect())
            }
            Event::Fluent { initiating, terminating, initially } => Formula::Atom(Event::Fluent {
                initiating: self.instances(initiating),
                terminating: self.instances(terminating),
                initially: *initially,
            }),
        }
    }

    fn instances(&self, transitions: &[TransitionId]) -> Vec<TransitionId> {
        transitions.iter().flat_map(|&typed| self.transitions_of(typed)).collect()
    }
}
