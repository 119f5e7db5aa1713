//! A locked, reusable folder of the cache. Its stable path keeps build caches warm.

use std::fs::{File, TryLockError};
use std::time::{Duration, SystemTime};

use camino::{Utf8Path, Utf8PathBuf};

use crate::digest::digest;
use crate::error::{Context, Error, Result};
use crate::workspace::files;

const MAX_SLOTS: u32 = 256;
const MAX_IDLE: Duration = Duration::from_secs(14 * 24 * 3600);

pub struct Slot {
    pub dir: Utf8PathBuf,
    /// The kernel frees it however the process ends.
    lock: File,
}

impl Slot {
    /// The first free slot of the checkout at `owner`.
    pub fn acquire(cache: &Utf8Path, owner: &Utf8Path) -> Result<Self> {
        let slots = cache.join("worktrees");
        files::create_dir(&slots)?;
        let key = digest(owner.as_str(), 6);
        for number in 0..MAX_SLOTS {
            if let Some(slot) = Self::lock(slots.join(format!("{key}-{number}")))? {
                files::write(&slot.dir.join("owner"), owner.as_str())?;
                remove_stale(&slots);
                return Ok(slot);
            }
        }
        Err(
            Error::unmeasurable(format!("all {MAX_SLOTS} worktrees of {owner} are in use"))
                .hint("wait for another session to end, or lower --jobs"),
        )
    }

    /// Lock files stay when their slots go: removing one would let two processes lock two files.
    fn lock(dir: Utf8PathBuf) -> Result<Option<Self>> {
        let path = dir.with_extension("lock");
        let lock = File::create(&path).cannot(format!("open {path}"))?;
        match lock.try_lock() {
            Ok(()) => Ok(Some(Self { dir, lock })),
            Err(TryLockError::WouldBlock) => Ok(None),
            Err(TryLockError::Error(cause)) => Err(cause).cannot(format!("lock {path}")),
        }
    }
}

impl Drop for Slot {
    fn drop(&mut self) {
        // A process that another thread is just starting shares the descriptor for a moment.
        let _ = self.lock.unlock();
    }
}

/// Removes the free slots that have lain idle, or whose repository is gone.
fn remove_stale(slots: &Utf8Path) {
    for entry in slots.read_dir_utf8().into_iter().flatten().flatten() {
        let dir = entry.into_path();
        if dir.is_dir()
            && is_stale(&dir.join("owner"))
            && let Ok(Some(slot)) = Slot::lock(dir)
            && let Err(error) = files::remove(&slot.dir)
        {
            tracing::debug!("an old worktree stays: {error}");
        }
    }
}

fn is_stale(owner_file: &Utf8Path) -> bool {
    let last_used = owner_file.metadata().and_then(|file| file.modified());
    let idle = SystemTime::now().duration_since(last_used.unwrap_or(SystemTime::UNIX_EPOCH));
    let owner = std::fs::read_to_string(owner_file).unwrap_or_default();
    idle.is_ok_and(|idle| idle > MAX_IDLE) || !Utf8Path::new(&owner).exists()
}
