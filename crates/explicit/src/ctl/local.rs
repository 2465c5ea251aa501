//! Local evaluation of CTL (Vergauwen and Lewi, "A linear local model checking algorithm for CTL", 1993), in three
//! values: a subformula is evaluated only in the states where its value matters, and is open where that needs a
//! state that cannot be expanded, or more effort than it is given. A search goes on past an open operand, so one hard
//! state or conjunct never hides an easy one.
//!
//! A search for a path keeps its components, so that it settles every state that it visits: when it succeeds, all
//! live states lead to its path, and a component that ends without success fails as a whole. That is the "certain
//! zero" of Dalsgaard and others, "A distributed fixed-point algorithm for extended dependency graphs", 2018.

use netfold_kernel::{Space, StateId};
use netfold_model::{Formula, Limit};

use super::plan::{Part, PartId, Path, Plan};
use crate::dive::Fan;
use crate::partial::Table;

const UNSEEN: u32 = 0;
const FALSE: u32 = 1;
const TRUE: u32 = 2;
/// The mark of an open value in the first attempt. Each later attempt has the next, up to [`LIVE`].
const FIRST_OPEN: u32 = 3;
/// The mark of the first live state. The others follow.
const LIVE: u32 = 1 << 28;

/// `None` is open.
pub(super) type Truth = Option<bool>;

/// A state, and the length of the run by which the terrain came to it.
#[derive(Clone, Copy)]
pub(super) struct Spot {
    pub state: StateId,
    pub depth: usize,
}

impl Spot {
    pub const INITIAL: Self = Self { state: Space::INITIAL, depth: 0 };
}

/// A graph that is seen depth-first: each spot that is passed in lies on the run to the latest one. What the number of
/// an edge means is up to the terrain.
pub(super) trait Terrain {
    /// Whether the evaluator should note the edges of the paths that it finds.
    const NOTES_EDGES: bool;

    /// How one search orders its edges.
    type Order;

    fn order(&mut self, id: PartId) -> Self::Order;

    /// Looks at the budget if that is due. Following an edge does so too.
    fn poll(&mut self) -> Result<(), Limit> {
        Ok(())
    }

    /// The work done so far.
    fn work(&self) -> u64;

    /// The value of a part that is this proposition.
    fn satisfies(&mut self, at: Spot, id: PartId, formula: &Formula) -> Result<Truth, Limit>;

    /// The edges that a search needs, and whether the state has none at all. `None` if it cannot be expanded.
    fn fan(
        &mut self,
        at: Spot,
        order: &Self::Order,
        pending: &mut Vec<u32>,
    ) -> Result<Option<(Fan, bool)>, Limit>;

    /// Takes an edge from a fan, with its target if that has a number. Targets that `would_end` the search are best.
    fn next(
        &mut self,
        at: Spot,
        fan: &mut Fan,
        order: &Self::Order,
        pending: &mut Vec<u32>,
        would_end: impl Fn(StateId) -> bool,
    ) -> Option<(u32, Option<StateId>)>;

    fn follow(&mut self, from: Spot, edge: u32) -> Result<Spot, Limit>;
}

/// The work that one evaluation of a temporal operator may take. It shrinks when it was not enough, so that the
/// search around it gets on, and grows with what successes have needed.
#[derive(Clone, Copy)]
pub(super) struct Effort {
    pub most: u64,
    pub least: u64,
}

/// A state on the path of a search.
struct Frame {
    spot: Spot,
    fan: Fan,
    /// The edge that was followed last.
    edge: u32,
    /// Its position among the live states, and the least that it leads to.
    position: u32,
    lowest: u32,
    leads_to_open: bool,
}

/// The stacks of one search for a path.
#[derive(Default)]
struct Stacks {
    /// The states whose components are not complete.
    live: Vec<StateId>,
    path: Vec<Frame>,
}

pub(super) struct Evaluator<'a, T> {
    pub plan: &'a Plan,
    pub terrain: T,
    /// For each part.
    pub efforts: Vec<Effort>,
    /// For each part, the value that it is known to have in every reachable state.
    pub constants: Vec<Truth>,
    /// For each part and each state where its path exists, the next edge plus one; 0 where the path ends.
    pub onward: Vec<Table<u32>>,
    marks: Vec<Table<u32>>,
    open: u32,
    /// The work at which the innermost search gives up.
    deadline: u64,
    pending: Vec<u32>,
    spare: Vec<Stacks>,
}

