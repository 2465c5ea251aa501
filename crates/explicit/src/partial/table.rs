//! An array over state numbers that takes memory only where it is written.

const PAGE: usize = 1 << 10;

/// Every entry starts as the default value.
#[derive(Clone, Default)]
pub(crate) struct Table<T> {
    pages: Vec<Option<Box<[T; PAGE]>>>,
}

impl<T: Copy + Default> Table<T> {
    #[inline]
    pub fn get(&self, index: u32) -> T {
        match self.pages.get(index as usize / PAGE) {
            Some(Some(page)) => page[index as usize % PAGE],
            _ => T::default(),
        }
    }

    #[inline]
    pub fn entry(&mut self, index: u32) -> &mut T {
        let page = index as usize / PAGE;
        if page >= self.pages.len() {
            self.pages.resize(page + 1, None);
        }
        &mut self.pages[page].get_or_insert_with(Self::new_page)[index as usize % PAGE]
    }

    #[cold]
    fn new_page() -> Box<[T; PAGE]> {
        Box::new([T::default(); PAGE])
    }
}
