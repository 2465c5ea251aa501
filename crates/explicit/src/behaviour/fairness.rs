//! Bounded and unconditional fairness: what can go on while one transition is left out.

use netfold_kernel::graph::Components;
use netfold_model::{Ending, Limit, Trace, TransitionId};

use super::{Behaviour, Finding};

/// How evenly the transitions must fire.
#[derive(Clone, Debug, PartialEq)]
pub struct Fairness {
    /// Whether, of any two transitions, neither can fire without bound while the other does not fire.
    pub bounded: Finding,
    /// Whether every infinite run fires every transition infinitely often.
    pub unconditional: Finding,
}

impl Behaviour<'_> {
    /// The transitions that can fire any number of times while `starved` does not, ascending. Two transitions are
    /// bounded-fair when neither is in the other's list.
    pub fn starving(&self, starved: TransitionId) -> Result<Vec<TransitionId>, Limit> {
        let mut can_starve = vec![false; self.net.transitions().len()];
        self.cycles_without(starved)?.for_each(|(_, label, _)| can_starve[label.index()] = true);
        Ok(self.net.transition_ids().filter(|transition| can_starve[transition.index()]).collect())
    }

    /// The fairness of the whole net.
    pub fn fairness(&self) -> &Fairness {
        self.fairness.get_or_init(|| self.decide_fairness())
    }

    fn decide_fairness(&self) -> Fairness {
        let bounded = Finding::attempt(|| {
            for starved in self.net.transition_ids() {
                if let Some(edge) = self.cycles_without(starved)?.min_by_key(|edge| edge.0) {
                    let (busy, name) = (self.name(edge.1), self.name(starved));
                    let finding = Finding::new(
                        false,
                        format!("`{busy}` can fire any number of times while `{name}` does not"),
                    );
                    return Ok(finding.with(self.lasso(edge, starved)?));
                }
            }
            Ok(Finding::new(true, "no transition can fire without bound while another does not fire"))
        });
        let unconditional = Finding::attempt(|| {
            let cover = self.coverability()?;
            match (bounded.verdict.clone()?, cover) {
                (true, _) => {}
                (false, None) => return Ok(bounded.clone()),
                (false, Some(cover)) => {
                    for starved in self.net.transition_ids() {
                        if let Some(busy) =
                            cover.repeatable(Some(starved), &self.budget)?.iter().position(|&is| is)
                        {
                            let (busy, name) = (self.name(TransitionId::new(busy)), self.name(starved));
                            return Ok(Finding::new(
                                false,
                                format!("a run can fire `{busy}` for ever and leave out `{name}`"),
                            ));
                        }
                    }
                }
            }
            Ok(Finding::new(true, "every infinite run fires every transition infinitely often"))
        });
        Fairness { bounded, unconditional }
    }

    /// The source, label and target of each edge on a cycle that avoids a transition.
    fn cycles_without(
        &self,
        avoided: TransitionId,
    ) -> Result<impl Iterator<Item = (u32, TransitionId, u32)>, Limit> {
        let graph = self.graph()?;
        let edges = move |node| graph.edges(node).filter(move |edge| edge.0 != avoided);
        let components =
            Components::new(graph.node_count(), |node| edges(node).map(|edge| edge.1), &self.budget)?;
        let all =
            graph.nodes().flat_map(move |node| edges(node).map(move |(label, target)| (node, label, target)));
        Ok(all.filter(move |edge| components.of(edge.0) == components.of(edge.2)))
    }

    /// In a bounded net, a run that ends in such a cycle through this edge.
    fn lasso(
        &self,
        (source, label, target): (u32, TransitionId, u32),
        avoided: TransitionId,
    ) -> Result<Option<Trace>, Limit> {
        if self.coverability()?.is_some() {
            return Ok(None);
        }
        let back = self.graph()?.shortest_path(
            target,
            |_, label, _| label != avoided,
            |node| node == source,
            &self.budget,
        )?;
        Ok(self.run_to(source).zip(back).map(|(mut run, back)| {
            run.ending = Ending::Loop(run.steps.len());
            run.steps.push(label.into());
            run.steps.extend(back.into_iter().map(|edge| netfold_model::Step::from(edge.0)));
            run
        }))
    }
}
