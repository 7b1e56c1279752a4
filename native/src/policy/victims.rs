//! Chooses the blocks to evict.

use std::collections::HashSet;

use super::{Entry, Exit, Key, Order, PINNED, Ranking, Rdd};

/// A newcomer must be worth this many times its victim, or equals would chase each other out.
const MARGIN: f32 = 1.5;
/// Nanoseconds for each byte that a trip to the disk adds to a later read.
const DISK_COST: f32 = 2.0;
/// Blocks that are compared for each victim, so that the work does not grow with their number.
const SAMPLE: usize = 64;

/// Who wants room.
#[derive(Clone, Copy, Debug)]
pub enum Demand {
    /// Spark's execution memory, which may take any block, and takes what it can get.
    Execution,
    /// A new block. `cost` is its nanoseconds for each byte so far, if it is being computed here.
    /// Over its quota, it may take only from its own `group`.
    Block { key: Key, cost: Option<f32>, exit: Exit, group: Option<u32> },
    /// Nobody yet: these are the likely victims that still need a file.
    WriteAhead,
}

#[derive(Clone, Copy, Debug)]
pub struct Request<'a> {
    pub demand: Demand,
    pub bytes: u64,
    /// Blocks that cannot be evicted now.
    pub busy: &'a [Key],
    pub disk_has_room: bool,
}

#[derive(Clone, Copy, PartialEq, PartialOrd)]
struct Rank {
    priority: i32,
    value: f64,
}

const IMMOVABLE: Rank = Rank { priority: PINNED, value: f64::INFINITY };

impl Ranking {
    /// The blocks to evict, least valuable first. None, if a new block does not deserve the room.
    pub fn victims(&mut self, request: Request) -> Vec<Key> {
        if self.order == Order::Value {
            self.fit_if_due();
        }
        let ceiling = self.ceiling(&request);
        let mut excluded: HashSet<Key> = request.busy.iter().copied().collect();
        let (mut victims, mut freed) = (Vec::new(), 0);
        // Taken out of their RDDs meanwhile, so that no sample meets them again.
        request.busy.iter().for_each(|&key| self.set_aside(key, true));
        while freed < request.bytes
            && let Some((rank, key, entry)) = self.least(&request, ceiling)
            && rank < ceiling
        {
            self.set_aside(key, true);
            excluded.insert(key);
            freed += entry.bytes;
            if !matches!(request.demand, Demand::WriteAhead) || entry.exit == Exit::ToDisk {
                victims.push(key);
            }
        }
        excluded.into_iter().for_each(|key| self.set_aside(key, false));
        if freed < request.bytes && matches!(request.demand, Demand::Block { .. }) {
            victims.clear();
        }
        victims
    }

    /// Only blocks that rank below this may go.
    fn ceiling(&self, request: &Request) -> Rank {
        let below_pins = Rank { priority: PINNED, value: f64::NEG_INFINITY };
        match request.demand {
            Demand::Execution => IMMOVABLE,
            Demand::WriteAhead => below_pins,
            Demand::Block { key, cost, exit, .. } => {
                let unknown = Rdd::default();
                let rdd = self.rdds.get(&key.rdd).unwrap_or(&unknown);
                let past = self.entry(key).copied().unwrap_or_default();
                // Early in a computation, the cost so far is mostly that of starting it.
                let cost = past.cost.or(rdd.measured.mean()).or(cost);
                let exit = if request.disk_has_room { exit } else { Exit::Lost };
                let entry = Entry { cost, exit, last_use: self.clock, ..past };
                let Rank { priority, value } = self.rank(rdd, &entry, request);
                match self.order {
                    _ if priority == PINNED => below_pins,
                    Order::LeastRecent => Rank { priority, value: f64::INFINITY },
                    Order::Value => Rank { priority, value: value / f64::from(MARGIN) },
                }
            }
        }
    }

