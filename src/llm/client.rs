//! Asks one prompt: from a tape if it can, else with bounded retries inside the budget.

use std::collections::HashMap;
use std::sync::{Arc, Once};
use std::time::Duration;

use camino::{Utf8Path, Utf8PathBuf};
use parking_lot::Mutex;

use super::address::{Address, Variables};
use super::budget::Budget;
use super::completion::Completion;
use super::dialect::Dialect;
use super::early::Early;
use super::fault::{Class, Fault, Parameter};
use super::tape::{self, Take};
use super::transport::{Attempt, Transport};
use super::{Cancel, Prompt, Reply, Tapes};
use crate::error::{Error, Result};
use crate::journal::{Event, Journal, Request};
use crate::settings::Settings;

const FIRST_WAIT: Duration = Duration::from_millis(if cfg!(test) { 1 } else { 500 });
/// Past this, writing the report serves the user better than sleeping.
const LONGEST_WAIT: Duration = Duration::from_secs(90);
const MOST_EMPTY_REPLIES: u32 = 3;

pub struct Client {
    source: Source,
    journal: Journal,
    tapes: Tapes,
    budget: Budget,
    request_timeout: Duration,
    /// As `Settings::reply_limit` and `Settings::reply_share`.
    reply_limit: u64,
    reply_share: u64,
    dialect: Mutex<Dialect>,
    /// How often each prompt was asked, since asking again is asking for another answer.
    asked: Mutex<HashMap<String, u32>>,
    /// Held while spending under a budget, so that two threads cannot both spend the remainder.
    purse: Mutex<()>,
    early: Mutex<Option<Early>>,
    empty_replies: Mutex<u32>,
    truncation_warning: Once,
    cut_warning: Once,
}

enum Source {
    Endpoint(Arc<Transport>),
    Replay(Utf8PathBuf),
}

impl Client {
    pub fn new(
        settings: &Settings,
        journal: Journal,
        tapes: Tapes,
        cancel: Cancel,
    ) -> Result<Self> {
        let variables = |name: &str| std::env::var(name).ok();
        Self::with_variables(settings, journal, tapes, cancel, &variables)
    }

    pub(super) fn with_variables(
        settings: &Settings,
        journal: Journal,
        tapes: Tapes,
        cancel: Cancel,
        variables: Variables,
    ) -> Result<Self> {
        let budget = Budget::new(settings)?;
        let source = match (&tapes.replay, &settings.model) {
            (Some(dir), _) if dir.is_dir() => Source::Replay(dir.clone()),
            (Some(dir), _) => {
                return Err(Error::usage(format!("there is no recording in {dir}"))
                    .hint("give --replay a folder that --record wrote"));
            }
            (None, Some(_)) => {
                let address = Address::new(settings.base_url.as_deref(), variables)?;
                Source::Endpoint(Arc::new(Transport::new(address, cancel)?))
            }
            (None, None) => {
                return Err(Error::usage("the model writer needs a model")
                    .hint("name one with --model, or use --writer builtin"));
            }
        };
        let first_party = matches!(&source, Source::Endpoint(to) if to.address.first_party);
        Ok(Self {
            source,
            journal,
            tapes,
            budget,
            request_timeout: Duration::from_secs(settings.request_timeout),
            reply_limit: settings.reply_limit().into(),
            reply_share: settings.reply_share().into(),
            dialect: Mutex::new(Dialect::new(settings, first_party)),
            asked: Mutex::default(),
            purse: Mutex::default(),
            early: Mutex::default(),
            empty_replies: Mutex::default(),
            truncation_warning: Once::new(),
            cut_warning: Once::new(),
        })
    }

    /// Fails at once, before any slow work, if nothing listens at the endpoint.
    pub fn check_reachable(&self) -> Result<()> {
        match &self.source {
            Source::Endpoint(transport) => transport.address.check_reachable(),
            Source::Replay(_) => Ok(()),
        }
    }

