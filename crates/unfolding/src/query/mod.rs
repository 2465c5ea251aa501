//! Deciding reachability, invariants, bounds and the standard properties on a prefix.
//!
//! Every configuration of every prefix is a run of the net, so the questions are put, with limited effort, each
//! time that the prefix has grown severalfold. Only a complete prefix shows that a marking cannot be reached.

mod configurations;
mod formulas;
mod round;
mod schedule;

use netfold_model::{Answer, Budget, Ending, Extent, Global, Limit, Net, Outcome, Query, Trace};

use self::round::Round;
use crate::build::Unfolder;
use crate::{End, Options, Prefix, ReadArcs};

/// The name under which this engine answers.
const ENGINE: &str = "unfolding";

/// The histories in the prefix when the questions are first put.
const FIRST_ROUND: u64 = if cfg!(test) { 2 } else { 256 };

/// How many times larger the prefix is in each further round.
const GROWTH: u64 = 4;

/// How far the prefix of an unbounded net is searched for witnesses.
const UNBOUNDED_HISTORIES: u64 = if cfg!(test) { 30 } else { 1 << 14 };

/// Answers each query, and passes on its position and answer as soon as that is known.
///
/// Take-and-return loops are unfolded as read arcs. Liveness and temporal formulas other than `EF` and `AG` stay
/// unknown. What stays unknown because the net is unbounded comes with a run that shows that.
pub fn check(net: &Net, queries: &[Query], budget: &Budget, report: &mut dyn FnMut(usize, Answer)) {
    let unknown = |reason: &str| Answer::new(ENGINE, Outcome::Unknown(Limit::Other(reason.to_owned())));
    let mut open = Vec::new();
    for (index, query) in queries.iter().enumerate() {
        if let Query::Ctl(_)
        | Query::Ltl(_)
        | Query::FluentLtl(_)
        | Query::Global(Global::Live | Global::Sound) = query
        {
            report(
                index,
                unknown("an unfolding shows which markings are reachable, and not what follows them"),
            );
        } else {
            open.push((index, query));
        }
    }
    if open.is_empty() {
        return;
    }
    let mut inquiry = Inquiry { net, budget, open, report };
    let rest = match inquiry.run() {
        Ok(End::Complete) => unknown("the SAT solver was interrupted"),
        Ok(End::CutShort(limit)) | Err(limit) => Answer::new(ENGINE, Outcome::Unknown(limit)),
        Ok(End::Unbounded(pump)) => {
            unknown("the net is unbounded, so no finite prefix of its unfolding is complete").with_trace(pump)
        }
    };
    inquiry.open.into_iter().for_each(|(index, _)| (inquiry.report)(index, rest.clone()));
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
                    self.settle_by_pump(&trace);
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

    /// Settles boundedness, and the bounds of the sums that grow in a pump.
    fn settle_by_pump(&mut self, pump: &Trace) {
        let Ending::Pump(from) = pump.ending else { return };
        let stem = Trace::from_iter(pump.steps[..from].iter().cloned());
        let [before, after] =
            [&stem, pump].map(|run| run.replay(self.net, |_| ()).expect("pumps were replayed"));
        self.open.retain(|&(index, query)| {
            let outcome = match query {
                Query::Global(Global::Bounded) => Outcome::Verdict(false),
                Query::Bound(sum) if sum.value(|p| after[p.index()]) > sum.value(|p| before[p.index()]) => {
                    Outcome::Bound(Extent::Infinite)
                }
                _ => return true,
            };
            (self.report)(index, Answer::new(ENGINE, outcome).with_trace(pump.clone()));
            false
        });
    }

    /// Puts the open questions to a prefix.
    fn ask(&mut self, prefix: &Prefix, is_complete: bool) -> Result<(), Limit> {
        let mut round = Round::new(self.net, prefix, is_complete, self.budget);
        let mut position = 0;
        while let Some(&(index, query)) = self.open.get(position) {
            if let Some(answer) = round.answer(query)? {
                self.open.remove(position);
                (self.report)(index, answer);
            } else {
                position += 1;
            }
        }
        Ok(())
    }
}
