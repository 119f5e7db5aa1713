//! coverage.py for an interpreter that has none, fetched into tw-loop's cache.

use std::time::Duration;

use camino::{Utf8Path, Utf8PathBuf};

use super::interpreter::Interpreter;
use crate::error::{Error, Result};
use crate::workspace::{Command, Worktree, fill_once};

const REQUIREMENT: &str = "coverage[toml]>=7,<8";
/// Older reports list no branches.
const OLDEST_USABLE: (u32, u32) = (6, 5);
const LIMIT: Duration = Duration::from_secs(600);

/// Runs the pip that the standard library carries, for environments made without one.
const BUNDLED_PIP: &str = "import ensurepip, glob, runpy, sys; \
    sys.path[:0] = glob.glob(ensurepip.__path__[0] + '/_bundled/pip-*.whl'); \
    runpy.run_module('pip', run_name='__main__')";

pub fn has_own_coverage(python: &Interpreter) -> bool {
    python.tools.get("coverage").is_some_and(|version| {
        let mut parts = version.split('.').map(|part| part.parse().unwrap_or(0));
        (parts.next().unwrap_or(0), parts.next().unwrap_or(0)) >= OLDEST_USABLE
    })
}

pub fn cached_coverage(tree: &Worktree, python: &Interpreter) -> Utf8PathBuf {
    tree.cache().join(format!("python/coverage-{}", python.abi))
}

/// The command by which the user would add `package` to their own environment.
pub fn advice(tree: &Worktree, root: &Utf8Path, python: &Interpreter, package: &str) -> String {
    let has = |file| {
        root.ancestors()
            .any(|dir| tree.root().join(dir).join(file).exists())
    };
    if has("uv.lock") {
        format!("uv add --dev {package}")
    } else if has("poetry.lock") {
        format!("poetry add --group dev {package}")
    } else {
        format!(
            "{} -m pip install {package}",
            shell_words::quote(python.executable.as_str())
        )
    }
}

pub fn fetch_coverage(python: &Interpreter, folder: &Utf8Path) -> Result<()> {
    let executable = python.executable.as_str();
    let installers = [
        Command::new(executable).args(["-B", "-m", "pip", "install"]),
        Command::new("uv").args(["pip", "install", "--python", executable]),
        Command::new(executable).args(["-B", "-c", BUNDLED_PIP, "install"]),
        Command::new("pip3").args(["--python", executable, "install"]),
    ];
    fill_once(folder, |draft| {
        let mut complaint = "neither pip nor uv was found".to_owned();
        for installer in installers {
            let install = installer
                .args(["--quiet", "--target", draft.as_str(), REQUIREMENT])
                .envs([
                    ("PIP_REQUIRE_VIRTUALENV", "0"),
                    ("PIP_USER", "0"),
                    ("PIP_NO_INPUT", "1"),
                ])
                .cwd(draft);
            match install.timeout(LIMIT).run() {
                Ok(output) if output.success() => return Ok(()),
                Ok(output) if !output.stderr.contains("No module named") => {
                    complaint = output.excerpt();
                    break;
                }
                _ => crate::workspace::interrupt::check()?,
            }
        }
        Err(Error::unmeasurable(format!(
            "cannot fetch coverage.py: {complaint}"
        )))
    })
}
