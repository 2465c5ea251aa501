//! Conflict-driven learning over bounds of integer variables, as in Bit-Monnot, "Enhancing Hybrid CP-SAT Search
//! for Disjunctive Scheduling" (2023): the trail records how bounds rose, and clauses are disjunctions of bounds.
//!
//! Clauses, linear inequalities and pairs of exclusive places propagate, all in exact arithmetic. What holds in
//! every reachable marking is committed; a question is added on top of that, and rolled back.

mod learning;

use netfold_model::Limit;

use super::pairs::Pairs;
use crate::Effort;
use crate::linear::bounds::{Bound, Inequality, UNBOUNDED, View};

const NO_EVENT: u32 = u32::MAX;

/// Inequalities raise one bound this often at most, since two of them can push each other up for ever.
const MAX_RAISES: u32 = 24;

/// How many of the latest learnt clauses suggest decisions.
const RECENT: usize = 128;

/// Bounds that hold now, and cannot all be true.
pub type Conflict = Vec<Bound>;

#[derive(Clone, Copy)]
enum Reason {
    Given,
    Clause(u32),
    Row(u32),
    /// This place is marked, and excludes the other.
    Marked(u32),
}

#[derive(Clone, Copy)]
struct Event {
    view: View,
    old: i64,
    new: i64,
    previous: u32,
    raises: u32,
    level: u32,
    reason: Reason,
}

struct Row {
    inequality: Inequality,
    /// The limit less the least value of the bounded terms.
    slack: i128,
    unbounded_terms: u32,
    /// No bound follows from a slack of this much or more.
    widest: i128,
    is_queued: bool,
}

/// The values that a variable can take: `origin` plus multiples of `step`.
#[derive(Clone, Copy)]
pub struct Lattice {
    pub origin: i64,
    pub step: i64,
}

impl Lattice {
    pub const INTEGERS: Self = Self { origin: 0, step: 1 };
}

#[derive(Default)]
pub struct Solver {
    /// The lower bound of each view.
    lower: Vec<i64>,
    /// The same before the first decision.
    floor: Vec<i64>,
    latest: Vec<u32>,
    lattices: Vec<Lattice>,
    /// For each variable the value that it last had, which decisions lean to.
    pub hints: Vec<f64>,
    activities: Vec<f64>,
    bump: f64,
    trail: Vec<Event>,
    /// The length of the trail at each decision.
    levels: Vec<usize>,
    propagated: usize,
    clauses: Vec<Vec<Bound>>,
    /// For each clause, where the last search for a literal to watch ended.
    searched: Vec<u32>,
    /// The learnt clauses, each with the literal that last satisfied it.
    learnt: Vec<(u32, Bound)>,
    /// For each view, clauses and the lower bound at which their watched literal fails.
    watches: Vec<Vec<(u32, i64)>>,
    rows: Vec<Row>,
    uses: Vec<Vec<(u32, i64)>>,
    queued_rows: Vec<u32>,
    pub pairs: Option<Pairs>,
    committed_variables: usize,
    committed_rows: usize,
    /// Whether what was added has no solution.
    is_refuted: bool,
}

impl Solver {
    /// A new variable without bounds.
    pub fn variable(&mut self, lattice: Lattice) -> u32 {
        self.lattices.push(lattice);
        self.resize(self.lattices.len());
        *self.hints.last_mut().expect("it was just added") = lattice.origin as f64;
        self.lattices.len() as u32 - 1
    }

    fn resize(&mut self, variables: usize) {
        self.lattices.truncate(variables);
        self.lower.resize(2 * variables, UNBOUNDED);
        self.floor.resize(2 * variables, UNBOUNDED);
        self.latest.resize(2 * variables, NO_EVENT);
        self.watches.resize_with(2 * variables, Vec::new);
        self.uses.resize_with(2 * variables, Vec::new);
        self.hints.resize(variables, 0.0);
        self.activities.resize(variables, 0.0);
    }

