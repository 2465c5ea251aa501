//! A class as a string of bits: its tokens, then the bounds of its domain, then zeros. The marking says which
//! transitions the variables belong to.

use netfold_model::Tokens;

use super::Class;
use super::domain::{Bound, UNBOUNDED, Window};
use crate::Outgrown;

#[derive(Clone, Debug)]
pub(super) struct Packing {
    /// The bits of each place, and their sum.
    widths: Vec<u32>,
    token_bits: usize,
    /// No finite bound is further from zero: a difference of two waiting times is at most one of them.
    reach: Bound,
    bound_width: u32,
    /// The most variables.
    variables: usize,
}

fn width(value: u64) -> u32 {
    (value | 1).ilog2() + 1
}

impl Packing {
    pub fn new(windows: &[Option<Window>], initial: &Class) -> Self {
        let bounds = windows.iter().flatten().flat_map(|window| [window.upper, window.lower]);
        let reach = bounds.filter(|&bound| bound != UNBOUNDED).map(Bound::abs).max().unwrap_or(0) + 2;
        let widths: Vec<_> = initial.tokens.iter().map(|&tokens| width(tokens)).collect();
        let token_bits = widths.iter().map(|&width| width as usize).sum();
        Self {
            widths,
            token_bits,
            reach,
            bound_width: width(2 * reach as u64 + 1),
            variables: initial.clocked.len(),
        }
    }

    pub fn words(&self) -> usize {
        (self.token_bits + self.variables * (self.variables + 1) * self.bound_width as usize)
            .div_ceil(64)
            .max(1)
    }

    pub fn make_room(&mut self, class: &Class) {
        for (bits, &tokens) in
            self.widths.iter_mut().zip(&class.tokens).filter(|(bits, n)| width(**n) > **bits)
        {
            let wider = (width(tokens) + *bits).min(62);
            self.token_bits += (wider - std::mem::replace(bits, wider)) as usize;
        }
        if class.clocked.len() > self.variables {
            self.variables = class.clocked.len() + class.clocked.len() / 8;
        }
    }

    /// Writes a class into zeroed words.
    pub fn pack(&self, class: &Class, state: &mut [u64]) -> Result<(), Outgrown> {
        if class.clocked.len() > self.variables
            || class.tokens.iter().zip(&self.widths).any(|(n, bits)| n >> bits > 0)
        {
            return Err(Outgrown);
        }
        let mut at = 0;
        let mut write = |value: u64, bits: u32| {
            state[at / 64] |= value << (at % 64);
            if at % 64 + bits as usize > 64 {
                state[at / 64 + 1] = value >> (64 - at % 64);
            }
            at += bits as usize;
        };
        class.tokens.iter().zip(&self.widths).for_each(|(&tokens, &bits)| write(tokens, bits));
        class.domain.bounds().for_each(|bound| {
            assert!(bound == UNBOUNDED || bound.abs() <= self.reach, "bounds stay within the static ones");
            write(if bound == UNBOUNDED { 0 } else { (bound + self.reach + 1) as u64 }, self.bound_width);
        });
        Ok(())
    }

    pub fn unpack_tokens(&self, state: &[u64], tokens: &mut [Tokens]) {
        let mut at = 0;
        tokens.iter_mut().zip(&self.widths).for_each(|(tokens, &bits)| *tokens = read(state, &mut at, bits));
    }

    /// Reads the domain of a class whose clocked transitions are known.
    pub fn unpack_domain(&self, state: &[u64], class: &mut Class) {
        let mut at = self.token_bits;
        class.domain.fill(class.clocked.len(), || match read(state, &mut at, self.bound_width) {
            0 => UNBOUNDED,
            code => code as Bound - self.reach - 1,
        });
    }
}

#[inline]
fn read(state: &[u64], at: &mut usize, bits: u32) -> u64 {
    let (word, shift) = (*at / 64, *at % 64);
    *at += bits as usize;
    let high = if shift + bits as usize > 64 { state[word + 1] << (64 - shift) } else { 0 };
    (state[word] >> shift | high) & ((1 << bits) - 1)
}
