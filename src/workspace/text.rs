//! Files as clean text, however they were saved, and back again.

use camino::Utf8Path;

use crate::error::Result;

/// A file's text with no byte-order mark and with `\n` line ends.
pub fn read(path: &Utf8Path) -> Result<String> {
    todo!()
}
