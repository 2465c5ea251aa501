//! Work counted in elementary steps, so that optional techniques give up at the same point in every run.

use netfold_model::{Budget, Limit};

/// The steps between two looks at the budget.
const STEPS_PER_POLL: u64 = 1 << 16;

/// A count of steps that polls a [`Budget`], ends at a set number, or both.
#[derive(Clone, Debug)]
pub struct Effort<'a> {
    budget: Option<&'a Budget>,
    spent: u64,
    next_poll: u64,
    most: u64,
}

impl<'a> Effort<'a> {
    /// Goes on as long as the budget allows.
    pub fn within(budget: &'a Budget) -> Self {
        Self { budget: Some(budget), ..Self::of(u64::MAX) }
    }

    /// Ends after this many steps.
    pub fn of(steps: u64) -> Self {
        Self { budget: None, spent: 0, next_poll: 0, most: steps }
    }

    /// The same budget, for at most this many more steps.
    pub fn at_most(&self, steps: u64) -> Self {
        Self { budget: self.budget, ..Self::of(steps.min(self.most.saturating_sub(self.spent))) }
    }

    /// The steps that are left.
    pub fn remaining(&self) -> u64 {
        self.most.saturating_sub(self.spent)
    }

    /// Gives some work at most this many steps, and at most half of those left. `None` if they were too few.
    pub fn portion<T>(
        &mut self,
        steps: u64,
        work: impl FnOnce(&mut Self) -> Result<T, Limit>,
    ) -> Result<Option<T>, Limit> {
        let mut portion = self.at_most(steps.min(self.remaining() / 2));
        let result = work(&mut portion);
        self.spent += portion.spent;
        match result {
            Err(_) if portion.spent > portion.most => self.poll().map(|()| None),
            result => result.map(Some),
        }
    }

    /// The budget that is polled.
    pub fn budget(&self) -> Option<&'a Budget> {
        self.budget
    }

    /// Counts steps, and says whether the work may go on.
    #[inline]
    pub fn spend(&mut self, steps: usize) -> Result<(), Limit> {
        self.spent += steps as u64;
        if self.spent < self.next_poll { Ok(()) } else { self.poll() }
    }

    #[cold]
    fn poll(&mut self) -> Result<(), Limit> {
        if self.spent > self.most {
            return Err(Limit::Other("the work allowed for this technique was used up".to_owned()));
        }
        self.budget.map_or(Ok(()), Budget::check)?;
        self.next_poll = (self.spent + STEPS_PER_POLL).min(self.most);
        Ok(())
    }
}
