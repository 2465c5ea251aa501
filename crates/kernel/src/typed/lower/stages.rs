//! The nested loops that find a transition's instances, stage by stage of its plan.

use netfold_model::typed::{self, Choice, Pattern, Stage, Transition, VarId};
use netfold_model::{PlaceId, TransitionId};

use super::bag::Bag;
use super::value::Typed;
use super::{INTERRUPTED, MAX_VALUE_WIDTH, Scope};
use crate::typed::machine::{Bits, Label, Variable, Word};

/// After this many tokens, those claimed from a place are removed from a copy of it, and not compared with
/// each later one.
const MAX_PENDING: usize = 4;

/// Loops that can have more rounds than this in all poll the budget, once in this many: a power of two.
const UNPOLLED_ROUNDS: u64 = 1 << 18;

/// Tokens of one value that a stage has claimed.
#[derive(Clone)]
pub struct Claim<'a> {
    pub value: Bits,
    pub count: Word,
    pub pattern: &'a Pattern,
}

/// What is left on a place to take, or to read: a bag, less some claims.
#[derive(Clone)]
pub struct Stock<'a> {
    pub place: PlaceId,
    pub is_read: bool,
    pub bag: Bag<'a>,
    /// If the bag is a copy, the number of loops around the code that made it.
    pub copied_at: Option<usize>,
    pub pending: Vec<Claim<'a>>,
}

/// A partial instance.
#[derive(Clone)]
pub struct Search<'a> {
    pub scope: Scope<'a>,
    pub id: TransitionId,
    pub transition: &'a Transition,
    pub stocks: Vec<Stock<'a>>,
    /// The number of loops around this point.
    depth: usize,
    /// How often this point can be reached in one run.
    rounds: u64,
    /// Counts the rounds of the loops that poll.
    clock: Variable,
    found: &'a dyn Fn(&Search),
}

/// Writes the code that finds a transition's instances. `found` writes what is done with each.
pub fn lower(mut scope: Scope, id: TransitionId, found: &dyn Fn(&Search)) {
    let transition = scope.layout.net.transition(id);
    let flows = transition.inputs.iter().chain(&transition.reads).chain(&transition.outputs);
    let widest = flows.map(|flow| scope.layout.shelves[flow.place.index()].coding.width).max();
    scope.require((widest <= Some(MAX_VALUE_WIDTH)).into());
    scope.variables = vec![None; transition.plan.slots.len()];
    let clock = scope.code.variable(0);
    Search { scope, id, transition, stocks: Vec::new(), depth: 0, rounds: 1, clock, found }.nest(
        1,
        |search, next| {
            search.run(&transition.plan.stages, next);
        },
    );
}

impl Stock<'_> {
    fn left(&self, value: &Bits, held: Word) -> Word {
        let code = self.bag.code;
        let claimed =
            self.pending.iter().map(|claim| code.select(code.same(&claim.value, value), claim.count, 0));
        claimed.fold(held, |left, claimed| code.sub(left, claimed))
    }
}

impl<'a> Search<'a> {
    /// Writes the body of a loop of at most so many rounds. It jumps to the label to go on with the next.
    fn nest(&self, rounds: u64, body: impl FnOnce(Self, Label)) {
        let (code, next) = (self.scope.code, self.scope.code.label());
        let inner =
            Self { depth: self.depth + 1, rounds: self.rounds.saturating_mul(rounds), ..self.clone() };
        if rounds > 1 && inner.rounds > UNPOLLED_ROUNDS {
            let time = code.add(code.get(self.clock), 1);
            code.set(self.clock, time);
            code.when(code.equal(code.and(time, UNPOLLED_ROUNDS - 1), 0), || {
                code.when(code.poll(), || code.finish_with(INTERRUPTED));
            });
        }
        body(inner, next);
        code.mark(next);
    }

    /// Writes a loop over the values of a variable.
    fn enumerate(&self, variable: VarId, body: &dyn Fn(Self, Label)) {
        let coding = self.scope.coding(&self.transition.plan.slots[variable.index()]);
        self.scope.each_value(&coding, &mut |value| {
            self.nest(coding.count().unwrap_or(u64::MAX), |mut search, next| {
                search.scope.variables[variable.index()] = Some(value);
                body(search, next);
            });
        });
    }

    /// The position of a place's stock. With `is_private`, that may be changed here, and has no claims.
    fn stock(&mut self, place: PlaceId, is_read: bool, is_private: bool) -> usize {
        let found = self.stocks.iter().position(|stock| (stock.place, stock.is_read) == (place, is_read));
        let at = found.unwrap_or_else(|| {
            let bag = self.scope.place(place);
            self.stocks.push(Stock { place, is_read, bag, copied_at: None, pending: Vec::new() });
            self.stocks.len() - 1
        });
        let stock = &mut self.stocks[at];
        if is_private || stock.pending.len() >= MAX_PENDING {
            if stock.copied_at.replace(self.depth) != Some(self.depth) {
                stock.bag = self.scope.copy_of(&stock.bag);
            }
            stock.pending.drain(..).for_each(|claim| stock.bag.remove(&claim.value, claim.count));
        }
        at
    }

