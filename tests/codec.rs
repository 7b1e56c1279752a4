//! Every column comes back bit for bit, compresses as its kind of data should, and is never read
//! from damaged bytes.

mod support;

use firesteel::codec::{BatchReader, BatchWriter, Column, Compression, Found, Memo, Scratch};
use proptest::prelude::*;
use proptest::test_runner::RngSeed;
use support::{Owned, samples};

const LIMIT: usize = 1 << 22;
const MODES: [Compression; 3] = [Compression::None, Compression::Auto, Compression::Zstd];

fn encode(column: &Owned, compression: Compression, memo: &mut Memo) -> Vec<u8> {
    let mut bytes = Vec::new();
    BatchWriter::new(&mut bytes, 1, compression).push(column.borrow(), memo).expect("encodes");
    bytes
}

fn decode(bytes: &[u8], verify: bool) -> firesteel::Result<Owned> {
    Ok(Owned::of(BatchReader::open(bytes, verify, LIMIT)?.column(0, &mut Scratch::default())?))
}

fn assert_round_trip(column: &Owned) {
    for mode in MODES {
        let decoded = decode(&encode(column, mode, &mut Memo::new()), true).expect("decodes");
        assert!(decoded == *column, "{mode:?} changed {column:?}");
    }
}

/// Pieces that each suit one scheme, joined so that a sample misleads the encoder about the rest.
fn longs() -> impl Strategy<Value = Vec<i64>> {
    let piece = (0..6, any::<i64>(), 0..64u32, 0..700usize, any::<u64>());
    let piece = piece.prop_map(|(shape, start, shift, length, seed)| {
        let mut random = fastrand::Rng::with_seed(seed);
        let pool: Vec<i64> = (0..9).map(|_| random.i64(..)).collect();
        let mut value = start;
        let next = |_| {
            value = match shape {
                0 => start.wrapping_add(random.i64(..) >> shift),
                1 => value.wrapping_add(random.i64(0..) >> shift),
                2 if random.u8(..) > 30 => value,
                2 | 3 => pool[random.usize(..pool.len())],
                4 => (random.i64(..) >> shift).wrapping_mul(start >> (63 - shift)),
                _ => [i64::MIN, i64::MAX, 0, -1][random.usize(..4)],
            };
            value
        };
        (0..length).map(next).collect::<Vec<_>>()
    });
    prop::collection::vec(piece, 0..4).prop_map(|pieces| pieces.concat())
}

fn doubles() -> impl Strategy<Value = Vec<f64>> {
    (longs(), 0..14, 0..60u32, any::<bool>(), 1..400usize).prop_map(
        |(digits, exponent, shift, divide, gap)| {
            let odd = [
                -0.0,
                f64::NAN,
                f64::INFINITY,
                f64::MIN_POSITIVE / 2.0,
                f64::from_bits(0x7ff0_0000_0000_0001),
            ];
            let value = |(index, digits): (usize, &i64)| match (digits >> shift) as f64 {
                _ if index % gap == gap - 1 => odd[index % odd.len()],
                whole if divide => whole / 10f64.powi(exponent),
                whole => whole * 10f64.powi(-exponent),
            };
            digits.iter().enumerate().map(value).collect()
        },
    )
}

fn strings() -> impl Strategy<Value = Owned> {
    let alphabets: [&[u8]; 5] =
        [b"0123456789abcdef", b"0123456789ABCDEF", b"ab", b"\0\xff", b"etaoin shrdlu\xff\0"];
    (0..5usize, 1..3000usize, 0..4000usize, 0..60usize, any::<u64>()).prop_map(
        move |(alphabet, distinct, count, longest, seed)| {
            let mut random = fastrand::Rng::with_seed(seed);
            let mut word = |_| -> Vec<u8> {
                let letters = alphabets[alphabet];
                (0..random.usize(..=longest))
                    .map(|_| letters[random.usize(..letters.len())])
                    .collect()
            };
            let words: Vec<_> = (0..distinct).map(&mut word).collect();
            Owned::strings((0..count).map(|_| &words[random.usize(..distinct)]))
        },
    )
}

