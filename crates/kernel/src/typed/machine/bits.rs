//! Strings of bits of any fixed width, in registers. Nearly all fit one word, and then each operation here
//! folds to an instruction or two.

use super::{Builder, Word, low_bits};

/// An unsigned number of `width` bits, lowest word first. Bits above the width are zero.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Bits {
    pub width: usize,
    pub words: Vec<Word>,
}

impl Bits {
    /// Makes each word from its position.
    pub fn new(width: usize, mut word: impl FnMut(usize) -> Word) -> Self {
        let words = (0..width.div_ceil(64)).map(|at| word(at).at_most(low_bits(width - 64 * at)));
        Self { width, words: words.collect() }
    }

    pub fn zero(width: usize) -> Self {
        Self::new(width, |_| 0.into())
    }

    /// A number that fits the width.
    pub fn of(width: usize, word: Word) -> Self {
        Self::new(width, |at| if at == 0 { word } else { 0.into() })
    }

    /// A word, or zero above the width.
    pub fn word(&self, at: usize) -> Word {
        self.words.get(at).copied().unwrap_or(0.into())
    }
}

impl Builder {
    fn trimmed(&self, width: usize, mut word: impl FnMut(usize) -> Word) -> Bits {
        Bits::new(width, |at| self.and(word(at), low_bits(width - 64 * at)))
    }

    /// The low word of `high:low >> shift`, for a shift below 64.
    fn funnel(&self, low: Word, high: Word, shift: Word) -> Word {
        let carried = match shift.constant() {
            Some(0) => 0.into(),
            Some(shift) => self.shl(high, 64 - shift),
            None if high.constant() == Some(0) => high,
            None => self.shl(self.shl(high, 1), self.xor(shift, 63)),
        };
        self.or(self.shr(low, shift), carried)
    }

    /// The `width` bits from `offset` on, which is at most the whole's width.
    pub fn extract(&self, whole: &Bits, offset: impl Into<Word>, width: usize) -> Bits {
        let offset = offset.into().at_most(whole.width as u64);
        let (step, shift) = (self.shr(offset, 6), self.and(offset, 63));
        let word = |at: usize| match step.constant() {
            Some(step) => whole.word(at + step as usize),
            None => (1..=step.largest() as usize).fold(whole.word(at), |found, other| {
                self.select(self.equal(step, other), whole.word(at + other), found)
            }),
        };
        self.trimmed(width, |at| {
            let straddles = shift.largest() as usize + width - 64 * at > 64;
            self.funnel(word(at), if straddles { word(at + 1) } else { 0.into() }, shift)
        })
    }

    /// `part << offset`, cut to `width`, which is at least the offset.
    pub fn shifted(&self, part: &Bits, offset: impl Into<Word>, width: usize) -> Bits {
        let offset = offset.into().at_most(width as u64);
        let (step, shift) = (self.shr(offset, 6), self.and(offset, 63));
        let spread = Bits::new(part.width + shift.largest() as usize, |at| {
            let carried = match (at, shift.constant()) {
                (0, _) | (_, Some(0)) => 0.into(),
                (_, Some(shift)) => self.shr(part.word(at - 1), 64 - shift),
                (_, None) => self.shr(self.shr(part.word(at - 1), 1), self.xor(shift, 63)),
            };
            self.or(self.shl(part.word(at), shift), carried)
        });
        self.trimmed(width, |at| {
            let sources = spread.words.iter().take(at + 1).enumerate();
            sources
                .fold(0.into(), |found, (from, &word)| self.select(self.equal(step, at - from), word, found))
        })
    }

    /// A word with its lowest `count` bits set: none below 0, and all above 64.
    pub fn ones(&self, count: Word) -> Word {
        let count = self.max(count, 0);
        self.select(self.less(count, 64), self.sub(self.shl(1, count), 1), u64::MAX)
    }

    /// The same, with zeros from `offset` on.
    pub fn below_offset(&self, whole: &Bits, offset: Word) -> Bits {
        Bits::new(whole.width, |at| self.and(whole.word(at), self.ones(self.sub(offset, 64 * at))))
    }

    /// `whole | part << offset`.
    pub fn deposit(&self, whole: &Bits, part: &Bits, offset: impl Into<Word>) -> Bits {
        let part = self.shifted(part, offset, whole.width);
        Bits::new(whole.width, |at| self.or(whole.word(at), part.word(at)))
    }

    /// The same, with `part` in place of the bits at `offset`.
    pub fn replace(&self, whole: &Bits, part: &Bits, offset: impl Into<Word>) -> Bits {
        let offset = offset.into();
        let mask = self.shifted(&self.trimmed(part.width, |_| u64::MAX.into()), offset, whole.width);
        let cleared = Bits::new(whole.width, |at| self.and(whole.word(at), self.xor(mask.word(at), -1)));
        self.deposit(&cleared, part, offset)
    }

    pub fn same(&self, a: &Bits, b: &Bits) -> Word {
        (0..a.words.len()).fold(1.into(), |all, at| self.and(all, self.equal(a.word(at), b.word(at))))
    }

    pub fn precedes(&self, a: &Bits, b: &Bits) -> Word {
        (1..a.words.len()).fold(self.below(a.word(0), b.word(0)), |lower, at| {
            self.select(self.equal(a.word(at), b.word(at)), lower, self.below(a.word(at), b.word(at)))
        })
    }

    /// Reads `width` bits, `offset` bits after the start of the word at `base`. With `is_aligned`, they are
    /// known to lie in one word.
    pub fn read(&self, base: Word, offset: Word, width: usize, is_aligned: bool) -> Bits {
        self.trimmed(width, |at| {
            let (first, last, shift) = self.span(base, offset, width, at, is_aligned);
            let high = last.map_or(0.into(), |last| self.load(last, 0));
            self.funnel(self.load(first, 0), high, shift)
        })
    }

    /// Flips the bits of memory that are set in `change`, placed as for [`Self::read`].
    pub fn flip(&self, base: Word, offset: Word, change: &Bits, is_aligned: bool) {
        for (at, &word) in change.words.iter().enumerate() {
            let (first, last, shift) = self.span(base, offset, change.width, at, is_aligned);
            self.store(first, 0, self.xor(self.load(first, 0), self.shl(word, shift)));
            if let Some(last) = last {
                let carried = self.shr(self.shr(word, 1), self.xor(shift, 63));
                self.store(last, 0, self.xor(self.load(last, 0), carried));
            }
        }
    }

    /// Where one word of a field starts, the word in which it ends if that can be another, and its shift.
    fn span(
        &self,
        base: Word,
        offset: Word,
        width: usize,
        at: usize,
        is_aligned: bool,
    ) -> (Word, Option<Word>, Word) {
        let (start, length) = (self.add(offset, 64 * at), (width - 64 * at).min(64));
        let shift = self.and(offset, 63);
        let straddles = !is_aligned && shift.largest() as usize + length > 64;
        let last = straddles.then(|| self.add(base, self.shr(self.add(start, length - 1), 6)));
        (self.add(base, self.shr(start, 6)), last, shift)
    }
}
