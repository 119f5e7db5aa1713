//! Where the tests of a Rust file go: beside it, inside it, or under `tests/`, as the crate has it.

use camino::Utf8Path;
use cargo_metadata::Edition;

use super::cargo::{Kind, Target};
use super::layout::{self, Layout};
use crate::error::{Error, Result};
use crate::journal::RepoPath;
use crate::runner::TestHome;
use crate::runner::{Checks, Framework};
use crate::workspace::Worktree;

pub fn of(
    tree: &Worktree,
    targets: &[Target],
    source: &Utf8Path,
    topic: Option<&str>,
) -> Result<TestHome> {
    for target in targets.iter().filter(|target| target.is_source()) {
        let layout = Layout::of(tree, &target.file)?;
        if let Some((names, file)) = layout.find(source) {
            let module = Subject {
                target,
                layout: &layout,
                names,
                path: source,
                public: file.public,
            };
            return module.home(tree, targets, topic);
        }
    }
    Err(Error::unmeasurable(format!(
        "no library or binary of the workspace holds {source}"
    ))
    .hint("declare it with `mod`, or leave it out with `exclude`"))
}

struct Subject<'a> {
    target: &'a Target,
    layout: &'a Layout,
    names: &'a [String],
    path: &'a Utf8Path,
    public: bool,
}

impl Subject<'_> {
    fn home(&self, tree: &Worktree, targets: &[Target], topic: Option<&str>) -> Result<TestHome> {
        let reachable =
            self.public && self.target.kind == Kind::Lib && self.finds_new_files(tree)?;
        let crate_name = self.target.name.replace('-', "_");
        let stem = if self.names.is_empty() {
            crate_name.clone()
        } else {
            self.names.join("_")
        };
        let in_tests = |name: &str| self.target.package_root.join(format!("tests/{name}.rs"));
        let outside = |path: RepoPath| {
            let module = [std::slice::from_ref(&crate_name), self.names]
                .concat()
                .join("::");
            // In the first edition, other crates must be declared.
            let declared = (self.target.edition == Edition::E2015)
                .then(|| format!("extern crate {crate_name};\n\n"));
            home(
                path,
                &module,
                format!("{}use {module}::NAME;\n", declared.unwrap_or_default()),
            )
        };
        if let Some(topic) = topic.filter(|_| reachable) {
            return Ok(outside(in_tests(&format!("{stem}_{topic}"))));
        }
        if let Some(path) = self.own_test_file() {
            return Ok(home(path, "super", "use super::*;\n".to_owned()));
        }
        let has_inline = |path: &Utf8Path| {
            let text = tree.read(path).ok().flatten().unwrap_or_default();
            !layout::inline_tests(path, &text).is_empty()
        };
        if reachable && !has_inline(self.path) {
            let suites = targets
                .iter()
                .filter(|it| it.kind == Kind::Test && it.tested);
            let suites: Vec<_> = suites
                .filter(|it| it.package == self.target.package)
                .collect();
            let is_namesake = |name: &str| {
                let name = name
                    .trim_start_matches("test_")
                    .trim_end_matches("_test")
                    .trim_end_matches("_tests");
                name == stem || self.names.last().is_some_and(|last| last == name)
            };
            let only_one = (self.names.is_empty() && suites.len() == 1).then(|| &suites[0]);
            if let Some(suite) = suites
                .iter()
                .find(|suite| is_namesake(&suite.name))
                .or(only_one)
            {
                return Ok(outside(suite.file.clone()));
            }
            let tests_inside = (self.layout.files())
                .any(|(_, file)| file.only_for_tests || has_inline(&file.path));
            if !self.target.tested || !suites.is_empty() && !tests_inside {
                return Ok(outside(in_tests(&stem)));
            }
        }
        let header = "#[cfg(test)]\nmod tests {\n    use super::*;\n}\n";
        Ok(home(self.path.to_owned(), "super", header.to_owned()))
    }

    /// The file of the module's own `#[cfg(test)] mod tests;`.
    fn own_test_file(&self) -> Option<RepoPath> {
        let (_, file) = self.layout.files().find(|(names, file)| {
            file.only_for_tests
                && (names.split_last()).is_some_and(|(last, parent)| {
                    parent == self.names && matches!(last.as_str(), "test" | "tests")
                })
        })?;
        Some(file.path.clone())
    }

    fn finds_new_files(&self, tree: &Worktree) -> Result<bool> {
        let text = tree.read(&self.target.package_root.join("Cargo.toml"))?;
        let manifest = text
            .unwrap_or_default()
            .parse::<toml::Table>()
            .unwrap_or_default();
        let setting =
            (manifest.get("package")).and_then(|package| package.get("autotests")?.as_bool());
        Ok(setting
            .unwrap_or(self.target.edition != Edition::E2015 || !manifest.contains_key("test")))
    }
}

fn home(path: RepoPath, module: &str, header: String) -> TestHome {
    TestHome {
        path,
        framework: Framework::new("Rust's built-in #[test]", Checks::Native),
        module: module.to_owned(),
        header,
        companions: vec![],
    }
}
