//! Counting the state space.

use std::path::PathBuf;
use std::sync::OnceLock;
use std::sync::atomic::Ordering::Relaxed;
use std::time::Duration;

use netfold_explicit::reach::{Coverage, Tally};
use netfold_model::{Budget, Ending, Global, Limit, Query, Trace};
use netfold_portfolio::{Claim, Scheduler};

use crate::check::explicit::{Extras, survey};
use crate::graph_file::GraphFile;
use crate::model::Kind;
use crate::race::{Contender, beside_pump_search, claim, race};
use crate::timed::{Flat, count_classes};
use crate::{Engine, Error, Expanded, Finding, Model, Storage, findings, storage};

/// A number of states or edges, of any size.
pub type Count = netfold_symbolic::UBig;

/// How long the explicit search of `auto` runs alone. Expanding a `.pn` model can itself take a whole search.
const HEAD_START: Duration = Duration::from_millis(40);
const PN_HEAD_START: Duration = Duration::from_secs(3);

/// How [`states`] works.
#[derive(Clone, Debug, Default)]
pub struct StatesOptions {
    /// The technique.
    pub engine: Engine,
    /// Whether to find the most tokens on a place and in a marking, too.
    pub token_maxima: bool,
    /// Whether the count of dead states may be left out, where it costs extra.
    pub skips_dead_states: bool,
    /// A file for the graph, in the format that its extension names. Only a complete graph is written.
    pub output: Option<PathBuf>,
    /// Of a model with subnets, counts only the outermost net's steps and synchronisations, as MARIA does.
    pub modular: bool,
    /// Where the explicit search keeps its states.
    pub storage: Storage,
}

/// The size of a state space, as far as it was explored.
#[derive(Clone, Debug, Default)]
pub struct StateSpace {
    /// The engine that counted.
    pub engine: &'static str,
    /// The reachable markings, or the state classes where time restricts runs.
    pub states: Count,
    /// For a complete count of state classes, their distinct markings.
    pub markings: Option<u64>,
    /// The pairs of a marking and a step that fires in it.
    pub edges: Count,
    /// With thread ids, those pairs; `edges` then counts once the steps of a transition between two classes.
    pub firings: Option<u64>,
    /// The markings in which nothing is enabled; not counted if [`StatesOptions::skips_dead_states`].
    pub dead_states: Count,
    /// If they were asked for: the most tokens of one value on one place, and the most in one marking.
    pub token_maxima: Option<(u128, u128)>,
    /// The run that proves the net unbounded, if one was found.
    pub pump: Option<Trace>,
    /// What cut the count short, if anything did.
    pub limit: Option<Limit>,
    /// What the model's own assertions and expressions reported.
    pub findings: Vec<Finding>,
    /// If the search went to disk, the most bytes that it had there.
    pub disk_bytes: Option<u64>,
    /// For a lossy search, an estimate of the chance that it took a new state for a known one.
    pub miss_chance: Option<f64>,
}

impl StateSpace {
    /// Whether the counts are final.
    pub fn is_complete(&self) -> bool {
        self.pump.is_none() && self.limit.is_none()
    }
}

/// Counts the reachable markings and their edges, or proves that there are infinitely many.
pub fn states(model: &Model, options: &StatesOptions, budget: &Budget) -> Result<StateSpace, Error> {
    options.storage.validate(model, options.engine)?;
    if options.storage.steers_search() {
        return by_stored_search(model, options, budget);
    }
    if let Some(program) = &model.concurrent {
        let space = states(&Model { concurrent: None, ..model.clone() }, options, budget)?;
        return Ok(StateSpace { limit: space.limit.or_else(|| program.capacity_limit(budget)), ..space });
    }
    if options.output.is_none()
        && let Some(expanded) = Expanded::if_faster(model, options.engine, budget)
    {
        let space = states(expanded.model(), options, budget)?;
        return Ok(StateSpace { pump: space.pump.map(|run| expanded.trace(run)), ..space });
    }
    let needs_each_state = options.output.is_some() || options.modular;
    match options.engine {
        Engine::Unfolding => Err(Error::usage(
            "the unfolding engine does not count states; `unfold` gives the size of a prefix",
        )),
        Engine::Symbolic if needs_each_state => {
            Err(Error::usage("the symbolic engine neither writes a graph nor counts by modules"))
        }
        Engine::Symbolic => {
            model.require_untimed()?;
            by_diagram_alone(model, options, budget)
        }
        Engine::Auto if !needs_each_state && !model.time_restricts_runs() && !model.has_threads() => {
            by_the_faster(model, options, budget)
        }
        Engine::Auto | Engine::Explicit => by_whole_search(model, options, budget),
    }
}

