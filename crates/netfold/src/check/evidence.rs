//! The last line of defence: a witness counts only if the reference semantics agrees with it.

use std::collections::HashMap;

use netfold_model::{
    Answer, Ending, Extent, Formula, Global, Limit, Linear, Net, Outcome, PlaceId, Query, Semantics, Trace,
};

/// The token counts that may be stored while a run is continued into a loop.
const LASSO_TOKENS: usize = 1 << 22;

/// Replays the answer's trace and checks that it shows the outcome. A run into a dead marking is marked so.
pub fn confirm<M: Semantics>(model: &M, query: &Query, answer: &mut Answer) -> Result<(), String> {
    let Some(trace) = &mut answer.trace else { return Ok(()) };
    let last = trace.replay(model, |_| ()).map_err(|error| error.reason)?;
    let value = |sum: &Linear, marking: &M::Marking| sum.value(|place| model.tokens(marking, place));
    let is_shown = match (query, &answer.outcome, trace.ending) {
        (_, Outcome::Unknown(_), _) => true,
        (Query::Reachable(body), Outcome::Verdict(true), _) => model.satisfies(&last, body) == Ok(true),
        (Query::Invariant(body), Outcome::Verdict(false), _) => model.satisfies(&last, body) == Ok(false),
        (Query::Bound(sum), Outcome::Bound(Extent::Finite(bound)), _) => value(sum, &last) == *bound,
        (Query::Bound(sum), Outcome::Bound(Extent::Infinite), Ending::Pump(from)) => {
            let stem = Trace::from_iter(trace.steps[..from].iter().cloned());
            stem.replay(model, |_| ()).is_ok_and(|start| value(sum, &start) < value(sum, &last))
        }
        (Query::Global(Global::Bounded), Outcome::Verdict(false), Ending::Pump(_)) => true,
        (Query::Global(Global::Safe), Outcome::Verdict(false), _) => {
            PlaceId::all(model.place_count()).any(|place| model.tokens(&last, place) > 1)
        }
        // The LTL engine itself has the reference check its runs against the formula and the fairness assumed.
        (Query::Ltl(_) | Query::FluentLtl(_), Outcome::Verdict(false), _) => true,
        // One path is only a part of the evidence for a branching property.
        (Query::Ctl(_) | Query::Global(Global::Live | Global::Sound), Outcome::Verdict(_), _) => true,
        _ => false,
    };
    if trace.ending == Ending::Stop && model.is_dead(&last) {
        trace.ending = Ending::Dead;
    }
    if is_shown { Ok(()) } else { Err("the run does not show the outcome".to_owned()) }
}

/// Holds an answer to the LTL formula that the user wrote. A simpler formula may have been refuted by a prefix, or
/// by no run at all: every continuation then refutes this one, so the first that loops is shown.
pub fn with_lasso(net: &Net, formula: &Formula, mut answer: Answer, is_wanted: bool) -> Answer {
    let trace = answer.trace.take();
    if answer.outcome != Outcome::Verdict(false) {
        return answer;
    }
    let lasso = match trace {
        // The loop of a reduced net, which fills places that nothing looks at.
        Some(Trace { ending: Ending::Pump(_), .. }) => return Answer { trace, ..answer },
        Some(trace) if trace.ending != Ending::Stop || trace.refutes_ltl(net, formula, &[]).is_ok() => {
            Some(trace)
        }
        prefix if is_wanted => match continued(net, prefix.clone().unwrap_or_default()) {
            None if prefix.is_some() => {
                return Answer {
                    trace: prefix,
                    ..answer.because("every run that starts like this violates it")
                };
            }
            lasso => lasso,
        },
        _ => None,
    };
    match lasso.as_ref().map(|lasso| lasso.refutes_ltl(net, formula, &[])) {
        Some(Err(flaw)) => failed(answer.engine, &flaw),
        _ => Answer { trace: lasso, ..answer },
    }
}

fn continued(net: &Net, mut run: Trace) -> Option<Trace> {
    let (mut marking, mut seen) = (run.replay(net, |_| ()).ok()?, HashMap::new());
    while seen.len() * (net.places().len() + net.transitions().len()) < LASSO_TOKENS {
        if let Some(from) = seen.insert(marking.clone(), run.steps.len()) {
            return Some(run.ending(Ending::Loop(from)));
        }
        let Some(next) = net.transition_ids().find(|&t| net.can_fire(&marking, t)) else {
            return Some(run.ending(Ending::Dead));
        };
        net.fire(&mut marking, &next.into()).ok()?;
        run.steps.push(next.into());
    }
    None
}

/// What stands in place of an answer whose witness has this flaw.
pub fn failed(engine: &'static str, flaw: &str) -> Answer {
    let limit = Limit::Other(format!("a fault in netfold: the engine's witness fails its replay ({flaw})"));
    Answer::new(engine, Outcome::Unknown(limit))
}
