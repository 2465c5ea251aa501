//! Proving a net unbounded from one of its runs.

use foldhash::{HashMap, HashMapExt};
use netfold_model::{Ending, Net, Semantics, Step, Trace, TransitionId};

/// How many covering markings are put to the test for each start.
const ATTEMPTS: usize = 4;

/// A start of the run whose last steps can repeat for ever and add tokens each time.
///
/// Only the markings after 0, 1, 2, 4, … steps are compared with later ones. By Dickson's lemma that is enough
/// in a long enough run.
pub(super) fn find(net: &Net, run: &[TransitionId]) -> Option<Trace> {
    let mut known = HashMap::new();
    run.iter().for_each(|&transition| _ = known.entry(transition).or_insert_with(|| net.touches(transition)));
    let effects: Vec<_> = run.iter().map(|transition| &known[transition]).collect();
    let steps = |from: usize, to: usize| run[from..=to].iter().copied().map(Step::from);
    let (mut start, mut from) = (net.initial(), 0);
    while from < run.len() {
        let (mut marking, mut poorer_places, mut attempts) = (start.clone(), 0, 0);
        for (to, touches) in effects.iter().enumerate().skip(from) {
            for touch in *touches {
                let (tokens, at_start) = (&mut marking[touch.place.index()], start[touch.place.index()]);
                poorer_places -= usize::from(*tokens < at_start);
                *tokens = touch.apply(*tokens);
                poorer_places += usize::from(*tokens < at_start);
            }
            if poorer_places == 0 {
                if net.pumps(&start, &Vec::from_iter(steps(from, to)), &marking) {
                    return Some(Trace::from_iter(steps(0, to)).ending(Ending::Pump(from)));
                }
                attempts += 1;
                if attempts == ATTEMPTS {
                    break;
                }
            }
        }
        let next = (2 * from).clamp(1, run.len());
        for touch in effects[from..next].iter().copied().flatten() {
            start[touch.place.index()] = touch.apply(start[touch.place.index()]);
        }
        from = next;
    }
    None
}
