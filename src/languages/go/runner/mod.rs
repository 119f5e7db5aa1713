//! `go test`, with one package for each module.

mod events;
mod failure;
mod modules;
mod run;
mod setup;
#[cfg(test)]
mod tests;

use camino::Utf8Path;

use crate::error::{Error, Result};
use crate::paths::folder_of;
use crate::pattern::pattern;
use crate::runner::lint::{Check, Complaint};
use crate::runner::toolchain;
use crate::runner::{Checks, Framework};
use crate::runner::{Description, Package, Run, RunRequest, Runner, TestHome, Tool};
use crate::settings::Settings;
use crate::workspace::{Command, Worktree};
use modules::GoModule;
pub use modules::package_name;
use setup::Go;

const INSTALL: &str = "install Go 1.20 or later, as with `conda install -c conda-forge go`";

pub fn detect(tree: &Worktree, _settings: &Settings) -> Result<Vec<Package>> {
    let package = |module: GoModule| Package {
        root: module.root.clone(),
        runner: Box::new(GoTest { module, go: None }),
    };
    Ok(modules::find(tree)?.into_iter().map(package).collect())
}

struct GoTest {
    module: GoModule,
    go: Option<Go>,
}

impl Runner for GoTest {
    fn describe(&self) -> Description {
        Description {
            runner: "go test".into(),
            coverage: "Go cover profile".into(),
            evidence: self.module.root.join("go.mod").into(),
            command: "go test ./...".into(),
        }
    }

    fn tools(&self, _tree: &Worktree) -> Vec<Tool> {
        let version = Command::new("go").arg("version");
        vec![toolchain::required("go", version, INSTALL)]
    }

    fn prepare(&mut self, tree: &Worktree) -> Result<Vec<String>> {
        self.go = Some(Go::prepare(tree, &self.module)?);
        Ok(vec![])
    }

    fn run(&self, tree: &Worktree, request: &RunRequest) -> Result<Run> {
        let go = (self.go.as_ref()).ok_or_else(|| Error::unmeasurable("go is not prepared"))?;
        run::run(go, &self.module, tree, request)
    }

    fn environment(&self, tree: &Worktree) -> Option<Command> {
        Some(self.go.as_ref()?.command(tree, &self.module))
    }

    fn test_home(
        &self,
        tree: &Worktree,
        source: &Utf8Path,
        topic: Option<&str>,
    ) -> Result<TestHome> {
        let stem = source.file_stem().unwrap_or_default();
        let path = source.with_file_name(modules::test_file_name(stem, topic));
        let source_text = tree.read(source)?.unwrap_or_default();
        let existing = tree.read(&path)?.unwrap_or_default();
        let own = modules::package_name(&source_text).unwrap_or("main");
        let package = modules::package_name(&existing).unwrap_or(own);
        let import_path = self.module.import_path(folder_of(source));

        let constraint = modules::build_constraint(&source_text);
        let constraint = constraint.map_or(String::new(), |line| format!("{line}\n\n"));
        let imports = if package == own {
            "\"testing\"".to_owned()
        } else {
            format!("(\n\t\"testing\"\n\n\t\"{import_path}\"\n)")
        };
        let framework = if existing.contains("github.com/stretchr/testify/") {
            "Go's testing package with testify"
        } else {
            "Go's testing package"
        };
        Ok(TestHome {
            path,
            framework: Framework::new(framework, Checks::Native),
            module: import_path,
            header: format!("{constraint}package {package}\n\nimport {imports}\n"),
            companions: vec![],
        })
    }

    fn complaints(&self, tree: &Worktree, path: &Utf8Path) -> Result<Vec<Complaint>> {
        let Some(go) = &self.go else {
            return Ok(Vec::new());
        };
        let folder = &self.module.root;
        let package = folder_of(path)
            .strip_prefix(folder)
            .unwrap_or(folder_of(path));
        let check = Check {
            tool: "go vet",
            command: (go.command(tree, &self.module)).args(["vet", &format!("./{package}")]),
            folder,
            form: &pattern(r"(?m)^(?<file>\S+\.go):(?<line>\d+):\d+: (?<message>.+)$"),
        };
        check.complaints(tree, path)
    }

    fn format(&self, _tree: &Worktree, _path: &Utf8Path, text: &str) -> Result<Option<String>> {
        let gofmt = (self.go.as_ref()).map_or_else(|| Command::new("gofmt"), Go::gofmt);
        toolchain::filtered(gofmt, text)
    }
}
