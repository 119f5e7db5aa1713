//! Models that think, or decline, and so give no answer; and the limit that they are sent.

use super::*;
use crate::settings::Effort;

const REMEDY: &str = "raise reply_tokens or lower reasoning_effort";
const LIMIT_REACHED: &str = "Could not finish the message because max_tokens or model output \
    limit was reached. Please try again with higher max_tokens.";

fn cut_off(content: &str, usage: Value) -> ResponseTemplate {
    let choice = json!({"message": {"content": content}, "finish_reason": "length"});
    status(200, json!({"choices": [choice], "usage": usage}))
}

#[test]
fn reasoning_that_takes_the_whole_limit_fails_at_once_with_the_remedy() {
    let begun = "```py\ndef test_";
    for reply in [
        finished(json!({"content": ""}), "length"),
        finished(
            json!({"content": null, "reasoning_content": "hm"}),
            "length",
        ),
        finished(json!({"content": "<think>```\ndraft"}), "length"),
        finished(json!({"content": "Let me see. ".repeat(200)}), "length"),
        cut_off(
            begun,
            json!({"completion_tokens_details": {"reasoning_tokens": 24990}}),
        ),
        cut_off(
            begun,
            json!({"prompt_tokens": 9, "completion_tokens": 5, "total_tokens": 25009}),
        ),
        refusal(400, LIMIT_REACHED),
    ] {
        Scene::new([reply]).check(Err(REMEDY), &["limit_used_up"]);
    }
}

#[test]
fn a_long_answer_after_reasoning_is_kept_though_cut_off() {
    let answer = format!("```py\n{}", "assert f(1) == 2\n".repeat(100));
    let reply = finished(json!({"content": answer, "reasoning": "hm"}), "length");
    let scene = Scene::new([reply]);
    scene.check(Ok(Reply::CutOff(answer)), &["cut_off"]);
    let warnings = scene.journal.read(|summary| summary.warnings.clone());
    assert!(matches!(&warnings[..], [only] if only.contains("raise reply_tokens")));
}

#[test]
fn a_limit_that_a_budget_set_ends_on_the_budget() {
    for reply in [refusal(400, LIMIT_REACHED), cut_off("", Value::Null)] {
        let mut scene = Scene::new([reply]);
        scene.settings.max_tokens = Some(3000);
        assert_eq!(scene.ask().unwrap_err().kind, ErrorKind::Budget);
        assert_eq!(scene.journal.read(|summary| summary.usage.tokens()), 3000);
    }
}

#[test]
fn a_refusal_fails_at_once_however_it_is_marked() {
    for reply in [
        finished(json!({"content": null, "refusal": "No."}), "stop"),
        finished(json!({"content": "```py\nas"}), "content_filter"),
        finished(Value::Null, "content_filter: PROHIBITED_CONTENT"),
        finished(json!({"content": ""}), "refusal"),
        finished(
            json!({"content": "I’m sorry, but I can’t assist with that."}),
            "stop",
        ),
        status(
            400,
            json!({"error": {"code": "content_filter", "message": "Filtered."}}),
        ),
        refusal(
            403,
            "m requires moderation. Your input was flagged for \"x\".",
        ),
    ] {
        Scene::new([reply]).check(Err("choose another model"), &["declined"]);
    }
    let deferral = "I cannot help with this function.\nDEFER f: it needs a network";
    let reply = finished(json!({"content": deferral, "refusal": ""}), "stop");
    Scene::new([reply]).check(text(deferral), &["prose_only"]);
}

#[test]
fn a_resumed_session_asks_again_what_had_no_answer() {
    let dir = tempfile::tempdir().unwrap();
    let mut scene = Scene::new([finished(json!({"content": ""}), "length"), good()]);
    scene.tapes.session = Utf8PathBuf::from_path_buf(dir.path().into()).ok();
    scene.check(Err("the limit was 25000 tokens;"), &["limit_used_up"]);
    scene.settings.reply_tokens = Some(60_000);
    scene.check(text(CODE), &["limit_used_up", "ok"]);
    assert_eq!(scene.limits(), [25_000, 60_000]);
}

#[test]
fn a_full_context_costs_the_reply_limit_before_the_prompt() {
    for (context, limits) in [(32_000, [25_000, 8000]), (6000, [6000, 2000])] {
        let mut scene = Scene::new([refusal(400, "The maximum context length is less."), good()]);
        scene.settings.context_tokens = context;
        scene.check(text(CODE), &["context_full", "ok"]);
        assert_eq!(scene.limits(), limits);
    }
}

#[test]
fn a_model_with_a_smaller_limit_gets_nearly_all_of_it() {
    let too_long = || {
        refusal(
            400,
            "Invalid max_tokens value, the valid range of max_tokens is [1, 8192]",
        )
    };
    let scene = Scene::new([too_long(), too_long(), finished(json!({}), "length")]);
    let classes = ["refused_parameter", "refused_parameter", "limit_used_up"];
    scene.check(Err("8000 tokens, lowered to suit the server"), &classes);
    assert_eq!(scene.limits(), [25_000, 16_000, 8000]);
}

#[test]
fn the_effort_is_sent_until_it_is_refused() {
    let mut scene = Scene::new([
        refusal(
            400,
            "Unrecognized request argument supplied: reasoning_effort",
        ),
        good(),
    ]);
    scene.settings.reasoning_effort = Some(Effort::Xhigh);
    scene.check(text(CODE), &["refused_parameter", "ok"]);
    let first: Value = scene.received()[0].body_json().unwrap();
    assert_eq!(first["reasoning_effort"], "xhigh");
    assert_eq!(scene.last_body().get("reasoning_effort"), None);
}
