//! Nested subformulas that have one value in all reachable markings, which no search of single markings could show on
//! a large net.
//!
//! `EF a` fails everywhere if it fails in the initial marking. It holds everywhere if it holds in each of the
//! [`Homes`], of which a reversible net has just one. Where all runs end, `EG a` fails everywhere if it fails in each.

use netfold_model::{Atom, Limit};

use super::dive::Played;
use super::local::{Effort, Evaluator, Spot, Truth};
use super::plan::{Part, PartId, Path, Plan};
use crate::dive::{BottomSearch, Homes};

/// A part that may be constant.
struct Suspect {
    id: PartId,
    /// The value that the homes can show.
    at_home: bool,
    /// The number of homes that have shown it, unless one did not.
    homes_passed: Option<usize>,
}

/// The search for constants in one formula.
pub(super) struct Inquiry<'a> {
    suspects: Vec<Suspect>,
    outermost: &'a [PartId],
    bottoms: Option<BottomSearch<'a>>,
}

impl<'a> Inquiry<'a> {
    pub fn new(plan: &Plan, outermost: &'a [PartId], ends_dead: bool) -> Self {
        let suspects = plan.parts.iter().enumerate().filter_map(|(id, part)| {
            let &Part::Path(Path { through, target, endless }) = part else { return None };
            let is_suspect = match endless {
                true => ends_dead && plan.is_constant(target, false),
                false => plan.is_constant(through, true) && !outermost.contains(&id),
            };
            is_suspect.then_some(Suspect { id, at_home: !endless, homes_passed: Some(0) })
        });
        Self { suspects: suspects.collect(), outermost, bottoms: None }
    }

    /// Works on each suspect for a share of the effort.
    pub fn advance(&mut self, evaluator: &mut Evaluator<Played<'a>>, effort: u64) -> Result<(), Limit> {
        self.suspects.retain(|suspect| evaluator.constants[suspect.id].is_none());
        let game = &mut evaluator.terrain.game;
        let board = game.board;
        if board.homes.get().is_none() && !self.suspects.is_empty() {
            let bottoms = self
                .bottoms
                .get_or_insert_with(|| BottomSearch::new(board, game.random.u64(..), game.budget));
            if let Some(homes) = bottoms.find_homes(effort)? {
                board.homes.get_or_init(|| homes);
            }
        }
        let share = effort.div_ceil(self.suspects.len().max(1) as u64);
        for suspect in &mut self.suspects {
            let own = Effort { most: share, least: share };
            let usual = std::mem::replace(&mut evaluator.efforts[suspect.id], own);
            evaluator.constants[suspect.id] = suspect.examine(evaluator, board.homes.get(), share)?;
            evaluator.efforts[suspect.id] = usual;
        }
        let is_deadlock_free = board.homes.get().is_some_and(|homes| !homes.has_dead);
        for (id, part) in evaluator.plan.parts.iter().enumerate() {
            // An outermost path that exists is still looked for, since it is the evidence.
            let implied = implied(part, &evaluator.constants, is_deadlock_free);
            let implied = implied.filter(|&value| !(value && self.outermost.contains(&id)));
            evaluator.constants[id] = evaluator.constants[id].or(implied);
        }
        Ok(())
    }
}

impl Suspect {
    fn examine(
        &mut self,
        evaluator: &mut Evaluator<Played>,
        homes: Option<&Homes>,
        effort: u64,
    ) -> Result<Truth, Limit> {
        let deadline = evaluator.terrain.game.work.saturating_add(effort);
        if self.at_home && evaluator.value(self.id, Spot::INITIAL)? == Some(false) {
            return Ok(Some(false));
        }
        while let (Some(homes), Some(passed)) = (homes, self.homes_passed) {
            let game = &mut evaluator.terrain.game;
            let Some(run) = homes.runs.get(passed) else { return Ok(Some(self.at_home)) };
            if game.work + run.len() as u64 > deadline {
                break;
            }
            game.retreat(0);
            run.iter().try_for_each(|&transition| game.fire(transition).map(drop))?;
            let home = Spot { state: game.state(), depth: run.len() };
            let Some(value) = evaluator.value(self.id, home)? else { break };
            self.homes_passed = (value == self.at_home).then_some(passed + 1);
        }
        Ok(None)
    }
}

/// The value that a part has everywhere because its operands do.
fn implied(part: &Part, constants: &[Truth], is_deadlock_free: bool) -> Truth {
    match part {
        Part::Proposition(formula) => {
            let mut never_dead =
                |atom: &Atom| (is_deadlock_free && *atom == Atom::Deadlock).then_some(false).ok_or(());
            formula.evaluate(&mut never_dead).ok()
        }
        Part::Not(a) => constants[*a].map(|value| !value),
        Part::Junction { all, parts } if parts.iter().any(|&part| constants[part] == Some(!all)) => {
            Some(!all)
        }
        Part::Junction { all, parts } => parts.iter().all(|&part| constants[part].is_some()).then_some(*all),
        Part::Next(a) => constants[*a].filter(|&value| !value || is_deadlock_free),
        Part::Path(path) => match (constants[path.through], constants[path.target]) {
            (Some(true), _) if path.endless => Some(true),
            (through, Some(false)) if path.endless => through,
            (_, target) => target,
        },
    }
}
