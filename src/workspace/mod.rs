//! Git, the throwaway worktree, the sandbox and child processes. Knows no language.

mod branch;
mod commit;
mod environment;
mod files;
pub mod history;
pub mod interrupt;
mod memo;
mod process;
mod repo;
mod sandbox;
#[cfg(test)]
pub mod testing;
pub mod text;
mod worktree;

use camino::Utf8PathBuf;
use etcetera::BaseStrategy;

pub use files::{fill_once, remove as remove_folder, unpack_once};
pub use memo::Memo;
pub use process::{Command, Exit, LATER, NOT_LATER, Output, Worker, two_ends};
pub use repo::{Change, ChangeKind, Repo};
pub use sandbox::is_credential;
pub use worktree::Worktree;

use crate::error::{Context, Error, Result};

const CACHE_HINT: &str = "set TW_LOOP_CACHE_DIR to a folder that you can write to";

/// tw-loop's own cache folder, for tools that it installs and for worktrees.
pub fn cache_dir() -> Result<Utf8PathBuf> {
    let hinted = |error: Error| error.hint(CACHE_HINT);
    let dir = match std::env::var_os("TW_LOOP_CACHE_DIR").filter(|dir| !dir.is_empty()) {
        Some(dir) => dir.into(),
        None => etcetera::choose_base_strategy()
            .cannot("find the cache folder")
            .map_err(hinted)?
            .cache_dir()
            .join("tw-loop"),
    };
    let dir = Utf8PathBuf::try_from(dir)
        .cannot("use the cache folder")
        .map_err(hinted)?;
    files::create_dir(&dir).map_err(hinted)?;
    dir.canonicalize_utf8().cannot(format!("open {dir}"))
}
