//! The runs of a program, one for each class of an equivalence.

use std::collections::HashMap;
use std::ops::ControlFlow;
use std::str::FromStr;

use netfold_languages::prog::CellKind;
use netfold_model::{Budget, Limit};

use super::histories::{Execution, Histories, on_deep_stack};
use super::{Concurrent, MemoryModel, Run, reads, traces, value_of};
use crate::Error;

/// When two runs with the same histories count as one. Each is coarser than the one before.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Equivalence {
    /// They order conflicting events alike.
    Traces,
    /// Each read sees the same write.
    ReadsFrom,
    /// Thread order and reads-from order the reads alike.
    ReadsValueFrom,
    /// Always.
    Value,
}

impl FromStr for Equivalence {
    type Err = &'static str;

    fn from_str(name: &str) -> Result<Self, Self::Err> {
        match name {
            "traces" => Ok(Self::Traces),
            "rf" => Ok(Self::ReadsFrom),
            "rvf" => Ok(Self::ReadsValueFrom),
            "value" => Ok(Self::Value),
            _ => Err("choose from traces, rf, rvf and value"),
        }
    }
}

/// Equivalent runs.
#[derive(Clone, Debug, Default)]
pub struct Class {
    /// At least one run: one for each way in which what `observe` and `final` name can end.
    pub runs: Vec<Run>,
    /// The position of the first run that breaks the final condition.
    pub violation: Option<usize>,
}

/// The outcome of [`Concurrent::classes`].
#[derive(Clone, Debug, Default)]
pub struct Classes {
    /// The classes.
    pub classes: Vec<Class>,
    /// What cut the list short, if anything did.
    pub limit: Option<Limit>,
}

impl Concurrent {
    /// The classes of the runs that reach a final state and execute no statement more than `bound` times, up
    /// to `most` of them.
    pub fn classes(
        &self,
        equivalence: Equivalence,
        bound: u32,
        most: usize,
        budget: &Budget,
    ) -> Result<Classes, Error> {
        if self.options.model != MemoryModel::Sc {
            return Err(Error::usage("the equivalences of runs are those of the model `sc`"));
        }
        let (mut classes, mut is_cut) = (Vec::<Class>::new(), false);
        let (holds_finally, at_end) = (self.final_test(), self.program.cells_read_at_end());
        let mut add = |number: usize, histories: &Histories<'_>, execution: Execution<'_>| {
            if number >= most {
                is_cut = true;
                return Ok(ControlFlow::Break(()));
            }
            let run = self.run_of(execution.moves(histories))?;
            classes.resize_with(classes.len().max(number + 1), Class::default);
            let Class { runs, violation } = &mut classes[number];
            if !runs
                .iter()
                .any(|old| at_end.iter().all(|&cell| value_of(&old.last, cell) == value_of(&run.last, cell)))
            {
                *violation = violation.or((!holds_finally(&run.last)).then_some(runs.len()));
                runs.push(run);
            }
            Ok(ControlFlow::Continue(()))
        };
        let outcome = on_deep_stack(|| {
            let (mut histories, mut seen) = (Histories::new(self, bound, budget)?, 0);
            if equivalence == Equivalence::Traces {
                return traces::for_each(&mut histories, &mut |histories, execution, _| {
                    seen += 1;
                    add(seen - 1, histories, execution)
                });
            }
            let shared =
                at_end.iter().copied().filter(|&cell| self.program.cells[cell].kind == CellKind::Variable);
            let (shared, mut numbers) = (shared.collect::<Vec<_>>(), HashMap::new());
            reads::for_each(&mut histories, &mut |histories, graph| {
                let number = match equivalence {
                    Equivalence::ReadsValueFrom => {
                        *numbers.entry((graph.nodes.clone(), graph.order_on_reads())).or_insert(seen)
                    }
                    Equivalence::Value => *numbers.entry((graph.nodes.clone(), Vec::new())).or_insert(seen),
                    _ => seen,
                };
                seen = seen.max(number + 1);
                for events in graph.endings(histories, &shared)? {
                    if add(number, histories, Execution { start: &graph.start, events: &events })?.is_break()
                    {
                        return Ok(ControlFlow::Break(()));
                    }
                }
                Ok(ControlFlow::Continue(()))
            })
        });
        let cut = || Limit::Other(format!("there are more than {most} classes, and `--most` lists more"));
        Ok(Classes { classes, limit: outcome.err().or(is_cut.then(cut)) })
    }
}
