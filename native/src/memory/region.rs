use std::sync::{Arc, LazyLock};

use memmap2::MmapMut;

use super::spare::Pages;
use super::{Charge, Gauge, SparePages, pages};

/// Smaller regions live on the C heap, where rounding up to a page would waste too much.
const MIN_MAPPED_PAGES: usize = 64;
/// Addresses cost nothing, and moving a mapping stalls every thread that is faulting pages in.
const FIRST_RESERVE: usize = 64 << 20;
/// Linux allows a process 65,530 mappings by default, and the JVM dies if it cannot get one.
static MAPPINGS: LazyLock<Arc<Gauge>> = LazyLock::new(|| Gauge::new(24_000));

/// Contiguous bytes that grow without being copied, and are given up when dropped.
pub struct Region {
    backing: Backing,
    /// The bytes that may be resident. A mapping reserves more addresses, and never touches them.
    capacity: usize,
    spare: Arc<SparePages>,
    /// The pages past `capacity` that a reused mapping has resident already.
    ahead: Option<Charge>,
}

enum Backing {
    Heap(Vec<u8>),
    Mapped { pages: Pages, length: usize },
}

fn min_mapped_bytes() -> usize {
    MIN_MAPPED_PAGES * pages::page_size()
}

/// The huge page size, for a region that is large enough to fill such pages.
fn huge_step(length: usize) -> Option<usize> {
    pages::huge_page_size().filter(|&huge| length > huge * 2)
}

impl Region {
    pub fn new(spare: &Arc<SparePages>) -> Self {
        Self { backing: Backing::Heap(Vec::new()), capacity: 0, spare: spare.clone(), ahead: None }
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
            Backing::Mapped { pages, length } => &pages.map[..*length],
        }
    }

    /// Raises the capacity, or returns false if the OS has no memory to give.
    pub fn grow(&mut self, capacity: usize) -> bool {
        let mut resident = self.capacity + self.ahead.as_ref().map_or(0, Charge::amount);
        if let Backing::Heap(bytes) = &mut self.backing {
            // No spare mapping is too short for that many bytes.
            let spare = Some(&*self.spare).filter(|_| bytes.len() <= min_mapped_bytes());
            match (capacity >= min_mapped_bytes()).then(|| map(spare, capacity)).flatten() {
                None if bytes.try_reserve_exact(capacity - bytes.len()).is_err() => return false,
                None => {}
                Some((mut pages, reused)) => {
                    pages.map[..bytes.len()].copy_from_slice(bytes);
                    self.backing = Backing::Mapped { pages, length: bytes.len() };
                    resident = reused.as_ref().map_or(0, Charge::amount);
                    self.ahead = reused;
                }
            }
        }
        if let Backing::Mapped { pages: Pages { map, .. }, length } = &mut self.backing
            && capacity > resident
        {
            let reserve = capacity.next_power_of_two().max(FIRST_RESERVE);
            if capacity > map.len() && pages::resize(map, reserve, *length).is_err() {
                return false;
            }
            if huge_step(resident).is_none() && huge_step(capacity).is_some() {
                pages::allow_huge(map, true);
            }
            pages::populate(map, resident - resident % pages::page_size()..capacity);
        }
        if let Some(ahead) = &mut self.ahead {
            ahead.set(resident.saturating_sub(capacity));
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
            Backing::Mapped { pages, length } => {
                *length = end;
                &mut pages.map[start..end]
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
            Backing::Mapped { pages: Pages { map, .. }, length } => {
                let fitted = (*length).max(1).next_multiple_of(pages::page_size());
                if pages::resize(map, fitted, *length).is_ok() {
                    (self.capacity, self.ahead) = (fitted, None);
                }
            }
        }
    }
}

impl Drop for Region {
    fn drop(&mut self) {
        let resident = self.capacity + self.ahead.take().map_or(0, |ahead| ahead.amount());
        match std::mem::replace(&mut self.backing, Backing::Heap(Vec::new())) {
            Backing::Heap(bytes) => {
                drop(bytes);
                pages::heap_freed(resident);
            }
            Backing::Mapped { pages, .. } if resident < min_mapped_bytes() => drop(pages),
            Backing::Mapped { pages, .. } => self.spare.offer(pages, resident),
        }
    }
}

/// A spare mapping and its resident bytes, or else a new one.
fn map(spare: Option<&SparePages>, capacity: usize) -> Option<(Pages, Option<Charge>)> {
    spare.and_then(SparePages::take).map(|(pages, resident)| (pages, Some(resident))).or_else(
        || {
            let _slot = Charge::new(&MAPPINGS, 1)?;
            let map = MmapMut::map_anon(capacity.max(FIRST_RESERVE)).ok()?;
            pages::allow_huge(&map, false);
            Some((Pages { map, _slot }, None))
        },
    )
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
            let mut region = Region::new(&SparePages::new());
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
