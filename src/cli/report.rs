//! `tw-loop report`: draws a session again from its journal.

use camino::Utf8PathBuf;

use super::{Context, Exit, print, print_json};
use crate::error::Result;
use crate::journal;
use crate::publish::StoredSession;
use crate::report;
use crate::workspace::Repo;

#[derive(Debug, clap::Args)]
pub struct Args {
    /// A session's name or report folder [default: the latest]
    session: Option<String>,
    /// What to print
    #[arg(long, default_value = "markdown")]
    format: Format,
    /// Shorten the Markdown to this size, between entries
    #[arg(long, value_name = "BYTES", value_parser = clap::value_parser!(u32).range(1000..))]
    limit: Option<u32>,
    /// Also write every form of the report into DIR
    #[arg(long, value_name = "DIR")]
    report_dir: Option<Utf8PathBuf>,
}

#[derive(Debug, Clone, Copy, clap::ValueEnum)]
enum Format {
    #[value(alias = "md")]
    Markdown,
    Html,
    Json,
    Sarif,
}

pub fn run(context: &Context, args: &Args) -> Result<Exit> {
    let repo = context.repo()?;
    let dir = session_dir(context, &repo, args.session.as_deref())?;
    let summary = StoredSession::read(&dir)?.summary;
    if let Some(report_dir) = &args.report_dir {
        report::write_all(&summary, &repo, &context.absolute(report_dir))?;
    }
    let limit = args.limit.map_or(usize::MAX, |bytes| bytes as usize);
    match if context.globals.json {
        Format::Json
    } else {
        args.format
    } {
        Format::Markdown => print(&report::markdown(&summary, limit)),
        Format::Html => print(&report::html(&summary, &repo, &dir)?),
        Format::Json => print_json(&report::json(&summary)),
        Format::Sarif => print_json(&report::sarif(&summary)),
    }
    Ok(Exit::Done)
}

/// The folder of a session that the user named by its folder, name or branch; else the latest.
pub fn session_dir(context: &Context, repo: &Repo, name: Option<&str>) -> Result<Utf8PathBuf> {
    let folder = name
        .map(|name| context.absolute(name.into()))
        .filter(|dir| dir.is_dir());
    let name = folder.as_ref().map(|dir| dir.as_str()).or(name);
    journal::find_session_dir(&repo.git_dir, name).or_else(|error| {
        let made_it = |dir: &Utf8PathBuf| {
            StoredSession::read(dir)
                .is_ok_and(|session| Some(&*session.summary.start.branch) == name)
        };
        journal::session_dirs(&repo.git_dir)
            .into_iter()
            .rfind(made_it)
            .ok_or(error)
    })
}
