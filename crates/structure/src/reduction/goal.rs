//! What the queries need: which places they see, and how much of the behaviour must stay.
//!
//! Priorities count as one more observer. The transitions that they order are pinned, and the places that decide
//! whether an outranking transition is enabled are seen, so that no rule needs to know of them.

use netfold_model::net::Priorities;
use netfold_model::net::Touch;
use netfold_model::{Atom, Formula, Global, Linear, Net, PlaceId, Query, Semantics, TransitionId};

use super::draft::Draft;
use super::fold::rewritten;

/// What must stay besides the reachable values of the places that are seen.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(super) struct Keep {
    /// The dead markings, as far as they are seen.
    pub dead_ends: bool,
    /// The maximal runs up to stuttering, those that go on unseen for ever too. Implies `dead_ends`.
    pub runs: bool,
    /// The moments at which choices are made.
    pub branching: bool,
    /// The graph up to bisimulation. Implies the three above.
    pub steps: bool,
    /// Whether every transition is live.
    pub live: bool,
    /// Whether every transition can fire.
    pub quasi_live: bool,
}

impl Keep {
    pub fn only_markings(self) -> bool {
        self == Self::default()
    }

    pub fn every_transition(self) -> bool {
        self.live || self.quasi_live
    }

    fn add_steps(&mut self) {
        (self.dead_ends, self.runs, self.branching, self.steps) = (true, true, true, true);
    }
}

/// How a place is seen.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(super) struct View {
    /// More tokens can help to reach what is looked for.
    pub wants_more: bool,
    /// Fewer tokens can.
    pub wants_fewer: bool,
    /// A query counts its tokens.
    pub is_counted: bool,
    /// That query has no formula in which something else could stand for the place.
    pub is_fixed: bool,
}

impl View {
    pub fn is_seen(self) -> bool {
        self.wants_more || self.wants_fewer
    }

    fn want(&mut self, more: bool) {
        *(if more { &mut self.wants_more } else { &mut self.wants_fewer }) = true;
    }
}

pub(super) struct Goal {
    pub queries: Vec<Query>,
    pub keep: Keep,
    pub not_live: Option<TransitionId>,
    /// For a removed place that is counted: it holds this many tokens more than another place, or than none.
    values: Vec<Option<(i128, Option<PlaceId>)>>,
    /// The places that were given a value since the queries were rewritten, in order.
    substituted: Vec<PlaceId>,
    /// The positions of the standard properties among the queries.
    standard: Vec<usize>,
    /// For each original transition, whether it outranks another and whether another outranks it.
    ranks: Vec<(bool, bool)>,
}

pub(super) fn allows_reduction(query: &Query) -> bool {
    !matches!(query, Query::FluentLtl(_) | Query::Global(Global::Sound))
}

fn ranks(net: &Net) -> Vec<(bool, bool)> {
    match net.priorities() {
        Priorities::None => Vec::new(),
        Priorities::Levels(levels) => {
            let top = levels.iter().copied().max().unwrap_or(0);
            levels.iter().map(|&level| (level > 0, level < top)).collect()
        }
        Priorities::Order(above) => {
            let mut ranks: Vec<_> = above.iter().map(|higher| (false, !higher.is_empty())).collect();
            above.iter().flatten().for_each(|higher| ranks[higher.index()].0 = true);
            ranks
        }
    }
}

impl Goal {
    pub fn new(net: &Net, queries: &[Query]) -> Self {
        let initial = net.initial();
        let mut settle = |atom: &Atom, at_start: bool| match at_start.then(|| net.holds(&initial, atom)) {
            Some(Ok(value)) => Formula::Const(value),
            _ => Formula::Atom(atom.clone()),
        };
        Self {
            queries: queries.iter().map(|query| rewritten(query, &mut settle)).collect(),
            keep: Keep::default(),
            not_live: None,
            values: vec![None; initial.len()],
            substituted: Vec::new(),
            standard: (0..queries.len()).filter(|&at| matches!(queries[at], Query::Global(_))).collect(),
            ranks: ranks(net),
        }
    }

    pub fn names_transitions(&self) -> bool {
        let is_fireable = |part: &Formula| matches!(part, Formula::Atom(Atom::Fireable(_)));
        self.queries.iter().filter_map(Query::formula).any(|formula| formula.contains(&is_fireable))
    }

    /// Takes note of an original transition that is not live, or even dead.
    pub fn refute_liveness(&mut self, transition: TransitionId, is_dead: bool) {
        if self.decide(Global::Live, false) | (is_dead && self.decide(Global::QuasiLive, false)) {
            self.not_live = Some(transition);
        }
    }