    /// Journals every attempt. Fails with a `Writer` error once retries are spent, and with a
    /// `Budget` error rather than overspend.
    pub fn ask(&self, prompt: &Prompt) -> Result<Reply> {
        let name = self.next_take_name(prompt);
        if let Some(dir) = &self.tapes.session
            && let Some(take) = Take::load(dir, &name)?
        {
            return Ok(take.reply);
        }
        let _purse = self.budget.limits_spending().then(|| self.purse.lock());
        let take = match &self.source {
            Source::Endpoint(transport) => self.request(transport, prompt)?,
            Source::Replay(dir) => self.replay(dir, &name, prompt)?,
        };
        for dir in [&self.tapes.session, &self.tapes.record]
            .into_iter()
            .flatten()
        {
            take.save(dir, &name)?;
        }
        Ok(take.reply)
    }

    /// Sends a prompt that `ask` is likely to get soon. It may go to waste, so never under a budget.
    pub fn ask_early(&self, prompt: &Prompt) -> Result<()> {
        let Source::Endpoint(transport) = &self.source else {
            return Ok(());
        };
        let is_sent = self.early.lock().iter().any(|early| early.asks(prompt));
        if self.budget.limits_spending() || is_sent || self.is_on_tape(prompt) {
            return Ok(());
        }
        self.abandon_early()?;
        let dialect = self.dialect.lock().clone();
        let early = Early::send(transport, prompt, dialect, self.time_limit()?)?;
        *self.early.lock() = Some(early);
        Ok(())
    }

    /// Journals an early request whose answer nobody asked for, since it is billed all the same.
    pub fn abandon_early(&self) -> Result<()> {
        let Some(early) = self.early.lock().take() else {
            return Ok(());
        };
        let Attempt { outcome, took } = early.ended().unwrap_or_else(|| Attempt {
            outcome: Err(Fault::new(Class::Timeout, "abandoned")),
            took: Duration::ZERO,
        });
        self.journal.record(Event::Requested(Request {
            class: "unused".to_owned(),
            ..self.row(&early.prompt(), early.dialect.reply_tokens, &outcome, took)
        }))
    }

    fn is_on_tape(&self, prompt: &Prompt) -> bool {
        let first = take_name(&tape::hash(prompt), 1);
        (self.tapes.session.iter()).any(|dir| dir.join(&first).exists())
    }

    fn next_take_name(&self, prompt: &Prompt) -> String {
        let hash = tape::hash(prompt);
        let mut asked = self.asked.lock();
        let times = asked.entry(hash.clone()).or_default();
        *times += 1;
        take_name(&hash, *times)
    }

    /// Counts the recorded tokens, so that a budget ends the rerun where it ended the original.
    fn replay(&self, dir: &Utf8Path, name: &str, prompt: &Prompt) -> Result<Take> {
        let wanted = self.dialect.lock().reply_tokens;
        self.reply_room(prompt, wanted)?;
        let take = Take::load(dir, name)?.ok_or_else(|| {
            let purpose = prompt.purpose;
            Error::writer(format!("{dir} holds no reply to this `{purpose}` prompt"))
                .hint("replay on the same commit with the same settings, or record again")
        })?;
        self.journal.record(Event::Requested(Request {
            class: "replayed".to_owned(),
            seconds: 0.0,
            ..take.request.clone()
        }))?;
        Ok(take)
    }

