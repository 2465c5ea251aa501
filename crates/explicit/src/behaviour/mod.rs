//! The behavioural properties of Murata's "Petri Nets: Properties, Analysis and Applications" (1989), and the
//! soundness of workflow nets.
//!
//! One search tells whether the net is bounded. If so every property is decided, and the edges are stored only when
//! a question needs them. If not, the coverability graph decides some properties, and sound rules decide what they
//! can of the others. A sample of the first markings gives short witnesses, also when a limit ends the search.

mod distances;
mod fairness;
mod homing;
mod liveness;
mod markings;
mod soundness;
mod stored;
mod survey;
mod unbounded;

use std::cell::OnceCell;
use std::sync::Arc;

pub use distances::Distances;
pub use fairness::Fairness;
pub use liveness::{HomeStates, Level};
use netfold_kernel::graph::{Components, Graph};
use netfold_kernel::{Space, net_system};
use netfold_model::{Budget, Directory, Extent, Limit, Net, Trace, TransitionId};
pub use soundness::Soundness;

use crate::coverability::{Coverability, OMEGA};
use liveness::Liveness;
use stored::Stored;
use survey::Survey;

/// The answer to a yes/no question, and why.
#[derive(Clone, Debug, PartialEq)]
pub struct Finding {
    /// The answer, or what kept it from being found.
    pub verdict: Result<bool, Limit>,
    /// Why it is so, as a clause in the user's names. It may speak of the runs.
    pub reason: String,
    /// The runs that show it.
    pub traces: Vec<Trace>,
}

impl Finding {
    /// A known answer.
    pub fn new(verdict: bool, reason: impl Into<String>) -> Self {
        Self { verdict: Ok(verdict), reason: reason.into(), traces: Vec::new() }
    }

    fn with(mut self, traces: impl IntoIterator<Item = Trace>) -> Self {
        self.traces.extend(traces);
        self
    }

    /// The finding of a computation that a limit may end.
    pub fn attempt(find: impl FnOnce() -> Result<Self, Limit>) -> Self {
        find().unwrap_or_else(Self::from)
    }
}

impl From<Limit> for Finding {
    fn from(limit: Limit) -> Self {
        Self { reason: limit.to_string(), verdict: Err(limit), traces: Vec::new() }
    }
}

/// The size of a reachability graph.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Size {
    /// The reachable markings.
    pub states: u64,
    /// One for each marking and transition that may fire in it.
    pub edges: u64,
    /// The markings in which nothing is enabled.
    pub dead_states: u64,
}

/// How the search ended.
enum Reach<'a> {
    Bounded(Arc<Space>),
    Unbounded(Trace, Box<Result<Coverability<'a>, Limit>>),
    Unknown(Limit),
}

/// An explored net, which answers questions about its behaviour. Time is ignored.
pub struct Behaviour<'a> {
    net: &'a Net,
    budget: Budget,
    names: Directory<'a>,
    sample: Stored,
    survey: Survey,
    reach: Reach<'a>,
    stored: OnceCell<Result<Stored, Limit>>,
    components: OnceCell<Result<Components, Limit>>,
    liveness: OnceCell<Liveness>,
    fairness: OnceCell<Fairness>,
}

fn borrow<T>(result: &Result<T, Limit>) -> Result<&T, Limit> {
    result.as_ref().map_err(Limit::clone)
}

impl<'a> Behaviour<'a> {
    /// Searches the net's markings. It fails only if a limit is reached at the very start.
    pub fn explore(net: &'a Net, budget: &Budget) -> Result<Self, Limit> {
        Self::with_sample(net, stored::SAMPLE, budget)
    }

