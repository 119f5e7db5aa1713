//! The project's own formatter, linter and type checker, where it has set one up and installed it.

use std::sync::LazyLock;

use camino::{Utf8Path, Utf8PathBuf};
use parking_lot::Mutex;
use regex::Regex;
use serde::Deserialize;

use super::NodeRunner;
use super::layout::is_typescript;
use super::manifest::Manifest;
use crate::error::Result;
use crate::pattern::pattern;
use crate::runner::lint::{self, Check, Complaint};
use crate::workspace::{Command, Exit, Worktree};

struct Tool {
    package: &'static str,
    program: &'static str,
    /// How the names of its configuration files start.
    configs: &'static [&'static str],
    /// The field of `package.json` that can stand in for those.
    field: Option<&'static str>,
}

const PRETTIER: Tool = Tool {
    package: "prettier",
    program: "prettier",
    configs: &[".prettierrc", "prettier.config."],
    field: Some("prettier"),
};
const BIOME: Tool = Tool {
    package: "@biomejs/biome",
    program: "biome",
    configs: &["biome.json"],
    field: None,
};
const ESLINT: Tool = Tool {
    package: "eslint",
    program: "eslint",
    configs: &["eslint.config.", ".eslintrc"],
    field: Some("eslintConfig"),
};
const TSC: Tool = Tool {
    package: "typescript",
    program: "tsc",
    configs: &["tsconfig.json"],
    field: None,
};

static BIOME_FORM: LazyLock<Regex> = LazyLock::new(|| {
    pattern(
        r"(?m)^::error title=(?<rule>[^,]+),file=(?<file>.+?),line=(?<line>\d+).*?::(?<message>.+)$",
    )
});
static TSC_FORM: LazyLock<Regex> = LazyLock::new(|| {
    pattern(r"(?m)^(?<file>.+?)\((?<line>\d+),\d+\): error (?<rule>TS\d+): (?<message>.+)$")
});
/// The last file in which ESLint, asked for fixes, found no error at all. It is slow to start.
static CLEAN: Mutex<Option<(Utf8PathBuf, String)>> = Mutex::new(None);

#[derive(Default, Deserialize)]
struct EslintFile {
    messages: Vec<EslintMessage>,
    /// The text after its fixes, if there were any.
    output: Option<String>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct EslintMessage {
    /// There is none for a file that its settings cannot parse.
    rule_id: Option<String>,
    line: Option<usize>,
    message: String,
}

pub struct Style<'a> {
    pub runner: &'a NodeRunner,
    pub tree: &'a Worktree,
    /// The test file.
    pub path: &'a Utf8Path,
}

impl Style<'_> {
    /// `None` if the project has no tool for it.
    pub fn format(&self, text: &str) -> Result<Option<String>> {
        let mut formatted = None;
        let prettier = self.command(&PRETTIER);
        let formatter = match (prettier, self.command(&BIOME)) {
            (Some((prettier, _)), _) => Some(prettier.arg("--stdin-filepath")),
            (None, Some((biome, _))) => Some(biome.args(["check", "--write", "--stdin-file-path"])),
            (None, None) => None,
        };
        if let Some(formatter) = formatter {
            let output = lint::run("formatter", formatter.arg(self.file()).stdin(text))?;
            // Biome prints the fixed text even if it has complaints left.
            let is_whole = matches!(output.exit, Exit::Code(0 | 1));
            let fixed = output.stdout.replace("\r\n", "\n");
            formatted = (is_whole && !fixed.trim().is_empty()).then_some(fixed);
        }
        if let Some((eslint, _)) = self.command(&ESLINT) {
            let text = formatted.as_deref().unwrap_or(text);
            // Rules that need types read the file from the disk.
            self.tree.write(self.path, text)?;
            let said = self.eslint(eslint.arg("--fix-dry-run"))?;
            let fixed = said.output.map(|it| it.replace("\r\n", "\n"));
            if said.messages.is_empty() {
                let clean = fixed.as_deref().unwrap_or(text).to_owned();
                *CLEAN.lock() = Some((self.tree.repo().root.join(self.path), clean));
            }
            formatted = fixed.or(formatted);
        }
        Ok(formatted)
    }

    pub fn complaints(&self) -> Result<Vec<Complaint>> {
        let mut complaints = Vec::new();
        let text = self.tree.read(self.path)?.unwrap_or_default();
        let is_clean = *CLEAN.lock() == Some((self.tree.repo().root.join(self.path), text));
        if let Some((eslint, _)) = self.command(&ESLINT).filter(|_| !is_clean) {
            let messages = self.eslint(eslint)?.messages.into_iter();
            complaints.extend(messages.filter_map(|it| {
                Some(Complaint {
                    tool: ESLINT.program,
                    // Settings that have never met a test may not know `describe` or `expect`.
                    is_about_any_test: it.rule_id.as_deref() == Some("no-undef"),
                    rule: it.rule_id?,
                    line: it.line?,
                    message: it.message,
                })
            }));
        }
        let mut check = |tool: &Tool, form, arguments: &[&str]| -> Result<()> {
            if let Some((command, folder)) = self.command(tool) {
                let check = Check {
                    tool: tool.program,
                    command: command.args(arguments),
                    folder,
                    form,
                };
                complaints.extend(check.complaints(self.tree, self.path)?);
            }
            Ok(())
        };
        let file = self.file();
        check(
            &BIOME,
            &BIOME_FORM,
            &["lint", "--reporter=github", file.as_str()],
        )?;
        if is_typescript(self.path) {
            let memory = self.tree.build_cache("tsc")?.join("tsbuildinfo");
            // An error in the settings, such as tests outside `rootDir`, would end the check early.
            let arguments = "--noEmit --pretty false --rootDir / --incremental --tsBuildInfoFile";
            let arguments: Vec<_> = arguments.split(' ').chain([memory.as_str()]).collect();
            check(&TSC, &TSC_FORM, &arguments)?;
        }
        Ok(complaints)
    }

    /// Its errors. Warnings fail no build.
    fn eslint(&self, command: Command) -> Result<EslintFile> {
        let command = command.args(["--quiet", "--format=json"]).arg(self.file());
        let output = lint::run(ESLINT.program, command)?;
        let files: Vec<EslintFile> = serde_json::from_str(&output.stdout).unwrap_or_default();
        Ok(files.into_iter().next().unwrap_or_default())
    }

    fn file(&self) -> Utf8PathBuf {
        self.tree.root().join(self.path)
    }

    /// With the nearest folder above the file that configures the tool, in which it starts.
    fn command(&self, tool: &Tool) -> Option<(Command, &Utf8Path)> {
        let tree = self.tree;
        let is_config = |name: &str| tool.configs.iter().any(|start| name.starts_with(start));
        let home = self.path.ancestors().skip(1).find(|&folder| {
            let mut files = tree.files().iter().filter(|it| it.parent() == Some(folder));
            let has = |field| {
                Manifest::of(tree, folder)
                    .unwrap_or_default()
                    .field(field)
                    .is_some()
            };
            files.any(|file| file.file_name().is_some_and(is_config)) || tool.field.is_some_and(has)
        })?;
        let script = self
            .runner
            .installed(tree, tool.package)?
            .bin(tool.program)?;
        let node = self
            .runner
            .command(tree, "node")
            .cwd(tree.root().join(home));
        Some((node.arg(script), home))
    }
}
