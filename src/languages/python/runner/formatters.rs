//! Keeps Black and isort loaded, since starting them takes longer than their work on one file.

use std::collections::HashMap;

use camino::{Utf8Path, Utf8PathBuf};
use parking_lot::Mutex;
use serde_json::json;

use super::interpreter::Interpreter;
use crate::error::Result;
use crate::runner::toolchain::QUICK_LIMIT;
use crate::workspace::{Worker, Worktree};

pub struct Formatters {
    driver: Utf8PathBuf,
    /// By the root of the worktree whose sandbox each is in.
    workers: Mutex<HashMap<Utf8PathBuf, Worker>>,
}

impl Formatters {
    pub fn new(drivers: &Utf8Path) -> Self {
        Self {
            driver: drivers.join("tw_loop_format.py"),
            workers: Mutex::default(),
        }
    }

    /// What a script of `python`'s environment prints for `text`. `None` if it fails.
    pub fn filtered(
        &self,
        tree: &Worktree,
        python: &Interpreter,
        folder: &Utf8Path,
        arguments: &[String],
        text: &str,
    ) -> Result<Option<String>> {
        let mut workers = self.workers.lock();
        let mut worker = match workers.remove(tree.root()) {
            Some(worker) => worker,
            None => (tree.command(&python.executable).arg(&self.driver)).start()?,
        };
        let folder = tree.root().join(folder);
        let question = json!({"folder": folder, "arguments": arguments, "text": text});
        let Some(answer) = worker.ask(&question.to_string(), QUICK_LIMIT)? else {
            tracing::debug!(said = worker.stderr(), "a formatter ended");
            return Ok(None);
        };
        workers.insert(tree.root().to_owned(), worker);
        let formatted: Option<String> = serde_json::from_str(&answer).unwrap_or_default();
        Ok(formatted.filter(|it| !it.is_empty()))
    }
}
