//! Comparisons, SQL's three-valued logic, and choices.

use std::hint::select_unpredictable;
use std::sync::Arc;

use super::Call;
use crate::codec::Entries;
use crate::error::Result;
use crate::scan::text::{OVER_LIMIT, Text};
use crate::scan::values::{Data, NULL, UNUSUAL, Values, at, either, map, ordered, zip};

pub fn equal(call: &Call) -> Result<Values> {
    compare(call, |a, b| a == b, |a, b| a == b, |a, b| a == b)
}

pub fn less(call: &Call) -> Result<Values> {
    compare(call, |a, b| a < b, |a, b| a < b, |a, b| a < b)
}

pub fn less_or_equal(call: &Call) -> Result<Values> {
    compare(call, |a, b| a <= b, |a, b| a <= b, |a, b| a <= b)
}

fn compare(
    call: &Call,
    narrow: impl Fn(i64, i64) -> bool,
    wide: impl Fn(i128, i128) -> bool,
    text: impl Fn(&[u8], &[u8]) -> bool,
) -> Result<Values> {
    let results = match (&call[0].data, &call[1].data) {
        (Data::Exact(left), Data::Exact(right)) => zip(left, right, |a, b| narrow(a, b).into()),
        (Data::Float(left), Data::Float(right)) => {
            zip(left, right, |a, b| narrow(ordered(a), ordered(b)).into())
        }
        (Data::Text(left), Data::Text(right)) => match (left.codes.len(), right.codes.len()) {
            (_, 1) => left.map(|own| text(own, right.at(0)).into()),
            (1, _) => right.map(|own| text(left.at(0), own).into()),
            (rows, _) => (0..rows).map(|row| text(left.at(row), right.at(row)).into()).collect(),
        },
        (left, right) => zip(&left.wide()?, &right.wide()?, |a, b| wide(a, b).into()),
    };
    Ok(Values::booleans(results, either(&call[0].flags, &call[1].flags)))
}

pub fn and(call: &Call) -> Result<Values> {
    connect(&call[0], &call[1], false)
}

pub fn or(call: &Call) -> Result<Values> {
    connect(&call[0], &call[1], true)
}

/// `decisive` is the value of one side that makes the other irrelevant.
fn connect(left: &Values, right: &Values, decisive: bool) -> Result<Values> {
    let (lefts, rights) = (left.data.booleans()?, right.data.booleans()?);
    if left.flags.is_empty() && right.flags.is_empty() {
        let results = if decisive {
            zip(lefts, rights, |a, b| a | b)
        } else {
            zip(lefts, rights, |a, b| a & b)
        };
        return Ok(Values::booleans(results, Vec::new()));
    }
    // Spark looks at the right side only if the left has not decided.
    const DECIDES: u8 = 4;
    let state =
        |value: u8, flag: u8| if flag == 0 && (value != 0) == decisive { DECIDES } else { flag };
    let (lefts, rights) =
        (zip(lefts, left.all_flags(), state), zip(rights, right.all_flags(), state));
    let states = zip(&lefts, &rights, |left, right| match left | right {
        _ if left == DECIDES => DECIDES,
        both if both & UNUSUAL != 0 => UNUSUAL,
        both if both & DECIDES != 0 => DECIDES,
        both => both,
    });
    let results = map(&states, |state| u8::from((state == DECIDES) == decisive));
    Ok(Values::booleans(results, map(&states, |state| state & !DECIDES)))
}

pub fn not(call: &Call) -> Result<Values> {
    Ok(Values::booleans(map(call[0].data.booleans()?, |value| value ^ 1), call[0].flags.clone()))
}

pub fn is_null(values: &Values) -> Values {
    Values::booleans(map(values.all_flags(), |flag| flag & NULL), only_unusual(values))
}

pub fn is_true(call: &Call) -> Result<Values> {
    Ok(Values::booleans(holds(&call[0])?, only_unusual(&call[0])))
}

fn only_unusual(values: &Values) -> Vec<u8> {
    if values.is_unusual() { map(&values.flags, |flag| flag & UNUSUAL) } else { Vec::new() }
}

