//! Which techniques run when, and at what weight.
//!
//! ```text
//! brief walks and proofs → simplify → split → reduce for all questions → every technique, side by side
//!                                                    └ reduce for each question alone → the same again
//! ```

use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use std::sync::{LazyLock, Mutex, PoisonError};
use std::time::Duration;

use netfold_explicit::dive::Board;
use netfold_model::{Budget, Global, Query};
use netfold_structure::Effort;
use netfold_structure::prover::Prover;

use crate::lemmas::{Lemmas, is_modest};
use crate::searches::Searches;
use crate::{Case, Setting, dives, shortcuts};

/// The weights, for each question served.
const PREPARING: f64 = 8.0;
const SHORTCUTS: f64 = 1.0;
const LEMMAS: f64 = 0.4;
const DIAGRAM: f64 = 1.5;
const DIVE: f64 = 1.0;
const SEARCH: f64 = 0.4;
const UNFOLDING: f64 = 0.15;

/// Walks and proofs mostly succeed early or never.
const HALF_LIFE: Duration = Duration::from_secs(1);

/// The rounds of walks and proofs before anything else starts.
const BRIEF_ROUNDS: u32 = 3;

/// How long the prover may look for what lasts and what must end, in each temporal formula.
const TIME_TO_SHORTEN: Duration = Duration::from_millis(40);

/// How often a question may get a case of its own, one inside the other.
const DEEPEST: u32 = 2;

/// The variable orders that are tried on a single question's net.
const FEW_ORDERS: usize = 3;

/// So many questions of a case have techniques of their own at a time.
const MOST_PURSUED: usize = 48;

/// A net is worth a case of its own if it has at most this share of the nodes.
const WORTHWHILE: f64 = 0.8;

/// Whether [`Case::solve`] works on a query.
pub fn accepts(query: &Query) -> bool {
    match query {
        Query::FluentLtl(_) | Query::Global(Global::Sound) => false,
        Query::Ctl(_) | Query::Ltl(_) => is_modest(query),
        _ => true,
    }
}

