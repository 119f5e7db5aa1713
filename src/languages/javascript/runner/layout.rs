//! Which files belong to a package, and which of those are source or tests.

use std::sync::LazyLock;

use camino::{Utf8Path, Utf8PathBuf};
use regex::Regex;

use super::super::LANGUAGE;
use crate::journal::RepoPath;
use crate::pattern::pattern;
use crate::workspace::Worktree;

static DECLARES_TESTS: LazyLock<Regex> = LazyLock::new(|| {
    pattern(r#"(?m)(?:^|[^\w.$])(?:describe|suite|it|test|specify)(?:\.\w+)*\s*[(`]"#)
});

#[derive(Debug, Clone, Default)]
pub struct Layout {
    pub root: RepoPath,
    /// Folders below the root that are packages of their own.
    pub nested: Vec<RepoPath>,
}

impl Layout {
    pub fn owns(&self, path: &Utf8Path) -> bool {
        path.starts_with(&self.root) && !self.nested.iter().any(|root| path.starts_with(root))
    }

    pub fn relative<'p>(&self, path: &'p Utf8Path) -> &'p Utf8Path {
        path.strip_prefix(&self.root).unwrap_or(path)
    }

    pub fn sources<'t>(&self, tree: &'t Worktree) -> impl Iterator<Item = &'t RepoPath> {
        let files = tree.files().iter();
        files.filter(|path| self.owns(path) && is_source(path))
    }

    /// The tracked files that declare tests, with their text. Helpers and fixtures are left out.
    pub fn tests<'t>(&self, tree: &'t Worktree) -> impl Iterator<Item = (&'t RepoPath, String)> {
        let files = tree.files().iter();
        files
            .filter(|path| self.owns(path) && is_test(path))
            .filter_map(|path| Some((path, tree.read(path).ok()??)))
            .filter(|(_, text)| DECLARES_TESTS.is_match(text))
    }

    /// The package's scripts on disk, tracked or not, relative to its root.
    pub fn scripts_on_disk(&self, tree: &Worktree) -> Vec<Utf8PathBuf> {
        let walk = ignore::WalkBuilder::new(tree.root().join(&self.root))
            .standard_filters(false)
            .hidden(true)
            .filter_entry(|entry| entry.file_name() != "node_modules")
            .sort_by_file_name(Ord::cmp)
            .build();
        let in_package = |entry: ignore::DirEntry| {
            let path = Utf8Path::from_path(entry.path().strip_prefix(tree.root()).ok()?)?;
            let wanted = entry.path().is_file() && is_script(path) && self.owns(path);
            wanted.then(|| self.relative(path).to_owned())
        };
        walk.flatten().filter_map(in_package).collect()
    }
}

pub fn is_script(path: &Utf8Path) -> bool {
    let has_extension = |extension| LANGUAGE.extensions.contains(&extension);
    let is_declaration = path.file_stem().is_some_and(|stem| stem.ends_with(".d"));
    path.extension().is_some_and(has_extension)
        && !is_declaration
        && !path.iter().any(|part| part == "node_modules")
}

pub fn is_test(path: &Utf8Path) -> bool {
    is_script(path) && (LANGUAGE.tests.is_test_path)(path)
}

/// Product code: no test, no tool's configuration and no minified copy.
pub fn is_source(path: &Utf8Path) -> bool {
    let stem = path.file_stem().unwrap_or_default();
    let has_suffix = |suffixes: &[&str]| suffixes.iter().any(|suffix| stem.ends_with(suffix));
    let in_src = path.iter().any(|part| part == "src");
    let is_tooling = has_suffix(&[".min", ".tst", ".bench", ".stories"])
        || (has_suffix(&[".config", ".conf", ".setup", ".workspace"]) && !in_src)
        || path.iter().any(|part| part.starts_with('.'));
    is_script(path) && !is_test(path) && !is_tooling
}

pub fn is_typescript(path: &Utf8Path) -> bool {
    matches!(path.extension(), Some("ts" | "mts" | "cts" | "tsx"))
}

/// The extension that a file has once it is compiled.
pub fn compiled_extension(path: &Utf8Path) -> &'static str {
    match path.extension() {
        Some("mts" | "mjs") => "mjs",
        Some("cts" | "cjs") => "cjs",
        _ => "js",
    }
}
