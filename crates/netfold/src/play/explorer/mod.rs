//! The token game with a memory: every state that it meets gets a number, from which play can go on.
//!
//! Equal markings share a number, so states and moves make up the state graph. Where time restricts runs, a
//! state is a state class.
//!
//! ```
//! use netfold::explorer::Explorer;
//! use netfold::{Budget, LoadOptions, Model};
//!
//! let net = "pl off (1)\ntr press off -> on\ntr release on -> off";
//! let mut explorer = Explorer::new(Model::read("lamp.net", net.into(), &LoadOptions::default())?);
//! let played = explorer.play(0, 3, 1, &Budget::default())?;
//! assert!(played.steps.iter().map(|step| step.state).eq([1, 0, 1]));
//! # Ok::<(), netfold::Error>(())
//! ```

mod clock;
mod lacks;
mod tree;

use netfold_model::typed::TypedNet;
use netfold_model::{
    Budget, Fault, Limit, Misfire, Net, PlaceId, Semantics, Step, Tokens, Trace, TransitionId,
};
use netfold_simulation::Experiment;

use clock::Clock;
pub use lacks::Lack;
use tree::Tree;

use super::simulate;
use crate::model::Kind;
use crate::{Error, Model};

/// A position offers at most this many moves, unless more transitions than that may fire.
pub const MAX_MOVES: usize = 2000;

/// The number of a state. The initial one is 0.
pub type State = usize;

/// A model, and the states that have been met.
pub struct Explorer {
    model: Model,
    states: States,
}

enum States {
    Net(Tree<Net>),
    Typed(Tree<TypedNet>),
}

macro_rules! with_tree {
    ($explorer:expr, $tree:ident => $body:expr) => {
        match &mut $explorer.states {
            States::Net($tree) => $body,
            States::Typed($tree) => $body,
        }
    };
}

/// What a place holds.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Holding {
    /// The place.
    pub place: PlaceId,
    /// How many tokens.
    pub count: Tokens,
    /// Their values, as the user would write them; on a place/transition net, the count.
    pub text: String,
}

/// A step that may fire.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Move {
    /// Its transition.
    pub transition: TransitionId,
    /// Its variables and their values.
    pub binding: Vec<(String, String)>,
    /// The state that it leads to, or its evaluation error.
    pub target: Result<State, String>,
}

/// A state, and what may happen in it.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Position {
    /// The marked places.
    pub marking: Vec<Holding>,
    /// The steps that may fire. Each transition that has any keeps one.
    pub moves: Vec<Move>,
    /// How many more there are.
    pub omitted: usize,
    /// Whether nothing is enabled.
    pub is_dead: bool,
    /// Whether the model's `reject` formulas end runs here.
    pub is_rejected: bool,
    /// Each transition that has no move, and why.
    pub lacks: Vec<(TransitionId, Vec<Lack>)>,
}

/// A step that has fired.
#[derive(Clone, Debug, PartialEq)]
pub struct Fired {
    /// Its transition.
    pub transition: TransitionId,
    /// Its variables and their values.
    pub binding: Vec<(String, String)>,
    /// When it fired, in a timed run.
    pub time: Option<f64>,
    /// The state that it led to.
    pub state: State,
    /// The places that it changed, as they are afterwards.
    pub changes: Vec<Holding>,
}

/// A stretch of a run.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Played {
    /// The firings.
    pub steps: Vec<Fired>,
    /// Whether it ends in a dead marking.
    pub is_dead: bool,
    /// The evaluation error that ended it.
    pub error: Option<String>,
}

impl Explorer {
    /// Knows the initial state only.
    pub fn new(model: Model) -> Self {
        let states = match &model.kind {
            Kind::Net(net) => States::Net(Tree::new(net.clone())),
            Kind::Typed(net) => States::Typed(Tree::new(net.clone())),
        };
        Self { model, states }
    }

    /// The model.
    pub fn model(&self) -> &Model {
        &self.model
    }

