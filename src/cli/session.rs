//! `tw-loop [TARGET_PATH…]`: a session, its reports and its exit code.

use std::fs;

use camino::{Utf8Path, Utf8PathBuf};
use serde::{Deserialize, Serialize};

use super::context::note_uncommitted;
use super::flags::{SessionFlags, TapeFlags, layer};
use super::{Context, Exit, apply, print, print_json, questions};
use crate::coverage::{Coverage, to_lcov};
use crate::error::ErrorKind;
use crate::error::{Context as _, Error, Result};
use crate::journal::{
    self, BugReport, Event, FindingKind, JOURNAL_FILE, Journal, Outcome, Start, Summary,
};
use crate::publish::{Publisher, StoredSession};
use crate::session::{self, Plan, Scope, Shard};
use crate::settings::{Layer, Settings, WriterKind};
use crate::workspace::Repo;
use crate::{report, secrets};

#[derive(Debug, Clone, Default, clap::Args)]
pub struct Args {
    /// Files or folders to test [default: the folder that you are in]
    #[arg(value_name = "TARGET_PATH")]
    pub paths: Vec<Utf8PathBuf>,
    /// The new branch for the commits [default: tw-loop/DATE-TIME]
    #[arg(long, value_name = "NAME")]
    pub branch: Option<String>,
    /// Include uncommitted work, as a first commit of the branch
    #[arg(long)]
    pub dirty: bool,
    #[command(flatten)]
    pub options: Options,
    #[command(flatten)]
    pub flags: SessionFlags,
    #[command(flatten)]
    pub tapes: TapeFlags,
    #[arg(skip)]
    pub bug_report: Option<BugReport>,
}

#[derive(Debug, Clone, Default, clap::Args, Serialize, Deserialize)]
#[serde(default)]
pub struct Options {
    /// Test only functions that changed since REF
    #[arg(long, value_name = "REF")]
    pub since: Option<String>,
    /// Take part I of N of the targets, from 1
    #[arg(long, value_name = "I/N")]
    pub shard: Option<Shard>,
    /// Also bring the commits' changes into the working tree
    #[arg(long)]
    pub apply: bool,
    /// Where the reports go [default: under the git directory]
    #[arg(long, value_name = "DIR")]
    pub report_dir: Option<Utf8PathBuf>,
    /// Exit with 1 if the session ends with one of these
    #[arg(long, value_name = "WHAT", value_delimiter = ',')]
    pub fail_on: Vec<FailOn>,
    /// Print where the time went
    #[arg(long)]
    pub timings: bool,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, clap::ValueEnum, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum FailOn {
    /// A bug, fixed or not
    Bug,
    /// A question
    Question,
    /// A bug that is not fixed, or a question
    Finding,
    /// No commit
    Nothing,
}

/// What the command line asked for. The journal keeps it for `resume`.
#[derive(Debug, Clone, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Invocation {
    pub flags: Layer,
    pub options: Options,
    pub tapes: TapeFlags,
}

impl Invocation {
    fn stored(&self) -> Result<serde_json::Value> {
        let mut stored = serde_json::to_value(self).cannot("store the command line")?;
        for value in (stored["flags"].as_object_mut().into_iter()).flat_map(Layer::values_mut) {
            // Lists hold paths and names.
            if value.is_string() {
                secrets::redact_strings(value, secrets::redact_typed);
            }
        }
        Ok(stored)
    }

    /// The stored flags under `new` ones. Of `needed`, one that was stored without its key must be new.
    pub fn flags_under(&self, new: Layer, needed: impl Fn(&str) -> bool) -> Result<Layer> {
        let mut flags = self.flags.clone();
        crate::settings::overlay(&mut flags, new);
        let masked = flags
            .iter()
            .filter(|(name, value)| needed(name) && value.to_string().contains(secrets::MASK));
        let names = masked.map(|(name, _)| format!("--{}", name.replace('_', "-")));
        match names.collect::<Vec<_>>().join(" and ") {
            names if names.is_empty() => Ok(flags),
            names => Err(Error::usage(format!(
                "the session's {names} held a secret, which was not stored"
            ))
            .hint(format!("pass {names} again"))),
        }
    }
}

