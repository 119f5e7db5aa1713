//! The client of an OpenAI-compatible endpoint. Knows nothing of tests.

mod address;
mod budget;
mod calls;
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

pub use calls::{Call, Calls, Step, Tool};
pub use client::Client;
pub use delay::retry_after;
pub use tape::{Tapes, hash as prompt_hash};
pub use text::{code_blocks, estimate_tokens};
pub use transport::install_tls;

use crate::error::Result;

#[derive(Clone, Copy)]
pub struct Prompt<'a> {
    /// As in `journal::Request::purpose`.
    pub purpose: &'a str,
    pub system: &'a str,
    pub user: &'a str,
    /// A part of `user` that may change without making it another question.
    pub aside: &'a str,
    pub tools: &'a [Tool],
    /// The conversation since `user`.
    pub steps: &'a [Step],
    /// No further call is allowed.
    pub must_answer: bool,
}

impl<'a> Prompt<'a> {
    pub const fn new(purpose: &'a str, system: &'a str, user: &'a str) -> Self {
        Self {
            purpose,
            system,
            user,
            aside: "",
            tools: &[],
            steps: &[],
            must_answer: false,
        }
    }

    pub fn tokens(&self) -> u64 {
        let texts = [self.system, self.user].map(estimate_tokens).into_iter();
        let tools = self.tools.iter().map(Tool::tokens);
        texts
            .chain(tools)
            .chain(self.steps.iter().map(Step::tokens))
            .sum::<usize>() as u64
    }
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Reply {
    /// The answer, with reasoning text removed.
    Text(String),
    /// The answer ended at the token limit.
    CutOff(String),
    /// It wants the results of these before it answers.
    Calls(Calls),
    /// The prompt did not fit the model's context.
    ContextFull,
}

/// Polled while waiting; an error ends the wait.
pub type Cancel = fn() -> Result<()>;
