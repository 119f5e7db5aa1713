//! What a prompt says of the project around the target: its habits, fixtures and callers.

use std::sync::LazyLock;

use camino::Utf8Path;
use itertools::Itertools;
use regex::Regex;
use serde_json::{Value, json};

use crate::error::Result;
use crate::journal::{OBSERVED_COMMENT, RepoPath};
use crate::llm::estimate_tokens;
use crate::pattern::pattern;
use crate::source::{Function, Module};
use crate::testfile::TestFile;
use crate::writer::Brief;

const GUIDES: [&str; 4] = [
    "AGENTS.md",
    "CONTRIBUTING.md",
    "CONTRIBUTING.rst",
    ".github/CONTRIBUTING.md",
];
const NEAREST_TEST_FILES: usize = 8;
const CALLS_PER_FUNCTION: usize = 2;

/// The variables that every template may use. They come first in each prompt and come from the
/// session's base, so that prompts share a prefix that the server can cache.
pub fn project_variables(brief: &Brief, room: usize) -> Result<Value> {
    let test_files = nearest_test_files(brief)?;
    let support = support(brief, &test_files)?;
    let share = room / 12 / support.len().max(1);
    Ok(json!({
        "language": brief.language.name,
        "framework": brief.home.framework.name,
        "guidance": guidance(brief, room / 30)?,
        "path": brief.module.path,
        "home": brief.home.path,
        "header": brief.home.header.trim(),
        "comment": brief.module.syntax.line_comment,
        "attempt": brief.attempt,
        "sample": sample(brief, &test_files, (room / 20).min(400)),
        "support": support.iter().map(|(path, text)| json!({"path": path, "text": fit(text.trim(), share)})).collect_vec(),
    }))
}

/// `text`, cut at a line's end to about `tokens`.
pub fn fit(text: &str, tokens: usize) -> String {
    let all = estimate_tokens(text);
    if all <= tokens {
        return text.to_owned();
    }
    let head = &text[..text.floor_char_boundary(text.len() * tokens / all)];
    format!(
        "{}\n…",
        head.rsplit_once('\n').map_or(head, |(lines, _)| lines)
    )
}

fn guidance(brief: &Brief, tokens: usize) -> Result<String> {
    let mut about_tests = vec![];
    for name in GUIDES {
        let text = brief.tree.read(name.into())?.unwrap_or_default();
        let paragraphs = text.split("\n\n").filter(|it| is_about_writing_tests(it));
        about_tests.extend(paragraphs.map(str::to_owned));
    }
    let instructions = brief.settings.instructions.clone().unwrap_or_default();
    Ok(
        format!("{instructions}\n{}", fit(&about_tests.join("\n\n"), tokens))
            .trim()
            .to_owned(),
    )
}

/// Most of what guides say of tests is how to run them, which a writer has no use for.
fn is_about_writing_tests(paragraph: &str) -> bool {
    static RUNNING: LazyLock<Regex> = LazyLock::new(|| {
        pattern(r"(?i)\b(run\w*|install\w*|tox|nox|npm|CI)\b|```(sh|bash|console|shell)")
    });
    static WRITING: LazyLock<Regex> = LazyLock::new(|| {
        pattern(
            r"(?i)\b(should|must|prefer|writ\w+|naming|named|style|convention|avoid|never|always|fixture|mock)",
        )
    });
    paragraph.to_lowercase().contains("test")
        && (WRITING.is_match(paragraph) || !RUNNING.is_match(paragraph))
}

/// The texts of the target's test file and of those nearest to it, as people wrote them.
fn nearest_test_files(brief: &Brief) -> Result<Vec<(RepoPath, String)>> {
    let home = &brief.home.path;
    let shared = |path: &Utf8Path| {
        path.iter()
            .zip(home.iter())
            .take_while(|(a, b)| a == b)
            .count()
    };
    let is_test_code = |path: &&RepoPath| {
        let in_language = path
            .extension()
            .is_some_and(|extension| brief.language.extensions.contains(&extension));
        *path == home || in_language && (brief.language.tests.is_test_path)(path)
    };
    let files = brief.tree.files().iter().filter(is_test_code);
    // Fixtures and factories are seldom named after a test.
    let named_as_test = |path: &Utf8Path| {
        path != home
            && path
                .file_name()
                .is_some_and(|name| name.starts_with("test"))
    };
    let nearest =
        files.sorted_by_key(|path| (std::cmp::Reverse(shared(path)), named_as_test(path)));
    let above = brief
        .tree
        .files()
        .iter()
        .filter(is_test_code)
        .filter(|path| {
            path.parent().is_some_and(|dir| {
                home.parent()
                    .is_some_and(|ours| ours != dir && ours.starts_with(dir))
            }) && !named_as_test(path)
        });
    let mut texts = vec![];
    for path in nearest
        .take(NEAREST_TEST_FILES)
        .chain(above.take(3))
        .unique()
    {
        texts.extend(
            brief
                .tree
                .repo()
                .read(brief.base, path)?
                .map(|text| (path.clone(), text)),
        );
    }
    Ok(texts)
}

