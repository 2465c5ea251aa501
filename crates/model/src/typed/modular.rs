//! Modular state spaces, after M. Mäkelä, "Model checking safety properties in modular high-level nets" (2003).
//!
//! The steps of a net are its own transitions and its synchronisations. A subnet's own steps are not among
//! them: a synchronisation fires from each combination of states that its subnets can reach by themselves.
//! What a subnet can reach depends on its places alone, and is worked out once for each of their markings.

use std::ops::ControlFlow;
use std::sync::Arc;

use foldhash::{HashMap, HashSet};

use super::{
    Assertion, EvalError, Flow, Instance, Judgement, Kind, Marking, ModuleId, Node, Span, Stage, Transition,
    Type, TypedNet, Unbound, VarId,
};
use crate::{Budget, Diagnostic, Limit, PlaceId, Step, TransitionId};

/// Something that a model's own assertions or expressions report about a marking.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Problem {
    /// An instance, or else a `reject` or `deadlock` formula, has an evaluation error.
    Error(Option<Step>, EvalError),
    /// The `reject` formula written here holds.
    Rejected(Span),
    /// The marking is dead, and the `deadlock` formula written here holds.
    Deadlock(Span),
}

impl Problem {
    /// What a judgement reports, and whether that ends the search.
    pub fn of(judgement: Judgement, if_it_holds: fn(Span) -> Self) -> Option<(Self, bool)> {
        match judgement {
            Judgement::Passes => None,
            Judgement::Holds { span, is_fatal } => Some((if_it_holds(span), is_fatal)),
            Judgement::Error(error) => Some((Self::Error(None, error), true)),
        }
    }

    /// The message, which points at the expression or formula.
    pub fn explain(&self, net: &TypedNet) -> Diagnostic {
        match self {
            Self::Error(step, error) => net.explain(step.as_ref(), error),
            Self::Rejected(span) => net.sources.error(*span, "a marking is reached that the model rejects"),
            Self::Deadlock(span) => net.sources.error(*span, "a deadlock is reached that the model forbids"),
        }
    }
}

/// A problem that a subnet meets by itself.
#[derive(Clone, Debug)]
pub struct LocalProblem {
    /// The subnet.
    pub module: ModuleId,
    /// What happened.
    pub problem: Problem,
    /// Whether the model asks for the search to end.
    pub is_fatal: bool,
}

/// A marking of a subnet's places and of those below it, with every other place empty.
type Local = Marking;

/// The modular firing rule of a net, with what it has learnt about the subnets so far.
pub struct Modular {
    net: Arc<TypedNet>,
    /// The transitions of each net, in the order in which they are tried.
    transitions: Vec<Vec<TransitionId>>,
    /// The places of each net and of those below it.
    places: Vec<Vec<PlaceId>>,
    /// A net whose transitions have only what one subnet must offer to one synchronisation.
    offers: TypedNet,
    offer_ids: HashMap<(ModuleId, TransitionId), TransitionId>,
    /// The successors of the local markings that were met; `None` for a rejected one.
    successors: HashMap<(ModuleId, Local), Option<Arc<[Local]>>>,
    ready: HashMap<(ModuleId, TransitionId, Local), Arc<[Local]>>,
    /// The problems in those markings, in the order in which they were met.
    pub problems: Vec<LocalProblem>,
}

impl Modular {
    /// Refuses a net in which a transition or formula reaches into a subnet that it does not synchronise with.
    pub fn new(net: Arc<TypedNet>) -> Result<Self, Diagnostic> {
        check_locality(&net)?;
        let mut transitions = vec![Vec::new(); net.subnets.len() + 1];
        let mut order = net.trial_order();
        order.sort_by_key(|&id| match net.transition(id) {
            synchronisation if !synchronisation.participants.is_empty() => {
                (!synchronisation.is_immediate(), !id.0)
            }
            own => (!own.is_immediate(), id.0),
        });
        order.into_iter().for_each(|id| transitions[net.transition(id).module.index()].push(id));
        let mut places = vec![Vec::new(); transitions.len()];
        for (id, place) in PlaceId::all(net.places.len()).zip(&net.places) {
            let parent = |module: &ModuleId| Some(net.subnets[module.index().checked_sub(1)?].parent);
            std::iter::successors(Some(place.module), parent)
                .for_each(|module| places[module.index()].push(id));
        }
        let (mut offers, mut offer_ids) =
            (TypedNet { places: net.places.clone(), ..TypedNet::default() }, HashMap::default());
        for (id, transition) in TransitionId::all(net.transitions.len()).zip(&net.transitions) {
            for &module in &transition.participants {
                offer_ids.insert((module, id), TransitionId::new(offers.transitions.len()));
                offers.transitions.push(offer(&net, transition, module));
            }
        }
        let (successors, ready, problems) = Default::default();
        Ok(Self { net, transitions, places, offers, offer_ids, successors, ready, problems })
    }

