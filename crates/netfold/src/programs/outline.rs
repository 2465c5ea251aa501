//! Proof outlines, after Owicki and Gries, "An axiomatic proof technique for parallel programs I" (1976).
//!
//! An obligation says that a transition, fired where some assertions hold, makes another one hold. It is tried
//! for all values, in their declared ranges, of the few cells and positions that these mention.

use netfold_languages::prog::{Condition, FAILING, Move};
use netfold_model::typed::{Multiset, Value};
use netfold_model::{Budget, Diagnostic, Limit, Semantics, TransitionId};

use super::{Concurrent, MemoryModel, value_of};
use crate::Error;

/// The most combinations of values in one obligation.
const MAX_CASES: u128 = 1 << 32;

/// The verdict on a proof outline.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Proof {
    /// Each assertion holds whenever its thread is at its position.
    Valid {
        /// How many obligations were checked.
        obligations: usize,
    },
    /// The first obligation that fails: the assertion, what breaks it, and the values.
    Broken(Diagnostic),
}

/// A slot is a cell, or the number of cells plus a thread for its position.
#[derive(Default)]
struct Obligation<'a> {
    /// The positions that are given, by thread.
    positions: Vec<(usize, usize)>,
    /// What is fired, with the thread's new position.
    transition: Option<(TransitionId, usize, usize)>,
    /// The slots that are given as they are at the start.
    is_initial: bool,
    goal: Option<&'a Condition>,
}

