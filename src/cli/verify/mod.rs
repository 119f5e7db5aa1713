//! `tw-loop verify`: the gate over anybody's commits, or over the work in progress.

mod choose;
mod mend;
mod output;
mod stop_hook;

use std::io::Write;

use super::flags::{ProjectFlags, layer};
use super::{Context, Exit, print, print_json};
use crate::commands::Verify;
use crate::error::Result;
use crate::gate::range::Verification;
use choose::Chosen;

#[derive(Debug, clap::Args)]
pub struct Args {
    /// The commits, such as main..HEAD; a lone revision is the base [default: uncommitted work, and the commits since the default branch]
    #[arg(value_name = "BASE..HEAD")]
    range: Option<String>,
    /// Of uncommitted work, take only what is staged
    #[arg(long, conflicts_with = "range")]
    staged: bool,
    /// Answer as a coding agent's stop hook, which `init --agent` sets up
    #[arg(long, conflicts_with_all = ["range", "staged"])]
    stop_hook: bool,
    /// Hold the commits to a session's guardrails: notices become violations, and every new test must be proven
    #[arg(long)]
    strict: bool,
    /// Also print GitHub annotations [default: on in GitHub Actions]
    #[arg(long, env = "GITHUB_ACTIONS", hide_env = true, value_parser = clap::builder::FalseyValueParser::new())]
    annotations: bool,
    #[command(flatten)]
    project: ProjectFlags,
}

pub fn run(context: &Context, args: &Args) -> Result<Exit> {
    if args.stop_hook {
        print_json(&stop_hook::answer(context, args));
        return Ok(Exit::Done);
    }
    let repo = context.repo()?;
    let chosen = match &args.range {
        Some(typed) => choose::typed(&repo, typed)?,
        None => choose::work_in_progress(&repo, args.staged)?,
    };
    let found = judge(context, args, &chosen)?;
    match context.globals.json {
        true => print_json(&output::document(&chosen.range, &found, args.strict)),
        false => print(&output::text(&found, args.strict)),
    }
    if args.annotations {
        // GitHub reads both streams, and standard output may hold nothing but the JSON.
        let lines = output::annotations(&found, args.strict);
        let _ = match context.globals.json {
            true => std::io::stderr().write_all(lines.as_bytes()),
            false => std::io::stdout().write_all(lines.as_bytes()),
        };
    }
    Ok(match found.passes(args.strict) {
        true => Exit::Done,
        false => Exit::Refused,
    })
}

fn judge(context: &Context, args: &Args, chosen: &Chosen) -> Result<Verification> {
    let journal = context.journal();
    let (settings, warnings) = choose::settings(context, chosen, layer(&args.project))?;
    warnings.into_iter().try_for_each(|it| journal.warn(it))?;
    let verify = Verify {
        range: &chosen.range,
        settings: &settings,
        strict: args.strict,
        reuses_base: args.range.is_none(),
        journal: &journal,
    };
    verify.run()
}
