//! Prints of the project's files and functions, by which one run tells what has changed since another.

use std::collections::{BTreeMap, BTreeSet};
use std::hash::{DefaultHasher, Hash, Hasher};

use camino::Utf8Path;
use itertools::Itertools;
use serde_json::json;

use super::{Inquiry, Planted};
use crate::coverage::Coverage;
use crate::error::Result;
use crate::journal::RepoPath;
use crate::project::{Project, is_prose};
use crate::source::{Function, Module};
use crate::workspace::Memo;

pub type Print = u64;

pub fn print(value: impl Hash) -> Print {
    let mut hasher = DefaultHasher::new();
    value.hash(&mut hasher);
    hasher.finish()
}

/// The same for as long as a mutant's own line is, whatever happens to the rest of its function.
pub fn likeness(Planted { module, mutant }: Planted) -> Print {
    print((
        &module.path,
        &mutant.function,
        &mutant.before,
        &mutant.after,
    ))
}

/// A function's number, and for its lines, counted from its first, whether each ran.
pub type Way = (usize, Vec<(u32, bool)>);

pub struct Prints<'a> {
    project: &'a Project,
    unit: usize,
    /// Each with the number of its first function.
    modules: BTreeMap<&'a Utf8Path, (&'a Module, usize)>,
    /// A function is known by its place here, and in `of_functions`.
    functions: Vec<(&'a Module, &'a Function)>,
    pub of_functions: Vec<Print>,
    blobs: BTreeMap<RepoPath, Print>,
}

impl<'a> Prints<'a> {
    pub fn take(inquiry: &Inquiry<'a, 'a>) -> Result<Self> {
        let tree = &inquiry.project.tree;
        let listing = tree.repo().git_output(&["ls-tree", "-rz", tree.commit()])?;
        let entries = listing.split('\0').filter_map(|line| line.split_once('\t'));
        let blobs = entries.map(|(blob, path)| (path.into(), print(blob)));
        let (mut modules, mut functions) = (BTreeMap::new(), vec![]);
        let all = inquiry.sources.iter().map(|it| &it.module);
        for module in all.sorted_by_key(|it| &it.path) {
            modules.insert(module.path.as_path(), (module, functions.len()));
            functions.extend(module.functions.iter().map(|it| (module, it)));
        }
        let of_function = |(module, function): &(&Module, &Function)| {
            let text = module.text.get(function.bytes.clone());
            print((&module.path, &function.qualified, text))
        };
        Ok(Self {
            project: inquiry.project,
            unit: inquiry.unit,
            modules,
            of_functions: functions.iter().map(of_function).collect(),
            functions,
            blobs: blobs.collect(),
        })
    }

    /// It is good while the suite is run in the same way.
    pub fn memo(&self, subject: &str) -> Memo {
        let (unit, settings) = (&self.project.units[self.unit], &self.project.settings);
        let key = json!([
            unit.runner().describe().command,
            [
                &settings.coverage_command,
                &settings.test_command,
                &settings.setup_command
            ],
            [
                &settings.pass_env,
                &settings.copy_files,
                &settings.cargo_test_args
            ],
            settings.env,
            settings.test_timeout,
        ]);
        let name = format!("{subject} of {}", unit.label());
        Memo::new(self.project.tree.repo(), &name, &key)
    }

    pub fn of_file(&self, file: &Utf8Path) -> Option<Print> {
        self.blobs.get(file).copied()
    }

    /// Of all that any test may rest on unseen: whatever is no function, no prose, and no test file of its own.
    pub fn of_frame(&self, test_files: &BTreeSet<&RepoPath>) -> Result<Print> {
        let own_files = self.unshared(test_files)?;
        let others = self.blobs.iter().filter(|(path, _)| {
            let path = path.as_path();
            !self.modules.contains_key(path) && !own_files.contains(path) && !is_prose(path)
        });
        let outside = self.modules.values().map(|(it, _)| outside_functions(it));
        Ok(print((others.collect_vec(), outside.collect_vec())))
    }

