//! Alone in its process, since it reads the whole process's resident size.
#![cfg(target_os = "linux")]

use firesteel::store::Store;

fn resident_mebibytes(kind: &str) -> usize {
    let status = std::fs::read_to_string("/proc/self/status").expect("readable");
    let line = status.lines().find_map(|line| line.strip_prefix(kind)).expect("listed");
    line.trim().trim_end_matches(" kB").parse::<usize>().expect("a number") / 1024
}

#[test]
fn a_file_that_is_read_does_not_stay_resident() {
    const PIECE: usize = 64 << 10;
    let file = tempfile::NamedTempFile::new_in(env!("CARGO_TARGET_TMPDIR")).expect("made");
    file.as_file().set_len(200 << 20).expect("grown");
    let store = Store::new(0);
    let block = store.block(store.map(file.path(), 200 << 20, true).expect("mapped"));
    let (block, before) = (block.expect("leased"), resident_mebibytes("RssFile:"));
    for offset in (0..200 << 20).step_by(PIECE) {
        block.range(offset, PIECE, &mut Vec::new()).expect("in range");
        assert!(resident_mebibytes("RssFile:") <= before + 16, "at {offset}");
    }
}

#[test]
fn freed_blocks_go_back_to_the_os() {
    for block_bytes in [20_000, 300_000, 30_000_000] {
        let store = Store::new(usize::MAX);
        let bytes = vec![1; block_bytes];
        let before = resident_mebibytes("RssAnon:");
        let put = |_| {
            let draft = store.begin().expect("open");
            assert!(store.reserve(draft, block_bytes).expect("open"));
            store.append(draft, &bytes).expect("reserved");
            store.seal(draft, true).expect("open")
        };
        let leases: Vec<_> = (0..(300 << 20) / block_bytes).map(put).collect();
        let (held, charged) =
            (resident_mebibytes("RssAnon:") - before, store.usage().memory_bytes >> 20);
        assert!(held.abs_diff(charged) <= charged / 10, "{held} MiB resident, {charged} charged");
        // The newest stays, so that the C heap cannot simply shrink from its top.
        leases[..leases.len() - 1].iter().for_each(|&lease| store.release(lease));
        let kept = resident_mebibytes("RssAnon:").saturating_sub(before + (block_bytes >> 20));
        assert!(kept <= 20, "{kept} MiB stay resident after freeing blocks of {block_bytes} bytes");
    }
}