    /// Gives the verdict on a standard property, and says whether it was asked for.
    pub fn decide(&mut self, property: Global, verdict: bool) -> bool {
        let mut is_asked = false;
        for &at in &self.standard {
            if self.queries[at] == Query::Global(property) {
                (self.queries[at], is_asked) = (Query::Ctl(Formula::Const(verdict)), true);
            }
        }
        is_asked
    }

    fn is_outranked(&self, transition: TransitionId) -> bool {
        self.ranks.get(transition.index()).is_some_and(|rank| rank.1)
    }

    fn value(&self, place: PlaceId) -> (i128, Option<PlaceId>) {
        self.values[place.index()].unwrap_or((0, Some(place)))
    }

    /// Lets each value name a place that is still present.
    fn shorten_values(&mut self) {
        while let Some(place) = self.substituted.pop() {
            if let (constant, Some(other)) = self.value(place) {
                let (more, rest) = self.value(other);
                self.values[place.index()] = Some((constant + more, rest));
            }
        }
    }
}

/// What a pass over the queries finds.
struct Survey {
    keep: Keep,
    views: Vec<View>,
    named: Vec<TransitionId>,
}

impl Survey {
    fn query(&mut self, query: &Query) {
        match query {
            Query::Reachable(body) => self.target(body, true),
            Query::Invariant(body) => self.target(body, false),
            Query::Bound(sum) => {
                self.sum(sum, true);
                sum.terms().iter().for_each(|term| self.views[term.0.index()].is_fixed = true);
            }
            Query::Ctl(formula) => self.ctl(formula),
            Query::Ltl(Formula::Const(_)) => {}
            Query::Ltl(formula) => {
                (self.keep.dead_ends, self.keep.runs) = (true, true);
                self.temporal(formula);
            }
            Query::Global(Global::Live) => self.keep.live = true,
            Query::Global(Global::QuasiLive) => self.keep.quasi_live = true,
            Query::Global(property) => {
                for view in &mut self.views {
                    (view.wants_more, view.is_counted, view.is_fixed) = (true, true, true);
                    view.wants_fewer |= *property == Global::StablePlace;
                }
            }
            Query::FluentLtl(_) => unreachable!("no rule keeps events"),
        }
    }

    /// A marking is looked for in which the formula has this value.
    fn target(&mut self, formula: &Formula, value: bool) {
        match formula {
            Formula::Atom(Atom::AtMost(sum, _)) => self.sum(sum, !value),
            Formula::Atom(Atom::Fireable(transitions)) => self.named.extend(transitions),
            Formula::Atom(Atom::Deadlock) if value => self.keep.dead_ends = true,
            Formula::Atom(_) => self.keep.add_steps(),
            Formula::Not(inner) => self.target(inner, !value),
            _ => formula.children().for_each(|part| self.target(part, value)),
        }
    }

    fn sum(&mut self, sum: &Linear, wants_more: bool) {
        for &(place, weight) in sum.terms() {
            self.views[place.index()].want(wants_more == (weight > 0));
            self.views[place.index()].is_counted = true;
        }
    }

    fn ctl(&mut self, formula: &Formula) {
        use Formula::*;
        match (formula, formula.children().next()) {
            (Const(_) | Not(_) | And(_) | Or(_), _) => formula.children().for_each(|part| self.ctl(part)),
            (Exists(_), Some(Finally(body))) if body.is_propositional() => self.target(body, true),
            (All(_), Some(Globally(body))) if body.is_propositional() => self.target(body, false),
            _ => {
                let needs_whole_runs = |part: &Formula| match part {
                    Exists(path) => matches!(**path, Globally(_)),
                    All(path) => !matches!(**path, Globally(_)),
                    _ => false,
                };
                self.keep.branching = true;
                self.keep.runs |= formula.contains(&needs_whole_runs);
                self.keep.dead_ends |= self.keep.runs;
                self.temporal(formula);
            }
        }
    }

    fn temporal(&mut self, formula: &Formula) {
        if formula.contains(&|part| matches!(part, Formula::Next(_) | Formula::Atom(Atom::Deadlock))) {
            self.keep.add_steps();
        }
        self.target(formula, true);
    }
}

impl Draft<'_, '_> {
    /// Lets the queries count `constant` plus the tokens of `other` in place of a place that is about to go.
    pub fn substitute(&mut self, place: PlaceId, constant: i128, other: Option<PlaceId>) {
        self.goal.values[place.index()] = Some((constant, other));
        self.goal.substituted.push(place);
        if let Some(other) = other {
            let View { wants_more, wants_fewer, is_counted, .. } = self[place].view;
            let view = &mut self[other].view;
            view.wants_more |= wants_more;
            view.wants_fewer |= wants_fewer;
            view.is_counted |= is_counted;
        }
    }