    /// Like [`Self::explore`], with this many markings and their successors as the sample. Tests lower it, so that
    /// small nets take the paths of large ones.
    #[doc(hidden)]
    pub fn with_sample(net: &'a Net, markings: u32, budget: &Budget) -> Result<Self, Limit> {
        let system = net_system(net, budget)?;
        let mut survey = Survey::new(net);
        let sample = Stored::sample(Space::new(system, budget)?, markings, &mut survey)?;
        let reach = if sample.is_complete() {
            Reach::Bounded(sample.space.clone())
        } else {
            survey.complete(net, sample.space.system(), budget)
        };
        let (stored, components, liveness, fairness) = Default::default();
        Ok(Self {
            net,
            budget: budget.clone(),
            names: Directory::new(net),
            sample,
            survey,
            reach,
            stored,
            components,
            liveness,
            fairness,
        })
    }

    /// Whether every place has a bound.
    pub fn bounded(&self) -> Finding {
        match &self.reach {
            Reach::Bounded(_) => Finding::new(true, format!("the net has {}", self.all_markings())),
            Reach::Unbounded(pump, _) => {
                Finding::new(false, "this run can repeat its end for ever, and adds tokens each time")
                    .with([pump.clone()])
            }
            Reach::Unknown(limit) => limit.clone().into(),
        }
    }

    /// The most tokens on each place.
    pub fn bounds(&self) -> Result<Vec<Extent>, Limit> {
        let mut peaks = self.survey.peaks.clone();
        if let Some(cover) = self.coverability()? {
            for node in cover.graph().nodes() {
                peaks
                    .iter_mut()
                    .zip(cover.marking(node))
                    .for_each(|(peak, &tokens)| *peak = tokens.max(*peak));
            }
        }
        Ok(peaks
            .into_iter()
            .map(|peak| if peak == OMEGA { Extent::Infinite } else { Extent::Finite(peak.into()) })
            .collect())
    }

    /// The size of the reachability graph, if it is known to be finite.
    pub fn size(&self) -> Option<Size> {
        matches!(self.reach, Reach::Bounded(_)).then_some(self.survey.size)
    }

    /// The coverability graph of an unbounded net, or `None` for a bounded one.
    pub fn coverability(&self) -> Result<Option<&Coverability<'a>>, Limit> {
        match &self.reach {
            Reach::Bounded(_) => Ok(None),
            Reach::Unbounded(_, cover) => borrow(cover).map(Some),
            Reach::Unknown(limit) => Err(limit.clone()),
        }
    }

    /// Prepares the synchronic distances.
    pub fn distances(&self) -> Result<Distances<'_>, Limit> {
        Distances::new(self.graph()?, self.components()?, self.net.transitions().len(), &self.budget)
    }

    /// The whole reachability graph of a net that is known to be bounded.
    fn stored(&self) -> Result<&Stored, Limit> {
        let Reach::Bounded(space) = &self.reach else { unreachable!("only a bounded net's graph is stored") };
        if self.sample.is_complete() {
            return Ok(&self.sample);
        }
        borrow(self.stored.get_or_init(|| Stored::complete(space.clone(), self.survey.size.edges)))
    }

    /// The reachability graph or else the coverability graph.
    fn graph(&self) -> Result<&Graph, Limit> {
        Ok(match self.coverability()? {
            Some(cover) => cover.graph(),
            None => &self.stored()?.graph,
        })
    }

    fn components(&self) -> Result<&Components, Limit> {
        borrow(self.components.get_or_init(|| self.graph()?.components(&self.budget)))
    }

    /// A run to a node of [`Self::graph`].
    fn run_to(&self, node: u32) -> Option<Trace> {
        match self.coverability().ok()? {
            Some(cover) => cover.run_to(node, &vec![0; self.net.places().len()]),
            None => self.stored().ok()?.run_to(node),
        }
    }

    fn name(&self, transition: TransitionId) -> &'a str {
        self.names.show_transition(transition)
    }

    fn all_markings(&self) -> String {
        let count = self.survey.size.states;
        format!("{count} reachable marking{}", if count == 1 { "" } else { "s" })
    }
}
