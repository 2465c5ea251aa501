//! One configuration at a time, changed by firing histories and undoing them.
//!
//! Invariant: `fired` is a firing sequence from history 0, and the rest describes the cut after it.

use netfold_model::{Tokens, Trace, TransitionId};

use super::histories::Record;
use super::{Shared, Stop};
use crate::NONE;
use crate::encoding::{Encoding, Rule};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Status {
    Absent,
    Fired,
    /// It conflicts with the configuration, or the search has ruled it out.
    Blocked,
}

/// A fired history that reads a token.
#[derive(Clone, Copy, Debug)]
struct Reading {
    history: u32,
    /// The reading of the same token before this one.
    previous: u32,
    /// How many readings of the token there are up to this one.
    count: u32,
}

/// A set of histories without conflict that holds the causes of each.
#[derive(Debug)]
pub(super) struct Configuration {
    fired: Vec<u32>,
    status: Vec<Status>,
    blocked: Vec<u32>,
    /// The token on each place, or [`NONE`].
    pub cut: Vec<u32>,
    /// A bit for each place with a token.
    occupied: Vec<u64>,
    occupied_at_start: Vec<u64>,
    /// What the token on each counter stands for.
    pub counts: Vec<Tokens>,
    /// The places whose token nothing may take.
    pub reserved: Vec<bool>,
    readings: Vec<Reading>,
    /// The latest reading of each token.
    last_readings: Vec<u32>,
    /// The chain of parents that [`Self::move_to`] followed, each with the length of `fired` after it.
    lineage: Vec<(u32, usize)>,
    /// The histories being included, each with the number of its causes that were seen to.
    unfinished: Vec<(u32, usize)>,
    scratch: Vec<u64>,
}

impl Configuration {
    /// The initial configuration.
    pub fn new(shared: &Shared<'_>) -> Self {
        let places = shared.encoding.places();
        let mut start = Self {
            fired: Vec::new(),
            status: Vec::new(),
            blocked: Vec::new(),
            cut: vec![NONE; places],
            occupied: vec![0; places.div_ceil(64)],
            occupied_at_start: Vec::new(),
            counts: shared.encoding.initial.clone(),
            reserved: vec![false; places],
            readings: Vec::new(),
            last_readings: Vec::new(),
            lineage: vec![(0, 1)],
            unfinished: Vec::new(),
            scratch: Vec::new(),
        };
        start.make_room(shared);
        start.fire(shared, 0, shared.histories.record(0)).expect("the initial marking is safe");
        start.occupied_at_start = start.occupied.clone();
        start
    }

    fn make_room(&mut self, shared: &Shared<'_>) {
        self.status.resize(shared.histories.all.len(), Status::Absent);
        if shared.encoding.has_reads {
            self.last_readings.resize(shared.histories.producers.len(), NONE);
        }
    }

    /// The number of fired histories, history 0 among them: the size of an extension of this configuration.
    pub fn len(&self) -> usize {
        self.fired.len()
    }

    #[inline]
    pub fn contains(&self, history: u32) -> bool {
        self.status[history as usize] == Status::Fired
    }

    /// The fired histories as a run of the net.
    pub fn run(&self, shared: &Shared<'_>) -> Trace {
        self.fired[1..]
            .iter()
            .map(|&history| TransitionId(shared.histories.all[history as usize].rule))
            .collect()
    }

    /// Visits the tokens of the cut.
    #[inline]
    pub fn for_tokens(&self, mut visit: impl FnMut(u32)) {
        for (index, mut word) in self.occupied.iter().copied().enumerate() {
            while word != 0 {
                visit(self.cut[index * 64 + word.trailing_zeros() as usize]);
                word &= word - 1;
            }
        }
    }

    #[inline]
    fn last_reading(&self, token: u32) -> Option<&Reading> {
        self.readings.get(*self.last_readings.get(token as usize)? as usize)
    }

