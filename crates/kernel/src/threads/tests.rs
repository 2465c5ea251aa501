//! The canonical form against a brute-force search for the bijection, and the quotient against real firings.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use fastrand::Rng;
use netfold_model::typed::{
    Bag, Choice, Component, Expr, Flow, Inhibitor, Kind, Marking, Multiset, Node, Op, Place, Relation,
    Threads, Transition, Type, TypedNet, Unbound, Value, VarId, Variable, first_thread,
};
use netfold_model::{Budget, PlaceId, Semantics};
use netfold_tester::for_all;

use super::stepper::ThreadStepper;
use super::{Core, ThreadOptions};
use crate::{Stepper, Successors};

const CONTROL_PLACES: usize = 3;
const DATA: usize = CONTROL_PLACES;
const MOST_IDS: usize = 6;
const WORDS: usize = 32;

fn variable(transition: &mut Transition) -> Expr {
    transition.variables.push(Variable::new(format!("v{}", transition.variables.len()), Type::pid()));
    Expr::new(Type::pid(), Op::Var(VarId::new(transition.variables.len() - 1)))
}

fn flow(places: &[Place], place: usize, first: Expr, second: impl FnOnce() -> Expr) -> Flow {
    let ty = &places[place].ty;
    let token = if ty.is_pid() { first } else { Expr::new(ty.clone(), Op::Make(vec![first, second()])) };
    Flow { place: PlaceId::new(place), tokens: Bag::token(token) }
}

fn random_transition(rng: &mut Rng, places: &[Place], relations: &[Relation], is_first: bool) -> Transition {
    let mut new = Transition::default();
    let entering =
        Vec::from_iter((0..if is_first { 1 } else { rng.usize(1..=2) }).map(|_| variable(&mut new)));
    let mut known = entering.clone();
    for owner in &entering {
        let place = if is_first { 0 } else { rng.usize(..CONTROL_PLACES) };
        let taken = flow(places, place, owner.clone(), || {
            known.push(variable(&mut new));
            known[known.len() - 1].clone()
        });
        new.inputs.push(taken);
    }
    if !is_first && rng.u8(..3) == 0 {
        known.push(variable(&mut new));
        let data = flow(places, DATA, known[known.len() - 1].clone(), || unreachable!());
        if rng.bool() { &mut new.inputs } else { &mut new.reads }.push(data);
    } else if rng.u8(..6) == 0 {
        new.inhibitors.push(Inhibitor { place: PlaceId::new(DATA), tokens: None });
    }
    if let Some(&relation) = rng.choice(relations).filter(|_| known.len() > 1) {
        let (a, b) = (known[0].clone(), known[rng.usize(1..known.len())].clone());
        let related = Expr::new(Type::bool(), Op::Related(relation, a, b));
        new.gates.push(if rng.bool() { related } else { Expr::new(Type::bool(), Op::Not(related)) });
    }
    let mut leaving = Vec::from_iter(entering.iter().filter(|_| rng.u8(..4) > 0).cloned());
    for _ in 0..rng.usize(..=1) + usize::from(is_first) {
        let (parent, child) = (entering[rng.usize(..entering.len())].clone(), variable(&mut new));
        let condition = Some(Expr::new(Type::bool(), Op::Related(Relation::Parent, parent, child.clone())));
        new.choices.push(Choice { variable: Node::Expr(&child).variables()[0], condition });
        known.push(child.clone());
        leaving.push(child);
    }
    for owner in leaving {
        new.outputs.push(flow(places, rng.usize(..CONTROL_PLACES), owner, || {
            known[rng.usize(..known.len())].clone()
        }));
    }
    if rng.u8(..3) == 0 {
        new.outputs.push(flow(places, DATA, known[rng.usize(..known.len())].clone(), || unreachable!()));
    }
    new.make_plan(places, Unbound::Refuse).unwrap();
    new
}

