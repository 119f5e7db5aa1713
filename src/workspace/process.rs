//! The only place that starts a process: group kill, and limits on time, memory and output.

use std::time::Duration;

use camino::Utf8Path;

use crate::error::Result;

pub struct Command {}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Exit {
    Code(i32),
    Signal(i32),
    TimedOut,
}

#[derive(Debug, Clone)]
pub struct Output {
    pub exit: Exit,
    pub stdout: String,
    pub stderr: String,
    pub elapsed: Duration,
}

impl Output {
    pub fn success(&self) -> bool {
        self.exit == Exit::Code(0)
    }

    /// Both streams, cut to their two ends, for a message or a prompt.
    pub fn excerpt(&self) -> String {
        todo!()
    }
}

impl Command {
    /// A trusted tool, such as git or an installer: no sandbox, and the user's environment
    /// less the model key and forge tokens. Project code goes through `Worktree::command`.
    pub fn new(program: impl AsRef<str>) -> Self {
        todo!()
    }
    /// As `new`, for `sh -c SCRIPT`.
    pub fn shell(script: &str) -> Self {
        todo!()
    }
    pub fn arg(self, arg: impl AsRef<str>) -> Self {
        todo!()
    }
    pub fn args(self, args: impl IntoIterator<Item = impl AsRef<str>>) -> Self {
        todo!()
    }
    pub fn cwd(self, dir: impl AsRef<Utf8Path>) -> Self {
        todo!()
    }
    pub fn env(self, name: impl AsRef<str>, value: impl AsRef<str>) -> Self {
        todo!()
    }
    pub fn stdin(self, input: impl Into<Vec<u8>>) -> Self {
        todo!()
    }
    pub fn timeout(self, limit: Duration) -> Self {
        todo!()
    }
    /// Passes on the model key and the rest of the user's environment, for their own agent.
    pub fn with_secrets(self) -> Self {
        todo!()
    }
    /// Cuts a sandboxed command off from the `services` that the suite may use.
    pub fn without_services(self) -> Self {
        todo!()
    }
    /// Fails only if the program cannot start, or on an interrupt.
    pub fn run(self) -> Result<Output> {
        todo!()
    }
    /// Starts a child that stays, and talks in lines.
    pub fn start(self) -> Result<Worker> {
        todo!()
    }
}

/// A long-lived child. Dropping it kills its whole group.
pub struct Worker {}

impl Worker {
    /// Sends one line and waits for one. `None` means that the child died or ran out of time.
    pub fn ask(&mut self, line: &str, limit: Duration) -> Result<Option<String>> {
        todo!()
    }
    /// The end of what the child wrote to standard error.
    pub fn stderr(&self) -> String {
        todo!()
    }
}
