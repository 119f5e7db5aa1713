//! Throwaway repositories, the binary, and a scripted endpoint.

mod gitea;
mod model;
mod repo;
mod shop;

use std::path::PathBuf;
use std::process::Command;

pub use gitea::Gitea;
pub use model::{Model, Prompt, fenced};
pub use repo::{Ran, Repo};
pub use shop::{module, shop};

/// For a program that starts `tw-loop` by name.
pub fn with_tw_loop_on_path(command: &mut Command) -> &mut Command {
    let binary = PathBuf::from(env!("CARGO_BIN_EXE_tw-loop"));
    let (folder, rest) = (binary.parent().unwrap(), std::env::var("PATH").unwrap());
    command.env("PATH", format!("{}:{rest}", folder.display()))
}

/// A file or folder that `scripts/test` installed.
pub fn tool(path: &str) -> PathBuf {
    let tools = std::env::var_os("TW_LOOP_TEST_TOOLS").map(PathBuf::from);
    let default = || {
        std::env::home_dir()
            .unwrap()
            .join(".cache/tw-loop-test-tools")
    };
    let tool = tools.unwrap_or_else(default).join(path);
    assert!(
        tool.exists(),
        "{} is missing; run scripts/test",
        tool.display()
    );
    tool
}

/// The outcome of each iteration in a session's JSON.
pub fn outcomes(session: &serde_json::Value) -> Vec<&str> {
    let iterations = session["iterations"].as_array().unwrap().iter();
    iterations
        .map(|it| it["outcome"].as_str().unwrap())
        .collect()
}
