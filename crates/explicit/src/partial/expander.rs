//! One thread's work of turning states into rows.

use netfold_kernel::{Batch, Explorer, Space, StateId};
use netfold_model::{Fault, Formula, Limit};

use super::rows::{Block, Rows};
use crate::stubborn::Selector;

/// What a row records besides the edges.
#[derive(Clone, Copy, Default)]
pub(crate) struct Labels<'a> {
    /// The propositional formulas that make up its letter: at most 64.
    pub propositions: &'a [Formula],
    /// The number of fairness sets that the model declares, or 0 if they play no part.
    pub declared_sets: usize,
}

impl Labels<'_> {
    pub(super) fn mask_words(self) -> usize {
        self.declared_sets.div_ceil(32)
    }
}

/// A batch's successors should stay in the cache: about this many words.
const BATCH_WORDS: usize = 1 << 14;
const LARGEST_BATCH: usize = 256;

pub(super) struct Expander<'a> {
    pub explorer: Explorer<'a>,
    pub block: Block,
    pub selector: Option<Selector<'a>>,
    /// How many states the next batch should have.
    pub batch_size: usize,
    labels: Labels<'a>,
    letters: Vec<u64>,
    reduced: Vec<bool>,
}

impl<'a> Expander<'a> {
    pub fn new(space: &'a Space, labels: Labels<'a>) -> Self {
        let (explorer, block) = (space.explorer(), Block::default());
        let (letters, reduced) = Default::default();
        Self { explorer, block, selector: None, batch_size: 1, labels, letters, reduced }
    }

    /// Writes the rows of states that were claimed in `rows`.
    pub fn expand(&mut self, states: &[StateId], rows: &Rows) -> Result<(), Limit> {
        let closing_cycles = self.write_rows(states, Some(rows))?;
        if !closing_cycles.is_empty() {
            self.write_rows(&closing_cycles, None)?;
        }
        Ok(())
    }

    /// Reduces only if `rows` are given. Leaves out and returns the states whose reduced edges may close a cycle,
    /// along which a transition could be put off for ever.
    fn write_rows(&mut self, states: &[StateId], rows: Option<&Rows>) -> Result<Vec<StateId>, Limit> {
        let Self { labels, letters, reduced, .. } = self;
        let mut selector = self.selector.as_mut().filter(|_| rows.is_some());
        let mut evaluated = Ok(());
        let batch = self.explorer.expand_selected(states, |stepper, packed, out| {
            stepper.expand(packed, out)?;
            let mut whole =
                Batch { ids: states, successors: out, targets: &[], fresh: &[], states: packed, stepper };
            evaluated = read_letters(&mut whole, labels.propositions, letters);
            reduced.clear();
            if let Some(selector) = &mut selector {
                selector.thin(stepper, packed, out, reduced);
            }
            Ok(())
        })?;
        evaluated.map_err(unevaluable)?;
        if batch.successors.incidents.iter().any(|incident| incident.is_fatal) {
            return Err(Limit::Other("the model ended the search with `fatal`".to_owned()));
        }
        let mut closing_cycles = Vec::new();
        for (source, &state) in states.iter().enumerate() {
            let is_reduced = reduced.get(source) == Some(&true);
            let leads_back =
                |rows: &Rows| batch.targets_of(source).iter().any(|&to| rows.leads_back(state, to));
            if is_reduced && rows.is_some_and(leads_back) {
                closing_cycles.push(state);
            } else {
                self.block.push(&batch, source, letters[source], is_reduced, labels.mask_words());
            }
        }
        let fitting = BATCH_WORDS * states.len() / (batch.states.len() + batch.successors.states.len());
        self.batch_size = fitting.min(4 * self.batch_size).clamp(1, LARGEST_BATCH);
        Ok(closing_cycles)
    }
}

fn read_letters(batch: &mut Batch, propositions: &[Formula], letters: &mut Vec<u64>) -> Result<(), Fault> {
    letters.clear();
    for source in 0..batch.ids.len() {
        let mut letter = 0;
        for (bit, proposition) in propositions.iter().enumerate() {
            letter |= u64::from(batch.satisfies(source, proposition)?) << bit;
        }
        letters.push(letter);
    }
    Ok(())
}

pub(super) fn unevaluable(fault: Fault) -> Limit {
    Limit::Other(format!("the formula cannot be evaluated in a reachable marking: {fault}"))
}
