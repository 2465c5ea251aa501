//! The histories that are not cut-offs, which are all that the search for extensions looks at.
//!
//! A *token* is a condition together with one history of its producer. A history is then given by its rule, the
//! tokens that it needs, and the histories that read the tokens that it takes before it does. Two histories
//! conflict if both take one token, or if one takes a token that the other reads without being among its readers.
//!
//! Invariants: a history's number is above those of its causes, and history 0 gives the initial tokens. Its
//! *parent* is its cause of highest number. The records of a parent's children lie side by side.

use netfold_model::Limit;

use crate::NONE;
use crate::encoding::Encoding;
use crate::prefix::within;

/// The words before a record's tokens: its history, its rule, and how many tokens and readers follow.
const HEADER: usize = 4;

/// A history, or an extension that may become one.
#[derive(Clone, Copy, Debug)]
pub(super) struct Record<'a> {
    /// [`NONE`] until the extension is admitted.
    pub history: u32,
    pub rule: u32,
    /// One for each need of the rule.
    pub tokens: &'a [u32],
    /// Each reader occurs once for each taken token that it reads.
    pub readers: &'a [u32],
}

impl<'a> Record<'a> {
    /// The record at the start of `words`, and what follows it.
    #[inline]
    pub fn split(words: &'a [u32]) -> Option<(Self, &'a [u32])> {
        let (&[history, rule, tokens, readers], rest) = words.split_first_chunk::<HEADER>()?;
        let (tokens, rest) = rest.split_at(tokens as usize);
        let (readers, rest) = rest.split_at(readers as usize);
        Some((Self { history, rule, tokens, readers }, rest))
    }

    pub fn write(&self, words: &mut Vec<u32>) {
        words.extend([self.history, self.rule, self.tokens.len() as u32, self.readers.len() as u32]);
        words.extend_from_slice(self.tokens);
        words.extend_from_slice(self.readers);
    }
}

/// A history that is not a cut-off.
#[derive(Clone, Copy, Debug)]
pub(super) struct History {
    pub rule: u32,
    pub first_token: u32,
    pub parent: u32,
    /// The length of its longest chain of causes, which is its level in the Foata normal form.
    pub depth: u32,
    record: u32,
    pub children: Brood,
}

/// Records of one parent's children that were found together.
#[derive(Clone, Copy, Debug)]
pub(super) struct Brood {
    start: u32,
    end: u32,
    /// The brood before this one, or [`NONE`].
    earlier: u32,
}

impl Brood {
    const EMPTY: Self = Self { start: 0, end: 0, earlier: NONE };

    pub fn is_empty(&self) -> bool {
        self.start == self.end
    }
}

/// The histories, their tokens, and the extensions that wait to join them.
#[derive(Debug)]
pub(super) struct Histories {
    pub all: Vec<History>,
    /// The history that gives each token.
    pub producers: Vec<u32>,
    /// The condition of each token.
    pub conditions: Vec<u32>,
    /// For each place, the tokens that histories other than history 0 put there, ascending.
    pub tokens_on: Vec<Vec<u32>>,
    /// For each place, each history that reads a token there, with that token.
    pub readings_on: Vec<Vec<(u32, u32)>>,
    records: Vec<u32>,
    broods: Vec<Brood>,
}

impl Histories {
    /// History 0 alone.
    pub fn new(encoding: &Encoding) -> Self {
        let rule = encoding.start();
        let tokens = encoding.rules[rule as usize].gives.len();
        let mut records = Vec::new();
        Record { history: 0, rule, tokens: &[], readers: &[] }.write(&mut records);
        Self {
            all: vec![History {
                rule,
                first_token: 0,
                parent: NONE,
                depth: 0,
                record: 0,
                children: Brood::EMPTY,
            }],
            producers: vec![0; tokens],
            conditions: (0..tokens as u32).collect(),
            tokens_on: vec![Vec::new(); encoding.places()],
            readings_on: vec![Vec::new(); encoding.places()],
            records,
            broods: Vec::new(),
        }
    }

    #[inline]
    pub fn record_at(&self, position: u32) -> Record<'_> {
        Record::split(&self.records[position as usize..]).expect("a record starts here").0
    }

    #[inline]
    pub fn record(&self, history: u32) -> Record<'_> {
        self.record_at(self.all[history as usize].record)
    }

    /// The direct causes of a record, some more than once.
    pub fn causes<'a>(&'a self, record: Record<'a>) -> impl Iterator<Item = u32> + 'a {
        record
            .tokens
            .iter()
            .map(|&token| self.producers[token as usize])
            .chain(record.readers.iter().copied())
    }

    /// The depth of the history that a record describes.
    pub fn depth(&self, record: Record<'_>) -> u32 {
        1 + self.causes(record).map(|cause| self.all[cause as usize].depth).max().unwrap_or(0)
    }

    /// Replaces `key` by the event of a record: its rule and its conditions.
    #[inline]
    pub fn write_event(&self, record: Record<'_>, key: &mut Vec<u32>) {
        key.clear();
        key.push(record.rule);
        key.extend(record.tokens.iter().map(|&token| self.conditions[token as usize]));
    }

    /// Visits the records of a history's children.
    #[inline]
    pub fn for_children(&self, parent: &History, mut visit: impl FnMut(Record<'_>)) {
        let mut brood = Some(&parent.children);
        while let Some(&Brood { start, end, earlier }) = brood {
            let mut words = &self.records[start as usize..end as usize];
            while let Some((record, rest)) = Record::split(words) {
                visit(record);
                words = rest;
            }
            brood = self.broods.get(earlier as usize);
        }
    }

    /// Keeps an extension until its turn comes, and gives the position of its record.
    pub fn propose(&mut self, parent: u32, record: Record<'_>) -> Result<u32, Limit> {
        let position = self.records.len() as u32;
        record.write(&mut self.records);
        within(self.records.len() as u64, None, "words for histories")?;
        let children = &mut self.all[parent as usize].children;
        if children.is_empty() {
            children.start = position;
        } else if children.end != position {
            self.broods.push(*children);
            (children.start, children.earlier) = (position, self.broods.len() as u32 - 1);
        }
        children.end = self.records.len() as u32;
        Ok(position)
    }

    /// Makes a history of an extension, with a token for each condition from `first_condition` on.
    pub fn admit(
        &mut self,
        encoding: &Encoding,
        parent: u32,
        position: u32,
        first_condition: u32,
    ) -> Result<u32, Limit> {
        let (record, _) = Record::split(&self.records[position as usize..]).expect("a record starts here");
        let rule = &encoding.rules[record.rule as usize];
        within((self.producers.len() + rule.gives.len()) as u64, None, "tokens")?;
        let (history, depth, first_token) =
            (self.all.len() as u32, self.depth(record), self.producers.len() as u32);
        self.all.push(History {
            rule: record.rule,
            first_token,
            parent,
            depth,
            record: position,
            children: Brood::EMPTY,
        });
        for (&token, &place) in record.tokens.iter().zip(&rule.needs).skip(rule.taken) {
            self.readings_on[place as usize].push((history, token));
        }
        for (offset, &place) in (0..).zip(&rule.gives) {
            self.tokens_on[place as usize].push(first_token + offset);
            self.conditions.push(first_condition + offset);
            self.producers.push(history);
        }
        self.records[position as usize] = history;
        Ok(history)
    }
}
