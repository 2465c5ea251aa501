//! The path that explains a CTL verdict: a witness of an `E` that holds, or of an `A` that fails, continued for as
//! long as the subformula at its end has one too.

use foldhash::HashMap;
use netfold_model::{Ending, Formula, Semantics, Step, Tokens, Trace};

use crate::Result;
use crate::forest::{EMPTY, Node};
use crate::reachable::Reachable;
use crate::witness::Walk;

impl Reachable<'_> {
    /// For a formula whose value in the initial marking is `holds`.
    pub fn explain(&mut self, formula: &Formula, holds: bool) -> Result<Option<Trace>> {
        let mut walk = Walk::new(self.net);
        Ok(self.extend(formula, holds, &mut walk)?.then_some(walk.trace))
    }

    /// Adds the path that shows the value of a formula at the walk's end, and tells whether there is one.
    fn extend(&mut self, formula: &Formula, holds: bool, walk: &mut Walk) -> Result<bool> {
        match formula {
            Formula::Not(inner) => self.extend(inner, !holds, walk),
            Formula::And(parts) | Formula::Or(parts) => {
                for part in parts.iter().filter(|part| !part.is_propositional()) {
                    let here = self.only(&walk.end)?;
                    if (self.satisfying(here, part)? != EMPTY) == holds && self.extend(part, holds, walk)? {
                        return Ok(true);
                    }
                }
                Ok(false)
            }
            Formula::Exists(path) if holds => self.follow(path, true, walk).map(|()| true),
            Formula::All(path) if !holds => self.follow(path, false, walk).map(|()| true),
            _ => Ok(false),
        }
    }

    /// Adds a path on which a temporal operator has the value `holds`.
    fn follow(&mut self, path: &Formula, holds: bool, walk: &mut Walk) -> Result<()> {
        let sets = self.operands(path, holds)?;
        let last = match path {
            Formula::Next(a) => {
                let (step, end) = self.steps_into(&walk.end, sets[0])?.swap_remove(0);
                walk.trace.steps.push(step);
                walk.end = end;
                a
            }
            Formula::Finally(a) | Formula::Globally(a) if matches!(path, Formula::Finally(_)) == holds => {
                self.walk_into(self.all, sets[0], walk)?;
                a
            }
            Formula::Until(_, b) if holds => {
                self.walk_into(sets[0], sets[1], walk)?;
                b
            }
            Formula::Until(a, b) => {
                let broken = self.breaking(sets[0], sets[1])?;
                if !self.contains(broken, &walk.end) {
                    return self.stay(sets[1], walk);
                }
                let neither = self.forest.intersection(sets[0], sets[1])?;
                self.walk_into(sets[1], neither, walk)?;
                if self.extend(b, false, walk)? {
                    return Ok(());
                }
                a
            }
            _ => return self.stay(sets[0], walk),
        };
        self.extend(last, holds, walk).map(drop)
    }

    /// Walks on inside a set, until a step can close a loop or the marking is dead.
    fn stay(&mut self, set: Node, walk: &mut Walk) -> Result<()> {
        let lasting = self.staying(set)?;
        let mut visits = HashMap::default();
        walk.trace.ending = loop {
            if let Some(start) = visits.insert(walk.end.clone(), walk.trace.steps.len()) {
                break Ending::Loop(start);
            }
            let onward = self.steps_into(&walk.end, lasting)?.into_iter();
            let Some((step, end)) = onward.min_by_key(|(_, end)| !visits.contains_key(end)) else {
                break Ending::Dead;
            };
            walk.trace.steps.push(step);
            walk.end = end;
        };
        Ok(())
    }

    /// The steps from a marking into a set, each with its successor.
    fn steps_into(&mut self, marking: &Vec<Tokens>, set: Node) -> Result<Vec<(Step, Vec<Tokens>)>> {
        let mut found = Vec::new();
        for step in self.net.steps(marking) {
            self.forest.spend(marking.len())?;
            let mut after = marking.clone();
            if self.net.fire(&mut after, &step).is_ok() && self.contains(set, &after) {
                found.push((step, after));
            }
        }
        Ok(found)
    }
}
