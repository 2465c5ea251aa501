//! The timely dataflow between the processes, behind an interface with none of its types.
//!
//! Each process is one timely worker, with an input, an exchange and a sink. Time passes in rounds. In a round a
//! process sends parcels of states to their owners, and then closes it with one note to everyone. Channels keep
//! their order, so whoever has all notes has all parcels: one hop sooner than timely's frontier would tell.
//! Nobody starts a round before it has all notes of the last, so at most two rounds' parcels are under way.

use std::cell::RefCell;
use std::io;
use std::rc::Rc;
use std::sync::Arc;
use std::time::{Duration, Instant};

use netfold_model::{Budget, Limit};
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use timely::communication::allocator::ProcessBuilder;
use timely::communication::allocator::zero_copy::initialize::{
    CommsGuard, initialize_networking_from_sockets,
};
use timely::communication::{Allocator, Hooks};
use timely::dataflow::InputHandleVec;
use timely::dataflow::channels::pact::Exchange;
use timely::dataflow::operators::Operator;
use timely::worker::Worker;

use crate::Failure;
use crate::link::Links;
use crate::local::Children;
use crate::meeting::Party;

/// How long a waiting process sleeps before it looks for a loss.
const NAP: Duration = Duration::from_millis(20);
/// The longest silence that is waited out once the budget has ended.
const LATE_SILENCE: Duration = Duration::from_secs(2);

/// States of one level, side by side.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Parcel {
    pub level: usize,
    pub states: Vec<u64>,
}

#[derive(Clone, Serialize, Deserialize)]
struct Letter {
    from: usize,
    to: usize,
    round: u64,
    content: Content,
}

#[derive(Clone, Serialize, Deserialize)]
enum Content {
    Parcel {
        level: usize,
        #[serde(with = "in_bulk")]
        states: Vec<u64>,
    },
    Note {
        json: String,
        is_urgent: bool,
    },
}

/// Words as one string of bytes, which is copied whole.
mod in_bulk {
    use serde::{Deserialize, Deserializer, Serializer};

    pub fn serialize<S: Serializer>(words: &[u64], out: S) -> Result<S::Ok, S::Error> {
        out.serialize_bytes(Vec::from_iter(words.iter().map(|word| word.to_le_bytes())).as_flattened())
    }

    pub fn deserialize<'a, D: Deserializer<'a>>(from: D) -> Result<Vec<u64>, D::Error> {
        Ok(<&[u8]>::deserialize(from)?.as_chunks().0.iter().map(|&word| u64::from_le_bytes(word)).collect())
    }
}

/// What has come in one round.
#[derive(Default)]
struct Tray {
    parcels: Vec<Parcel>,
    notes: Vec<Option<String>>,
    is_urgent: bool,
}

/// This process's end of the dataflow. The fields are dropped in this order, which ends it.
pub struct Mesh {
    input: InputHandleVec<u64, Letter>,
    worker: Worker,
    _threads: CommsGuard,
    _children: Children,
    links: Arc<Links>,
    budget: Budget,
    /// For the even and the odd rounds.
    trays: Rc<RefCell<[Tray; 2]>>,
    outgoing: Vec<Letter>,
    round: u64,
    loss: Option<Limit>,
    is_finished: bool,
    /// The number of this process.
    pub index: usize,
    /// The number of processes.
    pub count: usize,
}

impl Mesh {
    pub fn new(party: Party, silence: Duration, budget: &Budget) -> Result<Self, Limit> {
        let failed = |error: io::Error| Limit::Other(format!("the connections cannot be set up: {error}"));
        let (index, count) = (party.index, party.sockets.len());
        let (links, mut hooks) = (Links::new(party.sockets, silence).map_err(failed)?, Hooks::default());
        hooks.refill.limit = Some(1);
        let local = ProcessBuilder::new_typed_vector(1, hooks.refill.clone(), None);
        let (mut builders, threads) =
            initialize_networking_from_sockets(local, links.streams(), index, 1, hooks).map_err(failed)?;
        let allocator = Allocator::Tcp(builders.remove(0).build());
        // A waiting worker sleeps at once, which it only does with a clock: the threads that it waits for need the core.
        let config = timely::WorkerConfig::default().idle_spin(Duration::ZERO);
        let mut worker = Worker::new(config, allocator, Some(Instant::now()));
        let (mut input, trays) =
            (InputHandleVec::new(), Rc::new(RefCell::new([Tray::default(), Tray::default()])));
        trays.borrow_mut().iter_mut().for_each(|tray| tray.notes.resize(count, None));
        let sorted = trays.clone();
        worker.dataflow(|scope| {
            let to_owner = Exchange::new(|letter: &Letter| letter.to as u64);
            input.to_stream(scope).sink(to_owner, "Trays", move |(letters, _)| {
                letters.for_each(|_, letters: &mut Vec<Letter>| {
                    for Letter { from, round, content, .. } in letters.drain(..) {
                        let tray = &mut sorted.borrow_mut()[round as usize % 2];
                        match content {
                            Content::Parcel { level, states } => tray.parcels.push(Parcel { level, states }),
                            Content::Note { json, is_urgent } => {
                                tray.notes[from] = Some(json);
                                tray.is_urgent |= is_urgent;
                            }
                        }
                    }
                });
            });
        });
        let outgoing = Vec::new();
        Ok(Self {
            input,
            worker,
            _threads: threads,
            _children: party.children,
            links,
            budget: budget.clone(),
            trays,
            outgoing,
            round: 0,
            loss: None,
            is_finished: false,
            index,
            count,
        })
    }

