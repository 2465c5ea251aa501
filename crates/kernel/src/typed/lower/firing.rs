//! The code that adds the edge of an enabled instance.

use std::collections::BTreeMap;

use netfold_model::PlaceId;
use netfold_model::typed::{self, BagOp, Expr, Node, Op, Pattern};

use super::stages::{Claim, Search};
use super::{DONE, FULL, Scope};
use crate::typed::layout::{EDGES, ROOM, SOURCE, TARGETS};
use crate::typed::machine::Word;

/// A state of at most this many words is copied without a loop.
const UNROLLED: u64 = 12;

/// What firing does to one place.
#[derive(Default)]
struct Change<'s, 'a> {
    /// What is left before `taken`, if that is not what the source holds.
    rest: Option<&'s super::Bag<'a>>,
    taken: Vec<&'s Claim<'a>>,
    is_reset: bool,
    given: Vec<&'a typed::Bag>,
}

impl<'a> Search<'a> {
    pub(super) fn fire(&self) {
        let (code, layout) = (self.scope.code, self.scope.layout);
        let edge = code.load(EDGES, 0);
        code.when(code.equal(edge, code.load(ROOM, 0)), || code.finish_with(FULL));
        let state = code.add(code.load(TARGETS, 0), code.mul(edge, layout.words));
        code.for_range(layout.words as u64, UNROLLED, &mut |at| {
            code.store(code.add(state, at), 0, code.load(at, SOURCE));
        });
        let (target, changes) = (Scope { state, ..self.scope.clone() }, self.changes());
        for (&place, change) in &changes {
            target.change(place, change);
        }
        for (id, place) in PlaceId::all(layout.shelves.len()).zip(&layout.net.places) {
            if let Some(invariant) = &place.invariant
                && Node::Bag(invariant).places().iter().chain([&id]).any(|place| changes.contains_key(place))
            {
                let held = target.place(id);
                target.require(held.same_as(&target.collect_as(invariant, &held.shelf)));
            }
        }
        self.label(code.mul(edge, layout.label_words()));
        code.store(EDGES, 0, code.add(edge, 1));
    }

    /// Ends the program with this instance's binding, unless it is one to skip.
    pub(super) fn give_binding(&self) {
        let (scope, code) = (&self.scope, self.scope.code);
        let skipped = code.load(EDGES, 0);
        code.when(code.equal(skipped, 0), || {
            let mut address = scope.layout.scratch;
            for (variable, value) in self.transition.variables.iter().zip(&scope.variables) {
                let words = scope.coding(&variable.ty).width.div_ceil(64);
                scope.require((address + words < scope.layout.labels).into());
                code.store(address, 0, value.is_some());
                for (at, &word) in value.iter().flat_map(|value| &value.bits.words).enumerate() {
                    code.store(address, 1 + at, word);
                }
                address += 1 + words;
            }
            code.finish_with(DONE);
        });
        code.store(EDGES, 0, code.sub(skipped, 1));
    }

    fn label(&self, offset: Word) {
        let (code, layout) = (self.scope.code, self.scope.layout);
        code.store(offset, layout.labels, self.id.0);
        for (at, sets) in layout.net.fairness.chunks(64).enumerate() {
            let mut word = 0.into();
            for (bit, (_, set)) in sets.iter().enumerate() {
                for (_, condition) in set.members.iter().filter(|member| member.0 == self.id) {
                    word = code.or(word, code.shl(code.unequal(self.scope.number(condition), 0), bit));
                }
            }
            code.store(offset, layout.labels + 1 + at, word);
        }
    }

    /// The places that change. A token that is put back as it was taken is left where it is.
    fn changes(&self) -> BTreeMap<PlaceId, Change<'_, 'a>> {
        let mut changes = BTreeMap::<_, Change>::new();
        for stock in self.stocks.iter().filter(|stock| !stock.is_read) {
            let (rest, taken) = (stock.copied_at.map(|_| &stock.bag), stock.pending.iter().collect());
            changes.insert(stock.place, Change { rest, taken, ..Change::default() });
        }
        for &place in &self.transition.resets {
            changes.insert(place, Change { is_reset: true, ..Change::default() });
        }
        for flow in &self.transition.outputs {
            let (change, mut terms) = (changes.entry(flow.place).or_default(), vec![&flow.tokens]);
            while let Some(term) = terms.pop() {
                if let BagOp::Sum(parts) = &*term.op {
                    terms.extend(parts);
                } else if let Some((token, count)) = fixed_tokens(term)
                    && let Some(at) = change
                        .taken
                        .iter()
                        .position(|c| c.count == count.into() && rebuilds(token, c.pattern))
                {
                    change.taken.remove(at);
                } else {
                    change.given.push(term);
                }
            }
        }
        changes.retain(|_, c| c.rest.is_some() || c.is_reset || !c.taken.is_empty() || !c.given.is_empty());
        changes
    }
}

impl Scope<'_> {
    fn change(&self, id: PlaceId, change: &Change) {
        let (code, place, held) = (self.code, self.layout.net.place(id), self.place(id));
        let bag = if place.is_constant { self.copy_of(&held) } else { held.clone() };
        change.rest.inspect(|rest| bag.copy_from(rest));
        change.taken.iter().for_each(|claim| bag.remove(&claim.value, claim.count));
        if change.is_reset {
            bag.clear();
        }
        for tokens in &change.given {
            self.stream(tokens, &bag.shelf.coding, &mut |value, count| bag.add(value, count, self.give_up));
        }
        let taken: Option<u64> = change.taken.iter().map(|claim| claim.count.constant()).sum();
        let given = change.given.iter().map(|tokens| Some(fixed_tokens(tokens)?.1)).sum();
        let keeps_total = change.rest.is_none() && !change.is_reset && taken.is_some() && taken == given;
        let room = bag.shelf.room();
        let allows_all = |&(low, high): &(u64, u64)| low == 0 && room.distinct * room.multiplicity <= high;
        if place.is_constant {
            self.require(bag.same_as(&held));
        } else if !keeps_total && !place.capacity.first().is_none_or(allows_all) {
            let (total, bound) = (bag.total(), |tokens: u64| tokens.min(1 << 62) as i64);
            let inside =
                place.capacity.iter().map(|&(low, high)| code.is_between(total, bound(low), bound(high)));
            self.require(inside.fold(0.into(), |any, inside| code.or(any, inside)));
        }
    }
}

/// The value and the number of the tokens, if they are a fixed number of one value.
fn fixed_tokens(bag: &typed::Bag) -> Option<(&Expr, u64)> {
    match &*bag.op {
        BagOp::Token(token) => Some((token, 1)),
        BagOp::Scale(times, tokens) if let BagOp::Token(token) = &*tokens.op => {
            Some((token, u32::try_from(times.as_const()?.int()).ok().filter(|&times| times > 0)?.into()))
        }
        _ => None,
    }
}

/// Whether an expression gives the token that matched a pattern, without fail.
fn rebuilds(token: &Expr, pattern: &Pattern) -> bool {
    match (&*token.op, pattern) {
        (_, Pattern::Equal(matched)) => token == matched,
        (Op::Var(variable), Pattern::Bind(bound) | Pattern::Unify(bound)) => variable == bound,
        _ if !token.ty.ranges().is_empty() => false,
        (Op::Make(items), Pattern::Items(patterns)) => {
            items.len() == patterns.len()
                && items.iter().zip(patterns).all(|(item, part)| rebuilds(item, part))
        }
        (Op::Variant(tag, payload), Pattern::Variant(matched, part)) => {
            tag == matched && rebuilds(payload, part)
        }
        _ => false,
    }
}
