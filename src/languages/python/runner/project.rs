//! One project's habits: its test framework, and the names by which its modules are imported.

use std::sync::LazyLock;

use camino::{Utf8Path, Utf8PathBuf};
use itertools::Itertools;
use regex::Regex;
use serde::Serialize;

use super::config::PytestConfig;
use super::interpreter::Interpreter;
use super::layout::Layout;
use crate::journal::RepoPath;
use crate::paths::folder_of;
use crate::pattern::pattern;
use crate::workspace::Worktree;

/// How many files are read to learn a habit.
const SAMPLE: usize = 200;

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Framework {
    Pytest,
    Unittest,
    Django,
}

/// How the tests of a file are written.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub enum Style {
    Pytest,
    Unittest,
}

pub struct Project {
    pub layout: Layout,
    pub config: PytestConfig,
    pub framework: Framework,
    pub evidence: String,
    /// The style of most test files.
    pub style: Option<Style>,
    /// Folders, besides the project's own, that modules are imported from.
    pub import_roots: Vec<RepoPath>,
    /// Those of them, and the project's own, that need no help from a test to be on the path.
    pub installed_roots: Vec<RepoPath>,
    /// Packages whose folders have other names.
    renamed: Vec<(String, RepoPath)>,
}

pub fn style_of(text: &str) -> Option<Style> {
    static FUNCTION: LazyLock<Regex> =
        LazyLock::new(|| pattern(r"(?m)^(async )?def test|^class Test\w*(\((object)?\))?:"));
    static CASE: LazyLock<Regex> =
        LazyLock::new(|| pattern(r"(?m)^class \w+\([^)]*TestCase\b|self\.assert[A-Z]"));
    match (FUNCTION.is_match(text), CASE.is_match(text)) {
        (true, false) => Some(Style::Pytest),
        (true, true) if text.contains("pytest") || !text.contains("self.assert") => {
            Some(Style::Pytest)
        }
        (_, true) => Some(Style::Unittest),
        (false, false) => None,
    }
}

impl Project {
    pub fn study(tree: &Worktree, mut layout: Layout, python: Option<&Interpreter>) -> Self {
        let config = PytestConfig::read(tree, &layout.root);
        if let Some(config) = &config {
            layout.name_tests(&config.python_files);
        }
        let read = |files: &[RepoPath]| -> Vec<String> {
            let sample = files.iter().take(SAMPLE);
            sample.filter_map(|file| tree.read(file).ok()?).collect()
        };
        let tests = read(&layout.tests);
        let styles = tests.iter().filter_map(|text| style_of(text)).counts();
        let count = |style| styles.get(&style).copied().unwrap_or(0);
        let style = [Style::Unittest, Style::Pytest]
            .into_iter()
            .filter(|style| count(*style) > 0)
            .max_by_key(|style| count(*style));
        let needs_pytest =
            count(Style::Pytest) > 0 || tests.iter().any(|text| imports(text, "pytest"));
        let (framework, evidence) = choose(&layout, config.as_ref(), style, needs_pytest, python);
        let mut project = Self {
            config: config.unwrap_or_default(),
            framework,
            evidence,
            style,
            import_roots: vec![],
            installed_roots: vec![],
            renamed: vec![],
            layout,
        };
        project.find_installed_roots(tree, python);
        let code = [tests, read(&project.layout.sources)].concat();
        project.find_import_roots(tree, &code);
        project
    }

    fn find_installed_roots(&mut self, tree: &Worktree, python: Option<&Interpreter>) {
        let in_repo = |path: &Utf8PathBuf| {
            let real = path.canonicalize_utf8().unwrap_or_else(|_| path.clone());
            let inside = real
                .strip_prefix(tree.root())
                .or_else(|_| real.strip_prefix(&tree.repo().root));
            inside.ok().map(Utf8Path::to_owned)
        };
        let root = &self.layout.root;
        let configured = self.config.pythonpath.iter();
        let mut roots: Vec<RepoPath> = configured
            .map(|dir| {
                root.join(dir)
                    .components()
                    .filter(|part| part.as_str() != ".")
                    .collect()
            })
            .collect();
        roots.extend(
            python
                .iter()
                .flat_map(|python| &python.path)
                .filter_map(in_repo),
        );
        for (name, place) in python.iter().flat_map(|python| &python.mapped) {
            match in_repo(place) {
                Some(dir) if dir.file_name() == Some(name) => roots.push(folder_of(&dir).into()),
                Some(dir) => self.renamed.push((name.clone(), dir)),
                None => {}
            }
        }
        roots.retain(|root| {
            self.layout
                .sources
                .iter()
                .any(|source| source.starts_with(root))
        });
        self.installed_roots = roots;
    }

