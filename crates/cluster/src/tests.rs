//! Runs of several processes, each played by a thread, against the reference graph and the single-process search.
//! The crate's thresholds are tiny here, so that small nets take many rounds and move their states often.

use std::io::Write;
use std::net::TcpStream;
use std::path::Path;
use std::sync::{Arc, Mutex};
use std::time::Duration;

use netfold_disk::Fingerprint;
use netfold_explicit::reach::{self, Coverage, Task, find_pump};
use netfold_kernel::{System, TypedOptions, net_system, typed_system};
use netfold_model::net::ArcKind;
use netfold_model::{
    Answer, Atom, Budget, Ending, Formula, Global, Limit, Linear, Net, NetBuilder, Outcome, PlaceId, Query,
    Semantics,
};
use netfold_tester::proptest::collection::vec;
use netfold_tester::{Graph, Shape, TypedShape, for_all, nets, propositions, sums, typed_nets};

use crate::{Cluster, Failure, Host, Job, Survey, survey};

const BOUNDED: Query = Query::Global(Global::Bounded);

type Outcomes = Result<(Vec<Answer>, Survey), Failure>;

fn clusters(count: usize) -> Vec<Cluster> {
    let leader = Cluster::leading(&Host::parse("127.0.0.1").unwrap(), Some(count), "test").unwrap();
    let others = Vec::from_iter(
        (1..count).map(|index| Cluster::joining(leader.address().unwrap(), Some(index), "test")),
    );
    [leader].into_iter().chain(others).collect()
}