    fn run(mut self, mut stages: &'a [Stage], next: Label) {
        while let Some((stage, rest)) = stages.split_first() {
            stages = rest;
            match stage {
                _ if self.scope.is_over() => return,
                Stage::Test(test) => self.scope.test(test, next),
                Stage::Require { place, is_read, tokens } => self.claim_all(*place, *is_read, tokens, next),
                Stage::Match { place, is_read, count, pattern } => {
                    let (count, stock) =
                        (self.scope.multiplicity(count), self.stock(*place, *is_read, false));
                    match pattern {
                        Pattern::Equal(token) => self.claim_one(stock, token, count, pattern, next),
                        _ => return self.try_tokens(stock, count, pattern, rest),
                    }
                }
                Stage::Enumerate(variable) => {
                    return self.enumerate(*variable, &|search, next| search.run(rest, next));
                }
            }
        }
        self.test_inhibitors(next);
        let (code, choices) = (self.scope.code, &self.transition.choices);
        if choices.iter().all(|choice| choice.condition.is_none()) {
            return self.choose(choices, &|| ());
        }
        let is_possible = code.variable(0);
        self.choose(choices, &|| code.set(is_possible, 1));
        self.scope.require(code.get(is_possible));
    }

    fn claim_one(
        &mut self,
        stock: usize,
        token: &typed::Expr,
        count: Word,
        pattern: &'a Pattern,
        next: Label,
    ) {
        let (scope, code, stock) = (&self.scope, self.scope.code, &mut self.stocks[stock]);
        let coding = &stock.bag.shelf.coding;
        let find = || {
            let value = scope.convert(&scope.value(token), coding, next).bits;
            code.jump_if(code.less(stock.left(&value, stock.bag.count(&value)), count), next);
            value
        };
        let value = if count.constant().is_some_and(|count| count > 0) {
            find()
        } else {
            // The token is not evaluated if none is wanted.
            let words: Vec<_> = (0..coding.width.div_ceil(64)).map(|_| code.variable(0)).collect();
            code.when(count, || words.iter().zip(find().words).for_each(|(&to, word)| code.set(to, word)));
            Bits::new(coding.width, |at| code.get(words[at]))
        };
        stock.pending.push(Claim { value, count, pattern });
    }

    fn claim_all(&mut self, place: PlaceId, is_read: bool, tokens: &typed::Bag, next: Label) {
        let stock = self.stock(place, is_read, true);
        let (scope, code, bag) = (&self.scope, self.scope.code, &self.stocks[stock].bag);
        let (lacks, done, doubts) = (code.label(), code.label(), code.jumps_to(scope.give_up));
        scope.stream(tokens, &bag.shelf.coding, &mut |value, count| {
            code.jump_if(code.less(bag.count(value), count), lacks);
            bag.remove(value, count);
        });
        code.jump(done);
        code.mark(lacks);
        if code.jumps_to(scope.give_up) > doubts {
            // An error among the tokens counts even if others are missing.
            scope.stream(tokens, &bag.shelf.coding, &mut |_, _| {});
        }
        code.jump(next);
        code.mark(done);
    }

    fn try_tokens(&self, at: usize, count: Word, pattern: &'a Pattern, rest: &'a [Stage]) {
        let (code, stock) = (self.scope.code, &self.stocks[at]);
        code.when(code.equal(count, 0), || self.nest(1, |search, next| search.run(rest, next)));
        code.when(count, || {
            let (count, selection) = (count.within(1, i64::MAX), self.select(&stock.bag, pattern, rest));
            stock.bag.each(selection.as_ref(), &mut |value, held| {
                self.nest(stock.bag.shelf.cells() as u64, |mut search, next| {
                    code.jump_if(code.less(stock.left(value, held), count), next);
                    let token = Typed::new(&stock.bag.shelf.coding, value.clone());
                    search.scope.unify(&self.transition.plan.slots, pattern, &token, next);
                    search.stocks[at].pending.push(Claim { value: token.bits, count, pattern });
                    search.run(rest, next);
                });
            });
        });
    }

    fn test_inhibitors(&self, next: Label) {
        let (scope, code) = (&self.scope, self.scope.code);
        for inhibitor in &self.transition.inhibitors {
            let held = scope.place(inhibitor.place);
            let Some(tokens) = &inhibitor.tokens else {
                code.jump_if(held.total(), next);
                continue;
            };
            let inhibits = code.variable(0);
            scope.stream_distinct(tokens, &held.shelf.coding, &mut |value, count| {
                let is_held = code.xor(code.less(held.count(value), count), 1);
                code.set(inhibits, code.or(code.get(inhibits), is_held));
            });
            code.jump_if(code.get(inhibits), next);
        }
    }

    fn choose(&self, choices: &[Choice], note_possible: &dyn Fn()) {
        let Some((Choice { variable, condition }, rest)) = choices.split_first() else {
            note_possible();
            return (self.found)(self);
        };
        self.enumerate(*variable, &|search, next| {
            condition.iter().for_each(|condition| search.scope.test(condition, next));
            search.choose(rest, note_possible);
        });
    }
}

impl Scope<'_> {
    /// Binds the variables of a pattern, or jumps to `differs`.
    pub(super) fn unify(&mut self, slots: &[typed::Type], pattern: &Pattern, value: &Typed, differs: Label) {
        let code = self.code;
        match pattern {
            Pattern::Unify(variable) if let Some(known) = &self.variables[variable.index()] => {
                code.jump_unless(self.compare(value, known, false), differs);
            }
            Pattern::Bind(variable) | Pattern::Unify(variable) => {
                let value = self.convert(value, &self.coding(&slots[variable.index()]), differs);
                self.variables[variable.index()] = Some(value);
            }
            Pattern::Equal(expr) => code.jump_unless(self.compare(value, &self.value(expr), false), differs),
            Pattern::Items(items) => {
                code.jump_unless(code.equal(self.tag(value), items.len()), differs);
                for (position, item) in items.iter().enumerate().take(value.coding.ty.length()) {
                    self.unify(slots, item, &self.part(value, position), differs);
                }
            }
            Pattern::Variant(tag, payload) => {
                code.jump_unless(code.equal(self.tag(value), *tag), differs);
                self.unify(slots, payload, &self.part(value, *tag), differs);
            }
        }
    }
}
