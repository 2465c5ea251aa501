//! The textbook's analyses of a net, each with its reason. Those whose results can be very many are streamed.

mod export;
mod lists;
mod names;
mod shortcuts;
mod structure;
pub(crate) mod workflow;

use std::cell::OnceCell;
use std::time::Duration;

pub use export::{CoverGraph, marking_text};
pub use lists::{Item, Listing};
pub use names::Names;
use netfold_explicit::behaviour::Behaviour;
pub use netfold_explicit::behaviour::{Finding, Level, Size};
pub use netfold_explicit::coverability::Count;
use netfold_model::{Budget, Diagnostic, Extent, Limit, Net, Query, Tokens};
pub use netfold_structure::algebra::{Int, Vector};
pub use netfold_structure::{Class, Side, Witness};
use netfold_structure::{Incidence, Topology};

use crate::{Error, Expanded, Model, PropertySource};

/// A part of an [`AnalysisReport`], or the subject of [`Listing`]s.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Analysis {
    /// Boundedness, the bound of each place, and the size of the state space.
    Bounds,
    /// Whether a marking enables nothing.
    Deadlock,
    /// The level of each transition.
    Liveness,
    /// Reversibility and home states.
    Reversibility,
    /// Whether a firing can disable another transition.
    Persistence,
    /// Whether it is a workflow net, and sound.
    Soundness,
    /// The seven structural properties.
    Structure,
    /// The classes that the net is in.
    Classes,
    /// Bases of the flows.
    Flows,
    /// Liveness and safeness of a free-choice net, from its structure.
    FreeChoice,
    /// The cover set, and the sizes of the coverability graphs.
    Coverability,
    /// Bounded and unconditional fairness.
    Fairness,
    /// The synchronic distance of each pair of transitions.
    Distances,
    /// The incidence matrix.
    Matrix,
    /// The minimal semiflows.
    Semiflows,
    /// The minimal siphons.
    Siphons,
    /// The minimal traps.
    Traps,
}

impl Analysis {
    /// Each with its name. The first [`Self::DEFAULT_COUNT`] make the default report.
    pub const NAMED: [(&str, Self); 17] = [
        ("bounds", Self::Bounds),
        ("deadlock", Self::Deadlock),
        ("liveness", Self::Liveness),
        ("reversibility", Self::Reversibility),
        ("persistence", Self::Persistence),
        ("soundness", Self::Soundness),
        ("structure", Self::Structure),
        ("classes", Self::Classes),
        ("flows", Self::Flows),
        ("free-choice", Self::FreeChoice),
        ("coverability", Self::Coverability),
        ("fairness", Self::Fairness),
        ("distances", Self::Distances),
        ("matrix", Self::Matrix),
        ("semiflows", Self::Semiflows),
        ("siphons", Self::Siphons),
        ("traps", Self::Traps),
    ];

    /// The cost or the output of the later ones can explode.
    pub const DEFAULT_COUNT: usize = 9;

    fn searches(self) -> bool {
        use Analysis::*;
        matches!(
            self,
            Bounds
                | Deadlock
                | Liveness
                | Reversibility
                | Persistence
                | Soundness
                | Coverability
                | Fairness
                | Distances
        )
    }
}

/// What an [`Analyzer`] is asked.
#[derive(Clone, Debug)]
pub struct AnalyzeOptions {
    /// The analyses, in any order.
    pub analyses: Vec<Analysis>,
    /// Markings to reach, each a sum such as `2*p + q`.
    pub reach: Vec<String>,
    /// Markings to cover.
    pub cover: Vec<String>,
}

impl Default for AnalyzeOptions {
    fn default() -> Self {
        let analyses = Analysis::NAMED[..Analysis::DEFAULT_COUNT].iter().map(|named| named.1).collect();
        Self { analyses, reach: Vec::new(), cover: Vec::new() }
    }
}

/// The answer to one yes/no question.
#[derive(Clone, Debug)]
pub struct Verdict {
    /// The property, such as `live` or `reachable:p + q`.
    pub name: String,
    /// The answer, with its reason and its replayed runs.
    pub finding: Finding,
    /// False if the question makes no sense for this net. The finding's reason says why.
    pub applies: bool,
    /// The vector that shows a structural answer.
    pub witness: Option<Witness>,
    /// The net that the runs belong to, if it starts from another marking than the model.
    pub restarted: Option<Model>,
}

impl Verdict {
    fn new(name: impl Into<String>, finding: Finding) -> Self {
        Self { name: name.into(), finding, applies: true, witness: None, restarted: None }
    }

    fn inapplicable(name: &str, why: impl Into<String>) -> Self {
        Self { applies: false, ..Self::new(name, Limit::Other(why.into()).into()) }
    }
}

