//! Where sessions are kept: one folder each, under the repository's git directory.

use std::fs;

use camino::{Utf8Path, Utf8PathBuf};

use crate::error::{Context, Error, Result};

pub const JOURNAL_FILE: &str = "journal.jsonl";

fn sessions_dir(git_dir: &Utf8Path) -> Utf8PathBuf {
    git_dir.join("tw-loop/sessions")
}

/// Makes the folder of a new session. Its name is unique, and sorts by time.
pub fn create_session_dir(git_dir: &Utf8Path) -> Result<Utf8PathBuf> {
    let parent = sessions_dir(git_dir);
    fs::create_dir_all(&parent).cannot(format!("create {parent}"))?;
    let stamp = jiff::Timestamp::now().strftime("%Y%m%d-%H%M%S").to_string();
    let mut dir = parent.join(&stamp);
    for serial in 2.. {
        match fs::create_dir(&dir) {
            Err(error) if error.kind() == std::io::ErrorKind::AlreadyExists => {
                dir = parent.join(format!("{stamp}-{serial}"));
            }
            result => return result.cannot(format!("create {dir}")).map(|()| dir),
        }
    }
    Err(Error::unmeasurable(format!(
        "{parent} has no free name left"
    )))
}

/// The folder of the named session (an id, or a path to a report folder), or else of the latest.
pub fn find_session_dir(git_dir: &Utf8Path, name: Option<&str>) -> Result<Utf8PathBuf> {
    let parent = sessions_dir(git_dir);
    let has_journal = |dir: &Utf8PathBuf| dir.join(JOURNAL_FILE).is_file();
    if let Some(name) = name {
        return [parent.join(name), Utf8PathBuf::from(name)]
            .into_iter()
            .find(has_journal)
            .ok_or_else(|| {
                Error::usage(format!("there is no session `{name}`")).hint(format!(
                    "give a folder that holds {JOURNAL_FILE}, or a name from {parent}"
                ))
            });
    }
    session_dirs(git_dir).pop().ok_or_else(|| {
        Error::usage("no session has run in this repository").hint("start one with `tw-loop`")
    })
}

/// The folders of all sessions, oldest first.
pub fn session_dirs(git_dir: &Utf8Path) -> Vec<Utf8PathBuf> {
    let entries = sessions_dir(git_dir)
        .read_dir_utf8()
        .into_iter()
        .flatten()
        .flatten();
    let mut dirs: Vec<_> = entries.map(|entry| entry.into_path()).collect();
    dirs.retain(|dir| dir.join(JOURNAL_FILE).is_file());
    dirs.sort();
    dirs
}
