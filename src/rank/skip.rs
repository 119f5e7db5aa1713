//! Why a file is no target: by its path, by its opening lines, or by what it defines.

use std::sync::LazyLock;

use camino::Utf8Path;
use ignore::gitignore::{Gitignore, GitignoreBuilder};
use regex::Regex;

use super::RankInput;
use crate::error::{Error, Result};
use crate::languages::{self, Foreign};
use crate::pattern::pattern;
use crate::source::Module;

const GENERATED: &str = "generated code";
const CONFIG: &str = "configuration";
pub const EXCLUDED: &str = "matches the `exclude` setting";

/// Folders that mean the same wherever they are.
#[rustfmt::skip]
const FOLDERS: [(&str, &[&str]); 1] = [
    (GENERATED, &["generated", "__generated__", "_generated", "generated-sources"]),
];

/// Folders whose names may also be those of packages, and so mean nothing under `src`.
#[rustfmt::skip]
const SIDE_FOLDERS: [(&str, &[&str]); 5] = [
    ("an example", &["example", "examples", "samples", "demos"]),
    ("documentation", &["doc", "docs"]),
    ("a benchmark", &["bench", "benches", "benchmark", "benchmarks"]),
    ("a script", &["script", "scripts", "xtask"]),
    (GENERATED, &["dist"]),
];

static NAMES: LazyLock<[(&str, Regex); 2]> = LazyLock::new(|| {
    [
        (GENERATED, r"(_pb2(_grpc)?\.py|\.pb(\.gw)?\.go|[._](generated|gen)\.\w+|[.-](min|bundle)\.js|/zz_generated[^/]*)$"),
        (CONFIG, r"(\.(config|conf)\.[cm]?[jt]s|/\.[^/]+|/(?i:gulpfile|gruntfile|noxfile|fabfile)\.\w+|^/(setup|manage|versioneer)\.py|^/build\.rs)$"),
    ]
    .map(|(reason, source)| (reason, pattern(source)))
});

/// Names of files that are configuration unless their functions decide something.
static CONFIG_NAME: LazyLock<Regex> = LazyLock::new(|| {
    pattern(r"(?i)(^|[/_.-])(config|configuration|conf|settings|setup|manage|wsgi|asgi)(\.\w+$|/)")
});

static TEST_NAME: LazyLock<Regex> = LazyLock::new(|| {
    pattern(r"(^|/)(tests?|specs?|__tests__)/|(^|/)test_[^/]*$|([._-](test|spec)|Tests?)\.\w+$")
});

/// A comment that a generator leaves. Prose about generating does not open a line with the word.
static GENERATED_MARK: LazyLock<Regex> = LazyLock::new(|| {
    pattern(
        r#"(?im)^\s*(#|//|/?\*|""")[\s*!/]*(.*(@generated|do not edit|don't edit)|((this )?(file|code|module) (is |was |has been )?)?((auto-?|automatically )generated|generated (by|automatically))\b)"#,
    )
});

/// The repository's own word on its paths.
pub struct Rules {
    excluded: Gitignore,
    generated: Gitignore,
    foreign: Foreign,
}

impl Rules {
    pub fn new(input: &RankInput) -> Result<Self> {
        let excluded = patterns(input.settings.exclude.iter().cloned()).map_err(|cause| {
            Error::usage(format!("the `exclude` setting is not valid: {cause}"))
                .hint("write globs as in .gitignore, such as `legacy/**` or `*_old.py`")
        })?;
        Ok(Self {
            excluded,
            generated: languages::marked(input.root, "linguist-generated"),
            foreign: Foreign::among(input.files, input.root, &input.repo.root),
        })
    }

    pub fn excludes(&self, path: &Utf8Path) -> bool {
        self.excluded
            .matched_path_or_any_parents(path, false)
            .is_ignore()
    }

    /// Whether another project, or a program, wrote it.
    pub fn by_origin(
        &self,
        path: &Utf8Path,
        scope: &[crate::journal::RepoPath],
    ) -> Option<&'static str> {
        let is_generated = || self.generated.matched(path, false).is_ignore();
        (self.foreign.reason(path, scope)).or_else(|| is_generated().then_some(GENERATED))
    }

    /// `scope` is the folder that the user asked for, whose own name is not held against it.
    pub fn by_path(&self, path: &Utf8Path, scope: &Utf8Path) -> Option<&'static str> {
        let folders: Vec<_> = path.parent()?.iter().collect();
        let source_root = folders
            .iter()
            .position(|&folder| folder == "src")
            .unwrap_or(folders.len());
        let asked = scope.iter().count();
        let within = |rules: &[(&'static str, &[&str])], end: usize| {
            let folders = folders.get(asked..end)?;
            let rule = rules
                .iter()
                .find(|(_, names)| folders.iter().any(|folder| names.contains(folder)));
            rule.map(|(reason, _)| *reason)
        };
        let rooted = format!("/{path}");
        self.by_origin(path, &[scope.to_owned()])
            .or_else(|| within(&FOLDERS, folders.len()))
            .or_else(|| within(&SIDE_FOLDERS, source_root))
            .or_else(|| {
                NAMES
                    .iter()
                    .find(|(_, name)| name.is_match(&rooted))
                    .map(|(reason, _)| *reason)
            })
            .or_else(|| {
                folders
                    .iter()
                    .skip(asked)
                    .any(|folder| folder.starts_with('.'))
                    .then_some(CONFIG)
            })
    }
}

fn patterns(lines: impl Iterator<Item = String>) -> Result<Gitignore, ignore::Error> {
    let mut builder = GitignoreBuilder::new(".");
    builder.allow_unclosed_class(false);
    for line in lines {
        builder.add_line(None, line.strip_prefix("./").unwrap_or(&line))?;
    }
    builder.build()
}

pub fn is_test(path: &Utf8Path) -> bool {
    match languages::of(path) {
        Some(language) => (language.tests.is_test_path)(path),
        None => TEST_NAME.is_match(path.as_str()),
    }
}

pub fn by_text(text: &str) -> Option<&'static str> {
    // Generators sign above the code; an indented line is in a body or a template.
    let opening = text
        .lines()
        .take(25)
        .take_while(|line| !line.starts_with("    ") && !line.starts_with('\t'));
    let is_minified = text.len() > 2_000 && text.len() / text.lines().count().max(1) > 400;
    (is_minified
        || opening
            .into_iter()
            .any(|line| GENERATED_MARK.is_match(line)))
    .then_some(GENERATED)
}

/// A file that the user `named` is skipped only if it has no function at all.
pub fn by_contents(module: &Module, named: bool) -> Option<&'static str> {
    if named && !module.functions.is_empty() {
        None
    } else if module.decisions.is_empty() && CONFIG_NAME.is_match(module.path.as_str()) {
        Some(CONFIG)
    } else if module.functions.iter().any(|function| !function.trivial) {
        None
    } else if !module.functions.is_empty() {
        Some("only trivial accessors and stubs")
    } else if module.syntax_error.is_some() {
        Some("has syntax errors")
    } else if module.has_imports()
        && module
            .definitions
            .iter()
            .all(|found| found.name.starts_with("__"))
    {
        Some("only re-exports and top-level code")
    } else if module.definitions.is_empty() {
        Some("no functions")
    } else {
        Some("only constants and types, no logic")
    }
}
