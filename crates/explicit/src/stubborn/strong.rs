//! Strong stubborn sets: no run of outsiders stops any member that may fire. So each edge that is followed commutes
//! with what is left out, and whatever can fire after such a run still can after the edge.

use netfold_kernel::hash::scramble;
use netfold_model::TransitionId;

use super::closure::{Closure, Situation};
use super::relations::Relations;
use crate::dive::Game;

/// Builds strong sets in the markings of a game.
pub(crate) struct StrongSets<'a> {
    closure: Closure<'a>,
    keys: Vec<TransitionId>,
    chosen: Vec<TransitionId>,
    /// Ranks the keys. With 0 they are in the order of the file.
    salt: u64,
    keys_tried: usize,
}

impl<'a> StrongSets<'a> {
    pub fn new(relations: &'a Relations) -> Self {
        Self {
            closure: Closure::new(relations),
            keys: Vec::new(),
            chosen: Vec::new(),
            salt: 0,
            keys_tried: 1,
        }
    }

    /// Draws another way to choose. The size of the reduced graph depends much on it.
    pub fn vary(&mut self, random: &mut fastrand::Rng) {
        self.salt = if random.u8(..4) == 0 { 0 } else { random.u64(..) };
        self.keys_tried = 1 << random.u32(..7);
    }

    /// The members that may fire of a small set.
    pub fn smallest(&mut self, game: &mut Game) -> &[TransitionId] {
        let rank = |key: &TransitionId| {
            if self.salt == 0 { key.0.into() } else { scramble(self.salt ^ u64::from(key.0)) }
        };
        self.keys.clear();
        self.keys.extend_from_slice(game.walker.fireable());
        if self.keys.len() > self.keys_tried {
            self.keys.select_nth_unstable_by_key(self.keys_tried, rank);
            self.keys.truncate(self.keys_tried);
        }
        self.keys.sort_unstable_by_key(rank);
        self.choose(game)
    }

    /// The members that may fire of a set with this one.
    pub fn around(&mut self, key: TransitionId, game: &mut Game) -> &[TransitionId] {
        self.keys = vec![key];
        self.choose(game)
    }

    fn choose(&mut self, game: &mut Game) -> &[TransitionId] {
        let (closure, at) = (&mut self.closure, Situation::of(&game.walker));
        closure.work = at.fireable.len();
        closure.enter(at);
        self.chosen.clear();
        self.chosen.extend_from_slice(at.fireable);
        for &key in &self.keys {
            if self.chosen.len() == 1 {
                break;
            }
            closure.clear();
            closure.add_all(&[key]);
            let mut kept = 0;
            while closure.close(at, self.chosen.len(), |_| false) {
                let Some(&member) = closure.firing.get(kept) else {
                    self.chosen.clone_from(&closure.firing);
                    break;
                };
                closure.keep_fireable(at, member);
                kept += 1;
            }
        }
        game.work += closure.work as u64 / 8;
        &self.chosen
    }
}
