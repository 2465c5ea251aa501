//! What is kept by handle, for as long as it was used lately.

use std::collections::VecDeque;

pub struct Shelf<T> {
    /// Each with its handle and its size, the last used in front.
    items: VecDeque<(String, usize, T)>,
    most_items: usize,
    most_bytes: usize,
}

impl<T> Shelf<T> {
    pub fn new(most_items: usize, most_bytes: usize) -> Self {
        Self { items: VecDeque::new(), most_items, most_bytes }
    }

    /// The newest item stays whatever its size.
    pub fn put(&mut self, handle: &str, bytes: usize, item: T) {
        self.items.retain(|item| item.0 != handle);
        self.items.truncate(self.most_items - 1);
        while self.items.iter().map(|item| item.1).sum::<usize>() + bytes > self.most_bytes
            && self.items.pop_back().is_some()
        {}
        self.items.push_front((handle.to_owned(), bytes, item));
    }

    pub fn get(&mut self, handle: &str) -> Option<&mut T> {
        let item = self.items.remove(self.items.iter().position(|item| item.0 == handle)?)?;
        Some(&mut self.items.push_front_mut(item).2)
    }
}
