//! Arithmetic and casts.

use super::node::Operation;
use super::values::{
    Data, MISTYPED, NULL, UNUSUAL, Values, either, magnitude, map, raise, range, zip,
};
use crate::error::Result;

pub fn arithmetic(
    operation: Operation,
    left: &Values,
    right: &Values,
    zero_gives_null: bool,
) -> Result<Values> {
    use Operation::{Add, Divide, Multiply, Remainder, Subtract};
    let mut flags = either(&left.flags, &right.flags);
    if matches!(operation, Divide | Remainder) {
        let flag = if zero_gives_null { NULL } else { UNUSUAL };
        let zeros = match &right.data {
            Data::Float(divisors) => map(divisors, |divisor| u8::from(divisor == 0.0) * flag),
            Data::Exact(divisors) => map(divisors, |divisor| u8::from(divisor == 0) * flag),
            other => map(&other.wide()?, |divisor| u8::from(divisor == 0) * flag),
        };
        flags = raise(flags, zeros);
    }
    let data = match (&left.data, &right.data) {
        (Data::Float(left), Data::Float(right)) => Data::Float(match operation {
            Add => zip(left, right, |a, b| a + b),
            Subtract => zip(left, right, |a, b| a - b),
            Multiply => zip(left, right, |a, b| a * b),
            Divide => zip(left, right, |a, b| a / b),
            Remainder => zip(left, right, |a, b| a % b),
            _ => return Err(MISTYPED),
        }),
        (Data::Exact(left), Data::Exact(right)) if stays_narrow(operation, left, right) => {
            Data::Exact(narrow(operation, left, right))
        }
        (Data::Exact(left), Data::Exact(right)) if operation == Multiply => {
            Data::narrowest(zip(left, right, |a, b| i128::from(a) * i128::from(b)))
        }
        (left, right) => {
            let results = zip(&left.wide()?, &right.wide()?, |a, b| wide(operation, a, b));
            flags = raise(flags, map(&results, |result| u8::from(result.is_none()) * UNUSUAL));
            Data::narrowest(map(&results, |result| result.unwrap_or(0)))
        }
    };
    Ok(Values { data, flags })
}

fn stays_narrow(operation: Operation, left: &[i64], right: &[i64]) -> bool {
    let (left, right) = (magnitude(left), magnitude(right));
    if operation == Operation::Multiply { left + right < 63 } else { left.max(right) < 62 }
}

fn narrow(operation: Operation, left: &[i64], right: &[i64]) -> Vec<i64> {
    // A row that divides by zero is flagged already.
    let nonzero = |divisor: i64| divisor | i64::from(divisor == 0);
    match operation {
        Operation::Add => zip(left, right, |a, b| a + b),
        Operation::Subtract => zip(left, right, |a, b| a - b),
        Operation::Multiply => zip(left, right, |a, b| a * b),
        Operation::Divide => zip(left, right, |a, b| a / nonzero(b)),
        Operation::Remainder => zip(left, right, |a, b| a % nonzero(b)),
        Operation::FloorDivide => zip(left, right, |a, b| a.div_euclid(nonzero(b))),
        Operation::FloorRemainder => zip(left, right, |a, b| a.rem_euclid(nonzero(b))),
        Operation::RoundDivide => zip(left, right, |a, b| (a + a.signum() * (b / 2)) / nonzero(b)),
    }
}

#[inline(always)]
fn wide(operation: Operation, a: i128, b: i128) -> Option<i128> {
    match operation {
        Operation::Add => a.checked_add(b),
        Operation::Subtract => a.checked_sub(b),
        Operation::Multiply => a.checked_mul(b),
        Operation::Divide => a.checked_div(b),
        Operation::Remainder => a.checked_rem(b),
        Operation::FloorDivide => a.checked_div_euclid(b),
        Operation::FloorRemainder => a.checked_rem_euclid(b),
        Operation::RoundDivide => a.checked_add(a.signum() * (b / 2))?.checked_div(b),
    }
}

/// None if the values are within the bounds as they are.
pub fn within(values: &Values, least: i128, most: i128) -> Result<Option<Values>> {
    if let Data::Exact(numbers) = &values.data {
        let (low, high) = range(numbers, |number| number);
        if least <= low.into() && most >= high.into() {
            return Ok(None);
        }
    }
    let (numbers, is_inside) = (values.data.wide()?, |number| least <= number && number <= most);
    let flags =
        raise(values.flags.clone(), map(&numbers, |number| u8::from(!is_inside(number)) * UNUSUAL));
    let data = Data::narrowest(map(&numbers, |number| if is_inside(number) { number } else { 0 }));
    Ok(Some(Values { data, flags }))
}

pub fn to_float(values: &Values, scale: u32, single: bool) -> Result<Values> {
    const EXACT_POWERS: u32 = 22;
    let floats = match &values.data {
        Data::Float(floats) => {
            map(floats, |float| if single { f64::from(float as f32) } else { float })
        }
        Data::Exact(whole) if scale == 0 && single => map(whole, |whole| f64::from(whole as f32)),
        _ if single => return Err(MISTYPED),
        Data::Exact(whole) if scale == 0 => map(whole, |whole| whole as f64),
        // Both operands are exact, so the quotient is rounded only once.
        Data::Exact(digits) if magnitude(digits) < 53 && scale <= EXACT_POWERS => {
            let power = 10i128.pow(scale) as f64;
            map(digits, |digits| digits as f64 / power)
        }
        other => {
            map(&other.wide()?, |digits| format!("{digits}e-{scale}").parse().unwrap_or(f64::NAN))
        }
    };
    Ok(Values { data: Data::Float(floats), flags: values.flags.clone() })
}

pub fn truncate(values: &Values) -> Result<Values> {
    const LIMIT: f64 = (1u64 << 62) as f64;
    let floats = values.data.floats()?;
    let strays = map(floats, |float| if float.abs() < LIMIT { 0 } else { UNUSUAL });
    Ok(Values::exact(map(floats, |float| float as i64), raise(values.flags.clone(), strays)))
}
