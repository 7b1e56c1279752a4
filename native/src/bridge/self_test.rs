//! Checks a library on the machine that loads it, which may be of a kind that it was never run on.

use crate::codec::{BatchReader, BatchWriter, Column, Compression, Entries, MAX_ARRAY, Memo};
use crate::error::{Result, ensure};
use crate::store::Store;

const FAILED: &str = "the self-test gave a wrong result";

pub fn run() -> Result<()> {
    ensure(crc_fast::crc32_iscsi(b"123456789") == 0xe306_9283, FAILED)?;
    let longs: Vec<i64> = (0..600).map(|at| at * at * 7919 % 100_003 - 500).collect();
    let doubles: Vec<f64> = longs.iter().map(|&number| number as f64 / 100.0).collect();
    let mut text = Entries::default();
    longs.iter().try_for_each(|number| text.push(format!("item {number} é").as_bytes()))?;
    let store = Store::new(usize::MAX);
    for compression in [Compression::Auto, Compression::Zstd] {
        let mut bytes = Vec::new();
        let mut batch = BatchWriter::new(&mut bytes, 3, compression);
        for column in
            [Column::Longs(&longs), Column::Doubles(&doubles), Column::Strings(text.strings())]
        {
            batch.push(column, &mut Memo::new())?;
        }
        // Large enough to be mapped, and then resized.
        let draft = store.begin()?;
        ensure(store.reserve(draft, 1 << 20)?, FAILED)?;
        store.append(draft, &bytes)?;
        let (block, mut spare) = (store.block(store.seal(draft, false)?)?, Vec::new());
        let read = BatchReader::open(block.range(0, bytes.len(), &mut spare)?, true, MAX_ARRAY)?;
        let (first, second, third) = (read.decoded(0)?, read.decoded(1)?, read.decoded(2)?);
        let is_right = match (first.column(), second.column(), third.column()) {
            (Column::Longs(whole), Column::Doubles(parts), Column::Strings(words)) => {
                let at =
                    |row: usize| words.entry(words.codes.map_or(row, |codes| codes[row] as usize));
                whole == longs
                    && parts == doubles
                    && (0..longs.len()).all(|row| at(row) == text.strings().entry(row))
            }
            _ => false,
        };
        ensure(is_right, FAILED)?;
    }
    store.close();
    Ok(())
}