    /// Of which functions there are, and how each is declared.
    pub fn of_signatures(&self) -> Print {
        let functions = self.functions.iter();
        let each = functions.map(|(module, it)| (&module.path, &it.qualified, &it.signature));
        print(each.collect_vec())
    }

    /// The test files that no other one names, as it would to import from them.
    fn unshared<'f>(&self, files: &BTreeSet<&'f RepoPath>) -> Result<BTreeSet<&'f Utf8Path>> {
        let stem = |file: &'f RepoPath| file.file_stem().unwrap_or_default();
        let stems: BTreeSet<_> = files.iter().map(|it| stem(it)).collect();
        let mut named: BTreeSet<&str> = BTreeSet::new();
        for file in files {
            let text = self.project.tree.read(file)?.unwrap_or_default();
            named.extend((stems.iter()).filter(|it| **it != stem(file) && text.contains(**it)));
        }
        let own = files.iter().filter(|it| !named.contains(stem(it)));
        Ok(own.map(|it| it.as_path()).collect())
    }

    /// The number of the function that holds a mutant.
    pub fn holder(&self, Planted { module, mutant }: Planted) -> Option<(usize, &'a Function)> {
        let (module, first) = self.modules.get(module.path.as_path())?;
        let holds = |it: &&Function| it.bytes.contains(&mutant.bytes.start);
        let (place, function) = module.functions.iter().find_position(holds)?;
        Some((first + place, function))
    }

    /// One for each function that ran.
    pub fn ways(&self, covered: &Coverage) -> Vec<Way> {
        let mut ways = vec![];
        for (path, file) in &covered.files {
            let Some((module, first)) = self.modules.get(path.as_path()) else {
                continue;
            };
            for (place, function) in module.functions.iter().enumerate() {
                let lines = (file.lines.range(function.body_lines.start()..))
                    .take_while(|(line, _)| *line <= function.body_lines.end());
                if lines.clone().any(|(_, ran)| *ran) {
                    let offset = |line: &u32| line.saturating_sub(*function.lines.start());
                    let lines = lines.map(|(line, ran)| (offset(line), *ran));
                    ways.push((first + place, lines.collect()));
                }
            }
        }
        ways
    }

    /// The reverse of `ways`, wherever in their files the functions now are.
    pub fn coverage<'w>(&self, ways: impl Iterator<Item = &'w Way>) -> Coverage {
        let mut covered = Coverage::default();
        for (number, lines) in ways {
            if let Some((module, function)) = self.functions.get(*number) {
                let file = covered.files.entry(module.path.clone()).or_default();
                let first = function.lines.start();
                (file.lines).extend(lines.iter().map(|(offset, ran)| (first + offset, *ran)));
            }
        }
        covered
    }

    pub fn of_functions_in(&self, ways: &[Way]) -> BTreeSet<Print> {
        ways.iter().map(|(it, _)| self.of_functions[*it]).collect()
    }
}

/// The functions whose result a test may get without running a line of them, as from a fixture.
/// One that keeps a cache of its own is not among them: each caller is seen to enter it.
pub fn shared_whole<'w>(
    shared: impl IntoIterator<Item = &'w Way>,
    all: impl IntoIterator<Item = &'w Way>,
) -> BTreeSet<usize> {
    let entry = |(number, lines): &Way| Some((*number, lines.iter().find(|(_, ran)| *ran)?.0));
    let entries = all.into_iter().filter_map(entry).into_grouping_map().min();
    let shared = shared.into_iter().filter_map(entry);
    let whole = shared.filter(|(number, line)| entries.get(number).is_none_or(|it| line <= it));
    whole.map(|(number, _)| number).collect()
}

fn outside_functions(module: &Module) -> Print {
    let functions = || module.functions.iter();
    let starts = [0].into_iter().chain(functions().map(|it| it.bytes.end));
    let ends = (functions().map(|it| it.bytes.start)).chain([module.text.len()]);
    let gaps = (starts.zip(ends)).filter_map(|(start, end)| module.text.get(start..end));
    let code = gaps.map(str::trim).filter(|it| !it.is_empty());
    print((&module.path, code.collect_vec()))
}
