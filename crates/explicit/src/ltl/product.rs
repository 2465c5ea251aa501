//! The product of a partial graph with the automaton of a negated formula. It is never stored: its edges are
//! worked out from the rows whenever they are needed.

use foldhash::HashMap;
use netfold_kernel::{Space, StateId};
use netfold_model::{Event, TransitionId};

use super::Automaton;
use crate::partial::{Row, Table};

/// The position of the edge by which a state without successors repeats.
pub(super) const SILENT: u32 = u32::MAX;

/// A state of the model, and what the formula remembers of the run to it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) struct Node {
    pub state: StateId,
    /// A state of the automaton; in fluent LTL, the number of such a state together with the fluents' values.
    pub mode: u32,
}

impl Node {
    pub const INITIAL: Self = Self { state: Space::INITIAL, mode: 0 };
}

/// An edge of the product.
#[derive(Clone, Copy)]
pub(super) struct Move {
    pub target: Node,
    /// The position of the model's edge in its row, or [`SILENT`].
    pub nth: u32,
    /// Those of the automaton's edge.
    pub promises: u64,
}

/// A value for each node.
#[derive(Default)]
pub(super) struct NodeTable<T>(Vec<Table<T>>);

impl<T: Copy + Default> NodeTable<T> {
    #[inline]
    pub fn get(&self, node: Node) -> T {
        self.0.get(node.mode as usize).map_or_else(T::default, |table| table.get(node.state.0))
    }

    #[inline]
    pub fn entry(&mut self, node: Node) -> &mut T {
        if node.mode as usize >= self.0.len() {
            self.0.resize_with(node.mode as usize + 1, Table::default);
        }
        self.0[node.mode as usize].entry(node.state.0)
    }
}

/// A set of nodes, a bit for each.
#[derive(Default)]
pub(super) struct NodeSet(NodeTable<u64>);

impl NodeSet {
    /// Whether the node is new.
    #[inline]
    pub fn insert(&mut self, node: Node) -> bool {
        let (word, bit) = (self.0.entry(Self::word_of(node)), 1 << (node.state.0 % 64));
        let is_new = *word & bit == 0;
        *word |= bit;
        is_new
    }

    #[inline]
    pub fn contains(&self, node: Node) -> bool {
        self.0.get(Self::word_of(node)) >> (node.state.0 % 64) & 1 == 1
    }

    fn word_of(node: Node) -> Node {
        Node { state: StateId(node.state.0 / 64), ..node }
    }
}

/// What each transition does to the atoms of a formula of fluent LTL, a bit for each atom.
pub(super) struct Switches {
    /// The atoms that keep their value until they are switched: all but the bare transitions.
    lasting: u64,
    initial: u64,
    /// For each transition, what it turns on and what off.
    effects: Vec<(u64, u64)>,
}

impl Switches {
    pub fn new(events: &[Event], transition_count: usize) -> Self {
        let mut switches = Self { lasting: 0, initial: 0, effects: vec![(0, 0); transition_count] };
        for (position, event) in events.iter().enumerate() {
            let bit = 1 << position;
            match event {
                Event::Fired(transition) => switches.effects[transition.index()].0 |= bit,
                Event::Fluent { initiating, terminating, initially } => {
                    switches.lasting |= bit;
                    switches.initial |= u64::from(*initially) << position;
                    initiating.iter().for_each(|transition| switches.effects[transition.index()].0 |= bit);
                    terminating.iter().for_each(|transition| switches.effects[transition.index()].1 |= bit);
                }
            }
        }
        switches
    }

    pub fn mentions(&self, transition: TransitionId) -> bool {
        self.effects[transition.index()] != (0, 0)
    }
}

/// The automaton as it follows a run. A clone knows the modes met so far by the same numbers.
#[derive(Clone)]
pub(super) struct Monitor<'a> {
    automaton: &'a Automaton,
    switches: Option<&'a Switches>,
    /// In fluent LTL, the automaton's state and the fluents' values in each mode.
    modes: Vec<(u32, u64)>,
    numbers: HashMap<(u32, u64), u32>,
}

impl<'a> Monitor<'a> {
    /// The automaton reads the letter of each state, or with `switches` the atoms' values after each event.
    pub fn new(automaton: &'a Automaton, switches: Option<&'a Switches>) -> Self {
        let first = (0, switches.map_or(0, |switches| switches.initial));
        Self { automaton, switches, modes: vec![first], numbers: HashMap::from_iter([(first, 0)]) }
    }

    /// The fewest moves from a node to one that the automaton has on an accepting cycle.
    #[inline]
    pub fn distance(&self, node: Node) -> u32 {
        self.automaton.distance(self.state_in(node))
    }

    /// Whether the formula fails on every run through a node.
    pub fn is_doomed(&self, node: Node) -> bool {
        self.automaton.accepts_everything(self.state_in(node))
    }

    #[inline]
    fn state_in(&self, node: Node) -> u32 {
        if self.switches.is_some() { self.modes[node.mode as usize].0 } else { node.mode }
    }

    /// Replaces the content of `moves` by the edges out of a node whose state has this row.
    #[inline]
    pub fn moves(&mut self, node: Node, row: Row, moves: &mut Vec<Move>) {
        moves.clear();
        if let Some(switches) = self.switches {
            return self.moves_by_events(node, row, switches, moves);
        }
        for (mode, promises) in self.automaton.moves(node.mode, row.letter()) {
            let to = |nth, state| Move { target: Node { state, mode }, nth, promises };
            moves.extend(row.targets().enumerate().map(|(nth, state)| to(nth as u32, state)));
            if row.edge_count() == 0 {
                moves.push(to(SILENT, node.state));
            }
        }
    }

    fn moves_by_events(&mut self, node: Node, row: Row, switches: &Switches, moves: &mut Vec<Move>) {
        let before = self.modes[node.mode as usize];
        let events = (0..).zip(row.targets().zip(row.transitions().map(|t| switches.effects[t.index()])));
        for (nth, (state, (on, off))) in
            events.chain((row.edge_count() == 0).then_some((SILENT, (node.state, (0, 0)))))
        {
            let letter = before.1 & !off | on;
            for (target, promises) in self.automaton.moves(before.0, letter) {
                let after = (target, letter & switches.lasting);
                let mode = if after == before { node.mode } else { self.mode_of(after) };
                moves.push(Move { target: Node { state, mode }, nth, promises });
            }
        }
    }

    fn mode_of(&mut self, memory: (u32, u64)) -> u32 {
        *self.numbers.entry(memory).or_insert_with(|| {
            self.modes.push(memory);
            self.modes.len() as u32 - 1
        })
    }
}
