//! Git, the throwaway worktree, the sandbox and child processes. Knows no language.

pub mod interrupt;
mod process;
mod repo;
pub mod text;
mod worktree;

pub use process::{Command, Exit, Output, Worker};
pub use repo::{Change, ChangeKind, LineOrigin, Repo};
pub use worktree::Worktree;

use crate::error::Result;

/// tw-loop's own cache folder, for tools that it installs and for worktrees.
pub fn cache_dir() -> Result<camino::Utf8PathBuf> {
    todo!()
}