fn by_the_faster(model: &Model, options: &StatesOptions, budget: &Budget) -> Result<StateSpace, Error> {
    let is_final =
        |counted: &Result<StateSpace, Error>| counted.as_ref().is_ok_and(|space| space.limit.is_none());
    let (searched, drawn) = race(
        &storage::with_headroom(budget),
        &Claim { threads: budget.threads(), ..claim(1.0) },
        Contender { run: |budget: &Budget| by_search(model, options, budget), wins: is_final },
        if model.is_pn() { PN_HEAD_START } else { HEAD_START },
        Contender {
            run: |scheduler: &Scheduler, budget: &Budget| by_diagram(model, options, scheduler, budget),
            wins: is_final,
        },
    );
    match (searched, drawn) {
        (searched, Some(drawn)) if is_final(&drawn) && !is_final(&searched) => drawn,
        // The search may fit in the memory that the diagram has given back.
        (Ok(StateSpace { limit: Some(Limit::Memory), .. }), Some(_)) if budget.check().is_ok() => {
            by_whole_search(model, options, budget)
        }
        (searched, _) => searched,
    }
}

/// Where there is no diagram, the result still says why, and has the error or rejected marking that was met.
fn by_diagram_alone(model: &Model, options: &StatesOptions, budget: &Budget) -> Result<StateSpace, Error> {
    let model = &Model { alarm: Default::default(), ..model.clone() };
    match beside_pump_search(model, budget, |scheduler, budget| by_diagram(model, options, scheduler, budget))
    {
        Err(pump) => Ok(StateSpace { engine: "explicit", pump: Some(pump), ..StateSpace::default() }),
        Ok(Err(Error::Limit(limit))) => {
            let met = model.alarm.load(Relaxed).then(|| findings::nearest(model, budget));
            let findings = met.flatten().unwrap_or_default();
            Ok(StateSpace { engine: "symbolic", limit: Some(limit), findings, ..StateSpace::default() })
        }
        Ok(counted) => counted,
    }
}

fn by_diagram(
    model: &Model,
    options: &StatesOptions,
    scheduler: &Scheduler,
    budget: &Budget,
) -> Result<StateSpace, Error> {
    let expanded = scheduler.sharing(budget, &claim(1.0), |seat| Expanded::proved(model, &seat.budget))?;
    let census =
        netfold_portfolio::count(expanded.net(), !options.skips_dead_states, scheduler, &claim(3.0), budget)?;
    let has_dead_states = census.dead_states.as_ref().is_some_and(|dead| !dead.is_zero());
    if has_dead_states && matches!(&model.kind, Kind::Typed(net) if !net.deadlocks.is_empty()) {
        let reason =
            "the model has dead states, and only the explicit engine applies its `deadlock` formulas to them";
        return Err(Limit::Other(reason.to_owned()).into());
    }
    Ok(StateSpace {
        engine: "symbolic",
        states: census.states,
        edges: census.edges,
        dead_states: census.dead_states.unwrap_or_default(),
        token_maxima: options
            .token_maxima
            .then_some((census.most_on_a_place.into(), census.most_in_a_marking)),
        ..StateSpace::default()
    })
}

/// The search in memory, and past its limit on disk.
fn by_whole_search(model: &Model, options: &StatesOptions, budget: &Budget) -> Result<StateSpace, Error> {
    if options.output.is_some() || options.modular || !options.storage.may_spill(model) {
        return by_search(model, options, budget);
    }
    let in_memory = by_search(model, options, &storage::with_headroom(budget))?;
    if in_memory.limit != Some(Limit::Memory) {
        return Ok(in_memory);
    }
    let limit = match on_disk(model, options, budget) {
        Ok(space) if space.states >= in_memory.states => return Ok(space),
        Ok(space) => space.limit,
        Err(Error::Limit(limit)) => Some(limit),
        Err(error) => return Err(error),
    };
    Ok(StateSpace { limit: limit.or(Some(Limit::Memory)), ..in_memory })
}

