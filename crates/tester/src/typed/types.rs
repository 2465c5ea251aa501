//! Random types and values.

use netfold_model::typed::{Component, Discipline, Kind, Leaf, Multiset, Type, Value};

use super::Maker;

/// Whether a variable of this type can take each value in turn.
pub fn is_small(ty: &Type) -> bool {
    ty.count().is_some_and(|count| count <= 12)
}

impl Maker {
    /// A few leaves, and a few types made from them and from each other.
    pub(super) fn make_types(&mut self) {
        self.types = vec![Type::leaf(Leaf::Unsigned, 0, 2), Type::bool()];
        for _ in 0..=self.below(2) {
            let leaf = self.leaf_type();
            self.types.push(leaf);
        }
        for _ in 0..self.below(5) {
            let composite = self.composite_type();
            if self.shape.wide_types || composite.count().is_some_and(|count| count <= 200) {
                self.types.push(composite);
            }
        }
    }

    fn leaf_type(&mut self) -> Type {
        let (low, size) = (self.below(3) as i64, self.below(6) as i64);
        match self.below(if self.shape.wide_types { 10 } else { 5 }) {
            0 => Type::leaf(Leaf::Unsigned, low, low + size),
            1 => Type::leaf(Leaf::Int, -low - 1, size),
            2 => Type::leaf(Leaf::Id, 0, size),
            3 => Type::leaf(Leaf::Enum((0..=size).map(|n| (format!("e{n}"), n)).collect()), 0, size),
            4 => {
                let ranges =
                    [(-low, 0), (2, 2), (5, 5 + size / 2)].map(|(a, b)| (Value::Int(a), Value::Int(b)));
                Type::int().constrained(&ranges).expect("these are integers")
            }
            5 => Type::char(),
            6 => Type::unsigned(),
            7 => Type::int(),
            _ => Type::leaf(Leaf::Unsigned, 0, 100 << (4 * size)),
        }
    }

    fn composite_type(&mut self) -> Type {
        let length = self.below(if self.shape.wide_types { 5 } else { 3 }) + 1;
        let components = |maker: &mut Self, count| {
            (0..count).map(|at| Component { name: format!("c{at}"), ty: maker.any_type() }).collect()
        };
        let kind = match self.below(9) {
            0..=2 => Kind::Struct(components(self, length.clamp(2, 3))),
            3 => Kind::Struct(components(self, length % 2)),
            4 => Kind::Union(components(self, length.min(3))),
            5 | 6 => {
                Kind::Array { item: self.any_type(), index: Type::leaf(Leaf::Unsigned, 0, length as i64 - 1) }
            }
            choice => {
                let discipline = if choice == 7 { Discipline::Queue } else { Discipline::Stack };
                Kind::Buffer { item: self.any_type(), capacity: length, discipline }
            }
        };
        let ty = Type::composite(kind);
        let ranges = [(ty.first(), self.value(&ty)), (self.value(&ty), ty.last())];
        let is_constrained = self.shape.errors && self.one_in(6) && ty.count().is_some();
        ty.constrained(&ranges).filter(|_| is_constrained).unwrap_or(ty)
    }

    /// One of the types, the later ones more often.
    pub(super) fn any_type(&mut self) -> Type {
        let at = self.below(self.types.len()).max(self.below(self.types.len()));
        self.types[at].clone()
    }

    pub(super) fn type_that(&mut self, suits: impl Fn(&Type) -> bool) -> Option<Type> {
        let types: Vec<_> = self.types.iter().filter(|ty| suits(ty)).cloned().collect();
        self.pick(&types)
    }

    pub(super) fn small_type(&mut self) -> Type {
        self.type_that(is_small).expect("`bool` is small")
    }

    pub(super) fn value(&mut self, ty: &Type) -> Value {
        let value = match ty.kind() {
            Kind::Leaf(_) => {
                let count = ty.count().expect("leaves are counted");
                let rank = match self.below(4) {
                    0 | 1 => self.below(count.min(3) as usize) as u128,
                    2 => (self.below(1 << 16) as u128 * count) >> 16,
                    _ => count - 1,
                };
                ty.unrank(rank).expect("the rank is below the count")
            }
            Kind::Union(components) => {
                let tag = self.below(components.len());
                Value::variant(tag, self.value(ty.part(tag)))
            }
            Kind::Buffer { capacity, .. } => {
                (0..self.below(capacity + 1)).map(|at| self.value(ty.part(at))).collect()
            }
            _ => (0..ty.length()).map(|at| self.value(ty.part(at))).collect(),
        };
        if ty.admits(&value) { value } else { ty.first() }
    }

    pub(super) fn multiset(&mut self, ty: &Type, tokens: usize) -> Multiset {
        Multiset::new((0..tokens).map(|_| (self.value(ty), 1))).expect("these are few tokens")
    }
}