/// The first test that is short enough, with what it needs.
fn sample(brief: &Brief, test_files: &[(RepoPath, String)], tokens: usize) -> String {
    let found = test_files.iter().find_map(|(path, text)| {
        let file = TestFile::parse(brief.language.tests, path, text);
        let written = file.tests.iter().filter(|test| {
            test.comments
                .iter()
                .all(|comment| comment.trim() != OBSERVED_COMMENT)
        });
        // Isolating a test inside a source file could bring bodies along.
        let shown = written.take(5).map(|test| {
            if *path == brief.module.path {
                test.text.clone()
            } else {
                file.isolate(test)
            }
        });
        shown
            .into_iter()
            .find(|code| estimate_tokens(code) <= tokens)
    });
    found.unwrap_or_default().trim().to_owned()
}

/// Fixtures and helpers near the tests, then the project's types that the target's signatures lead to.
fn support(brief: &Brief, test_files: &[(RepoPath, String)]) -> Result<Vec<(RepoPath, String)>> {
    let parse =
        |path: &RepoPath, text: String| Module::parse(brief.language.source, path, text).ok();
    let mut found = vec![];
    for (path, text) in test_files
        .iter()
        .filter(|(path, _)| *path != brief.module.path)
    {
        let holds_no_test = TestFile::parse(brief.language.tests, path, text)
            .tests
            .is_empty();
        if holds_no_test
            && parse(path, text.clone()).is_some_and(|module| {
                !module.functions.is_empty() || !module.definitions.is_empty()
            })
        {
            found.push((path.clone(), text.clone()));
        }
    }
    found.truncate(3);
    let signatures = brief
        .module
        .functions
        .iter()
        .filter(|function| function.public)
        .map(|function| &function.signature)
        .join("\n");
    let interface = signatures.clone() + "\n" + &brief.module.declarations_for(&signatures);
    for path in brief.module.imported_files(brief.tree.files()) {
        let Some(module) = brief.tree.read(&path)?.and_then(|text| parse(&path, text)) else {
            continue;
        };
        found.extend(module.outline_of_types(&interface).map(|text| (path, text)));
    }
    Ok(found)
}

/// The names of the tests that the target's test file had when the session began.
pub fn test_names(brief: &Brief) -> Result<String> {
    let text = brief
        .tree
        .repo()
        .read(brief.base, &brief.home.path)?
        .unwrap_or_default();
    let tests = TestFile::parse(brief.language.tests, &brief.home.path, &text).tests;
    Ok(tests.iter().filter_map(|test| test.name.last()).join(", "))
}

/// A few lines of other modules that call the undocumented among `functions`.
pub fn callers(brief: &Brief, functions: &[&Function]) -> Result<String> {
    let mut sources = vec![];
    for path in brief.importers.iter().take(NEAREST_TEST_FILES) {
        sources.extend(brief.tree.read(path)?);
    }
    let calls_of = |function: &&Function| {
        let call = format!("{}(", function.name);
        let lines = sources
            .iter()
            .flat_map(|text| text.lines())
            .filter(move |line| line.contains(&call));
        lines.map(str::trim).take(CALLS_PER_FUNCTION)
    };
    Ok(functions
        .iter()
        .filter(|function| function.doc.is_none())
        .flat_map(calls_of)
        .unique()
        .join("\n"))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn guidance_on_running_tests_is_left_out() {
        assert!(is_about_writing_tests("Tests name the customer's view."));
        assert!(is_about_writing_tests("Tests must run without a network."));
        assert!(!is_about_writing_tests("Run the tests with `tox -e py`."));
    }

    #[test]
    fn text_is_cut_at_a_line_end_and_says_so() {
        let text = "één twee drie vier\n".repeat(100);
        let cut = fit(&text, 50);
        assert!(
            estimate_tokens(&cut) <= 55 && cut.ends_with("vier\n…"),
            "{cut}"
        );
        assert_eq!(fit("short", 50), "short");
    }
}
