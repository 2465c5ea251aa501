//! Finds the tokens that places may ever hold, and the instances of transitions that those tokens enable.
//!
//! This is the least fixed point of the net with consumption ignored, as in the reduced unfolding of M. Mäkelä,
//! "Optimising enabling tests and unfoldings of algebraic system nets" (2001). His loop repeats each
//! transition's search until nothing is new. Here a partial binding that needs a token waits for it, as in
//! Forgy's Rete networks, so that each partial binding meets each token once, and only tokens that agree with
//! it on the parts that it has fixed.

use foldhash::HashMap;
use netfold_model::net::ArcKind;
use netfold_model::typed::{
    Bag, BagOp, Binding, Choice, EvalError, Evaluator, Pattern, Stage, Transition, TypedNet, Value,
};
use netfold_model::{Limit, MAX_TOKENS, PlaceId, Tokens, TransitionId};

use super::MAX_NODES;
use super::patterns::{binding_key, token_key, unify};
use crate::Effort;

/// A value on a place, which may become a place of the expansion.
pub struct Token {
    pub place: PlaceId,
    pub value: Value,
    pub initial: Tokens,
    pub is_possible: bool,
    /// The partial bindings that cannot go on without it, each with the position of the link that needs it.
    waiting: Vec<(Frame, usize)>,
}

/// An arc of an instance.
#[derive(Clone, Copy)]
pub struct Link {
    pub kind: ArcKind,
    pub token: u32,
    pub weight: Tokens,
}

/// What was found for one transition.
#[derive(Default)]
pub struct Instances {
    /// The variables of one instance after another.
    pub bindings: Vec<Option<Value>>,
    pub links: Vec<Link>,
    /// Where each instance's links end.
    pub ends: Vec<usize>,
    pub failures: Vec<Failure>,
}

/// A binding, perhaps partial, that meets an evaluation error.
pub struct Failure {
    pub links: Vec<Link>,
    /// How many of the transition's inhibitors come before the error.
    pub inhibitors: usize,
}

/// A partial binding that has come as far as a stage of a transition's plan.
#[derive(Clone)]
struct Frame {
    transition: TransitionId,
    stage: usize,
    binding: Binding,
    links: Vec<Link>,
}

/// The tokens and the partial bindings that agree on the fixed parts of one stage's pattern.
#[derive(Default)]
struct Bucket {
    tokens: Vec<u32>,
    waiting: Vec<Frame>,
}

/// A stage of a transition, and the hash of the fixed parts; `None` where those cannot be evaluated.
type Key = (TransitionId, usize, Option<u64>);

#[derive(Default)]
struct Supply {
    numbers: HashMap<Value, u32>,
    /// How many tokens the stages below have been told of.
    announced: u128,
    stages: Vec<(TransitionId, usize)>,
    /// Whether it can ever hold more of a value than at first.
    grows: bool,
}

pub fn ground(
    net: &TypedNet,
    can_occur: &dyn Fn(PlaceId, &Value) -> bool,
    effort: &mut Effort,
) -> Result<(Vec<Token>, Vec<Instances>), Limit> {
    let mut grounder = Grounder {
        net,
        can_occur,
        effort,
        tokens: Vec::new(),
        supplies: net.places.iter().map(|_| Supply::default()).collect(),
        buckets: HashMap::default(),
        news: Vec::new(),
        found: net.transitions.iter().map(|_| Instances::default()).collect(),
        nodes: 0,
    };
    grounder.run()?;
    Ok((grounder.tokens, grounder.found))
}

struct Grounder<'a, 'b> {
    net: &'a TypedNet,
    can_occur: &'a dyn Fn(PlaceId, &Value) -> bool,
    effort: &'a mut Effort<'b>,
    tokens: Vec<Token>,
    supplies: Vec<Supply>,
    buckets: HashMap<Key, Bucket>,
    /// Tokens that have become possible and are yet to be announced.
    news: Vec<u32>,
    found: Vec<Instances>,
    nodes: usize,
}

