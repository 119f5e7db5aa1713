//! mocha's command line, and the report that `mocha-reporter.cjs` writes.

use super::super::job::Job;
use super::super::names::full_name_pattern;
use super::super::outcome::uncaught;
use super::{Flags, Reported, no_results, read_json, words};
use crate::error::Result;
use crate::runner::Problem;
use crate::workspace::Output;

const REPORTER: &str = include_str!("mocha-reporter.cjs");

pub(super) const FLAGS: Flags = Flags {
    with_value: "--require -r --reporter -R --reporter-option --reporter-options -O --ui -u \
        --timeout -t --slow -s --grep -g --fgrep -f --config --package --opts --file --extension \
        --ignore --exclude --spec --compilers --global --globals --jobs -j --node-option -n \
        --loader --import --experimental-loader --watch-files --watch-extensions --watch-ignore \
        --project",
    with_values: "",
    dropped: "--reporter* -R -O --watch* -w --bail -b --no-exit --parallel --jobs -j --fail-zero \
        --color* -c --inspect* --growl -G",
};

pub fn arguments(job: &Job) -> Result<Vec<String>> {
    let (runner, plan) = (job.runner, &job.runner.plan);
    let mut arguments = plan.patterns.clone();
    if job.is_suite() {
        arguments.extend(plan.flags_without(""));
    } else {
        // A configured `spec` is added to the files that are named, and may hold set-up that they
        // need. So the usual files load, less those with other tests.
        let selected = job.selected_files();
        let names_files = !arguments.is_empty() || runner.config_text(job.tree).contains("spec");
        let mut usual = std::fs::read_dir(runner.folder(job.tree).join("test"))
            .into_iter()
            .flatten()
            .flatten();
        if !names_files && usual.any(|entry| entry.path().extension().is_some_and(|it| it == "js"))
        {
            arguments.push("./test".into());
        }
        arguments.extend(selected.iter().map(|file| job.runnable(file).into_string()));
        arguments.extend(plan.flags_without("--grep -g --fgrep -f --invert -i"));
        for (other, _) in runner
            .layout
            .tests(job.tree)
            .filter(|(it, _)| !selected.contains(it))
        {
            let path = job.runnable(other);
            let relative = path.strip_prefix(runner.folder(job.tree)).unwrap_or(&path);
            // Versions differ in which spelling of a path they compare.
            for spelling in [relative.as_str(), &format!("./{relative}"), path.as_str()] {
                arguments.push(format!("--exclude={}", glob_escape(spelling)));
            }
        }
    }
    if !job.selected_tests().is_empty() {
        arguments.push(format!(
            "--grep={}",
            full_name_pattern(&job.selected_titles())
        ));
    }
    let reporter = job.script("mocha-reporter.cjs", REPORTER)?;
    arguments.extend(words(["--exit", "--reporter", reporter.as_str()]));
    match (job.request.fail_fast, runner.ready.version.0) {
        (true, _) => arguments.push("--bail".into()),
        (false, 6..) => arguments.push("--no-bail".into()),
        (false, _) => {}
    }
    if runner.ready.version.0 >= 8 {
        arguments.push("--no-parallel".into());
    }
    Ok(arguments)
}

fn glob_escape(path: &str) -> String {
    path.replace(|c| "*?[]{}()!+@,\\".contains(c), "?")
}

pub fn read(job: &Job, output: &Output) -> Result<Reported, Problem> {
    if let Some(reported) = read_json(job) {
        return Ok(reported);
    }
    if output.stderr.contains("No test files found") {
        return Ok(Reported::default());
    }
    // The reporter leaves an empty file as it starts, which is after every test file has loaded.
    if output.success() || job.results_file().exists() {
        return Err(no_results(job, output));
    }
    let tracked = job.runner.layout.tests(job.tree).map(|(path, _)| path);
    let mut files = job.selected_files().into_iter().chain(tracked);
    let is_named = |file: &&crate::journal::RepoPath| {
        output
            .stderr
            .contains(job.runner.layout.relative(file).as_str())
    };
    let only = job
        .selected_files()
        .pop()
        .filter(|_| job.selected_files().len() == 1);
    Err(Problem::Build {
        file: files.find(is_named).or(only).cloned(),
        message: super::super::outcome::tidy(uncaught(&output.stderr), job.tree.root()),
    })
}
