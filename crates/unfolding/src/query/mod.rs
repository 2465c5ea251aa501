//! Deciding reachability, invariants and bounds on a prefix.
//!
//! Every configuration of every prefix is a run of the net, so the questions are put, with limited effort, each
//! time that the prefix has grown severalfold. Only a complete prefix shows that a marking cannot be reached.

mod configurations;
mod formulas;
mod schedule;

use netfold_model::{
    Answer, Atom, Budget, Ending, Extent, Formula, Limit, Linear, Net, Outcome, Query, Semantics, Trace,
};

use self::configurations::Search;
use self::formulas::Oracle;
use crate::build::Unfolder;
use crate::{End, Options, Prefix, ReadArcs};

/// The name under which this engine answers.
pub const ENGINE: &str = "unfolding";

/// The histories in the prefix when the questions are first put.
const FIRST_ROUND: u64 = if cfg!(test) { 2 } else { 256 };

/// How many times larger the prefix is in each further round.
const GROWTH: u64 = 4;

/// The solver's conflicts for one question on a prefix that is not complete.
const EFFORT: i32 = 1000;

/// How far the prefix of an unbounded net is searched for witnesses.
const UNBOUNDED_HISTORIES: u64 = if cfg!(test) { 30 } else { 4096 };

/// Answers each query, and passes on its position and answer as soon as that is known.
///
/// Take-and-return loops are unfolded as read arcs. Temporal formulas other than `EF` and `AG` stay unknown. What
/// stays unknown because the net is unbounded comes with a run that shows that.
pub fn check(net: &Net, queries: &[Query], budget: &Budget, report: &mut dyn FnMut(usize, Answer)) {
    let mut open = Vec::new();
    for (index, query) in queries.iter().enumerate() {
        if let Query::Reachable(_) | Query::Invariant(_) | Query::Bound(_) = query {
            open.push((index, query));
        } else {
            let reason =
                "an unfolding decides only `EF`, `AG` and bounds; other formulas need another engine";
            report(index, Answer::new(ENGINE, Outcome::Unknown(Limit::Other(reason.to_owned()))));
        }
    }
    if open.is_empty() {
        return;
    }
    let mut inquiry = Inquiry { net, budget, open, report };
    let (limit, trace) = match inquiry.run() {
        Ok(End::Complete) => (Limit::Other("the SAT solver was interrupted".to_owned()), None),
        Ok(End::CutShort(limit)) | Err(limit) => (limit, None),
        Ok(End::Unbounded(trace)) => {
            let reason = "the net is unbounded, so no finite prefix of its unfolding is complete";
            (Limit::Other(reason.to_owned()), Some(trace))
        }
    };
    for (index, _) in inquiry.open {
        (inquiry.report)(
            index,
            Answer { trace: trace.clone(), ..Answer::new(ENGINE, Outcome::Unknown(limit.clone())) },
        );
    }
}

struct Inquiry<'a> {
    net: &'a Net,
    budget: &'a Budget,
    open: Vec<(usize, &'a Query)>,
    report: &'a mut dyn FnMut(usize, Answer),
}

