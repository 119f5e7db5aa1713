//! What a prompt says of the project around the target: its habits, fixtures and callers.

use std::cmp::Reverse;
use std::collections::HashSet;
use std::sync::LazyLock;

use camino::Utf8Path;
use itertools::Itertools;
use regex::Regex;
use serde_json::{Value, json};

use super::related::{self, Extract};
use super::tools::View;
use crate::error::Result;
use crate::journal::{OBSERVED_COMMENT, RepoPath};
use crate::llm::estimate_tokens;
use crate::pattern::pattern;
use crate::source::{Function, Module};
use crate::testfile::{Item, Role, Test, TestFile};
use crate::writer::Brief;

const GUIDES: [&str; 4] = [
    "AGENTS.md",
    "CONTRIBUTING.md",
    "CONTRIBUTING.rst",
    ".github/CONTRIBUTING.md",
];
const NEAREST_TEST_FILES: usize = 8;
const MOST_FIXTURE_FILES: usize = 3;
const MOST_LIBRARIES: usize = 6;
const CALLS_PER_FUNCTION: usize = 2;

/// The variables that every template may use. They come first in each prompt and, but for
/// `test_file`, from the session's base, so that prompts share a prefix that the server can cache.
pub fn project_variables(brief: &Brief, view: View, room: usize) -> Result<Value> {
    let test_files = nearest_test_files(brief)?;
    let sample_tokens = (room / 20).min(400);
    let (sample, test_file) = match view {
        View::WithoutBodiesOrTests => (String::new(), test_file(brief, 0)?),
        _ => (
            sample(brief, &test_files, sample_tokens),
            test_file(brief, sample_tokens)?,
        ),
    };
    Ok(json!({
        "language": brief.language.name,
        "framework": brief.home.framework.name,
        "guidance": guidance(brief, room / 30)?,
        "path": brief.module.path,
        "home": brief.home.path,
        "header": brief.home.header.trim(),
        "comment": brief.module.syntax.line_comment,
        "attempt": brief.attempt,
        "libraries": libraries(brief, &test_files),
        "support": related::within(&support(brief, &test_files, &sample, view)?, room / 10),
        "sample": sample,
        "has_tests": test_files.iter().any(|(path, text)| *path == brief.home.path && has_tests(brief, path, text)),
        "test_file": fit(&test_file, room / 12),
    }))
}

/// Sorts first for the paths that share the most folders with `to`.
pub fn nearness(path: &Utf8Path, to: &Utf8Path) -> Reverse<usize> {
    Reverse(path.iter().zip(to).take_while(|(a, b)| a == b).count())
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
    let nearest = files.sorted_by_key(|path| (nearness(path, home), named_as_test(path)));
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
        let written = file.tests.iter().filter(|test| !is_pin(test));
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

fn is_pin(test: &Test) -> bool {
    (test.comments.iter()).any(|comment| comment.trim() == OBSERVED_COMMENT)
}

fn has_tests(brief: &Brief, path: &Utf8Path, text: &str) -> bool {
    !TestFile::parse(brief.language.tests, path, text)
        .tests
        .is_empty()
}

/// The target's test file as it stands: its set-up, and the last test that fits in `sample_tokens`.
fn test_file(brief: &Brief, sample_tokens: usize) -> Result<String> {
    let (syntax, home) = (brief.language.tests, &brief.home.path);
    let at_base = brief
        .tree
        .repo()
        .read(brief.base, home)?
        .unwrap_or_default();
    let file = TestFile::parse(syntax, home, &brief.tree.read(home)?.unwrap_or_default());
    let suits = |test: &&Test| {
        at_base.contains(&test.text)
            && !is_pin(test)
            && estimate_tokens(&test.text) <= sample_tokens
    };
    let sample = file.tests.iter().rfind(suits);
    let sets_up = |item: &Item| match item.role {
        Role::Suite => item.children.iter().any(|it| it.role != Role::Test),
        role => {
            matches!(role, Role::SetUp | Role::Variable | Role::Definition)
                && *home != brief.module.path
        }
    };
    Ok(match sample.is_some() || file.items().iter().any(sets_up) {
        true => file.set_up(sample),
        false => String::new(),
    })
}

/// The packages that the nearest tests import, the commonest first.
fn libraries(brief: &Brief, test_files: &[(RepoPath, String)]) -> String {
    let ours: HashSet<&str> = (brief.tree.files().iter())
        .flat_map(|path| path.iter().chain(path.file_stem()))
        .collect();
    let imports_of = |(path, text): &(RepoPath, String)| {
        let file = TestFile::parse(brief.language.tests, path, text);
        let imports = file.items().iter().flat_map(|item| &item.imports);
        imports
            .map(|import| import.module.clone())
            .unique()
            .collect_vec()
    };
    let is_library = |module: &String| {
        let first = module.split(['.', '/', ':']).next().unwrap_or_default();
        !first.is_empty() && !ours.contains(first) && !brief.home.header.contains(module)
    };
    let tests = test_files
        .iter()
        .filter(|(path, _)| *path != brief.module.path);
    let counts = tests.flat_map(imports_of).filter(is_library).counts();
    let commonest = counts
        .into_iter()
        .map(|(name, count)| (Reverse(count), name))
        .sorted();
    commonest
        .take(MOST_LIBRARIES)
        .map(|(_, name)| name)
        .join(", ")
}

/// Fixtures near the tests, then the helpers and factories that those and the tests use.
fn support(
    brief: &Brief,
    test_files: &[(RepoPath, String)],
    sample: &str,
    view: View,
) -> Result<Vec<Extract>> {
    let tests = test_files
        .iter()
        .filter(|(path, _)| *path != brief.module.path);
    let parse = |(path, text): &(RepoPath, String)| {
        Module::parse(brief.language.source, path, text.clone()).ok()
    };
    let (with_tests, fixtures): (Vec<_>, Vec<_>) =
        (tests.filter_map(parse)).partition(|it| has_tests(brief, &it.path, &it.text));
    let defines_any = |it: &&Module| !it.functions.is_empty() || !it.definitions.is_empty();
    let fixtures = fixtures
        .iter()
        .filter(defines_any)
        .take(MOST_FIXTURE_FILES)
        .collect_vec();
    let mut found = fixtures
        .iter()
        .map(|it| (it.path.clone(), it.text.clone()))
        .collect_vec();

    let nearest = with_tests
        .iter()
        .min_by_key(|it| it.path != brief.home.path);
    let users = fixtures.iter().copied().chain(nearest).collect_vec();
    let own_set_up =
        nearest.map(|it| TestFile::parse(brief.language.tests, &it.path, &it.text).set_up(None));
    let set_up = fixtures
        .iter()
        .map(|it| &it.text)
        .chain(&own_set_up)
        .join("\n");
    let is_helper = |path: &Utf8Path| {
        (brief.language.tests.is_test_path)(path)
            || path.iter().any(|it| matches!(it, "test" | "tests"))
    };
    let helpers = related::declarations(brief, &users, &format!("{set_up}\n{sample}"))?;
    found.extend(helpers.into_iter().filter(|(path, _)| is_helper(path)));
    if view == View::Whole {
        let factories = related::factories(brief, &users, &set_up)?;
        found.extend(factories.into_iter().filter(|(path, _)| !is_helper(path)));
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
