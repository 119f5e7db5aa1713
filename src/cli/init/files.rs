//! The text of the files that `init` writes.

use camino::Utf8Path;
use itertools::Itertools;
use serde::Serialize;
use serde_json::Value;

use super::gitlab;
use super::test_job::{self, Setup};
use crate::error::{Context, Result};
use crate::workspace::{Repo, text};
use crate::{publish, settings};

pub const GITLAB_PIPELINE: &str = ".gitlab-ci.yml";
pub const GITLAB_JOBS: &str = ".gitlab/tw-loop.yml";
const MARK: &str = "# ADD HERE:";
/// The release that the jobs install.
pub const VERSION_TAG: &str = concat!("v", env!("CARGO_PKG_VERSION"));
const FLAGS_MARK: &str = " # suite flags";

pub struct File {
    pub path: &'static str,
    pub text: String,
}

#[derive(Default)]
pub struct Workflows {
    pub files: Vec<File>,
    /// What the test job sets up, and the file that has that job.
    pub taken: Option<(Setup, String)>,
    /// What only the user can check.
    pub doubts: Vec<String>,
}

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

pub fn github(repo: &Repo) -> Result<Workflows> {
    let root = &repo.root;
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
    let taken = names.find_map(|name| {
        let path = format!(".github/workflows/{name}");
        Some((
            test_job::in_github_workflow(&read_yaml(&root.join(&path))?)?,
            path,
        ))
    });
    let (setup, upload) = (taken.as_ref().map(|it| &it.0), upload_tag(repo));
    let install = fill(include_str!("github-install.yml"), None, &[])?;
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
            text: fill(template, setup, &[("install", &install)])?.replace("UPLOAD_TAG", upload),
        })
    });
    Ok(Workflows {
        files: files.into_iter().collect::<Result<_>>()?,
        taken,
        doubts: vec![],
    })
}

/// Enterprise Server and Gitea have only the old artifact service, and github.com only the new.
fn upload_tag(repo: &Repo) -> &'static str {
    match repo.git_output(&["remote", "get-url", "origin"]) {
        Ok(url) if publish::is_self_hosted(&url) => "v3.2.2",
        _ => "v7",
    }
}

pub fn gitlab(root: &Utf8Path) -> Result<Workflows> {
    let pipeline = root.join(GITLAB_PIPELINE);
    let theirs = read_yaml(&pipeline).unwrap_or_default();
    let setup = test_job::in_gitlab_pipeline(&theirs);
    let (stage, rules) = (
        yaml(&gitlab::stage_and_tags(&theirs))?,
        yaml(&gitlab::rules(&theirs))?,
    );
    let parts = [("stage and tags", stage.as_str()), ("rules", &rules)];
    let mut files = vec![File {
        path: GITLAB_JOBS,
        text: fill(include_str!("gitlab.yml"), setup.as_ref(), &parts)?,
    }];
    if !pipeline.exists() {
        files.push(File {
            path: GITLAB_PIPELINE,
            text: format!("include:\n  - local: {GITLAB_JOBS}\n"),
        });
    }
    Ok(Workflows {
        files,
        taken: setup.map(|it| (it, GITLAB_PIPELINE.to_owned())),
        doubts: gitlab::doubts(&theirs),
    })
}

/// A file that does not parse has nothing to carry over.
fn read_yaml(path: &Utf8Path) -> Option<Value> {
    serde_saphyr::from_str(&text::read(path).ok()?).ok()
}

/// Puts `parts` and `setup` in place of the template's marks. Without a set-up, its marks stay for
/// the user.
fn fill(template: &str, setup: Option<&Setup>, parts: &[(&str, &str)]) -> Result<String> {
    let flags = setup
        .iter()
        .flat_map(|setup| &setup.flags)
        .map(|flag| format!(" {flag}"))
        .join("");
    let parts = [parts, &[("script", include_str!("install.sh"))]].concat();
    let mut filled = String::new();
    for line in template.lines() {
        let mark = line.trim_start();
        let indent = &line[..line.len() - mark.len()];
        let part = (parts.iter()).find(|(name, _)| mark.strip_prefix("# FILL: ") == Some(name));
        let text = match (part, setup.filter(|_| mark.starts_with(MARK))) {
            (Some((_, text)), _) => (*text).to_owned(),
            (_, Some(setup)) if mark.contains("the steps") => yaml(&setup.steps)?,
            (_, Some(setup)) => yaml(&setup.keys)?,
            _ => {
                mark.replace(FLAGS_MARK, &flags)
                    .replace("VERSION_TAG", VERSION_TAG)
                    + "\n"
            }
        };
        filled += &textwrap::indent(&text, indent);
    }
    Ok(filled)
}

fn yaml(value: &impl Serialize) -> Result<String> {
    let text = serde_saphyr::to_string(value).cannot("write the workflow")?;
    Ok(match text.trim() {
        "[]" | "{}" => String::new(),
        _ => text,
    })
}
