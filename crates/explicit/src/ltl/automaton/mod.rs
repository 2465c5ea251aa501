//! From LTL to small transition-based generalised Büchi automata, in three steps: rewriting the formula
//! (`terms`), a tableau (`tableau`), and reducing the automaton (`reduce`).
//!
//! Acceptance is kept as Couvreur's promises: an edge lists the eventualities that it puts off, and a run is
//! accepted if it puts none off for ever.

mod reduce;
mod tableau;
mod terms;

use foldhash::HashMap;
use netfold_kernel::hash::scramble;
use netfold_model::{Budget, Formula, Limit};

/// The most propositions that an automaton reads, and the most eventualities that it tracks.
pub const MAX_PROPOSITIONS: usize = 64;

/// How many edges ahead a wish may look.
const FORESEEN_EDGES: usize = 6;

/// A conjunction of propositions and negated propositions, as bit masks.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
struct Cube {
    /// These must be true.
    required: u64,
    /// These must be false.
    forbidden: u64,
}

impl Cube {
    /// Whether it holds where exactly the propositions of `letter` are true.
    #[inline]
    fn admits(self, letter: u64) -> bool {
        self.required & !letter == 0 && self.forbidden & letter == 0
    }

    fn literal(proposition: u32, value: bool) -> Self {
        let bit = 1 << proposition;
        if value { Self { required: bit, forbidden: 0 } } else { Self { required: 0, forbidden: bit } }
    }

    /// Both cubes, unless they contradict each other.
    fn and(self, other: Self) -> Option<Self> {
        let (required, forbidden) = (self.required | other.required, self.forbidden | other.forbidden);
        (required & forbidden == 0).then_some(Self { required, forbidden })
    }

    /// Each proposition that it fixes, with its value.
    fn literals(self) -> Vec<(usize, bool)> {
        let fixed = (0..MAX_PROPOSITIONS).filter(|bit| (self.required | self.forbidden) >> bit & 1 == 1);
        fixed.map(|bit| (bit, self.required >> bit & 1 == 1)).collect()
    }

    /// A proposition that has the wrong value in a letter, and the right one.
    fn flaw(self, letter: u64, salt: u64) -> Option<(usize, bool)> {
        let (wrong, turn) = (self.required & !letter | self.forbidden & letter, salt as u32 % 64);
        let bit = (wrong.rotate_right(turn).trailing_zeros() + turn) % 64;
        (wrong != 0).then_some((bit as usize, letter >> bit & 1 == 0))
    }

    fn implies(self, other: Self) -> bool {
        other.required & !self.required == 0 && other.forbidden & !self.forbidden == 0
    }
}

/// A move of an automaton.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
struct Edge {
    /// The next state.
    target: u32,
    /// As in [`Automaton::moves`], but with every recurrence put off.
    promises: u64,
    /// The letters that it reads.
    guard: Cube,
}

/// A promise that any edge keeps which reads a fitting letter.
#[derive(Clone, Copy, Debug)]
struct Recurrence {
    promise: u64,
    kept_by: Cube,
}

/// An automaton over endless words. State 0 is initial.
#[derive(Clone, Debug)]
pub struct Automaton {
    edges: Vec<Vec<Edge>>,
    /// For each state, the fewest edges to one on an accepting cycle.
    distances: Vec<u32>,
    recurrences: Vec<Recurrence>,
}

impl Automaton {
    /// The automaton of the words that satisfy a formula, whose atoms are numbers below [`MAX_PROPOSITIONS`].
    ///
    /// # Panics
    /// If the formula has a path quantifier.
    pub fn new(formula: &Formula<u32>, budget: &Budget) -> Result<Self, Limit> {
        let mut terms = terms::Terms::default();
        let root = terms.import(formula, true);
        let (edges, recurrences) = tableau::unfold(&terms, root, budget)?;
        let edges = reduce::reduce(edges, recurrences.iter().map(|each| each.promise).sum(), budget)?;
        Ok(Self { distances: reduce::distances(&edges), edges, recurrences })
    }