proptest! {
    #![proptest_config(ProptestConfig {
        cases: 300, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..ProptestConfig::default()
    })]

    #[test]
    fn integers_round_trip(values in longs()) {
        assert_round_trip(&Owned::Bytes(values.iter().map(|&v| v as i8).collect()));
        assert_round_trip(&Owned::Ints(values.iter().map(|&v| v as i32).collect()));
        assert_round_trip(&Owned::Longs(values));
    }

    #[test]
    fn floats_keep_every_bit(values in doubles(), bits in longs()) {
        assert_round_trip(&Owned::floats(values.iter().map(|&v| v as f32)));
        assert_round_trip(&Owned::doubles(values.iter().map(|&v| f64::from(v as f32))));
        assert_round_trip(&Owned::doubles(values));
        assert_round_trip(&Owned::doubles(bits.iter().map(|&v| f32::from_bits(v as u32).into())));
        assert_round_trip(&Owned::Floats(bits.iter().map(|&v| v as u32).collect()));
        assert_round_trip(&Owned::Doubles(bits.iter().map(|&v| v as u64).collect()));
    }

    #[test]
    fn strings_round_trip_whatever_earlier_batches_taught(first in strings(), second in strings()) {
        assert_round_trip(&first);
        let mut memo = Memo::new();
        for column in [&first, &second, &first] {
            let bytes = encode(column, Compression::Auto, &mut memo);
            prop_assert!(decode(&bytes, true).expect("decodes") == *column);
        }
    }

    #[test]
    fn numbers_round_trip_whatever_earlier_batches_taught(
        values in longs(), packing: u8, dictionary: u8,
    ) {
        let mut memo = Memo::new();
        (memo.packing.0, memo.dictionary.0) = (packing % 3, dictionary % 3);
        let bits = Owned::Doubles(values.iter().map(|&v| v as u64).collect());
        for column in [&Owned::Longs(values.clone()), &bits, &Owned::Longs(values)] {
            let bytes = encode(column, Compression::Auto, &mut memo);
            prop_assert!(decode(&bytes, true).expect("decodes") == *column);
        }
    }

    #[test]
    fn coded_strings_may_repeat_entries_and_leave_some_unused(
        entries in strings(), picks in prop::collection::vec(any::<usize>(), 0..3000),
    ) {
        let Column::Strings(mut strings) = entries.borrow() else { unreachable!() };
        let codes: Vec<_> =
            picks.iter().filter_map(|pick| pick.checked_rem(strings.offsets.len() - 1)).map(|code| code as i32).collect();
        strings.codes = Some(&codes);
        for mode in MODES {
            let mut bytes = Vec::new();
            BatchWriter::new(&mut bytes, 1, mode).push(Column::Strings(strings), &mut Memo::new()).expect("encodes");
            prop_assert!(decode(&bytes, true).expect("decodes") == Owned::of(Column::Strings(strings)));
        }
    }
}

#[test]
fn a_column_that_would_not_shrink_is_tried_again_later() {
    let mut random = fastrand::Rng::with_seed(1);
    let noise = Owned::Longs((0..4096).map(|_| random.i64(..)).collect());
    let small = Owned::Longs((0..4096).map(|_| random.i64(0..256)).collect());
    let mut memo = Memo::new();
    encode(&noise, Compression::Auto, &mut memo);
    let sizes: Vec<_> =
        (0..16).map(|_| encode(&small, Compression::Auto, &mut memo).len()).collect();
    assert!(sizes[0] > 4096 * 8 && sizes[15] < 4096 * 2, "{sizes:?}");
}

#[test]
fn only_numbers_that_would_not_shrink_are_found_raw() {
    let mut random = fastrand::Rng::with_seed(1);
    let noise: Vec<u64> = (0..1000).map(|_| random.u64(..)).collect();
    let raw = |column: Owned, min_bytes| {
        let bytes = encode(&column, Compression::Auto, &mut Memo::new());
        let batch = BatchReader::open(&bytes, true, LIMIT).expect("opens");
        match batch.find(0, min_bytes, &mut Scratch::default()).expect("decodes") {
            Found::Raw { bytes, .. } => Some(bytes.to_vec()),
            Found::Decoded(_) => None,
        }
    };
    assert_eq!(
        raw(Owned::Doubles(noise.clone()), 8000).as_deref(),
        Some(bytemuck::cast_slice(&noise))
    );
    assert_eq!(raw(Owned::Doubles(noise), 8001), None);
    assert_eq!(raw(Owned::Longs((0..1000).collect()), 0), None);
}

#[test]
fn one_double_that_is_no_float_is_kept() {
    let quiet_nan = f64::from_bits(0x7ff8_0000_0000_0001);
    for stray in [0.1, -0.0, 1e300, 1e-320, f64::INFINITY, f64::NAN, quiet_nan] {
        let mut values: Vec<f64> = (0..1000).map(|n| (n as f32).sqrt().into()).collect();
        values[777] = stray;
        assert_round_trip(&Owned::doubles(values));
    }
}

