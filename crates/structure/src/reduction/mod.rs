//! Structural reductions: a smaller net on which some queries have the same answers, and the way back for runs.
//!
//! After Berthelot, "Checking properties of nets using transformations"; Haddad and Pradat-Peyre, "New efficient
//! Petri nets reductions for parallel programs verification"; Bønneland and others, "Stubborn versus structural
//! reductions for Petri nets"; and Thierry-Mieg, "Structural reductions revisited".
//!
//! The queries say which places are seen and how much of the behaviour must stay (`goal`). Rules that look at
//! one place run from a worklist; those that look at the whole net run when it is empty, the cheap ones first.
//! Every rule keeps this invariant: each run of the reduced net lifts to a run of the original that leaves the
//! same tokens on the places that are seen.

mod agglomerate;
mod draft;
pub(crate) mod fold;
mod fusion;
mod goal;
mod implicit;
mod lift;
mod output;
mod places;
mod relevance;
pub(crate) mod touches;
mod transitions;

use std::sync::Arc;

use netfold_model::{Formula, Limit, Net, PlaceId, Query, Tokens, Trace, TransitionId};

use crate::Effort;
use draft::{Draft, Halt};
use lift::History;

/// A pass over the whole net is repeated at once if it makes one change for this many transitions. A net of
/// more than `SMALL_NET` transitions is left short of its fixpoint when all passes together fall below that.
const LEAST_GAIN: usize = 8;
const SMALL_NET: usize = 5000;

/// Facts about a net that were proved elsewhere.
#[derive(Clone, Debug, Default)]
pub struct Known {
    /// Transitions that fire in no run.
    pub dead: Vec<TransitionId>,
    /// Places, each with a number of tokens that it never passes.
    pub bounds: Vec<(PlaceId, Tokens)>,
}

/// A rule of reduction. `docs/reductions.md` gives the conditions of each.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Rule {
    /// A transition asks a place for what it never holds.
    DeadTransition,
    /// A transition needs tokens that only dead transitions give.
    EmptySiphon,
    /// A read or inhibitor arc never blocks.
    RedundantTest,
    /// No transition changes a place.
    ConstantPlace,
    /// No transition depends on a place.
    SinkPlace,
    /// A place has enough tokens whenever one other has.
    ParallelPlace,
    /// A place has enough tokens whenever several others have.
    ImplicitPlace,
    /// Two transitions have the same arcs.
    DuplicateTransition,
    /// Another transition does the same, once or repeated, and needs no more.
    DominatedTransition,
    /// Two other transitions in a row do the same, and need no more.
    Composition,
    /// A transition changes nothing.
    NeutralTransition,
    /// A transition that needs nothing supplies places with any number of tokens.
    SourceTransition,
    /// A transition cannot influence the answers.
    Irrelevant,
    /// A transition that nothing competes with fires before the start.
    InitialFiring,
    /// The consumers of a place need nothing else, and fire as soon as it is filled.
    PostAgglomeration,
    /// The producers of a place compete with nothing, and wait until their tokens are needed.
    PreAgglomeration,
    /// The same for producers that do compete.
    FreeAgglomeration,
    /// The same for some of the producers, so that the place stays.
    PartialAgglomeration,
    /// Places among which tokens move freely become one.
    FreeCycle,
    /// Places whose tokens can do the same become one.
    EquivalentPlaces,
}

impl Rule {
    /// The number of rules.
    pub const COUNT: usize = Self::EquivalentPlaces as usize + 1;
}

/// A reduced net with its queries. Time and fairness play no part.
///
/// ```
/// use netfold_model::{Formula, Linear, NetBuilder, Query, Trace, net::ArcKind};
/// use netfold_structure::Effort;
/// use netfold_structure::reduction::{Known, Reduction};
///
/// let mut builder = NetBuilder::new("line");
/// let places = [builder.place("a", 1), builder.place("b", 0), builder.place("c", 0)];
/// for (name, pair) in ["first", "second"].into_iter().zip(places.windows(2)) {
///     let transition = builder.transition(name);
///     builder.arc(ArcKind::Input, pair[0], transition, 1);
///     builder.arc(ArcKind::Output, pair[1], transition, 1);
/// }
/// let net = builder.build().unwrap();
/// let query = Query::Reachable(Formula::at_least(Linear::sum([places[2]]), 1));
/// let reduction = Reduction::new(&net, &[query], &Known::default(), &mut Effort::of(1 << 20)).unwrap();
/// assert_eq!(reduction.verdict(0), Some(true));
/// assert_eq!(reduction.lift(&net, &Trace::default()).unwrap().steps.len(), 2);
/// ```
#[derive(Clone, Debug)]
pub struct Reduction {
    net: Arc<Net>,
    queries: Vec<Query>,
    places: Vec<PlaceId>,
    /// For each transition its id in the history, and the original that it stands for.
    transitions: Vec<(TransitionId, TransitionId)>,
    history: History,
    not_live: Option<TransitionId>,
    uses: [usize; Rule::COUNT],
}

impl Reduction {
    /// Applies every rule that keeps the answers to all the queries, until none applies or the work done is out
    /// of proportion to the net. The result has no more places, transitions or arcs than the net.
    pub fn new(net: &Net, queries: &[Query], known: &Known, effort: &mut Effort) -> Result<Self, Limit> {
        if !queries.iter().all(goal::allows_reduction) {
            return Ok(Self::unchanged(net, queries.to_vec()));
        }
        let mut draft = Draft::new(net, queries, known, effort)?;
        match draft.reduce() {
            Ok(()) | Err(Halt::Enough) => Ok(draft.finish(queries)),
            Err(Halt::Limit(limit)) => Err(limit),
        }
    }