    /// The fired histories that read a token.
    #[inline]
    pub fn readers(&self, token: u32) -> impl Iterator<Item = u32> {
        std::iter::successors(self.last_reading(token), |later| self.readings.get(later.previous as usize))
            .map(|reading| reading.history)
    }

    /// How often these tokens are read.
    #[inline]
    pub fn readings_of(&self, tokens: &[u32]) -> usize {
        tokens.iter().filter_map(|&token| self.last_reading(token)).map(|last| last.count as usize).sum()
    }

    /// Becomes the history with its causes. What it shares with the last such call stays in place.
    pub fn move_to(&mut self, shared: &Shared<'_>, history: u32) -> Result<(), Stop> {
        self.make_room(shared);
        self.scratch.clear();
        let mut ancestor = history;
        loop {
            let kept = self.lineage.last().expect("history 0 stays").0;
            if kept == ancestor {
                break;
            } else if kept > ancestor {
                self.lineage.pop();
            } else {
                self.scratch.push(ancestor.into());
                ancestor = shared.histories.all[ancestor as usize].parent;
            }
        }
        self.undo_to(shared, self.lineage[self.lineage.len() - 1].1);
        while let Some(next) = self.scratch.pop() {
            let fits = self.include(shared, next as u32)?;
            assert!(fits, "a history does not conflict with its parent");
            self.lineage.push((next as u32, self.fired.len()));
        }
        Ok(())
    }

    /// Fires a history after its missing causes, unless it has fired or cannot. Those that cannot get blocked.
    pub fn include(&mut self, shared: &Shared<'_>, history: u32) -> Result<bool, Stop> {
        if self.status[history as usize] != Status::Absent {
            return Ok(false);
        }
        let before = self.fired.len();
        let (mut current, mut seen) = (history, 0);
        loop {
            let record = shared.histories.record(current);
            let rule = &shared.encoding.rules[record.rule as usize];
            match self.missing_cause(shared, record, rule, &mut seen) {
                Some(cause) if self.status[cause as usize] == Status::Absent => {
                    self.unfinished.push((current, seen));
                    (current, seen) = (cause, 0);
                }
                None if self.readings.is_empty()
                    || self.readings_of(&record.tokens[..rule.taken]) == record.readers.len() =>
                {
                    self.fire(shared, current, record)?;
                    let Some(next) = self.unfinished.pop() else { return Ok(true) };
                    (current, seen) = next;
                }
                _ => break,
            }
        }
        self.undo_to(shared, before);
        self.block(current);
        while let Some((effect, _)) = self.unfinished.pop() {
            self.block(effect);
        }
        Ok(false)
    }

    /// A cause that has not fired, or a fired one whose token is gone or reserved. A token that was seen stays,
    /// since the other causes of a history do not take it.
    #[inline]
    fn missing_cause(
        &self,
        shared: &Shared<'_>,
        record: Record<'_>,
        rule: &Rule,
        seen: &mut usize,
    ) -> Option<u32> {
        while let Some(&token) = record.tokens.get(*seen) {
            let place = rule.needs[*seen] as usize;
            if self.cut[place] != token || (self.reserved[place] && *seen < rule.taken) {
                return Some(shared.histories.producers[token as usize]);
            }
            *seen += 1;
        }
        while let Some(&reader) = record.readers.get(*seen - record.tokens.len()) {
            if !self.contains(reader) {
                return Some(reader);
            }
            *seen += 1;
        }
        None
    }

    /// Keeps a history, and so its effects, out of the configuration.
    #[inline]
    pub fn block(&mut self, history: u32) {
        self.status[history as usize] = Status::Blocked;
        self.blocked.push(history);
    }

    pub fn blocked_count(&self) -> usize {
        self.blocked.len()
    }

    #[inline]
    pub fn unblock_to(&mut self, count: usize) {
        for history in self.blocked.drain(count..) {
            self.status[history as usize] = Status::Absent;
        }
    }

    #[inline]
    fn set(&mut self, place: u32, token: u32) {
        self.cut[place as usize] = token;
        flip(&mut self.occupied, place);
    }

