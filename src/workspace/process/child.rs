//! One running process and everything that it starts, which ends when it is dropped.

use std::cell::OnceCell;
use std::io;
use std::os::unix::process::{CommandExt, ExitStatusExt};
use std::path::PathBuf;
use std::process::{ChildStderr, ChildStdin, ChildStdout, ExitStatus, Stdio};
use std::sync::mpsc::{Receiver, RecvTimeoutError, channel};
use std::time::{Duration, Instant};

use rustix::process::{Pid, Signal, kill_process_group};

use super::{Command, Exit, watch};
use crate::error::{Context, Error, Result};
use crate::workspace::environment::Inherit;
use crate::workspace::{files, interrupt, sandbox};

/// How often a wait looks for an interrupt, and at the child's use of memory and processes.
const POLL: Duration = Duration::from_millis(100);
/// How long a child has between SIGTERM and SIGKILL. A supervisor needs it to end the others.
const GRACE: Duration = Duration::from_secs(5);

pub struct Child {
    group: Pid,
    status: Receiver<io::Result<ExitStatus>>,
    /// Set for project code.
    policy: Option<sandbox::Policy>,
    /// Why the child was stopped, if it passed a limit.
    excess: OnceCell<String>,
    _sandbox: Option<sandbox::Started>,
}

pub struct Pipes {
    pub stdin: ChildStdin,
    pub stdout: ChildStdout,
    pub stderr: ChildStderr,
}

impl Child {
    pub fn spawn(command: &Command) -> Result<(Self, Pipes)> {
        tracing::debug!(program = command.program, "starting");
        let program = locate(command)?;
        let mut process = match &command.shield {
            Some(shield) => sandbox::shielded(shield, &program),
            None => std::process::Command::new(program),
        };
        process
            .args(&command.args)
            .env_clear()
            .envs(command.inherit.variables())
            .envs(command.policy.iter().flat_map(sandbox::Policy::variables))
            .envs(command.env.iter().cloned());
        if let Some(dir) = &command.cwd {
            process.current_dir(dir);
        }
        let mut sandbox = None;
        match &command.policy {
            Some(policy) => sandbox = Some(sandbox::confine(policy, &mut process)?),
            None => sandbox::tie_to_parent(&mut process, command.inherit == Inherit::Everything),
        }
        process
            .stdin(Stdio::piped())
            .stdout(Stdio::piped())
            .stderr(Stdio::piped());
        process.process_group(0);

        let (started, start) = channel();
        let (ended, status) = channel();
        // The child is tied to the thread that starts it, so that thread must last as long.
        std::thread::spawn(move || match process.spawn() {
            Ok(mut child) => {
                drop(process);
                let _ = started.send(Pipes::take(&mut child));
                let _ = ended.send(child.wait());
            }
            Err(cause) => drop(started.send(Err(cause))),
        });
        let start = start.recv().map_err(io::Error::other).flatten();
        let (group, pipes) = start.cannot(format!("start {}", command.program))?;
        sandbox.iter_mut().for_each(sandbox::Started::serve);
        let child = Self {
            group,
            status,
            policy: command.policy.clone(),
            excess: OnceCell::new(),
            _sandbox: sandbox,
        };
        Ok((child, pipes))
    }

    pub fn wait(&self, limit: Option<Duration>) -> Result<Exit> {
        let Some(status) = self.receive(&self.status, limit)? else {
            return Ok(match self.excess.get() {
                Some(_) => Exit::Signal(libc::SIGKILL),
                None => Exit::TimedOut,
            });
        };
        let status = status.cannot("wait for a child process")?;
        Ok(match status.code() {
            Some(code) => Exit::Code(code),
            None => Exit::Signal(status.signal().unwrap_or_default()),
        })
    }

    /// The next message; `None` if its sender is gone, or the child has passed a limit.
    pub fn receive<T>(&self, messages: &Receiver<T>, limit: Option<Duration>) -> Result<Option<T>> {
        let started = Instant::now();
        loop {
            let left = limit.map_or(POLL, |all| all.saturating_sub(started.elapsed()));
            match messages.recv_timeout(left.min(POLL)) {
                Ok(message) => return self.check_space().map(|()| Some(message)),
                Err(RecvTimeoutError::Timeout) if !left.is_zero() => interrupt::check()?,
                Err(_) => return self.check_space().map(|()| None),
            }
            if let Some(excess) = self
                .policy
                .as_ref()
                .and_then(|policy| watch::excess(self.group, policy.memory_megabytes))
            {
                self.excess.get_or_init(|| excess);
                return Ok(None);
            }
        }
    }

    fn check_space(&self) -> Result<()> {
        self.policy
            .iter()
            .try_for_each(|policy| files::check_space(&policy.temporary))
    }

    /// Ends it, and returns what to add to its standard error.
    pub fn stop(self) -> String {
        let notice = |excess| format!("\ntw-loop stopped the run: {excess}\n");
        self.excess.get().map(notice).unwrap_or_default()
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

impl Pipes {
    fn take(child: &mut std::process::Child) -> io::Result<(Pid, Self)> {
        match (child.stdin.take(), child.stdout.take(), child.stderr.take()) {
            (Some(stdin), Some(stdout), Some(stderr)) => Ok((
                Pid::from_child(child),
                Self {
                    stdin,
                    stdout,
                    stderr,
                },
            )),
            _ => Err(io::ErrorKind::BrokenPipe.into()),
        }
    }
}

/// Looked up here, since inside the sandbox a missing program would pass for a failing one.
fn locate(command: &Command) -> Result<PathBuf> {
    let own_path = command.env.iter().rfind(|(name, _)| name == "PATH");
    let path = own_path
        .map(|(_, path)| path.into())
        .or_else(|| std::env::var_os("PATH"));
    let dir = command.cwd.as_deref().unwrap_or(".".as_ref());
    let program = &command.program;
    which::which_in(program, path, dir).map_err(|_| {
        Error::unmeasurable(format!("cannot start {program}: no such program"))
            .hint(format!("install {program}, or add its folder to PATH"))
    })
}
