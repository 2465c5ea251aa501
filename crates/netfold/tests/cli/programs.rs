//! Random programs, against an interpreter that follows every interleaving.

use std::collections::{BTreeMap, BTreeSet, HashSet};

use netfold::programs::{
    Concurrent, Equivalence, Letter, MemoryModel, Order, OrderClass, Program, ProgramOptions,
};
use netfold::{Budget, CheckOptions, Engine, Model, Outcome, Source};
use netfold_languages::prog::{Action, Term};
use netfold_model::typed::Arith;
use netfold_tester::for_all;
use netfold_tester::proptest::collection::vec;
use netfold_tester::proptest::prelude::*;

/// A `$` stands for a variable.
const STATEMENTS: [&str; 18] = [
    "store $, 1;",
    "store $, 2;",
    "store $, r + 1;",
    "r := load $;",
    "r := load $;",
    "s := load $;",
    "r := cas $, 0, 2 - r;",
    "lock m; store $, 1; unlock m;",
    "lock m;",
    "unlock m;",
    "fence;",
    "flush $;",
    "r := r * 2 - s;",
    "assert r != 2 || !s;",
    "assume r < 2;",
    "if r == 1 { store $, 0; } else { s := 1; }",
    "while r == 0 { r := load $; }",
    "goto a%, b%; a%: store $, 1; b%: skip;",
];

fn programs() -> impl Strategy<Value = String> {
    vec(vec((0..STATEMENTS.len(), any::<bool>()), 1..4), 2..4).prop_map(|threads| {
        let mut text =
            "shared x = 0 in 0..2; shared y = 0 in 0..2; mutex m; observe x, T0.r; final y != 1 || T1.s;"
                .to_owned();
        for (number, statements) in threads.iter().enumerate() {
            text += &format!("\nthread T{number} {{ reg r = 0 in 0..2; reg s = 0 in 0..1; ");
            for (at, &(statement, is_x)) in statements.iter().enumerate().take(5 - threads.len()) {
                text += &STATEMENTS[statement]
                    .replace('$', if is_x { "x" } else { "y" })
                    .replace('%', &at.to_string());
            }
            text += " }";
        }
        text
    })
}

fn read(text: &str, model: MemoryModel) -> Concurrent {
    Concurrent::read(Source::new("random.prog", text), ProgramOptions { model, buffer: 8 }).unwrap()
}

fn value(term: &Term, cells: &[i64]) -> i64 {
    let of = |term| value(term, cells);
    match term {
        Term::Number(number) => *number,
        Term::Cell(cell) => cells[*cell],
        Term::At(..) => unreachable!(),
        Term::Not(a) => (of(a) == 0).into(),
        Term::Arith(Arith::Add, pair) => of(&pair[0]) + of(&pair[1]),
        Term::Arith(Arith::Sub, pair) => of(&pair[0]) - of(&pair[1]),
        Term::Arith(_, pair) => of(&pair[0]) * of(&pair[1]),
        Term::Compare(relation, pair) => {
            let [a, b] = [&pair[0], &pair[1]].map(|term| netfold_model::typed::Value::Int(of(term)));
            relation.holds(&a, &b).into()
        }
        Term::And(parts) => parts.iter().all(|part| of(part) != 0).into(),
        Term::Or(parts) => parts.iter().any(|part| of(part) != 0).into(),
    }
}

#[derive(Clone, PartialEq, Eq, Hash)]
struct State {
    positions: Vec<usize>,
    cells: Vec<i64>,
    buffers: Vec<Vec<(usize, i64)>>,
}

impl State {
    fn initial(program: &Program) -> Self {
        let (threads, cells) =
            (program.threads.len(), program.cells.iter().map(|cell| cell.initial).collect());
        Self { positions: vec![0; threads], cells, buffers: vec![Vec::new(); threads] }
    }

