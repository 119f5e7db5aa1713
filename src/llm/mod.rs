//! The client of an OpenAI-compatible endpoint. Knows nothing of tests.

use camino::Utf8PathBuf;

use crate::error::Result;
use crate::journal::Journal;
use crate::settings::Settings;

pub struct Client {}

pub struct Prompt<'a> {
    /// As in `journal::Request::purpose`.
    pub purpose: &'a str,
    pub system: &'a str,
    pub user: &'a str,
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Reply {
    /// The answer, with reasoning text removed.
    Text(String),
    /// The answer ended at the token limit.
    CutOff(String),
    /// The prompt did not fit the model's context.
    ContextFull,
}

/// Folders of replies, each stored under the hash of its prompt.
#[derive(Debug, Clone, Default)]
pub struct Tapes {
    /// The session's own replies: read first, so that `resume` asks nothing twice, and written.
    pub session: Option<Utf8PathBuf>,
    pub record: Option<Utf8PathBuf>,
    /// The only source of replies: the endpoint is never contacted.
    pub replay: Option<Utf8PathBuf>,
}

/// Polled while waiting; an error ends the wait.
pub type Cancel = fn() -> Result<()>;

impl Client {
    pub fn new(
        settings: &Settings,
        journal: Journal,
        tapes: Tapes,
        cancel: Cancel,
    ) -> Result<Self> {
        todo!()
    }
    /// Fails at once, before any slow work, if nothing listens at the endpoint.
    pub fn check_reachable(&self) -> Result<()> {
        todo!()
    }
    /// Journals every attempt. Fails with a `Writer` error once retries are spent, and with a
    /// `Budget` error rather than overspend.
    pub fn ask(&self, prompt: &Prompt) -> Result<Reply> {
        todo!()
    }
}

/// A cautious estimate of the tokens in `text`.
pub fn estimate_tokens(text: &str) -> usize {
    todo!()
}

/// The fenced code blocks of a reply, in order; an unclosed last one is included.
pub fn code_blocks(reply: &str) -> Vec<String> {
    todo!()
}
