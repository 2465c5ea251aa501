//! The commands that generate states: `breadth`, `depth`, formulas and anonymous transitions.

use std::collections::VecDeque;
use std::sync::Arc;

use netfold_kernel::{Incident, Interpreted};
use netfold_languages::pn::script::Subject;
use netfold_model::typed::{Marking, Problem, Transition, TypedNet};
use netfold_model::{Limit, Outcome, Query, Trace};

use super::graph::Grower;
use super::showing::{self, counted};
use super::{Output, Run};
use crate::findings::{FindingKind, Observed};
use crate::model::Kind;
use crate::{CheckOptions, Error, Model, StatesOptions, Storage, findings};

/// The states that a breadth-first search expands at once.
const BATCH: usize = 128;

/// Prints the lines for the incidents of some states.
fn report(
    incidents: &[Incident],
    grower: &mut Grower<'_>,
    net: &TypedNet,
    reference: &Interpreted,
    out: &mut dyn FnMut(Output),
) {
    for same in incidents.chunk_by(|a, b| a.source == b.source) {
        let state = same[0].source;
        for Observed { kind, problem, is_fatal, .. } in findings::problems(reference, &grower.marking(state))
        {
            out(Output::Text(&match (&problem, kind, is_fatal) {
                (Problem::Error(Some(step), _), ..) => {
                    format!("@{state}:{:?}:firing:", net.transition(step.transition).name.id)
                }
                (_, FindingKind::Deadlock, true) => format!("fatal deadlock state @{state}"),
                (_, FindingKind::Deadlock, false) => format!("deadlock state @{state}"),
                (.., true) => format!("fatally rejected state @{state}"),
                (.., false) => format!("rejected state @{state}"),
            }));
            if let Problem::Error(..) = problem {
                out(Output::Problem(&problem.explain(net)));
            }
        }
    }
}