    fn is_final(&self, program: &Program) -> bool {
        program.threads.iter().zip(&self.positions).all(|(thread, &at)| at == thread.end())
            && self.buffers.concat().is_empty()
    }

    fn execute(&self, program: &Program, thread: usize, is_tso: bool) -> Vec<Self> {
        let Some(statement) = program.threads[thread].statements.get(self.positions[thread]) else {
            return vec![];
        };
        let (mut next, mut targets, mut fails) = (self.clone(), &statement.targets[..], false);
        let (of, me, buffer) = (|term| value(term, &self.cells), thread as i64 + 1, &self.buffers[thread]);
        let mut writes = Vec::new();
        match &statement.action {
            Action::Fence | Action::Cas(..) | Action::Lock(_) | Action::Unlock(_) if !buffer.is_empty() => {
                return vec![];
            }
            Action::Assign(cell, term) | Action::Store(cell, term) => writes.push((*cell, of(term))),
            Action::Load(r, x) => {
                writes.push((*r, buffer.iter().rfind(|e| e.0 == *x).map_or(self.cells[*x], |e| e.1)))
            }
            Action::Cas(r, x, a, b) => {
                writes = vec![
                    (*r, self.cells[*x]),
                    (*x, if self.cells[*x] == of(a) { of(b) } else { self.cells[*x] }),
                ]
            }
            Action::Lock(m) if self.cells[*m] == 0 => writes.push((*m, me)),
            Action::Lock(_) => return vec![],
            Action::Unlock(m) => (fails, writes) = (self.cells[*m] != me, vec![(*m, 0)]),
            Action::Test(term) => targets = &targets[usize::from(of(term) == 0)..][..1],
            Action::Assert(term) => fails = of(term) == 0,
            Action::Assume(term) if of(term) == 0 => return vec![],
            _ => {}
        }
        let failed = [program.threads[thread].fail()];
        if fails
            || writes.iter().any(|&(cell, value)| {
                value < program.cells[cell].range.0 || value > program.cells[cell].range.1
            })
        {
            targets = &failed;
        } else if is_tso && matches!(statement.action, Action::Store(..)) {
            next.buffers[thread].extend(writes);
        } else {
            writes.into_iter().for_each(|(cell, value)| next.cells[cell] = value);
        }
        let mut at = |&target| {
            next.positions[thread] = target;
            next.clone()
        };
        targets.iter().map(&mut at).collect()
    }
}

/// The states, the outcomes, and whether there is a failure, a deadlock and a violation.
fn explore(program: &Program, is_tso: bool) -> (u64, BTreeSet<Vec<i64>>, [bool; 3]) {
    let (mut seen, mut pending) = (HashSet::new(), vec![State::initial(program)]);
    let (mut outcomes, mut faults) = (BTreeSet::new(), [false; 3]);
    while let Some(state) = pending.pop() {
        if !seen.insert(state.clone()) {
            continue;
        }
        let (before, mut are_idle) = (pending.len(), true);
        for (number, thread) in program.threads.iter().enumerate() {
            pending.extend(state.execute(program, number, is_tso));
            if let Some(&(variable, value)) = state.buffers[number].first() {
                let mut drained = state.clone();
                drained.buffers[number].remove(0);
                drained.cells[variable] = value;
                pending.push(drained);
            }
            let at = state.positions[number];
            faults[0] |= at == thread.fail();
            are_idle &= at == thread.end()
                || thread.statements.get(at).is_some_and(|s| matches!(s.action, Action::Lock(_)));
        }
        faults[1] |= pending.len() == before && are_idle && !state.is_final(program);
        if state.is_final(program) {
            outcomes.insert(program.observed.iter().map(|&cell| state.cells[cell]).collect());
            faults[2] |= value(&program.final_condition.as_ref().unwrap().term, &state.cells) == 0;
        }
    }
    (seen.len() as u64, outcomes, faults)
}

/// An event is a thread and an index in its history.
type Event = (usize, usize);

