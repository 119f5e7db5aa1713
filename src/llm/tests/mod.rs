//! Contracts with real servers' habits. Each checks the result and the journal's rows.

mod addresses;
mod budgets;
mod calls;
mod early;
mod reasoning;
mod replies;
mod responses;
mod tapes;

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
const PROMPT: Prompt = Prompt::new("spec", "Write tests.", "def f(x): ...");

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

    /// The reply limit of each request.
    fn limits(&self) -> Vec<u64> {
        let limit = |request: &wiremock::Request| {
            request.body_json::<Value>().unwrap()["max_tokens"].as_u64()
        };
        self.received().iter().filter_map(limit).collect()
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
            while !request.ends_with(b"25000}") && stream.read_exact(&mut byte).is_ok() {
                request.extend(byte);
            }
            stream.write_all(bytes.as_bytes()).unwrap();
        }
    });
    scene
}
