//! How much more two threads get done than one. Each has its own data, and they share the store.

// The tests use the parts that are idle here.
#[allow(dead_code)]
#[path = "../../tests/support/mod.rs"]
mod support;

mod blocks;

use std::hint::black_box;
use std::thread;
use std::time::{Duration, Instant};

use firesteel::codec::{BatchReader, BatchWriter, Compression, Memo, Scratch};
use firesteel::store::Store;
use support::Sample;

const SPELL: Duration = Duration::from_millis(300);
const ROUNDS: usize = 9;

/// Steps a second, summed over the threads.
fn rate<Step: FnMut()>(threads: usize, prepare: &(impl Fn() -> Step + Sync)) -> f64 {
    let work = || {
        let mut step = prepare();
        let (start, mut steps) = (Instant::now(), 0_u32);
        while start.elapsed() < SPELL {
            step();
            steps += 1;
        }
        f64::from(steps) / start.elapsed().as_secs_f64()
    };
    thread::scope(|scope| {
        let workers: Vec<_> = (0..threads).map(|_| scope.spawn(work)).collect();
        workers.into_iter().map(|worker| worker.join().expect("finishes")).sum()
    })
}

fn report<Step: FnMut()>(name: &str, prepare: impl Fn() -> Step + Sync) {
    let mut gains: Vec<f64> = (0..ROUNDS).map(|_| rate(2, &prepare) / rate(1, &prepare)).collect();
    gains.sort_by(f64::total_cmp);
    println!("| {name} | {:.2}x |", gains[ROUNDS / 2]);
}

fn encode(sample: &Sample, memo: &mut Memo, bytes: &mut Vec<u8>) {
    let mut writer = BatchWriter::new(bytes, 1, Compression::Auto);
    writer.push(sample.column.borrow(), memo).expect("encodes");
}

fn main() {
    println!("| Work | Two threads against one |\n|---|---|");
    report("Arithmetic alone, which shows what the machine gives", || {
        let mut generators: Vec<_> = (0..8).map(fastrand::Rng::with_seed).collect();
        move || {
            for _ in 0..10_000 {
                for random in &mut generators {
                    black_box(random.u64(..));
                }
            }
        }
    });
    let samples = &support::samples(8192);
    report("Encoding", || {
        let mut batches: Vec<_> = samples.iter().map(|_| (Memo::new(), Vec::new())).collect();
        move || {
            for (sample, (memo, bytes)) in samples.iter().zip(&mut batches) {
                encode(sample, memo, bytes);
            }
        }
    });
    report("Decoding", || {
        let mut batches = vec![Vec::new(); samples.len()];
        for (sample, bytes) in samples.iter().zip(&mut batches) {
            encode(sample, &mut Memo::new(), bytes);
        }
        let mut scratch = Scratch::default();
        move || {
            for bytes in &batches {
                let reader = BatchReader::open(bytes, true, usize::MAX).expect("opens");
                black_box(reader.column(0, &mut scratch).expect("decodes"));
            }
        }
    });
    let (store, piece) = (&Store::new(usize::MAX), &vec![7; 64 << 10]);
    for pieces in [1, 256] {
        report(&format!("Filling and freeing blocks of {} KiB", pieces * 64), || {
            move || {
                store.release(blocks::fill(store, piece, pieces));
            }
        });
    }
    report("Leasing and reading blocks of 1 MiB", || {
        let owner = blocks::fill(store, piece, 16);
        let mut copy = piece.clone();
        move || {
            let lease = store.share(owner).expect("leased");
            for offset in (0..16).map(|index| index * piece.len()) {
                let block = store.block(lease).expect("leased");
                let mut spare = Vec::new();
                copy.copy_from_slice(
                    block.range(offset, piece.len(), &mut spare).expect("in range"),
                );
                black_box(&copy);
            }
            store.release(lease);
        }
    });
}
