//! Gathers the values of each group, for an aggregate whose buffer is an object of Spark's.
//!
//! The JVM then fills that buffer one group at a time, so Spark neither sorts the rows nor sees a
//! repeated value twice.

use std::ops::Range;

use super::{Accumulator, Part, Rows};
use crate::error::Result;
use crate::scan::groups::Groups;
use crate::scan::layout::Kind;
use crate::scan::top::by_group;
use crate::scan::values::{MISTYPED, Values, gather, map, places_of_ones};
use crate::scan::vector::Vector;

pub struct Lists {
    is_distinct: bool,
    /// Each is a value. A distinct one also has its group.
    items: Groups,
    owners: Vec<u32>,
    /// How often each distinct item has come.
    counts: Vec<i64>,
    /// The items in the order of their groups, and where each group's end. It is made to give them out.
    order: Option<(Vec<u32>, Vec<u32>)>,
    groups: usize,
}

impl Lists {
    pub fn new(kind: Kind, is_distinct: bool) -> Self {
        let items = Groups::new(&[kind, Kind::Longs][..1 + usize::from(is_distinct)]);
        let (owners, counts, order) = Default::default();
        Self { is_distinct, items, owners, counts, order, groups: 0 }
    }

    fn append(&mut self, rows: &Rows, values: &Values, places: &[u32]) -> Result<()> {
        if places.is_empty() {
            return Ok(());
        }
        let owners = rows.ids.map_or_else(|| vec![0; places.len()], |ids| gather(ids, places));
        let values = values.gather(places);
        if !self.is_distinct {
            self.owners.extend(owners);
            return self.items.table.append(&[&values], places.len());
        }
        let groups = Values::exact(map(&owners, i64::from), Vec::new());
        let items = self.items.assign(&[&values, &groups], places.len())?;
        self.counts.resize(self.items.len(), 0);
        self.owners.resize(self.items.len(), 0);
        for (&item, owner) in items.iter().zip(owners) {
            self.counts[item as usize] += 1;
            self.owners[item as usize] = owner;
        }
        Ok(())
    }

    /// Those of some groups, in order.
    fn items_of(&mut self, groups: Range<usize>) -> &[u32] {
        let order = || by_group(self.groups.max(1), &self.owners, |item| item as u32);
        let (items, ends) = self.order.get_or_insert_with(order);
        let start_of =
            |group: usize| group.checked_sub(1).map_or(0, |before| ends[before] as usize);
        &items[start_of(groups.start)..start_of(groups.end)]
    }
}

impl Accumulator for Lists {
    fn add(&mut self, rows: &Rows, args: &[&Values]) -> Result<()> {
        self.groups = rows.groups;
        let places = match &args[0].flags[..] {
            [] => (0..rows.count as u32).collect(),
            flags => places_of_ones(&map(flags, |flag| u8::from(flag == 0))),
        };
        self.append(rows, args[0], &places)
    }

    fn part(&mut self, part: Part, kind: Kind, groups: Range<usize>, _: &[i64]) -> Result<Vector> {
        let items = self.items_of(groups.clone()).to_vec();
        let values = match part {
            Part::Items => self.items.table.values(&items).swap_remove(0),
            Part::Counts if self.is_distinct => {
                Values::exact(gather(&self.counts, &items), Vec::new())
            }
            _ => return Err(MISTYPED),
        };
        let lengths = groups.map(|group| self.items_of(group..group + 1).len() as i32).collect();
        Ok(Vector::of_items(Vector::of_values(kind, &values, items.len())?, lengths))
    }

    /// Giving out a large group takes some tens of bytes more for each item.
    fn bytes(&self) -> usize {
        let to_emit = self.owners.len() * 4 + self.owners.len() * 48 / self.groups.max(1);
        self.items.bytes() + self.owners.capacity() * 4 + self.counts.capacity() * 8 + to_emit
    }

    fn result_bytes(&mut self, group: usize) -> usize {
        self.items_of(group..group + 1).len() * 32
    }
}
