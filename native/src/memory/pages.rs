//! What differs between kernels and C libraries. Everything here is a hint or has a plain route.

use std::io;
use std::sync::LazyLock;

use memmap2::MmapMut;

#[cfg(test)]
thread_local!(pub static INJECTED_PAGE_SIZE: std::cell::Cell<Option<usize>> = None.into());

pub fn page_size() -> usize {
    #[cfg(test)]
    if let Some(injected) = INJECTED_PAGE_SIZE.get() {
        return injected;
    }
    // SAFETY: `sysconf` has no preconditions.
    unsafe { libc::sysconf(libc::_SC_PAGESIZE) as usize }
}

/// The size of a transparent huge page, where the kernel has them.
pub fn huge_page_size() -> Option<usize> {
    static SIZE: LazyLock<Option<usize>> = LazyLock::new(|| {
        let size = std::fs::read_to_string("/sys/kernel/mm/transparent_hugepage/hpage_pmd_size");
        size.ok()?.trim().parse().ok()
    });
    *SIZE
}

/// Resizes a mapping, keeping its first `keep` bytes.
#[cfg(target_os = "linux")]
pub fn resize(map: &mut MmapMut, length: usize, _keep: usize) -> io::Result<()> {
    // SAFETY: the mapping is anonymous, so every page of the new length is backed, and the
    // exclusive borrow means that nothing points into it when it moves.
    unsafe { map.remap(length, memmap2::RemapOptions::new().may_move(true)) }
}

#[cfg(not(target_os = "linux"))]
pub fn resize(map: &mut MmapMut, length: usize, keep: usize) -> io::Result<()> {
    let mut resized = MmapMut::map_anon(length)?;
    resized[..keep].copy_from_slice(&map[..keep]);
    *map = resized;
    Ok(())
}

/// Faults a range in with one call instead of one trap a page.
#[cfg(target_os = "linux")]
pub fn populate(map: &MmapMut, range: std::ops::Range<usize>) {
    // Older kernels refuse this advice, and then fault the pages in as they are written.
    _ = map.advise_range(memmap2::Advice::PopulateWrite, range.start, range.len());
}

#[cfg(not(target_os = "linux"))]
pub fn populate(_map: &MmapMut, _range: std::ops::Range<usize>) {}

/// It locks the whole address space, so call it only for a change.
#[cfg(target_os = "linux")]
pub fn allow_huge(map: &MmapMut, huge: bool) {
    _ = map.advise(if huge { memmap2::Advice::HugePage } else { memmap2::Advice::NoHugePage });
}

#[cfg(not(target_os = "linux"))]
pub fn allow_huge(_map: &MmapMut, _huge: bool) {}

/// Notes bytes freed to the C heap, which glibc would otherwise keep for the life of the process.
#[cfg(all(target_os = "linux", target_env = "gnu"))]
pub fn heap_freed(bytes: usize) {
    use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
    const TRIM_EVERY_BYTES: usize = 16 << 20;
    static FREED: AtomicUsize = AtomicUsize::new(0);
    if FREED.fetch_add(bytes, Relaxed) + bytes >= TRIM_EVERY_BYTES {
        FREED.store(0, Relaxed);
        // SAFETY: `malloc_trim` is thread-safe and has no preconditions.
        unsafe { libc::malloc_trim(0) };
    }
}

#[cfg(not(all(target_os = "linux", target_env = "gnu")))]
pub fn heap_freed(_bytes: usize) {}
