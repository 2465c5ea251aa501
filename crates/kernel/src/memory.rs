//! Large zeroed arrays of atomics, in huge pages where the system has them.
#![allow(unsafe_code)]

use std::marker::PhantomData;
use std::sync::atomic::{AtomicU32, AtomicU64};

use memmap2::MmapMut;
use netfold_model::Limit;

const HUGE_PAGE: usize = 2 << 20;

/// A type for which any bytes are a value, which needs no drop, and whose alignment divides a page.
///
/// # Safety
/// Implementors must be such types.
pub unsafe trait Plain: Sync {}

// SAFETY: an atomic integer has the layout of its integer.
unsafe impl Plain for AtomicU64 {}
// SAFETY: as above, and an array adds no padding.
unsafe impl<const N: usize> Plain for [AtomicU32; N] {}

/// An array that starts out zeroed. Its pages take no memory until they are written.
pub struct Block<T: Plain> {
    map: MmapMut,
    len: usize,
    items: PhantomData<T>,
}

impl<T: Plain> Block<T> {
    pub fn zeroed(len: usize) -> Result<Self, Limit> {
        let map = memmap2::MmapOptions::new().len(Self::mapped_size(len)?).no_reserve_swap().map_anon();
        let block = Self { map: map.map_err(|_| Limit::Memory)?, len, items: PhantomData };
        block.ask_for_huge_pages();
        Ok(block)
    }

    /// Lengthens the array, keeping its content.
    pub fn grow(&mut self, len: usize) -> Result<(), Limit> {
        #[cfg(target_os = "linux")]
        {
            let options = memmap2::RemapOptions::new().may_move(true);
            // SAFETY: the mapping is anonymous, so all of the new length is backed, and `&mut self` shows
            // that nothing points into it.
            unsafe { self.map.remap(Self::mapped_size(len)?, options) }.map_err(|_| Limit::Memory)?;
            self.len = len;
            self.ask_for_huge_pages();
        }
        #[cfg(not(target_os = "linux"))]
        {
            let mut longer = Self::zeroed(len)?;
            longer.map[..self.map.len()].copy_from_slice(&self.map);
            *self = longer;
        }
        Ok(())
    }

    /// Whole huge pages, since the system aligns only such mappings.
    fn mapped_size(len: usize) -> Result<usize, Limit> {
        let bytes = len.checked_mul(size_of::<T>()).ok_or(Limit::Memory)?.max(1);
        Ok(if bytes >= HUGE_PAGE { bytes.next_multiple_of(HUGE_PAGE) } else { bytes })
    }

    fn ask_for_huge_pages(&self) {
        #[cfg(target_os = "linux")]
        if self.map.len() >= HUGE_PAGE {
            // Only a hint: small pages work too.
            self.map.advise(memmap2::Advice::HugePage).ok();
        }
    }
}

impl<T: Plain> std::ops::Deref for Block<T> {
    type Target = [T];

    #[inline]
    fn deref(&self) -> &[T] {
        // SAFETY: the mapping is page-aligned, writable and holds `len` items, any bytes are a `T`, and while
        // it is shared its memory is reached only through these atomics.
        unsafe { std::slice::from_raw_parts(self.map.as_ptr().cast(), self.len) }
    }
}

/// Starts to load an item into the cache. An index past the end is harmless.
#[inline(always)]
pub fn prefetch<T>(items: &[T], index: usize) {
    let address = items.as_ptr().wrapping_add(index);
    #[cfg(target_arch = "x86_64")]
    // SAFETY: a prefetch never faults and changes nothing, and SSE is part of x86-64.
    unsafe {
        std::arch::x86_64::_mm_prefetch::<{ std::arch::x86_64::_MM_HINT_T0 }>(address.cast());
    }
    #[cfg(target_arch = "aarch64")]
    // SAFETY: a prefetch never faults and changes nothing.
    unsafe {
        std::arch::asm!("prfm pldl1keep, [{}]", in(reg) address, options(nostack, readonly, preserves_flags));
    }
    let _ = address;
}

/// Like [`prefetch`], and also takes the item from other cores' caches, so that writing it does not wait.
#[inline(always)]
pub fn prefetch_to_write<T>(items: &[T], index: usize) {
    #[cfg(target_arch = "x86_64")]
    // SAFETY: a prefetch never faults and changes nothing; x86-64 processors without this one ignore it.
    unsafe {
        let address = items.as_ptr().wrapping_add(index);
        std::arch::asm!("prefetchw [{}]", in(reg) address, options(nostack, readonly, preserves_flags));
    }
    #[cfg(not(target_arch = "x86_64"))]
    prefetch(items, index);
}
