//! The store against a plain model, alone and from several threads.

use std::sync::Barrier;
use std::thread;
use std::time::{Duration, Instant};

use firesteel::Error;
use firesteel::store::{Handle, Store, Usage};

fn pattern(seed: u8, length: usize) -> Vec<u8> {
    (0..length).map(|index| (index % 251) as u8 ^ seed).collect()
}

/// Writes `bytes` in pieces, or returns `None` where the budget refuses.
fn put(store: &Store, bytes: &[u8], piece: usize) -> firesteel::Result<Option<Handle>> {
    let draft = store.begin()?;
    let mut length = 0;
    for piece in bytes.chunks(piece) {
        length += piece.len();
        if !store.reserve(draft, length)? {
            store.discard(draft);
            return Ok(None);
        }
        store.append(draft, piece)?;
    }
    store.seal(draft, true).map(Some)
}

fn must_put(store: &Store, bytes: &[u8]) -> Handle {
    put(store, bytes, 100_000).expect("open").expect("fits")
}

fn holds(store: &Store, lease: Handle, expected: &[u8]) -> bool {
    let block = store.block(lease).expect("leased");
    block.range(0, expected.len(), &mut Vec::new()).expect("in range") == expected
        && block.range(expected.len(), 1, &mut Vec::new()).is_err()
}

#[test]
fn threads_agree_with_a_model_and_stay_within_the_budget() {
    const BUDGET: usize = 6 << 20;
    let store = Store::new(BUDGET);
    let run = |seed: u64| {
        let mut random = fastrand::Rng::with_seed(seed);
        let mut model: Vec<(Handle, Vec<u8>)> = Vec::new();
        let mut refusals = 0;
        for _ in 0..1500 {
            let pick = random.usize(..model.len().max(1));
            match random.u8(..8) {
                0..3 => {
                    let longest = [1, 5000, 900_000][random.usize(..3)];
                    let bytes = pattern(random.u8(..), random.usize(..longest));
                    match put(&store, &bytes, random.usize(1000..300_000)).expect("open") {
                        Some(lease) => model.push((lease, bytes)),
                        None => refusals += 1,
                    }
                }
                _ if model.is_empty() => {}
                3 => {
                    model.push((store.share(model[pick].0).expect("leased"), model[pick].1.clone()))
                }
                4 => assert!(holds(&store, model[pick].0, &model[pick].1)),
                _ => {
                    let (lease, _) = model.swap_remove(pick);
                    store.release(lease);
                    assert!(matches!(store.share(lease), Err(Error::Stale)));
                }
            }
            assert!(store.usage().memory_bytes <= BUDGET);
        }
        for (lease, bytes) in model {
            assert!(holds(&store, lease, &bytes));
            store.release(lease);
        }
        refusals
    };
    let refusals: usize = thread::scope(|scope| {
        let threads = [1, 2, 3, 4].map(|seed| scope.spawn(move || run(seed)));
        threads.into_iter().map(|thread| thread.join().expect("no panic")).sum()
    });
    assert!(refusals > 0, "the budget was never reached");
    assert_eq!(store.usage(), Usage::default());
}

#[test]
fn closing_under_readers_fails_them_cleanly_and_frees_everything() {
    let bytes = pattern(3, 1 << 20);
    for _ in 0..20 {
        let store = Store::new(8 << 20);
        let lease = must_put(&store, &bytes);
        let start = Barrier::new(4);
        thread::scope(|scope| {
            for _ in 0..3 {
                scope.spawn(|| {
                    start.wait();
                    while let Ok(block) = store.share(lease).and_then(|own| store.block(own)) {
                        assert!(
                            block.range(0, bytes.len(), &mut Vec::new()).expect("in range")
                                == bytes
                        );
                    }
                });
            }
            start.wait();
            store.close();
        });
        assert!(matches!(store.begin(), Err(Error::Stale)));
        assert_eq!(store.usage(), Usage::default());
    }
}

#[test]
fn a_block_is_charged_until_its_last_lease_goes() {
    let store = Store::new(1 << 20);
    let bytes = pattern(1, 700_000);
    let owner = must_put(&store, &bytes);
    let reader = store.share(owner).expect("leased");
    store.release(owner);
    store.release(owner);
    assert!(holds(&store, reader, &bytes));
    assert_eq!(put(&store, &bytes, 100_000).expect("open"), None);
    store.release(reader);
    must_put(&store, &bytes);
}