pub fn run(context: &Context, args: &Args) -> Result<Exit> {
    let repo = context.repo()?;
    let head = repo.head()?;
    let flags = context.flags(layer(&args.flags));
    let (settings, mut warnings) = context.settings_and_warnings(&repo, flags.clone())?;
    let base = if args.dirty {
        apply::commit_of_checkout(&repo, &head, &mut warnings)?
    } else {
        head
    };
    let paths = context.scope_paths(&repo, &base, &args.paths)?;
    let mut options = args.options.clone();
    options.report_dir = options.report_dir.map(|dir| context.absolute(&dir));
    options.since = options
        .since
        .map(|since| repo.resolve(&since))
        .transpose()?;
    let claim = args.branch.as_ref().map(|name| repo.claim_branch(name));
    let _claim = claim.transpose()?;

    let dir = journal::create_session_dir(&repo.git_dir)?;
    let journal = context.drawn(Journal::open(&dir.join(JOURNAL_FILE))?);
    let shard = options
        .shard
        .map(|shard| format!("-shard-{}", shard.label()))
        .unwrap_or_default();
    let invocation = Invocation {
        flags,
        options,
        tapes: args.tapes.relative_to(&context.dir),
    };
    let begin = || {
        let branch = args
            .branch
            .clone()
            .unwrap_or_else(|| format!("tw-loop/{}{shard}", dir.file_name().unwrap_or_default()));
        repo.check_new_branch(&branch)?;
        journal.record(Event::Started(Start {
            format: journal::FORMAT,
            version: env!("CARGO_PKG_VERSION").into(),
            time: jiff::Timestamp::now()
                .strftime("%Y-%m-%dT%H:%M:%SZ")
                .to_string(),
            base,
            base_branch: repo.current_branch()?,
            branch,
            writer: writer_name(&settings),
            aim: (args.bug_report.as_ref())
                .map_or(settings.aim.name(), |_| "report")
                .into(),
            report: args.bug_report.clone(),
            changed_lines_only: invocation.options.since.is_some(),
            command: command_line(),
            scope: paths,
            max_iterations: settings.max_iterations,
            settings: invocation.stored()?,
        }))?;
        warnings
            .into_iter()
            .try_for_each(|warning| journal.warn(warning))?;
        if args.dirty {
            Ok(())
        } else {
            note_uncommitted(&repo, &journal, "--dirty includes it")
        }
    };
    let exit = begin().and_then(|()| drive(context, &repo, &dir, &journal, &settings, &invocation));
    if journal.read(|summary| summary.baseline.runners.is_empty() && summary.stop.is_none()) {
        // It never got going, and must not hide the session before it from `report` and `publish`.
        let _ = fs::remove_dir_all(&dir);
    }
    exit
}

/// Runs the session whose journal is in `dir` to its stop, and reports on it.
pub fn drive(
    context: &Context,
    repo: &Repo,
    dir: &Utf8Path,
    journal: &Journal,
    settings: &Settings,
    invocation: &Invocation,
) -> Result<Exit> {
    let options = &invocation.options;
    let start = journal.read(|summary| summary.start.clone());
    let scope = Scope::new(
        repo,
        &start.base,
        start.scope,
        options.shard,
        options.since.as_deref(),
    )?;
    let report_dir = options.report_dir.as_deref().unwrap_or(dir);
    fs::create_dir_all(report_dir).cannot(format!("create {report_dir}"))?;
    let tapes = invocation.tapes.tapes(Some(dir.join("replies")));
    let finished = session::run(Plan {
        repo,
        settings,
        scope: &scope,
        journal,
        tapes,
        approve: questions::approve,
    })?;
    if let Some(coverage) = &finished.coverage {
        write_coverage(coverage, dir, options)?;
    }
    let summary = journal.read(Summary::clone);
    look_ahead(context, repo, dir, settings, options)?;
    let exit = conclude(context, repo, dir, &summary, options)?;
    if let Some(commit) = summary.placed.clone().filter(|_| options.apply) {
        let from = summary.applied.as_ref().unwrap_or(&start.base);
        apply::to_checkout(repo, from, &commit, &summary.start.branch)?;
        journal.record(Event::Applied { commit })?;
    }
    match finished.error {
        Some(error) => Err(error),
        None if context.globals.json => Ok(exit),
        None => questions::ask(repo, &summary).map(|()| exit),
    }
}