#[derive(Clone, Default)]
struct Execution {
    histories: Vec<Vec<(usize, Option<i64>)>>,
    reads_from: BTreeMap<Event, Option<Event>>,
    writes: BTreeMap<usize, Vec<Event>>,
}

/// Every run within the bound 2, in which silent statements come as early as they can.
fn enumerate(program: &Program, state: &State, so_far: &Execution, runs: &mut Vec<(Execution, Vec<i64>)>) {
    if state.is_final(program) {
        return runs.push((so_far.clone(), program.observed.iter().map(|&cell| state.cells[cell]).collect()));
    }
    let next = |thread: usize| {
        program.threads[thread].statements.get(state.positions[thread]).map(|s| s.action.access())
    };
    let silent = (0..program.threads.len()).find(|&thread| next(thread) == Some(None));
    for thread in (0..program.threads.len()).filter(|&thread| silent.is_none_or(|silent| silent == thread)) {
        let (at, mut longer, access) = (state.positions[thread], so_far.clone(), next(thread).flatten());
        if so_far.histories[thread].iter().filter(|step| step.0 == at).count() == 2 {
            continue;
        }
        let event = (thread, so_far.histories[thread].len());
        longer.histories[thread]
            .push((at, access.filter(|access| access.reads).map(|access| state.cells[access.location])));
        if let Some(access) = access {
            let writes = longer.writes.entry(access.location).or_default();
            longer.reads_from.extend(access.reads.then_some((event, writes.last().copied())));
            writes.extend(access.writes.then_some(event));
        }
        state
            .execute(program, thread, false)
            .iter()
            .for_each(|state| enumerate(program, state, &longer, runs));
    }
}

fn order_on_reads(run: &Execution) -> Vec<bool> {
    let number = |(thread, index): Event| 20 * thread + index;
    let threads = (0..run.histories.len())
        .flat_map(|thread| (1..20).map(move |index| ((thread, index - 1), (thread, index))));
    let pairs = threads.chain(run.reads_from.iter().filter_map(|(&read, &write)| Some((write?, read))));
    let order = &Order::new(60, pairs.map(|(a, b)| (number(a), number(b)))).unwrap();
    run.reads_from
        .keys()
        .flat_map(|&a| run.reads_from.keys().map(move |&b| order.precedes(number(a), number(b))))
        .collect()
}

#[test]
fn searches_agree_with_the_interpreter() {
    for_all(120, programs(), |text| {
        let budget = Budget::default().with_threads(1);
        for model in [MemoryModel::Sc, MemoryModel::Interval, MemoryModel::Tso, MemoryModel::Crash] {
            let program = read(&text, model);
            let (states, outcomes, faults) = explore(program.program(), model == MemoryModel::Tso);
            let [full, condensed] =
                [program.explore(&budget).unwrap(), program.explore_condensed(&budget).unwrap()];
            assert!(full.states == states || matches!(model, MemoryModel::Interval | MemoryModel::Crash));
            assert!(full.crash_states.keys().eq(condensed.crash_states.keys()));
            for found in [full, condensed] {
                assert!(found.limit.is_none() && found.outcomes.keys().eq(&outcomes));
                assert_eq!([found.failure, found.deadlock, found.violation].map(|run| run.is_some()), faults);
            }
            for engine in [Engine::Auto, Engine::Explicit] {
                let options = CheckOptions { engine, ..CheckOptions::default() };
                let report = netfold::check(&Model::from(program.clone()), &[], &options, &budget).unwrap();
                let verdicts: Vec<_> =
                    report.results.into_iter().map(|checked| checked.answer.outcome).collect();
                assert_eq!(verdicts, faults.map(|fault| Outcome::Verdict(!fault)));
            }
        }
    });
}

