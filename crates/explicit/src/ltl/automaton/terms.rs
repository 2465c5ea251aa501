//! Formulas in negation normal form, shared and rewritten as they are built.
//!
//! The rules are those of Etessami and Holzmann ("Optimizing Büchi automata", 2000) on eventual and universal
//! formulas, and of Somenzi and Bloem ("Efficient Büchi automata from LTL formulae", 2000) on syntactic
//! implication. Each is written for `&&` or `U`; a flag turns it into its dual.

use foldhash::HashMap;
use netfold_model::Formula;

netfold_model::index_type! {
    /// A formula in [`Terms`].
    pub(super) TermId
}

/// Wider junctions are not searched for implied operands, which takes quadratic time.
const MAX_COMPARED: usize = 48;

/// The outermost operator of a formula. `true` and `false` are junctions of nothing.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(super) enum Term {
    Literal(u32, bool),
    /// `&&` if `all`, else `||`, of ascending operands.
    Junction {
        all: bool,
        parts: Vec<TermId>,
    },
    Next(TermId),
    /// `U` if `until`, else `R`.
    Binary {
        until: bool,
        left: TermId,
        right: TermId,
    },
}

/// Every formula built so far.
#[derive(Default)]
pub(super) struct Terms {
    terms: Vec<Term>,
    /// For each formula `a`, whether it is plainly the same as `G a`, and as `F a`.
    absorbs: Vec<[bool; 2]>,
    ids: HashMap<Term, TermId>,
    implications: HashMap<(TermId, TermId), bool>,
}

impl std::ops::Index<TermId> for Terms {
    type Output = Term;

    fn index(&self, id: TermId) -> &Term {
        &self.terms[id.index()]
    }
}

impl Terms {
    /// The formula, or its negation if not `positive`.
    pub fn import(&mut self, formula: &Formula<u32>, positive: bool) -> TermId {
        match formula {
            Formula::Const(value) => self.constant(*value == positive),
            Formula::Atom(proposition) => self.intern(Term::Literal(*proposition, positive)),
            Formula::Not(a) => self.import(a, !positive),
            Formula::And(parts) | Formula::Or(parts) => {
                let parts = parts.iter().map(|part| self.import(part, positive)).collect();
                self.junction(matches!(formula, Formula::And(_)) == positive, parts)
            }
            Formula::Next(a) => {
                let a = self.import(a, positive);
                self.next(a)
            }
            Formula::Finally(a) | Formula::Globally(a) => {
                let a = self.import(a, positive);
                self.unary(matches!(formula, Formula::Finally(_)) == positive, a)
            }
            Formula::Until(a, b) => {
                let (a, b) = (self.import(a, positive), self.import(b, positive));
                self.binary(positive, a, b)
            }
            Formula::Exists(_) | Formula::All(_) => panic!("LTL has no quantifiers"),
        }
    }

    /// The operands of a conjunction (`all`) or a disjunction; any other formula is its own.
    pub fn operands<'a>(&'a self, all: bool, id: &'a TermId) -> &'a [TermId] {
        match &self[*id] {
            Term::Junction { all: kind, parts } if *kind == all => parts,
            _ => std::slice::from_ref(id),
        }
    }

    fn intern(&mut self, term: Term) -> TermId {
        if let Some(&id) = self.ids.get(&term) {
            return id;
        }
        let absorbs = [false, true].map(|eventual| match term {
            Term::Literal(..) => false,
            Term::Junction { ref parts, .. } => parts.iter().all(|&part| self.absorbs(eventual, part)),
            Term::Next(a) => self.absorbs(eventual, a),
            Term::Binary { until, left, right } if until == eventual => {
                self.is_constant(left, until) || self.absorbs(eventual, right)
            }
            Term::Binary { left, right, .. } => self.absorbs(eventual, left) && self.absorbs(eventual, right),
        });
        let id = TermId::new(self.terms.len());
        self.terms.push(term.clone());
        self.absorbs.push(absorbs);
        self.ids.insert(term, id);
        id
    }

    fn absorbs(&self, eventual: bool, id: TermId) -> bool {
        self.absorbs[id.index()][usize::from(eventual)]
    }

    /// Whether no finite prefix of a word matters to the formula, as with `G F a`.
    fn ignores_prefixes(&self, id: TermId) -> bool {
        self.absorbs[id.index()] == [true; 2]
    }

    fn constant(&mut self, value: bool) -> TermId {
        self.intern(Term::Junction { all: value, parts: Vec::new() })
    }

    fn is_constant(&self, id: TermId, value: bool) -> bool {
        self.operands(value, &id).is_empty()
    }

    fn next(&mut self, a: TermId) -> TermId {
        if self.ignores_prefixes(a) { a } else { self.intern(Term::Next(a)) }
    }

    /// `F a` if `finally`, else `G a`.
    fn unary(&mut self, finally: bool, a: TermId) -> TermId {
        let left = self.constant(finally);
        self.binary(finally, left, a)
    }

    /// The `a` of `F a` if `finally`, else of `G a`.
    pub fn under_unary(&self, finally: bool, id: TermId) -> Option<TermId> {
        match self[id] {
            Term::Binary { until, left, right } if until == finally && self.is_constant(left, until) => {
                Some(right)
            }
            _ => None,
        }
    }

