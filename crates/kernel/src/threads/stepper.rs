//! The successors of canonical forms, and the way back to real runs.

use std::ops::Range;
use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;

use foldhash::HashMap;
use netfold_model::typed::{Expr, Instance, Judgement, Marking, Value};
use netfold_model::{Budget, Fault, Limit, PlaceId, Semantics, Step, Tokens, Trace, TransitionId};

use super::effects::{Effect, SAFE_TOKENS, fairness_bits};
use super::forest::Forest;
use super::graph::{Graph, Token, Vertex};
use super::labelling::{self, Labelling};
use super::shapes::Shapes;
use super::{Core, MAX_IDS, key};
use crate::interpreted::lock;
use crate::{Incident, IncidentKind, Outgrown, Reading, Stepper, Successors};

/// The situations that one thread remembers.
const MAX_SITUATIONS: usize = 1 << 18;

/// The vertices and selections that are handled between two looks at the budget.
const POLL_WORK: usize = 1 << 22;

/// Why an expansion ends early.
enum Stop {
    /// A successor needs this many words.
    Needs(usize),
    Limit(Limit),
}

impl From<Limit> for Stop {
    fn from(limit: Limit) -> Self {
        Self::Limit(limit)
    }
}

/// A graph, and what turns it into a key and back.
struct Workbench {
    graph: Graph,
    shapes: Shapes,
    forest: Forest,
    labelling: Labelling,
    saved: Vec<Vertex>,
    words: usize,
    /// The first edge of the transition and state at hand.
    first_edge: usize,
    work: usize,
    /// Whether the budget can end an expansion.
    polls: bool,
}

impl Workbench {
    fn key(&mut self, core: &Core, budget: Option<&Budget>) -> Result<&[u8], Limit> {
        if core.is_forest {
            return Ok(self.forest.encode(&self.graph, &core.links));
        }
        self.labelling.encode(&self.graph, &core.links, &self.shapes.known, budget)
    }

    fn charge(&mut self, work: usize, core: &Core) -> Result<(), Limit> {
        self.work += work;
        if self.work < POLL_WORK || !self.polls {
            return Ok(());
        }
        self.work = 0;
        core.budget.check()
    }

    /// Adds the edge of an effect on the graph, which has lost the tokens taken. `known` are the effect's vertices.
    fn fire(
        &mut self,
        core: &Core,
        effect: &Result<Effect, TransitionId>,
        known: &[u32],
        out: &mut Successors,
    ) -> Result<(), Stop> {
        let effect = match effect {
            Ok(effect) => effect,
            &Err(transition) => {
                let (source, kind) = (out.ends.len() as u32, IncidentKind::Error(transition));
                out.incidents.push(Incident { source, kind, is_fatal: false });
                return Ok(());
            }
        };
        let Self { graph, saved, words, .. } = self;
        let (words, vertices, tokens, ids) =
            (*words, graph.vertices.len(), graph.tokens.len(), graph.ids.len());
        if vertices + effect.parents.len() > MAX_IDS {
            return Err(Limit::Other(format!("a marking has more than {MAX_IDS} thread ids")).into());
        }
        if !effect.parents.is_empty() {
            saved.clone_from(&graph.vertices);
            effect.parents.iter().for_each(|&parent| graph.add_child(known[parent as usize]));
        }
        let vertex = |&id: &u32| {
            known.get(id as usize).copied().unwrap_or_else(|| id + (vertices - known.len()) as u32)
        };
        for token in &effect.left.tokens {
            graph.add_token(token.shape, token.count, effect.left.ids_of(token).iter().map(vertex));
        }
        let start = out.states.len();
        key::pack(self.key(core, self.polls.then_some(&core.budget))?, &mut out.states);
        self.graph.tokens.truncate(tokens);
        self.graph.ids.truncate(ids);
        if !effect.parents.is_empty() {
            std::mem::swap(&mut self.graph.vertices, &mut self.saved);
        }
        if out.states.len() - start > words {
            return Err(Stop::Needs(out.states.len() - start));
        }
        out.states.resize(start + words, 0);
        let (sets, target) = (effect.fairness.len(), &out.states[start..]);
        let is_twin = |edge: usize| {
            out.states[edge * words..][..words].iter().eq(target)
                && out.transitions[edge] == effect.transition
                && out.fairness[edge * sets..][..sets].iter().eq(&effect.fairness)
        };
        if !core.options.keeps_parallel_edges && (self.first_edge..out.transitions.len()).any(is_twin) {
            out.states.truncate(start);
            out.merged += 1;
        } else {
            out.transitions.push(effect.transition);
            out.fairness.extend(&effect.fairness);
        }
        Ok(self.charge(vertices + tokens, core)?)
    }
}

