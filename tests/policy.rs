//! The ranking of blocks for eviction.

#[path = "../benches/native/eviction/optimum.rs"]
mod optimum;
#[path = "../benches/native/eviction/traces.rs"]
mod traces;

use firesteel::policy::{Demand, Exit, Key, Order, PINNED, Ranking, Request};
use traces::{Cache, Trace};

const ORDERS: [Order; 2] = [Order::Value, Order::LeastRecent];

fn key(rdd: u32, partition: u32) -> Key {
    Key { rdd, partition }
}

/// One block of 100 bytes for each RDD, read in that order, each in the group of its number.
fn holding(order: Order, blocks: &[(u64, Exit)]) -> Ranking {
    let mut ranking = Ranking::new(order);
    for (rdd, &(nanos, exit)) in (0..).zip(blocks) {
        ranking.admit(key(rdd, 0), 100, Some(nanos), exit, rdd);
    }
    ranking
}

fn request(demand: Demand, bytes: u64) -> Request<'static> {
    Request { demand, bytes, busy: &[], disk_has_room: true }
}

fn newcomer(rdd: u32, cost: f32, group: Option<u32>) -> Demand {
    Demand::Block { key: key(rdd, 1), cost: Some(cost), exit: Exit::Lost, group }
}

fn losers(ranking: &mut Ranking, request: Request) -> Vec<u32> {
    ranking.victims(request).iter().map(|key| key.rdd).collect()
}

#[test]
fn no_trace_falls_behind_lru_or_far_behind_the_optimum() {
    for trace in traces::all(2) {
        let (ours, lru) = (trace.saved(Order::Value), trace.saved(Order::LeastRecent));
        let best = optimum::saved(&trace);
        assert!(ours.max(lru) <= best, "{}", trace.name);
        let figures = format!("{}: {ours}, LRU {lru}, optimum {best}", trace.name);
        assert!(ours * 100 >= lru * 98, "{figures}");
        // A fixed set is the most to aim for where reads are independent, and where the optimum
        // gains by evicting a block for its sibling, which Spark forbids.
        let is_out_of_reach = trace.name.starts_with("Zipf") || trace.name.ends_with("read twice");
        let floor =
            if is_out_of_reach { optimum::saved_by_fixed_set(&trace) * 85 } else { best * 95 };
        assert!(ours * 100 >= floor, "{figures}");
    }
}

/// Two executors. A task goes where its block is, and otherwise to either.
struct Cluster([Cache; 2], fastrand::Rng);

impl Cluster {
    /// Reads a whole RDD, and returns the misses.
    fn scan(&mut self, rdd: u32, partitions: u32, millis: u64) -> usize {
        let missed = |&key: &Key| {
            let holder = self.0.iter().position(|cache| cache.held.contains(&key));
            !self.0[holder.unwrap_or_else(|| self.1.usize(..2))].read(key, millis * 1_000_000)
        };
        (0..partitions).map(|partition| key(rdd, partition)).filter(missed).count()
    }

    fn unpersist(&mut self, rdds: std::ops::Range<u32>) {
        for Cache { ranking, held, .. } in &mut self.0 {
            held.extract_if(|key| rdds.contains(&key.rdd)).for_each(|key| ranking.leave(key));
            rdds.clone().for_each(|rdd| ranking.forget(rdd));
        }
    }
}

#[test]
fn a_hot_set_is_in_after_three_passes_whatever_earlier_jobs_taught() {
    for seed in 0..20 {
        let caches = [(); 2].map(|()| Cache::new(Order::Value, 16));
        let mut cluster = Cluster(caches, fastrand::Rng::with_seed(seed));
        (0..18).for_each(|turn| _ = cluster.scan(turn % 3, 17, 13));
        cluster.unpersist(0..3);
        (3..6).for_each(|rdd| _ = cluster.scan(rdd, 40, 3));
        cluster.unpersist(3..6);
        (0..2).for_each(|_| _ = cluster.scan(6, 40, 13));
        let misses = [(); 5].map(|()| cluster.scan(7, 16, 13));
        assert_eq!(misses[3..], [0, 0], "seed {seed}: {misses:?}");
    }
}

