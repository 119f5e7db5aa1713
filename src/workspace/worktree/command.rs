//! Commands that run project code: the sandbox's policy and the environment, from the settings.

use std::sync::Arc;

use camino::{Utf8Path, Utf8PathBuf};
use parking_lot::Mutex;

use super::Worktree;
use crate::error::Result;
use crate::settings::Settings;
use crate::workspace::sandbox::{Homes, Means, Policy, Service, Shield, View, secrets};
use crate::workspace::{Command, Repo};

/// Caches that tools would keep in the home folder, which is emptied between runs.
const MOVED_CACHES: [(&str, &str); 3] = [
    ("GOCACHE", "go-build"),
    ("UV_CACHE_DIR", "uv"),
    ("MPLCONFIGDIR", "matplotlib"),
];

pub fn policy(
    repo: &Repo,
    cache: &Utf8Path,
    slot: &Utf8Path,
    settings: &Settings,
) -> Result<Policy> {
    let empty_file = slot.join("stand-ins/empty");
    let homes = Homes::new(&slot.join("scratch"), settings);
    let visible = vec![repo.root.clone(), repo.git_dir.clone(), cache.to_owned()];
    let mut view = View::new(repo, &homes, &visible)?;
    // Those of other repositories hold their code, and copies of their ignored files.
    view.narrow(slot.parent().unwrap_or(slot), slot);
    // It may be a link to a folder that several caches share.
    view.reveal(&cache.join("tools"));
    Ok(Policy {
        means: Means::choose(settings.sandbox)?,
        writable: vec![slot.join("scratch"), slot.join("build")],
        visible,
        secrets: secrets(repo, &empty_file)?.into(),
        empty_file,
        view: Arc::new(Mutex::new(view)),
        homes: Arc::new(homes),
        variation: 0,
        passed: settings.pass_env.clone(),
        temporary: slot.join("scratch/tmp"),
        network: false,
        services: services(settings, 0)?,
        memory_megabytes: settings.memory_limit,
    })
}

fn services(settings: &Settings, worker: usize) -> Result<Vec<Service>> {
    let addresses = settings.services.iter();
    addresses
        .map(|address| Service::parse(&for_worker(address, worker)))
        .collect()
}

fn for_worker(text: &str, worker: usize) -> String {
    let worker = worker.to_string();
    text.replace("${TW_LOOP_WORKER}", &worker)
        .replace("$TW_LOOP_WORKER", &worker)
}

impl Worktree {
    /// Numbers this tree among a session's parallel ones, as `TW_LOOP_WORKER`. The first is 0.
    pub fn set_worker(&mut self, number: usize) {
        self.worker = number;
        // Only a port past 65535 fails here, and no such service can be reached.
        self.policy.services = services(&self.settings, number).unwrap_or_default();
    }

    /// Project code: sandboxed, with a scrubbed environment, starting in the tree's root.
    pub fn command(&self, program: impl AsRef<str>) -> Command {
        let settings = &self.settings;
        let passed = settings
            .pass_env
            .iter()
            .filter_map(|name| Some((name, std::env::var(name).ok()?)));
        let set = settings
            .env
            .iter()
            .map(|(name, value)| (name, value.clone()));
        let build = self.slot.dir.join("build");
        Command::new(program)
            .confined(self.policy.clone())
            .writable(self.root())
            .cwd(self.root())
            .env("TMPDIR", &self.policy.temporary)
            .env("NO_COLOR", "1")
            // Bytecode is matched to its source by the second, and mutants come faster than that.
            .env("PYTHONDONTWRITEBYTECODE", "1")
            .env("TW_LOOP_WORKER", self.worker.to_string())
            .envs(MOVED_CACHES.map(|(name, folder)| (name, build.join(folder))))
            .envs(
                passed
                    .chain(set)
                    .map(|(name, value)| (name, for_worker(&value, self.worker))),
            )
    }

    /// Lets project code read a dependency that lies in the home folder, or that git ignores.
    pub fn reveal(&self, path: &Utf8Path) {
        self.policy.view().reveal(path);
    }

    /// The home folder of project code under a variation, unless it gets the user's.
    pub fn home(&self, variation: u32) -> Option<Utf8PathBuf> {
        let homes = &self.policy.homes;
        homes.are_used().then(|| homes.folder(variation))
    }

    /// Whether the sandbox keeps project code from reading a path.
    pub fn hides(&self, path: &Utf8Path) -> bool {
        self.policy.hides(path)
    }

    pub fn is_sandboxed(&self) -> bool {
        self.policy.means.confines()
    }

    /// As `command`, for `sh -c SCRIPT`.
    pub fn shell(&self, script: &str) -> Command {
        self.command("sh").args(["-c", script])
    }

    /// The user's own agent, working in `folder`. It needs their keys, files and network, and is
    /// only kept from changing their repository.
    pub fn agent(&self, script: &str, folder: &Utf8Path) -> Command {
        let repo = self.repo();
        // An agent keeps its state in the home folder, which some people have under git.
        let holds_home =
            |dir: &Utf8Path| std::env::home_dir().is_some_and(|home| home.starts_with(dir));
        let mut read_only = vec![repo.root.clone(), repo.git_dir.clone()];
        read_only.retain(|dir| !holds_home(dir));
        let except = if folder == self.root() {
            &self.slot.dir
        } else {
            folder
        };
        Command::shell(script)
            .with_secrets()
            .behind(Shield {
                means: self.policy.means,
                read_only,
                except: except.to_owned(),
            })
            .cwd(folder)
            .env("PWD", folder)
    }

    /// What the sandbox enforces here, in words for `doctor` and the report.
    pub fn protections(&self) -> Vec<String> {
        self.policy.protections()
    }

    /// Whether tests here can use the same ports as those in another worktree.
    pub fn has_own_network(&self) -> bool {
        self.policy.has_own_network()
    }

    #[cfg(test)]
    pub(in crate::workspace) fn policy_mut(&mut self) -> &mut Policy {
        &mut self.policy
    }
}
