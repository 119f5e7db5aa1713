//! One running process and everything that it starts, which ends when it is dropped.

use std::io;
use std::os::unix::process::{CommandExt, ExitStatusExt};
use std::process::{ChildStderr, ChildStdin, ChildStdout, ExitStatus, Stdio};
use std::sync::mpsc::{Receiver, RecvTimeoutError, channel};
use std::time::{Duration, Instant};

use rustix::process::{Pid, Signal, kill_process_group};

use super::{Command, Exit};
use crate::error::{Context, Error, Result};
use crate::workspace::interrupt;

const INTERRUPT_POLL: Duration = Duration::from_millis(50);
/// How long a child has between SIGTERM and SIGKILL.
const GRACE: Duration = Duration::from_millis(300);

pub struct Child {
    group: Pid,
    status: Receiver<io::Result<ExitStatus>>,
}

pub struct Pipes {
    pub stdin: ChildStdin,
    pub stdout: ChildStdout,
    pub stderr: ChildStderr,
}

impl Child {
    pub fn spawn(command: &Command) -> Result<(Self, Pipes)> {
        let mut process = std::process::Command::new(&command.program);
        process
            .args(&command.args)
            .env_clear()
            .envs(command.inherit.variables())
            .envs(command.env.iter().cloned())
            .stdin(Stdio::piped())
            .stdout(Stdio::piped())
            .stderr(Stdio::piped())
            .process_group(0);
        if let Some(dir) = &command.cwd {
            process.current_dir(dir);
        }
        tracing::debug!(program = command.program, args = ?command.args, "starting");
        let action = format!("start {}", command.program);
        let mut child = process
            .spawn()
            .cannot(&action)
            .map_err(|error| error.hint(format!("check that {} is installed", command.program)))?;
        let streams = (child.stdin.take(), child.stdout.take(), child.stderr.take());
        let (Some(stdin), Some(stdout), Some(stderr)) = streams else {
            return Err(Error::unmeasurable(format!("cannot {action}: no pipes")));
        };
        let group = Pid::from_child(&child);
        let (ended, status) = channel();
        std::thread::spawn(move || ended.send(child.wait()));
        let pipes = Pipes {
            stdin,
            stdout,
            stderr,
        };
        Ok((Self { group, status }, pipes))
    }

    pub fn wait(&self, limit: Option<Duration>) -> Result<Exit> {
        let Some(status) = receive(&self.status, limit)? else {
            return Ok(Exit::TimedOut);
        };
        let status = status.cannot("wait for a child process")?;
        Ok(match status.code() {
            Some(code) => Exit::Code(code),
            None => Exit::Signal(status.signal().unwrap_or_default()),
        })
    }
}

impl Drop for Child {
    fn drop(&mut self) {
        if kill_process_group(self.group, Signal::TERM).is_ok() {
            let _ = self.status.recv_timeout(GRACE);
            let _ = kill_process_group(self.group, Signal::KILL);
        }
    }
}

/// The next message, or `None` if the sender is gone or the time is up.
pub fn receive<T>(messages: &Receiver<T>, limit: Option<Duration>) -> Result<Option<T>> {
    let started = Instant::now();
    loop {
        let left = limit.map_or(INTERRUPT_POLL, |all| all.saturating_sub(started.elapsed()));
        match messages.recv_timeout(left.min(INTERRUPT_POLL)) {
            Ok(message) => return Ok(Some(message)),
            Err(RecvTimeoutError::Timeout) if !left.is_zero() => interrupt::check()?,
            Err(_) => return Ok(None),
        }
    }
}
