//! What can still happen from each position of a thread.

use std::collections::BTreeSet;

use super::{Action, CellKind, Program, Statement, Thread};

impl Thread {
    /// The least sets, one for each position, with `at_end` at the end and, at a statement, what `transfer`
    /// makes of the union over its targets.
    pub fn gather_backwards<T: Ord + Clone>(
        &self,
        at_end: BTreeSet<T>,
        transfer: impl Fn(&Statement, &mut BTreeSet<T>),
    ) -> Vec<BTreeSet<T>> {
        let mut sets = vec![BTreeSet::new(); self.fail() + 1];
        sets[self.end()] = at_end;
        let mut is_growing = true;
        while std::mem::take(&mut is_growing) {
            for (position, statement) in self.statements.iter().enumerate().rev() {
                let mut set =
                    statement.targets.iter().flat_map(|&target| sets[target].iter().cloned()).collect();
                transfer(statement, &mut set);
                is_growing |= set.len() > sets[position].len();
                sets[position] = set;
            }
        }
        sets
    }

    /// False if the thread surely never executes more stores than this.
    pub fn may_store_more_than(&self, most: usize) -> bool {
        let (mut stores, mut loop_start) = (0, usize::MAX);
        for (position, statement) in self.statements.iter().enumerate().rev() {
            loop_start = statement.targets.iter().copied().fold(loop_start, usize::min);
            stores += usize::from(matches!(statement.action, Action::Store(..)));
            if stores > most || (matches!(statement.action, Action::Store(..)) && loop_start <= position) {
                return true;
            }
        }
        false
    }
}

impl Program {
    /// For each position of a thread, the registers whose values may still be used.
    pub(super) fn live_registers(&self, thread: usize) -> Vec<BTreeSet<usize>> {
        let at_end = self.cells_read_at_end().into_iter();
        let at_end = at_end.filter(|&cell| self.cells[cell].kind == CellKind::Register(thread));
        self.threads[thread].gather_backwards(at_end.collect(), |Statement { action, .. }, live| {
            if let Some(register) = action.register() {
                live.remove(&register);
            }
            live.extend(action.operands());
        })
    }
}
