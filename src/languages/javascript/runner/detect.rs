//! Finds the packages of a repository, and the plan by which each one's tests run.

use std::sync::LazyLock;

use camino::Utf8Path;
use regex::Regex;

use super::NodeRunner;
use super::frameworks::Framework;
use super::layout::{Layout, is_script, is_source};
use super::manifest::Manifest;
use super::plan::Plan;
use super::script::listed;
use crate::error::Result;
use crate::journal::RepoPath;
use crate::languages::{self, Foreign, SAMPLE_FOLDERS};
use crate::pattern::pattern;
use crate::runner::Package;
use crate::settings::{Settings, WriterKind};
use crate::workspace::Worktree;

/// Packages in these folders, too, show or support the product, and are no part of it.
const ASIDE: &str =
    "demo demos docs website templates template __fixtures__ test tests __tests__ e2e";

const SERVED: &str = "static _static public assets wwwroot";

static EXPORTS: LazyLock<Regex> =
    LazyLock::new(|| pattern(r"(?m)^\s*export\b|\bmodule\.exports\b|\bexports\.\w"));

struct Found {
    root: RepoPath,
    manifest: Manifest,
    /// `None` where tw-loop leaves the folder alone.
    plan: Option<Plan>,
    /// The package shows no runner, so node:test stands in.
    by_default: bool,
}

pub fn detect(tree: &Worktree, settings: &Settings) -> Result<Vec<Package>> {
    let mut found: Vec<Found> = Vec::new();
    let foreign = Foreign::among(tree.files(), tree.root(), &tree.repo().root);
    let is_own = |path: &RepoPath| foreign.reason(path, &[]).is_none();
    for root in package_roots(tree, is_own) {
        if root.iter().any(|part| {
            SAMPLE_FOLDERS.contains(&part) || listed(ASIDE, part) || part.starts_with('.')
        }) || !is_own(&root.join("package.json"))
        {
            found.push(Found::left_alone(root));
        } else if let Some(package) = examine(tree, root, &found)? {
            found.push(package);
        }
    }
    let roots: Vec<RepoPath> = found.iter().map(|package| package.root.clone()).collect();
    let package = |found: Found| {
        let is_nested = |root: &&RepoPath| root.starts_with(&found.root) && **root != found.root;
        let layout = Layout {
            nested: roots.iter().filter(is_nested).cloned().collect(),
            root: found.root.clone(),
        };
        let plan = found.plan?;
        let has_tests = found.by_default && layout.tests(tree).next().is_some();
        // Scripts for a web page export nothing, and cannot be loaded by a test.
        let is_loadable = |path: &RepoPath| {
            let text = || tree.read(path).ok().flatten().unwrap_or_default();
            !found.by_default
                || is_own(path) && (has_tests || !is_for_pages(path)) && EXPORTS.is_match(&text())
        };
        layout.sources(tree).any(is_loadable).then_some(())?;
        let runner = Box::new(NodeRunner {
            manager: manager(tree, &found.root),
            layout,
            manifest: found.manifest,
            plan,
            no_install: settings.no_install,
            explores: settings.writer_kind() == WriterKind::Builtin,
            ready: Default::default(),
        });
        Some(Package {
            root: found.root,
            runner,
        })
    };
    Ok(found.into_iter().filter_map(package).collect())
}

impl Found {
    fn left_alone(root: RepoPath) -> Self {
        Self {
            root,
            manifest: Manifest::default(),
            plan: None,
            by_default: false,
        }
    }
}

/// A script that a server hands to browsers.
fn is_for_pages(path: &Utf8Path) -> bool {
    is_source(path) && path.iter().any(|part| listed(SERVED, part))
}

