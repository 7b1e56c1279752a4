//! The pages of freed blocks, kept for a moment in case another block follows.
//!
//! Jobs often build one cache as they drop another. Fresh pages must be faulted in and zeroed, which
//! takes several times as long as filling them.

use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::{Arc, Weak};
use std::thread;
use std::time::{Duration, Instant};

use memmap2::MmapMut;
use parking_lot::Mutex;

use super::{Charge, Gauge};

const KEPT_FOR: Duration = Duration::from_secs(1);

/// An anonymous mapping, and its share of the number that a process may have.
pub struct Pages {
    pub map: MmapMut,
    pub _slot: Charge,
}

pub struct SparePages {
    shelf: Mutex<Shelf>,
    /// What is on the shelf, and what drafts have taken from it but not yet grown into.
    bytes: Arc<Gauge>,
    limit: AtomicUsize,
}

#[derive(Default)]
struct Shelf {
    /// Each is resident for the bytes of its charge.
    mappings: Vec<(Pages, Charge)>,
    /// Set for as long as a thread is waiting to empty the shelf.
    expiry: Option<Instant>,
}

impl SparePages {
    /// Keeps nothing until it is given a limit.
    pub fn new() -> Arc<Self> {
        let (shelf, bytes) = (Mutex::default(), Gauge::new(usize::MAX));
        Arc::new(Self { shelf, bytes, limit: AtomicUsize::new(0) })
    }

    pub fn bytes(&self) -> usize {
        self.bytes.used()
    }

    /// Gives back at once what is over the new limit.
    pub fn limit(&self, bytes: usize) {
        self.limit.store(bytes, Relaxed);
        while self.bytes() > bytes {
            // Unmapped outside the lock.
            let Some(_excess) = self.shelf.lock().mappings.pop() else { return };
        }
    }

    pub fn take(&self) -> Option<(Pages, Charge)> {
        let mut shelf = self.shelf.lock();
        shelf.expiry = shelf.expiry.map(|_| Instant::now() + KEPT_FOR);
        shelf.mappings.pop()
    }

    pub fn offer(self: &Arc<Self>, pages: Pages, resident: usize) {
        let mut shelf = self.shelf.lock();
        let fits = self.bytes() + resident <= self.limit.load(Relaxed);
        if fits && (shelf.expiry.is_some() || self.start_waiting()) {
            shelf.expiry = Some(Instant::now() + KEPT_FOR);
            shelf.mappings.extend(Charge::new(&self.bytes, resident).map(|size| (pages, size)));
        }
    }

    fn start_waiting(self: &Arc<Self>) -> bool {
        let spare = Arc::downgrade(self);
        let thread = thread::Builder::new().name("firesteel-spare".into());
        thread.spawn(move || while Self::expire(&spare).map(thread::sleep).is_some() {}).is_ok()
    }

    /// Empties the shelf if its time has come, or else says how long to wait.
    fn expire(spare: &Weak<Self>) -> Option<Duration> {
        let spare = spare.upgrade()?;
        let mut shelf = spare.shelf.lock();
        let left = shelf.expiry?.checked_duration_since(Instant::now());
        let expired = left.is_none().then(|| std::mem::take(&mut *shelf));
        drop(shelf);
        drop(expired);
        left
    }
}
