//! An incremental SAT solver that heeds a budget: CaDiCaL.

use cadical_sys::{CaDiCal, Status, Terminator};
use netfold_model::{Budget, Limit};

/// The clauses that are added between two looks at the budget.
const POLL: usize = 4096;

/// A variable or its negation.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Literal(i32);

impl Literal {
    /// Holds in every solution.
    pub const TRUE: Self = Self(1);
    /// Holds in none.
    pub const FALSE: Self = Self(-1);
}

impl std::ops::Not for Literal {
    type Output = Self;

    fn not(self) -> Self {
        Self(-self.0)
    }
}

struct Watchdog(Budget);

impl Terminator for Watchdog {
    fn terminated(&mut self) -> bool {
        self.0.check().is_err()
    }
}

/// A growing set of clauses.
pub struct Solver {
    inner: CaDiCal,
    budget: Budget,
    variables: i32,
    clauses: usize,
}

impl Solver {
    /// Starts without clauses. Adding clauses and solving end when the budget does.
    pub fn new(budget: &Budget) -> Self {
        let mut inner = CaDiCal::new();
        // The solver adds no variables of its own, and tries false first, which keeps witnesses short.
        for option in ["factor", "phase", "lucky"] {
            inner.set(option, 0);
        }
        inner.set("quiet", 1);
        inner.connect_terminator(Watchdog(budget.clone()));
        inner.clause1(Literal::TRUE.0);
        Self { inner, budget: budget.clone(), variables: 1, clauses: 0 }
    }

    /// A new variable.
    pub fn fresh(&mut self) -> Literal {
        self.variables += 1;
        Literal(self.variables)
    }

    /// Requires one of the literals.
    pub fn add(&mut self, clause: impl IntoIterator<Item = Literal>) -> Result<(), Limit> {
        clause.into_iter().for_each(|literal| self.inner.add(literal.0));
        self.inner.add(0);
        self.clauses += 1;
        if self.variables > i32::MAX / 2 {
            return Err(Limit::Other("the question has too many variables for the SAT solver".to_owned()));
        }
        if self.clauses.is_multiple_of(POLL) { self.budget.check() } else { Ok(()) }
    }

    /// Allows at most one of the literals, by a ladder over small groups.
    pub fn at_most_one(&mut self, mut literals: &[Literal]) -> Result<(), Limit> {
        let mut group = Vec::new();
        while !literals.is_empty() {
            let (some, rest) = literals.split_at(if literals.len() <= 5 { literals.len() } else { 3 });
            group.extend_from_slice(some);
            let later = (!rest.is_empty()).then(|| self.fresh());
            group.extend(later);
            for (index, &first) in group.iter().enumerate() {
                group[..index].iter().try_for_each(|&second| self.add([!first, !second]))?;
            }
            group.clear();
            group.extend(later.map(|later| !later));
            literals = rest;
        }
        Ok(())
    }

    /// Whether the clauses allow `goal`. `None` if that is not settled within this many conflicts.
    pub fn solve(&mut self, goal: Literal, conflicts: Option<i32>) -> Result<Option<bool>, Limit> {
        self.budget.check()?;
        if self.inner.vars() < self.variables {
            self.inner.resize(self.variables);
        }
        self.inner.limit("conflicts", conflicts.unwrap_or(-1));
        self.inner.assume(goal.0);
        match self.inner.solve() {
            Status::SATISFIABLE => Ok(Some(true)),
            Status::UNSATISFIABLE => Ok(Some(false)),
            Status::UNKNOWN => self.budget.check().map(|()| None),
        }
    }

    /// The value of a literal in the solution that was just found.
    pub fn holds(&mut self, literal: Literal) -> bool {
        (self.inner.val(literal.0.abs()) > 0) == (literal.0 > 0)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn pigeons(count: usize, holes: usize, budget: &Budget) -> Solver {
        let mut solver = Solver::new(budget);
        let seats: Vec<Vec<_>> = (0..count).map(|_| (0..holes).map(|_| solver.fresh()).collect()).collect();
        seats.iter().for_each(|row| solver.add(row.iter().copied()).unwrap());
        for hole in 0..holes {
            solver.at_most_one(&seats.iter().map(|row| row[hole]).collect::<Vec<_>>()).unwrap();
        }
        solver
    }

    #[test]
    fn seats_pigeons_only_if_there_is_room() {
        for count in 1..8 {
            let budget = Budget::default();
            assert_eq!(pigeons(count, count, &budget).solve(Literal::TRUE, None), Ok(Some(true)));
            assert_eq!(pigeons(count, count - 1, &budget).solve(Literal::TRUE, None), Ok(Some(false)));
        }
    }

    #[test]
    fn goals_do_not_outlast_their_call() {
        let mut solver = Solver::new(&Budget::default());
        let (first, second, unused) = (solver.fresh(), solver.fresh(), solver.fresh());
        solver.add([!first, second]).unwrap();
        assert_eq!(solver.solve(first, None), Ok(Some(true)));
        assert!(
            solver.holds(second) && !solver.holds(!second) && solver.holds(unused) != solver.holds(!unused)
        );
        solver.add([!second]).unwrap();
        assert_eq!(solver.solve(first, None), Ok(Some(false)));
        assert_eq!(solver.solve(Literal::TRUE, None), Ok(Some(true)));
    }

    #[test]
    fn gives_up_at_its_limits() {
        let budget = Budget::default().with_timeout(std::time::Duration::from_millis(20));
        assert_eq!(pigeons(16, 15, &budget).solve(Literal::TRUE, None), Err(Limit::Time));
        assert_eq!(pigeons(16, 15, &Budget::default()).solve(Literal::TRUE, Some(10)), Ok(None));
    }
}
