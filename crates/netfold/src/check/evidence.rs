//! The last line of defence: a witness counts only if the reference semantics agrees with it.

use netfold_model::{Answer, Ending, Extent, Global, Linear, Outcome, PlaceId, Query, Semantics, Trace};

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
