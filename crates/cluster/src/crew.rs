//! The threads of one process, which share its store. The first also tends the dataflow.

use std::collections::VecDeque;
use std::ops::Range;
use std::sync::Mutex;
use std::time::Instant;

use netfold_explicit::reach::{Inquiry, Tally, Visitor, Watcher};
use netfold_kernel::{Explorer, Space, StateId, Successors};
use netfold_model::Limit;

use crate::ledger::lock;
use crate::levels::Levels;
use crate::mesh::{Mesh, Parcel};
use crate::partition::Partition;
use crate::router::Router;

/// A batch is sized so that its successors stay in the nearest caches.
const BATCH_WORDS: usize = 4096;
const BATCH_STATES: usize = if cfg!(test) { 3 } else { 512 };
/// A round ends once each thread has sent this many words, which bounds what is under way.
const ROUND_WORDS: usize = if cfg!(test) { 16 } else { 1 << 18 };
/// A thread is started for each so many states at hand.
pub const THREAD_STATES: usize = if cfg!(test) { 2 } else { 1024 };
/// How often the dataflow is looked at while there is nothing to send, in batches.
const POLL_BATCHES: u32 = 8;
/// The most states, and about the most words, in a primer.
const PRIMER: (usize, usize) = (64, 512);
/// A kernel has compiled its hot parts after about this many states.
const WARM_STATES: u64 = 1 << 15;

/// The work at hand, and what has come of it.
#[derive(Default)]
pub struct Desk {
    /// The level that is being expanded.
    level: usize,
    /// For each thread, the states that it is to expand. It helps the others after those.
    unexpanded: Vec<VecDeque<Range<u32>>>,
    /// States that are still to be taken to their owners.
    cargo: Vec<Parcel>,
    /// States that this process owns and has not stored.
    arrivals: VecDeque<Parcel>,
    outgoing: Vec<(usize, Parcel)>,
    sent_words: usize,
    /// Whether only arrivals are left to do in this round.
    is_closing: bool,
    pub limit: Option<Limit>,
    /// States whose successors do not fit the packing.
    pub outgrown: Option<Vec<u64>>,
    pub is_fatal: bool,
}

enum Chore {
    Store(Parcel),
    Scatter(Parcel),
    Expand(usize, Range<u32>),
}

impl Desk {
    fn take(&mut self, hand: usize, most: u32) -> Option<Chore> {
        if self.limit.is_some() {
            self.arrivals.clear();
            return None;
        } else if let Some(parcel) = self.arrivals.pop_front() {
            return Some(Chore::Store(parcel));
        } else if self.is_closing {
            return None;
        } else if let Some(parcel) = self.cargo.pop() {
            return Some(Chore::Scatter(parcel));
        }
        if self.unexpanded[hand].is_empty() {
            let longest = self.unexpanded.iter_mut().max_by_key(|queue| queue.len())?;
            let taken = match longest.back_mut()? {
                last if last.len() > 2 * most as usize => {
                    let middle = last.start + last.len() as u32 / 2;
                    middle..std::mem::replace(&mut last.end, middle)
                }
                _ => longest.pop_back()?,
            };
            self.unexpanded[hand].push_back(taken);
        }
        let ids = self.unexpanded[hand].pop_front()?;
        let cut = ids.end.min(ids.start + most);
        if cut < ids.end {
            self.unexpanded[hand].push_front(cut..ids.end);
        }
        Some(Chore::Expand(self.level, ids.start..cut))
    }

    /// Whether the level, or the cargo, is not done.
    pub fn has_more(&self) -> bool {
        !self.cargo.is_empty() || self.unexpanded.iter().any(|queue| !queue.is_empty())
    }

    /// Whether the other processes should close the round at once.
    pub fn is_urgent(&self) -> bool {
        self.has_more() || self.limit.is_some() || self.outgrown.is_some() || self.is_fatal
    }
}

/// One thread's tools.
struct Hand<'a> {
    number: usize,
    explorer: Explorer<'a>,
    watcher: Watcher<'a>,
    router: Router<'a>,
    ids: Vec<StateId>,
    /// The states in its next batch.
    most: usize,
    /// The states that it has stored in this round, with their levels.
    fresh: Vec<(usize, Range<u32>)>,
    /// Those of the next level, which it will expand: their neighbours are in its caches.
    next: VecDeque<Range<u32>>,
}

