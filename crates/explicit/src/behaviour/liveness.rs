//! Deadlocks, liveness levels, reversibility and home states.

use netfold_kernel::graph::NODES_PER_POLL;
use netfold_model::{Ending, Limit, Trace, TransitionId};

use super::{Behaviour, Finding, Reach, homing};

/// What is known of a transition's liveness level: 0 if it never fires; 1 if it can; 2 if any number of times; 3 if
/// infinitely often in one run; 4 if again from every reachable marking.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Level {
    /// It has this level,
    pub at_least: u8,
    /// and none above this.
    pub at_most: u8,
}

impl Level {
    pub(super) fn exactly(level: u8) -> Self {
        Self { at_least: level, at_most: level }
    }
}

/// The markings that are reachable from every reachable marking.
#[derive(Clone, Debug, PartialEq)]
pub struct HomeStates {
    /// How many there are, if that is known.
    pub count: Option<u64>,
    /// Whether there is one.
    pub exist: Finding,
}

/// What the bottom components tell, or the rules that stand in for them.
pub(super) struct Liveness {
    pub levels: Vec<Level>,
    /// A transition that can fire, and a run after which it never can again.
    pub loss: Option<(TransitionId, Option<Trace>)>,
    /// Whether every marking leads back to the initial one, as shown without the components.
    is_reversible: bool,
    /// Why some level is not exact.
    pub limit: Option<Limit>,
}

