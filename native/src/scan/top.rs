//! Top-k, of all rows or of each group: keeps only the rows that can still be among the first.
//!
//! Rows are ranked by a word that stands for their first sort key. Ties stay, so that word need not
//! be exact, and Spark's own sort and limit decide among what is left.

use std::sync::Arc;

use serde::Deserialize;

use super::batch::Batch;
use super::check::Checked;
use super::chunk::Chunk;
use super::groups::Groups;
use super::program::Value;
use super::rows::{self, RUN_BYTES};
use super::statistics::prefix;
use super::values::{Data, Values, gather, map, ordered, places_of_ones, zip};
use crate::codec::{Entries, MAX_ARRAY};
use crate::error::Result;

const MOST_BYTES_AT_ONCE: usize = 2 << 20;

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Top {
    pub keys: Vec<Value>,
    pub order: Value,
    pub descending: bool,
    pub nulls_first: bool,
    pub limit: usize,
    /// Whether the limit counts distinct sort keys, as `dense_rank` does, and not rows.
    pub is_dense: bool,
    pub columns: Vec<Value>,
}

pub struct Candidates {
    groups: Groups,
    /// For each group, the worst rank that can still win.
    bounds: Vec<i64>,
    /// The group, the rank and the bytes of each row that is kept.
    owners: Vec<u32>,
    ranks: Vec<i64>,
    rows: Entries,
    /// How many there were when losers were last dropped.
    after_pruning: usize,
    emitted: usize,
    /// How many rows it has dropped.
    pub dropped: usize,
}

impl Candidates {
    pub fn new(top: &Top, program: &Checked) -> Self {
        let (bounds, owners, ranks, rows) = Default::default();
        let groups = Groups::new(&program.kinds_of(&top.keys));
        Self { groups, bounds, owners, ranks, rows, after_pruning: 0, emitted: 0, dropped: 0 }
    }

    /// Pruning needs as much again as the ranks and their owners take.
    pub fn bytes(&self) -> usize {
        self.groups.bytes()
            + self.bounds.capacity() * 12
            + self.ranks.capacity() * 24
            + self.rows.bytes()
    }

    /// If the rows are too large to take at once, it keeps none of them.
    pub fn add(
        &mut self,
        top: &Top,
        chunk: &mut Chunk,
        program: &Checked,
        batch: &mut Batch,
    ) -> Result<()> {
        let count = chunk.len();
        let keys = chunk.get_all(&top.keys, program, batch)?;
        let owners = self.groups.assign(&Vec::from_iter(keys.iter().map(Arc::as_ref)), count)?;
        self.bounds.resize(self.groups.len(), i64::MAX);
        let ranks = ranks_of(top, &chunk.get(top.order, program, batch)?.flat(count))?;
        let mut places = self.within_bounds(&owners, &ranks);
        // In sorted data every row beats those before it, so they compete before they are copied.
        if places.len() > self.bounds.len().saturating_mul(top.limit) {
            tighten(top, &mut self.bounds, &gather(&owners, &places), &gather(&ranks, &places));
            places = self.within_bounds(&owners, &ranks);
        }
        if !places.is_empty() {
            let winners =
                chunk.gather(places.clone(), program).fields(&top.columns, program, batch)?;
            let most_bytes = if places.len() > 1 { MOST_BYTES_AT_ONCE } else { MAX_ARRAY };
            rows::pack_onto(winners, &mut self.rows, most_bytes)?;
        }
        self.dropped += count - places.len();
        self.owners.extend(gather(&owners, &places));
        self.ranks.extend(gather(&ranks, &places));
        if self.ranks.len() >= 2 * self.after_pruning.max(top.limit) {
            self.prune(top);
        }
        Ok(())
    }

    fn within_bounds(&self, owners: &[u32], ranks: &[i64]) -> Vec<u32> {
        let is_within =
            |(&owner, &rank): (&u32, &i64)| u8::from(rank <= self.bounds[owner as usize]);
        places_of_ones(&owners.iter().zip(ranks).map(is_within).collect::<Vec<_>>())
    }

    /// Drops the rows that later ones have beaten.
    pub fn prune(&mut self, top: &Top) {
        if self.ranks.len() == self.after_pruning {
            return;
        }
        tighten(top, &mut self.bounds, &self.owners, &self.ranks);
        let kept = self.within_bounds(&self.owners, &self.ranks);
        self.dropped += self.ranks.len() - kept.len();
        (self.owners, self.ranks) = (gather(&self.owners, &kept), gather(&self.ranks, &kept));
        self.rows.keep(&kept);
        self.after_pruning = kept.len();
    }

    /// The next few rows, in the order in which they came.
    pub fn emit(&mut self, top: &Top) -> Result<Option<Entries>> {
        self.prune(top);
        let mut run = Entries::default();
        while self.emitted < self.rows.len() && run.data.len() < RUN_BYTES {
            run.push(self.rows.entry(self.emitted))?;
            self.emitted += 1;
        }
        Ok((run.len() > 0).then_some(run))
    }
}

/// Lowers each group's bound to the last place that these rows alone would fill.
fn tighten(top: &Top, bounds: &mut [i64], owners: &[u32], ranks: &[i64]) {
    let (mut sorted, ends) = by_group(bounds.len(), owners, |row| ranks[row]);
    let mut start = 0;
    for (bound, end) in bounds.iter_mut().zip(ends) {
        let own = &mut sorted[std::mem::replace(&mut start, end as usize)..end as usize];
        let last = match own.len() {
            count if count < top.limit => None,
            _ if top.is_dense => {
                own.sort_unstable();
                own.chunk_by(|a, b| a == b).nth(top.limit - 1).map(|ties| ties[0])
            }
            _ => Some(*own.select_nth_unstable(top.limit - 1).1),
        };
        *bound = last.unwrap_or(i64::MAX).min(*bound);
    }
}

/// Something of each row, a group after another and otherwise in order, and where each group ends.
pub fn by_group<T: Copy + Default>(
    groups: usize,
    owners: &[u32],
    of_row: impl Fn(usize) -> T,
) -> (Vec<T>, Vec<u32>) {
    let (mut next, mut start) = (vec![0; groups], 0);
    owners.iter().for_each(|&owner| next[owner as usize] += 1);
    for next in &mut next {
        (*next, start) = (start, start + *next);
    }
    let mut sorted = vec![T::default(); owners.len()];
    for (row, &owner) in owners.iter().enumerate() {
        sorted[next[owner as usize] as usize] = of_row(row);
        next[owner as usize] += 1;
    }
    (sorted, next)
}

/// Lower is better.
fn ranks_of(top: &Top, values: &Values) -> Result<Vec<i64>> {
    let flip = if top.descending { -1 } else { 0 };
    let ranks = match &values.data {
        Data::Wide(numbers) => {
            map(numbers, |number| number.clamp(i64::MIN.into(), i64::MAX.into()) as i64 ^ flip)
        }
        Data::Float(numbers) => map(numbers, |number| ordered(number) ^ flip),
        Data::Text(text) => map(&text.codes, |code| {
            prefix(text.entries.strings(), code as usize) as i64 ^ i64::MIN ^ flip
        }),
        other => map(&other.longs()?, |number| number ^ flip),
    };
    let of_null = if top.nulls_first { i64::MIN } else { i64::MAX };
    Ok(match &values.flags[..] {
        [] => ranks,
        flags => zip(&ranks, flags, |rank, flag| if flag == 0 { rank } else { of_null }),
    })
}
