//! Go's modules and packages, as the files alone show them.

use std::collections::BTreeMap;
use std::sync::LazyLock;

use camino::Utf8Path;
use regex::Regex;

use crate::error::Result;
use crate::journal::RepoPath;
use crate::paths::{folder_of, normalise};
use crate::pattern::pattern;
use crate::runner::toolchain;
use crate::workspace::Worktree;

pub struct GoModule {
    pub root: RepoPath,
    /// The `module` line of `go.mod`.
    pub path: String,
    /// A `go.work` above lists the module. Where none does, `go` must be told to ignore it.
    pub in_workspace: bool,
}

impl GoModule {
    pub fn import_path(&self, folder: &Utf8Path) -> String {
        match folder.strip_prefix(&self.root).map(Utf8Path::as_str) {
            Ok("") | Err(_) => self.path.clone(),
            Ok(inner) => format!("{}/{inner}", self.path),
        }
    }

    /// The folder or file that an import path names, if it lies in this module.
    pub fn place_of(&self, import_path: &str) -> Option<RepoPath> {
        normalise(&(self.root).join(Utf8Path::new(import_path).strip_prefix(&self.path).ok()?))
    }
}

pub fn find(tree: &Worktree) -> Result<Vec<GoModule>> {
    let visible = || (tree.files().iter()).filter(|path| !is_ignored_by_go(path));
    let manifests = visible().filter(|path| path.file_name() == Some("go.mod"));
    let roots: Vec<&Utf8Path> = manifests.map(|path| folder_of(path)).collect();
    let mut modules = vec![];
    for &root in &roots {
        let is_ours = |file: &RepoPath| {
            file.extension() == Some("go")
                && file.ancestors().find(|above| roots.contains(above)) == Some(root)
        };
        let manifest = tree.read(&root.join("go.mod"))?.unwrap_or_default();
        if let Some(path) = directives(&manifest, "module").pop()
            && visible().any(is_ours)
        {
            modules.push(GoModule {
                root: root.to_owned(),
                path,
                in_workspace: in_workspace(tree, root)?,
            });
        }
    }
    Ok(modules)
}

fn is_ignored_by_go(path: &Utf8Path) -> bool {
    (path.iter()).any(|part| matches!(part, "vendor" | "testdata") || part.starts_with(['.', '_']))
}

fn in_workspace(tree: &Worktree, root: &Utf8Path) -> Result<bool> {
    for above in root.ancestors() {
        if let Some(text) = tree.read(&above.join("go.work"))? {
            let is_root = |used: &String| normalise(&above.join(used)).as_deref() == Some(root);
            return Ok(directives(&text, "use").iter().any(is_root));
        }
    }
    Ok(false)
}

/// The values of a directive of `go.mod` or `go.work`, on its line or in a block.
pub fn directives(text: &str, keyword: &str) -> Vec<String> {
    let mut values = vec![];
    let mut in_block = false;
    for line in text.lines() {
        let line = line.split("//").next().unwrap_or_default().trim();
        let value = match line.strip_prefix(keyword) {
            _ if in_block => line,
            Some(rest) if rest.starts_with([' ', '\t', '(']) => rest.trim(),
            _ => continue,
        };
        match value {
            "(" => in_block = true,
            ")" => in_block = false,
            "" => {}
            _ => values.push(value.trim_matches(['"', '`']).to_owned()),
        }
    }
    values
}

pub fn package_name(text: &str) -> Option<&str> {
    static CLAUSE: LazyLock<Regex> =
        LazyLock::new(|| pattern(r"\A(?:\s|//.*|/\*(?s:.*?)\*/)*package\s+(\w+)"));
    Some(CLAUSE.captures(text)?.get(1)?.as_str())
}

pub fn build_constraint(text: &str) -> Option<&str> {
    let mut head = (text.lines()).take_while(|line| !line.starts_with("package "));
    head.find(|line| line.starts_with("//go:build "))
}

pub fn test_file_name(stem: &str, topic: Option<&str>) -> String {
    // A name that ends in a system or a processor, such as `_windows`, is built only there.
    const PLATFORMS: &str = "aix android darwin dragonfly freebsd hurd illumos ios js linux nacl \
        netbsd openbsd plan9 solaris wasip1 windows zos 386 amd64 arm arm64 loong64 mips mips64 \
        mips64le mipsle ppc ppc64 ppc64le riscv riscv64 s390 s390x sparc sparc64 wasm";
    let is_platform = |word: &str| PLATFORMS.split(' ').any(|name| name == word);
    let Some(topic) = topic else {
        return format!("{stem}_test.go");
    };
    let mut words: Vec<&str> = stem.split('_').collect();
    let suffixes = words[1..].iter().rev().take_while(|word| is_platform(word));
    let at = words.len() - suffixes.count();
    if topic.rsplit('_').next().is_some_and(is_platform) {
        words.insert(at, "cases");
    }
    words.insert(at, topic);
    format!("{}_test.go", words.join("_"))
}

/// The functions that `go test` runs in a file.
pub fn test_names(text: &str) -> impl Iterator<Item = &str> {
    static TEST: LazyLock<Regex> =
        LazyLock::new(|| pattern(r"(?m)^\s*func\s+((?:Test|Example|Fuzz)\w*)\s*\("));
    (TEST.captures_iter(text)).filter_map(|found| Some(found.get(1)?.as_str()))
}

/// The file that declares each test of a package.
pub fn test_files(tree: &Worktree, folder: &Utf8Path) -> Result<BTreeMap<String, RepoPath>> {
    let mut files = BTreeMap::new();
    for entry in toolchain::entries(&tree.root().join(folder)) {
        let Some(name) = entry.file_name().filter(|name| name.ends_with("_test.go")) else {
            continue;
        };
        let file = folder.join(name);
        let text = tree.read(&file)?.unwrap_or_default();
        // Of two namesakes, the one behind a build tag is the one that may not be built.
        let always_built = build_constraint(&text).is_none();
        for test in test_names(&text) {
            if always_built || !files.contains_key(test) {
                files.insert(test.to_owned(), file.clone());
            }
        }
    }
    Ok(files)
}
