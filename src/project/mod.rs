//! A repository as a whole: its packages in a worktree, and the specs that people wrote for it.

mod specs;

pub use specs::{SpecText, Specs};
