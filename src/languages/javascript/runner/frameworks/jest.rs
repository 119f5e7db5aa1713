//! jest's command line, from version 24 on.

use itertools::Itertools;

use super::super::job::Job;
use super::super::names::full_name_pattern;
use super::{Flags, words};
use crate::error::Result;

pub(super) const FLAGS: Flags = Flags {
    with_value: "--config -c --rootDir --env --testEnvironment --testEnvironmentOptions --preset \
        --maxWorkers -w --testTimeout --testNamePattern -t --outputFile --coverageDirectory \
        --coverageProvider --coverageThreshold --collectCoverageFrom --cacheDirectory --shard \
        --changedSince --testRunner --runner --globalSetup --globalTeardown --transform --globals \
        --moduleNameMapper --testResultsProcessor --testSequencer --workerIdleMemoryLimit",
    with_values: "--projects --selectProjects --ignoreProjects --roots --testMatch --testRegex \
        --testPathPattern --testPathPatterns --testPathIgnorePatterns --setupFiles --reporters \
        --setupFilesAfterEnv --coverageReporters --coveragePathIgnorePatterns --modulePaths",
    dropped: "--coverage --no-coverage --collectCoverage* --coverageDirectory --coverageProvider \
        --coverageReporters --coverageThreshold --watch* --no-watch* --bail -b --ci --json \
        --outputFile --reporters --forceExit --passWithNoTests --cacheDirectory --color* \
        --updateSnapshot -u --onlyChanged -o --changedSince --lastCommit --shard --notify \
        --testResultsProcessor --randomize --seed",
};

/// These would choose other tests than the ones asked for, or conflict with `--runInBand`.
const SUITE_ONLY: &str = "--testPathPattern --testPathPatterns --testNamePattern -t \
    --maxWorkers -w --runInBand -i --runTestsByPath";

pub fn arguments(job: &Job) -> Result<Vec<String>> {
    let (plan, version) = (&job.runner.plan, job.runner.ready.version);
    // Paths come first: after a flag that takes a list, they would join the list.
    let mut arguments;
    if job.is_suite() {
        arguments = [plan.patterns.clone(), plan.flags_without("")].concat();
    } else {
        let files = job.selected_files().into_iter();
        arguments = files.map(|file| job.runnable(file).into_string()).collect();
        arguments.extend(plan.flags_without(SUITE_ONLY));
        arguments.extend(words(["--runTestsByPath", "--runInBand"]));
        if job.request.variation > 0 && version >= (29, 5) {
            arguments.push("--randomize".into());
            arguments.push(format!("--seed={}", job.request.variation));
        }
    }
    if !job.selected_tests().is_empty() {
        let pattern = full_name_pattern(&job.selected_titles());
        arguments.push(format!("--testNamePattern={pattern}"));
    }
    // With `--bail`, jest exits before it writes its report.
    arguments.extend(words([
        "--ci",
        "--watchAll=false",
        "--watchman=false",
        "--bail=0",
    ]));
    arguments.extend(words([
        "--passWithNoTests",
        "--forceExit",
        "--reporters=default",
        "--json",
    ]));
    arguments.push(format!("--outputFile={}", job.results_file()));
    arguments.push(format!(
        "--cacheDirectory={}",
        job.tree.build_cache("jest")?
    ));
    arguments.push(format!("--coverage={}", job.request.coverage));
    if job.request.coverage {
        arguments.extend(words([
            "--coverageReporters=json",
            "--coverageThreshold={}",
        ]));
        arguments.push(format!("--coverageDirectory={}", job.coverage_folder()));
        if version >= (25, 1) {
            arguments.push("--coverageProvider=babel".into());
        }
        // Before 25, an empty list has jest measure nothing at all.
        let globs = measured_files(job).filter(|_| job.is_suite() || version >= (25, 1));
        arguments.extend(globs.map(|globs| format!("--collectCoverageFrom={globs}")));
    }
    Ok(arguments)
}

pub fn chooses_measured_files(job: &Job) -> bool {
    let config = job.runner.config_text(job.tree);
    config.contains("collectCoverageFrom") || config.contains("coveragePathIgnorePatterns")
}

/// A list in JSON. The empty one spares a single test the compiling of every unloaded file.
fn measured_files(job: &Job) -> Option<String> {
    if !job.is_suite() {
        return Some("[]".into());
    }
    if job
        .runner
        .config_text(job.tree)
        .contains("collectCoverageFrom")
    {
        return None;
    }
    let sources = job.runner.layout.sources(job.tree);
    let extensions = sources.filter_map(|path| path.extension()).unique();
    let wanted = extensions.map(|extension| format!("**/*.{extension}"));
    let unwanted = words([
        "!**/node_modules/**",
        "!**/dist/**",
        "!**/*.d.ts",
        "!**/*.min.js",
    ]);
    Some(serde_json::Value::from_iter(wanted.chain(unwanted)).to_string())
}
