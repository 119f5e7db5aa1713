//! What Cargo's JSON messages say of a build.

use camino::{Utf8Path, Utf8PathBuf};
use cargo_metadata::Message;
use cargo_metadata::diagnostic::{Diagnostic, DiagnosticCode, DiagnosticLevel};
use itertools::Itertools;

use crate::journal::RepoPath;
use crate::runner::Problem;
use crate::runner::toolchain::locate;
use crate::workspace::{Output, Worktree};

const ERRORS_SHOWN: usize = 5;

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
        for message in Message::parse_stream(messages.as_bytes()).flatten() {
            match message {
                Message::BuildFinished(end) => build.succeeded = end.success,
                Message::CompilerMessage(it) if it.message.level == DiagnosticLevel::Error => {
                    build.errors.push(it.message);
                }
                Message::CompilerArtifact(artifact) => {
                    let file = locate(tree, root, artifact.target.src_path.as_str());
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
        let is_lint = |it: &DiagnosticCode| it.code.starts_with(char::is_lowercase);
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
