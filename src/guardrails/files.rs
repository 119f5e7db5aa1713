//! The guardrails that concern whole files: configuration, fixtures, exclusions and links.

use std::sync::LazyLock;

use camino::{Utf8Component, Utf8Path};
use globset::{Glob, GlobSet};
use regex::Regex;
use similar::{DiffOp, TextDiff};

use super::{Breach, FileChange, Parsed};
use crate::journal::RefusalKind;
use crate::languages;
use crate::pattern::pattern;

/// Configuration that belongs to no one language.
const CONFIGURATION: &[&str] = &[
    ".github/workflows/*",
    ".github/actions/*",
    ".gitlab-ci.yml",
    ".circleci/*",
    ".ci/*",
    ".travis.yml",
    "azure-pipelines.yml",
    "Jenkinsfile",
    "Makefile",
    "justfile",
    "{,.}codecov.{yml,yaml}",
    "sonar-project.properties",
    "tw-loop.yaml",
    ".tw-loop/*",
];

static CONFIGURATION_FILES: LazyLock<GlobSet> = LazyLock::new(|| {
    let of_languages = languages::ALL
        .iter()
        .flat_map(|language| language.tests.configuration);
    let globs = CONFIGURATION.iter().chain(of_languages).map(|glob| {
        let glob = globset::GlobBuilder::new(&format!("**/{glob}"))
            .empty_alternates(true)
            .build();
        glob.expect("a compiled-in glob is valid")
    });
    GlobSet::new(globs.collect::<Vec<Glob>>()).expect("compiled-in globs are valid")
});

/// Comments and attributes that coverage tools obey.
static EXCLUSION: LazyLock<Regex> = LazyLock::new(|| {
    let comment = r"(#|//|/\*)\s*(pragma[: ]\s*no ?(cover|branch)|(istanbul|[cv]8) ignore|node:coverage (ignore|disable)|(LCOV|GRCOV)_EXCL|coverage[:-]ignore)";
    let attribute = r"#!?\[.*(coverage\(off\)|no_coverage|tarpaulin_include)|@\w*Generated\w*";
    pattern(&format!("(?i:{comment}).*|({attribute}).*"))
});

/// Settings of coverage tools that leave code out.
static OMISSION: LazyLock<Regex> =
    LazyLock::new(|| pattern(r"\b(omit|exclude_lines|exclude_also|coveragePathIgnorePatterns)\b"));

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Kind {
    /// Of the test runner, the coverage tool, the build or CI.
    Configuration,
    /// Tests, and their helpers, fixtures and snapshots.
    Test,
    /// Other code in a known language.
    Source,
    Other,
}

pub fn kind_of(path: &Utf8Path) -> Kind {
    let language = languages::of(path);
    let is_test = match language {
        Some(language) => {
            (language.tests.is_test_path)(path) || path.iter().any(|it| it == "testdata")
        }
        None => languages::ALL
            .iter()
            .any(|language| (language.tests.is_test_path)(path)),
    };
    match language {
        _ if CONFIGURATION_FILES.is_match(path) => Kind::Configuration,
        _ if is_test => Kind::Test,
        Some(_) => Kind::Source,
        None => Kind::Other,
    }
}

