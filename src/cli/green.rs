//! `tw-loop green TEST_PATH`: write the code that makes given tests pass.

use camino::Utf8PathBuf;
use itertools::Itertools;
use serde_json::json;

use super::flags::{TapeFlags, WorkFlags, layer};
use super::{Context, Exit, apply, given_tests, print, print_json};
use crate::error::{Error, Result};
use crate::journal::Edit;
use crate::testfile::TestFile;
use crate::{commands, languages};

#[derive(Debug, clap::Args)]
pub struct Args {
    /// A test file, or a folder of them; they need not be committed
    #[arg(value_name = "TEST_PATH")]
    path: Utf8PathBuf,
    /// The new branch for the commit [default: tw-loop/green-DATE-TIME]
    #[arg(long, value_name = "NAME")]
    branch: Option<String>,
    /// Also bring the source into the working tree
    #[arg(long)]
    apply: bool,
    /// Give up after N tries [default: 10]
    #[arg(long, value_name = "N")]
    max_iterations: Option<u32>,
    #[command(flatten)]
    flags: WorkFlags,
    #[command(flatten)]
    tapes: TapeFlags,
}

pub fn run(context: &Context, args: &Args) -> Result<Exit> {
    let (repo, journal) = (context.repo()?, context.journal());
    let head = repo.head()?;
    let mut flags = layer(&args.flags);
    flags.extend(layer(&json!({"max_iterations": args.max_iterations})));
    let settings = context.settings(&repo, flags, &journal)?;
    let mut branch = args.branch.clone().unwrap_or_else(|| {
        jiff::Timestamp::now()
            .strftime("tw-loop/green-%Y%m%d-%H%M%S%3f")
            .to_string()
    });
    let _claim = repo.claim_branch(&branch)?;

    let mut files = given_tests::read(&repo.root, &context.absolute(&args.path))?;
    let mut unsaved = vec![];
    for file in &files {
        if repo.read(&head, &file.path)?.as_ref() != Some(&file.text) {
            unsaved.push(file.clone());
        }
    }
    files.retain(holds_tests);
    if files.is_empty() {
        return Err(
            Error::usage(format!("{} holds no test that parses", args.path))
                .hint("name a test file, and check its syntax"),
        );
    }
    let base = if unsaved.is_empty() {
        head
    } else {
        repo.write_commit(&head, &unsaved, "test: add the tests to be made green")?
    };
    let result = commands::green(
        &repo,
        &base,
        &files,
        &settings,
        &journal,
        args.tapes.relative_to(&context.dir).tapes(None),
    )?;
    if let Some(commit) = &result.commit {
        let placed = repo.place_on_branch(&branch, None, commit)?;
        placed.warning.map_or(Ok(()), |text| journal.warn(text))?;
        branch = placed.branch;
        if args.apply {
            apply::to_checkout(&repo, &base, commit, &branch)?;
        }
    }

    if context.globals.json {
        let usage = journal.read(|summary| crate::report::json(summary)["usage"].take());
        let branch = result.commit.as_ref().map(|_| &branch);
        print_json(
            &json!({"format": 1, "green": branch.is_some(), "base": base, "branch": branch, "commit": result.commit,
            "tests": result.tests, "files": result.files, "refusals": result.refusals, "usage": usage}),
        );
    } else if result.commit.is_some() {
        print(&format!(
            "Green, and so is the suite: {} is on the branch {branch}.",
            result.files.iter().join(", ")
        ));
    } else if let Some(last) = result.refusals.last() {
        print(&format!("Nothing was committed: {}", last.detail));
    }
    Ok(if result.commit.is_some() {
        Exit::Done
    } else {
        Exit::Refused
    })
}

fn holds_tests(file: &Edit) -> bool {
    languages::of(&file.path).is_some_and(|language| {
        !TestFile::parse(language.tests, &file.path, &file.text)
            .tests
            .is_empty()
    })
}
