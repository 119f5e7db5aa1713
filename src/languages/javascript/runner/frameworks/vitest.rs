//! vitest's command line, from version 1 on.

use std::sync::LazyLock;

use itertools::Itertools;
use regex::Regex;

use super::super::job::Job;
use super::super::names::full_name_pattern;
use super::{Flags, words};
use crate::error::Result;
use crate::pattern::pattern;

pub(super) const FLAGS: Flags = Flags {
    with_value: "--config -c --root -r --dir --mode --project --environment --pool --exclude \
        --workspace --reporter --outputFile --testNamePattern -t --shard --maxWorkers \
        --minWorkers --configLoader --coverage.provider --coverage.reporter --coverage.include \
        --coverage.exclude --coverage.reportsDirectory",
    with_values: "",
    dropped: "--coverage* --no-coverage --run --watch -w --no-watch --ui --open --api* --reporter \
        --outputFile* --bail --update -u --changed --shard --passWithNoTests --typecheck* \
        --sequence.seed --sequence.shuffle*",
};

static INCLUDES: LazyLock<Regex> =
    LazyLock::new(|| pattern(r"\bcoverage\s*:\s*\{(?:[^{}]|\{[^{}]*\})*\binclude\b"));

pub fn arguments(job: &Job) -> Result<Vec<String>> {
    let (plan, request) = (&job.runner.plan, job.request);
    let mut arguments = words(["run"]);
    if job.is_suite() {
        arguments.extend([plan.patterns.clone(), plan.flags_without("")].concat());
    } else {
        let files = job.selected_files().into_iter();
        arguments.extend(files.map(|file| job.runnable(file).into_string()));
        arguments.extend(plan.flags_without("--testNamePattern -t"));
        if request.variation > 0 && job.runner.ready.version >= (1, 4) {
            arguments.push("--sequence.shuffle.tests".into());
            arguments.push(format!("--sequence.seed={}", request.variation));
        }
    }
    if !job.selected_tests().is_empty() {
        let pattern = full_name_pattern(&job.selected_titles());
        arguments.push(format!("--testNamePattern={pattern}"));
    }
    // Vite may refuse a file outside the project, but leaves those in `node_modules` to Node.
    let reporter = "node_modules/vitest-reporter.mjs";
    let reporter = job.script(reporter, include_str!("vitest-reporter.mjs"))?;
    arguments.push(format!("--reporter={reporter}"));
    // Only a reporter for people tells of errors that belong to no test.
    arguments.extend(words([
        "--passWithNoTests",
        "--reporter=json",
        "--reporter=dot",
    ]));
    arguments.push(format!("--outputFile={}", job.results_file()));
    arguments.push(format!("--bail={}", u8::from(request.fail_fast)));
    arguments.push(format!("--coverage.enabled={}", request.coverage));
    if let Some(provider) = job
        .runner
        .ready
        .provider
        .as_ref()
        .filter(|_| request.coverage)
    {
        arguments.extend(provider.flags(job));
        arguments.extend(words([
            "--coverage.reporter=json",
            "--coverage.reportOnFailure",
        ]));
        arguments.push(format!(
            "--coverage.reportsDirectory={}",
            job.coverage_folder()
        ));
        if job.runner.ready.version < (4, 0) {
            arguments.push(format!("--coverage.all={}", job.is_suite()));
        }
        if job.is_suite() && !INCLUDES.is_match(&job.runner.config_text(job.tree)) {
            arguments.extend(source_globs(job).map(|glob| format!("--coverage.include={glob}")));
        }
    }
    Ok(arguments)
}

/// One glob for each top folder and extension. Without any, unloaded files are left out.
fn source_globs(job: &Job) -> impl Iterator<Item = String> {
    let layout = &job.runner.layout;
    let globs = layout.sources(job.tree).filter_map(|path| {
        let extension = path.extension()?;
        Some(match layout.relative(path).as_str().split_once('/') {
            Some((top, _)) => format!("{top}/**/*.{extension}"),
            None => format!("*.{extension}"),
        })
    });
    globs.unique()
}
