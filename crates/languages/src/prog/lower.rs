//! The net of a program: a control place for each position, a data place for each cell, and a transition for
//! each way in which a statement goes on.
//!
//! Store buffers follow Owens, Sarkar and Sewell's x86-TSO. Non-volatile memory is a second place for each
//! variable, to which the variable may be copied at any time, and is by `flush`: so it can hold exactly the
//! values that the variable has had since its last flush.

use std::collections::BTreeSet;

use netfold_model::typed::{
    Bag, BagOp, Compare, Component, Discipline, Expr, Flow, Kind, Leaf, LocalId, Multiset, Node, Op, Place,
    Transition, Type, TypedNet, Value,
};
use netfold_model::{Name, PlaceId};

use super::draft::Draft;
use super::numbers::{self, Guarded, all, any, cast, compare, fits, integer, not, select};
use super::{Action, Program, Term};

/// The way of a statement that fails.
pub const FAILING: usize = usize::MAX;

/// A condensed transition has at most so many statements and nodes in a value, and a position so many
/// transitions that are worth extending.
const MAX_FUSED: usize = 16;
const MAX_NODES: usize = 48;
const MAX_PATHS: usize = 24;

/// Where a store goes.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Storage {
    /// To memory.
    #[default]
    Direct,
    /// To the thread's buffer, which holds this many.
    Buffered(usize),
    /// To memory, and in time to a durable medium.
    Durable,
}

/// Which net is made.
#[derive(Clone, Copy, Debug, Default)]
pub struct Lowering {
    /// Where a store goes.
    pub storage: Storage,
    /// Whether a statement shares its transition with the local ones after it, and registers that will not be
    /// used again get their initial values. That keeps failures, deadlocks, outcomes and the final condition.
    pub is_condensed: bool,
    /// Whether a store that waits for room in its buffer is a transition, which changes nothing.
    pub shows_waiting: bool,
}

/// A step of a program.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Move {
    /// A statement is executed.
    Execute {
        /// The thread.
        thread: usize,
        /// The statement's position.
        position: usize,
        /// Which of its targets follows, or [`FAILING`].
        way: usize,
    },
    /// The oldest entry in the buffer of a thread, which is for a variable, goes to memory.
    Drain(usize, usize),
    /// A variable goes to the durable medium.
    Persist(usize),
    /// A store finds its buffer full.
    Wait,
}

/// A program's net. The first places are the cells, in order.
#[derive(Clone, Debug)]
pub struct Lowered {
    /// The net.
    pub net: TypedNet,
    /// What each transition does: one move, unless the net is condensed.
    pub moves: Vec<Vec<Move>>,
    /// The control place of each position of each thread.
    pub control: Vec<Vec<PlaceId>>,
    /// The store buffer of each thread that has one. An entry is a variable and a value.
    pub buffers: Vec<Option<PlaceId>>,
    /// The durable copy of each cell that has one.
    pub durable: Vec<Option<PlaceId>>,
}

fn one(value: Value) -> Multiset {
    Multiset::new([(value, 1)]).expect("one token is not too many")
}

fn control_token() -> Expr {
    Expr::constant(Type::composite(Kind::Struct(Vec::new())), Value::from_iter([]))
}

impl Program {
    /// Makes the program's net.
    pub fn lower(&self, lowering: Lowering) -> Lowered {
        let mut places = Vec::new();
        let mut add = |name: String, ty, initial| {
            places.push(Place::new(Name::labelled(name, ""), ty, initial));
            PlaceId::new(places.len() - 1)
        };
        for cell in &self.cells {
            add(cell.name.clone(), self.type_of(cell), one(Value::Int(cell.initial)));
        }
        let (mut control, mut buffers) = (Vec::new(), Vec::new());
        for (number, thread) in self.threads.iter().enumerate() {
            let positions = (0..=thread.fail()).map(|position| {
                let initial = if position == 0 { one(Value::from_iter([])) } else { Multiset::default() };
                add(
                    format!("{}@{}", thread.name, thread.position_name(position)),
                    control_token().ty,
                    initial,
                )
            });
            control.push(positions.collect());
            let buffer = self.buffer_type(number, lowering.storage);
            buffers.push(
                buffer.map(|ty| add(format!("buffer({})", thread.name), ty, one(Value::from_iter([])))),
            );
        }
        let mut durable = vec![None; self.cells.len()];
        for variable in self.variables().filter(|_| lowering.storage == Storage::Durable) {
            let cell = &self.cells[variable];
            let name = format!("durable({})", cell.name);
            durable[variable] = Some(add(name, self.type_of(cell), one(Value::Int(cell.initial))));
        }
        let net =
            TypedNet { name: self.name.clone(), places, sources: self.sources.clone(), ..Default::default() };
        let mut lowered = Lowered { net, moves: Vec::new(), control, buffers, durable };
        let builder = Builder { program: self, lowering, lowered: &lowered };
        (lowered.net.transitions, lowered.moves) = builder.transitions().into_iter().unzip();
        lowered
    }

