//! Reads a chat completion leniently: only the message is required.

use serde_json::Value;

use super::Reply;
use super::fault::{Class, Fault};
use super::text::{code_blocks, estimate_tokens, without_reasoning};

/// No model reads or writes this many tokens at once; it keeps sums from overflowing.
const IMPLAUSIBLE_TOKENS: u64 = 1 << 32;

pub struct Completion {
    answer: String,
    cut_off: bool,
    reasoned: bool,
    /// As the server counted them.
    pub prompt_tokens: Option<u64>,
    pub completion_tokens: Option<u64>,
    /// Our own count of all that was written, reasoning included.
    pub estimated_tokens: u64,
}

impl Completion {
    pub fn read(document: &Value) -> Result<Self, Fault> {
        if let Some(fault) = Fault::inside(document) {
            return Err(fault);
        }
        let choice = &document["choices"][0];
        let message = &choice["message"];
        let finish = choice["finish_reason"].as_str().unwrap_or_default();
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
        Ok(Self {
            answer: answer.to_owned(),
            cut_off: matches!(&*finish.to_lowercase(), "length" | "max_tokens"),
            reasoned: !reasoning.is_empty() || answer.len() < content.len(),
            prompt_tokens,
            completion_tokens: count("completion_tokens").max(beyond_prompt),
            estimated_tokens: (estimate_tokens(&content) + estimate_tokens(reasoning)) as u64,
        })
    }

    pub fn lacks_usage(&self) -> bool {
        self.prompt_tokens.is_none() || self.completion_tokens.is_none()
    }

    /// The most notable thing about the reply, as the journal counts it.
    pub fn class(&self) -> &'static str {
        if self.cut_off {
            "cut_off"
        } else if self.answer.trim().is_empty() {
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
        match self.cut_off {
            true => Reply::CutOff(self.answer),
            false => Reply::Text(self.answer),
        }
    }
}

fn text_part(part: &Value) -> Option<&str> {
    let is_text = part["type"].as_str().is_none_or(|kind| kind == "text");
    part["text"].as_str().filter(|_| is_text)
}
