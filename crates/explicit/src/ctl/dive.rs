//! CTL by dives: the local evaluation on a token game, again and again, each time with other manners and efforts.
//! Values that are settled carry over.

use foldhash::HashMap;
use netfold_kernel::StateId;
use netfold_model::{Answer, Budget, Ending, Formula, Limit, Trace, TransitionId};

use super::constants::Inquiry;
use super::local::{Effort, Evaluator, Spot, Terrain, Truth};
use super::plan::{Part, PartId, Path, Plan};
use crate::dive::{Board, Fan, Game, Manner, unknown, verdict};
use crate::stubborn::{Goal, Pilot, Relations, Selector};

/// Between two dives, the markings are forgotten once they take this much, or much for the work done.
const KEPT_BYTES: usize = 8 << 20;

/// The search for constants has one part in this many of the effort of each dive.
const INQUIRY_SHARE: u64 = 3;

/// Decides a CTL formula on one thread, or gives up when the budget ends. The trace is not replayed here.
pub fn ctl(board: &Board, formula: &Formula, seed: u64, budget: &Budget) -> Answer {
    let mut plan = Plan::default();
    let root = plan.add(formula);
    let outermost = plan.outermost(root);
    let relations = board.relations.as_ref();
    let goals: Vec<_> = plan.parts.iter().map(|part| Goal::new(&plan.aim(part)?, relations?)).collect();
    let selectors =
        plan.parts.iter().zip(&goals).map(|(part, goal)| selector(&plan, part, goal.as_ref()?, relations?));
    let propositions = Vec::from_iter(plan.parts.iter().map(|part| match part {
        Part::Proposition(formula) => formula.clone(),
        _ => Formula::Const(false),
    }));
    let terrain = Played {
        game: Game::new(board, &propositions, seed, budget),
        plan: &plan,
        pilot: relations.map(Pilot::new),
        selectors: selectors.collect(),
        goals: &goals,
    };
    Evaluator::new(&plan, terrain).decide(root, &outermost).unwrap_or_else(unknown)
}

/// Stubborn sets for a path whose operands are propositional.
fn selector<'a>(plan: &Plan, part: &Part, goal: &'a Goal, relations: &'a Relations) -> Option<Selector<'a>> {
    let &Part::Path(Path { through, target, endless }) = part else { return None };
    let operands = [plan.proposition(through)?, plan.proposition(target)?];
    if endless {
        // Nothing can be put off for ever, since any cycle ends the search.
        return Selector::for_ltl(relations, &Formula::And(operands.into()));
    }
    let mut selector = plan.is_constant(through, true).then(|| Selector::reaching(relations))?;
    selector.aim_at(vec![goal]);
    Some(selector)
}

/// The graph of a token game. An edge is its transition, and the game has a proposition for each part.
pub(super) struct Played<'a> {
    pub game: Game<'a>,
    plan: &'a Plan,
    pilot: Option<Pilot<'a>>,
    /// For each part.
    goals: &'a [Option<Goal>],
    selectors: Vec<Option<Selector<'a>>>,
}

pub(super) struct Order {
    part: PartId,
    manner: Manner,
    is_stubborn: bool,
}

impl Terrain for Played<'_> {
    const NOTES_EDGES: bool = true;
    type Order = Order;

    fn order(&mut self, part: PartId) -> Order {
        let seeks_cycle = matches!(self.plan.parts[part], Part::Path(Path { endless: true, .. }));
        Order {
            part,
            manner: Manner::draw(&mut self.game, seeks_cycle),
            is_stubborn: self.game.random.bool(),
        }
    }

    fn poll(&mut self) -> Result<(), Limit> {
        self.game.poll()
    }

    fn work(&self) -> u64 {
        self.game.work
    }

    fn satisfies(&mut self, at: Spot, id: PartId, _: &Formula) -> Result<Truth, Limit> {
        self.game.retreat(at.depth);
        self.game.holds(id).map(Some)
    }

    fn fan(&mut self, at: Spot, order: &Order, pending: &mut Vec<u32>) -> Result<Option<(Fan, bool)>, Limit> {
        self.game.retreat(at.depth);
        let selector = self.selectors[order.part].as_mut().filter(|_| order.is_stubborn);
        let fan = match selector.and_then(|selector| selector.select(&mut self.game)) {
            Some(chosen) => Fan::of(chosen.iter().map(|transition| transition.0), pending),
            None => Fan::whole(pending),
        };
        Ok(Some((fan, self.game.is_dead())))
    }

    fn next(
        &mut self,
        at: Spot,
        fan: &mut Fan,
        Order { part, manner, .. }: &Order,
        pending: &mut Vec<u32>,
        would_end: impl Fn(StateId) -> bool,
    ) -> Option<(u32, Option<StateId>)> {
        let game = &mut self.game;
        game.retreat(at.depth);
        let first = fan.is_untried().then(|| {
            manner.look_ahead(game, would_end).or_else(|| {
                let goal = self.goals[*part].as_ref().filter(|_| manner.steers(game))?;
                self.pilot.as_mut()?.suggest(goal, game, manner.salt)
            })
        });
        let transition = manner.next(game, fan, pending, first.flatten())?;
        Some((transition.0, game.find(transition)))
    }

    fn follow(&mut self, from: Spot, edge: u32) -> Result<Spot, Limit> {
        Ok(Spot { state: self.game.fire_at(from.depth, TransitionId(edge))?, depth: from.depth + 1 })
    }
}

