//! The off-heap block store.
//!
//! A block is written as a draft, then sealed. From then on it is reached only through leases,
//! and lives until the last is released. The JVM keeps no address: each call finds its block
//! by handle and holds it for that call alone, so releasing a lease or closing the store from
//! another thread makes a reader's next call fail, and never frees memory under it.

mod block;
mod handles;

use std::path::{Path, PathBuf};
use std::sync::{Arc, Weak};

pub use block::Block;
use block::Bytes;
pub use handles::Handle;
pub(crate) use handles::Handles;
use parking_lot::Mutex;

use crate::error::{Error, Result};
use crate::memory::{Charge, Gauge, Region, SparePages};
use crate::spill::{self, Source, Ticket, Writers};

struct Draft {
    region: Region,
    size: Charge,
    /// An encoded batch, which waits for its frame's head and for room.
    staged: Vec<u8>,
}

pub struct Store {
    /// A draft is `None` once sealed, for a call that raced with the sealing.
    drafts: Handles<Arc<Mutex<Option<Draft>>>>,
    leases: Handles<Arc<Block>>,
    tickets: Handles<Arc<Ticket>>,
    writers: Writers,
    spare: Arc<SparePages>,
    memory_bytes: Arc<Gauge>,
    blocks: Arc<Gauge>,
    mapped_bytes: Arc<Gauge>,
    mappings: Arc<Gauge>,
}

#[derive(Debug, Default, PartialEq, Eq)]
pub struct Usage {
    pub memory_bytes: usize,
    pub blocks: usize,
    pub mapped_bytes: usize,
    pub mappings: usize,
    pub handles: usize,
}

impl Store {
    /// A store whose drafts and blocks never occupy more than `budget` bytes of memory.
    pub fn new(budget: usize) -> Self {
        Self {
            drafts: Handles::new(),
            leases: Handles::new(),
            tickets: Handles::new(),
            writers: Writers::default(),
            spare: SparePages::new(),
            memory_bytes: Gauge::new(budget),
            blocks: Gauge::new(usize::MAX),
            mapped_bytes: Gauge::new(usize::MAX),
            mappings: Gauge::new(usize::MAX),
        }
    }

    /// What a draft occupies once [`Self::reserve`] has made room for `length` bytes.
    pub fn capacity_for(length: usize) -> usize {
        Region::capacity_for(length)
    }

    pub fn begin(&self) -> Result<Handle> {
        let (region, size) = (Region::new(&self.spare), Charge::none(&self.memory_bytes));
        let draft = Draft { region, size, staged: Vec::new() };
        self.drafts.insert(Arc::new(Mutex::new(Some(draft))))
    }

    /// Makes room for `length` bytes in all, or returns false if the budget or the OS refuses.
    pub fn reserve(&self, draft: Handle, length: usize) -> Result<bool> {
        self.with_draft(draft, |Draft { region, size, .. }| {
            if length <= region.capacity() {
                return Ok(true);
            }
            let capacity = Self::capacity_for(length);
            let grown = size.set(capacity) && region.grow(capacity);
            size.set(region.capacity());
            Ok(grown)
        })
    }

    /// Appends to a draft, within the room reserved.
    pub fn append(&self, draft: Handle, bytes: &[u8]) -> Result<()> {
        self.with_draft(draft, |Draft { region, .. }| append(region, bytes))
    }

    /// Lends out a draft's staged batch, under no lock, since `work` may call the JVM.
    pub fn with_staged<T>(&self, draft: Handle, work: impl FnOnce(&mut Vec<u8>) -> T) -> Result<T> {
        let mut batch = self.with_draft(draft, |draft| Ok(std::mem::take(&mut draft.staged)))?;
        let outcome = work(&mut batch);
        self.with_draft(draft, |draft| {
            draft.staged = batch;
            Ok(outcome)
        })
    }

