//! What a project's linters and type checkers say of one file.

use camino::Utf8Path;
use regex::Regex;

use super::toolchain::{QUICK_LIMIT, locate};
use crate::error::Result;
use crate::workspace::{Command, Exit, Output, Worktree};

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Complaint {
    pub tool: &'static str,
    /// The tool's name for this kind of complaint.
    pub rule: String,
    pub line: usize,
    pub message: String,
    /// The rule is against what any test does, such as `assert`.
    pub is_about_any_test: bool,
}

/// One call of a tool that prints a line for each complaint.
pub struct Check<'a> {
    pub tool: &'static str,
    pub command: Command,
    /// Where it runs, and what the paths that it prints start from.
    pub folder: &'a Utf8Path,
    /// With the groups `file`, `line` and `message`, and `rule` unless the message is one.
    pub form: &'a Regex,
}

impl Check<'_> {
    pub fn complaints(self, tree: &Worktree, path: &Utf8Path) -> Result<Vec<Complaint>> {
        let output = run(self.tool, self.command.cwd(tree.root().join(self.folder)))?;
        let said = format!("{}\n{}", output.stdout, output.stderr);
        let said = console::strip_ansi_codes(&said);
        let complaints = self.form.captures_iter(&said).filter_map(|found| {
            locate(tree, self.folder, &found["file"]).filter(|file| file == path)?;
            let message = &found["message"];
            Some(Complaint {
                tool: self.tool,
                rule: found.name("rule").map_or(message, |it| it.as_str()).into(),
                line: found["line"].parse().ok()?,
                message: message.trim().to_owned(),
                is_about_any_test: false,
            })
        });
        Ok(complaints.collect())
    }
}

/// A tool that breaks has no complaint of a test, so what it said goes to the log.
pub fn run(tool: &str, command: Command) -> Result<Output> {
    let output = command.timeout(QUICK_LIMIT).run()?;
    if output.exit != Exit::Code(0) {
        tracing::debug!(tool, exit = ?output.exit, said = output.excerpt(), "a linter ended");
    }
    Ok(output)
}
