//! The reachable markings of a net under one variable order, and steps within them.

use foldhash::HashMap;
use netfold_model::net::Priorities;
use netfold_model::{Budget, Formula, Net, Semantics, TransitionId};

use crate::Result;
use crate::backward::Backward;
use crate::collect::Collector;
use crate::encoding::{Encoding, Variable};
use crate::forest::{Caches, EMPTY, Forest, Node};
use crate::relation::{Event, NOTHING, Relation, RelationBuilder, guard};
use crate::saturation::Forward;

/// The transitions that the same ones outrank. Without priorities there is one such class.
pub struct Class {
    pub transitions: Vec<TransitionId>,
    pub events: Relation,
    /// The guards of the transitions above.
    outranked_by: Relation,
}

pub struct Reachable<'a> {
    pub net: &'a Net,
    pub encoding: Encoding,
    pub forest: Forest,
    pub builder: RelationBuilder,
    pub classes: Vec<Class>,
    /// The events that change something, by their top level; empty if priorities rule saturation out.
    by_top: Vec<Relation>,
    pub initial: Node,
    pub all: Node,
    /// Sets that outlive collections, until the next [`Self::release`].
    pub pinned: Vec<Node>,
    /// The markings that satisfy each formula that was evaluated on all, so that work cut short is not repeated.
    pub known: HashMap<Formula, Node>,
    /// Whether every marking reaches the initial one, once that is known.
    is_reversible: Option<bool>,
    collector: Collector,
}

impl<'a> Reachable<'a> {
    pub fn new(net: &'a Net, variables: Vec<Variable>, budget: &Budget) -> Result<Self> {
        let mut this = Self {
            net,
            encoding: Encoding::new(net, variables),
            forest: Forest::new(budget),
            builder: RelationBuilder::default(),
            classes: Vec::new(),
            by_top: Vec::new(),
            initial: EMPTY,
            all: EMPTY,
            pinned: Vec::new(),
            known: HashMap::default(),
            is_reversible: None,
            collector: Collector::default(),
        };
        let (values, levels) = (this.encoding.values(&net.initial())?, this.encoding.levels());
        if *net.priorities() == Priorities::None {
            let moving = this
                .encoding
                .events
                .iter()
                .flatten()
                .filter(|event| event.iter().any(|step| step.1.writes()));
            this.by_top = this.builder.add_by_top(levels as usize, moving);
            this.all = Forward::new(&mut this.forest, &this.builder.relations, levels)
                .saturate(&this.by_top, &values)?;
        }
        this.initial = this.forest.singleton(&values)?;
        this.classify();
        if this.all == EMPTY {
            this.close_by_chaining()?;
        }
        Ok(this)
    }

    fn classify(&mut self) {
        let mut classes = HashMap::<_, Vec<_>>::default();
        for transition in self.net.transition_ids() {
            let key = match self.net.priorities() {
                Priorities::Levels(levels) => vec![TransitionId(levels[transition.index()])],
                order => order.above(transition),
            };
            classes.entry(key).or_default().push(transition);
        }
        let mut classes: Vec<_> = classes.into_values().collect();
        classes.sort_unstable();
        for transitions in classes {
            let events =
                self.builder.add(transitions.iter().filter_map(|t| self.encoding.events[t.index()].as_ref()));
            let outranked_by = self.guards(&self.net.priorities().above(transitions[0]));
            self.classes.push(Class { transitions, events, outranked_by });
        }
    }

    /// Whether a transition may fire depends on levels that it does not touch, so the events go class by class.
    fn close_by_chaining(&mut self) -> Result<()> {
        let mut frontier = self.initial;
        while frontier != EMPTY {
            self.all = self.forest.union(self.all, frontier)?;
            let next = self.successors(frontier)?;
            frontier = self.forest.difference(next, self.all)?;
            self.tidy(&[frontier]);
        }
        Ok(())
    }

    /// Collects garbage if that is due. Only the reachable set, the initial one, the pinned and `kept` survive.
    pub fn tidy(&mut self, kept: &[Node]) {
        if self.collector.is_due(&self.forest) {
            self.known.clear();
            let roots = kept.iter().chain(&self.pinned).copied().chain([self.all, self.initial]);
            self.collector.collect(&mut self.forest, roots);
        }
    }

    /// Lets go of what a piece of work has left, even if it was cut short.
    pub fn release(&mut self) {
        self.pinned.clear();
        self.forest.stack.clear();
        self.tidy(&[]);
    }

    /// Gives back all memory but that of the reachable set.
    pub fn shed(&mut self) {
        self.forest.caches = Caches::default();
        self.forest.stack.clear();
        self.pinned.clear();
        self.known.clear();
        self.collector.collect(&mut self.forest, [self.all, self.initial].into_iter());
        self.forest.branches.shrink_to_fit();
    }

