//! Generalised stochastic Petri nets, solved as continuous-time Markov chains (Ajmone Marsan, Conte and Balbo,
//! 1984). A marking that enables an immediate transition is vanishing: it takes no time, and is removed.

mod chain;
mod elimination;
mod fate;
mod matrix;
mod stationary;
mod transient;

use netfold_kernel::{Space, net_system};
use netfold_model::{Budget, Formula, Limit, Net};

use crate::rate::Rate;
use chain::Chain;
use fate::Fate;
use stationary::Solver;
use transient::Uniformised;

/// From this many steps of uniformisation on, it pays to know the limit at which they can end.
const LONG_TRANSIENT: f64 = 5_000.0;

/// What to compute.
#[derive(Clone, Debug, PartialEq)]
pub struct Question {
    /// Propositional formulas whose probability is wanted.
    pub conditions: Vec<Formula>,
    /// A propositional formula at which the chain stops. The passage there takes the steady state's place.
    pub until: Option<Formula>,
    /// Whether the steady state, or the passage, is wanted.
    pub long_run: bool,
    /// The times at which the measures are wanted, ascending and not negative.
    pub times: Vec<f64>,
    /// Iteration ends when its residual, and the distance between its two starts, are below this.
    pub tolerance: f64,
    /// Iteration is given up after this many sweeps.
    pub max_sweeps: u64,
    /// Whether equations may be solved by elimination where that is cheaper.
    pub may_eliminate: bool,
}

impl Default for Question {
    /// The steady state.
    fn default() -> Self {
        Self {
            conditions: Vec::new(),
            until: None,
            long_run: true,
            times: Vec::new(),
            tolerance: 1e-11,
            max_sweeps: 100_000,
            may_eliminate: true,
        }
    }
}

/// The measures under one distribution.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Values {
    /// The mean tokens on each place.
    pub tokens: Vec<f64>,
    /// The firings of each transition in a unit of time.
    pub throughput: Vec<f64>,
    /// The probability of each condition.
    pub conditions: Vec<f64>,
    /// The probability that [`Question::until`] has been reached.
    pub reached: f64,
}

/// The way to the first marking in which [`Question::until`] holds.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Passage {
    /// The probability of ever getting there.
    pub probability: f64,
    /// The mean time that it takes: infinite unless it is certain.
    pub mean_time: f64,
}

/// How equations were solved.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Method {
    /// Directly.
    Elimination,
    /// By iteration.
    GaussSeidel {
        /// The most sweeps that one system took.
        sweeps: u64,
    },
}

/// A solved chain.
#[derive(Clone, Debug, PartialEq)]
pub struct Solution {
    /// The markings in which time passes.
    pub tangible: usize,
    /// The markings that were removed.
    pub vanishing: usize,
    /// The pairs of tangible markings with a rate between them.
    pub edges: usize,
    /// The sets of markings that cannot be left. With more than one there is no single steady state.
    pub closed_classes: usize,
    /// The measures in the long run, from the initial marking.
    pub steady: Option<Values>,
    /// The way to the goal.
    pub passage: Option<Passage>,
    /// The measures at each of [`Question::times`].
    pub transient: Vec<Values>,
    /// How the long run was solved.
    pub method: Method,
    /// The flow that its solution leaves out of balance, as a share of all flow.
    pub residual: f64,
}

/// Solves a bounded net whose transitions are immediate or exponential. One without timing has rate 1.
pub fn solve(net: &Net, question: &Question, budget: &Budget) -> Result<Solution, Limit> {
    net.check_timing().map_err(Limit::Other)?;
    let rates = net.transitions().iter().map(|t| {
        Rate::of(t).ok_or_else(|| {
            let (name, span) = (&t.name.id, t.timing.interval());
            Limit::Other(format!(
                "transition `{name}` has the interval {span}, so the net is no Markov chain"
            ))
        })
    });
    let rates: Vec<_> = rates.collect::<Result<_, _>>()?;
    let space = Space::new(net_system(net, budget)?, budget)?;
    let chain = Chain::new(net, &rates, question, &space)?;
    let mut solver = Solver::new(question, budget);
    let mut fate = Fate::new(&chain.rates, &solver)?;

    let (mut limit, mut steady, mut passage) = (None, None, None);
    if question.long_run && question.until.is_some() {
        let (arrivals, time) = fate.absorb(&chain.start, &mut solver)?;
        passage = Some(match fate.closed_classes().all(|members| chain.is_goal(members[0])) {
            true => Passage { probability: 1.0, mean_time: time },
            false => Passage { probability: chain.on_goal(&arrivals), mean_time: f64::INFINITY },
        });
    } else if question.long_run {
        steady = Some(chain.values(limit.insert(fate.limit(&chain.start, &mut solver)?), &space)?);
    }

    let mut transient = Vec::new();
    if let Some(last) = question.times.last() {
        let uniformised = Uniformised::new(&chain.rates, budget)?;
        if limit.is_none() && uniformised.rate * last > LONG_TRANSIENT {
            limit = fate.limit(&chain.start, &mut Solver::new(question, budget)).ok();
        }
        let (mut distribution, mut now) = (chain.start.clone(), 0.0);
        for &time in &question.times {
            distribution = uniformised.advance(distribution, time - now, limit.as_deref(), budget)?;
            transient.push(chain.values(&distribution, &space)?);
            now = time;
        }
    }
    Ok(Solution {
        tangible: chain.start.len(),
        vanishing: chain.vanishing(),
        edges: chain.rates.entries(),
        closed_classes: fate.closed_classes().len(),
        steady,
        passage,
        transient,
        method: solver.method,
        residual: solver.residual,
    })
}
