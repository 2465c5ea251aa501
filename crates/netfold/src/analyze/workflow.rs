//! Where a process starts and ends, and whether it is sound.

use std::sync::Arc;
use std::time::Duration;

use netfold_explicit::behaviour::{Behaviour, Soundness};
use netfold_model::{Budget, Directory, Formula, Limit, Net, NetBuilder, PlaceId, Semantics, Tokens};
use netfold_portfolio::{Claim, Scheduler};
use netfold_structure::{NotWorkflow, Topology, Workflow};

use super::structure::some_names;
use super::{Analyzer, Finding, Verdict, replayed, shortcuts};
use crate::race::{Contender, claim, race};
use crate::{Error, Model, expanded};

/// How long the search, whose runs are the shortest, has the process to itself.
const HEAD_START: Duration = Duration::from_millis(100);

/// A workflow net, or any net whose file gives final markings.
pub(crate) struct Process {
    /// The net with one token on its source, if it does not start so already.
    pub restarted: Option<Net>,
    finals: Vec<Vec<Tokens>>,
}

impl Process {
    /// The file's final markings go with its initial marking, unless that is empty.
    pub fn new(net: &Net, workflow: Option<Workflow>) -> Option<Self> {
        let marking = |marked: &[(PlaceId, Tokens)]| {
            let mut marking = vec![0; net.places().len()];
            marked.iter().for_each(|&(place, tokens)| marking[place.index()] += tokens);
            marking
        };
        let mut finals: Vec<_> = net.final_markings.iter().map(|marked| marking(marked)).collect();
        let Some(Workflow { source, sink }) = workflow else {
            return (!finals.is_empty()).then_some(Self { restarted: None, finals });
        };
        let (start, initial) = (marking(&[(source, 1)]), net.initial());
        let keeps_start =
            initial == start || (!finals.is_empty() && initial.iter().any(|&tokens| tokens > 0));
        if finals.is_empty() {
            finals.push(marking(&[(sink, 1)]));
        }
        if keeps_start {
            return Some(Self { restarted: None, finals });
        }
        let mut builder = NetBuilder::from(net.clone());
        net.place_ids().for_each(|place| builder.place_mut(place).initial = start[place.index()]);
        Some(Self { restarted: Some(builder.build().ok()?), finals })
    }

    /// The process of a net, if it is one.
    pub fn of(net: &Net) -> Option<Self> {
        Self::new(net, Topology::new(net).workflow().ok())
    }

    /// The condition that a marking is final.
    pub fn has_ended(&self) -> Formula {
        Formula::Or(self.finals.iter().map(|end| shortcuts::is_exactly(end)).collect())
    }

    /// Searches the process, whose model is `net`.
    pub fn search(&self, net: &Net, budget: &Budget) -> Soundness {
        let explored = Behaviour::explore(self.restarted.as_ref().unwrap_or(net), budget);
        explored.map_or_else(Soundness::from, |behaviour| behaviour.soundness(&self.finals))
    }

    /// Like [`Self::search`], with the portfolio beside it if that takes a while. Unless `wants_all`, the first
    /// condition that fails is enough. Also gives the name of the one that answered.
    pub fn soundness(&self, net: &Net, wants_all: bool, budget: &Budget) -> (Soundness, &'static str) {
        let is_decided = |found: &Soundness| {
            let parts = [&found.can_complete, &found.proper, &found.no_dead];
            if wants_all {
                parts.iter().all(|part| part.verdict.is_ok())
            } else {
                found.sound.verdict.is_ok()
            }
        };
        let by_portfolio = |scheduler: &Scheduler, budget: &Budget| {
            let net = Arc::new(self.restarted.as_ref().unwrap_or(net).clone());
            shortcuts::soundness(&net, &self.finals, wants_all, scheduler, budget)
        };
        // On an unbounded net the search can end with a part undecided, where the portfolio would never end.
        let is_final = |found: &Soundness| is_decided(found) || !is_cut_short(found);
        let searching = Contender { run: |budget: &Budget| self.search(net, budget), wins: is_final };
        let claim = Claim { threads: budget.threads(), ..claim(3.0) };
        match race(budget, &claim, searching, HEAD_START, Contender { run: by_portfolio, wins: is_decided }) {
            (searched, Some(other)) if !is_decided(&searched) && other.sound.verdict.is_ok() => {
                (other, "portfolio")
            }
            (searched, _) => (searched, "explicit"),
        }
    }
}

