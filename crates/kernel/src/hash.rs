//! Hashing by folded multiplication. There is no random seed, so that searches repeat.

const MIXING: u64 = 0x9e37_79b9_7f4a_7c15;
const SPREADING: u64 = 0xd6e8_feb8_6659_fd93;

/// The two halves of a full product, one over the other.
#[inline(always)]
pub fn folded_product(a: u64, b: u64) -> u64 {
    let product = u128::from(a) * u128::from(b);
    product as u64 ^ (product >> 64) as u64
}

/// The hash of a state. Packed markings differ in few bits, so a last multiplication spreads them again.
#[inline(always)]
pub(crate) fn hash(words: impl Iterator<Item = u64>) -> u64 {
    words
        .fold(0x2545_f491_4f6c_dd1d, |hash, word| folded_product(hash ^ word, MIXING))
        .wrapping_mul(SPREADING)
}

/// The hash of one word. Its high bits are the best.
#[inline]
pub fn scramble(value: u64) -> u64 {
    hash(std::iter::once(value))
}

/// The hash of an ordered pair, good in all its bits.
#[inline]
pub(crate) fn mix(a: u64, b: u64) -> u64 {
    folded_product(folded_product(a ^ 0x243f_6a88_85a3_08d3, MIXING).wrapping_add(b), SPREADING)
}
