//! Random walks on any system, for typed nets that are too large to expand. They store no state.

use std::sync::Arc;

use fastrand::Rng;
use netfold_kernel::{Batch, StateId, Stepper, Successors, System};
use netfold_model::{Budget, Formula, Limit, Trace};

use super::condition::Condition;

/// The length of the shortest walks. One that is twice as long is half as frequent.
const SHORTEST: usize = 64;

/// Walks until no target is wanted or the budget ends, and passes on a run to each target that it meets.
pub fn wander(
    mut system: Arc<dyn System>,
    targets: &[Formula],
    is_wanted: &dyn Fn(usize) -> bool,
    seed: u64,
    budget: &Budget,
    on_run: &dyn Fn(usize, Trace),
) -> Result<(), Limit> {
    let mut open: Vec<_> = targets.iter().map(Condition::new).enumerate().collect();
    let (mut random, mut out, mut stepper) =
        (Rng::with_seed(seed), Successors::default(), system.clone().stepper());
    for walk in 1u64.. {
        let (mut state, mut choices) = (system.initial(), Vec::new());
        // A taste in transitions that lasts the whole walk reaches the far corners.
        let (taste, draws) = (random.u64(..), 1 << random.u32(..4));
        while choices.len() < SHORTEST << walk.trailing_zeros().min(14) {
            budget.check()?;
            out.clear();
            if stepper.expand(&state, &mut out).is_err() {
                system = system.widen(&state)?.system;
                stepper = system.clone().stepper();
                break;
            }
            let (ids, stepper) = (&[StateId(0)], &mut *stepper);
            let mut batch =
                Batch { ids, successors: &out, targets: &[], fresh: &[], states: &state, stepper };
            open.retain(|(at, target)| {
                let is_met = is_wanted(*at) && target.evaluate(|atom| batch.holds(0, atom)) == Ok(true);
                if is_met {
                    on_run(*at, retraced(&*system, batch.stepper, &choices));
                }
                !is_met && is_wanted(*at)
            });
            if open.is_empty() {
                return Ok(());
            }
            if out.transitions.is_empty() || out.incidents.iter().any(|incident| incident.is_fatal) {
                break;
            }
            let liking = |&nth: &usize| Rng::with_seed(taste ^ u64::from(out.transitions[nth].0)).u32(..);
            let nth =
                (0..draws).map(|_| random.usize(..out.transitions.len())).max_by_key(liking).unwrap_or(0);
            let words = state.len();
            state.copy_from_slice(&out.states[nth * words..][..words]);
            choices.push(nth);
        }
    }
    Ok(())
}

/// The run that takes these successors in turn.
fn retraced(system: &dyn System, stepper: &mut dyn Stepper, choices: &[usize]) -> Trace {
    let (mut state, mut out) = (system.initial(), Successors::default());
    let steps = choices.iter().map(|&nth| {
        out.clear();
        stepper.expand(&state, &mut out).expect("the walk did fit the packing");
        let (step, words) = (stepper.step(&state, nth, out.transitions[nth]), state.len());
        state.copy_from_slice(&out.states[nth * words..][..words]);
        step
    });
    system.realise(steps.collect())
}
