//! Which file holds each module of a crate, by following `mod` declarations as rustc does.

use std::collections::BTreeMap;
use std::ops::RangeInclusive;
use std::sync::LazyLock;

use camino::Utf8Path;
use regex::Regex;
use tree_sitter::Node;

use crate::error::Result;
use crate::journal::{RepoPath, TestId};
use crate::paths::{folder_of, normalise};
use crate::pattern::pattern;
use crate::source::Module;
use crate::workspace::Worktree;

const MAX_DEPTH: usize = 32;

#[derive(Debug, Clone)]
pub struct ModuleFile {
    pub path: RepoPath,
    /// It is declared under `#[cfg(test)]`, or lies within such a module.
    pub only_for_tests: bool,
    /// Other crates can name it.
    pub public: bool,
}

/// The modules of one crate that have a file of their own, by their path from the crate's root.
#[derive(Debug, Clone, Default)]
pub struct Layout(BTreeMap<Vec<String>, ModuleFile>);

/// Where the walk stands.
#[derive(Clone)]
struct Scope {
    names: Vec<String>,
    file: ModuleFile,
    /// Where the files of child modules lie.
    folder: RepoPath,
    is_inline: bool,
}

impl Layout {
    pub fn of(tree: &Worktree, root: &Utf8Path) -> Result<Self> {
        static DECLARATION: LazyLock<Regex> = LazyLock::new(|| pattern(r"\bmod\s+[\w#]+\s*;"));
        let mut layout = Self::default();
        let mut pending = vec![Scope {
            names: vec![],
            file: ModuleFile {
                path: root.to_owned(),
                only_for_tests: false,
                public: true,
            },
            folder: folder_of(root).to_owned(),
            is_inline: false,
        }];
        while let Some(scope) = pending.pop() {
            let Some(text) = tree.read(&scope.file.path)? else {
                continue;
            };
            layout
                .0
                .entry(scope.names.clone())
                .or_insert(scope.file.clone());
            if scope.names.len() < MAX_DEPTH && DECLARATION.is_match(&text) {
                pending.extend(declared_in(&text, &scope, 0));
            }
        }
        Ok(layout)
    }

    pub fn files(&self) -> impl Iterator<Item = (&[String], &ModuleFile)> {
        self.0.iter().map(|(names, file)| (names.as_slice(), file))
    }

    pub fn find(&self, path: &Utf8Path) -> Option<(&[String], &ModuleFile)> {
        self.files().find(|(_, file)| file.path == path)
    }

    /// What the test binary calls a test.
    pub fn full_name(&self, id: &TestId) -> Option<String> {
        Some([self.find(&id.file)?.0, &id.name].concat().join("::"))
    }

    /// The file of the test that the binary calls `full_name`, and its name there.
    pub fn id(&self, full_name: &str) -> Option<TestId> {
        let names: Vec<String> = full_name.split("::").map(str::to_owned).collect();
        (0..names.len()).rev().find_map(|depth| {
            Some(TestId {
                file: self.0.get(&names[..depth])?.path.clone(),
                name: names[depth..].to_vec(),
            })
        })
    }
}

/// The files that the `mod` declarations of `text` may mean.
fn declared_in(text: &str, scope: &Scope, depth: usize) -> Vec<Scope> {
    let mut parser = tree_sitter::Parser::new();
    let ready = parser.set_language(&tree_sitter_rust::LANGUAGE.into());
    let Some(syntax) = ready.ok().and_then(|()| parser.parse(text, None)) else {
        return vec![];
    };
    let mut found = vec![];
    let mut blocks = vec![(syntax.root_node(), scope.clone())];
    while let Some((block, scope)) = blocks.pop() {
        let mut attributes = String::new();
        for item in block.named_children(&mut block.walk()) {
            let source = &text[item.byte_range()];
            match item.kind() {
                "attribute_item" => attributes.extend(source.split_whitespace()),
                "line_comment" | "block_comment" => {}
                "mod_item" => {
                    let inner = enter(&scope, item, text, &std::mem::take(&mut attributes));
                    match item.child_by_field_name("body") {
                        Some(body) => blocks.extend(inner.into_iter().take(1).map(|it| (body, it))),
                        None => found.extend(inner),
                    }
                }
                // Macros such as `cfg_if!` pass declarations through.
                "macro_invocation" | "expression_statement"
                    if depth < 2 && source.contains("mod ") =>
                {
                    let items = source
                        .split(['{', '}'])
                        .filter(|part| part.contains("mod "));
                    found.extend(items.flat_map(|part| declared_in(part, &scope, depth + 1)));
                    attributes.clear();
                }
                _ => attributes.clear(),
            }
        }
    }
    found
}

/// The scope of an inline module, or one for each file that a declared module may have.
fn enter(outer: &Scope, item: Node, text: &str, attributes: &str) -> Vec<Scope> {
    static PATH: LazyLock<Regex> = LazyLock::new(|| pattern(r#"#\[path="([^"]+)"\]"#));
    static TEST_ONLY: LazyLock<Regex> =
        LazyLock::new(|| pattern(r"#\[cfg\((?:all\((?:[^()]*,)?)?test[,)]"));
    let Some(name) = item.child_by_field_name("name") else {
        return vec![];
    };
    let name = &text[name.byte_range()];
    let stem = name.trim_start_matches("r#");
    let is_inline = item.child_by_field_name("body").is_some();
    let scope = |path: RepoPath, folder: RepoPath| Scope {
        names: [outer.names.as_slice(), &[name.to_owned()]].concat(),
        file: ModuleFile {
            path,
            only_for_tests: outer.file.only_for_tests || TEST_ONLY.is_match(attributes),
            public: outer.file.public && text[item.byte_range()].starts_with("pub mod"),
        },
        folder,
        is_inline,
    };
    let base = if outer.is_inline {
        &outer.folder
    } else {
        folder_of(&outer.file.path)
    };
    let given = PATH
        .captures(attributes)
        .and_then(|found| normalise(&base.join(&found[1])));
    let folder = outer.folder.join(stem);
    match given {
        _ if is_inline => vec![scope(outer.file.path.clone(), given.unwrap_or(folder))],
        Some(path) => vec![scope(path.clone(), folder_of(&path).to_owned())],
        None => vec![
            scope(outer.folder.join(format!("{stem}.rs")), folder.clone()),
            scope(folder.join("mod.rs"), folder),
        ],
    }
}

/// The lines of the tests inside a source file.
pub fn inline_tests(path: &Utf8Path, text: &str) -> Vec<RangeInclusive<u32>> {
    if !text.contains("test") {
        return vec![];
    }
    let module = Module::parse(
        crate::languages::rust::LANGUAGE.source,
        path,
        text.to_owned(),
    );
    module.map(|module| module.inline_tests).unwrap_or_default()
}
