//! The reachable markings that satisfy a formula of CTL. A path ends at a dead marking.

use foldhash::HashMap;
use netfold_model::{Atom, Formula, Linear, TransitionId};

use crate::Result;
use crate::encoding::Encoding;
use crate::forest::{EMPTY, Forest, Node, Value};
use crate::reachable::Reachable;

/// What each value of each level adds to a sum.
pub struct Weights<'a> {
    pub encoding: &'a Encoding,
    pub sum: &'a Linear,
}

impl Weights<'_> {
    pub fn of(&self, level: usize, value: Value) -> i128 {
        let Some((place, tokens)) = self.encoding.meaning(level, value) else { return 0 };
        let terms = self.sum.terms();
        terms
            .binary_search_by_key(&place, |term| term.0)
            .map_or(0, |at| i128::from(terms[at].1) * i128::from(tokens))
    }

    /// The least and the greatest value of the sum in each node of a set that is not empty.
    pub fn ranges(&self, forest: &mut Forest, set: Node) -> Result<HashMap<Node, (i128, i128)>> {
        forest.fold(set, (0, 0), |level, arcs| {
            arcs.fold((i128::MAX, i128::MIN), |(least, most), (value, below)| {
                let own = self.of(level, value);
                (least.min(below.0 + own), most.max(below.1 + own))
            })
        })
    }
}

struct Threshold<'a> {
    forest: &'a mut Forest,
    weights: Weights<'a>,
    ranges: HashMap<Node, (i128, i128)>,
    known: HashMap<(Node, i128), Node>,
}

impl Threshold<'_> {
    fn at_most(&mut self, level: usize, set: Node, limit: i128) -> Result<Node> {
        let (least, most) = self.ranges[&set];
        if most <= limit || least > limit {
            return Ok(if most <= limit { set } else { EMPTY });
        }
        if let Some(&known) = self.known.get(&(set, limit)) {
            return Ok(known);
        }
        let base = self.forest.stack.len();
        for position in self.forest.positions(set) {
            self.forest.spend(1)?;
            let (value, child) = self.forest.branch(set, position);
            let kept = self.at_most(level - 1, child, limit - self.weights.of(level, value))?;
            self.forest.push(value, kept);
        }
        let kept = self.forest.close(base)?;
        self.known.insert((set, limit), kept);
        Ok(kept)
    }
}

/// Each part is evaluated only where those before it leave the result open.
fn cheapest_first(parts: &[Formula]) -> Vec<&Formula> {
    fn cost(formula: &Formula) -> usize {
        let own = match formula {
            Formula::Next(_) => 1,
            Formula::Finally(_) | Formula::Globally(_) | Formula::Until(..) => 8,
            _ => 0,
        };
        own + formula.children().map(cost).sum::<usize>()
    }
    let mut parts: Vec<_> = parts.iter().collect();
    parts.sort_by_cached_key(|part| cost(part));
    parts
}

