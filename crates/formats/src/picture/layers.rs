//! The layered layout of Sugiyama, Tagawa and Toda ("Methods for visual understanding of hierarchical system
//! structures", 1981).
//!
//! An edge gets a slot in each layer that it crosses. Layers are ordered by barycentres and exchanges of
//! neighbours. Offsets within a layer come from isotonic regression towards the adjacent layers, reweighted so
//! that edges end up straight and not merely short. Coordinates are `x` along the flow and `y` across it.

use super::geometry::{Vector, vector};
use super::too_large;
use crate::Result;

const MAX_SLOTS: usize = 200_000;

/// The room that a node or a passing edge takes.
#[derive(Clone, Copy, Default)]
pub struct Room {
    /// Along the flow, the shape itself and the shape with its label.
    pub depth: f64,
    pub labelled_depth: f64,
    /// Across the flow, on each side of the centre.
    pub sides: [f64; 2],
}

struct Slot {
    layer: usize,
    room: Room,
    is_node: bool,
    /// The slots joined to it in the layer before and in the layer after.
    neighbours: [Vec<usize>; 2],
    offset: f64,
}

pub struct Layers {
    slots: Vec<Slot>,
    layers: Vec<Vec<usize>>,
    /// The slots that each edge passes, from its source to its target.
    chains: Vec<Vec<usize>>,
}

impl Layers {
    /// Starts from each node's layer and room.
    pub fn new(nodes: impl Iterator<Item = (usize, Room)>) -> Self {
        let slots = nodes.map(|(layer, room)| Slot::new(layer, room, true)).collect();
        Self { slots, layers: Vec::new(), chains: Vec::new() }
    }

    /// Adds an edge, with room for its label in the first layer that it crosses.
    pub fn connect(&mut self, [from, to]: [usize; 2], mut label: Option<Room>) -> Result<()> {
        let (mut chain, goal) = (Vec::new(), self.slots[to].layer);
        let side = usize::from(self.slots[from].layer < goal);
        let mut last = from;
        while last != to {
            let layer = self.slots[last].layer + 2 * side - 1;
            let next = if layer == goal { to } else { self.slots.len() };
            if next != to {
                self.slots.push(Slot::new(layer, label.take().unwrap_or_default(), false));
                chain.push(next);
            }
            self.slots[last].neighbours[side].push(next);
            self.slots[next].neighbours[1 - side].push(last);
            last = next;
        }
        self.chains.push(chain);
        if self.slots.len() > MAX_SLOTS {
            Err(too_large("its edges are too many and too long"))
        } else {
            Ok(())
        }
    }

    /// The centre of each node, and the points that each edge passes. Layers are at least `gap` apart.
    pub fn arrange(mut self, gap: f64) -> (Vec<Vector>, Vec<Vec<Vector>>) {
        let rounds = (2_000_000 / (self.slots.len() + 1)).clamp(8, 120);
        self.fill_layers();
        self.untangle(rounds / 4);
        for round in 0..2 * rounds {
            let softness =
                (round >= rounds).then(|| 20.0 * 0.01f64.powf((round - rounds) as f64 / rounds as f64));
            for layer in self.sweep(round) {
                self.align(layer, softness);
            }
        }
        self.snap();
        let bands = self.bands(gap);
        let centre = |slot: &Slot| vector(bands[slot.layer].0, slot.offset);
        let route = |chain: &Vec<usize>| {
            let is_back = chain.len() > 1 && self.slots[chain[0]].layer > self.slots[chain[1]].layer;
            let through = chain.iter().map(|&slot| &self.slots[slot]).flat_map(|slot| {
                // A chain of one slot has no direction of its own, and needs none.
                let half = if chain.len() > 1 { bands[slot.layer].1 / 2.0 } else { 0.0 };
                let half = vector(if is_back { -half } else { half }, 0.0);
                [centre(slot) - half, centre(slot) + half]
            });
            through.collect()
        };
        (
            self.slots.iter().filter(|slot| slot.is_node).map(centre).collect(),
            self.chains.iter().map(route).collect(),
        )
    }

