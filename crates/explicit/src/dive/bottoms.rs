//! The bottom components of a graph that is reduced by stubborn sets (Valmari, "Stubborn sets for reduced state space
//! generation", 1989), and liveness by them.
//!
//! Each marking fires a strong stubborn set. Where a component that no edge leaves puts a transition off for ever, its
//! root fires a set around that one too. Then every reachable marking of the net can reach one of these components,
//! and a transition that does not fire in one never fires after it.

use std::ops::ControlFlow;

use netfold_kernel::StateId;
use netfold_model::{Answer, Budget, Ending, Limit, Trace, TransitionId};

use super::{Board, Fan, Game, Manner, unknown, verdict};
use crate::partial::Table;
use crate::stubborn::{Outlook, StrongSets};

const FINISHED: u32 = 1;
/// The mark of the first live state. The others follow.
const LIVE: u32 = 2;

/// The most steps in the runs to all homes.
const MOST_HOME_STEPS: usize = 1 << 20;

/// Whether from every reachable marking a member of each group can fire again, on one thread. If not, the answer has a
/// run, and the members of the groups that are known never to fire after it.
pub fn liveness(board: &Board, groups: &[Vec<TransitionId>], seed: u64, budget: &Budget) -> Answer {
    let (mut search, mut next_look) = (BottomSearch::new(board, seed, budget), 0);
    for effort in board.efforts() {
        let judge = |game: &Game, fires: &dyn Fn(TransitionId) -> bool| refutation(game, groups, fires);
        let ending = search.dive(effort, judge);
        let game = &mut search.game;
        match ending {
            Err(limit) => return unknown(limit),
            Ok(ControlFlow::Break(answer)) => return answer,
            Ok(ControlFlow::Continue(true)) => {
                return verdict(true)
                    .because(format!("it holds in the {} markings that bear on it", game.count()));
            }
            Ok(ControlFlow::Continue(false)) => {}
        }
        // A dive that did not get to the bottom may still have emptied a siphon.
        if let Some(relations) = board.relations.as_ref().filter(|_| game.work >= next_look) {
            next_look = game.work + 4 * search.followed_at.len() as u64;
            let outlook = Outlook::new(relations, game.walker.tokens(), &mut game.random);
            if let ControlFlow::Break(answer) = refutation(game, groups, &|t| outlook.may_fire(t)) {
                return answer;
            }
        }
    }
    unreachable!("the efforts have no end")
}

/// The answer if some group has no member that may fire after the game's run.
fn refutation(
    game: &Game,
    groups: &[Vec<TransitionId>],
    may_fire: &dyn Fn(TransitionId) -> bool,
) -> ControlFlow<Answer> {
    let mut lost = groups.iter().filter(|group| !group.iter().copied().any(may_fire)).peekable();
    if lost.peek().is_none() {
        return ControlFlow::Continue(());
    }
    let ending = if game.is_dead() { Ending::Dead } else { Ending::Stop };
    let answer = verdict(false).with_trace(game.run().collect::<Trace>().ending(ending));
    let answer = answer.because("after this run, these transitions never fire again");
    ControlFlow::Break(Answer { transitions: lost.flatten().copied().collect(), ..answer })
}

/// Reachable markings of which every reachable marking can reach one. All dead markings are among them.
#[derive(Default)]
pub(crate) struct Homes {
    pub runs: Vec<Vec<TransitionId>>,
    pub has_dead: bool,
}

struct Frame {
    fan: Fan,
    /// Its position among the live states, and the least that it leads to.
    position: u32,
    lowest: u32,
    leads_out: bool,
    /// The search's clock when it was entered.
    since: u64,
}

pub(crate) struct BottomSearch<'a> {
    game: Game<'a>,
    sets: Option<StrongSets<'a>>,
    /// For each transition, the clock when an edge of it was last followed.
    followed_at: Vec<u64>,
    clock: u64,
}

