//! Making blocks to measure.

use firesteel::store::{Handle, Store};

pub fn fill(store: &Store, piece: &[u8], pieces: usize) -> Handle {
    let draft = store.begin().expect("open");
    for count in 1..=pieces {
        assert!(store.reserve(draft, count * piece.len()).expect("open"));
        store.append(draft, piece).expect("reserved");
    }
    store.seal(draft, true).expect("open")
}
