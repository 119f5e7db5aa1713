//! Node's own test runner, and the report that `node-reporter.mjs` writes.

use camino::{Utf8Path, Utf8PathBuf};
use globset::GlobBuilder;
use itertools::Itertools;
use serde::Deserialize;

use super::super::job::Job;
use super::super::layout::{is_test, is_typescript};
use super::super::names::title_pattern;
use super::super::outcome::uncaught;
use super::{Ended, Flags, Reported, State, no_results, read_json, words};
use crate::error::Result;
use crate::runner::Problem;
use crate::workspace::Output;

const REPORTER: &str = include_str!("node-reporter.mjs");

pub(super) const FLAGS: Flags = Flags {
    with_value: "--require -r --import --loader --experimental-loader --conditions -C --env-file \
        --test-reporter --test-reporter-destination --test-name-pattern --test-skip-pattern \
        --test-shard --test-isolation --test-coverage-include --test-coverage-exclude \
        --test-global-setup --watch-path --disable-warning",
    with_values: "",
    dropped: "--test --test-reporter* --test-coverage* --experimental-test-coverage --test-shard \
        --test-update-snapshots --watch* --inspect*",
};

#[derive(Deserialize)]
struct Report {
    tests: Vec<Ended>,
    /// Files that Node reports as if each were a test: they declare none, or their process failed.
    files: Vec<Ended>,
}

pub fn arguments(job: &Job) -> Result<Option<Vec<String>>> {
    let (runner, plan) = (job.runner, &job.runner.plan);
    let reporter = job.script("node-reporter.mjs", REPORTER)?;
    let address = url::Url::from_file_path(&reporter).map_or(reporter.into_string(), String::from);
    // Ten frames, the default, may not reach from a library back to the project.
    let mut arguments = words([
        "--stack-trace-limit=50",
        "--test",
        "--test-reporter",
        &address,
    ]);
    arguments.push(format!(
        "--test-reporter-destination={}",
        job.results_file()
    ));
    if plan.script.is_none() {
        arguments.extend(runner.ready.loader.iter().cloned());
    }
    arguments.extend(plan.flags_without(if job.is_suite() {
        ""
    } else {
        "--test-name-pattern"
    }));
    let titles = job
        .selected_titles()
        .into_iter()
        .filter_map(|mut titles| titles.pop());
    let patterns = titles.unique().map(|title| title_pattern(title.trim()));
    arguments.extend(patterns.map(|title| format!(r"--test-name-pattern=^\s*{title}\s*$")));

    let files: Vec<Utf8PathBuf> = match job.is_suite() {
        true => suite_files(job),
        false => job
            .selected_files()
            .into_iter()
            .map(|file| job.runnable(file))
            .collect(),
    };
    let folder = runner.folder(job.tree);
    let relative = files
        .iter()
        .map(|file| format!("./{}", file.strip_prefix(&folder).unwrap_or(file)));
    Ok((!files.is_empty()).then(|| arguments.into_iter().chain(relative).collect()))
}

/// The files are listed here because Node 20 expands no globs, and would search nested packages.
fn suite_files(job: &Job) -> Vec<Utf8PathBuf> {
    let (runner, plan) = (job.runner, &job.runner.plan);
    let loads_types =
        plan.script.is_none() || !plan.node_flags.is_empty() || runner.ready.version >= (22, 18);
    let is_usual = |file: &Utf8Path| {
        (is_named_as_test(file)
            || (plan.script.is_none() && is_test(file) && is_node_test(job, file)))
            && (loads_types || !is_typescript(file))
    };
    let mut files = runner.layout.scripts_on_disk(job.tree);
    if plan.patterns.is_empty() {
        files.retain(|file| is_usual(file));
        return files;
    }
    let patterns = plan
        .patterns
        .iter()
        .map(|it| it.trim_start_matches("./").trim_end_matches('/'));
    let matching = patterns.flat_map(|pattern| {
        let glob = GlobBuilder::new(pattern)
            .literal_separator(true)
            .build()
            .ok();
        let glob = glob.map(|glob| glob.compile_matcher());
        let is_usual = &is_usual;
        files.iter().filter(move |file| {
            let is_named = glob.as_ref().is_some_and(|glob| glob.is_match(file));
            let in_folder = pattern == "." || file.starts_with(pattern);
            is_named || file.with_extension("") == pattern || (in_folder && is_usual(file))
        })
    });
    matching.unique().cloned().collect()
}

/// Node's rule for the files that it runs when none is named.
fn is_named_as_test(file: &Utf8Path) -> bool {
    let stem = file.file_stem().unwrap_or_default();
    file.with_extension("").iter().any(|part| part == "test")
        || stem.starts_with("test-")
        || [".test", "-test", "_test"]
            .iter()
            .any(|end| stem.ends_with(end))
}

fn is_node_test(job: &Job, file: &Utf8Path) -> bool {
    let text = job.tree.read(&job.runner.layout.root.join(file));
    text.ok()
        .flatten()
        .is_some_and(|text| text.contains("node:test"))
}

pub fn read(job: &Job, output: &Output) -> Result<Reported, Problem> {
    let Report { tests, files } = read_json(job).ok_or_else(|| no_results(job, output))?;
    let mut reported = Reported {
        tests,
        ..Reported::default()
    };
    for mut file in files {
        let path = job.repo_path(&file.file).unwrap_or_default();
        let text = job.tree.read(&path).ok().flatten().unwrap_or_default();
        let error = uncaught(&file.error).to_owned();
        // A plain script of assertions is one test. An empty file or a helper is none.
        let is_script = text.contains("assert") && !text.contains("node:test");
        if is_script && (file.state == State::Passed || error.starts_with("AssertionError")) {
            file.titles = vec![path.file_name().unwrap_or_default().into()];
            reported.tests.push(Ended { error, ..file });
        } else if file.state == State::Failed {
            reported.unloadable.push((file.file, error));
        }
    }
    Ok(reported)
}