#[test]
fn a_long_stream_of_small_batches_gets_symbols_of_its_own() {
    let mut random = fastrand::Rng::with_seed(1);
    let syllables = ["ka", "lo", "mi", "nu", "pre", "sto", "tan", "ve", "wor", "zi", "ch", "ou"];
    let mut word = |_| (0..6).map(|_| syllables[random.usize(..12)]).collect::<String>();
    let column = Owned::strings((0..1000).map(&mut word));
    let mut memo = Memo::new();
    let batches: Vec<_> = (0..20).map(|_| encode(&column, Compression::Auto, &mut memo)).collect();
    assert!(batches.iter().all(|bytes| decode(bytes, true).expect("decodes") == column));
    let (first, last) = (batches[0].len(), batches[19].len());
    assert!(last * 5 < first * 4, "{first} bytes, then {last}");
}

#[test]
fn one_value_that_lacks_the_common_factor_is_kept() {
    for factor in [4, 5, 12, 1_000_000, 1 << 29, (1 << 40) + 1] {
        for stray in [1, -1, 2, factor / 2, factor + 1, i64::MIN, i64::MAX] {
            let mut values: Vec<i64> =
                (0..1000).map(|n| (n * 7919 % 1009 - 500) * factor).collect();
            values[1] = stray; // Where the sample does not look.
            assert_round_trip(&Owned::Longs(values));
        }
    }
}

#[test]
fn each_kind_of_data_compresses_as_it_should() {
    for sample in samples(8192) {
        assert_round_trip(&sample.column);
        let size = |mode| encode(&sample.column, mode, &mut Memo::new()).len();
        let bits = size(Compression::Auto) as f64 * 8.0 / 8192.0;
        assert!(bits <= sample.max_bits, "{} takes {bits} bits a value", sample.name);
        assert!(size(Compression::Zstd) <= size(Compression::None), "{}", sample.name);
    }
}

/// `./dev matrix processors` names a directory that several processors share.
#[test]
fn columns_written_on_any_processor_are_read() {
    let own = tempfile::tempdir().expect("made");
    let shared = std::env::var_os("FIRESTEEL_INTERCHANGE").map(std::path::PathBuf::from);
    let directory = shared.as_deref().unwrap_or(own.path());
    let writer = tempfile::tempdir_in(directory).expect("made").keep();
    for (sample, mode) in samples(5000).iter().flat_map(|it| MODES.map(|mode| (it, mode))) {
        let name = format!("{} {mode:?}", sample.name);
        let bytes = encode(&sample.column, mode, &mut Memo::new());
        std::fs::write(writer.join(&name), bytes).expect("written");
        for writer in directory.read_dir().expect("listed") {
            let file = writer.expect("listed").path().join(&name);
            let read = decode(&std::fs::read(&file).expect("read"), true).expect("decodes");
            assert!(read == sample.column, "{file:?}");
        }
    }
}

#[test]
fn any_flipped_bit_or_cut_is_refused() {
    for sample in samples(40) {
        let bytes = encode(&sample.column, Compression::Auto, &mut Memo::new());
        for bit in 0..bytes.len() * 8 {
            let mut damaged = bytes.clone();
            damaged[bit / 8] ^= 1 << (bit % 8);
            assert!(decode(&damaged, true).is_err(), "{}: bit {bit}", sample.name);
        }
        for length in 0..bytes.len() {
            assert!(decode(&bytes[..length], true).is_err(), "{}: cut at {length}", sample.name);
        }
    }
}

#[test]
fn damage_that_passes_the_checksum_still_cannot_panic() {
    let mut random = fastrand::Rng::with_seed(2);
    let mut refused = 0;
    for (sample, mode) in samples(2048).iter().flat_map(|sample| MODES.map(|mode| (sample, mode))) {
        let bytes = encode(&sample.column, mode, &mut Memo::new());
        for _ in 0..150 {
            let mut damaged = bytes.clone();
            let reach = [24, 200, usize::MAX][random.usize(..3)].min(bytes.len());
            damaged[random.usize(12..reach)] = random.u8(..);
            refused += usize::from(decode(&damaged, false).is_err());
        }
    }
    assert!(refused > 1000, "only {refused} damaged columns were refused");
}

#[test]
fn a_column_is_read_without_touching_its_damaged_neighbour() {
    let columns = [Owned::Longs((0..500).collect()), Owned::Ints(vec![7, 9])];
    let mut bytes = Vec::new();
    let mut writer = BatchWriter::new(&mut bytes, 2, Compression::Auto);
    for column in &columns {
        writer.push(column.borrow(), &mut Memo::new()).expect("encodes");
    }
    *bytes.last_mut().expect("not empty") ^= 1;
    let reader = BatchReader::open(&bytes, true, LIMIT).expect("opens");
    let scratch = &mut Scratch::default();
    assert_eq!(Owned::of(reader.column(0, scratch).expect("intact")), columns[0]);
    assert!(reader.column(1, scratch).is_err());
    assert!(reader.column(2, scratch).is_err());
}
