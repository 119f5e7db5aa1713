//! What the first bytes of a file say of its encoding.

use encoding_rs::{Encoding, UTF_16BE, UTF_16LE};

/// With the length of the byte-order mark. UTF-16 with no mark is known by two ASCII characters.
pub fn shown_by(head: &[u8]) -> Option<(&'static Encoding, usize)> {
    Encoding::for_bom(head).or(match head {
        [1..=127, 0, 1..=127, 0, ..] => Some((UTF_16LE, 0)),
        [0, 1..=127, 0, 1..=127, ..] => Some((UTF_16BE, 0)),
        _ => None,
    })
}
