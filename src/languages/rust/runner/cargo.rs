//! Cargo's workspaces and targets, and `cargo` set up to build them with no network.

use std::collections::BTreeSet;
use std::os::unix::fs::PermissionsExt;

use camino::{Utf8Path, Utf8PathBuf};
use cargo_metadata::{Edition, MetadataCommand, TargetKind};

use super::arguments::Arguments;
use super::llvm::Rustc;
use crate::error::{Context, Result};
use crate::journal::RepoPath;
use crate::paths::{folder_of, normalise};
use crate::runner::toolchain::{self, locate};
use crate::workspace::{Command, Worktree};

const CHECK: &str = "check that `cargo test` works in a fresh clone";

/// The folders of workspaces, and of crates that belong to none.
pub fn workspace_roots(tree: &Worktree) -> Result<Vec<RepoPath>> {
    let is_manifest = |path: &&RepoPath| path.file_name() == Some("Cargo.toml");
    let (mut workspaces, mut crates) = (vec![], vec![]);
    for path in tree.files().iter().filter(is_manifest) {
        let text = tree.read(path)?.unwrap_or_default();
        // Cargo explains a manifest that does not parse, once it is asked to build it.
        let manifest = text.parse::<toml::Table>().unwrap_or_default();
        let root = folder_of(path).to_owned();
        let Some(workspace) = manifest.get("workspace") else {
            let names_one =
                (manifest.get("package")).is_some_and(|it| it.get("workspace").is_some());
            crates.extend((!names_one).then_some(root));
            continue;
        };
        let excluded = workspace.get("exclude").and_then(|list| list.as_array());
        let excluded = (excluded.into_iter().flatten())
            .filter_map(|entry| normalise(&root.join(entry.as_str()?)))
            .collect::<Vec<_>>();
        workspaces.push((root, excluded));
    }
    crates.retain(|root| {
        !workspaces.iter().any(|(above, excluded)| {
            root.starts_with(above) && !excluded.iter().any(|folder| root.starts_with(folder))
        })
    });
    let roots = workspaces.into_iter().map(|(root, _)| root).chain(crates);
    Ok(roots.collect::<BTreeSet<_>>().into_iter().collect())
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Kind {
    Lib,
    Bin,
    Test,
    Example,
    Bench,
}

/// One crate that Cargo builds.
#[derive(Debug, Clone)]
pub struct Target {
    /// With its version, since a crate may depend on an older release of itself.
    pub package: String,
    pub package_root: RepoPath,
    pub kind: Kind,
    pub name: String,
    /// The crate's root file.
    pub file: RepoPath,
    pub edition: Edition,
    /// `cargo test` runs its tests.
    pub tested: bool,
    pub has_doctests: bool,
    /// Turn on those of the suite's features that are this package's.
    feature_flags: Vec<String>,
}

impl Target {
    /// The flags that make `cargo test` build only this.
    pub fn flags(&self) -> Vec<String> {
        let which = match self.kind {
            Kind::Lib => "--lib".to_owned(),
            Kind::Bin => format!("--bin={}", self.name),
            Kind::Test => format!("--test={}", self.name),
            Kind::Example => format!("--example={}", self.name),
            Kind::Bench => format!("--bench={}", self.name),
        };
        [self.package_flags(), vec![which]].concat()
    }

    pub fn package_flags(&self) -> Vec<String> {
        let package = format!("--package={}", self.package);
        [vec![package], self.feature_flags.clone()].concat()
    }

    pub fn is_source(&self) -> bool {
        matches!(self.kind, Kind::Lib | Kind::Bin)
    }
}

pub struct Metadata {
    /// Libraries first, since a file that a binary shares is tested there.
    pub targets: Vec<Target>,
    /// The flags that choose the suite's packages and features.
    pub suite: Vec<String>,
}

pub fn metadata(tree: &Worktree, root: &Utf8Path, arguments: &Arguments) -> Result<Metadata> {
    let cargo = Command::new("cargo").cwd(tree.root().join(root));
    let ask = cargo.args(["metadata", "--no-deps", "--offline", "--format-version=1"]);
    let answer = toolchain::fetch(ask, "read the Cargo workspace", CHECK)?;
    let raw = MetadataCommand::parse(answer).cannot("read `cargo metadata`")?;
    let mut targets = vec![];
    let members = BTreeSet::from_iter(raw.packages.iter().map(|it| it.name.to_string()));
    for package in raw.packages {
        // With one package chosen, Cargo refuses the features of the others.
        let feature_flags = arguments.feature_flags(|feature| match feature.split_once('/') {
            Some((owner, _)) => owner == package.name.as_str() || !members.contains(owner),
            None => package.features.contains_key(feature),
        });
        let target = |raw: cargo_metadata::Target| {
            let kind = match raw.kind.first()? {
                TargetKind::CustomBuild => return None,
                TargetKind::Bin => Kind::Bin,
                TargetKind::Test => Kind::Test,
                TargetKind::Example => Kind::Example,
                TargetKind::Bench => Kind::Bench,
                _ => Kind::Lib,
            };
            Some(Target {
                package: format!("{}@{}", package.name, package.version),
                package_root: locate(tree, root, folder_of(&package.manifest_path).as_str())?,
                kind,
                name: raw.name,
                file: locate(tree, root, raw.src_path.as_str())?,
                edition: raw.edition,
                tested: raw.test,
                has_doctests: raw.doctest,
                feature_flags: feature_flags.clone(),
            })
        };
        targets.extend(package.targets.into_iter().filter_map(target));
    }
    targets.iter_mut().for_each(|it| arguments.narrow(it));
    targets.sort_by_key(|target| target.kind);
    // `default-members` usually leaves out what does not build everywhere.
    let manifest = tree.read(&root.join("Cargo.toml"))?.unwrap_or_default();
    let manifest = manifest.parse::<toml::Table>().unwrap_or_default();
    let chosen = (manifest.get("workspace")).and_then(|it| it.get("default-members"));
    let mut suite = arguments.package_flags(chosen.is_some());
    suite.extend(arguments.feature_flags(|_| true));
    Ok(Metadata { targets, suite })
}

pub struct Cargo {
    pub root: RepoPath,
    pub targets: Vec<Target>,
    pub suite: Vec<String>,
    pub arguments: Arguments,
    /// Sends each test binary through `record.sh`.
    pub recording: String,
    env: Vec<(String, String)>,
}

impl Cargo {
    pub fn prepare(
        tree: &Worktree,
        root: &Utf8Path,
        arguments: &Arguments,
        rustc: &Rustc,
    ) -> Result<Self> {
        let Metadata { targets, suite } = metadata(tree, root, arguments)?;
        // Fetching builds nothing, so it may have the network and the user's registry tokens.
        let cargo = Command::new("cargo").cwd(tree.root().join(root));
        let fetch = || cargo.clone().args(["fetch", "--target", &rustc.host]);
        if !fetch().arg("--offline").run()?.success() {
            toolchain::fetch(fetch(), "fetch the crates that the project needs", CHECK)?;
        }

        let cache = tree.build_cache("cargo")?;
        let wrapper = script(&cache, "instrument.sh", include_str!("instrument.sh"))?;
        let recorder = script(&cache, "record.sh", include_str!("record.sh"))?;
        // In a file, since the variable for this would split a path at its spaces.
        let config = cache.join("record.toml");
        let (host, recorder) = (&rustc.host, toml::Value::from(recorder.as_str()));
        toolchain::write(&config, &format!("target.'{host}'.runner = [{recorder}]"))?;
        let target_dir = cache.join(root).join("target");
        let env = [
            // Never the user's, or their next `cargo test` would run a mutant.
            ("CARGO_TARGET_DIR", target_dir.as_str()),
            ("CARGO_BUILD_BUILD_DIR", target_dir.as_str()),
            ("CARGO_NET_OFFLINE", "true"),
            ("CARGO_TERM_COLOR", "never"),
            ("CARGO_PROFILE_DEV_DEBUG", "line-tables-only"),
            ("CARGO_PROFILE_TEST_DEBUG", "line-tables-only"),
            // A compiler cache's server lies outside the sandbox. An empty name would also turn it
            // off, but then Cargo probes rustc anew on every run.
            ("RUSTC_WRAPPER", "env"),
            ("RUSTC_WORKSPACE_WRAPPER", wrapper.as_str()),
            // A trace shows where a panic began.
            ("RUST_BACKTRACE", "1"),
            // No traces inside the errors that a test may compare.
            ("RUST_LIB_BACKTRACE", "0"),
            ("INSTA_UPDATE", "no"),
        ];
        Ok(Self {
            root: root.to_owned(),
            targets,
            suite,
            arguments: arguments.clone(),
            recording: format!("--config={config}"),
            env: env.map(|(name, value)| (name.into(), value.into())).into(),
        })
    }

    /// `cargo test`, sandboxed. What the tests print and count goes to the folder `records`.
    pub fn test(&self, tree: &Worktree, records: &Utf8Path) -> Command {
        let cargo = tree.command("cargo").cwd(tree.root().join(&self.root));
        (cargo.arg("test").envs(self.env.iter().cloned()))
            .env("TW_LOOP_RECORDS", records)
            // Build scripts and macros are instrumented too, and would litter the tree.
            .env("LLVM_PROFILE_FILE", records.join("build/%m.profraw"))
    }
}

/// Leaves an unchanged script alone, so that Cargo has no reason to build again.
fn script(folder: &Utf8Path, name: &str, text: &str) -> Result<Utf8PathBuf> {
    let path = folder.join(name);
    if toolchain::read_lossy(&path) != text {
        toolchain::write(&path, text)?;
    }
    let executable = std::fs::Permissions::from_mode(0o755);
    std::fs::set_permissions(&path, executable).cannot(format_args!("write {path}"))?;
    Ok(path)
}
