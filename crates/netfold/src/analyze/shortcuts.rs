//! Answers for a net whose graph is too large: the same questions, put to the portfolio.

use std::sync::{Arc, Mutex, PoisonError};

use netfold_explicit::behaviour::Soundness;
use netfold_model::net::{ArcKind, Features};
use netfold_model::{
    Answer, Atom, Budget, Directory, Formula, Global, Limit, Linear, Net, NetBuilder, Outcome, PlaceId,
    Query, Semantics, Tokens,
};
use netfold_portfolio::{Case, Interest, Question, Scheduler, Setting, spawn};

use super::{AnalysisReport, Analyzer, Finding, Level};
use crate::properties::stated;
use crate::{CheckOptions, Storage, check};

/// The markings with at least these tokens.
fn covers(marking: &[Tokens]) -> Formula {
    let marked = PlaceId::all(marking.len()).zip(marking).filter(|entry| *entry.1 > 0);
    Formula::And(
        marked.map(|(place, &tokens)| Formula::at_least(Linear::sum([place]), tokens.into())).collect(),
    )
}

/// This marking alone.
pub fn is_exactly(marking: &[Tokens]) -> Formula {
    let total = marking.iter().map(|&tokens| i128::from(tokens)).sum();
    Formula::And(vec![covers(marking), Formula::at_most(Linear::sum(PlaceId::all(marking.len())), total)])
}

fn stays_reachable(target: Formula) -> Query {
    let reachable = Formula::Exists(Box::new(Formula::Finally(Box::new(target))));
    Query::Ctl(Formula::All(Box::new(Formula::Globally(Box::new(reachable)))))
}

/// The finding of a decided answer, with the reason for yes or for no.
fn finding(answer: Answer, [yes, no]: [&str; 2]) -> Option<Finding> {
    let Outcome::Verdict(verdict) = answer.outcome else { return None };
    let shown = if verdict { yes } else { no };
    let reason = if answer.trace.is_some() {
        shown.to_owned()
    } else {
        answer.reason.unwrap_or_else(|| shown.to_owned())
    };
    Some(Finding { traces: Vec::from_iter(answer.trace), ..Finding::new(verdict, reason) })
}

impl Analyzer<'_> {
    /// Decides those behavioural properties that the search left open and that are queries.
    pub(super) fn fill_in(&self, report: &mut AnalysisReport) {
        let question = |name: &str| {
            Some(match name {
                "bounded" => (
                    Query::Global(Global::Bounded),
                    ["every place has a bound", "this run adds tokens for ever"],
                ),
                "deadlock" => (
                    Query::Reachable(Formula::Atom(Atom::Deadlock)),
                    ["this run ends in a marking that enables nothing", "something is always enabled"],
                ),
                "live" => (
                    Query::Global(Global::Live),
                    ["every transition can always fire again", "after this run, a transition can never fire"],
                ),
                "reversible" => (
                    stays_reachable(is_exactly(&self.net.initial())),
                    [
                        "every reachable marking leads back to the initial one",
                        "after this run there is no way back",
                    ],
                ),
                _ => return None,
            })
        };
        let open = report
            .behaviour
            .iter_mut()
            .filter(|verdict| matches!(verdict.finding.verdict, Err(Limit::Time | Limit::Memory)));
        let open: Vec<_> = open.filter_map(|verdict| Some((question(&verdict.name)?, verdict))).collect();
        let asked: Vec<_> =
            open.iter().map(|((query, _), verdict)| stated(&verdict.name, query.clone())).collect();
        if asked.is_empty() {
            return;
        }
        let options = CheckOptions {
            storage: Storage { disk: Some(0), ..Storage::default() },
            ..CheckOptions::default()
        };
        let results = check(self.model, &asked, &options, &self.share(2)).map(|checked| checked.results);
        for (((_, reasons), verdict), checked) in open.into_iter().zip(results.unwrap_or_default()) {
            verdict.finding = finding(checked.answer, reasons).unwrap_or_else(|| verdict.finding.clone());
        }
        let holds = |name: &str| {
            report.behaviour.iter().any(|own| own.name == name && own.finding.verdict == Ok(true))
        };
        let (is_live, is_reversible) = (holds("live"), holds("reversible"));
        report
            .levels
            .iter_mut()
            .filter(|_| is_live)
            .for_each(|levels| levels.fill(Level { at_least: 4, at_most: 4 }));
        for home in report.behaviour.iter_mut().filter(|own| is_reversible && own.name == "has_home_state") {
            home.finding = Finding::new(true, "the net is reversible, so all markings are home markings");
        }
    }
}

/// The net with a transition from its only final marking to its initial one. If that is live and the process ends
/// properly, the process is sound (van der Aalst, 1997). The proof needs more tokens never to disable anything.
fn short_circuited(net: &Net, finals: &[Vec<Tokens>]) -> Option<Net> {
    let [end] = finals else { return None };
    let is_monotone = Features { reads: false, ..net.features() } == Features::default();
    if !is_monotone || end.iter().all(|&tokens| tokens == 0) {
        return None;
    }
    let mut builder = NetBuilder::from(net.clone());
    let again = builder.transition("");
    for place in net.place_ids() {
        let arcs = [(ArcKind::Input, end[place.index()]), (ArcKind::Output, net[place].initial)];
        arcs.into_iter().filter(|arc| arc.1 > 0).for_each(|(kind, weight)| {
            builder.arc(kind, place, again, weight);
        });
    }
    builder.build().ok()
}