fn random_net(rng: &mut Rng) -> Arc<TypedNet> {
    let parts = ["owner", "peer"].map(|name| Component { name: name.into(), ty: Type::pid() });
    let third = if rng.bool() { Type::pid() } else { Type::composite(Kind::Struct(parts.into())) };
    let types = [Type::pid(), Type::pid(), third, Type::pid()];
    let mut places = Vec::from(types.map(|ty| Place::new("p", ty, Multiset::default())));
    places[0].initial = Multiset::new([(first_thread(), 1)]).unwrap();
    let relations = Vec::from_iter(Relation::ALL.into_iter().filter(|_| rng.u8(..5) < 2));
    let transitions = (0..5).map(|at| random_transition(rng, &places, &relations, at == 0)).collect();
    let threads = Some(Threads { is_control: vec![true, true, true, false], relations, is_exact: false });
    Arc::new(TypedNet { places, transitions, threads, ..TypedNet::default() })
}

fn stepper(net: &Arc<TypedNet>) -> ThreadStepper {
    let options = ThreadOptions { keeps_parallel_edges: true, ..ThreadOptions::default() };
    ThreadStepper::new(
        Core::new(net.clone(), net.threads.clone().unwrap(), options, &Budget::default()),
        WORDS,
    )
}

fn state(stepper: &mut ThreadStepper, marking: &Marking) -> Vec<u64> {
    let mut key = stepper.key_of(marking).unwrap();
    key.resize(WORDS, 0);
    key
}

fn ids(net: &TypedNet, marking: &Marking) -> Vec<Value> {
    let tokens =
        net.places.iter().zip(marking).flat_map(|(place, tokens)| {
            tokens.entries().iter().flat_map(|entry| place.ty.take_pids(&entry.0).1)
        });
    Vec::from_iter(BTreeSet::from_iter(tokens))
}

/// Renames the tokens, and the generator if `with_generator`.
fn renamed(
    net: &TypedNet,
    marking: &Marking,
    with_generator: bool,
    rename: &mut dyn FnMut(&Value) -> Value,
) -> Marking {
    let types = net.places.iter().map(|place| place.ty.clone()).chain(with_generator.then(Type::pid));
    let mut one = |ty: Type, tokens: &Multiset| {
        Multiset::new(tokens.entries().iter().map(|(token, count)| (ty.map_pids(token, rename), *count)))
            .unwrap()
    };
    types.zip(marking).map(|(ty, tokens)| one(ty, tokens)).collect()
}

fn any_order(items: &mut [Value], fixed: usize, test: &dyn Fn(&[Value]) -> bool) -> bool {
    if fixed == items.len() {
        return test(items);
    }
    (fixed..items.len()).any(|at| {
        items.swap(fixed, at);
        let passes = any_order(items, fixed + 1, test);
        items.swap(fixed, at);
        passes
    })
}

/// The definition of equivalence, tried on every bijection.
fn has_bijection(net: &TypedNet, one: &Marking, other: &Marking) -> bool {
    let next = |marking: &Marking, id: &Value| {
        let mut all = marking[net.places.len()].entries().iter().map(|entry| entry.0.clone());
        all.find(|next| Relation::Parent.holds(id, next))
    };
    let (from, mut to) = (ids(net, one), ids(net, other));
    from.len() == to.len()
        && one.iter().map(Multiset::total).eq(other.iter().map(Multiset::total))
        && any_order(&mut to, 0, &|to| {
            let mut map = BTreeMap::from_iter(from.iter().cloned().zip(to.iter().cloned()));
            if renamed(net, one, false, &mut |id| map[id].clone()) != other[..net.places.len()] {
                return false;
            }
            map.extend(from.iter().zip(to).filter_map(|(a, b)| next(one, a).zip(next(other, b))));
            let keeps =
                |r: &Relation| map.iter().all(|a| map.iter().all(|b| r.holds(a.0, b.0) == r.holds(a.1, b.1)));
            net.threads.as_ref().unwrap().relations.iter().all(keeps)
        })
}

/// Spreads each thread's children apart at random, and perhaps shuffles them. That breaks some relations only.
fn scrambled(rng: &mut Rng, net: &TypedNet, marking: &Marking) -> Marking {
    let (gap, mirrors) = (rng.i64(1..=3), rng.bool());
    let generator = &marking[net.places.len()];
    renamed(net, marking, true, &mut |id| {
        let next = (generator.count(id) > 0).then(|| id.items().len() - 1);
        let number = |(at, number): (usize, &Value)| match number.int() {
            _ if mirrors && next == Some(at) => 100,
            number if mirrors => 100 - number,
            number => number + i64::from(number > gap),
        };
        id.items().iter().enumerate().map(number).map(Value::Int).collect()
    })
}

