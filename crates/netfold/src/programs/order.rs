//! Strict partial orders of events, and their classes: total, stratified, interval and partial.
//!
//! By Fishburn's theorem (1970), an order is one of intervals on a line exactly when its sets of predecessors
//! form a chain. The sizes of those sets then give the intervals.

/// A strict partial order on the events `0..len`.
///
/// ```
/// use netfold::programs::{Order, OrderClass};
///
/// let order = Order::new(3, [(0, 1)]).unwrap();
/// assert_eq!(order.class(), OrderClass::Interval { witness: [0, 2, 1] });
/// assert_eq!(order.intervals(), Some(vec![(0, 0), (1, 1), (0, 1)]));
/// ```
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Order {
    /// The predecessors of each event, as bits.
    before: Vec<Vec<u64>>,
}

/// The first class that an order fits, with the events that rule out the one before.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum OrderClass {
    /// Any two events are ordered.
    Total,
    /// A sequence of layers.
    Stratified {
        /// Two unordered events.
        witness: [usize; 2],
    },
    /// The order of intervals on a line.
    Interval {
        /// `[a, b, c]` with `a < c`, and `b` unordered with both.
        witness: [usize; 3],
    },
    /// None of these.
    Partial {
        /// `[a, b, c, d]` with `a < b` and `c < d`, but neither `a < d` nor `c < b`.
        witness: [usize; 4],
    },
}

impl OrderClass {
    /// Its name, in one lower-case word.
    pub fn name(self) -> &'static str {
        ["total", "stratified", "interval", "partial"][self.rank()]
    }

    pub(super) fn rank(self) -> usize {
        match self {
            Self::Total => 0,
            Self::Stratified { .. } => 1,
            Self::Interval { .. } => 2,
            Self::Partial { .. } => 3,
        }
    }
}

/// A letter of a Begin/End sequence.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Letter {
    /// This event begins.
    Begin(usize),
    /// This event ends.
    End(usize),
}

impl Order {
    /// The transitive closure of pairs of an earlier and a later event, unless they form a cycle or name an
    /// event from `len` on.
    pub fn new(len: usize, pairs: impl IntoIterator<Item = (usize, usize)>) -> Option<Self> {
        let mut order = Self::empty(len);
        for (earlier, later) in pairs {
            *order.before.get_mut(later).filter(|_| earlier < len)?.get_mut(earlier / 64)? |=
                1 << (earlier % 64);
        }
        for middle in 0..len {
            for later in (0..len).filter(|&later| later != middle) {
                if order.precedes(middle, later) {
                    order.link(middle, later);
                }
            }
        }
        (0..len).all(|event| !order.precedes(event, event)).then_some(order)
    }

    /// The order "ends before the other begins" of closed intervals.
    pub fn of_intervals(intervals: &[(usize, usize)]) -> Self {
        let mut order = Self::empty(intervals.len());
        for (before, &(begin, end)) in order.before.iter_mut().zip(intervals) {
            for (earlier, _) in
                intervals.iter().enumerate().filter(|(_, other)| other.0.max(other.1) < begin.min(end))
            {
                before[earlier / 64] |= 1 << (earlier % 64);
            }
        }
        order
    }

    pub(super) fn empty(len: usize) -> Self {
        Self { before: vec![vec![0; len.div_ceil(64)]; len] }
    }

    /// Puts an event and its predecessors before another.
    pub(super) fn link(&mut self, earlier: usize, later: usize) {
        let [source, target] = self.before.get_disjoint_mut([earlier, later]).expect("the events differ");
        target.iter_mut().zip(source).for_each(|(target, source)| *target |= *source);
        target[earlier / 64] |= 1 << (earlier % 64);
    }

    /// The number of events.
    pub fn len(&self) -> usize {
        self.before.len()
    }

    /// Whether there is no event.
    pub fn is_empty(&self) -> bool {
        self.before.is_empty()
    }

    /// Whether `earlier < later`.
    pub fn precedes(&self, earlier: usize, later: usize) -> bool {
        self.before[later][earlier / 64] >> (earlier % 64) & 1 == 1
    }

