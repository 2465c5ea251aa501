//! A hash of all that decides what is stored of a model's state space.

use std::collections::HashSet;
use std::fmt::{self, Debug, Write};

use netfold_model::Net;
use netfold_model::typed::{Kind, Node, Type, TypedNet};
use serde::{Deserialize, Serialize};
use xxhash_rust::xxh3::Xxh3;

/// Tells models apart. It is taken of the net as it was read, so it follows included files, `-D` and
/// `--untimed`, and not the file's name or the drawing.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Fingerprint(pub [u8; 16]);

impl Fingerprint {
    /// Of a place/transition net.
    pub fn of_net(net: &Net) -> Self {
        let mut hasher = Hasher::default();
        hasher.add((
            net.places().len(),
            net.transitions().len(),
            net.priorities(),
            net.time_restricts_runs(),
        ));
        for place in net.places() {
            hasher.numbers([place.initial, place.capacity.unwrap_or(u64::MAX)]);
        }
        for (id, transition) in net.transition_ids().zip(net.transitions()) {
            let touches = net.touches(id);
            hasher.numbers([touches.len() as u64]);
            for touch in touches {
                let (place, reset) = (touch.place.0.into(), touch.reset.into());
                hasher.numbers([place, touch.at_least, touch.below, reset, touch.change as u64]);
            }
            if transition.timing.restricts_runs() {
                hasher.add(transition.timing);
            }
        }
        hasher.finish()
    }

    /// Of a typed net. Positions in its text count too.
    pub fn of_typed(net: &TypedNet) -> Self {
        let mut hasher = Hasher::default();
        // Every field is named, so that a new one must be thought of. Nothing stored rests on those left out.
        let TypedNet {
            places,
            transitions,
            rejects,
            deadlocks,
            enabledness,
            subnets,
            threads,
            name: _,
            fairness: _,
            propositions: _,
            sources: _,
        } = net;
        hasher.add((places, transitions, rejects, deadlocks, enabledness, subnets, threads));
        // A type shows its parts by name only, so each part is hashed as well.
        let mut pending: Vec<_> = types_of(net).collect();
        let mut seen = HashSet::new();
        while let Some(ty) = pending.pop() {
            if seen.insert(ty) {
                hasher.add((ty.name(), ty));
                match ty.kind() {
                    Kind::Leaf(_) => {}
                    Kind::Struct(parts) | Kind::Union(parts) => {
                        pending.extend(parts.iter().map(|part| &part.ty))
                    }
                    Kind::Array { item, index } => pending.extend([item, index]),
                    Kind::Buffer { item, .. } => pending.push(item),
                }
            }
        }
        hasher.finish()
    }
}

fn types_of(net: &TypedNet) -> impl Iterator<Item = &Type> {
    let assertions = net.rejects.iter().chain(&net.deadlocks).map(|assertion| Node::Expr(&assertion.test));
    let members = net.enabledness.iter().flat_map(|set| &set.members).map(|member| Node::Expr(&member.1));
    let invariants = net.places.iter().filter_map(|place| place.invariant.as_ref()).map(Node::Bag);
    let inscriptions = net.transitions.iter().flat_map(|t| {
        let flows = t.inputs.iter().chain(&t.reads).chain(&t.outputs).map(|flow| &flow.tokens);
        let bags = flows.chain(t.inhibitors.iter().flat_map(|inhibitor| &inhibitor.tokens));
        let tests = t.gates.iter().chain(t.choices.iter().flat_map(|choice| &choice.condition));
        bags.map(Node::Bag).chain(tests.map(Node::Expr))
    });
    let nodes = assertions.chain(members).chain(invariants).chain(inscriptions).flat_map(Node::descendants);
    let of_expressions = nodes.filter_map(|node| match node {
        Node::Expr(expr) => Some(&expr.ty),
        Node::Bag(_) => None,
    });
    let variables = net.transitions.iter().flat_map(|transition| &transition.variables);
    net.places
        .iter()
        .map(|place| &place.ty)
        .chain(variables.map(|variable| &variable.ty))
        .chain(of_expressions)
}

#[derive(Default)]
struct Hasher(Xxh3);

impl Hasher {
    fn add(&mut self, value: impl Debug) {
        write!(self, "{value:?};").expect("hashing cannot fail");
    }

    fn numbers<const N: usize>(&mut self, numbers: [u64; N]) {
        self.0.update(numbers.map(u64::to_le_bytes).as_flattened());
    }

    fn finish(self) -> Fingerprint {
        Fingerprint(self.0.digest128().to_le_bytes())
    }
}

impl Write for Hasher {
    fn write_str(&mut self, text: &str) -> fmt::Result {
        self.0.update(text.as_bytes());
        Ok(())
    }
}
