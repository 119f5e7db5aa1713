//! Gradle, driven through an init script. Only `prepare` lets it reach the network.

use std::collections::BTreeMap;

use camino::{Utf8Path, Utf8PathBuf};
use itertools::Itertools;
use serde::Deserialize;
use serde_json::json;

use super::build::{BuildTool, JavaModule, Job, QUICK_START, SourceSet};
use super::{is_beside_the_point, results};
use crate::error::{Context, Error, Result};
use crate::journal::RepoPath;
use crate::paths::folder_of;
use crate::runner::toolchain::{self, locate};
use crate::runner::{Description, Run, Tool};
use crate::workspace::{Command, Worktree};

const INSTALL: &str = "install Gradle 7 or later, as with `conda install -c conda-forge gradle`";
const CHECK: &str = "check that `gradle test` works in a fresh clone";

pub struct Gradle {
    root: RepoPath,
    evidence: RepoPath,
    /// Once prepared, the program that the wrapper downloaded, since that needs the user's home.
    program: Utf8PathBuf,
    /// A module whose repositories serve our own jars too.
    fetcher: String,
}

fn is_build_file(path: &Utf8Path) -> bool {
    let name = path
        .file_name()
        .unwrap_or_default()
        .trim_end_matches(".kts");
    matches!(name, "build.gradle" | "settings.gradle")
}

/// One for each outermost folder that has a build or settings file.
pub fn find(tree: &Worktree) -> Vec<Gradle> {
    let files = tree.files().iter().filter(|path| is_build_file(path));
    let mut found: Vec<Gradle> = vec![];
    for file in files.sorted_by_key(|path| path.iter().count()) {
        let root = folder_of(file);
        if !found.iter().any(|outer| root.starts_with(&outer.root))
            && !is_beside_the_point(tree, root)
        {
            found.push(Gradle {
                root: root.to_owned(),
                evidence: file.clone(),
                program: "gradle".into(),
                fetcher: String::new(),
            });
        }
    }
    found
}

/// What the init script writes of one module.
#[derive(Deserialize)]
struct Described {
    name: String,
    root: String,
    main: DescribedSet,
    tests: DescribedSet,
    class_path: Vec<Utf8PathBuf>,
    java_home: Utf8PathBuf,
    gradle_home: Utf8PathBuf,
}

#[derive(Deserialize)]
struct DescribedSet {
    folders: Vec<String>,
    classes: Utf8PathBuf,
}

impl BuildTool for Gradle {
    fn root(&self) -> &Utf8Path {
        &self.root
    }

    fn describe(&self) -> Description {
        Description {
            runner: "Gradle".into(),
            coverage: "JaCoCo".into(),
            evidence: self.evidence.to_string(),
            command: "gradle test".into(),
        }
    }

    fn tool(&self, tree: &Worktree) -> Tool {
        let on_path = which::which("gradle")
            .ok()
            .map(|path| path.display().to_string());
        Tool {
            name: "gradle".into(),
            found: self
                .wrapper(tree)
                .map(|_| "./gradlew".to_owned())
                .or(on_path),
            install: INSTALL.into(),
            fetchable: false,
        }
    }

    fn declared_modules(&self, tree: &Worktree) -> Result<Vec<JavaModule>> {
        let files = (tree.files().iter())
            .filter(|path| is_build_file(path) && path.starts_with(&self.root));
        let module = |root: &Utf8Path| {
            let set = |folder| SourceSet {
                folders: vec![root.join(folder)],
                ..SourceSet::default()
            };
            JavaModule {
                root: root.to_owned(),
                main: set("src/main/java"),
                tests: set("src/test/java"),
                ..JavaModule::default()
            }
        };
        Ok(files
            .map(|path| folder_of(path))
            .unique()
            .map(module)
            .collect())
    }

    fn prepare(&mut self, tree: &Worktree) -> Result<Vec<JavaModule>> {
        if let Some(wrapper) = self.wrapper(tree) {
            self.program = wrapper;
            let version = self.online(tree, &json!({}))?.arg("--version");
            if toolchain::fetch(version, "run the Gradle wrapper", INSTALL).is_err() {
                self.program = "gradle".into();
            }
        }
        let folder = toolchain::fresh_folder(tree.scratch().join("gradle-modules"))?;
        let describe = self
            .online(tree, &json!({ "folder": folder }))?
            .arg("twLoopDescribe");
        toolchain::fetch(describe, "build the project with Gradle", CHECK)?;

        let place = |path: &String| locate(tree, &self.root, path);
        let set = |set: DescribedSet| SourceSet {
            folders: set.folders.iter().filter_map(place).collect(),
            classes: set.classes,
        };
        let mut modules = vec![];
        for file in toolchain::entries(&folder) {
            let text = toolchain::read_lossy(&file);
            let module: Described = serde_json::from_str(&text).cannot("read Gradle's modules")?;
            self.program = module.gradle_home.join("bin/gradle");
            if module
                .class_path
                .iter()
                .any(|entry| !entry.starts_with(tree.root()))
            {
                self.fetcher.clone_from(&module.name);
            }
            modules.push(JavaModule {
                root: place(&module.root).unwrap_or_default(),
                name: module.name,
                main: set(module.main),
                tests: set(module.tests),
                class_path: module.class_path,
                java_home: Some(module.java_home),
            });
        }
        Ok(modules)
    }