    fn predecessor_count(&self, event: usize) -> usize {
        self.before[event].iter().map(|word| word.count_ones() as usize).sum()
    }

    /// An event that precedes `event` and not `other`.
    fn only_before(&self, event: usize, other: usize) -> Option<usize> {
        let words = self.before[event].iter().zip(&self.before[other]).map(|(a, b)| a & !b);
        words.enumerate().find(|word| word.1 != 0).map(|(at, word)| 64 * at + word.trailing_zeros() as usize)
    }

    /// The events in an order that extends this one.
    fn sorted(&self) -> Vec<usize> {
        let mut events: Vec<_> = (0..self.len()).collect();
        events.sort_by_key(|&event| self.predecessor_count(event));
        events
    }

    /// The first class that fits.
    pub fn class(&self) -> OrderClass {
        let (events, mut class) = (self.sorted(), OrderClass::Total);
        for pair in events.windows(2) {
            let (b, d) = (pair[0], pair[1]);
            if let Some((a, c)) = self.only_before(b, d).zip(self.only_before(d, b)) {
                return OrderClass::Partial { witness: [a, b, c, d] };
            }
        }
        for (at, &c) in events.iter().enumerate() {
            for &b in events[..at].iter().filter(|&&b| !self.precedes(b, c)) {
                match self.only_before(c, b) {
                    Some(a) => return OrderClass::Interval { witness: [a, b, c] },
                    None if class == OrderClass::Total => class = OrderClass::Stratified { witness: [b, c] },
                    None => {}
                }
            }
        }
        class
    }

    /// The edges of the Hasse diagram: the ordered pairs with nothing between them.
    pub fn covers(&self) -> Vec<(usize, usize)> {
        let (events, mut covers) = (self.sorted(), Vec::new());
        for later in 0..self.len() {
            let first = covers.len();
            for &earlier in events.iter().rev().filter(|&&earlier| self.precedes(earlier, later)) {
                if !covers[first..].iter().any(|&(between, _)| self.precedes(earlier, between)) {
                    covers.push((earlier, later));
                }
            }
        }
        covers
    }

    /// The step sequence in which each event is as early as it can be. A stratified order is that of its steps.
    pub fn steps(&self) -> Vec<Vec<usize>> {
        let mut steps: Vec<Vec<usize>> = Vec::new();
        for event in self.sorted() {
            let waits_for = |step: &Vec<usize>| step.iter().any(|&earlier| self.precedes(earlier, event));
            let at = steps.iter().rposition(waits_for).map_or(0, |last| last + 1);
            steps.resize(steps.len().max(at + 1), Vec::new());
            steps[at].push(event);
        }
        steps
    }

    /// For an interval order, closed intervals with this order and the fewest distinct ends.
    pub fn intervals(&self) -> Option<Vec<(usize, usize)>> {
        if matches!(self.class(), OrderClass::Partial { .. }) {
            return None;
        }
        // One event for each distinct set of predecessors.
        let mut moments = self.sorted();
        moments.dedup_by_key(|event| self.predecessor_count(*event));
        let interval = |event| {
            let begin =
                moments.partition_point(|&m| self.predecessor_count(m) < self.predecessor_count(event));
            (begin, moments.partition_point(|&moment| !self.precedes(event, moment)) - 1)
        };
        Some((0..self.len()).map(interval).collect())
    }

    /// For an interval order, a word in which `a` ends before `b` begins exactly when `a < b`.
    pub fn begin_end_sequence(&self) -> Option<Vec<Letter>> {
        let ends = self.intervals()?.into_iter().zip(0..);
        let mut ends: Vec<_> =
            ends.flat_map(|((begin, end), event)| [(begin, false, event), (end, true, event)]).collect();
        ends.sort_unstable();
        Some(
            ends.into_iter()
                .map(|(_, is_end, event)| if is_end { Letter::End(event) } else { Letter::Begin(event) })
                .collect(),
        )
    }
}
