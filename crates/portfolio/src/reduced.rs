//! A case on a reduced net, whose answers and runs are lifted back.

use netfold_model::{Answer, Global, Outcome, Query};
use netfold_structure::Effort;
use netfold_structure::reduction::{Known, Reduction};

use crate::{Case, accepts};

const REDUCTION: &str = "reduction";
const ON_REDUCED: &str = "on a reduced net, ";

impl Case<'_> {
    /// Reduces the net for the open questions, and works on the result if it keeps less than the share `most` of the
    /// nodes. Tells whether it did.
    pub(crate) fn reduced(&self, weight: f64, most: f64, work: impl FnOnce(&Case<'_>)) -> bool {
        let open = self.open(accepts);
        if open.is_empty() {
            return false;
        }
        let seat = self.seat(self.claim(weight, &open));
        let effort = &mut Effort::within(&seat.budget);
        let Ok(reduction) = Reduction::new(self.net, &self.queries(&open), &Known::default(), effort) else {
            return false;
        };
        let report = |position: usize, mut answer: Answer| {
            answer.trace = answer.trace.and_then(|trace| reduction.lift(self.net, &trace));
            answer.places.iter_mut().for_each(|place| *place = reduction.place(*place));
            answer
                .transitions
                .iter_mut()
                .for_each(|transition| *transition = reduction.transition(*transition));
            if answer.engine != REDUCTION && answer.trace.is_none() {
                let mark = |reason: String| format!("{ON_REDUCED}{}", reason.trim_start_matches(ON_REDUCED));
                answer.reason = answer.reason.map(mark);
            }
            self.answer(open[position], answer);
        };
        for (position, &at) in open.iter().enumerate() {
            match (self.query(at), reduction.verdict(position), reduction.not_live()) {
                (Query::Global(Global::Live | Global::QuasiLive), Some(false), Some(dying)) => {
                    let answer = Answer::new(REDUCTION, Outcome::Verdict(false))
                        .because("the net's structure proves it for this transition, and there may be more");
                    self.answer(at, Answer { transitions: vec![dying], ..answer });
                }
                (_, Some(verdict), _) => {
                    report(
                        position,
                        self.decided_at_start(
                            at,
                            REDUCTION,
                            verdict,
                            "nothing is left of it on the reduced net",
                        ),
                    );
                }
                _ => {}
            }
        }
        drop(seat);
        let questions: Vec<_> = open
            .iter()
            .zip(reduction.queries())
            .map(|(&at, query)| self.questions[at].derived(query.clone()))
            .collect();
        let case = Case {
            net: reduction.net(),
            questions: &questions,
            report: &report,
            is_searched: false,
            ..*self
        };
        let is_smaller = (case.size() as f64) < most * self.size() as f64;
        if is_smaller {
            work(&case);
        }
        is_smaller
    }
}