    /// The automaton for words in which only conjunctions of literals hold that `occur`, and from some point on only
    /// those that `last`.
    pub(super) fn narrowed(
        mut self,
        occur: impl Fn(&[(usize, bool)]) -> bool,
        last: impl Fn(&[(usize, bool)]) -> bool,
        budget: &Budget,
    ) -> Result<Self, Limit> {
        let (mut occurring, mut lasting) = (HashMap::default(), HashMap::default());
        let mut occurs = |cube: Cube| *occurring.entry(cube).or_insert_with(|| occur(&cube.literals()));
        let mut lasts = |cube: Cube| *lasting.entry(cube).or_insert_with(|| last(&cube.literals()));
        self.recurrences.retain(|each| occurs(each.kept_by) && lasts(each.kept_by));
        for out in &mut self.edges {
            budget.check()?;
            out.retain(|edge| occurs(edge.guard));
            for edge in out.iter_mut().filter(|edge| edge.promises != u64::MAX && !lasts(edge.guard)) {
                edge.promises = u64::MAX;
            }
        }
        self.edges =
            reduce::reduce(self.edges, self.recurrences.iter().map(|each| each.promise).sum(), budget)?;
        Ok(Self { distances: reduce::distances(&self.edges), ..self })
    }

    /// A change to a letter that helps a run to be accepted: a proposition and its value. The salt picks among the
    /// ways to an accepting cycle, and on one the promises that are `owed` matter.
    pub(super) fn wish(&self, mut state: u32, letter: u64, owed: u64, salt: u64) -> Option<(usize, bool)> {
        for _ in 0..FORESEEN_EDGES {
            let rank = |(nth, edge): &(u64, &Edge)| {
                // Now and then a longer way is taken, since the nearest cycle may accept no run of the model.
                let luck = scramble(salt ^ nth ^ u64::from(state) << 32);
                let is_detour = edge.target != state && luck >> 62 == 0;
                let cost = (self.distance(edge.target), (edge.promises & owed).count_ones());
                (if is_detour { (0, 0) } else { cost }, luck)
            };
            let (_, edge) = (0..).zip(&self.edges[state as usize]).min_by_key(rank)?;
            let unkept = self
                .recurrences
                .iter()
                .filter(|each| edge.promises != u64::MAX && each.promise & edge.promises & owed != 0);
            let mut cubes = [edge.guard].into_iter().chain(unkept.map(|each| each.kept_by));
            let flaw = cubes.find_map(|cube| cube.flaw(letter, salt));
            if flaw.is_some() || std::mem::replace(&mut state, edge.target) == edge.target {
                return flaw;
            }
        }
        None
    }

    /// The number of states.
    pub fn state_count(&self) -> usize {
        self.edges.len()
    }

    /// Whether it plainly accepts no word.
    pub fn is_empty(&self) -> bool {
        self.edges[0].is_empty()
    }

    /// The ways to read a letter in a state: each the next state, and the eventualities that are put off. A cycle
    /// accepts if no bit is set all along it. A move that lies on no accepting cycle has every bit set.
    #[inline]
    pub fn moves(&self, state: u32, letter: u64) -> impl Iterator<Item = (u32, u64)> {
        let kept = self
            .recurrences
            .iter()
            .fold(0, |kept, each| kept | (each.promise * u64::from(each.kept_by.admits(letter))));
        let edges = self.edges[state as usize].iter().filter(move |edge| edge.guard.admits(letter));
        edges.map(move |edge| {
            (edge.target, edge.promises & if edge.promises == u64::MAX { !0 } else { !kept })
        })
    }

    /// The fewest edges from a state to one on an accepting cycle.
    pub fn distance(&self, state: u32) -> u32 {
        self.distances[state as usize]
    }

    /// Whether a state accepts every word by staying where it is.
    pub fn accepts_everything(&self, state: u32) -> bool {
        self.edges[state as usize].contains(&Edge { target: state, promises: 0, guard: Cube::default() })
    }
}

pub(super) fn too_large(what: &str) -> Limit {
    Limit::Other(format!("the formula is too large to translate: it needs {what}"))
}