    fn request(&self, transport: &Transport, prompt: &Prompt) -> Result<Take> {
        let mut failures = 0;
        let mut longest = self.reply_limit;
        loop {
            let (Attempt { outcome, took }, dialect, limit) =
                self.attempt(transport, prompt, longest)?;
            let row = self.row(prompt, limit, &outcome, took);
            self.journal.record(Event::Requested(row.clone()))?;
            let fault = match outcome {
                Ok(completion) => {
                    self.warn_of_truncation(prompt, &completion)?;
                    if filled_the_context(prompt, &completion) {
                        return Ok(Take::new(prompt, Reply::ContextFull, row));
                    }
                    match completion.fault() {
                        Some(fault) => fault,
                        None if dialect.tools && completion.imitates(prompt.tools) => Fault::new(
                            Class::RefusedParameter(Parameter::Tools),
                            "it wrote a call as text",
                        ),
                        None if self.is_mute(&completion) => {
                            Fault::new(Class::Declined, "its replies are empty")
                        }
                        None => {
                            let reply = completion.into_reply();
                            self.warn_of_cut(&reply)?;
                            return Ok(Take::new(prompt, reply, row));
                        }
                    }
                }
                Err(fault) => fault,
            };
            match fault.class {
                Class::RefusedParameter(refused) if self.adapt(&dialect, refused)? => {}
                // Servers without tools refuse them in all manner of words.
                Class::BadRequest
                    if !prompt.tools.is_empty() && self.adapt(&dialect, Parameter::Tools)? => {}
                // Many servers count the reply limit as part of the request.
                Class::ContextFull if limit > self.reply_share => longest = self.reply_share,
                Class::ContextFull => return Ok(Take::new(prompt, Reply::ContextFull, row)),
                Class::LimitUsedUp => {
                    // If a budget set the limit, it is the budget that has run out.
                    self.reply_room(prompt, limit)?;
                    return Err(self.used_up(fault, limit).into_error(&transport.address, 1));
                }
                _ => {
                    failures += 1;
                    self.back_off(transport, fault, failures)?;
                }
            }
        }
    }

    /// One empty reply is a slip. Several in a row say nothing about the code.
    fn is_mute(&self, completion: &Completion) -> bool {
        let mut empty_replies = self.empty_replies.lock();
        *empty_replies = if completion.is_empty() {
            *empty_replies + 1
        } else {
            0
        };
        *empty_replies >= MOST_EMPTY_REPLIES
    }

    /// Also gives the dialect and the reply limit that it was sent with.
    fn attempt(
        &self,
        transport: &Transport,
        prompt: &Prompt,
        longest: u64,
    ) -> Result<(Attempt, Dialect, u64)> {
        let early = self.early.lock().take_if(|early| early.asks(prompt));
        if let Some(early) = early {
            let limit = early.dialect.reply_tokens;
            return Ok((early.wait()?, early.dialect, limit));
        }
        let dialect = self.dialect.lock().clone();
        let limit = self.reply_room(prompt, dialect.reply_tokens.min(longest))?;
        let body = dialect.body(prompt, limit);
        Ok((
            transport.attempt(dialect.api, &body, self.time_limit()?)?,
            dialect,
            limit,
        ))
    }

    fn used_up(&self, fault: Fault, limit: u64) -> Fault {
        let cause = match limit < self.reply_limit {
            true => ", lowered to suit the server or a budget",
            false => "",
        };
        let detail = format!("the limit was {limit} tokens{cause}; {fault}");
        Fault { detail, ..fault }
    }

    fn time_limit(&self) -> Result<Duration> {
        let left = self.budget.time_left(self.journal.seconds())?;
        Ok(left.min(self.request_timeout))
    }

    fn reply_room(&self, prompt: &Prompt, wanted: u64) -> Result<u64> {
        let tokens = prompt.tokens();
        (self.journal).read(|summary| self.budget.reply_room(&summary.usage, tokens, wanted))
    }

