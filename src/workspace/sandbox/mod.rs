//! What project code may touch, and the means that this machine has to hold it to that.

mod home;
mod places;
#[cfg_attr(target_os = "linux", path = "linux/mod.rs")]
#[cfg_attr(not(target_os = "linux"), path = "elsewhere.rs")]
mod platform;
mod service;
#[cfg(test)]
#[cfg(target_os = "linux")]
mod tests;
mod view;

use std::sync::Arc;

use camino::{Utf8Path, Utf8PathBuf};
use parking_lot::{Mutex, MutexGuard};

pub use home::Homes;
pub use places::{Secret, download_caches, is_credential, secrets};
pub use platform::{Means, Started, confine, shielded, tie_to_parent};
pub use service::Service;
pub use view::View;

/// More than any suite starts, and few enough to leave the machine usable.
pub const MAX_PROCESSES: usize = 512;

/// For reruns. It is the one name that resolves on every machine.
#[cfg(target_os = "linux")]
const OTHER_HOST_NAME: &str = "localhost";

/// What one command may do.
#[derive(Debug, Clone)]
pub struct Policy {
    pub means: Means,
    pub writable: Vec<Utf8PathBuf>,
    /// Folders to keep in sight even if they lie in one that the sandbox replaces, such as /tmp.
    pub visible: Vec<Utf8PathBuf>,
    pub secrets: Arc<[Secret]>,
    /// What a hidden file reads as.
    pub empty_file: Utf8PathBuf,
    /// Shared by all the commands of a worktree.
    pub view: Arc<Mutex<View>>,
    pub homes: Arc<Homes>,
    /// 0 for an ordinary run. Others have another home and host name.
    pub variation: u32,
    /// The variables that come from the user's own environment, by `pass_env`.
    pub passed: Vec<String>,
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
        protections.extend((self.homes.are_used()).then(|| "an empty home folder".into()));
        protections.push("no keys or tokens in the environment".into());
        protections
    }

    pub fn has_own_network(&self) -> bool {
        platform::has_own_network(self)
    }

    pub fn view(&self) -> MutexGuard<'_, View> {
        self.view.lock()
    }

    /// What lies under the command's own variables. One that fetches needs the user's settings.
    pub fn variables(&self) -> Vec<(&'static str, Utf8PathBuf)> {
        match self.network {
            true => vec![],
            false => self.homes.variables(self.variation),
        }
    }

    pub fn hides(&self, path: &Utf8Path) -> bool {
        let is_secret = self.hidden().any(|secret| path.starts_with(&secret.path));
        self.means.confines() && (is_secret || !self.view().shows(path))
    }

    fn hidden(&self) -> impl Iterator<Item = &Secret> {
        (self.secrets.iter()).filter(|secret| !(self.network && secret.for_registries))
    }
}
