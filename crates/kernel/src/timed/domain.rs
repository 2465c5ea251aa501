//! Firing domains, as matrices of difference bounds that are kept tight in quadratic time for each firing
//! (Boucheneb and Mullins, 2003). A tight matrix is canonical, so equal domains have equal entries.

use netfold_model::net::Interval;

/// `x <= c` is `2c + 1` and `x < c` is `2c`, so that a tighter bound is a smaller number.
pub(super) type Bound = i64;

pub(super) const UNBOUNDED: Bound = i64::MAX;
const AT_MOST_ZERO: Bound = 1;

#[inline]
fn add(a: Bound, b: Bound) -> Bound {
    if a == UNBOUNDED || b == UNBOUNDED { UNBOUNDED } else { a + b - ((a | b) & 1) }
}

/// An interval in ticks.
#[derive(Clone, Copy, Debug)]
pub(super) struct Window {
    /// The bound on the waiting time.
    pub upper: Bound,
    /// The bound on its negative.
    pub lower: Bound,
}

impl Window {
    /// `None` for the interval that allows any time.
    pub fn new(span: Interval, ticks: f64) -> Option<Self> {
        let bound = |value: f64, is_open: bool| match value {
            f64::INFINITY => UNBOUNDED,
            _ => 2 * (value * ticks).round() as i64 + i64::from(!is_open),
        };
        let (upper, lower) = (bound(span.latest, span.open_end), bound(-span.earliest, span.open_start));
        ((upper, lower) != (UNBOUNDED, AT_MOST_ZERO)).then_some(Self { upper, lower })
    }
}

/// The times that some transitions may still wait.
#[derive(Clone, Debug, Default)]
pub(super) struct Domain {
    pub windows: Vec<Window>,
    /// At `i * size + j`, the bound on variable `i` minus variable `j`.
    pub differences: Vec<Bound>,
}

impl Domain {
    /// Whether a variable can be the least.
    pub fn may_be_first(&self, variable: usize) -> bool {
        self.column(variable).all(|bound| bound >= AT_MOST_ZERO)
    }

    fn column(&self, variable: usize) -> impl Iterator<Item = Bound> {
        self.differences[variable..].iter().step_by(self.windows.len()).copied()
    }

    /// The domain once `fired` has come first, which is `None` for a transition without a variable. Each new
    /// variable goes on from an old one, or starts with a window.
    pub fn fire(&self, fired: Option<usize>, origins: &[Result<usize, Window>], next: &mut Self) {
        let size = self.windows.len();
        next.windows.clear();
        next.windows.extend(origins.iter().map(|origin| match *origin {
            Ok(old) => Window {
                upper: fired.map_or(self.windows[old].upper, |fired| self.differences[old * size + fired]),
                lower: self.column(old).fold(AT_MOST_ZERO, Bound::min),
            },
            Err(window) => window,
        }));
        next.differences.clear();
        for (i, (row, left)) in origins.iter().zip(&next.windows).enumerate() {
            next.differences.extend(origins.iter().zip(&next.windows).enumerate().map(
                |(j, (column, right))| match (row, column) {
                    _ if i == j => AT_MOST_ZERO,
                    (Ok(row), Ok(column)) => {
                        add(left.upper, right.lower).min(self.differences[row * size + column])
                    }
                    _ => add(left.upper, right.lower),
                },
            ));
        }
    }

    /// Every bound that is not known beforehand, in a fixed order.
    pub fn bounds(&self) -> impl Iterator<Item = Bound> {
        let size = self.windows.len();
        let differences = self.differences.chunks(size + 1).flat_map(|from_diagonal| &from_diagonal[1..]);
        self.windows.iter().flat_map(|window| [window.upper, window.lower]).chain(differences.copied())
    }

    /// Becomes the domain of `size` variables whose [`Self::bounds`] come from `next`.
    pub fn fill(&mut self, size: usize, mut next: impl FnMut() -> Bound) {
        self.windows.clear();
        self.windows.extend((0..size).map(|_| Window { upper: next(), lower: next() }));
        self.differences.clear();
        self.differences.resize(size * size, AT_MOST_ZERO);
        for from_diagonal in self.differences.chunks_mut(size + 1) {
            from_diagonal[1..].fill_with(&mut next);
        }
    }
}
