//! Lowers transitions and formulas to programs of the word machine, for one layout.
//!
//! The code gives up wherever the reference interpreter would report an error, and may give up at any other
//! point. It must therefore evaluate all that the reference does, but need not tell one failure from another.

mod bag;
mod expr;
mod firing;
mod multiset;
mod row;
mod selection;
mod stages;
mod value;

use std::cell::Cell;
use std::sync::Arc;

use bag::Bag;
use netfold_model::typed::{Assertion, Expr, LocalId, Type, TypedNet};
use netfold_model::{PlaceId, TransitionId};
use value::Typed;

use super::coding::Coding;
use super::layout::{Layout, SOURCE};
use super::machine::{Builder, Label, Program, Tier, Word};
use super::shelf::Shelf;

/// A transition's code has added all its edges.
pub const DONE: u64 = 0;
/// There is no room for another edge.
pub const FULL: u64 = 2;
/// The code was interrupted, and must run again unless the budget has ended.
pub const INTERRUPTED: u64 = 4;
/// The reference interpreter must do the job.
pub const GAVE_UP: u64 = 3;

/// What would come after this many instructions is left to the reference interpreter.
const MAX_INSTRUCTIONS: usize = 400_000;

/// So are values of more bits than this.
const MAX_VALUE_WIDTH: usize = 1 << 15;

/// Something to compute from the source state.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Job {
    /// Whether a `reject` formula holds.
    Rejects,
    /// Whether a `deadlock` formula holds.
    Deadlocks,
    /// The number of tokens on each place, left at the start of the scratch space.
    Totals,
    /// The most tokens of one value on one place.
    LargestMultiplicity,
    /// The edges of a transition.
    Fire(TransitionId),
    /// The binding of a transition's instance, after skipping as many as the number of edges says. At the
    /// start of the scratch space it leaves, for each variable, a word that is 1 if it is bound, and its code.
    Bind(TransitionId),
}

impl Job {
    pub fn count(net: &TypedNet) -> usize {
        Self::Fire(TransitionId::new(net.transitions.len())).index()
    }

    #[inline(always)]
    pub fn index(self) -> usize {
        match self {
            Self::Rejects => 0,
            Self::Deadlocks => 1,
            Self::Totals => 2,
            Self::LargestMultiplicity => 3,
            Self::Fire(transition) => 4 + 2 * transition.index(),
            Self::Bind(transition) => 5 + 2 * transition.index(),
        }
    }

    pub fn assertions(self, net: &TypedNet) -> &[Assertion] {
        if self == Self::Rejects { &net.rejects } else { &net.deadlocks }
    }
}

/// The program of a job.
pub fn job(layout: &Layout, job: Job, tier: Tier) -> Program {
    let places = PlaceId::all(layout.shelves.len());
    match job {
        Job::Rejects | Job::Deadlocks => {
            let tests: Vec<_> = job.assertions(&layout.net).iter().map(|assertion| &assertion.test).collect();
            any_of(layout, &tests, tier)
        }
        Job::Totals => write(layout, tier, &|scope| {
            for place in places.clone() {
                scope.code.store(layout.scratch, place.index(), scope.place(place).total());
            }
            DONE.into()
        }),
        Job::LargestMultiplicity => write(layout, tier, &|scope| {
            places
                .clone()
                .fold(0.into(), |most, place| scope.code.max(most, scope.place(place).greatest_count()))
        }),
        Job::Fire(transition) => write(layout, tier, &|scope| {
            stages::lower(scope, transition, &|instance| instance.fire());
            DONE.into()
        }),
        Job::Bind(transition) => write(layout, tier, &|scope| {
            stages::lower(scope, transition, &|instance| instance.give_binding());
            GAVE_UP.into()
        }),
    }
}

/// A program that gives 1 if one of the expressions holds, and else 0.
pub fn any_of(layout: &Layout, tests: &[&Expr], tier: Tier) -> Program {
    write(layout, tier, &|scope| {
        for test in tests {
            scope.code.when(scope.number(test), || scope.code.finish_with(1));
        }
        0.into()
    })
}

fn write(layout: &Layout, tier: Tier, body: &dyn Fn(Scope) -> Word) -> Program {
    let (code, scratch) = (&Builder::default(), &Cell::new(layout.scratch));
    let (give_up, state) = (code.label(), SOURCE.into());
    let (variables, locals) = Default::default();
    code.finish_with(body(Scope { code, layout, tier, scratch, give_up, state, variables, locals }));
    code.mark(give_up);
    code.finish_with(GAVE_UP);
    code.program()
}

/// What names mean at one point of a program.
#[derive(Clone)]
struct Scope<'a> {
    code: &'a Builder,
    layout: &'a Layout,
    tier: Tier,
    /// The first free word of the scratch space.
    scratch: &'a Cell<usize>,
    give_up: Label,
    /// The address of the state whose places expressions speak of.
    state: Word,
    variables: Vec<Option<Typed>>,
    locals: Vec<(LocalId, Typed)>,
}

impl<'a> Scope<'a> {
    fn coding(&self, ty: &Type) -> Arc<Coding> {
        self.layout.codings.of(ty)
    }

    fn require(&self, condition: Word) {
        self.code.jump_unless(condition, self.give_up);
    }

    /// Whether there is no point in writing more here, because it cannot be reached or is too much.
    fn is_over(&self) -> bool {
        self.require((self.code.size() < MAX_INSTRUCTIONS).into());
        self.code.is_dead()
    }

    fn place(&self, place: PlaceId) -> Bag<'a> {
        let shelf = self.layout.shelves[place.index()].clone();
        let state = if self.layout.net.place(place).is_constant { SOURCE.into() } else { self.state };
        Bag { code: self.code, base: self.code.add(state, shelf.offset / 64), shelf }
    }

    /// A bag of this shape in scratch space, with any content.
    fn temporary(&self, shelf: &Shelf) -> Bag<'a> {
        let base = self.scratch.get();
        self.scratch.set(base + shelf.words());
        self.require((self.scratch.get() <= self.layout.labels).into());
        Bag { code: self.code, shelf: Shelf { offset: 0, ..shelf.clone() }, base: base.into() }
    }

    fn copy_of(&self, bag: &Bag) -> Bag<'a> {
        let copy = self.temporary(&bag.shelf);
        copy.copy_from(bag);
        copy
    }
}
