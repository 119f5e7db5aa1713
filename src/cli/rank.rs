//! `tw-loop rank`: the targets with their reasons, and what was skipped.

use itertools::Itertools;

use super::coverage::measure;
use super::flags::{ProjectFlags, layer};
use super::{Context, Exit, print, print_json};
use crate::error::Result;
use crate::journal::Ranking;
use crate::rank::{RankInput, rank};
use crate::session::{Scope, Shard};

const SHOWN_PER_REASON: usize = 5;

#[derive(Debug, clap::Args)]
pub struct Args {
    /// Files or folders to rank [default: the folder that you are in]
    paths: Vec<camino::Utf8PathBuf>,
    /// Rank only files that changed since REF
    #[arg(long, value_name = "REF")]
    since: Option<String>,
    /// Show part I of N of the targets, from 1
    #[arg(long, value_name = "I/N")]
    shard: Option<Shard>,
    #[command(flatten)]
    project: ProjectFlags,
}

pub fn run(context: &Context, args: &Args) -> Result<Exit> {
    let (repo, journal, flags) = (context.repo()?, context.journal(), layer(&args.project));
    let head = repo.head()?;
    let settings = context.settings(&repo, flags.clone(), &journal)?;
    let paths = context.scope_paths(&repo, &head, &args.paths)?;
    let scope = Scope::new(&repo, &head, paths, args.shard, args.since.as_deref())?;
    let measured = measure(context, &repo, &flags, &settings, &scope.paths, &journal)?;
    let mut ranked = rank(&RankInput {
        repo: &repo,
        commit: &head,
        root: measured
            .project
            .as_ref()
            .map_or(&repo.root, |project| project.tree.root()),
        files: &repo.files(&head)?,
        coverage: &measured.coverage,
        scope: &scope.paths,
        settings: &settings,
    })?;
    ranked
        .warnings
        .into_iter()
        .try_for_each(|warning| journal.warn(warning))?;
    scope.narrow(&mut ranked.ranking, &measured.coverage);
    match context.globals.json {
        true => print_json(&ranked.ranking),
        false => print(&as_text(&ranked.ranking, context.globals.verbose > 0)),
    }
    Ok(Exit::Done)
}

fn as_text(ranking: &Ranking, in_full: bool) -> String {
    let targets = ranking.targets.iter().zip(1..);
    let mut lines = targets
        .map(|(target, place)| format!("{place:>3}. {}: {}", target.path, target.reason))
        .collect_vec();
    if lines.is_empty() {
        lines.push("No file needs tests.".into());
    }
    if !ranking.skipped.is_empty() {
        lines.push("\nSkipped:".into());
    }
    let by_reason = ranking
        .skipped
        .iter()
        .sorted_by_key(|file| &file.reason)
        .chunk_by(|file| &file.reason);
    for (reason, files) in &by_reason {
        let paths = files.map(|file| &file.path).collect_vec();
        let shown = if in_full {
            paths.len()
        } else {
            paths.len().min(SHOWN_PER_REASON)
        };
        let more = if shown < paths.len() {
            format!(" and {} more (-v lists them)", paths.len() - shown)
        } else {
            String::new()
        };
        lines.push(format!(
            "  {reason}: {}{more}",
            paths[..shown].iter().join(", ")
        ));
    }
    lines.join("\n")
}