impl Reachable<'_> {
    /// The markings of `within` that satisfy a formula. They are pinned, and garbage may be collected.
    pub fn satisfying(&mut self, within: Node, formula: &Formula) -> Result<Node> {
        let base = self.pinned.len();
        self.pinned.push(within);
        let found = match self.known.get(formula) {
            Some(&everywhere) => self.forest.intersection(within, everywhere)?,
            None => self.evaluate(within, formula)?,
        };
        if within == self.all {
            self.known.entry(formula.clone()).or_insert(found);
        }
        self.pinned.truncate(base);
        self.pinned.push(found);
        Ok(found)
    }

    fn evaluate(&mut self, within: Node, formula: &Formula) -> Result<Node> {
        match formula {
            _ if within == EMPTY => Ok(EMPTY),
            Formula::Const(value) => Ok(if *value { within } else { EMPTY }),
            Formula::Atom(atom) => self.holding(within, atom),
            Formula::Not(inner) => {
                let holding = self.satisfying(within, inner)?;
                self.forest.difference(within, holding)
            }
            Formula::And(parts) => {
                cheapest_first(parts).into_iter().try_fold(within, |left, part| self.satisfying(left, part))
            }
            Formula::Or(parts) => {
                let left = cheapest_first(parts).into_iter().try_fold(within, |left, part| {
                    let holding = self.satisfying(left, part)?;
                    self.forest.difference(left, holding)
                })?;
                self.forest.difference(within, left)
            }
            // The initial marking reaches all others, so it needs no fixpoint for `EF` and `AG`.
            Formula::Exists(path) if within == self.initial && matches!(**path, Formula::Finally(_)) => {
                Ok(if self.operands(path, true)?[0] == EMPTY { EMPTY } else { within })
            }
            Formula::All(path) if within == self.initial && matches!(**path, Formula::Globally(_)) => {
                Ok(if self.operands(path, false)?[0] == EMPTY { within } else { EMPTY })
            }
            Formula::Exists(path) => self.on_some_path(within, path),
            Formula::All(path) => {
                let failing = self.failing_on_some_path(within, path)?;
                self.forest.difference(within, failing)
            }
            _ => unreachable!("in CTL a temporal operator follows a quantifier"),
        }
    }

    fn holding(&mut self, within: Node, atom: &Atom) -> Result<Node> {
        match atom {
            Atom::AtMost(sum, limit) => {
                let weights = Weights { encoding: &self.encoding, sum };
                let ranges = weights.ranges(&mut self.forest, within)?;
                let mut threshold =
                    Threshold { forest: &mut self.forest, weights, ranges, known: HashMap::default() };
                threshold.at_most(self.encoding.variables.len(), within, *limit)
            }
            Atom::Fireable(transitions) => self.fireable(within, transitions),
            Atom::Deadlock => {
                let dead = match self.known.get(&Formula::Atom(Atom::Deadlock)) {
                    Some(&dead) => dead,
                    None => self.dead()?,
                };
                self.known.insert(Formula::Atom(Atom::Deadlock), dead);
                self.forest.intersection(within, dead)
            }
            Atom::Test(_) => unreachable!("a place/transition net has no typed expressions"),
        }
    }

    pub fn fireable(&mut self, within: Node, transitions: &[TransitionId]) -> Result<Node> {
        self.over_classes(within, |this, class, unblocked| {
            let members = &this.classes[class].transitions;
            let own: Vec<_> =
                transitions.iter().copied().filter(|t| members.binary_search(t).is_ok()).collect();
            let guards = this.guards(&own);
            this.image(unblocked, guards)
        })
    }

    /// For each operand of a temporal operator, the markings in which it has the value `holds`. They are pinned.
    pub fn operands(&mut self, path: &Formula, holds: bool) -> Result<Vec<Node>> {
        let set_of = |part| {
            let holding = self.satisfying(self.all, part)?;
            let set = if holds { holding } else { self.forest.difference(self.all, holding)? };
            self.pinned.push(set);
            Ok(set)
        };
        path.children().map(set_of).collect()
    }

    fn on_some_path(&mut self, within: Node, path: &Formula) -> Result<Node> {
        match path {
            Formula::Next(a) => self.next(within, a),
            Formula::Finally(a) => self.until(within, &Formula::Const(true), a),
            Formula::Globally(a) => self.always(within, a),
            Formula::Until(a, b) => self.until(within, a, b),
            _ => unreachable!("in CTL a temporal operator follows a quantifier"),
        }
    }

    fn failing_on_some_path(&mut self, within: Node, path: &Formula) -> Result<Node> {
        let not = |part: &Formula| !part.clone();
        match path {
            Formula::Next(a) => self.next(within, &not(a)),
            Formula::Finally(a) => self.always(within, &not(a)),
            Formula::Globally(a) => self.until(within, &Formula::Const(true), &not(a)),
            Formula::Until(a, b) => {
                let broken = self.until(within, &not(b), &Formula::And(vec![not(b), not(a)]))?;
                let rest = self.forest.difference(within, broken)?;
                self.pinned.extend([broken, rest]);
                let endless = self.always(rest, &not(b))?;
                self.forest.union(broken, endless)
            }
            _ => unreachable!("in CTL a temporal operator follows a quantifier"),
        }
    }

    /// `EX a` within a pinned set. Near the initial marking, only the successors are looked at.
    fn next(&mut self, within: Node, a: &Formula) -> Result<Node> {
        let is_near = self.forest.has_few_tuples(within)?;
        let after = if is_near { self.successors(within)? } else { self.all };
        let holding = self.satisfying(after, a)?;
        self.predecessors(within, holding)
    }

    /// `E(a U b)` within a pinned set. No fixpoint is needed if each of its markings satisfies `b` or neither.
    fn until(&mut self, within: Node, a: &Formula, b: &Formula) -> Result<Node> {
        if within != self.all {
            let there = self.satisfying(within, b)?;
            let rest = self.forest.difference(within, there)?;
            if self.satisfying(rest, a)? == EMPTY {
                return Ok(there);
            }
        }
        let goal = self.satisfying(self.all, b)?;
        let way = if goal == EMPTY { EMPTY } else { self.satisfying(self.all, a)? };
        let found = self.reaching(way, goal)?;
        self.forest.intersection(within, found)
    }

    /// `EG a` within a pinned set.
    fn always(&mut self, within: Node, a: &Formula) -> Result<Node> {
        if within != self.all && self.satisfying(within, a)? == EMPTY {
            return Ok(EMPTY);
        }
        let holding = self.satisfying(self.all, a)?;
        let lasting = self.staying_near(within, holding)?;
        self.forest.intersection(within, lasting)
    }

    /// Where some path leaves `a` before `b` has held, given the markings without each. Garbage may be collected.
    pub fn breaking(&mut self, not_a: Node, not_b: Node) -> Result<Node> {
        let neither = self.forest.intersection(not_a, not_b)?;
        self.reaching(not_b, neither)
    }

    /// `EG set`. Garbage may be collected.
    pub fn staying(&mut self, set: Node) -> Result<Node> {
        self.staying_near(self.all, set)
    }

    /// A set that agrees with `EG set` within a pinned one.
    fn staying_near(&mut self, within: Node, mut set: Node) -> Result<Node> {
        let dead = self.holding(set, &Atom::Deadlock)?;
        loop {
            if set == self.all || self.forest.intersection(within, set)? == EMPTY {
                return Ok(set);
            }
            let going_on = self.predecessors(set, set)?;
            let kept = self.forest.union(going_on, dead)?;
            if std::mem::replace(&mut set, kept) == kept {
                return Ok(kept);
            }
            self.tidy(&[set, dead]);
        }
    }
}