impl<'a> Grounder<'a, '_> {
    fn run(&mut self) -> Result<(), Limit> {
        let net = self.net;
        for (id, transition) in TransitionId::all(net.transitions.len()).zip(&net.transitions) {
            for flow in &transition.outputs {
                self.supplies[flow.place.index()].grows = !net.place(flow.place).is_constant;
            }
            for (at, stage) in transition.plan.stages.iter().enumerate() {
                if let Stage::Match { place, .. } = stage {
                    self.supplies[place.index()].stages.push((id, at));
                }
            }
        }
        for (id, place) in PlaceId::all(net.places.len()).zip(&net.places) {
            for (value, count) in place.initial.entries() {
                let token = self.token(id, value);
                self.tokens[token as usize].initial = *count;
                self.make_possible(token)?;
            }
        }
        self.announce_news()?;
        for (id, transition) in TransitionId::all(net.transitions.len()).zip(&net.transitions) {
            let binding = vec![None; transition.plan.slots.len()];
            self.advance(&mut Frame { transition: id, stage: 0, binding, links: Vec::new() })?;
            self.announce_news()?;
        }
        Ok(())
    }

    fn token(&mut self, place: PlaceId, value: &Value) -> u32 {
        let numbers = &mut self.supplies[place.index()].numbers;
        numbers.get(value).copied().unwrap_or_else(|| {
            numbers.insert(value.clone(), self.tokens.len() as u32);
            let (value, waiting) = (value.clone(), Vec::new());
            self.tokens.push(Token { place, value, initial: 0, is_possible: false, waiting });
            self.tokens.len() as u32 - 1
        })
    }

    fn make_possible(&mut self, token: u32) -> Result<(), Limit> {
        if std::mem::replace(&mut self.tokens[token as usize].is_possible, true) {
            return Ok(());
        }
        self.news.push(token);
        self.count_node()
    }

    fn count_node(&mut self) -> Result<(), Limit> {
        self.nodes += 1;
        if self.nodes > MAX_NODES {
            return Err(Limit::Other(format!(
                "the expansion has more than {MAX_NODES} places and transitions"
            )));
        }
        Ok(())
    }

    fn announce_news(&mut self) -> Result<(), Limit> {
        while !self.news.is_empty() {
            std::mem::take(&mut self.news).into_iter().try_for_each(|token| self.announce(token))?;
            self.effort.budget().inspect(|budget| budget.report(self.nodes as u64, "nodes"));
        }
        Ok(())
    }

    /// Bindings that go on from here reach only later stages, so a bucket stays as it is while it is served.
    fn announce(&mut self, token: u32) -> Result<(), Limit> {
        let place = self.tokens[token as usize].place.index();
        for at in 0..self.supplies[place].stages.len() {
            let (transition, stage) = self.supplies[place].stages[at];
            let hash = token_key(self.pattern(transition, stage), &self.tokens[token as usize].value);
            for hash in hash.map(Some).into_iter().chain([None]) {
                let key = (transition, stage, hash);
                let bucket = self.buckets.entry(key).or_default();
                bucket.tokens.push(token);
                let mut waiting = std::mem::take(&mut bucket.waiting);
                if !waiting.is_empty() {
                    waiting.iter_mut().try_for_each(|frame| self.try_token(frame, token))?;
                    self.buckets.entry(key).or_default().waiting = waiting;
                }
            }
        }
        self.supplies[place].announced += 1;
        for (mut frame, from) in std::mem::take(&mut self.tokens[token as usize].waiting) {
            if self.has_tokens(&frame, from) {
                self.advance(&mut frame)?;
            }
        }
        Ok(())
    }

    fn pattern(&self, transition: TransitionId, stage: usize) -> &'a Pattern {
        match &self.net.transition(transition).plan.stages[stage] {
            Stage::Match { pattern, .. } => pattern,
            _ => unreachable!("only stages with a pattern have buckets"),
        }
    }

    /// Runs the rest of the plan, and leaves the frame as it was.
    fn advance(&mut self, frame: &mut Frame) -> Result<(), Limit> {
        let (stage, links) = (frame.stage, frame.links.len());
        let result = self.run_stages(frame);
        frame.stage = stage;
        frame.links.truncate(links);
        result
    }

    fn run_stages(&mut self, frame: &mut Frame) -> Result<(), Limit> {
        let transition = self.net.transition(frame.transition);
        while let Some(stage) = transition.plan.stages.get(frame.stage) {
            let first_link = frame.links.len();
            let mut evaluator = Evaluator::new(&frame.binding, &[]);
            let passes = match stage {
                Stage::Test(test) => evaluator.holds(test),
                Stage::Require { place, is_read, tokens } => {
                    self.link(frame, kind(*is_read), *place, tokens, 1).map(|()| true)
                }
                Stage::Match { place, is_read, count, pattern } => {
                    match (evaluator.multiplicity(count), pattern) {
                        (Ok(0), _) => Ok(true),
                        (Ok(weight), Pattern::Equal(token)) if let Ok(value) = evaluator.value(token) => {
                            frame.links.push(Link {
                                kind: kind(*is_read),
                                token: self.token(*place, &value),
                                weight,
                            });
                            Ok(true)
                        }
                        (Ok(_), _) => return self.join(frame, *place, pattern),
                        (Err(error), _) => Err(error),
                    }
                }
                Stage::Enumerate(variable) => {
                    frame.stage += 1;
                    for value in transition.plan.slots[variable.index()].values() {
                        self.effort.spend(1)?;
                        frame.binding[variable.index()] = Some(value);
                        self.advance(frame)?;
                    }
                    frame.binding[variable.index()] = None;
                    return Ok(());
                }
            };
            self.effort.spend(1 + frame.links.len() - first_link)?;
            frame.stage += 1;
            match passes {
                Ok(true) if self.fits(&frame.links, first_link) && self.has_tokens(frame, first_link) => {}
                Ok(_) => return Ok(()),
                Err(_) => return self.fail(frame, first_link, 0),
            }
        }
        self.complete(frame, transition)
    }

    /// Adds a link for each value of a multiset expression, without building the multiset where that is easy.
    fn link(
        &mut self,
        frame: &mut Frame,
        kind: ArcKind,
        place: PlaceId,
        bag: &Bag,
        times: Tokens,
    ) -> Result<(), EvalError> {
        let mut evaluator = Evaluator::new(&frame.binding, &[]);
        match &*bag.op {
            BagOp::Token(token) => {
                let token = self.token(place, &evaluator.value(token)?);
                frame.links.push(Link { kind, token, weight: times });
            }
            BagOp::Sum(parts) if kind != ArcKind::Inhibitor => {
                parts.iter().try_for_each(|part| self.link(frame, kind, place, part, times))?;
            }
            BagOp::Scale(count, inner) => {
                let times = times.saturating_mul(evaluator.multiplicity(count)?);
                if times > 0 {
                    self.link(frame, kind, place, inner, times)?;
                }
            }
            _ => {
                for (value, count) in evaluator.tokens(bag)?.entries() {
                    let weight = count.saturating_mul(times);
                    frame.links.push(Link { kind, token: self.token(place, value), weight });
                }
            }
        }
        Ok(())
    }

    /// Whether the place of the newest links can hold all that the binding asks of it.
    fn fits(&self, links: &[Link], first_new: usize) -> bool {
        let Some(newest) = links.get(first_new) else { return true };
        let token = |link: &Link| &self.tokens[link.token as usize];
        let place = token(newest).place;
        let asked = |keep: &dyn Fn(&Link) -> bool| {
            let alike = links.iter().filter(|link| link.kind == newest.kind && keep(link));
            alike.fold(0, |sum: Tokens, link| sum.saturating_add(link.weight))
        };
        if !self.supplies[place.index()].grows {
            return asked(&|link| link.token == newest.token) <= token(newest).initial
                && links[first_new..].iter().all(|link| link.weight <= token(link).initial);
        }
        self.net
            .place(place)
            .most_tokens()
            .is_none_or(|most| asked(&|link| token(link).place == place) <= most)
    }

    /// Whether the links from a position on have their tokens. If not, the frame waits for the first that is missing.
    fn has_tokens(&mut self, frame: &Frame, from: usize) -> bool {
        let missing =
            (from..frame.links.len()).find(|&at| !self.tokens[frame.links[at].token as usize].is_possible);
        if let Some(at) = missing {
            self.tokens[frame.links[at].token as usize].waiting.push((frame.clone(), at));
        }
        missing.is_none()
    }

    /// Tries the tokens that are known, and waits for more.
    fn join(&mut self, frame: &mut Frame, place: PlaceId, pattern: &Pattern) -> Result<(), Limit> {
        let key = (frame.transition, frame.stage, binding_key(pattern, &frame.binding));
        let supply = &self.supplies[place.index()];
        if supply.grows && self.net.place(place).ty.count() != Some(supply.announced) {
            self.buckets.entry(key).or_default().waiting.push(frame.clone());
        }
        let tokens = self.buckets.get(&key).map(|bucket| bucket.tokens.clone()).unwrap_or_default();
        tokens.into_iter().try_for_each(|token| self.try_token(frame, token))
    }

    fn try_token(&mut self, frame: &mut Frame, token: u32) -> Result<(), Limit> {
        self.effort.spend(1)?;
        let plan = &self.net.transition(frame.transition).plan;
        let Stage::Match { is_read, count, pattern, .. } = &plan.stages[frame.stage] else {
            unreachable!("only stages with a pattern have buckets")
        };
        let weight =
            Evaluator::new(&frame.binding, &[]).multiplicity(count).expect("it was evaluated before");
        let mut bound = Vec::new();
        frame.links.push(Link { kind: kind(*is_read), token, weight });
        frame.stage += 1;
        if self.fits(&frame.links, frame.links.len() - 1) {
            match unify(
                pattern,
                &self.tokens[token as usize].value,
                &plan.slots,
                &mut frame.binding,
                &mut bound,
            ) {
                Ok(true) => self.advance(frame)?,
                Ok(false) => {}
                Err(_) => self.fail(frame, frame.links.len(), 0)?,
            }
        }
        frame.stage -= 1;
        frame.links.pop();
        bound.into_iter().for_each(|variable| frame.binding[variable] = None);
        Ok(())
    }

    fn fail(&mut self, frame: &Frame, links: usize, inhibitors: usize) -> Result<(), Limit> {
        let links = frame.links[..links].to_vec();
        self.found[frame.transition.index()].failures.push(Failure { links, inhibitors });
        self.count_node()
    }

    /// All inputs are there and all gates are open.
    fn complete(&mut self, frame: &mut Frame, transition: &Transition) -> Result<(), Limit> {
        for (at, inhibitor) in transition.inhibitors.iter().enumerate() {
            let links = frame.links.len();
            if let Some(tokens) = &inhibitor.tokens
                && self.link(frame, ArcKind::Inhibitor, inhibitor.place, tokens, 1).is_err()
            {
                return self.fail(frame, links, at);
            }
        }
        if self.choose(frame, transition, &transition.choices)? {
            Ok(())
        } else {
            self.fail(frame, frame.links.len(), transition.inhibitors.len())
        }
    }

    /// Says whether the output variables have some value that is admitted, or that meets an error.
    fn choose(
        &mut self,
        frame: &mut Frame,
        transition: &Transition,
        choices: &[Choice],
    ) -> Result<bool, Limit> {
        let Some((Choice { variable, condition }, rest)) = choices.split_first() else {
            return self.produce(frame, transition).map(|()| true);
        };
        let mut has_value = false;
        for value in transition.plan.slots[variable.index()].values() {
            self.effort.spend(1)?;
            frame.binding[variable.index()] = Some(value);
            has_value |= match condition.as_ref().map(|test| Evaluator::new(&frame.binding, &[]).holds(test))
            {
                None | Some(Ok(true)) => self.choose(frame, transition, rest)?,
                Some(Ok(false)) => false,
                Some(Err(_)) => {
                    self.fail(frame, frame.links.len(), transition.inhibitors.len()).map(|()| true)?
                }
            };
        }
        frame.binding[variable.index()] = None;
        Ok(has_value)
    }

    fn produce(&mut self, frame: &mut Frame, transition: &Transition) -> Result<(), Limit> {
        let enabling = frame.links.len();
        let mut outputs = transition.outputs.iter();
        let is_defined =
            outputs.all(|flow| self.link(frame, ArcKind::Output, flow.place, &flow.tokens, 1).is_ok());
        self.effort.spend(frame.links.len())?;
        let is_absurd = |link: &Link| {
            let token = &self.tokens[link.token as usize];
            link.weight > MAX_TOKENS || !token.is_possible && self.net.place(token.place).is_constant
        };
        let can_occur = |link: &Link| {
            let token = &self.tokens[link.token as usize];
            token.is_possible || (self.can_occur)(token.place, &token.value)
        };
        if !is_defined || frame.links[enabling..].iter().any(is_absurd) {
            self.fail(frame, enabling, transition.inhibitors.len())?;
        } else if frame.links[enabling..].iter().all(can_occur) {
            frame.links[enabling..].iter().try_for_each(|link| self.make_possible(link.token))?;
            let found = &mut self.found[frame.transition.index()];
            found.bindings.extend_from_slice(&frame.binding[..transition.variables.len()]);
            found.links.extend_from_slice(&frame.links);
            found.ends.push(found.links.len());
            self.count_node()?;
        }
        frame.links.truncate(enabling);
        Ok(())
    }
}

fn kind(is_read: bool) -> ArcKind {
    if is_read { ArcKind::Read } else { ArcKind::Input }
}
