//! Any bytes, as the columns of a batch with sound checksums, must give a scan rows or an error.
#![no_main]

use firesteel::codec::{BatchWriter, Column, Compression, Memo, Strings};
use firesteel::scan::{Scan, Source, Verdict};

/// A long, a string, and an array of wide decimals, in flat columns 0 to 8. Then the statistics.
const FIELDS: &[i64] = &[3, 0, 4, 0, 0, 1, 7, 2, 0, 2, 10, 4, 1, 8, 6, 0, 9];
/// The long, the string, 5, `5 < long`, `string LIKE '%a_b%'`, and an item of the array.
const NODES: &[i64] =
    &[6, 0, 1, 0, 0, 1, 1, 2, 0, 5, 10, 1, 2, 0, 13, 1, 3, 1, 0, 2, 1, 1, 1, 0, 0, 2, 2, 0];
/// Whole rows under a filter; the top three; the least string and the sum for each string; and
/// for each string, the least item of the exploded array.
const ENDINGS: [&[i64]; 4] = [
    &[2, 3, 4, 1, 3, 1, 4, 0, 0, 3, 0, 1, 2, 0, 0],
    &[0, 0, 0, 0, 1, 1, 3, 0, 0, 3, 0, 1, 2, 0, 0],
    &[0, 0, 0, 0, 0, 0, 1, 1, 1, 7, 2, 4, 0, 1, 2, 0, 2, 0, 0, 7, 1, 0, 4, 0],
    &[0, 0, 0, 0, 0, 0, 1, 1, 1, 7, 1, 4, 0, 5, 1, 0, 0, 8, 1, 1, 2, 1, 3],
];
const KINDS: &[u8; 11] = b"blbsbibllls";

fn batch(bytes: &[u8]) -> Vec<u8> {
    let (mut batch, mut pieces) = (Vec::new(), bytes.split(|&byte| byte == b','));
    let mut writer = BatchWriter::new(&mut batch, KINDS.len(), Compression::Auto);
    for kind in KINDS {
        let piece = pieces.next().unwrap_or_default();
        let small: &[i8] = bytemuck::cast_slice(piece);
        let ints: Vec<_> = small.iter().map(|&byte| i32::from(byte)).collect();
        let longs: Vec<_> =
            ints.iter().map(|&int| i64::from(int).rotate_left(int as u32)).collect();
        let starts = (0..piece.len()).filter(|&at| at == 0 || piece[at] == b' ');
        let offsets: Vec<_> = starts.chain([piece.len()]).map(|at| at as i32).collect();
        let column = match kind {
            b'b' => Column::Bytes(small),
            b'i' => Column::Ints(&ints),
            b'l' => Column::Longs(&longs),
            _ => Column::Strings(Strings { offsets: &offsets, data: piece, codes: None }),
        };
        writer.push(column, &mut Memo::new()).expect("encodes");
    }
    batch
}

fn read(scan: &mut Scan, batch: &[u8], rows: usize) -> firesteel::Result<()> {
    if let Verdict::Passed(_) = scan.advance(Source::Bytes(batch.to_vec()), rows, 1 << 16)? {
        loop {
            // The JVM points its rows at these places.
            let (run, ends) = scan.next_rows()?;
            let Some(&last) = ends.last() else { break };
            assert!(ends.is_sorted() && ends[0] >= 0 && last as usize <= run.len());
        }
    }
    Ok(())
}

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    let Some((&rows, columns)) = bytes.split_first() else { return };
    let batch = batch(columns);
    for ending in ENDINGS {
        let mut scan = Scan::new(&[FIELDS, NODES, ending].concat(), b"ab").expect("a program");
        let _ = read(&mut scan, &batch, usize::from(rows % 8));
    }
});
