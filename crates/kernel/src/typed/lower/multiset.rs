//! The code of expressions over multisets. Tokens are streamed to whatever uses them, and collected in scratch
//! space only where a value's whole multiplicity is needed.

use std::sync::Arc;

use netfold_model::typed::{self, BagOp, Multiset, Op, Type};

use super::Scope;
use super::bag::{Bag, Sink};
use super::value::{Typed, constant_bits};
use crate::typed::coding::Coding;
use crate::typed::machine::{Bits, Tier, Word};
use crate::typed::shelf::{Demand, MAX_MULTIPLICITY, Shelf};

/// The outermost loop over so few constant tokens is written out in tuned code.
const UNROLLED: usize = 12;

/// The room of a collected multiset, unless the places and constants that it is made from need more.
const TEMPORARY: Demand = Demand { distinct: 256, multiplicity: 0xffff };

impl<'a> Scope<'a> {
    /// Gives all the tokens to `sink`, a value perhaps several times.
    pub(super) fn stream(&self, bag: &typed::Bag, coding: &Arc<Coding>, sink: Sink) {
        let code = self.code;
        match &*bag.op {
            _ if self.is_over() => {}
            BagOp::Const(tokens) => self.stream_constant(tokens, coding, sink),
            BagOp::Token(token) => sink(&self.bits(token, coding), 1.into()),
            BagOp::Sum(parts) => parts.iter().for_each(|part| self.stream(part, coding, sink)),
            BagOp::Scale(times, tokens) => {
                let times = self.multiplicity(times);
                code.when(times, || {
                    self.stream(tokens, coding, &mut |value, count| {
                        let product = code.mul(count, times.within(1, i64::MAX));
                        self.require(code.below(product, MAX_MULTIPLICITY + 1));
                        sink(value, product.within(1, MAX_MULTIPLICITY as i64));
                    });
                });
            }
            BagOp::Place(place) => {
                let held = self.place(*place);
                held.each(None, &mut |value, count| {
                    let value = Typed::new(&held.shelf.coding, value.clone());
                    sink(&self.convert(&value, coding, self.give_up).bits, count);
                });
            }
            BagOp::Minus(a, b) | BagOp::Intersect(a, b) => {
                let other = self.collect(b, coding);
                self.stream_distinct(a, coding, &mut |value, count| {
                    let shared = code.min(count, other.count(value));
                    let left =
                        if matches!(*bag.op, BagOp::Minus(..)) { code.sub(count, shared) } else { shared };
                    code.when(left, || sink(value, left.within(1, count.largest() as i64)));
                });
            }
            BagOp::ForEach { source, value, count, body } => {
                let (items, unsigned) = (self.coding(&source.ty), self.coding(&Type::unsigned()));
                self.stream_distinct(source, &items, &mut |item, times| {
                    let mut inner = self.clone();
                    inner.locals.push((*value, Typed::new(&items, item.clone())));
                    inner.locals.push((*count, self.leaf(&unsigned, times, self.give_up)));
                    inner.stream(body, coding, sink);
                });
            }
        }
    }

    /// Gives each value to `sink` once, with its whole multiplicity.
    pub(super) fn stream_distinct(&self, bag: &typed::Bag, coding: &Arc<Coding>, sink: Sink) {
        if is_distinct(bag) {
            self.stream(bag, coding, sink)
        } else {
            self.collect(bag, coding).each(None, sink)
        }
    }

    fn stream_constant(&self, tokens: &Multiset, coding: &Arc<Coding>, sink: Sink) {
        let (code, entries, most) = (self.code, tokens.entries(), Demand::of(tokens).multiplicity);
        if most > MAX_MULTIPLICITY || !entries.iter().all(|(value, _)| coding.ty.contains(value)) {
            return code.jump(self.give_up);
        }
        if entries.len() <= if self.tier == Tier::Tuned && self.locals.is_empty() { UNROLLED } else { 1 } {
            return entries
                .iter()
                .for_each(|(value, count)| sink(&constant_bits(coding, value), (*count).into()));
        }
        let codes: Vec<_> = entries.iter().map(|(value, _)| coding.encode(value)).collect();
        let counts = entries.iter().map(|entry| entry.1).collect();
        code.for_range(entries.len() as u64, 1, &mut |nth| {
            let word = |at: usize| code.lookup(&codes.iter().map(|code| code[at]).collect(), nth);
            sink(&Bits::new(coding.width, word), code.lookup(&counts, nth).within(1, most as i64));
        });
    }

    /// The integer of an expression that counts tokens.
    pub(super) fn multiplicity(&self, count: &typed::Expr) -> Word {
        let count = self.number(count);
        self.require(self.code.less(-1, count));
        count.at_most(MAX_MULTIPLICITY)
    }

