//! Arithmetic. Whole numbers are exact to 128 bits, and unusual beyond.

use serde::Deserialize;

use super::{Call, Kernel};
use crate::error::Result;
use crate::scan::values::{Data, NULL, UNUSUAL, Values, either, magnitude, map, raise, range, zip};

pub fn add(call: &Call) -> Result<Values> {
    arithmetic(call, |a, b| a + b, |a, b| a.max(b) < 62, |a, b| a + b, i128::checked_add)
}

pub fn subtract(call: &Call) -> Result<Values> {
    arithmetic(call, |a, b| a - b, |a, b| a.max(b) < 62, |a, b| a - b, i128::checked_sub)
}

pub fn multiply(call: &Call) -> Result<Values> {
    let wide = |a: i128, b: i128| match (i64::try_from(a), i64::try_from(b)) {
        (Ok(a), Ok(b)) => Some(i128::from(a) * i128::from(b)),
        _ => a.checked_mul(b),
    };
    arithmetic(call, |a, b| a * b, |a, b| a + b < 63, |a, b| a * b, wide)
}

/// `stays_narrow` tells from the bits of the operands whether 64 are enough for `narrow`.
#[inline(always)]
fn arithmetic(
    call: &Call,
    float: impl Fn(f64, f64) -> f64,
    stays_narrow: impl Fn(u32, u32) -> bool,
    narrow: impl Fn(i64, i64) -> i64,
    wide: impl Fn(i128, i128) -> Option<i128>,
) -> Result<Values> {
    let mut flags = either(&call[0].flags, &call[1].flags);
    let data = match (&call[0].data, &call[1].data) {
        (Data::Float(left), Data::Float(right)) => Data::Float(zip(left, right, float)),
        (Data::Exact(left), Data::Exact(right))
            if stays_narrow(magnitude(left), magnitude(right)) =>
        {
            Data::Exact(zip(left, right, narrow))
        }
        (left, right) => {
            // No decimal is this large, so it can stand for an overflow.
            let results =
                zip(&left.wide()?, &right.wide()?, |a, b| wide(a, b).unwrap_or(i128::MIN));
            flags = raise(flags, map(&results, |result| u8::from(result == i128::MIN) * UNUSUAL));
            Data::narrowest(results)
        }
    };
    Ok(Values::new(data, flags))
}

/// How a quotient of whole numbers is made whole. `Floor` and `HalfEven` need a positive divisor.
#[derive(Clone, Copy, Deserialize)]
pub enum Rounding {
    TowardZero,
    Floor,
    HalfUp,
    HalfEven,
}

#[derive(Deserialize)]
pub struct Divide {
    rounding: Rounding,
    /// Otherwise a row that divides by zero is unusual.
    zero_gives_null: bool,
}

#[derive(Deserialize)]
pub struct Remainder {
    /// Whether it is never negative.
    is_floored: bool,
    zero_gives_null: bool,
}

impl Kernel for Divide {
    fn apply(&self, call: &Call) -> Result<Values> {
        let (float, is_null) = (|a, b| a / b, self.zero_gives_null);
        match self.rounding {
            Rounding::TowardZero => division(call, is_null, float, |a, b| a / b, i128::checked_div),
            Rounding::Floor => {
                division(call, is_null, float, i64::div_euclid, i128::checked_div_euclid)
            }
            Rounding::HalfUp => division(
                call,
                is_null,
                float,
                |a, b| (a + a.signum() * (b.abs() / 2)) / b,
                |a, b| a.checked_add(a.signum() * (b.checked_abs()? / 2))?.checked_div(b),
            ),
            Rounding::HalfEven => {
                let narrow = |a: i64, b: i64| half_even(a.into(), b.into()).unwrap_or(0) as i64;
                division(call, is_null, float, narrow, half_even)
            }
        }
    }
}

fn half_even(a: i128, b: i128) -> Option<i128> {
    let (floor, rest) = (a.checked_div_euclid(b)?, a.checked_rem_euclid(b)?);
    let to_next = b.checked_sub(rest)?;
    floor.checked_add((rest > to_next || rest == to_next && floor & 1 == 1).into())
}

impl Kernel for Remainder {
    fn apply(&self, call: &Call) -> Result<Values> {
        let (float, is_null) = (|a, b| a % b, self.zero_gives_null);
        if self.is_floored {
            division(call, is_null, float, i64::rem_euclid, i128::checked_rem_euclid)
        } else {
            division(call, is_null, float, |a, b| a % b, i128::checked_rem)
        }
    }
}

#[inline(always)]
fn division(
    call: &Call,
    zero_gives_null: bool,
    float: impl Fn(f64, f64) -> f64,
    narrow: impl Fn(i64, i64) -> i64,
    wide: impl Fn(i128, i128) -> Option<i128>,
) -> Result<Values> {
    let flag = if zero_gives_null { NULL } else { UNUSUAL };
    let zeros = match &call[1].data {
        Data::Float(divisors) => map(divisors, |divisor| u8::from(divisor == 0.0) * flag),
        Data::Exact(divisors) => map(divisors, |divisor| u8::from(divisor == 0) * flag),
        other => map(&other.wide()?, |divisor| u8::from(divisor == 0) * flag),
    };
    let narrow = |a, b: i64| narrow(a, b | i64::from(b == 0));
    let wide = |a, b: i128| wide(a, b | i128::from(b == 0));
    let Values { data, flags } = arithmetic(call, float, |a, b| a.max(b) < 62, narrow, wide)?;
    Ok(Values::new(data, raise(flags, zeros)))
}

/// Unusual outside these bounds, since Spark then wraps, fails or gives null as its mode says.
#[derive(Deserialize)]
pub struct Within {
    least: i128,
    most: i128,
}

impl Kernel for Within {
    fn changes_nothing(&self, call: &Call) -> bool {
        let Data::Exact(numbers) = &call[0].data else { return false };
        let (least, most) = range(numbers, |number| number);
        self.least <= least.into() && self.most >= most.into()
    }

    fn apply(&self, call: &Call) -> Result<Values> {
        let numbers = call[0].data.wide()?;
        let is_inside = |number| (self.least..=self.most).contains(&number);
        let strays = map(&numbers, |number| u8::from(!is_inside(number)) * UNUSUAL);
        let data =
            Data::narrowest(map(&numbers, |number| if is_inside(number) { number } else { 0 }));
        Ok(Values::new(data, raise(call[0].flags.clone(), strays)))
    }
}

#[inline(always)]
pub fn of_floats(call: &Call, function: impl Fn(f64) -> f64) -> Result<Values> {
    Ok(Values::new(Data::Float(map(call[0].data.floats()?, function)), call[0].flags.clone()))
}

#[inline(always)]
pub fn of_bits(call: &Call, function: impl Fn(i64, i64) -> i64) -> Result<Values> {
    let results = zip(&call[0].data.longs()?, &call[1].data.longs()?, function);
    Ok(Values::exact(results, either(&call[0].flags, &call[1].flags)))
}
