//! Random expressions of a given type, over every operator.

use netfold_model::PlaceId;
use netfold_model::typed::{
    Arith, Bag, BagOp, Compare, Expr, Kind, Leaf, LocalId, Multiset, Op, Type, Value,
};

use super::Maker;

const RELATIONS: [Compare; 6] =
    [Compare::Ne, Compare::Le, Compare::Ge, Compare::Eq, Compare::Lt, Compare::Gt];

const OPERATORS: [Arith; 10] = {
    use Arith::*;
    [Add, Sub, Mul, Div, Rem, And, Or, Xor, Shl, Shr]
};

fn is_number(ty: &Type) -> bool {
    matches!(ty.kind(), Kind::Leaf(Leaf::Int | Leaf::Unsigned))
}

fn unsigned(op: Op) -> Expr {
    Expr::new(Type::unsigned(), op)
}

impl Maker {
    /// A token of an input arc, which mostly binds new variables.
    pub(super) fn pattern(&mut self, ty: &Type) -> Expr {
        let can_fail = self.shape.errors || ty.ranges().is_empty();
        match self.below(12) {
            6..=9 if can_fail && let Some(made) = self.assemble(ty, &mut Self::pattern) => made,
            10 => self.expr(ty, 0),
            11 => self.expr(ty, 1),
            _ => self.fresh_variable(ty),
        }
    }

    /// A composite value from its parts.
    fn assemble(&mut self, ty: &Type, part: &mut dyn FnMut(&mut Self, &Type) -> Expr) -> Option<Expr> {
        let length = match ty.kind() {
            Kind::Leaf(_) => return None,
            Kind::Union(components) => {
                let tag = self.below(components.len());
                return Some(Expr::new(ty.clone(), Op::Variant(tag, part(self, ty.part(tag)))));
            }
            Kind::Buffer { capacity, .. } => self.below(capacity + 1),
            _ => ty.length(),
        };
        Some(Expr::new(ty.clone(), Op::Make((0..length).map(|at| part(self, ty.part(at))).collect())))
    }

    pub(super) fn expr(&mut self, ty: &Type, depth: usize) -> Expr {
        if let Some(below) = depth.checked_sub(1)
            && let Some(op) = (0..3).find_map(|_| self.operator(ty, below))
        {
            return Expr::new(ty.clone(), op);
        }
        let variables: Vec<_> = self.usable.iter().filter(|variable| variable.ty == *ty).cloned().collect();
        let variable = self.pick(&variables).filter(|_| !self.one_in(5));
        variable.unwrap_or_else(|| Expr::constant(ty.clone(), self.value(ty)))
    }

    fn operator(&mut self, ty: &Type, depth: usize) -> Option<Op> {
        let depth = depth.saturating_sub(self.below(2));
        Some(match self.below(12) {
            0 => return None,
            1 => Op::Successor(self.expr(ty, depth)),
            2 => Op::Predecessor(self.expr(ty, depth)),
            3 => {
                let selector = self.types[self.tape.len() % 2].clone();
                let branches = selector.values().map(|_| self.expr(ty, depth)).collect();
                Op::Select(self.expr(&selector, depth), branches)
            }
            4 | 5 => return self.part_of_another(ty, depth),
            11 if self.shape.errors && self.one_in(12) => {
                Op::Fail { fatal: self.shape.assertions && self.one_in(4) }
            }
            _ if *ty == Type::bool() => self.predicate(depth),
            _ if is_number(ty) => return self.fitted_number(ty, depth),
            6 | 7 => Op::clone(&self.assemble(ty, &mut |maker, part| maker.expr(part, depth))?.op),
            _ => return self.update(ty, depth),
        })
    }

    fn part_of_another(&mut self, ty: &Type, depth: usize) -> Option<Op> {
        let parts = |whole: &Type| 0..whole.length().max(whole.components().len());
        let whole = self.type_that(|whole| parts(whole).any(|at| whole.part(at) == ty))?;
        let at = self.pick(&parts(&whole).filter(|&at| whole.part(at) == ty).collect::<Vec<_>>())?;
        let value = self.expr(&whole, depth);
        match whole.kind() {
            Kind::Struct(_) => Some(Op::Field(value, at)),
            Kind::Array { .. } => Some(Op::Item(value, self.position(whole.length(), depth))),
            _ if !self.shape.errors => None,
            Kind::Union(_) => Some(Op::Payload(value, at)),
            _ => Some(Op::Item(value, self.position(whole.length().min(2), depth))),
        }
    }

    fn update(&mut self, ty: &Type, depth: usize) -> Option<Op> {
        let (list, length) = (self.expr(ty, depth), ty.length());
        Some(match ty.kind() {
            Kind::Array { .. } if self.one_in(3) => Op::Rotate(list, self.position(7, depth)),
            Kind::Array { item, .. } => {
                Op::Replace(list, self.position(length, depth), self.expr(item, depth))
            }
            Kind::Buffer { item, .. } => {
                let size = unsigned(Op::Length(list.clone()));
                let at = if self.shape.errors && self.one_in(3) {
                    self.position(length, depth)
                } else {
                    Expr::unsigned(0)
                };
                let (op, stuck_at) = match self.below(3) {
                    0 => (Op::Insert(list.clone(), size.clone(), self.expr(item, depth)), length),
                    1 => (Op::Insert(list.clone(), at, self.expr(item, depth)), length),
                    _ => (Op::Remove(list.clone(), at, self.position(2, depth)), 0),
                };
                let is_stuck = Expr::compare(Compare::Eq, size, Expr::unsigned(stuck_at as u32));
                if self.shape.errors && self.one_in(3) {
                    op
                } else {
                    Op::Select(is_stuck, vec![Expr::new(ty.clone(), op), list])
                }
            }
            _ => return None,
        })
    }