pub struct ThreadStepper {
    bench: Workbench,
    core: Arc<Core>,
    /// The tokens of each place, as positions in the graph.
    held: Vec<Vec<u32>>,
    tokens: Vec<Tokens>,
    peaks: Vec<Tokens>,
    marked: Vec<PlaceId>,
    taken: Vec<u32>,
    known: Vec<u32>,
    situation: Vec<u32>,
    situations: HashMap<Vec<u32>, Range<usize>>,
    effects: Vec<Result<Effect, TransitionId>>,
    /// The last state whose steps were asked for, and its edges.
    stepped: (Vec<u64>, Successors),
}

impl ThreadStepper {
    pub fn new(core: Arc<Core>, words: usize) -> Self {
        let (places, shapes) = (core.net.places.len(), Shapes::new(core.clone()));
        let (graph, forest, labelling, saved) = Default::default();
        let (marked, taken, known, situation, situations, effects, stepped) = Default::default();
        let (held, tokens, peaks) = (vec![Vec::new(); places], vec![0; places], vec![0; places]);
        let bench =
            Workbench { graph, shapes, forest, labelling, saved, words, first_edge: 0, work: 0, polls: true };
        Self {
            bench,
            core,
            held,
            tokens,
            peaks,
            marked,
            taken,
            known,
            situation,
            situations,
            effects,
            stepped,
        }
    }

    /// The canonical form of a marking with real ids, without padding.
    pub fn key_of(&mut self, marking: &Marking) -> Result<Vec<u64>, Limit> {
        let mut state = Vec::new();
        self.bench.graph = self.bench.shapes.graph_of(marking);
        key::pack(self.bench.key(&self.core, None)?, &mut state);
        Ok(state)
    }

    fn load(&mut self, state: &[u64]) {
        let (Workbench { graph, shapes, forest, .. }, core) = (&mut self.bench, &*self.core);
        graph.clear();
        if core.is_forest {
            forest.decode(key::Reader::new(state), &core.links, graph);
        } else {
            labelling::decode(key::Reader::new(state), &core.links, shapes, graph);
        }
        for place in self.marked.drain(..) {
            self.held[place.index()].clear();
            self.tokens[place.index()] = 0;
        }
        for (token, at) in graph.tokens.iter().zip(0..) {
            let place = shapes.get(token.shape).place;
            if self.tokens[place.index()] == 0 {
                self.marked.push(place);
            }
            self.held[place.index()].push(at);
            self.tokens[place.index()] += token.count;
        }
        for &place in &self.marked {
            if self.tokens[place.index()] > self.peaks[place.index()] {
                self.peaks[place.index()] = self.tokens[place.index()];
                core.options.growth.record(place, self.tokens[place.index()], 0);
            }
        }
    }

    fn loaded_marking(&self) -> Marking {
        self.bench.shapes.marking(&self.bench.graph, self.bench.graph.tokens.iter().copied())
    }

    fn expand_all(&mut self, states: &[u64], stride: usize, out: &mut Successors) -> Result<(), Stop> {
        let core = self.core.clone();
        for state in states.chunks_exact(stride) {
            self.load(state);
            self.expand_loaded(&core, out)?;
            out.close_source();
        }
        if out.incidents.iter().any(|incident| incident.kind != IncidentKind::Deadlock) {
            core.options.alarm.store(true, Relaxed);
        }
        Ok(())
    }

