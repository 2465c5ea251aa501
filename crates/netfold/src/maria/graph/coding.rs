//! A graph as bytes: an outline in JSON, then its states, nodes and targets, each after its length.
//!
//! Compiled code's states are stored as they are packed. The interpreter's point into a table of its own, so they
//! are stored as positions in a list of multisets.

use std::collections::HashMap;

use netfold_disk::{History, Packing, codec};
use netfold_kernel::{Space, StateId};
use netfold_model::typed::{Multiset, Value};
use netfold_model::{Limit, Tokens};
use serde::{Deserialize, Serialize};

use super::{Node, StateGraph, Status, store};

/// The states that are coded or stored at once.
const CHUNK: usize = 1024;
const STATUSES: [Status; 4] = [Status::Unprocessed, Status::Processed, Status::Dead, Status::Rejected];

#[derive(Serialize, Deserialize)]
struct Outline {
    states: States,
    deadlocks: u64,
    disabled_sets: Vec<usize>,
}

#[derive(Serialize, Deserialize)]
enum States {
    Packed(History),
    Listed(Vec<Vec<(Stored, Tokens)>>),
}

#[derive(Serialize, Deserialize)]
#[serde(untagged)]
enum Stored {
    Int(i64),
    List(Vec<Stored>),
    Variant { tag: u32, value: Box<Stored> },
}

impl Stored {
    fn of(value: &Value) -> Self {
        match value {
            Value::Int(number) => Self::Int(*number),
            Value::List(items) => Self::List(items.iter().map(Self::of).collect()),
            Value::Variant(tag, value) => Self::Variant { tag: *tag, value: Self::of(value).into() },
        }
    }

    fn value(&self) -> Value {
        match self {
            Self::Int(number) => Value::Int(*number),
            Self::List(items) => Value::List(items.iter().map(Self::value).collect()),
            Self::Variant { tag, value } => Value::Variant(*tag, value.value().into()),
        }
    }
}

/// Appends what `write` does, after its length.
pub fn put_section(out: &mut Vec<u8>, write: impl FnOnce(&mut Vec<u8>)) {
    let start = out.len() + 8;
    out.resize(start, 0);
    write(out);
    let length = (out.len() - start) as u64;
    out[start - 8..start].copy_from_slice(&length.to_le_bytes());
}

pub fn take_section<'a>(bytes: &mut &'a [u8]) -> Option<&'a [u8]> {
    let length = u64::from_le_bytes(bytes.split_off(..8)?.try_into().ok()?);
    bytes.split_off(..usize::try_from(length).ok()?)
}

/// Why bytes gave no graph.
pub enum Flaw {
    Damaged,
    OtherPacking,
    Limit(Limit),
}

impl From<Limit> for Flaw {
    fn from(limit: Limit) -> Self {
        Self::Limit(limit)
    }
}

impl StateGraph {
    fn stored_words(&self) -> usize {
        if self.is_compiled { self.space.system().words() } else { self.net.places.len().max(1) }
    }

    pub fn encode(&self, out: &mut Vec<u8>) {
        let (mut explorer, words) = (self.space.explorer(), self.stored_words());
        let (mut positions, mut multisets) = (HashMap::new(), Vec::new());
        let (mut chunks, mut states) = (Vec::new(), Vec::new());
        for (first, nodes) in (0..).step_by(CHUNK).zip(self.nodes.chunks(CHUNK)) {
            states.clear();
            for id in (first..).take(nodes.len()).map(StateId) {
                let (stepper, state) = explorer.visit(id);
                if self.is_compiled {
                    states.extend_from_slice(state);
                    continue;
                }
                states.extend(stepper.marking(state).into_iter().flatten().map(|tokens| {
                    *positions.entry(tokens).or_insert_with_key(|tokens: &Multiset| {
                        multisets.push(
                            tokens
                                .entries()
                                .iter()
                                .map(|(value, count)| (Stored::of(value), *count))
                                .collect(),
                        );
                        multisets.len() as u64 - 1
                    })
                }));
            }
            states.resize(nodes.len() * words, 0);
            put_section(&mut chunks, |out| codec::encode(&states, words, out));
            let fields =
                |node: &Node| [node.first_edge as u64, u64::from(node.edge_count) << 2 | node.status as u64];
            put_section(&mut chunks, |out| {
                codec::encode(&Vec::from_iter(nodes.iter().flat_map(fields)), 2, out)
            });
        }
        let states = self
            .recorder
            .history()
            .filter(|_| self.is_compiled)
            .map_or(States::Listed(multisets), States::Packed);
        let outline =
            Outline { states, deadlocks: self.deadlocks, disabled_sets: self.disabled_sets.clone() };
        put_section(out, |out| serde_json::to_writer(out, &outline).expect("an outline is plain data"));
        put_section(out, |out| out.append(&mut chunks));
        put_section(out, |out| out.extend(self.targets.iter().flat_map(|target| target.to_le_bytes())));
    }

