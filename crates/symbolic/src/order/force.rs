//! FORCE, by Aloul, Markov and Sakallah: each variable moves to the mean of the centres of its ties.

use super::{Order, Ties, positions, total_span};

/// The rounds stop after this many visits to a variable of a tie, or when they have stopped helping.
const EFFORT: usize = 3_000_000;
const PATIENCE: usize = 12;

/// The order of least total span on the way from `start`.
pub fn refine(start: &Order, ties: &Ties) -> Order {
    let size = start.len() * 8 + ties.iter().map(Vec::len).sum::<usize>();
    let (mut order, mut at) = (start.clone(), positions(start));
    let (mut best, mut least, mut idle) = (start.clone(), f64::INFINITY, 0);
    for _ in 0..(EFFORT / size.max(1)).clamp(3, 200) {
        // A little weight on its own position keeps a variable without ties where it is.
        let mut pulls: Vec<_> = at.iter().map(|&own| (1e-3 * f64::from(own), 1e-3)).collect();
        for tie in ties {
            let centre =
                tie.iter().map(|&variable| f64::from(at[variable as usize])).sum::<f64>() / tie.len() as f64;
            for &variable in tie {
                let (sum, weight) = &mut pulls[variable as usize];
                (*sum, *weight) = (*sum + centre, *weight + 1.0);
            }
        }
        let goals: Vec<_> = pulls.into_iter().map(|(sum, weight)| sum / weight).collect();
        order.sort_by(|&a, &b| goals[a as usize].total_cmp(&goals[b as usize]));
        at = positions(&order);
        let span = total_span(ties, &at);
        idle += 1;
        if span < least {
            (least, idle) = (span, 0);
            best.clone_from(&order);
        }
        if idle == PATIENCE {
            break;
        }
    }
    best
}