    fn expand_loaded(&mut self, core: &Core, out: &mut Successors) -> Result<(), Stop> {
        let (net, source, mut marking) = (&*core.net, out.ends.len() as u32, None);
        if !net.rejects.is_empty() {
            let judgement = Judgement::of(&net.rejects, marking.insert(self.loaded_marking()));
            if let Some(rejection) = Incident::of(judgement, source, IncidentKind::Rejected) {
                out.incidents.push(rejection);
                return Ok(());
            }
        }
        let before = (out.transitions.len(), out.incidents.len());
        if core.has_priorities || self.marked.iter().any(|place| self.tokens[place.index()] > SAFE_TOKENS) {
            self.bench.first_edge = before.0;
            self.interpret(core, net.instances(&self.loaded_marking()), out)?;
        } else {
            for (transition, demand) in TransitionId::all(core.demands.len()).zip(&core.demands) {
                self.bench.first_edge = out.transitions.len();
                if let Some(demand) = demand {
                    self.taken.clear();
                    self.select(core, transition, &demand.0, 0, out)?;
                } else {
                    let marking = marking.get_or_insert_with(|| self.loaded_marking());
                    self.interpret(core, net.instances_among(&[transition], marking), out)?;
                }
            }
        }
        if before == (out.transitions.len(), out.incidents.len()) && !net.deadlocks.is_empty() {
            let judgement = Judgement::of(&net.deadlocks, &self.loaded_marking());
            out.incidents.extend(Incident::of(judgement, source, IncidentKind::Deadlock));
        }
        Ok(())
    }

    /// Adds the edges of instances that were found in the whole marking.
    fn interpret(&mut self, core: &Core, instances: Vec<Instance>, out: &mut Successors) -> Result<(), Stop> {
        let tokens = std::mem::take(&mut self.bench.graph.tokens);
        self.known.clear();
        self.known.extend(0..self.bench.graph.vertices.len() as u32);
        for instance in instances {
            let effect =
                Effect::of(&core.net, instance, (self.known.len(), &|id| id), &mut self.bench.shapes);
            self.bench.fire(core, &effect, &self.known, out)?;
        }
        self.bench.graph.tokens = tokens;
        Ok(())
    }

    /// Takes each multiset of tokens from these places once, starting at a position of the first.
    fn select(
        &mut self,
        core: &Core,
        transition: TransitionId,
        places: &[PlaceId],
        from: usize,
        out: &mut Successors,
    ) -> Result<(), Stop> {
        let Some((place, rest)) = places.split_first() else { return self.fire_taken(core, transition, out) };
        for at in from..self.held[place.index()].len() {
            let token = self.held[place.index()][at];
            if self.bench.graph.tokens[token as usize].count > 0 {
                self.bench.graph.tokens[token as usize].count -= 1;
                self.taken.push(token);
                self.select(core, transition, rest, if rest.first() == Some(place) { at } else { 0 }, out)?;
                self.taken.pop();
                self.bench.graph.tokens[token as usize].count += 1;
            }
        }
        Ok(())
    }

    fn fire_taken(
        &mut self,
        core: &Core,
        transition: TransitionId,
        out: &mut Successors,
    ) -> Result<(), Stop> {
        self.describe_taken(core, transition);
        let effects = match self.situations.get(&self.situation[..]) {
            Some(effects) => effects.clone(),
            None => self.learn(core, transition),
        };
        for effect in &self.effects[effects] {
            self.bench.fire(core, effect, &self.known, out)?;
        }
        Ok(self.bench.charge(1, core)?)
    }

    /// Lists the ids of the tokens taken, and writes down all that the transition can see of them.
    fn describe_taken(&mut self, core: &Core, transition: TransitionId) {
        let (graph, known, situation) = (&self.bench.graph, &mut self.known, &mut self.situation);
        known.clear();
        situation.clear();
        situation.push(transition.0);
        for token in self.taken.iter().map(|&token| &graph.tokens[token as usize]) {
            situation.push(token.shape);
            for &id in graph.ids_of(token) {
                let position = known.iter().position(|&other| other == id).unwrap_or(known.len());
                known.extend((position == known.len()).then_some(id));
                situation.push(position as u32);
            }
        }
        for &relation in core.threads.relations.iter().filter(|_| known.len() > 1) {
            for (&id, b) in known.iter().zip(0..) {
                for a in
                    graph.relatives(relation, id).filter_map(|a| known.iter().position(|&other| other == a))
                {
                    situation.push((a as u32 * MAX_IDS as u32 + b) * 4 + relation as u32);
                }
            }
        }
    }

