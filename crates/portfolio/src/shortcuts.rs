//! Answers without the state space: walks find markings, and proofs rule them out.
//!
//! The two take turns that grow. Walks tell the prover which bounds to prove, and the prover tells walks which
//! firings to try.

use std::ops::Range;
use std::time::Duration;

use netfold_model::{
    Answer, Atom, Budget, Extent, Formula, Global, Limit, Linear, Net, Outcome, PlaceId, Query, TransitionId,
    find_pump,
};
use netfold_simulation::{Hunt, Quarry, Rules};
use netfold_structure::Effort;
use netfold_structure::prover::{Attempt, Candidate, Prover, Technique};

use crate::Case;

const WALK: &str = "walk";

/// The first turn lasts this long, plus a little for each node.
const FIRST_TURN: Duration = Duration::from_millis(4);
const LONGEST_TURN: Duration = Duration::from_secs(3600);
const TURN_FOR_A_NODE: Duration = Duration::from_nanos(500);

/// The walks that try to follow each candidate.
const FOLLOWINGS: usize = 6;

/// How much of a run is searched for a pump.
const PUMP_STEPS: usize = 20_000;

/// A question, with its quarries and what the prover has said so far.
struct Inquiry {
    at: usize,
    quarries: Range<usize>,
    /// For a bound: no marking passes this.
    ceiling: Option<(i128, Technique)>,
    /// The value that was reached when the prover last ran to its end, and how many times in a row it did.
    tried: (Option<i128>, u32),
}

struct Shortcuts<'a> {
    case: &'a Case<'a>,
    hunt: Hunt<'a>,
    prover: Prover<'a>,
    quarries: &'a [Quarry],
    inquiries: Vec<Inquiry>,
    round: u32,
}

/// Whether walks or proofs can answer a query.
pub fn accepts(query: &Query) -> bool {
    !matches!(query, Query::Ctl(_) | Query::Ltl(_) | Query::FluentLtl(_) | Query::Global(Global::Sound))
}

fn is_changed(place: PlaceId, net: &Net) -> Formula {
    let (tokens, initial) = (Linear::sum([place]), i128::from(net[place].initial));
    Formula::Or(vec![Formula::at_most(tokens.clone(), initial - 1), Formula::at_least(tokens, initial + 1)])
}

fn quarries(query: &Query, net: &Net) -> Vec<Quarry> {
    let tokens = |place| Linear::sum([place]);
    let targets = match query {
        Query::Bound(sum) => return vec![Quarry::Peak(sum.clone())],
        Query::Global(Global::Safe) => {
            vec![Formula::Or(net.place_ids().map(|p| Formula::at_least(tokens(p), 2)).collect())]
        }
        Query::Global(Global::QuasiLive) => {
            net.transition_ids().map(|t| Formula::Atom(Atom::Fireable(vec![t]))).collect()
        }
        Query::Global(Global::StablePlace) => net.place_ids().map(|place| is_changed(place, net)).collect(),
        _ => Vec::from_iter(query.target().map(|target| target.0)),
    };
    targets.into_iter().map(Quarry::Marking).collect()
}

impl Case<'_> {
    /// Walks and proves for so many rounds, unless all is answered or the budget ends before.
    pub(crate) fn by_shortcuts(&self, rounds: u32, budget: &Budget) {
        let (mut all, mut inquiries) = (Vec::new(), Vec::new());
        for at in self.open(accepts) {
            let first = all.len();
            all.extend(quarries(self.query(at), self.net));
            inquiries.push(Inquiry { at, quarries: first..all.len(), ceiling: None, tried: (None, 0) });
        }
        if inquiries.is_empty() {
            return;
        }
        let rules = Rules::new(self.net);
        // A later call on the same net must not repeat the walks of an earlier one.
        let hunt = Hunt::new(&rules, &all, self.setting.seed ^ u64::from(rounds) << 32);
        let mut shortcuts = Shortcuts {
            case: self,
            hunt,
            prover: Prover::new(self.net),
            quarries: &all,
            inquiries,
            round: 0,
        };
        let mut turn = FIRST_TURN + TURN_FOR_A_NODE * self.size() as u32;
        while shortcuts.round < rounds && !shortcuts.inquiries.is_empty() && budget.check().is_ok() {
            shortcuts.walk(&budget.clone().with_timeout(turn));
            // Most proofs take far less than their share, so the shares add up to more than the turn.
            let share = turn.mul_f64(2.0 / (shortcuts.inquiries.len() as f64 + 1.0).sqrt());
            for position in 0..shortcuts.inquiries.len() {
                shortcuts.prove(position, &budget.clone().with_timeout(share), budget).ok();
            }
            shortcuts.conclude();
            // Where nothing is walked for, a prover that ran to its end has no more to say.
            shortcuts.inquiries.retain(|inquiry| !inquiry.quarries.is_empty() || inquiry.tried.1 == 0);
            (turn, shortcuts.round) = (LONGEST_TURN.min(2 * turn), shortcuts.round + 1);
        }
    }
}

