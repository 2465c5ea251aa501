//! The union of sorted inputs, as a tree of two-way merges that pass chunks upwards.

use netfold_model::Limit;

use super::cursor::{Cursor, count_while};
use super::{Run, Shelf};
use crate::codec::{by_width, precedes, width};

/// Chunks this small keep a whole tree in the nearest caches.
const CHUNK_WORDS: usize = 1024;

/// A range of states. An end that is `None` is open.
#[derive(Clone, Copy)]
pub struct Span<'a> {
    pub from: Option<&'a [u64]>,
    pub below: Option<&'a [u64]>,
}

impl Span<'_> {
    /// Which words of some sorted states lie in it.
    fn part_of(self, states: &[u64], words: usize) -> std::ops::Range<usize> {
        let before = |end: &[u64]| match states.rchunks_exact(words).next() {
            Some(last) if last < end => states.len(),
            _ if states.get(..words) >= Some(end) => 0,
            _ => words * count_while(states, words, |state| state < end),
        };
        self.from.map_or(0, before)..self.below.map_or(states.len(), before)
    }
}

pub struct Stream<'a> {
    source: Source<'a>,
    words: usize,
    chunk_words: usize,
}

enum Source<'a> {
    Plain(&'a [u64]),
    Run(Cursor<'a>, Span<'a>),
    Pair(Box<[Input<'a>; 2]>),
}

/// A stream, and what is left of its last chunk.
struct Input<'a> {
    stream: Stream<'a>,
    chunk: Vec<u64>,
    at: usize,
}

impl Input<'_> {
    fn refill(&mut self) -> Result<(), Limit> {
        if self.at == self.chunk.len() {
            self.stream.next_chunk(&mut self.chunk)?;
            self.at = 0;
        }
        Ok(())
    }
}

impl<'a> Stream<'a> {
    /// The states of a span that are in any of the inputs, each once.
    pub fn union(
        shelf: &Shelf<'_>,
        runs: &'a [Run<'a>],
        plain: &[&'a [u64]],
        span: Span<'a>,
    ) -> Result<Self, Limit> {
        let words = shelf.words;
        let stream = |source| Self {
            source,
            words,
            chunk_words: CHUNK_WORDS.min(shelf.plan.chunk_words).next_multiple_of(words),
        };
        let mut inputs = Vec::new();
        for run in runs.iter().filter(|run| run.states > 0) {
            let mut cursor = Cursor::new(run);
            span.from.map_or(Ok(()), |from| cursor.seek::<0>(from))?;
            inputs.push((run.states, stream(Source::Run(cursor, span))));
        }
        for states in plain {
            inputs.push((
                (states.len() / words) as u64,
                stream(Source::Plain(&states[span.part_of(states, words)])),
            ));
        }
        // As in a Huffman code, the largest inputs pass through the fewest merges.
        loop {
            inputs.sort_by_key(|input| std::cmp::Reverse(input.0));
            match (inputs.pop(), inputs.pop()) {
                (Some(a), Some(b)) => {
                    let pair = [a.1, b.1].map(|stream| Input { stream, chunk: Vec::new(), at: 0 });
                    inputs.push((a.0 + b.0, stream(Source::Pair(Box::new(pair)))));
                }
                (last, _) => return Ok(last.map_or_else(|| stream(Source::Plain(&[])), |input| input.1)),
            }
        }
    }

    /// Replaces a chunk with the next. At the end it is empty, and the result is false.
    pub fn next_chunk(&mut self, chunk: &mut Vec<u64>) -> Result<bool, Limit> {
        chunk.clear();
        match &mut self.source {
            Source::Plain(states) => {
                let some;
                (some, *states) = states.split_at(self.chunk_words.min(states.len()));
                chunk.extend_from_slice(some);
            }
            Source::Run(cursor, span) => {
                while chunk.len() < self.chunk_words && cursor.take_block(chunk)? {}
                let part = span.part_of(chunk, self.words);
                let (is_last, is_too_early) =
                    (part.end < chunk.len(), part.start > 0 && part.start == chunk.len());
                chunk.truncate(part.end);
                chunk.drain(..part.start);
                if is_last {
                    self.source = Source::Plain(&[]);
                } else if is_too_early {
                    return self.next_chunk(chunk);
                }
            }
            Source::Pair(inputs) => {
                let [a, b] = &mut **inputs;
                a.refill().and_then(|()| b.refill())?;
                if a.chunk.is_empty() || b.chunk.is_empty() {
                    let rest = if a.chunk.is_empty() { b } else { a };
                    chunk.extend_from_slice(&rest.chunk[rest.at..]);
                    rest.at = rest.chunk.len();
                } else {
                    chunk.resize(self.chunk_words.min(a.chunk.len() - a.at + b.chunk.len() - b.at), 0);
                    by_width!(self.words, merge(a, b, self.words, chunk));
                }
            }
        }
        Ok(!chunk.is_empty())
    }
}

/// Overwrites `out` until it is full or a chunk is used up, and cuts it there.
fn merge<const N: usize>(a: &mut Input<'_>, b: &mut Input<'_>, words: usize, out: &mut Vec<u64>) {
    let words = width::<N>(words);
    let (mut in_a, mut in_b, mut end) = (a.at, b.at, 0);
    for merged in out.chunks_exact_mut(words) {
        let (Some(x), Some(y)) = (a.chunk.get(in_a..in_a + words), b.chunk.get(in_b..in_b + words)) else {
            break;
        };
        let (takes_a, takes_b) = (!precedes::<N>(y, x), !precedes::<N>(x, y));
        merged.copy_from_slice(std::hint::select_unpredictable(takes_a, x, y));
        (in_a, in_b, end) =
            (in_a + usize::from(takes_a) * words, in_b + usize::from(takes_b) * words, end + words);
    }
    (a.at, b.at) = (in_a, in_b);
    out.truncate(end);
}
