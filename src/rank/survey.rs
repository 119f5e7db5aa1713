//! Reads each source file once, in parallel, and keeps only what ranking needs of it.

use std::borrow::Cow;
use std::collections::{BTreeSet, HashMap, HashSet};

use camino::Utf8Path;
use rayon::prelude::*;

use super::RankInput;
use super::skip::{self, Rules};
use crate::coverage::FileCoverage;
use crate::error::Result;
use crate::journal::RepoPath;
use crate::languages::{self, Language, Reports};
use crate::paths::folder_of;
use crate::settings::Aim;
use crate::source::{FileIndex, MAX_BYTES, Module};
use crate::workspace::text;

pub const NOT_BUILT: &str = "not built for the suite";
pub const NOT_REPORTED: &str = "not in the coverage report";
const RUN_AS_PROGRAM: &str = "coverage unknown: tests build and run it as a program";

pub struct Surveyed<'a> {
    pub path: &'a Utf8Path,
    pub imports: Vec<RepoPath>,
    /// What there is to test, or why it is skipped. `None` outside the scope.
    pub verdict: Option<Result<Logic, String>>,
}

pub struct Logic {
    /// For a file that the report leaves out, the lines of its functions.
    pub unreported_lines: u64,
    /// The coverage report has the file.
    pub measured: bool,
    pub coverage: f64,
    /// Lines of functions that do not run, or with an aim other than coverage, all lines of functions.
    pub lines_to_test: u32,
    pub untested_branches: u32,
    pub density: f64,
}

/// Every file that has a grammar or is in the report, in order.
pub fn all<'a>(input: &RankInput<'a>) -> Result<Vec<Surveyed<'a>>> {
    let survey = Survey::new(input)?;
    let is_source = |path: &&RepoPath| {
        languages::of(path).is_some()
            || input.coverage.files.contains_key(*path)
            || input.scope.contains(path)
    };
    Ok(input
        .files
        .par_iter()
        .filter(is_source)
        .map(|path| survey.file(path))
        .collect())
}

/// The project's own source, in or out of scope: no tests, nothing generated, nothing excluded.
pub fn own_source(input: &RankInput) -> Result<Vec<Module>> {
    let survey = Survey::new(input)?;
    let is_wanted =
        |path: &&RepoPath| languages::of(path).is_some() && !survey.rules.excludes(path);
    let read = |path: &RepoPath| {
        survey
            .read(path, survey.scope_of(path).unwrap_or("".into()))
            .ok()?
    };
    Ok(input
        .files
        .par_iter()
        .filter(is_wanted)
        .filter_map(read)
        .collect())
}

struct Survey<'a> {
    input: &'a RankInput<'a>,
    rules: Rules,
    index: FileIndex<'a>,
    measured_languages: HashSet<&'static str>,
    /// By language, the folders of programs that run where coverage is not measured.
    programs: HashMap<&'static str, BTreeSet<RepoPath>>,
    /// Each with the extension of the files.
    measured_folders: HashSet<(Option<&'a Utf8Path>, Option<&'a str>)>,
}

impl<'a> Survey<'a> {
    fn new(input: &'a RankInput<'a>) -> Result<Self> {
        let reported = input
            .coverage
            .files
            .keys()
            .filter_map(|path| languages::of(path));
        Ok(Self {
            input,
            rules: Rules::new(input)?,
            index: FileIndex::new(input.files),
            measured_folders: (input.coverage.files.keys())
                .map(|path| (path.parent(), path.extension()))
                .collect(),
            programs: (languages::ALL.iter())
                .filter_map(|it| Some((it.name, it.unmeasured_programs?(input.root, input.files))))
                .collect(),
            measured_languages: reported.map(|language| language.name).collect(),
        })
    }

