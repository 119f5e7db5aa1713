//! Flags and settings in, exit code out. A file for each command.

mod apply;
mod audit;
mod completions;
mod context;
mod coverage;
mod demo;
mod doctor;
mod drop;
mod flags;
mod given_tests;
mod green;
mod hunt;
mod init;
mod merge;
mod mutants;
mod publish;
mod questions;
mod rank;
mod ratchet;
mod report;
mod reproduce;
mod resume;
mod session;
mod verify;

use std::io::Write;
use std::process::ExitCode;

use clap::{Parser, Subcommand};
use console::style;

use self::context::{Context, Globals};
use crate::error::{Error, Result};
use crate::secrets;
use crate::workspace::interrupt;

const EXAMPLES: &str = "\
Examples:
  tw-loop                                  ten iterations on the files that need them most
  tw-loop src/billing --model NAME         one folder, with a model (key in OPENAI_API_KEY)
  tw-loop --base-url http://localhost:11434/v1 --model qwen3    with a local model
  tw-loop hunt --since main                look for bugs in what your branch changed
  tw-loop rank                             what it would test, and why
  tw-loop verify main..HEAD                prove the tests of a pull request

Exit codes: 0 done; 1 a check said no; 2 usage or settings; 3 the project cannot be measured;
4 the writer is unusable; 130 interrupted.";

/// Writes tests, and commits each only once it has been seen to fail for the right reason.
#[derive(Parser)]
#[command(name = "tw-loop", version, after_help = EXAMPLES, max_term_width = 100)]
struct Cli {
    #[command(subcommand)]
    command: Option<Command>,
    #[command(flatten)]
    session: session::Args,
    #[command(flatten)]
    globals: Globals,
}

#[derive(Subcommand)]
enum Command {
    /// Look only for bugs, also in well-tested files, and commit only fixes
    #[command(mut_args = hunt::hide_if_idle)]
    Hunt(session::Args),
    /// Turn a bug report into a red test and a fix
    #[command(mut_args = reproduce::adapt_help)]
    Reproduce(reproduce::Args),
    /// List the mutants that the suite misses, and the tests that catch none
    Mutants(mutants::Args),
    /// List the targets with their reasons, and what was skipped
    Rank(rank::Args),
    /// Show what the suite covers, per file
    Coverage(coverage::Args),
    /// Show what was detected, what is missing, and how to install it
    Doctor(doctor::Args),
    /// Prove the new tests of your work or of anybody's commits, and check the guardrails
    Verify(verify::Args),
    /// Sort tests by how they end on a buggy and on a fixed revision
    Audit(audit::Args),
    /// Write the code that makes given tests pass
    Green(green::Args),
    /// Run a real session on a bundled example
    Demo(demo::Args),
    /// Finish a session that was cut short
    Resume(resume::Args),
    /// Draw a session again, as Markdown, HTML, JSON or SARIF
    Report(report::Args),
    /// Take a test or a fix off a session's branch, and do not offer it again
    Drop(drop::Args),
    /// Join the sessions of several shards into one branch and one report
    Merge(merge::Args),
    /// Push a session's branch, and open or update the one pull request
    Publish(publish::Args),
    /// Check coverage against a floor that only rises
    Ratchet(ratchet::Args),
    /// Write tw-loop.yaml, the CI jobs, or a coding agent's skill and stop hook
    Init(init::Args),
    /// Print shell completions, or the man page
    Completions(completions::Args),
}

/// How a command ended, where it did not fail.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
enum Exit {
    Done,
    /// A check said no.
    Refused,
}

pub fn main() -> ExitCode {
    match run(Cli::parse()) {
        Ok(Exit::Done) => ExitCode::SUCCESS,
        Ok(Exit::Refused) => ExitCode::from(1),
        Err(error) => {
            complain(&error);
            ExitCode::from(error.exit_code())
        }
    }
}

fn run(cli: Cli) -> Result<Exit> {
    interrupt::install()?;
    if cli.globals.verbose > 1 {
        let ours = tracing_subscriber::filter::Targets::new()
            .with_target("tw_loop", tracing::Level::DEBUG);
        let log = tracing_subscriber::fmt()
            .with_writer(|| MaskedLog)
            .with_max_level(tracing::Level::DEBUG)
            .finish();
        let _ = tracing::subscriber::set_global_default(
            tracing_subscriber::layer::SubscriberExt::with(log, ours),
        );
    }
    let context = Context::new(cli.globals, flags::layer(&cli.session.flags))?;
    match cli.command {
        None => session::run(&context, &cli.session),
        Some(Command::Hunt(args)) => hunt::run(&context, args),
        Some(Command::Reproduce(args)) => reproduce::run(&context, args),
        Some(Command::Mutants(args)) => mutants::run(&context, &args),
        Some(Command::Rank(args)) => rank::run(&context, &args),
        Some(Command::Coverage(args)) => coverage::run(&context, &args),
        Some(Command::Doctor(args)) => doctor::run(&context, &args),
        Some(Command::Verify(args)) => verify::run(&context, &args),
        Some(Command::Audit(args)) => audit::run(&context, &args),
        Some(Command::Green(args)) => green::run(&context, &args),
        Some(Command::Demo(args)) => demo::run(&context, &args),
        Some(Command::Resume(args)) => resume::run(&context, &args),
        Some(Command::Report(args)) => report::run(&context, &args),
        Some(Command::Drop(args)) => drop::run(&context, &args),
        Some(Command::Merge(args)) => merge::run(&context, &args),
        Some(Command::Publish(args)) => publish::run(&context, &args),
        Some(Command::Ratchet(args)) => ratchet::run(&context, &args),
        Some(Command::Init(args)) => init::run(&context, &args),
        Some(Command::Completions(args)) => completions::run(&args),
    }
}

fn complain(error: &Error) {
    let mut text = format!(
        "{} {}\n",
        style("error:").for_stderr().red().bold(),
        printable(&error.message)
    );
    if let Some(hint) = &error.hint {
        text += &format!(
            "{} {}\n",
            style("hint:").for_stderr().cyan().bold(),
            printable(hint)
        );
    }
    let _ = std::io::stderr().write_all(text.as_bytes());
}

/// Writes a result to standard output. A reader that has gone, such as `head`, is no error.
fn print(text: &str) {
    let _ = writeln!(std::io::stdout(), "{}", printable(text.trim_end()));
}

fn print_json(document: &impl serde::Serialize) {
    let mut document = serde_json::to_value(document).unwrap_or_default();
    secrets::redact_strings(&mut document, secrets::redact);
    let _ = writeln!(std::io::stdout(), "{document:#}");
}

/// Standard error, for the log, which writes each line at once.
struct MaskedLog;

impl Write for MaskedLog {
    fn write(&mut self, line: &[u8]) -> std::io::Result<usize> {
        let text = String::from_utf8_lossy(line);
        std::io::stderr().write_all(secrets::redact(&text).as_bytes())?;
        Ok(line.len())
    }

    fn flush(&mut self) -> std::io::Result<()> {
        std::io::stderr().flush()
    }
}

/// Text from a repository or a runner, with nothing that a terminal or a CI runner would obey.
fn printable(text: &str) -> String {
    crate::report::text::plain(&secrets::redact(text))
}
