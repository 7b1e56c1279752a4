//! Regular expressions, of the plain kind that Java and the `regex` crate read alike.
//!
//! The two differ on line ends and outside ASCII, so text that has either is unusual.

use regex::bytes::{Regex, RegexBuilder};
use serde::Deserialize;

use super::{Call, Kernel};
use crate::error::Result;
use crate::scan::text::rewrite;
use crate::scan::values::{UNUSUAL, Values, map, raise};

const MOST_COMPILED_BYTES: usize = 256 << 10;

/// None if it is too large, which leaves every row to Spark.
#[derive(Deserialize)]
#[serde(from = "String")]
struct Pattern(Option<Regex>);

impl From<String> for Pattern {
    fn from(text: String) -> Self {
        let mut builder = RegexBuilder::new(&text);
        builder.unicode(false).size_limit(MOST_COMPILED_BYTES).dfa_size_limit(MOST_COMPILED_BYTES);
        Self(builder.build().ok())
    }
}

impl Pattern {
    /// Gives the regex for each of these strings that it can be trusted with.
    fn for_each_of<'a>(&'a self, values: &Values) -> Result<impl Fn(&[u8]) -> Option<&'a Regex>> {
        let is_plain =
            |text: &[u8]| text.is_ascii() && memchr::memchr2(b'\n', b'\r', text).is_none();
        let all = values.data.text()?;
        let are_all_plain = all.is_dense() && is_plain(&all.entries.data);
        Ok(move |text: &[u8]| self.0.as_ref().filter(|_| are_all_plain || is_plain(text)))
    }
}

#[derive(Deserialize)]
pub struct Matches {
    pattern: Pattern,
}

impl Kernel for Matches {
    fn apply(&self, call: &Call) -> Result<Values> {
        let regex_for = self.pattern.for_each_of(&call[0])?;
        let test =
            |text: &[u8]| regex_for(text).map_or(UNUSUAL, |regex| regex.is_match(text).into());
        let found = call[0].data.text()?.map(test);
        let flags = raise(call[0].flags.clone(), map(&found, |found| found & UNUSUAL));
        Ok(Values::booleans(map(&found, |found| found & 1), flags))
    }
}

/// A group of the first match, or else the empty string.
#[derive(Deserialize)]
pub struct Extract {
    pattern: Pattern,
    group: usize,
}

impl Kernel for Extract {
    fn apply(&self, call: &Call) -> Result<Values> {
        let regex_for = self.pattern.for_each_of(&call[0])?;
        let mut groups = self.pattern.0.as_ref().map(Regex::capture_locations);
        rewrite(&call[0], call.most_bytes, |text, out| {
            let (Some(regex), Some(groups)) = (regex_for(text), &mut groups) else {
                return UNUSUAL;
            };
            if regex.captures_read(groups, text).is_some()
                && let Some((start, end)) = groups.get(self.group)
            {
                out.extend_from_slice(&text[start..end]);
            }
            0
        })
    }
}

/// Every match becomes these parts.
#[derive(Deserialize)]
pub struct Replace {
    pattern: Pattern,
    parts: Vec<Replacement>,
}

#[derive(Deserialize)]
enum Replacement {
    Text(String),
    Group(usize),
}

impl Kernel for Replace {
    fn apply(&self, call: &Call) -> Result<Values> {
        let regex_for = self.pattern.for_each_of(&call[0])?;
        let mut groups = self.pattern.0.as_ref().map(Regex::capture_locations);
        let needs_groups = self.parts.iter().any(|part| matches!(part, Replacement::Group(_)));
        rewrite(&call[0], call.most_bytes, |text, out| {
            let (Some(regex), Some(groups)) = (regex_for(text), &mut groups) else {
                return UNUSUAL;
            };
            let (mut copied, mut from) = (0, 0);
            while from <= text.len() && out.len() <= call.most_bytes {
                let found = if needs_groups {
                    regex.captures_read_at(groups, text, from)
                } else {
                    regex.find_at(text, from)
                };
                let Some(found) = found else { break };
                out.extend_from_slice(&text[copied..found.start()]);
                for part in &self.parts {
                    out.extend_from_slice(match part {
                        Replacement::Text(own) => own.as_bytes(),
                        Replacement::Group(group) => {
                            groups.get(*group).map_or(&[], |(start, end)| &text[start..end])
                        }
                    });
                }
                // Java tries again right after a match, unless that was empty.
                (copied, from) = (found.end(), found.end() + usize::from(found.is_empty()));
            }
            out.extend_from_slice(&text[copied..]);
            0
        })
    }
}