impl Hand<'_> {
    /// Does chores until none is left. `between` is called after each, and says whether to close the round.
    fn work(&mut self, desk: &Mutex<Desk>, between: &mut dyn FnMut() -> bool) {
        let mut is_closing = false;
        loop {
            let mut shared = lock(desk);
            shared.is_closing |= is_closing;
            shared.sent_words +=
                self.router.ready.iter().map(|(_, parcel)| parcel.states.len()).sum::<usize>();
            shared.outgoing.append(&mut self.router.ready);
            let Some(chore) = shared.take(self.number, self.most as u32) else { return };
            drop(shared);
            let done = match chore {
                Chore::Store(parcel) => self.store(parcel),
                Chore::Scatter(mut parcel) => {
                    self.router.route(parcel.level, &mut parcel.states);
                    self.store(parcel)
                }
                Chore::Expand(level, ids) => self.expand(level, ids, desk),
            };
            if let Err(limit) = done {
                lock(desk).limit.get_or_insert(limit);
            }
            is_closing = between();
        }
    }

    fn store(&mut self, Parcel { level, states }: Parcel) -> Result<(), Limit> {
        let batch = self.explorer.expand_selected(&[], |_, _, out| {
            out.states.extend_from_slice(&states);
            Ok(())
        })?;
        self.fresh.extend(batch.fresh.iter().map(|ids| (level, ids.clone())));
        Ok(())
    }

    fn expand(&mut self, level: usize, ids: Range<u32>, desk: &Mutex<Desk>) -> Result<(), Limit> {
        self.ids.clear();
        self.ids.extend(ids.map(StateId));
        let (mut outgrown, mut words) = (None, 0);
        // The explorer would widen the packing on its own, so it is not told. It stores the targets that are left.
        let mut batch = self.explorer.expand_selected(&self.ids, |stepper, states, out| {
            if stepper.expand(states, out).is_err() {
                outgrown = Some(states.to_vec());
                out.clear();
            }
            words = states.len() + out.states.len();
            self.router.route(level + 1, &mut out.states);
            Ok(())
        })?;
        self.fresh.extend(batch.fresh.iter().map(|ids| (level + 1, ids.clone())));
        let is_settled = outgrown.is_none() && self.watcher.visit(&mut batch).is_break();
        let is_fatal = batch.successors.incidents.iter().any(|incident| incident.is_fatal);
        if outgrown.is_some() || is_fatal || is_settled {
            let mut desk = lock(desk);
            desk.outgrown = desk.outgrown.take().or(outgrown);
            desk.is_fatal |= is_fatal;
            desk.is_closing = true;
        }
        self.most = (BATCH_WORDS / words.div_ceil(self.ids.len())).clamp(1, BATCH_STATES);
        Ok(())
    }
}

/// The threads of this process, for one packing and one partition.
pub struct Crew<'a> {
    hands: Vec<Hand<'a>>,
    desk: Mutex<Desk>,
    words: usize,
    /// States to expand while there is nothing to do, and how many expansions are to be reached.
    primer: (Vec<u64>, u64),
    rehearsed: u64,
}

impl<'a> Crew<'a> {
    /// A crew that is to take `cargo` to its owners first.
    pub fn new(
        space: &'a Space,
        inquiry: &'a Inquiry<'_>,
        partition: &'a Partition,
        mesh: &Mesh,
        cargo: Vec<Parcel>,
    ) -> Self {
        let (initial, threads) = (space.system().initial(), space.budget().threads());
        let hand = |number| Hand {
            number,
            explorer: space.explorer(),
            watcher: inquiry.watcher(),
            router: Router::new(partition, &initial, mesh.index, mesh.count),
            ids: Vec::new(),
            most: 1,
            fresh: Vec::new(),
            next: VecDeque::new(),
        };
        let desk = Desk { cargo, unexpanded: vec![VecDeque::new(); threads], ..Desk::default() };
        Self {
            hands: (0..threads).map(hand).collect(),
            desk: Mutex::new(desk),
            words: initial.len(),
            primer: (Vec::new(), 0),
            rehearsed: 0,
        }
    }

    pub fn desk(&mut self) -> &mut Desk {
        self.desk.get_mut().unwrap_or_else(std::sync::PoisonError::into_inner)
    }

    /// Starts on a level from which the search sets out.
    pub fn start(&mut self, level: usize, levels: &Levels) {
        self.hands.iter_mut().for_each(|hand| hand.next.clear());
        self.hands[0].next.extend(levels.ranges(level).iter().cloned());
        self.advance(level);
    }