impl Behaviour<'_> {
    /// Whether some reachable marking enables nothing.
    pub fn deadlock(&self) -> Finding {
        let found = |trace: Option<Trace>| {
            Finding::new(true, "this run ends in a marking that enables nothing")
                .with(trace.map(|run| run.ending(Ending::Dead)))
        };
        if let Some(node) = self.sample.dead_nodes().next() {
            return found(self.sample.run_to(node));
        }
        if let Some(trace) = &self.survey.deadlock {
            return found(Some(trace.clone()));
        }
        Finding::attempt(|| {
            let Some(cover) = self.coverability()? else {
                return Ok(Finding::new(
                    false,
                    format!("something is enabled in each of the {}", self.all_markings()),
                ));
            };
            match cover.graph().nodes().find(|&node| cover.graph().targets(node).is_empty()) {
                Some(node) => Ok(found(self.run_to(node))),
                None => self.never_dead(cover),
            }
        })
    }

    /// The level of each transition.
    pub fn levels(&self) -> &[Level] {
        &self.liveness().levels
    }

    /// Whether every transition can fire again from every reachable marking.
    pub fn live(&self) -> Finding {
        let Liveness { levels, loss, limit, .. } = self.liveness();
        let below = |level| {
            self.net.transition_ids().find(|t| levels[t.index()].at_most < level).map(|t| self.name(t))
        };
        if let Some(name) = below(1) {
            Finding::new(false, format!("`{name}` can never fire"))
        } else if let Some((lost, trace)) = loss {
            Finding::new(false, format!("after this run, `{}` can never fire", self.name(*lost)))
                .with(trace.clone())
        } else if let Some(name) = below(3) {
            Finding::new(false, format!("no run fires `{name}` infinitely often"))
        } else if let Some(limit) = limit.as_ref().filter(|_| levels.iter().any(|level| level.at_least < 4)) {
            limit.clone().into()
        } else {
            Finding::new(true, "every transition can fire again from every reachable marking")
        }
    }

    /// Whether the initial marking is reachable from every reachable marking.
    pub fn reversible(&self) -> Finding {
        let Liveness { levels, loss, is_reversible, .. } = self.liveness();
        let no_return = |trace| Finding::new(false, "after this run there is no way back").with(trace);
        Finding::attempt(|| match (self.coverability(), loss) {
            (Ok(None), _) if *is_reversible || self.components()?.count() == 1 => {
                Ok(Finding::new(true, "every reachable marking leads back to the initial one"))
            }
            (Ok(None), _) => {
                let components = self.components()?;
                Ok(no_return(
                    self.stored()?.run_until(|node| components.of(node) != components.of(0)).map(|run| run.0),
                ))
            }
            (_, Some((_, trace))) => Ok(no_return(trace.clone())),
            (cover, None) => {
                cover?;
                self.refute_reversibility(levels)
            }
        })
    }

    /// The home states.
    pub fn home_states(&self) -> HomeStates {
        let find = || {
            if self.coverability()?.is_some() {
                return Err(super::unbounded::undecided());
            }
            if self.liveness().is_reversible || self.components()?.count() == 1 {
                return Ok((self.survey.size.states, Finding::new(true, "all markings are home markings")));
            }
            let (stored, components, bottoms) = (self.stored()?, self.components()?, self.bottoms()?);
            let runs = bottoms
                .iter()
                .take(2)
                .filter_map(|&bottom| stored.run_until(|node| components.of(node) == bottom));
            let (count, reason) = match bottoms[..] {
                [only] => (
                    components.members(only).len(),
                    "this run ends in one, and the others are those that it leads to",
                ),
                _ => (0, "these two runs can never meet again"),
            };
            Ok((count as u64, Finding::new(count > 0, reason).with(runs.map(|run| run.0))))
        };
        find().map_or_else(
            |limit| HomeStates { count: None, exist: limit.into() },
            |(count, exist)| HomeStates { count: Some(count), exist },
        )
    }

    fn bottoms(&self) -> Result<Vec<u32>, Limit> {
        let graph = self.graph()?;
        Ok(self.components()?.bottoms(|node| graph.targets(node).iter().copied()))
    }

    fn liveness(&self) -> &Liveness {
        self.liveness.get_or_init(|| {
            let deadlock = self.deadlock();
            let is_dead = deadlock.verdict == Ok(true);
            let level =
                |&fires: &bool| Level { at_least: fires.into(), at_most: if is_dead { 3 } else { 4 } };
            let first_fired = self.sample.graph.labels(0).first().filter(|_| is_dead);
            let mut liveness = Liveness {
                levels: self.survey.fired.iter().map(level).collect(),
                loss: first_fired.map(|&transition| (transition, deadlock.traces.into_iter().next())),
                is_reversible: false,
                limit: None,
            };
            liveness.limit = self.refine(&mut liveness).err();
            liveness
        })
    }

    fn refine(&self, liveness: &mut Liveness) -> Result<(), Limit> {
        if let Reach::Bounded(space) = &self.reach {
            liveness
                .levels
                .iter_mut()
                .filter(|level| level.at_least == 0)
                .for_each(|level| level.at_most = 0);
            if !self.sample.is_complete()
                && self.survey.size.dead_states == 0
                && homing::all_return(space, &self.survey.hints)?
            {
                liveness.levels.iter_mut().for_each(|level| level.at_least = level.at_most);
                liveness.is_reversible = true;
                return Ok(());
            }
        }
        let (graph, components, cover) = (self.graph()?, self.components()?, self.coverability()?);
        let on_cycle = if cover.is_some() { 2 } else { 3 };
        let mut reached = vec![0; liveness.levels.len()];
        for node in graph.nodes() {
            if node % NODES_PER_POLL == NODES_PER_POLL - 1 {
                self.budget.check()?;
            }
            for (label, target) in graph.edges(node) {
                let level = if components.of(node) == components.of(target) { on_cycle } else { 1 };
                reached[label.index()] = level.max(reached[label.index()]);
            }
        }
        // For each transition, how many of the bottom components have it before one does not.
        let (bottoms, mut streaks) = (self.bottoms()?, vec![0; reached.len()]);
        for (streak, &bottom) in bottoms.iter().enumerate() {
            for label in components.members(bottom).iter().flat_map(|&node| graph.labels(node)) {
                streaks[label.index()] += usize::from(streaks[label.index()] == streak);
            }
        }
        for (transition, level) in self.net.transition_ids().zip(&mut liveness.levels) {
            let (reached, lacking) = (reached[transition.index()], bottoms.get(streaks[transition.index()]));
            *level = match lacking {
                None if cover.is_none() => Level::exactly(4),
                None => Level { at_least: 2, ..*level },
                Some(_) => Level { at_least: reached, at_most: if reached == 2 { 3 } else { reached } },
            };
            if let Some(&bottom) = lacking.filter(|_| reached > 0 && liveness.loss.is_none()) {
                let earliest = components.members(bottom).iter().min();
                liveness.loss = Some((transition, earliest.and_then(|&node| self.run_to(node))));
            }
        }
        cover.map_or(Ok(()), |cover| self.refine_unbounded(cover, liveness))
    }
}