    /// Gives a variable that nothing mentions yet a bound that outlasts all decisions.
    pub fn declare(&mut self, bound: Bound) {
        let bound = self.rounded(bound);
        (self.lower[bound.view.index()], self.floor[bound.view.index()]) = (bound.least, bound.least);
    }

    pub fn lower_bounds(&self) -> &[i64] {
        &self.lower
    }

    pub fn least(&self, view: View) -> Option<i64> {
        Some(self.lower[view.index()]).filter(|&least| least != UNBOUNDED)
    }

    pub fn most(&self, view: View) -> Option<i64> {
        self.least(-view).map(|least| -least)
    }

    pub fn holds(&self, bound: Bound) -> bool {
        self.lower[bound.view.index()] >= bound.least
    }

    /// Whether the bound holds without any decision.
    pub fn is_given(&self, bound: Bound) -> bool {
        self.floor[bound.view.index()] >= bound.least
    }

    /// Whether the bound holds in the initial marking.
    pub fn holds_at_origin(&self, Bound { view, least }: Bound) -> bool {
        view.sign() * self.lattices[view.variable() as usize].origin >= least
    }

    /// How far the hint is from the bound.
    pub fn distance(&self, bound: Bound) -> f64 {
        (bound.least as f64 - bound.view.sign() as f64 * self.hints[bound.view.variable() as usize]).max(0.0)
    }

    pub fn level(&self) -> usize {
        self.levels.len()
    }

    /// Keeps for ever the variables, inequalities and bounds so far, of which none is a decision.
    pub fn commit(&mut self) {
        assert!(self.levels.is_empty() && !self.is_refuted, "the initial marking satisfies every invariant");
        self.trail.drain(..).for_each(|event| self.latest[event.view.index()] = NO_EVENT);
        (self.committed_variables, self.committed_rows) = (self.lattices.len(), self.rows.len());
        self.propagated = 0;
    }

    /// Forgets all since the last commit.
    pub fn roll_back(&mut self) {
        self.undo(0);
        self.levels.clear();
        for clause in self.clauses.drain(..) {
            clause[..2].iter().for_each(|bound| self.watches[(-bound.view).index()].clear());
        }
        for row in self.rows.drain(self.committed_rows..) {
            row.inequality.terms.iter().for_each(|term| _ = self.uses[term.0.index()].pop());
        }
        self.resize(self.committed_variables);
        self.hints.iter_mut().zip(&self.lattices).for_each(|(hint, lattice)| *hint = lattice.origin as f64);
        self.activities.fill(0.0);
        self.learnt.clear();
        self.searched.clear();
        (self.bump, self.is_refuted) = (1.0, false);
    }

    /// Takes back all decisions but this many.
    pub fn backtrack(&mut self, level: usize) {
        if let Some(&length) = self.levels.get(level) {
            self.undo(length);
            self.levels.truncate(level);
        }
    }

    fn undo(&mut self, length: usize) {
        while self.trail.len() > length {
            let Event { view, old, new, previous, level, .. } = self.trail.pop().expect("it is not empty");
            self.shift(view, new, old);
            self.latest[view.index()] = previous;
            if level == 0 {
                self.floor[view.index()] = old;
            }
        }
        self.queued_rows.drain(..).for_each(|row| self.rows[row as usize].is_queued = false);
        self.propagated = self.propagated.min(length);
    }

    fn shift(&mut self, view: View, from: i64, to: i64) {
        self.lower[view.index()] = to;
        let counted = |least: i64| if least == UNBOUNDED { 0 } else { least };
        let (rise, lost) =
            (counted(to) - counted(from), i32::from(to == UNBOUNDED) - i32::from(from == UNBOUNDED));
        for &(row, weight) in &self.uses[view.index()] {
            let row = &mut self.rows[row as usize];
            row.slack -= i128::from(weight) * i128::from(rise);
            row.unbounded_terms = row.unbounded_terms.wrapping_add_signed(lost);
        }
    }

    /// The same bound, raised to a value that the variable can take.
    fn rounded(&self, Bound { view, least }: Bound) -> Bound {
        let Lattice { origin, step } = self.lattices[view.variable() as usize];
        let gap =
            if (2..1 << 31).contains(&step) { (view.sign() * origin - least).rem_euclid(step) } else { 0 };
        Bound { view, least: least + gap }
    }

