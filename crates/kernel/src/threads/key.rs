//! The bytes of a canonical form: numbers in groups of seven bits. A form shows where it ends, so zeros can pad it.

#[inline]
pub fn put(key: &mut Vec<u8>, mut number: u64) {
    while number >= 0x80 {
        key.push(number as u8 | 0x80);
        number >>= 7;
    }
    key.push(number as u8);
}

/// Appends a key to packed states, in as few words as hold it.
#[inline]
pub fn pack(key: &[u8], states: &mut Vec<u64>) {
    let (whole, rest) = key.as_chunks::<8>();
    states.extend(whole.iter().map(|&word| u64::from_le_bytes(word)));
    if !rest.is_empty() {
        states.push(rest.iter().rev().fold(0, |word, &byte| word << 8 | u64::from(byte)));
    }
}

/// Reads the numbers of a packed key.
pub struct Reader<'a> {
    state: &'a [u64],
    at: usize,
}

impl<'a> Reader<'a> {
    pub fn new(state: &'a [u64]) -> Self {
        Self { state, at: 0 }
    }

    #[inline]
    pub fn number(&mut self) -> u64 {
        let (mut number, mut shift) = (0, 0);
        loop {
            let byte = self.state[self.at / 8] >> (self.at % 8 * 8);
            self.at += 1;
            number |= (byte & 0x7f) << shift;
            if byte & 0x80 == 0 {
                return number;
            }
            shift += 7;
        }
    }
}
