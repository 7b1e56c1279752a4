//! Aggregates that keep the value of one row of each group: the least, the greatest, the first or the last.

use std::ops::Range;
use std::sync::Arc;

use hashbrown::HashMap;

use super::{Accumulator, Part, Rows, states_of, vector_of};
use crate::codec::Entries;
use crate::error::Result;
use crate::scan::functions::holds;
use crate::scan::layout::{Class, Kind};
use crate::scan::text::Text;
use crate::scan::values::{Data, MISTYPED, NULL, Values, map, ordered, range};
use crate::scan::vector::Vector;

/// A value for each group, which is null until it is set.
struct Kept {
    values: Stored,
    flags: Vec<u8>,
}

enum Stored {
    Longs(Vec<i64>),
    Wide(Vec<i128>),
    Floats(Vec<f64>),
    /// Groups that take the same entry of a vector share it, since an explode may repeat a large one.
    Texts(Vec<Option<Arc<[u8]>>>, usize),
}

/// The copies that have been made of a vector's entries.
type Copies = Vec<Option<Arc<[u8]>>>;

impl Kept {
    fn new(kind: Kind) -> Result<Self> {
        let values = match kind.class()? {
            _ if kind == Kind::Wide => Stored::Wide(Vec::new()),
            Class::Boolean | Class::Exact => Stored::Longs(Vec::new()),
            Class::Float => Stored::Floats(Vec::new()),
            Class::Text => Stored::Texts(Vec::new(), 0),
        };
        Ok(Self { values, flags: Vec::new() })
    }

    fn grow(&mut self, groups: usize) {
        self.flags.resize(groups, NULL);
        match &mut self.values {
            Stored::Longs(values) => values.resize(groups, 0),
            Stored::Wide(values) => values.resize(groups, 0),
            Stored::Floats(values) => values.resize(groups, 0.0),
            Stored::Texts(values, _) => values.resize(groups, None),
        }
    }

    /// Gives each of these groups the value of a row, in turn.
    fn set(&mut self, values: &Values, changes: &[(u32, u32)]) -> Result<()> {
        fn copy<T: Copy>(to: &mut [T], from: &[T], changes: &[(u32, u32)]) {
            changes.iter().for_each(|&(group, row)| to[group as usize] = from[row as usize]);
        }
        changes
            .iter()
            .for_each(|&(group, row)| self.flags[group as usize] = values.flag(row as usize));
        match &mut self.values {
            _ if changes.is_empty() => {}
            Stored::Longs(kept) => copy(kept, &values.data.longs()?, changes),
            Stored::Wide(kept) => copy(kept, &values.data.wide()?, changes),
            Stored::Floats(kept) => copy(kept, values.data.floats()?, changes),
            Stored::Texts(kept, bytes) => {
                let (text, mut copies) = (values.data.text()?, Copies::new());
                // Only a group's last change is worth a copy.
                for (group, row) in changes.iter().copied().collect::<HashMap<_, _>>() {
                    replace(&mut kept[group as usize], bytes, text, row as usize, &mut copies);
                }
            }
        }
        Ok(())
    }

    fn vector(&mut self, kind: Kind, groups: Range<usize>) -> Result<Vector> {
        self.grow(groups.end.max(self.flags.len()));
        let data = match &self.values {
            Stored::Longs(values) => Data::Exact(states_of(values, &groups)),
            Stored::Wide(values) => Data::Wide(states_of(values, &groups)),
            Stored::Floats(values) => Data::Float(states_of(values, &groups)),
            Stored::Texts(values, _) => {
                let mut entries = Entries::default();
                values[groups.clone()]
                    .iter()
                    .try_for_each(|text| entries.push(text.as_deref().unwrap_or_default()))?;
                Data::Text(Text::flat(entries))
            }
        };
        vector_of(kind, data, self.flags[groups].to_vec())
    }

    fn bytes(&self) -> usize {
        self.flags.capacity()
            + match &self.values {
                Stored::Longs(values) => values.capacity() * 8,
                Stored::Wide(values) => values.capacity() * 16,
                Stored::Floats(values) => values.capacity() * 8,
                Stored::Texts(values, bytes) => values.capacity() * 16 + bytes,
            }
    }

