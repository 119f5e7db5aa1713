//! The text of the files that `init` writes.

use camino::Utf8Path;
use itertools::Itertools;
use serde::Serialize;
use serde_json::Value;

use super::test_job::{self, Setup};
use crate::error::{Context, Result};
use crate::settings;
use crate::workspace::text;

pub const GITLAB_PIPELINE: &str = ".gitlab-ci.yml";
pub const GITLAB_JOBS: &str = ".gitlab/tw-loop.yml";
const MARK: &str = "# ADD HERE:";
const FLAGS_MARK: &str = " # suite flags";

pub struct File {
    pub path: &'static str,
    pub text: String,
}

/// The files, and where their set-up was taken from.
pub type Workflows = (Vec<File>, Option<String>);

/// Every setting, commented out so that later defaults still apply.
pub fn settings() -> File {
    let lines = settings::DEFAULTS.lines().map(|line| match line {
        _ if line.is_empty() || line.starts_with('#') || line.starts_with("format:") => {
            format!("{line}\n")
        }
        _ => format!("#{line}\n"),
    });
    File {
        path: settings::REPOSITORY_FILE,
        text: lines.collect(),
    }
}

pub fn github(root: &Utf8Path) -> Result<Workflows> {
    let folder = root.join(".github/workflows").read_dir_utf8();
    let names = folder
        .into_iter()
        .flatten()
        .flatten()
        .map(|entry| entry.file_name().to_owned());
    let is_likely = |name: &String| {
        ["test", "ci."]
            .iter()
            .any(|word| name.to_lowercase().contains(word))
    };
    let mut names = names
        .filter(|name| !name.starts_with("tw-loop"))
        .sorted_by_key(|name| (!is_likely(name), name.clone()));
    let found = names.find_map(|name| {
        let path = format!(".github/workflows/{name}");
        Some((
            test_job::in_github_workflow(&read_yaml(&root.join(&path))?)?,
            path,
        ))
    });
    let (setup, source) = found.unzip();
    let files = [
        (
            ".github/workflows/tw-loop.yml",
            include_str!("github-nightly.yml"),
        ),
        (
            ".github/workflows/tw-loop-verify.yml",
            include_str!("github-verify.yml"),
        ),
    ];
    let files = files.map(|(path, template)| {
        Ok(File {
            path,
            text: fill(template, setup.as_ref())?,
        })
    });
    Ok((files.into_iter().collect::<Result<_>>()?, source))
}

pub fn gitlab(root: &Utf8Path) -> Result<Workflows> {
    let pipeline = root.join(GITLAB_PIPELINE);
    let setup = read_yaml(&pipeline)
        .as_ref()
        .and_then(test_job::in_gitlab_pipeline);
    let mut files = vec![File {
        path: GITLAB_JOBS,
        text: fill(include_str!("gitlab.yml"), setup.as_ref())?,
    }];
    if !pipeline.exists() {
        files.push(File {
            path: GITLAB_PIPELINE,
            text: format!("include:\n  - local: {GITLAB_JOBS}\n"),
        });
    }
    Ok((files, setup.map(|_| GITLAB_PIPELINE.to_owned())))
}

/// A file that does not parse has nothing to carry over.
fn read_yaml(path: &Utf8Path) -> Option<Value> {
    serde_saphyr::from_str(&text::read(path).ok()?).ok()
}

/// Puts `setup` in place of the template's marks. Without one, the marks stay for the user.
fn fill(template: &str, setup: Option<&Setup>) -> Result<String> {
    let flags = setup
        .iter()
        .flat_map(|setup| &setup.flags)
        .map(|flag| format!(" {flag}"))
        .join("");
    let mut filled = String::new();
    for line in template.lines() {
        filled += &match (setup, line.split_once(MARK)) {
            (Some(setup), Some((indent, what))) if what.contains("the steps") => {
                yaml(&setup.steps, indent)?
            }
            (Some(setup), Some((indent, _))) => yaml(&setup.keys, indent)?,
            _ => format!("{}\n", line.replace(FLAGS_MARK, &flags)),
        };
    }
    Ok(filled)
}

fn yaml(value: &impl Serialize, indent: &str) -> Result<String> {
    let text = serde_saphyr::to_string(value).cannot("write the workflow")?;
    Ok(match text.trim() {
        "[]" | "{}" => String::new(),
        _ => textwrap::indent(&text, indent),
    })
}