fn some_markings(rng: &mut Rng, net: &TypedNet) -> Vec<Marking> {
    let (mut markings, mut marking) = (BTreeSet::new(), net.initial());
    for _ in 0..60 {
        let next = rng.choice(net.instances(&marking)).map(|instance| instance.result.unwrap());
        markings.insert(marking);
        marking = next.filter(|next| ids(net, next).len() <= MOST_IDS).unwrap_or_else(|| net.initial());
    }
    markings.into_iter().collect()
}

#[test]
fn keys_are_equal_exactly_where_a_bijection_exists() {
    for_all(100, 0..u64::MAX, |seed| {
        let rng = &mut Rng::with_seed(seed);
        let net = random_net(rng);
        let (mut stepper, mut markings) = (stepper(&net), some_markings(rng, &net));
        markings.extend(markings.clone().iter().map(|marking| scrambled(rng, &net, marking)));
        let keys = Vec::from_iter(markings.iter().map(|marking| state(&mut stepper, marking)));
        for (a, b) in (0..keys.len()).flat_map(|a| (0..a).map(move |b| (a, b))) {
            let (one, other) = (&markings[a], &markings[b]);
            let expected = has_bijection(&net, one, other);
            assert_eq!(keys[a] == keys[b], expected, "{one:?} {other:?}");
            if one.iter().map(Multiset::total).eq(other.iter().map(Multiset::total)) {
                assert_eq!(net.is_alike(one, other), expected, "{one:?} {other:?}");
            }
        }
    });
}

#[test]
fn a_class_has_the_successors_of_its_markings() {
    for_all(200, 0..u64::MAX, |seed| {
        let rng = &mut Rng::with_seed(seed);
        let net = random_net(rng);
        let mut stepper = stepper(&net);
        for marking in some_markings(rng, &net) {
            let (source, mut out) = (state(&mut stepper, &marking), Successors::default());
            stepper.expand(&source, &mut out).unwrap();
            let mut found =
                Vec::from_iter(out.transitions.into_iter().zip(out.states.chunks(WORDS).map(Vec::from)));
            let real = net.instances(&marking).into_iter();
            let mut real =
                Vec::from_iter(real.map(|it| (it.step.transition, state(&mut stepper, &it.result.unwrap()))));
            found.sort();
            real.sort();
            assert_eq!(found, real, "{marking:?}");
        }
    });
}

/// In a union of permutations all ids look alike to refinement, so only the branching tells such graphs apart.
#[test]
fn regular_graphs_keep_their_key_under_any_renaming() {
    for_all(300, 0..u64::MAX, |seed| {
        let rng = &mut Rng::with_seed(seed);
        let mut net = (*random_net(rng)).clone();
        net.places[DATA].ty = Type::composite(Kind::Array { item: Type::pid(), index: Type::bool() });
        net.threads.as_mut().unwrap().relations.clear();
        let (net, size, degree) = (Arc::new(net), rng.i64(2..=12), rng.usize(1..=2));
        let all =
            Vec::from_iter((1..=size).map(|number| Value::from_iter([Value::Int(1), Value::Int(number)])));
        let mut permutation = || {
            let mut targets = all.clone();
            rng.shuffle(&mut targets);
            BTreeMap::from_iter(all.iter().cloned().zip(targets))
        };
        let mut graph = || {
            let arcs = (0..degree).flat_map(|_| permutation()).map(|(a, b)| (Value::from_iter([a, b]), 1));
            let mut marking = vec![Multiset::default(); net.places.len() + 1];
            marking[DATA] = Multiset::new(arcs).unwrap();
            marking
        };
        let (one, other, map, mut stepper) = (graph(), graph(), permutation(), stepper(&net));
        let key = state(&mut stepper, &one);
        assert_eq!(key, state(&mut stepper, &renamed(&net, &one, true, &mut |id| map[id].clone())));
        assert_eq!(key == state(&mut stepper, &other), net.is_alike(&one, &other));
    });
}
