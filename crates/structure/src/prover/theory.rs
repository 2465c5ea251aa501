//! What is known of every reachable marking, in the form that the solver and the simplex share.
//!
//! The variables are the tokens of each place, then the firings of each column of the state equation, then sums
//! of places and the switches of one question. Transitions with the same effect share a column, and a place with
//! a reset arc has one more, which takes tokens away at will.

use foldhash::{HashMap, HashSet};
use netfold_model::net::Touch;
use netfold_model::{Limit, Net, Tokens, TransitionId};

use super::pairs::{MAX_PLACES, Pairs, has};
use super::ranges::{Range, narrow};
use super::solver::{Lattice, Solver};
use crate::algebra::{Echelon, Matrix};
use crate::linear::bounds::{Bound, Inequality, MAX_WEIGHT, View, common_divisor};
use crate::linear::revised::Simplex;
use crate::{Effort, Topology};

/// Each inequality slows propagation down, so they may have only this many terms for each arc of the net.
const TERMS_PER_ARC: usize = 8;

/// The most sets of exclusive places that are looked for in a sum.
const MAX_CLIQUES: usize = 256;

/// A weighted sum of places, ascending.
pub type Sum = Vec<(u32, i64)>;

pub struct Theory<'a> {
    pub net: &'a Net,
    pub initial: Vec<Tokens>,
    pub touches: Vec<Vec<Touch>>,
    /// The number of nodes and arcs.
    pub size: usize,
    /// The transitions that never fire. Taking them for never enabled changes no atom's value.
    pub is_dead: Vec<bool>,
    pub ranges: Vec<Range>,
    /// The effect of each column.
    pub effects: Matrix,
    /// The transitions of each column that are not dead. The columns for reset arcs come after these.
    pub members: Vec<Vec<TransitionId>>,
    /// The columns of transitions with reset arcs, ascending.
    pub resetting_columns: Vec<u32>,
    pub solver: Solver,
    pub simplex: Simplex,
    /// The variables of the present question's sums.
    pub sums: HashMap<Sum, u32>,
    pub terms_of: HashMap<u32, Sum>,
    /// The graph of what each transition may empty and surely marks, once it is needed.
    pub trap_graph: Option<Topology>,
    has_flows: bool,
    growing_pairs: Option<Pairs>,
    invariants: HashSet<Inequality>,
    unfiled: Vec<Inequality>,
    spare_terms: usize,
}

impl<'a> Theory<'a> {
    /// Takes linear time, and is not cut short: the work would be lost.
    pub fn new(net: &'a Net, effort: &mut Effort) -> Self {
        let initial: Vec<_> = net.places().iter().map(|place| place.initial).collect();
        let polled = net.transition_ids().inspect(|_| _ = effort.spend(64));
        let touches: Vec<_> = polled.map(|transition| net.touches(transition)).collect();
        let (mut is_dead, mut ranges) = (vec![false; touches.len()], vec![Range::ANY; initial.len()]);
        narrow(&initial, &touches, &mut is_dead, &mut ranges);
        let (effects, members) = columns(initial.len(), &touches, &is_dead);
        let simplex = Simplex::new(&effects, initial.iter().map(|&tokens| tokens as i64));
        let mut solver = Solver::default();
        for (place, &tokens) in (0..).zip(&initial) {
            let step = common_divisor(simplex.definition(place).iter().map(|entry| entry.1.into()));
            solver.variable(Lattice { origin: tokens as i64, step: step as i64 });
        }
        (0..effects.height()).for_each(|_| _ = solver.variable(Lattice::INTEGERS));
        simplex.variables().for_each(|variable| solver.declare(Bound { view: View::of(variable), least: 0 }));
        let size = initial.len() + touches.iter().map(|touches| 1 + touches.len()).sum::<usize>();
        let resets =
            |column: &u32| touches[members[*column as usize][0].index()].iter().any(|touch| touch.reset);
        let resetting_columns = (0..members.len() as u32).filter(resets).collect();
        let mut this = Self {
            net,
            resetting_columns,
            initial,
            touches,
            size,
            is_dead,
            ranges,
            effects,
            members,
            solver,
            simplex,
            sums: HashMap::default(),
            terms_of: HashMap::default(),
            trap_graph: None,
            has_flows: false,
            growing_pairs: None,
            invariants: HashSet::default(),
            unfiled: Vec::new(),
            spare_terms: 10_000 + TERMS_PER_ARC * size,
        };
        this.impose_ranges();
        this
    }

    pub fn places(&self) -> u32 {
        self.initial.len() as u32
    }

    /// The variable that counts a column's firings.
    pub fn firings(&self, column: usize) -> u32 {
        self.places() + column as u32
    }

    /// Forgets the last question, but not the invariants that it brought to light.
    pub fn clear(&mut self, seed: u64, effort: &mut Effort) -> Result<(), Limit> {
        self.solver.roll_back();
        self.simplex.reset(seed);
        self.sums.clear();
        self.terms_of.clear();
        if !self.unfiled.is_empty() {
            self.unfiled.drain(..).for_each(|invariant| self.solver.add_inequality(invariant));
            self.commit();
        }
        effort.spend(self.simplex.values.len())
    }

