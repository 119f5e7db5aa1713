//! Where a maintainer of this project would put a module's tests.

use std::cmp::Reverse;

use camino::Utf8Path;
use itertools::Itertools;

use super::project::{Framework, Project, Style, imports, style_of};
use crate::error::Result;
use crate::journal::RepoPath;
use crate::paths::folder_of;
use crate::runner::TestHome;
use crate::runner::{self, Checks};
use crate::workspace::Worktree;

const TEST_FOLDERS: [&str; 3] = ["tests", "test", "testing"];

struct Search<'a> {
    tree: &'a Worktree,
    project: &'a Project,
    source: &'a Utf8Path,
    /// The test modules of the commit that the worktree holds now.
    tests: Vec<&'a Utf8Path>,
    /// The module's short name, and that of the package above it.
    name: String,
    parent: Option<String>,
}

pub fn find(
    tree: &Worktree,
    project: &Project,
    source: &Utf8Path,
    topic: Option<&str>,
) -> Result<TestHome> {
    let module = project.module_name(source);
    let mut parts = module
        .rsplit('.')
        .map(|part| part.trim_matches('_').to_owned());
    let tests = tree.files().iter().map(RepoPath::as_path);
    let search = Search {
        tree,
        project,
        source,
        tests: tests.filter(|file| project.layout.is_test(file)).collect(),
        name: parts
            .next()
            .filter(|name| !name.is_empty())
            .unwrap_or("init".into()),
        parent: parts.next(),
    };
    let existing = search.existing_file(&module);
    let path = match (existing, topic) {
        (Some(file), None) => file.to_owned(),
        (Some(file), Some(_)) => search.new_file(folder_of(file), topic),
        (None, _) => (search.apps_own_file().filter(|_| topic.is_none()))
            .unwrap_or_else(|| search.new_file(&search.folder(), topic)),
    };
    search.describe(path, module)
}

