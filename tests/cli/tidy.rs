//! House rules for the source.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use regex::Regex;

pub fn root() -> &'static Path {
    Path::new(env!("CARGO_MANIFEST_DIR"))
}

/// The files with `extension` in a folder of the project, named from its root, with their text.
pub fn files(folder: &str, extension: &str) -> Vec<(PathBuf, String)> {
    let paths = ignore::Walk::new(root().join(folder)).map(|entry| entry.unwrap().into_path());
    let wanted = paths.filter(|path| path.extension().is_some_and(|its| its == extension));
    wanted
        .map(|path| {
            (
                path.strip_prefix(root()).unwrap().to_owned(),
                std::fs::read_to_string(path).unwrap(),
            )
        })
        .collect()
}

/// Each top-level module's name with the code of one of its files, tests left out.
fn product_code() -> Vec<(String, PathBuf, String)> {
    // A module is test code if the file that declares it says so.
    let sources = files("src", "rs");
    let declared = Regex::new(r"(?m)^#\[cfg\(test\)\]\n(?:pub )?mod (\w+);").unwrap();
    let mut test_modules = vec![];
    for (path, text) in &sources {
        let folder = match path.ends_with("mod.rs") || path.ends_with("lib.rs") {
            true => path.with_file_name(""),
            false => path.with_extension(""),
        };
        test_modules.extend(declared.captures_iter(text).map(|it| folder.join(&it[1])));
    }
    let is_test =
        |path: &Path| (test_modules.iter()).any(|it| path.with_extension("").starts_with(it));
    let code = sources
        .into_iter()
        .filter(|(path, _)| !is_test(path))
        .map(|(path, text)| {
            let module = path
                .iter()
                .nth(1)
                .unwrap()
                .to_str()
                .unwrap()
                .trim_end_matches(".rs")
                .to_owned();
            (
                module,
                path,
                text.split("#[cfg(test)]\nmod tests {")
                    .next()
                    .unwrap()
                    .to_owned(),
            )
        });
    code.filter(|(module, ..)| module != "lib" && module != "main")
        .collect()
}

#[test]
fn modules_import_only_from_the_rows_below_them_in_the_map() {
    let map = std::fs::read_to_string(root().join("docs/architecture.md")).unwrap();
    let rows = map
        .split("\n## ")
        .next()
        .unwrap()
        .lines()
        .filter(|line| line.starts_with("| `"));
    let names = |row: &str| {
        row.split('|')
            .nth(1)
            .unwrap()
            .split(',')
            .map(|name| name.trim_matches([' ', '`']).to_owned())
            .collect::<Vec<_>>()
    };
    let depth: BTreeMap<String, usize> = rows
        .enumerate()
        .flat_map(|(depth, row)| names(row).into_iter().map(move |name| (name, depth)))
        .collect();
    let import = Regex::new(r"crate::(\w+|\{[\w, ]+\})").unwrap();
    for (module, path, code) in product_code() {
        let own = depth
            .get(&module)
            .unwrap_or_else(|| panic!("the map lacks `{module}`"));
        for (_, [used]) in import.captures_iter(&code).map(|found| found.extract()) {
            for used in used
                .trim_matches(['{', '}'])
                .split(", ")
                .filter(|used| *used != module)
            {
                assert!(depth[used] > *own, "{} imports `{used}`", path.display());
            }
        }
    }
    assert!(
        depth
            .keys()
            .all(|name| root().join("src").join(name).exists()
                || root().join(format!("src/{name}.rs")).exists())
    );
}

#[test]
fn only_the_workspace_starts_processes() {
    for (module, path, code) in product_code() {
        assert!(
            module == "workspace" || !code.contains("process::Command"),
            "{}",
            path.display()
        );
    }
}

#[test]
fn nothing_outside_its_folder_names_a_language() {
    let named = Regex::new(r"languages::\{?(python|javascript|go|rust|java)\b").unwrap();
    for (module, path, code) in product_code() {
        assert!(
            module == "languages" || !named.is_match(&code),
            "{}",
            path.display()
        );
    }
}

#[test]
fn each_file_opens_with_its_job() {
    for (path, text) in files("src", "rs")
        .into_iter()
        .chain(files("tests/cli", "rs"))
    {
        assert!(text.starts_with("//! "), "{}", path.display());
    }
}
