//! Columns that own their values, and one sample of each kind of data.

use firesteel::codec::{Column, Strings};

/// Floats are held as bits, so that equality is exact.
#[derive(Clone, Debug, PartialEq)]
pub enum Owned {
    Bytes(Vec<i8>),
    Ints(Vec<i32>),
    Longs(Vec<i64>),
    Floats(Vec<u32>),
    Doubles(Vec<u64>),
    Strings(Vec<i32>, Vec<u8>),
}

impl Owned {
    pub fn floats(values: impl IntoIterator<Item = f32>) -> Self {
        Self::Floats(values.into_iter().map(f32::to_bits).collect())
    }

    pub fn doubles(values: impl IntoIterator<Item = f64>) -> Self {
        Self::Doubles(values.into_iter().map(f64::to_bits).collect())
    }

    pub fn strings(values: impl IntoIterator<Item = impl AsRef<[u8]>>) -> Self {
        let (mut offsets, mut data) = (vec![0], Vec::new());
        for value in values {
            data.extend_from_slice(value.as_ref());
            offsets.push(data.len() as i32);
        }
        Self::Strings(offsets, data)
    }

    pub fn of(column: Column) -> Self {
        match column {
            Column::Bytes(values) => Self::Bytes(values.to_vec()),
            Column::Ints(values) => Self::Ints(values.to_vec()),
            Column::Longs(values) => Self::Longs(values.to_vec()),
            Column::Floats(values) => Self::floats(values.iter().copied()),
            Column::Doubles(values) => Self::doubles(values.iter().copied()),
            Column::Strings(Strings { offsets, data, codes }) => {
                let entry = |i: usize| &data[offsets[i] as usize..offsets[i + 1] as usize];
                match codes {
                    Some(codes) => Self::strings(codes.iter().map(|&code| entry(code as usize))),
                    None => Self::strings((0..offsets.len() - 1).map(entry)),
                }
            }
        }
    }

    pub fn borrow(&self) -> Column<'_> {
        match self {
            Self::Bytes(values) => Column::Bytes(values),
            Self::Ints(values) => Column::Ints(values),
            Self::Longs(values) => Column::Longs(values),
            Self::Floats(bits) => Column::Floats(bytemuck::cast_slice(bits)),
            Self::Doubles(bits) => Column::Doubles(bytemuck::cast_slice(bits)),
            Self::Strings(offsets, data) => Column::Strings(Strings { offsets, data, codes: None }),
        }
    }
}

pub struct Sample {
    pub name: &'static str,
    pub column: Owned,
    /// What a value may take, given the information that it carries.
    pub max_bits: f64,
}

const WORDS: [&str; 16] = [
    "the",
    "cache",
    "holds",
    "every",
    "partition",
    "until",
    "memory",
    "runs",
    "short",
    "and",
    "spills",
    "older",
    "blocks",
    "to",
    "local",
    "disks",
];

pub fn samples(count: usize) -> Vec<Sample> {
    fn draw<T>(count: usize, mut next: impl FnMut(&mut fastrand::Rng) -> T) -> Vec<T> {
        let mut random = fastrand::Rng::with_seed(7);
        (0..count).map(|_| next(&mut random)).collect()
    }
    let sample = |name, max_bits, column| Sample { name, column, max_bits };
    let word = |r: &mut fastrand::Rng| WORDS[r.usize(..16)];
    let mut now = 1_700_000_000_000;
    let mut tick = |r: &mut fastrand::Rng| {
        now += r.i64(0..250);
        now
    };
    let mut group = 0;
    let mut sorted = |r: &mut fastrand::Rng| {
        group += i32::from(r.u8(..) < 2) * r.i32(1..1000);
        group
    };
    let hash = |key: u64| key.wrapping_mul(0x9E37_79B9_7F4A_7C15) as i64;
    vec![
        sample("flags", 1.2, Owned::Bytes(draw(count, |r| r.i8(0..2)))),
        sample("ids", 20.4, Owned::Ints(draw(count, |r| r.i32(5_000_000..6_000_000)))),
        sample("sorted groups", 0.3, Owned::Ints(draw(count, &mut sorted))),
        sample("timestamps", 8.3, Owned::Longs(draw(count, &mut tick))),
        sample("whole seconds", 17.4, Owned::Longs(draw(count, |r| r.i64(0..86_400) * 1_000_000))),
        sample("hashed keys", 8.2, Owned::Longs(draw(count, |r| hash(r.u64(..100))))),
        sample("random longs", 64.1, Owned::Longs(draw(count, |r| r.i64(..)))),
        sample(
            "parsed prices",
            17.4,
            Owned::doubles(draw(count, |r| f64::from(r.u32(..99_999)) / 100.0)),
        ),
        sample(
            "scaled prices",
            17.4,
            Owned::doubles(draw(count, |r| f64::from(r.u32(..99_999)) * 0.01)),
        ),
        sample("float ratings", 6.3, Owned::floats(draw(count, |r| f32::from(r.u8(..50)) / 10.0))),
        // A square root is the same under every C library, which a logarithm is not.
        sample("random doubles", 64.1, Owned::doubles(draw(count, |r| r.f64().sqrt() - 0.7))),
        sample("embeddings", 32.1, Owned::doubles(draw(count, |r| (r.f32().sqrt() - 0.7).into()))),
        sample("categories", 4.4, Owned::strings(draw(count, word))),
        sample("hex ids", 128.2, Owned::strings(draw(count, |r| format!("{:032x}", r.u128(..))))),
        sample(
            "sentences",
            85.0,
            Owned::strings(draw(count, |r| [(); 6].map(|()| word(r)).join(" "))),
        ),
        sample("random bytes", 128.2, Owned::strings(draw(count, |r| r.u128(..).to_le_bytes()))),
    ]
}
