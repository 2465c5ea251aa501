use netfold_model::net::ArcKind;
use netfold_model::{Net, NetBuilder, PlaceId};
use netfold_structure::algebra::{Int, Matrix};
use netfold_structure::{Effort, Incidence, Side, implied_places};
use netfold_tester::{Graph, Shape, for_all, nets};

/// The rank by dense fraction-free elimination.
fn rank(matrix: &Matrix) -> usize {
    let dense = |row: &[(u32, i64)]| {
        let mut values = vec![Int::ZERO; matrix.width()];
        row.iter().for_each(|&(column, value)| values[column as usize] = value.into());
        values
    };
    let (mut rows, mut rank): (Vec<_>, _) = (matrix.rows().map(dense).collect(), 0);
    while let Some(pivot) = rows.pop() {
        let Some(column) = pivot.iter().position(|value| !value.is_zero()) else { continue };
        rank += 1;
        for row in &mut rows {
            *row = row.iter().zip(&pivot).map(|(a, b)| &(a * &pivot[column]) - &(b * &row[column])).collect();
        }
    }
    rank
}

#[test]
fn flows_are_a_basis() {
    for_all(1000, nets(Shape { growing: true, weight: 5, places: 9, ..Shape::PLAIN }), |net| {
        let incidence = Incidence::new(&net);
        for side in [Side::Places, Side::Transitions] {
            let (matrix, flows) =
                (incidence.rows(side), incidence.flows(side, &mut Effort::of(u64::MAX)).unwrap());
            let mut stacked = Matrix::new(matrix.height());
            for flow in &flows {
                assert!(matrix.weigh_rows(flow).entries().is_empty());
                assert_eq!(flow.clone().primitive(), *flow);
                stacked.push(flow.entries().iter().map(|(index, value)| (*index, value.to_i64().unwrap())));
            }
            assert_eq!([flows.len(), rank(&stacked)], [matrix.height() - rank(matrix); 2]);
        }
    });
}

#[test]
fn implied_places_hold_in_every_marking() {
    for_all(500, nets(Shape::EXTENDED), |net| {
        let cost: Vec<_> = net.places().iter().map(|place| place.initial as u32).collect();
        let implied = implied_places(&net, &cost, u64::MAX);
        let Some(graph) = Graph::explore(&net, 300) else { return };
        for rule in &implied {
            assert!(rule.terms.iter().all(|term| implied.iter().all(|other| other.place != term.0)));
            for marking in &graph.markings {
                let sum: i64 =
                    rule.terms.iter().map(|(place, weight)| weight * marking[place.index()] as i64).sum();
                assert_eq!(marking[rule.place.index()] as i64, rule.constant + sum);
            }
        }
    });
}

/// A chain in which each step turns one token into `factor`.
fn chain(length: usize, factor: u64) -> Net {
    let mut builder = NetBuilder::new("chain");
    let mut last = builder.place("p", 1);
    for index in 0..length {
        let (next, step) = (builder.place(format!("p{index}"), 0), builder.transition(format!("t{index}")));
        builder.arc(ArcKind::Input, std::mem::replace(&mut last, next), step, 1);
        builder.arc(ArcKind::Output, next, step, factor);
    }
    builder.build().unwrap()
}

#[test]
fn the_costliest_place_is_implied_unless_effort_runs_out() {
    assert_eq!(implied_places(&chain(3, 1), &[1, 1, 5, 1], 1000)[0].place, PlaceId(2));
    assert_eq!(implied_places(&chain(3, 1), &[1, 1, 5, 1], 1), []);
}

#[test]
fn weights_outgrow_machine_words() {
    let flows = Incidence::new(&chain(30, 10)).flows(Side::Places, &mut Effort::of(u64::MAX)).unwrap();
    assert_eq!(flows[0].get(0).to_string(), format!("1{}", "0".repeat(30)));
}