/// Gives a search the task of answering the queries, and collects the answers.
fn asking<M: Semantics + Sync, T>(
    model: &M,
    queries: &[Query],
    search: impl FnOnce(Task<'_>) -> T,
) -> (Vec<Answer>, T) {
    let answers = Mutex::new(vec![None; queries.len()]);
    let result = search(Task {
        queries,
        transition_count: model.transition_count(),
        pumps: Some(&|run, sum, effort| find_pump(model, run, sum, effort)),
        token_maxima: true,
        gives_up_if_unbounded: false,
        on_answer: &|index, answer| assert!(answers.lock().unwrap()[index].replace(answer).is_none()),
    });
    (answers.into_inner().unwrap().into_iter().flatten().collect(), result)
}

fn play(cluster: Cluster, net: &Net, queries: &[Query], folder: Option<&Path>, budget: &Budget) -> Outcomes {
    let (system, model) = (net_system(net, &Budget::default()).unwrap(), Fingerprint::of_net(net));
    let checkpoints = folder.map(|folder| (folder, Duration::ZERO));
    let (answers, survey) =
        asking(net, queries, |task| survey(cluster, Job { system, model, task, checkpoints }, budget));
    Ok((answers, survey?))
}

fn together<T: Send>(clusters: Vec<Cluster>, process: impl Fn(usize, Cluster) -> T + Sync) -> Vec<T> {
    std::thread::scope(|scope| {
        let process = &process;
        let threads =
            clusters.into_iter().enumerate().map(|(index, own)| scope.spawn(move || process(index, own)));
        Vec::from_iter(threads).into_iter().map(|thread| thread.join().unwrap()).collect()
    })
}

fn all_kinds(model: &impl Semantics, sum: Linear, targets: impl Iterator<Item = Formula>) -> Vec<Query> {
    let globals = [Global::Bounded, Global::Safe, Global::QuasiLive, Global::StablePlace].map(Query::Global);
    let bounds = [sum, Linear::sum(PlaceId::all(model.place_count()))].map(Query::Bound);
    globals.into_iter().chain(bounds).chain(targets.map(Query::Reachable)).collect()
}

/// Every process has the reference's counts, and the answers of the single-process search with runs as short.
fn agrees<M: Semantics + Sync>(
    graph: &Graph<'_, M>,
    system: impl Fn() -> Arc<dyn System> + Sync,
    queries: &[Query],
    (processes, threads): (usize, usize),
) {
    let budget = Budget::default().with_threads(1);
    let (expected, alone) =
        asking(graph.model, queries, |task| reach::survey(system(), task, &budget).unwrap());
    let all = together(clusters(processes), |index, cluster| {
        let (system, model, budget) =
            (system(), Fingerprint([0; 16]), budget.clone().with_threads(threads + index % 2));
        asking(graph.model, queries, |task| {
            survey(cluster, Job { system, model, task, checkpoints: None }, &budget)
        })
    });
    for (answers, survey) in all {
        let Survey { states, tally, atlas, coverage, .. } = survey.unwrap();
        assert_eq!(coverage, alone.coverage);
        if coverage == Ok(Coverage::Fatal) {
            continue;
        }
        assert_eq!([states, tally.visited], [alone.tally.visited; 2]);
        if tally.sightings.is_empty() {
            let counts = [graph.markings.len(), graph.edge_count(), graph.dead_count()];
            assert_eq!([states, tally.edges, tally.dead_states], counts.map(|count| count as u64));
        }
        assert_eq!(tally.sightings.len(), alone.tally.sightings.len());
        for seen in &tally.sightings {
            let known = alone.tally.sightings.iter().find(|known| known.kind == seen.kind).unwrap();
            let (run, shortest) =
                (atlas.trace_to(seen.first).unwrap(), alone.search.trace_to(known.first).unwrap());
            assert_eq!((seen.count, run.steps.len()), (known.count, shortest.steps.len()));
            run.replay(graph.model, |_| ()).unwrap();
        }
        let counts = |tally| reach::Tally { sightings: Vec::new(), ..tally };
        assert_eq!(counts(tally), counts(alone.tally.clone()));
        assert_eq!(answers.len(), queries.len());
        for ((answer, expected), query) in answers.into_iter().zip(&expected).zip(queries) {
            let gist = |answer: &Answer| {
                let steps = answer.trace.as_ref().map(|run| run.steps.len());
                (
                    answer.is_decided().then(|| answer.outcome.clone()),
                    steps,
                    answer.places.clone(),
                    answer.transitions.clone(),
                )
            };
            assert_eq!(gist(&answer), gist(expected));
            let last = answer.trace.as_ref().map(|run| run.replay(graph.model, |_| ()).unwrap());
            if let (Query::Reachable(target), Some(last), true) = (query, last, answer.is_decided()) {
                assert_eq!(graph.model.satisfies(&last, target), Ok(true));
            }
        }
    }
}

#[test]
fn nets_give_the_reference_s_counts_and_shortest_runs() {
    let shape = Shape { growing: true, tokens: 4, ..Shape::EXTENDED };
    for_all(
        150,
        (nets(shape), vec(propositions(), 3), sums(), (1..5usize, 1..3usize)),
        |(net, targets, sum, size)| {
            let Some(graph) = Graph::explore(&net, 400) else { return };
            let queries = all_kinds(&net, sum.on(&net), targets.iter().map(|plan| plan.on(&net)));
            agrees(&graph, || net_system(&net, &Budget::default()).unwrap(), &queries, size);
        },
    );
}

#[test]
fn typed_nets_do_too_with_their_errors() {
    let cases = (typed_nets(TypedShape::FULL), vec(propositions(), 2), sums(), (2..4usize, 1..3usize));
    for_all(100, cases, |(net, targets, sum, size)| {
        let net = Arc::new(net);
        let system = || typed_system(net.clone(), TypedOptions::default(), &Budget::default());
        let (Some(graph), Ok(_)) = (Graph::explore(&*net, 200), system()) else { return };
        let queries = all_kinds(&*net, sum.on(&*net), targets.iter().map(|plan| plan.on(&*net)));
        agrees(&graph, || system().unwrap(), &queries, size);
    });
}

#[test]
fn every_unbounded_plain_net_is_found_out() {
    for_all(40, nets(Shape { growing: true, tokens: 2, ..Shape::PLAIN }), |net| {
        let all =
            together(clusters(2), |_, cluster| play(cluster, &net, &[BOUNDED], None, &Budget::default()));
        let answer = &all[0].as_ref().unwrap().0[0];
        assert_eq!(answer.outcome, Outcome::Verdict(answer.trace.is_none()));
        if let Some(run) = &answer.trace {
            assert!(matches!(run.ending, Ending::Pump(_)) && run.replay(&net, |_| ()).is_ok());
        }
    });
}

/// Independent counters, each with `tokens + 1` values. Each token makes `gain` of them, which outgrows the packing.
fn counters(count: usize, tokens: u64, gain: u64) -> Net {
    let mut builder = NetBuilder::new("counters");
    for at in 0..count {
        let (from, to) = (builder.place(format!("a{at}"), tokens), builder.place(format!("b{at}"), 0));
        let step = builder.transition(format!("t{at}"));
        builder.arc(ArcKind::Input, from, step, 1);
        builder.arc(ArcKind::Output, to, step, gain);
    }
    builder.build().unwrap()
}

/// A model whose steppers cancel a budget once they have expanded so many batches.
struct Fused(Arc<dyn System>, Arc<Mutex<usize>>, Budget);
struct FusedStepper(Box<dyn netfold_kernel::Stepper>, Arc<Fused>);

impl System for Fused {
    fn words(&self) -> usize {
        self.0.words()
    }

    fn initial(&self) -> Vec<u64> {
        self.0.initial()
    }

    fn stepper(self: Arc<Self>) -> Box<dyn netfold_kernel::Stepper> {
        Box::new(FusedStepper(self.0.clone().stepper(), self))
    }

    fn widen(self: Arc<Self>, states: &[u64]) -> Result<netfold_kernel::Widened, Limit> {
        let wider = self.0.clone().widen(states)?;
        Ok(netfold_kernel::Widened {
            system: Arc::new(Self(wider.system, self.1.clone(), self.2.clone())),
            ..wider
        })
    }
}

impl netfold_kernel::Stepper for FusedStepper {
    fn expand(
        &mut self,
        states: &[u64],
        out: &mut netfold_kernel::Successors,
    ) -> Result<(), netfold_kernel::Outgrown> {
        let Fused(system, left, budget) = &*self.1;
        let mut left = left.lock().unwrap();
        *left = left.saturating_sub(usize::from(states.len() > system.words()));
        if *left == 0 {
            budget.cancel();
        }
        self.0.expand(states, out)
    }

    fn read(&mut self, state: &[u64]) -> netfold_kernel::Reading<'_> {
        self.0.read(state)
    }
}

