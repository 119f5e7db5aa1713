//! Reads a reply of the Responses API, as the chat completion that says the same.

use serde_json::{Value, json};

use super::fault::{Class, Fault};

pub fn as_chat_completion(response: &Value) -> Result<Value, Fault> {
    if let Some(fault) = Fault::inside(response) {
        return Err(fault);
    }
    let reason = response["incomplete_details"]["reason"].as_str();
    let finish = match (response["status"].as_str(), reason) {
        (Some("incomplete"), Some("content_filter")) => "content_filter",
        (Some("incomplete"), _) => "length",
        (Some("completed") | None, _) if response["output"].is_array() => "stop",
        _ => {
            return Err(Fault::new(
                Class::BrokenReply,
                format!("no output in {response}"),
            ));
        }
    };
    let joined = |kind: &str, field: &str| -> String {
        items(&response["output"])
            .filter(|item| item["type"] == "message" && item["phase"] != "commentary")
            .flat_map(|message| items(&message["content"]))
            .filter(|part| part["type"] == kind)
            .filter_map(|part| part[field].as_str())
            .collect()
    };
    let calls = items(&response["output"]).filter(|item| item["type"] == "function_call");
    let calls = calls.map(|call| {
        let function = json!({"name": call["name"], "arguments": call["arguments"]});
        json!({"id": call["call_id"], "type": "function", "function": function})
    });
    let message = json!({
        "tool_calls": calls.collect::<Value>(),
        "content": joined("output_text", "text"),
        "refusal": joined("refusal", "refusal"),
    });
    let usage = &response["usage"];
    Ok(json!({
        "choices": [{"message": message, "finish_reason": finish}],
        "usage": {
            "prompt_tokens": usage["input_tokens"],
            "completion_tokens": usage["output_tokens"],
            "completion_tokens_details": usage["output_tokens_details"],
        },
    }))
}

fn items(list: &Value) -> impl Iterator<Item = &Value> {
    list.as_array().into_iter().flatten()
}
