//! The one error type: what failed, what to try next, and which exit code it earns.

use std::fmt::Display;

pub type Result<T, E = Error> = std::result::Result<T, E>;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum ErrorKind {
    /// A flag, setting or argument is wrong.
    Usage,
    /// The project cannot be measured: git, the disk, the runner or its report failed.
    Unmeasurable,
    /// The model or agent is unusable.
    Writer,
    /// A limit on time, tokens or cost is spent.
    Budget,
    /// A forge, or a check before publishing, said no.
    Declined,
    /// Ctrl-C or SIGTERM.
    Interrupted,
}

#[derive(Debug, Clone, thiserror::Error)]
#[error("{message}")]
pub struct Error {
    pub kind: ErrorKind,
    /// The cause, in lower case and without a final stop.
    pub message: String,
    /// The next step.
    pub hint: Option<String>,
}

impl Error {
    fn new(kind: ErrorKind, message: impl Into<String>) -> Self {
        Self {
            kind,
            message: message.into(),
            hint: None,
        }
    }

    pub fn usage(message: impl Into<String>) -> Self {
        Self::new(ErrorKind::Usage, message)
    }

    pub fn unmeasurable(message: impl Into<String>) -> Self {
        Self::new(ErrorKind::Unmeasurable, message)
    }

    pub fn writer(message: impl Into<String>) -> Self {
        Self::new(ErrorKind::Writer, message)
    }

    pub fn budget(message: impl Into<String>) -> Self {
        Self::new(ErrorKind::Budget, message)
    }

    pub fn declined(message: impl Into<String>) -> Self {
        Self::new(ErrorKind::Declined, message)
    }

    pub fn interrupted() -> Self {
        Self::new(ErrorKind::Interrupted, "interrupted")
    }

    pub fn hint(mut self, hint: impl Into<String>) -> Self {
        self.hint = Some(hint.into());
        self
    }

    pub fn exit_code(&self) -> u8 {
        match self.kind {
            ErrorKind::Budget | ErrorKind::Declined => 1,
            ErrorKind::Usage => 2,
            ErrorKind::Unmeasurable => 3,
            ErrorKind::Writer => 4,
            ErrorKind::Interrupted => 130,
        }
    }
}

/// Names the action that a foreign error, such as an I/O error, interrupted.
pub trait Context<T> {
    /// `action` completes "cannot …", as in "read tests/test_a.py".
    fn cannot(self, action: impl Display) -> Result<T>;
}

impl<T, E: std::error::Error> Context<T> for Result<T, E> {
    fn cannot(self, action: impl Display) -> Result<T> {
        self.map_err(|cause| Error::unmeasurable(format!("cannot {action}: {cause}")))
    }
}