    /// Fills a graph that is new, and of the net that the bytes are of.
    pub fn decode(&mut self, mut bytes: &[u8]) -> Result<(), Flaw> {
        let mut section = || take_section(&mut bytes).ok_or(Flaw::Damaged);
        let (outline, mut chunks, targets) = (section()?, section()?, section()?);
        let outline: Outline = serde_json::from_slice(outline).map_err(|_| Flaw::Damaged)?;
        if outline.disabled_sets.iter().any(|&set| set >= self.net.enabledness.len()) {
            return Err(Flaw::Damaged);
        }
        let (budget, mut multisets) = (self.space.budget().clone(), Vec::new());
        match outline.states {
            States::Packed(history) => {
                let fresh = netfold_kernel::typed_system(self.net.clone(), Default::default(), &budget)?;
                let packing = Packing::replay(fresh, &history)?.ok_or(Flaw::OtherPacking)?;
                self.space = Space::new(self.recorder.follow(packing), &budget)?;
            }
            States::Listed(listed) => {
                for entries in listed {
                    let entries: Vec<_> =
                        entries.iter().map(|(value, count)| (value.value(), *count)).collect();
                    multisets.push(Multiset::new(entries).ok_or(Flaw::Damaged)?);
                }
                self.add(&[])?;
            }
        }
        self.nodes.clear();
        let words = self.stored_words();
        while !chunks.is_empty() {
            let mut numbers = |words| {
                let mut numbers = Vec::new();
                codec::decode(take_section(&mut chunks)?, words, &mut numbers).map(|()| numbers)
            };
            let (mut states, nodes) = numbers(words).zip(numbers(2)).ok_or(Flaw::Damaged)?;
            if !self.is_compiled {
                let pack = |positions: &[u64]| {
                    let tokens = positions
                        .iter()
                        .take(self.net.places.len())
                        .map(|&at| multisets.get(at as usize).cloned());
                    Some(self.reference.pack(&tokens.collect::<Option<_>>()?))
                };
                states =
                    states.chunks(words).map(pack).collect::<Option<Vec<_>>>().ok_or(Flaw::Damaged)?.concat();
            }
            let first = self.nodes.len() as u32;
            self.nodes.extend(nodes.as_chunks().0.iter().map(|&[first_edge, rest]| Node {
                first_edge: first_edge as usize,
                edge_count: (rest >> 2) as u32,
                predecessors: 0,
                status: STATUSES[rest as usize % 4],
            }));
            if !store(&self.space, &states)?.into_iter().eq(first..self.nodes.len() as u32) {
                return Err(Flaw::Damaged);
            }
        }
        self.targets = targets.as_chunks().0.iter().map(|&target| u32::from_le_bytes(target)).collect();
        for &target in &self.targets {
            self.nodes.get_mut(target as usize).ok_or(Flaw::Damaged)?.predecessors += 1;
        }
        (self.deadlocks, self.disabled_sets) = (outline.deadlocks, outline.disabled_sets);
        Ok(())
    }
}