    /// The innermost of the paths that were asked for that holds `path`.
    fn scope_of(&self, path: &Utf8Path) -> Option<&'a Utf8Path> {
        let asked = self.input.scope.iter().filter(|it| path.starts_with(it));
        asked
            .max_by_key(|it| it.as_str().len())
            .map(RepoPath::as_path)
    }

    fn file<'p>(&self, path: &'p Utf8Path) -> Surveyed<'p> {
        let scope = self.scope_of(path);
        let named = scope == Some(path);
        let module = self.read(path, scope.unwrap_or(Utf8Path::new("")));
        let imports = match &module {
            Ok(Some(module)) => module.imported_in(&self.index),
            _ => Vec::new(),
        };
        let in_scope = scope.is_some() || self.input.scope.is_empty();
        let verdict = in_scope.then(|| self.judge(path, module?.as_ref(), named));
        Surveyed {
            path,
            imports,
            verdict,
        }
    }

    /// The file's syntax, if it has a grammar; or why it is no part of the project's own source.
    fn read(&self, path: &Utf8Path, scope: &Utf8Path) -> Result<Option<Module>, String> {
        let named = scope == path;
        if skip::is_test(path) {
            return Err("test code".to_owned());
        }
        if let Some(reason) = self.rules.by_path(path, scope).filter(|_| !named) {
            return Err(reason.to_owned());
        }
        let file = self.input.root.join(path);
        let size = file
            .metadata()
            .map_err(|cause| format!("cannot be read: {cause}"))?
            .len();
        if size > MAX_BYTES as u64 {
            return Err(format!("over {} MB", MAX_BYTES / 1_000_000));
        }
        let text = text::read(&file).map_err(|error| error.message)?;
        if let Some(reason) = skip::by_text(&text).filter(|_| !named) {
            return Err(reason.to_owned());
        }
        let parse = |language: &Language| Module::parse(language.source, path, text);
        languages::of(path)
            .map(parse)
            .transpose()
            .map_err(|error| error.message)
    }

    fn judge(
        &self,
        path: &Utf8Path,
        module: Option<&Module>,
        named: bool,
    ) -> Result<Logic, String> {
        if self.rules.excludes(path) {
            return Err(skip::EXCLUDED.to_owned());
        }
        if let Some(reason) = module.and_then(|module| skip::by_contents(module, named)) {
            return Err(reason.to_owned());
        }
        let files = &self.input.coverage.files;
        let reported = files.get(path).filter(|file| !file.lines.is_empty());
        // Many tools leave out files that no test loads, but none leaves out a language that it measures.
        let is_measured = |language: &Language| {
            named || files.is_empty() || self.measured_languages.contains(language.name)
        };
        let coverage = match (reported, module) {
            (Some(coverage), _) => Cow::Borrowed(coverage),
            (None, _) if !named && self.was_not_built(path) => {
                return Err(NOT_BUILT.to_owned());
            }
            (None, Some(module)) if languages::of(path).is_some_and(is_measured) => {
                Cow::Owned(never_run(module))
            }
            _ => return Err(NOT_REPORTED.to_owned()),
        };
        if !named && module.is_some_and(|it| self.runs_unmeasured(it, &coverage)) {
            return Err(RUN_AS_PROGRAM.to_owned());
        }
        let aim = self.input.settings.aim;
        let logic = Logic {
            measured: reported.is_some() || files.is_empty(),
            unreported_lines: reported.map_or(coverage.lines.len() as u64, |_| 0),
            ..logic(module, &coverage, aim)
        };
        match logic.lines_to_test + logic.untested_branches {
            0 if !named && logic.coverage >= 100.0 => Err("fully covered".to_owned()),
            0 if !named => Err("fully covered, but for accessors and top-level code".to_owned()),
            _ => Ok(logic),
        }
    }

    /// Whether it is part of such a program, and either holds a `main` that was not seen to run,
    /// or was not seen to run at all.
    fn runs_unmeasured(&self, module: &Module, coverage: &FileCoverage) -> bool {
        let folders = languages::of(&module.path).and_then(|it| self.programs.get(it.name));
        let main = module.function("main");
        let mut seen = coverage.lines_where(true);
        folders.is_some_and(|it| it.contains(folder_of(&module.path)))
            && !seen.any(|line| main.is_none_or(|it| it.body_lines.contains(&line)))
    }

    /// Of a file that the report leaves out: whether it is for another platform, a feature or tests alone.
    fn was_not_built(&self, path: &Utf8Path) -> bool {
        languages::of(path).is_some_and(|language| match language.reports {
            Reports::WhatLoaded => false,
            Reports::WholeFolders => {
                (self.measured_folders).contains(&(path.parent(), path.extension()))
            }
            Reports::AllThatWasBuilt => self.measured_languages.contains(language.name),
        })
    }
}

/// Stands in for the coverage of a file that the report leaves out.
fn never_run(module: &Module) -> FileCoverage {
    let lines = (1..).zip(module.text.lines()).filter(|(number, line)| {
        let line = line.trim_start();
        line.contains(char::is_alphanumeric)
            && !line.starts_with(module.syntax.line_comment)
            && module.function_at(*number).is_some()
    });
    FileCoverage {
        lines: lines.map(|(number, _)| (number, false)).collect(),
        branches: None,
    }
}

/// With no grammar, every line counts as logic.
fn logic(module: Option<&Module>, coverage: &FileCoverage, aim: Aim) -> Logic {
    let is_logic = |line: &u32| {
        module.is_none_or(|module| {
            module
                .function_at(*line)
                .is_some_and(|function| !function.trivial)
        })
    };
    let is_source = |line: &u32| {
        module.is_none_or(|module| !module.inline_tests.iter().any(|test| test.contains(line)))
    };
    let count = |hit| coverage.lines_where(hit).filter(is_logic).count();
    let (run, missed) = (count(true), count(false));
    let decisions = module.map_or(&[][..], |module| &module.decisions);
    let untested_branches = match coverage.branches {
        Some(_) => coverage
            .branches_where(false)
            .filter(|branch| is_logic(&branch.line))
            .count(),
        // A decision that never ran has two ways out. It may lie on a later line of its statement.
        None => {
            let never_ran = |line: &&u32| {
                coverage
                    .lines
                    .range(..=**line)
                    .next_back()
                    .is_some_and(|(_, hit)| !hit)
            };
            2 * decisions.iter().filter(never_ran).count()
        }
    };
    let outcomes = |hit| {
        let branches = coverage.branches_where(hit).map(|branch| branch.line);
        coverage
            .lines_where(hit)
            .chain(branches)
            .filter(is_source)
            .count() as f64
    };
    let (hits, misses) = (outcomes(true), outcomes(false));
    Logic {
        measured: true,
        unreported_lines: 0,
        coverage: if misses == 0.0 {
            100.0
        } else {
            100.0 * hits / (hits + misses)
        },
        lines_to_test: (if aim != Aim::Coverage {
            run + missed
        } else {
            missed
        }) as u32,
        untested_branches: untested_branches as u32,
        density: decisions.len() as f64
            / coverage
                .lines
                .keys()
                .filter(|line| is_source(line))
                .count()
                .max(1) as f64,
    }
}
