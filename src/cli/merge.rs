//! `tw-loop merge`: joins shards' branches and journals into one session.

use std::fs;

use camino::Utf8PathBuf;
use itertools::Itertools;

use super::flags::{ProjectFlags, layer};
use super::publish::settings_for;
use super::report::session_dir;
use super::session::{Invocation, Options, conclude};
use super::{Context, Exit};
use crate::error::{Context as _, Error, Result};
use crate::journal::{self, Entry, Event, JOURNAL_FILE, Journal, Start};
use crate::publish::{self, StoredSession};
use crate::report::wording;
use crate::workspace::Repo;

const MOST_MISSING_NAMED: usize = 20;

#[derive(Debug, clap::Args)]
pub struct Args {
    /// The shards' report folders, a folder that holds them, or their branches in this repository
    #[arg(required = true, value_name = "SHARD")]
    shards: Vec<String>,
    /// The new branch [default: tw-loop/DATE-TIME]
    #[arg(long, value_name = "NAME")]
    branch: Option<String>,
    /// Where the report goes [default: under the git directory]
    #[arg(long, value_name = "DIR")]
    report_dir: Option<Utf8PathBuf>,
    #[command(flatten)]
    project: ProjectFlags,
}

pub fn run(context: &Context, args: &Args) -> Result<Exit> {
    let (repo, progress) = (context.repo()?, context.journal());
    let claim = args.branch.as_ref().map(|name| repo.claim_branch(name));
    let _claim = claim.transpose()?;
    let shards = open_shards(context, &repo, &args.shards, &progress)?;
    let Some(first) = shards.first() else {
        return Err(
            Error::usage("none of those is a session that can be merged")
                .hint("give the folders that the shards' --report-dir wrote"),
        );
    };
    for shard in &shards {
        shard.check_branch(&repo)?;
    }
    warn_of_missing(&shards, &progress)?;
    let settings = settings_for(context, &repo, first, &args.project, &progress)?;
    let report_dir = args.report_dir.as_ref().map(|dir| context.absolute(dir));
    let invocation = Invocation {
        flags: context.flags(layer(&args.project)),
        options: Options {
            report_dir,
            ..Options::default()
        },
        ..Invocation::default()
    };

    // A folder with no journal is no session, so a failure from here on hides no earlier one.
    let dir = journal::create_session_dir(&repo.git_dir)?;
    let own_name = || format!("tw-loop/{}", dir.file_name().unwrap_or_default());
    let starts = || shards.iter().map(|shard| &shard.summary.start);
    let start = Start {
        base: newest_base(&repo, &shards)?,
        branch: args.branch.clone().unwrap_or_else(own_name),
        command: starts().map(|start| &start.command).join("\n") + "\ntw-loop merge SHARD…",
        scope: match starts().any(|start| start.scope.is_empty()) {
            true => vec![],
            false => starts()
                .flat_map(|start| start.scope.clone())
                .unique()
                .collect(),
        },
        settings: serde_json::to_value(&invocation).cannot("store the command line")?,
        ..first.summary.start.clone()
    };
    let (mut entries, coverage) = publish::merge(&repo, &shards, start, &settings, &progress)?;
    let mut summary = journal::fold(&entries);
    if let Some(branch) = summary.branch() {
        let (at, commit) = (summary.usage.seconds, summary.tip().to_owned());
        let placed = repo.place_on_branch(branch, None, &commit)?;
        placed.warning.map_or(Ok(()), |text| progress.warn(text))?;
        let branch = placed.branch;
        let event = Event::Placed { branch, commit };
        summary.apply(at, &event);
        entries.insert(entries.len() - 1, Entry { at, event });
    }
    let lines: Vec<_> = entries
        .iter()
        .map(serde_json::to_string)
        .try_collect()
        .cannot("encode the journal")?;
    let written = fs::write(dir.join(JOURNAL_FILE), lines.join("\n") + "\n");
    written.cannot(format!("write to {dir}"))?;
    super::session::write_coverage(&coverage, &dir, &invocation.options)?;
    super::session::look_ahead(context, &repo, &dir, &settings, &invocation.options)?;
    conclude(context, &repo, &dir, &summary, &invocation.options)
}

/// A shard that is lost or damaged costs a warning, and not the others' work.
fn open_shards(
    context: &Context,
    repo: &Repo,
    names: &[String],
    progress: &Journal,
) -> Result<Vec<StoredSession>> {
    let mut dirs = vec![];
    for name in names {
        let inside = context
            .absolute(name.as_ref())
            .read_dir_utf8()
            .into_iter()
            .flatten()
            .flatten();
        let inside = inside
            .map(|entry| entry.into_path())
            .filter(|dir| dir.join(JOURNAL_FILE).is_file());
        match (
            session_dir(context, repo, Some(name)),
            inside.sorted().collect_vec(),
        ) {
            (Err(_), inside) if !inside.is_empty() => dirs.extend(inside.into_iter().map(Ok)),
            (found, _) => dirs.push(found),
        }
    }
    let mut shards: Vec<StoredSession> = vec![];
    for dir in dirs {
        match dir.and_then(|dir| StoredSession::open(repo, &dir)) {
            Ok(shard)
                if shards.iter().any(|known| {
                    known.summary.start == shard.summary.start
                        && known.summary.tip() == shard.summary.tip()
                }) => {}
            Ok(shard) => shards.push(shard),
            Err(error) => progress.warn(format!("leaving out a shard: {error}"))?,
        }
    }
    Ok(shards)
}

fn warn_of_missing(shards: &[StoredSession], progress: &Journal) -> Result<()> {
    let invocation = |shard: &StoredSession| {
        serde_json::from_value::<Invocation>(shard.summary.start.settings.clone())
    };
    let present = shards
        .iter()
        .filter_map(|shard| invocation(shard).ok()?.options.shard)
        .collect_vec();
    let expected = present.first().into_iter().flat_map(|shard| shard.all());
    let mut missing = expected
        .filter(|shard| !present.contains(shard))
        .take(MOST_MISSING_NAMED);
    missing.try_for_each(|shard| {
        progress.warn(format!(
            "shard {shard} is missing, so its targets were not tried"
        ))
    })
}

/// Shards that started at different times may have seen different commits of one branch.
fn newest_base(repo: &Repo, shards: &[StoredSession]) -> Result<String> {
    let mut args = vec!["merge-base", "--independent"];
    args.extend(shards.iter().map(|shard| shard.summary.start.base.as_str()));
    match repo.git_output(&args)?.lines().collect_vec()[..] {
        [newest] => Ok(newest.to_owned()),
        ref bases => {
            let bases = bases.iter().map(|base| wording::short(base)).join(", ");
            Err(Error::usage(format!(
                "the shards started from commits that diverge: {bases}"
            ))
            .hint("merge only the shards of one run"))
        }
    }
}