#[test]
fn a_run_that_is_stopped_again_and_again_ends_with_the_exact_counts() {
    let (net, folder) = (counters(3, 9, 1), tempfile::tempdir().unwrap());
    let queries =
        [BOUNDED, Query::Reachable(Formula::Atom(Atom::Deadlock)), Query::Global(Global::QuasiLive)];
    let mut resumed = Vec::new();
    let (answers, last) = loop {
        let mut all = together(clusters(3), |index, cluster| {
            let budget = Budget::default();
            let fuse = if index == resumed.len() % 3 { 40 + 5 * resumed.len() } else { usize::MAX };
            let system =
                Fused(net_system(&net, &budget).unwrap(), Arc::new(Mutex::new(fuse)), budget.clone());
            let (system, model) = (Arc::new(system), Fingerprint::of_net(&net));
            let checkpoints = Some((folder.path(), Duration::MAX));
            asking(&net, &queries, |task| {
                survey(cluster, Job { system, model, task, checkpoints }, &budget).unwrap()
            })
        });
        let (answers, survey) = all.remove(0);
        resumed.push(survey.resumed);
        match survey.coverage {
            Ok(_) => break (answers, survey),
            Err(limit) => assert_eq!(
                (limit, &answers[0].outcome),
                (Limit::Cancelled, &Outcome::Unknown(Limit::Cancelled))
            ),
        }
    };
    assert!(resumed.is_sorted() && last.resumed > 0, "{resumed:?}");
    assert_eq!((last.states, last.tally.edges, last.tally.dead_states), (1000, 2700, 1));
    assert!(answers.iter().all(|answer| answer.outcome == Outcome::Verdict(true)));
    assert_eq!(answers[1].trace.as_ref().unwrap().steps.len(), 27);
}

