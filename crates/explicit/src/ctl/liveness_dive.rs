//! Liveness by dives, with stubborn sets (Valmari, "Stubborn sets for reduced state space generation", 1989).
//!
//! A dive searches the components of a graph in which each marking fires a strong stubborn set. Where a component that
//! no edge leaves puts a transition off for ever, its root fires a set around that one too. Then a transition is live
//! exactly if it fires in every such component. A dive that does not get that far looks whether its last marking has
//! an emptied siphon.

use netfold_kernel::StateId;
use netfold_model::{Answer, Budget, Ending, Limit, Trace, TransitionId};

use crate::dive::{Board, Fan, Game, Manner, efforts, unknown, verdict};
use crate::partial::Table;
use crate::stubborn::StrongSets;

const FINISHED: u32 = 1;
/// The mark of the first live state. The others follow.
const LIVE: u32 = 2;

/// Whether from every reachable marking a member of each group can fire again, on one thread. If not, the answer has a
/// run, and the members of the groups that are known never to fire after it.
pub fn liveness(board: &Board, groups: &[Vec<TransitionId>], seed: u64, budget: &Budget) -> Answer {
    let mut diver = Diver {
        game: Game::new(board, seed, budget),
        groups,
        sets: board.relations.as_ref().map(StrongSets::new),
        followed_at: vec![0; board.net().transitions().len()],
        clock: 0,
    };
    diver.decide().unwrap_or_else(unknown)
}

struct Frame {
    fan: Fan,
    /// Its position among the live states, and the least that it leads to.
    position: u32,
    lowest: u32,
    leads_out: bool,
    /// The diver's clock when it was entered.
    since: u64,
}

struct Diver<'a> {
    game: Game<'a>,
    groups: &'a [Vec<TransitionId>],
    sets: Option<StrongSets<'a>>,
    /// For each transition, the clock when an edge of it was last followed.
    followed_at: Vec<u64>,
    clock: u64,
}

impl Diver<'_> {
    fn decide(&mut self) -> Result<Answer, Limit> {
        let mut next_look = 0;
        for effort in efforts() {
            self.game.forget();
            if let Some(answer) = self.dive(self.game.work.saturating_add(effort))? {
                return Ok(answer);
            }
            if let Some(relations) =
                self.game.board.relations.as_ref().filter(|_| self.game.work >= next_look)
            {
                next_look = self.game.work + 4 * self.followed_at.len() as u64;
                let may_fire = relations.may_ever_fire(self.game.walker.tokens());
                if let Some(answer) = self.refutation(|transition| may_fire[transition.index()]) {
                    return Ok(answer);
                }
            }
        }
        unreachable!("the efforts have no end")
    }

    fn dive(&mut self, deadline: u64) -> Result<Option<Answer>, Limit> {
        let manner = Manner::draw(&mut self.game, false);
        let is_stubborn = self.game.random.u8(..4) != 0;
        if let Some(sets) = &mut self.sets {
            sets.vary(&mut self.game.random);
        }
        let (mut marks, mut live) = (Table::default(), Vec::<StateId>::new());
        let (mut path, mut pending) = (Vec::<Frame>::new(), Vec::new());
        let mut is_new = true;
        loop {
            if std::mem::take(&mut is_new) {
                let position = live.len() as u32;
                *marks.entry(self.game.state().0) = LIVE + position;
                live.push(self.game.state());
                let fan = match self.sets.as_mut().filter(|_| is_stubborn && !self.game.is_dead()) {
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
                    None if self.game.work > deadline => return Ok(None),
                    None => is_new = self.game.fire(transition).map(|_| true)?,
                }
                continue;
            }
            let Frame { position, lowest, leads_out, since, .. } = *frame;
            if lowest == position && !leads_out {
                let fires = |transition: TransitionId| self.followed_at[transition.index()] > since;
                let ignored =
                    self.game.walker.fireable().iter().copied().find(|&transition| !fires(transition));
                if let (Some(ignored), Some(sets)) = (ignored, &mut self.sets) {
                    frame.fan =
                        Fan::of(sets.around(ignored, &mut self.game).iter().map(|t| t.0), &mut pending);
                    continue;
                }
                self.game.work += self.followed_at.len() as u64 / 16;
                if let Some(answer) = self.refutation(fires) {
                    return Ok(Some(answer));
                }
            }
            if lowest == position {
                live.drain(position as usize..).for_each(|state| *marks.entry(state.0) = FINISHED);
            }
            path.pop();
            let Some(parent) = path.last_mut() else {
                let with = if is_stubborn && self.sets.is_some() { ", with stubborn sets" } else { "" };
                return Ok(Some(
                    verdict(true).because(format!("{} markings were searched{with}", self.game.count())),
                ));
            };
            parent.lowest = parent.lowest.min(lowest);
            parent.leads_out |= leads_out || lowest == position;
        }
    }

    /// The answer if some group has no member that may fire after the game's run.
    fn refutation(&self, may_fire: impl Fn(TransitionId) -> bool) -> Option<Answer> {
        let mut lost = self.groups.iter().filter(|group| !group.iter().copied().any(&may_fire)).peekable();
        lost.peek()?;
        let ending = if self.game.is_dead() { Ending::Dead } else { Ending::Stop };
        let answer = verdict(false).with_trace(self.game.run().collect::<Trace>().ending(ending));
        let answer = answer.because("after this run, these transitions never fire again");
        Some(Answer { transitions: lost.flatten().copied().collect(), ..answer })
    }
}
