//! `tw-loop rank`: the targets with their reasons, and what was skipped.

use itertools::Itertools;

use super::coverage::measure;
use super::flags::{ProjectFlags, layer};
use super::{Context, Exit, print, print_json};
use crate::error::Result;
use crate::journal::{Ranking, RepoPath};
use crate::rank::rank;
use crate::session::{Scope, Shard};

const SHOWN_TARGETS: usize = 20;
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
    let files = repo.files(&head)?;
    let mut ranked = rank(&measured.rank_input(&repo, &head, &files, &scope.paths, &settings))?;
    ranked
        .warnings
        .into_iter()
        .try_for_each(|warning| journal.warn(warning))?;
    scope.narrow(&mut ranked.ranking, &measured.coverage);
    if let Some(project) = &measured.project {
        let reason = |path: &RepoPath| project.why_unmeasurable(path, &measured.coverage);
        ranked.ranking.skip(|path| reason(path).map(String::from));
    }
    match context.globals.json {
        true => print_json(&ranked.ranking),
        false => print(&as_text(&ranked.ranking, context.globals.verbose > 0)),
    }
    Ok(Exit::Done)
}

fn as_text(ranking: &Ranking, in_full: bool) -> String {
    let at_most = |count| if in_full { usize::MAX } else { count };
    let more = |all: usize, shown: usize| {
        (all > shown).then(|| format!(" and {} more (-v lists them)", all - shown))
    };
    let targets = ranking.targets.iter().zip(1..).take(at_most(SHOWN_TARGETS));
    let mut lines = targets
        .map(|(target, place)| format!("{place:>3}. {}: {}", target.path, target.reason))
        .collect_vec();
    lines.extend(more(ranking.targets.len(), lines.len()).map(|more| format!("    {more}")));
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
        let shown = paths.len().min(at_most(SHOWN_PER_REASON));
        let more = more(paths.len(), shown).unwrap_or_default();
        lines.push(format!(
            "  {reason}: {}{more}",
            paths[..shown].iter().join(", ")
        ));
    }
    lines.join("\n")
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::journal::{Factors, RankedTarget};

    #[test]
    fn a_long_ranking_is_cut_so_that_its_top_stays_on_the_screen() {
        let target = |number| RankedTarget {
            path: format!("m{number}.py").into(),
            reason: "0% covered".into(),
            score: 1.0,
            factors: Factors::default(),
        };
        let ranking = Ranking {
            targets: (1..=23).map(target).collect(),
            ..Ranking::default()
        };
        let end = " 20. m20.py: 0% covered\n     and 3 more (-v lists them)";
        assert!(as_text(&ranking, false).ends_with(end));
        assert!(as_text(&ranking, true).ends_with(" 23. m23.py: 0% covered"));
    }
}
