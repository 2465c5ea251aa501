//! LTL by dives: Couvreur's search for an accepting cycle, in the product of a token game with the automaton.
//!
//! A dive steers towards the letters that bring the automaton nearer to acceptance, and then towards those that keep
//! the promises still owed. A narrow one leaves each marking by one transition only, the same in every state of the
//! automaton: it is a walk that follows all the automaton's guesses, and cannot get lost behind a wrong one.

use netfold_kernel::{Space, StateId};
use netfold_model::{Answer, Atom, Budget, Ending, Formula, Limit, Trace, TransitionId};

use super::product::{Node, NodeTable};
use super::propositions::Numbering;
use super::{Automaton, by_halves, translate};
use crate::dive::{Board, Fan, Game, Manner, unknown, verdict};
use crate::partial::{Table, shortest_path};
use crate::stubborn::{Goal, Pilot};

const UNSEEN: u32 = 0;
const FINISHED: u32 = 1;
/// The mark of the first live node. The others follow.
const LIVE: u32 = 2;

/// What is proved about the net by other means.
#[derive(Clone, Copy, Default)]
pub struct Knowledge<'a> {
    /// Whether every run ends in a dead marking.
    pub ends_dead: bool,
    /// True for a propositional formula only if no reachable marking satisfies it.
    pub is_impossible: Option<&'a dyn Fn(&Formula) -> bool>,
}

/// Decides whether an LTL formula holds on every run, on one thread, or gives up when the budget ends. A counterexample
/// is checked by the reference.
pub fn ltl(board: &Board, formula: &Formula, knowledge: &Knowledge, seed: u64, budget: &Budget) -> Answer {
    let mut propositions = Numbering::new();
    let negated = !propositions.abstracted(formula);
    let propositions = propositions.values;
    let automaton = match translate(&negated, propositions.len(), budget) {
        Ok(automaton) => automaton,
        Err(limit) => return by_halves(formula, limit, |half| ltl(board, half, knowledge, seed, budget)),
    };
    let informed = Knowledge { ends_dead: knowledge.ends_dead || board.ends_dead, ..*knowledge };
    let decided = informed.narrow(automaton, &propositions, budget).and_then(|automaton| {
        if automaton.is_empty() {
            return Ok(verdict(true).because("no sequence of possible markings violates it"));
        }
        let refutes = |trace: &Trace| trace.refutes_ltl(board.net(), formula, &[]);
        Diver::new(Game::new(board, &propositions, seed, budget), &automaton, &propositions, &refutes)
            .decide()
    });
    decided.unwrap_or_else(unknown)
}

impl Knowledge<'_> {
    /// Drops the edges that no run takes, and lets only those accept that a run can take for ever.
    fn narrow(
        &self,
        automaton: Automaton,
        propositions: &[Formula],
        budget: &Budget,
    ) -> Result<Automaton, Limit> {
        if !self.ends_dead && self.is_impossible.is_none() {
            return Ok(automaton);
        }
        let is_possible = |literals: &[(usize, bool)], is_final: bool| {
            let literal = |&(at, value): &(usize, bool)| {
                if value { propositions[at].clone() } else { !propositions[at].clone() }
            };
            let mut parts: Vec<_> = literals.iter().map(literal).collect();
            if is_final {
                let when_dead = |part: &Formula| {
                    part.evaluate(&mut |atom| match atom {
                        Atom::Fireable(_) | Atom::Deadlock => Ok(*atom == Atom::Deadlock),
                        _ => Err(()),
                    })
                };
                if parts.iter().any(|part| when_dead(part) == Ok(false)) {
                    return false;
                }
                parts.retain(|part| when_dead(part).is_err());
            }
            let is_plain = parts.is_empty();
            parts.extend(is_final.then_some(Formula::Atom(Atom::Deadlock)));
            is_plain || !self.is_impossible.is_some_and(|is_impossible| is_impossible(&Formula::And(parts)))
        };
        let lasts = |literals: &[(usize, bool)]| !self.ends_dead || is_possible(literals, true);
        automaton.narrowed(|literals| is_possible(literals, false), lasts, budget)
    }
}

