//! Sloan's profile reduction: walk from one end of the graph to the other, and take next the variable that
//! widens the front least.

use std::collections::BinaryHeap;

use super::{Order, Ties};

/// A larger tie joins its variables in a chain and not each with each.
const LARGEST_CLIQUE: usize = 24;

#[derive(Clone, Copy, PartialEq)]
enum Status {
    Ahead,
    /// Next to a variable that is placed.
    Front,
    Placed,
}

/// `narrowness` weighs the width of the front against the distance left to go.
pub fn order(count: usize, ties: &Ties, narrowness: i64) -> Order {
    let neighbours = neighbours(count, ties);
    let (mut status, mut priorities) = (vec![Status::Ahead; count], vec![0; count]);
    let (mut order, mut distances) = (Order::new(), vec![u32::MAX; count]);
    let mut seeds: Vec<_> = (0..count as u32).collect();
    seeds.sort_by_key(|&variable| neighbours[variable as usize].len());
    for seed in seeds {
        if status[seed as usize] != Status::Ahead {
            continue;
        }
        // Two sweeps find the ends of a long path, and the third leaves the distances to one of them.
        let (mut start, mut component) = (seed, vec![seed]);
        for _ in 0..3 {
            component = sweep(start, &neighbours, &component, &mut distances);
            let furthest = |&&variable: &&u32| {
                (distances[variable as usize], std::cmp::Reverse(neighbours[variable as usize].len()))
            };
            start = *component.iter().max_by_key(furthest).expect("it holds the start");
        }
        for &variable in &component {
            let degree = neighbours[variable as usize].len() as i64;
            priorities[variable as usize] =
                i64::from(distances[variable as usize]) - narrowness * (degree + 1);
        }
        let mut queue = BinaryHeap::from([(priorities[start as usize], std::cmp::Reverse(start))]);
        while let Some((_, std::cmp::Reverse(next))) = queue.pop() {
            if status[next as usize] == Status::Placed {
                continue;
            }
            order.push(next);
            for &joining in [next].iter().chain(&neighbours[next as usize]) {
                if status[joining as usize] == Status::Ahead {
                    status[joining as usize] = Status::Front;
                    for &helped in [joining].iter().chain(&neighbours[joining as usize]) {
                        priorities[helped as usize] += narrowness;
                        queue.push((priorities[helped as usize], std::cmp::Reverse(helped)));
                    }
                }
            }
            status[next as usize] = Status::Placed;
        }
    }
    order
}

fn neighbours(count: usize, ties: &Ties) -> Vec<Vec<u32>> {
    let mut neighbours = vec![Vec::new(); count];
    for clique in
        ties.iter().flat_map(|tie| tie.windows(if tie.len() > LARGEST_CLIQUE { 2 } else { tie.len() }))
    {
        for &variable in clique {
            neighbours[variable as usize].extend(clique.iter().filter(|&&other| other != variable));
        }
    }
    for list in &mut neighbours {
        list.sort_unstable();
        list.dedup();
    }
    neighbours
}

/// The component of `start` in breadth-first order. It sets their distances, and first forgets those of `known`.
fn sweep(start: u32, neighbours: &[Vec<u32>], known: &[u32], distances: &mut [u32]) -> Vec<u32> {
    known.iter().for_each(|&variable| distances[variable as usize] = u32::MAX);
    distances[start as usize] = 0;
    let (mut found, mut done) = (vec![start], 0);
    while let Some(&variable) = found.get(done) {
        done += 1;
        for &next in &neighbours[variable as usize] {
            if distances[next as usize] == u32::MAX {
                distances[next as usize] = distances[variable as usize] + 1;
                found.push(next);
            }
        }
    }
    found
}
