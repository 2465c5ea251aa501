use std::cell::Cell;

use netfold_model::{Atom, Formula, Linear, Net, PlaceId, Query};
use netfold_structure::prover::{decisive_target, rewrite};
use netfold_tester::proptest::strategy::Strategy;
use netfold_tester::{FormulaPlan, Graph, Shape, ctl_formulas, for_all, ltl_formulas, nets};

pub fn verdict(graph: &Graph<Net>, query: &Query) -> bool {
    match query {
        Query::Ctl(formula) => graph.ctl(formula)[0],
        Query::Ltl(formula) => graph.ltl(formula, &[]),
        _ => query.target().map(|(target, found)| graph.distance_to(&target).is_some() == found).unwrap(),
    }
}

fn keeps_verdicts(cases: u32, formulas: impl Strategy<Value = FormulaPlan>, sort: fn(Formula) -> Query) {
    let (decided, targeted) = (Cell::new(0), Cell::new(0));
    for_all(cases, (nets(Shape::EXTENDED), formulas), |(net, plan)| {
        let Some(graph) = Graph::explore(&net, 60) else { return };
        let query = sort(plan.on(&net));
        let expected = verdict(&graph, &query);
        let constant = |formula: &Formula| {
            let values = graph.ctl(formula);
            values.iter().all(|&value| value == values[0]).then_some(values[0])
        };
        for simpler in [rewrite(&query, &net, |_| None), rewrite(&query, &net, constant)] {
            assert_eq!(verdict(&graph, &simpler), expected, "{simpler:?}");
            decided.set(decided.get() + u32::from(simpler == Query::Ctl(Formula::Const(expected))));
            if let Some((target, found)) = decisive_target(&simpler)
                && graph.distance_to(&target).is_some()
            {
                assert_eq!(found, expected);
                targeted.set(targeted.get() + 1);
            }
        }
    });
    assert!(decided.get() > cases / 2 && targeted.get() > cases / 200, "{decided:?} {targeted:?}");
}

#[test]
fn rewriting_keeps_ctl_verdicts() {
    keeps_verdicts(4000, ctl_formulas(), Query::Ctl);
}

#[test]
fn rewriting_keeps_ltl_verdicts() {
    keeps_verdicts(3000, ltl_formulas(), Query::Ltl);
}

#[test]
fn a_dead_marking_can_settle_a_nested_formula() {
    let is_empty = Formula::at_most(Linear::sum([PlaceId(0)]), 0);
    let can_fill = Formula::Exists(Box::new(Formula::Finally(Box::new(!is_empty.clone()))));
    let query = Query::Ctl(Formula::All(Box::new(Formula::Globally(Box::new(can_fill)))));
    let stuck = Formula::And(vec![Formula::Atom(Atom::Deadlock), is_empty]);
    assert_eq!(decisive_target(&query), Some((stuck, false)));
}
