//! Finds the project's own Python, and asks it what it has.

use std::collections::BTreeMap;
use std::time::Duration;

use camino::{Utf8Path, Utf8PathBuf};
use serde::Deserialize;

use crate::error::{Error, Result};
use crate::workspace::{Command, Worktree};

const OLDEST: [u32; 3] = [3, 8, 0];
const ENVIRONMENT_NAMES: [&str; 5] = [".venv", "venv", "env", ".env", ".pixi/envs/default"];
const PROBE_LIMIT: Duration = Duration::from_secs(60);

/// Tools that keep a project's environment elsewhere: their file, and how to ask where.
const MANAGERS: [(&str, &str, &[&str]); 3] = [
    ("poetry.lock", "poetry", &["env", "info", "--path"]),
    ("Pipfile", "pipenv", &["--venv"]),
    ("pyproject.toml", "poetry", &["env", "info", "--path"]),
];

#[derive(Debug, Clone, Deserialize)]
pub struct Interpreter {
    /// The real program, where a shim led to it.
    pub executable: Utf8PathBuf,
    pub version: [u32; 3],
    /// Compiled extensions made for one interpreter suit all with the same value.
    pub abi: String,
    pub path: Vec<Utf8PathBuf>,
    /// Where an editable install's finder looks for each top-level name.
    pub mapped: BTreeMap<String, Utf8PathBuf>,
    /// The versions of the tools that it has.
    pub tools: BTreeMap<String, String>,
}

impl Interpreter {
    pub fn find(tree: &Worktree, package: &Utf8Path, drivers: &Utf8Path) -> Result<Self> {
        let checkout = tree.repo().root.join(package);
        let checkout = checkout
            .ancestors()
            .find(|dir| dir.is_dir())
            .unwrap_or(&checkout);
        let program = locate(tree, package, checkout).ok_or_else(|| {
            Error::unmeasurable("no Python interpreter was found")
                .hint("install Python 3, or activate the project's virtual environment")
        })?;
        // What setup_command made is project code. A version manager's shim needs the checkout.
        let command = match program.starts_with(tree.root()) {
            true => tree.command(&program),
            false => Command::new(&program).cwd(checkout),
        };
        let probe = command.arg("-B").arg(drivers.join("tw_loop_probe.py"));
        let output = probe.timeout(PROBE_LIMIT).run()?;
        let answer = output.stdout.lines().last().unwrap_or_default();
        let found: Self = serde_json::from_str(answer).map_err(|_| {
            Error::unmeasurable(format!("{program} does not run: {}", output.excerpt()))
                .hint("make the project's virtual environment again, with Python 3.8 or later")
        })?;
        if found.version < OLDEST {
            let message = format!("{program} is Python {}, which is too old", found.version());
            return Err(Error::unmeasurable(message).hint("use Python 3.8 or later"));
        }
        for place in found.path.iter().chain(found.mapped.values()) {
            tree.reveal(place);
        }
        Ok(found)
    }

    pub fn version(&self) -> String {
        self.version.map(|part| part.to_string()).join(".")
    }

    pub fn has(&self, tool: &str) -> bool {
        self.tools.contains_key(tool)
    }

    /// Where its environment keeps programs.
    pub fn bin(&self) -> &Utf8Path {
        self.executable.parent().unwrap_or(&self.executable)
    }
}

fn locate(tree: &Worktree, package: &Utf8Path, checkout: &Utf8Path) -> Option<Utf8PathBuf> {
    let python_of = |environment: Utf8PathBuf| {
        Some(environment.join("bin/python")).filter(|python| python.is_file())
    };
    let below = |root: &Utf8Path| {
        let folders = package.ancestors().map(|folder| root.join(folder));
        folders
            .flat_map(|folder| ENVIRONMENT_NAMES.map(|name| folder.join(name)))
            .find_map(python_of)
    };
    let named_by = |variable| {
        python_of(
            checkout.join(
                std::env::var(variable)
                    .ok()
                    .filter(|path| !path.is_empty())?,
            ),
        )
    };
    let on_path = |name| Utf8PathBuf::try_from(which::which(name).ok()?).ok();
    below(tree.root())
        .or_else(|| named_by("VIRTUAL_ENV"))
        .or_else(|| named_by("UV_PROJECT_ENVIRONMENT"))
        .or_else(|| below(&tree.repo().root))
        .or_else(|| python_of(managed_environment(checkout)?))
        .or_else(|| named_by("CONDA_PREFIX"))
        .or_else(|| on_path("python3"))
        .or_else(|| on_path("python"))
}

fn managed_environment(checkout: &Utf8Path) -> Option<Utf8PathBuf> {
    let (_, manager, question) = MANAGERS.iter().find(|(file, manager, _)| {
        let text = std::fs::read_to_string(checkout.join(file));
        text.is_ok_and(|text| {
            *file != "pyproject.toml" || text.contains(&format!("[tool.{manager}"))
        })
    })?;
    let ask = Command::new(manager).args(*question).cwd(checkout);
    let output = ask.timeout(PROBE_LIMIT).run().ok()?;
    output.success().then(|| output.stdout.trim().into())
}
