//! File operations whose errors name the file, and that cope with what tests leave behind.

use std::fs;
use std::io::{ErrorKind, Write};
use std::os::unix::fs::PermissionsExt;
use std::path::Path;

use camino::Utf8Path;

use crate::error::{Context, Error, Result};

const MIN_FREE_BYTES: u64 = 1 << 20;

pub fn create_dir(dir: &Utf8Path) -> Result<()> {
    fs::create_dir_all(dir).map_err(|cause| write_error(dir, &cause))
}

/// Writes a file, and the folders above it.
pub fn write(path: &Utf8Path, bytes: impl AsRef<[u8]>) -> Result<()> {
    path.parent().map_or(Ok(()), create_dir)?;
    fs::write(path, bytes).map_err(|cause| write_error(path, &cause))
}

/// As `write`, for a file that need not outlive a crash. ext4 flushes one that was first emptied.
pub fn overwrite(path: &Utf8Path, bytes: &[u8]) -> Result<()> {
    path.parent().map_or(Ok(()), create_dir)?;
    let file = fs::File::options()
        .write(true)
        .create(true)
        .truncate(false)
        .open(path);
    file.and_then(|mut file| {
        file.write_all(bytes)
            .and_then(|()| file.set_len(bytes.len() as u64))
    })
    .map_err(|cause| write_error(path, &cause))
}

/// Makes a folder of the cache if it is not there. It appears whole or not at all, even when
/// another process makes it at the same moment.
pub fn fill_once(dir: &Utf8Path, fill: impl FnOnce(&Utf8Path) -> Result<()>) -> Result<()> {
    if dir.exists() {
        return Ok(());
    }
    let draft = dir.with_extension(format!("draft-{:x}", fastrand::u64(..)));
    create_dir(&draft)?;
    let filled = fill(&draft).and_then(|()| match fs::rename(&draft, dir) {
        Err(cause) if !dir.exists() => Err(write_error(dir, &cause)),
        _ => Ok(()),
    });
    filled.and(remove(&draft))
}

/// Writes scripts that tw-loop ships, as names and texts, into a folder that is not there yet.
pub fn unpack_once<'a>(
    folder: &Utf8Path,
    files: impl IntoIterator<Item = (&'a str, &'a str)>,
) -> Result<()> {
    fill_once(folder, |draft| {
        files.into_iter().try_for_each(|(name, text)| {
            let path = draft.join(name);
            fs::create_dir_all(path.parent().unwrap_or(draft))
                .and_then(|()| fs::write(&path, text))
                .cannot(format!("write {folder}/{name}"))
        })
    })
}

fn write_error(path: &Utf8Path, cause: &std::io::Error) -> Error {
    let error = Error::unmeasurable(format!("cannot write {path}: {cause}"));
    match cause.kind() {
        ErrorKind::StorageFull | ErrorKind::QuotaExceeded => error.hint(DISK_FULL_HINT),
        _ => error,
    }
}

pub const DISK_FULL_HINT: &str = "free some disk space, then run `tw-loop resume`";

/// On a full disk a run fails for no fault of its tests, and must not be judged.
pub fn check_space(dir: &Utf8Path) -> Result<()> {
    match rustix::fs::statvfs(dir.as_std_path()) {
        Ok(disk)
            if disk.f_blocks > 0
                && disk.f_bavail.saturating_mul(disk.f_frsize) < MIN_FREE_BYTES =>
        {
            Err(
                Error::unmeasurable(format!("no space is left on the disk that holds {dir}"))
                    .hint(DISK_FULL_HINT),
            )
        }
        _ => Ok(()),
    }
}

/// Removes a file, link or folder if it is there, read-only or not. Never follows a link.
pub fn remove(path: impl AsRef<Path>) -> Result<()> {
    let path = path.as_ref();
    let Ok(metadata) = path.symlink_metadata() else {
        return Ok(());
    };
    let removed = if metadata.is_dir() {
        fs::remove_dir_all(path).or_else(|_| {
            unlock_folders(path);
            fs::remove_dir_all(path)
        })
    } else {
        fs::remove_file(path)
    };
    removed.cannot(format!("remove {}", path.display()))
}

/// Gives the owner full access to a folder. Whatever needed that reports a failure.
pub fn unlock_folder(dir: &Path) {
    let _ = fs::set_permissions(dir, fs::Permissions::from_mode(0o755));
}

fn unlock_folders(top: &Path) {
    let mut pending = vec![top.to_owned()];
    while let Some(dir) = pending.pop() {
        unlock_folder(&dir);
        let entries = fs::read_dir(dir).into_iter().flatten().flatten();
        let folders = entries.filter(|entry| entry.file_type().is_ok_and(|kind| kind.is_dir()));
        pending.extend(folders.map(|entry| entry.path()));
    }
}
