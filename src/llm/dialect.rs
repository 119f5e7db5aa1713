//! The form of request that this server accepts, learnt from its refusals.

use serde_json::{Value, json};

use super::Prompt;
use super::address::Api;
use super::fault::{Parameter, SMALLEST_LIMIT};
use crate::settings::{Effort, Settings};

#[derive(Debug, Clone, PartialEq)]
pub struct Dialect {
    model: String,
    pub api: Api,
    /// Reasoning models take only `max_completion_tokens`; many local servers ignore it.
    modern_limit: bool,
    limit_renamed: bool,
    temperature: Option<f64>,
    effort: Option<Effort>,
    system_role: bool,
    pub tools: bool,
    pub reply_tokens: u64,
}

impl Dialect {
    pub fn new(settings: &Settings, first_party: bool) -> Self {
        Self {
            model: settings.model.clone().unwrap_or_default(),
            api: Api::Chat,
            modern_limit: first_party,
            limit_renamed: false,
            temperature: settings.temperature,
            effort: settings.reasoning_effort,
            system_role: true,
            tools: true,
            reply_tokens: settings.reply_limit().into(),
        }
    }

    pub fn body(&self, prompt: &Prompt, reply_tokens: u64) -> Value {
        let message = |role, content: &str| json!({"role": role, "content": content});
        let mut messages = match (prompt.system, self.system_role) {
            ("", _) => vec![message("user", prompt.user)],
            (system, true) => vec![message("system", system), message("user", prompt.user)],
            (system, false) => vec![message("user", &format!("{system}\n\n{}", prompt.user))],
        };
        let tools = if self.tools { prompt.tools } else { &[] };
        if !tools.is_empty() {
            messages.extend(prompt.steps.iter().flat_map(|step| step.messages(self.api)));
        }
        let mut body = match self.api {
            Api::Chat => json!({"model": self.model, "messages": messages}),
            // Unlike a chat completion, a response is kept by the server unless it is told not to.
            Api::Responses => json!({"model": self.model, "input": messages, "store": false}),
        };
        body[self.limit_name()] = reply_tokens.into();
        if !tools.is_empty() {
            body["tools"] = tools.iter().map(|it| it.declaration(self.api)).collect();
            if prompt.must_answer {
                body["tool_choice"] = "none".into();
            }
        }
        if let Some(temperature) = self.temperature {
            body["temperature"] = temperature.into();
        }
        match (self.effort, self.api) {
            (Some(effort), Api::Chat) => body["reasoning_effort"] = json!(effort),
            (Some(effort), Api::Responses) => body["reasoning"] = json!({"effort": effort}),
            (None, _) => {}
        }
        body
    }

    /// Changes the form so as to avoid a refusal, and says how; `None` if that was tried already.
    pub fn adapt(&mut self, refused: Parameter) -> Option<String> {
        match refused {
            Parameter::Api if self.api == Api::Chat => {
                self.api = Api::Responses;
                Some("the model has no chat completions: using the Responses API".to_owned())
            }
            Parameter::LimitName if self.api == Api::Chat && !self.limit_renamed => {
                self.limit_renamed = true;
                self.modern_limit = !self.modern_limit;
                Some(format!("the model wants {}", self.limit_name()))
            }
            Parameter::LimitSize if self.reply_tokens > SMALLEST_LIMIT => {
                // Models' own limits lie just above 16,000, 8,000, 4,000 and so on.
                let doublings = ((self.reply_tokens - 1) / SMALLEST_LIMIT).ilog2();
                self.reply_tokens = SMALLEST_LIMIT << doublings;
                let tokens = self.reply_tokens;
                Some(format!(
                    "the model wants shorter replies: trying {tokens} tokens"
                ))
            }
            Parameter::LimitCost(tokens) if tokens < self.reply_tokens => {
                self.reply_tokens = tokens;
                Some(format!(
                    "credit is low: replies are limited to {tokens} tokens"
                ))
            }
            Parameter::Temperature if self.temperature.take().is_some() => {
                Some("the model takes no temperature: leaving it out".to_owned())
            }
            Parameter::Effort if self.effort.take().is_some() => {
                Some("the model does not take this reasoning_effort: leaving it out".to_owned())
            }
            Parameter::SystemRole if std::mem::take(&mut self.system_role) => {
                Some("the model takes no system message: joining it to the prompt".to_owned())
            }
            Parameter::Tools if std::mem::take(&mut self.tools) => {
                Some("the model cannot call tools: asking without them".to_owned())
            }
            _ => None,
        }
    }

    fn limit_name(&self) -> &'static str {
        match (self.api, self.modern_limit) {
            (Api::Responses, _) => "max_output_tokens",
            (Api::Chat, true) => "max_completion_tokens",
            (Api::Chat, false) => "max_tokens",
        }
    }
}
