//! The parts of dates, in the proleptic Gregorian calendar.

use super::node::DatePart;
use super::values::{UNUSUAL, Values, map, raise, range, zip};
use crate::error::Result;

pub fn part(values: &Values, part: DatePart) -> Result<Values> {
    let days = values.data.exact()?;
    let (least, most) = range(days, |day| day);
    // Dates are mostly close together, so each is worked out once.
    let results = if !days.is_empty() && most.abs_diff(least) < days.len() as u64 / 2 {
        let known: Vec<i64> = (least..=most).map(|day| part_of(day, part)).collect();
        map(days, |day| known[(day - least) as usize])
    } else {
        map(days, |day| part_of(day, part))
    };
    Ok(Values::exact(results, values.flags.clone()))
}

fn part_of(since_1970: i64, part: DatePart) -> i64 {
    // Years are counted from March, so that a leap day ends its year, its four years and its century.
    const MARCH_2000: i64 = 11_017;
    const MONTH_STARTS: [i64; 12] = [0, 31, 61, 92, 122, 153, 184, 214, 245, 275, 306, 337];
    let days = i64::from(since_1970 as i32) - MARCH_2000;
    let (mut year, mut day) = (2000 + 400 * days.div_euclid(146_097), days.rem_euclid(146_097));
    for (years, length, last) in [(100, 36_524, 3), (4, 1461, 24), (1, 365, 3)] {
        let passed = (day / length).min(last);
        (year, day) = (year + passed * years, day - passed * length);
    }
    let month = MONTH_STARTS.iter().filter(|&&start| start <= day).count() - 1;
    let is_leap = year % 4 == 0 && (year % 100 != 0 || year % 400 == 0);
    match part {
        DatePart::Year => year + i64::from(month >= 10),
        DatePart::Month => (month as i64 + 2) % 12 + 1,
        DatePart::Day => day - MONTH_STARTS[month] + 1,
        DatePart::DayOfYear if month >= 10 => day - MONTH_STARTS[10] + 1,
        DatePart::DayOfYear => day + 60 + i64::from(is_leap),
    }
}

pub fn local_time(values: &Values, offsets: &[(i64, i64)]) -> Result<Values> {
    let instants = values.data.exact()?;
    let offset_at = |instant| {
        let next = offsets.partition_point(|&(start, _)| start <= instant);
        (1..offsets.len()).contains(&next).then(|| offsets[next - 1])
    };
    let (least, most) = range(instants, |instant| instant);
    if let Some(period) = offset_at(least).filter(|&period| offset_at(most) == Some(period)) {
        return Ok(Values::exact(
            map(instants, |instant| instant + period.1),
            values.flags.clone(),
        ));
    }
    let periods = map(instants, offset_at);
    let flags =
        raise(values.flags.clone(), map(&periods, |period| u8::from(period.is_none()) * UNUSUAL));
    Ok(Values::exact(
        zip(instants, &periods, |instant, period| period.map_or(0, |period| instant + period.1)),
        flags,
    ))
}