impl Run<'_> {
    /// Generates the edges out of a state, unless it has them.
    pub(super) fn process(&mut self, state: u32) -> Result<(), Error> {
        let (net, reference) = (self.model.graph.net.clone(), self.model.graph.reference.clone());
        let result = self.model.graph.grow(|grower| {
            grower.process(&[state]).map(|incidents| report(&incidents, grower, &net, &reference, self.out))
        });
        self.report_subnets();
        Ok(result?)
    }

    fn report_subnets(&mut self) {
        let Some(modular) = &self.model.modular else { return };
        let problems = &modular.lock().expect("no search is under way").problems;
        for local in &problems[std::mem::replace(&mut self.model.reported, problems.len())..] {
            if let Problem::Rejected(_) | Problem::Deadlock(_) = local.problem {
                let what = if let Problem::Rejected(_) = local.problem { "rejected" } else { "deadlock" };
                (self.out)(Output::Text(&format!("{what} state in a subnet")));
                self.model.subnet_errors += 1;
            }
            (self.out)(Output::Problem(&local.problem.explain(&self.model.graph.net)));
        }
    }

    pub(super) fn search(&mut self, from: u32, is_depth_first: bool) -> Result<(), Error> {
        if let Some(connection) = &self.settings.connection {
            return self.count_together(connection, from);
        }
        if self.settings.is_graphless && from == 0 && self.count_quickly()? {
            return Ok(());
        }
        let (net, reference) = (self.model.graph.net.clone(), self.model.graph.reference.clone());
        let (tolerance, interval) = (self.settings.tolerance, self.settings.edge_interval as usize);
        let is_stepwise =
            is_depth_first || tolerance > 0 || interval > 0 || self.model.graph.may_end_search();
        let result = self.model.graph.grow(|grower| -> Result<(), Limit> {
            let (mut pending, mut is_seen) = (VecDeque::from([from]), vec![false; grower.nodes.len()]);
            let (mut states, mut failures) = (Vec::new(), 0);
            is_seen[from as usize] = true;
            while !pending.is_empty() && (tolerance == 0 || failures < tolerance) {
                self.budget.check()?;
                states.clear();
                match is_depth_first {
                    true => states.extend(pending.pop_back()),
                    false => {
                        states.extend(pending.drain(..pending.len().min(if is_stepwise { 1 } else { BATCH })))
                    }
                }
                let before = grower.edge_count();
                let incidents = grower.process(&states)?;
                report(&incidents, grower, &net, &reference, self.out);
                failures += incidents.len() as u64;
                if incidents.iter().any(|incident| incident.is_fatal) {
                    break;
                }
                is_seen.resize(grower.nodes.len(), false);
                let targets = states.iter().flat_map(|&state| grower.successors(state));
                pending.extend(
                    targets.filter(|&&target| !std::mem::replace(&mut is_seen[target as usize], true)),
                );
                if interval > 0 && grower.edge_count() / interval > before / interval {
                    let (states, edges) = (grower.nodes.len(), grower.edge_count());
                    (self.out)(Output::Text(&format!(
                        "{states} states, {edges} arcs, {} pending",
                        pending.len()
                    )));
                }
            }
            Ok(())
        });
        self.model.partition = None;
        self.report_subnets();
        // The limit comes first, so that nobody takes the counts for final.
        if let Err(limit) = result {
            (self.out)(Output::Problem(&netfold_model::Diagnostic::new(format!(
                "the search is incomplete: {limit}"
            ))));
        }
        self.stats();
        Ok(())
    }

    /// Counts on all cores and without edges, and says whether that was all there is to tell.
    fn count_quickly(&mut self) -> Result<bool, Error> {
        let (net, settings) = (self.model.graph.net.clone(), self.settings);
        let wants_more = settings.tolerance > 0 || settings.edge_interval > 0 || self.model.lsts.is_some();
        if wants_more || self.model.modular.is_some() || !net.enabledness.is_empty() {
            return Ok(false);
        }
        let options = StatesOptions {
            storage: Storage { lossy: settings.lossy, ..Storage::default() },
            ..StatesOptions::default()
        };
        let space = crate::states(&Model::new(Kind::Typed(net)), &options, self.budget)?;
        if !space.findings.is_empty() {
            return Ok(false);
        }
        if space.pump.is_some() {
            return Err(Error::usage("the net is unbounded: it has infinitely many states"));
        }
        match space.limit {
            Some(limit) if space.miss_chance.is_some() => {
                self.say(format!("the search is incomplete: {limit}"))
            }
            limit => limit.map_or(Ok(()), Err)?,
        }
        self.say(self.size(space.states, 0, space.edges));
        Ok(true)
    }

    pub(super) fn size(
        &self,
        states: impl std::fmt::Display,
        errors: u64,
        edges: impl std::fmt::Display,
    ) -> String {
        let model = &self.model;
        let errors =
            if errors > 0 { format!("{}, ", counted(errors as usize, "error")) } else { String::new() };
        format!(
            "{:?}{}: {states} states ({} bytes), {errors}{edges} arcs",
            model.origin.path,
            model.subnet_path(),
            model.graph.state_bytes()
        )
    }

    pub(super) fn stats(&mut self) {
        let graph = &self.model.graph;
        let (states, edges) = if self.settings.is_graphless { graph.rejections() } else { (0, 0) };
        let mut line = self.size(
            graph.nodes.len() - states,
            graph.errors() + self.model.subnet_errors,
            graph.edge_count() - edges,
        );
        if let Some(partition) = &self.model.partition {
            line += &partition.summary();
        }
        if !graph.disabled_sets.is_empty() {
            let sets: Vec<_> = graph.disabled_sets.iter().map(usize::to_string).collect();
            line += &format!("\ndisabled enabledness sets:{}", sets.join(","));
        }
        self.say(line);
    }

    pub(super) fn eval(&mut self, state: u32, subject: Subject) -> Result<(), Error> {
        let marking = self.model.graph.reader().marking(state);
        match subject {
            Subject::Formula(query) => self.verify(state, marking, query),
            subject => {
                showing::evaluate(&self.model.graph.net, &subject, &marking).map(|text| self.say(text))
            }
        }
    }

    /// Decides a formula on the flat net, started in a state.
    fn verify(&mut self, state: u32, marking: Marking, query: Query) -> Result<(), Error> {
        let mut net = self.model.graph.net.clone();
        if state != 0 {
            Arc::make_mut(&mut net)
                .places
                .iter_mut()
                .zip(marking)
                .for_each(|(place, tokens)| place.initial = tokens);
        }
        let lossy = self.settings.lossy.filter(|_| netfold_explicit::reach::accepts(&query));
        let options =
            CheckOptions { storage: Storage { lossy, ..Storage::default() }, ..CheckOptions::default() };
        let (model, asked) = (Model::new(Kind::Typed(net.clone())), [crate::properties::stated("", query)]);
        let mut report = crate::check(&model, &asked, &options, self.budget)?;
        report.findings.iter().for_each(|finding| (self.out)(Output::Problem(&finding.diagnostic)));
        let (answer, origin) = (report.results.remove(0).answer, self.origin.clone());
        match (answer.outcome, answer.trace) {
            (Outcome::Unknown(limit), _) => return Err(limit.into()),
            (Outcome::Verdict(false), Some(trace)) => {
                self.say(format!("{origin}counterexample path:"));
                self.show_run(state, &net, &trace)?;
            }
            (Outcome::Verdict(false), None) => self.say(format!("{origin}property does not hold")),
            _ => self.say(format!("{origin}property holds")),
        }
        self.stats();
        Ok(())
    }

    fn show_run(&mut self, mut state: u32, net: &TypedNet, trace: &Trace) -> Result<(), Error> {
        if self.model.modular.is_some() {
            let (mut steps, mut lines) = (trace.steps.iter(), Vec::new());
            let replayed = trace.replay(net, |marking| {
                lines.push(format!("state (\n{})", self.places(marking)));
                lines.extend(steps.next().map(|step| showing::step(net, step, "->")));
            });
            return replayed.map(|_| self.say(lines.join("\n"))).map_err(|error| Error::usage(error.reason));
        }
        let (start, mut edges) = (state, Vec::new());
        for step in &trace.steps {
            self.process(state)?;
            let (graph, mut reader) = (&self.model.graph, self.model.graph.reader());
            let edge =
                graph.edges_from(state).find(|&edge| reader.step(edge).is_ok_and(|found| found == *step));
            edges.push(edge.expect("a replayed step is an edge"));
            state = graph.target(edges[edges.len() - 1]);
        }
        self.process(state)?;
        self.show_path(start, &edges)
    }

    /// Adds and shows the markings that a transition of the user's own leads to.
    pub(super) fn fire(&mut self, state: u32, transition: Transition) -> Result<(), Error> {
        let net = TypedNet {
            places: self.model.graph.net.places.clone(),
            transitions: vec![transition],
            ..TypedNet::default()
        };
        let (mut markings, marking) = (Vec::new(), self.model.graph.reader().marking(state));
        for instance in net.instances(&marking) {
            match instance.result {
                Ok(marking) => markings.push(marking),
                Err(error) => (self.out)(Output::Problem(&net.explain(Some(&instance.step), &error))),
            }
        }
        let states = self.model.graph.add(&markings)?;
        self.show_states(&states)
    }
}
