//! CTL in terms of two existential operators.

use netfold_model::{Atom, Formula};

/// A subformula, by its position in a [`Plan`].
pub(super) type PartId = usize;

pub(super) enum Part {
    /// Its lists of transitions are ascending.
    Proposition(Formula),
    Not(PartId),
    /// `&&` if `all`, else `||`. Propositions come first.
    Junction {
        all: bool,
        parts: Vec<PartId>,
    },
    /// `EX`.
    Next(PartId),
    Path(Path),
}

/// Some path stays in `through` until it meets `target`, or if `endless` as long as it goes on.
#[derive(Clone, Copy)]
pub(super) struct Path {
    pub through: PartId,
    pub target: PartId,
    pub endless: bool,
}

/// The subformulas, each after its operands.
#[derive(Default)]
pub(super) struct Plan {
    pub parts: Vec<Part>,
}

impl Plan {
    /// Adds a formula.
    ///
    /// # Panics
    /// If it is not CTL.
    pub fn add(&mut self, formula: &Formula) -> PartId {
        let part = match formula {
            _ if formula.is_propositional() => Part::Proposition(formula.substitute(&mut |atom| {
                let mut atom = atom.clone();
                if let Atom::Fireable(transitions) = &mut atom {
                    transitions.sort_unstable();
                }
                Formula::Atom(atom)
            })),
            Formula::Not(a) => Part::Not(self.add(a)),
            Formula::And(parts) | Formula::Or(parts) => {
                let mut parts: Vec<_> = parts.iter().map(|part| self.add(part)).collect();
                parts.sort_by_key(|&part| !matches!(self.parts[part], Part::Proposition(_)));
                Part::Junction { all: matches!(formula, Formula::And(_)), parts }
            }
            Formula::Exists(path) => self.some_path(path, true),
            Formula::All(path) => {
                let refuting = self.some_path(path, false);
                Part::Not(self.push(refuting))
            }
            _ => panic!("in CTL a temporal operator follows a quantifier"),
        };
        self.push(part)
    }

    /// The temporal parts that are evaluated in the same state as this one, and in no other.
    pub fn outermost(&self, id: PartId) -> Vec<PartId> {
        match &self.parts[id] {
            Part::Proposition(_) => Vec::new(),
            Part::Not(a) => self.outermost(*a),
            Part::Junction { parts, .. } => parts.iter().flat_map(|&part| self.outermost(part)).collect(),
            Part::Next(_) | Part::Path(_) => vec![id],
        }
    }

    /// Whether the part stands for the `true` of `F` or the `false` of `G`.
    pub fn is_constant(&self, id: PartId, value: bool) -> bool {
        matches!(&self.parts[id], Part::Junction { all, parts } if *all == value && parts.is_empty())
    }

    /// The formula of a part without temporal operators.
    pub fn proposition(&self, id: PartId) -> Option<Formula> {
        self.outermost(id).is_empty().then(|| self.likeness(id))
    }

    /// The markings towards which the search of a temporal part should steer.
    pub fn aim(&self, part: &Part) -> Option<Formula> {
        match *part {
            Part::Next(target) | Part::Path(Path { target, .. }) => Some(self.likeness(target)),
            _ => None,
        }
    }

    /// A propositional formula that tends to hold where the part does.
    fn likeness(&self, id: PartId) -> Formula {
        match &self.parts[id] {
            Part::Proposition(formula) => formula.clone(),
            Part::Not(a) => !self.likeness(*a),
            Part::Junction { all, parts } => {
                let parts = parts.iter().map(|&part| self.likeness(part)).collect();
                if *all { Formula::And(parts) } else { Formula::Or(parts) }
            }
            Part::Next(a) => self.likeness(*a),
            Part::Path(path) => self.likeness(if path.endless { path.through } else { path.target }),
        }
    }

    /// Some path gives the operator the value `wanted`.
    fn some_path(&mut self, path: &Formula, wanted: bool) -> Part {
        let operands: Vec<_> = path.children().map(|operand| self.signed(operand, wanted)).collect();
        let (through, target, endless) = match (path, &operands[..]) {
            (Formula::Next(_), &[a]) => return Part::Next(a),
            (Formula::Until(..), &[a, b]) if wanted => (a, b, false),
            // The operands are negated: b never holds, or a fails before it does.
            (Formula::Until(..), &[a, b]) => {
                (b, self.push(Part::Junction { all: true, parts: vec![b, a] }), true)
            }
            (_, &[a]) if matches!(path, Formula::Finally(_)) == wanted => (self.constant(true), a, false),
            (_, &[a]) => (a, self.constant(false), true),
            _ => panic!("in CTL a quantifier precedes a temporal operator"),
        };
        Part::Path(Path { through, target, endless })
    }

    fn signed(&mut self, formula: &Formula, positive: bool) -> PartId {
        let part = self.add(formula);
        if positive { part } else { self.push(Part::Not(part)) }
    }

    fn constant(&mut self, value: bool) -> PartId {
        self.push(Part::Junction { all: value, parts: Vec::new() })
    }

    fn push(&mut self, part: Part) -> PartId {
        self.parts.push(part);
        self.parts.len() - 1
    }
}