    fn stored_variables(&self, thread: usize) -> BTreeSet<usize> {
        let accesses =
            self.threads[thread].statements.iter().filter_map(|statement| statement.action.access());
        accesses.filter(|access| access.is_store).map(|access| access.location).collect()
    }

    fn buffer_type(&self, thread: usize, storage: Storage) -> Option<Type> {
        let Storage::Buffered(most) = storage else { return None };
        let stored = self.stored_variables(thread);
        let ranges = stored.iter().map(|&variable| self.cells[variable].range);
        let (low, high) = ranges.reduce(|a, b| (a.0.min(b.0), a.1.max(b.1)))?;
        let names = stored.iter().map(|&variable| self.cells[variable].name.clone()).zip(0..).collect();
        let components = [
            Component {
                name: "variable".into(),
                ty: Type::leaf(Leaf::Enum(names), 0, stored.len() as i64 - 1),
            },
            Component { name: "value".into(), ty: Type::leaf(Leaf::Int, low, high) },
        ];
        let capacity =
            (1..most).find(|&size| !self.threads[thread].may_store_more_than(size)).unwrap_or(most);
        let item = Type::composite(Kind::Struct(components.into()));
        Some(Type::composite(Kind::Buffer { item, capacity, discipline: Discipline::Queue }))
    }
}

impl Lowered {
    /// Whether a term is true, as a test of a marking. It is not while a cell that it mentions has no token.
    pub fn test(&self, term: &Term) -> Expr {
        let held = |place: PlaceId| Bag::new(self.net.place(place).ty.clone(), BagOp::Place(place));
        let is_filled = |bag: Bag| {
            let nothing = Bag::new(bag.ty.clone(), BagOp::Const(Multiset::default()));
            not(Expr::new(Type::bool(), Op::Subset(bag, nothing)))
        };
        let guarded = numbers::lower(term, &mut |leaf| match *leaf {
            Term::At(thread, position) => is_filled(held(self.control[thread][position])),
            _ => Expr::new(
                self.net.places[leaf.cells()[0]].ty.clone(),
                Op::Local(LocalId::new(leaf.cells()[0] + 1)),
            ),
        });
        let innermost = Bag::token(Expr::truth(true)).times(guarded.holds());
        is_filled(term.cells().into_iter().fold(innermost, |body, cell| {
            let (value, count) = (LocalId::new(cell + 1), LocalId::new(0));
            Bag::new(Type::bool(), BagOp::ForEach { source: held(PlaceId::new(cell)), value, count, body })
        }))
    }
}

/// The token of a store buffer.
struct Buffer {
    place: PlaceId,
    token: Expr,
    capacity: usize,
}

impl Buffer {
    fn length(&self) -> Expr {
        Expr::new(Type::unsigned(), Op::Length(self.token.clone()))
    }

    fn is_longer_than(&self, length: usize) -> Expr {
        compare(Compare::Gt, self.length(), Expr::unsigned(length as u32))
    }

    fn field(&self, entry: usize, field: usize) -> Expr {
        let item = self.token.ty.part(0);
        let entry = Expr::new(item.clone(), Op::Item(self.token.clone(), Expr::unsigned(entry as u32)));
        Expr::new(item.part(field).clone(), Op::Field(entry, field))
    }