    fn rank(&self, rdd: &Rdd, entry: &Entry, request: &Request) -> Rank {
        let cost = entry.cost.or(rdd.measured.mean()).or(self.measured.mean()).unwrap_or(1.0);
        let saved = match entry.exit {
            // It may be a local checkpoint, so it never leaves without a copy.
            Exit::ToDisk if !request.disk_has_room => return IMMOVABLE,
            Exit::ToDisk => cost.min(DISK_COST),
            Exit::Written => cost.min(DISK_COST) * 0.9,
            Exit::Lost => cost,
        };
        let value = match self.order {
            Order::LeastRecent => entry.last_use as f64,
            Order::Value => f64::from(saved * self.rate(rdd, entry)),
        };
        Rank { priority: rdd.priority, value }
    }

    fn rate(&self, rdd: &Rdd, entry: &Entry) -> f32 {
        let learned = self.reuse.rate(entry.uses, self.clock - entry.last_use);
        if entry.bytes > 0 {
            return learned;
        }
        // What earlier jobs taught may no longer hold, so a block that keeps coming back to be
        // computed is taken at its own pace, if that is faster.
        let own = entry.last_wait.map_or(0.0, |wait| 1.0 / wait.get() as f32);
        // However soon it is read, it holds its room for the whole pass: no sibling may evict it.
        learned.max(own).min(1.0 / (rdd.resident.len() + 1) as f32)
    }

    /// The least valuable of a sample of the blocks that the request may take.
    fn least(&mut self, request: &Request, ceiling: Rank) -> Option<(Rank, Key, Entry)> {
        let mut random = self.random.fork();
        let allowed = |id: u32, rdd: &Rdd| match request.demand {
            Demand::Block { key, group, .. } => {
                id != key.rdd && group.is_none_or(|group| group == rdd.group)
            }
            _ => true,
        };
        let mut rdds: Vec<_> = (self.rdds.iter())
            .filter(|(id, rdd)| !rdd.resident.is_empty() && allowed(**id, rdd))
            .filter(|(_, rdd)| rdd.priority <= ceiling.priority)
            .collect();
        let lowest = rdds.iter().map(|(_, rdd)| rdd.priority).min()?;
        rdds.retain(|(_, rdd)| rdd.priority == lowest);
        if self.order == Order::Value && rdds.len() > SAMPLE {
            rdds = random.choose_multiple(rdds, SAMPLE);
        }
        let each = if self.order == Order::Value { SAMPLE / rdds.len() } else { 0 };

        let mut least: Option<(Rank, Key, Entry)> = None;
        for (&id, rdd) in rdds {
            rdd.sample(each, &mut random, |(partition, entry)| {
                let rank = self.rank(rdd, &entry, request);
                if least.is_none_or(|(lowest, ..)| rank < lowest) {
                    least = Some((rank, Key { rdd: id, partition }, entry));
                }
            });
        }
        least
    }

    fn set_aside(&mut self, key: Key, aside: bool) {
        if let Some(rdd) = self.rdds.get_mut(&key.rdd)
            && let Some(entry) = rdd.blocks.get(&key.partition).filter(|entry| entry.bytes > 0)
        {
            if aside {
                rdd.resident.remove(&entry.last_use);
            } else {
                rdd.resident.insert(entry.last_use, (key.partition, *entry));
            }
        }
    }
}

impl Rdd {
    /// Visits about `count` partitions in memory, always with the oldest and the newest.
    fn sample(
        &self,
        count: usize,
        random: &mut fastrand::Rng,
        mut visit: impl FnMut((u32, Entry)),
    ) {
        /// Neighbours cost little more than one, which saves searches of a large tree.
        const RUN: usize = 4;
        let ends = self.resident.first_key_value().zip(self.resident.last_key_value());
        let Some(((&oldest, &first), (&newest, &last))) = ends else { return };
        if self.resident.len() <= count {
            self.resident.values().copied().for_each(visit);
        } else {
            [first, last].into_iter().for_each(&mut visit);
            for _ in 0..count / RUN {
                let from = self.resident.range(random.u64(oldest..=newest)..);
                from.take(RUN).for_each(|(_, &block)| visit(block));
            }
        }
    }
}
