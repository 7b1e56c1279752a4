//! Sequences of reads, and a cache that replays them. All blocks have one size.

use std::collections::HashSet;

use fastrand::Rng;
use firesteel::policy::{Demand, Exit, Key, Order, Ranking, Request};

pub struct Trace {
    pub name: &'static str,
    /// The blocks that fit in memory.
    pub capacity: usize,
    /// Each block that is read, and the nanoseconds that computing it takes.
    pub reads: Vec<(Key, u64)>,
}

const COST: u64 = 1_000_000;
const BYTES: u64 = 1000;

fn scan(rdd: u32, partitions: u32, cost: u64) -> impl Iterator<Item = (Key, u64)> {
    (0..partitions).map(move |partition| (Key { rdd, partition }, cost))
}

fn zipf(random: &mut Rng, count: u32) -> u32 {
    (f64::from(count + 1).powf(random.f64()) as u32 - 1).min(count - 1)
}

pub fn all(seed: u64) -> Vec<Trace> {
    let random = &mut Rng::with_seed(seed);
    let trace = |name, capacity, reads| Trace { name, capacity, reads };
    let cycle = |rdds: u32, each, rounds| {
        (0..rdds * rounds).flat_map(|turn| scan(turn % rdds, each, COST)).collect()
    };
    let costs: Vec<u64> = (0..60).map(|_| COST * 10u64.pow(random.u32(0..3))).collect();
    let mut popular = |cost: &dyn Fn(u32) -> u64| {
        let rdds = (0..1500).map(|_| zipf(random, 60));
        rdds.flat_map(|rdd| scan(rdd, 8, cost(rdd))).collect()
    };
    let (even, uneven) = (popular(&|_| COST), popular(&|rdd| costs[rdd as usize]));
    let shifting = |rdds: u32| {
        let turns = (0..12).flat_map(move |phase| (0..rdds * 12).map(move |turn| (phase, turn)));
        turns.flat_map(|(phase, turn)| scan(phase * rdds + turn % rdds, 30, COST)).collect()
    };
    // Each step reads the edges and the last step's result, and caches its own. None is released.
    let iterative = (1..60).flat_map(|step| {
        let each = move |partition| [step + 1, 0, step].map(|rdd| (Key { rdd, partition }, COST));
        (0..30).flat_map(each)
    });
    let flooded =
        (0..30).flat_map(|round| scan(0, 20, 50 * COST).chain(scan(round + 1, 300, COST)));
    let twice = |rdd| scan(rdd, 300, COST).flat_map(|read| [read; 2]);
    let zipped = (0..20).flat_map(|round| scan(0, 60, 50 * COST).chain(twice(round + 1)));
    // What each phase teaches is wrong for the next: a long loop, scans, then a small hot set.
    let changing = (0..8).flat_map(|phase| {
        let first = phase * 7;
        let looped = (0..9).flat_map(move |turn| scan(first + turn % 3, 50, COST));
        let scans = (3..6).flat_map(move |turn| scan(first + turn, 100, COST));
        looped.chain(scans).chain((0..8).flat_map(move |_| scan(first + 6, 40, COST)))
    });
    vec![
        trace("loop at 1.5x", 96, cycle(3, 48, 20)),
        trace("loop at 3x", 80, cycle(6, 40, 20)),
        trace("Zipf", 120, even),
        trace("Zipf, uneven costs", 120, uneven),
        trace("shifting sets that fit", 100, shifting(3)),
        trace("shifting sets at 1.5x", 100, shifting(5)),
        trace("iterative job", 100, iterative.collect()),
        trace("costly cache among scans", 100, flooded.collect()),
        trace("the same, read twice", 100, zipped.collect()),
        trace("changing habits", 100, changing.collect()),
    ]
}

pub struct Cache {
    pub ranking: Ranking,
    pub held: HashSet<Key>,
    capacity: usize,
}

impl Cache {
    pub fn new(order: Order, capacity: usize) -> Self {
        Self { ranking: Ranking::new(order), held: HashSet::new(), capacity }
    }

    /// Returns whether it was a hit. `nanos` is what a miss measures.
    pub fn read(&mut self, key: Key, nanos: u64) -> bool {
        self.ranking.touch(key);
        if self.held.contains(&key) {
            return true;
        }
        if self.held.len() == self.capacity {
            let cost = Some((nanos / BYTES) as f32);
            let demand = Demand::Block { key, cost, exit: Exit::Lost, group: None };
            let request = Request { demand, bytes: BYTES, busy: &[], disk_has_room: true };
            for victim in self.ranking.victims(request) {
                assert!(self.held.remove(&victim));
                self.ranking.leave(victim);
            }
        }
        if self.held.len() < self.capacity {
            self.held.insert(key);
            self.ranking.admit(key, BYTES, Some(nanos), Exit::Lost, 0);
        }
        false
    }
}

impl Trace {
    /// The nanoseconds that hits save. Each measurement of a cost is up to 30% too high.
    pub fn saved(&self, order: Order) -> u64 {
        let (mut cache, mut noise) = (Cache::new(order, self.capacity), Rng::with_seed(7));
        let mut hit = |key, cost| cache.read(key, cost + noise.u64(0..=cost * 3 / 10));
        self.reads.iter().filter(|&&(key, cost)| hit(key, cost)).map(|(_, cost)| cost).sum()
    }
}