    fn predicate(&mut self, depth: usize) -> Op {
        let (truth, ty) = (Type::bool(), self.any_type());
        let relation = RELATIONS[self.below(RELATIONS.len())];
        match self.below(10) {
            0..=3 => Op::Compare(relation, self.expr(&ty, depth), self.expr(&ty, depth)),
            4 => Op::Compare(relation, self.number(depth), self.number(depth)),
            5 => Op::Not(self.expr(&truth, depth)),
            6 => Op::And(vec![self.expr(&truth, depth), self.expr(&truth, depth)]),
            7 => Op::Or(vec![self.expr(&truth, depth), self.expr(&truth, depth)]),
            8 => Op::Subset(self.bag(&ty, depth), self.bag(&ty, depth)),
            _ => Op::SameTokens(self.bag(&ty, depth), self.bag(&ty, depth)),
        }
    }

    /// A Boolean expression that speaks of a place.
    pub(super) fn marking_test(&mut self) -> Expr {
        let (place, ty) = self.any_place();
        let held = Bag::new(ty.clone(), BagOp::Place(place));
        let op = match self.below(4) {
            0 => Op::Subset(self.bag(&ty, 0), held),
            1 => Op::Compare(RELATIONS[self.below(6)], unsigned(Op::Cardinality(held)), self.number(1)),
            2 => Op::SameTokens(held, self.bag(&ty, 2)),
            _ => self.predicate(2),
        };
        Expr::new(Type::bool(), op)
    }

    /// An `unsigned` below a limit.
    fn position(&mut self, limit: usize, depth: usize) -> Expr {
        unsigned(Op::Arith(Arith::Rem, self.number(depth), Expr::unsigned(limit as u32)))
    }

    /// A number of a type: one that fits, or now and then any.
    fn fitted_number(&mut self, ty: &Type, depth: usize) -> Option<Op> {
        let (low, high) = ty.ranges().last().map(|(low, high)| (low.int(), high.int()))?;
        Some(if self.shape.errors && self.one_in(4) {
            let operand = self.type_that(is_number)?;
            Op::Arith(OPERATORS[self.below(10)], self.expr(&operand, depth), self.expr(ty, depth))
        } else if self.shape.errors && self.one_in(4) {
            let operand = self.type_that(is_number)?;
            Op::Check(self.expr(&operand, depth))
        } else {
            let offset = self.position((high - low + 1).min(9) as usize, depth);
            Op::Arith(Arith::Add, offset, Expr::constant(Type::int(), Value::Int(low)))
        })
    }

    /// An `unsigned`, mostly small.
    fn number(&mut self, depth: usize) -> Expr {
        let (ty, below) = (self.any_type(), depth.saturating_sub(1));
        unsigned(match self.below(9) {
            0 => Op::Const(Value::Int(self.below(4) as i64)),
            4 if matches!(ty.kind(), Kind::Union(_)) => Op::Tag(self.expr(&ty, below)),
            4 if matches!(ty.kind(), Kind::Buffer { .. }) => Op::Length(self.expr(&ty, below)),
            5 | 6 if depth > 0 && self.shape.errors => {
                Op::Arith(OPERATORS[self.below(10)], self.number(below), self.number(below))
            }
            7 if depth > 0 => Op::Cardinality(self.bag(&ty, below)),
            8 if depth > 0 => [Op::GreatestCount, Op::LeastCount][self.below(2)](self.bag(&ty, below)),
            _ => {
                let ty = self.type_that(|ty| ty.count().is_some_and(|count| count <= 1 << 32));
                Op::Rank(self.expr(&ty.expect("`bool` is small"), below))
            }
        })
    }

    pub(super) fn bag(&mut self, ty: &Type, depth: usize) -> Bag {
        let below = depth.saturating_sub(1);
        let places = PlaceId::all(self.net.places.len()).filter(|&place| self.net.place(place).ty == *ty);
        let places: Vec<_> = places.filter(|_| self.sees_places).collect();
        let op = match self.below(if depth == 0 { 4 } else { 10 }) {
            1 | 2 if let Some(place) = self.pick(&places) => BagOp::Place(place),
            3 => {
                let tokens = self.below(4);
                BagOp::Const(self.multiset(ty, tokens))
            }
            4 => BagOp::Sum(vec![self.bag(ty, below), self.bag(ty, below)]),
            5 => BagOp::Scale(self.position(3, below), self.bag(ty, below)),
            6 => BagOp::Minus(self.bag(ty, below), self.bag(ty, below)),
            7 => BagOp::Intersect(self.bag(ty, below), self.bag(ty, below)),
            8 | 9 => self.comprehension(ty, below),
            _ => BagOp::Token(self.expr(ty, below)),
        };
        Bag::new(ty.clone(), op)
    }

    fn comprehension(&mut self, ty: &Type, depth: usize) -> BagOp {
        let source = if self.one_in(3) {
            let items = self.small_type();
            let all = Multiset::new(items.values().map(|value| (value, 1))).expect("the type is small");
            Bag::new(items, BagOp::Const(all))
        } else {
            let items = if self.one_in(2) { self.any_type() } else { ty.clone() };
            self.bag(&items, depth)
        };
        let (value, count) = (LocalId(self.locals), LocalId(self.locals + 1));
        self.locals += 2;
        self.usable.push(Expr::new(source.ty.clone(), Op::Local(value)));
        let mut body = self.bag(ty, depth);
        if self.one_in(2) {
            body = body.times(if self.one_in(2) {
                unsigned(Op::Local(count))
            } else {
                self.expr(&Type::bool(), 1)
            });
        }
        self.usable.pop();
        self.locals -= 2;
        BagOp::ForEach { source, value, count, body }
    }
}