/// The folders with a manifest, outer ones first; the root also if it is a bare folder of scripts.
fn package_roots(tree: &Worktree, is_own: impl Fn(&RepoPath) -> bool) -> Vec<RepoPath> {
    let manifests = tree
        .files()
        .iter()
        .filter(|path| path.ends_with("package.json"));
    let mut roots: Vec<RepoPath> = manifests
        .filter_map(|path| Some(path.parent()?.into()))
        .collect();
    roots.sort();
    let outside = tree
        .files()
        .iter()
        .filter(|path| !roots.iter().any(|root| path.starts_with(root)));
    let (scripts, others): (Vec<_>, Vec<_>) = outside
        .filter(|path| languages::of(path).is_some() && is_own(path) && !is_for_pages(path))
        .partition(|path| is_script(path));
    let has_node_tests = || {
        let mut tests = scripts.iter().filter(|path| !is_source(path));
        tests.any(|path| {
            tree.read(path)
                .ok()
                .flatten()
                .is_some_and(|text| text.contains("node:test"))
        })
    };
    if !scripts.is_empty() && (scripts.len() >= others.len() || has_node_tests()) {
        roots.insert(0, RepoPath::new());
    }
    roots
}

/// `None` if the folder is served by the package around it.
fn examine(tree: &Worktree, root: RepoPath, earlier: &[Found]) -> Result<Option<Found>> {
    let manifest = Manifest::of(tree, &root)?;
    let outer = earlier
        .iter()
        .rfind(|package| root.starts_with(&package.root));
    let outer_plan = outer
        .filter(|outer| !outer.by_default)
        .and_then(|outer| outer.plan.as_ref());
    // A manifest with no name, such as {"type": "module"}, only marks a folder.
    let is_marker = outer.is_some() && manifest.text("name").is_none();
    let plan = match Plan::from_scripts(&manifest) {
        Some(plan) => Some(plan),
        None if is_marker || outer_plan.is_some_and(|plan| plan.script.is_some()) => {
            return Ok(None);
        }
        None => match from_files(tree, &root, &manifest) {
            None if outer_plan.is_some() => return Ok(None),
            plan => plan,
        },
    };
    let fallback = || Plan::new(Framework::NodeTest, "no other runner is set up".into());
    Ok(Some(Found {
        root,
        manifest,
        by_default: plan.is_none(),
        plan: Some(plan.unwrap_or_else(fallback)),
    }))
}

/// With no script to go by: a framework's configuration, or else a dependency on it.
fn from_files(tree: &Worktree, root: &Utf8Path, manifest: &Manifest) -> Option<Plan> {
    let frameworks = [
        Framework::Vitest,
        Framework::Jest,
        Framework::Mocha,
        Framework::Ava,
    ];
    let configured = frameworks.into_iter().find_map(|framework| {
        // Vite's own file does not show that vitest is used.
        let mut files = framework.config_files(tree, root);
        let evidence = match files.find(|path| !path.as_str().contains("vite.config")) {
            Some(path) => path.to_string(),
            None => manifest
                .field(framework.name())
                .map(|_| format!("{:?} in package.json", framework.name()))?,
        };
        Some(Plan::new(framework, evidence))
    });
    configured.or_else(|| {
        let framework = frameworks
            .into_iter()
            .find(|it| manifest.depends_on(it.name()))?;
        Some(Plan::new(
            framework,
            format!("package.json depends on {}", framework.name()),
        ))
    })
}

fn manager(tree: &Worktree, root: &Utf8Path) -> &'static str {
    let marks = [
        ("pnpm", "pnpm-lock.yaml"),
        ("pnpm", "pnpm-workspace.yaml"),
        ("yarn", "yarn.lock"),
        ("npm", "package-lock.json"),
    ];
    let in_folder = |folder: &Utf8Path| {
        let manifest = Manifest::of(tree, folder).unwrap_or_default();
        let declared = manifest.text("packageManager").unwrap_or_default();
        let has = |file| tree.repo().root.join(folder).join(file).exists();
        let mut marks = marks.iter();
        marks
            .find(|(name, file)| declared.starts_with(name) || has(file))
            .map(|(name, _)| *name)
    };
    root.ancestors().find_map(in_folder).unwrap_or("npm")
}
