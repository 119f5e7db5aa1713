//! Maven, with Surefire's reports. Only `prepare` lets it reach the network.

use std::collections::BTreeMap;
use std::sync::LazyLock;

use camino::{Utf8Path, Utf8PathBuf};
use itertools::Itertools;
use parking_lot::Mutex;
use regex::Regex;

use super::build::{BuildTool, JavaModule, Job, QUICK_START, SourceSet, jdk_tool};
use super::sources::SourceFile;
use super::{home, is_beside_the_point, pom, probe};
use crate::error::{Context, Result};
use crate::journal::RepoPath;
use crate::paths::{folder_of, normalise};
use crate::pattern::pattern;
use crate::runner::toolchain::{self, FETCH_LIMIT};
use crate::runner::{Description, Run, Tool, junit};
use crate::workspace::{Command, Worktree};

pub const INSTALL: &str = "install Maven, as with `conda install -c conda-forge maven`";

/// Plugins that judge style and not behaviour, with the property that turns each off. They have
/// their say on the whole suite, and none on a mutant.
const STYLE_CHECKS: [(&str, &str); 8] = [
    ("checkstyle", "checkstyle.skip"),
    ("spotless", "spotless.check.skip"),
    ("apache-rat", "rat.skip"),
    ("license-maven", "license.skip"),
    ("fmt-maven", "fmt.skip"),
    ("javaformat", "spring-javaformat.skip"),
    ("formatter-maven", "formatter.skip"),
    ("pmd", "pmd.skip"),
];

pub struct Maven {
    root: RepoPath,
    program: Utf8PathBuf,
    repository: Utf8PathBuf,
    /// The files of the last run. Maven may leave behind the classes of one that is gone.
    compiled: Mutex<BTreeMap<RepoPath, SourceFile>>,
}

/// One for each `pom.xml` that is no other's module.
pub fn find(tree: &Worktree) -> Result<Vec<Maven>> {
    let poms = (tree.files().iter()).filter(|path| path.file_name() == Some("pom.xml"));
    let mut roots = poms.map(|path| folder_of(path).to_owned()).collect_vec();
    for folder in roots.clone() {
        let pom = pom::read(tree, &folder)?;
        roots.retain(|root| !pom.modules.contains(root) && !pom.optional_modules.contains(root));
    }
    roots.retain(|root| !is_beside_the_point(tree, root));
    // A build that merely lies inside another is a sample or a benchmark of it.
    let is_outermost = |root: &&RepoPath| {
        !roots
            .iter()
            .any(|other| other != *root && root.starts_with(other))
    };
    let maven = |root: &RepoPath| Maven {
        root: root.clone(),
        program: "mvn".into(),
        repository: Utf8PathBuf::new(),
        compiled: Mutex::default(),
    };
    Ok(roots.iter().filter(is_outermost).map(maven).collect())
}

impl BuildTool for Maven {
    fn root(&self) -> &Utf8Path {
        &self.root
    }

    fn describe(&self) -> Description {
        Description {
            runner: "Maven".into(),
            coverage: "JaCoCo".into(),
            evidence: self.root.join("pom.xml").into(),
            command: "mvn test".into(),
        }
    }

    fn tool(&self, tree: &Worktree) -> Tool {
        let mut tool = toolchain::required("mvn", Command::new("mvn").args(["-B", "-v"]), INSTALL);
        tool.found = self
            .wrapper(tree)
            .map(|_| "./mvnw".to_owned())
            .or(tool.found);
        tool
    }

    fn declared_modules(&self, tree: &Worktree) -> Result<Vec<JavaModule>> {
        let mut modules: Vec<JavaModule> = vec![];
        let mut seen = vec![];
        let mut pending = vec![(
            self.root.clone(),
            "src/main/java".to_owned(),
            "src/test/java".to_owned(),
        )];
        while let Some((root, main, tests)) = pending.pop() {
            if seen.contains(&root) {
                continue;
            }
            seen.push(root.clone());
            let pom = pom::read(tree, &root)?;
            let (main, tests) = (
                pom.source_folder.unwrap_or(main),
                pom.test_folder.unwrap_or(tests),
            );
            let children = pom.modules.into_iter().chain(pom.optional_modules).rev();
            pending.extend(children.map(|child| (child, main.clone(), tests.clone())));
            let set = |folder: &str, classes: &str| SourceSet {
                folders: Vec::from_iter(normalise(&root.join(folder))),
                classes: tree.root().join(&root).join("target").join(classes),
            };
            if !pom.is_aggregator {
                modules.push(JavaModule {
                    name: format!("./{}", root.strip_prefix(&self.root).unwrap_or(&root)),
                    main: set(&main, "classes"),
                    tests: set(&tests, "test-classes"),
                    root,
                    ..JavaModule::default()
                });
            }
        }
        Ok(modules)
    }

