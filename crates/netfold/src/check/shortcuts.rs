//! Answers without the state space: walks find markings, and the state equation rules them out.

use std::time::{Duration, Instant};

use netfold_model::{Answer, Atom, Extent, Formula, Limit, Net, Outcome, Query};
use netfold_simulation::{Hunt, Quarry, Rules};
use netfold_structure::{Effort, state_equation};

use super::Job;

/// Walks and proofs take turns of this length at first, and of twice the length each round.
const FIRST_TURN: Duration = Duration::from_millis(60);

/// Works on the job's reachability, invariant and bound queries until none is open or its budget ends.
pub fn walk_and_prove(job: &Job<'_>, net: &Net) {
    let quarry = |(index, query): (usize, Query)| match query {
        Query::Bound(sum) => Some((index, Quarry::Peak(sum))),
        query => Some((index, Quarry::Marking(query.target()?.0))),
    };
    let (indexes, quarries): (Vec<_>, Vec<_>) = job.open(|_| true).into_iter().filter_map(quarry).unzip();
    let rules = Rules::new(net);
    let hunt = Hunt::new(&rules, &quarries, job.options.seed);
    let mut shortcuts =
        Shortcuts { job, net, indexes, quarries: &quarries, hunt, tried: vec![None; quarries.len()] };
    let mut turn = FIRST_TURN;
    while !shortcuts.open().is_empty() && shortcuts.walk(turn).is_ok() {
        shortcuts.prove(turn);
        turn = turn.saturating_mul(2);
    }
}

struct Shortcuts<'a> {
    job: &'a Job<'a>,
    net: &'a Net,
    /// The position in the job of each quarry.
    indexes: Vec<usize>,
    quarries: &'a [Quarry],
    hunt: Hunt<'a>,
    /// For each quarry, the target that the state equation is known to admit.
    tried: Vec<Option<Formula>>,
}

impl Shortcuts<'_> {
    fn open(&self) -> Vec<usize> {
        (0..self.indexes.len()).filter(|&quarry| self.job.is_open(self.indexes[quarry])).collect()
    }

    fn verdict(&self, quarry: usize, is_found: bool) -> Outcome {
        let is_wanted =
            matches!(self.job.properties[self.indexes[quarry]].property.query, Query::Reachable(_));
        Outcome::Verdict(is_found == is_wanted)
    }

    fn walk(&mut self, turn: Duration) -> Result<(), Limit> {
        let started = Instant::now();
        while let open @ [_, ..] = &self.open()[..]
            && started.elapsed() < turn
        {
            self.hunt.walk(open, self.job.budget)?;
            for &quarry in open.iter().filter(|&&quarry| matches!(self.quarries[quarry], Quarry::Marking(_)))
            {
                if let Some(run) = self.hunt.run(quarry) {
                    self.job.answer(
                        self.indexes[quarry],
                        Answer::new("walk", self.verdict(quarry, true)).with_trace(run),
                    );
                }
            }
        }
        Ok(())
    }

    fn prove(&mut self, turn: Duration) {
        let open = self.open();
        for &quarry in &open {
            let (target, outcome) = match (&self.quarries[quarry], self.hunt.best(quarry)) {
                (Quarry::Marking(target), _) => (self.in_tokens(target), self.verdict(quarry, false)),
                (Quarry::Peak(sum), Some(best)) => {
                    (Formula::at_least(sum.clone(), best + 1), Outcome::Bound(Extent::Finite(best)))
                }
                (Quarry::Peak(_), None) => continue,
            };
            if self.tried[quarry].as_ref() == Some(&target) {
                continue;
            }
            let budget = self.job.budget.clone().with_timeout(turn / 2);
            match state_equation::excludes(self.net, &target, &mut Effort::within(&budget)) {
                Ok(true) => {
                    let reason = match outcome {
                        Outcome::Bound(_) => "the state equation allows no more",
                        _ => "the state equation rules out every marking that would say otherwise",
                    };
                    let answer = Answer {
                        trace: self.hunt.run(quarry),
                        ..Answer::new("equation", outcome).because(reason)
                    };
                    self.job.answer(self.indexes[quarry], answer);
                }
                Ok(false) => self.tried[quarry] = Some(target),
                Err(_) => {}
            }
        }
    }

    /// The formula with comparisons for its atoms about transitions, where no priority makes them differ.
    fn in_tokens(&self, target: &Formula) -> Formula {
        let has_priorities = self.net.features().priorities;
        target.substitute(&mut |atom| match atom {
            Atom::Fireable(some) if !has_priorities => {
                Formula::Or(some.iter().map(|&t| self.net.enabling_condition(t)).collect())
            }
            Atom::Deadlock => {
                !Formula::Or(self.net.transition_ids().map(|t| self.net.enabling_condition(t)).collect())
            }
            other => Formula::Atom(other.clone()),
        })
    }
}