impl<'a, T: Terrain> Evaluator<'a, T> {
    /// Efforts have no limit at first.
    pub fn new(plan: &'a Plan, terrain: T) -> Self {
        let (marks, onward) =
            (vec![Table::default(); plan.parts.len()], vec![Table::default(); plan.parts.len()]);
        let efforts = vec![Effort { most: u64::MAX, least: u64::MAX }; plan.parts.len()];
        let (constants, (pending, spare)) = (vec![None; plan.parts.len()], Default::default());
        Self {
            plan,
            terrain,
            efforts,
            constants,
            onward,
            marks,
            open: FIRST_OPEN,
            deadline: u64::MAX,
            pending,
            spare,
        }
    }

    /// Lets the open values be tried again.
    pub fn reopen(&mut self) {
        self.open += 1;
        if self.open == LIVE {
            self.forget();
        }
    }

    /// Keeps only the values that are known in the initial state.
    pub fn forget(&mut self) {
        for marks in &mut self.marks {
            let initial = std::mem::take(marks).get(Space::INITIAL.0);
            if initial < FIRST_OPEN {
                *marks.entry(Space::INITIAL.0) = initial;
            }
        }
        self.onward.fill(Table::default());
        self.spare.clear();
        self.open = FIRST_OPEN;
    }

    /// The value of a part as far as it was worked out.
    pub fn known(&self, id: PartId, state: StateId) -> Truth {
        match &self.plan.parts[id] {
            _ if self.constants[id].is_some() => self.constants[id],
            Part::Not(a) => self.known(*a, state).map(|value| !value),
            Part::Junction { all, parts } => {
                let mut values = parts.iter().map(|&part| self.known(part, state));
                let is_decided = values.clone().any(|value| value == Some(!all));
                if is_decided { Some(!all) } else { values.all(|value| value.is_some()).then_some(*all) }
            }
            _ => Some(self.marks[id].get(state.0))
                .filter(|&mark| mark == TRUE || mark == FALSE)
                .map(|m| m == TRUE),
        }
    }

    /// What was open in an earlier attempt is unseen.
    #[inline]
    fn mark(&self, id: PartId, state: StateId) -> u32 {
        let mark = self.marks[id].get(state.0);
        if (FIRST_OPEN..self.open).contains(&mark) { UNSEEN } else { mark }
    }

    fn mark_of(&self, truth: Truth) -> u32 {
        truth.map_or(self.open, |value| if value { TRUE } else { FALSE })
    }

    pub fn value(&mut self, id: PartId, at: Spot) -> Result<Truth, Limit> {
        let plan = self.plan;
        let truth = match &plan.parts[id] {
            _ if self.constants[id].is_some() => return Ok(self.constants[id]),
            Part::Not(a) => return Ok(self.value(*a, at)?.map(|value| !value)),
            Part::Junction { all, parts } => {
                let mut result = Some(*all);
                for &part in parts {
                    match self.value(part, at)? {
                        None => result = None,
                        Some(value) if value != *all => return Ok(Some(value)),
                        Some(_) => {}
                    }
                }
                return Ok(result);
            }
            _ if self.mark(id, at.state) != UNSEEN => return Ok(self.known(id, at.state)),
            Part::Proposition(formula) => self.terrain.satisfies(at, id, formula)?,
            Part::Next(a) => self.with_effort(id, |this| this.some_successor(id, *a, at))?,
            Part::Path(path) => self.with_effort(id, |this| this.some_path(id, *path, at))?,
        };
        *self.marks[id].entry(at.state.0) = self.mark_of(truth);
        Ok(truth)
    }

    fn with_effort(
        &mut self,
        id: PartId,
        search: impl FnOnce(&mut Self) -> Result<Truth, Limit>,
    ) -> Result<Truth, Limit> {
        let (outer, start, pending) = (self.deadline, self.terrain.work(), self.pending.len());
        self.deadline = outer.min(start.saturating_add(self.efforts[id].most));
        let truth = search(self)?;
        self.deadline = outer;
        self.pending.truncate(pending);
        let Effort { most, least } = &mut self.efforts[id];
        *most = match truth {
            Some(_) => (*most).max(4 * (self.terrain.work() - start)),
            None => (*most / 4).max(*least),
        };
        Ok(truth)
    }

    fn is_spent(&self) -> bool {
        self.terrain.work() >= self.deadline
    }

