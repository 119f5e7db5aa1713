//! Where the endpoint is and which key it gets. The key leaves this file only in a header.

use std::fmt;
use std::net::TcpStream;
use std::time::Duration;

use async_openai::config::{Config, OPENAI_API_BASE};
use reqwest::header::{HeaderMap, HeaderValue};
use secrecy::{ExposeSecret, SecretString};
use url::{Host, Url};

use crate::error::{Error, Result};

pub const CONNECT_TIMEOUT: Duration = Duration::from_secs(4);
pub const REACH_HINT: &str = "start the server, or correct --base-url (or OPENAI_BASE_URL)";

/// Looks up an environment variable.
pub type Variables<'a> = &'a dyn Fn(&str) -> Option<String>;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Api {
    Chat,
    Responses,
}

#[derive(Clone)]
pub struct Address {
    api: Api,
    /// Without credentials, query or final slash, so that it is safe to show.
    url: Url,
    query: Vec<(String, String)>,
    key: SecretString,
    headers: HeaderMap,
    proxied: bool,
    pub key_variable: &'static str,
    /// OpenAI itself, or Azure.
    pub first_party: bool,
}

impl Address {
    pub fn new(base_url: Option<&str>, variables: Variables) -> Result<Self> {
        let variable = |name: &str| {
            let value = variables(name)?.trim().to_owned();
            (!value.is_empty()).then_some(value)
        };
        let base_url = base_url.map(str::trim).filter(|url| !url.is_empty());
        let (url, query) = parse(base_url.unwrap_or(OPENAI_API_BASE))?;
        let host = url.host_str().unwrap_or_default();
        let openai = host == "api.openai.com";
        let azure = [".azure.com", ".azure.us", ".azure.cn", ".azure-api.net"]
            .iter()
            .any(|suffix| host.ends_with(suffix))
            || url.path().contains("/openai/deployments/");
        let key_variable = match (variable("AZURE_OPENAI_API_KEY"), variable("OPENAI_API_KEY")) {
            (Some(_), _) | (None, None) if azure => "AZURE_OPENAI_API_KEY",
            _ => "OPENAI_API_KEY",
        };
        let key = variable(key_variable);

        let mut headers = HeaderMap::new();
        let mut set = |header: &'static str, source: &str, value: &str| -> Result<()> {
            let mut value = HeaderValue::from_str(value).map_err(|_| {
                Error::usage(format!("{source} holds a line break or control character"))
                    .hint("set it again, to the value alone")
            })?;
            value.set_sensitive(true);
            headers.insert(header, value);
            Ok(())
        };
        match &key {
            Some(key) if azure => set("api-key", key_variable, key)?,
            Some(key) => set("authorization", key_variable, &format!("Bearer {key}"))?,
            None if openai => {
                return Err(
                    Error::writer("a model is set, but OPENAI_API_KEY is not").hint(
                        "set the key, name a local server with --base-url, or use --writer builtin",
                    ),
                );
            }
            None => {}
        }
        for (header, name) in [
            ("openai-organization", "OPENAI_ORG_ID"),
            ("openai-project", "OPENAI_PROJECT_ID"),
        ] {
            if let Some(value) = variable(name).filter(|_| openai) {
                set(header, name, &value)?;
            }
        }

        let proxy_variables = [format!("{}_proxy", url.scheme()), "all_proxy".to_owned()];
        let proxied = !is_loopback(&url)
            && (proxy_variables.iter())
                .any(|name| variable(name).or(variable(&name.to_uppercase())).is_some());
        Ok(Self {
            api: Api::Chat,
            url,
            query,
            key: key.unwrap_or_default().into(),
            headers,
            proxied,
            key_variable,
            first_party: openai || azure,
        })
    }

    pub fn of(&self, api: Api) -> Self {
        Self {
            api,
            ..self.clone()
        }
    }

    pub fn is_proxied(&self) -> bool {
        self.proxied
    }

    pub fn has_version(&self) -> bool {
        self.first_party || self.url.path().contains("/v1")
    }

    /// Opens a connection and sends nothing. Behind a proxy, only a request can tell.
    pub fn check_reachable(&self) -> Result<()> {
        if self.proxied {
            return Ok(());
        }
        let connect = || {
            let mut last = Err(std::io::ErrorKind::AddrNotAvailable.into());
            for address in self.url.socket_addrs(|| None)? {
                last = TcpStream::connect_timeout(&address, CONNECT_TIMEOUT);
                if last.is_ok() {
                    break;
                }
            }
            last
        };
        connect().map(drop).map_err(|cause| {
            Error::writer(format!("cannot reach the model at {self}: {cause}")).hint(REACH_HINT)
        })
    }

    /// Servers quote a refused key back, and HTTP errors quote the query.
    pub fn redact(&self, text: &str) -> String {
        let keys = self.query.iter().filter(|(name, _)| name != "api-version");
        keys.map(|(_, value)| value.as_str())
            .chain([self.key.expose_secret()])
            // Placeholders such as "x" or "none" are no secret, and occur in ordinary words.
            .filter(|secret| secret.len() >= 6)
            .fold(text.to_owned(), |text, secret| {
                text.replace(secret, "[key]")
            })
    }
}

fn parse(text: &str) -> Result<(Url, Vec<(String, String)>)> {
    let mut url = Url::parse(text)
        .ok()
        .filter(|url| matches!(url.scheme(), "http" | "https"))
        .ok_or_else(|| {
            Error::usage("base_url is not an http:// or https:// address")
                .hint("write it in full, as in http://localhost:11434/v1")
        })?;
    if !url.username().is_empty() || url.password().is_some() {
        return Err(Error::usage("base_url holds a user name or password")
            .hint("remove it, and put the key in OPENAI_API_KEY"));
    }
    let query = url.query_pairs().into_owned().collect();
    let path = url.path().trim_end_matches('/');
    let path = path.trim_end_matches("/chat/completions");
    let path = path.trim_end_matches("/responses").to_owned();
    url.set_path(&path);
    url.set_query(None);
    url.set_fragment(None);
    Ok((url, query))
}

fn is_loopback(url: &Url) -> bool {
    match url.host() {
        Some(Host::Ipv4(ip)) => ip.is_loopback() || ip.is_unspecified(),
        Some(Host::Ipv6(ip)) => ip.is_loopback(),
        host => host == Some(Host::Domain("localhost")),
    }
}

impl fmt::Display for Address {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.api_base())
    }
}

/// The crate's own configurations send an admin key and an organisation to any address.
impl Config for Address {
    fn headers(&self) -> HeaderMap {
        self.headers.clone()
    }

    /// Both APIs go through the crate's one call for chat, since their bodies are our own.
    fn url(&self, path: &str) -> String {
        match (self.api, self.api_base().split_once("/openai/deployments/")) {
            (Api::Chat, _) => format!("{self}{path}"),
            // Azure has this API beside its deployments, not under them.
            (Api::Responses, Some((resource, _))) => format!("{resource}/openai/responses"),
            (Api::Responses, None) => format!("{self}/responses"),
        }
    }

    fn query(&self) -> Vec<(&str, &str)> {
        let pairs = self.query.iter();
        pairs.map(|(name, value)| (&**name, &**value)).collect()
    }

    fn api_base(&self) -> &str {
        self.url.as_str().trim_end_matches('/')
    }

    fn api_key(&self) -> &SecretString {
        &self.key
    }
}