    fn tray(&self) -> std::cell::RefMut<'_, Tray> {
        std::cell::RefMut::map(self.trays.borrow_mut(), |trays| &mut trays[self.round as usize % 2])
    }

    fn post(&mut self, to: usize, content: Content) {
        self.outgoing.push(Letter { from: self.index, to, round: self.round, content });
    }

    /// Queues a parcel. It leaves at the next [`Self::exchange`].
    pub fn send(&mut self, to: usize, Parcel { level, states }: Parcel) {
        self.post(to, Content::Parcel { level, states });
    }

    /// Sends what is queued, and gives the parcels that have come in this round since the last call.
    pub fn exchange(&mut self) -> Vec<Parcel> {
        self.step(Duration::ZERO);
        std::mem::take(&mut self.tray().parcels)
    }

    fn step(&mut self, most: Duration) {
        if !self.outgoing.is_empty() {
            self.input.send_batch(&mut self.outgoing);
            // Timely holds letters back until its time moves on, so a round has many ticks.
            self.input.advance_to((self.input.time() + 1).max(self.round << 24));
        }
        self.worker.step_or_park(Some(most));
    }

    /// Whether another process has asked that the round be closed at once.
    pub fn is_urgent(&self) -> bool {
        self.tray().is_urgent
    }

    /// Closes the round, and gives everyone's note. Until then, parcels go to `deliver`. It is also called with none
    /// in place of a sleep, as long as it says that it had something to do.
    pub fn close<T: Serialize + DeserializeOwned>(
        &mut self,
        note: &T,
        is_urgent: bool,
        deliver: &mut dyn FnMut(Vec<Parcel>) -> bool,
    ) -> Result<Vec<T>, Limit> {
        let notes =
            self.close_with(serde_json::to_string(note).expect("notes are plain data"), is_urgent, deliver)?;
        let notes = notes.iter().map(|json| serde_json::from_str(json));
        notes.collect::<Result<_, _>>().map_err(|_| Limit::Other("the processes are out of step".to_owned()))
    }

    /// A round of notes only.
    pub fn gather<T: Serialize + DeserializeOwned>(&mut self, note: &T) -> Result<Vec<T>, Limit> {
        self.close(note, false, &mut |_| false)
    }

    /// A round in which everyone tells how a step went. All get the first failure, if there is one.
    pub fn agree<T: Serialize + DeserializeOwned>(
        &mut self,
        own: Result<T, Failure>,
    ) -> Result<Vec<T>, Failure> {
        self.gather(&own)?.into_iter().collect()
    }

    fn close_with(
        &mut self,
        json: String,
        is_urgent: bool,
        deliver: &mut dyn FnMut(Vec<Parcel>) -> bool,
    ) -> Result<Vec<String>, Limit> {
        self.loss.clone().map_or(Ok(()), Err)?;
        (0..self.count).for_each(|to| self.post(to, Content::Note { json: json.clone(), is_urgent }));
        loop {
            // Read before the step, so that all that these have sent is in the tray after it.
            let ended: Vec<_> = (0..self.count).filter(|&peer| self.links.has_ended(peer)).collect();
            let parcels = self.exchange();
            if !parcels.is_empty() {
                deliver(parcels);
                continue;
            }
            let mut tray = self.tray();
            if let Some(&peer) = ended.iter().find(|&&peer| tray.notes[peer].is_none()) {
                drop(tray);
                return Err(self.loss.insert(self.links.loss(peer)).clone());
            } else if tray.notes.iter().all(Option::is_some) {
                let notes = tray.notes.iter_mut().filter_map(Option::take).collect();
                tray.is_urgent = false;
                drop(tray);
                self.round += 1;
                return Ok(notes);
            }
            if self.budget.has_ended() {
                let awaited = (0..self.count).filter(|&peer| tray.notes[peer].is_none());
                awaited.for_each(|peer| self.links.drop_if_silent(peer, LATE_SILENCE));
            }
            drop(tray);
            if !deliver(Vec::new()) {
                self.step(NAP);
            }
        }
    }

    /// Whether a process was lost, so that no round can be closed any more.
    pub fn is_broken(&self) -> bool {
        self.loss.is_some()
    }

    /// The bytes that this process has sent.
    pub fn sent(&self) -> u64 {
        self.links.sent()
    }

    /// Leaves after the last round, once the others have had all that was sent. A mesh that is only dropped breaks
    /// its connections.
    pub fn finish(mut self) {
        self.is_finished = self.loss.is_none();
    }
}

impl Drop for Mesh {
    fn drop(&mut self) {
        if !self.is_finished {
            self.links.cut();
        }
    }
}
