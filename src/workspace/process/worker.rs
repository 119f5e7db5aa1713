//! A long-lived child that answers each line with a line.

use std::io::{BufRead, BufReader, Read, Write};
use std::sync::mpsc::{Receiver, Sender, channel, sync_channel};
use std::time::Duration;

use super::capture::Capture;
use super::child::{Child, Pipes};
use super::{EXCERPT_BYTES, PROJECT_OUTPUT_BYTES};
use crate::error::Result;
use crate::workspace::interrupt;

/// A long-lived child. Dropping it kills its whole group.
pub struct Worker {
    /// `None` once it has died or been killed.
    child: Option<Child>,
    questions: Sender<String>,
    answers: Receiver<String>,
    stderr: Capture,
    notice: String,
}

impl Worker {
    pub(super) fn new(child: Child, pipes: Pipes) -> Self {
        let (mut stdin, mut stdout) = (pipes.stdin, BufReader::new(pipes.stdout));
        let (questions, asked) = channel::<String>();
        // Writing on a thread keeps the time limit in force when the child has stopped reading.
        std::thread::spawn(move || {
            asked
                .iter()
                .try_for_each(|line| stdin.write_all(line.as_bytes()))
        });
        let (answered, answers) = sync_channel(1);
        std::thread::spawn(move || {
            while let Some(line) = read_line(&mut stdout)
                && answered.send(line).is_ok()
            {}
        });
        Self {
            child: Some(child),
            questions,
            answers,
            stderr: Capture::start(pipes.stderr, EXCERPT_BYTES),
            notice: String::new(),
        }
    }

    /// Sends one line and waits for one. `None` means that the child died or ran out of time;
    /// it is then killed, so that a late answer is never taken for the next one.
    pub fn ask(&mut self, line: &str, limit: Duration) -> Result<Option<String>> {
        interrupt::check()?;
        let Some(child) = &self.child else {
            return Ok(None);
        };
        let answer = match self.questions.send(format!("{line}\n")) {
            Ok(()) => child.receive(&self.answers, Some(limit)),
            Err(_) => Ok(None),
        };
        if !matches!(answer, Ok(Some(_))) {
            self.notice = self.child.take().map(Child::stop).unwrap_or_default();
        }
        answer
    }

    /// The end of what the child wrote to standard error.
    pub fn stderr(&self) -> String {
        let bytes = match self.child {
            Some(_) => self.stderr.so_far(),
            None => self.stderr.finish(),
        };
        String::from_utf8_lossy(&bytes).into_owned() + &self.notice
    }
}

/// `None` at the end of the stream, or for a line that passes the limit.
fn read_line(stream: &mut impl BufRead) -> Option<String> {
    let mut line = Vec::new();
    let mut bounded = stream.take(PROJECT_OUTPUT_BYTES as u64);
    bounded.read_until(b'\n', &mut line).ok()?;
    Some(String::from_utf8_lossy(line.strip_suffix(b"\n")?).into_owned())
}
