//! Tools that a model may call, its calls, and their form in each API.

use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use super::address::Api;
use super::text::estimate_tokens;

/// A function whose arguments are all text.
pub struct Tool {
    pub name: &'static str,
    pub description: &'static str,
    pub required: &'static [&'static str],
    pub optional: &'static [&'static str],
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Call {
    pub id: String,
    pub name: String,
    /// JSON, as the model wrote it.
    pub arguments: String,
}

/// A reply that asks for tools.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Calls {
    pub calls: Vec<Call>,
    /// As it came: some servers want their signed reasoning back.
    message: Value,
}

/// The calls of one reply, and what each gave.
pub struct Step {
    pub asked: Calls,
    pub results: Vec<String>,
}

impl Tool {
    pub(super) fn declaration(&self, api: Api) -> Value {
        let names = self.required.iter().chain(self.optional);
        let properties: Value = names
            .map(|name| (*name, json!({"type": "string"})))
            .collect();
        let mut function = json!({
            "name": self.name,
            "description": self.description,
            "parameters": {"type": "object", "properties": properties, "required": self.required},
        });
        match api {
            Api::Chat => json!({"type": "function", "function": function}),
            Api::Responses => {
                function["type"] = "function".into();
                // There, unlike in a chat, the default would make every argument required.
                function["strict"] = false.into();
                function
            }
        }
    }

    pub fn tokens(&self) -> usize {
        estimate_tokens(&self.declaration(Api::Chat).to_string())
    }

    /// Whether `text` is a call of it that the server did not know for one.
    pub(super) fn is_imitated_in(&self, text: &str) -> bool {
        let text: String = text.split_whitespace().collect();
        let opening = |key: &str| format!("{{\"name\":\"{}\",\"{key}\":", self.name);
        text.contains(&opening("arguments")) || text.contains(&opening("parameters"))
    }
}

impl Calls {
    /// `None` if the chat message calls nothing.
    pub(super) fn read(message: &Value) -> Option<Self> {
        let mut message = message.clone();
        let mut calls = vec![];
        let listed = message.get_mut("tool_calls")?.as_array_mut()?;
        for (index, call) in listed.iter_mut().enumerate() {
            let name = call["function"]["name"].as_str()?.to_owned();
            let arguments = match &call["function"]["arguments"] {
                Value::String(text) => text.clone(),
                other => other.to_string(),
            };
            let id = call["id"].as_str().filter(|id| !id.is_empty());
            let id = id.map_or_else(|| format!("call_{index}"), str::to_owned);
            call["id"] = id.clone().into();
            call["function"]["arguments"] = arguments.clone().into();
            calls.push(Call {
                id,
                name,
                arguments,
            });
        }
        message["role"] = "assistant".into();
        (message.as_object_mut()?).retain(|key, value| key == "content" || !value.is_null());
        (!calls.is_empty()).then_some(Self { calls, message })
    }

    pub fn tokens(&self) -> usize {
        estimate_tokens(&self.message.to_string())
    }
}

impl Step {
    pub(super) fn messages(&self, api: Api) -> Vec<Value> {
        let answered = self.asked.calls.iter().zip(&self.results);
        match api {
            Api::Chat => std::iter::once(self.asked.message.clone())
                .chain(answered.map(|(call, result)| {
                    json!({"role": "tool", "tool_call_id": call.id, "content": result})
                }))
                .collect(),
            Api::Responses => answered
                .flat_map(|(Call { id, name, arguments }, result)| {
                    [
                        json!({"type": "function_call", "call_id": id, "name": name, "arguments": arguments}),
                        json!({"type": "function_call_output", "call_id": id, "output": result}),
                    ]
                })
                .collect(),
        }
    }

    pub(super) fn tokens(&self) -> usize {
        let results = self.results.iter().map(|result| estimate_tokens(result));
        self.asked.tokens() + results.sum::<usize>()
    }
}
