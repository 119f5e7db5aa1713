//! What Cargo's JSON messages say of a build.

use camino::{Utf8Path, Utf8PathBuf};
use itertools::Itertools;
use serde::Deserialize;

use crate::journal::RepoPath;
use crate::runner::Problem;
use crate::runner::toolchain::locate;
use crate::workspace::{Output, Worktree};

const ERRORS_SHOWN: usize = 5;

#[derive(Deserialize)]
#[serde(tag = "reason", rename_all = "kebab-case")]
enum Record {
    CompilerArtifact(Artifact),
    CompilerMessage { message: Diagnostic },
    BuildFinished { success: bool },
}

#[derive(Deserialize)]
struct Artifact {
    target: Crate,
    profile: Profile,
    executable: Option<Utf8PathBuf>,
}

#[derive(Deserialize)]
struct Crate {
    src_path: String,
}

#[derive(Deserialize)]
struct Profile {
    test: bool,
}

#[derive(Deserialize)]
struct Diagnostic {
    level: String,
    code: Option<Code>,
    rendered: Option<String>,
    spans: Vec<Span>,
}

#[derive(Deserialize)]
struct Code {
    code: String,
}

#[derive(Deserialize)]
struct Span {
    file_name: String,
    is_primary: bool,
}

pub struct Binary {
    pub path: Utf8PathBuf,
    /// The root file of its crate.
    pub file: RepoPath,
    pub is_test: bool,
}

#[derive(Default)]
pub struct Build {
    pub succeeded: bool,
    pub binaries: Vec<Binary>,
    errors: Vec<Diagnostic>,
}

impl Build {
    pub fn read(tree: &Worktree, root: &Utf8Path, messages: &str) -> Self {
        let mut build = Self::default();
        for line in messages.lines() {
            match serde_json::from_str(line) {
                Ok(Record::BuildFinished { success }) => build.succeeded = success,
                Ok(Record::CompilerMessage { message }) if message.level == "error" => {
                    build.errors.push(message);
                }
                Ok(Record::CompilerArtifact(artifact)) => {
                    let file = locate(tree, root, &artifact.target.src_path);
                    let binary = artifact.executable.zip(file).map(|(path, file)| Binary {
                        path,
                        file,
                        is_test: artifact.profile.test,
                    });
                    build.binaries.extend(binary);
                }
                _ => {}
            }
        }
        build
    }

    /// Only `deny(warnings)`, or the like, stood in the way.
    pub fn failed_on_lints(&self) -> bool {
        let mut errors = self
            .errors
            .iter()
            .filter(|error| !error.spans.is_empty())
            .peekable();
        // Real errors have codes such as E0308, or none; a lint's code is its name.
        let is_lint = |code: &Code| code.code.starts_with(|first: char| first.is_lowercase());
        errors.peek().is_some() && errors.all(|error| error.code.as_ref().is_some_and(is_lint))
    }

    pub fn problem(&self, tree: &Worktree, root: &Utf8Path, output: &Output) -> Problem {
        let errors = self.errors.iter();
        let mut spans = errors.clone().flat_map(|error| &error.spans);
        let span = spans.find(|span| span.is_primary);
        let rendered = errors.filter_map(|error| error.rendered.as_deref());
        let message = match rendered.unique().take(ERRORS_SHOWN).join("") {
            none if none.is_empty() => {
                let start = output.stderr.find("error").unwrap_or_default();
                output.stderr[start..].to_owned()
            }
            errors => errors,
        };
        let file = span.and_then(|span| locate(tree, root, &span.file_name));
        Problem::Build { file, message }
    }
}
