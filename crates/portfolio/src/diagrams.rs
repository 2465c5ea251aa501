//! Decision diagrams, with their variable orders tried side by side.

use std::sync::{Mutex, OnceLock, PoisonError};

use netfold_model::{Answer, Budget, Limit, Net, Query};
use netfold_structure::Agglomeration;
use netfold_symbolic::{Census, Diagram, accepts, orders};

use crate::threads::spawn;
use crate::{Case, Claim, Scheduler};

/// How much more time a diagram gets once it is built, since answers are then likely.
const BUILT_BONUS: f64 = 4.0;

/// Builds the diagram under the first order that finishes, and gives it to `then`. The most promising order gets half
/// of the claim.
fn race<T: Send>(
    net: &Net,
    most_orders: usize,
    scheduler: &Scheduler,
    claim: &Claim,
    budget: &Budget,
    then: &(dyn Fn(&mut Diagram<'_>, &Budget) -> Result<T, Limit> + Sync),
) -> Result<T, Limit> {
    let mut orders = orders(net, &scheduler.seat(budget, claim.clone()).budget)?;
    orders.truncate(most_orders);
    let budgets: Vec<_> = orders.iter().map(|_| budget.child()).collect();
    let (winner, results) = (OnceLock::new(), Mutex::new(Vec::new()));
    let run = |rank: usize| {
        let share = if rank == 0 { 0.5 } else { 0.5 / (orders.len() - 1) as f64 };
        let result = scheduler.hungry(&budgets[rank], &claim.times(share), |seat| {
            let mut diagram = Diagram::new(net, &orders[rank], &seat.budget)?;
            if *winner.get_or_init(|| rank) != rank {
                return Err(Limit::Cancelled);
            }
            (0..budgets.len()).filter(|&other| other != rank).for_each(|other| budgets[other].cancel());
            seat.reclaim(claim.times(BUILT_BONUS));
            then(&mut diagram, &seat.budget)
        });
        results.lock().unwrap_or_else(PoisonError::into_inner).push((rank, result));
    };
    std::thread::scope(|scope| {
        (0..orders.len()).for_each(|rank| spawn(scope, net.places().len(), budget, move || run(rank)))
    });
    let results = results.into_inner().unwrap_or_else(PoisonError::into_inner);
    let decisive = winner.into_inner().unwrap_or(0);
    results.into_iter().find(|result| result.0 == decisive).map_or(Err(Limit::Memory), |result| result.1)
}

/// Counts the state space of a net on a diagram, ignoring time. Only the budget ends this on an unbounded net.
pub fn count(
    net: &Net,
    with_dead_states: bool,
    scheduler: &Scheduler,
    claim: &Claim,
    budget: &Budget,
) -> Result<Census, Limit> {
    let merged = Agglomeration::new(net, &scheduler.seat(budget, claim.clone()).budget)?;
    let drawn = merged.as_ref().map_or(net, |merged| &merged.net);
    race(drawn, usize::MAX, scheduler, claim, budget, &|diagram, _| {
        diagram.count(net, merged.as_ref(), with_dead_states)
    })
}

impl Case<'_> {
    /// Answers all but LTL and soundness on a diagram. Only the budget ends this on an unbounded net.
    pub fn by_diagram(&self, weight: f64, most_orders: usize) -> Result<(), Limit> {
        let open = self.open(accepts);
        if open.is_empty() {
            return Ok(());
        }
        let (queries, setting): (Vec<Query>, _) = (self.queries(&open), self.setting);
        let report = |at: usize, answer: Answer| self.answer(open[at], answer);
        race(
            self.net,
            most_orders,
            setting.scheduler,
            &self.claim(weight, &open),
            setting.budget,
            &|diagram, budget| {
                diagram.check(&queries, &|at| self.is_open(open[at]), setting.with_runs, budget, &report)
            },
        )
    }
}
