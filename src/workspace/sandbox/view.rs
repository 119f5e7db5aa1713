//! Which of the user's files project code can read: of the home folder and of what git ignores,
//! only the toolchains and dependencies that something names.

use std::collections::BTreeMap;
use std::ffi::OsStr;
use std::process::Command;

use camino::{Utf8Component, Utf8Path, Utf8PathBuf};
use itertools::Itertools;

use super::places::{registry_settings, variable};
use super::{Homes, Policy};
use crate::error::Result;
use crate::workspace::Repo;

/// Folders of the home that many programs share, and that are never shown whole on the word of one.
const SHARED: [&str; 5] = ["", ".cache", ".config", ".local", ".local/share"];
/// What lies in one of these needs the folder above it.
const PARTS: [&str; 5] = ["bin", "sbin", "shims", "lib", "libexec"];
/// Ignored files that are built or installed, by the ends of their names.
const PRODUCTS: [&str; 9] = [
    "node_modules",
    "__pycache__",
    ".egg-info",
    ".pyc",
    ".so",
    ".o",
    ".node",
    ".class",
    ".mo",
];
/// Each costs a mount in every run.
const MOST_IGNORED: usize = 64;
const MOST_LINKS: usize = 40;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Sight {
    Shown,
    Hidden,
}

/// Its paths pass through no link, though a shown one may be a link. The deepest that holds a file decides.
#[derive(Debug, Clone, Default)]
pub struct View {
    layers: BTreeMap<Utf8PathBuf, Sight>,
    shared: Vec<Utf8PathBuf>,
}

impl View {
    pub fn new(repo: &Repo, homes: &Homes, visible: &[Utf8PathBuf]) -> Result<Self> {
        let mut view = Self::default();
        let home = variable("HOME").and_then(|home| home.canonicalize_utf8().ok());
        // A system's account may have the root or /tmp for a home.
        let is_personal = |home: &Utf8PathBuf| {
            !["/usr/bin", "/tmp", "/dev", "/run"]
                .iter()
                .any(|place| Utf8Path::new(place).starts_with(home))
        };
        if let Some(home) = home.filter(|home| homes.are_used() && is_personal(home)) {
            view.shared = SHARED.iter().map(|name| home.join(name)).collect();
            view.layers.insert(home, Sight::Hidden);
        }
        let ignored = repo.ignored()?.into_iter();
        let ignored = ignored.map(|path| repo.root.join(path.as_str().trim_end_matches('/')));
        let ignored = ignored
            .filter(|path| !PRODUCTS.iter().any(|end| path.as_str().ends_with(end)))
            .filter(|path| !path.is_symlink() && !path.join("pyvenv.cfg").exists())
            .sorted_by_key(|path| path.iter().count());
        let hidden = ignored.take(MOST_IGNORED).map(|it| (it, Sight::Hidden));
        view.layers.extend(hidden);
        (view.layers).extend(visible.iter().map(|path| (path.clone(), Sight::Shown)));
        homes.lent().for_each(|path| view.reveal(path));
        // Installers put links on the path, to wherever they keep a program.
        for folder in std::env::var("PATH").unwrap_or_default().split(':') {
            let is_personal = !view.shows(folder.as_ref());
            let entries = Utf8Path::new(folder).read_dir_utf8().into_iter().flatten();
            let links = (entries.flatten())
                .filter(|entry| entry.file_type().is_ok_and(|kind| kind.is_symlink()));
            for link in links {
                let target = link.path().read_link_utf8();
                if is_personal || target.is_ok_and(|target| !view.shows(&target)) {
                    view.reveal(link.path());
                }
            }
        }
        Ok(view)
    }

    /// With what the command names, writes to, or needs for fetching.
    pub(super) fn of_command(policy: &Policy, command: &Command) -> Self {
        let mut view = policy.view().clone();
        let settings = policy.network.then(registry_settings).unwrap_or_default();
        let sockets = policy.services.iter().filter_map(super::Service::socket);
        let others = policy.writable.iter().chain(&settings).chain(sockets);
        for path in named_by(command)
            .chain(others.map(|it| it.as_path()))
            .unique()
        {
            view.reveal(path);
        }
        view
    }

    /// Hides all of a folder but one part.
    pub fn narrow(&mut self, folder: &Utf8Path, part: &Utf8Path) {
        self.layers.insert(folder.to_owned(), Sight::Hidden);
        self.layers.insert(part.to_owned(), Sight::Shown);
    }

    /// Shows a path, the links on the way to it, and the installation that it is part of.
    pub fn reveal(&mut self, path: &Utf8Path) {
        for step in steps_to(path).unwrap_or_default() {
            if !self.shows(&step) {
                for place in installation(&step).into_iter().chain([step.as_path()]) {
                    if !self.shared.iter().any(|shared| shared.starts_with(place)) {
                        self.layers.insert(place.to_owned(), Sight::Shown);
                    }
                }
            }
        }
    }

    pub fn shows(&self, path: &Utf8Path) -> bool {
        path.ancestors().find_map(|above| self.layers.get(above)) != Some(&Sight::Hidden)
    }

    /// The layers that differ from what is around them, outermost first.
    pub fn changes(&self) -> impl Iterator<Item = (&Utf8Path, Sight)> {
        let layers = self.layers.iter().map(|(path, it)| (path.as_path(), *it));
        layers.filter(|(path, sight)| {
            path.parent().is_none_or(|above| self.shows(above)) != (*sight == Sight::Shown)
        })
    }
}

/// The absolute paths in a command's program, arguments and variables.
pub(super) fn named_by(command: &Command) -> impl Iterator<Item = &Utf8Path> {
    let values = command.get_envs().filter_map(|(_, value)| value);
    let words = (command.get_args().chain([command.get_program()]))
        .chain(values)
        .filter_map(OsStr::to_str);
    words
        .flat_map(|word| {
            let parts = word.split([':', '=', ' ', '"', '\'']);
            parts.chain(word.split(':')).chain([word])
        })
        .map(Utf8Path::new)
        .filter(|path| path.is_absolute())
}

fn installation(path: &Utf8Path) -> Option<&Utf8Path> {
    let packages = path.ancestors().filter(|it| it.ends_with("node_modules"));
    let is_part = |above: &&Utf8Path| PARTS.iter().any(|part| above.ends_with(part));
    (packages.last()).or_else(|| path.ancestors().find(is_part)?.parent())
}

/// Each link that a path passes through, and then where it ends; `None` if it leads nowhere.
fn steps_to(path: &Utf8Path) -> Option<Vec<Utf8PathBuf>> {
    let (mut steps, mut rest) = (vec![], path.is_absolute().then(|| path.to_owned())?);
    'links: while steps.len() < MOST_LINKS {
        let (mut real, mut parts) = (Utf8PathBuf::new(), rest.components());
        while let Some(part) = parts.next() {
            match part {
                Utf8Component::ParentDir => _ = real.pop(),
                _ => real.push(part),
            }
            if real.symlink_metadata().ok()?.is_symlink() {
                let target = real.parent()?.join(real.read_link_utf8().ok()?);
                rest = target.components().chain(parts).collect();
                steps.push(real);
                continue 'links;
            }
        }
        steps.push(real);
        return Some(steps);
    }
    None
}