fn refusal(outcomes: &[Outcomes]) -> String {
    let Err(Failure::Refused(reason)) = &outcomes[0] else { panic!("the run was not refused") };
    assert!(outcomes.iter().all(|own| matches!(own, Err(Failure::Refused(same)) if same == reason)));
    reason.clone()
}

#[test]
fn a_checkpoint_that_is_not_this_run_s_or_not_whole_is_refused() {
    let (net, folder) = (counters(2, 5, 1), tempfile::tempdir().unwrap());
    let run = |count, net: &Net, queries: &[Query]| {
        together(clusters(count), |_, cluster| {
            play(cluster, net, queries, Some(folder.path()), &Budget::default())
        })
    };
    assert_eq!(run(2, &net, &[BOUNDED])[0].as_ref().unwrap().1.states, 36);
    assert!(refusal(&run(2, &counters(2, 6, 1), &[BOUNDED])).contains("another model"));
    assert!(refusal(&run(2, &net, &[Query::Global(Global::Safe)])).contains("other questions"));
    assert!(refusal(&run(3, &net, &[BOUNDED])).contains("of a run of 2"));
    let files =
        std::fs::read_dir(folder.path().join("cluster-0")).unwrap().map(|entry| entry.unwrap().path());
    let damaged = files.max().unwrap();
    let mut bytes = std::fs::read(&damaged).unwrap();
    bytes[40] ^= 1;
    std::fs::write(&damaged, bytes).unwrap();
    assert!(refusal(&run(2, &net, &[BOUNDED])).contains("damaged"));
    std::fs::remove_dir_all(folder.path().join("cluster-1")).unwrap();
    assert!(refusal(&run(2, &net, &[BOUNDED])).contains("process 1 does not find"));
}

#[test]
fn only_a_checkpoint_s_own_files_are_removed() {
    let (net, folder) = (counters(2, 5, 1), tempfile::tempdir().unwrap());
    let part = folder.path().join("cluster-0");
    std::fs::create_dir(&part).unwrap();
    let names = ["states-notes.txt", "states-2027-01-04", "states-9-00000000000000ab-0"];
    names.iter().for_each(|name| std::fs::write(part.join(name), "").unwrap());
    together(clusters(2), |_, cluster| {
        play(cluster, &net, &[BOUNDED], Some(folder.path()), &Budget::default()).unwrap();
    });
    assert_eq!(names.map(|name| part.join(name).exists()), [true, true, false]);
}

#[test]
fn a_silent_process_is_not_waited_for_long_after_the_time_is_up() {
    let listener = std::net::TcpListener::bind("127.0.0.1:0").unwrap();
    let sockets = vec![None, Some(TcpStream::connect(listener.local_addr().unwrap()).unwrap())];
    let party = crate::meeting::Party { index: 0, sockets, ticket: 0, children: Default::default() };
    let budget = Budget::default().with_timeout(Duration::from_millis(50));
    let mut mesh = crate::mesh::Mesh::new(party, Cluster::SILENCE, &budget).unwrap();
    let loss = "process 1 on 127.0.0.1 was lost: it was silent for 2 s";
    assert_eq!(mesh.gather(&()), Err(Limit::Other(loss.to_owned())));
}