#[test]
fn spare_pages_serve_the_next_block_and_then_go_back() {
    let store = Store::new(usize::MAX);
    let (first, second) = (pattern(1, 9_000_000), pattern(2, 5_000_000));
    store.release(must_put(&store, &first));
    assert_eq!(store.spare_bytes(), 0);

    store.limit_spare(10_000_000);
    [must_put(&store, &first), must_put(&store, &first)]
        .into_iter()
        .for_each(|lease| store.release(lease));
    assert!(store.spare_bytes() <= 10_000_000);
    let lease = must_put(&store, &second);
    assert!(holds(&store, lease, &second));
    assert_eq!(store.spare_bytes(), 0);
    assert!(store.usage().memory_bytes < 5_100_000);

    store.release(lease);
    store.limit_spare(0);
    assert_eq!(store.spare_bytes(), 0);

    store.limit_spare(10_000_000);
    store.release(must_put(&store, &first));
    let (start, mut was_kept) = (Instant::now(), false);
    while store.spare_bytes() > 0 {
        was_kept = true;
        assert!(start.elapsed().as_secs() < 60, "the pages were never given back");
        thread::sleep(Duration::from_millis(20));
    }
    assert!(was_kept);
}

#[test]
fn sealing_gives_back_unused_capacity() {
    let store = Store::new(usize::MAX);
    for length in [0, 1, 4097, 65_537, 300_000, 9_000_001] {
        let bytes = pattern(5, length);
        let lease = must_put(&store, &bytes);
        assert!(holds(&store, lease, &bytes));
        let used = store.usage().memory_bytes;
        assert!((length..=length + length / 64).contains(&used), "{used} bytes hold {length}");
        store.release(lease);
    }
}

#[test]
fn a_block_may_pass_two_gibibytes() {
    let store = Store::new(3 << 30);
    let piece = pattern(9, 1 << 20);
    let draft = store.begin().expect("open");
    for count in 1..=2050 {
        assert!(store.reserve(draft, count << 20).expect("open"));
        store.append(draft, &piece).expect("reserved");
    }
    let block = store.block(store.seal(draft, true).expect("open")).expect("leased");
    assert!(block.range(2049 << 20, 1 << 20, &mut Vec::new()).expect("in range") == piece);
}

#[test]
fn files_are_mapped_only_at_their_written_length() {
    let store = Store::new(0);
    let folder = tempfile::tempdir().expect("temporary folder");
    let path = folder.path().join("rdd_1_0");
    for length in [0, 1, 4097, 65_537] {
        let bytes = pattern(2, length);
        std::fs::write(&path, &bytes).expect("written");
        assert!(matches!(store.map(&path, length + 1, true), Err(Error::Corrupt(_))));
        let lease = store.map(&path, length, true).expect("maps");
        std::fs::remove_file(&path).expect("removed");
        assert!(holds(&store, lease, &bytes));
        assert_eq!(
            store.usage(),
            Usage { mapped_bytes: length, mappings: 1, handles: 1, ..Usage::default() }
        );
        store.release(lease);
        assert!(matches!(store.map(&path, length, true), Err(Error::Io(_))));
    }
    assert_eq!(store.usage(), Usage::default());
}

#[test]
fn a_file_that_is_cut_while_mapped_reads_as_zeros() {
    let store = Store::new(0);
    let file = tempfile::NamedTempFile::new().expect("temporary file");
    let bytes = vec![7; 1 << 20];
    for kept in [0, 1 << 16, 1 << 19] {
        std::fs::write(&file, &bytes).expect("written");
        let block = store.block(store.map(file.path(), bytes.len(), true).expect("maps"));
        file.as_file().set_len(kept as u64).expect("cut");
        let (block, mut spare) = (block.expect("leased"), Vec::new());
        let (before, after) =
            block.range(0, bytes.len(), &mut spare).expect("in range").split_at(kept);
        assert!(before == &bytes[..kept] && after.iter().all(|&byte| byte == 0));
    }
}

#[test]
fn a_file_written_ahead_is_whole_or_gone_whenever_it_is_settled() {
    let store = Store::new(16 << 20);
    let folder = tempfile::tempdir().expect("temporary folder");
    let run = |seed: u8| {
        let (mut random, mut claimed) = (fastrand::Rng::with_seed(seed.into()), 0);
        let (path, bytes) = (folder.path().join(seed.to_string()), pattern(seed, 1_500_000));
        for round in 0..40 {
            let lease = must_put(&store, &bytes);
            let ticket = store.write_ahead(lease, path.clone()).expect("leased");
            let start = Instant::now();
            while round % 2 == 0 && !path.exists() && start.elapsed().as_secs() < 20 {
                thread::yield_now();
            }
            if ticket.is_some_and(|ticket| store.settle(ticket, random.bool())) {
                assert!(std::fs::read(&path).expect("claimed") == bytes);
                std::fs::remove_file(&path).expect("removed");
                claimed += 1;
            }
            assert!(!path.exists());
            store.release(lease);
        }
        claimed
    };
    thread::scope(|scope| [1, 2, 3].map(|seed| _ = scope.spawn(move || assert!(run(seed) > 0))));
    assert_eq!(store.usage(), Usage::default());

    let lease = must_put(&store, &[1]);
    let nowhere = store.write_ahead(lease, folder.path().join("no/such")).expect("leased");
    assert!(!store.settle(nowhere.expect("queued"), true));
    store.write_ahead(lease, folder.path().join("unsettled")).expect("leased");
    store.close();
    assert_eq!(folder.path().read_dir().expect("listed").count(), 0);
}
