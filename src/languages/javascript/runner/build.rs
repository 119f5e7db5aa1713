//! Packages whose tests load compiled output, which must be built again after every edit.

use std::sync::LazyLock;
use std::time::Duration;

use camino::{Utf8Path, Utf8PathBuf};
use itertools::Itertools;
use regex::Regex;

use super::NodeRunner;
use super::layout::compiled_extension;
use super::script::{self, Step, listed};
use crate::error::Result;
use crate::pattern::pattern;
use crate::workspace::{Command, Worktree};

const COMPILERS: &str = "tsc babel swc esbuild rollup tsup tsdown tshy unbuild microbundle webpack";
const OUTPUT_FOLDERS: [&str; 4] = ["dist", "lib", "build", "out"];
const FIRST_BUILD_LIMIT: Duration = Duration::from_secs(900);

static OUT_DIR: LazyLock<Regex> =
    LazyLock::new(|| pattern(r#"(?m)^[^/\n]*"outDir"\s*:\s*"(?:\./)?([\w.-]+(?:/[\w.-]+)*)"#));

#[derive(Debug)]
pub struct Build {
    script: String,
    /// Relative to the package.
    output: Utf8PathBuf,
    /// The tests are compiled too, and run from the output.
    pub holds_tests: bool,
}

impl Build {
    /// Runs what the test script builds first. Returns it if each run has to repeat it.
    pub fn prepare(
        runner: &NodeRunner,
        tree: &Worktree,
        notes: &mut Vec<String>,
    ) -> Result<Option<Self>> {
        let loaded = loaded_output(runner, tree);
        let mut steps: Vec<Step> = runner
            .plan
            .earlier
            .iter()
            .filter(|it| builds(it))
            .cloned()
            .collect();
        if steps.is_empty() && loaded.is_some() {
            steps = script::steps(&runner.manifest, "build");
        }
        if steps.is_empty() {
            return Ok(None);
        }
        let script = steps.iter().map(shell_text).join(" && ");
        let first = runner.command(tree, "sh").args(["-c", &script]);
        let output = first.timeout(FIRST_BUILD_LIMIT).run()?;
        if !output.success() {
            notes.push(format!("the build `{script}` failed: {}", output.excerpt()));
        }
        Ok(loaded.map(|output| Self {
            script,
            holds_tests: runs_from(runner, &output),
            output,
        }))
    }

    pub fn command(&self, runner: &NodeRunner, tree: &Worktree) -> Command {
        if self.holds_tests {
            self.clean(&runner.folder(tree));
        }
        runner.command(tree, "sh").args(["-c", &self.script])
    }

    /// A compiler leaves behind the output of a test file that has since been removed. What cannot
    /// be removed shows as a failing test.
    fn clean(&self, folder: &Utf8Path) {
        let output = folder.join(&self.output).canonicalize_utf8().ok();
        let is_inside = |output: &Utf8PathBuf| output.starts_with(folder) && output != folder;
        if let Some(output) = output.filter(is_inside) {
            let _ = std::fs::remove_dir_all(output);
        }
        // With its record of the last build, `tsc` would write nothing.
        for entry in folder.read_dir_utf8().into_iter().flatten().flatten() {
            if entry.path().extension() == Some("tsbuildinfo") {
                let _ = std::fs::remove_file(entry.path());
            }
        }
    }

    /// Where `file` is compiled to; both are relative to the package's `folder`.
    pub fn compiled(&self, folder: &Utf8Path, file: &Utf8Path) -> Option<Utf8PathBuf> {
        let parts: Vec<&str> = file.iter().collect();
        let tails = (0..parts.len()).map(|start| self.output.join(parts[start..].join("/")));
        tails
            .map(|path| path.with_extension(compiled_extension(file)))
            .find(|path| folder.join(path).is_file())
    }
}

fn builds(step: &Step) -> bool {
    let in_build_script = ["build", "compile", "generate"]
        .iter()
        .any(|it| step.script.contains(it));
    let emits = listed(COMPILERS, step.program()) && !step.words.iter().any(|it| it == "--noEmit");
    in_build_script || emits
}

/// Words with a wildcard stay bare, for the shell to expand as it did in the script.
fn shell_text(step: &Step) -> String {
    let is_wildcard = |word: &str| {
        word.contains('*')
            && word
                .chars()
                .all(|c| c.is_alphanumeric() || "*./_-".contains(c))
    };
    let env = step
        .env
        .iter()
        .map(|(name, value)| format!("{name}={}", shell_words::quote(value)));
    let words = step.words.iter().map(|word| match is_wildcard(word) {
        true => word.clone(),
        false => shell_words::quote(word).into_owned(),
    });
    env.chain(words).join(" ")
}

fn runs_from(runner: &NodeRunner, output: &Utf8Path) -> bool {
    let mut patterns = runner.plan.patterns.iter();
    patterns.any(|pattern| Utf8Path::new(pattern.trim_start_matches("./")).starts_with(output))
}

/// The untracked folder that the tests run from or import.
fn loaded_output(runner: &NodeRunner, tree: &Worktree) -> Option<Utf8PathBuf> {
    let root = &runner.layout.root;
    let tsconfig = tree
        .read(&root.join("tsconfig.json"))
        .ok()
        .flatten()
        .unwrap_or_default();
    let configured = OUT_DIR.captures(&tsconfig).and_then(|found| found.get(1));
    let tests: Vec<String> = runner
        .layout
        .tests(tree)
        .map(|(_, text)| text.replace('"', "'"))
        .collect();
    let is_loaded = |folder: &&str| {
        let is_main = runner
            .manifest
            .entry_points()
            .iter()
            .any(|it| Utf8Path::new(it).starts_with(folder));
        let imports = |text: &String| {
            text.contains(&format!("./{folder}/"))
                || text.contains(&format!("./{folder}'"))
                || (is_main && (text.contains("'..'") || text.contains("'../'")))
        };
        let output = root.join(folder);
        let is_tracked = tree.files().iter().any(|path| path.starts_with(&output));
        let is_source_folder = runner
            .layout
            .sources(tree)
            .any(|path| path.iter().contains(folder));
        !folder.contains("..")
            && !is_tracked
            && !is_source_folder
            && (runs_from(runner, Utf8Path::new(folder)) || tests.iter().any(imports))
    };
    let folders = configured
        .map(|found| found.as_str())
        .into_iter()
        .chain(OUTPUT_FOLDERS);
    folders.into_iter().find(is_loaded).map(Utf8PathBuf::from)
}
