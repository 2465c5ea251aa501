//! A random run of a system, which goes deep where a breadth-first search goes wide.

use std::sync::Arc;

use netfold_kernel::{Successors, System};
use netfold_model::Trace;

/// The longest of some random runs that take `steps` steps between them. A run ends where the packing does.
pub fn random_run(system: Arc<dyn System>, steps: usize, seed: u64) -> Trace {
    let (initial, mut stepper) = (system.initial(), system.stepper());
    let (mut random, mut out) = (fastrand::Rng::with_seed(seed), Successors::default());
    let (mut state, mut run, mut longest) = (initial.clone(), Trace::default(), Trace::default());
    for left in (0..steps).rev() {
        out.clear();
        let goes_on = stepper.expand(&state, &mut out).is_ok() && !out.transitions.is_empty();
        if goes_on {
            let nth = random.usize(..out.transitions.len());
            run.steps.push(stepper.step(&state, nth, out.transitions[nth]));
            state.copy_from_slice(&out.states[nth * initial.len()..][..initial.len()]);
        }
        if !goes_on || left == 0 {
            longest = std::cmp::max_by_key(longest, std::mem::take(&mut run), |run| run.steps.len());
            state.copy_from_slice(&initial);
        }
    }
    longest
}
