//! Finding the extensions whose parent is a given history.
//!
//! For each rule that depends on the history, a backtracking search picks a token for each need, and then each
//! set of further readers of the tokens that the rule takes. It fires what it picks, so conflicts show at once,
//! and the size and marking of each extension come for free.
//!
//! A token with n independent readers has 2^n extensions. A history with very many therefore gives only its
//! smaller ones, and is asked again when the prefix has grown to that size.

use netfold_model::Budget;

use super::concurrency::Concurrent;
use super::configuration::Configuration;
use super::histories::Record;
use super::{Shared, Stop};
use crate::encoding::Rule;
use crate::{NONE, table};

/// A history may give this many extensions at once, whatever their sizes. Small in tests, to reach that path.
const QUOTA: usize = if cfg!(test) { 1 } else { 4096 };

/// The steps between two looks at the budget.
const POLL: usize = 1 << 14;

/// What is known of an extension's marking.
#[derive(Clone, Copy, Debug)]
pub(super) enum Marking {
    /// A smaller history reaches it.
    Beaten,
    /// It has this number in the table.
    Known(u32),
    /// It was not in the table. Its bytes are the next in [`Harvest::keys`].
    New { hash: u32, bytes: u32 },
}

#[derive(Clone, Copy, Debug)]
pub(super) struct Extension {
    pub parent: u32,
    pub size: u32,
    pub marking: Marking,
}

/// The extensions of some histories.
#[derive(Debug, Default)]
pub(super) struct Harvest {
    pub extensions: Vec<Extension>,
    /// The record of each extension, side by side.
    pub records: Vec<u32>,
    pub keys: Vec<u8>,
    /// The histories that have more extensions above a size.
    pub postponed: Vec<(u32, u32)>,
    /// Whether an extension was left out for its depth.
    pub is_too_deep: bool,
    pub sweeps: usize,
    /// The steps of all those sweeps.
    pub sweep_steps: usize,
}

/// A request for extensions.
#[derive(Clone, Copy, Debug)]
pub(super) struct Task {
    /// Extensions up to this size were given before.
    pub above: usize,
    /// What a sweep is expected to cost.
    pub sweep_steps: usize,
}

/// One pass over the extensions of a history.
#[derive(Clone, Copy, Debug, Default)]
struct Pass {
    parent: u32,
    /// Extensions up to this size were given before.
    above: usize,
    /// Larger extensions wait.
    up_to: usize,
    /// How many more may be given.
    allowance: usize,
    largest: usize,
    has_larger: bool,
}

/// A point to which the search returns.
#[derive(Clone, Copy, Debug)]
struct Choice {
    /// The next option to try.
    next: usize,
    fired: usize,
    blocked: usize,
}

/// One thread's search. The alignment keeps two threads off one cache line.
#[derive(Debug)]
#[repr(align(128))]
pub(super) struct Explorer {
    pub configuration: Configuration,
    concurrent: Concurrent,
    budget: Budget,
    work: usize,
    pass: Pass,
    rules: Vec<u32>,
    is_listed: Vec<bool>,
    /// The needs for which concurrent histories offer tokens.
    open_needs: Vec<usize>,
    choices: Vec<Choice>,
    optional_readers: Vec<u32>,
    tokens: Vec<u32>,
    readers: Vec<u32>,
}

impl Explorer {
    pub fn new(shared: &Shared<'_>, budget: Budget) -> Self {
        Self {
            configuration: Configuration::new(shared),
            concurrent: Concurrent::default(),
            budget,
            work: 0,
            pass: Pass::default(),
            rules: Vec::new(),
            is_listed: vec![false; shared.encoding.rules.len()],
            open_needs: Vec::new(),
            choices: Vec::new(),
            optional_readers: Vec::new(),
            tokens: Vec::new(),
            readers: Vec::new(),
        }
    }