fn is_cut_short(found: &Soundness) -> bool {
    [&found.can_complete, &found.proper, &found.no_dead]
        .iter()
        .any(|part| matches!(part.verdict, Err(Limit::Time | Limit::Memory)))
}

impl Model {
    /// Whether it is a place/transition net with one source and one sink, and every node on a path between them.
    pub fn is_workflow_net(&self) -> bool {
        self.as_net().is_some_and(|net| Topology::new(net).workflow().is_ok())
    }

    /// Whether every run can end, ends with nothing left over, and every transition can fire. A net that is no
    /// workflow net and has no final markings is not sound. Where the runs are none of this model, because it is
    /// typed or starts from another marking than its source, [`Verdict::restarted`] holds theirs.
    pub fn soundness(&self, budget: &Budget) -> Result<Verdict, Error> {
        self.require_untimed()?;
        let expanded = expanded(self, budget)?;
        let (net, workflow) = (expanded.net(), Topology::new(expanded.net()).workflow());
        let Some(process) = Process::new(net, workflow.clone().ok()) else {
            return Ok(Verdict::new("sound", describe(&workflow, &Directory::new(net))));
        };
        let finding = process.soundness(net, false, budget).0.sound;
        let finding = replayed(process.restarted.as_ref().unwrap_or(net), finding);
        let expansion = self.as_net().is_none().then(|| expanded.model().clone());
        Ok(Verdict {
            restarted: process.restarted.map(Model::from).or(expansion),
            ..Verdict::new("sound", finding)
        })
    }
}

impl Analyzer<'_> {
    pub(super) fn workflow_verdicts(&self) -> Vec<Verdict> {
        let (workflow, names) = (self.topology().workflow(), Directory::new(self.net));
        let mut verdicts = vec![Verdict::new("workflow", describe(&workflow, &names))];
        let prefix = if workflow.is_ok() { "wf_" } else { "" };
        let Some(process) = Process::new(self.net, workflow.ok()) else { return verdicts };
        let explored =
            self.behaviour.get().filter(|_| process.restarted.is_none()).and_then(|net| net.as_ref().ok());
        let known = explored
            .map(|behaviour| behaviour.soundness(&process.finals))
            .filter(|found| !is_cut_short(found));
        let Soundness { can_complete, proper, no_dead, sound } = known.unwrap_or_else(|| {
            process.soundness(self.net, true, &self.share(if self.listings().is_empty() { 1 } else { 2 })).0
        });
        let restarted = process.restarted.map(Model::from);
        let net = restarted.as_ref().and_then(|model| model.as_net()).unwrap_or(self.net);
        for (name, finding) in
            [("sound", sound), ("can_complete", can_complete), ("proper", proper), ("no_dead", no_dead)]
        {
            verdicts.push(Verdict {
                restarted: restarted.clone(),
                ..Verdict::new(format!("{prefix}{name}"), replayed(net, finding))
            });
        }
        verdicts
    }
}

fn describe(workflow: &Result<Workflow, NotWorkflow>, names: &Directory) -> Finding {
    let place = |&place: &PlaceId| names.show_place(place);
    let ends = |places: &[PlaceId], end: &str, arcs: &str| match places {
        [] => format!("it has no {end}, a place without {arcs}"),
        _ => {
            format!("it has several {end}s, places without {arcs}: {}", some_names(places.iter().map(place)))
        }
    };
    let reason = match workflow {
        Ok(Workflow { source, sink }) => {
            format!("every node is on a path from `{}` to `{}`", place(source), place(sink))
        }
        Err(NotWorkflow::Sources(places)) => ends(places, "source", "inputs"),
        Err(NotWorkflow::Sinks(places)) => ends(places, "sink", "outputs"),
        Err(NotWorkflow::Weighted(end, transition)) => {
            format!(
                "an arc between `{}` and `{}` weighs more than 1",
                place(end),
                names.show_transition(*transition)
            )
        }
        Err(NotWorkflow::OffPath(places, transitions)) => {
            let nodes: Vec<_> = places
                .iter()
                .map(place)
                .chain(transitions.iter().map(|&t| names.show_transition(t)))
                .collect();
            format!("no path from the source to the sink passes {}", some_names(nodes.into_iter()))
        }
    };
    Finding::new(workflow.is_ok(), reason)
}
