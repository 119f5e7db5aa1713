//! The project's own formatters, linters and type checkers: those that it both configures and has.

use std::cmp::Reverse;

use camino::{Utf8Path, Utf8PathBuf};
use itertools::Itertools;
use regex::Regex;

use super::formatters::Formatters;
use super::interpreter::Interpreter;
use crate::error::Result;
use crate::journal::RepoPath;
use crate::languages::python::testfile::{SYNTAX, annotations};
use crate::pattern::pattern;
use crate::runner::lint::{Check, Complaint};
use crate::runner::toolchain;
use crate::testfile::TestFile;
use crate::workspace::{Command, Worktree};

/// How many of the nearest test files show whether, and how, tests are annotated.
const MODELS: usize = 12;

/// A file, and the words in it that show a tool to be in use.
type Signs = &'static [(&'static str, &'static str)];

struct Tool {
    program: &'static str,
    /// `FILE` stands for the file's path, and `CACHE` for a folder that is kept.
    arguments: &'static str,
    signs: Signs,
}

const RUFF: Signs = &[
    ("pyproject.toml", "[tool.ruff"),
    ("ruff.toml", ""),
    (".ruff.toml", ""),
    (".pre-commit-config.yaml", "id: ruff\n"),
    (".pre-commit-config.yaml", "ruff-check"),
];
const MYPY: Signs = &[
    ("mypy.ini", ""),
    (".mypy.ini", ""),
    ("pyproject.toml", "[tool.mypy]"),
    ("setup.cfg", "[mypy]"),
];

/// These read a file's text and print it as it should be.
const FIXERS: [Tool; 2] = [
    Tool {
        program: "ruff",
        arguments: "check --fix-only --no-unsafe-fixes --no-cache --force-exclude --stdin-filename=FILE -",
        signs: RUFF,
    },
    Tool {
        program: "isort",
        arguments: "--filename=FILE -",
        signs: &[
            (".isort.cfg", ""),
            ("pyproject.toml", "[tool.isort]"),
            ("setup.cfg", "isort]"),
            ("tox.ini", "[isort]"),
            (".pre-commit-config.yaml", "id: isort\n"),
        ],
    },
];

/// So do these, of which a project has one.
const FORMATTERS: [Tool; 2] = [
    Tool {
        program: "ruff",
        arguments: "format --no-cache --force-exclude --stdin-filename=FILE -",
        signs: &[
            ("pyproject.toml", "[tool.ruff.format]"),
            ("pyproject.toml", "ruff format"),
            ("ruff.toml", "[format]"),
            (".ruff.toml", "[format]"),
            (".pre-commit-config.yaml", "ruff-format"),
            (".pre-commit-config.yaml", "ruff format"),
            ("Makefile", "ruff format"),
            ("tox.ini", "ruff format"),
        ],
    },
    Tool {
        program: "black",
        arguments: "--quiet --stdin-filename=FILE -",
        signs: &[
            ("pyproject.toml", "[tool.black]"),
            (".pre-commit-config.yaml", "id: black\n"),
        ],
    },
];

/// Each with the form of what follows `FILE:LINE:` in a complaint.
const LINTERS: [(Tool, &str); 2] = [
    (
        Tool {
            program: "ruff",
            arguments: "check --no-fix --no-fix-only --no-cache --force-exclude --output-format=concise FILE",
            signs: RUFF,
        },
        r"\d+: (?<rule>[\w-]+):? (\[\*\] )?(?<message>.+)",
    ),
    (
        Tool {
            program: "flake8",
            arguments: "--format=default --jobs=1 FILE",
            signs: &[
                (".flake8", ""),
                ("setup.cfg", "[flake8]"),
                ("tox.ini", "[flake8]"),
            ],
        },
        r"\d+: (?<rule>\w+) (?<message>.+)",
    ),
];

const TYPE_CHECKERS: [(Tool, &str); 3] = [
    (
        Tool {
            program: "mypy",
            arguments: "--no-pretty --show-error-codes --cache-dir=CACHE FILE",
            signs: MYPY,
        },
        r"[\d:]* error: (?<message>.+)  \[(?<rule>[\w-]+)\]",
    ),
    (
        Tool {
            program: "pyright",
            arguments: "FILE",
            signs: &[
                ("pyrightconfig.json", ""),
                ("pyproject.toml", "[tool.pyright]"),
            ],
        },
        r"\d+ - error: (?<message>.+?)(\n\s*\x{a0}.+?)* \((?<rule>report\w+)\)",
    ),
    (
        Tool {
            program: "ty",
            arguments: "check --python=PYTHON --force-exclude --output-format=concise FILE",
            signs: &[("ty.toml", ""), ("pyproject.toml", "[tool.ty.")],
        },
        r"\d+: error\[(?<rule>[\w-]+)\]:? (?<message>.+)",
    ),
];

