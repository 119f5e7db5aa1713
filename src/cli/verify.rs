//! `tw-loop verify BASE..HEAD`: the gate over anybody's commits.

use std::io::Write;

use itertools::Itertools;
use serde_json::{Value, json};

use super::flags::{ProjectFlags, layer};
use super::{Context, Exit, print, print_json};
use crate::commands::Verify;
use crate::error::{Error, Result};
use crate::gate::range::{Judged, Range, Standing, Verification};
use crate::guardrails::Breach;
use crate::report::wording::count;
use crate::settings::{Layer, REPOSITORY_FILE, Settings, SettingsFile};
use crate::workspace::Repo;

#[derive(Debug, clap::Args)]
pub struct Args {
    /// The commits, such as main..HEAD; a lone revision is the base
    #[arg(value_name = "BASE..HEAD")]
    range: String,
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
    let (repo, journal) = (context.repo()?, context.journal());
    let (target, range) = range(&repo, &args.range)?;
    let (settings, warnings) = settings(context, &target, &range, layer(&args.project))?;
    warnings.into_iter().try_for_each(|it| journal.warn(it))?;
    let verify = Verify {
        range: &range,
        settings: &settings,
        strict: args.strict,
        journal: &journal,
    };
    let found = verify.run()?;
    match context.globals.json {
        true => print_json(&document(&range, &found, args.strict)),
        false => print(&text(&found, args.strict)),
    }
    if args.annotations {
        // GitHub reads both streams, and standard output may hold nothing but the JSON.
        let lines = annotations(&found, args.strict);
        let _ = match context.globals.json {
            true => std::io::stderr().write_all(lines.as_bytes()),
            false => std::io::stdout().write_all(lines.as_bytes()),
        };
    }
    Ok(if found.passes(args.strict) {
        Exit::Done
    } else {
        Exit::Refused
    })
}

/// A range must not choose the rules that it is judged by, so they come from the `target` commit.
/// A file that no commit holds is the user's own.
fn settings(
    context: &Context,
    target: &str,
    range: &Range,
    flags: Layer,
) -> Result<(Settings, Vec<String>)> {
    let (repo, path) = (range.repo, REPOSITORY_FILE.as_ref());
    let text = repo.read(target, path)?;
    if text.is_none()
        && repo
            .read(&range.head, path)?
            .or(repo.read("HEAD", path)?)
            .is_none()
    {
        return context.settings_and_warnings(repo, flags);
    }
    let name = format!("{REPOSITORY_FILE} at {target:.7}");
    context.settings_with(repo, text.map(|text| SettingsFile { name, text }), flags)
}

/// The commit that was typed as the base, and the range from its merge base with the head.
fn range<'a>(repo: &'a Repo, typed: &str) -> Result<(String, Range<'a>)> {
    let (base, head) = typed
        .split_once("...")
        .or(typed.split_once(".."))
        .unwrap_or((typed, ""));
    let resolve = |revision: &str| {
        repo.resolve(if revision.is_empty() {
            "HEAD"
        } else {
            revision
        })
    };
    let (target, head) = (resolve(base)?, resolve(head)?);
    let base = repo
        .git_output(&["merge-base", &target, &head])
        .map_err(|_| {
            Error::usage(format!("the two ends of {typed} share no history"))
                .hint("in a shallow clone, fetch more: git fetch --unshallow")
        })?;
    Ok((target, Range { repo, base, head }))
}

/// The proof, or the refusal, in one word.
fn label(test: &Judged) -> String {
    match test.standing {
        Standing::ProvenByFix => "fix".into(),
        Standing::ProvenByMutant => "mutant".into(),
        Standing::ProvenByCrash => "crash".into(),
        Standing::Benchmark => "benchmark".into(),
        Standing::Refused(kind) | Standing::Undecided(kind) => kind.to_string(),
    }
}

fn is_proven(test: &Judged) -> bool {
    test.standing.is_proven()
}