    /// Adds the extensions of a parent. After an error the explorer is spent.
    pub fn extend(
        &mut self,
        shared: &Shared<'_>,
        parent: u32,
        task: Task,
        out: &mut Harvest,
    ) -> Result<(), Stop> {
        let Task { above, sweep_steps } = task;
        self.configuration.move_to(shared, parent)?;
        let own = &shared.encoding.rules[shared.histories.all[parent as usize].rule as usize];
        if self.concurrent.guess(shared, &self.configuration, parent, sweep_steps) {
            self.spend(sweep_steps)?;
        } else {
            let steps = self.concurrent.sweep(shared, &self.configuration, parent);
            (out.sweeps, out.sweep_steps) = (out.sweeps + 1, out.sweep_steps + steps);
            self.spend(steps)?;
        }
        for &token in shared.encoding.contested(own).flat_map(|place| self.concurrent.tokens(place)) {
            // If the producer can fire, the flag gets a second token, and that is an error.
            self.configuration.include(shared, shared.histories.producers[token as usize])?;
        }
        self.configuration.unblock_to(0);
        self.concurrent.settle(own);
        self.list_rules(shared, parent, own);
        let before = (out.extensions.len(), out.records.len(), out.keys.len());
        let mut up_to = usize::MAX;
        loop {
            let allowance = if up_to == above + 1 { usize::MAX / 2 } else { QUOTA + 1 };
            self.pass = Pass { parent, above, up_to, allowance, ..Pass::default() };
            for index in 0..self.rules.len() {
                if self.pass.allowance > 0 {
                    self.pick_tokens(shared, self.rules[index], out)?;
                }
            }
            if self.pass.allowance > 0 {
                break;
            }
            out.extensions.truncate(before.0);
            out.records.truncate(before.1);
            out.keys.truncate(before.2);
            up_to = above + ((self.pass.largest - above) / 2).max(1);
        }
        if self.pass.has_larger {
            out.postponed.push((parent, up_to as u32));
        }
        Ok(())
    }

    #[inline]
    fn spend(&mut self, work: usize) -> Result<(), Stop> {
        self.work += work;
        if self.work >= POLL {
            self.work = 0;
            self.budget.check()?;
        }
        Ok(())
    }

    /// Lists the rules that need what the parent gives or take what it reads, and that lack no token.
    fn list_rules(&mut self, shared: &Shared<'_>, parent: u32, own: &Rule) {
        let encoding = shared.encoding;
        self.rules.drain(..).for_each(|rule| self.is_listed[rule as usize] = false);
        let is_offered = |&place: &u32| {
            self.configuration.cut[place as usize] != NONE || !self.concurrent.tokens(place).is_empty()
        };
        let mut list = |rule: u32| {
            if !self.is_listed[rule as usize] && encoding.rules[rule as usize].needs.iter().all(is_offered) {
                self.is_listed[rule as usize] = true;
                self.rules.push(rule);
            }
        };
        if parent == 0 {
            encoding.usable.iter().for_each(|&rule| list(rule));
        } else {
            encoding.dependents(own).for_each(list);
        }
    }

    fn choose_from(&mut self, next: usize) {
        let (fired, blocked) = (self.configuration.len(), self.configuration.blocked_count());
        self.choices.push(Choice { next, fired, blocked });
    }

    fn drop_choice(&mut self) {
        let choice = self.choices.pop().expect("a choice is open");
        self.configuration.unblock_to(choice.blocked);
    }

    /// Fires a concurrent history with its causes, if that is possible within the sizes of this pass.
    #[inline]
    fn include(&mut self, shared: &Shared<'_>, history: u32) -> Result<bool, Stop> {
        let before = self.configuration.len();
        let fits = self.configuration.include(shared, history)?;
        self.spend(1 + self.configuration.len() - before)?;
        if self.configuration.len() > self.pass.up_to {
            self.pass.has_larger = true;
            self.configuration.undo_to(shared, before);
            self.configuration.block(history);
            return Ok(false);
        }
        Ok(fits)
    }

    /// Goes through the ways to give each need of a rule a token.
    fn pick_tokens(&mut self, shared: &Shared<'_>, number: u32, out: &mut Harvest) -> Result<(), Stop> {
        let rule = &shared.encoding.rules[number as usize];
        let has_counters = !shared.encoding.counters.is_empty();
        let suits = |need: usize, token| !has_counters || rule.touches[need].admits(shared.count(token));
        self.open_needs.clear();
        for (need, &place) in rule.needs.iter().enumerate() {
            if !self.concurrent.tokens(place).is_empty() {
                self.open_needs.push(need);
            } else if !suits(need, self.configuration.cut[place as usize]) {
                return Ok(());
            }
        }
        for &place in &rule.needs {
            self.configuration.reserved[place as usize] = self.concurrent.tokens(place).is_empty();
        }
        self.open_needs.sort_unstable_by_key(|&need| self.concurrent.tokens(rule.needs[need]).len());
        self.choose_from(0);
        while let Some(&Choice { mut next, fired, .. }) = self.choices.last() {
            let level = self.choices.len() - 1;
            let Some(&need) = self.open_needs.get(level) else {
                self.pick_readers(shared, number, out)?;
                self.drop_choice();
                continue;
            };
            let place = rule.needs[need];
            self.configuration.undo_to(shared, fired);
            self.configuration.reserved[place as usize] = false;
            // Option 0 is the token that is there already.
            let mut is_picked = false;
            while !is_picked && next <= self.concurrent.tokens(place).len() && self.pass.allowance > 0 {
                is_picked = if next == 0 {
                    let token = self.configuration.cut[place as usize];
                    token != NONE && suits(need, token)
                } else {
                    let token = self.concurrent.tokens(place)[next - 1];
                    suits(need, token) && self.include(shared, shared.histories.producers[token as usize])?
                };
                next += 1;
            }
            if is_picked {
                self.choices[level].next = next;
                self.configuration.reserved[place as usize] = true;
                self.choose_from(0);
            } else {
                self.drop_choice();
            }
        }
        rule.needs.iter().for_each(|&place| self.configuration.reserved[place as usize] = false);
        Ok(())
    }