    /// What the `reject` formulas of one net say.
    pub fn rejects(&self, module: ModuleId, marking: &Marking) -> Judgement {
        judge(&self.net.rejects, module, marking)
    }

    /// What the `deadlock` formulas of one net say.
    pub fn deadlocks(&self, module: ModuleId, marking: &Marking) -> Judgement {
        judge(&self.net.deadlocks, module, marking)
    }

    /// The markings of a subnet that were met, as markings of the whole net with the others' initial tokens.
    pub fn markings_of(&self, module: ModuleId) -> Vec<Marking> {
        let own = self.successors.keys().filter(|key| key.0 == module);
        let mut markings: Vec<_> =
            own.map(|key| self.merged(&crate::Semantics::initial(&*self.net), module, &key.1)).collect();
        markings.sort();
        markings
    }

    /// The steps of a net in a marking, up to the first fatal error.
    pub fn instances(
        &mut self,
        module: ModuleId,
        marking: &Marking,
        budget: &Budget,
    ) -> Result<Vec<Instance>, Limit> {
        let (net, mut found) = (self.net.clone(), Vec::<Instance>::new());
        // Subnets that never synchronise are explored too, for the sake of their problems.
        for child in ModuleId::all(self.places.len())
            .skip(1)
            .filter(|child| net.subnets[child.index() - 1].parent == module)
        {
            let local = self.local(child, marking);
            if !self.successors.contains_key(&(child, local.clone())) {
                self.closure(child, local, budget)?;
            }
        }
        for id in self.transitions[module.index()].clone() {
            if found.last().is_some_and(|last| net.blocks(last.step.transition, id)) {
                continue;
            }
            for source in self.combinations(module, id, marking, budget)? {
                found.extend(net.instances_among(&[id], &source));
                if found.last().is_some_and(|last| last.result.as_ref().is_err_and(|error| error.is_fatal)) {
                    return Ok(found);
                }
            }
        }
        Ok(found)
    }

    /// The marking with each subnet of `module` that takes part in a transition moved to where it is ready.
    fn combinations(
        &mut self,
        module: ModuleId,
        id: TransitionId,
        marking: &Marking,
        budget: &Budget,
    ) -> Result<Vec<Marking>, Limit> {
        let (net, mut combinations) = (self.net.clone(), vec![marking.clone()]);
        for &child in net
            .transition(id)
            .participants
            .iter()
            .filter(|child| net.subnets[child.index() - 1].parent == module)
        {
            let ready = self.ready(child, id, self.local(child, marking), budget)?;
            let count = ready.len().saturating_mul(combinations.len());
            if count > 1 << 12 {
                budget.admit(count.saturating_mul(8 * marking.len() + 32))?;
            }
            combinations = combinations
                .iter()
                .flat_map(|rest| ready.iter().map(|local| self.merged(rest, child, local)))
                .collect();
        }
        Ok(combinations)
    }

    /// The local markings that a subnet can reach, and in which it may take part in a synchronisation.
    fn ready(
        &mut self,
        module: ModuleId,
        id: TransitionId,
        start: Local,
        budget: &Budget,
    ) -> Result<Arc<[Local]>, Limit> {
        let key = (module, id, start);
        if let Some(ready) = self.ready.get(&key) {
            return Ok(ready.clone());
        }
        let (mut ready, mut seen) = (Vec::new(), HashSet::default());
        for local in self.closure(module, key.2.clone(), budget)? {
            if self.is_offered(self.offer_ids[&(module, id)], &local) {
                ready.extend(
                    self.combinations(module, id, &local, budget)?
                        .into_iter()
                        .filter(|new| seen.insert(new.clone())),
                );
            }
        }
        Ok(self.ready.entry(key).or_insert(ready.into()).clone())
    }

    fn is_offered(&self, offer: TransitionId, local: &Local) -> bool {
        self.offers.visit_instances(offer, local, None, &mut |_| ControlFlow::Break(())).is_break()
    }

    /// The local markings that a subnet reaches by its own steps, without those that it rejects.
    fn closure(&mut self, module: ModuleId, start: Local, budget: &Budget) -> Result<Vec<Local>, Limit> {
        let mut seen: HashSet<_> = [start.clone()].into_iter().collect();
        let (mut pending, mut reached) = (std::collections::VecDeque::from([start]), Vec::new());
        while let Some(local) = pending.pop_front() {
            budget.check()?;
            if let Some(successors) = self.successors(module, &local, budget)? {
                pending.extend(successors.iter().filter(|&next| seen.insert(next.clone())).cloned());
                reached.push(local);
            }
        }
        Ok(reached)
    }