    /// The layers, forwards in even rounds and backwards in odd ones.
    fn sweep(&self, round: usize) -> impl Iterator<Item = usize> + use<> {
        let count = self.layers.len();
        (0..count).map(move |at| if round.is_multiple_of(2) { at } else { count - 1 - at })
    }

    /// A depth-first search gives a first order in which trees and separate parts do not cross.
    fn fill_layers(&mut self) {
        self.layers = vec![Vec::new(); self.slots.iter().map(|slot| slot.layer + 1).max().unwrap_or(0)];
        let mut is_seen = vec![false; self.slots.len()];
        let mut pending: Vec<_> = (0..self.slots.len()).rev().collect();
        while let Some(slot) = pending.pop() {
            if !std::mem::replace(&mut is_seen[slot], true) {
                self.layers[self.slots[slot].layer].push(slot);
                pending.extend(self.slots[slot].neighbours.iter().flat_map(|side| side.iter().rev()));
            }
        }
        (0..self.layers.len()).for_each(|layer| self.number(layer));
    }

    /// While layers are being ordered, a slot's offset is its position.
    fn number(&mut self, layer: usize) {
        for (position, &slot) in self.layers[layer].iter().enumerate() {
            self.slots[slot].offset = position as f64;
        }
    }

    fn untangle(&mut self, rounds: usize) {
        let mut best = (self.crossings(), self.layers.clone());
        for round in 0..rounds {
            for layer in self.sweep(round) {
                self.sort(layer, round % 2);
            }
            for layer in (0..4).flat_map(|pass| self.sweep(pass)).collect::<Vec<_>>() {
                self.exchange(layer, round % 4 >= 2);
            }
            let crossings = self.crossings();
            if crossings < best.0 {
                best = (crossings, self.layers.clone());
            }
        }
        self.layers = best.1;
        (0..self.layers.len()).for_each(|layer| self.number(layer));
    }

    /// Sorts by the barycentre of the neighbours on one side. Slots that have none stay where they are.
    fn sort(&mut self, layer: usize, side: usize) {
        let barycentre = |slot: usize| {
            let neighbours = &self.slots[slot].neighbours[side];
            let sum: f64 = neighbours.iter().map(|&other| self.slots[other].offset).sum();
            (!neighbours.is_empty()).then(|| (sum / neighbours.len() as f64, slot))
        };
        let mut sorted: Vec<_> = self.layers[layer].iter().filter_map(|&slot| barycentre(slot)).collect();
        sorted.sort_by(|a, b| a.0.total_cmp(&b.0));
        let movable =
            self.layers[layer].iter_mut().filter(|slot| !self.slots[**slot].neighbours[side].is_empty());
        movable.zip(sorted).for_each(|(slot, (_, new))| *slot = new);
        self.number(layer);
    }

    /// Exchanges adjacent slots where that saves crossings, or on request where it costs none.
    fn exchange(&mut self, layer: usize, takes_ties: bool) {
        for at in 1..self.layers[layer].len() {
            let [first, second] = [at - 1, at].map(|at| &self.slots[self.layers[layer][at]].neighbours);
            let (mut now, mut exchanged) = (0, 0);
            for (ours, theirs) in first.iter().zip(second) {
                for (&a, &b) in ours.iter().flat_map(|a| theirs.iter().map(move |b| (a, b))) {
                    now += usize::from(self.slots[a].offset > self.slots[b].offset);
                    exchanged += usize::from(self.slots[a].offset < self.slots[b].offset);
                }
            }
            if exchanged < now || (takes_ties && exchanged == now && now > 0) {
                self.layers[layer].swap(at - 1, at);
            }
        }
        self.number(layer);
    }