    /// Goes through the sets of readers that can come before an enabled rule.
    fn pick_readers(&mut self, shared: &Shared<'_>, number: u32, out: &mut Harvest) -> Result<(), Stop> {
        let rule = &shared.encoding.rules[number as usize];
        if shared.encoding.is_outranked(rule, &self.configuration.counts) {
            return Ok(());
        }
        self.tokens.clear();
        self.tokens.extend(rule.needs.iter().map(|&place| self.configuration.cut[place as usize]));
        self.emit(shared, number, out)?;
        self.optional_readers.clear();
        for &token in &self.tokens[..rule.taken] {
            let waiting =
                self.concurrent.readers(token).filter(|&reader| !self.configuration.contains(reader));
            self.optional_readers.extend(waiting);
        }
        if self.optional_readers.is_empty() {
            return Ok(());
        }
        // Causes come first, and a reader that was passed over is blocked, so each set comes up once.
        self.optional_readers.sort_unstable();
        self.optional_readers.dedup();
        let base = self.choices.len();
        self.choose_from(0);
        while let Some(&Choice { mut next, fired, .. }) = self.choices[base..].last() {
            if self.configuration.len() > fired {
                self.configuration.undo_to(shared, fired);
                self.configuration.block(self.optional_readers[next - 1]);
            }
            let mut is_picked = false;
            while !is_picked && next < self.optional_readers.len() && self.pass.allowance > 0 {
                is_picked = self.include(shared, self.optional_readers[next])?;
                next += 1;
            }
            if is_picked {
                self.choices.last_mut().expect("a choice is open").next = next;
                self.emit(shared, number, out)?;
                self.choose_from(next);
            } else {
                self.drop_choice();
            }
        }
        Ok(())
    }

    /// Gives the extension that fires a rule after the configuration.
    fn emit(&mut self, shared: &Shared<'_>, number: u32, out: &mut Harvest) -> Result<(), Stop> {
        let rule = &shared.encoding.rules[number as usize];
        self.spend(1 + rule.needs.len())?;
        let size = self.configuration.len();
        if size <= self.pass.above {
            // The allowance grows with what was given before, so the passes of a history cost little in all.
            self.pass.allowance += 1;
            return Ok(());
        }
        self.pass.allowance -= 1;
        self.pass.largest = self.pass.largest.max(size);
        self.readers.clear();
        for &token in &self.tokens[..rule.taken] {
            self.readers.extend(self.configuration.readers(token));
        }
        let mut record = Record { history: NONE, rule: number, tokens: &self.tokens, readers: &self.readers };
        if shared.options.max_depth.is_some_and(|limit| u64::from(shared.histories.depth(record)) > limit) {
            out.is_too_deep = true;
            return Ok(());
        }
        let start = out.keys.len();
        self.configuration.write_marking(shared.encoding, rule, &mut out.keys)?;
        let key = &out.keys[start..];
        let hash = table::hash(key);
        let marking = match shared.markings.find(hash, key) {
            Some(known) if shared.markings.beats(known, size as u32) => Marking::Beaten,
            Some(known) => Marking::Known(known),
            None => Marking::New { hash, bytes: key.len() as u32 },
        };
        match marking {
            Marking::New { .. } => {}
            Marking::Known(_) => out.keys.truncate(start),
            Marking::Beaten => {
                out.keys.truncate(start);
                record.readers = &[];
            }
        }
        record.write(&mut out.records);
        out.extensions.push(Extension { parent: self.pass.parent, size: size as u32, marking });
        Ok(())
    }
}
