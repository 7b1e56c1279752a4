//! Arrays and structs that are computed, and so are held as their bytes.

use serde::Deserialize;

use super::{Call, Kernel};
use crate::codec::Entries;
use crate::error::Result;
use crate::scan::layout::Kind;
use crate::scan::text::Text;
use crate::scan::values::{Data, MISTYPED, UNUSUAL, Values, at, either, map};
use crate::scan::vector::Vector;
use crate::scan::{rows, unpack};

pub fn length(call: &Call) -> Result<Values> {
    let lengths = call[0].data.text()?.map(|array| unpack::length(array) as i64);
    Ok(Values::exact(lengths, call[0].flags.clone()))
}

/// It counts from 0, and is null outside the array.
pub fn item(call: &Call) -> Result<Values> {
    let (arrays, indexes) = (call[0].data.text()?, call[1].data.longs()?);
    let rows = 0..arrays.codes.len().max(indexes.len());
    let slots = rows.map(|row| unpack::item(arrays.at(row), at(&indexes, row) as usize, call.kind));
    let Values { data, flags } = unpack::read(call.kind, slots, call.most_bytes)?;
    Ok(Values::new(data, either(&flags, &either(&call[0].flags, &call[1].flags))))
}

#[derive(Deserialize)]
pub struct Field {
    ordinal: u32,
    fields: u32,
}

impl Kernel for Field {
    fn apply(&self, call: &Call) -> Result<Values> {
        let structs = call[0].data.text()?;
        let slot =
            |row| unpack::field(structs.at(row), self.ordinal as usize, self.fields as usize);
        let Values { data, flags } =
            unpack::read(call.kind, (0..structs.codes.len()).map(slot), call.most_bytes)?;
        Ok(Values::new(data, either(&flags, &call[0].flags)))
    }
}

#[derive(Deserialize)]
pub struct Struct {
    kinds: Vec<Kind>,
}

impl Kernel for Struct {
    fn apply(&self, call: &Call) -> Result<Values> {
        if self.kinds.len() != call.args.len() {
            return Err(MISTYPED);
        }
        let rows = call.args.iter().map(|arg| arg.len()).max().unwrap_or(1);
        let fields =
            self.kinds.iter().zip(call.args).map(|(&kind, arg)| Vector::of_values(kind, arg, rows));
        let mut packed = Entries::default();
        rows::pack_onto(
            Vector::of_fields(fields.collect::<Result<_>>()?, rows),
            &mut packed,
            call.most_bytes,
        )?;
        let doubtful = call.args.iter().filter(|arg| arg.is_unusual());
        let flags = doubtful
            .fold(Vec::new(), |all, arg| either(&all, &map(&arg.flags, |flag| flag & UNUSUAL)));
        Ok(Values::new(Data::Text(Text::flat(packed)), flags))
    }
}