    pub fn append_staged(&self, draft: Handle) -> Result<()> {
        self.with_draft(draft, |Draft { region, staged, .. }| append(region, staged))
    }

    /// Says how many bytes of freed blocks may stay resident for a second, for new blocks to reuse.
    pub fn limit_spare(&self, bytes: usize) {
        self.spare.limit(bytes);
    }

    pub fn spare_bytes(&self) -> usize {
        self.spare.bytes()
    }

    pub fn discard(&self, draft: Handle) {
        self.drafts.remove(draft);
    }

    /// Turns a draft into a block, and returns the first lease on it.
    pub fn seal(&self, draft: Handle, trusted: bool) -> Result<Handle> {
        let draft = self.drafts.remove(draft).and_then(|draft| draft.lock().take());
        let Draft { mut region, mut size, .. } = draft.ok_or(Error::Stale)?;
        region.shrink_to_fit();
        size.set(region.capacity());
        let count = Charge::new(&self.blocks, 1);
        let block = Block { bytes: Bytes::Memory(region), trusted, size, _count: count };
        self.leases.insert(Arc::new(block))
    }

    /// Maps a file of `length` bytes as a block, and returns the first lease on it. `whole` says
    /// that all of it will be read.
    pub fn map(&self, path: &Path, length: usize, whole: bool) -> Result<Handle> {
        let bytes = Bytes::File(spill::map(path, length as u64, whole)?);
        let mut size = Charge::none(&self.mapped_bytes);
        size.set(length);
        let count = Charge::new(&self.mappings, 1);
        self.leases.insert(Arc::new(Block { bytes, trusted: false, size, _count: count }))
    }

    /// Takes another lease on the same block.
    pub fn share(&self, lease: Handle) -> Result<Handle> {
        self.leases.insert(self.block(lease)?)
    }

    pub fn block(&self, lease: Handle) -> Result<Arc<Block>> {
        self.leases.get(lease)
    }

    /// Releasing twice is harmless.
    pub fn release(&self, lease: Handle) {
        self.leases.remove(lease);
    }

    /// Queues a block in memory to be written to `path`. Returns a ticket, unless the queue is full.
    pub fn write_ahead(&self, lease: Handle, path: PathBuf) -> Result<Option<Handle>> {
        let block = self.block(lease)?;
        if matches!(block.bytes, Bytes::File(_)) {
            return Err(Error::Misuse("the block is in a file already"));
        }
        let ticket = self.writers.write(Arc::downgrade(&block) as Weak<dyn Source>, path);
        ticket.map(|ticket| self.tickets.insert(Arc::new(ticket))).transpose()
    }

    /// Ends a write. Returns whether its file is whole and now the caller's; if not, it is gone.
    pub fn settle(&self, ticket: Handle, wanted: bool) -> bool {
        self.tickets.remove(ticket).is_some_and(|ticket| wanted && ticket.claim())
    }

    /// Releases every draft, lease and ticket, and refuses new ones.
    pub fn close(&self) {
        self.spare.limit(0);
        self.tickets.close();
        self.drafts.close();
        self.leases.close();
    }

    pub fn usage(&self) -> Usage {
        Usage {
            memory_bytes: self.memory_bytes.used(),
            blocks: self.blocks.used(),
            mapped_bytes: self.mapped_bytes.used(),
            mappings: self.mappings.used(),
            handles: self.drafts.count() + self.leases.count() + self.tickets.count(),
        }
    }

    fn with_draft<T>(&self, draft: Handle, act: impl FnOnce(&mut Draft) -> Result<T>) -> Result<T> {
        act(self.drafts.get(draft)?.lock().as_mut().ok_or(Error::Stale)?)
    }
}

fn append(region: &mut Region, bytes: &[u8]) -> Result<()> {
    let room = region.extend(bytes.len()).ok_or(Error::Misuse("no room was reserved"))?;
    room.copy_from_slice(bytes);
    Ok(())
}
