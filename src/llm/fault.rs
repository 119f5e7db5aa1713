//! The ways in which a request fails, told apart across servers, and what each deserves.

use std::time::Duration;

use reqwest::header::HeaderMap;
use serde_json::Value;

use super::address::{Address, REACH_HINT};
use super::delay;
use crate::error::Error;

const LONGEST_DETAIL: usize = 400;
/// No server talks the reply limit down further than this.
pub const SMALLEST_LIMIT: u64 = 1000;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Class {
    Connection,
    Timeout,
    /// The reply died midway, or was not a chat completion.
    BrokenReply,
    RateLimited,
    ServerError,
    RefusedParameter(Parameter),
    ContextFull,
    /// The reply limit was reached before an answer, as when reasoning takes it all.
    LimitUsedUp,
    /// The model, or a filter before it, would not answer.
    Declined,
    Unauthorized,
    NoCredit,
    NotFound,
    BadRequest,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Parameter {
    /// The model has no chat completions.
    Api,
    LimitName,
    LimitSize,
    /// The credit pays for a reply of only so many tokens.
    LimitCost(u64),
    Temperature,
    Effort,
    SystemRole,
    Tools,
}

#[derive(Debug, Clone, thiserror::Error)]
#[error("{detail}")]
pub struct Fault {
    pub class: Class,
    pub detail: String,
    pub retry_after: Option<Duration>,
}

impl Class {
    /// As the journal counts it.
    pub fn name(self) -> &'static str {
        match self {
            Self::Connection => "connection",
            Self::Timeout => "timeout",
            Self::BrokenReply => "broken_reply",
            Self::RateLimited => "rate_limited",
            Self::ServerError => "server_error",
            Self::RefusedParameter(_) => "refused_parameter",
            Self::ContextFull => "context_full",
            Self::LimitUsedUp => "limit_used_up",
            Self::Declined => "declined",
            Self::Unauthorized => "unauthorized",
            Self::NoCredit => "no_credit",
            Self::NotFound => "not_found",
            Self::BadRequest => "bad_request",
        }
    }

    /// How many attempts a prompt gets when they end this way.
    pub fn attempts(self) -> u32 {
        match self {
            Self::RateLimited => 6,
            Self::ServerError => 5,
            Self::Connection | Self::BrokenReply => 3,
            Self::Timeout => 2,
            _ => 1,
        }
    }

    /// The model may have read the prompt, so the provider may charge for it.
    pub fn may_be_billed(self) -> bool {
        matches!(self, Self::Timeout | Self::BrokenReply | Self::LimitUsedUp)
    }
}

impl Fault {
    pub fn new(class: Class, detail: impl Into<String>) -> Self {
        Self {
            class,
            detail: detail.into(),
            retry_after: None,
        }
    }

    /// A failure that has no status.
    pub fn of_transport(class: Class, error: &reqwest::Error) -> Self {
        let mut cause: &dyn std::error::Error = error;
        while let Some(deeper) = cause.source() {
            cause = deeper;
        }
        Self::new(class, cause.to_string())
    }

    pub fn of_status(status: u16, headers: &HeaderMap, body: &str) -> Self {
        let document = serde_json::from_str(body).unwrap_or(Value::Null);
        let message = message_in(&document).unwrap_or(body);
        Self {
            class: classify(status, &body.to_lowercase()),
            detail: format!("HTTP {status}: {}", message.trim()),
            retry_after: delay::retry_after(headers).or_else(|| delay::named_in(body)),
        }
    }

    /// OpenRouter reports a failure during generation inside a 200.
    pub fn inside(document: &Value) -> Option<Self> {
        let errors = [&document["error"], &document["choices"][0]["error"]];
        let error = errors.into_iter().find(|error| !error.is_null())?;
        let status = error["code"].as_u64().and_then(|code| code.try_into().ok());
        let status = status.filter(|status| (400..600).contains(status));
        Some(Self::of_status(
            status.unwrap_or(502),
            &HeaderMap::new(),
            &error.to_string(),
        ))
    }