    fn unchanged(net: &Net, queries: Vec<Query>) -> Self {
        Self {
            net: Arc::new(net.clone()),
            queries,
            places: net.place_ids().collect(),
            transitions: net.transition_ids().map(|transition| (transition, transition)).collect(),
            history: History::new(net),
            not_live: None,
            uses: [0; Rule::COUNT],
        }
    }

    /// The reduced net.
    pub fn net(&self) -> &Arc<Net> {
        &self.net
    }

    /// The queries about the reduced net, in the same order and with the same answers. One may have become a
    /// simpler kind of query.
    pub fn queries(&self) -> &[Query] {
        &self.queries
    }

    /// The verdict on a query that has become a constant. Where a marking shows it, the initial one does.
    pub fn verdict(&self, query: usize) -> Option<bool> {
        match self.queries[query] {
            Query::Reachable(Formula::Const(verdict))
            | Query::Invariant(Formula::Const(verdict))
            | Query::Ctl(Formula::Const(verdict))
            | Query::Ltl(Formula::Const(verdict)) => Some(verdict),
            _ => None,
        }
    }

    /// Whether any rule applied.
    pub fn is_changed(&self) -> bool {
        self.uses.iter().any(|&uses| uses > 0)
    }

    /// How often each rule applied, indexed by [`Rule`].
    pub fn uses(&self) -> &[usize; Rule::COUNT] {
        &self.uses
    }

    /// The original of a place of the reduced net, or one of those that were fused into it.
    pub fn place(&self, reduced: PlaceId) -> PlaceId {
        self.places[reduced.index()]
    }

    /// The original of a transition of the reduced net, or one of those that it fires. Where liveness or
    /// quasi-liveness is asked, the original is dead after a lifted run if the transition is dead after the run.
    pub fn transition(&self, reduced: TransitionId) -> TransitionId {
        self.transitions[reduced.index()].1
    }

    /// The original transition for which liveness or quasi-liveness has become false, if one has.
    pub fn not_live(&self) -> Option<TransitionId> {
        self.not_live
    }

    /// A run of the reduced net as a run of the original that shows the same.
    ///
    /// A loop that fills a removed place becomes a pump. A prefix that refutes a simplified LTL formula may refute
    /// the original only once it is continued, in any way. `None` if the run would have many millions of steps.
    pub fn lift(&self, original: &Net, trace: &Trace) -> Option<Trace> {
        let steps = trace.steps.iter().map(|step| self.transitions[step.transition.index()].0).collect();
        let ends_dead = self.history.keeps_dead_ends && lift::ends_dead(&self.net, trace);
        self.history.lift(original, steps, trace.ending, ends_dead)
    }
}

impl Draft<'_, '_> {
    fn reduce(&mut self) -> Result<(), Halt> {
        // While `Fireable` atoms name transitions, the places that never decide them can still go.
        self.drop_empty_siphon();
        self.review_goal();
        if self.goal.names_transitions() {
            self.visit_places(|draft, place| _ = draft.simplify_place(place))?;
            self.drop_implicit_places(true)?;
            self.spell_out_fireable();
        }
        loop {
            let (before, size) = (self.changes(), self.transition_count);
            self.repeat(Self::apply_cheap_rules)?;
            self.repeat(Self::apply_searching_rules)?;
            self.drop_implicit_places(false)?;
            self.apply_growing_rules()?;
            if (self.changes() - before) * LEAST_GAIN <= size.saturating_sub(SMALL_NET) {
                return Ok(());
            }
        }
    }

    /// Applies rules for as long as they change a good part of the net.
    fn repeat(&mut self, rules: fn(&mut Self) -> Result<(), Halt>) -> Result<(), Halt> {
        loop {
            let (before, size) = (self.changes(), self.transition_count);
            rules(self)?;
            if (self.changes() - before) * LEAST_GAIN <= size {
                return Ok(());
            }
        }
    }

    fn apply_cheap_rules(&mut self) -> Result<(), Halt> {
        self.drop_irrelevant()?;
        self.drop_duplicates();
        self.fuse_free_cycles()?;
        self.apply_local_rules()?;
        self.review_goal();
        self.checkpoint()
    }

    /// A wide transition that took in a line of others one by one would be copied for each, so narrow ones join
    /// first, and the widest wait for the growing rules.
    fn apply_local_rules(&mut self) -> Result<(), Halt> {
        let mut waiting = Vec::new();
        for widest in [16, 256] {
            waiting.drain(..).for_each(|place| self.queue(place));
            self.visit_places(|draft, place| {
                if draft.simplify_place(place) || draft.goal.keep.steps {
                    return;
                }
                if draft.borders_wide(place, widest) {
                    waiting.push(place);
                } else {
                    draft.agglomerate(place, false);
                }
            })?;
        }
        Ok(())
    }

    fn apply_searching_rules(&mut self) -> Result<(), Halt> {
        self.drop_empty_siphon();
        self.drop_covered()?;
        self.fuse_equivalent_places();
        self.apply_cheap_rules()
    }

    fn apply_growing_rules(&mut self) -> Result<(), Halt> {
        for place in self.place_ids() {
            if self[place].is_present && !self.agglomerate(place, true) {
                self.agglomerate_partly(place);
            }
            self.checkpoint()?;
        }
        Ok(())
    }
}