impl Inquiry<'_> {
    /// Unfolds and asks until nothing is open or the prefix ends.
    fn run(&mut self) -> Result<End, Limit> {
        let options = Options { read_arcs: ReadArcs::FromLoops, ..Options::default() };
        let mut unfolder = Unfolder::new(self.net, options, self.budget)?;
        let (mut next_round, mut pump) = (FIRST_ROUND, None);
        while !self.open.is_empty() {
            match unfolder.grow() {
                None => {}
                Some(End::Unbounded(trace)) => {
                    self.report_infinite_bounds(&trace);
                    pump.get_or_insert(trace);
                }
                Some(End::Complete) => {
                    self.ask(&unfolder.into_prefix(), true)?;
                    break;
                }
                Some(end) => return Ok(pump.map_or(end, End::Unbounded)),
            }
            let histories = unfolder.prefix.size().histories;
            let last = pump.take_if(|_| histories >= UNBOUNDED_HISTORIES);
            if histories >= next_round || last.is_some() {
                next_round = histories * GROWTH;
                self.ask(&unfolder.prefix, false)?;
            }
            if let Some(trace) = last {
                return Ok(End::Unbounded(trace));
            }
        }
        Ok(End::Complete)
    }

    /// Settles the bounds of the sums that grow in a pump.
    fn report_infinite_bounds(&mut self, pump: &Trace) {
        let Ending::Pump(from) = pump.ending else { return };
        let lead_in = Trace::from_iter(pump.steps[..from].iter().cloned());
        let (Ok(before), Ok(after)) = (lead_in.replay(self.net, |_| ()), pump.replay(self.net, |_| ()))
        else {
            return;
        };
        let grows = |query: &Query| matches!(query, Query::Bound(sum) if sum.value(|p| after[p.index()]) > sum.value(|p| before[p.index()]));
        for (index, _) in self.open.extract_if(.., |entry| grows(entry.1)) {
            (self.report)(
                index,
                Answer::new(ENGINE, Outcome::Bound(Extent::Infinite)).with_trace(pump.clone()),
            );
        }
    }

    /// Puts the open questions to a prefix.
    fn ask(&mut self, prefix: &Prefix, is_complete: bool) -> Result<(), Limit> {
        let mut oracle = Oracle::new(self.net, prefix, self.budget)?;
        let events = prefix.size().events;
        let proof = format!(
            "a complete prefix of the unfolding, with {events} event{}, was searched",
            if events == 1 { "" } else { "s" }
        );
        let mut position = 0;
        while let Some(&(index, query)) = self.open.get(position) {
            let answer = match (query, query.target()) {
                (_, Some((target, verdict))) => match self.witness(&mut oracle, &target, is_complete)? {
                    Search::Found(trace) => {
                        Some(Answer::new(ENGINE, Outcome::Verdict(verdict)).with_trace(trace))
                    }
                    Search::Absent if is_complete => {
                        Some(Answer::new(ENGINE, Outcome::Verdict(!verdict)).because(&proof))
                    }
                    _ => None,
                },
                (Query::Bound(sum), _) if is_complete => {
                    self.bound(&mut oracle, sum)?.map(|answer| answer.because(&proof))
                }
                _ => None,
            };
            match answer {
                Some(answer) => {
                    self.open.remove(position);
                    (self.report)(index, answer);
                }
                None => position += 1,
            }
        }
        Ok(())
    }

    /// A replayed run that ends at its first marking in the target.
    fn witness(&self, oracle: &mut Oracle<'_>, target: &Formula, is_complete: bool) -> Result<Search, Limit> {
        let mut trace = match oracle.search(target, (!is_complete).then_some(EFFORT))? {
            Search::Found(trace) => trace,
            other => return Ok(other),
        };
        let holds = |marking: &_| self.net.satisfies(marking, target) == Ok(true);
        if *target == Formula::Atom(Atom::Deadlock) {
            trace.ending = Ending::Dead;
        } else {
            let mut misses = 0;
            let mut is_met = false;
            let _ = trace.replay(self.net, |marking| {
                is_met = is_met || holds(marking);
                misses += usize::from(!is_met);
            });
            trace.steps.truncate(misses);
        }
        match trace.replay(self.net, |_| ()) {
            Ok(last) if holds(&last) => Ok(Search::Found(trace)),
            // A place that passes for safe may not be, and the unfolder has yet to notice.
            _ if !is_complete => Ok(Search::Open),
            _ => Err(Limit::Other("a witness did not replay, which is a fault in netfold".to_owned())),
        }
    }

    /// The largest value of a sum in a complete prefix, by strides that double and start again.
    fn bound(&self, oracle: &mut Oracle<'_>, sum: &Linear) -> Result<Option<Answer>, Limit> {
        let value = |trace: &Trace| {
            let last = trace.replay(self.net, |_| ()).expect("witnesses were replayed");
            sum.value(|place| last[place.index()])
        };
        let (mut best, mut stride) = (Trace::default(), 1);
        loop {
            match self.witness(oracle, &Formula::at_least(sum.clone(), value(&best) + stride), true)? {
                Search::Found(trace) => (best, stride) = (trace, stride * 2),
                Search::Absent if stride > 1 => stride = 1,
                Search::Absent => break,
                Search::Open => return Ok(None),
            }
        }
        Ok(Some(Answer::new(ENGINE, Outcome::Bound(Extent::Finite(value(&best)))).with_trace(best)))
    }
}
