//! Ctrl-C and SIGTERM, as a flag that long waits poll.

use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, LazyLock};

use signal_hook::consts::{SIGINT, SIGTERM};
use signal_hook::flag;

use crate::error::{Context, Error, Result};

static SIGNALLED: LazyLock<Arc<AtomicBool>> = LazyLock::new(Arc::default);

/// A first signal sets the flag, and a second Ctrl-C ends the process at once.
pub fn install() -> Result<()> {
    let exit_code = Error::interrupted().exit_code().into();
    flag::register_conditional_shutdown(SIGINT, exit_code, SIGNALLED.clone())
        .and_then(|_| flag::register(SIGINT, SIGNALLED.clone()))
        .and_then(|_| flag::register(SIGTERM, SIGNALLED.clone()))
        .map(drop)
        .cannot("handle signals")
}

/// Fails with `Error::interrupted` once a signal has come.
pub fn check() -> Result<()> {
    if SIGNALLED.load(Ordering::Relaxed) {
        return Err(Error::interrupted());
    }
    Ok(())
}
