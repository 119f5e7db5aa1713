//! `tw-loop resume`: goes on from a journal, without asking the model again for what it holds.

use super::flags::{SessionFlags, layer};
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
    let new_flags = context.flags(layer(&args.flags));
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
    invocation.flags = invocation.flags_under(new_flags, |_| true)?;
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

/// Going on would bring back what people have amended or dropped. Commits that are on no branch
/// yet are worth more than that, and get one of their own.
fn check_branch(repo: &Repo, summary: &Summary) -> Result<()> {
    let (branch, tip) = (&summary.start.branch, summary.tip());
    if summary.placed.as_deref() != Some(tip) {
        return Ok(());
    }
    match repo.branch_tip(branch)? {
        Some(now) if now == tip => Ok(()),
        Some(_) => Err(
            Error::usage(format!("{branch} has changed since the session left it"))
                .hint(format!("check out {branch} and start a new session there")),
        ),
        None => Err(
            Error::usage(format!("the branch {branch} was deleted or renamed")).hint(format!(
                "start a new session, or bring it back with `git branch {branch} {tip}`"
            )),
        ),
    }
}