impl Shortcuts<'_> {
    fn walk(&mut self, turn: &Budget) {
        self.conclude();
        for walks in 1u64.. {
            if self.hunt.open().is_empty() {
                break;
            }
            match self.hunt.walk(turn) {
                Ok([]) if !walks.is_multiple_of(64) => {}
                Ok(_) => self.conclude(),
                Err(_) => break,
            }
        }
    }

    /// Answers what the walks have settled, and drops what is no longer asked.
    fn conclude(&mut self) {
        let (case, hunt) = (self.case, &mut self.hunt);
        self.inquiries.retain(|inquiry| {
            let (first, mut all) = (inquiry.quarries.start, inquiry.quarries.clone());
            let is_complete = case.is_open(inquiry.at) && all.all(|quarry| hunt.best(quarry).is_some());
            let verdict = |verdict| Answer::new(WALK, Outcome::Verdict(verdict));
            let with_run = |answer| Some(Answer { trace: Some(hunt.run(first)?), ..answer });
            let answer = match (case.query(inquiry.at), inquiry.ceiling) {
                _ if !is_complete => None,
                (Query::Reachable(_), _) => with_run(verdict(true)),
                (Query::Invariant(_) | Query::Global(Global::Safe), _) => with_run(verdict(false)),
                (Query::Global(Global::QuasiLive), _) => {
                    Some(verdict(true).because("each one was seen to be enabled"))
                }
                (Query::Global(Global::StablePlace), _) => {
                    Some(verdict(false).because("each place was seen to change"))
                }
                (Query::Bound(_), Some((most, technique))) if hunt.best(first) == Some(most) => {
                    with_run(proved(technique, Outcome::Bound(Extent::Finite(most))))
                }
                _ => None,
            };
            answer.into_iter().for_each(|answer| case.answer(inquiry.at, answer));
            let is_open = case.is_open(inquiry.at);
            if !is_open {
                inquiry.quarries.clone().for_each(|quarry| hunt.close(quarry));
            }
            is_open
        });
    }

    fn prove(&mut self, position: usize, turn: &Budget, budget: &Budget) -> Result<(), Limit> {
        let (case, inquiry) = (self.case, &mut self.inquiries[position]);
        let (at, first, effort) = (inquiry.at, inquiry.quarries.start, &mut Effort::within(turn));
        if !case.is_open(at) {
            return Ok(());
        }
        let reached = inquiry.quarries.clone().next().and_then(|quarry| self.hunt.best(quarry));
        // A prover that ran to its end has only further candidates to offer.
        let repeats = if inquiry.tried.0 == reached { inquiry.tried.1 } else { 0 };
        let candidate = match (case.query(at), self.quarries.get(first)) {
            (Query::Global(global), _)
                if repeats == 0 || matches!(global, Global::QuasiLive | Global::StablePlace) =>
            {
                let unseen: Vec<_> =
                    inquiry.quarries.clone().filter(|&quarry| self.hunt.best(quarry).is_none()).collect();
                // Users would rather hear of all dead transitions than of the first.
                let is_patient = case.setting.with_runs && self.round < 8;
                let unseen = unseen.iter().map(|quarry| quarry - first);
                if let Some(answer) =
                    prove_global(&mut self.prover, *global, unseen, is_patient, case.net, effort)?
                {
                    case.answer(at, answer);
                }
                None
            }
            (Query::Global(_), _) | (_, None) => None,
            (query, Some(Quarry::Marking(target))) if reached.is_none() => {
                match self.prover.refute(target, effort)? {
                    Attempt::Refuted(technique) => {
                        case.answer(
                            at,
                            proved(technique, Outcome::Verdict(matches!(query, Query::Invariant(_)))),
                        );
                        None
                    }
                    Attempt::Candidate(candidate) => Some(candidate),
                    Attempt::Open => None,
                }
            }
            (_, Some(Quarry::Marking(_))) => None,
            (_, Some(Quarry::Peak(sum))) => {
                let ceiling =
                    self.prover.upper_bound(sum, reached.expect("a sum has an initial value"), effort)?;
                inquiry.ceiling =
                    ceiling.proved.into_iter().chain(inquiry.ceiling).min_by_key(|proved| proved.0);
                if inquiry.ceiling.is_none()
                    && repeats == 0
                    && let Some(mut run) = self.hunt.run(first)
                {
                    run.steps.truncate(PUMP_STEPS);
                    if let Some(pump) = find_pump(&**case.net, &run, Some(sum), 10 * PUMP_STEPS) {
                        case.answer(at, Answer::new(WALK, Outcome::Bound(Extent::Infinite)).with_trace(pump));
                    }
                }
                ceiling.candidate
            }
        };
        inquiry.tried = (reached, repeats + 1);
        let Some(Candidate { firings, run }) = candidate else { return Ok(()) };
        if let Some(run) = run {
            return self.hunt.retrace(&run, budget).map(drop);
        }
        for _ in 0..FOLLOWINGS << self.round.min(8) {
            // The first of them must not be cut short: it may take a million steps.
            if !self.hunt.follow(first, &firings, budget)?.is_empty() && self.hunt.best(first) != reached {
                break;
            }
            turn.check()?;
        }
        Ok(())
    }
}

