//! All quarries as one circuit of threshold gates, so that a step costs only the gates that it moves.
//!
//! Invariant: a gate holds exactly when its slack is not negative. A junction's slack counts its parts that hold,
//! and negations are pushed into the leaves.

use netfold_model::{Atom, Formula, Linear, PlaceId, Tokens, TransitionId};

use crate::{Observer, Walker};

pub type GateId = u32;

#[derive(Clone, Debug)]
pub enum Kind {
    /// The sum must grow.
    Sum(Linear),
    /// One of the transitions must be fireable, or none if not `wanted`.
    Fireable {
        some: Vec<TransitionId>,
        wanted: bool,
    },
    Deadlock {
        wanted: bool,
    },
    Junction {
        all: bool,
        parts: Vec<GateId>,
    },
}

#[derive(Clone, Copy)]
struct Gate {
    slack: i128,
    /// A root is its own parent.
    parent: GateId,
    quarry: u32,
}

pub struct Circuit {
    gates: Vec<Gate>,
    /// The slacks in the initial marking.
    initial: Vec<i128>,
    kinds: Vec<Kind>,
    on_place: Vec<Vec<(GateId, i64)>>,
    on_transition: Vec<Vec<(GateId, i64)>>,
    /// The leaves that no change of a single node tells about, which are looked at after each step.
    polled: Vec<GateId>,
    /// The quarries whose roots came to hold, if only in the middle of a firing.
    pub hits: Vec<u32>,
}

impl Circuit {
    pub fn new(places: usize, transitions: usize) -> Self {
        Self {
            gates: Vec::new(),
            initial: Vec::new(),
            kinds: Vec::new(),
            on_place: vec![Vec::new(); places],
            on_transition: vec![Vec::new(); transitions],
            polled: Vec::new(),
            hits: Vec::new(),
        }
    }

    /// Adds the gates that give a formula this value, with the walker at its start, and gives their root.
    pub fn add(&mut self, formula: &Formula, wanted: bool, quarry: u32, start: &Start) -> GateId {
        let junction = |all, parts| Kind::Junction { all, parts };
        let (kind, threshold) = match formula {
            Formula::Not(inner) => return self.add(inner, !wanted, quarry, start),
            Formula::Const(value) => (junction(*value == wanted, Vec::new()), (*value != wanted).into()),
            Formula::And(parts) | Formula::Or(parts) => {
                let all = matches!(formula, Formula::And(_)) == wanted;
                let gates = parts.iter().map(|part| self.add(part, wanted, quarry, start)).collect();
                (junction(all, gates), if all { parts.len() as i128 } else { 1 })
            }
            Formula::Atom(Atom::AtMost(sum, most)) => {
                // No sum comes near this, and slacks then cannot overflow.
                let most = (*most).clamp(-1 << 126, 1 << 126);
                if wanted { (Kind::Sum(sum.negated()), -most) } else { (Kind::Sum(sum.clone()), most + 1) }
            }
            Formula::Atom(Atom::Fireable(some)) => {
                (Kind::Fireable { some: some.clone(), wanted }, wanted.into())
            }
            Formula::Atom(Atom::Deadlock) => (Kind::Deadlock { wanted }, 0),
            _ => unreachable!("a quarry is a propositional formula over a place/transition net"),
        };
        self.add_gate(kind, threshold, quarry, start)
    }

    pub fn add_gate(&mut self, kind: Kind, threshold: i128, quarry: u32, start: &Start) -> GateId {
        let (id, walker) = (self.gates.len() as GateId, start.walker);
        let slack = match &kind {
            Kind::Sum(sum) => {
                sum.terms()
                    .iter()
                    .for_each(|&(place, weight)| self.on_place[place.index()].push((id, weight)));
                sum.value(|place| walker.tokens()[place.index()]) - threshold
            }
            Kind::Fireable { some, wanted } if !start.has_levels => {
                let sign = if *wanted { 1 } else { -1 };
                some.iter().for_each(|transition| self.on_transition[transition.index()].push((id, sign)));
                i128::from(sign) * some.iter().filter(|&&t| walker.can_fire(t)).count() as i128 - threshold
            }
            Kind::Junction { parts, .. } => {
                parts.iter().for_each(|&part| self.gates[part as usize].parent = id);
                parts.iter().filter(|&&part| self.holds(part)).count() as i128 - threshold
            }
            polled => {
                self.polled.push(id);
                polled_slack(polled, walker)
            }
        };
        self.gates.push(Gate { slack, parent: id, quarry });
        self.initial.push(slack);
        self.kinds.push(kind);
        id
    }