/// The results that have a modest size. What was not asked for is `None` or empty.
#[derive(Clone, Debug, Default)]
pub struct AnalysisReport {
    /// The behavioural answers.
    pub behaviour: Vec<Verdict>,
    /// The structural answers.
    pub structure: Vec<Verdict>,
    /// Whether it is a workflow net, and the conditions of soundness.
    pub workflow: Vec<Verdict>,
    /// The size of a bounded net's reachability graph.
    pub size: Option<Size>,
    /// The nodes and edges of an unbounded net's coverability graph, and of its extended one.
    pub cover_sizes: Option<Result<[(usize, usize); 2], Limit>>,
    /// The bound of each place.
    pub bounds: Option<Result<Vec<Extent>, Limit>>,
    /// The level of each transition.
    pub levels: Option<Vec<Level>>,
    /// The number of home states, where it is known.
    pub home_states: Option<u64>,
    /// The classes, unless the net has extensions for which they are not defined.
    pub classes: Option<Result<Vec<Class>, String>>,
    /// A basis of the flows over places, and one over transitions.
    pub flows: Vec<(Side, Result<Vec<Vector>, Limit>)>,
}

impl AnalysisReport {
    /// Whether no limit left any part open.
    pub fn is_complete(&self) -> bool {
        let mut verdicts = self.behaviour.iter().chain(&self.structure).chain(&self.workflow);
        verdicts.all(|verdict| !verdict.applies || verdict.finding.verdict.is_ok())
            && self.levels.iter().flatten().all(|level| level.at_least == level.at_most)
            && self.flows.iter().all(|flows| flows.1.is_ok())
            && !matches!(self.bounds, Some(Err(_)))
            && !matches!(self.cover_sizes, Some(Err(_)))
    }
}

/// Analyses one net. Under a time limit, each stage leaves some of the time to those after it.
///
/// ```
/// use netfold::analyze::{AnalyzeOptions, Analyzer};
/// use netfold::{Budget, LoadOptions, Model, expanded};
///
/// let model = Model::read("lamp.net", "pl off (1)\ntr up off -> on\ntr down on -> off".into(), &LoadOptions::default())?;
/// let (options, budget) = (AnalyzeOptions::default(), Budget::default());
/// let net = expanded(&model, &budget)?;
/// let report = Analyzer::new(&net, &options, &budget).report()?;
/// assert!(report.behaviour.iter().any(|verdict| verdict.name == "live" && verdict.finding.verdict == Ok(true)));
/// # Ok::<(), netfold::Error>(())
/// ```
pub struct Analyzer<'a> {
    model: &'a Model,
    net: &'a Net,
    options: &'a AnalyzeOptions,
    budget: &'a Budget,
    incidence: OnceCell<Incidence>,
    topology: OnceCell<Topology>,
    behaviour: OnceCell<Result<Behaviour<'a>, Limit>>,
}

impl<'a> Analyzer<'a> {
    /// Does no work yet. Results speak of the places and transitions of [`Expanded::net`].
    pub fn new(net: &'a Expanded<'_>, options: &'a AnalyzeOptions, budget: &'a Budget) -> Self {
        let (incidence, topology, behaviour) = Default::default();
        Self { model: net.model(), net: net.net(), options, budget, incidence, topology, behaviour }
    }

    /// Runs the chosen analyses, apart from their [`Self::listings`].
    pub fn report(&self) -> Result<AnalysisReport, Error> {
        let AnalyzeOptions { analyses, reach, cover } = self.options;
        let markings =
            reach.iter().chain(cover).map(|text| self.marking(text)).collect::<Result<Vec<_>, _>>()?;
        let searches = !markings.is_empty() || analyses.iter().any(|analysis| analysis.searches());
        if searches {
            self.model.require_untimed()?;
        }
        let mut report = AnalysisReport::default();
        self.report_structure(&mut report, &self.share(if searches { 2 } else { 1 }));
        let mut ask = |name: String, question: &dyn Fn(&Behaviour) -> Finding| {
            let finding = self.behaviour().map_or_else(Finding::from, question);
            report.behaviour.push(Verdict::new(name, replayed(self.net, finding)));
        };
        type Question = fn(&Behaviour) -> Finding;
        let questions: [(Analysis, &str, Question); 8] = [
            (Analysis::Bounds, "bounded", |net| net.bounded()),
            (Analysis::Deadlock, "deadlock", |net| net.deadlock()),
            (Analysis::Liveness, "live", |net| net.live()),
            (Analysis::Reversibility, "reversible", |net| net.reversible()),
            (Analysis::Reversibility, "has_home_state", |net| net.home_states().exist.clone()),
            (Analysis::Persistence, "persistent", |net| net.persistent()),
            (Analysis::Fairness, "b_fair", |net| net.fairness().bounded.clone()),
            (Analysis::Fairness, "unconditionally_fair", |net| net.fairness().unconditional.clone()),
        ];
        for (_, name, question) in questions.into_iter().filter(|question| self.wants(question.0)) {
            ask(name.to_owned(), &question);
        }
        for (text, marking) in reach.iter().zip(&markings) {
            ask(format!("reachable:{text}"), &|net| net.reachable(marking));
        }
        for (text, marking) in cover.iter().zip(&markings[reach.len()..]) {
            ask(format!("coverable:{text}"), &|net| net.coverable(marking));
        }
        self.report_numbers(&mut report);
        self.fill_in(&mut report);
        if self.wants(Analysis::Soundness) {
            report.workflow = self.workflow_verdicts();
        }
        Ok(report)
    }

