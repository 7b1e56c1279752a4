//! Casts between numbers and text. Text in any but the plainest form is left to Spark.

use std::io::Write;

use serde::Deserialize;

use super::{Call, Kernel};
use crate::error::Result;
use crate::scan::layout::Kind;
use crate::scan::text::{Text, build};
use crate::scan::values::{Data, NULL, UNUSUAL, Values, magnitude, map, raise, range};

/// The same values, under the kind that Spark's rows have for them.
#[derive(Deserialize)]
pub struct Retype {}

impl Kernel for Retype {
    fn changes_nothing(&self, _: &Call) -> bool {
        true
    }

    fn apply(&self, call: &Call) -> Result<Values> {
        Ok(call[0].clone())
    }
}

pub fn boolean_to_exact(call: &Call) -> Result<Values> {
    Ok(Values::exact(call[0].data.longs()?.into_owned(), call[0].flags.clone()))
}

/// From digits, of which `scale` are after the point. Only an integer becomes a single float.
#[derive(Deserialize)]
pub struct ToFloat {
    scale: u32,
}

impl Kernel for ToFloat {
    fn apply(&self, call: &Call) -> Result<Values> {
        const EXACT_POWERS: u32 = 22;
        let scale = self.scale;
        let floats = match &call[0].data {
            whole if call.kind == Kind::Floats => {
                map(&whole.longs()?, |whole| (whole as f32).into())
            }
            Data::Exact(whole) if scale == 0 => map(whole, |whole| whole as f64),
            // Both operands are exact, so the quotient is rounded only once.
            Data::Exact(digits) if magnitude(digits) < 53 && scale <= EXACT_POWERS => {
                let power = 10i128.pow(scale) as f64;
                map(digits, |digits| digits as f64 / power)
            }
            other => map(&other.wide()?, |digits| {
                format!("{digits}e-{scale}").parse().unwrap_or(f64::NAN)
            }),
        };
        Ok(Values::new(Data::Float(floats), call[0].flags.clone()))
    }
}

pub fn truncate(call: &Call) -> Result<Values> {
    const LIMIT: f64 = (1u64 << 62) as f64;
    let floats = call[0].data.floats()?;
    let strays = map(floats, |float| if float.abs() < LIMIT { 0 } else { UNUSUAL });
    Ok(Values::exact(map(floats, |float| float as i64), raise(call[0].flags.clone(), strays)))
}

/// Reads each row's text. The error of `parse` is a flag.
#[inline(always)]
pub fn parsed<T: Copy + Default>(
    values: &Values,
    parse: impl Fn(&[u8]) -> std::result::Result<T, u8>,
) -> Result<(Vec<T>, Vec<u8>)> {
    let results = values.data.text()?.map(parse);
    let flags = raise(values.flags.clone(), map(&results, |result| result.err().unwrap_or(0)));
    Ok((map(&results, |result| result.unwrap_or_default()), flags))
}

#[derive(Deserialize)]
pub struct ParseFloat {
    /// Otherwise text that is no number is unusual.
    bad_gives_null: bool,
}

impl Kernel for ParseFloat {
    fn apply(&self, call: &Call) -> Result<Values> {
        let bad = if self.bad_gives_null { NULL } else { UNUSUAL };
        let (floats, flags) = parsed(&call[0], |text| parse_double(text, bad))?;
        Ok(Values::new(Data::Float(floats), flags))
    }
}

/// As Java does, and then Spark for the names of special values.
fn parse_double(mut text: &[u8], bad: u8) -> std::result::Result<f64, u8> {
    while let [..=b' ', rest @ ..] | [rest @ .., ..=b' '] = text {
        text = rest;
    }
    let unsigned = text.strip_prefix(b"-").or(text.strip_prefix(b"+")).unwrap_or(text);
    let is_special = |special: &&[u8]| unsigned.eq_ignore_ascii_case(special);
    match unsigned {
        [b'0', b'x' | b'X', ..] => Err(UNUSUAL),
        [b'0'..=b'9' | b'.', ..] => {
            let number =
                if let [number @ .., b'd' | b'D' | b'f' | b'F'] = text { number } else { text };
            // The JVM reads only so many digits, and bounds its exponents in its own way.
            let parsed =
                str::from_utf8(number).ok().and_then(|number| number.parse().ok()).ok_or(bad)?;
            if number.len() > 400 { Err(UNUSUAL) } else { Ok(parsed) }
        }
        _ if [&b"nan"[..], b"inf", b"infinity"].iter().any(is_special) => Err(UNUSUAL),
        _ => Err(bad),
    }
}

/// Gives the digits of a number that has at most `scale` after its point, and 18 in all.
#[derive(Deserialize)]
pub struct ParseExact {
    scale: u32,
}

impl Kernel for ParseExact {
    fn apply(&self, call: &Call) -> Result<Values> {
        let (digits, flags) = parsed(&call[0], |text| self.digits(text).ok_or(UNUSUAL))?;
        Ok(Values::exact(digits, flags))
    }
}

impl ParseExact {
    fn digits(&self, text: &[u8]) -> Option<i64> {
        let (sign, unsigned) = text.strip_prefix(b"-").map_or((1, text), |rest| (-1, rest));
        let (whole, fraction) = match unsigned.iter().position(|&byte| byte == b'.') {
            Some(point) if point + 1 < unsigned.len() => {
                (&unsigned[..point], &unsigned[point + 1..])
            }
            _ => (unsigned, &[][..]),
        };
        let missing = self.scale.checked_sub(fraction.len() as u32)?;
        if whole.is_empty() || whole.len() + self.scale as usize > 18 {
            return None;
        }
        Some(
            sign * (number(whole)? * 10i64.pow(self.scale)
                + number(fraction)? * 10i64.pow(missing)),
        )
    }
}

/// Of at most 18 digits.
pub fn number(digits: &[u8]) -> Option<i64> {
    let append =
        |number, digit: &u8| digit.is_ascii_digit().then(|| number * 10 + i64::from(digit - b'0'));
    digits.iter().try_fold(0, append)
}

pub fn format_integer(call: &Call) -> Result<Values> {
    let numbers = call[0].data.longs()?;
    let (least, most) = range(&numbers, |number| number);
    let write = |number: i64, out: &mut Vec<u8>| write!(out, "{number}").map_or(UNUSUAL, |()| 0);
    // Numbers that lie close together make a dictionary.
    let text = if most.abs_diff(least) < numbers.len() as u64 / 2 {
        let count = (most - least + 1) as usize;
        let (entries, _) = build(count, call.most_bytes, |at, out| write(least + at as i64, out))?;
        Text { entries: entries.into(), codes: map(&numbers, |number| (number - least) as i32) }
    } else {
        Text::flat(build(numbers.len(), call.most_bytes, |row, out| write(numbers[row], out))?.0)
    };
    Ok(Values::new(Data::Text(text), call[0].flags.clone()))
}
