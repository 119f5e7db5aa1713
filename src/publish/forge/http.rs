//! Calls to a forge's API: rate limits are obeyed, and a refusal names the setting to change.

use std::time::{Duration, Instant};

use reqwest::blocking::Client;
use reqwest::header::HeaderMap;
use reqwest::{Method, StatusCode};
use serde_json::Value;

use super::Kind;
use crate::error::{Context, Error, Result};
use crate::journal::Journal;
use crate::llm;
use crate::report::text;
use crate::workspace::interrupt;

const ATTEMPTS: u32 = 4;
const LONGEST_WAIT: Duration = Duration::from_secs(300);
/// What GitHub asks for when it names no time.
const UNSTATED_WAIT: Duration = Duration::from_secs(60);

pub struct Http {
    client: Client,
    kind: Kind,
    token: String,
    journal: Journal,
}

pub struct Answer {
    pub status: StatusCode,
    pub body: Value,
    pub has_next_page: bool,
}

impl Http {
    pub fn new(kind: Kind, token: String, journal: Journal) -> Result<Self> {
        llm::install_tls();
        let client = Client::builder()
            .user_agent(concat!("tw-loop/", env!("CARGO_PKG_VERSION")))
            .connect_timeout(Duration::from_secs(10))
            .timeout(Duration::from_secs(60))
            .build();
        Ok(Self {
            client: client.cannot("set up an HTTP client")?,
            kind,
            token,
            journal,
        })
    }

    /// Fails unless the forge says yes. `action` completes "refused to …".
    pub fn call(
        &self,
        action: &str,
        method: Method,
        url: &str,
        body: Option<&Value>,
    ) -> Result<Answer> {
        self.accept(action, self.send(method, url, body)?)
    }

    pub fn accept(&self, action: &str, answer: Answer) -> Result<Answer> {
        let Answer { status, body, .. } = &answer;
        if status.is_success() {
            return Ok(answer);
        }
        let hint = match status.as_u16() {
            401 => format!(
                "set {} to a token that is valid there",
                self.kind.token_variables()[0]
            ),
            404 => format!(
                "check --api-url and --repository; or {}",
                self.kind.permission_hint()
            ),
            410 => "turn on Issues in the repository's settings".to_owned(),
            403 => self.kind.permission_hint().to_owned(),
            _ => "run `tw-loop publish` again; it repeats nothing that is done".to_owned(),
        };
        let parts = ["/message", "/error", "/errors/0/message", ""].map(|at| body.pointer(at));
        let said = parts.into_iter().flatten().filter(|part| !part.is_object());
        let said = itertools::join(
            said.map(|part| part.as_str().map_or(part.to_string(), str::to_owned)),
            ": ",
        );
        let said = text::line(&match self.token.as_str() {
            "" => said,
            token => said.replace(token, "[token]"),
        });
        Err(Error::declined(format!("the forge refused to {action} ({status}): {said}")).hint(hint))
    }

    pub fn send(&self, method: Method, url: &str, body: Option<&Value>) -> Result<Answer> {
        let mut attempt = 1;
        loop {
            let mut request = self.client.request(method.clone(), url);
            // A public issue can be read with none.
            if !self.token.is_empty() {
                request = request.bearer_auth(&self.token);
            }
            if let Some(body) = body {
                request = request.json(body);
            }
            let response = request
                .header("accept", "application/json")
                .send()
                .map_err(|cause| {
                    Error::declined(format!("cannot reach the forge: {cause}"))
                        .hint("check --api-url and the network, then run `tw-loop publish` again")
                })?;
            let (status, headers) = (response.status(), response.headers().clone());
            let text = response.text().cannot("read the forge's answer")?;
            // A POST that failed on the server may have taken effect all the same.
            let passing = status.is_server_error() && method != Method::POST;
            let wait = rate_limit(status, &headers, &text)
                .or(passing.then(|| Duration::from_secs(attempt.into())));
            match wait {
                Some(wait) if wait <= LONGEST_WAIT && attempt < ATTEMPTS => self.sleep(wait)?,
                Some(wait) if !passing => {
                    let seconds = wait.as_secs();
                    return Err(Error::declined(format!(
                        "the forge's rate limit lifts in {seconds} s"
                    ))
                    .hint("run `tw-loop publish` again then"));
                }
                _ => {
                    let link = headers.get("link").and_then(|value| value.to_str().ok());
                    return Ok(Answer {
                        status,
                        body: serde_json::from_str(&text).unwrap_or(Value::String(text)),
                        has_next_page: link.is_some_and(|link| link.contains("rel=\"next\"")),
                    });
                }
            }
            attempt += 1;
        }
    }

    fn sleep(&self, wait: Duration) -> Result<()> {
        self.journal
            .notice(format!("the forge is busy: waiting {} s", wait.as_secs()))?;
        let began = Instant::now();
        while began.elapsed() < wait {
            interrupt::check()?;
            std::thread::sleep(Duration::from_millis(100));
        }
        Ok(())
    }
}

/// How long to wait, if the answer is a rate limit. GitHub sends some as 403.
fn rate_limit(status: StatusCode, headers: &HeaderMap, body: &str) -> Option<Duration> {
    if !matches!(status.as_u16(), 403 | 429) {
        return None;
    }
    let number = |name| headers.get(name)?.to_str().ok()?.parse::<i64>().ok();
    let until_reset = || {
        number("x-ratelimit-remaining").filter(|&left| left == 0)?;
        let left = number("x-ratelimit-reset")?.saturating_sub(jiff::Timestamp::now().as_second());
        Some(Duration::from_secs(left.max(0).unsigned_abs() + 1))
    };
    let unstated = status == StatusCode::TOO_MANY_REQUESTS || body.contains("rate limit");
    llm::retry_after(headers)
        .or_else(until_reset)
        .or(unstated.then_some(UNSTATED_WAIT))
}