    fn commit(&mut self) {
        // What is left unpropagated only makes the bounds weaker.
        let mut effort = Effort::of(100_000 + 200 * self.size as u64);
        let is_solvable = self.solver.settle(&mut effort).unwrap_or(true);
        assert!(is_solvable, "the initial marking satisfies every invariant");
        self.solver.commit();
    }

    fn impose_ranges(&mut self) {
        for (place, range) in (0..).zip(&self.ranges) {
            let most = range.most.and_then(|most| Bound::new(-View::of(place), -i128::from(most)));
            for bound in Bound::new(View::of(place), range.least.into()).into_iter().chain(most) {
                if !self.solver.holds(bound) {
                    self.solver.add_clause(vec![bound]);
                }
            }
        }
        self.commit();
    }

    /// Lets the bounds of the places and the dead transitions tell on each other. No question is open.
    pub fn tighten(&mut self, effort: &mut Effort) -> Result<(), Limit> {
        for (place, range) in (0..).zip(&mut self.ranges) {
            let view = View::of(place);
            range.least = range.least.max(self.solver.least(view).unwrap_or(0) as Tokens);
            range.cap(self.solver.most(view).map(|most| most as Tokens));
        }
        narrow(&self.initial, &self.touches, &mut self.is_dead, &mut self.ranges);
        for column in 0..self.members.len() {
            let before = self.members[column].len();
            self.members[column].retain(|transition| !self.is_dead[transition.index()]);
            if self.members[column].len() < before {
                self.trap_graph = None;
            }
            if self.members[column].is_empty() && before > 0 {
                self.solver.add_clause(vec![!Bound::positive(self.firings(column))]);
            }
        }
        self.impose_ranges();
        effort.spend(8 * self.size)
    }

    /// Finds the units and flows if that is quick and spends some steps on the pairs. No question is open.
    pub fn study(&mut self, steps: u64, effort: &mut Effort) -> Result<(), Limit> {
        if !self.has_flows {
            let allowed = 200_000 + 60 * self.size as u64;
            effort.portion(4 * allowed, |effort| self.prove_units(effort))?;
            let solved = effort.portion(allowed, |effort| Echelon::new(&self.effects, |_| 0, effort))?;
            self.has_flows = solved.is_some() || effort.remaining() > allowed;
            let mut flows = solved.map_or_else(Vec::new, |solved| solved.basis());
            flows.sort_by_key(|flow| flow.entries().len());
            for flow in flows.iter().filter(|flow| flow.entries().len() > 1) {
                let terms =
                    flow.entries().iter().map(|(place, weight)| Some((*place, weight.to_i64()?.into())));
                let total = flow.dot(|place| self.initial[place as usize].into()).to_i64().map(i128::from);
                if let (Some(terms), Some(total)) = (terms.collect::<Option<Vec<(u32, i128)>>>(), total) {
                    self.remember(Inequality::new(terms.iter().map(|term| (term.0, -term.1)), -total));
                    self.remember(Inequality::new(terms, total));
                }
            }
            self.clear(0, effort)?;
            self.tighten(effort)?;
        }
        if self.solver.pairs.is_none() && self.initial.len() <= MAX_PLACES && steps > 0 {
            let pairs =
                self.growing_pairs.get_or_insert_with(|| Pairs::new(&self.initial, self.touches.len()));
            let grow =
                |effort: &mut Effort| pairs.complete(&self.touches, &self.is_dead, &self.ranges, effort);
            if effort.portion(steps, grow)?.is_some() {
                self.is_dead.iter_mut().enumerate().for_each(|(at, is_dead)| *is_dead |= !pairs.may_fire(at));
                for (place, range) in self.ranges.iter_mut().enumerate() {
                    range.cap(pairs.most(place));
                }
                self.solver.pairs = self.growing_pairs.take();
                self.tighten(effort)?;
            }
        }
        Ok(())
    }

    /// Keeps an inequality over places that every reachable marking satisfies, if there is room.
    pub fn remember(&mut self, invariant: Option<Inequality>) {
        if let Some(invariant) = invariant.filter(|new| (1..=self.spare_terms).contains(&new.terms.len()))
            && self.invariants.insert(invariant.clone())
        {
            self.spare_terms -= invariant.terms.len();
            self.unfiled.push(invariant);
        }
    }