    fn successors(
        &mut self,
        module: ModuleId,
        local: &Local,
        budget: &Budget,
    ) -> Result<Option<Arc<[Local]>>, Limit> {
        let key = (module, local.clone());
        if let Some(known) = self.successors.get(&key) {
            return Ok(known.clone());
        }
        if self.problems.last().is_some_and(|last| last.is_fatal) {
            return Ok(None);
        }
        let mut problems = Vec::from_iter(Problem::of(self.rejects(module, local), Problem::Rejected));
        let mut successors = None;
        if problems.is_empty() {
            // The other places hold their initial tokens, so that their capacities are kept.
            let whole = self.merged(&crate::Semantics::initial(&*self.net), module, local);
            let (instances, mut targets) = (self.instances(module, &whole, budget)?, Vec::new());
            if instances.is_empty()
                && !self
                    .offer_ids
                    .iter()
                    .any(|(key, &offer)| key.0 == module && self.is_offered(offer, local))
            {
                problems.extend(Problem::of(self.deadlocks(module, local), Problem::Deadlock));
            }
            for Instance { step, result } in instances {
                match result {
                    Ok(target) => targets.push(self.local(module, &target)),
                    Err(error) => problems.push((Problem::Error(Some(step), error.clone()), error.is_fatal)),
                }
            }
            successors = Some(targets.into());
        }
        self.problems.extend(problems.into_iter().map(|(problem, is_fatal)| LocalProblem {
            module,
            problem,
            is_fatal,
        }));
        self.successors.insert(key, successors.clone());
        Ok(successors)
    }

    fn local(&self, module: ModuleId, marking: &Marking) -> Local {
        self.merged(&vec![Default::default(); marking.len()], module, marking)
    }

    fn merged(&self, rest: &Marking, module: ModuleId, local: &Local) -> Marking {
        let mut marking = rest.clone();
        self.places[module.index()]
            .iter()
            .for_each(|place| marking[place.index()] = local[place.index()].clone());
        marking
    }
}

fn judge(assertions: &[Assertion], module: ModuleId, marking: &Marking) -> Judgement {
    Judgement::of(assertions.iter().filter(|assertion| assertion.module == module), marking)
}

/// What a synchronisation needs of one subnet's own places: a transition that is enabled wherever it can be.
fn offer(net: &TypedNet, whole: &Transition, module: ModuleId) -> Transition {
    let own = |flows: &[Flow]| {
        Vec::from_iter(flows.iter().filter(|flow| net.place(flow.place).module == module).cloned())
    };
    let mut offer =
        Transition { inputs: own(&whole.inputs), reads: own(&whole.reads), ..Transition::default() };
    let flows = offer.inputs.iter().chain(&offer.reads);
    let used: HashSet<_> = flows.flat_map(|flow| Node::Bag(&flow.tokens).variables()).collect();
    let is_local =
        |gate: &&super::Expr| Node::Expr(gate).variables().iter().all(|variable| used.contains(variable));
    offer.gates = whole.gates.iter().filter(is_local).cloned().collect();
    offer.variables = whole.variables.clone();
    for unused in VarId::all(offer.variables.len()).filter(|variable| !used.contains(variable)) {
        offer.variables[unused.index()].ty = Type::composite(Kind::Struct(Vec::new()));
    }
    let is_planned = offer.make_plan(&net.places, Unbound::Enumerate).is_ok();
    let needs_others =
        offer.plan.stages.iter().any(|stage| matches!(stage, Stage::Enumerate(v) if used.contains(v)));
    if is_planned && !needs_others { offer } else { Transition::default() }
}

fn check_locality(net: &TypedNet) -> Result<(), Diagnostic> {
    let refuse_foreign = |places: Vec<PlaceId>, module, participants: &[ModuleId], span| {
        let mut places = places.into_iter().map(|place| net.place(place));
        places.find(|place| place.module != module && !participants.contains(&place.module)).map_or(
            Ok(()),
            |place| {
                let message = format!(
                    "this uses `{}`, a place of another net, which modular analysis cannot follow",
                    place.name.id
                );
                Err(net
                    .sources
                    .error(span, message)
                    .help("let the nets synchronise on a callee, or analyse the model flat"))
            },
        )
    };
    for t in &net.transitions {
        let flows = t.inputs.iter().chain(&t.reads).chain(&t.outputs).map(|flow| flow.place);
        let places =
            flows.chain(t.inhibitors.iter().map(|inhibitor| inhibitor.place)).chain(t.resets.iter().copied());
        refuse_foreign(places.collect(), t.module, &t.participants, t.span)?;
    }
    for Assertion { test, module } in net.rejects.iter().chain(&net.deadlocks) {
        refuse_foreign(Node::Expr(test).places(), *module, &[], test.span)?;
    }
    net.places.iter().try_for_each(|place| {
        let mentioned = place.invariant.iter().flat_map(|invariant| Node::Bag(invariant).places());
        refuse_foreign(mentioned.collect(), place.module, &[], place.span)
    })
}
