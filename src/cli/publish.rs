//! `tw-loop publish`: pushes a session's branch, and opens or updates the one pull request.

use super::flags::{ProjectFlags, layer};
use super::report::session_dir;
use super::session::Invocation;
use super::{Context, Exit, print, print_json};
use crate::error::Result;
use crate::journal::Journal;
use crate::publish::{Choice, Published, Publisher, StoredSession};
use crate::settings::Settings;
use crate::workspace::Repo;

#[derive(Debug, clap::Args)]
#[command(after_help = "The token comes from GITHUB_TOKEN, GITLAB_TOKEN or GITEA_TOKEN.")]
pub struct Args {
    /// A session's name or report folder [default: the latest]
    session: Option<String>,
    /// Print what would be done, and contact nothing
    #[arg(long)]
    dry_run: bool,
    /// Only run the suite on the branch as it would be pushed; the token must not be set
    #[arg(long, conflicts_with = "dry_run")]
    verify: bool,
    /// The git remote to push to
    #[arg(long, default_value = "origin", value_name = "NAME")]
    remote: String,
    /// The branch that the pull request is for [default: the one that the session started on]
    #[arg(long, value_name = "BRANCH")]
    base: Option<String>,
    #[command(flatten)]
    forge: Choice,
    #[command(flatten)]
    project: ProjectFlags,
}

pub fn run(context: &Context, args: &Args) -> Result<Exit> {
    let (repo, journal) = (context.repo()?, context.journal());
    let session = StoredSession::open(
        &repo,
        &session_dir(context, &repo, args.session.as_deref())?,
    )?;
    let publisher = Publisher::new(&repo, &session, &args.remote, args.base.clone(), &journal)?;
    let published = if args.verify {
        publisher.verify(&settings_for(
            context,
            &repo,
            &session,
            &args.project,
            &journal,
        )?)?;
        Published {
            actions: vec!["checked; now run `tw-loop publish`".to_owned()],
            ..Published::default()
        }
    } else if args.dry_run {
        publisher.preview(&args.forge)?
    } else {
        publisher.send(&args.forge)?
    };
    if context.globals.json {
        print_json(&published);
    } else {
        let body = published.body.map(|body| format!("\n\n{body}"));
        print(&(published.actions.join("\n") + &body.unwrap_or_default()));
    }
    Ok(Exit::Done)
}

/// The settings for running the suite again. The session's own flags count only if it ran in this
/// repository: a folder from elsewhere must not be able to open the sandbox.
pub fn settings_for(
    context: &Context,
    repo: &Repo,
    session: &StoredSession,
    flags: &ProjectFlags,
    journal: &Journal,
) -> Result<Settings> {
    let invocation =
        serde_json::from_value::<Invocation>(session.summary.start.settings.clone()).ok();
    let invocation = invocation.filter(|_| session.dir.starts_with(&repo.git_dir));
    // Nothing is written here, so no writer is asked.
    let runs_the_project = |name: &str| name.ends_with("_command") && name != "agent_command";
    let new = context.flags(layer(flags));
    let all = (invocation.unwrap_or_default()).flags_under(new, runs_the_project)?;
    context.settings(repo, all, journal)
}
