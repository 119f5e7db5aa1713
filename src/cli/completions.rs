//! `tw-loop completions`: shell completions and the man page, from the same flags as `--help`.

use std::io::Write;

use clap::CommandFactory;
use clap_complete::Shell;

use super::{Cli, Exit};
use crate::error::{Context, Result};

#[derive(Debug, clap::Args)]
pub struct Args {
    /// The shell to complete for
    #[arg(required_unless_present = "man")]
    shell: Option<Shell>,
    /// Print the man page instead
    #[arg(long, conflicts_with = "shell")]
    man: bool,
}

pub fn run(args: &Args) -> Result<Exit> {
    let mut text = vec![];
    match args.shell {
        Some(shell) => clap_complete::generate(shell, &mut Cli::command(), "tw-loop", &mut text),
        None => clap_mangen::Man::new(Cli::command())
            .render(&mut text)
            .cannot("draw the man page")?,
    }
    let _ = std::io::stdout().write_all(&text);
    Ok(Exit::Done)
}
