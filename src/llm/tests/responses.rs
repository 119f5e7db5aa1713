//! Models that have only the Responses API.

use super::*;
use crate::settings::Effort;

const NO_CHAT: &str =
    "This model is only supported in v1/responses and not in v1/chat/completions.";

/// Chat completions get `no_chat`, and the Responses API gives `response`.
fn scene_of(no_chat: ResponseTemplate, response: Value) -> Scene {
    let scene = Scene::new([no_chat]);
    let mock =
        Mock::given(path_regex("^/(v1|openai)/responses$")).respond_with(status(200, response));
    scene.runtime.block_on(mock.mount(&scene.server));
    scene
}

fn message(phase: &str, text: &str) -> Value {
    json!({"type": "message", "phase": phase, "content": [{"type": "output_text", "text": text}]})
}

fn completed() -> Value {
    let thought =
        json!({"type": "reasoning", "content": [{"type": "reasoning_text", "text": "hm"}]});
    json!({
        "status": "completed",
        "error": null,
        "output": [thought, message("commentary", "First a draft."), message("final_answer", CODE)],
        "usage": {"input_tokens": 100, "output_tokens": 70, "output_tokens_details": {"reasoning_tokens": 20}},
    })
}

#[test]
fn the_api_is_changed_once_and_kept() {
    let mut scene = scene_of(refusal(404, NO_CHAT), completed());
    scene.settings.reasoning_effort = Some(Effort::Low);
    let client = scene.client().unwrap();
    assert_eq!(client.ask(&PROMPT).ok(), text(CODE).ok());
    client.ask_early(&PROMPT).unwrap();
    assert_eq!(client.ask(&PROMPT).ok(), text(CODE).ok());
    let received = scene.received();
    assert_eq!(
        Vec::from_iter(received.iter().map(|request| request.url.path())),
        ["/v1/chat/completions", "/v1/responses", "/v1/responses"]
    );
    assert_eq!(
        received[1].headers["authorization"],
        format!("Bearer {KEY}")
    );
    assert_eq!(
        scene.last_body(),
        json!({
            "model": "m",
            "input": [{"role": "system", "content": PROMPT.system}, {"role": "user", "content": PROMPT.user}],
            "max_output_tokens": 25000,
            "reasoning": {"effort": "low"},
            "store": false,
        })
    );
    let row = &scene.rows()[1];
    assert_eq!(
        (row.prompt_tokens, row.completion_tokens, row.estimated),
        (100, 70, false)
    );
}

#[test]
fn each_servers_words_for_it_are_known() {
    for (path, code, words) in [
        ("/v1/responses", 404, NO_CHAT),
        (
            "/v1",
            404,
            "This is not a chat model. Did you mean to use v1/completions?",
        ),
        (
            "/openai/deployments/m?api-version=2025-04-01-preview",
            400,
            "The chatCompletion operation does not work with the specified model, m.",
        ),
    ] {
        let mut scene = scene_of(refusal(code, words), completed());
        scene.settings.base_url = Some(scene.server.uri() + path);
        scene.check(text(CODE), &["refused_parameter", "reasoning"]);
    }
}

#[test]
fn a_response_fails_as_a_chat_completion_does() {
    let check = |response, words, classes: &[&str]| {
        let classes = [&["refused_parameter"], classes].concat();
        scene_of(refusal(404, NO_CHAT), response).check(Err(words), &classes);
    };
    let incomplete = |reason| json!({"status": "incomplete", "incomplete_details": {"reason": reason}, "output": []});
    let failed = |code| json!({"status": "failed", "error": {"code": code, "message": "Oh."}});
    let refused = json!({"type": "message", "content": [{"type": "refusal", "refusal": "Never."}]});
    check(
        incomplete("max_output_tokens"),
        "raise reply_tokens",
        &["limit_used_up"],
    );
    check(incomplete("content_filter"), "declined", &["declined"]);
    check(json!({"output": [refused]}), "Never.", &["declined"]);
    check(failed("bio_policy"), "declined", &["declined"]);
    check(failed("server_error"), "Oh.", &["server_error"; 5]);
    check(
        json!({"status": "queued", "output": []}),
        "no output",
        &["broken_reply"; 3],
    );
}

#[test]
fn a_model_with_neither_api_is_not_found() {
    Scene::new([refusal(404, NO_CHAT)])
        .check(Err("check --model"), &["refused_parameter", "not_found"]);
}

#[test]
fn calls_and_their_results_are_items_of_the_input() {
    let call = json!({"type": "function_call", "id": "fc_1", "call_id": "c1", "name": "read", "arguments": "{}"});
    let scene = scene_of(
        refusal(404, NO_CHAT),
        json!({"status": "completed", "output": [call]}),
    );
    calls::converse(&scene.client().unwrap(), "x = 1");
    let sent: Value = scene.received()[2].body_json().unwrap();
    assert_eq!(sent["tools"][0]["name"], "read");
    assert_eq!(
        sent["input"][2],
        json!({"type": "function_call", "call_id": "c1", "name": "read", "arguments": "{}"})
    );
    assert_eq!(
        sent["input"][3],
        json!({"type": "function_call_output", "call_id": "c1", "output": "x = 1"})
    );
}