#[test]
fn the_optimum_gives_up_two_cheap_hits_for_a_costly_one() {
    let reads = [(0, 5), (1, 2), (1, 2), (2, 2), (2, 2), (0, 5), (3, 1), (3, 1)];
    let reads = reads.map(|(rdd, cost)| (key(rdd, 0), cost)).to_vec();
    assert_eq!(optimum::saved(&Trace { name: "", capacity: 1, reads }), 6);
}

#[test]
fn a_cheap_newcomer_is_refused_and_a_costly_one_takes_the_cheapest() {
    let ranking = &mut holding(Order::Value, &[(90_000, Exit::Lost), (1000, Exit::Lost)]);
    assert_eq!(losers(ranking, request(newcomer(9, 1.0, None), 100)), [0; 0]);
    assert_eq!(losers(ranking, request(newcomer(9, 100.0, None), 100)), [1]);
    assert_eq!(losers(ranking, request(newcomer(9, 100.0, None), 101)), [0; 0]);
}

#[test]
fn a_trip_to_disk_is_preferred_to_a_loss_while_the_disk_has_room() {
    let ranking = &mut holding(Order::Value, &[(10_000, Exit::Lost), (90_000, Exit::ToDisk)]);
    let needed = request(Demand::Execution, 1);
    assert_eq!(losers(ranking, needed), [1]);
    assert_eq!(losers(ranking, Request { disk_has_room: false, ..needed }), [0]);
    assert_eq!(losers(ranking, request(Demand::WriteAhead, 200)), [1]);
    ranking.set_exit(key(1, 0), Exit::Written);
    assert_eq!(losers(ranking, request(Demand::WriteAhead, 200)), [0; 0]);
}

#[test]
fn lru_takes_the_least_recent_of_other_rdds_that_are_not_busy() {
    let ranking = &mut holding(Order::LeastRecent, &[(1, Exit::Lost); 5]);
    ranking.touch(key(0, 0));
    let needed = Request { busy: &[key(2, 0)], ..request(newcomer(1, 0.0, None), 300) };
    assert_eq!(losers(ranking, needed), [3, 4, 0]);
    assert_eq!(losers(ranking, request(Demand::Execution, 1000)), [1, 2, 3, 4, 0]);
}

#[test]
fn priorities_come_before_value_and_only_execution_takes_a_pin() {
    for order in ORDERS {
        let ranking =
            &mut holding(order, &[(1, Exit::Lost), (1, Exit::Lost), (1 << 40, Exit::Lost)]);
        [(0, PINNED), (1, 5), (8, PINNED), (9, 3)]
            .into_iter()
            .for_each(|(id, to)| ranking.set_priority(id, to));
        assert_eq!(losers(ranking, request(newcomer(9, 0.0, None), 100)), [2]);
        assert_eq!(losers(ranking, request(newcomer(9, 1e30, None), 200)), [0; 0]);
        assert_eq!(losers(ranking, request(newcomer(8, 0.0, None), 200)), [2, 1]);
        assert_eq!(losers(ranking, request(newcomer(8, 1e30, None), 300)), [0; 0]);
        assert_eq!(losers(ranking, request(Demand::Execution, 300)), [2, 1, 0]);
    }
}

#[test]
fn a_group_over_its_quota_takes_only_from_itself() {
    for order in ORDERS {
        let ranking = &mut holding(order, &[(1, Exit::Lost), (1000, Exit::Lost)]);
        assert_eq!(losers(ranking, request(newcomer(9, 1e9, Some(1)), 100)), [1]);
        assert_eq!(losers(ranking, request(newcomer(9, 1e9, Some(1)), 200)), [0; 0]);
    }
}

#[test]
fn what_is_remembered_stays_bounded() {
    let mut cache = Cache::new(Order::LeastRecent, 10);
    (0..30_000).for_each(|read| _ = cache.read(key(read / 100, read), 1000));
    assert!(cache.ranking.known() < 9000);
    (0..300).for_each(|rdd| cache.ranking.forget(rdd));
    assert_eq!(cache.ranking.known(), 10);
}
