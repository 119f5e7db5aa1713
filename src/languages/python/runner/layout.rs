//! Which folders are Python projects, and which of their files are source. Goes by paths alone.

use std::collections::BTreeSet;

use camino::Utf8Path;
use globset::{Glob, GlobSet};

use crate::journal::RepoPath;
use crate::languages::SAMPLE_FOLDERS;
use crate::languages::python::testfile::SYNTAX;
use crate::paths::folder_of;

const MANIFESTS: [&str; 4] = ["pyproject.toml", "setup.py", "setup.cfg", "pytest.ini"];
/// These mark a project only where none lies above.
const LESSER_MANIFESTS: [&str; 4] = ["manage.py", "requirements.txt", "Pipfile", "tox.ini"];
const FOREIGN_MANIFESTS: [&str; 6] = [
    "package.json",
    "Cargo.toml",
    "go.mod",
    "pom.xml",
    "build.gradle",
    "build.gradle.kts",
];

/// Top-level folders that hold no source, unless they are packages.
fn is_aside_folder(name: &str) -> bool {
    let own = [
        "docs",
        "doc",
        "samples",
        "build",
        "dist",
        "third_party",
        "venv",
    ];
    SAMPLE_FOLDERS.contains(&name) || own.contains(&name)
}

/// These hold none either, in a project that has a package.
const CHORES: [&str; 5] = ["scripts", "tools", "bin", "misc", "ci"];
const CHORE_FILES: [&str; 8] = [
    "setup.py",
    "manage.py",
    "noxfile.py",
    "versioneer.py",
    "fabfile.py",
    "hatch_build.py",
    "runtests.py",
    "run_tests.py",
];

/// One project's files, relative to the repository's root.
#[derive(Debug, Clone, Default)]
pub struct Layout {
    pub root: RepoPath,
    /// The projects inside it that have suites of their own.
    pub nested: Vec<RepoPath>,
    /// It and the projects that its suite tests too.
    pub members: Vec<RepoPath>,
    pub sources: Vec<RepoPath>,
    /// Test modules, without their helpers.
    pub tests: Vec<RepoPath>,
    /// Folders with an `__init__.py`.
    pub packages: BTreeSet<RepoPath>,
    pub conftest: Option<RepoPath>,
    /// The folder of Django's `manage.py`.
    pub django: Option<RepoPath>,
    /// The names of test modules, where the project has set its own.
    pub test_names: GlobSet,
}

pub fn is_test_module(path: &Utf8Path) -> bool {
    let stem = path.file_stem().unwrap_or_default();
    path.extension() == Some("py")
        && (["test", "tests"].contains(&stem)
            || stem.starts_with("test_")
            || stem.starts_with("tests_")
            || stem.ends_with("_test")
            || stem.ends_with("_tests")
            || stem.starts_with("test") && is_test_code(folder_of(path).join("x.py").as_path()))
}

pub fn is_test_code(path: &Utf8Path) -> bool {
    (SYNTAX.is_test_path)(path)
}

pub fn find(files: &[RepoPath]) -> Vec<Layout> {
    let python: Vec<_> = files
        .iter()
        .filter(|file| file.extension() == Some("py"))
        .collect();
    let packages: BTreeSet<RepoPath> = (python.iter())
        .filter(|file| file.ends_with("__init__.py"))
        .map(|file| folder_of(file).to_owned())
        .collect();
    let mut roots = marked_roots(files, &packages);
    let owner = |roots: &BTreeSet<RepoPath>, file: &Utf8Path| {
        file.ancestors()
            .find(|above| roots.contains(*above))
            .map(Utf8Path::to_owned)
    };
    let tests = || python.iter().filter(|file| is_test_module(file));
    let foreign = files
        .iter()
        .any(|file| FOREIGN_MANIFESTS.contains(&file.as_str()));
    let stray_tests = tests().any(|test| owner(&roots, test).is_none() && !is_aside(test));
    if stray_tests || roots.is_empty() && !foreign {
        roots.insert(RepoPath::new());
    }
    // A project with no tests of its own belongs to the suite above it, if there is one.
    let tested: BTreeSet<_> = tests().filter_map(|test| owner(&roots, test)).collect();
    let mut suites = roots.clone();
    suites.retain(|root| tested.contains(root) || owner(&tested, root).is_none());
    let layout = |root: &RepoPath| {
        let owned = |path: &Utf8Path| owner(&suites, path).as_ref() == Some(root);
        let mut layout = Layout {
            root: root.clone(),
            nested: (suites
                .iter()
                .filter(|other| *other != root && other.starts_with(root)))
            .cloned()
            .collect(),
            members: roots
                .iter()
                .filter(|member| owned(member))
                .cloned()
                .collect(),
            packages: packages
                .iter()
                .filter(|package| owned(package))
                .cloned()
                .collect(),
            ..Layout::default()
        };
        python
            .iter()
            .filter(|file| owned(file))
            .for_each(|file| layout.add(file));
        layout
    };
    let layouts = suites.iter().map(layout);
    layouts
        .filter(|layout| !layout.sources.is_empty() || !layout.tests.is_empty())
        .filter(|layout| !(foreign && layout.root == "" && layout.has_only_stray_files()))
        .collect()
}

