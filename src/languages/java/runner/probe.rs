//! Maven's one online run: a test of our own in each module, and none of the project's.

use std::sync::LazyLock;

use camino::Utf8PathBuf;
use itertools::Itertools;
use regex::Regex;

use super::build::JavaModule;
use super::home::Framework;
use super::sources::Sources;
use super::{maven, results};
use crate::error::{Error, Result};
use crate::paths::folder_of;
use crate::pattern::pattern;
use crate::runner::toolchain::{self, FETCH_LIMIT};
use crate::workspace::{Command, Worktree};

/// Has `maven` fetch and compile everything, and fills in each module's class path.
pub fn run(tree: &Worktree, maven: Command, modules: &mut [JavaModule]) -> Result<()> {
    let reports = toolchain::fresh_folder(tree.scratch().join("maven-probes"))?;
    let report = |index: usize| reports.join(index.to_string()).into_string();
    let sources = Sources::scan(tree, modules)?;
    let (mut probes, mut frameworks) = (vec![], vec![]);
    for (index, module) in modules.iter().enumerate() {
        let framework = Framework::of(tree, module, &sources, index)?;
        if let Some((framework, folder)) = framework.zip(module.tests.folders.first()) {
            let place = report(index).replace('\\', "\\\\").replace('"', "\\\"");
            let text =
                include_str!("TwLoopProbe.java").replace("ANNOTATION", framework.annotation());
            let path = folder.join("twloop/TwLoopProbe.java");
            tree.write(&path, &text.replace("REPORT", &place))?;
            probes.push(tree.root().join(path));
            frameworks.push(framework);
        }
    }
    let maven = maven.args(["-Dtest=TwLoopProbe", "test"]);
    let output = maven.timeout(FETCH_LIMIT).run();
    for probe in probes {
        toolchain::remove_folder(folder_of(&probe))?;
        // The folders that were made only for the probe go too.
        let _ = probe.ancestors().skip(2).try_for_each(std::fs::remove_dir);
    }
    let output = output.map_err(|error| error.hint(maven::INSTALL))?;
    if !output.success() {
        let (_, message) = results::cause(tree, &output);
        return Err(
            Error::unmeasurable(format!("Maven cannot build the project:\n{message}"))
                .hint("check that `mvn test` works in a fresh clone"),
        );
    }
    if frameworks.iter().all_equal_value().ok() == Some(&Framework::JUnit5) {
        check_runs_junit_5(&output.stdout)?;
    }
    for (index, module) in modules.iter_mut().enumerate() {
        learn(module, &toolchain::read_lossy(report(index).as_ref()));
        toolchain::remove_folder(&module.tests.classes.join("twloop"))?;
    }
    Ok(())
}

/// The Surefire that Maven 3.8 brings passes over JUnit 5 tests in silence.
pub fn check_runs_junit_5(log: &str) -> Result<()> {
    static OLD: LazyLock<Regex> =
        LazyLock::new(|| pattern(r"surefire(?:-plugin)?:(2\.(?:\d|1[0-8])(?:\.\d+)?):test"));
    match OLD.captures(log) {
        None => Ok(()),
        Some(old) => Err(
            Error::unmeasurable(format!("Surefire {} runs no JUnit 5 test", &old[1])).hint(
                "give maven-surefire-plugin version 3.2.5 or later in pom.xml, or use Maven 3.9",
            ),
        ),
    }
}

/// Takes in what the probe wrote.
fn learn(module: &mut JavaModule, report: &str) {
    let mut lines = report.lines();
    module.java_home = lines.next().map(Utf8PathBuf::from);
    let entries = lines
        .flat_map(|line| line.split(':'))
        .map(Utf8PathBuf::from);
    let is_surefire = |entry: &Utf8PathBuf| entry.iter().any(|part| part == "surefire");
    let entries = entries.filter(|entry| entry.is_absolute() && !is_surefire(entry));
    module.class_path = entries.unique().collect();
    let tests =
        (module.class_path.iter()).find(|entry| entry.join("twloop/TwLoopProbe.class").is_file());
    if let Some(tests) = tests.filter(|tests| **tests != module.tests.classes) {
        module.tests.classes = tests.clone();
        module.main.classes = module.class_path.get(1).cloned().unwrap_or_default();
    } else if !module.class_path.is_empty() && tests.is_none() {
        // On the module path, the tests are patched in and not listed.
        module.class_path.insert(0, module.tests.classes.clone());
    }
}
