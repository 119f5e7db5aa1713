//! The client of an OpenAI-compatible endpoint. Knows nothing of tests.

mod address;
mod budget;
mod client;
mod completion;
mod delay;
mod dialect;
mod early;
mod fault;
mod responses;
mod tape;
#[cfg(test)]
mod tests;
mod text;
mod transport;

use serde::{Deserialize, Serialize};

pub use client::Client;
pub use delay::retry_after;
pub use tape::{Tapes, hash as prompt_hash};
pub use text::{code_blocks, estimate_tokens};
pub use transport::install_tls;

use crate::error::Result;

#[derive(PartialEq, Eq)]
pub struct Prompt<'a> {
    /// As in `journal::Request::purpose`.
    pub purpose: &'a str,
    pub system: &'a str,
    pub user: &'a str,
}

impl Prompt<'_> {
    fn tokens(&self) -> u64 {
        (estimate_tokens(self.system) + estimate_tokens(self.user)) as u64
    }
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Reply {
    /// The answer, with reasoning text removed.
    Text(String),
    /// The answer ended at the token limit.
    CutOff(String),
    /// The prompt did not fit the model's context.
    ContextFull,
}

/// Polled while waiting; an error ends the wait.
pub type Cancel = fn() -> Result<()>;
