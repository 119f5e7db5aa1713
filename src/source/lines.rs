//! Lines, indentation and edits of plain text.

use std::ops::{Range, RangeInclusive};

/// Where each line of a text starts.
pub struct Lines(Vec<usize>);

impl Lines {
    pub fn new(text: &str) -> Self {
        let later = text.match_indices('\n').map(|(at, _)| at + 1);
        Self(std::iter::once(0).chain(later).collect())
    }

    /// The line that holds a byte, counted from 1.
    pub fn of(&self, byte: usize) -> u32 {
        self.0.partition_point(|&start| start <= byte) as u32
    }

    pub fn span(&self, bytes: &Range<usize>) -> RangeInclusive<u32> {
        self.of(bytes.start)..=self.of(bytes.end.saturating_sub(1).max(bytes.start))
    }
}

/// The part of its line that lies before `byte`.
pub fn before(text: &str, byte: usize) -> &str {
    let head = text.get(..byte).unwrap_or_default();
    head.rsplit('\n').next().unwrap_or_default()
}

/// The part of its line that lies from `byte` on.
pub fn after(text: &str, byte: usize) -> &str {
    let tail = text.get(byte..).unwrap_or_default();
    tail.split('\n').next().unwrap_or_default()
}

/// The indentation of the line that holds `byte`.
pub fn indentation(text: &str, byte: usize) -> &str {
    let line = before(text, byte);
    &line[..line.len() - line.trim_start().len()]
}

/// `bytes` with the rest of their lines and the blank lines after, if nothing else is on them.
pub fn whole(text: &str, bytes: Range<usize>) -> Range<usize> {
    let (head, tail) = (before(text, bytes.start), after(text, bytes.end));
    if !head.trim().is_empty() || !tail.trim().is_empty() {
        return bytes;
    }
    let rest = text.get(bytes.end..).unwrap_or_default();
    let blank = &rest[..rest.len() - rest.trim_start().len()];
    bytes.start - head.len()..bytes.end + blank.rfind('\n').map_or(0, |at| at + 1)
}

/// The text with each range replaced. An edit that overlaps an earlier one is dropped.
pub fn edited(text: &str, mut edits: Vec<(Range<usize>, String)>) -> String {
    edits.sort_by_key(|(bytes, _)| (bytes.start, bytes.end));
    let (mut result, mut done) = (String::with_capacity(text.len()), 0);
    for (bytes, replacement) in edits {
        if let Some(kept) = text.get(done..bytes.start) {
            result.push_str(kept);
            result.push_str(&replacement);
            done = bytes.end;
        }
    }
    result + text.get(done..).unwrap_or_default()
}
