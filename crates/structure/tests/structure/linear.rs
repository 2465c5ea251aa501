use netfold_structure::algebra::{Int, Vector};
use netfold_structure::linear::{Domain, Feasibility, Relation, System};
use netfold_structure::{Effort, Incidence, Side, Structural, StructuralSolver};
use netfold_tester::proptest::bool::weighted;
use netfold_tester::proptest::collection::vec;
use netfold_tester::proptest::prelude::*;
use netfold_tester::{Shape, for_all, nets};

#[test]
fn solutions_and_refutations_check() {
    // The huge coefficients are beyond floating point, and the larger systems try that first.
    let coefficient = prop_oneof![8 => Just(0), 12 => -3..4i64, 1 => (-2..3i64).prop_map(|k| (1 << 60) + k)];
    let row = (vec(coefficient, 8), weighted(0.3), -4..5i64);
    for_all(600, (vec(weighted(0.2), 8), vec(row, 0..14)), |(free, rows)| {
        let domains = free.iter().map(|&free| if free { Domain::Free } else { Domain::NonNegative });
        let mut system = System::new(domains.collect());
        for (row, is_equation, bound) in &rows {
            let relation = if *is_equation { Relation::Equal } else { Relation::AtLeast };
            system.require((0..).zip(row.iter().copied()), relation, *bound);
        }
        match system.solve(&mut Effort::of(u64::MAX)).unwrap() {
            Feasibility::Solved(point) => {
                assert!(
                    point.numerators.entries().iter().all(|(at, x)| free[*at as usize] || x.is_positive())
                );
                for (row, is_equation, bound) in &rows {
                    let sum = point.numerators.dot(|at| row[at as usize].into());
                    let bound = &point.denominator * &(*bound).into();
                    assert!(sum == bound || (sum > bound && !is_equation));
                }
            }
            Feasibility::Refuted(weights) => {
                assert!(weights.entries().iter().all(|(at, u)| rows[*at as usize].1 || u.is_positive()));
                assert!(weights.dot(|at| rows[at as usize].2.into()).is_positive());
                for (variable, free) in free.iter().enumerate() {
                    let sum = weights.dot(|at| rows[at as usize].0[variable].into());
                    assert!(sum.is_zero() || (sum.is_negative() && !free));
                }
            }
        }
    });
}

/// Whether a vector is as a pattern says: `>0` everywhere, `>=0`, `+` for semipositive, `0`, `*`, or negated.
fn is_like(vector: &Vector, length: usize, pattern: &str) -> bool {
    let values = || (0..length as u32).map(|at| vector.get(at));
    match pattern {
        "*" => true,
        "0" => values().all(|value| value.is_zero()),
        ">0" => values().all(|value| value.is_positive()),
        ">=0" => values().all(|value| !value.is_negative()),
        "+" => is_like(vector, length, ">=0") && values().sum::<Int>().is_positive(),
        _ => is_like(&vector.clone().scaled(&(-1i64).into()), length, pattern.strip_prefix('-').unwrap()),
    }
}

#[test]
fn every_structural_answer_has_its_witness() {
    let (y, x) = (Side::Places, Side::Transitions);
    let table = [
        [(x, ">=0", "+"), (y, ">0", "->=0")],
        [(x, "*", "+"), (y, ">0", "0")],
        [(x, "*", ">0"), (y, "+", "0")],
        [(y, ">=0", "-+"), (x, ">0", ">=0")],
        [(y, ">=0", "->0"), (x, "+", ">=0")],
        [(y, "*", "+"), (x, ">0", "0")],
        [(y, "*", ">0"), (x, "+", "0")],
    ];
    for_all(400, nets(Shape { growing: true, places: 12, transitions: 16, ..Shape::PLAIN }), |net| {
        let (incidence, effort) = (Incidence::new(&net), &mut Effort::of(u64::MAX));
        let mut solver = StructuralSolver::new(&incidence);
        for (property, row) in Structural::ALL.into_iter().zip(table) {
            let witness = solver.decide(property, effort).unwrap();
            let (side, weights, image) = row[usize::from(witness.holds)];
            let matrix = incidence.rows(side);
            assert_eq!((witness.side, &witness.image), (side, &matrix.weigh_rows(&witness.weights)));
            assert!(is_like(&witness.weights, matrix.height(), weights), "{property:?} {witness:?}");
            assert!(is_like(&witness.image, matrix.width(), image), "{property:?} {witness:?}");
        }
    });
}
