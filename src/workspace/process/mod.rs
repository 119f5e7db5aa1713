//! The only place that starts a process: group kill, and limits on time, memory and output.

mod capture;
mod child;
#[cfg(test)]
mod tests;
mod variation;
mod watch;
mod worker;

use std::io::Write;
use std::time::{Duration, Instant};

use camino::{Utf8Path, Utf8PathBuf};

pub use capture::two_ends;
pub use variation::{LATER, NOT_LATER};
pub use worker::Worker;

use self::capture::Capture;
use self::child::Child;
use super::environment::Inherit;
use super::sandbox::{Policy, Shield, download_caches};
use crate::error::Result;

/// The most that is kept of each stream of project code, and of a trusted tool.
const PROJECT_OUTPUT_BYTES: usize = 32 << 20;
const TOOL_OUTPUT_BYTES: usize = 512 << 20;
const EXCERPT_BYTES: usize = 4000;

#[derive(Debug, Clone)]
#[must_use]
pub struct Command {
    program: String,
    args: Vec<String>,
    cwd: Option<Utf8PathBuf>,
    inherit: Inherit,
    env: Vec<(String, String)>,
    stdin: Option<Vec<u8>>,
    timeout: Option<Duration>,
    /// Set for project code.
    policy: Option<Policy>,
    /// Set for the user's agent.
    shield: Option<Shield>,
}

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
        let both = format!("{}\n{}", self.stdout.trim_end(), self.stderr.trim_end());
        two_ends(console::strip_ansi_codes(&both).trim(), EXCERPT_BYTES)
    }
}

impl Command {
    /// A trusted tool, such as git or an installer: no sandbox, and the user's environment
    /// less the model key and forge tokens. Project code goes through `Worktree::command`.
    pub fn new(program: impl AsRef<str>) -> Self {
        Self {
            program: program.as_ref().to_owned(),
            args: vec![],
            cwd: None,
            inherit: Inherit::NoKeys,
            env: vec![],
            stdin: None,
            timeout: None,
            policy: None,
            shield: None,
        }
    }

    /// As `new`, for `sh -c SCRIPT`.
    pub fn shell(script: &str) -> Self {
        Self::new("sh").args(["-c", script])
    }

    pub(super) fn confined(mut self, policy: Policy) -> Self {
        self.inherit = Inherit::Toolchains;
        self.policy = Some(policy);
        self
    }

    /// `sh -c SCRIPT` in place of the program, with everything else as it is.
    pub fn into_shell(mut self, script: &str) -> Self {
        self.program = "sh".into();
        self.args = vec!["-c".into(), script.into()];
        self
    }

    pub fn arg(self, arg: impl AsRef<str>) -> Self {
        self.args([arg])
    }

    pub fn args(mut self, args: impl IntoIterator<Item = impl AsRef<str>>) -> Self {
        self.args
            .extend(args.into_iter().map(|arg| arg.as_ref().to_owned()));
        self
    }

    /// A relative `dir` starts from the folder that was set before, such as the worktree's root.
    pub fn cwd(mut self, dir: impl AsRef<Utf8Path>) -> Self {
        self.cwd = Some(self.cwd.unwrap_or_default().join(dir));
        self
    }

    pub fn env(self, name: impl AsRef<str>, value: impl AsRef<str>) -> Self {
        self.envs([(name, value)])
    }

    pub fn envs(
        mut self,
        variables: impl IntoIterator<Item = (impl AsRef<str>, impl AsRef<str>)>,
    ) -> Self {
        for (name, value) in variables {
            self.env.push((name.as_ref().into(), value.as_ref().into()));
        }
        self
    }

    pub fn stdin(mut self, input: impl Into<Vec<u8>>) -> Self {
        self.stdin = Some(input.into());
        self
    }

    pub fn timeout(mut self, limit: Duration) -> Self {
        self.timeout = Some(limit);
        self
    }

    /// Passes on the model key and the rest of the user's environment, for their own agent.
    pub fn with_secrets(mut self) -> Self {
        self.inherit = Inherit::Everything;
        self
    }

    pub(super) fn behind(mut self, shield: Shield) -> Self {
        self.shield = Some(shield);
        self
    }

    /// Cuts a sandboxed command off from the `services` that the suite may use.
    pub fn without_services(mut self) -> Self {
        if let Some(policy) = &mut self.policy {
            policy.services.clear();
        }
        self
    }

    /// Lets a sandboxed command fetch dependencies: it gets the network, the settings that name
    /// registries and proxies, and the package managers' download caches.
    pub fn with_network(mut self) -> Self {
        if let Some(policy) = &mut self.policy {
            policy.network = true;
            policy.writable.extend(download_caches());
            self.inherit = Inherit::Registries;
        }
        self
    }

    /// Lets a sandboxed command write to one more folder, which must exist.
    pub fn writable(mut self, dir: impl AsRef<Utf8Path>) -> Self {
        if let Some(policy) = &mut self.policy {
            policy.writable.push(dir.as_ref().to_owned());
        }
        self
    }

    /// Fails only if the program cannot start, or on an interrupt.
    pub fn run(self) -> Result<Output> {
        let (mut output, stdout) = self.run_binary()?;
        output.stdout = String::from_utf8(stdout)
            .unwrap_or_else(|invalid| String::from_utf8_lossy(invalid.as_bytes()).into_owned());
        Ok(output)
    }

    /// As `run`, with standard output apart, as bytes.
    pub fn run_binary(mut self) -> Result<(Output, Vec<u8>)> {
        let started = Instant::now();
        let (child, pipes) = Child::spawn(&self)?;
        let limit = match self.policy {
            Some(_) => PROJECT_OUTPUT_BYTES,
            None => TOOL_OUTPUT_BYTES,
        };
        let stdout = Capture::start(pipes.stdout, limit);
        let stderr = Capture::start(pipes.stderr, limit);
        let mut stdin = pipes.stdin;
        match self.stdin.take() {
            // A child is free to leave its input unread.
            Some(input) => drop(std::thread::spawn(move || stdin.write_all(&input))),
            None => drop(stdin),
        }
        let exit = child.wait(self.timeout)?;
        let notice = child.stop();
        let output = Output {
            exit,
            elapsed: started.elapsed(),
            stdout: String::new(),
            stderr: String::from_utf8_lossy(&stderr.finish()).into_owned() + &notice,
        };
        Ok((output, stdout.finish()))
    }

    /// Starts a child that stays, and talks in lines.
    pub fn start(self) -> Result<Worker> {
        let (child, pipes) = Child::spawn(&self)?;
        Ok(Worker::new(child, pipes))
    }
}