/// Into the session's folder, where `report` looks for it, and beside the reports.
pub fn write_coverage(coverage: &Coverage, dir: &Utf8Path, options: &Options) -> Result<()> {
    let text = to_lcov(coverage);
    for dir in std::iter::once(dir).chain(options.report_dir.as_deref()) {
        let written =
            fs::create_dir_all(dir).and_then(|()| fs::write(dir.join(report::LCOV_FILE), &text));
        written.cannot(format!("write to {dir}"))?;
    }
    Ok(())
}

/// Leaves what `publish` and `merge` need, while no token is about. The session stands without it.
pub fn look_ahead(
    context: &Context,
    repo: &Repo,
    dir: &Utf8Path,
    settings: &Settings,
    options: &Options,
) -> Result<()> {
    let progress = context.journal();
    let prepare = || {
        let session = StoredSession::read(dir)?;
        let report_dir = options.report_dir.as_deref().unwrap_or(dir);
        let joined = match options.shard.is_some() || settings.ignore_memory {
            true => Ok(()),
            false => Publisher::look_ahead(repo, &session, settings, &progress),
        };
        session.export(repo, report_dir).and(joined)
    };
    match prepare() {
        Err(error) if error.kind != ErrorKind::Interrupted => progress.warn(error.message),
        _ => Ok(()),
    }
}

/// Writes the reports of a session that has stopped, and prints its result.
pub fn conclude(
    context: &Context,
    repo: &Repo,
    dir: &Utf8Path,
    summary: &Summary,
    options: &Options,
) -> Result<Exit> {
    let report_dir = options.report_dir.as_deref().unwrap_or(dir);
    report::write_all(summary, repo, report_dir)?;
    if report_dir.canonicalize().ok() != dir.canonicalize().ok() {
        fs::copy(dir.join(JOURNAL_FILE), report_dir.join(JOURNAL_FILE))
            .cannot(format!("write to {report_dir}"))?;
    }
    if options.timings {
        let _ = std::io::Write::write_all(&mut std::io::stderr(), timings(summary).as_bytes());
    }
    match context.globals.json {
        true => print_json(&report::json(summary)),
        false => print(&report::closing(summary, report_dir)),
    }
    let has = |kind| summary.findings.iter().any(|finding| finding.kind == kind);
    let fails = |what: &FailOn| match what {
        FailOn::Bug => {
            has(FindingKind::Bug)
                || summary
                    .iterations
                    .iter()
                    .any(|it| it.outcome == Outcome::Fixed)
        }
        FailOn::Question => has(FindingKind::Question),
        FailOn::Finding => !summary.findings.is_empty(),
        FailOn::Nothing => summary.branch().is_none(),
    };
    Ok(
        if summary.is_unreproduced() || options.fail_on.iter().any(fails) {
            Exit::Refused
        } else {
            Exit::Done
        },
    )
}

fn timings(summary: &Summary) -> String {
    let total = summary.usage.seconds;
    let mut rows: Vec<(&str, f64)> = summary
        .stop
        .iter()
        .flat_map(|stop| &stop.timings)
        .map(|(name, seconds)| (name.as_str(), *seconds))
        .collect();
    rows.push((
        "the rest",
        (total - rows.iter().map(|(_, seconds)| seconds).sum::<f64>()).max(0.0),
    ));
    rows.sort_by(|a, b| b.1.total_cmp(&a.1));
    let lines = rows.iter().map(|(name, seconds)| {
        format!(
            "  {name:<14}{seconds:>8.1} s {:>4.0}%\n",
            100.0 * seconds / total.max(0.001)
        )
    });
    format!("Time, {total:.1} s in all:\n{}", lines.collect::<String>())
}

pub fn writer_name(settings: &Settings) -> String {
    match (settings.writer_kind(), &settings.model) {
        (WriterKind::Model, Some(model)) => format!("model {model}"),
        (WriterKind::Agent, _) => "agent".into(),
        _ => "builtin".into(),
    }
}

/// The command line as it would be typed in the repository, without what is of this machine.
fn command_line() -> String {
    let mut words = vec!["tw-loop".to_owned()];
    let mut typed = std::env::args_os()
        .skip(1)
        .map(|word| word.to_string_lossy().into_owned());
    while let Some(word) = typed.next() {
        match word.split('=').next() {
            Some("-C" | "--report-dir" | "--branch") if !word.contains('=') => _ = typed.next(),
            Some("--report-dir" | "--branch" | "--json") => {}
            _ => words.push(secrets::redact_typed(&word).into_owned()),
        }
    }
    shell_words::join(words)
}
