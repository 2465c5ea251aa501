//! A place/transition net from any model.
//!
//! An expansion has the runs of its typed net only as long as that net neither errs nor rejects. The state
//! equation is asked first whether it can, and a search of the typed net has the last word.

use std::collections::HashSet;
use std::ops::ControlFlow;
use std::sync::Arc;
use std::time::Duration;

use netfold_explicit::reach::{Coverage, Search, Visitor};
use netfold_kernel::{Batch, IncidentKind, StateId};
use netfold_model::typed::{Instance, Judgement, TypedNet, Value};
use netfold_model::{Budget, Diagnostic, Formula, Limit, Net, PlaceId, Query, Trace, TransitionId};
use netfold_structure::Effort;
use netfold_structure::expansion::{Expansion, expand, expand_within};
use netfold_structure::prover::{Attempt, Prover};

use crate::model::Kind;
use crate::{Engine, Error, Model};

/// The steps after which an expansion waits for a search, which may find that few values really occur.
const QUICK_STEPS: u64 = 4_000_000;

/// The tokens that such a search may look at, on each thread.
const SEARCH_TOKENS: usize = 4_000_000;

/// The steps that the state equation gets, and the most nodes on which it is tried.
const EQUATION_STEPS: u64 = 20_000_000;
const EQUATION_NODES: usize = 20_000;

/// How long [`exported`] tries to prove an expansion exact.
const EXPORT_PROOF_TIME: Duration = Duration::from_secs(5);

/// A model as a place/transition net, with the way back.
pub struct Expanded<'a> {
    model: Model,
    budget: Budget,
    /// `None` if the model was such a net already.
    pub(crate) expansion: Option<Expansion<'a>>,
}

/// A place/transition net with exactly the runs of a model: the model itself, or the expansion of a typed net.
/// [`Error::Limit`] says why there is none: it is too large, or the model can err or reject a marking.
pub fn expanded<'a>(model: &'a Model, budget: &Budget) -> Result<Expanded<'a>, Error> {
    Ok(Expanded::proved(model, budget)?)
}

/// Like [`expanded`], for a net that goes to another tool and may be too large to search: where a brief attempt
/// does not prove the expansion exact, it comes with a warning.
pub fn exported(model: &Model, budget: &Budget) -> Result<(Arc<Net>, Vec<Diagnostic>), Error> {
    let typed = match &model.kind {
        Kind::Net(net) => return Ok((net.clone(), Vec::new())),
        Kind::Typed(typed) => typed,
    };
    let (expansion, is_exact) = build(model, typed, budget)?;
    let mut warnings = Vec::new();
    if !is_exact {
        match prove(model, &expansion, &budget.child().with_timeout(EXPORT_PROOF_TIME)) {
            Err(Limit::Time | Limit::Memory) => warnings.push(
                Diagnostic::new(
                    "the net lacks the model's capacities, `reject` formulas and evaluation errors",
                )
                .help("it behaves like the model if `netfold states` reports no error and no rejected state"),
            ),
            proof => proof?,
        }
    }
    if !typed.fairness.is_empty() {
        warnings.push(Diagnostic::new("the net lacks the model's fairness declarations"));
    }
    Ok((expansion.net, warnings.into_iter().map(Diagnostic::warning).collect()))
}

impl<'a> Expanded<'a> {
    pub(crate) fn proved(model: &'a Model, budget: &Budget) -> Result<Self, Limit> {
        let Kind::Typed(typed) = &model.kind else {
            return Ok(Self { model: model.clone(), budget: budget.clone(), expansion: None });
        };
        let (expansion, is_exact) = build(model, typed, budget)?;
        if !is_exact {
            prove(model, &expansion, budget)?;
        }
        Ok(Self::exact(expansion, budget))
    }

    /// The expansion of a symmetric net, if it is quickly made. It is then the faster to search, since its
    /// markings pack tighter, no binding is looked for, and stubborn sets apply.
    pub(crate) fn if_faster(model: &'a Model, engine: Engine, budget: &Budget) -> Option<Self> {
        let Kind::Typed(typed) = &model.kind else { return None };
        let asserts = !typed.rejects.is_empty() || !typed.deadlocks.is_empty();
        if engine != Engine::Auto || model.is_pn() || asserts || typed.has_priorities() {
            return None;
        }
        let expansion = expand(typed, &mut Effort::within(budget).at_most(QUICK_STEPS)).ok()?;
        (expansion.flaws() == Ok(Formula::Const(false))).then(|| Self::exact(expansion, budget))
    }

    /// Takes an expansion that reaches none of its flaws.
    fn exact(expansion: Expansion<'a>, budget: &Budget) -> Self {
        Self { model: expansion.net.clone().into(), budget: budget.clone(), expansion: Some(expansion) }
    }

    /// The same, with another budget for the questions to come.
    pub(crate) fn under(self, budget: &Budget) -> Self {
        Self { budget: budget.clone(), ..self }
    }

    /// The place/transition net.
    pub fn net(&self) -> &Net {
        self.model.as_net().expect("an expansion is a place/transition net")
    }

    /// The place/transition net as a model of its own.
    pub fn model(&self) -> &Model {
        &self.model
    }

    /// For each place and each transition of the net, the one of the model that it comes from, if any.
    pub fn origins(&self) -> (Vec<Option<PlaceId>>, Vec<Option<TransitionId>>) {
        let net = self.net();
        let Some(expansion) = &self.expansion else {
            return (net.place_ids().map(Some).collect(), net.transition_ids().map(Some).collect());
        };
        let (mut places, mut transitions) =
            (vec![None; net.places().len()], vec![None; net.transitions().len()]);
        for typed in PlaceId::all(expansion.typed().places.len()) {
            expansion.places_of(typed).for_each(|place| places[place.index()] = Some(typed));
        }
        for typed in TransitionId::all(expansion.typed().transitions.len()) {
            expansion.transitions_of(typed).for_each(|instance| transitions[instance.index()] = Some(typed));
        }
        (places, transitions)
    }