    /// The error that ends the writer.
    pub fn into_error(self, address: &Address, attempts: u32) -> Error {
        let (what, hint) = match self.class {
            Class::Connection => ("cannot be reached", REACH_HINT.to_owned()),
            Class::Timeout => (
                "did not answer in time",
                "raise request_timeout, or choose a faster model".to_owned(),
            ),
            Class::BrokenReply | Class::NotFound if !address.has_version() => (
                "has no chat completions there",
                format!("most servers need /v1: try --base-url {address}/v1"),
            ),
            Class::BrokenReply => (
                "sent a broken reply",
                "check the server's log, and any proxy in front of it".to_owned(),
            ),
            Class::RateLimited => ("is rate limited", "run `tw-loop resume` later".to_owned()),
            Class::ServerError => (
                "keeps failing",
                "check the server, then run `tw-loop resume`".to_owned(),
            ),
            Class::LimitUsedUp => (
                "used up reply_tokens before it answered",
                "raise reply_tokens or lower reasoning_effort, then run `tw-loop resume`"
                    .to_owned(),
            ),
            Class::Declined => (
                "declined to answer",
                "choose another model, or add the file to `exclude`".to_owned(),
            ),
            Class::Unauthorized => (
                "refused the key",
                format!("set {} to a key for this address", address.key_variable),
            ),
            Class::NoCredit | Class::RefusedParameter(Parameter::LimitCost(_)) => (
                "has no credit left",
                "add credit, then run `tw-loop resume`".to_owned(),
            ),
            Class::NotFound => ("was not found", "check --model and --base-url".to_owned()),
            Class::RefusedParameter(_) | Class::ContextFull | Class::BadRequest => (
                "refused the request",
                "check --model, --base-url and reply_tokens".to_owned(),
            ),
        };
        let tries = match attempts {
            0 | 1 => String::new(),
            _ => format!(" ({attempts} attempts)"),
        };
        // Redacted before it is cut, so that no half of a key is left.
        let detail = address.redact(&self.detail);
        let words = detail.split(|c: char| c.is_whitespace() || c.is_control());
        let detail = itertools::join(words.filter(|word| !word.is_empty()), " ");
        let detail = &detail[..detail.floor_char_boundary(LONGEST_DETAIL)];
        Error::writer(format!("the model at {address} {what}{tries}: {detail}")).hint(hint)
    }
}

/// Gemini wraps its error in an array; vLLM and LM Studio may leave out a level.
fn message_in(document: &Value) -> Option<&str> {
    [
        "/error/message",
        "/0/error/message",
        "/message",
        "/error",
        "/detail",
    ]
    .iter()
    .find_map(|pointer| document.pointer(pointer)?.as_str())
}

fn classify(status: u16, body: &str) -> Class {
    let says = |phrases: &[&str]| phrases.iter().any(|phrase| body.contains(phrase));
    let names_limit = says(&[
        "max_tokens",
        "max_completion_tokens",
        "max_output_tokens",
        "maxoutputtokens",
    ]);
    let context_full = says(&[
        "context_length",
        "context length",
        "context size",
        "context window",
        "context limit",
        "tokens + `max_new_tokens`",
        "prompt is too long",
        "input token count",
        "maximum model length",
    ]);
    let declined = says(&[
        "content_filter",
        "content_policy",
        "bio_policy",
        "policy_violation",
        "usage policy",
        "input was flagged",
    ]);
    let has_no_chat = says(&[
        "v1/responses",
        "responses api",
        "not a chat model",
        "unsupported_api_for_model",
        "chatcompletion operation does not work",
    ]);
    let has_no_tools = says(&[
        "tools",
        "tool use",
        "tool choice",
        "tool_choice",
        "tool call",
        "function calling",
    ]);
    let refused = Class::RefusedParameter;
    match status {
        _ if says(&["output limit was reached"]) => Class::LimitUsedUp,
        400 | 403 | 502 if declined => Class::Declined,
        401 | 403 => Class::Unauthorized,
        402 => affordable(body).map_or(Class::NoCredit, |tokens| {
            refused(Parameter::LimitCost(tokens))
        }),
        _ if says(&["insufficient_quota", "credit balance"]) => Class::NoCredit,
        400 | 404 | 405 if has_no_chat => refused(Parameter::Api),
        400 | 404 | 422 | 500 | 501 if has_no_tools && !context_full => refused(Parameter::Tools),
        404 | 405 => Class::NotFound,
        408 => Class::Timeout,
        413 => Class::ContextFull,
        // It is over a whole minute's allowance, so no wait would help.
        429 if says(&["request too large"]) => Class::ContextFull,
        429 => Class::RateLimited,
        _ if names_limit && says(&["too large", "at most", "less than", "maximum allowed"]) => {
            refused(Parameter::LimitSize)
        }
        _ if context_full => Class::ContextFull,
        409 | 500.. => Class::ServerError,
        _ if names_limit && says(&["range", "exceed", "maximum", "<=", "between"]) => {
            refused(Parameter::LimitSize)
        }
        _ if names_limit => refused(Parameter::LimitName),
        _ if says(&["temperature"]) => refused(Parameter::Temperature),
        _ if says(&["effort", "support thinking"]) => refused(Parameter::Effort),
        _ if says(&["system role", "'system'", "developer instruction"]) => {
            refused(Parameter::SystemRole)
        }
        _ if says(&["api key", "api_key"]) => Class::Unauthorized,
        _ => Class::BadRequest,
    }
}

/// The reply tokens that the credit still pays for, if they are enough for an answer.
fn affordable(body: &str) -> Option<u64> {
    let (_, rest) = body.split_once("can only afford ")?;
    let digits = rest.split(|c: char| !c.is_ascii_digit()).next()?;
    digits
        .parse()
        .ok()
        .filter(|tokens| *tokens >= SMALLEST_LIMIT)
}
