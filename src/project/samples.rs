//! Tells a repository's own packages from its test data, its examples and other people's code.

use camino::Utf8Path;

use crate::journal::RepoPath;
use crate::languages::SAMPLE_FOLDERS;

/// Some languages keep source or tests in these, but no package of the product lies there.
#[rustfmt::skip]
const FOLDERS: [&str; 7] = ["test", "tests", "__fixtures__", "fuzz", "samples", "benches", "third_party"];

/// Whether the package at `root` lies in such a folder, which no path of `scope` leads into.
pub fn is_sample(root: &Utf8Path, scope: &[RepoPath]) -> bool {
    root.ancestors().any(|folder| {
        (folder.file_name()).is_some_and(|it| SAMPLE_FOLDERS.contains(&it) || FOLDERS.contains(&it))
            && !scope.iter().any(|path| path.starts_with(folder))
    })
}

#[cfg(test)]
mod tests {
    use super::is_sample;

    #[test]
    fn a_sample_counts_as_a_package_only_when_the_user_names_it() {
        for (root, scope, expected) in [
            ("", "", false),
            ("crates/testing", "", false),
            ("tests/fixtures/go", "", true),
            ("crates/a/examples/web", "crates/a", true),
            ("crates/a/examples/web", "crates/a/examples", false),
            ("examples/web", "examples/web/main.go", false),
            ("examples/web/testdata/app", "examples/web", true),
        ] {
            let found = is_sample(root.as_ref(), &[scope.into()]);
            assert_eq!(found, expected, "{root} in {scope:?}");
        }
    }
}
