use std::collections::HashSet;
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use netfold_model::typed::{
    Arith, Bag, Compare, Expr, Flow, Multiset, Op, Place, Transition, Type, TypedNet,
};
use netfold_model::typed::{Unbound, Value, VarId, Variable};
use netfold_model::{Atom, Formula, Limit, PlaceId, Query, Semantics, Tokens, Trace, TransitionId};
use netfold_structure::Effort;
use netfold_structure::expansion::{Expansion, expand};
use netfold_tester::{Graph, TypedShape, ctl_formulas, fluent_formulas, for_all, typed_nets};

const STEPS: u64 = 20_000;

/// Compares both nets in one marking, and gives the markings that follow it unless it has a flaw.
fn compare(expansion: &Expansion, flaws: &Formula, marking: &Vec<Tokens>) -> Vec<Vec<Tokens>> {
    let (net, typed) = (&expansion.net, expansion.typed());
    let typed_marking = expansion.typed_marking(marking).unwrap();
    let instances = typed.instances(&typed_marking);
    let is_barred = typed.is_rejected(&typed_marking) || typed.check_marking(&typed_marking).is_err();
    if net.satisfies(marking, flaws).unwrap() {
        assert!(
            is_barred || instances.iter().any(|instance| instance.result.is_err()),
            "a flaw that is none"
        );
        return Vec::new();
    }
    assert!(!is_barred, "a flaw was missed");
    if !instances.iter().any(|instance| instance.result.as_ref().is_err_and(|error| error.is_fatal)) {
        assert_eq!(net.steps(marking).len(), instances.len());
    }
    let mut successors = Vec::new();
    for instance in instances {
        let transition = expansion.transition(&instance.step).expect("the instance was made");
        assert_eq!(expansion.step(transition), instance.step);
        let mut next = marking.clone();
        net.fire(&mut next, &transition.into()).unwrap();
        match instance.result {
            Ok(typed_next) => assert_eq!(expansion.typed_marking(&next).unwrap(), typed_next),
            Err(_) => assert!(net.satisfies(&next, flaws).unwrap(), "an error was hidden"),
        }
        successors.push(next);
    }
    successors
}

#[test]
fn both_nets_run_in_step_up_to_the_first_flaw() {
    let (compared, translated) = (AtomicUsize::new(0), AtomicUsize::new(0));
    for_all(3000, typed_nets(TypedShape::FULL), |typed| {
        let Ok(expansion) = expand(&typed, &mut Effort::of(STEPS)) else { return };
        let Ok(flaws) = expansion.flaws() else { return };
        let net = &expansion.net;
        assert_eq!(expansion.typed_marking(&net.initial()).unwrap(), typed.initial());
        let names: HashSet<_> = net.transitions().iter().map(|transition| &transition.name.id).collect();
        assert_eq!(names.len(), net.transitions().len());
        let (mut seen, mut pending) = (HashSet::from([net.initial()]), vec![net.initial()]);
        while let Some(marking) = pending.pop().filter(|_| seen.len() < 40) {
            pending.extend(
                compare(&expansion, &flaws, &marking).into_iter().filter(|next| seen.insert(next.clone())),
            );
        }
        compared.fetch_add(1, Relaxed);
        for (_, test) in &typed.propositions {
            let formula = Formula::Atom(Atom::Test(Arc::new(test.clone())));
            let Ok(expanded) = expansion.formula(&formula) else { continue };
            let errors = expansion.errors(&Query::Reachable(formula)).unwrap();
            for marking in seen.iter().filter(|marking| !net.satisfies(marking, &flaws).unwrap()) {
                let value = (!net.satisfies(marking, &errors).unwrap())
                    .then(|| net.satisfies(marking, &expanded).unwrap());
                assert_eq!(value, typed.test(&expansion.typed_marking(marking).unwrap(), test).ok());
            }
            translated.fetch_add(1, Relaxed);
        }
    });
    assert!(compared.into_inner() > 2000 && translated.into_inner() > 2000, "too much was declined");
}

#[test]
fn counts_and_temporal_verdicts_agree() {
    let shape = TypedShape { arc_kinds: true, priorities: true, ..TypedShape::PLAIN };
    for_all(1000, (typed_nets(shape), ctl_formulas(), fluent_formulas()), |(typed, ctl, fluent)| {
        let Ok(expansion) = expand(&typed, &mut Effort::of(STEPS)) else { return };
        let Some(graph) = Graph::explore(&typed, 60) else { return };
        let expanded = Graph::explore(&*expansion.net, 60).expect("it has as many markings");
        assert_eq!(
            (graph.markings.len(), graph.edge_count()),
            (expanded.markings.len(), expanded.edge_count())
        );
        let (ctl, fluent) = (ctl.on(&typed), fluent.on(&typed));
        assert_eq!(graph.ctl(&ctl)[0], expanded.ctl(&expansion.formula(&ctl).unwrap())[0]);
        let Ok(Query::FluentLtl(translated)) = expansion.query(&Query::FluentLtl(fluent.clone())) else {
            panic!()
        };
        if translated.atoms().len() <= 2 * fluent.atoms().len() {
            assert_eq!(graph.fluent_ltl(&fluent, &[]), expanded.fluent_ltl(&translated, &[]));
        }
    });
}

/// A counter of 32 bits that starts at 0 and steps while it is below a limit.
fn counter(limit: u32) -> TypedNet {
    let ty = Type::unsigned();
    let x = Expr::new(ty.clone(), Op::Var(VarId(0)));
    let next = Expr::new(ty.clone(), Op::Arith(Arith::Add, x.clone(), Expr::unsigned(1)));
    let flow = |token| vec![Flow { place: PlaceId(0), tokens: Bag::token(token) }];
    let places = vec![Place::new("count", ty.clone(), Multiset::new([(Value::Int(0), 1)]).unwrap())];
    let mut step = Transition {
        name: "step".into(),
        variables: vec![Variable::new("x", ty)],
        gates: vec![Expr::compare(Compare::Lt, x.clone(), Expr::unsigned(limit))],
        inputs: flow(x),
        outputs: flow(next),
        ..Transition::default()
    };
    step.make_plan(&places, Unbound::Refuse).unwrap();
    TypedNet { places, transitions: vec![step], ..TypedNet::default() }
}

#[test]
fn only_what_can_occur_is_made_with_linear_work() {
    let typed = counter(10_000);
    let expansion = expand(&typed, &mut Effort::of(100_000)).unwrap();
    let net = &expansion.net;
    assert_eq!((net.places().len(), net.transitions().len()), (10_001, 10_000));
    assert_eq!((&*net[PlaceId(7)].name.id, &*net[TransitionId(7)].name.id), ("count(7)", "step(x=7)"));
    assert_eq!(expansion.flaws(), Ok(Formula::Const(false)));
    let run: Trace = TransitionId::all(3).collect();
    let typed_run = expansion.typed_trace(&run);
    assert_eq!(typed.show_tokens(&typed_run.replay(&typed, |_| {}).unwrap(), PlaceId(0)), "3");
    assert_eq!(expansion.expanded_trace(&typed_run), Some(run));
}

#[test]
fn classes_that_interleave_are_declined() {
    let mut typed = counter(1);
    let step = typed.transitions.remove(0);
    for (name, priority) in [("a", 1), ("b", 2), ("c", 1)] {
        typed.transitions.push(Transition { name: name.into(), priority, ..step.clone() });
    }
    let Err(Limit::Other(reason)) = expand(&typed, &mut Effort::of(STEPS)) else { panic!() };
    assert!(reason.contains("`b` stands between `a` and `c`"), "{reason}");
}
