//! Couvreur's tableau ("On-the-fly verification of linear temporal logic", 1999), on lists of cubes in place of
//! decision diagrams.
//!
//! A state is a set of formulas. It is split into choices, each saying what must hold now, what from the next
//! position on, and which eventualities it puts off. Choices that ask more than another are dropped (Gastin and
//! Oddoux, "Fast LTL to Büchi automata translation", 2001). Where a literal settles a formula, the other choices
//! get its negation, which keeps the product with a model small.
//!
//! `G F a` for a literal would double the choices. Instead it makes a promise on every edge, which a letter with
//! `a` keeps at once.

use std::rc::Rc;

use foldhash::HashMap;
use netfold_model::{Budget, Limit};

use super::terms::{Term, TermId, Terms};
use super::{Cube, Edge, MAX_PROPOSITIONS, Recurrence, too_large};

const MAX_EDGES: usize = 1 << 21;
const MAX_CHOICES: usize = 1 << 16;

/// More choices than this are not compared with one another.
const MAX_COMPARED: usize = 1 << 12;

#[derive(Clone, Default, PartialEq, Eq, PartialOrd, Ord)]
struct Choice {
    now: Cube,
    promises: u64,
    /// Ascending.
    later: Vec<TermId>,
}

impl Choice {
    fn asks_no_more_than(&self, other: &Self) -> bool {
        other.now.implies(self.now)
            && self.promises & !other.promises == 0
            && self.later.iter().all(|term| other.later.binary_search(term).is_ok())
    }

    fn size(&self) -> u32 {
        (self.now.required | self.now.forbidden).count_ones()
            + self.promises.count_ones()
            + self.later.len() as u32
    }
}

/// The edges of each state of an automaton for `root`, and the promises that letters keep.
pub(super) fn unfold(
    terms: &Terms,
    root: TermId,
    budget: &Budget,
) -> Result<(Vec<Vec<Edge>>, Vec<Recurrence>), Limit> {
    let mut tableau =
        Tableau { terms, budget, choices: HashMap::default(), eventualities: 0, recurrences: Vec::new() };
    let mut states = vec![tableau.essential(terms.operands(true, &root).to_vec())];
    let mut numbers = HashMap::from_iter([(states[0].clone(), 0)]);
    let (mut edges, mut edge_count) = (Vec::new(), 0);
    while let Some(state) = states.get(edges.len()) {
        let choices = tableau.all_of(state)?;
        edge_count += choices.len();
        if edge_count > MAX_EDGES {
            return Err(too_large(&format!("an automaton with more than {MAX_EDGES} edges")));
        }
        let out = choices.into_iter().map(|Choice { now, promises, later }| {
            let target = *numbers.entry(later).or_insert_with_key(|later| {
                states.push(later.clone());
                states.len() as u32 - 1
            });
            Edge { target, promises, guard: now }
        });
        edges.push(out.collect());
    }
    Ok((edges, tableau.recurrences))
}

struct Tableau<'a> {
    terms: &'a Terms,
    budget: &'a Budget,
    choices: HashMap<TermId, Rc<[Choice]>>,
    eventualities: usize,
    recurrences: Vec<Recurrence>,
}