    fn result_bytes(&self, group: usize) -> usize {
        let Stored::Texts(values, _) = &self.values else { return 0 };
        values.get(group).and_then(Option::as_deref).map_or(0, <[u8]>::len)
    }
}

/// `bytes` follows what the kept strings take.
fn replace(
    kept: &mut Option<Arc<[u8]>>,
    bytes: &mut usize,
    text: &Text,
    row: usize,
    copies: &mut Copies,
) {
    const OVERHEAD: usize = 40;
    /// Below this, a copy for each group costs less than keeping track of them.
    const SHARED_BYTES: usize = 128;
    let mut copy = || {
        *bytes += text.at(row).len() + OVERHEAD;
        Arc::from(text.at(row))
    };
    let new = if text.at(row).len() < SHARED_BYTES {
        copy()
    } else {
        copies.resize(text.entries.len(), None);
        copies[text.codes[row] as usize].get_or_insert_with(copy).clone()
    };
    if let Some(old) = kept.replace(new).filter(|old| Arc::strong_count(old) == 1) {
        *bytes -= old.len() + OVERHEAD;
    }
}

/// Of equal values, `min` and `max` keep the first, and `min_by` and `max_by` the last.
pub struct Extreme {
    greatest: bool,
    ordering: Kept,
    /// Of `min_by` or `max_by`.
    value: Option<Kept>,
}

impl Extreme {
    pub fn new(greatest: bool, ordering: Kind, value: Option<Kind>) -> Result<Self> {
        Ok(Self {
            greatest,
            ordering: Kept::new(ordering)?,
            value: value.map(Kept::new).transpose()?,
        })
    }

    /// Updates the orderings, and tells `won` each group and row that did so.
    #[inline(always)]
    fn compete<const TIES_WIN: bool>(
        &mut self,
        rows: &Rows,
        values: &Values,
        mut won: impl FnMut(usize, usize),
    ) -> Result<()> {
        #[inline(always)]
        fn each<T: Copy, K: Ord, const TIES_WIN: bool>(
            (rows, values, flags): (&Rows, &[T], &[u8]),
            (best, unset): (&mut [T], &mut [u8]),
            key: impl Fn(T) -> K,
            mut won: impl FnMut(usize, usize),
        ) {
            rows.each(values.iter().enumerate(), flags, |group, (row, &value)| {
                let (new, old) = (key(value), key(best[group]));
                if (if TIES_WIN { new >= old } else { new > old }) || unset[group] != 0 {
                    (best[group], unset[group]) = (value, 0);
                    won(group, row);
                }
            });
        }
        // The least number has the greatest complement.
        let (flip, flags) = (if self.greatest { 0 } else { -1 }, &values.flags[..]);
        let unset = &mut self.ordering.flags[..];
        match &mut self.ordering.values {
            Stored::Longs(best) => {
                let numbers = values.data.longs()?;
                if rows.ids.is_none() && flags.is_empty() && !TIES_WIN {
                    let extreme = [range(&numbers, |number| number ^ flip).1 ^ flip];
                    each::<_, _, TIES_WIN>(
                        (rows, &extreme, flags),
                        (best, unset),
                        |x| x ^ flip,
                        won,
                    );
                } else {
                    each::<_, _, TIES_WIN>(
                        (rows, &numbers, flags),
                        (best, unset),
                        |x| x ^ flip,
                        won,
                    );
                }
            }
            Stored::Wide(best) => {
                let key = |number| number ^ i128::from(flip);
                each::<_, _, TIES_WIN>(
                    (rows, &values.data.wide()?, flags),
                    (best, unset),
                    key,
                    won,
                );
            }
            Stored::Floats(best) => {
                let key = |number| ordered(number) ^ flip;
                each::<_, _, TIES_WIN>(
                    (rows, values.data.floats()?, flags),
                    (best, unset),
                    key,
                    won,
                );
            }
            Stored::Texts(best, bytes) => {
                let (text, mut copies) = (values.data.text()?, Copies::new());
                // An entry that a group has just met cannot change its least or its greatest.
                let mut last_group =
                    vec![u32::MAX; if text.is_dense() { text.entries.len() } else { 0 }];
                rows.each(text.codes.iter().enumerate(), flags, |group, (row, &code)| {
                    let last = last_group.get_mut(code as usize);
                    if !TIES_WIN
                        && last.is_some_and(|last| {
                            std::mem::replace(last, group as u32) == group as u32
                        })
                    {
                        return;
                    }
                    let order = best[group].as_deref().map(|best| text.at(row).cmp(best));
                    if order.is_none_or(|order| {
                        if order.is_eq() { TIES_WIN } else { order.is_gt() == self.greatest }
                    }) {
                        replace(&mut best[group], bytes, text, row, &mut copies);
                        unset[group] = 0;
                        won(group, row);
                    }
                });
            }
        }
        Ok(())
    }
}

