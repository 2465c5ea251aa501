//! An interval for each place, by abstract interpretation: a transition that the intervals allow widens them as
//! far as its own tests let it. This finds unmarked siphons, places that are only drained, and capacities.

use netfold_model::Tokens;
use netfold_model::net::Touch;

use super::pairs::tokens_left;

/// Bounds on the tokens of a place in every reachable marking.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Range {
    /// It never holds fewer.
    pub least: Tokens,
    /// It never holds more. `None` if no bound is proved.
    pub most: Option<Tokens>,
}

impl Range {
    pub(super) const ANY: Self = Self { least: 0, most: None };

    pub(super) fn cap(&mut self, most: Option<Tokens>) {
        self.most = self.most.into_iter().chain(most).min();
    }

    fn admits(&self, touch: &Touch) -> bool {
        self.least.max(touch.at_least) < touch.below && self.most.is_none_or(|most| most >= touch.at_least)
    }
}

/// Narrows the ranges that are known, and marks the transitions that they never enable.
pub(super) fn narrow(initial: &[Tokens], touches: &[Vec<Touch>], is_dead: &mut [bool], known: &mut [Range]) {
    let mut ranges: Vec<_> = initial.iter().map(|&least| Range { least, most: Some(least) }).collect();
    let (mut waiting, mut missing) = (vec![Vec::new(); initial.len()], vec![0; touches.len()]);
    let mut ready = Vec::new();
    for (transition, touches) in touches.iter().enumerate().filter(|&(at, _)| !is_dead[at]) {
        for touch in touches.iter().filter(|touch| !ranges[touch.place.index()].admits(touch)) {
            waiting[touch.place.index()].push((transition, touch));
            missing[transition] += 1;
        }
        ready.extend((missing[transition] == 0).then_some(transition));
    }
    is_dead.fill(true);
    while let Some(transition) = ready.pop() {
        is_dead[transition] = false;
        for touch in touches[transition].iter().filter(|touch| touch.writes()) {
            let (place, old) = (touch.place.index(), ranges[touch.place.index()]);
            let most = match touch.below {
                _ if touch.reset => Some(tokens_left(touch)),
                _ if touch.change < 0 => old.most,
                Tokens::MAX => None,
                below => Some(touch.apply(below - 1)),
            };
            let most = old.most.zip(most).map(|(old, new)| old.max(new));
            let least = if touch.lowers() { tokens_left(touch) } else { old.least };
            ranges[place] = Range {
                least: old.least.min(least).max(known[place].least),
                most: most.into_iter().chain(known[place].most).min(),
            };
            if ranges[place] != old {
                for (waiter, _) in waiting[place].extract_if(.., |waiter| ranges[place].admits(waiter.1)) {
                    missing[waiter] -= 1;
                    ready.extend((missing[waiter] == 0).then_some(waiter));
                }
            }
        }
    }
    known.copy_from_slice(&ranges);
}
