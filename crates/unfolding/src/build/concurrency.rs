//! What is concurrent with one history, worked out when it is needed.
//!
//! Unfolders commonly store the concurrency relation, which is quadratic in the prefix. But a history is
//! concurrent with `h` exactly if it does not clash with the cut of `h` and its causes are in `h` or concurrent
//! with it. So one sweep forward from the cut finds them all, and looks only at the children of what it finds.
//! The sweep writes nothing that is shared, so any number of threads can sweep at once.
//!
//! With thousands of components, nearly everything is concurrent and little of it matters. Then it is cheaper to
//! guess: to offer every older token on the few places that the next events need. The search for extensions
//! fires what it picks, and so finds out which of them are concurrent.

use super::Shared;
use super::configuration::Configuration;
use super::histories::Record;
use crate::NONE;
use crate::encoding::Rule;

/// How many steps of a sweep cost as much as trying one guess.
const GUESS_COST: usize = 8;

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

/// The older histories that are concurrent with one history, filed by what they give and read. After a guess,
/// they are only those that matter, among others that are not concurrent.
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
    /// The places that a guess is about, as a list and as flags.
    wanted: Vec<u32>,
    is_wanted: Vec<bool>,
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

    /// Sweeps from a configuration that is the history `newest` with its causes. Gives its steps.
    pub fn sweep(&mut self, shared: &Shared<'_>, configuration: &Configuration, newest: u32) -> usize {
        let Shared { encoding, histories, .. } = shared;
        self.reset(shared);
        let mut steps = 0;
        configuration.for_tokens(|token| {
            steps += 1;
            self.offer(token);
            self.queue.insert(histories.producers[token as usize]);
            configuration.readers(token).for_each(|reader| self.queue.insert(reader));
        });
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
            steps += 1;
        }
        steps
    }

    /// Does instead of [`Self::sweep`], unless that would cost more than `limit` steps of a sweep.
    pub fn guess(
        &mut self,
        shared: &Shared<'_>,
        configuration: &Configuration,
        newest: u32,
        limit: usize,
    ) -> bool {
        let Shared { encoding, histories, .. } = shared;
        let latest = &histories.all[newest as usize];
        let own = &encoding.rules[latest.rule as usize];
        self.is_wanted.resize(encoding.places(), false);
        self.wanted.drain(..).for_each(|place| self.is_wanted[place as usize] = false);
        let mut steps = 0;
        // The nets of tests are too small for guesses to pay, so there every other history gets one.
        let cost = if cfg!(test) && newest.is_multiple_of(2) { 0 } else { GUESS_COST };
        let mut want = |place: u32| {
            steps += 1;
            if !std::mem::replace(&mut self.is_wanted[place as usize], true) {
                self.wanted.push(place);
                steps +=
                    histories.tokens_on[place as usize].len() + histories.readings_on[place as usize].len();
            }
            steps * cost < limit
        };
        let is_own = |place: u32| {
            (latest.first_token..latest.first_token + own.gives.len() as u32)
                .contains(&configuration.cut[place as usize])
        };
        let mut needs =
            encoding.dependents(own).flat_map(|rule| &encoding.rules[rule as usize].needs).copied();
        if newest == 0
            || !encoding.contested(own).all(&mut want)
            || !needs.all(|place| is_own(place) || want(place))
        {
            return false;
        }
        self.reset(shared);
        for index in 0..self.wanted.len() {
            let place = self.wanted[index];
            if configuration.cut[place as usize] != NONE {
                self.offer(configuration.cut[place as usize]);
            }
            for &token in
                histories.tokens_on[place as usize].iter().take_while(|&&token| token < latest.first_token)
            {
                if !configuration.contains(histories.producers[token as usize]) {
                    self.file_token(token, place);
                }
            }
            for &(reader, token) in
                histories.readings_on[place as usize].iter().take_while(|entry| entry.0 < newest)
            {
                if self.offered[token as usize] == self.stamp && !configuration.contains(reader) {
                    self.file_reading(token, reader);
                }
            }
        }
        // Nothing older reads the newest tokens.
        (latest.first_token..).take(own.gives.len()).for_each(|token| self.offer(token));
        true
    }

    /// Forgets the rivals of the tokens that the newest history gives and reads: nothing older takes those.
    pub fn settle(&mut self, own: &Rule) {
        own.gives
            .iter()
            .chain(&own.needs[own.taken..])
            .for_each(|&place| self.tokens[place as usize].clear());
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
    fn file_token(&mut self, token: u32, place: u32) {
        self.offer(token);
        let tokens = &mut self.tokens[place as usize];
        if tokens.is_empty() {
            self.filled_places.push(place);
        }
        tokens.push(token);
    }

    #[inline]
    fn file_reading(&mut self, token: u32, reader: u32) {
        let previous = std::mem::replace(&mut self.last_readings[token as usize], self.readings.len() as u32);
        self.readings.push((reader, previous));
    }

    #[inline]
    fn file(&mut self, shared: &Shared<'_>, number: u32) {
        let history = &shared.histories.all[number as usize];
        let rule = &shared.encoding.rules[history.rule as usize];
        (history.first_token..).zip(&rule.gives).for_each(|(token, &place)| self.file_token(token, place));
        if rule.taken < rule.needs.len() {
            self.found[number as usize] = self.stamp;
            let read = &shared.histories.record(number).tokens[rule.taken..];
            read.iter().for_each(|&token| self.file_reading(token, number));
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