    fn prepare(&mut self, tree: &Worktree) -> Result<Vec<JavaModule>> {
        self.repository = local_repository(tree, &self.root)?;
        if let Some(wrapper) = self.wrapper(tree) {
            self.program = wrapper;
            if toolchain::first_line(self.online(tree).arg("-v")).is_none() {
                self.program = "mvn".into();
            }
        }
        let mut modules = self.declared_modules(tree)?;
        let online = self.online(tree).args(without_style_checks());
        probe::run(tree, online, &mut modules)?;
        let poms = home::build_files(tree, &self.root.join("pom.xml"))?;
        if STYLE_CHECKS.iter().any(|(plugin, _)| poms.contains(plugin)) {
            // They fetch more when they run. What they find is for the baseline to report.
            self.online(tree)
                .arg("test-compile")
                .timeout(FETCH_LIMIT)
                .run()?;
        }
        Ok(modules)
    }

    fn fetch(&self, tree: &Worktree, jars: &[String], into: &Utf8Path) -> Result<()> {
        let project = toolchain::fresh_folder(tree.scratch().join("maven-fetch"))?;
        toolchain::write(&project.join("pom.xml"), &pom::for_fetching(jars))?;
        let copy = self
            .online(tree)
            .args(["-f", project.as_str(), "dependency:copy"]);
        let action = format!("fetch {}", jars.join(" and "));
        toolchain::fetch(copy, &action, "check that Maven can reach its repository")?;
        toolchain::copy_folder(&project.join("jars"), into)
    }

    fn run(&self, job: &Job) -> Result<Run> {
        let reports = |module: &JavaModule| module.tests.classes.with_file_name("surefire-reports");
        for module in job.modules {
            toolchain::remove_folder(&reports(module))?;
        }
        self.remove_stale_classes(job);

        let request = job.request;
        let mut command = (self.command(job.tree, &job.jvm_options()).arg("--offline"))
            .varied(request.variation)
            .args((request.variation > 0).then_some("-Dsurefire.runOrder=reversealphabetical"))
            .args((request.fail_fast).then_some("-Dsurefire.skipAfterFailureCount=1"));
        if let Some(chosen) = &job.chosen {
            if chosen.is_empty() {
                return Ok(Run::default());
            }
            let mut names =
                (chosen.keys()).filter_map(|index| Some(&job.modules.get(*index)?.name));
            let mut tests = chosen.values().flatten().map(|(class, methods)| {
                // JUnit 4 calls the cases of a table `name[0]`.
                match methods
                    .iter()
                    .map(|name| format!("{name}+{name}[*]"))
                    .join("+")
                {
                    all if all.is_empty() => format!("{class},{class}$*"),
                    methods => format!("{class}#{methods}"),
                }
            });
            command = (command.args(without_style_checks()))
                .args(["--also-make", "--projects", &names.join(",")])
                .arg(format!("-Dtest={}", tests.join(",")));
        } else if request.warm {
            command = command.args(without_style_checks());
        }
        let output = command.arg("test").timeout(job.deadline.left()).run()?;

        let mut cases = vec![];
        for (index, module) in job.modules.iter().enumerate() {
            for report in toolchain::entries(&reports(module)) {
                if report
                    .file_name()
                    .is_some_and(|name| name.starts_with("TEST-"))
                {
                    // A report is cut off only when Maven was, and that is a problem of its own.
                    cases.extend(
                        junit::read(&report)
                            .into_iter()
                            .flatten()
                            .map(|case| (index, case)),
                    );
                }
            }
        }
        job.conclude(&output, &cases, &job.built_classes())
    }
}