impl<'a> Search<'a> {
    fn existing_file(&self, module: &str) -> Option<&'a Utf8Path> {
        let sources = &self.project.layout.sources;
        let namesakes = sources
            .iter()
            .filter(|other| other.file_name() == self.source.file_name());
        let unique = namesakes.count() <= 1 || self.source.ends_with("__init__.py");
        let text = |file: &Utf8Path| self.tree.read(file).ok().flatten().unwrap_or_default();
        let uses_module = |file: &Utf8Path| {
            let (text, (package, last)) =
                (text(file), module.rsplit_once('.').unwrap_or(("", module)));
            imports(&text, module) || imports(&text, &format!("{package} import {last}"))
        };
        let qualified = self
            .parent
            .as_ref()
            .map(|parent| format!("{parent}_{}", self.name));
        let fit = |file: &'a Utf8Path| {
            let subject = subject_of(file);
            let beside = folder_of(self.source)
                .file_name()
                .is_some_and(|own| file.iter().contains(own));
            let named = subject == self.name || Some(subject) == qualified.as_deref();
            let rank = match () {
                () if named && uses_module(file) => 4,
                () if named && (unique || beside || subject != self.name) => 3,
                () if subject.is_empty() && folder_of(file) == folder_of(self.source) => 2,
                () if self.is_whole_suite(file, &text(file)) => 2,
                () if (subject.is_empty() || self.tests.len() == 1 && sources.len() <= 2)
                    && uses_module(file) =>
                {
                    1
                }
                () => return None,
            };
            Some((rank, beside, Reverse(file.iter().count()), Reverse(file)))
        };
        let collected = self
            .tests
            .iter()
            .copied()
            .filter(|file| self.is_collected(file));
        collected.filter_map(fit).max().map(|(.., file)| file.0)
    }

    /// Whether one file holds all the tests of the project, or of the app that the source is in.
    fn is_whole_suite(&self, file: &Utf8Path, text: &str) -> bool {
        let (subject, folder) = (subject_of(file), folder_of(file));
        let is_in_an_app = self.project.layout.django.is_some()
            && self.project.layout.packages.contains(folder)
            && !folder.ends_with("tests");
        if self.tests.len() > 1 || is_in_an_app {
            let mut below = self.tests.iter().filter(|test| test.starts_with(folder));
            return subject.is_empty()
                && self.source.starts_with(folder)
                && below.all(|test| *test == file);
        }
        let mut sources = self.project.layout.sources.iter();
        // People run such a file by its name, and would never see a second one.
        let is_script = text.contains("__main__") && folder == self.project.layout.root;
        subject.is_empty() || is_script && !sources.any(|it| it.file_stem() == Some(subject))
    }

    /// A new `tests.py`, where each of the other packages keeps its tests in one.
    fn apps_own_file(&self) -> Option<RepoPath> {
        let packages = &self.project.layout.packages;
        let is_of_an_app = |test: &&Utf8Path| {
            test.ends_with("tests.py") && !self.source.starts_with(folder_of(test))
        };
        let holder = folder_of(folder_of(self.tests.first()?));
        let mut above = self.source.ancestors().skip(1);
        let app = above.find(|dir| dir.parent() == Some(holder) && packages.contains(*dir))?;
        let file = app.join("tests.py");
        let is_free = !self.tree.root().join(app).join("tests").exists();
        (self.tests.iter().all(is_of_an_app) && is_free && self.is_collected(&file)).then_some(file)
    }

    /// Whether the project's ordinary command would pick up a file of this name.
    fn is_collected(&self, file: &Utf8Path) -> bool {
        let name = file.file_name().unwrap_or_default();
        let patterns = &self.project.layout.test_names;
        match self.project.framework {
            Framework::Pytest if patterns.is_empty() => {
                name.starts_with("test_") || name.ends_with("_test.py")
            }
            Framework::Pytest => patterns.is_match(name),
            Framework::Django => name.starts_with("test"),
            Framework::Unittest => true,
        }
    }

    fn folder(&self) -> RepoPath {
        let layout = &self.project.layout;
        let own = folder_of(self.source);
        let count = |dir: &Utf8Path| {
            self.tests
                .iter()
                .filter(|test| test.starts_with(dir))
                .count()
        };
        let lies_with_source = |test: &&&Utf8Path| {
            layout
                .sources
                .iter()
                .any(|source| folder_of(source) == folder_of(test))
        };
        let beside = self
            .tests
            .iter()
            .filter(lies_with_source)
            .filter(|test| folder_of(test) != layout.root)
            .count();
        let import_root = self.project.import_root(self.source);
        let unreachable = import_root != layout.root
            && !self
                .project
                .import_roots
                .iter()
                .any(|root| root == import_root);
        if unreachable {
            return import_root.to_owned();
        }
        if 2 * beside > self.tests.len() {
            return own.to_owned();
        }
        let above = own
            .ancestors()
            .take_while(|dir| dir.starts_with(&layout.root));
        let mut nearest = above
            .cartesian_product(TEST_FOLDERS)
            .map(|(dir, name)| dir.join(name));
        if let Some(top) = nearest.find(|dir| count(dir) > 0) {
            return self.folder_within(&top);
        }
        let in_packages = self
            .tests
            .iter()
            .any(|test| layout.packages.contains(folder_of(folder_of(test))));
        if (in_packages || layout.django.is_some() && self.project.config.testpaths.is_empty())
            && layout.packages.contains(own)
        {
            let app = own
                .ancestors()
                .find(|dir| self.has(&dir.join("apps.py")))
                .unwrap_or(own);
            return if self.has(&app.join("tests.py")) {
                app.to_owned()
            } else {
                app.join("tests")
            };
        }
        self.busiest_folder(&layout.root)
            .unwrap_or_else(|| self.first_test_folder())
    }

    /// The folder under `top` that mirrors the source's, or else the one with the most tests.
    fn folder_within(&self, top: &Utf8Path) -> RepoPath {
        let source: Vec<_> = folder_of(self.source).iter().collect();
        let folders = self
            .tests
            .iter()
            .map(|test| folder_of(test))
            .filter(|dir| dir.starts_with(top));
        let depth_in_source = |dir: &Utf8Path| {
            let name = dir.file_name()?;
            source
                .iter()
                .rposition(|part| *part == name.trim_start_matches("test_"))
        };
        let mirror = folders
            .clone()
            .filter_map(|dir| Some((depth_in_source(dir)?, dir.iter().contains("unit"), dir)))
            .max();
        let unit = top.join("unit");
        match mirror {
            Some((.., dir)) => dir.to_owned(),
            None if folders.clone().any(|dir| dir.starts_with(&unit)) => unit,
            None if folders.clone().contains(top) => top.to_owned(),
            None => self
                .busiest_folder(top)
                .filter(|dir| depth_in_source(dir).is_none() && !self.mirrors_a_package(dir))
                .unwrap_or_else(|| top.to_owned()),
        }
    }

    fn mirrors_a_package(&self, dir: &Utf8Path) -> bool {
        let packages = self
            .project
            .layout
            .sources
            .iter()
            .map(|source| folder_of(source));
        packages.map(Utf8Path::file_name).contains(&dir.file_name())
    }

    fn busiest_folder(&self, top: &Utf8Path) -> Option<RepoPath> {
        let folders = self.tests.iter().map(|test| folder_of(test));
        let counts = folders.filter(|dir| dir.starts_with(top)).counts();
        let busiest = counts
            .into_iter()
            .max_by_key(|&(dir, count)| (count, Reverse(dir)));
        busiest.map(|(dir, _)| dir.to_owned())
    }

    fn first_test_folder(&self) -> RepoPath {
        let (root, testpaths) = (&self.project.layout.root, &self.project.config.testpaths);
        let folders = || testpaths.iter().filter(|path| !path.contains(['*', '.']));
        let configured = folders()
            .find(|path| path.contains("test"))
            .or_else(|| folders().next());
        let present = TEST_FOLDERS
            .into_iter()
            .take(2)
            .find(|name| self.tree.root().join(root).join(name).is_dir());
        root.join(
            configured
                .map(String::as_str)
                .or(present)
                .unwrap_or("tests"),
        )
    }

    fn new_file(&self, folder: &Utf8Path, topic: Option<&str>) -> RepoPath {
        let suffixed = self
            .tests
            .iter()
            .filter(|test| test.as_str().ends_with("_test.py"))
            .count();
        let mut forms = ["test_*.py", "*_test.py"].map(String::from).to_vec();
        if 2 * suffixed > self.tests.len() {
            forms.reverse();
        }
        forms.extend(
            self.project
                .config
                .python_files
                .iter()
                .filter(|form| form.matches('*').count() == 1 && !form.contains('/'))
                .cloned(),
        );
        let form = forms
            .iter()
            .find(|form| self.is_collected(form.replace('*', "x").as_ref()))
            .unwrap_or(&forms[0]);
        let file = |parent: Option<&str>| {
            let subject = [parent, Some(&self.name), topic]
                .into_iter()
                .flatten()
                .join("_");
            folder.join(form.replace('*', &subject))
        };
        let plain = file(None);
        // Outside packages, two test modules of one name cannot both be imported.
        let clashes = |test: &&Utf8Path| {
            test.file_name() == plain.file_name()
                && if *test == plain {
                    topic.is_none()
                } else {
                    !self.has(&folder.join("__init__.py"))
                        && !self.has(&test.with_file_name("__init__.py"))
                }
        };
        if self.tests.iter().any(clashes) || self.shares_its_name(folder) {
            file(self.parent.as_deref().or(Some("top")))
        } else {
            plain
        }
    }

    /// Whether tests in `folder` may as well be of another module of this name, as with a `router.py` in each package.
    fn shares_its_name(&self, folder: &Utf8Path) -> bool {
        let package = folder_of(self.source);
        let mirrors_package =
            (package.file_name()).is_some_and(|name| folder.iter().contains(name));
        let shared = folder.ancestors().find(|dir| package.starts_with(dir));
        let is_rival = |other: &RepoPath| {
            other != self.source
                && other.file_name() == self.source.file_name()
                && shared.is_some_and(|dir| other.starts_with(dir))
                && other.iter().count() <= self.source.iter().count()
        };
        !mirrors_package
            && !self.source.ends_with("__init__.py")
            && self.project.layout.sources.iter().any(is_rival)
    }

    fn describe(&self, path: RepoPath, mut module: String) -> Result<TestHome> {
        let project = self.project;
        let folder = folder_of(&path);
        if folder == folder_of(self.source)
            && !project.layout.packages.contains(folder)
            && project.framework != Framework::Django
        {
            module = self.source.file_stem().unwrap_or_default().to_owned();
        }
        let style = self
            .tree
            .read(&path)?
            .and_then(|text| style_of(&text))
            .or(project.style);
        let (name, checks, opening) = match (project.framework, style, &project.layout.django) {
            (Framework::Pytest, Some(Style::Pytest) | None, None) => ("pytest", Checks::Native, ""),
            (Framework::Pytest, Some(Style::Pytest) | None, Some(_)) => {
                ("pytest with pytest-django", Checks::Native, "")
            }
            (.., Some(_)) => (
                "unittest with django.test.TestCase",
                Checks::Methods,
                "from django.test import TestCase\n\n",
            ),
            (.., None) => ("unittest", Checks::Methods, "import unittest\n\n"),
        };
        let import_root = project.import_root(self.source);
        let installed = project
            .installed_roots
            .iter()
            .any(|root| root == import_root);
        let path_setting = if installed {
            None
        } else {
            self.path_setting(folder, import_root)
        };
        // As a package, a new test folder puts the project's root on the path, and unittest finds it.
        let needs_package = project.framework != Framework::Pytest
            || project.layout.packages.contains(folder_of(folder))
            || !installed && import_root == project.layout.root;
        let is_new = !self.tests.iter().any(|test| test.starts_with(folder));
        let marker = folder.join("__init__.py");
        let holds_source = project
            .layout
            .sources
            .iter()
            .any(|source| source.starts_with(folder));
        let needs_marker = needs_package && is_new && !holds_source && !self.has(&marker);
        Ok(TestHome {
            header: format!(
                "{opening}{}from {module} import NAME\n",
                path_setting.unwrap_or_default()
            ),
            framework: runner::Framework::new(name, checks),
            companions: needs_marker.then_some(marker).into_iter().collect(),
            module,
            path,
        })
    }

    /// The lines that put the source on the path, where the tests in `folder` each do that.
    fn path_setting(&self, folder: &Utf8Path, import_root: &Utf8Path) -> Option<String> {
        let neighbours = self.tests.iter().filter(|test| folder_of(test) == folder);
        let mut texts = neighbours.filter_map(|test| self.tree.read(test).ok()?);
        texts.find(|text| text.lines().any(|line| line.starts_with("sys.path.")))?;
        let (up, shared) = folder
            .ancestors()
            .find_position(|dir| import_root.starts_with(dir))?;
        let down: String = import_root
            .strip_prefix(shared)
            .ok()?
            .iter()
            .map(|part| format!(" / {part:?}"))
            .collect();
        Some(format!(
            "import sys\nfrom pathlib import Path\n\nsys.path.insert(0, str(Path(__file__).resolve().parents[{up}]{down}))\n\n"
        ))
    }

    fn has(&self, file: &Utf8Path) -> bool {
        self.tree.root().join(file).is_file()
    }
}

/// What a test module is named after: "invoice" for `test_invoice.py`, nothing for `tests.py`.
fn subject_of(file: &Utf8Path) -> &str {
    let stem = file.file_stem().unwrap_or_default();
    let subject = (stem
        .strip_prefix("tests")
        .or_else(|| stem.strip_prefix("test")))
    .or_else(|| {
        stem.strip_suffix("_tests")
            .or_else(|| stem.strip_suffix("_test"))
    });
    subject.unwrap_or(stem).trim_matches('_')
}
