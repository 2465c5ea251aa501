//! Bounds on integer variables, which are also the prover's literals, and inequalities over them.

/// Stands for a missing lower bound. Every real bound is less than half as far from zero.
pub const UNBOUNDED: i64 = -(1 << 62);

/// The largest weight in an inequality, so that its sums fit 128 bits.
pub const MAX_WEIGHT: i128 = 1 << 31;

/// A variable or its negative. An upper bound is a lower bound of the opposite view.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct View(u32);

impl View {
    pub fn of(variable: u32) -> Self {
        Self(variable * 2)
    }

    /// The view that grows with `weight * variable`.
    pub fn signed(variable: u32, weight: i128) -> Self {
        Self(variable * 2 + u32::from(weight < 0))
    }

    pub fn variable(self) -> u32 {
        self.0 / 2
    }

    pub fn sign(self) -> i64 {
        1 - 2 * i64::from(self.0 % 2)
    }

    pub fn index(self) -> usize {
        self.0 as usize
    }
}

impl std::ops::Neg for View {
    type Output = Self;

    fn neg(self) -> Self {
        Self(self.0 ^ 1)
    }
}

/// `view >= least`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Bound {
    pub view: View,
    pub least: i64,
}

impl Bound {
    /// `None` if the number is too large to work with.
    pub fn new(view: View, least: i128) -> Option<Self> {
        (least.unsigned_abs() < 1 << 60).then_some(Self { view, least: least as i64 })
    }

    /// `variable >= 1`.
    pub fn positive(variable: u32) -> Self {
        Self { view: View::of(variable), least: 1 }
    }
}

impl std::ops::Not for Bound {
    type Output = Self;

    fn not(self) -> Self {
        Self { view: -self.view, least: 1 - self.least }
    }
}

/// A sum of views of different variables, with positive weights up to [`MAX_WEIGHT`], is at most a limit.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Inequality {
    pub terms: Vec<(View, i64)>,
    pub limit: i128,
}

impl Inequality {
    /// Adds up the weights of each variable, divides by their common divisor and rounds the limit down.
    /// `None` if the numbers stay too large.
    pub fn new(terms: impl IntoIterator<Item = (u32, i128)>, limit: i128) -> Option<Self> {
        let mut terms: Vec<_> = terms.into_iter().collect();
        terms.sort_unstable();
        let merged =
            terms.chunk_by(|a, b| a.0 == b.0).map(|same| (same[0].0, same.iter().map(|t| t.1).sum()));
        let terms: Vec<(u32, i128)> = merged.filter(|term| term.1 != 0).collect();
        let divisor = common_divisor(terms.iter().map(|term| term.1)).max(1);
        let term = |(variable, weight): (u32, i128)| {
            let size = weight.abs() / divisor;
            (size <= MAX_WEIGHT).then_some((View::signed(variable, weight), size as i64))
        };
        let terms = terms.into_iter().map(term).collect::<Option<_>>()?;
        (limit.unsigned_abs() < 1 << 120).then_some(Self { terms, limit: limit.div_euclid(divisor) })
    }

    /// The terms as weights of variables.
    pub fn weights(&self) -> impl Iterator<Item = (u32, i128)> + '_ {
        self.terms.iter().map(|&(view, weight)| (view.variable(), (view.sign() * weight).into()))
    }

    /// Whether no values above these lower bounds of the views satisfy it.
    pub fn is_violated(&self, lower: &[i64]) -> bool {
        let least = |&(view, weight): &(View, i64)| {
            (lower[view.index()] != UNBOUNDED).then(|| i128::from(weight) * i128::from(lower[view.index()]))
        };
        self.terms.iter().map(least).sum::<Option<i128>>().is_some_and(|sum| sum > self.limit)
    }
}

/// The greatest common divisor, which is zero for zeros.
pub fn common_divisor(numbers: impl IntoIterator<Item = i128>) -> i128 {
    let mut divisor = 0;
    for mut number in numbers {
        while number != 0 {
            (divisor, number) = (number.abs(), divisor % number);
        }
        if divisor == 1 {
            break;
        }
    }
    divisor
}