    #[cold]
    fn learn(&mut self, core: &Core, transition: TransitionId) -> Range<usize> {
        if self.situations.len() >= MAX_SITUATIONS {
            self.situations.clear();
            self.effects.clear();
        }
        let (Workbench { graph, shapes, .. }, start) = (&mut self.bench, self.effects.len());
        let taken = self.taken.iter().map(|&token| Token { count: 1, ..graph.tokens[token as usize] });
        let position =
            |id| self.known.iter().position(|&other| other == id).expect("the id was taken") as u32;
        for instance in core.net.instances_among(&[transition], &shapes.marking(graph, taken)) {
            self.effects.push(Effect::of(&core.net, instance, (self.known.len(), &position), shapes));
        }
        self.situations.insert(self.situation.clone(), start..self.effects.len());
        start..self.effects.len()
    }

    /// The words that all successors of these states fit in.
    pub fn widest_successor(&mut self, states: &[u64]) -> Result<usize, Limit> {
        let stride = self.bench.words;
        loop {
            match self.expand_all(states, stride, &mut Successors::default()) {
                Ok(()) => return Ok(self.bench.words),
                Err(Stop::Needs(words)) => self.bench.words = words,
                Err(Stop::Limit(limit)) => return Err(limit),
            }
        }
    }

    /// Gives each step real ids. From a step that has none, the trace stays as it is, and fails its replay.
    pub fn realise(&mut self, mut trace: Trace) -> Trace {
        let net = self.core.net.clone();
        let mut marking = net.initial();
        let is_real = |step: &Step| step.binding.len() == net.transition(step.transition).variables.len();
        for step in trace.steps.iter_mut().take_while(|step| !is_real(step)) {
            let real = net.instances_among(&[step.transition], &marking).into_iter().find_map(|instance| {
                let target = instance.result.ok()?;
                let (key, fairness) = (self.key_of(&target).ok()?, fairness_bits(&net, &instance.step));
                (self.edge_step(step.transition, &fairness, &key) == *step).then_some((instance.step, target))
            });
            let Some(real) = real else { break };
            (*step, marking) = real;
        }
        trace
    }

    /// A step whose variables are unbound. One more entry holds its fairness sets and its target.
    fn edge_step(&self, transition: TransitionId, fairness: &[u64], target: &[u64]) -> Step {
        let target = &target[..target.iter().rposition(|&word| word != 0).map_or(0, |last| last + 1)];
        let mut binding = vec![None; self.core.net.transition(transition).variables.len()];
        binding.push(Some(fairness.iter().chain(target).map(|&word| Value::Int(word as i64)).collect()));
        Step { transition, binding }
    }
}

impl Stepper for ThreadStepper {
    fn expand(&mut self, states: &[u64], out: &mut Successors) -> Result<(), Outgrown> {
        self.expand_all(states, self.bench.words, out).map_err(|stop| {
            if let Stop::Limit(limit) = stop {
                *lock(&self.core.limit) = Some(limit);
            }
            Outgrown
        })
    }

    fn step(&mut self, state: &[u64], nth: usize, transition: TransitionId) -> Step {
        if self.stepped.0 != state {
            let mut edges = Successors::default();
            // A witness that was found in time can still be shown.
            self.bench.polls = false;
            let expansion = self.expand(state, &mut edges);
            self.bench.polls = true;
            if expansion.is_err() {
                return transition.into();
            }
            self.stepped = (state.to_vec(), edges);
        }
        let (edges, words, sets) = (&self.stepped.1, state.len(), self.core.net.fairness.len().div_ceil(64));
        self.edge_step(
            transition,
            &edges.fairness[nth * sets..][..sets],
            &edges.states[nth * words..][..words],
        )
    }

    fn read(&mut self, state: &[u64]) -> Reading<'_> {
        self.load(state);
        Reading { tokens: &self.tokens, marked: &self.marked }
    }

    fn largest_multiplicity(&mut self, state: &[u64]) -> Tokens {
        self.load(state);
        self.bench.graph.tokens.iter().map(|token| token.count).max().unwrap_or(0)
    }

    fn test(&mut self, state: &[u64], test: &Arc<Expr>) -> Result<bool, Fault> {
        self.load(state);
        self.core.net.test(&self.loaded_marking(), test)
    }

    fn marking(&mut self, state: &[u64]) -> Option<Marking> {
        self.load(state);
        Some(self.loaded_marking())
    }
}
