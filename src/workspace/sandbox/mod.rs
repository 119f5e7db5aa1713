//! What project code may touch, and the means that this machine has to hold it to that.

use camino::Utf8PathBuf;

/// What one command may do.
#[derive(Debug, Clone)]
pub struct Policy {
    pub writable: Vec<Utf8PathBuf>,
    pub network: bool,
    pub services: Vec<String>,
    /// In bytes.
    pub memory: u64,
}
