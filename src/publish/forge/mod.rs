//! Pull requests and issues on GitHub, GitLab and Gitea. Gitea's API follows GitHub's.

mod http;
mod place;

use reqwest::{Method, StatusCode};
use serde_json::{Value, json};
use url::form_urlencoded::byte_serialize;

pub use place::{Choice, Kind, Place, is_self_hosted};

use crate::error::{Error, Result};
use crate::journal::Journal;
use http::Http;

/// Ends each description that tw-loop writes, so that it knows its own.
const MARKER: &str = "<!-- tw-loop -->";
const MOST_PAGES: u32 = 50;

pub struct Forge {
    pub place: Place,
    http: Http,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Topic {
    Pull,
    Issue,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum State {
    Open,
    Merged,
    Closed,
}

/// A pull request or an issue.
#[derive(Debug, Clone)]
pub struct Thread {
    pub topic: Topic,
    pub number: u64,
    pub url: String,
    pub state: State,
    /// Empty for an issue.
    pub branch: String,
    pub title: String,
    pub body: String,
}

/// A title and a description.
#[derive(Debug, Clone)]
pub struct Text {
    pub title: String,
    pub body: String,
}

impl Forge {
    pub fn new(place: Place, token: String, journal: Journal) -> Result<Self> {
        Ok(Self {
            http: Http::new(place.kind, token, journal)?,
            place,
        })
    }

    /// `None` if it has been deleted.
    pub fn get(&self, topic: Topic, number: u64) -> Result<Option<Thread>> {
        let answer = self
            .http
            .send(Method::GET, &format!("{}/{number}", self.url(topic)), None)?;
        if matches!(answer.status, StatusCode::NOT_FOUND | StatusCode::GONE) {
            return Ok(None);
        }
        let answer = self
            .http
            .accept(&format!("show {}", topic.name()), answer)?;
        self.thread(topic, &answer.body).map(Some)
    }

    /// The open pull request into `base` that has our marker or the `known` number.
    /// One from a fork is never ours, whatever it says.
    pub fn open_pull(&self, base: &str, known: Option<u64>) -> Result<Option<Thread>> {
        let (target, from, to) = self.either(
            ("/base/ref", "/head/repo/id", "/base/repo/id"),
            ("/target_branch", "/source_project_id", "/target_project_id"),
        );
        self.find_open(Topic::Pull, known, |item| {
            item.pointer(target).is_none_or(|name| name == base)
                && item.pointer(from) == item.pointer(to)
        })
    }

    pub fn open_issue(&self) -> Result<Option<Thread>> {
        self.find_open(Topic::Issue, None, |item| item["pull_request"].is_null())
    }

    pub fn create_pull(&self, text: &Text, branch: &str, base: &str) -> Result<Thread> {
        let mut fields = self.fields(text);
        fields[self.either("head", "source_branch")] = branch.into();
        fields[self.either("base", "target_branch")] = base.into();
        self.create(Topic::Pull, &fields)
    }

    pub fn create_issue(&self, text: &Text) -> Result<Thread> {
        self.create(Topic::Issue, &self.fields(text))
    }

    /// Rewrites it, and reopens it if it is closed. An edit that would change nothing is not sent.
    pub fn update(&self, thread: &Thread, text: &Text) -> Result<()> {
        let mut fields = self.fields(text);
        if thread.state != State::Open {
            fields[self.either("state", "state_event")] = self.either("open", "reopen").into();
        } else if thread.body.starts_with(&text.body) {
            return Ok(());
        }
        self.edit(thread, &fields)
    }

    pub fn close(&self, thread: &Thread) -> Result<()> {
        self.edit(
            thread,
            &self.either(json!({"state": "closed"}), json!({"state_event": "close"})),
        )
    }

    fn find_open(
        &self,
        topic: Topic,
        known: Option<u64>,
        fits: impl Fn(&Value) -> bool,
    ) -> Result<Option<Thread>> {
        let list = format!(
            "{}?state={}&per_page=100&limit=50",
            self.url(topic),
            self.either("open", "opened")
        );
        for page in 1..=MOST_PAGES {
            let action = format!("look for {}", topic.name());
            let answer =
                self.http
                    .call(&action, Method::GET, &format!("{list}&page={page}"), None)?;
            let items = answer.body.as_array().ok_or_else(|| self.not_an_api())?;
            for item in items.iter().filter(|item| fits(item)) {
                let thread = self.thread(topic, item)?;
                if thread.body.contains(MARKER) || Some(thread.number) == known {
                    return Ok(Some(thread));
                }
            }
            if !answer.has_next_page {
                break;
            }
        }
        Ok(None)
    }

    fn create(&self, topic: Topic, fields: &Value) -> Result<Thread> {
        let action = format!("open {}", topic.name());
        let answer = self
            .http
            .call(&action, Method::POST, &self.url(topic), Some(fields))?;
        self.thread(topic, &answer.body)
    }

    fn edit(&self, thread: &Thread, fields: &Value) -> Result<()> {
        let url = format!("{}/{}", self.url(thread.topic), thread.number);
        let (action, method) = (
            format!("edit {}", thread.url),
            self.either(Method::PATCH, Method::PUT),
        );
        self.http
            .call(&action, method, &url, Some(fields))
            .map(drop)
    }

    fn fields(&self, text: &Text) -> Value {
        json!({"title": text.title, self.either("body", "description"): format!("{}\n{MARKER}", text.body)})
    }

    fn thread(&self, topic: Topic, item: &Value) -> Result<Thread> {
        let text = |usual, gitlab| {
            let field = item.pointer(self.either(usual, gitlab));
            field.and_then(Value::as_str).unwrap_or_default().to_owned()
        };
        let state = match item["state"].as_str() {
            _ if item["merged"] == true || item["merged_at"].is_string() => State::Merged,
            Some("merged") => State::Merged,
            Some("closed") => State::Closed,
            _ => State::Open,
        };
        Ok(Thread {
            topic,
            number: item[self.either("number", "iid")]
                .as_u64()
                .ok_or_else(|| self.not_an_api())?,
            url: text("/html_url", "/web_url"),
            state,
            branch: text("/head/ref", "/source_branch"),
            title: text("/title", "/title"),
            body: text("/body", "/description"),
        })
    }

    fn url(&self, topic: Topic) -> String {
        let Place {
            api, repository, ..
        } = &self.place;
        let encoded = String::from_iter(byte_serialize(repository.as_bytes()));
        let project = self.either(format!("repos/{repository}"), format!("projects/{encoded}"));
        match topic {
            Topic::Pull => format!("{api}/{project}/{}", self.either("pulls", "merge_requests")),
            Topic::Issue => format!("{api}/{project}/issues"),
        }
    }

    fn either<T>(&self, usual: T, gitlab: T) -> T {
        match self.place.kind {
            Kind::Github | Kind::Gitea => usual,
            Kind::Gitlab => gitlab,
        }
    }

    fn not_an_api(&self) -> Error {
        let Place { api, kind, .. } = &self.place;
        Error::usage(format!("{api} does not answer as {kind:?} would"))
            .hint("check --forge and --api-url")
    }
}

impl Topic {
    fn name(self) -> &'static str {
        match self {
            Self::Pull => "a pull request",
            Self::Issue => "an issue",
        }
    }
}
