//! The one rule for "is this patch allowed?": all that shows without running it.

use std::collections::BTreeSet;

use camino::Utf8Path;
use itertools::Itertools;

use super::hard_coding::{TestValues, check_general};
use super::patch_rules::LineChanges;
use super::{Gate, Verdict, refuse};
use crate::error::Result;
use crate::guardrails::{Diff, FileChange, Kind, kind_of};
use crate::journal::{Edit, Refusal, RefusalKind, RepoPath};
use crate::languages::{self, Language};
use crate::source::Module;
use crate::testfile::TestFile;

/// Red tests, and the source that is to turn them green.
#[derive(Clone, Copy)]
pub struct Change<'a> {
    pub tests: &'a [Edit],
    pub patch: &'a [Edit],
}

/// How far a patch may go. Under any policy it leaves tests and configuration alone.
#[derive(Default)]
pub struct Policy<'a> {
    /// It counts as source, whatever its name or place suggests.
    pub target: Option<&'a Utf8Path>,
    /// Added and removed, in all files together.
    pub max_lines: Option<usize>,
    /// The words that the patch must follow; it may single out no value of the tests that they lack.
    /// `None` where the tests are the only spec, so that honest code may share their values.
    pub spec: Option<&'a str>,
}

/// A source file before and after a patch. A new file was empty.
pub struct Patched {
    pub old: Module,
    pub new: Module,
    /// Line numbers in `new`.
    pub added: BTreeSet<u32>,
}

impl Patched {
    pub(super) fn new(old: Module, new: Module) -> Self {
        let changes = LineChanges::between(&old.text, &new.text);
        Self {
            added: changes.added.iter().map(|(line, _)| *line).collect(),
            old,
            new,
        }
    }

    pub(super) fn adds(&self, line: u32) -> bool {
        self.added.contains(&line) && !self.new.inline_tests.iter().any(|it| it.contains(&line))
    }
}

impl Gate<'_> {
    /// The files as the patch leaves them, if it keeps to `policy`.
    pub(super) fn admit_patch(&self, change: Change, policy: &Policy) -> Verdict<Vec<Patched>> {
        self.project.load(&[])?;
        let files = change
            .patch
            .iter()
            .map(|edit| self.read_patched(edit, change, policy));
        let files: Vec<Patched> = files.try_collect()?;
        let diff = diff_of(&files);
        check_guardrails(&diff, &files)?;
        let size = diff
            .parsed
            .iter()
            .map(|it| changed_lines(&it.old, &it.new))
            .sum();
        if files.iter().all(|it| it.old.text == it.new.text) {
            return refuse(RefusalKind::PatchStillRed, "the answer changes no file");
        }
        policy
            .max_lines
            .map_or(Ok(()), |limit| check_size(size, 1, limit))?;
        self.check_encoding(change.patch)?;
        self.check_impersonal(change.patch, "")?;
        check_whole(&files)?;
        let tests = TestValues::of(change.tests, &self.data_of(change.tests)?)?;
        for file in &files {
            check_general(&tests, file, policy.spec)?;
        }
        Ok(files)
    }

    fn read_patched(&self, edit: &Edit, change: Change, policy: &Policy) -> Verdict<Patched> {
        let language = check_place(&edit.path, change, policy)?;
        let parse = |text| Module::parse(language.source, &edit.path, text);
        let old = parse(self.project.tree.read(&edit.path)?.unwrap_or_default())?;
        match parse(edit.text.clone()) {
            Ok(new) => Ok(Patched::new(old, new)),
            Err(error) => refuse(RefusalKind::PatchTooLarge, error.message),
        }
    }

    /// The helpers that the tests import and the data files that they name, which may hold their cases.
    fn data_of(&self, tests: &[Edit]) -> Result<Vec<Edit>> {
        let (tree, mut paths) = (&self.project.tree, BTreeSet::new());
        for Edit { path, text } in tests {
            if let Some(language) = languages::of(path) {
                let module = Module::parse(language.source, path, text.clone())?;
                paths.extend(module.imported_files(tree.files()));
            }
            let is_named = |file: &&RepoPath| {
                file.extension().is_some() && file.file_name().is_some_and(|it| text.contains(it))
            };
            paths.extend(tree.files().iter().filter(is_named).cloned());
        }
        paths.retain(|path| matches!(kind_of(path), Kind::Test | Kind::Other));
        let read = |path: RepoPath| {
            Some(Edit {
                text: tree.read(&path).ok()??,
                path,
            })
        };
        Ok(paths.into_iter().filter_map(read).collect())
    }
}

