//! Integers that are machine words until they outgrow one.
//!
//! Invariant: a value that fits an `i64` is always `Small`, so equal numbers have equal representations.

use std::cmp::Ordering;
use std::fmt;
use std::ops::{Add, AddAssign, Div, Mul, Neg, Rem, Sub};

use dashu_int::IBig;
use dashu_int::ops::Gcd;

/// An integer of any size. Nearly all that nets give are tiny, and cost one checked instruction.
#[derive(Clone, PartialEq, Eq, Hash)]
pub struct Int(Repr);

#[derive(Clone, PartialEq, Eq, Hash)]
enum Repr {
    Small(i64),
    Big(Box<IBig>),
}

impl Int {
    /// Zero.
    pub const ZERO: Self = Self(Repr::Small(0));
    /// One.
    pub const ONE: Self = Self(Repr::Small(1));

    /// The value, if it fits.
    #[inline]
    pub fn to_i64(&self) -> Option<i64> {
        match self.0 {
            Repr::Small(value) => Some(value),
            Repr::Big(_) => None,
        }
    }

    /// The value as a big integer.
    pub fn to_big(&self) -> IBig {
        match &self.0 {
            Repr::Small(value) => (*value).into(),
            Repr::Big(value) => (**value).clone(),
        }
    }

    /// Whether this is 0.
    #[inline]
    pub fn is_zero(&self) -> bool {
        self.to_i64() == Some(0)
    }

    /// Whether this is 1.
    #[inline]
    pub fn is_one(&self) -> bool {
        self.to_i64() == Some(1)
    }

    /// Whether this is above 0.
    #[inline]
    pub fn is_positive(&self) -> bool {
        *self > Self::ZERO
    }

    /// Whether this is below 0.
    #[inline]
    pub fn is_negative(&self) -> bool {
        *self < Self::ZERO
    }

    /// The absolute value.
    #[inline]
    pub fn abs(&self) -> Self {
        if self.is_negative() { -self } else { self.clone() }
    }

    /// The greatest common divisor, which is never negative.
    pub fn gcd(&self, other: &Self) -> Self {
        let (Some(a), Some(b)) = (self.to_i64(), other.to_i64()) else {
            return self.slowly(other, |a, b| a.gcd(b).into());
        };
        let (mut a, mut b) = (a.unsigned_abs(), b.unsigned_abs());
        while b != 0 {
            (a, b) = (b, a % b);
        }
        a.into()
    }

    /// The least common multiple of two positive numbers.
    #[inline]
    pub fn lcm(&self, other: &Self) -> Self {
        if other.is_one() { self.clone() } else { self * &(other / &self.gcd(other)) }
    }

    #[cold]
    fn slowly(&self, other: &Self, operation: fn(IBig, IBig) -> IBig) -> Self {
        operation(self.to_big(), other.to_big()).into()
    }
}

macro_rules! arithmetic {
    ($($operator:ident $method:ident $checked:ident),*) => {$(
        impl $operator for &Int {
            type Output = Int;

            #[inline]
            fn $method(self, other: Self) -> Int {
                match self.to_i64().zip(other.to_i64()).and_then(|(a, b)| a.$checked(b)) {
                    Some(value) => value.into(),
                    None => self.slowly(other, IBig::$method),
                }
            }
        }
    )*};
}

arithmetic!(Add add checked_add, Sub sub checked_sub, Mul mul checked_mul, Div div checked_div, Rem rem checked_rem);

impl Neg for &Int {
    type Output = Int;

    #[inline]
    fn neg(self) -> Int {
        &Int::ZERO - self
    }
}

impl AddAssign<&Int> for Int {
    #[inline]
    fn add_assign(&mut self, other: &Int) {
        *self = &*self + other;
    }
}

impl std::iter::Sum for Int {
    fn sum<I: Iterator<Item = Self>>(terms: I) -> Self {
        terms.fold(Self::ZERO, |sum, term| &sum + &term)
    }
}

impl Ord for Int {
    #[inline]
    fn cmp(&self, other: &Self) -> Ordering {
        match (self.to_i64(), other.to_i64()) {
            (Some(a), Some(b)) => a.cmp(&b),
            _ => self.to_big().cmp(&other.to_big()),
        }
    }
}

impl PartialOrd for Int {
    #[inline]
    fn partial_cmp(&self, other: &Self) -> Option<Ordering> {
        Some(self.cmp(other))
    }
}

impl Default for Int {
    fn default() -> Self {
        Self::ZERO
    }
}

impl From<i64> for Int {
    #[inline]
    fn from(value: i64) -> Self {
        Self(Repr::Small(value))
    }
}

impl From<u64> for Int {
    #[inline]
    fn from(value: u64) -> Self {
        i64::try_from(value).map_or_else(|_| IBig::from(value).into(), Self::from)
    }
}

impl From<IBig> for Int {
    fn from(value: IBig) -> Self {
        i64::try_from(&value).map_or_else(|_| Self(Repr::Big(Box::new(value))), Self::from)
    }
}

impl fmt::Display for Int {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        match &self.0 {
            Repr::Small(value) => value.fmt(out),
            Repr::Big(value) => value.fmt(out),
        }
    }
}

impl fmt::Debug for Int {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, out)
    }
}
