//! Local evaluation of CTL (Vergauwen and Lewi, "A linear local model checking algorithm for CTL", 1993), in three
//! values: a subformula is evaluated only in the states where its value matters, and is open where that needs a
//! state that cannot be expanded.
//!
//! A search for a path keeps its components, so that it settles every state that it visits: when it succeeds, all
//! live states lead to its path, and a component that ends without success fails as a whole.

use netfold_kernel::StateId;
use netfold_model::Limit;

use super::plan::{Part, PartId, Path, Plan};
use crate::partial::{Table, View};

const UNSEEN: u32 = 0;
const FALSE: u32 = 1;
const TRUE: u32 = 2;
const OPEN: u32 = 3;
/// The mark of the first live state. The others follow.
const LIVE: u32 = 4;

/// `None` is open.
pub(super) type Truth = Option<bool>;

fn mark_of(truth: Truth) -> u32 {
    truth.map_or(OPEN, |value| if value { TRUE } else { FALSE })
}

/// The stacks of one search for a path.
#[derive(Default)]
struct Stacks {
    /// The states whose components are not complete.
    live: Vec<StateId>,
    /// For each component so far, its first position in `live`, and whether it leads to something open.
    roots: Vec<(u32, bool)>,
    /// For each state of the path, its position in `live` and where its targets start in `pending`.
    path: Vec<(u32, usize)>,
    pending: Vec<StateId>,
}

pub(super) struct Evaluator<'a> {
    pub plan: &'a Plan,
    pub view: View<'a>,
    marks: Vec<Table<u32>>,
    spare: Vec<Stacks>,
    random: Option<fastrand::Rng>,
}

impl<'a> Evaluator<'a> {
    /// With a seed, edges are tried in a random order, and else in that of the file.
    pub fn new(plan: &'a Plan, view: View<'a>, seed: Option<u64>) -> Self {
        let random = seed.map(fastrand::Rng::with_seed);
        Self { plan, view, marks: vec![Table::default(); plan.parts.len()], spare: Vec::new(), random }
    }

    /// The value of a part as far as it was worked out.
    pub fn known(&self, id: PartId, state: StateId) -> Truth {
        match &self.plan.parts[id] {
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

    pub fn value(&mut self, id: PartId, state: StateId) -> Result<Truth, Limit> {
        let plan = self.plan;
        let truth = match &plan.parts[id] {
            Part::Not(a) => return Ok(self.value(*a, state)?.map(|value| !value)),
            Part::Junction { all, parts } => {
                return self.junction(*all, parts.iter().map(|&part| (part, state)));
            }
            _ if self.marks[id].get(state.0) != UNSEEN => return Ok(self.known(id, state)),
            Part::Proposition(formula) => self.view.satisfies(state, formula)?,
            Part::Next(a) => match self.view.fetch(state)? {
                Some(row) => {
                    let mut stacks = self.spare.pop().unwrap_or_default();
                    stacks.pending.extend(row.targets());
                    let truth = self.junction(false, stacks.pending.drain(..).map(|target| (*a, target)))?;
                    self.spare.push(stacks);
                    truth
                }
                None => None,
            },
            Part::Path(path) => {
                let mut stacks = self.spare.pop().unwrap_or_default();
                if self.search(id, *path, state, &mut stacks)? {
                    stacks.live.drain(..).for_each(|live| *self.marks[id].entry(live.0) = TRUE);
                    stacks.roots.clear();
                    stacks.path.clear();
                    stacks.pending.clear();
                }
                self.spare.push(stacks);
                return Ok(self.known(id, state));
            }
        };
        *self.marks[id].entry(state.0) = mark_of(truth);
        Ok(truth)
    }

    fn junction(
        &mut self,
        all: bool,
        operands: impl Iterator<Item = (PartId, StateId)>,
    ) -> Result<Truth, Limit> {
        let mut result = Some(all);
        for (part, state) in operands {
            match self.value(part, state)? {
                None => result = None,
                Some(value) if value != all => return Ok(Some(value)),
                Some(_) => {}
            }
        }
        Ok(result)
    }

    /// Whether the path was found. If not, every state that was visited has its mark.
    fn search(&mut self, id: PartId, path: Path, start: StateId, stacks: &mut Stacks) -> Result<bool, Limit> {
        let mut next = Some(start);
        loop {
            if let Some(state) = next.take() {
                let mut mark = self.marks[id].get(state.0);
                if mark == UNSEEN {
                    mark = self.enter(path, state, stacks)?;
                    *self.marks[id].entry(state.0) = mark;
                } else if mark >= LIVE && path.endless {
                    return Ok(true);
                }
                match mark {
                    TRUE => return Ok(true),
                    FALSE => {}
                    OPEN => stacks.leads_to_open(true),
                    _ => {
                        while let Some((_, is_open)) = stacks.roots.pop_if(|root| root.0 > mark - LIVE) {
                            stacks.leads_to_open(is_open);
                        }
                    }
                }
            }
            let Some(&(position, first_target)) = stacks.path.last() else { return Ok(false) };
            if stacks.pending.len() > first_target {
                next = stacks.pending.pop();
                continue;
            }
            stacks.path.pop();
            if let Some((_, is_open)) = stacks.roots.pop_if(|root| root.0 == position) {
                for state in stacks.live.drain(position as usize..) {
                    *self.marks[id].entry(state.0) = if is_open { OPEN } else { FALSE };
                }
                stacks.leads_to_open(is_open);
            }
        }
    }

    /// The mark of a state that the search sees for the first time. If it is live, the path now ends in it.
    fn enter(&mut self, path: Path, state: StateId, stacks: &mut Stacks) -> Result<u32, Limit> {
        self.view.poll()?;
        let target = self.value(path.target, state)?;
        if target == Some(true) {
            return Ok(TRUE);
        }
        match self.value(path.through, state)? {
            Some(true) => {}
            Some(false) => return Ok(mark_of(target)),
            None => return Ok(OPEN),
        }
        let Some(row) = self.view.fetch(state)? else { return Ok(OPEN) };
        if path.endless && row.edge_count() == 0 {
            return Ok(TRUE);
        }
        let position = stacks.live.len() as u32;
        stacks.live.push(state);
        stacks.roots.push((position, target.is_none()));
        stacks.path.push((position, stacks.pending.len()));
        stacks.pending.extend(row.targets().rev());
        if let Some(random) = &mut self.random {
            let first = stacks.pending.len() - row.edge_count();
            random.shuffle(&mut stacks.pending[first..]);
        }
        LIVE.checked_add(position).ok_or(Limit::Memory)
    }
}

impl Stacks {
    fn leads_to_open(&mut self, is_open: bool) {
        if let Some(root) = self.roots.last_mut() {
            root.1 |= is_open;
        }
    }
}