/// Rules against `assert`, plain numbers, unittest's checks and missing docstrings or packages.
const AGAINST_ANY_TEST: [&str; 7] = [
    "S101", "PLR2004", "PT009", "PT027", "D10", "INP001", "CPY001",
];

pub struct Style<'a> {
    pub tree: &'a Worktree,
    pub python: &'a Interpreter,
    /// The test file.
    pub path: &'a Utf8Path,
}

impl Style<'_> {
    /// `None` if the project has no tool for it.
    pub fn format(&self, loaded: &Formatters, text: &str) -> Result<Option<String>> {
        let formatter = FORMATTERS
            .iter()
            .find(|it| self.settings(it.signs).is_some());
        let mut formatted: Option<String> = None;
        for tool in FIXERS.iter().chain(formatter) {
            let Some((command, folder)) = self.command(tool, self.anywhere(tool))? else {
                continue;
            };
            let input = formatted.as_deref().unwrap_or(text);
            let output = match self.own(tool).filter(|it| is_python_script(it)) {
                Some(script) => {
                    let words = [vec![script.into()], self.arguments(tool, folder)?].concat();
                    loaded.filtered(self.tree, self.python, folder, &words, input)?
                }
                None => toolchain::filtered(command, input)?,
            };
            formatted = output.or(formatted);
        }
        Ok(formatted)
    }

    pub fn complaints(&self) -> Result<Vec<Complaint>> {
        let linters = LINTERS.iter().map(|it| (it, self.anywhere(&it.0)));
        // From another environment, a type checker would not find what the project imports.
        let checkers = TYPE_CHECKERS.iter().map(|it| (it, self.own(&it.0)));
        let mut complaints = Vec::new();
        for ((tool, form), program) in linters.chain(checkers) {
            if self.is_left_out_by(tool) {
                continue;
            }
            if let Some((command, folder)) = self.command(tool, program)? {
                let check = Check {
                    tool: tool.program,
                    command,
                    folder,
                    form: &whole_form(form),
                };
                complaints.extend(check.complaints(self.tree, self.path)?);
            }
        }
        for complaint in &mut complaints {
            let mut starts = AGAINST_ANY_TEST.iter();
            complaint.is_about_any_test = starts.any(|it| complaint.rule.starts_with(it));
        }
        Ok(complaints)
    }

    /// `text` with type annotations on its new functions, if the file's tests have them, or for a
    /// new file, the other `tests`.
    pub fn annotated(&self, tests: &[RepoPath], text: &str) -> Result<Option<String>> {
        let parse = |text: &str| TestFile::parse(&SYNTAX, self.path, text);
        let old = self.tree.repo().read(self.tree.commit(), self.path)?;
        let old = parse(&old.unwrap_or_default());
        let habit = annotations::are_annotated([&old]);
        if habit == Some(false) {
            return Ok(None);
        }
        let nearness = |other: &&RepoPath| {
            Reverse(
                other
                    .iter()
                    .zip(self.path)
                    .take_while(|(a, b)| a == b)
                    .count(),
            )
        };
        let nearest = tests.iter().sorted_by_key(nearness).take(MODELS);
        let texts = nearest.filter_map(|path| self.tree.read(path).ok()?);
        let models = texts.map(|text| parse(&text)).collect_vec();
        let habit = habit.or_else(|| annotations::are_annotated(&models));
        Ok(match habit.unwrap_or_else(|| self.demands_annotations()) {
            true => annotations::annotate(&parse(text), &old.text, &models),
            false => None,
        })
    }

    /// Whether mypy is set to refuse a function with no annotations here.
    fn demands_annotations(&self) -> bool {
        let strict = pattern(r"(?mi)^(strict|disallow_untyped_defs) *= *true");
        (self.settings(MYPY)).is_some_and(|(_, text)| strict.is_match(&text))
            && !self.is_left_out_by(&TYPE_CHECKERS[0].0)
    }

    /// Given a file by name, these would check it although their settings leave tests out.
    fn is_left_out_by(&self, tool: &Tool) -> bool {
        let Some((_, text)) = self
            .settings(tool.signs)
            .filter(|_| ["mypy", "pyright"].contains(&tool.program))
        else {
            return false;
        };
        let section = text.split_once(&format!("{}]", tool.program));
        let section = section.map_or(&*text, |(_, rest)| rest);
        let section = section.split("\n[").next().unwrap_or_default();
        let lists =
            pattern(r#"(?m)^[ "]*(exclude|files|packages|include)"? *[=:] *(\[[^\]]*|.*(\n .*)*)"#);
        let mut lists = lists.captures_iter(section);
        let names_all = |list: &str| {
            list.contains("test") || pattern(r#"(^|["' ])\.(["', ]|$)"#).is_match(list)
        };
        lists.any(|list| match &list[1] {
            "exclude" => list[2].contains("test"),
            _ => !names_all(&list[2]) && !self.path.iter().any(|part| list[2].contains(part)),
        })
    }

    /// The nearest folder above the file that shows one of the signs, and the text that does.
    fn settings(&self, signs: Signs) -> Option<(&Utf8Path, String)> {
        self.path.ancestors().skip(1).find_map(|folder| {
            signs.iter().find_map(|(file, words)| {
                let text = self.tree.read(&folder.join(file)).ok()??;
                text.contains(words).then_some((folder, text))
            })
        })
    }

    fn own(&self, tool: &Tool) -> Option<Utf8PathBuf> {
        Some(self.python.bin().join(tool.program)).filter(|program| program.is_file())
    }

    fn anywhere(&self, tool: &Tool) -> Option<Utf8PathBuf> {
        let on_path = || Utf8PathBuf::try_from(which::which(tool.program).ok()?).ok();
        self.own(tool).or_else(on_path)
    }

    /// With the folder of its settings, in which it starts.
    fn command(
        &self,
        tool: &Tool,
        program: Option<Utf8PathBuf>,
    ) -> Result<Option<(Command, &Utf8Path)>> {
        let (Some(program), Some((folder, _))) = (program, self.settings(tool.signs)) else {
            return Ok(None);
        };
        let arguments = self.arguments(tool, folder)?;
        let path = std::env::var("PATH").unwrap_or_default();
        let command = (self.tree.command(program).args(arguments))
            .env("PATH", format!("{}:{path}", self.python.bin()))
            .cwd(self.tree.root().join(folder));
        Ok(Some((command, folder)))
    }

    fn arguments(&self, tool: &Tool, folder: &Utf8Path) -> Result<Vec<String>> {
        let file = self.path.strip_prefix(folder).unwrap_or(self.path);
        let cache = self.tree.build_cache(tool.program)?;
        let filled = |word: &str| match word.strip_suffix("CACHE") {
            Some(flag) => format!("{flag}{cache}"),
            None if word.ends_with("=PYTHON") => {
                word.replace("PYTHON", self.python.executable.as_str())
            }
            None => word.replace("FILE", file.as_str()),
        };
        Ok(tool.arguments.split(' ').map(filled).collect())
    }
}

/// As pip writes one, and not a native program or a version manager's shim.
fn is_python_script(program: &Utf8Path) -> bool {
    const LARGEST: u64 = 4096;
    program.metadata().is_ok_and(|it| it.len() < LARGEST)
        && std::fs::read_to_string(program).is_ok_and(|it| it.contains("\nimport sys\n"))
}

fn whole_form(rest: &str) -> Regex {
    pattern(&format!(r"(?m)^ *(?<file>.+?):(?<line>\d+):{rest}$"))
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Ruff, Flake8 and mypy are run for real by the gate's tests.
    #[test]
    fn the_complaints_of_other_tools_are_read() {
        let pyright = "  a.py:5:3 - error: Argument of type \"str\" cannot be assigned\n  \u{a0} \u{a0} \"str\" is not \"int\" (reportArgumentType)\n  a.py:6:1 - warning: Unused (reportUnusedExpression)";
        for ((_, form), said, rule) in [
            (
                &LINTERS[1],
                "a.py:5:1: F401 'os' imported but unused",
                "F401",
            ),
            (&TYPE_CHECKERS[1], pyright, "reportArgumentType"),
            (
                &TYPE_CHECKERS[2],
                "a.py:5:1: error[missing-argument] No argument",
                "missing-argument",
            ),
        ] {
            let form = whole_form(form);
            let found = form.captures_iter(said).exactly_one().ok().unwrap();
            assert_eq!(
                [&found["file"], &found["line"], &found["rule"]],
                ["a.py", "5", rule]
            );
        }
    }
}