    fn crossings(&self) -> usize {
        let mut crossings = 0;
        for layer in &self.layers {
            // The positions at which the edges of earlier slots end, ascending.
            let mut ends: Vec<f64> = Vec::new();
            for &slot in layer {
                let own = self.slots[slot].neighbours[1].iter().map(|&other| self.slots[other].offset);
                crossings +=
                    own.clone().map(|end| ends.len() - ends.partition_point(|&e| e <= end)).sum::<usize>();
                own.for_each(|end| ends.insert(ends.partition_point(|&e| e <= end), end));
            }
        }
        crossings
    }

    fn separation(&self, first: usize, second: usize) -> f64 {
        let [first, second] = [first, second].map(|slot| &self.slots[slot]);
        first.room.sides[1] + second.room.sides[0] + if first.is_node && second.is_node { 28.0 } else { 16.0 }
    }

    /// Moves a layer's slots towards their neighbours as far as order and room allow, by pooling adjacent
    /// violators. With a softness, near neighbours pull harder than far ones.
    fn align(&mut self, layer: usize, softness: Option<f64>) {
        let (order, mut packed) = (&self.layers[layer], Vec::new());
        // Runs of slots that move together: their number, total weight, and weighted sum of wished shifts.
        let mut pools: Vec<(usize, f64, f64)> = Vec::new();
        for (at, &index) in order.iter().enumerate() {
            packed.push(packed.last().map_or(0.0, |last| last + self.separation(order[at - 1], index)));
            let (slot, mut pool) = (&self.slots[index], (1, 1e-6, 0.0));
            for other in slot.neighbours.iter().flatten().map(|&other| &self.slots[other]) {
                let stiffness = [4.0, 1.0, 2.0][usize::from(slot.is_node) + usize::from(other.is_node)];
                let weight =
                    stiffness / softness.map_or(1.0, |soft| soft + (other.offset - slot.offset).abs());
                pool = (1, pool.1 + weight, pool.2 + weight * (other.offset - packed[at]));
            }
            while let Some(last) = pools.pop_if(|last| last.2 / last.1 > pool.2 / pool.1) {
                pool = (last.0 + pool.0, last.1 + pool.1, last.2 + pool.2);
            }
            pools.push(pool);
        }
        let shifts = pools.iter().flat_map(|&(count, weight, sum)| std::iter::repeat_n(sum / weight, count));
        for ((&slot, packed), shift) in order.iter().zip(packed).zip(shifts) {
            self.slots[slot].offset = packed + shift;
        }
    }

    /// Takes out slopes too slight to be meant. The room between slots allows for it.
    fn snap(&mut self) {
        for &slot in self.layers.iter().flatten() {
            let own = self.slots[slot].offset;
            let before = self.slots[slot].neighbours[0].iter().map(|&other| self.slots[other].offset);
            self.slots[slot].offset =
                before.fold(own, |best, other| if (other - own).abs() < 6.0 { other } else { best });
        }
    }

    /// The centre and depth of each layer. Labels and steep edges set layers further apart.
    fn bands(&self, gap: f64) -> Vec<(f64, f64)> {
        let (mut bands, mut last_labelled) = (Vec::<(f64, f64)>::new(), 0.0);
        for layer in &self.layers {
            let most = |measure: &dyn Fn(&Slot) -> f64| {
                layer.iter().map(|&at| measure(&self.slots[at])).fold(0.0, f64::max)
            };
            let (depth, labelled) = (most(&|slot| slot.room.depth), most(&|slot| slot.room.labelled_depth));
            let rise = most(&|slot| {
                slot.neighbours[0]
                    .iter()
                    .map(|&other| (self.slots[other].offset - slot.offset).abs())
                    .fold(0.0, f64::max)
            });
            let centre = bands.last().map_or(0.0, |&(last, last_depth)| {
                let clear = (last_depth + depth) / 2.0 + gap.max((rise / 4.0).min(4.0 * gap));
                last + clear.max((last_labelled + labelled) / 2.0 + 10.0)
            });
            bands.push((centre, depth));
            last_labelled = labelled;
        }
        bands
    }
}

impl Slot {
    fn new(layer: usize, room: Room, is_node: bool) -> Self {
        Self { layer, room, is_node, neighbours: Default::default(), offset: 0.0 }
    }
}
