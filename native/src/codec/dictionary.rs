//! Finds the distinct values of a column, and gives up early where there are too many.

pub struct Dictionary {
    /// For each entry, the index of the first value that has it.
    pub firsts: Vec<u32>,
    /// For each value, its entry.
    pub codes: Vec<i32>,
}

/// Keeps the table within the processor's second-level cache.
const MAX_ENTRIES: usize = 1 << 14;
/// A column whose first values hardly repeat is taken to be unique.
const TRIAL_VALUES: usize = 256;
const TRIAL_MAX_ENTRIES: usize = 236;
/// Bounds the work on keys that happen to collide.
const MAX_PROBES: usize = 64;

#[inline(always)]
pub fn hash<const WORDS: usize>(key: [u64; WORDS]) -> u64 {
    const ODD: [u64; 4] = [
        0x9E37_79B9_7F4A_7C15,
        0xD6E8_FEB8_6659_FD93,
        0xA076_1D64_78BD_642F,
        0xE703_7ED1_A0B4_28DB,
    ];
    (0..WORDS).fold(0, |sum, at| {
        let product = u128::from(key[at]) * u128::from(ODD[at % 4].wrapping_add(at as u64 & !3));
        sum ^ (product >> 64) as u64 ^ product as u64
    })
}

/// Numbers `count` values, or returns `None` past `limit` distinct ones.
///
/// `key` summarises the value at an index. `same` decides between two indexes with equal keys.
#[inline(always)]
pub fn build<const WORDS: usize>(
    count: usize,
    limit: usize,
    key: impl Fn(usize) -> [u64; WORDS],
    same: impl Fn(usize, usize) -> bool,
) -> Option<Dictionary> {
    let may_be_unique = limit >= count;
    let limit = limit.min(MAX_ENTRIES);
    let bits = (limit * 4).next_power_of_two().trailing_zeros().max(4);
    // A slot holds its entry's code plus one.
    let mut slots = vec![0u16; 1 << bits];
    let mask = slots.len() - 1;
    let (mut keys, mut firsts) = (Vec::with_capacity(limit), Vec::with_capacity(limit));
    let mut codes = vec![0; count];
    for (index, found) in codes.iter_mut().enumerate() {
        if index == TRIAL_VALUES && keys.len() > TRIAL_MAX_ENTRIES && !may_be_unique {
            return None;
        }
        let key = key(index);
        let home = (hash(key) >> (64 - bits)) as usize;
        let mut probe = home;
        let code = loop {
            let slot = &mut slots[probe & mask];
            let code = usize::from(*slot).wrapping_sub(1);
            match keys.get(code) {
                Some(&known) if known == key && same(firsts[code] as usize, index) => break code,
                Some(_) if probe - home < MAX_PROBES => probe += 1,
                None if keys.len() < limit => {
                    keys.push(key);
                    firsts.push(index as u32);
                    *slot = keys.len() as u16;
                    break keys.len() - 1;
                }
                _ => return None,
            }
        };
        *found = code as i32;
    }
    Some(Dictionary { firsts, codes })
}
