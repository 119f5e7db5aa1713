//! A red/green test writer: every committed test has been seen to fail for the right reason.
//!
//! The product is the command line. `docs/architecture.md` maps the modules.

mod cli;
mod commands;
mod coverage;
mod digest;
mod encoding;
mod error;
mod explore;
mod gate;
mod guardrails;
mod journal;
mod languages;
mod llm;
mod paths;
mod pattern;
mod project;
mod publish;
mod rank;
mod report;
mod runner;
mod secrets;
mod session;
mod settings;
mod source;
mod testfile;
mod workspace;
mod writer;

/// Runs the command line of the current process and returns its exit code.
pub fn main() -> std::process::ExitCode {
    cli::main()
}