    #[inline]
    fn set_counts(&mut self, shared: &Shared<'_>, rule: &Rule) {
        for &place in &rule.gives[..rule.counted] {
            self.counts[place as usize] = shared.count(self.cut[place as usize]);
        }
    }

    #[inline]
    fn fire(&mut self, shared: &Shared<'_>, history: u32, record: Record<'_>) -> Result<(), Stop> {
        let rule = &shared.encoding.rules[record.rule as usize];
        rule.needs[..rule.taken].iter().for_each(|&place| self.set(place, NONE));
        for (token, &place) in (shared.histories.all[history as usize].first_token..).zip(&rule.gives) {
            if self.cut[place as usize] != NONE {
                return Err(Stop::Unsafe);
            }
            self.set(place, token);
        }
        for &token in &record.tokens[rule.taken..] {
            let count = self.last_reading(token).map_or(1, |last| last.count + 1);
            let previous =
                std::mem::replace(&mut self.last_readings[token as usize], self.readings.len() as u32);
            self.readings.push(Reading { history, previous, count });
        }
        self.set_counts(shared, rule);
        self.status[history as usize] = Status::Fired;
        self.fired.push(history);
        Ok(())
    }

    /// Undoes the latest firings until this many are left.
    #[inline]
    pub fn undo_to(&mut self, shared: &Shared<'_>, len: usize) {
        while self.fired.len() > len {
            let history = self.fired.pop().expect("more than `len` have fired");
            let record = shared.histories.record(history);
            let rule = &shared.encoding.rules[record.rule as usize];
            let (taken, read) = record.tokens.split_at(rule.taken);
            rule.gives.iter().for_each(|&place| self.set(place, NONE));
            taken.iter().zip(&rule.needs).for_each(|(&token, &place)| self.set(place, token));
            for &token in read.iter().rev() {
                self.last_readings[token as usize] = self.readings.pop().expect("it was read").previous;
            }
            self.set_counts(shared, rule);
            self.status[history as usize] = Status::Absent;
        }
    }

    /// Appends the marking after an enabled rule, in a form that is equal exactly when the markings are. It
    /// holds only the differences from the initial marking.
    pub fn write_marking(&mut self, encoding: &Encoding, rule: &Rule, key: &mut Vec<u8>) -> Result<(), Stop> {
        self.scratch.clone_from(&self.occupied);
        rule.needs[..rule.taken].iter().for_each(|&place| flip(&mut self.scratch, place));
        for &place in &rule.gives {
            if self.scratch[place as usize / 64] >> (place % 64) & 1 == 1 {
                return Err(Stop::Unsafe);
            }
            flip(&mut self.scratch, place);
        }
        for (now, start) in self.scratch.chunks(8).zip(self.occupied_at_start.chunks(8)) {
            let mask = key.len();
            key.push(0);
            for (bit, (now, start)) in now.iter().zip(start).enumerate().filter(|(_, pair)| pair.0 != pair.1)
            {
                key[mask] |= 1 << bit;
                key.extend_from_slice(&(now ^ start).to_le_bytes());
            }
        }
        let mut changes = rule.touches[..rule.counted].iter().peekable();
        let mut previous = 0;
        for &place in &encoding.counters {
            let before = self.counts[place as usize];
            let count = changes.next_if(|touch| touch.place.0 == place).map_or(before, |t| t.apply(before));
            if count != encoding.initial[place as usize] {
                write_number((place - previous).into(), key);
                write_number(count, key);
                previous = place;
            }
        }
        Ok(())
    }
}

#[inline]
fn flip(bits: &mut [u64], place: u32) {
    bits[place as usize / 64] ^= 1 << (place % 64);
}

fn write_number(mut number: u64, key: &mut Vec<u8>) {
    while number >= 0x80 {
        key.push(number as u8 | 0x80);
        number >>= 7;
    }
    key.push(number as u8);
}