    fn fetch(&self, tree: &Worktree, jars: &[String], into: &Utf8Path) -> Result<()> {
        let folder = toolchain::fresh_folder(tree.scratch().join("gradle-fetch"))?;
        let job = json!({ "folder": folder, "jars": jars });
        let fetch = (self.online(tree, &job)?).args([
            "--dependency-verification=off",
            &task(&self.fetcher, "twLoopFetch"),
        ]);
        let action = format!("fetch {}", jars.join(" and "));
        toolchain::fetch(
            fetch,
            &action,
            "add mavenCentral(), or a mirror of it, to the build",
        )?;
        toolchain::copy_folder(&folder, into)
    }

    fn run(&self, job: &Job) -> Result<Run> {
        let records = |index: usize| job.folder.join(format!("records-{index}"));
        let modules = || job.modules.iter().enumerate();
        let mut filters = BTreeMap::new();
        for (index, module) in modules() {
            let Some(classes) = job.chosen.as_ref().and_then(|chosen| chosen.get(&index)) else {
                continue;
            };
            let patterns = classes.iter().flat_map(|(class, methods)| {
                let whole = methods.is_empty().then(|| class.clone());
                methods
                    .iter()
                    .map(move |method| format!("{class}.{method}"))
                    .chain(whole)
            });
            filters.insert(&module.name, patterns.collect_vec());
        }
        let tasks = match &job.chosen {
            None => vec!["test".to_owned()],
            Some(_) if filters.is_empty() => return Ok(Run::default()),
            Some(_) => filters.keys().map(|module| task(module, "test")).collect(),
        };
        let wishes = json!({
            "folder": job.folder,
            "jvm_options": job.jvm_options(),
            "fail_fast": job.request.fail_fast,
            "filters": filters,
            "records": BTreeMap::from_iter(modules().map(|(index, module)| (&module.name, records(index)))),
        });
        // Gradle must write in its home, so it gets its own, and only reads the user's downloads.
        let output = (self.command(job.tree, &wishes)?)
            .env("GRADLE_USER_HOME", job.tree.build_cache("gradle")?)
            .env("GRADLE_RO_DEP_CACHE", user_home()?.join("caches"))
            .varied(job.request.variation)
            .args(["--offline", "--continue"])
            .args(tasks)
            .timeout(job.deadline.left())
            .run()?;
        let cases = modules().flat_map(|(index, _)| {
            let cases = results::read_records(&toolchain::read_lossy(&records(index)));
            cases.into_iter().map(move |case| (index, case))
        });
        job.conclude(&output, &cases.collect_vec(), &job.built_classes())
    }
}

impl Gradle {
    fn wrapper(&self, tree: &Worktree) -> Option<Utf8PathBuf> {
        Some(tree.root().join(&self.root).join("gradlew")).filter(|path| path.is_file())
    }

    fn command(&self, tree: &Worktree, job: &serde_json::Value) -> Result<Command> {
        let [script, wishes] =
            ["init.gradle", "gradle-job.json"].map(|name| tree.scratch().join(name));
        toolchain::write(&script, include_str!("init.gradle"))?;
        toolchain::write(&wishes, &job.to_string())?;
        let inherited = std::env::var("JAVA_TOOL_OPTIONS").unwrap_or_default();
        let temporary = tree.scratch().join("tmp");
        Ok((tree
            .command(&self.program)
            .cwd(tree.root().join(&self.root)))
        .env("TW_LOOP_JOB", wishes)
        .env(
            "JAVA_TOOL_OPTIONS",
            format!("{QUICK_START} \"-Djava.io.tmpdir={temporary}\" {inherited}"),
        )
        .args(["--init-script", script.as_str(), "--console=plain"])
        // A daemon would outlive its sandbox, and a cached result is no run.
        .args([
            "--no-daemon",
            "--no-watch-fs",
            "--no-build-cache",
            "--no-configuration-cache",
        ]))
    }

    fn online(&self, tree: &Worktree, job: &serde_json::Value) -> Result<Command> {
        let home = user_home()?;
        std::fs::create_dir_all(&home).cannot(format_args!("create {home}"))?;
        let command = self.command(tree, job)?.with_network();
        Ok(command.writable(&home).env("GRADLE_USER_HOME", home))
    }
}

fn task(module: &str, name: &str) -> String {
    format!("{}:{name}", module.trim_end_matches(':'))
}

fn user_home() -> Result<Utf8PathBuf> {
    let usual = || std::env::var("HOME").map(|home| home + "/.gradle");
    let home = std::env::var("GRADLE_USER_HOME").or_else(|_| usual());
    let unknown = |_| Error::unmeasurable("Gradle has no home").hint("set GRADLE_USER_HOME");
    home.map(Utf8PathBuf::from).map_err(unknown)
}