/// 1 where a condition is true, and 0 where it is false or has a flag.
pub fn holds(condition: &Values) -> Result<Vec<u8>> {
    let values = condition.data.booleans()?;
    Ok(zip(values, condition.all_flags(), |value, flag| value & u8::from(flag == 0)))
}

pub fn choose(call: &Call) -> Result<Values> {
    let chosen = select(&holds(&call[0])?, &call[1], &call[2], call.most_bytes)?;
    Ok(Values::new(chosen.data, either(&chosen.flags, &only_unusual(&call[0]))))
}

pub fn null_unless(call: &Call) -> Result<Values> {
    flag_unless(call, NULL)
}

pub fn unusual_unless(call: &Call) -> Result<Values> {
    flag_unless(call, UNUSUAL)
}

fn flag_unless(call: &Call, otherwise: u8) -> Result<Values> {
    let holds = holds(&call[0])?;
    if holds == [0] && !call[0].is_unusual() {
        return Ok(Values::all(call.kind.class()?, otherwise));
    }
    let flags =
        zip(&holds, call[1].all_flags(), |holds, flag| if holds != 0 { flag } else { otherwise });
    let flags = if flags.iter().all(|&flag| flag == 0) { Vec::new() } else { flags };
    Ok(Values::new(call[1].data.clone(), either(&flags, &only_unusual(&call[0]))))
}

/// `yes` where `holds` has a 1, and `no` elsewhere.
pub fn select(holds: &[u8], yes: &Values, no: &Values, most_bytes: usize) -> Result<Values> {
    if let [holds] = holds {
        return Ok(if *holds != 0 { yes } else { no }.clone());
    }
    let data = match (&yes.data, &no.data) {
        (Data::Booleans(yes), Data::Booleans(no)) => Data::Booleans(pick(holds, yes, no)),
        (Data::Exact(yes), Data::Exact(no)) => Data::Exact(pick(holds, yes, no)),
        (Data::Float(yes), Data::Float(no)) => Data::Float(pick(holds, yes, no)),
        (Data::Text(yes), Data::Text(no)) => Data::Text(pick_text(holds, yes, no, most_bytes)?),
        (yes, no) => Data::narrowest(pick(holds, &yes.wide()?, &no.wide()?)),
    };
    let has_flags = !yes.flags.is_empty() || !no.flags.is_empty();
    let flags = if has_flags { pick(holds, yes.all_flags(), no.all_flags()) } else { Vec::new() };
    Ok(Values::new(data, flags))
}

fn pick<T: Copy + Default>(holds: &[u8], yes: &[T], no: &[T]) -> Vec<T> {
    let one = |holds: u8, yes: T, no: T| select_unpredictable(holds != 0, yes, no);
    match (yes, no) {
        (_, &[no]) => zip(holds, yes, move |holds, yes| one(holds, yes, no)),
        (&[yes], _) => zip(holds, no, move |holds, no| one(holds, yes, no)),
        _ => {
            holds.iter().zip(yes).zip(no).map(|((&holds, &yes), &no)| one(holds, yes, no)).collect()
        }
    }
}

/// The result has only the entries that it uses, or else a chain of choices would double them.
fn pick_text(holds: &[u8], yes: &Text, no: &Text, most_bytes: usize) -> Result<Text> {
    if Arc::ptr_eq(&yes.entries, &no.entries) {
        return Ok(Text {
            entries: yes.entries.clone(),
            codes: pick(holds, &yes.codes, &no.codes),
        });
    }
    let first = yes.entries.len();
    let mut codes = pick(holds, &yes.codes, &map(&no.codes, |code| code + first as i32));
    let (mut places, mut entries) = (vec![-1; first + no.entries.len()], Entries::default());
    for (row, code) in codes.iter_mut().enumerate() {
        let place = &mut places[*code as usize];
        if *place < 0 {
            *place = entries.len() as i32;
            entries.push(if at(holds, row) != 0 { yes.at(row) } else { no.at(row) })?;
            if entries.data.len() > most_bytes {
                return Err(OVER_LIMIT);
            }
        }
        *code = *place;
    }
    Ok(Text { entries: Arc::new(entries), codes })
}
