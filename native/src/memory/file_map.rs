//! Mapped files, which may be cut, changed or fail under their reader.
//!
//! So their bytes are only ever copied out, and checked after the copy. Touching a page that the
//! file no longer has raises SIGBUS. During a copy, a handler maps zeros there instead, which the
//! checksum then rejects. Any other SIGBUS goes on to the handler before ours, the JVM's.

use std::ffi::{c_int, c_void};
use std::fs::File;
use std::sync::OnceLock;
use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::SeqCst;
use std::{io, mem, ptr, thread};

use memmap2::{Advice, MmapOptions, MmapRaw, UncheckedAdvice};

use super::pages::page_size;

/// The most of one mapping that stays resident, since YARN counts it against a container.
const WINDOW_BYTES: usize = 8 << 20;

pub struct FileMap {
    map: MmapRaw,
    /// The window in which the last copy ended.
    window: AtomicUsize,
}

impl FileMap {
    /// `whole` says that all of it will be read, in order.
    pub fn new(file: &File, whole: bool) -> io::Result<Self> {
        EARLIER.get_or_init(install_handler);
        let map = MmapOptions::new().map_raw_read_only(file)?;
        if whole && map.len() > 0 {
            _ = map.advise(Advice::Sequential);
            _ = map.advise_range(Advice::WillNeed, 0, map.len().min(WINDOW_BYTES));
        }
        Ok(Self { map, window: AtomicUsize::new(0) })
    }

    /// Fills `target` from `offset` on, or returns `None` if that lies outside the mapping.
    pub fn copy(&self, offset: usize, target: &mut [u8]) -> Option<()> {
        let end = offset.checked_add(target.len()).filter(|&end| end <= self.map.len())?;
        let source = self.map.as_ptr().wrapping_add(offset);
        let slot = claim_slot(source as usize, target.len());
        // SAFETY: the range lies within the mapping, which no reference points into, and the
        // claimed slot makes any page that has lost its backing read as zeros.
        unsafe { ptr::copy_nonoverlapping(source, target.as_mut_ptr(), target.len()) };
        slot.length.store(0, SeqCst);
        slot.start.store(0, SeqCst);
        if self.window.swap(end / WINDOW_BYTES, SeqCst) != end / WINDOW_BYTES {
            // SAFETY: the mapping is read-only, so its pages come back as they were.
            _ = unsafe { self.map.unchecked_advise(UncheckedAdvice::DontNeed) };
        }
        Some(())
    }
}

/// A copy in progress. Not a thread-local, whose first use in a handler could allocate.
#[repr(align(64))]
struct Slot {
    start: AtomicUsize,
    length: AtomicUsize,
}

static SLOTS: [Slot; 512] =
    [const { Slot { start: AtomicUsize::new(0), length: AtomicUsize::new(0) } }; 512];
static EARLIER: OnceLock<libc::sigaction> = OnceLock::new();
static PAGE_BYTES: AtomicUsize = AtomicUsize::new(0);

fn claim_slot(start: usize, length: usize) -> &'static Slot {
    loop {
        let mut slots = SLOTS.iter().skip((start >> 20) % (SLOTS.len() / 2));
        match slots.find(|slot| slot.start.compare_exchange(0, start, SeqCst, SeqCst).is_ok()) {
            Some(slot) => {
                slot.length.store(length, SeqCst);
                return slot;
            }
            None => thread::yield_now(),
        }
    }
}

fn install_handler() -> libc::sigaction {
    PAGE_BYTES.store(page_size(), SeqCst);
    // SAFETY: zeroed is a valid `sigaction`, and `on_bus_error` has the signature that SA_SIGINFO
    // asks for. The library is linked so that it is never unloaded.
    unsafe {
        let (mut ours, mut earlier): (libc::sigaction, libc::sigaction) = mem::zeroed();
        libc::sigaction(libc::SIGBUS, ptr::null(), &mut earlier);
        ours.sa_sigaction = on_bus_error as *const () as usize;
        ours.sa_mask = earlier.sa_mask;
        ours.sa_flags = libc::SA_SIGINFO | libc::SA_RESTART | earlier.sa_flags & libc::SA_ONSTACK;
        libc::sigaction(libc::SIGBUS, &ours, &mut earlier);
        earlier
    }
}

extern "C" fn on_bus_error(signal: c_int, info: *mut libc::siginfo_t, context: *mut c_void) {
    // The interrupted code may be about to read it.
    let interrupted = errno::errno();
    // SAFETY: the kernel passes a valid `info`.
    let address = unsafe { (*info).si_addr() } as usize;
    let end = SLOTS.iter().find_map(|slot| {
        let (start, length) = (slot.start.load(SeqCst), slot.length.load(SeqCst));
        let unchanged = start != 0 && slot.start.load(SeqCst) == start;
        (unchanged && address.wrapping_sub(start) < length).then_some(start + length)
    });
    if !end.is_some_and(|end| map_zeros(address, end)) {
        pass_on(signal, info, context);
    }
    errno::set_errno(interrupted);
}

fn map_zeros(address: usize, end: usize) -> bool {
    let page = address - address % PAGE_BYTES.load(SeqCst);
    let flags = libc::MAP_FIXED | libc::MAP_PRIVATE | libc::MAP_ANONYMOUS;
    // SAFETY: the pages belong to a mapping that a running copy keeps alive, and that is unmapped
    // as one range whatever backs it.
    unsafe { libc::mmap(page as _, end - page, libc::PROT_READ, flags, -1, 0) != libc::MAP_FAILED }
}

fn pass_on(signal: c_int, info: *mut libc::siginfo_t, context: *mut c_void) {
    type WithInfo = extern "C" fn(c_int, *mut libc::siginfo_t, *mut c_void);
    // While the handler is being installed, returning retries the access until it is known.
    let Some(earlier) = EARLIER.get() else { return };
    // SAFETY: the earlier handler is called as its own flags say that it expects.
    unsafe {
        match earlier.sa_sigaction {
            libc::SIG_DFL | libc::SIG_IGN => _ = libc::signal(signal, libc::SIG_DFL),
            handler if earlier.sa_flags & libc::SA_SIGINFO != 0 => {
                mem::transmute::<usize, WithInfo>(handler)(signal, info, context);
            }
            handler => mem::transmute::<usize, extern "C" fn(c_int)>(handler)(signal),
        }
    }
}

#[cfg(test)]
mod tests {
    use errno::{Errno, errno, set_errno};

    use super::*;

    extern "C" fn spoil_errno(_: c_int) {
        set_errno(Errno(libc::ENOMEM));
    }

    #[test]
    fn the_handler_keeps_errno() {
        // SAFETY: the handler has the signature that `signal` asks for.
        unsafe { libc::signal(libc::SIGBUS, spoil_errno as *const () as usize) };
        EARLIER.get_or_init(install_handler);
        set_errno(Errno(libc::EINTR));
        // SAFETY: both handlers return.
        unsafe { libc::raise(libc::SIGBUS) };
        assert_eq!(errno(), Errno(libc::EINTR));
    }
}
