//! Runs a few tests without the build tool: javac for what changed, then JUnit on the class path.
//!
//! It works on its own copy of the classes, so the build tool never meets a mutant of ours.

use std::collections::{BTreeMap, BTreeSet};

use camino::{Utf8Path, Utf8PathBuf};
use itertools::Itertools;

use super::build::{BuildTool, JavaModule, Job, QUICK_START, jdk_tool};
use super::results;
use super::sources::{SourceFile, Sources};
use crate::error::Result;
use crate::journal::RepoPath;
use crate::runner::toolchain;
use crate::runner::{Problem, Run};
use crate::workspace::{Output, Worktree};

/// With more changed files than this, as on another revision, the build tool knows better.
const MOST_CHANGES: usize = 40;

const PLATFORM: Launcher = ("TwLoopPlatform", include_str!("TwLoopPlatform.java"));
const JUNIT_4: Launcher = ("TwLoopJUnit4", include_str!("TwLoopJUnit4.java"));

/// A class's name and its source.
type Launcher = (&'static str, &'static str);

pub struct Direct {
    folder: Utf8PathBuf,
    /// The modules, with every folder of classes moved to our copy.
    modules: Vec<JavaModule>,
    /// What the copy was compiled from.
    compiled: BTreeMap<RepoPath, SourceFile>,
    /// Plain javac has compiled these, so its errors in them are not for want of an option.
    plain: BTreeSet<RepoPath>,
    /// The version of Java that each folder of classes was written in. Newer syntax would
    /// otherwise pass here, and fail only in the suite.
    levels: BTreeMap<Utf8PathBuf, u16>,
}

impl Direct {
    pub fn prepare(
        tree: &Worktree,
        build: &dyn BuildTool,
        modules: &[JavaModule],
        no_install: bool,
    ) -> Result<Self> {
        let folder = toolchain::fresh_folder(
            tree.scratch()
                .join("java-classes")
                .join(build.root())
                .join("copy"),
        )?;
        let compiled = Sources::scan(tree, modules)?.files;
        let mut modules = modules.to_vec();
        let mut copies = BTreeMap::new();
        for set in modules
            .iter_mut()
            .flat_map(|module| [&mut module.main, &mut module.tests])
        {
            let copy = folder.join(copies.len().to_string());
            toolchain::copy_folder(&set.classes, &copy)?;
            copies.insert(std::mem::replace(&mut set.classes, copy.clone()), copy);
        }
        for module in &mut modules {
            for entry in &mut module.class_path {
                *entry = copies.get(entry).unwrap_or(entry).clone();
            }
            let launcher = platform_launcher(tree, build, &module.class_path, no_install);
            module.class_path.extend(launcher);
        }
        Ok(Self {
            folder,
            modules,
            compiled,
            plain: BTreeSet::new(),
            levels: copies
                .into_values()
                .filter_map(|copy| Some((copy.clone(), language_level(&copy)?)))
                .collect(),
        })
    }

    /// `None` where only the build tool can do the job.
    pub fn run(&mut self, job: &Job) -> Result<Option<Run>> {
        let Some((&index, classes)) = job.chosen.iter().flatten().exactly_one().ok() else {
            return Ok(None);
        };
        let Some(module) = self.modules.get(index).cloned() else {
            return Ok(None);
        };
        let Some(launcher) = launcher(&module.class_path) else {
            return Ok(None);
        };
        let is_changed =
            |(path, file): &(&RepoPath, &SourceFile)| self.compiled.get(*path) != Some(file);
        let changed = job.sources.files.iter().filter(is_changed).collect_vec();
        if changed.len() > MOST_CHANGES {
            return Ok(None);
        }
        let own = self.folder.join(format!("launcher-{index}"));
        self.forget_removed(job.sources);

        let mut groups = BTreeMap::<(bool, usize), Vec<_>>::new();
        for (path, file) in changed {
            groups
                .entry((file.is_test, file.module))
                .or_default()
                .push((path, file));
        }
        for ((is_test, owner), files) in groups {
            let Some(failure) = self.compile(job, owner, is_test, &files)? else {
                continue;
            };
            let run = job.conclude(&failure, &[], &[])?;
            let is_certain = match &run.problems[..] {
                [
                    Problem::Build {
                        file: Some(file), ..
                    },
                ] => self.plain.contains(file),
                problems => problems == [Problem::TimedOut],
            };
            return Ok(is_certain.then_some(run));
        }
        let (main_class, source) = launcher;
        if !own.join(format!("{main_class}.class")).is_file() {
            let file = own.join(format!("{main_class}.java"));
            toolchain::write(&file, source)?;
            if !javac(job, &module, &own, None, [file])?.success() {
                return Ok(None);
            }
        }

        let records = job.folder.join("records");
        let tests = classes.iter().flat_map(|(class, methods)| {
            let whole = methods.is_empty().then(|| class.clone());
            methods
                .iter()
                .map(move |method| format!("{class}#{method}"))
                .chain(whole)
        });
        let folder = job.tree.root().join(&module.root);
        let output = (job
            .tree
            .command(jdk_tool(module.java_home.as_deref(), "java"))
            .cwd(&folder))
        .env(
            "CLASSPATH",
            module.class_path.iter().chain([&own]).join(":"),
        )
        .varied(job.request.variation)
        .args([QUICK_START, "-ea", &format!("-Dbasedir={folder}")])
        .args(job.jvm_options())
        .args([main_class, records.as_str()])
        .args(tests)
        .timeout(job.deadline.left())
        .run()?;
        let cases = results::read_records(&toolchain::read_lossy(&records));
        let cases = cases.into_iter().map(|case| (index, case)).collect_vec();
        let classes = self
            .modules
            .iter()
            .map(|module| module.main.classes.as_path())
            .enumerate();
        let loaded =
            classes.filter(|(_, classes)| module.class_path.iter().any(|entry| entry == classes));
        job.conclude(&output, &cases, &loaded.collect_vec())
            .map(Some)
    }

