//! `tw-loop init`: writes the settings file, the CI jobs, and a coding agent's skill and hook.

mod agent;
mod files;
mod gitlab;
mod missing;
mod test_job;

use std::fs;

use serde_json::json;

use super::{Context, Exit, print, print_json};
use crate::error::{Context as _, Error, Result};

#[derive(Debug, clap::Args)]
pub struct Args {
    /// Also write the nightly job and the `verify` check for this CI system
    #[arg(long, value_name = "SYSTEM")]
    ci: Option<Ci>,
    /// Write a skill and a stop hook, so that this coding agent's own tests go through `verify`
    #[arg(long, value_name = "NAME")]
    agent: Option<agent::Agent>,
    /// Replace files that exist
    #[arg(long)]
    force: bool,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, clap::ValueEnum)]
enum Ci {
    Github,
    Gitlab,
}

pub fn run(context: &Context, args: &Args) -> Result<Exit> {
    let repo = context.repo()?;
    let root = repo.root.clone();
    let exists = |path: &str| root.join(path).symlink_metadata().is_ok();
    let files::Workflows {
        mut files,
        taken,
        doubts,
    } = match args.ci {
        None => files::Workflows::default(),
        Some(Ci::Github) => files::github(&repo)?,
        Some(Ci::Gitlab) => files::gitlab(&root)?,
    };
    let (setup, source) = taken.unzip();
    let missing = args.ci.map(|_| missing::in_ci(&repo, setup.as_ref()));
    let missing = missing.transpose()?.unwrap_or_default();
    let settings = files::settings();
    match (args.ci, args.agent) {
        (None, Some(_)) => {}
        (Some(_), _) if exists(settings.path) => {}
        _ => files.insert(0, settings),
    }
    let is_current =
        |it: &files::File| fs::read(root.join(it.path)).is_ok_and(|old| old == it.text.as_bytes());
    files.extend(args.agent.map(|it| it.skill()).filter(|it| !is_current(it)));
    let hooked = args
        .agent
        .map(|it| it.settings_with_hook(&root))
        .transpose()?
        .flatten();
    if let Some(file) = files.iter().find(|file| exists(file.path) && !args.force) {
        return Err(Error::usage(format!("{} exists already", file.path))
            .hint("pass --force to replace it"));
    }
    let next = args
        .ci
        .map(|ci| next_steps(ci, source.as_deref(), exists(files::GITLAB_PIPELINE)));
    files.extend(hooked);
    for file in &files {
        let path = root.join(file.path);
        // A link is replaced, and not followed.
        if path.is_symlink() {
            fs::remove_file(&path).cannot(format!("replace {path}"))?;
        }
        let folder = fs::create_dir_all(path.parent().unwrap_or(&root));
        folder
            .and_then(|()| fs::write(&path, &file.text))
            .cannot(format!("write {path}"))?;
    }
    let written = files.iter().map(|file| file.path);
    let mut next = next.unwrap_or_default();
    next.extend(doubts);
    next.extend(args.agent.map(|it| it.next_step().to_owned()));
    if context.globals.json {
        print_json(&json!({"written": Vec::from_iter(written), "missing": missing, "next": next}));
    } else {
        let lines = written
            .map(|path| format!("wrote {path}"))
            .chain(missing.iter().map(|what| format!("missing: {what}")))
            .chain(next.iter().map(|step| format!("next: {step}")));
        print(&itertools::join(lines, "\n"));
    }
    Ok(Exit::Done)
}

fn next_steps(ci: Ci, source: Option<&str>, has_pipeline: bool) -> Vec<String> {
    let mut steps = vec![
        match source {
            Some(source) => format!("check the set-up that was carried over from {source}"),
            None => "no test job was found to copy: fill in the places marked ADD HERE".to_owned(),
        },
        format!(
            "set the CI variable TW_LOOP_SOURCE to the git address of tw-loop; the jobs install its tag {}",
            files::VERSION_TAG
        ),
    ];
    steps.push(match ci {
        Ci::Github => {
            "in Settings > Actions > General, allow Actions to create pull requests".to_owned()
        }
        Ci::Gitlab => format!(
            "add a pipeline schedule, and GITLAB_TOKEN as {} says",
            files::GITLAB_JOBS
        ),
    });
    if ci == Ci::Gitlab && has_pipeline {
        steps.push(format!(
            "add `include: {}` to {}",
            files::GITLAB_JOBS,
            files::GITLAB_PIPELINE
        ));
    }
    steps
}
