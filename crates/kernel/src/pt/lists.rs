//! Lists that lie side by side in one allocation.

pub struct Lists<T> {
    items: Vec<T>,
    starts: Vec<u32>,
}

impl<T> Lists<T> {
    pub fn new<L: IntoIterator<Item = T>>(lists: impl IntoIterator<Item = L>) -> Self {
        let (mut items, mut starts) = (Vec::new(), vec![0]);
        for list in lists {
            items.extend(list);
            starts.push(u32::try_from(items.len()).expect("a net has fewer than 2^32 arcs"));
        }
        Self { items, starts }
    }

    #[inline]
    pub fn get(&self, list: usize) -> &[T] {
        &self.items[self.starts[list] as usize..self.starts[list + 1] as usize]
    }

    pub fn count(&self) -> usize {
        self.starts.len() - 1
    }

    pub fn all(&self) -> &[T] {
        &self.items
    }
}
