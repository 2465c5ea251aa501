//! Random indexes that are known a few draws ahead, so that a large net's data can be fetched in time.

use fastrand::Rng;
use netfold_model::TransitionId;

use netfold_kernel::walker::FORESIGHT;

/// What a draw among fewer than this many touches is in the cache anyway.
pub(super) const CROWD: usize = 512;

/// The transitions that will probably fire soon, the soonest first.
pub(super) type Expected = std::collections::VecDeque<TransitionId>;

/// Two copies of one generator, the second some draws ahead.
#[derive(Clone, Debug, Default)]
pub(super) struct Lot(Option<(Rng, Rng)>);

impl Lot {
    /// A uniform index into `items`. The item that a later draw will probably give is added to `expected`.
    #[inline]
    pub fn draw<T>(
        &mut self,
        items: &[T],
        rng: &mut Rng,
        expected: &mut Expected,
        transition: impl Fn(&T) -> TransitionId,
    ) -> usize {
        if items.len() < CROWD {
            return rng.usize(..items.len());
        }
        let (now, ahead) = self.0.get_or_insert_with(|| {
            let now = rng.fork();
            let mut ahead = now.clone();
            (0..FORESIGHT).for_each(|_| _ = ahead.u64(..));
            (now, ahead)
        });
        // Rounded up, the range stays the same while the length drifts. An index beyond the end is drawn again.
        let range = (items.len() | ((1 << (items.len().ilog2() - 6)) - 1)) as u128;
        let index = |rng: &mut Rng| ((u128::from(rng.u64(..)) * range) >> 64) as usize;
        loop {
            expected.extend(items.get(index(ahead)).map(&transition));
            let drawn = index(now);
            if drawn < items.len() {
                return drawn;
            }
        }
    }
}
