//! JaCoCo's agent and its command line, kept in tw-loop's cache.

use std::collections::BTreeSet;

use camino::{Utf8Path, Utf8PathBuf};
use itertools::Itertools;

use super::build::{BuildTool, Job, QUICK_START, jdk_tool};
use super::sources::Sources;
use crate::coverage::{self, Coverage, Origin};
use crate::error::{Error, Result};
use crate::runner::Tool;
use crate::runner::toolchain;
use crate::workspace::{Command, Worktree};

/// Reads the class files of Java 25 and earlier.
const VERSION: &str = "0.8.15";
const COUNTS: &str = "jacoco.exec";
const INSTALL: &str = "run `tw-loop coverage` once without `no_install`";

pub struct Jacoco {
    folder: Utf8PathBuf,
}

fn cache_name() -> String {
    format!("jacoco-{VERSION}")
}

impl Jacoco {
    pub fn is_installed() -> bool {
        toolchain::installed_at(&cache_name()).is_ok_and(|folder| toolchain::is_installed(&folder))
    }

    pub fn tool() -> Tool {
        Tool {
            name: "JaCoCo".to_owned(),
            found: Self::is_installed().then(|| VERSION.to_owned()),
            install: "tw-loop coverage".to_owned(),
            fetchable: true,
        }
    }

    pub fn prepare(tree: &Worktree, build: &dyn BuildTool, no_install: bool) -> Result<Self> {
        if no_install && !Self::is_installed() {
            return Err(Error::unmeasurable("JaCoCo is not in tw-loop's cache").hint(INSTALL));
        }
        let jars = [("agent", "runtime"), ("cli", "nodeps")].map(|(name, classifier)| {
            format!("org.jacoco:org.jacoco.{name}:{VERSION}:{classifier}")
        });
        let folder = toolchain::install(&cache_name(), |folder| build.fetch(tree, &jars, folder))?;
        Ok(Self { folder })
    }

    /// The JVM option that counts what runs of the project's own classes, into `folder`.
    pub fn agent(&self, folder: &Utf8Path, sources: &Sources) -> String {
        let main = sources.files.values().filter(|file| !file.is_test);
        let prefixes: BTreeSet<String> = main
            .map(|file| {
                if file.package.is_empty() {
                    file.class.clone()
                } else {
                    file.qualify("")
                }
            })
            .collect();
        let outermost = (prefixes.into_iter()).coalesce(|outer, next| {
            if next.starts_with(&outer) {
                Ok(outer)
            } else {
                Err((outer, next))
            }
        });
        let includes = outermost.map(|prefix| prefix + "*").join(":");
        let agent = self
            .folder
            .join(format!("org.jacoco.agent-{VERSION}-runtime.jar"));
        format!(
            "-javaagent:{agent}=destfile={},includes={includes}",
            folder.join(COUNTS)
        )
    }

    /// One report for each module, since two modules may hold classes of the same name.
    pub fn report(&self, job: &Job, classes: &[(usize, &Utf8Path)]) -> Result<Coverage> {
        let mut coverage = Coverage::default();
        let counts = Some(job.folder.join(COUNTS)).filter(|file| file.is_file());
        for &(index, classes) in classes {
            let files = job.sources.files.iter();
            let files = files.filter(|(_, file)| file.module == index && !file.is_test);
            let files = files.map(|(path, _)| path.clone()).collect_vec();
            let Some(module) = job
                .modules
                .get(index)
                .filter(|_| !files.is_empty() && classes.is_dir())
            else {
                continue;
            };
            let report = job.folder.join(format!("jacoco-{index}.xml"));
            let cli = self
                .folder
                .join(format!("org.jacoco.cli-{VERSION}-nodeps.jar"));
            let command = Command::new(jdk_tool(module.java_home.as_deref(), "java"))
                .args([QUICK_START, "-jar", cli.as_str(), "report"])
                .args(&counts)
                .args(["--quiet", "--xml", report.as_str()])
                .args(class_folders(classes).flat_map(|path| ["--classfiles".into(), path]));
            let hint = "pass --coverage-command, to measure with the project's own tools";
            toolchain::fetch(command, "write JaCoCo's report", hint)?;
            let origin = Origin {
                files: &files,
                root: job.tree.root(),
                package: &module.root,
                not_before: None,
            };
            coverage.merge(&coverage::read_partial_report(&report, &origin)?);
        }
        Ok(coverage)
    }
}

/// JaCoCo refuses the second version of a class that a multi-release jar keeps under `META-INF`.
fn class_folders(classes: &Utf8Path) -> impl Iterator<Item = Utf8PathBuf> {
    let folders = match classes.join("META-INF/versions").is_dir() {
        true => toolchain::entries(classes),
        false => vec![classes.to_owned()],
    };
    folders
        .into_iter()
        .filter(|path| !path.ends_with("META-INF"))
}