/// The language of a file that the patch may touch.
fn check_place(path: &Utf8Path, change: Change, policy: &Policy) -> Verdict<&'static Language> {
    use RefusalKind::{ConfigChanged, OutsideRepository, TestChanged};
    let language = languages::of(path);
    let is_frozen = change.tests.iter().any(|test| test.path == path)
        && !language.is_some_and(|it| it.tests.inline_tests);
    let is_hidden = path.is_absolute() || path.iter().any(|part| part.starts_with('.'));
    let kind = if is_frozen { Kind::Test } else { kind_of(path) };
    let (refusal, why) = match (kind, language) {
        (_, Some(language)) if policy.target == Some(path) => return Ok(language),
        _ if is_hidden && (policy.target.is_none() || kind == Kind::Source) => {
            (OutsideRepository, "that is no place for source")
        }
        (Kind::Source, Some(language)) => return Ok(language),
        (Kind::Test, _) => (TestChanged, "the tests are frozen"),
        _ => (ConfigChanged, "only source may change"),
    };
    refuse(refusal, format!("the patch changes {path}, but {why}"))
}

fn diff_of(files: &[Patched]) -> Diff {
    let change = |Patched { old, new, .. }: &Patched| {
        FileChange::new(&new.path, Some(old.text.clone()), Some(new.text.clone()))
    };
    Diff::new(files.iter().map(change).collect())
}

fn check_guardrails(diff: &Diff, files: &[Patched]) -> Verdict<()> {
    if let Some(breach) = diff.review().breaches.first() {
        return Err(breach.refusal().into());
    }
    for Patched { old, new, .. } in files {
        if !old.inline_tests.is_empty() && inline_tests(old) != inline_tests(new) {
            let detail = format!("the patch changes the tests inside {}", new.path);
            return refuse(RefusalKind::TestChanged, detail);
        }
    }
    Ok(())
}

fn inline_tests(module: &Module) -> Vec<&str> {
    let lines = module.text.lines().zip(1..);
    let tests = lines.filter(|(_, at)| module.inline_tests.iter().any(|test| test.contains(at)));
    tests.map(|(line, _)| line).collect()
}

/// The lines added and removed in a source file, less those of the tests that it gains.
pub(super) fn changed_lines(old: &TestFile, new: &TestFile) -> usize {
    let LineChanges { added, removed } = LineChanges::between(&old.text, &new.text);
    let is_test = |line| new.tests.iter().any(|test| test.lines.contains(line));
    added.iter().filter(|(line, _)| !is_test(line)).count() + removed
}

/// Each of `fixes` may change `limit` lines, in all files together.
pub(super) fn check_size(size: usize, fixes: usize, limit: usize) -> Result<(), Refusal> {
    let mut detail = format!("the patch changes {size} lines, and `max_patch_lines` is {limit}");
    if fixes > 1 {
        detail += &format!(" for each of its {fixes} fixes");
    }
    match size > limit.saturating_mul(fixes) {
        true => Err(Refusal::new(RefusalKind::PatchTooLarge, detail)),
        false => Ok(()),
    }
}

/// Each file still parses, and has what it had, unless that has moved to another.
fn check_whole(files: &[Patched]) -> Verdict<()> {
    let has_moved = |name: &str| {
        let declares = |module: &Module| module.declared_names().contains(&name);
        files
            .iter()
            .any(|it| declares(&it.new) && !declares(&it.old))
    };
    for Patched { old, new, .. } in files {
        if let (None, Some(line)) = (old.syntax_error, new.syntax_error) {
            return refuse(
                RefusalKind::Syntax,
                format!("{}:{line} does not parse", new.path),
            );
        }
        let lost = old.left_out_of(new).into_iter().filter(|it| !has_moved(it));
        let lost = lost.take(4).map(|it| format!("`{it}`")).join(", ");
        if !lost.is_empty() && !old.text.is_empty() {
            let detail = format!(
                "{} leaves out old code ({lost}); give the file whole",
                new.path
            );
            return refuse(RefusalKind::SourceChanged, detail);
        }
    }
    Ok(())
}
