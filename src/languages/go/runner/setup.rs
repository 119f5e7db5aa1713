//! Fetches a module's dependencies, and sets `go` up to run with no network.

use std::collections::BTreeMap;

use camino::{Utf8Path, Utf8PathBuf};

use super::INSTALL;
use super::modules::GoModule;
use crate::error::{Context, Result};
use crate::runner::toolchain;
use crate::workspace::{Command, Worktree};

/// The user's settings that change what is built. A sandbox does not show `go` where they are kept.
const CARRIED_OVER: [&str; 5] = [
    "GOMODCACHE",
    "GOPATH",
    "GOFLAGS",
    "GOEXPERIMENT",
    "CGO_ENABLED",
];

const SAMPLE_TEST: &str = "package sample\nimport \"testing\"\nfunc TestNothing(*testing.T) {}\n";

pub struct Go {
    /// The toolchain that the module asks for, which need not be the one on the `PATH`.
    root: Utf8PathBuf,
    env: BTreeMap<String, String>,
}

impl Go {
    pub fn prepare(tree: &Worktree, module: &GoModule) -> Result<Self> {
        let work = if module.in_workspace { "" } else { "off" };
        let go = || (Command::new("go").cwd(tree.root().join(&module.root))).env("GOWORK", work);

        let ask = go().args([
            "env",
            "-json",
            "GOROOT",
            "GOVERSION",
            "GOPATH",
            "GOMODCACHE",
        ]);
        let answer = toolchain::fetch(ask.args(CARRIED_OVER), "run go", INSTALL)?;
        let mut env: BTreeMap<String, String> =
            serde_json::from_str(&answer).cannot("read the output of `go env`")?;
        let root: Utf8PathBuf = env.remove("GOROOT").unwrap_or_default().into();
        let version = env.remove("GOVERSION").unwrap_or_default();

        // Listing downloads just what the tests import, and runs none of it.
        let list = go().args(["list", "-e", "-deps", "-test", "-f", "", "./..."]);
        let action = format!("fetch the dependencies of {}", module.path);
        toolchain::fetch(list, &action, "check that `go test ./...` works")?;

        let cache = tree.build_cache("go")?;
        if toolchain::entries(&cache).is_empty() {
            seed(&cache, &version, Command::new(tool(&root, "go")))?;
        }
        let offline = [("GOPROXY", "off"), ("GOTOOLCHAIN", "local")];
        let places = [("GOCACHE", cache.as_str()), ("GOWORK", work)];
        let more = offline.into_iter().chain(places);
        env.extend(more.map(|(name, value)| (name.to_owned(), value.to_owned())));
        Ok(Self { root, env })
    }

    pub fn gofmt(&self) -> Command {
        Command::new(tool(&self.root, "gofmt"))
    }

    /// `go`, sandboxed, in the module's folder.
    pub fn command(&self, tree: &Worktree, module: &GoModule) -> Command {
        let go = tree.command(tool(&self.root, "go"));
        let go = go.cwd(tree.root().join(&module.root));
        (self.env.iter()).fold(go, |go, (name, value)| go.env(name, value))
    }
}

/// Some distributions keep the programs only on the `PATH`.
fn tool(root: &Utf8Path, name: &str) -> Utf8PathBuf {
    let bundled = root.join("bin").join(name);
    if bundled.is_file() {
        bundled
    } else {
        name.into()
    }
}

/// Compiling and vetting the standard library's share of a test takes many seconds. That is done
/// once for each toolchain and copied, since a cache that tests could write must not be shared.
fn seed(cache: &Utf8Path, version: &str, go: Command) -> Result<()> {
    let version = version.split(' ').next().unwrap_or_default();
    let shared = toolchain::install(&format!("std-{version}"), |folder| {
        let sample = folder.join("sample");
        toolchain::write(&sample.join("go.mod"), "module sample\n")?;
        toolchain::write(&sample.join("sample_test.go"), SAMPLE_TEST)?;
        let go = (go.cwd(sample).env("GOWORK", "off")).env("GOCACHE", folder.join("cache"));
        let go = go.args(["test", "-cover", "."]);
        toolchain::fetch(go, "build Go's standard library", INSTALL).map(drop)
    })?;
    toolchain::copy_folder(&shared.join("cache"), cache)
}
