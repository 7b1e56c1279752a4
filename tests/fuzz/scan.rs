//! Any bytes, as the columns of a batch with sound checksums or as changes to a program, must give
//! a scan rows or an error.
#![no_main]

use firesteel::codec::{BatchWriter, Column, Compression, Entries, Memo, Strings};
use firesteel::scan::{Host, Progress, Scan, Source};

const PROGRAMS: [&str; 5] = [
    include_str!("../programs/filter.json"),
    include_str!("../programs/top.json"),
    include_str!("../programs/explode.json"),
    include_str!("../programs/unusual.json"),
    include_str!("../programs/user_function.json"),
];
/// A long, a string, and an array of wide decimals, in flat columns 0 to 8. Then the statistics.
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

/// It answers each row with itself, and ends a scan that runs for long.
struct Echo {
    vectors: usize,
}

impl Host for Echo {
    fn ask(
        &mut self,
        _: usize,
        rows: &[u8],
        ends: &[i32],
        _: usize,
        answers: &mut Entries,
    ) -> firesteel::Result<()> {
        answers.push(&rows[..ends[0] as usize])
    }

    fn may_hold(&mut self, _: usize) -> firesteel::Result<bool> {
        self.vectors += 1;
        if self.vectors < 50 {
            Ok(!self.vectors.is_multiple_of(3))
        } else {
            Err(firesteel::Error::Stale)
        }
    }
}

fn drain(scan: &mut Scan, host: &mut Echo) -> firesteel::Result<()> {
    while let Progress::Rows(_) = scan.advance(host)? {
        loop {
            // The JVM points its rows at these places.
            let (run, ends) = scan.next_rows()?;
            let Some(&last) = ends.last() else { break };
            assert!(ends.is_sorted() && ends[0] >= 0 && last as usize <= run.len());
        }
    }
    Ok(())
}

fn read(program: &[u8], batch: &[u8], rows: usize) -> firesteel::Result<()> {
    let (mut scan, mut host) = (Scan::new(program, Vec::new())?, Echo { vectors: 0 });
    scan.feed(Source::Bytes(batch.to_vec()), rows, 1 << 16)?;
    drain(&mut scan, &mut host)?;
    scan.finish(true);
    drain(&mut scan, &mut host)
}

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    let Some((&[rows, place, digit], columns)) = bytes.split_first_chunk() else { return };
    let batch = batch(columns);
    for text in PROGRAMS {
        let mut program = text.as_bytes().to_vec();
        // A program's numbers name its values, columns and limits.
        if let Some(changed) =
            program.iter_mut().filter(|byte| byte.is_ascii_digit()).nth(place.into())
        {
            *changed = b'0' + digit % 10;
        }
        let _ = read(&program, &batch, usize::from(rows % 8));
    }
});
