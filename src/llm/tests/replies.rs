//! What a server may send back, and what follows.

use super::*;

#[test]
fn a_reply_needs_no_id_and_no_known_finish_reason_or_tier() {
    let scene = Scene::new([good()]);
    scene.check(text(CODE), &["ok"]);
    let row = &scene.rows()[0];
    assert_eq!(
        (
            row.prompt_tokens,
            row.completion_tokens,
            row.estimated,
            row.cost
        ),
        (100, 50, false, None)
    );
    assert_eq!(
        scene.received()[0].headers["authorization"],
        format!("Bearer {KEY}")
    );
    assert_eq!(scene.last_body().get("temperature"), None);
}

#[test]
fn each_kind_of_reply_has_its_class() {
    let check = |message, reason, expected, class| {
        Scene::new([finished(message, reason)]).check(expected, &[class]);
    };
    let thought = format!("<think>```\ndraft\n```</think>\n{CODE}");
    let parts = json!([{"type": "thinking", "text": "hm"}, {"type": "text", "text": CODE}]);
    check(json!({"content": thought}), "stop", text(CODE), "reasoning");
    check(
        json!({"content": CODE, "reasoning_content": "hm"}),
        "stop",
        text(CODE),
        "reasoning",
    );
    check(json!({"content": parts}), "stop", text(CODE), "ok");
    check(
        json!({"content": "I cannot."}),
        "stop",
        text("I cannot."),
        "prose_only",
    );
    check(
        json!({"content": null, "reasoning": CODE}),
        "stop",
        text(""),
        "empty",
    );
    check(
        json!({"content": "```\nas"}),
        "length",
        Ok(Reply::CutOff("```\nas".into())),
        "cut_off",
    );
}

#[test]
fn a_connection_that_closes_has_no_status() {
    hanging_up_after("").check(Err("cannot be reached (3 attempts)"), &["connection"; 3]);
}

#[test]
fn a_reply_that_dies_midway_is_counted_as_billed() {
    let scene = hanging_up_after("HTTP/1.1 200 OK\r\ncontent-length: 99\r\n\r\n{\"choi");
    scene.check(Err("broken reply"), &["broken_reply"; 3]);
    assert!(
        scene
            .rows()
            .iter()
            .all(|row| row.estimated && row.prompt_tokens > 0)
    );
}

#[test]
fn a_closed_port_is_noticed_before_any_request() {
    let mut scene = Scene::new([]);
    scene.client().unwrap().check_reachable().unwrap();
    // Bound, so that no other test can take the port, but not listening.
    let socket = tokio::net::TcpSocket::new_v4().unwrap();
    socket.bind(([127, 0, 0, 1], 0).into()).unwrap();
    scene.settings.base_url = Some(format!("http://{}/v1", socket.local_addr().unwrap()));
    assert_eq!(
        scene
            .client()
            .unwrap()
            .check_reachable()
            .unwrap_err()
            .exit_code(),
        4
    );
    scene.check(Err("start the server"), &["connection"; 3]);
}

#[test]
fn a_timeout_is_tried_once_more() {
    let mut scene = Scene::new([good().set_delay(Duration::from_secs(600))]);
    scene.settings.request_timeout = 1;
    scene.check(Err("raise request_timeout"), &["timeout"; 2]);
}

#[test]
fn passing_faults_are_retried_whatever_their_shape() {
    let scene = Scene::new([
        status(
            429,
            json!([{"error": {"code": 429, "message": "slow down"}}]),
        )
        .insert_header("retry-after", "0"),
        ResponseTemplate::new(502).set_body_string("<html>Bad gateway</html>"),
        status(200, json!({"error": {"code": 429, "message": "upstream"}})),
        good(),
    ]);
    scene.check(
        text(CODE),
        &["rate_limited", "server_error", "rate_limited", "ok"],
    );
}

#[test]
fn retries_are_bounded() {
    Scene::new([refusal(429, "slow")]).check(Err("(6 attempts)"), &["rate_limited"; 6]);
    Scene::new([refusal(529, "overloaded")]).check(Err("overloaded"), &["server_error"; 5]);
}

