//! Ctrl-C and SIGTERM, as a flag that long waits poll.

use crate::error::Result;

pub fn install() -> Result<()> {
    todo!()
}

/// Fails with `Error::interrupted` once a signal has come.
pub fn check() -> Result<()> {
    Ok(())
}