    fn report_numbers(&self, report: &mut AnalysisReport) {
        let explored = |analysis| self.wants(analysis).then(|| self.behaviour());
        report.size = explored(Analysis::Bounds).and_then(|net| net.ok()?.size());
        report.bounds = explored(Analysis::Bounds).map(|net| net?.bounds());
        report.home_states = explored(Analysis::Reversibility).and_then(|net| net.ok()?.home_states().count);
        report.levels = explored(Analysis::Liveness).map(|net| match net {
            Ok(net) => net.levels().to_vec(),
            Err(_) => vec![Level { at_least: 0, at_most: 4 }; self.net.transitions().len()],
        });
        let cover = explored(Analysis::Coverability)
            .and_then(|net| net.and_then(Behaviour::coverability).transpose());
        report.cover_sizes = cover.map(|cover| {
            let (plain, extended) = (cover.clone()?.graph(), cover?.extended(&self.share(2))?.graph);
            Ok([plain, &extended].map(|graph| (graph.node_count(), graph.edge_count())))
        });
        let is_proof =
            |verdict: &Verdict| verdict.name == "structurally_bounded" && verdict.finding.verdict == Ok(true);
        if report.structure.iter().any(is_proof)
            && let Some(open) = report
                .behaviour
                .iter_mut()
                .find(|open| open.name == "bounded" && open.finding.verdict.is_err())
        {
            open.finding = Finding::new(true, "the net is structurally bounded");
        }
    }

    fn wants(&self, analysis: Analysis) -> bool {
        self.options.analyses.contains(&analysis)
    }

    /// The budget, with one of this many equal parts of the time that is left.
    fn share(&self, parts: usize) -> Budget {
        let budget = self.budget.clone();
        match budget.remaining() {
            Some(left) => budget.with_timeout(left / parts.max(1) as u32),
            None => budget,
        }
    }

    fn behaviour(&self) -> Result<&Behaviour<'a>, Limit> {
        let explore = || {
            let budget = self.share(if self.listings().is_empty() { 1 } else { 2 });
            // The rest is for what the search leaves open.
            let time = budget.remaining().map_or(Duration::MAX, |left| left.mul_f64(0.8));
            Behaviour::explore(self.net, &budget.with_timeout(time))
        };
        self.behaviour.get_or_init(explore).as_ref().map_err(Limit::clone)
    }

    fn incidence(&self) -> &Incidence {
        self.incidence.get_or_init(|| Incidence::new(self.net))
    }

    fn topology(&self) -> &Topology {
        self.topology.get_or_init(|| Topology::new(self.net))
    }

    /// Reads a marking, which is written like the sum in `bound(…)`.
    fn marking(&self, text: &str) -> Result<Vec<Tokens>, Error> {
        let mut marking = vec![0; self.net.places().len()];
        let refuse = |why: &str, help: Option<&str>| {
            let error = Diagnostic::new(format!("`{text}` is no marking: {why}"));
            Error::from(
                error.help(help.unwrap_or("write a sum of places such as `2*p + q`, or `0` for no tokens")),
            )
        };
        if text.trim() == "0" {
            return Ok(marking);
        }
        let read =
            self.model.properties(&[PropertySource::Text(format!("bound({text})"))]).map_err(|error| {
                match error {
                    Error::Input(errors) => refuse(&errors.0[0].message, errors.0[0].help.as_deref()),
                    other => other,
                }
            })?;
        let Query::Bound(sum) = &read[0].property.query else { return Err(refuse("it is no sum", None)) };
        for &(place, tokens) in sum.terms() {
            let tokens = Tokens::try_from(tokens).ok().filter(|&tokens| tokens <= netfold_model::MAX_TOKENS);
            marking[place.index()] =
                tokens.ok_or_else(|| refuse("a count is negative or too large", None))?;
        }
        Ok(marking)
    }
}

/// The finding, if the reference semantics agrees with its runs.
fn replayed(net: &Net, finding: Finding) -> Finding {
    match finding.traces.iter().find_map(|trace| trace.replay(net, |_| ()).err()) {
        Some(flaw) => {
            Limit::Other(format!("a fault in netfold: the witness fails its replay ({flaw})")).into()
        }
        None => finding,
    }
}
