//! The earliest firing times of a sequence: the least solution of its difference constraints, by Bellman and
//! Ford's relaxation. A time is whole ticks and a number of small offsets, which step past open ends.

use netfold_model::net::Wait;
use netfold_model::{Budget, Limit, Net, Trace};

use super::domain::{Bound, UNBOUNDED};

type Time = (i128, u64);

/// The earliest time of each step of a run, or `None` if the net's arcs or intervals forbid that run.
pub fn schedule(net: &Net, trace: &Trace, budget: &Budget) -> Result<Option<Vec<f64>>, Limit> {
    let (ticks, windows) = super::windows(net)?;
    let Ok(waits) = net.waits(trace) else { return Ok(None) };
    let moments = trace.steps.len() + 1;
    // For each moment, the others from which its distance is bounded: `other - moment` within the bound.
    let mut bounds: Vec<Vec<(usize, Bound)>> = (0..moments).map(|n| vec![(n.saturating_sub(1), 1)]).collect();
    for Wait { transition, from, until, fires } in waits {
        let Some(window) = windows[transition.index()] else { continue };
        bounds[until].extend(fires.then_some((from, window.lower)));
        bounds[from].extend((window.upper != UNBOUNDED).then_some((until, window.upper)));
    }
    let mut times: Vec<Time> = vec![(0, 0); moments];
    // The moment that last pushed each one later. A cycle of pushes never ends.
    let mut pushed_by: Vec<_> = (0..moments).map(|moment| moment.saturating_sub(1)).collect();
    loop {
        budget.check()?;
        let mut has_moved = false;
        for moment in (0..moments).chain((0..moments).rev()) {
            for &(other, bound) in &bounds[moment] {
                let least =
                    (times[other].0 - i128::from(bound >> 1), times[other].1 + u64::from(bound & 1 == 0));
                if least > times[moment] {
                    (times[moment], pushed_by[moment], has_moved) = (least, other, true);
                }
            }
        }
        if !has_moved {
            break;
        } else if times[0] > (0, 0) || has_cycle(&pushed_by) {
            return Ok(None);
        }
    }
    let most_offsets = times.iter().map(|time| time.1).max().unwrap_or(0);
    let parts = most_offsets.checked_ilog10().map_or(1, |digits| 10i128.pow(digits + 1));
    let time =
        |&(whole, offsets): &Time| (whole * parts + i128::from(offsets)) as f64 / (ticks * parts as f64);
    Ok(Some(times[1..].iter().map(time).collect()))
}

/// Whether some moment does not lead to moment 0.
fn has_cycle(parents: &[usize]) -> bool {
    let mut first_seen_from = vec![0; parents.len()];
    (1..parents.len()).any(|start| {
        let mut moment = start;
        while moment != 0 && first_seen_from[moment] == 0 {
            first_seen_from[moment] = start;
            moment = parents[moment];
        }
        first_seen_from[moment] == start
    })
}
