//! Build products that the package needs and git ignores, such as `_version.py` or an extension.

use camino::Utf8Path;

use super::layout::Layout;
use crate::error::Result;
use crate::journal::RepoPath;
use crate::paths::folder_of;
use crate::workspace::Worktree;

const BINARY_EXTENSIONS: [&str; 5] = ["so", "pyd", "dylib", "dll", "mo"];
/// An ignored module with such a name is somebody's own, and only `copy_files` may bring it.
const PRIVATE_WORDS: [&str; 7] = [
    "secret",
    "local",
    "credential",
    "settings",
    "config",
    "key",
    "token",
];

/// Copies them from the user's checkout.
pub fn bring(tree: &Worktree, layout: &Layout) -> Result<()> {
    let checkout = &tree.repo().root;
    let in_package = |path: &Utf8Path| {
        path.ancestors()
            .skip(1)
            .any(|dir| layout.packages.contains(dir) && *dir != layout.root)
    };
    let beside_source = |path: &Utf8Path| {
        layout
            .sources
            .iter()
            .any(|source| folder_of(source) == folder_of(path))
    };
    let is_metadata = |path: &Utf8Path| path.iter().any(|part| part.ends_with(".egg-info"));
    let wanted = |file: &RepoPath| {
        let name = file.file_name().unwrap_or_default();
        let binary = BINARY_EXTENSIONS.contains(&file.extension().unwrap_or_default());
        let private = PRIVATE_WORDS.iter().any(|word| name.contains(word));
        let module = layout.is_source(file)
            && !private
            && (in_package(file) || name.ends_with("version.py"));
        (binary || module || is_metadata(file)) && !tree.root().join(file).exists()
    };
    for ignored in tree.repo().ignored()? {
        let is_folder = ignored.as_str().ends_with('/');
        let relevant =
            in_package(&ignored) || is_metadata(&ignored) || !is_folder && beside_source(&ignored);
        if !relevant || !ignored.starts_with(&layout.root) {
            continue;
        }
        let mut walk = ignore::WalkBuilder::new(checkout.join(&ignored));
        walk.standard_filters(false)
            .hidden(true)
            .filter_entry(|entry| entry.file_name() != "node_modules");
        let files = walk
            .build()
            .flatten()
            .filter(|entry| entry.path().is_file());
        let paths = files.filter_map(|file| {
            Some(
                Utf8Path::from_path(file.path())?
                    .strip_prefix(checkout)
                    .ok()?
                    .to_owned(),
            )
        });
        paths
            .filter(wanted)
            .try_for_each(|file| tree.bring(&file))?;
    }
    Ok(())
}
