//! The net as a bipartite graph.

use netfold_model::Net;

use crate::algebra::Matrix;

/// Which way arcs are followed.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Direction {
    Forward,
    Backward,
}

/// The neighbours of each node, with the weights of the arcs. A read arc counts as the self-loop that allows the
/// same runs; inhibitor and reset arcs are left out.
#[derive(Clone, Debug)]
pub struct Topology {
    /// For each transition, the places that it needs.
    pub inputs: Matrix,
    /// For each transition, the places that it leaves tokens on.
    pub outputs: Matrix,
    /// For each place, the transitions that need it.
    pub consumers: Matrix,
    /// For each place, the transitions that leave tokens on it.
    pub producers: Matrix,
}

impl Topology {
    /// The graph of a net.
    pub fn new(net: &Net) -> Self {
        let (mut inputs, mut outputs) = (Matrix::new(net.places().len()), Matrix::new(net.places().len()));
        for transition in net.transitions() {
            let kept = transition.reads.iter().map(|read| {
                let taken = transition.inputs.binary_search_by_key(&read.place, |arc| arc.place);
                let taken = taken.map_or(0, |at| transition.inputs[at].weight);
                (read.place.0, read.weight.saturating_sub(taken) as i64)
            });
            for (matrix, arcs) in [(&mut inputs, &transition.inputs), (&mut outputs, &transition.outputs)] {
                matrix.push(arcs.iter().map(|arc| (arc.place.0, arc.weight as i64)).chain(kept.clone()));
            }
        }
        Self { consumers: inputs.transposed(), producers: outputs.transposed(), inputs, outputs }
    }

    /// The transitions after each place, and the places after each transition.
    pub(crate) fn next(&self, direction: Direction) -> (&Matrix, &Matrix) {
        match direction {
            Direction::Forward => (&self.consumers, &self.outputs),
            Direction::Backward => (&self.producers, &self.inputs),
        }
    }

    /// Which places and which transitions the paths from a place reach.
    pub(crate) fn reach(&self, from: u32, direction: Direction) -> (Vec<bool>, Vec<bool>) {
        let (after_place, after_transition) = self.next(direction);
        let (mut places, mut transitions) =
            (vec![false; after_place.height()], vec![false; after_place.width()]);
        places[from as usize] = true;
        let mut pending = vec![from];
        while let Some(place) = pending.pop() {
            for transition in after_place.columns(place) {
                if !std::mem::replace(&mut transitions[transition as usize], true) {
                    let next = after_transition.columns(transition);
                    pending.extend(next.filter(|&next| !std::mem::replace(&mut places[next as usize], true)));
                }
            }
        }
        (places, transitions)
    }
}