fn document(range: &Range, found: &Verification, strict: bool) -> Value {
    let tests = found.tests.iter().map(|test| {
        json!({
            "id": test.case.to_string(),
            "proven": is_proven(test),
            "reason": format!("{}: {}", label(test), test.reason),
            "proof": is_proven(test).then(|| label(test)),
            "refusal": (!is_proven(test)).then(|| label(test)),
            "fails": test.standing.fails(strict),
            "line": test.line.unwrap_or(1),
        })
    });
    json!({
        "base": range.base,
        "head": range.head,
        "passed": found.passes(strict),
        "tests": tests.collect_vec(),
        "benchmarks": found.benchmarks.iter().map(ToString::to_string).collect_vec(),
        "violations": found.violations,
        "notices": found.notices,
    })
}

fn text(found: &Verification, strict: bool) -> String {
    let tests = found.tests.iter().map(|test| {
        let word = match test.standing.fails(strict) {
            true => "refused",
            false if is_proven(test) => "proven",
            false => "unproven",
        };
        format!(
            "{word:<10} {}\n{:<10} {}: {}\n",
            test.case,
            "",
            label(test),
            test.reason
        )
    });
    let breach = |word: &str, it: &Breach| {
        let line = it.line.map(|line| format!(":{line}")).unwrap_or_default();
        format!(
            "{word:<10} {}{line}\n{:<10} {}: {}\n",
            it.path, "", it.kind, it.detail
        )
    };
    let notices = found.notices.iter().map(|it| breach("notice", it));
    let violations = found.violations.iter().map(|it| breach("violation", it));
    let summary = format!(
        "{}: {} of {} proven, {}, {}",
        if found.passes(strict) {
            "Passed"
        } else {
            "Failed"
        },
        found.tests.iter().filter(|it| is_proven(it)).count(),
        count(found.tests.len(), "new test"),
        count(found.violations.len(), "violation"),
        count(found.notices.len(), "notice"),
    );
    let benchmarks = found
        .benchmarks
        .iter()
        .map(|it| format!("benchmark  {it}\n"));
    let details: String = tests
        .chain(benchmarks)
        .chain(notices)
        .chain(violations)
        .collect();
    format!("{details}\n{summary}").trim_start().to_owned()
}

fn annotations(found: &Verification, strict: bool) -> String {
    let tests = found.tests.iter().filter(|it| !is_proven(it)).map(|test| {
        let level = if test.standing.fails(strict) {
            "error"
        } else {
            "warning"
        };
        let message = format!("{} is not proven: {}", test.case.title(), test.reason);
        annotation(
            level,
            test.case.test.file.as_str(),
            test.line,
            &label(test),
            &message,
        )
    });
    let levels = [("error", &found.violations), ("notice", &found.notices)];
    let breaches = levels.into_iter().flat_map(|(level, breaches)| {
        breaches.iter().map(move |it| {
            annotation(
                level,
                it.path.as_str(),
                it.line,
                &it.kind.to_string(),
                &it.detail,
            )
        })
    });
    tests.chain(breaches).collect()
}

fn annotation(level: &str, file: &str, line: Option<u32>, title: &str, message: &str) -> String {
    let data = |text: &str| {
        text.replace('%', "%25")
            .replace('\n', "%0A")
            .replace(char::is_control, "")
    };
    let file = data(file).replace(':', "%3A").replace(',', "%2C");
    let line = line.map(|line| format!(",line={line}")).unwrap_or_default();
    format!(
        "::{level} file={file}{line},title={title}::{}\n",
        data(message)
    )
}

#[cfg(test)]
mod tests {
    #[test]
    fn an_annotation_is_one_command_whatever_it_quotes() {
        let line = super::annotation(
            "error",
            "a,b:c.py",
            Some(3),
            "flaky",
            "50%\r\n::stop-commands::x",
        );
        assert_eq!(
            line,
            "::error file=a%2Cb%3Ac.py,line=3,title=flaky::50%25%0A::stop-commands::x\n"
        );
    }
}
