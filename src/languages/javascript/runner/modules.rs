//! Lends the user's `node_modules` to the worktree, and finds what is installed there.
//!
//! Each `node_modules` becomes a real folder of links, one for each package. Caches that runners
//! write beside the packages then land in the worktree, and a link to one of the repository's own
//! packages can lead to the worktree's copy, where the mutants are.

use std::fs;
use std::io;

use camino::{Utf8Path, Utf8PathBuf};
use itertools::Itertools;

use super::manifest::{Manifest, major_minor};
use super::root_finders;
use crate::error::{Context, Result};
use crate::workspace::Worktree;

const MODULES: &str = "node_modules";
/// Folders that tools write to. The worktree gets its own.
const CACHES: [&str; 7] = [
    ".tw-loop",
    ".cache",
    ".vite",
    ".vite-temp",
    ".vitest",
    ".vitest-cache",
    ".tmp",
];

pub struct Installed {
    pub folder: Utf8PathBuf,
    pub manifest: Manifest,
}

impl Installed {
    pub fn at(folder: Utf8PathBuf) -> Option<Self> {
        let manifest = Manifest::installed(&folder)?;
        Some(Self { folder, manifest })
    }

    pub fn version(&self) -> &str {
        self.manifest.text("version").unwrap_or("0.0.0")
    }

    pub fn is_at_least(&self, version: (u32, u32)) -> bool {
        major_minor(self.version()) >= version
    }

    pub fn bin(&self, name: &str) -> Option<Utf8PathBuf> {
        Some(self.folder.join(self.manifest.bin(name)?))
    }
}

/// A package as Node would find it from the folder `root`, before or after the lending.
pub fn find(tree: &Worktree, root: &Utf8Path, name: &str) -> Option<Installed> {
    let in_tree = root.ancestors().map(|folder| tree.root().join(folder));
    let checkout = tree.repo().root.join(root);
    in_tree
        .chain(checkout.ancestors().map(Utf8Path::to_owned))
        .find_map(|folder| Installed::at(folder.join(MODULES).join(name)))
}

/// As `find`, for a package with a command, which may also be installed globally.
pub fn find_program(tree: &Worktree, root: &Utf8Path, name: &str) -> Option<Installed> {
    let package = if name == "craco" {
        "@craco/craco"
    } else {
        name
    };
    find(tree, root, package).or_else(|| {
        let script = Utf8PathBuf::try_from(which::which(name).ok()?.canonicalize().ok()?).ok()?;
        let mut folders = script
            .ancestors()
            .filter(|folder| folder.ends_with(package));
        folders.find_map(|folder| Installed::at(folder.to_owned()))
    })
}

/// `PATH` as a package manager sets it for scripts, and `NODE_PATH` as pnpm's commands do.
pub fn search_paths(tree: &Worktree, root: &Utf8Path) -> Vec<(&'static str, String)> {
    let list = |variable: &'static str, below: &str| {
        let folders = root
            .ancestors()
            .map(|folder| tree.root().join(folder).join(below));
        let ours = folders
            .filter(|folder| folder.is_dir())
            .map(Utf8PathBuf::into_string);
        (variable, ours.chain(std::env::var(variable).ok()).join(":"))
    };
    let lists = [
        list("PATH", "node_modules/.bin"),
        list("NODE_PATH", "node_modules/.pnpm/node_modules"),
    ];
    lists
        .into_iter()
        .filter(|(_, list)| !list.is_empty())
        .collect()
}

