//! Reasons why a solution of the state equation is no run: it empties a marked trap (Esparza and Melzer,
//! "Verification of Safety Properties Using Integer Programming", 2000), or none of some transitions that it
//! fires can be the first (Thierry-Mieg, "Structural Reductions Revisited", 2020).

use netfold_model::net::Touch;
use netfold_model::{PlaceId, TransitionId};

use super::Candidate;
use super::pairs::tokens_left;
use super::theory::Theory;
use crate::algebra::Matrix;
use crate::linear::bounds::Bound;
use crate::linear::revised::TOLERANCE;
use crate::{PlaceSet, Topology};

/// A place and a direction: more tokens than at the start, or fewer.
fn shift(place: PlaceId, is_up: bool) -> usize {
    2 * place.index() + usize::from(is_up)
}

/// The shifts that a transition can cause.
fn shifts(touches: &[Touch]) -> impl Iterator<Item = usize> + '_ {
    touches.iter().flat_map(|touch| {
        let down = touch.lowers().then_some(shift(touch.place, false));
        down.into_iter().chain((touch.change > 0).then_some(shift(touch.place, true)))
    })
}

impl Theory<'_> {
    fn is_used(&self, variable: u32) -> bool {
        self.simplex.values[variable as usize] > TOLERANCE
    }

    /// A place that the solution marks together with one that it excludes.
    pub(super) fn clashing_place(&self) -> Option<u32> {
        let pairs = self.solver.pairs.as_ref()?;
        let mut marked = (0..self.places()).filter(|&place| self.is_used(place));
        let is_open = |place: u32| !self.solver.holds(Bound::positive(place));
        marked.find(|&place| is_open(place) && pairs.excluded_by(place).any(|other| self.is_used(other)))
    }

    /// Small traps that are marked at the start and empty in the solution.
    pub(super) fn emptied_traps(&mut self) -> Vec<Vec<u32>> {
        let empty: Vec<_> = self.net.place_ids().filter(|place| !self.is_used(place.0)).collect();
        if empty.iter().all(|place| self.initial[place.index()] == 0) {
            return Vec::new();
        }
        let graph = self.trap_graph.get_or_insert_with(|| {
            let (mut inputs, mut outputs) =
                (Matrix::new(self.initial.len()), Matrix::new(self.initial.len()));
            for (touches, _) in self.touches.iter().zip(&self.is_dead).filter(|transition| !transition.1) {
                let emptied = touches.iter().filter(|touch| touch.writes() && tokens_left(touch) == 0);
                inputs.push(emptied.map(|touch| (touch.place.0, 1)));
                outputs.push(
                    touches.iter().filter(|touch| tokens_left(touch) > 0).map(|touch| (touch.place.0, 1)),
                );
            }
            Topology { consumers: inputs.transposed(), producers: outputs.transposed(), inputs, outputs }
        });
        let largest = graph.largest(PlaceSet::Trap, empty);
        // For each place of the largest trap, the last small one that it is in, counted from 1.
        let mut owners = vec![None; self.initial.len()];
        largest.iter().for_each(|place| owners[place.index()] = Some(0));
        let (mut traps, mut room) = (Vec::new(), largest.len());
        for seed in largest.iter().filter(|place| self.initial[place.index()] > 0) {
            if owners[seed.index()] != Some(0) || room == 0 {
                continue;
            }
            let (owner, mut trap, mut done) = (Some(traps.len() + 1), vec![seed.0], 0);
            owners[seed.index()] = owner;
            while let Some(&place) = trap.get(done) {
                done += 1;
                for transition in graph.consumers.columns(place) {
                    let outputs = graph.outputs.columns(transition).filter(|&p| owners[p as usize].is_some());
                    let cost = |&p: &u32| (owners[p as usize] != owner, graph.consumers.columns(p).len());
                    let next = outputs.min_by_key(cost).expect("the largest set is a trap");
                    if std::mem::replace(&mut owners[next as usize], owner) != owner {
                        trap.push(next);
                    }
                }
            }
            room = room.saturating_sub(trap.len());
            trap.sort_unstable();
            traps.push(trap);
        }
        traps
    }

    /// The shifts that must come before a transition's first firing.
    fn needs(&self, transition: TransitionId) -> impl Iterator<Item = usize> + '_ {
        let unmet =
            self.touches[transition.index()].iter().filter(|t| !t.admits(self.initial[t.place.index()]));
        unmet.map(|touch| shift(touch.place, self.initial[touch.place.index()] < touch.at_least))
    }

    fn fired_columns(&self) -> impl Iterator<Item = usize> + '_ {
        (0..self.members.len()).filter(|&column| self.is_used(self.firings(column)))
    }

    /// Which shifts the columns of the solution can bring about, one after another.
    fn possible_shifts(&self) -> Vec<bool> {
        let mut is_possible = vec![false; 2 * self.initial.len()];
        let mut waiting = foldhash::HashMap::<usize, Vec<TransitionId>>::default();
        let mut pending: Vec<_> =
            self.fired_columns().flat_map(|at| self.members[at].iter().copied()).collect();
        while let Some(transition) = pending.pop() {
            if let Some(need) = self.needs(transition).find(|&need| !is_possible[need]) {
                waiting.entry(need).or_default().push(transition);
                continue;
            }
            for shift in shifts(&self.touches[transition.index()]) {
                if !std::mem::replace(&mut is_possible[shift], true) {
                    pending.extend(waiting.remove(&shift).unwrap_or_default());
                }
            }
        }
        is_possible
    }

    /// If the solution fires transitions that all wait for one another: some columns of which none fires, unless
    /// one of some others does, which the solution leaves out.
    pub(super) fn missing_cause(&self) -> Option<(Vec<usize>, Vec<usize>)> {
        let is_possible = self.possible_shifts();
        let lacks = |transition: TransitionId| self.needs(transition).filter(|&need| !is_possible[need]);
        let is_stuck =
            |column: &usize| self.members[*column].iter().all(|&member| lacks(member).next().is_some());
        let stuck: Vec<_> = self.fired_columns().filter(is_stuck).collect();
        let first = *stuck.first()?;
        let mut causes = foldhash::HashMap::<usize, Vec<usize>>::default();
        for &column in &stuck {
            let touches = &self.touches[self.members[column].first()?.index()];
            shifts(touches).for_each(|shift| causes.entry(shift).or_default().push(column));
        }
        // A set of shifts that every column of the solution which causes one also waits for.
        let (mut is_awaited, mut pending) = (vec![false; is_possible.len()], vec![first]);
        while let Some(column) = pending.pop() {
            for &member in &self.members[column] {
                let need = lacks(member).max_by_key(|&need| is_awaited[need]).expect("the column is stuck");
                is_awaited[need] = true;
                pending.extend(causes.remove(&need).unwrap_or_default());
            }
        }
        let waits = |member: &TransitionId| self.needs(*member).any(|need| is_awaited[need]);
        let starts = |member: &TransitionId| {
            shifts(&self.touches[member.index()]).any(|shift| is_awaited[shift]) && !waits(member)
        };
        let starters: Vec<_> =
            (0..self.members.len()).filter(|&at| self.members[at].iter().any(starts)).collect();
        let waiters = stuck.into_iter().filter(|&column| self.members[column].iter().all(waits));
        starters.iter().all(|&at| !self.is_used(self.firings(at))).then(|| (waiters.collect(), starters))
    }

    /// The firings of the solution, rounded up.
    pub(super) fn candidate(&self) -> Candidate {
        let count =
            |column: usize| (self.simplex.values[self.firings(column) as usize] - TOLERANCE).ceil() as u64;
        Candidate {
            firings: self.fired_columns().map(|at| (self.members[at].clone(), count(at))).collect(),
            run: None,
        }
    }
}
