//! What is asked on a terminal: approval of a patch, and answers that become spec.

use std::fs::OpenOptions;
use std::io::{IsTerminal, Write};

use super::printable;
use crate::error::{Context, Result};
use crate::journal::{FindingKind, Summary};
use crate::project::ANSWERS_FILE;
use crate::report;
use crate::workspace::{Repo, interrupt};

/// Shows a patch and asks. With nobody to ask, the answer is no.
pub fn approve(patch: &str) -> bool {
    let answer = report::without_progress(|| prompt(&format!("{patch}\nCommit this fix? [y/N] ")));
    answer.is_some_and(|answer| ["y", "yes"].contains(&answer.to_lowercase().as_str()))
}

/// Asks each open question, and adds the answers to the file that later sessions read as spec.
pub fn ask(repo: &Repo, summary: &Summary) -> Result<()> {
    for question in summary
        .findings
        .iter()
        .filter(|finding| finding.kind == FindingKind::Question)
    {
        let (function, path) = (&question.function, &question.path);
        let asked = format!(
            "\n{function} in {path}: {}\nWhat should it do? Write a sentence, or nothing to skip: ",
            question.summary
        );
        let Some(answer) = prompt(&asked) else { break };
        if answer.is_empty() {
            continue;
        }
        // The question stays out of the file: it may quote what the code does, which is no spec.
        let file = OpenOptions::new()
            .create(true)
            .append(true)
            .open(repo.root.join(ANSWERS_FILE));
        file.and_then(|mut file| write!(file, "\n## `{function}` in {path}\n{answer}\n"))
            .cannot(format!("write {ANSWERS_FILE}"))?;
        let _ = writeln!(
            std::io::stderr(),
            "Kept in {ANSWERS_FILE}; commit it to share it."
        );
    }
    Ok(())
}

/// `None` where there is no terminal, or the user has had enough.
fn prompt(text: &str) -> Option<String> {
    if !std::io::stdin().is_terminal() || !std::io::stderr().is_terminal() {
        return None;
    }
    write!(std::io::stderr(), "{}", printable(text)).ok()?;
    // Reading blocks through signals, so it waits on a thread while this one watches for Ctrl-C.
    let reader = std::thread::spawn(|| std::io::stdin().lines().next()?.ok());
    while !reader.is_finished() {
        interrupt::check().ok()?;
        std::thread::sleep(std::time::Duration::from_millis(50));
    }
    Some(reader.join().ok()??.trim().to_owned())
}
