//! Replies kept on disk, for `resume`, `--record` and `--replay`.

use std::fs;
use std::io::{ErrorKind, Write};

use camino::{Utf8Path, Utf8PathBuf};
use serde::{Deserialize, Serialize};
use sha2::{Digest, Sha256};

use super::{Prompt, Reply};
use crate::error::{Context, Error, Result};
use crate::journal::Request;
use crate::secrets;

const FORMAT: u32 = 1;

/// Folders of replies, each stored under the hash of its prompt.
#[derive(Debug, Clone, Default)]
pub struct Tapes {
    /// The session's own replies: read first, so that `resume` asks nothing twice, and written.
    pub session: Option<Utf8PathBuf>,
    pub record: Option<Utf8PathBuf>,
    /// The only source of replies: the endpoint is never contacted.
    pub replay: Option<Utf8PathBuf>,
}

/// One prompt with its reply.
#[derive(Serialize, Deserialize)]
pub struct Take {
    format: u32,
    system: String,
    user: String,
    /// What the calls of the reply before it gave.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    results: Vec<String>,
    pub reply: Reply,
    pub request: Request,
}

impl Take {
    pub fn new(prompt: &Prompt, reply: Reply, request: Request) -> Self {
        Self {
            format: FORMAT,
            system: prompt.system.to_owned(),
            user: prompt.user.to_owned(),
            results: (prompt.steps.last()).map_or_else(Vec::new, |step| step.results.clone()),
            reply,
            request,
        }
    }

    pub fn load(dir: &Utf8Path, name: &str) -> Result<Option<Self>> {
        let path = dir.join(name);
        let text = match fs::read_to_string(&path) {
            Err(error) if error.kind() == ErrorKind::NotFound => return Ok(None),
            read => read.cannot(format!("read {path}"))?,
        };
        let refuse = |why: String| {
            Error::usage(format!("{path} is not a recorded reply: {why}"))
                .hint("delete it, and record the session again with --record")
        };
        match serde_json::from_str::<Self>(text.trim_start_matches('\u{feff}')) {
            Ok(take) if take.format <= FORMAT => Ok(Some(take)),
            Ok(take) => Err(refuse(format!("format {} is too new", take.format))),
            Err(cause) => Err(refuse(cause.to_string())),
        }
    }

    /// A crash leaves the whole file or none of it.
    pub fn save(&self, dir: &Utf8Path, name: &str) -> Result<()> {
        let write = || -> std::io::Result<()> {
            fs::create_dir_all(dir)?;
            let mut file = tempfile::NamedTempFile::new_in(dir)?;
            let mut take = serde_json::to_value(self)?;
            secrets::redact_strings(&mut take, secrets::redact);
            file.write_all(&serde_json::to_vec_pretty(&take)?)?;
            file.persist(dir.join(name))?;
            Ok(())
        };
        write().cannot(format!("record a reply in {dir}"))
    }
}

/// A conversation is known by its calls and not by their results, which may hold times or addresses.
pub fn hash(prompt: &Prompt) -> String {
    let question = prompt.user.replacen(prompt.aside, "", 1);
    let calls = prompt.steps.iter().flat_map(|step| &step.asked.calls);
    // A recorded call has its secrets masked.
    let calls = calls.map(|call| format!("\0{}{}", call.name, secrets::redact(&call.arguments)));
    let digest = Sha256::digest(format!(
        "{}\0{question}{}",
        prompt.system,
        calls.collect::<String>()
    ));
    let bytes = digest.iter().take(12);
    bytes.map(|byte| format!("{byte:02x}")).collect()
}