    /// A question about the model, as one about the net, or why there is none with the same answer.
    pub fn query(&self, query: &Query) -> Result<Query, Limit> {
        match &self.expansion {
            None => Ok(query.clone()),
            Some(expansion) if is_excluded(self.net(), &expansion.errors(query)?, &self.budget) => {
                expansion.query(query)
            }
            Some(_) => Err(Limit::Other("the property may have no value in some markings".to_owned())),
        }
    }

    /// A run of the net, as a run of the model.
    pub fn trace(&self, trace: Trace) -> Trace {
        self.expansion.as_ref().map(|expansion| expansion.typed_trace(&trace)).unwrap_or(trace)
    }
}

/// The expansion, and whether it is known to be exact.
fn build<'a>(model: &Model, typed: &'a TypedNet, budget: &Budget) -> Result<(Expansion<'a>, bool), Limit> {
    netfold_structure::expansion::require_finite_types(typed)?;
    let mut effort = Effort::within(budget);
    match expand(typed, &mut effort.at_most(QUICK_STEPS)) {
        Err(Limit::Other(_)) => {}
        quick => return Ok((quick?, false)),
    }
    match scout(model, typed, Some(SEARCH_TOKENS), budget)? {
        Some(seen) => {
            let can_occur = |place, value: &Value| seen.contains(&(place, value.clone()));
            Ok((expand_within(typed, &can_occur, &mut effort)?, true))
        }
        None => Ok((expand(typed, &mut effort)?, false)),
    }
}

fn prove(model: &Model, expansion: &Expansion, budget: &Budget) -> Result<(), Limit> {
    if expansion.flaws().is_ok_and(|flaws| is_excluded(&expansion.net, &flaws, budget)) {
        return Ok(());
    }
    scout(model, expansion.typed(), None, budget).map(drop)
}

/// Whether it shows without a search that no reachable marking satisfies the formula.
fn is_excluded(net: &Net, target: &Formula, budget: &Budget) -> bool {
    *target == Formula::Const(false)
        || net.places().len() + net.transitions().len() <= EQUATION_NODES
            && matches!(
                Prover::new(net).refute(target, &mut Effort::within(budget).at_most(EQUATION_STEPS)),
                Ok(Attempt::Refuted(_))
            )
}

type Values = HashSet<(PlaceId, Value)>;

/// Searches the typed net, and fails if it can err or reject. With an allowance of tokens to look at, it gives
/// the values that occur, or `None` if the allowance ends first.
fn scout(
    model: &Model,
    typed: &TypedNet,
    allowance: Option<usize>,
    budget: &Budget,
) -> Result<Option<Values>, Limit> {
    let search = Search::new(model.system(budget)?, budget)?;
    let (scouts, coverage) = search.sweep(|| Scout { allowance, seen: Values::new(), flawed: None });
    if let Some(state) = scouts.iter().filter_map(|scout| scout.flawed).min() {
        return Err(describe_flaw(typed, &search.trace_to(state)?));
    }
    match coverage? {
        Coverage::Complete => Ok(Some(scouts.into_iter().flat_map(|scout| scout.seen).collect())),
        Coverage::Stopped => Ok(None),
        Coverage::Fatal => Err(Limit::Other("the model's `fatal` ended the search".to_owned())),
    }
}

struct Scout {
    allowance: Option<usize>,
    seen: Values,
    flawed: Option<StateId>,
}

impl Visitor for Scout {
    fn visit(&mut self, batch: &mut Batch<'_>) -> ControlFlow<()> {
        if let Some(incident) =
            batch.successors.incidents.iter().find(|met| met.kind != IncidentKind::Deadlock)
        {
            self.flawed = Some(batch.ids[incident.source as usize]);
            return ControlFlow::Break(());
        }
        let Some(allowance) = &mut self.allowance else { return ControlFlow::Continue(()) };
        let mut work = batch.successors.states.len();
        for source in 0..batch.ids.len() {
            let marking = batch.stepper.marking(batch.state(source)).expect("the net is typed");
            for (place, tokens) in PlaceId::all(marking.len()).zip(marking) {
                work += 1 + tokens.entries().len();
                self.seen.extend(tokens.entries().iter().map(|(value, _)| (place, value.clone())));
            }
        }
        *allowance = allowance.saturating_sub(work);
        if *allowance == 0 { ControlFlow::Break(()) } else { ControlFlow::Continue(()) }
    }
}

fn describe_flaw(typed: &TypedNet, run: &Trace) -> Limit {
    let marking = match run.replay(typed, |_| ()) {
        Ok(marking) => marking,
        Err(error) => return Limit::Other(format!("a fault in netfold: a run fails its replay ({error})")),
    };
    let failure =
        |instance: Instance| instance.result.err().map(|error| typed.fault(Some(&instance.step), &error).0);
    let flaw = match Judgement::of(&typed.rejects, &marking) {
        Judgement::Holds { .. } => Some("a `reject` formula holds".to_owned()),
        Judgement::Error(error) => Some(typed.fault(None, &error).0),
        Judgement::Passes => typed.instances(&marking).into_iter().find_map(failure),
    };
    let flaw = flaw.unwrap_or_else(|| "a `deadlock` formula has no value".to_owned());
    Limit::Other(format!(
        "no place/transition net behaves like this model, since in a reachable marking {flaw}"
    ))
}
