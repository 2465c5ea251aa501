//! Variable orders: several heuristics propose them, and a cheap metric ranks them.
//!
//! A diagram is narrow where few transitions and few invariants cross a level, so the metric multiplies the two
//! average crossings. See Amparore, Donatelli and Ciardo, "Variable order metrics for decision diagrams in
//! system verification".

mod force;
mod sloan;

use netfold_model::{Budget, Limit, Net, PlaceId};
use netfold_structure::implied_places;

use crate::encoding::Variable;

/// The variables, by index, from level 1 up.
type Order = Vec<u32>;
/// Sets of variables that should lie close together.
type Ties = [Vec<u32>];

/// The orders worth trying, the most promising first. There is at least one.
pub fn candidates(net: &Net, budget: &Budget) -> Result<Vec<Vec<Variable>>, Limit> {
    let touches = net.all_touches();
    let moving = touches.iter().filter(|own| own.iter().any(|touch| touch.writes()));
    let events: Vec<Vec<_>> = moving.map(|own| own.iter().map(|touch| touch.place).collect()).collect();
    let arcs = events.iter().map(Vec::len).sum::<usize>() as u64;
    let implied = implied_places(net, &vec![1; net.places().len()], 2_000_000 + 16 * arcs);
    let flows: Vec<Vec<_>> = implied
        .iter()
        .map(|flow| flow.terms.iter().map(|term| term.0).chain([flow.place]).collect())
        .collect();

    let mut is_capped = vec![false; net.places().len()];
    touches.iter().flatten().for_each(|touch| is_capped[touch.place.index()] |= touch.is_inhibited());
    let sets_up_to = |largest| {
        let mut sets = netfold_kernel::exclusive_sets(net, largest);
        sets.iter_mut().for_each(|set| set.retain(|place| !is_capped[place.index()]));
        sets.retain(|set| set.len() > 1);
        sets
    };
    // A set far larger than a token's share of the places is a lock with its holders, and tears processes apart.
    let marked = net.places().iter().filter(|place| place.initial > 0).count();
    let modest = 16 + 4 * net.places().len() / marked.max(1);
    let mut groupings = vec![sets_up_to(usize::MAX)];
    if groupings[0].iter().any(|set| set.len() > modest) {
        groupings.insert(0, sets_up_to(modest));
    }
    groupings.push(Vec::new());
    groupings.dedup();

    let mut orders = Vec::new();
    for sets in &groupings {
        orders.extend(ranked(&variables(net, sets), &events, &flows, budget)?.into_iter().enumerate());
    }
    orders.sort_by_key(|&(rank, _)| rank);
    Ok(orders.into_iter().map(|(_, order)| order).collect())
}

/// The sets, and each other place alone, in the order of the file's units or else of its places.
fn variables(net: &Net, sets: &[Vec<PlaceId>]) -> Vec<Variable> {
    let mut is_placed = vec![false; net.places().len()];
    sets.iter().flatten().for_each(|place| is_placed[place.index()] = true);
    let mut variables = sets.to_vec();
    variables.extend(net.place_ids().filter(|place| !is_placed[place.index()]).map(|place| vec![place]));
    let mut units = vec![usize::MAX; net.places().len()];
    net.units
        .iter()
        .enumerate()
        .for_each(|(unit, places)| places.iter().for_each(|place| units[place.index()] = unit));
    variables.sort_by_key(|variable| (units[variable[0].index()], variable[0]));
    variables
}

fn ranked(
    variables: &[Variable],
    events: &[Vec<PlaceId>],
    flows: &[Vec<PlaceId>],
    budget: &Budget,
) -> Result<Vec<Vec<Variable>>, Limit> {
    let count = variables.len();
    let mut variable_of = vec![0; variables.iter().map(Vec::len).sum()];
    variables
        .iter()
        .zip(0..)
        .for_each(|(places, index)| places.iter().for_each(|place| variable_of[place.index()] = index));
    let (events, flows) = (ties(events, &variable_of), ties(flows, &variable_of));
    let both = [&events[..], &flows].concat();
    let score = |order: &Order| {
        let at = positions(order);
        (total_span(&events, &at) + count as f64) * (total_span(&flows, &at) + count as f64)
    };
    let mut proposals = Vec::new();
    for start in [
        (0..count as u32).collect(),
        sloan::order(count, &events, 2),
        sloan::order(count, &events, 16),
        sloan::order(count, &both, 2),
    ] {
        budget.check()?;
        proposals.extend([force::refine(&start, &events), force::refine(&start, &both), start]);
    }
    for order in &mut proposals {
        // Saturation does best where events begin low.
        let at = positions(order);
        let ends = events.iter().map(|tie| extent(tie, &at)).map(|(low, high)| u64::from(low + high));
        if ends.sum::<u64>() > (events.len() * count.saturating_sub(1)) as u64 {
            order.reverse();
        }
    }
    let mut scored: Vec<_> = proposals.into_iter().map(|order| (score(&order), order)).collect();
    scored.sort_by(|a, b| a.0.total_cmp(&b.0));
    scored.dedup_by(|a, b| a.0 == b.0);
    let mut orders: Vec<_> = scored.into_iter().take(4).map(|scored| scored.1).collect();
    orders.insert(1, orders[0].iter().rev().copied().collect());
    Ok(orders
        .iter()
        .map(|order| order.iter().map(|&index| variables[index as usize].clone()).collect())
        .collect())
}

/// The distinct sets of at least two variables that these sets of places make.
fn ties(sets: &[Vec<PlaceId>], variable_of: &[u32]) -> Vec<Vec<u32>> {
    let mut ties: Vec<Vec<_>> =
        sets.iter().map(|set| set.iter().map(|place| variable_of[place.index()]).collect()).collect();
    for tie in &mut ties {
        tie.sort_unstable();
        tie.dedup();
    }
    ties.retain(|tie| tie.len() > 1);
    ties.sort_unstable();
    ties.dedup();
    ties
}

fn positions(order: &[u32]) -> Vec<u32> {
    let mut positions = vec![0; order.len()];
    order.iter().zip(0..).for_each(|(&variable, position)| positions[variable as usize] = position);
    positions
}

fn extent(tie: &[u32], positions: &[u32]) -> (u32, u32) {
    tie.iter()
        .map(|&variable| positions[variable as usize])
        .fold((u32::MAX, 0), |(low, high), at| (low.min(at), high.max(at)))
}

fn total_span(ties: &Ties, positions: &[u32]) -> f64 {
    ties.iter().map(|tie| extent(tie, positions)).map(|(low, high)| f64::from(high - low)).sum()
}
