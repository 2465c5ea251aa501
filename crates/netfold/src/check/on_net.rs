//! Questions about a typed net, put to an engine that works on its expansion.

use std::sync::Mutex;

use netfold_model::{
    Answer, Atom, Formula, Global, Limit, Linear, Outcome, PlaceId, Query, Semantics, TransitionId,
};
use netfold_portfolio::Interest;
use netfold_structure::expansion::Expansion;

use super::temporal::with_fairness_caveat;
use super::{Job, POISONED};
use crate::expanded::Expanded;
use crate::properties::stated;

/// A query about the typed net, with the answers to its parts so far.
struct Whole {
    index: usize,
    query: Query,
    answers: Vec<Option<Answer>>,
    missing: usize,
}

impl Job<'_> {
    /// Runs an engine that needs a place/transition net on the open queries. It gets this job itself, or one
    /// over the expansion whose answers flow back. A query that cannot be put to that net is unknown.
    pub fn on_net(&self, engine: impl FnOnce(&Job<'_>)) {
        if self.model.as_net().is_some() {
            return engine(self);
        }
        let declined = match Expanded::proved(self.model, self.budget) {
            Ok(expanded) => self.on_expansion(&expanded, |_| true, engine),
            Err(limit) => self.open(|_| true).into_iter().map(|(index, _)| (index, limit.clone())).collect(),
        };
        for (index, limit) in declined {
            self.answer(index, Answer::new("expansion", Outcome::Unknown(limit)));
        }
    }

    /// Runs an engine that suits both kinds of net on the one that promises to be faster.
    pub fn on_faster_net(&self, engine: impl Fn(&Job<'_>)) {
        if let Some(expanded) = Expanded::if_faster(self.model, self.options.engine, self.budget) {
            // Liveness is one pass over the typed graph, but a formula for each transition over the expansion.
            self.on_expansion(&expanded, |query| *query != Query::Global(Global::Live), &engine);
        }
        engine(self);
    }

    /// Runs an engine on those open queries that are wanted, and gives the ones that have no translation.
    pub(super) fn on_expansion(
        &self,
        expanded: &Expanded<'_>,
        wanted: impl Fn(&Query) -> bool,
        engine: impl FnOnce(&Job<'_>),
    ) -> Vec<(usize, Limit)> {
        let (mut declined, mut wholes, mut properties, mut owners) =
            (Vec::new(), Vec::new(), Vec::new(), Vec::new());
        for (index, query) in self.open(wanted) {
            match parts(expanded, &query) {
                Err(limit) => declined.push((index, limit)),
                Ok(parts) if parts.is_empty() => self.answer(index, join(&query, Vec::new())),
                Ok(parts) => {
                    wholes.push(Whole {
                        index,
                        query,
                        answers: vec![None; parts.len()],
                        missing: parts.len(),
                    });
                    for (at, part) in parts.into_iter().enumerate() {
                        // A part's name is its position, by which its answer is recognised.
                        properties.push(stated(&owners.len().to_string(), part));
                        owners.push((wholes.len() - 1, at));
                    }
                }
            }
        }
        let interests =
            owners.iter().map(|owner| Interest::of_any([&self.interests[wholes[owner.0].index]])).collect();
        let wholes = Mutex::new(wholes);
        let conclude = |whole: &mut Whole| {
            whole.missing = 0;
            let unanswered = || Answer::new("expansion", Outcome::Unknown(Limit::Cancelled));
            let parts = whole.answers.drain(..).map(|part| part.unwrap_or_else(unanswered));
            let answer = join(&whole.query, parts.collect());
            self.answer(whole.index, with_fairness_caveat(self.model, &whole.query, answer));
        };
        let on_answer = |part: &crate::Stated, answer: &Answer| {
            let (whole, at) = owners[part.property.name.parse::<usize>().expect("parts are numbered")];
            let whole = &mut wholes.lock().expect(POISONED)[whole];
            if whole.missing == 0 {
                return;
            }
            let trace = answer.trace.clone().map(|trace| expanded.trace(trace));
            whole.answers[at] = Some(Answer { trace, ..answer.clone() });
            whole.missing -= 1;
            // Users want all the nodes that settle a standard property, and a contest only the first.
            let is_settled = self.options.verdicts_only
                && decisive(&whole.query).map(Outcome::Verdict).as_ref() == Some(&answer.outcome);
            if whole.missing == 0 || is_settled {
                conclude(whole);
            }
        };
        let answers = Mutex::new(vec![None; properties.len()]);
        let mut options = self.options.clone();
        for set in &mut options.fairness {
            set.transitions =
                set.transitions.iter().flat_map(|&typed| expansion(expanded).transitions_of(typed)).collect();
        }
        engine(&Job {
            model: expanded.model(),
            properties: &properties,
            on_answer: &on_answer,
            answers,
            interests,
            options: &options,
            relations: Default::default(),
            findings: Default::default(),
            ..*self
        });
        // One part can settle a query whose other parts the engine has left open.
        for whole in wholes.lock().expect(POISONED).iter_mut() {
            let settling = decisive(&whole.query).map(Outcome::Verdict);
            if whole.answers.iter().flatten().any(|part| Some(&part.outcome) == settling.as_ref()) {
                conclude(whole);
            }
        }
        declined
    }
}

fn expansion<'a, 'b>(expanded: &'a Expanded<'b>) -> &'a Expansion<'b> {
    expanded.expansion.as_ref().expect("the model is typed")
}

/// A standard property speaks of the typed places or transitions, and so has a part for each.
fn parts(expanded: &Expanded, query: &Query) -> Result<Vec<Query>, Limit> {
    let typed = expansion(expanded).typed();
    let total = |place| Linear::sum([place]);
    let places = PlaceId::all(typed.place_count());
    let fireable =
        TransitionId::all(typed.transition_count()).map(|t| Formula::Atom(Atom::Fireable(vec![t])));
    let parts: Vec<_> = match query {
        Query::Global(Global::Safe) => {
            vec![Query::Invariant(Formula::And(
                places.map(|place| Formula::at_most(total(place), 1)).collect(),
            ))]
        }
        Query::Global(Global::StablePlace) => {
            let is_stable = |place| {
                let tokens = typed.place(place).initial.total().into();
                Formula::And(vec![
                    Formula::at_most(total(place), tokens),
                    Formula::at_least(total(place), tokens),
                ])
            };
            places.map(is_stable).map(Query::Invariant).collect()
        }
        Query::Global(Global::QuasiLive) => fireable.map(Query::Reachable).collect(),
        Query::Global(Global::Live) => {
            let can_return = |atom| Formula::Exists(Box::new(Formula::Finally(Box::new(atom))));
            let always = |body| Formula::All(Box::new(Formula::Globally(Box::new(body))));
            fireable.map(can_return).map(always).map(Query::Ctl).collect()
        }
        _ => vec![query.clone()],
    };
    parts.iter().map(|part| expanded.query(part)).collect()
}

/// For a query with several parts, the verdict by which any one of them settles it.
fn decisive(query: &Query) -> Option<bool> {
    match query {
        Query::Global(Global::StablePlace) => Some(true),
        Query::Global(Global::QuasiLive | Global::Live) => Some(false),
        _ => None,
    }
}

/// The answer to a query from those to its parts.
fn join(query: &Query, mut parts: Vec<Answer>) -> Answer {
    let Some(decisive) = decisive(query) else { return parts.remove(0) };
    let found: Vec<_> =
        (0..parts.len()).filter(|&at| parts[at].outcome == Outcome::Verdict(decisive)).collect();
    let Some(&first) = found.first() else {
        let engine = parts.first().map_or("expansion", |part| part.engine);
        let unknown = parts.into_iter().find(|part| !part.is_decided());
        return unknown.unwrap_or(Answer::new(engine, Outcome::Verdict(!decisive)));
    };
    let is_partial = parts.iter().any(|part| !part.is_decided());
    let mut answer = Answer { trace: None, ..parts.swap_remove(first) };
    if is_partial {
        answer = answer.because("there may be more");
    }
    if decisive {
        answer.places = found.into_iter().map(PlaceId::new).collect();
    } else {
        answer.transitions = found.into_iter().map(TransitionId::new).collect();
    }
    answer
}