    fn some_successor(&mut self, id: PartId, operand: PartId, at: Spot) -> Result<Truth, Limit> {
        let order = self.terrain.order(id);
        let Some((mut fan, _)) = self.terrain.fan(at, &order, &mut self.pending)? else { return Ok(None) };
        let mut result = Some(false);
        while let Some((edge, target)) = self.terrain.next(at, &mut fan, &order, &mut self.pending, |_| false)
        {
            let truth = match target.and_then(|target| self.known(operand, target)) {
                None if self.is_spent() => return Ok(None),
                None => self.terrain.follow(at, edge).and_then(|next| self.value(operand, next))?,
                known => known,
            };
            if truth == Some(true) {
                self.note(id, at.state, edge);
                return Ok(truth);
            }
            result = truth.and(result);
        }
        Ok(result)
    }

    #[inline]
    fn note(&mut self, id: PartId, state: StateId, edge: u32) {
        if T::NOTES_EDGES {
            *self.onward[id].entry(state.0) = edge + 1;
        }
    }

    fn some_path(&mut self, id: PartId, path: Path, start: Spot) -> Result<Truth, Limit> {
        let mut stacks = self.spare.pop().unwrap_or_default();
        let is_found = self.search(id, path, start, &mut stacks)?;
        for frame in stacks.path.drain(..).filter(|_| is_found) {
            self.note(id, frame.spot.state, frame.edge);
        }
        for live in stacks.live.drain(..) {
            *self.marks[id].entry(live.0) = if is_found { TRUE } else { UNSEEN };
        }
        self.spare.push(stacks);
        Ok(self.known(id, start.state))
    }

    /// Whether the path was found. If not, and states are still live, the effort is spent.
    fn search(&mut self, id: PartId, path: Path, start: Spot, stacks: &mut Stacks) -> Result<bool, Limit> {
        let order = self.terrain.order(id);
        if self.enter(id, path, start, &order, stacks)? == TRUE {
            return Ok(true);
        }
        let ends_search = |mark| mark == TRUE || (path.endless && mark >= LIVE);
        while let Some(frame) = stacks.path.last_mut() {
            self.terrain.poll()?;
            let would_end = |state: StateId| ends_search(self.marks[id].get(state.0));
            let next = self.terrain.next(frame.spot, &mut frame.fan, &order, &mut self.pending, would_end);
            let (lowest, is_open) = if let Some((edge, target)) = next {
                frame.edge = edge;
                let mut mark = target.map_or(UNSEEN, |target| self.mark(id, target));
                if mark == UNSEEN {
                    if self.is_spent() {
                        break;
                    }
                    let next = self.terrain.follow(frame.spot, edge)?;
                    mark = self.enter(id, path, next, &order, stacks)?;
                    if mark >= LIVE {
                        continue;
                    }
                }
                if ends_search(mark) {
                    return Ok(true);
                }
                (mark.checked_sub(LIVE).unwrap_or(u32::MAX), mark == self.open)
            } else {
                let Frame { position, lowest, leads_to_open, .. } = *frame;
                stacks.path.pop();
                if lowest == position {
                    let mark = if leads_to_open { self.open } else { FALSE };
                    stacks
                        .live
                        .drain(position as usize..)
                        .for_each(|live| *self.marks[id].entry(live.0) = mark);
                }
                (lowest, leads_to_open)
            };
            if let Some(frame) = stacks.path.last_mut() {
                frame.leads_to_open |= is_open;
                // These edges lead from every live state to the path, without a cycle.
                if lowest < frame.lowest {
                    frame.lowest = lowest;
                    self.note(id, frame.spot.state, frame.edge);
                }
            }
        }
        Ok(false)
    }

    /// Marks a state that the search sees for the first time. If it is live, the path now ends in it.
    fn enter(
        &mut self,
        id: PartId,
        path: Path,
        at: Spot,
        order: &T::Order,
        stacks: &mut Stacks,
    ) -> Result<u32, Limit> {
        let target = self.value(path.target, at)?;
        let through = if target == Some(true) { None } else { self.value(path.through, at)? };
        let fan = if through == Some(true) { self.terrain.fan(at, order, &mut self.pending)? } else { None };
        let mark = match fan {
            Some((_, true)) if path.endless => TRUE,
            Some((fan, _)) => {
                let position = u32::try_from(stacks.live.len()).map_err(|_| Limit::Memory)?;
                let leads_to_open = target.is_none();
                stacks.live.push(at.state);
                stacks.path.push(Frame { spot: at, fan, edge: 0, position, lowest: position, leads_to_open });
                LIVE.checked_add(position).ok_or(Limit::Memory)?
            }
            None if target == Some(true) || through == Some(false) => self.mark_of(target),
            None => self.open,
        };
        if T::NOTES_EDGES && mark == TRUE {
            *self.onward[id].entry(at.state.0) = 0;
        }
        *self.marks[id].entry(at.state.0) = mark;
        Ok(mark)
    }
}