    fn set(&mut self, bound: Bound, reason: Reason) -> Result<(), Conflict> {
        if self.holds(bound) {
            return Ok(());
        }
        let (bound, view, variable) = (self.rounded(bound), bound.view, bound.view.variable() as usize);
        if self.holds(!bound) {
            let mut conflict = vec![!bound];
            self.explain(bound, reason, self.trail.len(), &mut conflict);
            return Err(conflict);
        }
        let (old, previous) = (self.lower[view.index()], self.latest[view.index()]);
        let raises = self.trail.get(previous as usize).map_or(0, |event| event.raises + 1);
        let level = self.levels.len() as u32;
        self.latest[view.index()] = self.trail.len() as u32;
        self.trail.push(Event { view, old, new: bound.least, previous, raises, level, reason });
        self.shift(view, old, bound.least);
        if level == 0 {
            self.floor[view.index()] = bound.least;
        }
        if self.distance(bound) > 0.0 {
            self.hints[variable] = (view.sign() * bound.least) as f64;
        }
        Ok(())
    }

    /// Assumes a bound that neither holds nor fails. All before it was propagated.
    pub fn decide(&mut self, bound: Bound) {
        self.levels.push(self.trail.len());
        self.set(bound, Reason::Given).expect("the opposite bound lies on the lattice");
    }

    /// Requires one of the bounds, and takes back all decisions.
    pub fn add_clause(&mut self, mut clause: Vec<Bound>) {
        self.backtrack(0);
        clause.retain(|&bound| !self.holds(!bound));
        clause.sort_unstable();
        clause.dedup_by_key(|bound| bound.view);
        match clause[..] {
            _ if clause.iter().any(|&bound| self.holds(bound)) => {}
            [] => self.is_refuted = true,
            [only] => self.is_refuted |= self.set(only, Reason::Given).is_err(),
            _ => _ = self.attach(clause),
        }
    }

    fn attach(&mut self, clause: Vec<Bound>) -> u32 {
        let id = self.clauses.len() as u32;
        clause[..2].iter().for_each(|&bound| self.watches[(!bound).view.index()].push((id, (!bound).least)));
        self.clauses.push(clause);
        self.searched.push(2);
        id
    }

    pub fn add_inequality(&mut self, inequality: Inequality) {
        let id = self.rows.len() as u32;
        let (mut slack, mut unbounded_terms, mut widest) = (inequality.limit, 0, 0);
        for &(view, weight) in &inequality.terms {
            self.uses[view.index()].push((id, weight));
            match self.least(view) {
                Some(least) => slack -= i128::from(weight) * i128::from(least),
                None => unbounded_terms += 1,
            }
            let width = -i128::from(self.floor[view.index()]) - i128::from(self.floor[(-view).index()]);
            widest = widest.max(i128::from(weight) * width);
        }
        self.rows.push(Row { inequality, slack, unbounded_terms, widest, is_queued: true });
        self.queued_rows.push(id);
    }

    /// Draws all consequences, and learns from each conflict. False if there is no solution.
    pub fn settle(&mut self, effort: &mut Effort) -> Result<bool, Limit> {
        while !self.is_refuted {
            let mut steps = 1;
            let result = if let Some(&event) = self.trail.get(self.propagated) {
                self.propagated += 1;
                self.propagate(event, &mut steps)
            } else if let Some(row) = self.queued_rows.pop() {
                self.propagate_row(row, &mut steps)
            } else {
                return Ok(true);
            };
            if let Err(conflict) = result {
                steps += self.learn(conflict);
            }
            effort.spend(steps)?;
        }
        Ok(false)
    }