    fn row(
        &self,
        prompt: &Prompt,
        limit: u64,
        outcome: &Result<Completion, Fault>,
        time: Duration,
    ) -> Request {
        let (class, prompt_tokens, completion_tokens, estimated) = match outcome {
            Ok(reply) => (
                reply.class(),
                reply.prompt_tokens.unwrap_or_else(|| prompt.tokens()),
                reply
                    .completion_tokens
                    .unwrap_or_else(|| reply.estimated_tokens(limit)),
                reply.lacks_usage(),
            ),
            Err(Fault { class, .. }) if class.may_be_billed() => {
                let written = if *class == Class::LimitUsedUp {
                    limit
                } else {
                    0
                };
                (class.name(), prompt.tokens(), written, true)
            }
            Err(Fault { class, .. }) => (class.name(), 0, 0, false),
        };
        Request {
            purpose: prompt.purpose.to_owned(),
            class: class.to_owned(),
            prompt_tokens,
            completion_tokens,
            estimated,
            cost: self.budget.cost(prompt_tokens, completion_tokens),
            seconds: time.as_secs_f64(),
        }
    }

    /// Whether the next request will differ from the one that was `sent`.
    fn adapt(&self, sent: &Dialect, refused: Parameter) -> Result<bool> {
        let mut dialect = self.dialect.lock();
        if *dialect == *sent
            && let Some(change) = dialect.adapt(refused)
        {
            self.journal.notice(change)?;
        }
        Ok(*dialect != *sent)
    }

    /// Waits before the next attempt, or fails if there should be none.
    fn back_off(&self, transport: &Transport, mut fault: Fault, failures: u32) -> Result<()> {
        self.budget.time_left(self.journal.seconds())?;
        if failures >= fault.class.attempts() {
            return Err(fault.into_error(&transport.address, failures));
        }
        let doubled = FIRST_WAIT * 2_u32.pow(failures - 1);
        let jittered = doubled.mul_f64(0.75 + fastrand::f64() / 2.0);
        let wait = fault.retry_after.unwrap_or_default().max(jittered);
        let seconds = wait.as_secs();
        if wait > LONGEST_WAIT {
            fault.detail = format!("it asks for a wait of {seconds} s; {}", fault.detail);
            return Err(fault.into_error(&transport.address, failures));
        }
        (self.budget).time_left(self.journal.seconds() + wait.as_secs_f64())?;
        if seconds >= 2 {
            let why = fault.class.name().replace('_', " ");
            (self.journal).notice(format!("{why}: asking the model again in {seconds} s"))?;
        }
        transport.sleep(wait)
    }

    fn warn_of_cut(&self, reply: &Reply) -> Result<()> {
        let mut result = Ok(());
        if matches!(reply, Reply::CutOff(_)) {
            self.cut_warning.call_once(|| {
                let words = "a reply was cut off at its limit; if that recurs, raise reply_tokens";
                result = self.journal.warn(words.to_owned());
            });
        }
        result
    }

    /// Ollama drops the start of a prompt that is too long, and says nothing.
    fn warn_of_truncation(&self, prompt: &Prompt, completion: &Completion) -> Result<()> {
        let sent = prompt.tokens();
        let mut result = Ok(());
        if let Some(read) = completion.prompt_tokens
            && sent > 1000
            && (read < sent / 2 || filled_the_context(prompt, completion))
        {
            self.truncation_warning.call_once(|| {
                result = self.journal.warn(format!(
                    "the server counted {read} tokens in a prompt of about {sent}, so it may have \
                     truncated it; raise its context size (OLLAMA_CONTEXT_LENGTH for Ollama), or \
                     lower context_tokens"
                ));
            });
        }
        result
    }
}

/// Whether the server counted far fewer tokens than were sent, and just as many as a context holds.
/// A low count alone may come from a cache, or from a proxy that makes it up.
fn filled_the_context(prompt: &Prompt, completion: &Completion) -> bool {
    completion.prompt_tokens.is_some_and(|read| {
        let mut sizes = (10..20).map(|bits| 1_u64 << bits);
        read * 3 < prompt.tokens() * 2 && sizes.any(|size| size.abs_diff(read) <= 8)
    })
}

fn take_name(hash: &str, times: u32) -> String {
    format!("{hash}-{times}.json")
}
