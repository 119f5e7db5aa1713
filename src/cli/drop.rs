//! `tw-loop drop`: takes tests or fixes off a session's branch, and remembers not to offer them again.

use itertools::Itertools;

use super::flags::ProjectFlags;
use super::publish::settings_for;
use super::report::session_dir;
use super::session::{Invocation, Options, conclude, look_ahead, write_coverage};
use super::{Context, Exit, apply};
use crate::error::{Error, Result};
use crate::journal::{Commit, Event, Iteration, JOURNAL_FILE, Journal, Summary};
use crate::publish::{Rewriter, Rewritten, StoredSession};
use crate::report::wording::short;
use crate::session::unwanted::Unwanted;
use crate::workspace::Repo;

const MOST_LISTED: usize = 20;

#[derive(Debug, clap::Args)]
pub struct Args {
    /// A commit of the session, or its test's name, with or without the file
    #[arg(required = true, value_name = "COMMIT|TEST")]
    names: Vec<String>,
    /// A session's name, branch or report folder [default: the latest]
    #[arg(long)]
    session: Option<String>,
    #[command(flatten)]
    project: ProjectFlags,
}

pub fn run(context: &Context, args: &Args) -> Result<Exit> {
    let (repo, progress) = (context.repo()?, context.journal());
    let dir = session_dir(context, &repo, args.session.as_deref())?;
    let journal = Journal::open(&dir.join(JOURNAL_FILE))?;
    let session = StoredSession::open(&repo, &dir)?;
    let (summary, branch) = (&session.summary, &session.summary.start.branch);
    let chosen = args.names.iter().map(|name| find(&repo, summary, name));
    let chosen: Vec<_> = chosen.try_collect()?;
    let seen = repo.branch_tip(branch)?;
    let head = seen.as_deref().unwrap_or(summary.tip());
    check_branch(&repo, summary, head, &chosen)?;
    let mut unwanted = Unwanted::at_this_desk(&repo)?;

    let settings = settings_for(context, &repo, &session, &args.project, &progress)?;
    let rewriter = Rewriter {
        repo: &repo,
        summary,
        settings: &settings,
        journal: &progress,
    };
    let commits = Vec::from_iter(chosen.iter().map(|(_, commit)| commit.sha.as_str()));
    let Rewritten {
        head: new_head,
        rewrite,
        coverage,
    } = rewriter.without(&commits, head)?;
    for &one in &chosen {
        unwanted.add(&repo, summary, one, &new_head)?;
    }

    repo.replace_branch(branch, seen.as_deref(), &new_head)?;
    let saved = (unwanted.save(&repo)).and_then(|()| journal.record(Event::Rewritten(rewrite)));
    if let Err(error) = saved {
        repo.replace_branch(branch, Some(&new_head), head)?;
        return Err(error.hint("nothing was dropped; mend that, and run `tw-loop drop` again"));
    }
    let files = coverage.totals_by_file();
    journal.record(Event::Measured { files })?;
    progress.notice(format!("{branch} was at {}", short(head)))?;
    if let Some(applied) = &summary.applied
        && repo.current_branch()?.as_ref() != Some(branch)
        && dir.starts_with(&repo.git_dir)
    {
        let commit = journal.read(|now| now.tip().to_owned());
        match apply::patch(&repo, applied, &commit, &[]) {
            Ok(()) => journal.record(Event::Applied { commit })?,
            Err(_) => progress.warn("the working tree has changed since --apply, so it stays as it is; take the dropped code out of it by hand")?,
        }
    }

    // A folder from elsewhere must not be able to say where files are written.
    let invocation = serde_json::from_value::<Invocation>(summary.start.settings.clone()).ok();
    let stored = invocation.filter(|_| dir.starts_with(&repo.git_dir));
    let stored = stored.unwrap_or_default().options;
    let options = Options {
        report_dir: stored.report_dir,
        shard: stored.shard,
        ..Options::default()
    };
    write_coverage(&coverage, &dir, &options)?;
    look_ahead(context, &repo, &dir, &settings, &options)?;
    conclude(
        context,
        &repo,
        &dir,
        &journal.read(Summary::clone),
        &options,
    )
}

/// The one commit that the user means by `name`.
fn find<'a>(repo: &Repo, summary: &'a Summary, name: &str) -> Result<(&'a Iteration, &'a Commit)> {
    let revision = repo.resolve(name).ok();
    // An id from before an earlier drop still stands for its test.
    let by_id = revision.and_then(|sha| summary.iteration_of(&sha));
    let is_meant = |(iteration, commit): &(&Iteration, &Commit)| {
        let is_named = |test: &String| {
            let rest = test.strip_suffix(name);
            rest.is_some_and(|rest| rest.is_empty() || rest.ends_with("::") || rest.ends_with('/'))
        };
        commit.tests.iter().any(is_named) || iteration.behaviour == name
    };
    let found = match by_id {
        Some(iteration) => Vec::from_iter(iteration.commit.iter().map(|it| (iteration, it))),
        None => summary.commits().filter(is_meant).collect(),
    };
    let listed = |commits: &[(&Iteration, &Commit)]| {
        let row =
            |(_, it): &(_, &Commit)| format!("\n  {} {}", short(&it.sha), it.tests.join(", "));
        commits.iter().take(MOST_LISTED).map(row).join("")
    };
    let mut dropped = summary.dropped.iter();
    let is_gone = by_id.is_some()
        || dropped.any(|it| (it.commit.iter()).any(|commit| is_meant(&(it, commit))));
    let (message, hint) = match found[..] {
        [one] => return Ok(one),
        [] if is_gone => (
            format!("`{name}` is no longer on the session's branch"),
            "`tw-loop report` shows what is left".to_owned(),
        ),
        [] if summary.branch().is_none() => (
            "the session has no commit to drop".to_owned(),
            "name an earlier one with --session".to_owned(),
        ),
        [] => (
            format!("`{name}` is no commit or test of {}", summary.start.branch),
            format!(
                "name another session with --session, or one of these:{}",
                listed(&summary.commits().collect_vec())
            ),
        ),
        _ => (
            format!("`{name}` fits more than one test"),
            format!("name one of these:{}", listed(&found)),
        ),
    };
    Err(Error::usage(message).hint(hint))
}

/// Fails where writing the branch again would undo people's work, or change nothing that matters.
fn check_branch(
    repo: &Repo,
    summary: &Summary,
    head: &str,
    chosen: &[(&Iteration, &Commit)],
) -> Result<()> {
    let (branch, tip) = (&summary.start.branch, summary.tip());
    if summary.stop.is_none() || summary.placed.as_deref() != Some(tip) {
        return Err(Error::usage("the session has not finished").hint("run `tw-loop resume` first"));
    }
    let merges = || repo.git_output(&["rev-list", "--merges", &format!("{tip}..{head}")]);
    if !repo.is_ancestor(tip, head)? || !merges()?.is_empty() {
        return Err(Error::usage(format!(
            "{branch} has been amended, rebased or merged into since the session left it"
        ))
        .hint(format!(
            "delete the test by hand; or rename {branch}, to drop from the session's commits as they were"
        )));
    }
    let Some(base) = &summary.start.base_branch else {
        return Ok(());
    };
    for (_, commit) in chosen {
        if let Some(base_tip) = repo.branch_tip(base)?
            && base != branch
            && repo.is_ancestor(&commit.sha, &base_tip)?
        {
            let commit = short(&commit.sha);
            return Err(
                Error::usage(format!("{commit} is merged into {base} already")).hint(format!(
                    "take it out of {base} by hand, or with `git revert {commit}`"
                )),
            );
        }
    }
    Ok(())
}
