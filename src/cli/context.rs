//! What every command starts from: the folder, the repository and the settings.

use camino::{Utf8Path, Utf8PathBuf};
use etcetera::BaseStrategy;
use itertools::Itertools;

use crate::error::{Context as _, Error, Result};
use crate::journal::{Journal, RepoPath};
use crate::paths::without_dots;
use crate::settings::{self, Layer, REPOSITORY_FILE, Settings, SettingsFile, Sources};
use crate::workspace::{Repo, text};
use crate::{publish, report, secrets};

const NAMED_FILES: usize = 3;

#[derive(Debug, Clone, clap::Args)]
#[command(next_help_heading = "General")]
pub struct Globals {
    /// Run as if started in DIR
    #[arg(short = 'C', global = true, value_name = "DIR")]
    pub directory: Option<Utf8PathBuf>,
    /// Print the result as one JSON document; progress stays on standard error
    #[arg(long, global = true)]
    pub json: bool,
    /// Let the repository's tw-loop.yaml set the endpoint, the agent and the sandbox
    #[arg(long, global = true, env = "TW_LOOP_TRUST", value_parser = clap::builder::FalseyValueParser::new())]
    pub trust: bool,
    /// Print only warnings, errors and the result
    #[arg(short, long, global = true, conflicts_with = "verbose")]
    pub quiet: bool,
    /// Also print each request and rejection; twice, each command that is run
    #[arg(short, long, global = true, action = clap::ArgAction::Count)]
    pub verbose: u8,
}

#[derive(Clone)]
pub struct Context {
    pub globals: Globals,
    /// Where the user stands.
    pub dir: Utf8PathBuf,
    /// Settings flags that came before the command's name.
    outer_flags: Layer,
}

impl Context {
    pub fn new(globals: Globals, outer_flags: Layer) -> Result<Self> {
        let dir = globals.directory.clone().unwrap_or_else(|| ".".into());
        let dir = dir
            .canonicalize_utf8()
            .ok()
            .filter(|dir| dir.is_dir())
            .ok_or_else(|| {
                Error::usage(format!(
                    "cannot work in {dir}: it is no folder, or its path is not UTF-8"
                ))
                .hint("give -C the folder of a git repository")
            })?;
        Ok(Self {
            globals,
            dir,
            outer_flags,
        })
    }

    pub fn repo(&self) -> Result<Repo> {
        Repo::discover(&self.dir)
    }

    /// A journal that is drawn on the terminal and not stored.
    pub fn journal(&self) -> Journal {
        self.drawn(Journal::in_memory())
    }

    pub fn drawn(&self, journal: Journal) -> Journal {
        journal.listen(report::terminal(
            self.globals.quiet,
            self.globals.verbose > 0,
        ));
        journal
    }

    /// A path that the user typed, made absolute.
    pub fn absolute(&self, path: &Utf8Path) -> Utf8PathBuf {
        self.dir.join(path)
    }

    /// `flags` on top of those before the command's name, with their paths made absolute.
    pub fn flags(&self, flags: Layer) -> Layer {
        let mut all = self.outer_flags.clone();
        all.extend(flags);
        let specs = all.get_mut("spec").and_then(|specs| specs.as_array_mut());
        for spec in specs.into_iter().flatten() {
            if let Some(path) = spec
                .as_str()
                .filter(|path| publish::issue_number(path).is_none())
            {
                *spec = self.absolute(path.into()).as_str().into();
            }
        }
        all
    }

    /// All layers of settings. What was ignored goes to `journal` as a warning.
    pub fn settings(&self, repo: &Repo, flags: Layer, journal: &Journal) -> Result<Settings> {
        let (settings, warnings) = self.settings_and_warnings(repo, flags)?;
        warnings
            .into_iter()
            .try_for_each(|warning| journal.warn(warning))?;
        Ok(settings)
    }

    pub fn settings_and_warnings(
        &self,
        repo: &Repo,
        flags: Layer,
    ) -> Result<(Settings, Vec<String>)> {
        let file = read_settings(&repo.root.join(REPOSITORY_FILE), REPOSITORY_FILE)?;
        self.settings_with(repo, file, flags)
    }

