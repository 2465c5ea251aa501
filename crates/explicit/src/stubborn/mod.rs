//! Stubborn sets for place/transition nets (Valmari, "Stubborn sets for reduced state space generation", 1989;
//! Valmari and Hansen, "Stubborn set intuition explained", 2017): in each marking only some transitions fire.
//!
//! Towards a goal, the set holds a transition of every run that reaches it, which keeps shortest runs too. For LTL
//! without `X`, the members that fire are invisible to the formula and outsiders cannot stop one of them; the search
//! adds that every cycle has a state with all its edges. That set depends on the marking alone, since choosing it
//! in the product is unsound (Siegel, "What's wrong with on-the-fly partial order reduction", 2019).
//!
//! All the edges of a marking always make a stubborn set. So a [`Selector`] keeps an account, in which edges that
//! are seen earn a little and edges that are dropped much, and builds sets only while it can pay for them.

mod closure;
mod goal;
mod outlook;
mod pilot;
mod relations;
mod strong;

use closure::{Closure, Situation};
pub(crate) use goal::Goal;
use netfold_kernel::{Stepper, Successors};
use netfold_model::{Formula, TransitionId};
pub(crate) use outlook::Outlook;
pub(crate) use pilot::Pilot;
pub use relations::Relations;
pub(crate) use strong::StrongSets;

use crate::dive::Game;

/// How many transitions are tried as the key of a set.
const KEYS_TRIED: usize = 6;

/// The account starts with this many steps of work, and holds no more.
const FULL_ACCOUNT: i64 = 1 << 21;

/// An empty account rests until it holds this much, since sets pay off only where many in a row are reduced.
const RESUMING_ACCOUNT: i64 = 1 << 16;

/// What a dropped edge earns, against 1 for any edge, in a marking that drops nearly all.
const DROPPED_EDGE_EARNINGS: usize = 256;

/// The most that a marking of a game earns, since a dive follows few of its edges.
const PLAYED_EDGE_COST: usize = 16;

#[derive(Clone)]
enum Purpose<'a> {
    Reaching(Vec<&'a Goal>),
    /// Keeps each run up to stuttering, if these transitions are the visible ones.
    Stuttering(Vec<bool>),
}

/// Drops the edges outside a stubborn set, on one thread.
#[derive(Clone)]
pub(crate) struct Selector<'a> {
    purpose: Purpose<'a>,
    closure: Closure<'a>,
    chosen: Vec<TransitionId>,
    account: i64,
    is_resting: bool,
}

impl<'a> Selector<'a> {
    /// Keeps a shortest run to each goal that it is [aimed at](Self::aim_at).
    pub fn reaching(relations: &'a Relations) -> Self {
        Self::new(relations, Purpose::Reaching(Vec::new()))
    }

    /// Sets the goals, which may only become fewer during a search. A state where one holds keeps all its edges.
    pub fn aim_at(&mut self, goals: Vec<&'a Goal>) {
        self.purpose = Purpose::Reaching(goals);
    }

    /// Keeps the verdict of an LTL formula, if every cycle has a state with all its edges. `None` for a formula
    /// with `X` or `deadlock`, or one that sees every transition.
    pub(crate) fn for_ltl(relations: &'a Relations, formula: &Formula) -> Option<Self> {
        let visible = relations.visible_to(formula).filter(|visible| visible.contains(&false))?;
        Some(Self::new(relations, Purpose::Stuttering(visible)))
    }

    fn new(relations: &'a Relations, purpose: Purpose<'a>) -> Self {
        let closure = Closure::new(relations);
        Self { purpose, closure, chosen: Vec::new(), account: FULL_ACCOUNT, is_resting: false }
    }

