//! Reads a failing baseline for what the suite lacks, and names the setting that supplies it.

use std::sync::LazyLock;

use camino::Utf8Path;
use itertools::Itertools;
use regex::Regex;

use crate::pattern::pattern;
use crate::runner::{Problem, Run, Status};
use crate::workspace::Worktree;

const SHOWN_FAILURES: usize = 5;
const EXPLAINED_FAILURES: usize = 10;
const MOST_REMEDIES: usize = 3;
const LONGEST_ERROR: usize = 300;

pub struct Remedy {
    pub advice: String,
    /// The suite wants a service, a variable or a file that a setting can supply.
    pub wants_setting: bool,
}

static SERVICE: LazyLock<Regex> = LazyLock::new(|| {
    pattern(
        r"(?i)connection ?refused|ECONNREFUSED|could not connect|connection to server .* failed|can't connect to",
    )
});
static VARIABLE: LazyLock<Regex> = LazyLock::new(|| {
    pattern(
        r#"KeyError: '([A-Z][A-Z0-9_]{2,})'|(?i:env(?:ironment)? var(?:iable)?s?):? [`'"]?([A-Z][A-Z0-9_]{2,})|\b([A-Z][A-Z0-9]*_[A-Z0-9_]+)[`'"]? (?:env\w* variable|is not set|not set|must be set|is required)"#,
    )
});
static MISSING_FILE: LazyLock<Regex> = LazyLock::new(|| {
    pattern(r#"(?i)(?:no such file|ENOENT)[^'"\n]*['"]([^'"\n]+)['"]|open (\S+): no such file"#)
});
static MISSING_PACKAGE: LazyLock<Regex> =
    LazyLock::new(|| pattern(r"(?:No module named|Cannot find (?:module|package)) '([^'.][^']*)'"));

static REFUSED: LazyLock<Regex> = LazyLock::new(|| {
    pattern(
        r"(?i)read-only file system|permission denied|operation not permitted|\bE(ROFS|ACCES)\b|AccessDenied",
    )
});
static OFFLINE: LazyLock<Regex> = LazyLock::new(|| {
    pattern(
        r"(?i)network is unreachable|name resolution|\b(ENETUNREACH|EAI_AGAIN)\b|UnknownHostException",
    )
});
static PATH: LazyLock<Regex> = LazyLock::new(|| pattern(r#"/[^\s'":,()]+"#));

pub fn for_run(tree: &Worktree, run: &Run) -> Option<Remedy> {
    let remedies = failures(run).filter_map(|(_, message)| for_text(tree, message));
    let remedies = remedies.unique_by(|it| it.advice.clone()).collect_vec();
    let mut advice = remedies.iter().take(MOST_REMEDIES).map(|it| &it.advice);
    (!remedies.is_empty()).then(|| Remedy {
        advice: advice.join("; "),
        wants_setting: remedies.iter().any(|it| it.wants_setting),
    })
}

fn for_text(tree: &Worktree, text: &str) -> Option<Remedy> {
    let captured = |pattern: &Regex| -> Vec<String> {
        let groups = pattern
            .captures_iter(text)
            .filter_map(|found| found.iter().skip(1).flatten().next());
        groups.map(|group| group.as_str().to_owned()).collect()
    };
    let setting = |advice: String| {
        Some(Remedy {
            advice,
            wants_setting: true,
        })
    };
    if SERVICE.is_match(text) {
        return setting(
            "the suite needs a service, and tests have no network; start it and pass --service HOST:PORT (the `services` setting)".into(),
        );
    }
    let left_behind = |path: &str| {
        let path = Utf8Path::new(path);
        let path = path.strip_prefix(tree.root()).unwrap_or(path);
        let only_in_checkout = path.is_relative()
            && tree.repo().root.join(path).exists()
            && !tree.root().join(path).exists();
        only_in_checkout.then(|| path.to_string())
    };
    if let Some(path) = captured(&MISSING_FILE)
        .iter()
        .find_map(|path| left_behind(path))
    {
        return setting(format!(
            "the suite needs {path}, which is not committed; pass --copy-file {path} (the `copy_files` setting)"
        ));
    }
    if let Some(name) = captured(&VARIABLE).first() {
        let dotenv = left_behind(".env")
            .map(|_| ", or --copy-file .env (`copy_files`)")
            .unwrap_or_default();
        return setting(format!(
            "the suite needs the variable {name}; set it under `env` in tw-loop.yaml, or pass --pass-env {name} (`pass_env`){dotenv}"
        ));
    }
    let install = captured(&MISSING_PACKAGE).first().map(|name| {
        format!("install `{name}` and the project's other test dependencies, or commit it if it is your own file")
    });
    install
        .or_else(|| sandbox(tree, text))
        .map(|advice| Remedy {
            advice,
            wants_setting: false,
        })
}

/// How the sandbox or the empty home explains a failure.
fn sandbox(tree: &Worktree, text: &str) -> Option<String> {
    let home = tree.home(0);
    let as_the_user_has_it = |path: &Utf8Path| {
        let in_home = home.as_ref().and_then(|home| path.strip_prefix(home).ok());
        match in_home {
            Some(name) => Some(Utf8Path::from_path(&std::env::home_dir()?)?.join(name))
                .filter(|_| !path.exists()),
            None => tree.hides(path).then(|| path.to_owned()),
        }
    };
    let paths = PATH.find_iter(text).map(|it| Utf8Path::new(it.as_str()));
    if let Some(path) = paths.filter_map(as_the_user_has_it).find(|it| it.exists()) {
        return Some(format!(
            "the sandbox gives tests an empty home folder, and hides {path}; pass --readable {path} (the `readable` setting)"
        ));
    }
    let cause = if REFUSED.is_match(text) {
        "the sandbox lets tests write only in the worktree, their own home folder and TMPDIR"
    } else if OFFLINE.is_match(text) {
        "the sandbox gives tests no network"
    } else {
        return None;
    };
    (tree.is_sandboxed()).then(|| format!("{cause}; --sandbox none lifts that"))
}

/// A warning for each of the first few failures, with its error and what would mend it.
pub fn failures_explained(tree: &Worktree, run: &Run) -> Vec<String> {
    let mut failures = failures(run).unique_by(|(name, _)| name.clone());
    let explain = |(name, message): (String, &str)| {
        let error = message.lines().next().unwrap_or_default();
        let error = console::truncate_str(error, LONGEST_ERROR, "…");
        let advice = for_text(tree, message).map(|remedy| format!(" ({})", remedy.advice));
        format!("{name} fails: {error}{}", advice.unwrap_or_default())
    };
    let mut warnings = (failures.by_ref().take(EXPLAINED_FAILURES).map(explain)).collect_vec();
    if let more @ 1.. = failures.count() {
        warnings.push(format!("{more} more tests fail"));
    }
    warnings
}

/// The first few failures, one a line.
pub fn first_failures(run: &Run) -> String {
    let lines = failures(run)
        .map(|(name, message)| format!("  {name}: {}", message.lines().next().unwrap_or_default()));
    lines.unique().take(SHOWN_FAILURES).join("\n")
}

fn failures(run: &Run) -> impl Iterator<Item = (String, &str)> {
    let failed = run
        .results
        .iter()
        .filter(|result| !matches!(result.status, Status::Passed | Status::Skipped));
    let problems = run.problems.iter().filter_map(|problem| match problem {
        Problem::Build { file, message } => Some((
            file.as_ref().map_or("build".into(), ToString::to_string),
            message.as_str(),
        )),
        Problem::NoResults { message } => Some(("runner".into(), message.as_str())),
        Problem::TimedOut => None,
    });
    problems.chain(failed.map(|result| (result.id.to_string(), result.message.as_str())))
}
