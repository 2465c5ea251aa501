//! Where a process starts and ends, and whether it is sound.

use netfold_explicit::behaviour::{Behaviour, Soundness};
use netfold_model::{Budget, Directory, Formula, Linear, Net, NetBuilder, PlaceId, Semantics, Tokens};
use netfold_structure::{NotWorkflow, Topology, Workflow};

use super::structure::some_names;
use super::{Analyzer, Finding, Verdict, replayed};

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
        let is_exactly = |marking: &Vec<Tokens>| {
            let marked = PlaceId::all(marking.len()).zip(marking).filter(|entry| *entry.1 > 0);
            let total = marking.iter().map(|&tokens| i128::from(tokens)).sum();
            let parts = marked.map(|(place, &tokens)| Formula::at_least(Linear::sum([place]), tokens.into()));
            Formula::And(
                parts.chain([Formula::at_most(Linear::sum(PlaceId::all(marking.len())), total)]).collect(),
            )
        };
        Formula::Or(self.finals.iter().map(is_exactly).collect())
    }

    /// Searches the process, whose model is `net`.
    pub fn soundness(&self, net: &Net, budget: &Budget) -> Soundness {
        let explored = Behaviour::explore(self.restarted.as_ref().unwrap_or(net), budget);
        explored.map_or_else(Soundness::from, |behaviour| behaviour.soundness(&self.finals))
    }
}

impl Analyzer<'_> {
    pub(super) fn workflow_verdicts(&self) -> Vec<Verdict> {
        let (workflow, names) = (self.topology().workflow(), Directory::new(self.net));
        let mut verdicts = vec![Verdict::new("workflow", describe(&workflow, &names))];
        let prefix = if workflow.is_ok() { "wf_" } else { "" };
        let Some(process) = Process::new(self.net, workflow.ok()) else { return verdicts };
        let Soundness { can_complete, proper, no_dead, sound } = match process.restarted {
            Some(_) => process.soundness(self.net, &self.share(2)),
            None => self
                .behaviour()
                .map_or_else(Soundness::from, |behaviour| behaviour.soundness(&process.finals)),
        };
        let restarted = process.restarted.map(crate::Model::from);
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
