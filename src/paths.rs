//! Arithmetic on paths, by their text alone.

use camino::{Utf8Component, Utf8Path, Utf8PathBuf};

/// The folder of a file; empty at the repository's root.
pub fn folder_of(path: &Utf8Path) -> &Utf8Path {
    path.parent().unwrap_or(Utf8Path::new(""))
}

/// `path` with no `.`, and with `..` only at the start of a relative path.
pub fn without_dots(path: &Utf8Path) -> Utf8PathBuf {
    let mut plain = Utf8PathBuf::new();
    for part in path.components() {
        match part {
            Utf8Component::CurDir => {}
            Utf8Component::ParentDir if plain.file_name().is_some() || plain.has_root() => {
                plain.pop();
            }
            part => plain.push(part),
        }
    }
    plain
}

/// As `without_dots`; `None` if the path leaves the repository.
pub fn normalise(path: &Utf8Path) -> Option<Utf8PathBuf> {
    Some(without_dots(path)).filter(|plain| plain.is_relative() && !plain.starts_with(".."))
}

/// `target` as seen from the file `from`, such as `./cart.js` or `../src/cart.js`.
pub fn import_path(from: &Utf8Path, target: &Utf8Path) -> String {
    let way = pathdiff::diff_utf8_paths(folder_of(target), folder_of(from)).unwrap_or_default();
    let start = if way.starts_with("..") { "" } else { "./" };
    format!(
        "{start}{}",
        way.join(target.file_name().unwrap_or_default())
    )
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn dots_are_resolved_and_a_path_that_leaves_the_repository_is_told() {
        for (path, plain, is_inside) in [
            ("./a/../b/./c", "b/c", true),
            ("a/..", "", true),
            ("a/../../../a", "../../a", false),
            ("/a/../../b", "/b", false),
        ] {
            assert_eq!(without_dots(path.as_ref()), plain);
            assert_eq!(normalise(path.as_ref()), is_inside.then(|| plain.into()));
        }
    }

    #[test]
    fn an_import_ends_in_the_name_of_its_file() {
        for (from, target, written) in [
            ("cart.test.js", "cart.js", "./cart.js"),
            ("cart.test.js", ".lib/cart.js", "./.lib/cart.js"),
            ("a/test/cart.js", "a/src/cart.js", "../src/cart.js"),
            ("src/cart/cart.test.js", "src/cart", "../cart"),
        ] {
            assert_eq!(import_path(from.as_ref(), target.as_ref()), written);
        }
    }
}