    fn binary(&mut self, until: bool, left: TermId, right: TermId) -> TermId {
        if self.absorbs(until, right) || self.entails(until, left, right) {
            return right;
        }
        let is_unary = self.is_constant(left, until);
        match (self[left].clone(), self[right].clone()) {
            // X a U X b = X (a U b)
            (Term::Next(a), Term::Next(b)) => {
                let inner = self.binary(until, a, b);
                self.next(inner)
            }
            // F X b = X F b
            (_, Term::Next(b)) if is_unary => {
                let inner = self.unary(until, b);
                self.next(inner)
            }
            // a U (b U c) = b U c if a implies b
            (_, Term::Binary { until: same, left: b, .. })
                if same == until && self.entails(until, left, b) =>
            {
                right
            }
            // a U (b U c) = a U c if b implies a
            (_, Term::Binary { until: same, left: b, right: c })
                if same == until && self.entails(until, b, left) =>
            {
                self.binary(until, left, c)
            }
            // F (a && G F b) = F a && G F b
            (_, Term::Junction { all, parts })
                if is_unary && all == until && parts.iter().any(|&part| self.ignores_prefixes(part)) =>
            {
                let (mut outer, inner): (Vec<_>, _) = parts.iter().partition(|&&a| self.ignores_prefixes(a));
                let inner = self.junction(all, inner);
                outer.push(self.unary(until, inner));
                self.junction(all, outer)
            }
            _ => self.intern(Term::Binary { until, left, right }),
        }
    }

    fn junction(&mut self, all: bool, parts: Vec<TermId>) -> TermId {
        let mut parts: Vec<_> = parts.iter().flat_map(|part| self.operands(all, part)).copied().collect();
        parts.sort_unstable();
        parts.dedup();
        let decides = |&part: &TermId| match self[part] {
            Term::Literal(proposition, value) => (self.ids.get(&Term::Literal(proposition, !value)))
                .is_some_and(|opposite| parts.binary_search(opposite).is_ok()),
            _ => self.is_constant(part, !all),
        };
        if parts.iter().any(decides) {
            return self.constant(!all);
        }
        if parts.len() <= MAX_COMPARED {
            for at in 0..parts.len() {
                for other in 0..at {
                    if let Some(merged) = self.merge(all, parts[other], parts[at]) {
                        parts[other] = merged;
                        parts.swap_remove(at);
                        return self.junction(all, parts);
                    }
                }
            }
        }
        if let [only] = parts[..] { only } else { self.intern(Term::Junction { all, parts }) }
    }

    /// One simpler formula for `a && b`, or for `a || b` if not `all`.
    fn merge(&mut self, all: bool, a: TermId, b: TermId) -> Option<TermId> {
        if self.entails(all, a, b) {
            return Some(a);
        }
        if self.entails(all, b, a) {
            return Some(b);
        }
        // F G a && F G b = F G (a && b)
        let persistent = |id| self.under_unary(!all, self.under_unary(all, id)?);
        if let (Some(a), Some(b)) = (persistent(a), persistent(b)) {
            let both = self.junction(all, vec![a, b]);
            let inner = self.unary(!all, both);
            return Some(self.unary(all, inner));
        }
        match (self[a].clone(), self[b].clone()) {
            (Term::Next(a), Term::Next(b)) => {
                let both = self.junction(all, vec![a, b]);
                Some(self.next(both))
            }
            (Term::Binary { until, left, right }, Term::Binary { until: same, left: c, right: d })
                if until == same && (if until == all { right == d } else { left == c }) =>
            {
                // a U b && c U b = (a && c) U b, and a R b && a R d = a R (b && d)
                let (left, right) = (self.junction(all, vec![left, c]), self.junction(all, vec![right, d]));
                Some(self.binary(until, left, right))
            }
            _ => None,
        }
    }

    /// Whether `a` plainly implies `b`, or `b` implies `a` if not `forwards`.
    fn entails(&mut self, forwards: bool, a: TermId, b: TermId) -> bool {
        if forwards { self.implies(a, b) } else { self.implies(b, a) }
    }

    fn implies(&mut self, a: TermId, b: TermId) -> bool {
        if a == b {
            return true;
        }
        if let Some(&known) = self.implications.get(&(a, b)) {
            return known;
        }
        let by_both = match (self[a].clone(), self[b].clone()) {
            (Term::Next(a), Term::Next(b)) => self.implies(a, b),
            (Term::Binary { until, left, right }, Term::Binary { until: same, left: c, right: d }) => {
                until == same && self.implies(left, c) && self.implies(right, d)
            }
            _ => false,
        };
        let result = by_both || self.follows_from_parts(true, a, b) || self.follows_from_parts(false, b, a);
        self.implications.insert((a, b), result);
        result
    }

    /// Whether the operands of `whole` show that it entails `other`.
    fn follows_from_parts(&mut self, forwards: bool, whole: TermId, other: TermId) -> bool {
        match self[whole].clone() {
            Term::Literal(..) => false,
            Term::Junction { all, parts } if all == forwards => {
                parts.into_iter().any(|part| self.entails(forwards, part, other))
            }
            Term::Junction { parts, .. } => parts.into_iter().all(|part| self.entails(forwards, part, other)),
            Term::Next(a) => self.absorbs(forwards, other) && self.entails(forwards, a, other),
            Term::Binary { until, left, right } => {
                self.entails(forwards, right, other)
                    && (until != forwards
                        || self.absorbs(forwards, other)
                        || self.entails(forwards, left, other))
            }
        }
    }
}
