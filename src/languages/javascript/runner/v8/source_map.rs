//! Source maps as Node saves them beside its counters: from a place in the source to the offsets
//! of the code that was made from it.

use serde::Deserialize;

use super::points::Position;

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct CachedMap {
    /// Of the generated script, which is not always on disk.
    line_lengths: Option<Vec<u64>>,
    data: Option<Map>,
}

#[derive(Deserialize)]
struct Map {
    #[serde(default)]
    sources: Vec<Option<String>>,
    #[serde(default)]
    mappings: String,
}

/// One of the files that a script was made from.
pub struct Original<'a> {
    pub source: &'a str,
    /// Sorted by position.
    offsets: Vec<(Position, u64)>,
}

impl CachedMap {
    pub fn originals(&self) -> Vec<Original<'_>> {
        let (Some(lengths), Some(map)) = (&self.line_lengths, &self.data) else {
            return vec![];
        };
        let sources = map.sources.iter().map(|source| Original {
            source: source.as_deref().unwrap_or_default(),
            offsets: vec![],
        });
        let mut originals: Vec<_> = sources.collect();
        let mut line_offset = 0u64;
        // Generated column, source, line and column; each is given as a step from the last.
        let mut fields = [0i64; 4];
        for (segments, length) in map.mappings.split(';').zip(lengths) {
            fields[0] = 0;
            for steps in segments.split(',').map(decode) {
                for (field, step) in fields.iter_mut().zip(&steps) {
                    *field = field.wrapping_add(*step);
                }
                if let [Ok(generated), Ok(source), Ok(line), Ok(column)] = fields.map(u32::try_from)
                    && let Some(original) = originals.get_mut(source as usize)
                    && steps.len() >= 4
                {
                    let offset = line_offset.saturating_add(generated.into());
                    original.offsets.push(((line, column), offset));
                }
            }
            line_offset = line_offset.saturating_add(*length).saturating_add(1);
        }
        originals
            .iter_mut()
            .for_each(|original| original.offsets.sort_unstable());
        originals
    }
}

impl Original<'_> {
    /// The offsets made from the first place between `start` and `end` that the map knows.
    pub fn generated_offsets(&self, start: Position, end: Position) -> impl Iterator<Item = u64> {
        let rest = &self.offsets[self.offsets.partition_point(|(place, _)| *place < start)..];
        let first = rest
            .first()
            .map(|(place, _)| *place)
            .filter(|place| *place < end);
        let same = rest
            .iter()
            .take_while(move |(place, _)| Some(*place) == first);
        same.map(|(_, offset)| *offset)
    }
}

/// Base64 VLQ: five bits to a digit, a sixth for "more follows", and the sign in the lowest bit.
fn decode(segment: &str) -> Vec<i64> {
    const DIGITS: &str = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/";
    let mut numbers = Vec::new();
    let (mut value, mut shift) = (0i64, 0);
    for digit in segment.chars().filter_map(|digit| DIGITS.find(digit)) {
        value |= (digit as i64 & 31) << shift.min(55);
        shift += 5;
        if digit & 32 == 0 {
            numbers.push(if value & 1 == 0 {
                value >> 1
            } else {
                -(value >> 1)
            });
            (value, shift) = (0, 0);
        }
    }
    numbers
}
