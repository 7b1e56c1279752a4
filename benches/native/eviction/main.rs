//! Compares eviction by value with LRU and with the offline optimum, and times the ranking.

mod optimum;
mod traces;

use std::time::Instant;

use firesteel::policy::{Key, Order};
use traces::{Cache, Trace};

fn main() {
    println!("| Trace | By value | LRU | Best fixed set |\n|---|---|---|---|");
    let seeds: Vec<_> = (1..=5).map(traces::all).collect();
    for (index, trace) in seeds[0].iter().enumerate() {
        let each: Vec<_> = seeds.iter().map(|traces| shares(&traces[index])).collect();
        let mean = |of: usize| each.iter().map(|run| run[of]).sum::<f64>() / each.len() as f64;
        println!("| {} | {:.1}% | {:.1}% | {:.1}% |", trace.name, mean(0), mean(1), mean(2));
    }
    for blocks in [10_000, 100_000] {
        println!("{blocks} blocks in memory: {:.0} ns a read", nanos_per_read(blocks));
    }
}

/// Percentages of the optimum's saving.
fn shares(trace: &Trace) -> [f64; 3] {
    let best = optimum::saved(trace) as f64;
    [trace.saved(Order::Value), trace.saved(Order::LeastRecent), optimum::saved_by_fixed_set(trace)]
        .map(|saved| 100.0 * saved as f64 / best)
}

/// In a loop over half as many blocks again as fit, so that a third of the reads ask for room.
fn nanos_per_read(blocks: u32) -> f64 {
    let mut cache = Cache::new(Order::Value, blocks as usize);
    let mut run = |reads: u32| {
        let keys = (0..reads).map(|read| read % (blocks * 3 / 2));
        let keys = keys.map(|at| Key { rdd: at / (blocks / 2), partition: at % (blocks / 2) });
        let start = Instant::now();
        keys.for_each(|key| _ = cache.read(key, 1_000_000));
        start.elapsed().as_nanos() as f64 / f64::from(reads)
    };
    run(blocks * 3);
    run(900_000)
}
