//! Maven and Gradle, with one package for each build. JaCoCo measures, with no edit to the build.

mod build;
mod direct;
mod gradle;
mod home;
mod jacoco;
mod maven;
mod pom;
mod probe;
mod results;
mod sources;
#[cfg(test)]
mod tests;

use camino::Utf8Path;
use parking_lot::Mutex;

use crate::error::{Error, Result};
use crate::journal::RepoPath;
use crate::runner::toolchain::{self, Deadline};
use crate::runner::{
    Description, Package, Problem, Run, RunRequest, Runner, Status, TestHome, Tool,
};
use crate::settings::Settings;
use crate::workspace::{Command, Worktree};
use build::{BuildTool, JavaModule, Job};
use direct::Direct;
use jacoco::Jacoco;
use sources::Sources;

const INSTALL_JDK: &str = "install a JDK, as with `conda install -c conda-forge openjdk`";

pub fn detect(tree: &Worktree, settings: &Settings) -> Result<Vec<Package>> {
    let mut builds: Vec<Box<dyn BuildTool>> = vec![];
    for maven in maven::find(tree)? {
        builds.push(Box::new(maven));
    }
    for gradle in gradle::find(tree) {
        // Where a project keeps both builds, Maven starts sooner.
        if !builds
            .iter()
            .any(|other| gradle.root().starts_with(other.root()))
        {
            builds.push(Box::new(gradle));
        }
    }
    let package = |build: Box<dyn BuildTool>| Package {
        root: build.root().to_owned(),
        runner: Box::new(JavaTests {
            build,
            no_install: settings.no_install,
            prepared: None,
        }),
    };
    Ok(builds.into_iter().map(package).collect())
}

struct JavaTests {
    build: Box<dyn BuildTool>,
    no_install: bool,
    prepared: Option<Prepared>,
}

struct Prepared {
    modules: Vec<JavaModule>,
    jacoco: Jacoco,
    /// `None` once a direct launch has disagreed with the build tool.
    direct: Mutex<Option<Direct>>,
}

impl Runner for JavaTests {
    fn describe(&self) -> Description {
        self.build.describe()
    }

    fn tools(&self, tree: &Worktree) -> Vec<Tool> {
        let javac = Command::new(build::jdk_tool(None, "javac")).arg("-version");
        let jdk = toolchain::required("javac", javac, INSTALL_JDK);
        vec![jdk, self.build.tool(tree), Jacoco::tool()]
    }

    fn prepare(&mut self, tree: &Worktree) -> Result<Vec<String>> {
        let modules = self.build.prepare(tree)?;
        let fetched = !Jacoco::is_installed() && !self.no_install;
        let jacoco = Jacoco::prepare(tree, self.build.as_ref(), self.no_install)?;
        let direct = Direct::prepare(tree, self.build.as_ref(), &modules, self.no_install)?;
        let direct = Mutex::new(Some(direct));
        self.prepared = Some(Prepared {
            modules,
            jacoco,
            direct,
        });
        Ok(Vec::from_iter(fetched.then(|| {
            "installed JaCoCo into tw-loop's cache".to_owned()
        })))
    }

    fn run(&self, tree: &Worktree, request: &RunRequest) -> Result<Run> {
        let prepared = self.prepared.as_ref();
        let prepared = prepared.ok_or_else(|| Error::unmeasurable("Java is not prepared"))?;
        let elapsed = Deadline::after(request.timeout);
        let sources = Sources::scan(tree, &prepared.modules)?;
        let job = || Job::new(tree, request, &prepared.modules, &sources, &prepared.jacoco);

        let mut direct = prepared.direct.lock();
        let quick = match direct.as_mut() {
            Some(direct) => direct.run(&job()?)?,
            None => None,
        };
        // A direct launch lacks the build's own options, so a test that fails on its
        // first, measured run is run again by the build.
        let stands = |run: &Run| {
            is_green(run)
                || run.problems == [Problem::TimedOut]
                || request.warm && !request.coverage && !run.results.is_empty()
        };
        let mut run = match quick {
            Some(run) if stands(&run) || matches!(run.problems[..], [Problem::Build { .. }]) => run,
            quick => {
                let run = self.build.run(&job()?)?;
                if quick.is_some() && is_green(&run) {
                    *direct = None;
                }
                run
            }
        };
        run.elapsed = elapsed.elapsed();
        Ok(run)
    }

    fn test_home(
        &self,
        tree: &Worktree,
        source: &Utf8Path,
        topic: Option<&str>,
    ) -> Result<TestHome> {
        match &self.prepared {
            Some(prepared) => home::of(tree, &prepared.modules, source, topic),
            None => home::of(tree, &self.build.declared_modules(tree)?, source, topic),
        }
    }

    fn format(&self, tree: &Worktree, path: &Utf8Path, text: &str) -> Result<Option<String>> {
        let build = home::build_files(tree, path)?
            .to_lowercase()
            .replace('-', "");
        let chosen = ["googlejavaformat", "fmtmavenplugin"]
            .iter()
            .any(|name| build.contains(name));
        if !chosen {
            return Ok(None);
        }
        let style = build.contains("aosp").then_some("--aosp");
        toolchain::filtered(
            Command::new("google-java-format").args(style).arg("-"),
            text,
        )
    }
}

fn is_green(run: &Run) -> bool {
    let mut statuses = run.results.iter().map(|result| result.status);
    run.problems.is_empty()
        && statuses.clone().any(|status| status == Status::Passed)
        && statuses.all(|status| matches!(status, Status::Passed | Status::Skipped))
}

/// Whether a build in `folder` only supports another, as Java projects lay those out, or has no Java to test.
fn is_beside_the_point(tree: &Worktree, folder: &Utf8Path) -> bool {
    let is_data = |part| matches!(part, "resources" | "it" | "buildSrc" | "android");
    let is_java = |file: &RepoPath| file.extension() == Some("java") && file.starts_with(folder);
    folder.iter().any(is_data) || !tree.files().iter().any(is_java)
}
