//! Any other project, through the user's own `coverage_command`.

use super::Package;
use crate::error::Result;
use crate::settings::Settings;
use crate::workspace::Worktree;

/// `detected` are the packages that the manifests gave, which may lend their habits.
pub fn package(tree: &Worktree, settings: &Settings, detected: Vec<Package>) -> Result<Package> {
    todo!()
}
