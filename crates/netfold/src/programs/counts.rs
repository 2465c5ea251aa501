//! How many runs, step sequences, words, orders and classes a program has.
//!
//! Sequences and traces are counted as paths, by adding up over the states that they pass. The rest is listed.

use std::collections::{BTreeMap, HashMap, HashSet};
use std::ops::ControlFlow;

use netfold_model::{Budget, Limit};

use super::histories::{Histories, NodeId, on_deep_stack};
use super::{Access, Concurrent, MemoryModel, reads, traces};
use crate::Error;

/// The name of a count, and its value or what cut the counting short.
pub type Figure = (&'static str, Result<u128, Limit>);

#[derive(Clone, PartialEq, Eq, Hash)]
struct State {
    nodes: Vec<NodeId>,
    memory: Vec<i64>,
    /// A bit for each thread that is inside a store or, where traces are counted, asleep.
    open: u64,
    /// Where only one word for each order is counted: whether the last letter was an End, and its thread.
    last: Option<(bool, usize)>,
}

/// The states that follow one, each with the number of letters that lead to it.
type Following = Result<Vec<(usize, State)>, Limit>;

fn count_paths(
    histories: &mut Histories<'_>,
    follow: &dyn Fn(&mut Histories<'_>, &State) -> Following,
) -> Result<u128, Limit> {
    let add = |sum: &mut u128, more| {
        *sum =
            sum.checked_add(more).ok_or_else(|| Limit::Other("the count has more than 128 bits".into()))?;
        Ok::<_, Limit>(())
    };
    let start = |nodes: &Vec<NodeId>| {
        (State { nodes: nodes.clone(), memory: histories.memory.clone(), open: 0, last: None }, 1)
    };
    let mut levels = BTreeMap::from([(0, histories.starts.iter().map(start).collect::<HashMap<_, _>>())]);
    let mut total = 0;
    while let Some((level, states)) = levels.pop_first() {
        for (state, paths) in states {
            histories.poll()?;
            if state.nodes.iter().all(|&id| histories.node(id).next.is_none()) {
                add(&mut total, paths)?;
            }
            for (letters, next) in follow(histories, &state)? {
                add(levels.entry(level + letters).or_default().entry(next).or_default(), paths)?;
            }
        }
    }
    Ok(total)
}

impl State {
    /// The states after a thread's next event, which reads `before`.
    fn after(
        &self,
        histories: &mut Histories<'_>,
        thread: usize,
        access: Access,
        before: &Self,
    ) -> Result<Vec<Self>, Limit> {
        let children = histories.after(self.nodes[thread], before.memory[access.location])?;
        let after = children.iter().map(|&child| {
            let mut state = self.clone();
            state.nodes[thread] = child;
            if access.writes {
                state.memory[access.location] = histories.node(child).written;
            }
            state
        });
        Ok(after.collect())
    }

    /// The states after each set of events in which any two go together.
    fn steps(&self, histories: &mut Histories<'_>, go_together: fn(Access, Access) -> bool) -> Following {
        let mut steps = vec![(Vec::new(), self.clone())];
        for (thread, &id) in self.nodes.iter().enumerate() {
            let Some(access) = histories.node(id).next else { continue };
            for at in 0..steps.len() {
                histories.poll()?;
                if steps[at].0.iter().all(|&other| go_together(other, access)) {
                    let members = [&steps[at].0[..], &[access]].concat();
                    let after = steps[at].1.after(histories, thread, access, self)?;
                    steps.extend(after.into_iter().map(|state| (members.clone(), state)));
                }
            }
        }
        Ok(steps.into_iter().skip(1).map(|(members, state)| (members.len(), state)).collect())
    }

    /// The states after each event in the one run that stands for a trace: a thread that was passed over sleeps
    /// until an event conflicts with its next one.
    fn normal_events(&self, histories: &mut Histories<'_>) -> Following {
        let (nexts, mut asleep, mut following) = (self.nexts(histories), self.open, Vec::new());
        for &(thread, access) in nexts.iter().filter(|next| self.open >> next.0 & 1 == 0) {
            let woken = nexts.iter().filter(|other| other.1.conflicts_with(access));
            let open = woken.fold(asleep, |asleep, other| asleep & !(1 << other.0));
            following.extend(
                self.after(histories, thread, access, self)?
                    .into_iter()
                    .map(|state| (1, Self { open, ..state })),
            );
            asleep |= 1 << thread;
        }
        Ok(following)
    }

    /// Each thread that has not ended, with its next event.
    fn nexts(&self, histories: &Histories<'_>) -> Vec<(usize, Access)> {
        self.nodes
            .iter()
            .enumerate()
            .filter_map(|(thread, &id)| Some((thread, histories.node(id).next?)))
            .collect()
    }

    /// The states after each letter. In the one word that stands for an order, adjacent Begins are sorted by
    /// thread, and so are adjacent Ends.
    fn letters(&self, histories: &mut Histories<'_>, is_one_for_each_order: bool) -> Following {
        let (nexts, mut following) = (self.nexts(histories), Vec::new());
        let is_open = |thread: usize| self.open >> thread & 1 == 1;
        for &(thread, access) in &nexts {
            let is_end = is_open(thread);
            let is_taken = nexts.iter().any(|&(other, store)| {
                other != thread && is_open(other) && store.location == access.location
            });
            if is_taken
                || (access.is_store && self.last.is_some_and(|last| last.0 == is_end && last.1 > thread))
            {
                continue;
            }
            let last = (access.is_store && is_one_for_each_order).then_some((is_end, thread));
            let state =
                Self { open: self.open ^ (u64::from(access.is_store) << thread), last, ..self.clone() };
            let after = if access.is_store && !is_end {
                vec![state]
            } else {
                state.after(histories, thread, access, self)?
            };
            following.extend(after.into_iter().map(|state| (1, state)));
        }
        Ok(following)
    }
}

fn count_steps(
    histories: &mut Histories<'_>,
    go_together: fn(Access, Access) -> bool,
) -> Result<u128, Limit> {
    count_paths(histories, &|histories, state| state.steps(histories, go_together))
}

fn count_traces(histories: &mut Histories<'_>) -> Result<u128, Limit> {
    count_paths(histories, &|histories, state| state.normal_events(histories))
}

/// The traces whose causal orders are total, stratified, interval and partial.
fn classify_traces(histories: &mut Histories<'_>) -> Result<[u128; 4], Limit> {
    let mut counts = [0; 4];
    traces::for_each(histories, &mut |_, _, events| {
        counts[traces::causal_order(events).class().rank()] += 1;
        Ok(ControlFlow::Continue(()))
    })?;
    Ok(counts)
}

/// The reads-from, reads-value-from and value classes.
fn count_coarser(histories: &mut Histories<'_>) -> Result<[u128; 3], Limit> {
    let (mut graphs, mut orders, mut values) = (0u64, HashSet::new(), HashSet::new());
    reads::for_each(histories, &mut |histories, graph| {
        graphs += 1;
        histories.budget.report(graphs, "classes");
        orders.insert((graph.nodes.clone(), graph.order_on_reads()));
        values.insert(graph.nodes.clone());
        Ok(ControlFlow::Continue(()))
    })?;
    Ok([graphs.into(), orders.len() as u128, values.len() as u128])
}

fn sequential_figures(histories: &mut Histories<'_>) -> Vec<Figure> {
    let runs = count_steps(histories, |_, _| false);
    let coarser = count_coarser(histories);
    let traces = count_traces(histories);
    let steps = count_steps(histories, |a, b| a.location != b.location || !a.writes || !b.writes);
    let by_class = classify_traces(histories);
    let mut figures = vec![("runs", runs), ("traces", traces.clone())];
    let names = ["traces_total", "traces_stratified", "traces_interval", "traces_partial"];
    figures.extend(
        names.into_iter().zip(0..).map(|(name, at)| (name, by_class.clone().map(|counts| counts[at]))),
    );
    let names = ["rf_classes", "rvf_classes", "value_classes"];
    figures.extend(
        names.into_iter().zip(0..).map(|(name, at)| (name, coarser.clone().map(|counts| counts[at]))),
    );
    // An event touches one location, so every step can be serialised, and each comtrace holds one trace.
    figures.extend([("step_sequences", steps), ("comtraces", traces)]);
    figures
}

fn interval_figures(histories: &mut Histories<'_>) -> Vec<Figure> {
    let words = count_paths(histories, &|histories, state| state.letters(histories, false));
    let orders = count_paths(histories, &|histories, state| state.letters(histories, true));
    let total = count_steps(histories, |_, _| false);
    // Two events overlap only if one is a store, and they touch different locations.
    let layered = count_steps(histories, |a, b| a.location != b.location && (a.is_store || b.is_store));
    let less = |all: &Result<u128, Limit>, some: &Result<u128, Limit>| Ok(all.clone()? - some.clone()?);
    let (stratified, interval) = (less(&layered, &total), less(&orders, &layered));
    vec![
        ("be_sequences", words),
        ("orders", orders),
        ("orders_total", total),
        ("orders_stratified", stratified),
        ("orders_interval", interval),
        // Every overlap can be serialised too.
        ("interval_traces", count_traces(histories)),
    ]
}

impl Concurrent {
    /// The counts of the memory model, over the runs that reach a final state and execute no statement more
    /// than `bound` times.
    pub fn count(&self, bound: u32, budget: &Budget) -> Result<Vec<Figure>, Error> {
        let figures = match self.options.model {
            MemoryModel::Sc => sequential_figures,
            MemoryModel::Interval => interval_figures,
            _ => return Err(Error::usage("runs are counted under the models `sc` and `interval`")),
        };
        let atomic = self.under(MemoryModel::Sc);
        Ok(on_deep_stack(|| Ok(figures(&mut Histories::new(&atomic, bound, budget)?)))?)
    }
}
