//! The order in which a dive tries the transitions of a marking. No verdict depends on it.
//!
//! No one order suits all nets. Chance gets around but never closes a cycle among many processes; a fixed ranking
//! closes one soon, and drives counters to their ends; taking turns returns to where it began. So each search draws
//! its own manner.

use netfold_kernel::StateId;
use netfold_kernel::hash::scramble;
use netfold_model::TransitionId;

use super::game::Game;

/// Of more transitions than this, a later choice looks at a sample.
const SAMPLE: usize = 16;

/// The most transitions whose targets are looked up ahead in one marking.
const LOOKAHEAD: usize = 64;

/// Which transition goes first where nothing steers.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Drift {
    Random,
    /// The highest in a ranking that is drawn once.
    Ranked,
    /// The higher of two in such a ranking.
    Biased,
    /// The one that has waited longest since it fired.
    InTurn,
    /// The one that fired last.
    Repeating,
    /// The one that was enabled last, which follows a token.
    Following,
    /// The one that leaves the fewest tokens.
    Draining,
}

/// How one search chooses.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Manner {
    drift: Drift,
    /// Decides the ranking, and the ways towards a goal.
    pub salt: u64,
    /// In 256ths, how often a step is left to chance.
    noise: u8,
    /// In 256ths, how often a step is steered towards the goal.
    steering: u16,
    /// Whether successors that were met before are looked at first.
    looks_ahead: bool,
    /// The game's clock at the start.
    since: u32,
}

/// The transitions of a marking that a search has yet to try. Most markings of a dive need only one, so the others
/// are listed when the second is asked for, on top of a stack that all markings share.
#[derive(Clone, Copy)]
pub(crate) struct Fan {
    pub start: usize,
    stage: Stage,
}

#[derive(Clone, Copy)]
enum Stage {
    Untried,
    Tried(TransitionId),
    Listed,
}

impl Fan {
    /// All the transitions that may fire.
    pub fn whole(pending: &[u32]) -> Self {
        Self { start: pending.len(), stage: Stage::Untried }
    }

    /// Only these edges.
    pub fn of(edges: impl Iterator<Item = u32>, pending: &mut Vec<u32>) -> Self {
        let start = pending.len();
        pending.extend(edges);
        Self { start, stage: Stage::Listed }
    }

    pub fn is_untried(&self) -> bool {
        matches!(self.stage, Stage::Untried)
    }
}

impl Manner {
    pub fn draw(game: &mut Game, seeks_cycle: bool) -> Self {
        use Drift::*;
        let random = &mut game.random;
        let drifts = [Random, Random, Ranked, Ranked, Biased, InTurn, Repeating, Following, Draining];
        Self {
            drift: drifts[random.usize(..drifts.len())],
            salt: random.u64(..),
            noise: [0, 0, 2, 32][random.usize(..4)],
            steering: [0, 128, 240, 256][random.usize(..4)],
            looks_ahead: random.u8(..8) < if seeks_cycle { 4 } else { 1 },
            since: game.clock(),
        }
    }

    /// Whether the next step should be steered.
    #[inline]
    pub fn steers(&self, game: &mut Game) -> bool {
        u16::from(game.random.u8(..)) < self.steering
    }

    /// A transition into a marking that was met before and `is_wanted`, if this manner looks for one.
    #[inline]
    pub fn look_ahead(&self, game: &mut Game, is_wanted: impl Fn(StateId) -> bool) -> Option<TransitionId> {
        let count = if self.looks_ahead { game.walker.fireable().len() } else { 0 };
        // Those that were enabled last are at the end.
        (count.saturating_sub(LOOKAHEAD)..count).rev().find_map(|at| {
            let transition = game.walker.fireable()[at];
            game.find(transition).is_some_and(&is_wanted).then_some(transition)
        })
    }

    /// The next transition to try in the game's marking, whose fan this is. `first` may fire, and counts only in an
    /// untried fan.
    #[inline]
    pub fn next(
        &self,
        game: &mut Game,
        fan: &mut Fan,
        pending: &mut Vec<u32>,
        first: Option<TransitionId>,
    ) -> Option<TransitionId> {
        let count = game.walker.fireable().len();
        match fan.stage {
            Stage::Untried => {
                let first = first.or_else(|| {
                    let at = self.choose(game, count, count, |game, at| game.walker.fireable()[at])?;
                    Some(game.walker.fireable()[at])
                })?;
                fan.stage = Stage::Tried(first);
                return Some(first);
            }
            Stage::Tried(first) => {
                pending.extend(game.walker.fireable().iter().filter(|&&t| t != first).map(|t| t.0));
                game.work += count as u64 / 8;
                fan.stage = Stage::Listed;
            }
            Stage::Listed => {}
        }
        let left = &pending[fan.start..];
        let at = self.choose(game, left.len(), SAMPLE, |_, at| TransitionId(left[at]))?;
        Some(TransitionId(pending.swap_remove(fan.start + at)))
    }

    /// The position of the best of `count` transitions, of which at most `most` are compared.
    #[inline]
    fn choose(
        &self,
        game: &mut Game,
        count: usize,
        most: usize,
        nth: impl Fn(&Game, usize) -> TransitionId,
    ) -> Option<usize> {
        if count < 2 {
            return count.checked_sub(1);
        }
        if self.drift == Drift::Random || game.random.u8(..) < self.noise {
            return Some(game.random.usize(..count));
        }
        if self.drift == Drift::Biased {
            let pair = [(); 2].map(|()| game.random.usize(..count));
            return pair.into_iter().max_by_key(|&at| self.score(game, nth(game, at)));
        }
        game.work += count.min(most) as u64 / 16;
        (count.saturating_sub(most)..count).max_by_key(|&at| self.score(game, nth(game, at)))
    }

    #[inline]
    fn score(&self, game: &Game, transition: TransitionId) -> u64 {
        let merit = match self.drift {
            Drift::Random | Drift::Ranked | Drift::Biased => 0,
            Drift::InTurn => !game.fired_at(transition).saturating_sub(self.since),
            Drift::Repeating => game.fired_at(transition).saturating_sub(self.since),
            Drift::Following => game.enabled_at(transition).saturating_sub(self.since),
            Drift::Draining => game.board.drain(transition),
        };
        u64::from(merit) << 32 | scramble(self.salt ^ u64::from(transition.0)) >> 32
    }
}