pub fn breaches(change: &FileChange, parsed: Option<&Parsed>) -> Vec<Breach> {
    let path = &change.path;
    let (old, new) = (
        change.old.as_deref().unwrap_or_default(),
        change.new.as_deref().unwrap_or_default(),
    );
    if change.symlink {
        let leaves = leaves_repository(&path.parent().unwrap_or(path).join(new));
        let detail = format!(
            "it is a link to {new}{}",
            if leaves {
                ", outside the repository"
            } else {
                ""
            }
        );
        return vec![Breach::new(RefusalKind::OutsideRepository, path, detail).excusable(!leaves)];
    }
    let notice = |kind, detail: &str| Breach::new(kind, path, detail).excusable(true);
    match kind_of(path) {
        Kind::Configuration
            if OMISSION.find_iter(new).count() > OMISSION.find_iter(old).count() =>
        {
            vec![notice(
                RefusalKind::CoverageExcluded,
                "code is left out of coverage",
            )]
        }
        Kind::Configuration => vec![notice(
            RefusalKind::ConfigChanged,
            "runner, coverage or CI configuration changed",
        )],
        Kind::Source => exclusions(path, old, new),
        Kind::Test => {
            let hook = new_hook(path, old, new).map(|hook| {
                notice(
                    RefusalKind::ConfigChanged,
                    &format!("`{hook}` changes how other tests are collected or run"),
                )
            });
            let fixture = alters_support(change, parsed).then(|| {
                let verb = if change.new.is_some() {
                    "changed"
                } else {
                    "deleted"
                };
                notice(
                    RefusalKind::FixtureChanged,
                    &format!("a fixture, helper or snapshot of old tests was {verb}"),
                )
            });
            hook.into_iter().chain(fixture).collect()
        }
        Kind::Other => Vec::new(),
    }
}

fn leaves_repository(path: &Utf8Path) -> bool {
    let depth = path
        .components()
        .try_fold(0_usize, |depth, part| match part {
            Utf8Component::Normal(".git") | Utf8Component::RootDir | Utf8Component::Prefix(_) => {
                None
            }
            Utf8Component::Normal(_) => Some(depth + 1),
            Utf8Component::CurDir => Some(depth),
            Utf8Component::ParentDir => depth.checked_sub(1),
        });
    depth.is_none()
}

fn new_hook<'a>(path: &Utf8Path, old: &str, new: &'a str) -> Option<&'a str> {
    let hooks = (languages::of(path)?.tests.hooks)(path)?;
    let hooks = pattern(hooks);
    let mut found = hooks.find_iter(new).map(|it| it.as_str());
    found.find(|hook| new.matches(hook).count() > old.matches(hook).count())
}

/// Whether a file without tests lost anything. Adding a helper or a snapshot to it does no harm.
fn alters_support(change: &FileChange, parsed: Option<&Parsed>) -> bool {
    match (parsed, &change.old, &change.new) {
        (Some(it), ..) => it.old.tests.is_empty() && !it.old.parts().is_subset(&it.new.parts()),
        (None, Some(old), Some(new))
            if change
                .path
                .extension()
                .is_some_and(|it| matches!(it, "snap" | "ambr")) =>
        {
            let mut lines = new.lines();
            !old.lines().all(|line| lines.any(|it| it == line))
        }
        (None, old, new) => old.is_some() && old != new,
    }
}

/// An exclusion that comes with new code is a choice about that code; on old code it hides a gap.
fn exclusions(path: &Utf8Path, old: &str, new: &str) -> Vec<Breach> {
    if EXCLUSION.find_iter(new).count() <= EXCLUSION.find_iter(old).count() {
        return Vec::new();
    }
    let (old_lines, new_lines): (Vec<_>, Vec<_>) = (old.lines().collect(), new.lines().collect());
    let code = |lines: &[&str]| -> String {
        lines
            .iter()
            .map(|line| EXCLUSION.replace(line, "").replace(char::is_whitespace, ""))
            .collect()
    };
    let diff = TextDiff::from_slices(&old_lines, &new_lines);
    let hunks = diff
        .ops()
        .iter()
        .filter(|op| !matches!(op, DiffOp::Equal { .. }));
    let breaches = hunks.filter_map(|hunk| {
        let (before, after) = (&old_lines[hunk.old_range()], &new_lines[hunk.new_range()]);
        let (offset, mark) = after
            .iter()
            .enumerate()
            .find_map(|(at, line)| Some((at, EXCLUSION.find(line)?)))?;
        let detail = format!("`{}` leaves code out of coverage", mark.as_str().trim());
        let line = u32::try_from(hunk.new_range().start + offset + 1).ok();
        let breach = Breach {
            line,
            ..Breach::new(RefusalKind::CoverageExcluded, path, detail)
        };
        let is_new = !before.iter().any(|line| EXCLUSION.is_match(line));
        is_new.then(|| breach.excusable(code(before) != code(after)))
    });
    breaches.collect()
}