/// The search with a checkpoint or with lossy storage.
fn by_stored_search(model: &Model, options: &StatesOptions, budget: &Budget) -> Result<StateSpace, Error> {
    if options.output.is_some() || options.modular {
        return Err(Error::usage(
            "a search with a checkpoint or lossy storage neither writes a graph nor counts by modules",
        ));
    }
    model.require_untimed()?;
    match storage::pump(model, budget) {
        None => on_disk(model, options, budget),
        pump => Ok(StateSpace { engine: "explicit", pump, ..StateSpace::default() }),
    }
}

fn on_disk(model: &Model, options: &StatesOptions, budget: &Budget) -> Result<StateSpace, Error> {
    let queries = [Query::Global(Global::Bounded)];
    let storage::Searched { surveyed, findings, disk_bytes } =
        options.storage.survey(model, &queries, options.token_maxima, budget, &|_, _| ())?;
    Ok(StateSpace {
        findings,
        disk_bytes: Some(disk_bytes),
        miss_chance: surveyed.miss_chance,
        ..counts(model, options, surveyed.states, &surveyed.tally, &surveyed.coverage)
    })
}

pub(crate) fn counts(
    model: &Model,
    options: &StatesOptions,
    states: u64,
    tally: &Tally,
    coverage: &Result<Coverage, Limit>,
) -> StateSpace {
    StateSpace {
        engine: "explicit",
        states: states.into(),
        edges: tally.edges.into(),
        dead_states: tally.dead_states.into(),
        token_maxima: options.token_maxima.then_some((tally.most_on_a_place.into(), tally.most_in_a_marking)),
        limit: match coverage {
            Ok(Coverage::Complete | Coverage::Stopped) => None,
            Ok(Coverage::Fatal) => Some(Limit::Other("the model's `fatal` ended the search".to_owned())),
            Err(limit) => Some(model.with_growth_hint(limit.clone())),
        },
        ..StateSpace::default()
    }
}

fn by_search(model: &Model, options: &StatesOptions, budget: &Budget) -> Result<StateSpace, Error> {
    let model = &model.without_thread_fairness();
    let by_classes = model.time_restricts_runs() && !options.modular;
    let timed =
        if by_classes { Some(Flat::new(model, budget)?) } else { model.require_untimed().map(|()| None)? };
    let file = options.output.as_deref().map(GraphFile::create).transpose()?;
    let bounded = OnceLock::new();
    let extras = Extras { token_maxima: options.token_maxima, ..Extras::default() };
    let keep = |_, answer| drop(bounded.set(answer));
    let (survey, findings) = match &model.kind {
        _ if let Some(flat) = &timed => count_classes(model, flat, extras, budget, &keep)?,
        Kind::Typed(net) if options.modular && !net.subnets.is_empty() => {
            findings::modular_survey(net, budget)?
        }
        _ => {
            let survey = survey(model, &[Query::Global(Global::Bounded)], extras, budget, &keep)?;
            let findings = findings::of_sightings(model, &survey.search, &survey.tally.sightings);
            (survey, findings)
        }
    };
    let tally = &survey.tally;
    let mut space = StateSpace {
        engine: if by_classes { "classes" } else { "explicit" },
        firings: model.has_threads().then_some(tally.edges + tally.merged),
        pump: bounded
            .into_inner()
            .and_then(|answer| answer.trace)
            .filter(|run| matches!(run.ending, Ending::Pump(_))),
        findings,
        ..counts(model, options, survey.search.space().count(), tally, &survey.coverage)
    };
    if space.pump.is_some() {
        space.limit = None;
    } else if by_classes && space.is_complete() {
        match netfold_kernel::timed::count_markings(survey.search.space()) {
            Ok(markings) => space.markings = Some(markings),
            Err(limit) => space.limit = Some(limit),
        }
    }
    if let Some(file) = file.filter(|_| space.is_complete()) {
        let expanded = timed.map(|flat| Model::from(flat.net().clone()));
        file.write(expanded.as_ref().unwrap_or(model), &survey)?;
    }
    Ok(space)
}