impl Accumulator for Extreme {
    fn add(&mut self, rows: &Rows, args: &[&Values]) -> Result<()> {
        self.ordering.grow(rows.groups);
        let [value, ordering] = args else {
            return self.compete::<false>(rows, args[0], |_, _| {});
        };
        let mut changes = Changes::default();
        self.compete::<true>(rows, ordering, |group, row| changes.push(group, row))?;
        let kept = self.value.as_mut().ok_or(MISTYPED)?;
        kept.grow(rows.groups);
        kept.set(value, &changes.0)
    }

    fn part(&mut self, part: Part, kind: Kind, groups: Range<usize>, _: &[i64]) -> Result<Vector> {
        match (part, &mut self.value) {
            (Part::Value, Some(value)) => value.vector(kind, groups),
            (Part::Value | Part::Ordering, _) => self.ordering.vector(kind, groups),
            _ => Err(MISTYPED),
        }
    }

    fn bytes(&self) -> usize {
        self.ordering.bytes() + self.value.as_ref().map_or(0, Kept::bytes)
    }

    fn result_bytes(&mut self, group: usize) -> usize {
        self.ordering.result_bytes(group)
            + self.value.as_ref().map_or(0, |value| value.result_bytes(group))
    }
}

/// Groups, and the rows whose values they take.
#[derive(Default)]
struct Changes(Vec<(u32, u32)>);

impl Changes {
    #[inline(always)]
    fn push(&mut self, group: usize, row: usize) {
        match self.0.last_mut() {
            Some(last) if last.0 == group as u32 => last.1 = row as u32,
            _ => self.0.push((group as u32, row as u32)),
        }
    }
}

/// The first or the last.
pub struct End {
    is_last: bool,
    value: Kept,
    is_set: Vec<u8>,
}

impl End {
    pub fn new(is_last: bool, kind: Kind) -> Result<Self> {
        Ok(Self { is_last, value: Kept::new(kind)?, is_set: Vec::new() })
    }
}

impl Accumulator for End {
    fn add(&mut self, rows: &Rows, args: &[&Values]) -> Result<()> {
        let (is_set, mut changes) = (rows.grown(&mut self.is_set, 0), Changes::default());
        let left_out = map(&holds(args[1])?, |counts| counts ^ 1);
        rows.each(0..rows.count, &left_out, |group, row| {
            if self.is_last || is_set[group] == 0 {
                is_set[group] = 1;
                changes.push(group, row);
            }
        });
        self.value.grow(rows.groups);
        self.value.set(args[0], &changes.0)
    }

    fn part(&mut self, part: Part, kind: Kind, groups: Range<usize>, _: &[i64]) -> Result<Vector> {
        match part {
            Part::Value => self.value.vector(kind, groups),
            Part::IsSet => {
                vector_of(kind, Data::Booleans(states_of(&self.is_set, &groups)), Vec::new())
            }
            _ => Err(MISTYPED),
        }
    }

    fn bytes(&self) -> usize {
        self.value.bytes() + self.is_set.capacity()
    }

    fn result_bytes(&mut self, group: usize) -> usize {
        self.value.result_bytes(group)
    }
}