impl Maven {
    fn wrapper(&self, tree: &Worktree) -> Option<Utf8PathBuf> {
        Some(tree.root().join(&self.root).join("mvnw")).filter(|path| path.is_file())
    }

    /// Options in `JAVA_TOOL_OPTIONS` reach the tests' JVM whatever the project's `argLine` says.
    fn command(&self, tree: &Worktree, jvm_options: &[String]) -> Command {
        let inherited = |name| std::env::var(name).unwrap_or_default();
        let options = jvm_options
            .iter()
            .map(|option| format!("\"{option}\""))
            .join(" ");
        (tree
            .command(&self.program)
            .cwd(tree.root().join(&self.root)))
        .env(
            "JAVA_TOOL_OPTIONS",
            format!("{} {options}", inherited("JAVA_TOOL_OPTIONS")),
        )
        .env(
            "MAVEN_OPTS",
            format!("{QUICK_START} {}", inherited("MAVEN_OPTS")),
        )
        .arg("--batch-mode")
        .arg(format!("-Dmaven.repo.local={}", self.repository))
        .args([
            "-Dstyle.color=never",
            "-Dmaven.test.failure.ignore=true",
            "-DfailIfNoTests=false",
            "-Dsurefire.failIfNoSpecifiedTests=false",
            "-DtrimStackTrace=false",
            // Two JaCoCo agents cannot share a JVM.
            "-Djacoco.skip=true",
            // Offline, a jar counts whichever mirror it came from.
            "-Daether.enhancedLocalRepository.trackingFilename=_tw-loop.repositories",
        ])
    }

    fn online(&self, tree: &Worktree) -> Command {
        let temporary = format!("-Djava.io.tmpdir={}", tree.scratch().join("tmp"));
        (self.command(tree, &[temporary]).with_network()).writable(&self.repository)
    }

    fn remove_stale_classes(&self, job: &Job) {
        let mut compiled = self.compiled.lock();
        for (path, file) in compiled.iter() {
            let module = job.modules.get(file.module);
            if let Some(module) = module.filter(|_| !job.sources.files.contains_key(path)) {
                let set = if file.is_test {
                    &module.tests
                } else {
                    &module.main
                };
                file.remove_classes(&set.classes);
            }
        }
        *compiled = job.sources.files.clone();
    }
}

fn without_style_checks() -> [String; 8] {
    STYLE_CHECKS.map(|(_, property)| format!("-D{property}=true"))
}

/// Where Maven keeps what it downloads, found as Maven finds it.
fn local_repository(tree: &Worktree, root: &Utf8Path) -> Result<Utf8PathBuf> {
    static OPTION: LazyLock<Regex> = LazyLock::new(|| pattern(r"-Dmaven\.repo\.local=(\S+)"));
    static SETTING: LazyLock<Regex> =
        LazyLock::new(|| pattern(r"(?s)<!--.*?-->|<localRepository>\s*(.+?)\s*</localRepository>"));
    let java = Command::new(jdk_tool(None, "java")).args(["-XshowSettings:properties", "-version"]);
    let properties = java
        .run()
        .map_err(|error| error.hint(super::INSTALL_JDK))?
        .stderr;
    let home = (properties.lines()).find_map(|line| line.trim().strip_prefix("user.home = "));
    let variable = |name| std::env::var(name).unwrap_or_default();
    let home = home
        .filter(|home| home.starts_with('/'))
        .map_or_else(|| variable("HOME"), str::to_owned);

    let options = format!("{} {}", variable("MAVEN_ARGS"), variable("MAVEN_OPTS"));
    let settings = toolchain::read_lossy(&Utf8Path::new(&home).join(".m2/settings.xml"));
    let mut named = OPTION
        .captures_iter(&options)
        .chain(SETTING.captures_iter(&settings));
    let named = named.find_map(|found| Some(found.get(1)?.as_str()));
    let named = named
        .unwrap_or("${user.home}/.m2/repository")
        .replace("${user.home}", &home);
    let repository = tree.root().join(root).join(named);
    std::fs::create_dir_all(&repository).cannot(format_args!("create {repository}"))?;
    Ok(repository)
}