    /// How many states have a number.
    pub fn state_count(&self) -> usize {
        match &self.states {
            States::Net(tree) => tree.len(),
            States::Typed(tree) => tree.len(),
        }
    }

    /// A state with its moves, whose targets get numbers.
    pub fn position(&mut self, state: State, budget: &Budget) -> Result<Position, Error> {
        let mut position = with_tree!(self, tree => position(&self.model, tree, state, budget))?;
        let mut is_idle = vec![true; self.model.transition_count()];
        position.moves.iter().for_each(|made| is_idle[made.transition.index()] = false);
        let idle = TransitionId::all(is_idle.len()).filter(|transition| is_idle[transition.index()]);
        match &mut self.states {
            States::Net(tree) => {
                let marking = tree.marking(state)?;
                position.lacks = idle.map(|id| (id, lacks::in_net(&tree.net, &marking, id))).collect();
            }
            States::Typed(tree) => {
                let marking = tree.marking(state)?;
                position.is_rejected = tree.net.is_rejected(&marking);
                let steps = tree.net.steps(&marking);
                let idle = idle.filter(|_| !position.is_rejected);
                position.lacks =
                    idle.map(|id| (id, lacks::in_typed(&tree.net, &marking, &steps, id))).collect();
            }
        }
        Ok(position)
    }

    /// Fires up to so many steps from a state, each move as likely.
    pub fn play(&mut self, from: State, steps: usize, seed: u64, budget: &Budget) -> Result<Played, Error> {
        with_tree!(self, tree => wander(&self.model, tree, from, steps, seed, budget))
    }

    /// These steps of the run that [`simulate`] makes with this seed.
    pub fn play_timed(
        &mut self,
        steps: std::ops::Range<usize>,
        seed: u64,
        budget: &Budget,
    ) -> Result<Played, Error> {
        let length = steps.end.max(1) as u64;
        let experiment =
            Experiment { seed, steps: Some(length), keep_trace: length, ..Experiment::default() };
        let simulation = simulate(&self.model, &experiment, budget)?;
        let lost = || Limit::Other("the simulation gave no run".to_owned());
        let trace = simulation.report.trace.ok_or_else(|| simulation.report.limit.unwrap_or_else(lost))?;
        let played = with_tree!(self, tree => follow(&self.model, tree, &trace, steps.start, budget))?;
        let error = simulation.findings.into_iter().next().map(|finding| finding.diagnostic.message);
        Ok(Played { error, ..played })
    }

    /// A run from the initial state, step for step.
    pub fn replay(&mut self, trace: &Trace, budget: &Budget) -> Result<Played, Error> {
        let times = self.model.firing_times(trace).map_err(|error| Error::usage(error.reason))?;
        with_tree!(self, tree => follow(&self.model, tree, &Trace { times, ..trace.clone() }, 0, budget))
    }
}

fn holding<M: Semantics>(net: &M, marking: &M::Marking, place: PlaceId) -> Holding {
    Holding { place, count: net.tokens(marking, place), text: net.show_tokens(marking, place) }
}

fn allowed<M: Semantics>(net: &M, marking: &M::Marking, clock: &Clock<'_>) -> Vec<Step> {
    let mut steps = net.steps(marking);
    steps.retain(|step| clock.allows(step));
    steps
}

fn reason(misfire: Misfire) -> String {
    let (Misfire::Disabled(why) | Misfire::Fault(Fault(why))) = misfire;
    why
}

