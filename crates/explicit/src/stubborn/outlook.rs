//! What could fire from a marking on if no firing ever took anything away: the relaxed planning graph of Hoffmann and
//! Nebel, "The FF planning system", 2001. What cannot fire even so waits for an emptied siphon.

use netfold_model::{Tokens, TransitionId};

use super::closure::remedy;
use super::relations::{List, Relations, Role};

const NEVER: u32 = u32::MAX;

/// The order in which transitions become possible from one marking.
pub(crate) struct Outlook {
    /// For each transition, its turn.
    turns: Vec<u32>,
    /// For each list of transitions that raise or lower a place, the earliest.
    earliest: Vec<Option<TransitionId>>,
}

impl Outlook {
    pub fn new(relations: &Relations, tokens: &[Tokens], random: &mut fastrand::Rng) -> Self {
        let count = relations.touches.len();
        let lacks = relations
            .touches
            .iter()
            .map(|touches| touches.iter().filter_map(|touch| remedy(touch, tokens)).count());
        let mut lacks: Vec<_> = lacks.collect();
        let mut queue: Vec<_> =
            TransitionId::all(count).filter(|transition| lacks[transition.index()] == 0).collect();
        random.shuffle(&mut queue);
        let (mut turns, mut earliest) = (vec![NEVER; count], vec![None; relations.lists.len()]);
        let mut turn = 0;
        while let Some(&transition) = queue.get(turn) {
            turns[transition.index()] = turn as u32;
            turn += 1;
            for touch in &relations.touches[transition.index()] {
                let ways = [
                    (touch.change > 0, Role::Raises, Role::WantsMore),
                    (touch.lowers(), Role::Lowers, Role::WantsFewer),
                ];
                for (applies, role, served) in ways {
                    let list = List::of(touch.place, role);
                    if !applies || earliest[list.0].is_some() {
                        continue;
                    }
                    earliest[list.0] = Some(transition);
                    for &waiter in &relations.lists[List::of(touch.place, served).0] {
                        if relations.touch(waiter, touch.place).and_then(|own| remedy(own, tokens))
                            == Some(list)
                        {
                            lacks[waiter.index()] -= 1;
                            queue.extend((lacks[waiter.index()] == 0).then_some(waiter));
                        }
                    }
                }
            }
        }
        Self { turns, earliest }
    }

    /// False only if no run from the marking enables the transition.
    pub fn may_fire(&self, transition: TransitionId) -> bool {
        self.turns[transition.index()] != NEVER
    }

    pub(super) fn earliest_of(&self, transitions: &[TransitionId]) -> Option<TransitionId> {
        transitions
            .iter()
            .copied()
            .filter(|&each| self.may_fire(each))
            .min_by_key(|each| self.turns[each.index()])
    }

    pub(super) fn earliest_in(&self, list: List) -> Option<TransitionId> {
        self.earliest[list.0]
    }
}