    pub fn restart(&mut self) {
        self.gates.iter_mut().zip(&self.initial).for_each(|(gate, &slack)| gate.slack = slack);
        self.hits.clear();
    }

    /// Stops feeding the gates of other quarries than these.
    pub fn keep(&mut self, is_open: &[bool]) {
        let is_kept = |gate: GateId| is_open[self.gates[gate as usize].quarry as usize];
        for listeners in self.on_place.iter_mut().chain(&mut self.on_transition) {
            listeners.retain(|listener| is_kept(listener.0));
        }
        self.polled.retain(|&gate| is_kept(gate));
    }

    /// Makes a root that holds ask for one more than it has, from now on, and gives the rise.
    pub fn raise(&mut self, root: GateId) -> i128 {
        let rise = self.slack(root) + 1;
        self.gates[root as usize].slack -= rise;
        self.initial[root as usize] -= rise;
        rise
    }

    #[inline]
    pub fn poll(&mut self, walker: &Walker) {
        for at in 0..self.polled.len() {
            let gate = self.polled[at];
            self.shift(gate, polled_slack(self.kind(gate), walker) - self.slack(gate));
        }
    }

    pub fn kind(&self, gate: GateId) -> &Kind {
        &self.kinds[gate as usize]
    }

    pub fn slack(&self, gate: GateId) -> i128 {
        self.gates[gate as usize].slack
    }

    pub fn holds(&self, gate: GateId) -> bool {
        self.slack(gate) >= 0
    }

    /// Roughly how many tokens are missing before a gate holds.
    pub fn distance(&self, gate: GateId) -> i128 {
        match self.kind(gate) {
            _ if self.holds(gate) => 0,
            Kind::Junction { all: true, parts } => {
                parts.iter().map(|&part| self.distance(part)).fold(0, i128::saturating_add)
            }
            Kind::Junction { parts, .. } => {
                parts.iter().map(|&part| self.distance(part)).min().unwrap_or(i128::MAX)
            }
            _ => -self.slack(gate),
        }
    }

    #[inline]
    fn shift(&mut self, mut id: GateId, mut change: i128) {
        loop {
            let gate = &mut self.gates[id as usize];
            let held = gate.slack >= 0;
            gate.slack += change;
            if held == (gate.slack >= 0) {
                return;
            }
            if gate.parent == id {
                return self.hits.extend((!held).then_some(gate.quarry));
            }
            (id, change) = (gate.parent, if held { -1 } else { 1 });
        }
    }
}

/// A walker in the initial marking.
pub struct Start<'a> {
    pub walker: &'a Walker<'a>,
    /// Whether a candidate of its level may still be outranked.
    pub has_levels: bool,
}

fn polled_slack(kind: &Kind, walker: &Walker) -> i128 {
    let (fireable, is_any_wanted) = match kind {
        Kind::Fireable { some, wanted } => (some.iter().filter(|&&t| walker.can_fire(t)).count(), *wanted),
        Kind::Deadlock { wanted } => (walker.fireable().len(), !wanted),
        _ => unreachable!("the other gates hear of their changes"),
    };
    if is_any_wanted { fireable as i128 - 1 } else { -(fireable as i128) }
}

impl Observer for Circuit {
    #[inline]
    fn tokens(&mut self, place: PlaceId, before: Tokens, after: Tokens) {
        for at in 0..self.on_place[place.index()].len() {
            let (gate, weight) = self.on_place[place.index()][at];
            self.shift(gate, i128::from(weight) * i128::from(after as i64 - before as i64));
        }
    }

    #[inline]
    fn candidate(&mut self, transition: TransitionId, is_candidate: bool) {
        for at in 0..self.on_transition[transition.index()].len() {
            let (gate, sign) = self.on_transition[transition.index()][at];
            self.shift(gate, (if is_candidate { sign } else { -sign }).into());
        }
    }
}
