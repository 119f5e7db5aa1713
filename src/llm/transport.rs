//! One HTTP attempt through async-openai, whose own retry and strict error parsing are replaced.

use std::time::{Duration, Instant};

use async_openai::error::OpenAIError;
use async_openai::middleware::HttpRequestFactory;
use serde_json::Value;
use tokio::runtime::Runtime;

use super::Cancel;
use super::address::{Address, Api, CONNECT_TIMEOUT};
use super::completion::Completion;
use super::fault::{Class, Fault};
use super::responses;
use crate::error::{Context, Result};

const LARGEST_REPLY: usize = 16 << 20;
const POLL: Duration = Duration::from_millis(50);

/// Must precede the first HTTP client, since the build holds no default provider.
#[expect(
    deprecated,
    reason = "ring lacks post-quantum key exchange, but needs no long C build"
)]
pub fn install_tls() {
    // An error only means that it is installed already.
    let _ = rustls::crypto::ring::default_provider().install_default();
}

pub struct Attempt {
    pub outcome: Result<Completion, Fault>,
    pub took: Duration,
}

pub struct Transport {
    pub address: Address,
    http: reqwest::Client,
    runtime: Runtime,
    cancel: Cancel,
}

impl Transport {
    pub fn new(address: Address, cancel: Cancel) -> Result<Self> {
        install_tls();
        let mut builder = reqwest::Client::builder()
            .user_agent(concat!("tw-loop/", env!("CARGO_PKG_VERSION")))
            .connect_timeout(CONNECT_TIMEOUT)
            // A redirect would carry the code, and Azure's key header, to another host.
            .redirect(reqwest::redirect::Policy::none())
            // The runtime sleeps between requests, so it would not notice a connection closing.
            .pool_max_idle_per_host(0);
        if !address.is_proxied() {
            builder = builder.no_proxy();
        }
        let runtime = tokio::runtime::Builder::new_current_thread()
            .enable_all()
            .build();
        Ok(Self {
            http: builder.build().cannot("set up an HTTP client")?,
            address,
            runtime: runtime.cannot("start the network runtime")?,
            cancel,
        })
    }

    /// An error is an interrupt.
    pub fn attempt(&self, api: Api, body: &Value, limit: Duration) -> Result<Attempt> {
        let began = Instant::now();
        let document = self.post(api, body, limit)?;
        let document = match api {
            Api::Chat => document,
            Api::Responses => document.and_then(|it| responses::as_chat_completion(&it)),
        };
        Ok(Attempt {
            outcome: document.and_then(|document| Completion::read(&document)),
            took: began.elapsed(),
        })
    }

    fn post(&self, api: Api, body: &Value, limit: Duration) -> Result<Result<Value, Fault>> {
        let sender = self.http.clone();
        let service = tower::service_fn(move |request| exchange(sender.clone(), request));
        let client = async_openai::Client::build(self.http.clone(), self.address.of(api))
            .with_http_service(service);
        let chat = client.chat();
        self.cancellable(async {
            match tokio::time::timeout(limit, chat.create_byot::<_, Value>(body)).await {
                Ok(reply) => reply.map_err(fault_of),
                Err(_) => Err(Fault::new(
                    Class::Timeout,
                    format!("no reply in {} s", limit.as_secs()),
                )),
            }
        })
    }

    pub fn sleep(&self, time: Duration) -> Result<()> {
        self.cancellable(async { tokio::time::sleep(time).await })
    }

    fn cancellable<T>(&self, work: impl Future<Output = T>) -> Result<T> {
        self.runtime.block_on(async {
            let mut work = std::pin::pin!(work);
            loop {
                (self.cancel)()?;
                if let Ok(done) = tokio::time::timeout(POLL, &mut work).await {
                    return Ok(done);
                }
            }
        })
    }
}

/// Passes on well-formed JSON only: the crate would lose the status of anything else, and log it.
async fn exchange(
    http: reqwest::Client,
    request: HttpRequestFactory,
) -> Result<reqwest::Response, OpenAIError> {
    match read_body(&http, request.build().await?).await {
        Ok(body) => Ok(http::Response::new(body).into()),
        Err(fault) => Err(OpenAIError::Boxed(Box::new(fault))),
    }
}

async fn read_body(http: &reqwest::Client, request: reqwest::Request) -> Result<String, Fault> {
    let response = http.execute(request).await;
    let mut response = response.map_err(|error| Fault::of_transport(Class::Connection, &error))?;
    let broken = |error| Fault::of_transport(Class::BrokenReply, &error);
    let mut body = Vec::new();
    while let Some(chunk) = response.chunk().await.map_err(broken)? {
        body.extend_from_slice(&chunk);
        if body.len() > LARGEST_REPLY {
            return Err(Fault::new(Class::BrokenReply, "it is over 16 MiB"));
        }
    }
    let body = String::from_utf8_lossy(&body);
    let body = body.trim_start_matches('\u{feff}');
    let status = response.status();
    if !status.is_success() {
        return Err(Fault::of_status(status.as_u16(), response.headers(), body));
    }
    match serde_json::from_str::<Value>(body) {
        Ok(_) => Ok(body.to_owned()),
        Err(_) => Err(Fault::new(Class::BrokenReply, format!("not JSON: {body}"))),
    }
}

fn fault_of(error: OpenAIError) -> Fault {
    let ours = match &error {
        OpenAIError::Boxed(inner) => inner.downcast_ref::<Fault>().cloned(),
        _ => None,
    };
    ours.unwrap_or_else(|| Fault::new(Class::BrokenReply, error.to_string()))
}