fn marked_roots(files: &[RepoPath], packages: &BTreeSet<RepoPath>) -> BTreeSet<RepoPath> {
    let marked_by = |names: &[&str]| -> BTreeSet<RepoPath> {
        (files.iter())
            .filter(|file| names.contains(&file.file_name().unwrap_or_default()))
            .filter(|file| !is_aside(file) && !is_test_code(&folder_of(file).join("x.py")))
            .map(|file| folder_of(file).to_owned())
            .filter(|folder| folder == "" || !packages.contains(folder))
            .collect()
    };
    let mut roots = marked_by(&MANIFESTS);
    for folder in marked_by(&LESSER_MANIFESTS) {
        if !folder.ancestors().any(|above| roots.contains(above)) {
            roots.insert(folder);
        }
    }
    roots
}

fn is_aside(path: &Utf8Path) -> bool {
    (folder_of(path).iter()).any(|part| part.starts_with(['.', '{']) || is_aside_folder(part))
}

impl Layout {
    /// In another language's project, `pyproject.toml` may only pack a binary or set up a linter.
    fn has_only_stray_files(&self) -> bool {
        let is_at_top = |file: &RepoPath| ["", "src"].contains(&folder_of(file).as_str());
        let is_packaged = |file: &RepoPath| self.packages.contains(folder_of(file));
        self.tests.iter().all(|test| is_aside(test))
            && !(self.sources.iter()).any(|file| is_at_top(file) || is_packaged(file))
    }

    fn add(&mut self, file: &RepoPath) {
        let folder = folder_of(file);
        if self.is_source(file) {
            self.sources.push(file.clone());
        } else if self.is_test(file) {
            self.tests.push(file.clone());
        } else if file.ends_with("conftest.py") {
            self.conftest.get_or_insert_with(|| file.clone());
        } else if file.ends_with("manage.py") && !is_aside(file) && !is_test_code(file) {
            let shallower = |known: &RepoPath| known.iter().count() <= folder.iter().count();
            if !self.django.as_ref().is_some_and(shallower) {
                self.django = Some(folder.to_owned());
            }
        }
    }

    /// Whether a file, tracked or not, is a module of this project's suite.
    pub fn is_test(&self, file: &Utf8Path) -> bool {
        self.owns(file)
            && (is_test_module(file) || self.is_named_as_test(file))
            && !self.lies_in(file, is_aside_folder)
    }

    /// Whether a file, tracked or not, counts in this project's coverage.
    pub fn is_source(&self, file: &Utf8Path) -> bool {
        let name = file.file_name().unwrap_or_default();
        let in_package = self.packages.contains(folder_of(file));
        let has_package = || {
            self.packages
                .iter()
                .any(|dir| !is_test_code(&dir.join("x.py")))
        };
        self.owns(file)
            && name.ends_with(".py")
            && !(is_test_code(file) || is_test_module(file) || self.is_named_as_test(file))
            && !(CHORE_FILES.contains(&name) && (!in_package || folder_of(file) == self.root))
            && !self.lies_in(file, is_aside_folder)
            && !(self.lies_in(file, |top| CHORES.contains(&top)) && has_package())
            && !self.is_beside_src(file)
    }

    /// A project that keeps its packages in `src` ships no plain folder beside it.
    fn is_beside_src(&self, file: &Utf8Path) -> bool {
        let Some(member) = (self.members.iter()).rfind(|member| file.starts_with(member)) else {
            return false;
        };
        let src = member.join("src");
        let top = (folder_of(file).ancestors()).find(|above| above.parent() == Some(member));
        top.is_some_and(|top| top != src && !self.packages.contains(top))
            && !self.packages.contains(&src)
            && self.packages.iter().any(|it| folder_of(it) == src)
    }

    /// Takes pytest's `python_files` into account.
    pub fn name_tests(&mut self, patterns: &[String]) {
        let names = patterns
            .iter()
            .filter_map(|pattern| pattern.rsplit('/').next());
        let globs = names.filter_map(|name| Glob::new(name).ok());
        self.test_names = GlobSet::new(globs).unwrap_or_default();
        for file in std::mem::take(&mut self.sources) {
            self.add(&file);
        }
    }

    /// A pattern that takes in every module, as some projects have for doctests, tells nothing.
    fn is_named_as_test(&self, file: &Utf8Path) -> bool {
        let names = &self.test_names;
        names.is_match(file.file_name().unwrap_or_default())
            && !names.is_match("x.py")
            && !file.ends_with("__init__.py")
    }

    fn owns(&self, file: &Utf8Path) -> bool {
        file.starts_with(&self.root)
            && !self.nested.iter().any(|other| file.starts_with(other))
            && !file
                .iter()
                .any(|part| part.starts_with('.') || part == "site-packages")
    }

    fn lies_in(&self, file: &Utf8Path, is_listed: fn(&str) -> bool) -> bool {
        self.members.iter().any(|member| {
            let top = folder_of(file)
                .strip_prefix(member)
                .ok()
                .and_then(|rest| rest.iter().next());
            top.is_some_and(|top| {
                let always = ["docs", "doc", "examples", "benchmarks"].contains(&top);
                is_listed(top) && (always || !self.packages.contains(&member.join(top)))
            })
        })
    }

    /// The fewest folders that hold all the source.
    pub fn source_folders(&self) -> BTreeSet<RepoPath> {
        let top = |source: &RepoPath| {
            let below = folder_of(source).strip_prefix(&self.root).ok()?;
            Some(self.root.join(below.iter().next()?))
        };
        let tops: Option<BTreeSet<_>> = self.sources.iter().map(top).collect();
        tops.filter(|tops| !tops.is_empty())
            .unwrap_or_else(|| [self.root.clone()].into())
    }
}