/// Works until the three conditions of soundness are decided or, unless `wants_all`, one of them fails.
pub fn soundness(
    net: &Arc<Net>,
    finals: &[Vec<Tokens>],
    wants_all: bool,
    scheduler: &Scheduler,
    budget: &Budget,
) -> Soundness {
    const CAN_COMPLETE: usize = 0;
    const PROPER: usize = 1;
    const NO_DEAD: usize = 2;
    let has_ended = || Formula::Or(finals.iter().map(|end| is_exactly(end)).collect());
    let marked = finals.iter().filter(|end| end.iter().any(|&tokens| tokens > 0));
    let is_proper = Formula::Or(vec![!Formula::Or(marked.map(|end| covers(end)).collect()), has_ended()]);
    let queries =
        [stays_reachable(has_ended()), Query::Invariant(is_proper), Query::Global(Global::QuasiLive)];
    let reasons = [
        [
            "the final marking can be reached from every reachable marking",
            "after this run the final marking cannot be reached",
        ],
        ["no run reaches the end with tokens left over", "this run reaches the end with tokens left over"],
        ["every transition can fire", "a transition can never fire"],
    ];
    let wanted = Interest::default();
    let questions = queries.map(|query| Question { query, interest: Interest::of_any([&wanted]) });
    let state = Mutex::new(([None, None, None], false));
    let note = |change: &dyn Fn(&mut [Option<Finding>; 3], &mut bool)| {
        let (found, is_live) = &mut *state.lock().unwrap_or_else(PoisonError::into_inner);
        change(found, is_live);
        let verdict = |at: usize| found[at].as_ref().map(|finding: &Finding| finding.verdict == Ok(true));
        let has_failed = (0..3).any(|at| verdict(at) == Some(false));
        if *is_live && verdict(PROPER) == Some(true) {
            for at in [CAN_COMPLETE, NO_DEAD] {
                found[at] = Some(Finding::new(true, reasons[at][0]));
            }
        }
        if !found.contains(&None) || (has_failed && !wants_all) {
            wanted.close();
        }
    };
    let report = |at: usize, answer: Answer| {
        let dead = answer
            .transitions
            .first()
            .map(|&dead| format!("`{}` can never fire", Directory::new(&**net).show_transition(dead)));
        let reason = dead
            .filter(|_| at == NO_DEAD)
            .unwrap_or_else(|| reasons[at][usize::from(answer.outcome != Outcome::Verdict(true))].to_owned());
        let answer = Answer {
            reason: Some(reason),
            trace: answer.trace.filter(|_| answer.outcome == Outcome::Verdict(false)),
            ..answer
        };
        note(&|found, _| found[at] = finding(answer.clone(), reasons[at]));
    };
    let setting =
        Setting { scheduler, budget, with_runs: true, stubborn_sets: true, first_look: true, seed: 1 };
    let case =
        Case { net, questions: &questions, report: &report, setting, importance: 1.0, is_searched: false };
    std::thread::scope(|scope| {
        if let Some(closed) = short_circuited(net, finals) {
            let (note, wanted) = (&note, &wanted);
            spawn(scope, net.places().len(), budget, move || {
                let questions =
                    &[Question { query: Query::Global(Global::Live), interest: Interest::of_any([wanted]) }];
                let report = &|_, answer: Answer| {
                    note(&|_, is_live| *is_live = answer.outcome == Outcome::Verdict(true))
                };
                Case { net: &Arc::new(closed), questions, report, importance: 3.0, ..case }.solve();
            });
        }
        case.solve();
    });
    let limit = budget.check().err().unwrap_or(Limit::Cancelled);
    let (found, _) = state.into_inner().unwrap_or_else(PoisonError::into_inner);
    let [can_complete, proper, no_dead] =
        found.map(|finding| finding.unwrap_or_else(|| limit.clone().into()));
    Soundness::new(can_complete, proper, no_dead)
}

#[cfg(test)]
mod tests {
    use netfold_explicit::behaviour::Behaviour;
    use netfold_tester::proptest::sample::Index;
    use netfold_tester::{Graph, Shape, for_all, nets, proptest};

    use super::*;

    #[test]
    fn the_portfolio_agrees_with_the_search_on_soundness() {
        let sound = std::cell::Cell::new(0);
        for shape in
            [Shape { places: 3, transitions: 3, tokens: 1, weight: 1, ..Shape::PLAIN }, Shape::EXTENDED]
        {
            for_all(100, (nets(shape), proptest::prelude::any::<Index>()), |(net, end)| {
                let (net, budget) = (Arc::new(net), Budget::default());
                let Some(graph) = Graph::explore(&*net, 200) else { return };
                let finals = [end.get(&graph.markings).clone()];
                let verdicts = |of: Soundness| {
                    [of.can_complete, of.proper, of.no_dead, of.sound].map(|part| part.verdict)
                };
                let expected = verdicts(Behaviour::explore(&net, &budget).unwrap().soundness(&finals));
                sound.set(sound.get() + usize::from(expected[3] == Ok(true)));
                assert_eq!(verdicts(soundness(&net, &finals, true, &Scheduler::new(2), &budget)), expected);
            });
        }
        assert!(sound.get() > 10);
    }
}