/// An edge of the product between two live nodes, by their positions.
#[derive(Clone, Copy)]
struct Link {
    source: u32,
    target: u32,
    /// `None` repeats a dead marking.
    transition: Option<TransitionId>,
    promises: u64,
}

/// A node on the path. Its mode is the automaton's state after it has read the marking.
struct Frame {
    node: Node,
    position: u32,
    depth: usize,
    fan: Fan,
    /// The model's edge that is being followed, and where the automaton's moves along it start.
    edge: (Option<TransitionId>, StateId),
    first_move: usize,
    has_moved: bool,
    /// The promises that were not kept since all last were.
    owed: u64,
}

/// The first node of a component so far.
struct Root {
    position: u32,
    depth: usize,
    first_link: usize,
    /// The promises on all edges within the component, and those of the edge into it.
    common: u64,
    entry: u64,
}

/// The state of one dive.
#[derive(Default)]
struct Stacks {
    letters: Vec<u64>,
    /// For each marking, the first transition that led on from it, plus one.
    exits: Table<u32>,
    marks: NodeTable<u32>,
    live: Vec<Node>,
    roots: Vec<Root>,
    path: Vec<Frame>,
    /// The edges that made each component what it is.
    links: Vec<Link>,
    pending: Vec<u32>,
    moves: Vec<(u32, u64)>,
}

struct Style {
    manner: Manner,
    is_narrow: bool,
    /// Whether the automaton's moves are tried nearest to acceptance first, rather than by chance.
    is_eager: bool,
}

struct Diver<'a> {
    game: Game<'a>,
    automaton: &'a Automaton,
    /// For each proposition, to make it false and true.
    goals: Vec<[Option<Goal>; 2]>,
    pilot: Option<Pilot<'a>>,
    refutes: &'a dyn Fn(&Trace) -> Result<(), String>,
    /// The reference cannot confirm every prefix that the automaton can. It is next asked about one this long.
    least_prefix: usize,
    stacks: Stacks,
}

impl<'a> Diver<'a> {
    fn new(
        game: Game<'a>,
        automaton: &'a Automaton,
        propositions: &[Formula],
        refutes: &'a dyn Fn(&Trace) -> Result<(), String>,
    ) -> Self {
        let relations = game.board.relations.as_ref();
        let goals =
            propositions.iter().map(|a| [&!a.clone(), a].map(|goal| Goal::new(goal, relations?))).collect();
        let pilot = relations.map(Pilot::new);
        Self { game, automaton, goals, pilot, refutes, least_prefix: 0, stacks: Stacks::default() }
    }

    fn decide(&mut self) -> Result<Answer, Limit> {
        for effort in self.game.board.efforts() {
            self.game.forget();
            self.stacks = Stacks::default();
            let manner = Manner::draw(&mut self.game, true);
            let random = &mut self.game.random;
            let style = Style { manner, is_narrow: random.u8(..3) == 0, is_eager: random.u8(..4) != 0 };
            if let Some(answer) = self.dive(&style, self.game.work.saturating_add(effort))? {
                return Ok(answer);
            }
        }
        unreachable!("the efforts have no end")
    }

    fn dive(&mut self, style: &Style, deadline: u64) -> Result<Option<Answer>, Limit> {
        self.read_letter()?;
        self.push_moves(0, Space::INITIAL, style);
        loop {
            self.game.work += 1;
            self.game.poll()?;
            let Stacks { path, moves, .. } = &mut self.stacks;
            if moves.len() > path.last().map_or(0, |frame| frame.first_move) {
                let (mode, promises) = moves.pop().expect("a move is left");
                if let Some(answer) = self.follow(mode, promises)? {
                    return Ok(Some(answer));
                }
            } else if path.is_empty() {
                let reason = format!("no run violates it: {} markings were searched", self.game.count());
                return Ok((!style.is_narrow).then(|| verdict(true).because(reason)));
            } else if self.game.work > deadline {
                return Ok(None);
            } else if !self.take_edge(style)? {
                self.leave();
            }
        }
    }

