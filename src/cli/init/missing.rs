//! What the generated jobs would fail without.

use std::sync::LazyLock;

use itertools::Itertools;
use regex::Regex;
use serde_json::Value;

use super::test_job::Setup;
use crate::error::Result;
use crate::pattern::pattern;
use crate::project::{Project, no_runner};
use crate::settings::{self, REPOSITORY_FILE, SettingsFile, Sources, WriterKind};
use crate::workspace::{Repo, text};

/// Official images that come without git.
static LEAN_IMAGE: LazyLock<Regex> =
    LazyLock::new(|| pattern(r"slim|alpine|^(ubuntu|debian|eclipse-temurin)\b"));

/// The name of a toolchain's image, the input of its set-up action, and the oldest that works.
const TOOLCHAINS: [(&str, &str, &[u32]); 3] = [
    ("node", "node-version", &[20]),
    ("python", "python-version", &[3, 8]),
    ("golang", "go-version", &[1, 20]),
];

/// One sentence for each thing, with what to do about it.
pub fn in_ci(repo: &Repo, setup: Option<&Setup>) -> Result<Vec<String>> {
    let mut missing = of_project(repo)?;
    if let Some(setup) = setup {
        missing.extend(old_toolchains(repo, setup));
        let image = setup.image().filter(|it| LEAN_IMAGE.is_match(it));
        let script = serde_json::json!([setup.keys, setup.steps]).to_string();
        if let Some(image) = image.filter(|_| !script.split([' ', '"']).contains(&"git")) {
            missing.push(format!(
                "git, which the image {image} lacks: install it first, or use a full image"
            ));
        }
        missing.extend(setup.unknown_services.iter().map(|name| {
            format!("the port of the service {name}: add `--service HOST:PORT` to the commands, or tests cannot reach it")
        }));
    }
    Ok(missing)
}

fn of_project(repo: &Repo) -> Result<Vec<String>> {
    // A job has the repository's settings, and none of this machine's.
    let file = text::read(&repo.root.join(REPOSITORY_FILE)).ok();
    let (settings, ignored) = settings::load(Sources {
        repository: file.map(|text| SettingsFile {
            name: REPOSITORY_FILE.into(),
            text,
        }),
        ..Sources::default()
    })?;
    let untrusted = ignored.iter().map(|warning| {
        let what = warning.split(';').next().unwrap_or_default();
        format!("trust: the jobs will be {what} until you add `--trust` to their commands")
    });
    let mut missing = untrusted.collect_vec();
    let Ok(head) = repo.head() else {
        return Ok(missing);
    };
    let units = Project::detect(repo, &head, &settings, &[])?.units;
    let found = units.iter().filter_map(|unit| unit.language);
    if units.is_empty() {
        let error = no_runner(&[]);
        missing.push(format!("a test suite: {}", error.hint.unwrap_or_default()));
    } else if settings.writer_kind() == WriterKind::Builtin
        && found.clone().all(|it| it.dialect.is_none())
        && let Some(language) = found.clone().next()
    {
        missing.push(format!(
            "a model: the nightly job cannot write tests in {} without one. Set `model` in {REPOSITORY_FILE}, and OPENAI_API_KEY among the CI secrets",
            language.name
        ));
    }
    Ok(missing)
}

fn old_toolchains(repo: &Repo, setup: &Setup) -> impl Iterator<Item = String> {
    TOOLCHAINS.into_iter().filter_map(|(name, input, oldest)| {
        let of_step = |step: &Value| {
            let file = || step["with"][format!("{input}-file")].as_str();
            let in_file = || text::read(&repo.root.join(file()?)).ok();
            setup.resolved(&step["with"][input]).or_else(in_file)
        };
        let of_image = || {
            let image = setup.image()?;
            let (found, tag) = image.rsplit('/').next()?.split_once(':')?;
            (found == name).then(|| tag.to_owned())
        };
        let version = setup.steps.iter().rev().find_map(of_step).or_else(of_image)?;
        let numbers = version_numbers(&version);
        // `3` and `3.x` ask for the newest.
        let is_old = numbers[..] < *oldest && !oldest.starts_with(&numbers);
        is_old.then(|| {
            let (version, oldest) = (version.trim(), oldest.iter().join("."));
            format!("{name} {oldest} or later: your test job has {version}, so raise it in tw-loop's jobs")
        })
    })
}

/// The numbers that a version starts with: `[3, 12]` of "3.12-slim".
pub fn version_numbers(version: &str) -> Vec<u32> {
    let parts = version.trim().trim_start_matches('v').split(['.', '-']);
    parts.map_while(|part| part.parse().ok()).collect()
}