fn proved(technique: Technique, outcome: Outcome) -> Answer {
    Answer::new(technique.name(), outcome).because(technique.reason())
}

/// `unseen` has the transitions that no walk has enabled, or the places that none has changed.
fn prove_global(
    prover: &mut Prover,
    global: Global,
    unseen: impl ExactSizeIterator<Item = usize>,
    is_patient: bool,
    net: &Net,
    effort: &mut Effort,
) -> Result<Option<Answer>, Limit> {
    let verdict = |verdict| Answer::new("equation", Outcome::Verdict(verdict));
    let count = unseen.len();
    let is_enough = |found: usize| found > 0 && (found >= count || !is_patient);
    let reason = |found| {
        if found >= count {
            "the state equation proves it"
        } else {
            "the state equation proves it, and there may be more"
        }
    };
    Ok(match global {
        Global::Safe => {
            prover.prove_safe(effort)?.then(|| verdict(true).because("the state equation allows no more"))
        }
        Global::Bounded => prover
            .prove_bounded(effort)?
            .then(|| verdict(true).because("the state equation bounds every place")),
        Global::QuasiLive => {
            let transitions =
                prover.dead_transitions(&unseen.map(TransitionId::new).collect::<Vec<_>>(), effort);
            let found = transitions.len();
            is_enough(found).then(|| Answer { transitions, ..verdict(false).because(reason(found)) })
        }
        Global::StablePlace => {
            let ranges = prover.ranges(effort)?;
            let (mut places, doubtful): (Vec<_>, Vec<_>) = unseen
                .map(PlaceId::new)
                .partition(|p| ranges[p.index()].most == Some(ranges[p.index()].least));
            for place in doubtful {
                if is_enough(places.len()) {
                    break;
                }
                places.extend(prover.constant(&is_changed(place, net), effort)?.map(|_| place));
            }
            places.sort_unstable();
            let found = places.len();
            is_enough(found).then(|| Answer { places, ..verdict(true).because(reason(found)) })
        }
        Global::Live => {
            prover.liveness(effort)?.map(|(is_live, technique)| proved(technique, Outcome::Verdict(is_live)))
        }
        Global::Sound => None,
    })
}
