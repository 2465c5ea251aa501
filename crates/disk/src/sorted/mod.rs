//! The set of visited states as a few sorted runs, with delayed duplicate detection (Korf, 2004).
//!
//! The successors of a whole level are sorted and merged, and those in a run of the set are struck out. The rest
//! become the newest run. Runs of like size are merged, as in a log-structured merge tree, so there are
//! logarithmically many. A look-up skips the pages and blocks in which no successor falls: a narrow level costs
//! little, however large the set. Threads share the work by ranges of states.

mod cursor;
mod run;
mod shelf;
mod stream;

use std::sync::Mutex;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use netfold_model::{Budget, Limit};

use crate::codec::by_width;
use crate::{POISONED, side_by_side};
use cursor::{Cursor, strike_out};
pub use run::Run;
use run::Writer;
pub use shelf::Shelf;
use stream::{Span, Stream};

/// A run is merged with the newer ones once it is less than this many times their size.
const GROWTH: u64 = 3;
/// Spans are smaller than a thread's share, since they are only roughly equal.
const SPANS_A_THREAD: usize = 6;

/// Sees the states of a merge, in sorted chunks, from any thread.
pub type Tap<'a> = &'a (dyn Fn(&[u64]) -> Result<(), Limit> + Sync);

/// The states that were visited, and the successors that wait to be compared with them.
pub struct SortedSet<'a> {
    shelf: &'a Shelf<'a>,
    budget: &'a Budget,
    /// Disjoint, the oldest first.
    visited: Vec<Run<'a>>,
    waiting: Mutex<Vec<Run<'a>>>,
}

impl<'a> SortedSet<'a> {
    pub fn new(shelf: &'a Shelf<'a>, budget: &'a Budget) -> Self {
        Self { shelf, budget, visited: Vec::new(), waiting: Mutex::default() }
    }

    /// Takes sorted, distinct states, which wait for [`Self::settle`].
    pub fn offer(&self, states: &[u64]) -> Result<(), Limit> {
        let mut writer = Writer::new(self.shelf, states.len() as u64);
        writer.push(states)?;
        let run = writer.finish()?;
        self.waiting.lock().expect(POISONED).push(run);
        Ok(())
    }

    /// Adds the waiting states and `more`, each of which is sorted, and shows `new` those that were not there.
    pub fn settle(&mut self, more: &[&[u64]], new: Tap<'_>) -> Result<(), Limit> {
        let mut waiting = std::mem::take(self.waiting.get_mut().expect(POISONED));
        let fan_in = self.shelf.plan.fan_in;
        while waiting.len() > fan_in {
            let some: Vec<_> = waiting.drain(..fan_in.min(waiting.len() - fan_in + 1)).collect();
            waiting.push(self.merge(&some, &[], &[], &|_| Ok(()))?);
        }
        let newest = self.merge(&waiting, more, &self.visited, new)?;
        drop(waiting);
        let (mut first, mut states) = (self.visited.len(), newest.states);
        while first > 0 && self.visited[first - 1].states < GROWTH * states {
            first -= 1;
            states += self.visited[first].states;
        }
        self.visited.extend((newest.states > 0).then_some(newest));
        if first + 1 < self.visited.len() {
            let alike = self.visited.split_off(first);
            self.visited.push(self.merge(&alike, &[], &[], &|_| Ok(()))?);
        }
        Ok(())
    }

    /// The union of `runs` and `more`, without the states of `known`.
    fn merge(
        &self,
        runs: &[Run<'a>],
        more: &[&[u64]],
        known: &[Run<'a>],
        tap: Tap<'_>,
    ) -> Result<Run<'a>, Limit> {
        let (plan, words) = (&self.shelf.plan, self.shelf.words);
        let size = runs
            .iter()
            .map(|run| run.states * words as u64)
            .chain(more.iter().map(|states| states.len() as u64));
        let size = size.sum::<u64>();
        let threads = if size < plan.solo_words { 1 } else { plan.threads };
        let cuts =
            if threads == 1 { Vec::new() } else { self.cuts(runs, more, size, threads * SPANS_A_THREAD) };
        let merge_span = |at: usize| {
            let span =
                Span { from: at.checked_sub(1).map(|before| cuts[before]), below: cuts.get(at).copied() };
            let mut union = Stream::union(self.shelf, runs, more, span)?;
            let mut known: Vec<_> = known.iter().rev().map(Cursor::new).collect();
            let (mut writer, mut chunk) = (Writer::new(self.shelf, size), Vec::new());
            let mut fresh = Vec::new();
            while union.next_chunk(&mut chunk)? {
                self.budget.check()?;
                known.iter_mut().try_for_each(|cursor| by_width!(words, strike_out(cursor, &mut chunk)))?;
                fresh.extend_from_slice(&chunk);
                if fresh.len() >= plan.chunk_words {
                    tap(&fresh).and_then(|()| writer.push(&fresh))?;
                    fresh.clear();
                }
            }
            tap(&fresh).and_then(|()| writer.push(&fresh))?;
            Ok((at, writer.finish()?))
        };
        let next = AtomicUsize::new(0);
        let parts = side_by_side(0..threads, |_| {
            let spans =
                std::iter::repeat_with(|| next.fetch_add(1, Relaxed)).take_while(|&at| at <= cuts.len());
            spans.map(merge_span).collect::<Result<Vec<_>, Limit>>()
        });
        let mut parts: Vec<_> = parts?.into_iter().flatten().collect();
        parts.sort_unstable_by_key(|part| part.0);
        Ok(Run::joined(self.shelf, parts.into_iter().map(|part| part.1)))
    }

    /// States that cut the inputs, which have `size` words, into about so many spans of like size.
    fn cuts<'b>(&self, runs: &'b [Run<'a>], more: &[&'b [u64]], size: u64, spans: usize) -> Vec<&'b [u64]> {
        let words = self.shelf.words;
        let stride = (size / (8 * spans * words) as u64).max(1);
        let of_runs = runs.iter().flat_map(|run| {
            let pages = stride * run.pages.len() as u64 / run.states.max(1);
            run.firsts.chunks_exact(words).step_by(pages.max(1) as usize)
        });
        let of_more = more.iter().flat_map(|states| states.chunks_exact(words).step_by(stride as usize));
        let mut samples: Vec<_> = of_runs.chain(of_more).collect();
        samples.sort_unstable();
        samples.iter().copied().step_by(samples.len().div_ceil(spans).max(1)).skip(1).collect()
    }
}