    /// The tokens, in memory.
    fn collect(&self, bag: &typed::Bag, coding: &Arc<Coding>) -> Bag<'a> {
        if let BagOp::Place(place) = *bag.op
            && self.layout.shelves[place.index()].coding.is_like(coding)
        {
            return self.place(place);
        }
        let mut demand = self.demand(bag);
        demand.distinct = demand.distinct.min(coding.count().unwrap_or(u64::MAX));
        // Scratch space is cheap, and so counters are chosen more readily than in a state.
        self.collect_as(bag, &Shelf::new(coding.clone(), demand, if demand.distinct > 1 { 32 } else { 1 }))
    }

    /// The tokens, on a shelf of this shape.
    pub(super) fn collect_as(&self, bag: &typed::Bag, shelf: &Shelf) -> Bag<'a> {
        let collected = self.temporary(shelf);
        collected.clear();
        self.stream(bag, &shelf.coding, &mut |value, count| collected.add(value, count, self.give_up));
        collected
    }

    /// The room that the tokens need, or else a generous guess.
    fn demand(&self, bag: &typed::Bag) -> Demand {
        let mut floor = TEMPORARY;
        let mut of = |part| {
            let demand = self.demand(part);
            floor = floor.max(demand);
            (demand.distinct, demand.multiplicity)
        };
        let (distinct, multiplicity) = match &*bag.op {
            BagOp::Const(tokens) => return Demand::of(tokens),
            BagOp::Place(place) => return self.layout.shelves[place.index()].room(),
            BagOp::Token(_) => (1, 1),
            BagOp::Sum(parts) => {
                let sum = parts
                    .iter()
                    .map(of)
                    .fold((0, 0), |sum, part| (sum.0 + part.0, part.1.saturating_add(sum.1)));
                floor.distinct = floor.distinct.max(sum.0);
                sum
            }
            BagOp::Scale(times, tokens) => {
                let (tokens, times) =
                    (of(tokens), times.as_const().map_or_else(|| times.ty.last().int(), |n| n.int()));
                (tokens.0, tokens.1.saturating_mul(times.unsigned_abs()))
            }
            BagOp::Minus(a, _) | BagOp::Intersect(a, _) => of(a),
            BagOp::ForEach { source, body, .. } => {
                let (rounds, each) = (of(source).0, of(body));
                (rounds.saturating_mul(each.0), rounds.saturating_mul(each.1))
            }
        };
        Demand { distinct: distinct.min(floor.distinct), multiplicity: multiplicity.min(floor.multiplicity) }
    }

    pub(super) fn cardinality(&self, bag: &typed::Bag) -> Word {
        if let BagOp::Place(place) = *bag.op {
            return self.place(place).total();
        }
        let (code, total) = (self.code, self.code.variable(0));
        self.stream(bag, &self.coding(&bag.ty), &mut |_, count| {
            code.set(total, code.add(code.get(total), count))
        });
        code.get(total)
    }

    /// Combines the multiplicities of all values.
    pub(super) fn fold_counts(
        &self,
        bag: &typed::Bag,
        start: u32,
        combine: &dyn Fn(Word, Word) -> Word,
    ) -> Word {
        let (code, result) = (self.code, self.code.variable(start));
        let sink: Sink = &mut |_, count| code.set(result, combine(code.get(result), count));
        self.stream_distinct(bag, &self.coding(&bag.ty), sink);
        code.get(result)
    }

    /// Whether `whole` has all the tokens of `part` and, with `is_exact`, no others.
    pub(super) fn includes(&self, part: &typed::Bag, whole: &typed::Bag, is_exact: bool) -> Word {
        if is_exact && matches!(*part.op, BagOp::Place(_)) && !matches!(*whole.op, BagOp::Place(_)) {
            return self.includes(whole, part, true);
        }
        let (code, coding) = (self.code, self.coding(&whole.ty));
        let whole = self.collect(whole, &coding);
        let (lacks, total) = (code.variable(0), code.variable(0));
        self.stream_distinct(part, &coding, &mut |value, count| {
            code.set(lacks, code.or(code.get(lacks), code.less(whole.count(value), count)));
            code.set(total, code.add(code.get(total), count));
        });
        let has_more = if is_exact { code.unequal(code.get(total), whole.total()) } else { 0.into() };
        code.equal(code.or(code.get(lacks), has_more), 0)
    }
}

/// Whether streaming gives no value twice.
fn is_distinct(bag: &typed::Bag) -> bool {
    match &*bag.op {
        BagOp::Sum(parts) => parts.len() <= 1 && parts.iter().all(is_distinct),
        BagOp::Scale(_, tokens) => is_distinct(tokens),
        BagOp::ForEach { value, body, .. } => {
            let mut body = body;
            while let BagOp::Scale(_, tokens) = &*body.op {
                body = tokens;
            }
            matches!(&*body.op, BagOp::Token(token) if *token.op == Op::Local(*value))
        }
        _ => true,
    }
}
