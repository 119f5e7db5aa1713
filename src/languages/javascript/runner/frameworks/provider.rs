//! vitest's coverage provider: a package of its own, which many projects lack.

use super::super::NodeRunner;
use super::super::fetch::{self, Wanted};
use super::super::job::Job;
use super::super::modules::Installed;
use crate::error::{Context, Error, ErrorKind, Result};
use crate::runner::Tool;
use crate::workspace::Worktree;

const ENTRY: &str = "vitest-provider.mjs";
const ENTRY_TEXT: &str = include_str!("vitest-provider.mjs");
const V8: &str = "v8";
const ISTANBUL: &str = "istanbul";
/// Before this, the V8 provider counts every line of text, and finds branches only as they run.
const V8_READS_SYNTAX_SINCE: (u32, u32) = (3, 2);

#[derive(Debug)]
pub struct Provider {
    kind: &'static str,
    /// It comes from tw-loop's cache.
    fetched: bool,
    pub has_stable_branches: bool,
}

fn package(kind: &str) -> String {
    format!("@vitest/coverage-{kind}")
}

/// Relative to the package. Being in `node_modules` keeps vitest from transforming it.
fn graft_folder(kind: &str) -> String {
    format!("node_modules/.tw-loop/coverage-{kind}")
}

impl Provider {
    pub fn flags(&self, job: &Job) -> Vec<String> {
        let mut flags = vec![format!("--coverage.provider={}", self.kind)];
        if self.fetched {
            let folder = job.runner.folder(job.tree).join(graft_folder(self.kind));
            flags = vec![
                "--coverage.provider=custom".into(),
                format!("--coverage.customProviderModule={folder}/{ENTRY}"),
            ];
        }
        if self.kind == V8 && (V8_READS_SYNTAX_SINCE..(4, 0)).contains(&job.runner.ready.version) {
            flags.push("--coverage.experimentalAstAwareRemapping".into());
        }
        flags
    }
}

/// The providers whose counts are sound with this vitest, the better first.
fn sound_kinds(vitest: &Installed) -> &'static [&'static str] {
    match vitest.is_at_least(V8_READS_SYNTAX_SINCE) {
        true => &[V8, ISTANBUL],
        false => &[ISTANBUL],
    }
}

pub fn tool(runner: &NodeRunner, tree: &Worktree, vitest: &Installed) -> Tool {
    let own = [V8, ISTANBUL]
        .map(package)
        .into_iter()
        .find_map(|name| Some((runner.installed(tree, &name)?, name)));
    let name = package(sound_kinds(vitest)[0]);
    let wanted = Wanted {
        name: &name,
        version: vitest.version(),
    };
    let (found, name) = match own {
        Some((installed, name)) => (Some(installed), name),
        None => (wanted.cached(tree), name.clone()),
    };
    Tool {
        found: found.map(|installed| installed.version().into()),
        install: runner.add_command(&format!("{name}@{}", vitest.version())),
        name,
        fetchable: !runner.no_install,
    }
}

pub fn prepare(
    runner: &NodeRunner,
    tree: &Worktree,
    vitest: &Installed,
    notes: &mut Vec<String>,
) -> Result<Provider> {
    let provider = |kind, fetched, has_stable_branches| Provider {
        kind,
        fetched,
        has_stable_branches,
    };
    let is_installed = |kind: &str| runner.installed(tree, &package(kind)).is_some();
    let kinds = sound_kinds(vitest);
    if let Some(kind) = kinds.iter().find(|kind| is_installed(kind)) {
        return Ok(provider(kind, false, true));
    }
    let name = package(kinds[0]);
    let wanted = Wanted {
        name: &name,
        version: vitest.version(),
    };
    let fetched = match runner.no_install {
        true => wanted.cached(tree).ok_or_else(|| {
            Error::unmeasurable(format!("{name} is not installed, and no_install is set"))
        }),
        false => wanted.fetch(tree, notes),
    };
    let add = runner.add_command(&format!("{name}@{}", vitest.version()));
    match fetched {
        Ok(installed) => {
            let place = runner.folder(tree).join(graft_folder(kinds[0]));
            fetch::graft(&installed, &place)?;
            std::fs::write(place.join(ENTRY), ENTRY_TEXT).cannot(format!("write in {place}"))?;
            Ok(provider(kinds[0], true, true))
        }
        Err(error) if error.kind != ErrorKind::Interrupted && is_installed(V8) => {
            notes.push(format!(
                "this vitest's V8 provider gives lines only; for branches, run `{add}`"
            ));
            Ok(provider(V8, false, false))
        }
        Err(error) => Err(error.hint(format!("run `{add}`"))),
    }
}