fn position<M: Semantics>(
    model: &Model,
    tree: &mut Tree<M>,
    state: State,
    budget: &Budget,
) -> Result<Position, Error> {
    let (net, marking) = (&*tree.net.clone(), tree.marking(state)?);
    let mut clock = Clock::after(model, || tree.run_to(state), budget)?;
    let steps = allowed(net, &marking, &clock);
    let groups = || steps.chunk_by(|one, other| one.transition == other.transition);
    let share = if steps.len() <= MAX_MOVES { MAX_MOVES } else { (MAX_MOVES / groups().count()).max(1) };
    let mut moves = Vec::new();
    for step in groups().flat_map(|group| group.iter().take(share)) {
        budget.check()?;
        let mut next = marking.clone();
        let target = match net.fire(&mut next, step) {
            Ok(()) => Ok(tree.number(state, step, &next, clock.domain_after(step))?),
            Err(misfire) => Err(reason(misfire)),
        };
        moves.push(Move { transition: step.transition, binding: net.show_binding(step), target });
    }
    let marked = PlaceId::all(net.place_count()).filter(|&place| net.tokens(&marking, place) > 0);
    Ok(Position {
        marking: marked.map(|place| holding(net, &marking, place)).collect(),
        omitted: steps.len() - moves.len(),
        moves,
        is_dead: steps.is_empty() && net.is_dead(&marking),
        ..Position::default()
    })
}

/// Where a run has arrived.
struct Runner<'a, M: Semantics> {
    tree: &'a mut Tree<M>,
    state: State,
    marking: M::Marking,
    clock: Clock<'a>,
}

impl<'a, M: Semantics> Runner<'a, M> {
    fn new(tree: &'a mut Tree<M>, state: State, clock: Clock<'a>) -> Result<Self, Error> {
        Ok(Self { marking: tree.marking(state)?, tree, state, clock })
    }

    fn fire(&mut self, step: &Step) -> Result<Result<Fired, String>, Limit> {
        let net = &*self.tree.net.clone();
        let mut changes: Vec<_> =
            net.written_places(step.transition).into_iter().map(|p| holding(net, &self.marking, p)).collect();
        if let Err(misfire) = net.fire(&mut self.marking, step) {
            return Ok(Err(reason(misfire)));
        }
        changes.retain_mut(|held| {
            let now = holding(net, &self.marking, held.place);
            std::mem::replace(held, now) != *held
        });
        self.state = self.tree.number(self.state, step, &self.marking, self.clock.domain_after(step))?;
        self.clock.fire(step);
        self.tree.visit(self.state, &self.marking);
        let (transition, binding) = (step.transition, net.show_binding(step));
        Ok(Ok(Fired { transition, binding, time: None, state: self.state, changes }))
    }

    fn finish(self, played: Played) -> Played {
        Played { is_dead: self.tree.net.is_dead(&self.marking), ..played }
    }
}

fn wander<M: Semantics>(
    model: &Model,
    tree: &mut Tree<M>,
    from: State,
    steps: usize,
    seed: u64,
    budget: &Budget,
) -> Result<Played, Error> {
    let clock = Clock::after(model, || tree.run_to(from), budget)?;
    let mut runner = Runner::new(tree, from, clock)?;
    let (mut rng, mut played) = (fastrand::Rng::with_seed(seed), Played::default());
    while played.steps.len() < steps && played.error.is_none() {
        budget.check()?;
        let Some(step) = rng.choice(allowed(&*runner.tree.net, &runner.marking, &runner.clock)) else {
            break;
        };
        match runner.fire(&step)? {
            Ok(fired) => played.steps.push(fired),
            Err(why) => played.error = Some(why),
        }
    }
    Ok(runner.finish(played))
}

/// Fires a trace, and tells the steps after the first `skip`.
fn follow<M: Semantics>(
    model: &Model,
    tree: &mut Tree<M>,
    trace: &Trace,
    skip: usize,
    budget: &Budget,
) -> Result<Played, Error> {
    // Simulation follows some timing that state classes do not.
    let clock = Clock::after(model, Vec::new, budget).unwrap_or_default();
    let (mut runner, mut played) = (Runner::new(tree, 0, clock)?, Played::default());
    for (index, step) in trace.steps.iter().enumerate() {
        budget.check()?;
        let fired = runner.fire(step)?;
        let fired = fired.map_err(|why| Error::usage(format!("step {} cannot fire: {why}", index + 1)))?;
        played
            .steps
            .extend((index >= skip).then(|| Fired { time: trace.times.get(index).copied(), ..fired }));
    }
    Ok(runner.finish(played))
}
