//! The test runners of Rust.

use crate::error::Result;
use crate::runner::Package;
use crate::settings::Settings;
use crate::workspace::Worktree;

pub fn detect(tree: &Worktree, settings: &Settings) -> Result<Vec<Package>> {
    Ok(vec![])
}