    /// Notes which propositions hold in the game's marking, which is new.
    fn read_letter(&mut self) -> Result<(), Limit> {
        let mut letter = 0;
        for bit in 0..self.goals.len() {
            letter |= u64::from(self.game.holds(bit)?) << bit;
        }
        self.stacks.letters.push(letter);
        Ok(())
    }

    /// Tells whether the automaton can read the marking.
    fn push_moves(&mut self, mode: u32, state: StateId, style: &Style) -> bool {
        let Stacks { moves, letters, .. } = &mut self.stacks;
        let start = moves.len();
        moves.extend(self.automaton.moves(mode, letters[state.index()]));
        self.game.random.shuffle(&mut moves[start..]);
        if style.is_eager {
            let cost =
                |&(mode, promises): &(u32, u64)| (self.automaton.distance(mode), promises.count_ones());
            moves[start..].sort_by_key(|edge| std::cmp::Reverse(cost(edge)));
        }
        moves.len() > start
    }

    /// Turns to the next edge of the model from the end of the path, if there is one.
    fn take_edge(&mut self, style: &Style) -> Result<bool, Limit> {
        let (game, manner) = (&mut self.game, &style.manner);
        let Stacks { path, pending, marks, exits, letters, .. } = &mut self.stacks;
        let frame = path.last_mut().expect("the path has an end");
        let Node { state, mode } = frame.node;
        if style.is_narrow && frame.has_moved {
            return Ok(false);
        }
        game.retreat(frame.depth);
        if game.is_dead() {
            let is_first = !std::mem::replace(&mut frame.has_moved, true);
            return Ok(is_first && self.push_moves(mode, state, style));
        }
        let first = frame.fan.is_untried().then(|| {
            let exit = exits.get(state.0).checked_sub(1).map(TransitionId);
            let is_live = |state| marks.get(Node { state, mode }) >= LIVE;
            let may_close = self.automaton.distance(mode) == 0;
            exit.or_else(|| may_close.then(|| manner.look_ahead(game, is_live))?).or_else(|| {
                let wish = || self.automaton.wish(mode, letters[state.index()], frame.owed, manner.salt);
                let (proposition, value) = manner.steers(game).then(wish)??;
                let goal = self.goals[proposition][usize::from(value)].as_ref()?;
                self.pilot.as_mut()?.suggest(goal, game, manner.salt)
            })
        });
        let Some(transition) = manner.next(game, &mut frame.fan, pending, first.flatten()) else {
            return Ok(false);
        };
        let target = match game.find(transition) {
            Some(known) => known,
            None => {
                let new = game.fire(transition)?;
                self.read_letter()?;
                new
            }
        };
        if self.push_moves(mode, target, style) {
            let frame = self.stacks.path.last_mut().expect("the path has an end");
            (frame.edge, frame.has_moved) = ((Some(transition), target), true);
            if style.is_narrow {
                *self.stacks.exits.entry(state.0) = transition.0 + 1;
            }
        }
        Ok(true)
    }

