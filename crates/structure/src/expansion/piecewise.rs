//! Numbers that depend on the marking: linear in each of a few regions.

use netfold_model::typed::Compare;
use netfold_model::{Formula, Limit, Linear, PlaceId};

/// The most regions of one number.
const MAX_PIECES: usize = 256;

/// The conjunction, with constants folded.
pub fn all(parts: impl IntoIterator<Item = Formula>) -> Formula {
    Formula::junction(true, parts)
}

/// The disjunction, with constants folded.
pub fn any(parts: impl IntoIterator<Item = Formula>) -> Formula {
    Formula::junction(false, parts)
}

/// `sum <= limit`, or its constant value where the signs decide it.
pub fn at_most(sum: Linear, limit: i128) -> Formula {
    match limit >= 0 {
        true if sum.terms().iter().all(|term| term.1 < 0) => Formula::Const(true),
        false if sum.terms().iter().all(|term| term.1 > 0) => Formula::Const(false),
        _ => Formula::at_most(sum, limit),
    }
}

pub fn too_large() -> Limit {
    Limit::Other("a condition on markings has numbers too large to expand".to_owned())
}

/// A weighted sum of places, plus a constant.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Affine {
    pub terms: Vec<(PlaceId, i64)>,
    pub constant: i64,
}

impl Affine {
    /// `self + factor * other`.
    pub fn plus(mut self, factor: i64, other: &Self) -> Result<Self, Limit> {
        for &(place, weight) in other.terms.iter().filter(|_| factor != 0) {
            self.terms.push((place, weight.checked_mul(factor).ok_or_else(too_large)?));
        }
        let constant = other.constant.checked_mul(factor).and_then(|added| added.checked_add(self.constant));
        Ok(Self { constant: constant.ok_or_else(too_large)?, ..self })
    }

    /// How this stands to zero.
    fn sign_is(self, relation: Compare) -> Result<Formula, Limit> {
        let sum = Linear::new(self.terms).ok_or_else(too_large)?;
        let at_most = |limit: i128| at_most(sum.clone(), limit - i128::from(self.constant));
        Ok(match relation {
            Compare::Le => at_most(0),
            Compare::Lt => at_most(-1),
            Compare::Gt => !at_most(0),
            Compare::Ge => !at_most(-1),
            Compare::Eq => all([at_most(0), !at_most(-1)]),
            Compare::Ne => any([!at_most(0), at_most(-1)]),
        })
    }
}

/// Regions that do not overlap, each with the number's value there. They cover every marking in which the
/// number can be evaluated.
#[derive(Clone, Debug, PartialEq)]
pub struct Number(Vec<(Formula, Affine)>);

impl From<Affine> for Number {
    fn from(value: Affine) -> Self {
        Self(vec![(Formula::Const(true), value)])
    }
}

impl From<i64> for Number {
    fn from(constant: i64) -> Self {
        Affine { terms: Vec::new(), constant }.into()
    }
}

impl Default for Number {
    fn default() -> Self {
        0.into()
    }
}

impl Number {
    /// Each of these numbers within its region.
    pub fn cases(cases: impl IntoIterator<Item = (Formula, Self)>) -> Result<Self, Limit> {
        let mut pieces = Vec::new();
        for (outer, Self(inner)) in cases {
            pieces.extend(inner.into_iter().map(|(region, value)| (all([outer.clone(), region]), value)));
        }
        pieces.retain(|piece| piece.0 != Formula::Const(false));
        if pieces.len() > MAX_PIECES {
            return Err(Limit::Other("a condition on markings has too many cases to expand".to_owned()));
        }
        Ok(Self(pieces))
    }

    pub fn choose(condition: Formula, then: Self, otherwise: Self) -> Result<Self, Limit> {
        Self::cases([(condition.clone(), then), (!condition, otherwise)])
    }

    /// The value, if it is the same sum everywhere.
    pub fn as_affine(&self) -> Option<&Affine> {
        match &self.0[..] {
            [(Formula::Const(true), value)] => Some(value),
            _ => None,
        }
    }

    fn combine(
        self,
        other: &Self,
        op: impl Fn(Affine, &Affine) -> Result<Affine, Limit>,
    ) -> Result<Self, Limit> {
        let row = |(region, own): (Formula, Affine)| {
            let copies = std::iter::repeat_n(own, other.0.len()).zip(&other.0);
            let pieces = copies.map(|(own, (inner, theirs))| Ok((inner.clone(), op(own, theirs)?)));
            Ok((region, Self(pieces.collect::<Result<_, Limit>>()?)))
        };
        Self::cases(self.0.into_iter().map(row).collect::<Result<Vec<_>, Limit>>()?)
    }

    /// `self + factor * other`.
    pub fn plus(self, factor: i64, other: &Self) -> Result<Self, Limit> {
        self.combine(other, |own, theirs| own.plus(factor, theirs))
    }

    pub fn times(self, other: &Self) -> Result<Self, Limit> {
        self.combine(other, |own, theirs| match (&own.terms[..], &theirs.terms[..]) {
            ([], _) => Affine::default().plus(own.constant, theirs),
            (_, []) => Affine::default().plus(theirs.constant, &own),
            _ => Err(Limit::Other("a condition on markings multiplies token counts".to_owned())),
        })
    }

    pub fn compare(&self, relation: Compare, other: &Self) -> Result<Formula, Limit> {
        let pieces = self.clone().plus(-1, other)?.0.into_iter();
        let options = pieces.map(|(region, value)| Ok(all([region, value.sign_is(relation)?])));
        Ok(any(options.collect::<Result<Vec<_>, Limit>>()?))
    }

    pub fn is_positive(&self) -> Result<Formula, Limit> {
        self.compare(Compare::Gt, &0.into())
    }

    /// Whether this lies in one of some closed ranges.
    pub fn is_within(&self, ranges: impl IntoIterator<Item = (i64, i64)>) -> Result<Formula, Limit> {
        let within = |(low, high): (i64, i64)| {
            Ok(all([self.compare(Compare::Ge, &low.into())?, self.compare(Compare::Le, &high.into())?]))
        };
        Ok(any(ranges.into_iter().map(within).collect::<Result<Vec<_>, Limit>>()?))
    }
}
