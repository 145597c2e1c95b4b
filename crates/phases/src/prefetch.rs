//! With many flows open, a flow's state has left the cache by its next packet. Asked for all at
//! once, its parts arrive together, and not one after the other as the code gets to them.

use prefetch_index::prefetch_index;

/// A hint only: the processor may begin to fetch the start of `value`.
#[inline]
pub(crate) fn prefetch<T>(value: &T) {
    prefetch_index(std::slice::from_ref(value), 0);
}

/// The same for the place at which `list` grows.
#[inline]
pub(crate) fn prefetch_end<T>(list: &[T]) {
    prefetch_index(list, list.len());
}
