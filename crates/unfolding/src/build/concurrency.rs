//! What is concurrent with one history, worked out when it is needed.
//!
//! Unfolders commonly store the concurrency relation, which is quadratic in the prefix. But a history is
//! concurrent with `h` exactly if it does not clash with the cut of `h` and its causes are in `h` or concurrent
//! with it. So one sweep forward from the cut finds them all, and looks only at the children of what it finds.
//! The sweep writes nothing that is shared, so any number of threads can sweep at once.

use super::Shared;
use super::configuration::Configuration;
use super::histories::Record;
use crate::NONE;

/// A set of numbers that gives them back in ascending order, while larger ones are added.
#[derive(Debug, Default)]
struct Ascending {
    words: Vec<u64>,
    /// A bit for each word that is not zero.
    summary: Vec<u64>,
    /// No earlier word of the summary has a bit.
    cursor: usize,
}

impl Ascending {
    /// Readies the empty set for numbers below `end`.
    fn reset(&mut self, end: usize) {
        self.words.resize(end.div_ceil(64), 0);
        self.summary.resize(self.words.len().div_ceil(64), 0);
        self.cursor = 0;
    }

    #[inline]
    fn insert(&mut self, number: u32) {
        let word = number as usize / 64;
        self.words[word] |= 1 << (number % 64);
        self.summary[word / 64] |= 1 << (word % 64);
    }

    #[inline]
    fn pop(&mut self) -> Option<u32> {
        while *self.summary.get(self.cursor)? == 0 {
            self.cursor += 1;
        }
        let summary = &mut self.summary[self.cursor];
        let index = self.cursor * 64 + summary.trailing_zeros() as usize;
        let word = &mut self.words[index];
        let bit = word.trailing_zeros();
        *word &= *word - 1;
        *summary &= *summary - u64::from(*word == 0);
        Some(index as u32 * 64 + bit)
    }
}

/// The older histories that are concurrent with one history, filed by what they give and read.
#[derive(Debug, Default)]
pub(super) struct Concurrent {
    /// Tells this sweep's marks from older ones.
    stamp: u16,
    /// Marks the tokens of the cut and of concurrent histories.
    offered: Vec<u16>,
    /// Marks the concurrent histories, in a net with read arcs.
    found: Vec<u16>,
    /// For each place, the tokens that concurrent histories put there.
    tokens: Vec<Vec<u32>>,
    filled_places: Vec<u32>,
    /// For each offered token, its latest entry in `readings`.
    last_readings: Vec<u32>,
    /// A concurrent reader, and the entry before it for the same token.
    readings: Vec<(u32, u32)>,
    queue: Ascending,
}

impl Concurrent {
    /// The tokens that concurrent histories put on a place, oldest first.
    #[inline]
    pub fn tokens(&self, place: u32) -> &[u32] {
        &self.tokens[place as usize]
    }

    /// The concurrent histories that read an offered token.
    #[inline]
    pub fn readers(&self, token: u32) -> impl Iterator<Item = u32> {
        let last = self.last_readings.get(token as usize).and_then(|&last| self.readings.get(last as usize));
        std::iter::successors(last, |later| self.readings.get(later.1 as usize)).map(|reading| reading.0)
    }

    /// Sweeps from a configuration that is the history `newest` with its causes. Gives the work done.
    pub fn sweep(&mut self, shared: &Shared<'_>, configuration: &Configuration, newest: u32) -> usize {
        let Shared { encoding, histories, .. } = shared;
        self.reset(shared);
        configuration.for_tokens(|token| {
            self.offer(token);
            self.queue.insert(histories.producers[token as usize]);
            configuration.readers(token).for_each(|reader| self.queue.insert(reader));
        });
        let mut work = 0;
        while let Some(number) = self.queue.pop() {
            let history = &histories.all[number as usize];
            if !configuration.contains(number) {
                self.file(shared, number);
            }
            // The parent is a child's last cause, so all the others are settled by now.
            histories.for_children(history, |child| {
                if child.history < newest
                    && child.tokens.iter().all(|&token| self.offered[token as usize] == self.stamp)
                    && (!encoding.has_reads || self.readers_agree(shared, configuration, child))
                {
                    self.queue.insert(child.history);
                }
            });
            work += 1;
        }
        work
    }

    fn reset(&mut self, shared: &Shared<'_>) {
        let Shared { encoding, histories, .. } = shared;
        if self.stamp == u16::MAX {
            self.stamp = 0;
            self.offered.clear();
            self.found.clear();
        }
        self.stamp += 1;
        self.offered.resize(histories.producers.len(), 0);
        if encoding.has_reads {
            self.found.resize(histories.all.len(), 0);
            self.last_readings.resize(histories.producers.len(), NONE);
        }
        self.tokens.resize(encoding.places(), Vec::new());
        self.filled_places.drain(..).for_each(|place| self.tokens[place as usize].clear());
        self.readings.clear();
        self.queue.reset(histories.all.len());
    }

    #[inline]
    fn offer(&mut self, token: u32) {
        self.offered[token as usize] = self.stamp;
        if let Some(last) = self.last_readings.get_mut(token as usize) {
            *last = NONE;
        }
    }

    #[inline]
    fn file(&mut self, shared: &Shared<'_>, number: u32) {
        let history = &shared.histories.all[number as usize];
        let rule = &shared.encoding.rules[history.rule as usize];
        for (token, &place) in (history.first_token..).zip(&rule.gives) {
            self.offer(token);
            let tokens = &mut self.tokens[place as usize];
            if tokens.is_empty() {
                self.filled_places.push(place);
            }
            tokens.push(token);
        }
        if rule.taken < rule.needs.len() {
            self.found[number as usize] = self.stamp;
            for &token in &shared.histories.record(number).tokens[rule.taken..] {
                let previous =
                    std::mem::replace(&mut self.last_readings[token as usize], self.readings.len() as u32);
                self.readings.push((number, previous));
            }
        }
    }

    /// Whether the readers that a child waits for can fire, and include all that have.
    #[inline]
    fn readers_agree(&self, shared: &Shared<'_>, configuration: &Configuration, child: Record<'_>) -> bool {
        let mut fired = 0;
        for &reader in child.readers {
            if configuration.contains(reader) {
                fired += 1;
            } else if self.found[reader as usize] != self.stamp {
                return false;
            }
        }
        fired == configuration.readings_of(&child.tokens[..shared.encoding.rules[child.rule as usize].taken])
    }
}