    /// With `repository` in place of the checkout's file.
    pub fn settings_with(
        &self,
        repo: &Repo,
        repository: Option<SettingsFile>,
        flags: Layer,
    ) -> Result<(Settings, Vec<String>)> {
        let config_dir = etcetera::choose_base_strategy()
            .ok()
            .and_then(|base| Utf8PathBuf::try_from(base.config_dir()).ok());
        let user_file = config_dir.map(|dir| dir.join("tw-loop/config.yaml"));
        let variables = std::env::vars_os().filter_map(|(name, value)| {
            Some((name.into_string().ok()?, value.into_string().ok()?))
        });
        let (mut settings, mut warnings) = settings::load(Sources {
            user: user_file
                .map(|path| read_settings(&path, path.as_str()))
                .transpose()?
                .flatten(),
            repository,
            trust_repository: self.globals.trust,
            variables: variables.collect(),
            flags: self.flags(flags),
        })?;
        learn_secrets(&settings);
        for spec in &mut settings.spec {
            if let Some(number) = publish::issue_number(spec.as_str()) {
                *spec = publish::save_issue(repo, spec.as_str(), number)?;
            }
        }
        if repo.root.join("tw-loop.yml").exists() {
            warnings.push(format!(
                "ignoring tw-loop.yml; the settings file is named {REPOSITORY_FILE}"
            ));
        }
        Ok((settings, warnings))
    }

    /// The paths that the user typed, relative to the root. With none, the folder where they stand,
    /// if it holds source.
    pub fn scope_paths(
        &self,
        repo: &Repo,
        commit: &str,
        typed: &[Utf8PathBuf],
    ) -> Result<Vec<RepoPath>> {
        let files = repo.files(commit)?;
        if typed.is_empty() {
            let is_source = |path: &RepoPath| {
                crate::languages::of(path)
                    .is_some_and(|language| !(language.tests.is_test_path)(path))
            };
            let holds_source = files
                .iter()
                .any(|path| path.starts_with(&repo.prefix) && is_source(path));
            return Ok(Vec::from_iter(
                (holds_source && repo.prefix != "").then(|| repo.prefix.clone()),
            ));
        }
        let paths: Vec<RepoPath> = typed
            .iter()
            .map(|path| self.committed_path(repo, &files, path))
            .try_collect()?;
        Ok(if paths.iter().any(|path| path == "") {
            vec![]
        } else {
            paths
        })
    }

    fn committed_path(
        &self,
        repo: &Repo,
        files: &[RepoPath],
        typed: &Utf8Path,
    ) -> Result<RepoPath> {
        let absolute = self.absolute(typed);
        let real = absolute
            .canonicalize_utf8()
            .unwrap_or_else(|_| without_dots(&absolute));
        let Ok(path) = real.strip_prefix(&repo.root) else {
            return Err(Error::usage(format!("{typed} is outside the repository"))
                .hint("name a file or folder in it, or pass -C DIR"));
        };
        if files.iter().any(|file| file.starts_with(path)) {
            return Ok(path.into());
        }
        if real.exists() {
            return Err(Error::usage(format!("{typed} is not in the last commit"))
                .hint("commit it, or pass --dirty"));
        }
        let likeness = |file: &&RepoPath| {
            strsim::jaro_winkler(
                file.file_name().unwrap_or_default(),
                path.file_name().unwrap_or_default(),
            )
        };
        let nearest = files
            .iter()
            .max_by(|a, b| likeness(a).total_cmp(&likeness(b)))
            .filter(|file| likeness(file) > 0.9);
        let hint = nearest.map_or(
            "`tw-loop rank` lists the targets, and `tw-loop --help` the commands".into(),
            |file| format!("did you mean {file}?"),
        );
        Err(Error::usage(format!("there is no file or folder {typed}")).hint(hint))
    }
}

/// Says that the checkout holds work which the last commit, and so this run, does not.
pub fn note_uncommitted(repo: &Repo, journal: &Journal, advice: &str) -> Result<()> {
    let mut paths = repo.uncommitted()?;
    paths.retain(|path| path != REPOSITORY_FILE && path != crate::project::ANSWERS_FILE);
    if paths.is_empty() {
        return Ok(());
    }
    let more = if paths.len() > NAMED_FILES {
        format!(" and {} more", paths.len() - NAMED_FILES)
    } else {
        String::new()
    };
    journal.warn(format!(
        "uncommitted work is left out and untouched ({}{more}); {advice}",
        paths.iter().take(NAMED_FILES).join(", ")
    ))
}

fn learn_secrets(settings: &Settings) {
    for (name, value) in &settings.env {
        secrets::learn(name, value);
    }
    let typed = [
        &settings.base_url,
        &settings.agent_command,
        &settings.check_command,
        &settings.coverage_command,
        &settings.test_command,
        &settings.setup_command,
        &settings.reset_command,
    ];
    for text in typed.into_iter().flatten() {
        secrets::learn_from(text);
    }
}

fn read_settings(path: &Utf8Path, name: &str) -> Result<Option<SettingsFile>> {
    if !path.try_exists().cannot(format!("read {path}"))? {
        return Ok(None);
    }
    let text = text::read(path).map_err(|error| {
        Error::usage(error.message).hint("make it a readable file, or remove it")
    })?;
    Ok(Some(SettingsFile {
        name: name.into(),
        text,
    }))
}
