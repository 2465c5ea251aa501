//! The search on disk against the reference graph, with buffers so small that tiny nets use every path.

mod checkpoints;
mod reference;

use std::sync::{Arc, Mutex};

use netfold_disk::{Lossy, Plan, Scratch, Search, Surveyed};
use netfold_explicit::reach::Task;
use netfold_kernel::{Outgrown, Reading, Stepper, Successors, System, Widened, net_system};
use netfold_model::net::ArcKind;
use netfold_model::{Answer, Budget, Global, Limit, Net, NetBuilder, Query};

const BOUNDED: Query = Query::Global(Global::Bounded);

fn tiny(threads: usize, scale: usize) -> Plan {
    Plan {
        threads,
        gathered_words: 4 * scale,
        cache_words: scale,
        resident_bytes: 100 * (scale - 1),
        page_bytes: 32 * scale,
        block_states: 1 + scale,
        chunk_words: 3 * scale,
        fan_in: 1 + scale,
        solo_words: 60,
        table_bytes: 1 << 16,
    }
}

fn scratch(quota: u64) -> Scratch {
    Scratch::new(&std::env::temp_dir(), Some(quota)).unwrap()
}

fn search(system: Arc<dyn System>, lossy: Option<Lossy>, plan: Plan) -> Search {
    Search::new(system, lossy, scratch(u64::MAX), plan, &Budget::default()).unwrap()
}

fn ask(search: &mut Search, transition_count: usize, queries: &[Query]) -> (Vec<Answer>, Surveyed) {
    let answers = Mutex::new(vec![None; queries.len()]);
    let surveyed = search.survey(Task {
        queries,
        transition_count,
        pumps: None,
        token_maxima: queries.len() > 1,
        gives_up_if_unbounded: false,
        on_answer: &|index, answer| assert!(answers.lock().unwrap()[index].replace(answer).is_none()),
    });
    (answers.into_inner().unwrap().into_iter().map(Option::unwrap).collect(), surveyed)
}

fn counts(surveyed: &Surveyed) -> [usize; 4] {
    let tally = &surveyed.tally;
    [surveyed.states, tally.visited, tally.edges, tally.dead_states].map(|count| count as usize)
}

/// Independent dials: `(tokens + 1) ^ count` markings, in each of which each dial can turn up or down or both.
fn dials(count: usize, tokens: u64) -> Net {
    let mut net = NetBuilder::default();
    for dial in 0..count {
        let (low, high) = (net.place(format!("low{dial}"), tokens), net.place(format!("high{dial}"), 0));
        for (name, from, to) in [("up", low, high), ("down", high, low)] {
            let turn = net.transition(format!("{name}{dial}"));
            net.arc(ArcKind::Input, from, turn, 1);
            net.arc(ArcKind::Output, to, turn, 1);
        }
    }
    net.build().unwrap()
}

fn system_of(net: &Net) -> Arc<dyn System> {
    net_system(net, &Budget::default()).unwrap()
}

/// The system of a net, with each state spread over more words. Its packing is outgrown at the first successor whose
/// first word is a multiple of `trap`, and the next packing is wider, and sorts otherwise.
#[derive(Clone)]
struct Spread {
    inner: Arc<dyn System>,
    words: usize,
    trap: u64,
}

impl Spread {
    fn spread(&self, state: &[u64]) -> impl Iterator<Item = u64> {
        let (word, words) = (state[0], self.words as u32);
        let part = move |nth: u32| {
            word.rotate_left(words)
                & (0..64).filter(|bit| bit % words == nth).fold(0, |mask, bit| mask | 1 << bit)
        };
        (0..words).map(part).chain(state[1..].iter().copied())
    }

    fn gather(&self, state: &[u64]) -> Vec<u64> {
        let first =
            state[..self.words].iter().fold(0, |word, part| word | part).rotate_right(self.words as u32);
        [&[first], &state[self.words..]].concat()
    }
}

impl System for Spread {
    fn words(&self) -> usize {
        self.inner.words() - 1 + self.words
    }

    fn initial(&self) -> Vec<u64> {
        self.spread(&self.inner.initial()).collect()
    }

    fn stepper(self: Arc<Self>) -> Box<dyn Stepper> {
        Box::new(Spreader(self.inner.clone().stepper(), self))
    }

    fn widen(self: Arc<Self>, states: &[u64]) -> Result<Widened, Limit> {
        let states: Vec<_> = states.chunks(self.words()).flat_map(|state| self.gather(state)).collect();
        let Widened { system: inner, mut repack } =
            match self.inner.clone().stepper().expand(&states, &mut Successors::default()) {
                Ok(()) => Widened {
                    system: self.inner.clone(),
                    repack: Box::new(|old, new| new.copy_from_slice(old)),
                },
                Err(Outgrown) => self.inner.clone().widen(&states)?,
            };
        let wider = Arc::new(Self { inner, words: self.words + 1, trap: self.trap.saturating_mul(1 << 40) });
        let system = wider.clone();
        let repack = move |old: &[u64], new: &mut [u64]| {
            let mut state = vec![0; wider.inner.words()];
            repack(&self.gather(old), &mut state);
            new.copy_from_slice(&Vec::from_iter(wider.spread(&state)));
        };
        Ok(Widened { system, repack: Box::new(repack) })
    }
}

struct Spreader(Box<dyn Stepper>, Arc<Spread>);

impl Stepper for Spreader {
    fn expand(&mut self, states: &[u64], out: &mut Successors) -> Result<(), Outgrown> {
        let Self(inner, system) = self;
        inner.expand(
            &Vec::from_iter(states.chunks(system.words()).flat_map(|state| system.gather(state))),
            out,
        )?;
        let targets = out.states.chunks(system.inner.words());
        if system.trap < 1 << 40 && targets.clone().any(|state| state[0] % system.trap == 0) {
            return Err(Outgrown);
        }
        out.states = targets.flat_map(|state| system.spread(state)).collect();
        Ok(())
    }

    fn read(&mut self, state: &[u64]) -> Reading<'_> {
        self.0.read(&self.1.gather(state))
    }
}
