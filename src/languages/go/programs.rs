//! Programs that tests build and run. A cover profile shows nothing of what those do.

use std::collections::BTreeSet;
use std::sync::LazyLock;

use camino::Utf8Path;
use itertools::Itertools;
use regex::Regex;

use super::runner::package_name;
use crate::journal::RepoPath;
use crate::paths::{folder_of, normalise};
use crate::pattern::pattern;
use crate::workspace::text;

/// A call of `go` that makes a program, whatever variable holds its path.
static BUILDS: LazyLock<Regex> = LazyLock::new(|| {
    pattern(
        r#"(?i)Command(Context)?\([^\n]*(go|make)[^\n]*"(build|run|install)"|\{"(build|run)",|gexec\.Build"#,
    )
});
static STRING: LazyLock<Regex> = LazyLock::new(|| pattern(r#""([\w./-]+)""#));

/// The folders of those `main` packages.
pub fn run_by_tests(root: &Utf8Path, files: &[RepoPath]) -> BTreeSet<RepoPath> {
    let read = |path: &RepoPath| text::read(&root.join(path)).unwrap_or_default();
    let own = |path: &&RepoPath| path.extension() == Some("go") && !path.iter().contains("vendor");
    let (tests, sources): (Vec<_>, Vec<_>) =
        (files.iter().filter(own)).partition(|path| path.as_str().ends_with("_test.go"));
    let builders = tests.into_iter().map(|path| (folder_of(path), read(path)));
    let builders = builders
        .filter(|(_, text)| BUILDS.is_match(text))
        .collect_vec();
    if builders.is_empty() {
        return BTreeSet::new();
    }
    let mains = sources
        .into_iter()
        .filter(|it| package_name(&read(it)) == Some("main"));
    let mains = mains.map(|it| folder_of(it)).unique().collect_vec();
    let is_built = |main: &&&Utf8Path| {
        builders.iter().any(|(folder, text)| {
            let mut paths = STRING.captures_iter(text).map(|it| it.extract::<1>().1[0]);
            let names_it = |path: &str| {
                normalise(&folder.join(path)).is_some_and(|it| it == **main)
                    || **main != "" && Utf8Path::new(path).ends_with(main)
            };
            mains.len() == 1 || folder == *main || paths.any(names_it)
        })
    };
    mains
        .iter()
        .filter(is_built)
        .map(|it| it.to_path_buf())
        .collect()
}
