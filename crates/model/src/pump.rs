//! Proofs that a net is unbounded: a part of a run that can repeat for ever and adds tokens each time.
//!
//! By Dickson's lemma every long enough run without a repeated marking passes from some marking to a larger
//! one. So the search need not compare each state with its ancestors: now and then it looks along one run.

use crate::{Ending, Linear, PlaceId, Semantics, Trace};

/// [`find_pump`] for one model.
pub type PumpFinder<'a> = dyn Fn(&Trace, Option<&Linear>, usize) -> Option<Trace> + Sync + 'a;

/// A prefix of `run` that ends in a pump, one that raises `sum` if that is given. It gives up after about
/// `effort` steps.
pub fn find_pump<M: Semantics>(model: &M, run: &Trace, sum: Option<&Linear>, effort: usize) -> Option<Trace> {
    let mut marking = model.initial();
    let mut changes: Vec<Vec<(PlaceId, i128)>> = Vec::new();
    for step in &run.steps {
        let places = model.written_places(step.transition);
        let mut change: Vec<_> =
            places.into_iter().map(|p| (p, -i128::from(model.tokens(&marking, p)))).collect();
        model.fire(&mut marking, step).ok()?;
        change.iter_mut().for_each(|(place, change)| *change += i128::from(model.tokens(&marking, *place)));
        change.retain(|change| change.1 != 0);
        changes.push(change);
    }
    let mut gains = vec![0; model.place_count()];
    let mut ending_at = |end: usize, effort: &mut usize| {
        let (mut losing, mut total, mut found) = (0, 0, None);
        let mut start = end;
        while start > 0 && *effort > 0 && found.is_none() {
            start -= 1;
            *effort -= 1;
            for &(place, change) in &changes[start] {
                let gain = &mut gains[place.index()];
                losing += i32::from(*gain + change < 0) - i32::from(*gain < 0);
                *gain += change;
                total += change;
            }
            let raises = |sum: &Linear| {
                let terms =
                    sum.terms().iter().map(|&(place, weight)| gains[place.index()] * i128::from(weight));
                terms.sum::<i128>() > 0
            };
            if losing == 0 && total > 0 && sum.is_none_or(raises) {
                *effort = effort.saturating_sub(4 * end);
                let pump = Trace::from_iter(run.steps[..end].iter().cloned()).ending(Ending::Pump(start));
                found = pump.replay(model, |_| ()).is_ok().then_some(pump);
            }
        }
        changes[start..end].iter().flatten().for_each(|(place, _)| gains[place.index()] = 0);
        found
    };
    // Early ends give the shortest proofs; late ones are the likeliest in a run too long to try them all.
    let (mut early, mut late) = (effort / 2, effort / 2 + run.steps.len());
    let (mut first, mut last) = (1, run.steps.len());
    let mut found = None;
    while first <= last && found.is_none() && early + late > 0 {
        if early > 0 {
            found = ending_at(first, &mut early);
            first += usize::from(early > 0);
        } else {
            found = ending_at(last, &mut late);
            last -= 1;
        }
    }
    found
}
