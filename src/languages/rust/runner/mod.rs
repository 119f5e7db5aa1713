//! `cargo test`, with one package for each Cargo workspace.

mod arguments;
mod build;
mod cargo;
mod doctests;
mod failure;
mod home;
mod layout;
mod libtest;
mod llvm;
mod run;
#[cfg(test)]
mod tests;

use camino::Utf8Path;

use crate::error::{Error, Result};
use crate::journal::RepoPath;
use crate::paths::folder_of;
use crate::runner::toolchain;
use crate::runner::{Description, Package, Run, RunRequest, Runner, TestHome, Tool};
use crate::settings::Settings;
use crate::workspace::{Command, Worktree};
use arguments::Arguments;
use cargo::Cargo;
use llvm::{Llvm, Rustc};

const INSTALL: &str = "install Rust with rustup, or with `conda install -c conda-forge rust`";

pub fn detect(tree: &Worktree, settings: &Settings) -> Result<Vec<Package>> {
    let arguments = Arguments::read(&settings.cargo_test_args)?;
    let package = |root: RepoPath| Package {
        root: root.clone(),
        runner: Box::new(CargoTest {
            root,
            arguments: arguments.clone(),
            no_install: settings.no_install,
            prepared: None,
        }),
    };
    Ok(cargo::workspace_roots(tree)?
        .into_iter()
        .map(package)
        .collect())
}

struct CargoTest {
    root: RepoPath,
    arguments: Arguments,
    no_install: bool,
    prepared: Option<Prepared>,
}

struct Prepared {
    cargo: Cargo,
    llvm: Llvm,
    doctests: doctests::Memory,
}

impl CargoTest {
    /// A trusted tool, started where rustup sees the project's choice of toolchain.
    fn tool(&self, tree: &Worktree, name: &str) -> Command {
        Command::new(name).cwd(tree.root().join(&self.root))
    }
}

impl Runner for CargoTest {
    fn describe(&self) -> Description {
        Description {
            runner: "cargo test".into(),
            coverage: "llvm-cov".into(),
            evidence: self.root.join("Cargo.toml").into(),
            command: self.arguments.command(),
        }
    }

    fn tools(&self, tree: &Worktree) -> Vec<Tool> {
        let version = self.tool(tree, "cargo").arg("--version");
        let rustc = Rustc::ask(self.tool(tree, "rustc")).ok();
        let cargo = toolchain::required("cargo", version, INSTALL);
        [cargo]
            .into_iter()
            .chain(rustc.as_ref().map(Llvm::tool))
            .collect()
    }

    fn prepare(&mut self, tree: &Worktree) -> Result<Vec<String>> {
        let rustc = Rustc::ask(self.tool(tree, "rustc"))?;
        let mut notes = vec![];
        let llvm = match Llvm::find(&rustc) {
            Some(llvm) => llvm,
            None => {
                let llvm = Llvm::fetch(&rustc, self.no_install)?;
                notes.push("installed LLVM's coverage tools into tw-loop's cache".to_owned());
                llvm
            }
        };
        self.prepared = Some(Prepared {
            cargo: Cargo::prepare(tree, &self.root, &self.arguments, &rustc)?,
            llvm,
            doctests: doctests::Memory::default(),
        });
        Ok(notes)
    }

    fn run(&self, tree: &Worktree, request: &RunRequest) -> Result<Run> {
        let prepared = self.prepared.as_ref();
        let prepared = prepared.ok_or_else(|| Error::unmeasurable("cargo is not prepared"))?;
        run::run(prepared, tree, request)
    }

    fn test_home(
        &self,
        tree: &Worktree,
        source: &Utf8Path,
        topic: Option<&str>,
    ) -> Result<TestHome> {
        match &self.prepared {
            Some(prepared) => home::of(tree, &prepared.cargo.targets, source, topic),
            None => home::of(
                tree,
                &cargo::metadata(tree, &self.root, &self.arguments)?.targets,
                source,
                topic,
            ),
        }
    }

    fn format(&self, tree: &Worktree, path: &Utf8Path, text: &str) -> Result<Option<String>> {
        let targets = (self.prepared.iter()).flat_map(|prepared| &prepared.cargo.targets);
        let owners = targets.filter(|target| path.starts_with(&target.package_root));
        let owner = owners.max_by_key(|target| target.package_root.as_str().len());
        let edition = owner.map_or("2021", |target| target.edition.as_str());
        // On standard input rustfmt follows no `mod`, and looks for its settings from where it starts.
        let mut folders = folder_of(path).ancestors().map(|dir| tree.root().join(dir));
        let folder = folders.find(|dir| dir.is_dir()).unwrap_or_default();
        let rustfmt = Command::new("rustfmt").cwd(folder);
        toolchain::filtered(rustfmt.args(["--edition", edition]), text)
    }
}