#[test]
fn counts_and_classes_agree_with_all_interleavings_and_obey_the_laws() {
    for_all(400, programs(), |text| {
        let (program, budget, mut runs) = (read(&text, MemoryModel::Sc), Budget::default(), Vec::new());
        let start = Execution {
            histories: vec![Vec::new(); program.program().threads.len()],
            ..Execution::default()
        };
        enumerate(program.program(), &State::initial(program.program()), &start, &mut runs);
        let figures = [program.count(2, &budget), program.under(MemoryModel::Interval).count(2, &budget)];
        let figures = figures.into_iter().flat_map(Result::unwrap);
        let count: BTreeMap<_, _> = figures.map(|(name, count)| (name, count.unwrap() as usize)).collect();
        assert_eq!([count["runs"], count["orders_total"]], [runs.len(); 2]);
        let by_class = ["traces_total", "traces_stratified", "traces_interval", "traces_partial"];
        assert_eq!(by_class.map(|name| count[name]).iter().sum::<usize>(), count["traces"]);
        let mut finer = runs.len();
        for (name, equivalence) in [
            ("traces", Equivalence::Traces),
            ("rf_classes", Equivalence::ReadsFrom),
            ("rvf_classes", Equivalence::ReadsValueFrom),
            ("value_classes", Equivalence::Value),
        ] {
            let keys = runs.iter().map(|(run, _)| {
                let writes = (name == "traces").then_some(&run.writes);
                let reads_from = matches!(name, "traces" | "rf_classes").then_some(&run.reads_from);
                (&run.histories, writes, reads_from, (name == "rvf_classes").then(|| order_on_reads(run)))
            });
            let expected = keys.collect::<BTreeSet<_>>().len();
            let listed = program.classes(equivalence, 2, usize::MAX, &budget).unwrap().classes;
            assert_eq!([count[name], listed.len()], [expected; 2], "{name}");
            let outcomes = listed.iter().flat_map(|class| &class.runs).map(|run| program.outcome(run));
            assert_eq!(outcomes.collect::<BTreeSet<_>>(), runs.iter().map(|run| run.1.clone()).collect());
            assert!(expected <= std::mem::replace(&mut finer, expected));
        }
        assert_eq!([count["comtraces"], count["interval_traces"]], [count["traces"]; 2]);
        assert!(count["be_sequences"] >= count["orders"] && count["step_sequences"] >= count["runs"]);
    });
}

#[test]
fn an_orders_class_has_its_witness_and_its_representation() {
    for_all(500, vec((0..6usize, 0..6usize), 0..16), |pairs| {
        let order = Order::new(6, pairs.into_iter().filter(|(a, b)| a < b)).unwrap();
        let (less, pairs) = (|a, b| order.precedes(a, b), (0..36).map(|n| (n / 6, n % 6)));
        let unordered = |a, b| a != b && !less(a, b) && !less(b, a);
        assert_eq!(Order::new(6, order.covers()).as_ref(), Some(&order));
        match order.class() {
            OrderClass::Total => assert_eq!(order.steps().len(), 6),
            OrderClass::Stratified { witness: [a, b] } => {
                let step = |event| order.steps().iter().position(|step| step.contains(&event));
                assert!(unordered(a, b) && pairs.clone().all(|(a, b)| less(a, b) == (step(a) < step(b))));
            }
            OrderClass::Interval { witness: [a, b, c] } => {
                assert!(less(a, c) && unordered(a, b) && unordered(b, c))
            }
            OrderClass::Partial { witness: [a, b, c, d] } => {
                return assert!(
                    less(a, b) && less(c, d) && !less(a, d) && !less(c, b) && order.intervals().is_none()
                );
            }
        }
        assert_eq!(Order::of_intervals(&order.intervals().unwrap()), order);
        let word = order.begin_end_sequence().unwrap();
        let at = |letter| word.iter().position(|&other| other == letter);
        assert!(pairs.clone().all(|(a, b)| less(a, b) == (at(Letter::End(a)) < at(Letter::Begin(b)))));
    });
}
