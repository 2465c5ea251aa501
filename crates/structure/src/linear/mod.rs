//! Linear systems over the rationals, decided exactly.
//!
//! By Farkas's lemma either a system or its dual has a solution, so each answer is a vector that can be checked.
//! A floating-point solver suggests which inequalities are tight, elimination finds that vertex exactly, and the
//! check decides. Where that fails, and on tiny systems, a simplex in exact arithmetic takes over.

pub(crate) mod bounds;
mod factor;
mod floating;
pub(crate) mod revised;
mod simplex;

use netfold_model::Limit;

use crate::Effort;
use crate::algebra::{Int, Matrix, Vector};

/// Up to this many coefficients, exact pivots are quicker than setting up the floating-point solver.
const TINY: usize = 48;

/// The values that a variable may take.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Domain {
    /// Zero or more.
    NonNegative,
    /// Any.
    Free,
}

/// How a sum compares with its bound.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Relation {
    /// `sum >= bound`.
    AtLeast,
    /// `sum = bound`.
    Equal,
}

/// Linear constraints with integer coefficients on rational variables.
///
/// ```
/// use netfold_structure::Effort;
/// use netfold_structure::linear::{Domain, Feasibility, Relation, System};
///
/// let mut system = System::new(vec![Domain::NonNegative; 2]);
/// system.require([(0, 1), (1, 1)], Relation::Equal, 1);
/// system.require([(0, 1), (1, -1)], Relation::AtLeast, 2);
/// assert!(matches!(system.solve(&mut Effort::of(1000)), Ok(Feasibility::Refuted(_))));
/// ```
#[derive(Clone, Debug)]
pub struct System {
    domains: Vec<Domain>,
    /// The last column holds each row's negated bound, so that a solution is a ray.
    rows: Matrix,
    relations: Vec<Relation>,
}

/// A rational vector.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Point {
    /// The values times the denominator.
    pub numerators: Vector,
    /// A positive number.
    pub denominator: Int,
}

/// Whether a system has a solution, with the proof.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Feasibility {
    /// This satisfies every constraint.
    Solved(Point),
    /// Weights for the constraints, none negative on an inequality, whose weighted sum has a positive bound,
    /// no positive coefficient, and no coefficient at all on a free variable.
    Refuted(Vector),
}

impl System {
    /// A system with one variable for each domain, and no constraint yet.
    pub fn new(domains: Vec<Domain>) -> Self {
        Self { rows: Matrix::new(domains.len() + 1), domains, relations: Vec::new() }
    }

    /// Adds a constraint, and gives its index.
    pub fn require(
        &mut self,
        sum: impl IntoIterator<Item = (u32, i64)>,
        relation: Relation,
        bound: i64,
    ) -> u32 {
        self.rows.push(sum.into_iter().chain([(self.unit(), -bound)]));
        self.relations.push(relation);
        self.relations.len() as u32 - 1
    }

    /// Finds a solution, with a leaning to small values, or proves that there is none.
    pub fn solve(&self, effort: &mut Effort) -> Result<Feasibility, Limit> {
        Ok(match self.or_else(&self.dual(), effort)? {
            Ok(point) => Feasibility::Solved(point),
            Err(weights) => Feasibility::Refuted(weights.numerators),
        })
    }

    /// One floating-point pass, of which nothing is checked: a multiple of a solution, or else weights for the
    /// last `count` constraints in a refutation, up to their sign.
    pub(crate) fn guess(&self, count: usize, effort: &mut Effort) -> Result<Result<Vector, Vector>, Limit> {
        let first = (self.relations.len() - count) as u32;
        let shifted = |(index, weight): (u32, Int)| Some((index.checked_sub(first)?, weight));
        Ok(floating::guess(self, effort)?
            .map_err(|weights| weights.0.into_iter().filter_map(shifted).collect()))
    }

    /// Of two systems of which exactly one has a solution, a solution of this one or else of the other.
    pub(crate) fn or_else(&self, other: &Self, effort: &mut Effort) -> Result<Result<Point, Point>, Limit> {
        type Method = fn(&System, &mut Effort) -> Result<Option<Vector>, Limit>;
        let methods: [Method; 2] = [floating::suggest, simplex::solve];
        for method in &methods[usize::from(self.rows.size() <= TINY)..] {
            if let Some(point) = method(self, effort)?.and_then(|ray| self.checked(ray)) {
                return Ok(Ok(point));
            }
            if let Some(point) = method(other, effort)?.and_then(|ray| other.checked(ray)) {
                return Ok(Err(point));
            }
        }
        unreachable!("the exact simplex solves one of two alternative systems")
    }

    /// The column that stands for the constant 1.
    fn unit(&self) -> u32 {
        self.domains.len() as u32
    }

    fn constraints(&self) -> impl Iterator<Item = (&[(u32, i64)], Relation)> {
        self.rows.rows().zip(self.relations.iter().copied())
    }

    /// The system whose solutions are the refutations of this one.
    fn dual(&self) -> Self {
        let domain = |relation: &Relation| match relation {
            Relation::AtLeast => Domain::NonNegative,
            Relation::Equal => Domain::Free,
        };
        let mut dual = Self::new(self.relations.iter().map(domain).collect());
        for (variable, column) in self.rows.transposed().rows().enumerate() {
            let (relation, bound) = match self.domains.get(variable) {
                Some(Domain::NonNegative) => (Relation::AtLeast, 0),
                Some(Domain::Free) => (Relation::Equal, 0),
                None => (Relation::AtLeast, 1),
            };
            dual.require(column.iter().map(|&(row, value)| (row, -value)), relation, bound);
        }
        dual
    }

    /// The point on a ray, if it satisfies the system.
    fn checked(&self, mut ray: Vector) -> Option<Point> {
        let mut values = vec![Int::ZERO; self.rows.width()];
        ray.entries().iter().for_each(|(variable, value)| values[*variable as usize] = value.clone());
        let holds = |(row, relation): (&[(u32, i64)], Relation)| {
            let sum: Int =
                row.iter().map(|&(variable, weight)| &values[variable as usize] * &weight.into()).sum();
            sum.is_zero() || (sum.is_positive() && relation == Relation::AtLeast)
        };
        let is_solution = self.constraints().all(holds)
            && self
                .domains
                .iter()
                .zip(&values)
                .all(|(domain, value)| *domain == Domain::Free || !value.is_negative());
        let (_, denominator) = ray.0.pop().filter(|last| last.0 == self.unit() && last.1.is_positive())?;
        is_solution.then_some(Point { numerators: ray, denominator })
    }
}
