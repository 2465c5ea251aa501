//! Index types, so that a place cannot be mistaken for a transition.

/// Declares a `u32` index type with `new`, `index` and `all`.
#[macro_export]
macro_rules! index_type {
    ($(#[$doc:meta])* $visibility:vis $name:ident) => {
        $(#[$doc])*
        #[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
        #[repr(transparent)]
        $visibility struct $name(pub u32);

        #[allow(dead_code)]
        impl $name {
            /// The id at this position.
            #[inline]
            pub fn new(index: usize) -> Self {
                Self(u32::try_from(index).expect("indexes fit 32 bits"))
            }

            /// The position of this id.
            #[inline]
            pub fn index(self) -> usize {
                self.0 as usize
            }

            /// The first `count` ids.
            pub fn all(count: usize) -> impl DoubleEndedIterator<Item = Self> + ExactSizeIterator + Clone {
                (0..Self::new(count).0).map(Self)
            }
        }
    };
}

index_type! {
    /// A place, by its position in the model.
    pub PlaceId
}

index_type! {
    /// A transition, by its position in the model.
    pub TransitionId
}