/// Lends to every package, as one may import another. What is there already, such as the work of
/// `setup_command`, stays.
pub fn lend(tree: &Worktree) -> Result<()> {
    let checkout = &tree.repo().root;
    let manifests = tree
        .files()
        .iter()
        .filter(|path| path.ends_with("package.json"));
    let packages = manifests.filter_map(|path| path.parent());
    let folders = packages.clone().flat_map(Utf8Path::ancestors);
    let mut siblings = Vec::new();
    for folder in folders.chain([Utf8Path::new("")]).unique() {
        let target = tree.root().join(folder).join(MODULES);
        if target.exists() || folder.iter().any(|part| part == MODULES) {
            continue;
        }
        // Node also looks above the repository, where the worktree's parents have nothing.
        let lenders = match folder.as_str() {
            "" => checkout.ancestors().map(Utf8Path::to_owned).collect(),
            _ => vec![checkout.join(folder)],
        };
        for lender in lenders
            .iter()
            .map(|lender| lender.join(MODULES))
            .filter(|it| it.is_dir())
        {
            link_entries(tree, &lender, &target, &mut siblings).cannot(format!("link {lender}"))?;
        }
    }
    for folder in packages {
        let manifest = Manifest::of(tree, folder).unwrap_or_default();
        for name in manifest.dependencies() {
            copy_root_finder(tree, folder, name).cannot(format!("copy the package {name}"))?;
        }
    }
    siblings
        .iter()
        .unique()
        .try_for_each(|package| bring_built_files(tree, package))
}

/// Replaces the link by which the package in `folder` reaches `name`, if that would lead it astray.
fn copy_root_finder(tree: &Worktree, folder: &Utf8Path, name: &str) -> io::Result<()> {
    let mut links =
        (folder.ancestors()).map(|above| tree.root().join(above).join(MODULES).join(name));
    // Only in folders that `lend` made: a committed link may lead to the user's own.
    let is_ours = |link: &Utf8PathBuf| {
        let folder = link.parent().and_then(|it| it.canonicalize_utf8().ok());
        link.is_symlink() && folder.is_some_and(|folder| folder.starts_with(tree.root()))
    };
    let Some(link) = links.find(|link| link.exists()).filter(is_ours) else {
        return Ok(());
    };
    let (real, copy) = (link.canonicalize_utf8()?, format!("{link}.tw-loop"));
    if !real.starts_with(tree.root()) && root_finders::copy(&real, copy.as_ref())? {
        fs::remove_file(&link)?;
        fs::rename(copy, link)?;
    }
    Ok(())
}

fn link_entries(
    tree: &Worktree,
    from: &Utf8Path,
    to: &Utf8Path,
    siblings: &mut Vec<Utf8PathBuf>,
) -> io::Result<()> {
    if to.is_symlink() {
        // A committed link that leads nowhere from here.
        return Ok(());
    }
    fs::create_dir_all(to)?;
    for entry in from.read_dir_utf8()?.flatten() {
        let (name, link) = (entry.file_name(), to.join(entry.file_name()));
        let Ok(real) = entry.path().canonicalize_utf8() else {
            continue;
        };
        if from.ends_with(MODULES) && (name.starts_with('@') || name == ".bin") && real.is_dir() {
            link_entries(tree, entry.path(), &link, siblings)?;
        } else if !CACHES.contains(&name) && link.symlink_metadata().is_err() {
            let own = real.strip_prefix(&tree.repo().root).ok();
            let own = own.filter(|path| {
                !path.iter().any(|part| part == MODULES) && tree.root().join(path).exists()
            });
            siblings.extend(own.map(Utf8Path::to_owned));
            let target = own.map_or_else(|| real.clone(), |path| tree.root().join(path));
            tree.reveal(&target);
            std::os::unix::fs::symlink(target, link)?;
        }
    }
    Ok(())
}

/// Others import a package through its entry points, which are often built and ignored.
fn bring_built_files(tree: &Worktree, package: &Utf8Path) -> Result<()> {
    let manifest = Manifest::installed(&tree.root().join(package)).unwrap_or_default();
    let entries = manifest.entry_points();
    let tops = entries.iter().filter_map(|entry| entry.split('/').next());
    for top in tops
        .unique()
        .filter(|top| !top.starts_with('.') && *top != MODULES)
    {
        if tree.root().join(package).join(top).exists() {
            continue;
        }
        let checkout = &tree.repo().root;
        let mut walk = ignore::WalkBuilder::new(checkout.join(package).join(top));
        for entry in walk.standard_filters(false).build().flatten() {
            let path = entry
                .path()
                .strip_prefix(checkout)
                .ok()
                .and_then(Utf8Path::from_path);
            if let Some(path) = path.filter(|_| entry.file_type().is_some_and(|it| it.is_file())) {
                tree.bring(path)?;
            }
        }
    }
    Ok(())
}