    /// Starts on the level that the last one has led to.
    pub fn advance(&mut self, level: usize) {
        let unexpanded = self.hands.iter_mut().map(|hand| std::mem::take(&mut hand.next)).collect();
        (self.desk().level, self.desk().unexpanded) = (level, unexpanded);
    }

    /// Works until the round is to be closed, and queues all that is to be sent in it.
    pub fn work(&mut self, mesh: &mut Mesh, levels: &mut Levels, until: Instant) {
        let quota = ROUND_WORDS * self.hands.len();
        (self.desk().is_closing, self.desk().sent_words) = (false, 0);
        let mut unpolled = 0;
        self.share_out(levels, &mut |desk| {
            let (outgoing, sent_words) = {
                let mut desk = lock(desk);
                (std::mem::take(&mut desk.outgoing), desk.sent_words)
            };
            unpolled += 1;
            if !outgoing.is_empty() || unpolled == POLL_BATCHES {
                unpolled = 0;
                outgoing.into_iter().for_each(|(to, parcel)| mesh.send(to, parcel));
                let arrivals = mesh.exchange();
                lock(desk).arrivals.extend(arrivals);
            }
            sent_words >= quota || mesh.is_urgent() || Instant::now() >= until
        });
        let mut outgoing = std::mem::take(&mut self.desk().outgoing);
        for hand in &mut self.hands {
            hand.router.flush();
            outgoing.append(&mut hand.router.ready);
        }
        outgoing.into_iter().for_each(|(to, parcel)| mesh.send(to, parcel));
        self.desk().is_closing = true;
    }

    /// Some states of a level that was expanded here, for the processes that have none yet.
    pub fn primer(&mut self, level: usize, levels: &Levels) -> Vec<u64> {
        let count = PRIMER.0.min(PRIMER.1.div_ceil(self.words));
        let sample = levels.sample(&mut self.hands[0].explorer, level, count);
        sample.into_iter().flat_map(|parcel| parcel.states).collect()
    }

    /// Has the kernel run on a primer while this process waits, so that its code is compiled when its own states
    /// come. The effort is in proportion to the `states` of the search.
    pub fn prime(&mut self, primer: Vec<u64>, states: u64) {
        self.primer = (primer, WARM_STATES.min(states.saturating_mul(4)));
    }

    /// Stores parcels that come after the round was closed, or else rehearses. False if there was nothing to do.
    pub fn receive(&mut self, parcels: Vec<Parcel>, levels: &mut Levels) -> bool {
        if parcels.is_empty() {
            return self.rehearse();
        }
        self.desk().arrivals.extend(parcels);
        self.share_out(levels, &mut |_| false);
        true
    }

    fn rehearse(&mut self) -> bool {
        let (primer, goal) = &self.primer;
        if primer.is_empty() || self.rehearsed >= *goal {
            return false;
        }
        self.rehearsed += (primer.len() / self.words) as u64;
        self.hands[0].explorer.visit(Space::INITIAL).0.expand(primer, &mut Successors::default()).is_ok()
    }

    fn share_out(&mut self, levels: &mut Levels, between: &mut dyn FnMut(&Mutex<Desk>) -> bool) {
        let (words, desk) = (self.words, self.desk());
        let states = |parcel: &Parcel| parcel.states.len() / words;
        let mut at_hand = desk.arrivals.iter().map(states).sum::<usize>() / 4;
        if !desk.is_closing {
            at_hand += desk.cargo.iter().map(states).sum::<usize>();
            at_hand += desk.unexpanded.iter().flatten().map(|ids| ids.len()).sum::<usize>();
        }
        let (desk, (first, others)) = (&self.desk, self.hands.split_first_mut().expect("there is a thread"));
        std::thread::scope(|scope| {
            for hand in others.iter_mut().take(at_hand / THREAD_STATES) {
                // A thread that the system refuses is done without.
                std::thread::Builder::new().spawn_scoped(scope, move || hand.work(desk, &mut || false)).ok();
            }
            first.work(desk, &mut || between(desk));
        });
        for hand in &mut self.hands {
            for (level, ids) in hand.fresh.drain(..) {
                levels.add(level, ids.clone());
                match hand.next.back_mut() {
                    Some(last) if last.end == ids.start => last.end = ids.end,
                    _ => hand.next.push_back(ids),
                }
            }
        }
    }

    /// The counts since the last call.
    pub fn take_tally(&mut self) -> Tally {
        self.hands.iter_mut().map(|hand| hand.watcher.take_tally()).fold(Tally::default(), Tally::merged)
    }
}
