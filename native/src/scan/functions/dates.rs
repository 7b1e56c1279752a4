//! Dates in the proleptic Gregorian calendar, and the offsets of time zones.

use serde::Deserialize;

use super::casts::{number, parsed};
use super::{Call, Kernel};
use crate::error::Result;
use crate::scan::values::{UNUSUAL, Values, map, raise, range};

/// Years are counted from March, so that a leap day ends its year, its four years and its century.
const MARCH_2000: i64 = 11_017;
const MONTH_STARTS: [i64; 12] = [0, 31, 61, 92, 122, 153, 184, 214, 245, 275, 306, 337];
const DAYS_IN_400_YEARS: i64 = 146_097;

/// No zone is further from UTC than this, in microseconds.
const MOST_OFFSET: i64 = 18 * 3_600_000_000;

#[derive(Deserialize)]
pub struct DatePart {
    part: Part,
}

#[derive(Clone, Copy, Deserialize)]
enum Part {
    Year,
    Month,
    Day,
    DayOfYear,
    /// These three are the days since the start of that period.
    IntoMonth,
    IntoQuarter,
    IntoYear,
}

impl Kernel for DatePart {
    fn apply(&self, call: &Call) -> Result<Values> {
        let days = call[0].data.longs()?;
        let (least, most) = range(&days, |day| day);
        // Dates are mostly close together, so each is worked out once.
        let results = if most.abs_diff(least) < days.len() as u64 / 2 {
            let known: Vec<i64> = (least..=most).map(|day| part_of(day, self.part)).collect();
            map(&days, |day| known[(day - least) as usize])
        } else {
            map(&days, |day| part_of(day, self.part))
        };
        Ok(Values::exact(results, call[0].flags.clone()))
    }
}

fn part_of(since_1970: i64, part: Part) -> i64 {
    let since_1970 = i64::from(since_1970 as i32);
    let (year, month, day) = date_of(since_1970);
    match part {
        Part::Year => year,
        Part::Month => month,
        Part::Day => day,
        Part::DayOfYear => since_1970 - days_of(year, 1, 1) + 1,
        Part::IntoMonth => day - 1,
        Part::IntoQuarter => since_1970 - days_of(year, month - (month - 1) % 3, 1),
        Part::IntoYear => since_1970 - days_of(year, 1, 1),
    }
}

fn date_of(since_1970: i64) -> (i64, i64, i64) {
    let days = since_1970 - MARCH_2000;
    let mut year = 2000 + 400 * days.div_euclid(DAYS_IN_400_YEARS);
    let mut day = days.rem_euclid(DAYS_IN_400_YEARS);
    for (years, length, last) in [(100, 36_524, 3), (4, 1461, 24), (1, 365, 3)] {
        let passed = (day / length).min(last);
        (year, day) = (year + passed * years, day - passed * length);
    }
    let month = MONTH_STARTS.iter().filter(|&&start| start <= day).count() - 1;
    (year + i64::from(month >= 10), (month as i64 + 2) % 12 + 1, day - MONTH_STARTS[month] + 1)
}

fn days_of(year: i64, month: i64, day: i64) -> i64 {
    let years = year - 2000 - i64::from(month < 3);
    let leap_days = years.div_euclid(4) - years.div_euclid(100) + years.div_euclid(400);
    MARCH_2000 + years * 365 + leap_days + MONTH_STARTS[(month + 9) as usize % 12] + day - 1
}

/// Reads `2024-02-29`. Any other form is unusual.
pub fn parse(call: &Call) -> Result<Values> {
    let days = |text: &[u8]| {
        let [_, _, _, _, b'-', _, _, b'-', _, _] = text else { return None };
        let date = (number(&text[..4])?, number(&text[5..7])?, number(&text[8..])?);
        let days = days_of(date.0, date.1, date.2);
        (date_of(days) == date).then_some(days)
    };
    let (days, flags) = parsed(&call[0], |text| days(text).ok_or(UNUSUAL))?;
    Ok(Values::exact(days, flags))
}

/// An instant, and the offset that holds from it on, in microseconds. The last one ends a table.
type Period = (i64, i64);

/// From an instant to what a clock in the zone shows.
#[derive(Deserialize)]
pub struct ToLocal {
    periods: Vec<Period>,
}

/// The other way. A time that a clock skips or shows twice is unusual.
#[derive(Deserialize)]
pub struct FromLocal {
    periods: Vec<Period>,
}

impl Kernel for ToLocal {
    fn apply(&self, call: &Call) -> Result<Values> {
        shift(&call[0], &self.periods, 1, |periods, instant| {
            let next = periods.partition_point(|period| period.0 <= instant);
            (1..periods.len()).contains(&next).then(|| periods[next - 1].1)
        })
    }
}

impl Kernel for FromLocal {
    fn apply(&self, call: &Call) -> Result<Values> {
        shift(&call[0], &self.periods, -1, |periods, local| {
            let near = near(periods, local, local).windows(2);
            let mut fitting =
                near.filter(|pair| (pair[0].0..pair[1].0).contains(&local.wrapping_sub(pair[0].1)));
            fitting.next().filter(|_| fitting.next().is_none()).map(|pair| pair[0].1)
        })
    }
}

/// The periods that times in this range can lie in, whether they are local or not, and one more.
fn near(periods: &[Period], least: i64, most: i64) -> &[Period] {
    let first = periods.partition_point(|period| period.0 <= least.saturating_sub(MOST_OFFSET));
    let last = periods.partition_point(|period| period.0 <= most.saturating_add(MOST_OFFSET));
    periods.get(first.saturating_sub(1)..periods.len().min(last + 1)).unwrap_or_default()
}

#[inline(always)]
fn shift(
    values: &Values,
    periods: &[Period],
    sign: i64,
    offset_at: impl Fn(&[Period], i64) -> Option<i64>,
) -> Result<Values> {
    let times = values.data.longs()?;
    let (least, most) = range(&times, |time| time);
    let periods = near(periods, least, most);
    let shifted = |time: i64, offset: i64| time.wrapping_add(offset.wrapping_mul(sign));
    if let (2, Some(offset), Some(_)) =
        (periods.len(), offset_at(periods, least), offset_at(periods, most))
    {
        return Ok(Values::exact(map(&times, |time| shifted(time, offset)), values.flags.clone()));
    }
    let results = map(&times, |time| offset_at(periods, time).map(|offset| shifted(time, offset)));
    let strays = map(&results, |result| u8::from(result.is_none()) * UNUSUAL);
    Ok(Values::exact(
        map(&results, |result| result.unwrap_or(0)),
        raise(values.flags.clone(), strays),
    ))
}