impl Concurrent {
    /// Checks that the assertions hold at first, that each statement establishes those after it, that none
    /// breaks those of another thread, and that those at the ends imply the final condition if each thread has one.
    pub fn prove(&self, budget: &Budget) -> Result<Proof, Error> {
        let threads = &self.program.threads;
        if threads.iter().all(|thread| thread.outline.is_empty()) {
            let error = Diagnostic::new("the program has no proof outline");
            return Err(error
                .help("write assertions in braces before statements, as in `{ x == 0 } store x, 1;`")
                .into());
        } else if self.options.model == MemoryModel::Tso {
            return Err(Error::usage("a proof outline says nothing about the model `tso`"));
        }
        let atomic = self.under(MemoryModel::Sc);
        let mut obligations = 0;
        let mut fails = |obligation: Obligation<'_>| {
            obligations += 1;
            atomic.counterexample(&obligation, budget)
        };
        let broken = |goal: &Condition, how: String, values: String| {
            let text = self.program.sources.text(goal.span).unwrap_or_default();
            let text = text.split_whitespace().collect::<Vec<_>>().join(" ");
            let values = if values.is_empty() { values } else { format!(", with {values}") };
            Ok(Proof::Broken(self.program.sources.error(goal.span, format!("`{text}` {how}{values}"))))
        };
        for goal in (0..threads.len()).flat_map(|thread| self.assertions(thread, 0)) {
            if let Some(values) =
                fails(Obligation { is_initial: true, goal: Some(goal), ..Default::default() })?
            {
                return broken(goal, "is false at the start".into(), values);
            }
        }
        for (made, id) in atomic.lowered.moves.iter().zip(0..) {
            let Move::Execute { thread, position, way } = made[0] else { continue };
            let (code, id) = (&threads[thread], TransitionId(id));
            let statement = &code.statements[position];
            let target = if way == FAILING { code.fail() } else { statement.targets[way] };
            let (transition, own) = (Some((id, thread, target)), (thread, position));
            let culprit = || format!("`{}` of {} on line {}", statement.text, code.name, statement.line);
            for goal in self.assertions(thread, target) {
                if let Some(values) = fails(Obligation {
                    positions: vec![own],
                    transition,
                    is_initial: false,
                    goal: Some(goal),
                })? {
                    return broken(goal, format!("does not follow from {}", culprit()), values);
                }
            }
            let written = atomic.net().written_places(id);
            for (other, outline) in
                threads.iter().map(|other| &other.outline).enumerate().filter(|other| other.0 != thread)
            {
                for (at, goal) in outline {
                    let is_touched = goal.term.threads().contains(&thread)
                        || goal
                            .term
                            .cells()
                            .iter()
                            .any(|&cell| written.iter().any(|place| place.index() == cell));
                    let obligation = Obligation {
                        positions: vec![own, (other, *at)],
                        transition,
                        is_initial: false,
                        goal: Some(goal),
                    };
                    if is_touched && let Some(values) = fails(obligation)? {
                        return broken(
                            goal,
                            format!("of {} is broken by {}", threads[other].name, culprit()),
                            values,
                        );
                    }
                }
            }
        }
        let ends: Vec<_> = threads.iter().map(|thread| thread.end()).enumerate().collect();
        if let Some(goal) = &self.program.final_condition
            && ends.iter().all(|&(thread, end)| self.assertions(thread, end).next().is_some())
            && let Some(values) =
                fails(Obligation { positions: ends, goal: Some(goal), ..Default::default() })?
        {
            return broken(
                goal,
                "does not follow from the assertions at the ends of the threads".into(),
                values,
            );
        }
        Ok(Proof::Valid { obligations })
    }

    fn assertions(&self, thread: usize, position: usize) -> impl Iterator<Item = &Condition> {
        self.program.threads[thread]
            .outline
            .iter()
            .filter(move |entry| entry.0 == position)
            .map(|entry| &entry.1)
    }

    /// Values under which an obligation fails.
    fn counterexample(&self, obligation: &Obligation<'_>, budget: &Budget) -> Result<Option<String>, Limit> {
        let (program, cells) = (&self.program, self.program.cells.len());
        let Some(goal) = obligation.goal else { return Ok(None) };
        let premises: Vec<_> =
            obligation.positions.iter().flat_map(|&(thread, at)| self.assertions(thread, at)).collect();
        let mut slots = Vec::new();
        for Condition { term, .. } in premises.iter().copied().chain([goal]) {
            slots.extend(
                term.cells().into_iter().chain(term.threads().into_iter().map(|thread| cells + thread)),
            );
        }
        if let Some((id, ..)) = obligation.transition {
            let transition = self.net().transition(id);
            slots.extend(
                transition
                    .inputs
                    .iter()
                    .chain(&transition.reads)
                    .map(|arc| arc.place.index())
                    .filter(|&p| p < cells),
            );
        }
        slots.sort_unstable();
        slots.dedup();
        let range = |slot: usize| match (
            program.cells.get(slot),
            obligation.positions.iter().find(|at| cells + at.0 == slot),
        ) {
            (Some(cell), _) => {
                if obligation.is_initial {
                    (cell.initial, cell.initial)
                } else {
                    cell.range
                }
            }
            (None, Some(&(_, at))) => (at as i64, at as i64),
            (None, None) => {
                (0, if obligation.is_initial { 0 } else { program.threads[slot - cells].fail() as i64 })
            }
        };
        let ranges: Vec<_> = slots.iter().map(|&slot| range(slot)).collect();
        if ranges
            .iter()
            .fold(1u128, |cases, range| cases.saturating_mul(u128::from(range.1.abs_diff(range.0)) + 1))
            > MAX_CASES
        {
            return Err(Limit::Other("an obligation of the outline has more than 2^32 cases".into()));
        }
        let premises: Vec<_> = premises.iter().map(|premise| program.tester(&premise.term)).collect();
        let (holds, mut marking) = (program.tester(&goal.term), self.net().initial());
        for &(thread, at) in &obligation.positions {
            marking.swap(self.lowered.control[thread][0].index(), self.lowered.control[thread][at].index());
        }
        let mut numbers: Vec<_> = ranges.iter().map(|range| range.0).collect();
        let mut values = vec![None; cells + program.threads.len()];
        for case in 0u64.. {
            if case.is_multiple_of(256) {
                budget.check()?;
            }
            slots.iter().zip(&numbers).for_each(|(&slot, &number)| values[slot] = Some(Value::Int(number)));
            if premises.iter().all(|premise| premise(&values)) {
                let mut fires = true;
                if let Some((id, thread, target)) = obligation.transition {
                    let data = || slots.iter().copied().zip(&numbers).filter(|slot| slot.0 < cells);
                    data().for_each(|(cell, &n)| {
                        marking[cell] = Multiset::new([(Value::Int(n), 1)]).expect("one token fits")
                    });
                    let after = self
                        .net()
                        .instances_among(&[id], &marking)
                        .pop()
                        .and_then(|instance| instance.result.ok());
                    fires = after.is_some();
                    for after in after.iter() {
                        data().for_each(|(cell, _)| values[cell] = value_of(after, cell).map(Value::Int));
                    }
                    values[cells + thread] = Some(Value::Int(target as i64));
                }
                if fires && !holds(&values) {
                    let shown =
                        slots.iter().zip(&numbers).map(|(&slot, &number)| match slot.checked_sub(cells) {
                            None => format!("{} = {number}", program.cells[slot].name),
                            Some(thread) => format!(
                                "{}@{}",
                                program.threads[thread].name,
                                program.threads[thread].position_name(number as usize)
                            ),
                        });
                    return Ok(Some(shown.collect::<Vec<_>>().join(", ")));
                }
            }
            let Some(digit) = numbers.iter().zip(&ranges).position(|(number, range)| *number < range.1)
            else {
                break;
            };
            numbers[digit] += 1;
            numbers[..digit].iter_mut().zip(&ranges).for_each(|(number, range)| *number = range.0);
        }
        Ok(None)
    }
}