    fn classes_of(&self, file: &SourceFile) -> Option<&Utf8Path> {
        let module = self.modules.get(file.module)?;
        Some(if file.is_test {
            &module.tests.classes
        } else {
            &module.main.classes
        })
    }

    fn forget_removed(&mut self, sources: &Sources) {
        let removed = self
            .compiled
            .extract_if(.., |path, _| !sources.files.contains_key(path));
        for (_, file) in removed.collect_vec() {
            self.classes_of(&file)
                .inspect(|classes| file.remove_classes(classes));
        }
    }

    /// Compiles files of one source set, and returns javac's output if that fails.
    fn compile(
        &mut self,
        job: &Job,
        owner: usize,
        is_test: bool,
        files: &[(&RepoPath, &SourceFile)],
    ) -> Result<Option<Output>> {
        let module = &self.modules[owner];
        let classes = if is_test {
            &module.tests.classes
        } else {
            &module.main.classes
        };
        for (path, file) in files {
            file.remove_classes(classes);
            self.compiled.remove(*path);
        }
        let paths = files.iter().map(|(path, _)| job.tree.root().join(path));
        let output = javac(
            job,
            module,
            classes,
            self.levels.get(classes).copied(),
            paths,
        )?;
        if !output.success() {
            return Ok(Some(output));
        }
        for &(path, file) in files {
            self.compiled.insert(path.clone(), file.clone());
            self.plain.insert(path.clone());
        }
        Ok(None)
    }
}

fn javac(
    job: &Job,
    module: &JavaModule,
    into: &Utf8Path,
    level: Option<u16>,
    files: impl IntoIterator<Item = Utf8PathBuf>,
) -> Result<Output> {
    const OPTIONS: &str = "-g -parameters -nowarn -encoding UTF-8 -implicit:none";
    let mut class_path = module.class_path.iter().chain([&module.main.classes]);
    let level = level.map(|level| format!("-source {level} -target {level}"));
    let javac = jdk_tool(module.java_home.as_deref(), "javac");
    (job.tree.command(javac))
        .env("CLASSPATH", class_path.join(":"))
        .args([QUICK_START, "-XX:-UsePerfData"].map(|option| format!("-J{option}")))
        .args(OPTIONS.split(' '))
        .args(level.iter().flat_map(|level| level.split(' ')))
        .args(["-d", into.as_str()])
        .args(files)
        .timeout(job.deadline.left())
        .run()
}

/// From the header of any class file below `classes`.
fn language_level(classes: &Utf8Path) -> Option<u16> {
    const MAJOR_OF_JAVA_0: u16 = 44;
    let walk = ignore::WalkBuilder::new(classes)
        .standard_filters(false)
        .build();
    let is_ordinary = |path: &str| {
        path.ends_with(".class") && !path.ends_with("-info.class") && !path.contains("META-INF")
    };
    let class = walk
        .flatten()
        .find(|entry| entry.path().to_str().is_some_and(is_ordinary))?;
    let bytes = std::fs::read(class.path()).ok()?;
    u16::from_be_bytes([*bytes.get(6)?, *bytes.get(7)?]).checked_sub(MAJOR_OF_JAVA_0)
}

/// The version in the name of the class path's jar of `artifact`.
fn version<'a>(class_path: &'a [Utf8PathBuf], artifact: &str) -> Option<&'a str> {
    class_path.iter().find_map(|entry| {
        let version = entry
            .file_stem()?
            .strip_prefix(artifact)?
            .strip_prefix('-')?;
        version
            .starts_with(|first: char| first.is_ascii_digit())
            .then_some(version)
    })
}

fn launcher(class_path: &[Utf8PathBuf]) -> Option<Launcher> {
    let has = |artifact| version(class_path, artifact).is_some();
    if has("junit-platform-commons") {
        (has("junit-platform-launcher") && has("junit-platform-engine")).then_some(PLATFORM)
    } else {
        has("junit").then_some(JUNIT_4)
    }
}

/// The jars that Surefire adds by itself. Without them, tests still run through the build tool.
fn platform_launcher(
    tree: &Worktree,
    build: &dyn BuildTool,
    class_path: &[Utf8PathBuf],
    no_install: bool,
) -> Vec<Utf8PathBuf> {
    let Some(platform) = version(class_path, "junit-platform-commons") else {
        return vec![];
    };
    let jupiter = version(class_path, "junit-jupiter-api");
    let wanted = [
        ("platform", "junit-platform-launcher", Some(platform)),
        ("platform", "junit-platform-engine", Some(platform)),
        ("jupiter", "junit-jupiter-engine", jupiter),
    ];
    let fetch = |(group, artifact, release): (&str, &str, Option<&str>)| {
        let release = release.filter(|_| version(class_path, artifact).is_none())?;
        let name = format!("{artifact}-{release}");
        let folder = toolchain::installed_at(&name).ok()?;
        if !no_install {
            let jar = [format!("org.junit.{group}:{artifact}:{release}")];
            toolchain::install(&name, |folder| build.fetch(tree, &jar, folder)).ok()?;
        }
        toolchain::is_installed(&folder).then(|| folder.join(name + ".jar"))
    };
    wanted.into_iter().filter_map(fetch).collect()
}
