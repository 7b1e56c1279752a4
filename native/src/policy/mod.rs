//! Decides which blocks deserve memory. It holds no bytes: the JVM does the dropping.
//!
//! A block's value is the time that a hit saves for each byte, times the rate at which it is
//! expected to earn hits. Blocks that have left memory are remembered for a while, so that their
//! return teaches as much as a hit does.

mod reuse;
mod victims;

use std::collections::{BTreeMap, HashMap};
use std::num::NonZeroU64;

use reuse::Reuse;
pub use victims::{Demand, Request};

pub const PINNED: i32 = i32::MAX;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Key {
    pub rdd: u32,
    pub partition: u32,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Order {
    Value,
    LeastRecent,
}

/// What becomes of a block that is evicted.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Exit {
    #[default]
    Lost,
    ToDisk,
    /// Its file has been written ahead.
    Written,
}

#[derive(Clone, Copy, Default)]
struct Entry {
    uses: u32,
    last_use: u64,
    /// The wait between its last two uses.
    last_wait: Option<NonZeroU64>,
    /// Zero while it is not in memory.
    bytes: u64,
    /// Nanoseconds of computing for each byte.
    cost: Option<f32>,
    exit: Exit,
}

#[derive(Default)]
struct Rdd {
    priority: i32,
    group: u32,
    blocks: HashMap<u32, Entry>,
    /// The partitions in memory, by their last use. Copies of their entries spare a sample the lookups.
    resident: BTreeMap<u64, (u32, Entry)>,
    measured: Costs,
}

#[derive(Clone, Copy, Default)]
struct Costs {
    nanos: f64,
    bytes: f64,
}

impl Costs {
    fn add(&mut self, nanos: u64, bytes: u64) {
        self.nanos += nanos as f64;
        self.bytes += bytes as f64;
    }

    fn mean(self) -> Option<f32> {
        (self.bytes > 0.0).then(|| (self.nanos / self.bytes) as f32)
    }
}

pub struct Ranking {
    order: Order,
    rdds: BTreeMap<u32, Rdd>,
    measured: Costs,
    reuse: Reuse,
    clock: u64,
    fitted_at: Option<u64>,
    known: usize,
    resident: usize,
    random: fastrand::Rng,
}

impl Ranking {
    pub fn new(order: Order) -> Self {
        Self {
            order,
            rdds: BTreeMap::new(),
            measured: Costs::default(),
            reuse: Reuse::new(),
            clock: 0,
            fitted_at: None,
            known: 0,
            resident: 0,
            random: fastrand::Rng::with_seed(1),
        }
    }

    pub fn set_priority(&mut self, rdd: u32, priority: i32) {
        self.rdds.entry(rdd).or_default().priority = priority;
    }

    /// Notes that a task wants a block, whether it is in memory, on disk or yet to be computed.
    pub fn touch(&mut self, key: Key) {
        self.clock += 1;
        let rdd = self.rdds.entry(key.rdd).or_default();
        let entry = rdd.blocks.entry(key.partition).or_default();
        match entry.uses {
            0 => self.known += 1,
            uses => {
                entry.last_wait = NonZeroU64::new(self.clock - entry.last_use);
                self.reuse.read_again(uses, self.clock - entry.last_use);
            }
        }
        entry.uses = entry.uses.saturating_add(1);
        let previous = std::mem::replace(&mut entry.last_use, self.clock);
        if entry.bytes > 0 {
            rdd.resident.remove(&previous);
            rdd.resident.insert(self.clock, (key.partition, *entry));
        }
        if self.known > self.resident + 2 * self.absent_limit() {
            self.forget_oldest();
        }
    }

