//! Contracts with real servers' habits. Each checks the result and the journal's rows.

use std::io::{Read, Write};
use std::net::TcpListener;
use std::sync::{Arc, Mutex};
use std::time::Duration;

use camino::Utf8PathBuf;
use serde_json::{Value, json};
use wiremock::matchers::path_regex;
use wiremock::{Mock, MockServer, ResponseTemplate};

use super::*;
use crate::error::{Error, ErrorKind};
use crate::journal::{Event, Journal, Request};
use crate::settings::Settings;

const KEY: &str = "sk-very-secret";
const CODE: &str = "```py\nassert f(1) == 2\n```";
const PROMPT: Prompt = Prompt {
    purpose: "spec",
    system: "Write tests.",
    user: "def f(x): ...",
};

/// A server that gives `replies` in order, and then the last one for ever.
struct Scene {
    runtime: tokio::runtime::Runtime,
    server: MockServer,
    settings: Settings,
    variables: Vec<(&'static str, &'static str)>,
    tapes: Tapes,
    cancel: Cancel,
    journal: Journal,
    rows: Arc<Mutex<Vec<Request>>>,
}

impl Scene {
    fn new(replies: impl IntoIterator<Item = ResponseTemplate>) -> Self {
        let runtime = tokio::runtime::Builder::new_current_thread()
            .enable_all()
            .build()
            .unwrap();
        let server = runtime.block_on(MockServer::builder().start());
        let mut replies = replies.into_iter().peekable();
        while let Some(reply) = replies.next() {
            let times = if replies.peek().is_some() {
                1
            } else {
                u64::MAX
            };
            let mock = Mock::given(path_regex("^/(v1|openai/.*)/chat/completions$"));
            runtime.block_on(mock.respond_with(reply).up_to_n_times(times).mount(&server));
        }
        let (journal, rows) = (Journal::in_memory(), Arc::<Mutex<Vec<_>>>::default());
        let seen = Arc::clone(&rows);
        journal.listen(Box::new(move |event, _| {
            if let Event::Requested(row) = event {
                seen.lock().unwrap().push(row.clone());
            }
        }));
        let settings = Settings {
            model: Some("m".into()),
            base_url: Some(format!("{}/v1", server.uri())),
            ..Settings::default()
        };
        let variables = vec![("OPENAI_API_KEY", KEY)];
        Self {
            runtime,
            server,
            settings,
            variables,
            tapes: Tapes::default(),
            cancel: || Ok(()),
            journal,
            rows,
        }
    }

    fn client(&self) -> Result<Client> {
        let variables = |name: &str| {
            let found = self.variables.iter().find(|(known, _)| *known == name);
            found.map(|(_, value)| value.to_string())
        };
        let (journal, tapes) = (self.journal.clone(), self.tapes.clone());
        Client::with_variables(&self.settings, journal, tapes, self.cancel, &variables)
    }

    fn ask(&self) -> Result<Reply> {
        self.client()?.ask(&PROMPT)
    }

    fn rows(&self) -> Vec<Request> {
        self.rows.lock().unwrap().clone()
    }

    fn received(&self) -> Vec<wiremock::Request> {
        self.runtime
            .block_on(self.server.received_requests())
            .unwrap()
    }

    fn last_body(&self) -> Value {
        self.received().last().unwrap().body_json().unwrap()
    }

    /// `expected` is the reply, or words from the error and its hint.
    #[track_caller]
    fn check(&self, expected: Result<Reply, &str>, classes: &[&str]) {
        match (self.ask(), expected) {
            (Err(error), Err(words)) => {
                let text = format!("{error}; {}", error.hint.as_deref().unwrap());
                assert!(text.contains(words) && !text.contains(KEY), "{text}");
                assert_eq!(error.kind, ErrorKind::Writer);
            }
            (got, expected) => assert_eq!(got.unwrap(), expected.unwrap()),
        }
        assert_eq!(
            Vec::from_iter(self.rows().iter().map(|row| &row.class)),
            classes
        );
    }
}

