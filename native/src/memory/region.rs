use std::sync::{Arc, LazyLock};

use memmap2::MmapMut;

use super::{Charge, Gauge, pages};

/// Smaller regions live on the C heap, where rounding up to a page would waste too much.
const MIN_MAPPED_PAGES: usize = 64;
/// Addresses cost nothing, and moving a mapping stalls every thread that is faulting pages in.
const FIRST_RESERVE: usize = 64 << 20;
/// Linux allows a process 65,530 mappings by default, and the JVM dies if it cannot get one.
static MAPPINGS: LazyLock<Arc<Gauge>> = LazyLock::new(|| Gauge::new(24_000));

/// Contiguous bytes that grow without being copied, and go back to the OS when dropped.
pub struct Region {
    backing: Backing,
    /// The bytes that may be resident. A mapping reserves more addresses, and never touches them.
    capacity: usize,
}

enum Backing {
    Heap(Vec<u8>),
    Mapped { map: MmapMut, length: usize, _slot: Charge },
}

fn min_mapped_bytes() -> usize {
    MIN_MAPPED_PAGES * pages::page_size()
}

/// The huge page size, for a region that is large enough to fill such pages.
fn huge_step(length: usize) -> Option<usize> {
    pages::huge_page_size().filter(|&huge| length > huge * 2)
}

impl Region {
    pub fn new() -> Self {
        Self { backing: Backing::Heap(Vec::new()), capacity: 0 }
    }

    /// The capacity to ask for when a growing region must hold `length` bytes.
    pub fn capacity_for(length: usize) -> usize {
        match min_mapped_bytes() {
            step if length < step => length.next_power_of_two(),
            step => length.next_multiple_of(huge_step(length).unwrap_or(step)),
        }
    }

    pub fn capacity(&self) -> usize {
        self.capacity
    }

    pub fn bytes(&self) -> &[u8] {
        match &self.backing {
            Backing::Heap(bytes) => bytes,
            Backing::Mapped { map, length, .. } => &map[..*length],
        }
    }

    /// Raises the capacity, or returns false if the OS has no memory to give.
    pub fn grow(&mut self, capacity: usize) -> bool {
        let mut resident = self.capacity;
        if let Backing::Heap(bytes) = &mut self.backing {
            let slot = (capacity >= min_mapped_bytes()).then(|| Charge::new(&MAPPINGS, 1));
            match slot.flatten() {
                None if bytes.try_reserve_exact(capacity - bytes.len()).is_err() => return false,
                None => {}
                Some(slot) => {
                    let Ok(mut map) = MmapMut::map_anon(capacity.max(FIRST_RESERVE)) else {
                        return false;
                    };
                    pages::allow_huge(&map, false);
                    map[..bytes.len()].copy_from_slice(bytes);
                    self.backing = Backing::Mapped { map, length: bytes.len(), _slot: slot };
                    resident = 0;
                }
            }
        }
        if let Backing::Mapped { map, length, .. } = &mut self.backing {
            let reserve = capacity.next_power_of_two();
            if capacity > map.len() && pages::resize(map, reserve, *length).is_err() {
                return false;
            }
            if huge_step(resident).is_none() && huge_step(capacity).is_some() {
                pages::allow_huge(map, true);
            }
            pages::populate(map, resident..capacity);
        }
        self.capacity = capacity;
        true
    }

    /// Lengthens the region within its capacity, and returns the new bytes for filling.
    pub fn extend(&mut self, count: usize) -> Option<&mut [u8]> {
        let start = self.bytes().len();
        let end = start.checked_add(count).filter(|&end| end <= self.capacity)?;
        Some(match &mut self.backing {
            Backing::Heap(bytes) => {
                bytes.resize(end, 0);
                &mut bytes[start..]
            }
            Backing::Mapped { map, length, .. } => {
                *length = end;
                &mut map[start..end]
            }
        })
    }

    /// Gives back the capacity that was not used.
    pub fn shrink_to_fit(&mut self) {
        match &mut self.backing {
            Backing::Heap(bytes) => {
                bytes.shrink_to_fit();
                self.capacity = bytes.capacity();
            }
            Backing::Mapped { map, length, .. } => {
                let fitted = (*length).max(1).next_multiple_of(pages::page_size());
                if pages::resize(map, fitted, *length).is_ok() {
                    self.capacity = fitted;
                }
            }
        }
    }
}

impl Drop for Region {
    fn drop(&mut self) {
        if let Backing::Heap(bytes) = &mut self.backing {
            *bytes = Vec::new();
            pages::heap_freed(self.capacity);
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn regions_keep_their_bytes_with_pages_of_64_kibibytes() {
        const PAGE: usize = 64 << 10;
        pages::INJECTED_PAGE_SIZE.set(Some(PAGE));
        for length in [1, 4097, PAGE + 1, MIN_MAPPED_PAGES * PAGE + 1, 3 * MIN_MAPPED_PAGES * PAGE]
        {
            let bytes: Vec<u8> = (0..length).map(|at| (at % 251) as u8).collect();
            let mut region = Region::new();
            for piece in bytes.chunks(100_000) {
                let needed = region.bytes().len() + piece.len();
                assert!(needed <= region.capacity() || region.grow(Region::capacity_for(needed)));
                region.extend(piece.len()).expect("room").copy_from_slice(piece);
            }
            region.shrink_to_fit();
            assert!(region.bytes() == bytes);
            let mapped = length >= MIN_MAPPED_PAGES * PAGE;
            assert_eq!(region.capacity(), length.next_multiple_of(if mapped { PAGE } else { 1 }));
        }
    }
}
