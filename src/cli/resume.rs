//! `tw-loop resume`: goes on from a journal, without asking the model again for what it holds.

use super::flags::SessionFlags;
use super::session::{Invocation, conclude, drive};
use super::{Context, Exit};
use crate::error::{Error, Result};
use crate::journal::{self, Event, JOURNAL_FILE, Journal, StopReason, Summary};
use crate::workspace::Repo;

#[derive(Debug, clap::Args)]
pub struct Args {
    /// The session's name, as in its branch [default: the latest]
    session: Option<String>,
    #[command(flatten)]
    flags: SessionFlags,
}

pub fn run(context: &Context, args: &Args) -> Result<Exit> {
    let repo = context.repo()?;
    let dir = journal::find_session_dir(&repo.git_dir, args.session.as_deref())?;
    let journal = context.drawn(Journal::open(&dir.join(JOURNAL_FILE))?);
    let summary = journal.read(Summary::clone);
    let invocation = serde_json::from_value::<Invocation>(summary.start.settings.clone()).ok();
    let Some(mut invocation) = invocation.filter(|_| !summary.start.base.is_empty()) else {
        return Err(Error::usage("that session ended before it began")
            .hint("start a new one with `tw-loop`"));
    };
    let new_flags = context.flags(args.flags.layer());
    let was_cut_short = summary.stop.as_ref().is_none_or(|stop| {
        matches!(
            stop.reason,
            StopReason::Interrupted | StopReason::WriterFailed
        )
    });
    if !was_cut_short && new_flags.is_empty() {
        journal.notice("that session has ended; to go further, raise its limit, as in `tw-loop resume --max-iterations 20`")?;
        return conclude(context, &repo, &dir, &summary, &invocation.options);
    }
    check_branch(&repo, &summary)?;
    invocation.flags.extend(new_flags);
    let settings = context.settings(&repo, invocation.flags.clone(), &journal)?;
    journal.record(Event::Resumed {
        max_iterations: settings.max_iterations,
    })?;
    journal.notice(format!(
        "resuming after {} iterations",
        summary.iterations.len()
    ))?;
    drive(context, &repo, &dir, &journal, &settings, &invocation)
}

/// Going on moves the branch, which must not cost anybody their own commits.
fn check_branch(repo: &Repo, summary: &Summary) -> Result<()> {
    let branch = &summary.start.branch;
    let Ok(now) = repo.resolve(&format!("refs/heads/{branch}")) else {
        return Ok(());
    };
    let range = format!("{}..{now}", summary.tip());
    let theirs = repo.git_output(&[
        "rev-list",
        "--invert-grep",
        "--fixed-strings",
        "--grep",
        journal::PROOF_TRAILER,
        &range,
    ])?;
    if theirs.is_empty() {
        return Ok(());
    }
    Err(Error::usage(format!(
        "{branch} has commits that the session did not make"
    ))
    .hint(format!("check out {branch} and start a new session there")))
}
