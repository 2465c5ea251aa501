//! Sorting packed states, and writing each as its difference from the one before.
//!
//! A state of one word is the arithmetic difference, in as many groups of seven bits as the low zeros of its first
//! byte say. In a wider state each word is a control byte and the bytes in which it differs: `offset << 4 | length`,
//! or `0x80 | n` for `n` words that are the same. Any order of states can be written, and sorted ones are shortest.

/// States up to this width have a control byte for each word, and are read without a branch.
const NARROW: usize = 4;

/// Calls a function whose first generic parameter is the number of words, or 0 for any.
macro_rules! by_width {
    ($words:expr, $function:ident($($argument:expr),*)) => {
        match $words {
            1 => $function::<1>($($argument),*),
            2 => $function::<2>($($argument),*),
            3 => $function::<3>($($argument),*),
            4 => $function::<4>($($argument),*),
            _ => $function::<0>($($argument),*),
        }
    };
}
pub(crate) use by_width;

/// Whether one state is sorted before another.
#[inline(always)]
pub(crate) fn precedes<const N: usize>(a: &[u64], b: &[u64]) -> bool {
    match N {
        1 => a[0] < b[0],
        2 => head(a) < head(b),
        _ => a[..width::<N>(a.len())] < b[..width::<N>(a.len())],
    }
}

/// The words in a state, as a constant where [`by_width`] has made it one.
#[inline(always)]
pub(crate) fn width<const N: usize>(words: usize) -> usize {
    if N == 0 { words } else { N }
}

/// Sorts states of so many words, the first word deciding first, and drops the repeats.
pub fn sort(states: &mut Vec<u64>, words: usize) {
    match words {
        1 => states.sort_unstable(),
        2 => states.as_chunks_mut::<2>().0.sort_unstable_by_key(|state| head(state)),
        3 => states.as_chunks_mut::<3>().0.sort_unstable_by_key(|state| (head(state), state[2])),
        4 => states.as_chunks_mut::<4>().0.sort_unstable_by_key(|state| (head(state), head(&state[2..]))),
        _ => sort_wide(states, words),
    }
    by_width!(words, drop_repeats(states, words));
}

#[inline(always)]
fn head(state: &[u64]) -> u128 {
    u128::from(state[0]) << 64 | u128::from(state[1])
}

/// Sorts positions, and then moves each state once.
fn sort_wide(states: &mut [u64], words: usize) {
    let mut order: Vec<_> = states.iter().step_by(words).copied().zip(0..).collect();
    let state = |at: usize| &states[at * words..][..words];
    order.sort_unstable_by(|a: &(u64, usize), b| a.0.cmp(&b.0).then_with(|| state(a.1).cmp(state(b.1))));
    let mut first = vec![0; words];
    for start in 0..order.len() {
        if order[start].1 == start {
            continue;
        }
        first.copy_from_slice(&states[start * words..][..words]);
        let mut at = start;
        while let from = std::mem::replace(&mut order[at].1, at)
            && from != start
        {
            states.copy_within(from * words..(from + 1) * words, at * words);
            at = from;
        }
        states[at * words..][..words].copy_from_slice(&first);
    }
}

fn drop_repeats<const N: usize>(states: &mut Vec<u64>, words: usize) {
    let words = width::<N>(words);
    let mut end = words.min(states.len());
    for at in (words..states.len()).step_by(words) {
        let is_new = states[at..][..words] != states[end - words..][..words];
        states.copy_within(at..at + words, end);
        end += usize::from(is_new) * words;
    }
    states.truncate(end);
}

/// Appends the code of some states to `out`.
pub fn encode(states: &[u64], words: usize, out: &mut Vec<u8>) {
    by_width!(words, encode_after(&vec![0; words], states, out));
}

/// Appends the states of one call of [`encode`] to `out`; `None` if the bytes are no such code.
#[must_use]
pub fn decode(bytes: &[u8], words: usize, out: &mut Vec<u64>) -> Option<()> {
    (by_width!(words, decode_after(&mut vec![0; words], bytes, bytes.len(), out)) == bytes.len())
        .then_some(())
}