    /// Notes that a block is in memory. `nanos` is what it took, if it was computed here.
    pub fn admit(&mut self, key: Key, bytes: u64, nanos: Option<u64>, exit: Exit, group: u32) {
        self.leave(key);
        if self.entry(key).is_none() {
            self.touch(key);
        }
        let bytes = bytes.max(1);
        let rdd = self.rdds.entry(key.rdd).or_default();
        let entry = rdd.blocks.entry(key.partition).or_default();
        if let Some(nanos) = nanos {
            // Compilation, collection and neighbours only ever add time.
            let cost = nanos as f32 / bytes as f32;
            entry.cost = Some(entry.cost.map_or(cost, |earlier| earlier.min(cost)));
            rdd.measured.add(nanos, bytes);
            self.measured.add(nanos, bytes);
        }
        (entry.bytes, entry.exit, rdd.group) = (bytes, exit, group);
        rdd.resident.insert(entry.last_use, (key.partition, *entry));
        self.resident += 1;
    }

    pub fn set_exit(&mut self, key: Key, exit: Exit) {
        if let Some(rdd) = self.rdds.get_mut(&key.rdd)
            && let Some(entry) = rdd.blocks.get_mut(&key.partition)
        {
            entry.exit = exit;
            rdd.resident.entry(entry.last_use).and_modify(|(_, copy)| copy.exit = exit);
        }
    }

    /// Notes that a block is no longer in memory.
    pub fn leave(&mut self, key: Key) {
        if let Some(rdd) = self.rdds.get_mut(&key.rdd)
            && let Some(entry) = rdd.blocks.get_mut(&key.partition)
            && entry.bytes > 0
        {
            entry.bytes = 0;
            rdd.resident.remove(&entry.last_use);
            self.resident -= 1;
        }
    }

    /// Forgets an RDD's priority, and its blocks that are not in memory.
    pub fn forget(&mut self, id: u32) {
        if let Some(mut rdd) = self.rdds.remove(&id) {
            self.known -= rdd.forget_before(u64::MAX, self.clock, &mut self.reuse);
            if !rdd.blocks.is_empty() {
                self.rdds.insert(id, Rdd { priority: 0, ..rdd });
            }
        }
    }

    /// How many blocks are remembered, in memory or not.
    pub fn known(&self) -> usize {
        self.known
    }

    fn entry(&self, key: Key) -> Option<&Entry> {
        self.rdds.get(&key.rdd)?.blocks.get(&key.partition)
    }

    fn entries(rdds: &BTreeMap<u32, Rdd>) -> impl Iterator<Item = &Entry> {
        rdds.values().flat_map(|rdd| rdd.blocks.values())
    }

    fn absent_limit(&self) -> usize {
        (4 * self.resident).max(4096)
    }

    fn forget_oldest(&mut self) {
        let absent = Self::entries(&self.rdds).filter(|entry| entry.bytes == 0);
        let mut uses: Vec<u64> = absent.map(|entry| entry.last_use).collect();
        let excess = uses.len() - self.absent_limit();
        let cutoff = *uses.select_nth_unstable(excess).1;
        self.rdds.retain(|_, rdd| {
            self.known -= rdd.forget_before(cutoff, self.clock, &mut self.reuse);
            !rdd.blocks.is_empty() || rdd.priority != 0
        });
    }

    /// A fit looks at every known block, so the more there are, the rarer it is.
    fn fit_if_due(&mut self) {
        const FITS_PER_TURNOVER: usize = 32;
        const HALF_LIFE_IN_TURNOVERS: f32 = 8.0;
        let passed = self.clock - self.fitted_at.unwrap_or(0);
        if self.fitted_at.is_none() || passed as usize > self.known / FITS_PER_TURNOVER {
            let half_life = HALF_LIFE_IN_TURNOVERS * self.known.max(16) as f32;
            let waits = Self::entries(&self.rdds).map(|e| (e.uses, self.clock - e.last_use));
            self.reuse.fit((-(passed as f32) / half_life).exp2().max(0.5), waits);
            self.fitted_at = Some(self.clock);
        }
    }
}

impl Rdd {
    /// Forgets the absent blocks last used before `cutoff`, and returns how many.
    fn forget_before(&mut self, cutoff: u64, now: u64, reuse: &mut Reuse) -> usize {
        let old = self.blocks.extract_if(|_, entry| entry.bytes == 0 && entry.last_use < cutoff);
        old.map(|(_, entry)| reuse.abandon(entry.uses, now - entry.last_use)).count()
    }
}
