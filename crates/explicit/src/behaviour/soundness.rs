//! Soundness (van der Aalst, "Verification of workflow nets", 1997), towards any given final markings.

use netfold_model::{Ending, Limit, Tokens, Trace};

use super::unbounded::undecided;
use super::{Behaviour, Finding};
use crate::coverability::{OMEGA, covers};

/// Whether a process always ends well.
#[derive(Clone, Debug, PartialEq)]
pub struct Soundness {
    /// A final marking is reachable from every reachable marking.
    pub can_complete: Finding,
    /// A reachable marking that has the tokens of a final one is final.
    pub proper: Finding,
    /// Every transition can fire.
    pub no_dead: Finding,
    /// All three.
    pub sound: Finding,
}

impl Soundness {
    /// Soundness, from its three conditions.
    pub fn new(can_complete: Finding, proper: Finding, no_dead: Finding) -> Self {
        let parts = [&proper, &can_complete, &no_dead];
        let failing = parts.iter().find(|part| part.verdict == Ok(false));
        let sound = match failing.or(parts.iter().find(|part| part.verdict.is_err())) {
            Some(&part) => part.clone(),
            None => Finding::new(
                true,
                "every run can end, ends with nothing left over, and every transition can fire",
            ),
        };
        Self { can_complete, proper, no_dead, sound }
    }
}

impl From<Limit> for Soundness {
    fn from(limit: Limit) -> Self {
        let open = Finding::from(limit);
        Self { can_complete: open.clone(), proper: open.clone(), no_dead: open.clone(), sound: open }
    }
}

impl Behaviour<'_> {
    /// Whether the net, from its initial marking, is sound with these final markings.
    pub fn soundness(&self, finals: &[Vec<Tokens>]) -> Soundness {
        let proper = Finding::attempt(|| self.completes_properly(finals));
        let can_complete = Finding::attempt(|| self.can_complete(finals, &proper));
        let no_dead = Finding::attempt(|| {
            let mut fires = self.survey.fired.clone();
            if fires.contains(&false)
                && let Some(cover) = self.coverability()?
            {
                cover
                    .graph()
                    .nodes()
                    .flat_map(|node| cover.graph().labels(node))
                    .for_each(|label| fires[label.index()] = true);
            }
            Ok(match self.net.transition_ids().find(|transition| !fires[transition.index()]) {
                Some(dead) => Finding::new(false, format!("`{}` can never fire", self.name(dead))),
                None => Finding::new(true, "every transition can fire"),
            })
        });
        Soundness::new(can_complete, proper, no_dead)
    }

    fn completes_properly(&self, finals: &[Vec<Tokens>]) -> Result<Finding, Limit> {
        let exceeded = |marking: &[Tokens]| {
            let mut covered =
                finals.iter().filter(|end| end.iter().any(|&tokens| tokens > 0) && covers(marking, end));
            covered.next().filter(|_| finals.iter().all(|end| end != marking))
        };
        let improper =
            |trace| Ok(Finding::new(false, "this run reaches the end with tokens left over").with(trace));
        if let Some(trace) = self.find_marking(|marking| exceeded(marking).is_some())? {
            return improper(Some(trace));
        }
        if let Some(cover) = self.coverability()?
            && let Some(node) = cover.graph().nodes().find(|&node| exceeded(cover.marking(node)).is_some())
        {
            let beyond = |(place, &tokens): (usize, &Tokens)| {
                if tokens == OMEGA { finals.iter().map(|end| end[place] + 1).max().unwrap_or(0) } else { 0 }
            };
            return improper(
                cover.run_to(node, &cover.marking(node).iter().enumerate().map(beyond).collect::<Vec<_>>()),
            );
        }
        Ok(Finding::new(true, "no run reaches the end with tokens left over"))
    }

    fn can_complete(&self, finals: &[Vec<Tokens>], proper: &Finding) -> Result<Finding, Limit> {
        let stuck = |trace: Option<Trace>| {
            Finding::new(false, "this run gets stuck short of the final marking")
                .with(trace.map(|run| run.ending(Ending::Dead)))
        };
        let stored = if self.size().is_some() { self.stored()? } else { &self.sample };
        let mut pending = stored.select(|marking| finals.iter().any(|end| end == marking))?;
        let dead: Vec<_> = stored.dead_nodes().filter(|node| pending.binary_search(node).is_err()).collect();
        if !dead.is_empty() {
            return Ok(stuck(stored.run_into(&dead)));
        }
        if self.coverability()?.is_some() {
            return self.never_completes(finals, proper);
        }
        let (backwards, mut completes) =
            (stored.graph.reversed(&self.budget)?, vec![false; stored.graph.node_count()]);
        while let Some(node) = pending.pop() {
            if !std::mem::replace(&mut completes[node as usize], true) {
                pending.extend(backwards.targets(node).iter().filter(|&&source| !completes[source as usize]));
            }
        }
        Ok(match stored.run_until(|node| !completes[node as usize]) {
            Some((run, _)) => {
                Finding::new(false, "after this run the final marking cannot be reached").with([run])
            }
            None => Finding::new(true, "the final marking can be reached from every reachable marking"),
        })
    }

    /// In an unbounded net, a marking that can complete lies below others that then end with tokens left over.
    fn never_completes(&self, finals: &[Vec<Tokens>], proper: &Finding) -> Result<Finding, Limit> {
        let marked =
            |end: &[Tokens]| self.net.place_ids().filter(|place| end[place.index()] > 0).collect::<Vec<_>>();
        // Left-over tokens stay if one on the sink is the only end, and every firing leaves a token somewhere.
        let leftovers_stay = matches!(finals, [end] if end.iter().sum::<Tokens>() == 1
        && self.net.transitions().iter().all(|transition| {
            !transition.outputs.is_empty()
                && transition.resets.is_empty()
                && transition.inputs.iter().all(|arc| end[arc.place.index()] == 0)
        }));
        match proper.verdict.clone()? {
            true if finals.iter().all(|end| !marked(end).is_empty()) => {
                let reason = "this run adds tokens for ever, and after enough rounds the final marking cannot be reached";
                Ok(Finding::new(false, reason).with(self.bounded().traces))
            }
            false if leftovers_stay => Ok(proper.clone()),
            _ => Err(undecided()),
        }
    }
}
