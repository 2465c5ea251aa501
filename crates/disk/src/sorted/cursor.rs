//! A position in a run, which only moves on.

use netfold_model::Limit;

use super::Run;
use super::shelf::Page;
use crate::codec::{advance, by_width, decode_after, precedes, width};

pub struct Cursor<'a> {
    run: &'a Run<'a>,
    /// The page after the open one.
    next_page: usize,
    buffer: Vec<u8>,
    /// That of the open page, and then the first state of the next, if there is one.
    directory: Vec<u64>,
    blocks: usize,
    block: usize,
    /// A state of that block, and where the code of the next one starts.
    state: Vec<u64>,
    at: usize,
}

fn bytes_of<'a>(page: &'a Page, buffer: &'a [u8]) -> &'a [u8] {
    if let Page::Resident(bytes) = page { bytes } else { buffer }
}

/// How many of some sorted states pass a test that holds for a prefix of them.
pub fn count_while(states: &[u64], words: usize, test: impl Fn(&[u64]) -> bool) -> usize {
    let (mut low, mut high) = (0, states.len() / words);
    while low < high {
        let middle = low.midpoint(high);
        (low, high) =
            if test(&states[middle * words..][..words]) { (middle + 1, high) } else { (low, middle) };
    }
    low
}

impl<'a> Cursor<'a> {
    pub fn new(run: &'a Run<'a>) -> Self {
        let (buffer, directory) = Default::default();
        Self {
            run,
            next_page: 0,
            buffer,
            directory,
            blocks: 0,
            block: 0,
            state: vec![0; run.shelf.words],
            at: 0,
        }
    }

    fn open(&mut self, page: usize) -> Result<(), Limit> {
        let (run, words) = (self.run, self.state.len());
        run.shelf.fetch(&run.pages[page], &mut self.buffer)?;
        let (blocks, rest) = bytes_of(&run.pages[page], &self.buffer)
            .as_rchunks()
            .1
            .split_last()
            .expect("a page ends in a number");
        self.blocks = u64::from_ne_bytes(*blocks) as usize;
        self.directory.clear();
        self.directory.extend(
            rest[rest.len() - self.blocks * (words + 1)..].iter().map(|&word| u64::from_ne_bytes(word)),
        );
        self.directory.extend(run.firsts[(page + 1) * words..].iter().take(words));
        self.next_page = page + 1;
        self.enter::<0>(0);
        Ok(())
    }

    #[inline(always)]
    fn enter<const N: usize>(&mut self, block: usize) {
        let words = width::<N>(self.state.len());
        let entry = block * (words + 1);
        self.state[..words].copy_from_slice(&self.directory[entry..][..words]);
        (self.block, self.at) = (block, if block == 0 { 0 } else { self.directory[entry - 1] as usize });
    }

    /// Moves to the block in which a state would lie, unless it is there. The run is not empty.
    #[inline(always)]
    pub fn seek<const N: usize>(&mut self, wanted: &[u64]) -> Result<(), Limit> {
        let words = width::<N>(self.state.len());
        let later = &self.run.firsts[self.next_page * words..];
        if self.next_page == 0 || (!later.is_empty() && !precedes::<N>(wanted, later)) {
            let passed = count_while(later, words, |first| !precedes::<N>(wanted, first));
            self.open((self.next_page + passed).saturating_sub(1))?;
        }
        let mut block = self.block;
        while block + 1 < self.blocks && !precedes::<N>(wanted, &self.directory[(block + 1) * (words + 1)..])
        {
            block += 1;
        }
        if block != self.block {
            self.enter::<N>(block);
        }
        Ok(())
    }

    /// Appends the block that it is at the start of, and moves to the next. False at the end.
    pub fn take_block(&mut self, out: &mut Vec<u64>) -> Result<bool, Limit> {
        if self.block == self.blocks {
            if self.next_page == self.run.pages.len() {
                return Ok(false);
            }
            self.open(self.next_page)?;
        }
        let words = self.state.len();
        self.enter::<0>(self.block);
        let end = self.directory[self.block * (words + 1) + words] as usize;
        let code = &bytes_of(&self.run.pages[self.next_page - 1], &self.buffer)[self.at..];
        out.extend_from_slice(&self.state);
        by_width!(words, decode_after(&mut self.state, code, end - self.at, out));
        self.block += 1;
        Ok(true)
    }
}

/// Drops those of some sorted states that the run has. They lie after those of earlier calls.
pub fn strike_out<const N: usize>(cursor: &mut Cursor<'_>, states: &mut Vec<u64>) -> Result<(), Limit> {
    let words = width::<N>(cursor.state.len());
    let (mut next, mut kept) = (0, 0);
    while next < states.len() {
        cursor.seek::<N>(&states[next..][..words])?;
        let entry = (cursor.block + 1) * (words + 1);
        let (end, beyond) =
            (cursor.directory[entry - 1] as usize, cursor.directory.get(entry..entry + words));
        let (code, mut at) = (bytes_of(&cursor.run.pages[cursor.next_page - 1], &cursor.buffer), cursor.at);
        // A narrow state is worked on in registers.
        let mut narrow: [u64; N] = std::array::from_fn(|word| cursor.state[word]);
        let state = if N == 0 { &mut cursor.state[..] } else { &mut narrow[..] };
        loop {
            let wanted = &states[next..][..words];
            while at < end && precedes::<N>(state, wanted) {
                at = advance::<N>(state, code, at);
            }
            let is_new = *state != *wanted;
            states.copy_within(next..next + words, kept);
            (next, kept) = (next + words, kept + usize::from(is_new) * words);
            if next == states.len()
                || beyond.is_some_and(|beyond| !precedes::<N>(&states[next..][..words], beyond))
            {
                break;
            }
        }
        cursor.state[..N].copy_from_slice(&narrow);
        cursor.at = at;
    }
    states.truncate(kept);
    Ok(())
}