    /// Keeps what an inequality from the simplex says of the places alone, now and for later questions.
    pub fn generalise(&mut self, proof: &Inequality) {
        let is_idle = |view: View| self.solver.is_given(Bound { view, least: 0 });
        let is_dead = |view: View| {
            self.members.get((view.variable() - self.places()) as usize).is_some_and(Vec::is_empty)
        };
        let (columns, terms): (Vec<(View, i64)>, _) =
            proof.terms.iter().partition(|term| self.simplex.is_column(term.0));
        if !columns.iter().all(|term| is_idle(term.0) && (term.0.sign() > 0 || is_dead(term.0))) {
            return;
        }
        let shorter = Inequality { terms, limit: proof.limit };
        let expanded = shorter.weights().flat_map(|(variable, weight)| {
            let terms = self.terms_of.get(&variable).cloned().unwrap_or_else(|| vec![(variable, 1)]);
            terms.into_iter().map(move |(place, factor)| (place, weight * i128::from(factor)))
        });
        self.remember(Inequality::new(expanded, proof.limit));
        self.solver.add_inequality(shorter);
    }

    /// The variable for a sum, which is at least `least` if that is given. `None` if its numbers are too large.
    pub fn sum(&mut self, terms: Sum, least: Option<i64>) -> Option<u32> {
        if let Some(&known) = self.sums.get(&terms).filter(|_| least.is_none()) {
            return Some(known);
        }
        terms.iter().all(|term| i128::from(term.1).abs() <= MAX_WEIGHT).then_some(())?;
        let (origin, weights) = self.simplex.combination(&terms);
        let small = |number: i128| Bound::new(View::of(0), number).map(|bound| bound.least);
        let entries = weights.iter().map(|&(column, weight)| Some((column, small(weight)?)));
        let (entries, origin) = (entries.collect::<Option<_>>()?, small(origin)?);
        let step = common_divisor(weights.iter().map(|entry| entry.1)) as i64;
        let variable = self.solver.variable(Lattice { origin, step });
        self.simplex.add_row(variable, origin, entries);
        let view = View::of(variable);
        if let Some(least) = least {
            self.solver.declare(Bound { view, least });
        } else {
            for view in [view, -view] {
                let most = if step == 0 {
                    Some((origin * view.sign()).into())
                } else {
                    self.most(&terms, view.sign())
                };
                most.and_then(|most| Bound::new(-view, -most))
                    .into_iter()
                    .for_each(|b| self.solver.declare(b));
            }
            for sign in [1, -1] {
                let difference = terms.iter().map(|term| (term.0, i128::from(term.1) * sign));
                let equation = Inequality::new(difference.chain([(variable, -sign)]), 0);
                self.solver.add_inequality(equation.expect("the weights are small"));
            }
            self.sums.insert(terms.clone(), variable);
        }
        self.terms_of.insert(variable, terms);
        Some(variable)
    }

    /// A bound on a sum times a sign, in which places that exclude one another count once.
    fn most(&self, terms: &Sum, sign: i64) -> Option<i128> {
        let share = |&(place, weight): &(u32, i64)| {
            let most = self.solver.most(View::signed(place, (weight * sign).into()))?;
            Some((i128::from(most) * i128::from(weight.abs()), place as usize))
        };
        let mut shares: Vec<_> = terms.iter().map(share).collect::<Option<_>>()?;
        shares.sort_by_key(|share| std::cmp::Reverse(share.0));
        // For each of the first cliques, the places that may be marked with one of it.
        let (mut total, mut cliques) = (0, Vec::<Vec<u64>>::new());
        for (share, place) in shares {
            let row = self.solver.pairs.as_ref().filter(|_| share > 0).map(|pairs| pairs.row(place));
            match row.zip(cliques.iter_mut().find(|beside| !has(beside, place))) {
                Some((row, beside)) => beside.iter_mut().zip(row).for_each(|(all, own)| *all |= own),
                None => {
                    total += share;
                    cliques.extend(row.filter(|_| cliques.len() < MAX_CLIQUES).map(<[_]>::to_vec));
                }
            }
        }
        Some(total)
    }
}

/// The effect and the transitions of each column.
fn columns(places: usize, touches: &[Vec<Touch>], is_dead: &[bool]) -> (Matrix, Vec<Vec<TransitionId>>) {
    let (mut effects, mut members) = (Matrix::new(places), Vec::new());
    let (mut known, mut is_reset) = (HashMap::default(), vec![false; places]);
    for transition in TransitionId::all(touches.len()).filter(|transition| !is_dead[transition.index()]) {
        let written = touches[transition.index()].iter().filter(|touch| touch.writes());
        let effect = |touch: &Touch| {
            (touch.place.0, touch.change - if touch.reset { touch.at_least as i64 } else { 0 }, touch.reset)
        };
        let key: Vec<_> = written.map(effect).collect();
        if !key.is_empty() {
            let column = *known.entry(key).or_insert_with_key(|key| {
                key.iter().for_each(|entry| is_reset[entry.0 as usize] |= entry.2);
                effects.push(key.iter().map(|entry| (entry.0, entry.1)));
                members.push(Vec::new());
                members.len() - 1
            });
            members[column].push(transition);
        }
    }
    (0..).zip(is_reset).filter(|place| place.1).for_each(|(place, _)| effects.push([(place, -1)]));
    (effects, members)
}