    fn propagate(&mut self, event: Event, steps: &mut usize) -> Result<(), Conflict> {
        for &(id, _) in &self.uses[event.view.index()] {
            let row = &mut self.rows[id as usize];
            if !row.is_queued
                && (row.unbounded_terms == 1 || row.unbounded_terms == 0 && row.slack < row.widest)
            {
                row.is_queued = true;
                self.queued_rows.push(id);
            }
        }
        let mut watches = std::mem::take(&mut self.watches[event.view.index()]);
        *steps += 8 + 4 * self.uses[event.view.index()].len() + 4 * watches.len();
        let mut result = Ok(());
        watches.retain(|&(id, fails_at)| {
            if result.is_err() || fails_at > event.new {
                return true;
            }
            let (clause, lower) = (&mut self.clauses[id as usize], &self.lower);
            let holds = |bound: Bound| lower[bound.view.index()] >= bound.least;
            if clause[0].view == -event.view {
                clause.swap(0, 1);
            }
            if holds(clause[0]) {
                return true;
            }
            let from = self.searched[id as usize] as usize;
            let mut others = (from..clause.len()).chain(2..from).inspect(|_| *steps += 2);
            if let Some(at) = others.find(|&at| !holds(!clause[at])) {
                self.searched[id as usize] = at as u32;
                clause.swap(1, at);
                self.watches[(!clause[1]).view.index()].push((id, (!clause[1]).least));
                return false;
            }
            let last = clause[0];
            result = self.set(last, Reason::Clause(id));
            true
        });
        self.watches[event.view.index()] = watches;
        result?;
        let place = event.view.variable();
        if event.view.sign() > 0
            && (event.old..event.new).contains(&0)
            && let Some(pairs) = self.pairs.take_if(|pairs| (place as usize) < pairs.places())
        {
            *steps += pairs.places() / 32;
            let result = pairs.excluded_by(place).try_for_each(|other| {
                *steps += 1;
                self.set(!Bound::positive(other), Reason::Marked(place))
            });
            self.pairs = Some(pairs);
            return result;
        }
        Ok(())
    }

    fn propagate_row(&mut self, id: u32, steps: &mut usize) -> Result<(), Conflict> {
        let row = &mut self.rows[id as usize];
        row.is_queued = false;
        let (slack, unbounded_terms, length) = (row.slack, row.unbounded_terms, row.inequality.terms.len());
        if unbounded_terms == 0 && slack < 0 {
            return Err(self.violation(&self.rows[id as usize].inequality));
        }
        *steps += 2 * length;
        for at in (0..length).filter(|_| unbounded_terms <= 1) {
            let (view, weight) = self.rows[id as usize].inequality.terms[at];
            let least = match self.least(view) {
                Some(_) if unbounded_terms == 1 => continue,
                least => i128::from(least.unwrap_or(0)),
            };
            let most = least + if weight == 1 { slack } else { slack.div_euclid(weight.into()) };
            if let Some(bound) = Bound::new(-view, -most).filter(|&bound| !self.holds(bound))
                && self
                    .trail
                    .get(self.latest[bound.view.index()] as usize)
                    .is_none_or(|e| e.raises < MAX_RAISES)
            {
                self.set(bound, Reason::Row(id))?;
            }
        }
        Ok(())
    }

    pub fn learnt_clauses(&self) -> usize {
        self.learnt.len()
    }

    /// A decision on the most active bound of the latest learnt clause that is still open, as BerkMin makes.
    pub fn suggestion(&mut self, steps: &mut usize) -> Option<Bound> {
        let holds = |bound: Bound| self.lower[bound.view.index()] >= bound.least;
        let open = self.learnt.iter_mut().rev().take(RECENT).find_map(|(id, satisfier)| {
            let clause = &self.clauses[*id as usize];
            *steps += 2;
            if !holds(*satisfier) {
                *steps += clause.len();
                let Some(&other) = clause.iter().find(|&&bound| holds(bound)) else { return Some(clause) };
                *satisfier = other;
            }
            None
        })?;
        let activity = |bound: &&Bound| self.activities[bound.view.variable() as usize].to_bits();
        let &bound = open.iter().filter(|&&bound| !self.holds(!bound)).max_by_key(activity)?;
        Some(if self.distance(bound) < 0.5 { bound } else { !bound })
    }
}
