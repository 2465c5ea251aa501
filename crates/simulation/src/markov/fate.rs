//! Where a chain ends up, and how long it takes to get there.
//!
//! Probability flows through the strongly connected components in topological order. A component that can be
//! left is closed by one more state, which receives all that leaves and sends it back in. The time spent in a
//! state is then its stationary share over that of the new state, so one solver serves for everything.

use netfold_kernel::graph::Components;
use netfold_model::Limit;

use super::matrix::Matrix;
use super::stationary::Solver;

pub(super) struct Fate<'a> {
    chain: &'a Matrix,
    components: Components,
    /// The components that cannot be left, ascending.
    closed: Vec<u32>,
    /// Each state's index in the component at hand.
    local: Vec<u32>,
}

impl<'a> Fate<'a> {
    pub fn new(chain: &'a Matrix, solver: &Solver) -> Result<Self, Limit> {
        let components = Components::new(chain.size() as usize, |state| chain.columns(state), solver.budget)?;
        let closed = components.bottoms(|state| chain.columns(state));
        Ok(Self { chain, components, closed, local: vec![0; chain.size() as usize] })
    }

    /// The sets of states that cannot be left.
    pub fn closed_classes(&self) -> impl ExactSizeIterator<Item = &[u32]> {
        self.closed.iter().map(|&component| self.components.members(component))
    }

    /// The distribution that the chain tends to.
    pub fn limit(&mut self, start: &[f64], solver: &mut Solver) -> Result<Vec<f64>, Limit> {
        let arrivals = if self.closed.len() > 1 { Some(self.absorb(start, solver)?.0) } else { None };
        let mut limit = vec![0.0; start.len()];
        for component in self.closed.clone() {
            let members = self.enter(component);
            let shares = match members.len() {
                1 => vec![1.0],
                all if all == start.len() => solver.stationary(self.chain, false)?,
                _ => solver.stationary(&self.restricted(component, &members), false)?,
            };
            let mass = arrivals.as_ref().map_or(1.0, |into| members.iter().map(|&s| into[s as usize]).sum());
            members.iter().zip(shares).for_each(|(&state, share)| limit[state as usize] = mass * share);
        }
        Ok(limit)
    }

    /// The chance that each state is the first of its component, and the mean time until a closed one is met.
    pub fn absorb(&mut self, start: &[f64], solver: &mut Solver) -> Result<(Vec<f64>, f64), Limit> {
        let (mut arrivals, mut time) = (start.to_vec(), 0.0);
        for component in (0..self.components.count()).rev() {
            if self.closed.binary_search(&component).is_ok() {
                continue;
            }
            let members = self.enter(component);
            let mass: f64 = members.iter().map(|&state| arrivals[state as usize]).sum();
            let stays = match members[..] {
                _ if !mass.is_normal() => continue,
                [only] => vec![mass / self.chain.row_sum(only)],
                _ => {
                    let mut closed = self.restricted(component, &members);
                    let entries =
                        (0..).zip(&members).map(|(at, &state)| (at, arrivals[state as usize] / mass));
                    entries.filter(|entry| entry.1 > 0.0).for_each(|(at, chance)| closed.push(at, chance));
                    closed.close_row();
                    let shares = solver.stationary(&closed, true)?;
                    if shares[members.len()] < 1e-250 {
                        return Err(Limit::Other(
                            "some markings are left too seldom to compute with".to_owned(),
                        ));
                    }
                    shares.iter().map(|share| share / shares[members.len()] * mass).collect()
                }
            };
            for (&state, stay) in members.iter().zip(stays) {
                time += stay;
                for (target, rate) in
                    self.chain.row(state).filter(|edge| self.components.of(edge.0) != component)
                {
                    arrivals[target as usize] += stay * rate;
                }
            }
        }
        Ok((arrivals, time))
    }

    /// Numbers the states of a component in breadth-first order, which keeps its matrix narrow.
    fn enter(&mut self, component: u32) -> Vec<u32> {
        let mut members = self.components.members(component).to_vec();
        members.sort_unstable();
        (0..).zip(&members).for_each(|(at, &state)| self.local[state as usize] = at);
        members
    }

    /// The rows of a component, with every edge that leaves it led to the state after its last.
    fn restricted(&self, component: u32, members: &[u32]) -> Matrix {
        let mut matrix = Matrix::default();
        for &state in members {
            for (target, rate) in self.chain.row(state) {
                let stays = self.components.of(target) == component;
                matrix.push(if stays { self.local[target as usize] } else { members.len() as u32 }, rate);
            }
            matrix.close_row();
        }
        matrix
    }
}