impl Case<'_> {
    /// Works until no question is open, the budget ends, or all engines have given up. LTL assumes no fairness.
    pub fn solve(&self) {
        self.solve_at(0);
    }

    fn solve_at(&self, depth: u32) {
        let lemmas = &Lemmas::default();
        let seat = self.seat(self.claim(PREPARING, &self.open(accepts)));
        if self.setting.first_look {
            self.by_shortcuts(BRIEF_ROUNDS, &seat.budget);
            self.glance(&seat.budget);
        }
        // One proof can bring up further lemmas.
        for rounds in [BRIEF_ROUNDS - 1, 1] {
            lemmas.seek(self, &self.open(accepts), &|_| (), |case| case.by_shortcuts(rounds, &seat.budget));
        }
        let applied: Vec<_> = self.open(accepts).into_iter().map(|at| (at, lemmas.apply(self, at))).collect();
        let simplified = self.shortened(&applied, &seat.budget);
        drop(seat);
        if self.is_over() {
            return;
        }
        let latest = &Mutex::new(applied);
        let lemmas = |case: &Case| {
            if depth == 0 {
                case.by_lemmas(lemmas, latest);
            }
        };
        self.with_help(lemmas, || {
            self.in_parts(simplified, depth == 0, |parts| {
                if !parts.reduced(PREPARING, 1.0, |reduced| reduced.attack(depth)) {
                    parts.attack(depth);
                }
            });
        });
    }

    /// Runs work that ends by itself, at the latest for lack of memory, beside help that may not. The help ends with
    /// the work, unless a time limit or the caller's own search will end it.
    fn with_help(&self, help: impl FnOnce(&Case<'_>) + Send, work: impl FnOnce()) {
        let budget = &self.setting.budget.child();
        std::thread::scope(|scope| {
            self.spawn(scope, || help(&Case { setting: Setting { budget, ..self.setting }, ..*self }));
            work();
            if budget.remaining().is_none() && !self.is_searched {
                budget.cancel();
            }
        });
    }

    fn shortened(&self, queries: &[(usize, Query)], budget: &Budget) -> Vec<(usize, Query)> {
        let mut prover = Prover::new(self.net);
        let mut shorten = |query: &Query| match query {
            Query::Ctl(_) | Query::Ltl(_) => {
                prover.shorten(query, &mut Effort::within(&budget.clone().with_timeout(TIME_TO_SHORTEN)))
            }
            _ => query.clone(),
        };
        queries.iter().map(|(at, query)| (*at, shorten(query))).collect()
    }

    /// Goes on with the lemmas that CTL and LTL formulas wait for, and starts afresh on each formula that gets simpler.
    fn by_lemmas(&self, lemmas: &Lemmas, latest: &Mutex<Vec<(usize, Query)>>) {
        std::thread::scope(|scope| {
            let on_proof = |owners: &[usize]| {
                let mut latest = latest.lock().unwrap_or_else(PoisonError::into_inner);
                for (at, query) in
                    latest.iter_mut().filter(|entry| owners.contains(&entry.0) && self.is_open(entry.0))
                {
                    let (at, simpler) = (*at, lemmas.apply(self, *at));
                    if std::mem::replace(query, simpler.clone()) != simpler {
                        self.spawn(scope, move || self.single(at, simpler, |case| case.solve_at(1)));
                    }
                }
            };
            lemmas.seek(self, &self.open(dives::accepts), &on_proof, |case| {
                let all = case.open(|_| true);
                let importance = case.importance
                    * LEMMAS
                    * (self.open(dives::accepts).len() as f64 / all.len() as f64).min(1.0);
                let case = &Case { importance, ..*case };
                if !case.reduced(PREPARING, WORTHWHILE, |reduced| reduced.keep_at_shortcuts()) {
                    case.keep_at_shortcuts();
                }
            });
        });
    }

    fn keep_at_shortcuts(&self) {
        let open = self.open(shortcuts::accepts);
        if !open.is_empty() {
            self.by_shortcuts(u32::MAX, &self.seat(self.claim(SHORTCUTS, &open).fading(HALF_LIFE)).budget);
        }
    }

    /// Runs every technique on the net as it is, and pursues each question on a net of its own.
    fn attack(&self, depth: u32) {
        if self.is_over() {
            return;
        }
        let (open, next) = (&self.open(accepts), &AtomicUsize::new(0));
        let (searches, board) = (&Searches::default(), &LazyLock::new(|| Board::new(self.net)));
        let engines = || {
            std::thread::scope(|scope| {
                self.spawn(scope, || {
                    drop(self.by_diagram(DIAGRAM, if depth == 0 { usize::MAX } else { FEW_ORDERS }))
                });
                self.spawn(scope, || self.by_unfolding(UNFOLDING));
                self.spawn(scope, || searches.together(self, SEARCH));
                self.spawn(scope, || searches.branching(self, SEARCH));
                for _ in 0..open.len().min(MOST_PURSUED) {
                    self.spawn(scope, move || {
                        while let Some(&at) = open.get(next.fetch_add(1, Relaxed)) {
                            if open.len() > 1 && depth < DEEPEST && self.pursue(at, depth + 1) {
                                continue;
                            }
                            std::thread::scope(|scope| {
                                if dives::accepts(self.query(at)) {
                                    self.spawn(scope, || self.by_dive(board, at, DIVE));
                                }
                                searches.alone(self, at, SEARCH);
                            });
                        }
                    });
                }
            })
        };
        self.with_help(|case| case.keep_at_shortcuts(), engines);
    }

    /// Solves a question on a net reduced for it alone. False if that net is not much smaller.
    fn pursue(&self, at: usize, depth: u32) -> bool {
        let mut is_smaller = false;
        self.single(at, self.query(at).clone(), |case| {
            is_smaller = case.reduced(PREPARING / 4.0, WORTHWHILE, |reduced| reduced.solve_at(depth));
        });
        is_smaller
    }
}
