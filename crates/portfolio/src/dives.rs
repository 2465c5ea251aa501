//! Deep searches on the fly, for CTL, LTL and liveness.

use std::cell::RefCell;
use std::time::Duration;

use netfold_explicit::dive::{self, Board, Knowledge};
use netfold_model::{Budget, Formula, Global, Limit, Query};
use netfold_structure::Effort;
use netfold_structure::prover::{Attempt, Prover};

use crate::Case;
use crate::searches::settle;

/// A first look lasts this long, plus a little for each node.
const GLANCE: Duration = Duration::from_millis(3);
const GLANCE_FOR_A_NODE: Duration = Duration::from_nanos(100);

/// How long the prover may take over one of a dive's questions, and over all of them.
const TIME_FOR_A_PROOF: Duration = Duration::from_millis(40);
const TIME_FOR_PROOFS: Duration = Duration::from_millis(200);

/// A dive's tables double without asking, so it stops at this share of the memory.
const MEMORY_PERCENT: u64 = 65;

pub fn accepts(query: &Query) -> bool {
    matches!(query, Query::Ltl(_) | Query::Ctl(_) | Query::Global(Global::Live))
}

impl Case<'_> {
    /// Gives each temporal question a moment, which is all that most need.
    pub(crate) fn glance(&self, budget: &Budget) {
        let open = self.open(accepts);
        if !open.is_empty() {
            let (board, time) = (Board::new(self.net), GLANCE + GLANCE_FOR_A_NODE * self.size() as u32);
            for at in open {
                self.dive(&board, at, &Knowledge::default(), 0, &budget.clone().with_timeout(time)).ok();
            }
        }
    }

    /// Searches for one question until it is answered, helped by proofs.
    pub(crate) fn by_dive(&self, board: &Board, at: usize, weight: f64) {
        let search = |budget: &Budget| {
            let (mut prover, proving) = (Prover::new(self.net), budget.clone().with_timeout(TIME_FOR_PROOFS));
            let brief = || proving.clone().with_timeout(TIME_FOR_A_PROOF);
            let is_linear = matches!(self.query(at), Query::Ltl(_));
            let ends_dead = is_linear && prover.always_ends(&mut Effort::within(&brief())) == Ok(true);
            let prover = RefCell::new(prover);
            let is_impossible = |label: &Formula| {
                !proving.has_ended()
                    && matches!(
                        prover.borrow_mut().refute(label, &mut Effort::within(&brief())),
                        Ok(Attempt::Refuted(_))
                    )
            };
            let knowledge = Knowledge { ends_dead, is_impossible: Some(&is_impossible) };
            self.dive(board, at, &knowledge, 1, budget)
        };
        self.setting
            .scheduler
            .hungry(self.setting.budget, &self.claim(weight, &[at]), |seat| {
                search(&seat.budget.clone().with_memory_share(MEMORY_PERCENT))
            })
            .ok();
    }

    fn dive(
        &self,
        board: &Board,
        at: usize,
        knowledge: &Knowledge,
        attempt: u64,
        budget: &Budget,
    ) -> Result<(), Limit> {
        let seed = self.setting.seed ^ attempt << 32;
        let answer = match self.query(at) {
            Query::Ctl(formula) => dive::ctl(board, formula, seed, budget),
            Query::Ltl(formula) => dive::ltl(board, formula, knowledge, seed, budget),
            _ => dive::liveness(
                board,
                &self.net.transition_ids().map(|t| vec![t]).collect::<Vec<_>>(),
                seed,
                budget,
            ),
        };
        settle(self, at, answer)
    }
}