    pub fn guard_events(&self, transitions: &[TransitionId]) -> Vec<Event> {
        transitions
            .iter()
            .filter_map(|transition| self.encoding.events[transition.index()].as_ref())
            .map(guard)
            .collect()
    }

    /// The relation that keeps a marking once for each of the transitions that it enables.
    pub fn guards(&mut self, transitions: &[TransitionId]) -> Relation {
        let guards = self.guard_events(transitions);
        self.builder.add(&guards)
    }

    pub fn image(&mut self, set: Node, relation: Relation) -> Result<Node> {
        let levels = self.encoding.levels();
        if set == EMPTY || relation == NOTHING {
            return Ok(EMPTY);
        }
        Forward::new(&mut self.forest, &self.builder.relations, levels).image(levels, set, relation)
    }

    pub fn preimage(&mut self, within: Node, target: Node, relation: Relation) -> Result<Node> {
        let mut backward =
            Backward { forest: &mut self.forest, relations: &self.builder.relations, by_top: &[] };
        backward.preimage(self.encoding.levels(), within, target, relation)
    }

    /// The markings of a set in which nothing outranks a class.
    pub fn unblocked(&mut self, set: Node, class: usize) -> Result<Node> {
        let blocked = self.image(set, self.classes[class].outranked_by)?;
        self.forest.difference(set, blocked)
    }

    /// The union over the classes of what `each` makes of the part of a set in which that class may fire.
    pub fn over_classes(
        &mut self,
        set: Node,
        mut each: impl FnMut(&mut Self, usize, Node) -> Result<Node>,
    ) -> Result<Node> {
        (0..self.classes.len()).try_fold(EMPTY, |all, class| {
            let unblocked = self.unblocked(set, class)?;
            let more = each(self, class, unblocked)?;
            self.forest.union(all, more)
        })
    }

    pub fn successors(&mut self, set: Node) -> Result<Node> {
        self.over_classes(set, |this, class, unblocked| this.image(unblocked, this.classes[class].events))
    }

    /// The markings of `within` with a successor in `target`.
    pub fn predecessors(&mut self, within: Node, target: Node) -> Result<Node> {
        self.over_classes(within, |this, class, unblocked| {
            this.preimage(unblocked, target, this.classes[class].events)
        })
    }

    /// `E(within U target)`. Garbage may be collected.
    pub fn reaching(&mut self, within: Node, target: Node) -> Result<Node> {
        let within = self.forest.union(within, target)?;
        if target == EMPTY || target == within {
            return Ok(target);
        }
        self.pinned.extend([within, target]);
        if within == self.all && self.is_reversible()? {
            return Ok(within);
        }
        self.saturate_backwards(within, target)
    }

    /// Whether every marking reaches the initial one, and so every other. Garbage may be collected.
    pub fn is_reversible(&mut self) -> Result<bool> {
        if self.is_reversible.is_none() {
            self.is_reversible = Some(self.saturate_backwards(self.all, self.initial)? == self.all);
        }
        Ok(self.is_reversible == Some(true))
    }

    fn saturate_backwards(&mut self, within: Node, target: Node) -> Result<Node> {
        if !self.by_top.is_empty() {
            let stay = self.builder.add([&Event::new()]);
            let mut backward = Backward {
                forest: &mut self.forest,
                relations: &self.builder.relations,
                by_top: &self.by_top,
            };
            return backward.preimage(self.encoding.levels(), within, target, stay);
        }
        let (mut found, mut frontier) = (EMPTY, target);
        while frontier != EMPTY {
            found = self.forest.union(found, frontier)?;
            let earlier = self.predecessors(within, frontier)?;
            frontier = self.forest.difference(earlier, found)?;
            self.tidy(&[within, found, frontier]);
        }
        Ok(found)
    }

    /// The reachable markings that pass none of the guards. Each guard is applied at its own top level, from the
    /// bottom up, where most of the diagram falls away early.
    pub fn passing_none(&mut self, guards: &[Event]) -> Result<Node> {
        let by_top = self.builder.add_by_top(self.encoding.variables.len(), guards);
        let layers = self.forest.layers(self.all);
        let mut forward = Forward::new(&mut self.forest, &self.builder.relations, self.encoding.levels());
        let mut left = HashMap::default();
        for ((layer, level), &guards) in layers.iter().rev().zip(0..).zip(&by_top) {
            for &node in layer {
                let forest = forward.forest();
                let base = forest.stack.len();
                for position in forest.positions(node) {
                    let (value, child) = forest.branch(node, position);
                    forest.push(value, left[&child]);
                }
                let rest = if level == 0 { node } else { forest.close(base)? };
                let passing = forward.image(level, rest, guards)?;
                left.insert(node, forward.forest().difference(rest, passing)?);
            }
        }
        Ok(left[&self.all])
    }

    pub fn dead(&mut self) -> Result<Node> {
        self.passing_none(&self.guard_events(&self.net.transition_ids().collect::<Vec<_>>()))
    }
}