    /// Drops edges from the successors of packed states, and appends to `reduced` whether each state lost any.
    pub fn thin(
        &mut self,
        stepper: &mut dyn Stepper,
        states: &[u64],
        out: &mut Successors,
        reduced: &mut Vec<bool>,
    ) {
        let Some(words) = states.len().checked_div(out.ends.len()) else { return };
        let edge_cost = 1 + words / 4;
        self.earn(out.transitions.len() * edge_cost / 2);
        if self.is_resting {
            return reduced.resize(reduced.len() + out.ends.len(), false);
        }
        let (mut start, mut kept) = (0, 0);
        for (state, end) in states.chunks_exact(words).zip(&mut out.ends) {
            let edges = std::mem::replace(&mut start, *end as usize)..*end as usize;
            let is_reduced = edges.len() > 1 && !self.is_resting && {
                let reading = stepper.read(state);
                self.closure.work = 8 + reading.marked.len();
                let at = Situation { tokens: reading.tokens, fireable: &out.transitions[edges.clone()] };
                self.reduce(at, edge_cost)
            };
            reduced.push(is_reduced);
            for edge in edges {
                if !is_reduced || self.chosen.binary_search(&out.transitions[edge]).is_ok() {
                    out.transitions[kept] = out.transitions[edge];
                    out.states.copy_within(edge * words..(edge + 1) * words, kept * words);
                    kept += 1;
                }
            }
            *end = kept as u32;
        }
        out.transitions.truncate(kept);
        out.states.truncate(kept * words);
    }

    /// The transitions to fire in the marking of a game, unless they are all that may.
    pub(crate) fn select(&mut self, game: &mut Game) -> Option<&[TransitionId]> {
        let at = Situation::of(&game.walker);
        self.earn(at.fireable.len().min(PLAYED_EDGE_COST));
        if self.is_resting || at.fireable.is_empty() {
            return None;
        }
        self.closure.work = at.fireable.len();
        let is_reduced = self.reduce(at, 1);
        game.work += self.closure.work as u64 / 8;
        is_reduced.then_some(&self.chosen)
    }

    fn earn(&mut self, work: usize) {
        self.account = FULL_ACCOUNT.min(self.account + work as i64);
        self.is_resting &= self.account < RESUMING_ACCOUNT;
    }

    /// Chooses a set and pays for it. Tells whether it drops an edge.
    fn reduce(&mut self, at: Situation, edge_cost: usize) -> bool {
        let dropped = self.choose(at).map_or(0, |kept| at.fireable.len() - kept);
        // Dropping a small share of the edges seldom saves a state: other runs lead to the same ones.
        let share = dropped as f32 / at.fireable.len() as f32;
        let earned = (DROPPED_EDGE_EARNINGS * edge_cost * dropped) as f32 * share.powi(3);
        self.account += earned as i64 - self.closure.work as i64;
        self.is_resting = self.account < 0;
        dropped > 0
    }

    /// Finds a set that lacks a transition that may fire, and gives the number of those that it has.
    fn choose(&mut self, at: Situation) -> Option<usize> {
        let closure = &mut self.closure;
        closure.enter(at);
        let is_visible =
            |t: TransitionId| matches!(&self.purpose, Purpose::Stuttering(visible) if visible[t.index()]);
        let mut fewest = at.fireable.len();
        for &key in at.fireable.iter().filter(|&&key| !is_visible(key)).take(KEYS_TRIED) {
            closure.clear();
            let mut depends_on_key = false;
            if let Purpose::Reaching(goals) = &self.purpose {
                for goal in goals {
                    goal.cost(at, closure)?;
                    depends_on_key |= goal.seed(at, key, closure);
                }
            } else {
                closure.add_all(&[key]);
                closure.keep_fireable(at, key);
                depends_on_key = true;
            }
            if closure.close(at, fewest, is_visible) {
                self.chosen.clone_from(&closure.firing);
                fewest = self.chosen.len();
            }
            if fewest <= 1 || !depends_on_key {
                break;
            }
        }
        self.chosen.sort_unstable();
        (fewest < at.fireable.len()).then_some(fewest)
    }
}
