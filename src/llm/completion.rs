//! Reads a chat completion leniently: only the message is required.

use std::sync::LazyLock;

use regex::Regex;
use serde_json::Value;

use super::fault::{Class, Fault};
use super::text::{code_blocks, estimate_tokens, without_reasoning};
use super::{Calls, Reply, Tool};
use crate::pattern::pattern;

/// No model reads or writes this many tokens at once; it keeps sums from overflowing.
const IMPLAUSIBLE_TOKENS: u64 = 1 << 32;
/// A cut-off answer of fewer tokens than this has hardly begun.
const SHORT_ANSWER: usize = 500;

/// The stock sentence of a model that declines, where the server does not mark it.
static STOCK_REFUSAL: LazyLock<Regex> = LazyLock::new(|| {
    pattern(
        r"(?i)^\s*((I.m |I am )?sorry,? (but )?)?I (can.?t|cannot|won.t) (help|assist|comply) with (that|this)( request)?\.?\s*$",
    )
});

pub struct Completion {
    answer: String,
    calls: Option<Calls>,
    cut_off: bool,
    /// Why the model would not answer.
    refusal: Option<String>,
    reasoned: bool,
    /// As the server counted them.
    pub prompt_tokens: Option<u64>,
    pub completion_tokens: Option<u64>,
    /// Our own count of all that was sent back, reasoning included.
    seen_tokens: u64,
}

impl Completion {
    pub fn read(document: &Value) -> Result<Self, Fault> {
        if let Some(fault) = Fault::inside(document) {
            return Err(fault);
        }
        let choice = &document["choices"][0];
        let message = &choice["message"];
        let finish = choice["finish_reason"]
            .as_str()
            .unwrap_or_default()
            .to_lowercase();
        if finish == "error" || (!message.is_object() && finish.is_empty()) {
            let detail = format!("no message in {document}");
            return Err(Fault::new(Class::BrokenReply, detail));
        }
        let content = match &message["content"] {
            Value::Array(parts) => parts.iter().filter_map(text_part).collect(),
            other => other.as_str().unwrap_or_default().to_owned(),
        };
        let reasoning = ["reasoning_content", "reasoning"]
            .iter()
            .find_map(|field| message[field].as_str())
            .unwrap_or_default();
        let answer = without_reasoning(&content);
        // Some servers send zeros in place of no usage.
        let count = |field: &str| {
            let count = document["usage"][field].as_u64();
            count.filter(|count| (1..IMPLAUSIBLE_TOKENS).contains(count))
        };
        let prompt_tokens = count("prompt_tokens");
        // Gemini counts its thinking in the total alone.
        let beyond_prompt = (count("total_tokens").zip(prompt_tokens))
            .and_then(|(total, prompt)| total.checked_sub(prompt));
        let reasoned_unseen = beyond_prompt > count("completion_tokens")
            || document["usage"]["completion_tokens_details"]["reasoning_tokens"].as_u64()
                > Some(0);
        let filters = ["content_filter", "refusal", "safety", "recitation"];
        let is_filtered = filters.iter().any(|name| finish.starts_with(name));
        let refusal = (message["refusal"]
            .as_str()
            .filter(|words| !words.is_empty()))
        .or(is_filtered.then_some(&finish))
        .or(STOCK_REFUSAL.is_match(answer).then_some(answer));
        let cut_off = matches!(&*finish, "length" | "max_tokens");
        let calls = Calls::read(message).filter(|_| !cut_off);
        let seen = estimate_tokens(&content) + estimate_tokens(reasoning);
        Ok(Self {
            answer: answer.to_owned(),
            cut_off,
            refusal: refusal.map(str::to_owned),
            reasoned: !reasoning.is_empty() || answer.len() < content.len() || reasoned_unseen,
            prompt_tokens,
            completion_tokens: count("completion_tokens").max(beyond_prompt),
            seen_tokens: calls.as_ref().map_or(seen, Calls::tokens) as u64,
            calls,
        })
    }

    /// Reasoning may be hidden, but a reply that gave nothing else has taken its whole `limit`.
    pub fn estimated_tokens(&self, limit: u64) -> u64 {
        match self.fault() {
            Some(fault) if fault.class == Class::LimitUsedUp => limit,
            _ => self.seen_tokens,
        }
    }

    pub fn is_empty(&self) -> bool {
        self.calls.is_none() && self.answer.trim().is_empty()
    }

    pub fn imitates(&self, tools: &[Tool]) -> bool {
        self.calls.is_none() && tools.iter().any(|tool| tool.is_imitated_in(&self.answer))
    }

    pub fn lacks_usage(&self) -> bool {
        self.prompt_tokens.is_none() || self.completion_tokens.is_none()
    }

    /// Why there is no answer in it, if that is the fault of the model and not of the code.
    pub fn fault(&self) -> Option<Fault> {
        if let Some(words) = &self.refusal {
            return Some(Fault::new(Class::Declined, words));
        }
        let only_reasoned = match estimate_tokens(&self.answer) < SHORT_ANSWER {
            true => self.reasoned || self.answer.trim().is_empty(),
            // Where the chat template opens the tag, unfinished reasoning looks like prose.
            false => code_blocks(&self.answer).is_empty(),
        };
        (self.cut_off && only_reasoned)
            .then(|| Fault::new(Class::LimitUsedUp, "it was still reasoning"))
    }

    /// The most notable thing about the reply, as the journal counts it.
    pub fn class(&self) -> &'static str {
        if let Some(fault) = self.fault() {
            fault.class.name()
        } else if self.cut_off {
            "cut_off"
        } else if self.calls.is_some() {
            "tool_calls"
        } else if self.is_empty() {
            "empty"
        } else if code_blocks(&self.answer).is_empty() {
            "prose_only"
        } else if self.lacks_usage() {
            "missing_usage"
        } else if self.reasoned {
            "reasoning"
        } else {
            "ok"
        }
    }

    pub fn into_reply(self) -> Reply {
        match self.calls {
            Some(calls) => Reply::Calls(calls),
            None if self.cut_off => Reply::CutOff(self.answer),
            None => Reply::Text(self.answer),
        }
    }
}

fn text_part(part: &Value) -> Option<&str> {
    let is_text = part["type"].as_str().is_none_or(|kind| kind == "text");
    part["text"].as_str().filter(|_| is_text)
}
