//! A token game that numbers its markings and can take firings back.

use netfold_kernel::walker::{Observer, Walker};
use netfold_kernel::{Space, StateId};
use netfold_model::{Budget, Formula, Limit, PlaceId, Tokens, TransitionId};

use super::Board;
use super::gauges::Gauges;
use super::markings::Markings;

/// The work between two looks at the budget.
const WORK_PER_POLL: u64 = 512;

/// A unit of work is about one look-up. A firing costs this many, and more if it changes much.
const FIRING_WORK: u64 = 2;

struct Stride {
    transition: TransitionId,
    target: StateId,
    /// Where its changes start in the log.
    first_change: usize,
}

/// What follows the walker's marking, forwards and backwards.
struct Mirror {
    markings: Markings,
    gauges: Gauges,
}

impl Observer for Mirror {
    #[inline]
    fn tokens(&mut self, place: PlaceId, before: Tokens, after: Tokens) {
        self.markings.change(place, before, after);
        self.gauges.tokens(place, before, after);
    }

    #[inline]
    fn candidate(&mut self, transition: TransitionId, is_candidate: bool) {
        self.gauges.candidate(transition, is_candidate);
    }
}

/// What follows the walker's firings.
struct Ledger {
    mirror: Mirror,
    /// The tokens that each change overwrote.
    log: Vec<(PlaceId, Tokens)>,
    /// For each transition, the clock when a firing last enabled it.
    enabled_at: Vec<u32>,
    clock: u32,
    changes: u64,
}

impl Observer for Ledger {
    #[inline]
    fn tokens(&mut self, place: PlaceId, before: Tokens, after: Tokens) {
        self.mirror.tokens(place, before, after);
        self.log.push((place, before));
        self.changes += 1;
    }

    #[inline]
    fn candidate(&mut self, transition: TransitionId, is_candidate: bool) {
        self.mirror.candidate(transition, is_candidate);
        self.enabled_at[transition.index()] = self.clock;
        self.changes += 1;
    }
}

/// A run from the initial marking, which grows and shrinks at its end.
pub(crate) struct Game<'a> {
    pub board: &'a Board<'a>,
    pub walker: Walker<'a>,
    pub budget: &'a Budget,
    pub random: fastrand::Rng,
    /// The work done so far, by which efforts are measured.
    pub work: u64,
    ledger: Ledger,
    trail: Vec<Stride>,
    fired_at: Vec<u32>,
    next_poll: u64,
}

impl<'a> Game<'a> {
    pub fn new(board: &'a Board<'a>, propositions: &[Formula], seed: u64, budget: &'a Budget) -> Self {
        let net = board.net();
        let (markings, never) = (Markings::new(net.places().len()), vec![0; net.transitions().len()]);
        let walker = Walker::new(&board.rules);
        let mirror = Mirror { markings, gauges: Gauges::new(propositions, &walker, board.rules.levels()) };
        Self {
            board,
            walker,
            random: fastrand::Rng::with_seed(seed),
            work: 0,
            ledger: Ledger { mirror, log: Vec::new(), enabled_at: never.clone(), clock: 0, changes: 0 },
            trail: Vec::new(),
            fired_at: never,
            budget,
            next_poll: 0,
        }
    }

    /// The number of the present marking.
    #[inline]
    pub fn state(&self) -> StateId {
        self.trail.last().map_or(Space::INITIAL, |stride| stride.target)
    }

    /// The length of the run.
    #[inline]
    pub fn depth(&self) -> usize {
        self.trail.len()
    }

    pub fn run(&self) -> impl Iterator<Item = TransitionId> {
        self.trail.iter().map(|stride| stride.transition)
    }

    /// The number of stored markings.
    pub fn count(&self) -> usize {
        self.ledger.mirror.markings.count()
    }

    /// The size of the stored markings.
    pub fn bytes(&self) -> usize {
        self.ledger.mirror.markings.bytes()
    }

    /// The number of firings so far. It wraps, and serves to order edges only.
    pub fn clock(&self) -> u32 {
        self.ledger.clock
    }

    #[inline]
    pub fn fired_at(&self, transition: TransitionId) -> u32 {
        self.fired_at[transition.index()]
    }

    #[inline]
    pub fn enabled_at(&self, transition: TransitionId) -> u32 {
        self.ledger.enabled_at[transition.index()]
    }

    #[inline]
    pub fn is_dead(&self) -> bool {
        self.walker.fireable().is_empty()
    }

    /// The value of the game's proposition at a position.
    #[inline]
    pub fn holds(&self, proposition: usize) -> Result<bool, Limit> {
        self.ledger.mirror.gauges.holds(proposition, &self.walker)
    }

    /// The marking that a transition leads to, if it was met before.
    #[inline]
    pub fn find(&mut self, transition: TransitionId) -> Option<StateId> {
        self.work += 1;
        self.ledger.mirror.markings.find_after(self.board.writes(transition), self.walker.tokens())
    }

    /// Polls the budget if enough work was done since the last time.
    #[inline]
    pub fn poll(&mut self) -> Result<(), Limit> {
        if self.work < self.next_poll {
            return Ok(());
        }
        self.next_poll = self.work + WORK_PER_POLL;
        self.budget.check()
    }

    /// Fires a transition that may fire. After an error the game is over.
    #[inline]
    pub fn fire(&mut self, transition: TransitionId) -> Result<StateId, Limit> {
        self.poll()?;
        let ledger = &mut self.ledger;
        let first_change = ledger.log.len();
        (ledger.clock, ledger.changes) = (ledger.clock.wrapping_add(1), 0);
        self.fired_at[transition.index()] = ledger.clock;
        self.walker.fire(transition, ledger)?;
        let target = ledger.mirror.markings.store()?;
        self.work += FIRING_WORK + ledger.changes / 4 + ledger.mirror.markings.width() as u64 / 8;
        self.trail.push(Stride { transition, target, first_change });
        Ok(target)
    }

    /// Makes the run its first `depth` steps and then this one, which costs nothing if it is so already.
    #[inline]
    pub fn fire_at(&mut self, depth: usize, transition: TransitionId) -> Result<StateId, Limit> {
        if self.trail.get(depth).is_some_and(|stride| stride.transition == transition) {
            self.retreat(depth + 1);
            return Ok(self.state());
        }
        self.retreat(depth);
        self.fire(transition)
    }

    /// Takes back all but the first `depth` steps.
    #[inline]
    pub fn retreat(&mut self, depth: usize) {
        let Some(&Stride { first_change, .. }) = self.trail.get(depth) else { return };
        let Ledger { mirror, log, .. } = &mut self.ledger;
        if depth == 0 && 16 * log.len() > self.fired_at.len() {
            self.walker.restart();
            mirror.markings.restart();
            mirror.gauges.restart();
            log.clear();
        } else {
            self.walker.put(log.drain(first_change..).rev(), mirror);
        }
        self.trail.truncate(depth);
    }

    /// Goes back to the initial marking, and frees the numbers of all others.
    pub fn forget(&mut self) {
        self.retreat(0);
        self.ledger.mirror.markings.forget();
    }
}