impl<'a> Evaluator<'a, Played<'a>> {
    fn decide(&mut self, root: PartId, outermost: &'a [PartId]) -> Result<Answer, Limit> {
        let mut inquiry = Inquiry::new(self.plan, outermost, self.terrain.game.board.ends_dead);
        for effort in self.terrain.game.board.efforts() {
            let game = &mut self.terrain.game;
            game.work += 1;
            game.poll()?;
            let random = &mut game.random;
            self.efforts.fill_with(|| {
                let some = 1 << random.u32(..=effort.ilog2());
                let most = [some, some, effort.div_ceil(4), effort][random.usize(..4)];
                Effort { most, least: (1 << random.u32(..=most.ilog2())) / 2 }
            });
            outermost.iter().for_each(|&part| self.efforts[part] = Effort { most: effort, least: effort });
            if let Some(value) = self.value(root, Spot::INITIAL)? {
                self.terrain.game.retreat(0);
                return Ok(match self.show(root)? {
                    Some(ending) => {
                        verdict(value).with_trace(self.terrain.game.run().collect::<Trace>().ending(ending))
                    }
                    None => verdict(value).because("every marking that bears on it was searched"),
                });
            }
            self.reopen();
            inquiry.advance(self, effort.div_ceil(INQUIRY_SHARE))?;
            self.reopen();
            if self.terrain.game.bytes() > KEPT_BYTES.min(64 * self.terrain.game.work as usize) {
                self.terrain.game.forget();
                self.forget();
            }
        }
        unreachable!("the efforts have no end")
    }

    /// Plays the path that shows the known value of a part in the game's marking, if it has one.
    fn show(&mut self, id: PartId) -> Result<Option<Ending>, Limit> {
        let (plan, start) = (self.plan, self.terrain.game.state());
        let value = self.known(id, start);
        let onward =
            |this: &Self| this.onward[id].get(this.terrain.game.state().0).checked_sub(1).map(TransitionId);
        match &plan.parts[id] {
            _ if self.constants[id].is_some() => Ok(None),
            Part::Not(a) => self.show(*a),
            Part::Junction { parts, .. } => {
                for &part in parts {
                    if self.known(part, start) == value
                        && let Some(ending) = self.show(part)?
                    {
                        return Ok(Some(ending));
                    }
                }
                Ok(None)
            }
            Part::Next(a) if value == Some(true) => {
                let Some(transition) = onward(self) else { return Ok(None) };
                self.terrain.game.fire(transition)?;
                Ok(self.show(*a)?.or(Some(Ending::Stop)))
            }
            Part::Path(path) if value == Some(true) => {
                let mut depths = HashMap::default();
                while let Some(transition) = onward(self) {
                    let game = &mut self.terrain.game;
                    if let Some(depth) = depths.insert(game.state(), game.depth()) {
                        return Ok(Some(Ending::Loop(depth)));
                    }
                    game.fire(transition)?;
                }
                if self.known(path.target, self.terrain.game.state()) == Some(true) {
                    return Ok(self.show(path.target)?.or(Some(Ending::Stop)));
                }
                // Otherwise the rest of the path was forgotten.
                let is_begun = !depths.is_empty();
                Ok(if self.terrain.game.is_dead() {
                    Some(Ending::Dead)
                } else {
                    is_begun.then_some(Ending::Stop)
                })
            }
            _ => Ok(None),
        }
    }
}
