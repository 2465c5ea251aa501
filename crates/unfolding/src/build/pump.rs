//! Proving a net unbounded from one of its runs.

use netfold_model::{Ending, Net, Semantics, Step, Trace, TransitionId};

/// How many covering markings are put to the test for each start.
const ATTEMPTS: usize = 4;

/// A start of the run whose last steps can repeat for ever and add tokens each time.
///
/// Only the markings after 0, 1, 2, 4, … steps are compared with later ones. By Dickson's lemma that is enough
/// in a long enough run.
pub(super) fn find(net: &Net, run: &[TransitionId]) -> Option<Trace> {
    let steps: Vec<Step> = run.iter().copied().map(Step::from).collect();
    let (mut start, mut from) = (net.initial(), 0);
    while from < steps.len() {
        let (mut marking, mut poorer_places, mut attempts) = (start.clone(), 0, 0);
        for (to, step) in steps.iter().enumerate().skip(from) {
            let written = net.written_places(step.transition);
            let poorer =
                |now: &[_]| written.iter().filter(|place| now[place.index()] < start[place.index()]).count();
            poorer_places -= poorer(&marking);
            net.fire(&mut marking, step).ok()?;
            poorer_places += poorer(&marking);
            if poorer_places == 0 {
                if net.pumps(&start, &steps[from..=to], &marking) {
                    return Some(Trace::from_iter(run[..=to].iter().copied()).ending(Ending::Pump(from)));
                }
                attempts += 1;
                if attempts == ATTEMPTS {
                    break;
                }
            }
        }
        let next = (2 * from).clamp(1, steps.len());
        steps[from..next].iter().try_for_each(|step| net.fire(&mut start, step)).ok()?;
        from = next;
    }
    None
}