    /// Whether there is such an entry, and it is for the variable with this tag.
    fn has(&self, entry: usize, tag: usize) -> Expr {
        all([self.is_longer_than(entry), compare(Compare::Eq, self.field(entry, 0), integer(tag as i64))])
    }

    fn with(&self, tag: usize, value: Expr) -> Expr {
        let item = self.token.ty.part(0);
        let fields = vec![cast(integer(tag as i64), item.part(0)), cast(value, item.part(1))];
        let entry = Expr::new(item.clone(), Op::Make(fields));
        Expr::new(self.token.ty.clone(), Op::Insert(self.token.clone(), self.length(), entry))
    }
}

struct Builder<'a> {
    program: &'a Program,
    lowering: Lowering,
    lowered: &'a Lowered,
}

type Made = Vec<(Transition, Vec<Move>)>;

impl<'a> Builder<'a> {
    fn draft(&self) -> Draft<'a> {
        Draft::new(&self.lowered.net.places)
    }

    fn ty(&self, cell: usize) -> &'a Type {
        &self.lowered.net.places[cell].ty
    }

    fn transitions(&self) -> Made {
        let mut made = Vec::new();
        for (number, thread) in self.program.threads.iter().enumerate() {
            let live = self.lowering.is_condensed.then(|| self.program.live_registers(number));
            let mut is_reached = vec![live.is_none(); thread.end()];
            let mut pending: Vec<_> =
                (0..thread.end()).rev().filter(|&at| live.is_none() || at == 0).collect();
            is_reached.iter_mut().take(1).for_each(|first| *first = true);
            while let Some(position) = pending.pop() {
                for (mut draft, target) in self.paths(number, position) {
                    if is_reached.get_mut(target).is_some_and(|seen| !std::mem::replace(seen, true)) {
                        pending.push(target);
                    }
                    if let Some(live) = &live {
                        self.forget(&mut draft, &live[position], &live[target]);
                    }
                    made.push(self.statement_transition(draft, number, position, target));
                }
            }
            self.add_drains(number, &mut made);
        }
        for (variable, &copy) in self.lowered.durable.iter().enumerate() {
            let (Some(copy), mut draft) = (copy, self.draft()) else { continue };
            let (value, old) = (draft.read(PlaceId::new(variable)), draft.read(copy));
            draft.require(compare(Compare::Ne, value.clone(), old));
            draft.write(copy, value);
            let name = Name::labelled(format!("persist({})", self.program.cells[variable].name), "");
            made.push((
                draft.finish(Transition { name, ..Transition::default() }),
                vec![Move::Persist(variable)],
            ));
        }
        made
    }

    /// Keeps every register that is not live at its initial value.
    fn forget(&self, draft: &mut Draft<'_>, before: &BTreeSet<usize>, after: &BTreeSet<usize>) {
        let is_register = |cell: usize| matches!(self.program.cells.get(cell), Some(c) if matches!(c.kind, super::CellKind::Register(_)));
        draft.written.retain(|place, _| !is_register(place.index()) || after.contains(&place.index()));
        for &dead in before.difference(after) {
            draft.write(PlaceId::new(dead), integer(self.program.cells[dead].initial));
        }
    }

    fn statement_transition(
        &self,
        draft: Draft<'_>,
        thread: usize,
        from: usize,
        to: usize,
    ) -> (Transition, Vec<Move>) {
        let (moves, code) = (draft.moves.clone(), &self.program.threads[thread]);
        let statement = &code.statements[from];
        let way = match moves[0] {
            Move::Execute { way: FAILING, .. } => ".fail".to_owned(),
            Move::Execute { way, .. } if matches!(statement.action, Action::Test(_)) => {
                format!(".{}", way == 0)
            }
            Move::Execute { way, .. } if statement.targets.len() > 1 => {
                format!(".{}", code.position_name(statement.targets[way]))
            }
            Move::Execute { .. } => String::new(),
            _ => ".wait".to_owned(),
        };
        let outcome = way.strip_prefix('.').map(|way| format!(" [{way}]")).unwrap_or_default();
        let label = format!("{}:{} {}{outcome}", code.name, statement.line, statement.text);
        let arc = |at: usize| {
            vec![Flow { place: self.lowered.control[thread][at], tokens: Bag::token(control_token()) }]
        };
        let transition = Transition {
            name: Name::labelled(format!("{}.{}{way}", code.name, code.position_name(from)), &label),
            inputs: arc(from),
            outputs: arc(to),
            span: statement.span,
            ..Transition::default()
        };
        (draft.finish(transition), moves)
    }

    /// The transitions out of a position, each with the position that it leads to.
    fn paths(&self, thread: usize, position: usize) -> Vec<(Draft<'a>, usize)> {
        let mut paths = self.ways(self.draft(), thread, position);
        let mut at = 0;
        while self.lowering.is_condensed && at < paths.len() && paths.len() < MAX_PATHS {
            if self.goes_on(&paths[at].0, thread, paths[at].1) {
                let (draft, target) = paths.remove(at);
                paths.extend(self.ways(draft, thread, target));
            } else {
                at += 1;
            }
        }
        paths
    }

    /// Whether the statement at a position joins a condensed transition: it must be invisible to the other
    /// threads, and never wait.
    fn goes_on(&self, draft: &Draft<'_>, thread: usize, position: usize) -> bool {
        let is_local = match self.program.threads[thread].statements.get(position).map(|next| &next.action) {
            Some(Action::Assign(..) | Action::Jump | Action::Test(_) | Action::Assert(_)) => true,
            Some(Action::Fence) => self.lowered.buffers[thread].is_none(),
            Some(Action::Flush(variable)) => self.lowered.durable[*variable].is_none(),
            _ => false,
        };
        let is_repeated = |made: &Move| matches!(*made, Move::Execute { position: at, .. } if at == position);
        is_local
            && draft.moves.len() < MAX_FUSED
            && !draft.moves.iter().any(is_repeated)
            && draft.written.values().all(|value| Node::Expr(value).descendants().nth(MAX_NODES).is_none())
    }

    fn buffer(&self, draft: &mut Draft<'_>, thread: usize) -> Option<Buffer> {
        let place = self.lowered.buffers[thread]?;
        let Kind::Buffer { capacity, .. } = *self.lowered.net.place(place).ty.kind() else { return None };
        Some(Buffer { place, token: draft.read(place), capacity })
    }

    /// The number by which a thread's buffer knows a variable.
    fn tag(&self, thread: usize, variable: usize) -> Option<usize> {
        let buffer = self.lowered.net.place(self.lowered.buffers[thread]?);
        let Kind::Leaf(Leaf::Enum(names)) = buffer.ty.part(0).part(0).kind() else { return None };
        names.iter().position(|(name, _)| *name == self.program.cells[variable].name)
    }

    /// The value of a variable as a thread sees it: its newest entry in the buffer, or else memory.
    fn visible(&self, draft: &mut Draft<'_>, thread: usize, variable: usize) -> Expr {
        let memory = draft.read(PlaceId::new(variable));
        let Some(tag) = self.tag(thread, variable) else { return memory };
        let Some(buffer) = self.buffer(draft, thread) else { return memory };
        (0..buffer.capacity).fold(memory, |older, entry| {
            select(buffer.has(entry, tag), cast(buffer.field(entry, 1), self.ty(variable)), older)
        })
    }

    /// Executes one more statement, in each way that is possible.
    fn ways(&self, mut draft: Draft<'a>, thread: usize, position: usize) -> Vec<(Draft<'a>, usize)> {
        let (code, place) = (&self.program.threads[thread], PlaceId::new);
        let statement = &code.statements[position];
        let is_barrier =
            matches!(statement.action, Action::Fence | Action::Cas(..) | Action::Lock(_) | Action::Unlock(_));
        if is_barrier && let Some(buffer) = self.buffer(&mut draft, thread) {
            draft.require(not(buffer.is_longer_than(0)));
        }
        let owner = |mutex, owner: usize| cast(integer(owner as i64), self.ty(mutex));
        let (mut succeeds, mut writes, mut waiting) = (Expr::truth(true), Vec::new(), None);
        let mut gates = vec![Expr::truth(true); statement.targets.len()];
        match &statement.action {
            Action::Assign(register, term) => {
                let value = draft.evaluate(term);
                succeeds = value.fits(self.ty(*register));
                writes.push((place(*register), value.value));
            }
            &Action::Load(register, variable) => {
                let value = self.visible(&mut draft, thread, variable);
                succeeds = fits(&value, self.ty(register));
                writes.push((place(register), value));
            }
            Action::Store(variable, term) => {
                let value = draft.evaluate(term);
                succeeds = value.fits(self.ty(*variable));
                match self.buffer(&mut draft, thread).zip(self.tag(thread, *variable)) {
                    Some((buffer, tag)) => {
                        let is_full = buffer.is_longer_than(buffer.capacity - 1);
                        waiting = Some(is_full.clone()).filter(|_| self.lowering.shows_waiting);
                        gates[0] = not(is_full);
                        writes.push((buffer.place, buffer.with(tag, value.value)));
                    }
                    None => writes.push((place(*variable), value.value)),
                }
            }
            Action::Cas(register, variable, expected, new) => {
                let (old, ty) = (draft.read(place(*variable)), self.ty(*variable));
                let (expected, new) = (draft.evaluate(expected), draft.evaluate(new));
                let hits = compare(Compare::Eq, old.clone(), expected.value);
                let has_room = any([not(hits.clone()), fits(&new.value, ty)]);
                succeeds =
                    all([expected.is_defined, new.is_defined, fits(&old, self.ty(*register)), has_room]);
                writes.push((place(*variable), select(hits, cast(new.value, ty), old.clone())));
                writes.push((place(*register), old));
            }
            &Action::Lock(mutex) => {
                gates[0] = compare(Compare::Eq, draft.read(place(mutex)), owner(mutex, 0));
                writes.push((place(mutex), owner(mutex, thread + 1)));
            }
            &Action::Unlock(mutex) => {
                succeeds = compare(Compare::Eq, draft.read(place(mutex)), owner(mutex, thread + 1));
                writes.push((place(mutex), owner(mutex, 0)));
            }
            &Action::Flush(variable) => {
                writes.extend(self.lowered.durable[variable].map(|copy| (copy, draft.read(place(variable)))));
            }
            Action::Fence | Action::Jump => {}
            Action::Assert(term) => succeeds = draft.evaluate(term).holds(),
            Action::Test(term) | Action::Assume(term) => {
                let Guarded { value, is_defined } = draft.evaluate(term);
                let truth = numbers::is_true(value);
                (succeeds, gates) = (is_defined, vec![truth.clone(), not(truth)]);
            }
        }
        let mut ways = Vec::new();
        let mut add = |mut draft: Draft<'a>, made, target| {
            draft.moves.push(made);
            ways.extend(draft.is_possible().then_some((draft, target)));
        };
        for (way, (&target, gate)) in statement.targets.iter().zip(gates).enumerate() {
            let mut next = draft.given(succeeds.clone()).given(gate);
            writes.iter().for_each(|(place, value)| next.write(*place, value.clone()));
            add(next, Move::Execute { thread, position, way }, target);
        }
        if let Some(is_full) = waiting {
            add(draft.given(succeeds.clone()).given(is_full), Move::Wait, position);
        }
        add(draft.given(not(succeeds)), Move::Execute { thread, position, way: FAILING }, code.fail());
        ways
    }

    fn add_drains(&self, thread: usize, made: &mut Made) {
        for (tag, variable) in self.program.stored_variables(thread).into_iter().enumerate() {
            let mut draft = self.draft();
            let Some(buffer) = self.buffer(&mut draft, thread) else { return };
            draft.require(buffer.has(0, tag));
            draft.write(PlaceId::new(variable), buffer.field(0, 1));
            let rest = Op::Remove(buffer.token.clone(), Expr::unsigned(0), Expr::unsigned(1));
            draft.write(buffer.place, Expr::new(buffer.token.ty.clone(), rest));
            let name =
                format!("{}.drain({})", self.program.threads[thread].name, self.program.cells[variable].name);
            let transition = Transition { name: Name::labelled(name, ""), ..Transition::default() };
            made.push((draft.finish(transition), vec![Move::Drain(thread, variable)]));
        }
    }
}