pub(crate) fn encode_after<const N: usize>(before: &[u64], states: &[u64], out: &mut Vec<u8>) {
    let words = width::<N>(before.len());
    let (mut before, mut at) = (before, out.len());
    // Whole words are written, and the next one overwrites what was too much.
    out.resize(at + 9 * states.len() + 8, 0);
    let mut put = |at: usize, value: u64| out[at..at + 8].copy_from_slice(&value.to_le_bytes());
    for state in states.chunks_exact(words) {
        if words == 1 {
            let difference = state[0].wrapping_sub(before[0]);
            let length = (difference | 1).ilog2() as usize / 7 + 1;
            if length <= 8 {
                put(at, (difference << 1 | 1) << (length - 1));
                at += length;
            } else {
                put(at, 0);
                put(at + 1, difference);
                at += 9;
            }
        } else {
            let mut word = 0;
            while word < words {
                let change = state[word] ^ before[word];
                if words > NARROW && change == 0 {
                    let same = (word..words).take(127).take_while(|&at| state[at] == before[at]).count();
                    put(at, 0x80 | same as u64);
                    (at, word) = (at + 1, word + same);
                    continue;
                }
                let offset = change.trailing_zeros() / 8 % 8;
                let length = 8 - change.leading_zeros() / 8 - offset;
                put(at, (offset << 4 | length).into());
                put(at + 1, change >> (8 * offset));
                (at, word) = (at + 1 + length as usize, word + 1);
            }
        }
        before = state;
    }
    out.truncate(at);
}

/// Appends the states whose code starts before `end`, and gives the end of the last one's.
pub(crate) fn decode_after<const N: usize>(
    before: &mut [u64],
    bytes: &[u8],
    end: usize,
    out: &mut Vec<u64>,
) -> usize {
    let mut narrow: [u64; N] = std::array::from_fn(|word| before[word]);
    let (state, mut at) = (if N == 0 { before } else { &mut narrow[..] }, 0);
    while at < end {
        at = advance::<N>(state, bytes, at);
        out.extend_from_slice(state);
    }
    at
}

/// Turns a state into the next, whose code starts at `at`, and gives the end of that code.
#[inline(always)]
pub(crate) fn advance<const N: usize>(state: &mut [u64], bytes: &[u8], mut at: usize) -> usize {
    let words = width::<N>(state.len());
    if words == 1 {
        let code = load(bytes, at);
        if code as u8 == 0 {
            state[0] = state[0].wrapping_add(load(bytes, at + 1));
            return at + 9;
        }
        let length = code.trailing_zeros() + 1;
        state[0] = state[0].wrapping_add(code << (64 - 8 * length) >> (64 - 7 * length));
        return at + length as usize;
    }
    const LOW_BYTES: [u64; 16] = {
        let (mut masks, mut length) = ([u64::MAX; 16], 0);
        while length < 8 {
            masks[length] = (1 << (8 * length)) - 1;
            length += 1;
        }
        masks
    };
    let mut word = 0;
    while word < words {
        let control = usize::from(bytes.get(at).copied().unwrap_or(0));
        if words > NARROW && control >= 0x80 {
            (at, word) = (at + 1, word + control - 0x80);
            continue;
        }
        state[word] ^= (load(bytes, at + 1) & LOW_BYTES[control & 15]) << (control >> 1 & 0x38);
        (at, word) = (at + 1 + (control & 15), word + 1);
    }
    at
}

/// Eight bytes, with zeros past the end.
#[inline(always)]
fn load(bytes: &[u8], at: usize) -> u64 {
    match bytes.get(at..at.wrapping_add(8)) {
        Some(whole) => u64::from_le_bytes(whole.try_into().expect("eight bytes")),
        None => bytes.iter().skip(at).rev().fold(0, |word, &byte| word << 8 | u64::from(byte)),
    }
}

#[cfg(test)]
mod tests {
    use netfold_tester::for_all;
    use netfold_tester::proptest::collection::vec;
    use netfold_tester::proptest::prelude::any;

    use super::*;

    #[test]
    fn states_survive_sorting_and_coding() {
        for_all(500, (1..9usize, vec((any::<u64>(), 0..100u32), 0..200)), |(words, numbers)| {
            let words = if words == 8 { 140 } else { words };
            let sparse =
                |&(bits, shift): &(u64, u32)| bits.checked_shr(shift).unwrap_or(0) << (shift % 3 * 8);
            let mut states: Vec<_> = numbers.iter().map(sparse).collect();
            states.resize(states.len().next_multiple_of(words) + 2 * words, 0);
            let (mut bytes, mut decoded) = (Vec::new(), Vec::new());
            encode(&states, words, &mut bytes);
            assert_eq!((decode(&bytes, words, &mut decoded), &decoded), (Some(()), &states));
            let distinct: std::collections::BTreeSet<_> = decoded.chunks(words).collect();
            sort(&mut states, words);
            assert_eq!(states, Vec::from_iter(distinct).concat());
        });
    }
}
