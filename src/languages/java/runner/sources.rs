//! The Java files of a build as they are now, and the classes that they declare.

use std::collections::{BTreeMap, HashMap};
use std::hash::{DefaultHasher, Hash, Hasher};
use std::sync::LazyLock;

use camino::Utf8Path;
use regex::Regex;

use super::build::JavaModule;
use crate::error::Result;
use crate::journal::RepoPath;
use crate::paths::folder_of;
use crate::pattern::pattern;
use crate::runner::toolchain;
use crate::workspace::Worktree;

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct SourceFile {
    /// An index into the build's modules.
    pub module: usize,
    pub is_test: bool,
    pub package: String,
    /// The qualified name of the class that the file is named after.
    pub class: String,
    pub digest: u64,
}

impl SourceFile {
    pub fn qualify(&self, class: &str) -> String {
        qualify(&self.package, class)
    }

    /// Removes from `classes` what was compiled from this file.
    pub fn remove_classes(&self, classes: &Utf8Path) {
        let own = classes.join(self.class.replace('.', "/"));
        let inner = format!("{own}$");
        for file in toolchain::entries(folder_of(&own)) {
            if file == format!("{own}.class") || file.as_str().starts_with(&inner) {
                // A file that stays is compiled over, or is not selected.
                let _ = std::fs::remove_file(file);
            }
        }
    }
}

#[derive(Debug, Clone, Default)]
pub struct Sources {
    pub files: BTreeMap<RepoPath, SourceFile>,
    /// The files that declare each top-level class. Two modules may each have one.
    classes: HashMap<String, Vec<RepoPath>>,
}

impl Sources {
    pub fn scan(tree: &Worktree, modules: &[JavaModule]) -> Result<Self> {
        static TOP_LEVEL: LazyLock<Regex> =
            LazyLock::new(|| pattern(r"(?m)^(?:(?:public|final|abstract) )*class (\w+)"));
        let mut sources = Self::default();
        for (index, module) in modules.iter().enumerate() {
            // Tests come last, so that they win where their folder lies inside the main one.
            for (set, is_test) in [(&module.main, false), (&module.tests, true)] {
                for path in set
                    .folders
                    .iter()
                    .flat_map(|folder| java_files(tree, folder))
                {
                    let text = tree.read(&path)?.unwrap_or_default();
                    let package = package_name(&text).to_owned();
                    let stem = path.file_stem().unwrap_or_default();
                    let others = TOP_LEVEL
                        .captures_iter(&text)
                        .filter(|other| &other[1] != stem);
                    let others = others.map(|other| qualify(&package, &other[1]));
                    let class = qualify(&package, stem);
                    for class in others.chain([class.clone()]) {
                        sources.classes.entry(class).or_default().push(path.clone());
                    }
                    let mut hasher = DefaultHasher::new();
                    text.hash(&mut hasher);
                    let digest = hasher.finish();
                    let file = SourceFile {
                        module: index,
                        is_test,
                        package,
                        class,
                        digest,
                    };
                    sources.files.insert(path, file);
                }
            }
        }
        Ok(sources)
    }

    /// The file of a class, given by its binary name, as the tests of `module` see it.
    pub fn declaring(&self, class: &str, module: usize) -> Option<(&RepoPath, &SourceFile)> {
        let paths = self.classes.get(class.split('$').next()?)?;
        let files = paths
            .iter()
            .filter_map(|path| self.files.get_key_value(path));
        files.max_by_key(|(_, file)| (file.module == module, file.is_test))
    }
}

fn qualify(package: &str, class: &str) -> String {
    match package {
        "" => class.to_owned(),
        _ => format!("{package}.{class}"),
    }
}

fn java_files(tree: &Worktree, folder: &Utf8Path) -> Vec<RepoPath> {
    let walk = ignore::WalkBuilder::new(tree.root().join(folder))
        .standard_filters(false)
        .build();
    let paths = walk.flatten().filter_map(|entry| {
        let path = Utf8Path::from_path(entry.path())?
            .strip_prefix(tree.root())
            .ok()?;
        (path.extension() == Some("java")).then(|| path.to_owned())
    });
    paths.collect()
}

fn package_clause(text: &str) -> Option<regex::Captures<'_>> {
    static CLAUSE: LazyLock<Regex> =
        LazyLock::new(|| pattern(r"\A((?:\s|//.*|/\*(?s:.*?)\*/)*)package\s+([\w.]+)\s*;"));
    CLAUSE.captures(text)
}

/// Empty for the default package.
pub fn package_name(text: &str) -> &str {
    let name = package_clause(text).and_then(|clause| clause.get(2));
    name.map_or("", |name| name.as_str())
}

/// The licence above the `package` line, which many builds demand of every file.
pub fn licence(text: &str) -> &str {
    let comments = package_clause(text).and_then(|clause| clause.get(1));
    let comments = comments.map_or("", |comments| comments.as_str());
    let lower = comments.to_lowercase();
    if lower.contains("licen") || lower.contains("copyright") {
        comments.trim_start()
    } else {
        ""
    }
}
