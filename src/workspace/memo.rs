//! A result that one run leaves for the next in the same checkout. Losing it costs only time.

use camino::Utf8PathBuf;
use serde::Serialize;
use serde::de::DeserializeOwned;
use serde_json::json;

use super::{Repo, files};
use crate::digest::digest;
use crate::error::Result;

pub struct Memo {
    path: Utf8PathBuf,
    key: String,
}

impl Memo {
    /// Each `name` holds one value, which is good while `key` and tw-loop's version stay the same.
    pub fn new(repo: &Repo, name: &str, key: &impl Serialize) -> Self {
        Self {
            path: repo
                .git_dir
                .join("tw-loop/memos")
                .join(digest(json!([repo.root, name]).to_string(), 16)),
            key: digest(json!([env!("CARGO_PKG_VERSION"), key]).to_string(), 16),
        }
    }

    pub fn recall<T: DeserializeOwned>(&self) -> Option<T> {
        let (key, value): (String, T) =
            serde_json::from_slice(&std::fs::read(&self.path).ok()?).ok()?;
        (key == self.key).then_some(value)
    }

    pub fn keep(&self, value: &impl Serialize) -> Result<()> {
        files::write(&self.path, json!([self.key, value]).to_string())
    }
}