    /// Replaces `Fireable` atoms by comparisons, so that their transitions need not stay, unless all steps must.
    pub fn spell_out_fireable(&mut self) {
        self.rewrite_queries(!self.goal.keep.steps);
        self.survey();
        self.place_ids().for_each(|place| self.queue(place));
    }

    /// Folds what has become constant in the queries, and finds what they still need.
    pub fn review_goal(&mut self) {
        self.rewrite_queries(false);
        self.survey();
    }

    pub fn rewrite_queries(&mut self, spells_out: bool) {
        self.goal.shorten_values();
        let is_never_dead =
            self.present().any(|(_, transition)| !transition.touches.iter().any(Touch::tests));
        let mut replace = |atom: &Atom, _| match atom {
            Atom::AtMost(sum, most) => self.comparison(sum, *most),
            Atom::Fireable(transitions) => self.fireable(transitions, spells_out),
            Atom::Deadlock if is_never_dead => Formula::Const(false),
            _ => Formula::Atom(atom.clone()),
        };
        self.goal.queries = self.goal.queries.iter().map(|query| rewritten(query, &mut replace)).collect();
        if self.transition_count == 0 {
            self.goal.decide(Global::Live, true);
            self.goal.decide(Global::QuasiLive, true);
        }
    }

    fn comparison(&self, sum: &Linear, mut most: i128) -> Formula {
        self.charge(4 + sum.terms().len());
        let terms = sum.terms().iter().filter_map(|&(place, weight)| {
            let (constant, other) = self.goal.value(place);
            most = most.saturating_sub(constant * i128::from(weight));
            Some((other?, weight))
        });
        let sum = Linear::new(terms).expect("the weights did not grow");
        let extreme = |upwards: bool| {
            sum.terms().iter().try_fold(0i128, |total, &(place, weight)| {
                let (fewest, most) = self[place].range();
                let tokens = if upwards == (weight > 0) { most? } else { fewest };
                total.checked_add(i128::from(weight) * i128::from(tokens))
            })
        };
        if extreme(true).is_some_and(|highest| highest <= most) {
            Formula::Const(true)
        } else if extreme(false).is_some_and(|lowest| lowest > most) {
            Formula::Const(false)
        } else {
            Formula::at_most(sum, most)
        }
    }

    fn fireable(&self, transitions: &[TransitionId], spells_out: bool) -> Formula {
        self.charge(transitions.len());
        let present = transitions.iter().copied().filter(|&transition| self[transition].is_present);
        let (spelt, named): (Vec<_>, Vec<_>) = present.partition(|&transition| {
            !self.goal.is_outranked(transition)
                && (spells_out || !self[transition].touches.iter().any(Touch::tests))
        });
        let enabled = |transition: TransitionId| {
            let conditions = self[transition].touches.iter().flat_map(|touch| {
                let fewer_than =
                    |tokens| self.comparison(&Linear::sum([touch.place]), i128::from(tokens) - 1);
                let enough = (touch.at_least > 0).then(|| !fewer_than(touch.at_least));
                enough.into_iter().chain(touch.is_inhibited().then(|| fewer_than(touch.below)))
            });
            Formula::junction(true, conditions)
        };
        let named = (!named.is_empty()).then_some(Formula::Atom(Atom::Fireable(named)));
        Formula::junction(false, spelt.into_iter().map(enabled).chain(named))
    }

    fn survey(&mut self) {
        let views = vec![View::default(); self.places.len()];
        let mut survey = Survey { keep: Keep::default(), views, named: Vec::new() };
        self.goal.queries.iter().for_each(|query| survey.query(query));
        let Survey { keep, mut views, named: mut watched } = survey;
        self.transitions.iter_mut().for_each(|transition| transition.is_pinned = false);
        for (transition, &(outranks, is_outranked)) in (0..).map(TransitionId).zip(&self.goal.ranks) {
            self.transitions[transition.index()].is_pinned = is_outranked;
            watched.extend(outranks.then_some(transition));
        }
        for transition in watched {
            self[transition].is_pinned = true;
            for touch in self[transition].touches.iter().filter(|touch| touch.tests()) {
                let view = &mut views[touch.place.index()];
                (view.wants_more, view.wants_fewer) = (true, true);
            }
        }
        let is_new = std::mem::replace(&mut self.goal.keep, keep) != keep;
        for (place, mut view) in self.place_ids().zip(views) {
            if view.is_seen() && !keep.only_markings() {
                (view.wants_more, view.wants_fewer) = (true, true);
            }
            if std::mem::replace(&mut self[place].view, view) != view || is_new {
                self.queue(place);
            }
        }
    }
}
