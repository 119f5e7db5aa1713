//! The project's own formatter, if it both configures one and has it.

use std::time::Duration;

use camino::{Utf8Path, Utf8PathBuf};

use super::interpreter::Interpreter;
use crate::error::Result;
use crate::workspace::Worktree;

const LIMIT: Duration = Duration::from_secs(60);

struct Formatter {
    program: &'static str,
    arguments: &'static [&'static str],
    /// A file, and the words in it that show the formatter to be in use.
    signs: &'static [(&'static str, &'static str)],
}

const FORMATTERS: [Formatter; 2] = [
    Formatter {
        program: "ruff",
        arguments: &["format", "--no-cache", "--force-exclude"],
        signs: &[
            ("pyproject.toml", "[tool.ruff.format]"),
            ("pyproject.toml", "ruff format"),
            ("ruff.toml", "[format]"),
            (".ruff.toml", "[format]"),
            (".pre-commit-config.yaml", "ruff-format"),
            ("Makefile", "ruff format"),
            ("tox.ini", "ruff format"),
        ],
    },
    Formatter {
        program: "black",
        arguments: &["--quiet"],
        signs: &[
            ("pyproject.toml", "[tool.black]"),
            (".pre-commit-config.yaml", "id: black\n"),
        ],
    },
];

pub fn format(
    tree: &Worktree,
    python: &Interpreter,
    path: &Utf8Path,
    text: &str,
) -> Result<Option<String>> {
    let shows = |(file, words): &(&str, &str)| {
        let texts = path
            .ancestors()
            .skip(1)
            .map(|dir| tree.read(&dir.join(file)));
        texts.flatten().flatten().any(|text| text.contains(words))
    };
    let Some(formatter) = FORMATTERS.iter().find(|tool| tool.signs.iter().any(shows)) else {
        return Ok(None);
    };
    let own = Some(python.bin().join(formatter.program)).filter(|program| program.is_file());
    let on_path = || Utf8PathBuf::try_from(which::which(formatter.program).ok()?).ok();
    let Some(program) = own.or_else(on_path) else {
        return Ok(None);
    };
    let output = (tree.command(program).args(formatter.arguments))
        .arg(format!("--stdin-filename={path}"))
        .arg("-")
        .stdin(text)
        .timeout(LIMIT)
        .run()?;
    Ok((output.success() && !output.stdout.is_empty()).then_some(output.stdout))
}
