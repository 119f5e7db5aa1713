//! One entry of the `services` setting.

use std::fmt;
use std::net::IpAddr;

use camino::Utf8PathBuf;

use crate::error::{Error, Result};

#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Service {
    Tcp {
        host: String,
        port: u16,
    },
    /// A Unix socket, or a folder of them.
    Socket(Utf8PathBuf),
}

impl Service {
    pub fn socket(&self) -> Option<&Utf8PathBuf> {
        match self {
            Self::Socket(path) => Some(path),
            Self::Tcp { .. } => None,
        }
    }

    pub fn parse(text: &str) -> Result<Self> {
        if text.starts_with('/') {
            return Ok(Self::Socket(text.into()));
        }
        let tcp = text.rsplit_once(':').and_then(|(host, port)| {
            let host = host.trim_matches(['[', ']']);
            let port = port.parse().ok().filter(|port| *port != 0)?;
            let plain = !host.is_empty() && !host.contains(['/', '@', ' ']);
            plain.then(|| Self::Tcp {
                host: host.into(),
                port,
            })
        });
        tcp.ok_or_else(|| {
            // The text is left out: it may be a URL with a password.
            Error::usage("an entry of `services` is neither host:port nor the path of a socket")
                .hint("write, for example, services: [localhost:5432, /run/postgresql]")
        })
    }

    pub fn port(&self) -> Option<u16> {
        match self {
            Self::Tcp { port, .. } => Some(*port),
            Self::Socket(_) => None,
        }
    }

    /// Whether it lies on another host, which a private loopback cannot stand in for.
    pub fn is_remote(&self) -> bool {
        matches!(self, Self::Tcp { host, .. }
            if host != "localhost" && !host.parse().is_ok_and(|ip: IpAddr| ip.is_loopback()))
    }
}

impl fmt::Display for Service {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Tcp { host, port } => write!(f, "{host}:{port}"),
            Self::Socket(path) => write!(f, "{path}"),
        }
    }
}