impl Tableau<'_> {
    fn choices(&mut self, id: TermId) -> Result<Rc<[Choice]>, Limit> {
        if let Some(known) = self.choices.get(&id) {
            return Ok(known.clone());
        }
        let terms = self.terms;
        let choices: Rc<[_]> = match &terms[id] {
            &Term::Literal(proposition, value) => {
                vec![Choice { now: Cube::literal(proposition, value), ..Choice::default() }]
            }
            Term::Next(a) => {
                vec![Choice { later: self.essential(terms.operands(true, a).to_vec()), ..Choice::default() }]
            }
            Term::Junction { all: true, parts } => self.all_of(parts)?,
            Term::Junction { all: false, parts } => {
                let (mut choices, otherwise) = (Vec::new(), self.unless(id));
                for &part in parts {
                    let own = self.choices(part)?;
                    match terms[part] {
                        Term::Literal(..) => choices.extend_from_slice(&own),
                        _ => choices.extend(self.product(&own, otherwise.as_slice())?),
                    }
                }
                self.weakest(choices)
            }
            Term::Binary { right, .. } if terms.under_unary(false, id).is_some() => {
                let (mut again, mut others) = (Choice { later: vec![id], ..Choice::default() }, Vec::new());
                for &part in terms.operands(true, right) {
                    match terms.under_unary(true, part).map(|goal| &terms[goal]) {
                        Some(&Term::Literal(proposition, value)) => {
                            again.promises |= self.recurrence(Cube::literal(proposition, value))?
                        }
                        _ => others.push(part),
                    }
                }
                let now = self.all_of(&others)?;
                self.product(&now, &[again])?
            }
            &Term::Binary { until, left, right } => {
                // a U b = b || (a && X (a U b)), and a R b = b && (a || X (a R b))
                let mut again = self.unless(if until { right } else { left });
                let promise = if until { self.new_eventuality()? } else { 0 };
                if let Some(again) = &mut again {
                    (again.promises, again.later) = (promise, vec![id]);
                }
                let (left, right) = (self.choices(left)?, self.choices(right)?);
                if until {
                    self.weakest([&right, &self.product(&left, again.as_slice())?[..]].concat())
                } else {
                    self.product(&right, &[&left, again.as_slice()].concat())?
                }
            }
        }
        .into();
        self.choices.insert(id, choices.clone());
        Ok(choices)
    }

    fn recurrence(&mut self, kept_by: Cube) -> Result<u64, Limit> {
        if let Some(known) = self.recurrences.iter().find(|known| known.kept_by == kept_by) {
            return Ok(known.promise);
        }
        let promise = self.new_eventuality()?;
        self.recurrences.push(Recurrence { promise, kept_by });
        Ok(promise)
    }

    fn new_eventuality(&mut self) -> Result<u64, Limit> {
        // One bit stays free, so that no edge puts off all that there could be.
        if self.eventualities + 1 == MAX_PROPOSITIONS {
            return Err(too_large(&format!("more than {} eventualities", self.eventualities)));
        }
        self.eventualities += 1;
        Ok(1 << (self.eventualities - 1))
    }

    /// The choice that holds where no literal among the disjuncts of a formula does.
    fn unless(&self, id: TermId) -> Option<Choice> {
        let mut disjuncts = self.terms.operands(false, &id).iter();
        let now = disjuncts.try_fold(Cube::default(), |cube, &part| match self.terms[part] {
            Term::Literal(proposition, value) => cube.and(Cube::literal(proposition, !value)),
            _ => Some(cube),
        })?;
        Some(Choice { now, ..Choice::default() })
    }

    fn all_of(&mut self, parts: &[TermId]) -> Result<Vec<Choice>, Limit> {
        parts.iter().try_fold(vec![Choice::default()], |sofar, &part| {
            let choices = self.choices(part)?;
            self.product(&sofar, &choices)
        })
    }

    fn product(&self, left: &[Choice], right: &[Choice]) -> Result<Vec<Choice>, Limit> {
        let mut choices = Vec::new();
        for a in left {
            self.budget.check()?;
            choices.extend(right.iter().filter_map(|b| {
                let now = a.now.and(b.now)?;
                let later = self.essential([&a.later[..], &b.later].concat());
                Some(Choice { now, promises: a.promises | b.promises, later })
            }));
            if choices.len() > MAX_CHOICES {
                return Err(too_large(&format!("a state with more than {MAX_CHOICES} edges")));
            }
        }
        Ok(self.weakest(choices))
    }

    /// Sorts a set of formulas, and leaves out each `b` that an `a R b` in it brings back at once. Dropping
    /// other implied formulas would lose their promises.
    fn essential(&self, mut set: Vec<TermId>) -> Vec<TermId> {
        let brought_back = set.iter().flat_map(|&id| match &self.terms[id] {
            Term::Binary { until: false, right, .. } => self.terms.operands(true, right),
            _ => &[],
        });
        let brought_back: Vec<_> = brought_back.collect();
        set.retain(|id| !brought_back.contains(&id));
        set.sort_unstable();
        set.dedup();
        set
    }

    fn weakest(&self, mut choices: Vec<Choice>) -> Vec<Choice> {
        choices.sort_unstable_by(|a, b| a.size().cmp(&b.size()).then_with(|| a.cmp(b)));
        choices.dedup();
        if choices.len() > MAX_COMPARED {
            return choices;
        }
        let mut kept: Vec<Choice> = Vec::new();
        for choice in choices {
            if !kept.iter().any(|weaker| weaker.asks_no_more_than(&choice)) {
                kept.push(choice);
            }
        }
        kept
    }
}