    /// Follows a move of the automaton along the present edge, or into the initial marking.
    fn follow(&mut self, mode: u32, promises: u64) -> Result<Option<Answer>, Limit> {
        let Stacks { path, marks, live, roots, links, pending, moves, .. } = &mut self.stacks;
        let (source, depth, (transition, state), owed) =
            path.last().map_or((0, 0, (None, Space::INITIAL), 0), |from| {
                (from.position, from.depth, from.edge, from.owed)
            });
        let node = Node { state, mode };
        match marks.get(node) {
            FINISHED => Ok(None),
            UNSEEN => {
                match transition {
                    Some(transition) => _ = self.game.fire_at(depth, transition)?,
                    None => self.game.retreat(depth),
                }
                let (position, depth) = (live.len() as u32, self.game.depth());
                *marks.entry(node) = LIVE.checked_add(position).ok_or(Limit::Memory)?;
                live.push(node);
                roots.push(Root {
                    position,
                    depth,
                    first_link: links.len(),
                    common: u64::MAX,
                    entry: promises,
                });
                links.push(Link { source, target: position, transition, promises });
                let owed =
                    if owed & promises == 0 || promises == u64::MAX { u64::MAX } else { owed & promises };
                let (fan, first_move, edge) = (Fan::whole(pending), moves.len(), (None, state));
                path.push(Frame { node, position, depth, fan, edge, first_move, has_moved: false, owed });
                Ok(self.automaton.accepts_everything(mode).then(|| self.prefix()).flatten())
            }
            mark => {
                let (target, mut common, count) = (mark - LIVE, promises, roots.len());
                while let Some(root) = roots.pop_if(|root| root.position > target) {
                    common &= root.common & root.entry;
                }
                let is_merged = roots.len() < count;
                let root = roots.last_mut().expect("a live node has a root");
                if is_merged || root.common & !common != 0 {
                    links.push(Link { source, target, transition, promises });
                }
                root.common &= common;
                if root.common == 0 { self.lasso().map(Some) } else { Ok(None) }
            }
        }
    }

    fn leave(&mut self) {
        let Stacks { path, marks, live, roots, links, pending, .. } = &mut self.stacks;
        let Frame { position, fan, .. } = path.pop().expect("the path has an end");
        pending.truncate(fan.start);
        if let Some(root) = roots.pop_if(|root| root.position == position) {
            live.drain(position as usize..).for_each(|node| *marks.entry(node) = FINISHED);
            links.truncate(root.first_link);
        }
    }

    /// The game's run, after which the automaton accepts everything, if the reference agrees.
    fn prefix(&mut self) -> Option<Answer> {
        let depth =
            Some(self.game.depth()).filter(|&depth| depth >= self.least_prefix && !self.game.is_dead())?;
        self.least_prefix = 2 * depth + 1;
        let trace = self.game.run().collect();
        (self.refutes)(&trace).ok()?;
        Some(verdict(false).with_trace(trace).because("every run that starts like this violates it"))
    }

    /// A run to the root of the topmost component, and round it until every promise is kept.
    fn lasso(&mut self) -> Result<Answer, Limit> {
        let &Root { position: entry, depth, first_link, .. } =
            self.stacks.roots.last().expect("it has a root");
        let links = &mut self.stacks.links[first_link + 1..];
        links.sort_unstable_by_key(|link| link.source);
        let mut steps: Vec<_> = self.game.run().take(depth).collect();
        let (mut at, mut common) = (entry, u64::MAX);
        while common != 0 || at != entry {
            let mut seen = Table::default();
            let leg = shortest_path(at, |source, follow| {
                let first = links.partition_point(|link| link.source < source);
                for (nth, link) in
                    (first as u32..).zip(&links[first..]).take_while(|(_, link)| link.source == source)
                {
                    if if common == 0 { link.target == entry } else { common & !link.promises != 0 } {
                        return Some((nth, link.target));
                    }
                    if !std::mem::replace(seen.entry(link.target), true) {
                        follow(nth, link.target);
                    }
                }
                None
            });
            let (edges, end) = leg.expect("the links connect the component");
            for link in edges.iter().map(|edge| links[edge.1 as usize]) {
                steps.extend(link.transition);
                common &= link.promises;
            }
            at = end;
        }
        let (ending, reason) = match steps.len() > depth {
            true => (Ending::Loop(depth), "this endless run violates it"),
            false => (Ending::Dead, "this run into a dead marking violates it"),
        };
        let trace = steps.into_iter().collect::<Trace>().ending(ending);
        (self.refutes)(&trace)
            .map_err(|flaw| Limit::Other(format!("a counterexample failed its check: {flaw}")))?;
        Ok(verdict(false).with_trace(trace).because(reason))
    }
}
