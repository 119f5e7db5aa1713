//! A request that was sent before its answer was needed.

use std::sync::Arc;
use std::sync::mpsc::{Receiver, channel};
use std::time::Duration;

use super::dialect::Dialect;
use super::transport::{Attempt, Transport};
use super::{Prompt, tape};
use crate::error::{Context, Result};

pub struct Early {
    hash: String,
    purpose: String,
    system: String,
    user: String,
    pub dialect: Dialect,
    attempt: Receiver<Result<Attempt>>,
}

impl Early {
    pub fn send(
        transport: &Arc<Transport>,
        prompt: &Prompt,
        dialect: Dialect,
        limit: Duration,
    ) -> Result<Self> {
        let transport = Arc::clone(transport);
        let (api, body) = (dialect.api, dialect.body(prompt, dialect.reply_tokens));
        let (ended, attempt) = channel();
        std::thread::Builder::new()
            .spawn(move || ended.send(transport.attempt(api, &body, limit)).is_ok())
            .cannot("start a thread")?;
        Ok(Self {
            hash: tape::hash(prompt),
            purpose: prompt.purpose.to_owned(),
            system: prompt.system.to_owned(),
            user: prompt.user.to_owned(),
            dialect,
            attempt,
        })
    }

    pub fn prompt(&self) -> Prompt<'_> {
        Prompt::new(&self.purpose, &self.system, &self.user)
    }

    pub fn asks(&self, prompt: &Prompt) -> bool {
        self.hash == tape::hash(prompt)
    }

    /// `None` while it is under way.
    pub fn ended(&self) -> Option<Attempt> {
        self.attempt.try_recv().ok()?.ok()
    }

    pub fn wait(&self) -> Result<Attempt> {
        self.attempt.recv().cannot("wait for the model")?
    }
}
