//! The graph of a state space.

use netfold_model::Limit;

use super::Graph;
use crate::{Batch, Space, StateId};

/// The states that a thread expands before its edges are appended, and in one call.
const PIECE: usize = 1 << 14;
const BATCH: usize = 128;

impl Graph {
    /// The graph of a complete space that has about this many edges. Nodes are in the order of [`Space::ids`].
    pub fn of_space(space: &Space, edges: u64) -> Result<Self, Limit> {
        let (budget, states) = (space.budget(), space.count() as usize);
        budget.admit((edges as usize).saturating_add(states).saturating_mul(8))?;
        let (mut graph, number) = (Self::default(), space.dense_numbering());
        graph.starts.reserve_exact(states);
        graph.targets.reserve_exact(edges as usize);
        graph.labels.reserve_exact(edges as usize);
        let mut ids = space.ids().into_iter().flatten().map(StateId).peekable();
        let threads = budget.threads().min(states.div_ceil(PIECE));
        let mut workers: Vec<_> = (0..threads).map(|_| (space.explorer(), Self::default())).collect();
        while ids.peek().is_some() {
            std::thread::scope(|scope| {
                let running = workers.iter_mut().map(|(explorer, piece)| {
                    let (ids, number) = (ids.by_ref().take(PIECE).collect::<Vec<_>>(), &number);
                    scope.spawn(move || {
                        for ids in ids.chunks(BATCH) {
                            piece.push_batch(&explorer.expand(ids)?, number);
                        }
                        Ok(piece)
                    })
                });
                running.collect::<Vec<_>>().into_iter().try_for_each(|thread| {
                    thread.join().expect("expanding states does not panic").map(|piece| graph.append(piece))
                })
            })?;
        }
        Ok(graph)
    }

    /// Adds a node for each state of a batch. `number` gives the node of a target.
    pub fn push_batch(&mut self, batch: &Batch, number: impl Fn(StateId) -> u32) {
        let offset = self.targets.len();
        self.starts.extend(batch.successors.ends.iter().map(|&end| offset + end as usize));
        self.targets.extend(batch.targets.iter().map(|&target| number(target)));
        self.labels.extend_from_slice(&batch.successors.transitions);
    }

    /// Moves the nodes of another graph to the end of this one, with their targets unchanged.
    fn append(&mut self, piece: &mut Self) {
        let offset = self.targets.len();
        self.starts.extend(piece.starts.drain(1..).map(|end| offset + end));
        self.targets.append(&mut piece.targets);
        self.labels.append(&mut piece.labels);
    }
}