fn status(code: u16, body: Value) -> ResponseTemplate {
    ResponseTemplate::new(code).set_body_json(body)
}

fn refusal(code: u16, message: &str) -> ResponseTemplate {
    status(code, json!({"error": {"message": message, "code": code}}))
}

fn finished(message: Value, reason: &str) -> ResponseTemplate {
    let choice = json!({"message": message, "finish_reason": reason});
    let usage = json!({"prompt_tokens": 100, "completion_tokens": 50});
    status(
        200,
        json!({"choices": [choice], "usage": usage, "service_tier": "on_demand"}),
    )
}

fn good() -> ResponseTemplate {
    finished(json!({"content": CODE}), "eos")
}

fn text(words: &str) -> Result<Reply, &'static str> {
    Ok(Reply::Text(words.into()))
}

/// A server that reads each request, writes `bytes` and hangs up.
fn hanging_up_after(bytes: &'static str) -> Scene {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let mut scene = Scene::new([]);
    scene.settings.base_url = Some(format!("http://{}/v1", listener.local_addr().unwrap()));
    std::thread::spawn(move || {
        for mut stream in listener.incoming().flatten() {
            let (mut request, mut byte) = (Vec::new(), [0]);
            while !request.ends_with(b"8000}") && stream.read_exact(&mut byte).is_ok() {
                request.extend(byte);
            }
            stream.write_all(bytes.as_bytes()).unwrap();
        }
    });
    scene
}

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
        Scene::new([status(400, body)]).check(Ok(Reply::ContextFull), &["context_full"]);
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
        refusal(400, "max_completion_tokens is too large: 8000."),
        good(),
    ]);
    scene.settings.temperature = Some(0.2);
    let client = scene.client().unwrap();
    client.ask(&PROMPT).unwrap();
    client.ask(&PROMPT).unwrap();
    let message = json!({"role": "user", "content": "Write tests.\n\ndef f(x): ..."});
    assert_eq!(
        scene.last_body(),
        json!({"model": "m", "messages": [message], "max_completion_tokens": 4000})
    );
    assert_eq!(scene.rows().len(), 6);
    Scene::new([refusal(400, "no max_tokens")])
        .check(Err("refused the request"), &["refused_parameter"; 2]);
}

#[test]
fn addresses_are_forgiven_or_explained() {
    for (path, expected, class) in [
        ("/v1/", text(CODE), "ok"),
        ("/v1/chat/completions", text(CODE), "ok"),
        ("/", Err("most servers need /v1"), "not_found"),
    ] {
        let mut scene = Scene::new([good()]);
        scene.settings.base_url = Some(scene.server.uri() + path);
        scene.check(expected, &[class]);
    }
}

#[test]
fn a_local_server_gets_no_key_and_no_other_secret() {
    let mut scene = Scene::new([good()]);
    scene.variables = vec![
        ("OPENAI_ADMIN_KEY", KEY),
        ("OPENAI_ORG_ID", KEY),
        ("AZURE_OPENAI_API_KEY", KEY),
    ];
    scene.check(text(CODE), &["ok"]);
    let headers = &scene.received()[0].headers;
    assert!(!headers.contains_key("authorization") && !format!("{headers:?}").contains(KEY));
}

#[test]
fn azure_gets_its_own_header_and_version() {
    let mut scene = Scene::new([good()]);
    scene
        .variables
        .push(("AZURE_OPENAI_API_KEY", "azure-key\n"));
    scene.settings.base_url =
        Some(scene.server.uri() + "/openai/deployments/d?api-version=2024-10-21");
    scene.check(text(CODE), &["ok"]);
    let request = &scene.received()[0];
    assert_eq!(request.headers["api-key"], "azure-key");
    assert_eq!(request.url.query(), Some("api-version=2024-10-21"));
    assert!(!request.headers.contains_key("authorization"));
}