impl<'a> BottomSearch<'a> {
    pub fn new(board: &'a Board<'a>, seed: u64, budget: &'a Budget) -> Self {
        let (game, sets) =
            (Game::new(board, &[], seed, budget), board.relations.as_ref().map(StrongSets::new));
        Self { game, sets, followed_at: vec![0; board.net().transitions().len()], clock: 0 }
    }

    /// One dive for a marking of each bottom component.
    pub fn find_homes(&mut self, effort: u64) -> Result<Option<Homes>, Limit> {
        let (mut homes, mut steps) = (Homes::default(), 0);
        let ending = self.dive(effort, |game, _| {
            homes.runs.push(game.run().collect());
            homes.has_dead |= game.is_dead();
            steps += game.depth();
            if steps > MOST_HOME_STEPS { ControlFlow::Break(()) } else { ControlFlow::Continue(()) }
        })?;
        self.game.forget();
        Ok((ending == ControlFlow::Continue(true)).then_some(homes))
    }

    /// Shows each bottom component to `visit`: the game at its root, and which transitions fire in it. Tells whether
    /// the effort was enough for all.
    fn dive<T>(
        &mut self,
        effort: u64,
        mut visit: impl FnMut(&Game, &dyn Fn(TransitionId) -> bool) -> ControlFlow<T>,
    ) -> Result<ControlFlow<T, bool>, Limit> {
        self.game.forget();
        let (manner, deadline) = (Manner::draw(&mut self.game, false), self.game.work.saturating_add(effort));
        let mut sets = self.sets.as_mut().filter(|_| self.game.random.u8(..4) != 0);
        sets.iter_mut().for_each(|sets| sets.vary(&mut self.game.random));
        let (mut marks, mut live) = (Table::default(), Vec::<StateId>::new());
        let (mut path, mut pending) = (Vec::<Frame>::new(), Vec::new());
        let mut is_new = true;
        loop {
            if std::mem::take(&mut is_new) {
                let position = live.len() as u32;
                *marks.entry(self.game.state().0) = LIVE + position;
                live.push(self.game.state());
                let fan = match &mut sets {
                    Some(sets) => Fan::of(sets.smallest(&mut self.game).iter().map(|t| t.0), &mut pending),
                    None => Fan::whole(&pending),
                };
                path.push(Frame { fan, position, lowest: position, leads_out: false, since: self.clock });
            }
            self.game.retreat(path.len() - 1);
            self.game.poll()?;
            let frame = path.last_mut().expect("the path has an end");
            if let Some(transition) = manner.next(&mut self.game, &mut frame.fan, &mut pending, None) {
                self.clock += 1;
                self.followed_at[transition.index()] = self.clock;
                match self.game.find(transition).map(|known| marks.get(known.0)) {
                    Some(FINISHED) => frame.leads_out = true,
                    Some(mark) => frame.lowest = frame.lowest.min(mark - LIVE),
                    None if self.game.work > deadline => return Ok(ControlFlow::Continue(false)),
                    None => is_new = self.game.fire(transition).map(|_| true)?,
                }
                continue;
            }
            let Frame { position, lowest, leads_out, since, .. } = *frame;
            if lowest == position && !leads_out {
                let fires = |transition: TransitionId| self.followed_at[transition.index()] > since;
                let ignored =
                    self.game.walker.fireable().iter().copied().find(|&transition| !fires(transition));
                if let (Some(ignored), Some(sets)) = (ignored, &mut sets) {
                    frame.fan =
                        Fan::of(sets.around(ignored, &mut self.game).iter().map(|t| t.0), &mut pending);
                    continue;
                }
                self.game.work += (self.followed_at.len() + path.len()) as u64 / 16;
                if let ControlFlow::Break(found) = visit(&self.game, &fires) {
                    return Ok(ControlFlow::Break(found));
                }
            }
            if lowest == position {
                live.drain(position as usize..).for_each(|state| *marks.entry(state.0) = FINISHED);
            }
            path.pop();
            let Some(parent) = path.last_mut() else { return Ok(ControlFlow::Continue(true)) };
            parent.lowest = parent.lowest.min(lowest);
            parent.leads_out |= leads_out || lowest == position;
        }
    }
}