/// `samples/1` was written by two processes in format version 1.
#[test]
fn a_stored_checkpoint_still_resumes() {
    let folder = tempfile::tempdir().unwrap();
    for part in ["cluster-0", "cluster-1"] {
        let (from, to) =
            (Path::new(env!("CARGO_MANIFEST_DIR")).join("samples/1").join(part), folder.path().join(part));
        std::fs::create_dir(&to).unwrap();
        for file in std::fs::read_dir(from).unwrap().map(Result::unwrap) {
            std::fs::copy(file.path(), to.join(file.file_name())).unwrap();
        }
    }
    let net = counters(3, 3, 1);
    let mut all = together(clusters(2), |_, cluster| {
        play(cluster, &net, &[BOUNDED], Some(folder.path()), &Budget::default())
    });
    let survey = all.remove(0).unwrap().1;
    assert_eq!((survey.resumed, survey.states, survey.tally.edges), (64, 64, 144));
}

#[test]
fn processes_that_differ_are_all_refused() {
    let run = |net: &Net, queries: &[Query]| {
        let usual = counters(2, 5, 1);
        together(clusters(3), |index, cluster| match index {
            2 => play(cluster, net, queries, None, &Budget::default()),
            _ => play(cluster, &usual, &[BOUNDED], None, &Budget::default()),
        })
    };
    assert_eq!(refusal(&run(&counters(2, 5, 2), &[BOUNDED])), "processes 0 and 2 do not have the same model");
    assert!(refusal(&run(&counters(2, 5, 1), &[Query::Global(Global::Safe)])).ends_with("same questions"));
}

#[test]
fn strangers_change_nothing() {
    let (net, mut all) = (counters(3, 5, 1), clusters(2));
    let address = all[0].address().unwrap();
    let noises: [&[u8]; 5] = [
        b"",
        b"GET / HTTP/1.1\r\n\r\n",
        b"netfold cl",
        b"netfold cluster\n\xff\xff{",
        b"netfold cluster\n\x02\x00{}",
    ];
    let _strangers = noises.map(|noise| {
        let mut socket = TcpStream::connect(address.to_string()).unwrap();
        socket.write_all(noise).unwrap();
        socket
    });
    let (late, intruder) = (all.pop(), Cluster::joining(address, Some(1), "another"));
    all.push(intruder);
    let late = Mutex::new(late);
    let outcomes = together(all, |index, mut cluster| {
        if index == 1 {
            let refused = play(cluster, &net, &[BOUNDED], None, &Budget::default());
            assert!(refusal(&[refused]).contains("another run"));
            cluster = late.lock().unwrap().take().unwrap();
        }
        play(cluster, &net, &[BOUNDED], None, &Budget::default())
    });
    assert!(outcomes.into_iter().all(|own| own.unwrap().1.states == 216));
}

#[test]
fn a_process_that_does_not_come_is_named() {
    let mut leader = clusters(2).swap_remove(0);
    leader.wait = Duration::ZERO;
    let failure = play(leader, &counters(1, 1, 1), &[BOUNDED], None, &Budget::default()).err();
    assert_eq!(failure, Some(Limit::Other("after 0 s, process 1 has not come".to_owned()).into()));
}

#[test]
fn a_process_that_falls_silent_or_talks_nonsense_is_lost() {
    for (noise, how) in
        [(&[][..], "silent"), (&[7; 40], "damaged"), (&[1, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 9], "damaged")]
    {
        let silence = if noise.is_empty() { Duration::from_millis(50) } else { Cluster::SILENCE };
        let mut parties =
            together(clusters(2), |_, cluster| cluster.meet(Vec::new(), &Budget::default()).unwrap());
        let mut socket = parties.pop().unwrap().sockets.swap_remove(0).unwrap();
        socket.write_all(noise).unwrap();
        let mut mesh = crate::mesh::Mesh::new(parties.remove(0), silence, &Budget::default()).unwrap();
        let loss = mesh.gather(&()).unwrap_err().to_string();
        assert!(loss.starts_with("process 1 on 127.0.0.1 was lost") && loss.contains(how), "{loss}");
        assert!(mesh.gather(&()).is_err());
    }
}
