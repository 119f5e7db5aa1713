//! How often the code at each offset of one script ran. Offsets count UTF-16 units.

use serde::Deserialize;

#[derive(Deserialize)]
pub struct Function {
    /// The whole function, then the blocks in it that ran more or less often.
    ranges: Vec<Range>,
}

#[derive(Clone, Copy, Deserialize)]
#[serde(rename_all = "camelCase")]
struct Range {
    start_offset: u64,
    end_offset: u64,
    count: u64,
}

/// Sorted so that an inner range follows the ranges around it.
pub struct Counters(Vec<Range>);

impl Counters {
    /// The first function is the script itself.
    pub fn new(functions: &[Function]) -> Self {
        let mut ranges = Vec::new();
        for (index, function) in functions.iter().enumerate() {
            let first = ranges.len();
            ranges.extend(&function.ranges);
            // A function's first character stands for defining it, as in `c ? () => 1 : 2`.
            if let Some(Range { start_offset, .. }) = ranges.get_mut(first).filter(|_| index > 0) {
                *start_offset = start_offset.saturating_add(1);
            }
        }
        ranges.sort_by_key(|range| (range.start_offset, std::cmp::Reverse(range.end_offset)));
        Self(ranges)
    }

    pub fn at(&self, offset: u64) -> u64 {
        let started = &self.0[..self.0.partition_point(|range| range.start_offset <= offset)];
        let innermost = started.iter().rfind(|range| offset < range.end_offset);
        innermost.map_or(0, |range| range.count)
    }

    pub fn length(&self) -> u64 {
        self.0.first().map_or(0, |range| range.end_offset)
    }
}
