//! `tw-loop reproduce REPORT`: a session that takes one bug report to a red test and a fix.

use std::fs::File;
use std::io::Read;

use camino::Utf8Path;

use super::{Context, Exit, session};
use crate::error::{Error, Result};
use crate::journal::BugReport;
use crate::publish;
use crate::settings::Aim;
use crate::workspace::text;

const MAX_BYTES: u64 = 1 << 20;
const WHAT_TO_GIVE: &str =
    "give a text file, - for standard input, or an issue of `origin` as '#12' or its address";

#[derive(Debug, clap::Args)]
#[group(skip)]
pub struct Args {
    /// A file, - for standard input, or an issue of `origin` as '#12' or its URL
    report: String,
    #[command(flatten)]
    session: session::Args,
}

pub fn adapt_help(flag: clap::Arg) -> clap::Arg {
    match flag.get_id().as_str() {
        "paths" => flag.help("Files or folders to look in [default: the folder that you are in]"),
        "shard" | "since" | "max_iterations" | "suite" => flag.hide(true),
        _ => super::hunt::hide_if_idle(flag),
    }
}

pub fn run(context: &Context, mut args: Args) -> Result<Exit> {
    let options = &args.session.options;
    if options.shard.is_some() || options.since.is_some() {
        return Err(
            Error::usage("--shard and --since do not apply to one report")
                .hint("to say where to look, name files or folders after the report"),
        );
    }
    args.session.bug_report = Some(read(context, &args.report)?);
    args.session.flags.aim_at(Aim::Bugs);
    session::run(context, &args.session)
}

fn read(context: &Context, typed: &str) -> Result<BugReport> {
    let repo = context.repo()?;
    let file = match publish::issue_number(typed) {
        Some(number) => publish::save_issue(&repo, typed, number)?,
        None => context.absolute(typed.into()),
    };
    let unusable = |why: &dyn std::fmt::Display| {
        Error::usage(format!("cannot read the report {typed}: {why}")).hint(WHAT_TO_GIVE)
    };
    let source: Box<dyn Read> = match typed {
        "-" => Box::new(std::io::stdin()),
        _ => Box::new(File::open(&file).map_err(|cause| unusable(&cause))?),
    };
    let mut bytes = vec![];
    (source.take(MAX_BYTES + 1).read_to_end(&mut bytes)).map_err(|cause| unusable(&cause))?;
    let text = text::decode(&bytes);
    if bytes.len() as u64 > MAX_BYTES {
        return Err(unusable(&"it is over 1 MiB"));
    } else if text.contains('\0') || !text.contains(char::is_alphanumeric) {
        return Err(unusable(&"it holds no text"));
    }
    // The name goes into commit messages, which must say nothing of this machine's folders.
    let name = Utf8Path::new(&file).file_name().filter(|_| typed != "-");
    Ok(BugReport {
        name: name.unwrap_or("report").into(),
        text,
    })
}
