//! Comparisons, SQL's three-valued logic, and choices.

use std::sync::Arc;

use super::node::Comparison;
use super::values::{Data, NULL, Text, UNUSUAL, Values, either, map, ordered, zip};
use crate::codec::Entries;
use crate::error::Result;

pub fn compare(comparison: Comparison, left: &Values, right: &Values) -> Result<Values> {
    #[inline(always)]
    fn by<T: Copy, K: Ord>(
        comparison: Comparison,
        left: &[T],
        right: &[T],
        key: impl Fn(T) -> K,
    ) -> Vec<i64> {
        match comparison {
            Comparison::Equal => zip(left, right, |a, b| i64::from(key(a) == key(b))),
            Comparison::Less => zip(left, right, |a, b| i64::from(key(a) < key(b))),
            Comparison::LessOrEqual => zip(left, right, |a, b| i64::from(key(a) <= key(b))),
        }
    }
    let results = match (&left.data, &right.data) {
        (Data::Exact(left), Data::Exact(right)) => by(comparison, left, right, |number| number),
        (Data::Float(left), Data::Float(right)) => by(comparison, left, right, ordered),
        (Data::Text(left), Data::Text(right)) => compare_text(comparison, left, right),
        (left, right) => by(comparison, &left.wide()?, &right.wide()?, |number| number),
    };
    Ok(Values::exact(results, either(&left.flags, &right.flags)))
}

fn compare_text(comparison: Comparison, left: &Text, right: &Text) -> Vec<i64> {
    let holds = |left: &[u8], right: &[u8]| {
        i64::from(match comparison {
            Comparison::Equal => left == right,
            Comparison::Less => left < right,
            Comparison::LessOrEqual => left <= right,
        })
    };
    let (lefts, rights) = (left.entries.strings(), right.entries.strings());
    match (lefts.entries(), rights.entries()) {
        (_, 1) => left.map(|text| holds(text, rights.entry(0))),
        (1, _) => right.map(|text| holds(lefts.entry(0), text)),
        _ => (0..left.codes.len()).map(|row| holds(left.at(row), right.at(row))).collect(),
    }
}

pub fn connect(left: &Values, right: &Values, decisive: bool) -> Result<Values> {
    let (lefts, rights) = (left.data.exact()?, right.data.exact()?);
    if left.flags.is_empty() && right.flags.is_empty() {
        let results = if decisive {
            zip(lefts, rights, |a, b| a | b)
        } else {
            zip(lefts, rights, |a, b| a & b)
        };
        return Ok(Values::exact(results, Vec::new()));
    }
    // Spark looks at the right side only if the left has not decided.
    const DECIDES: u8 = 4;
    let state =
        |value: i64, flag: u8| if flag == 0 && (value != 0) == decisive { DECIDES } else { flag };
    let (lefts, rights) =
        (zip(lefts, &left.all_flags(), state), zip(rights, &right.all_flags(), state));
    let states = zip(&lefts, &rights, |left, right| match left | right {
        _ if left == DECIDES => DECIDES,
        both if both & UNUSUAL != 0 => UNUSUAL,
        both if both & DECIDES != 0 => DECIDES,
        both => both,
    });
    let results = map(&states, |state| i64::from((state == DECIDES) == decisive));
    Ok(Values::exact(results, map(&states, |state| state & !DECIDES)))
}

pub fn is_null(values: &Values) -> Values {
    let results = map(&values.all_flags(), |flag| i64::from(flag & NULL));
    Values::exact(
        results,
        if values.is_unusual() { map(&values.flags, |flag| flag & UNUSUAL) } else { Vec::new() },
    )
}

/// 1 where a condition is true, and 0 where it is false or null.
pub fn holds(condition: &Values) -> Result<Vec<u8>> {
    let values = condition.data.exact()?;
    Ok(match &condition.flags[..] {
        [] => map(values, |value| u8::from(value != 0)),
        flags => zip(values, flags, |value, flag| u8::from((value != 0) & (flag == 0))),
    })
}

pub fn choose(condition: &Values, yes: &Values, no: &Values) -> Result<Values> {
    fn select<T: Copy>(holds: &[u8], yes: &[T], no: &[T]) -> Vec<T> {
        let pairs = yes.iter().zip(no);
        holds
            .iter()
            .zip(pairs)
            .map(|(&holds, (&yes, &no))| std::hint::select_unpredictable(holds != 0, yes, no))
            .collect()
    }
    let holds = holds(condition)?;
    let data = match (&yes.data, &no.data) {
        (Data::Exact(yes), Data::Exact(no)) => Data::Exact(select(&holds, yes, no)),
        (Data::Float(yes), Data::Float(no)) => Data::Float(select(&holds, yes, no)),
        (Data::Text(yes), Data::Text(no)) => {
            let (first, second) = (yes.entries.strings(), no.entries.strings());
            let mut entries =
                Entries { offsets: first.offsets.to_vec(), data: first.data.to_vec() };
            (0..second.entries()).try_for_each(|entry| entries.push(second.entry(entry)))?;
            let shifted = map(&no.codes, |code| code + first.entries() as i32);
            Data::Text(Text {
                entries: Arc::new(entries),
                codes: select(&holds, &yes.codes, &shifted),
            })
        }
        (yes, no) => Data::narrowest(select(&holds, &yes.wide()?, &no.wide()?)),
    };
    let mut flags = Vec::new();
    if !yes.flags.is_empty() || !no.flags.is_empty() {
        flags = select(&holds, &yes.all_flags(), &no.all_flags());
    }
    if condition.is_unusual() {
        flags = either(&flags, &map(&condition.flags, |flag| flag & UNUSUAL));
    }
    Ok(Values { data, flags })
}
