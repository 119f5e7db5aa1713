//! What Maven and Gradle both offer, and one run as either of them, or a direct launch, sees it.

use std::collections::{BTreeMap, BTreeSet};

use camino::{Utf8Path, Utf8PathBuf};

use super::jacoco::Jacoco;
use super::results;
use super::sources::Sources;
use crate::error::Result;
use crate::journal::RepoPath;
use crate::runner::junit::Case;
use crate::runner::toolchain::{self, Deadline};
use crate::runner::{Description, Problem, Run, RunRequest, Selection, Tool};
use crate::workspace::{Exit, Output, Worktree};

/// These JVMs live for seconds, so the optimising compiler costs more than it gains.
pub const QUICK_START: &str = "-XX:TieredStopAtLevel=1";

pub trait BuildTool: Send + Sync {
    fn root(&self) -> &Utf8Path;
    fn describe(&self) -> Description;
    fn tool(&self, tree: &Worktree) -> Tool;
    /// The modules as the build's files show them, with no class paths.
    fn declared_modules(&self, tree: &Worktree) -> Result<Vec<JavaModule>>;
    /// Fetches all that the tests need, and compiles them.
    fn prepare(&mut self, tree: &Worktree) -> Result<Vec<JavaModule>>;
    /// Copies jars, named as `group:artifact:version[:classifier]`, from the user's repositories.
    fn fetch(&self, tree: &Worktree, jars: &[String], into: &Utf8Path) -> Result<()>;
    fn run(&self, job: &Job) -> Result<Run>;
}

#[derive(Debug, Clone, Default)]
pub struct JavaModule {
    pub root: RepoPath,
    /// What the build tool calls it.
    pub name: String,
    pub main: SourceSet,
    pub tests: SourceSet,
    /// What the tests run on; empty where the build did not tell.
    pub class_path: Vec<Utf8PathBuf>,
    pub java_home: Option<Utf8PathBuf>,
}

#[derive(Debug, Clone, Default)]
pub struct SourceSet {
    pub folders: Vec<RepoPath>,
    /// An absolute path.
    pub classes: Utf8PathBuf,
}

/// A program of the JDK at `home`, or else of the one that `JAVA_HOME` or the `PATH` names.
pub fn jdk_tool(home: Option<&Utf8Path>, name: &str) -> Utf8PathBuf {
    let chosen = std::env::var("JAVA_HOME").ok().map(Utf8PathBuf::from);
    // Java 8 calls its `jre` folder home.
    let homes = home
        .into_iter()
        .flat_map(|home| [home.to_owned(), home.join("..")]);
    let mut programs = homes.chain(chosen).map(|home| home.join("bin").join(name));
    programs
        .find(|program| program.is_file())
        .unwrap_or(name.into())
}

/// The chosen methods of each test class, by its binary name. No methods means all of them.
pub type Classes = BTreeMap<String, BTreeSet<String>>;

pub struct Job<'a> {
    pub tree: &'a Worktree,
    pub request: &'a RunRequest<'a>,
    pub modules: &'a [JavaModule],
    pub sources: &'a Sources,
    jacoco: &'a Jacoco,
    /// By the index of their module. `None` for the whole suite.
    pub chosen: Option<BTreeMap<usize, Classes>>,
    /// An empty folder for this run's reports.
    pub folder: Utf8PathBuf,
    pub deadline: Deadline,
}

impl<'a> Job<'a> {
    pub fn new(
        tree: &'a Worktree,
        request: &'a RunRequest<'a>,
        modules: &'a [JavaModule],
        sources: &'a Sources,
        jacoco: &'a Jacoco,
    ) -> Result<Self> {
        Ok(Self {
            tree,
            request,
            modules,
            sources,
            jacoco,
            chosen: choose(sources, request.selection),
            folder: toolchain::fresh_folder(tree.scratch().join("java-run"))?,
            deadline: Deadline::after(request.timeout),
        })
    }

    /// The options that a JVM of tests needs. The sandbox lets it write only in our folders.
    pub fn jvm_options(&self) -> Vec<String> {
        let temporary = format!("-Djava.io.tmpdir={}", self.tree.scratch().join("tmp"));
        let agent = (self.request.coverage).then(|| self.jacoco.agent(&self.folder, self.sources));
        // The JVM asks the system for it, and not HOME.
        let home = self.tree.home(self.request.variation);
        [temporary, "-XX:-UsePerfData".into()]
            .into_iter()
            .chain(home.map(|home| format!("-Duser.home={home}")))
            .chain(agent)
            .collect()
    }

    /// `cases` holds each module's reports, and `classes` where each module's main classes are.
    pub fn conclude(
        &self,
        output: &Output,
        cases: &[(usize, Case)],
        classes: &[(usize, &Utf8Path)],
    ) -> Result<Run> {
        let mut run = Run {
            output: output.excerpt(),
            ..Run::default()
        };
        let all = cases.iter().filter_map(|(module, case)| {
            results::result(self.sources, *module, case)
                .or_else(|| results::of_another_language(self.tree.files(), case))
        });
        run.results = results::select(all.collect(), self.request.selection);
        if output.exit == Exit::TimedOut {
            run.problems.push(Problem::TimedOut);
        } else if !output.success() {
            run.problems.push(results::problem(self.tree, output));
        }
        if self.request.coverage && (run.problems.is_empty() || !run.results.is_empty()) {
            run.coverage = Some(self.jacoco.report(self, classes)?);
        }
        Ok(run)
    }

    /// The main classes of every module, where the build put them.
    pub fn built_classes(&self) -> Vec<(usize, &Utf8Path)> {
        let classes = self
            .modules
            .iter()
            .map(|module| module.main.classes.as_path());
        classes.enumerate().collect()
    }
}

fn choose(sources: &Sources, selection: Selection) -> Option<BTreeMap<usize, Classes>> {
    let mut chosen = BTreeMap::<usize, Classes>::new();
    match selection {
        Selection::Suite => return None,
        Selection::Files(files) => {
            for file in files.iter().filter_map(|path| sources.files.get(path)) {
                (chosen.entry(file.module).or_default())
                    .insert(file.class.clone(), BTreeSet::new());
            }
        }
        Selection::Tests(ids) => {
            for id in ids {
                if let Some(file) = sources.files.get(&id.file)
                    && let Some((method, classes)) = id.name.split_last()
                {
                    let class = file.qualify(&classes.join("$"));
                    let methods = chosen.entry(file.module).or_default().entry(class);
                    methods
                        .or_default()
                        .extend((method != results::WHOLE_CLASS).then(|| method.clone()));
                }
            }
        }
    }
    Some(chosen)
}