    fn find_import_roots(&mut self, tree: &Worktree, code: &[String]) {
        let layout = &self.layout;
        let imported = |name: &str| code.iter().any(|text| imports(text, name));
        let mut roots = self.installed_roots.clone();
        roots.extend(layout.django.clone());
        roots.extend(layout.members.iter().cloned());
        for (member, name) in layout
            .members
            .iter()
            .cartesian_product(["src", "lib", "python", "app"])
        {
            let folder = member.join(name);
            let mut tops = (layout.sources.iter())
                .filter_map(|source| source.strip_prefix(&folder).ok()?.iter().next())
                .map(|top| top.trim_end_matches(".py"))
                .dedup()
                .peekable();
            let installable = ["pyproject.toml", "setup.py"]
                .iter()
                .any(|file| tree.root().join(member).join(file).exists());
            let conventional = name == "src" && installable && !layout.packages.contains(&folder);
            let renamed = self.renamed.iter().any(|(_, dir)| *dir == folder);
            if tops.peek().is_some()
                && !renamed
                && !imported(name)
                && (conventional
                    || (name == "src" || !layout.packages.contains(&folder)) && tops.any(imported))
            {
                roots.push(folder);
            }
        }
        roots.retain(|root| *root != layout.root);
        self.import_roots = roots.into_iter().unique().collect();
    }

    /// The folder that the suite runs in.
    pub fn working_folder(&self) -> &Utf8Path {
        match (&self.layout.django, self.framework) {
            (Some(folder), Framework::Django) => folder,
            _ => &self.layout.root,
        }
    }

    /// The folder that `source` is imported from.
    pub fn import_root<'a>(&'a self, source: &'a Utf8Path) -> &'a Utf8Path {
        let is_root = |dir: &&Utf8Path| {
            *dir == self.layout.root
                || self.import_roots.iter().any(|root| root == dir)
                || !dir.file_name().is_some_and(is_identifier)
        };
        source
            .ancestors()
            .skip(1)
            .find(is_root)
            .unwrap_or(&self.layout.root)
    }

    pub fn module_name(&self, source: &Utf8Path) -> String {
        let renamed = self.renamed.iter().find(|(_, dir)| source.starts_with(dir));
        let (prefix, root) = renamed.map_or((None, self.import_root(source)), |(name, dir)| {
            (Some(name.as_str()), dir)
        });
        let path = source
            .strip_prefix(root)
            .unwrap_or(source)
            .with_extension("");
        prefix
            .into_iter()
            .chain(&path)
            .filter(|part| *part != "__init__")
            .join(".")
    }
}

fn choose(
    layout: &Layout,
    config: Option<&PytestConfig>,
    style: Option<Style>,
    needs_pytest: bool,
    python: Option<&Interpreter>,
) -> (Framework, String) {
    let has = |tool| python.is_some_and(|python| python.has(tool));
    let pytest_evidence = (config.map(|config| config.place.clone()))
        .or_else(|| layout.conftest.as_ref().map(ToString::to_string))
        .filter(|_| has("pytest") || needs_pytest)
        .or_else(|| needs_pytest.then(|| "tests in pytest's style".into()));
    let pytest_django = has("pytest-django") || config.is_some_and(|config| config.django_settings);
    let django = layout
        .django
        .as_ref()
        .filter(|_| has("django") || !needs_pytest && python.is_some());
    match (pytest_evidence, django, style) {
        (Some(evidence), None, _) => (Framework::Pytest, evidence),
        (Some(evidence), ..) if pytest_django || needs_pytest => (Framework::Pytest, evidence),
        (_, Some(folder), _) => (Framework::Django, folder.join("manage.py").into()),
        (.., Some(_)) => (Framework::Unittest, "tests in unittest's style".into()),
        _ if has("pytest") => (
            Framework::Pytest,
            "no tests yet, and pytest is installed".into(),
        ),
        _ => (
            Framework::Unittest,
            "no tests yet, and pytest is not installed".into(),
        ),
    }
}

/// Whether `text` imports `module` or something in it.
pub fn imports(text: &str, module: &str) -> bool {
    text.lines().any(|line| {
        let line = line.trim_start();
        let rest = line
            .strip_prefix("from ")
            .or_else(|| line.strip_prefix("import "));
        rest.and_then(|rest| rest.strip_prefix(module))
            .is_some_and(|after| !after.starts_with(|c: char| c.is_alphanumeric() || c == '_'))
    })
}

fn is_identifier(name: &str) -> bool {
    !name.starts_with(|c: char| c.is_numeric())
        && name.chars().all(|c| c.is_alphanumeric() || c == '_')
}