#[test]
fn bad_settings_are_refused_before_any_request() {
    let check = |change: fn(&mut Scene), words: &str| {
        let mut scene = Scene::new([]);
        change(&mut scene);
        let error = scene.client().err().unwrap();
        assert!(
            error.message.contains(words) && error.hint.is_some(),
            "{error}"
        );
    };
    check(
        |it| it.settings.base_url = Some("localhost:11434".into()),
        "not an http",
    );
    check(|it| it.settings.model = None, "needs a model");
    check(|it| it.settings.max_cost = Some(1.0), "price is unknown");
    check(
        |it| it.variables = vec![("OPENAI_API_KEY", "a\nb")],
        "line break",
    );
}

#[test]
fn the_token_budget_holds_without_usage_and_across_threads() {
    let long = json!({"choices": [{"message": {"content": format!("{CODE}{}", "x".repeat(550))}}]});
    let mut scene = Scene::new([status(200, long)]);
    scene.settings.max_tokens = Some(1000);
    let client = scene.client().unwrap();
    let spend = || std::iter::repeat_with(|| client.ask(&PROMPT)).find_map(Result::err);
    std::thread::scope(|threads| {
        for thread in [(); 4].map(|()| threads.spawn(spend)) {
            assert_eq!(thread.join().unwrap().unwrap().kind, ErrorKind::Budget);
        }
    });
    let usage = scene.journal.read(|summary| summary.usage.clone());
    assert!((750..=1000).contains(&usage.tokens()), "{usage:?}");
    assert_eq!(
        (usage.cost, usage.classes["missing_usage"]),
        (None, usage.requests)
    );
    assert!(scene.last_body()["max_tokens"].as_u64().unwrap() < 500);
}

#[test]
fn retries_count_against_the_cost_budget() {
    let mut scene = Scene::new([ResponseTemplate::new(200).set_body_string("{")]);
    (scene.settings.prompt_price, scene.settings.completion_price) = (Some(1e6), Some(0.0));
    scene.settings.max_cost = Some(20.0);
    assert_eq!(scene.ask().unwrap_err().kind, ErrorKind::Budget);
    assert_eq!(scene.journal.read(|summary| summary.usage.cost), Some(18.0));
}

#[test]
fn the_time_budget_and_an_interrupt_end_a_wait() {
    let mut scene = Scene::new([good().set_delay(Duration::from_secs(600))]);
    scene.settings.max_time = Some(1);
    assert_eq!(scene.ask().unwrap_err().kind, ErrorKind::Budget);
    (scene.settings.max_time, scene.cancel) = (None, || Err(Error::interrupted()));
    assert_eq!(scene.ask().unwrap_err().kind, ErrorKind::Interrupted);
}

#[test]
fn a_silently_truncated_prompt_is_warned_of_once() {
    let scene = Scene::new([good()]);
    let (client, user) = (scene.client().unwrap(), "word ".repeat(2000));
    for _ in 0..2 {
        client
            .ask(&Prompt {
                user: &user,
                ..PROMPT
            })
            .unwrap();
    }
    let warnings = scene.journal.read(|summary| summary.warnings.clone());
    assert!(matches!(&warnings[..], [only] if only.contains("counted 100 tokens")));
}

#[test]
fn tapes_replay_each_answer_in_turn_with_no_request() {
    let dir = tempfile::tempdir().unwrap();
    let tape = Utf8PathBuf::from_path_buf(dir.path().join("tape")).ok();
    let mut scene = Scene::new([good(), finished(json!({"content": "again"}), "stop")]);
    let tapes = |session, record, replay| Tapes {
        session,
        record,
        replay,
    };
    for tapes in [
        tapes(None, tape.clone(), None),
        tapes(tape.clone(), None, None),
        tapes(None, None, tape),
    ] {
        scene.tapes = tapes;
        let client = scene.client().unwrap();
        assert_eq!(client.ask(&PROMPT).ok(), text(CODE).ok());
        assert_eq!(client.ask(&PROMPT).ok(), text("again").ok());
    }
    assert_eq!(scene.received().len(), 2);
    assert_eq!(scene.rows().len(), 4);
    let unknown = scene.client().unwrap().ask(&Prompt {
        user: "new",
        ..PROMPT
    });
    assert!(unknown.unwrap_err().message.contains("holds no reply"));
}
