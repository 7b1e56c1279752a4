//! Filling and freeing blocks, and taking leases.

mod blocks;

use std::hint::black_box;

use blocks::fill;
use criterion::{Criterion, Throughput, criterion_group, criterion_main};
use firesteel::store::{Handle, Store};

fn sizes(criterion: &mut Criterion) {
    let piece = vec![7; 64 << 10];
    let store = Store::new(usize::MAX);
    let mut group = criterion.benchmark_group("fill and free");
    for pieces in [1, 10, 100, 1000] {
        group.throughput(Throughput::Bytes((pieces * piece.len()) as u64));
        group.bench_function(format!("{} KiB", pieces * 64), |bencher| {
            bencher.iter(|| store.release(fill(&store, &piece, pieces)));
        });
    }
}

fn leases(criterion: &mut Criterion) {
    for count in [10_000, 100_000] {
        let store = Store::new(usize::MAX);
        let owners: Vec<Handle> = (0..count).map(|_| fill(&store, &[1; 100], 1)).collect();
        let mut random = fastrand::Rng::with_seed(1);
        criterion.bench_function(
            &format!("lease, read, release among {count} blocks"),
            |bencher| {
                bencher.iter(|| {
                    let lease = store.share(owners[random.usize(..count)]).expect("leased");
                    black_box(
                        store
                            .block(lease)
                            .expect("leased")
                            .range(0, 100, &mut Vec::new())
                            .expect("in range"),
                    );
                    store.release(lease);
                });
            },
        );
    }
}

criterion_group!(benches, sizes, leases);
criterion_main!(benches);