#[test]
fn a_long_wait_is_not_slept() {
    for wait in ["86400", "1e300", "Fri, 01 Jan 2100 00:00:00 GMT"] {
        let reply = refusal(429, "slow").insert_header("retry-after", wait);
        Scene::new([reply]).check(Err("asks for a wait of"), &["rate_limited"]);
    }
}

#[test]
fn a_wait_in_the_body_counts_unless_a_header_gives_one() {
    let info = json!({"@type": "type.googleapis.com/google.rpc.RetryInfo", "retryDelay": "400s"});
    let reply = status(
        429,
        json!([{"error": {"code": 429, "message": "Quota", "details": [info]}}]),
    );
    Scene::new([reply.clone()]).check(Err("asks for a wait of 400 s"), &["rate_limited"]);
    Scene::new([reply.insert_header("retry-after", "0"), good()])
        .check(text(CODE), &["rate_limited", "ok"]);
}

#[test]
fn a_request_over_the_minutes_allowance_is_never_sent_again_unchanged() {
    let words = "Request too large for m on tokens per min (TPM): Limit 30000, Requested 61337.";
    let scene = Scene::new([refusal(429, words)]);
    scene.check(Ok(Reply::ContextFull), &["context_full"; 2]);
    assert_eq!(scene.limits(), [25_000, 8000]);
}

#[test]
fn low_credit_lowers_the_reply_limit_while_an_answer_fits() {
    let afford = |tokens: u32| {
        let words = "This request requires more credits, or fewer max_tokens. You";
        refusal(
            402,
            &format!("{words} can only afford {tokens}. To increase, pay."),
        )
    };
    let scene = Scene::new([afford(4000), good()]);
    scene.check(text(CODE), &["refused_parameter", "ok"]);
    assert_eq!(scene.limits(), [25_000, 4000]);
    Scene::new([afford(4000)]).check(Err("add credit"), &["refused_parameter"; 2]);
    Scene::new([afford(12)]).check(Err("add credit"), &["no_credit"]);
}

#[test]
fn lasting_faults_end_at_once_and_never_show_the_key() {
    let check = |reply, words, class| Scene::new([reply]).check(Err(words), &[class]);
    check(
        refusal(401, &format!("Incorrect key {KEY}")),
        "set OPENAI_API_KEY",
        "unauthorized",
    );
    check(refusal(402, "pay"), "add credit", "no_credit");
    check(
        status(429, json!({"error": {"type": "insufficient_quota"}})),
        "add credit",
        "no_credit",
    );
    check(
        refusal(404, "model \"m\" not found"),
        "check --model",
        "not_found",
    );
    check(
        status(400, json!({"message": "odd\u{1b}\nthing"})),
        "HTTP 400: odd thing",
        "bad_request",
    );
}

#[test]
fn a_full_context_is_an_answer() {
    for body in [
        json!({"error": {"message": "Too long.", "code": "context_length_exceeded"}}),
        json!({"error": {"code": 400, "message": "the request exceeds the available context size"}}),
        json!({"object": "error", "message": "This model's maximum context length is 4096 tokens."}),
        json!([{"error": {"message": "The input token count (9) exceeds the maximum"}}]),
    ] {
        Scene::new([status(400, body)]).check(Ok(Reply::ContextFull), &["context_full"; 2]);
    }
}

#[test]
fn refused_parameters_are_adapted_once_and_remembered() {
    let mut scene = Scene::new([
        refusal(
            400,
            "Unsupported parameter: 'max_tokens'. Use 'max_completion_tokens' instead.",
        ),
        refusal(400, "'temperature' does not support 0.2 with this model."),
        refusal(
            400,
            "'messages[0].role' does not support 'system' with this model.",
        ),
        refusal(400, "max_completion_tokens is too large: 25000."),
        good(),
    ]);
    scene.settings.temperature = Some(0.2);
    let client = scene.client().unwrap();
    client.ask(&PROMPT).unwrap();
    client.ask(&PROMPT).unwrap();
    let message = json!({"role": "user", "content": "Write tests.\n\ndef f(x): ..."});
    assert_eq!(
        scene.last_body(),
        json!({"model": "m", "messages": [message], "max_completion_tokens": 16000})
    );
    assert_eq!(scene.rows().len(), 6);
    Scene::new([refusal(400, "no max_tokens")])
        .check(Err("refused the request"), &["refused_parameter"; 2]);
}
