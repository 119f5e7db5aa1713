//! What project code may touch, and the means that this machine has to hold it to that.

mod places;
#[cfg_attr(target_os = "linux", path = "linux/mod.rs")]
#[cfg_attr(not(target_os = "linux"), path = "elsewhere.rs")]
mod platform;
mod service;
#[cfg(test)]
#[cfg(target_os = "linux")]
mod tests;

use std::sync::Arc;

use camino::Utf8PathBuf;

pub use places::{Secret, download_caches, secrets};
pub use platform::{Means, Started, confine, shielded, tie_to_parent};
pub use service::Service;

/// More than any suite starts, and few enough to leave the machine usable.
pub const MAX_PROCESSES: usize = 512;

/// What one command may do.
#[derive(Debug, Clone)]
pub struct Policy {
    pub means: Means,
    pub writable: Vec<Utf8PathBuf>,
    /// Folders to keep in sight even if they lie in one that the sandbox replaces, such as /tmp.
    pub visible: Vec<Utf8PathBuf>,
    pub secrets: Arc<[Secret]>,
    /// The writable folder that stands in for /tmp.
    pub temporary: Utf8PathBuf,
    pub network: bool,
    pub services: Vec<Service>,
    pub memory_megabytes: u64,
}

/// What a command that has the user's rights must still leave alone.
#[derive(Debug, Clone)]
pub struct Shield {
    pub means: Means,
    pub read_only: Vec<Utf8PathBuf>,
    /// Its own folder, which may lie in one of those.
    pub except: Utf8PathBuf,
}

impl Policy {
    /// What is enforced, and what is not, in words.
    pub fn protections(&self) -> Vec<String> {
        let mut protections = platform::protections(self);
        protections.push("no keys or tokens in the environment".into());
        protections
    }

    pub fn has_own_network(&self) -> bool {
        platform::has_own_network(self)
    }

    fn hidden(&self) -> impl Iterator<Item = &Secret> {
        (self.secrets.iter()).filter(|secret| !(self.network && secret.for_registries))
    }
}
