//! Verdicts that one run leaves for the next, each with a print of all that it rests on.

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::hash::{DefaultHasher, Hash, Hasher};

use camino::Utf8Path;
use itertools::Itertools;
use serde::{Deserialize, Serialize};
use serde_json::json;

use super::judge::Task;
use super::map::{Map, SUITE};
use super::{Fate, Fates, Inquiry, Planted};
use crate::coverage::Coverage;
use crate::error::Result;
use crate::journal::{RepoPath, TestId};
use crate::project::is_prose;
use crate::source::{Function, Module};
use crate::workspace::Memo;

type Print = u64;

fn print(value: impl Hash) -> Print {
    let mut hasher = DefaultHasher::new();
    value.hash(&mut hasher);
    hasher.finish()
}

#[derive(Default, Serialize, Deserialize)]
struct Store {
    /// By the print of a function, and then of a mutant's place and change in it.
    mutants: HashMap<Print, HashMap<Print, Entry>>,
    /// By the print of a test: why it is weak, if it is.
    tests: HashMap<Print, Option<String>>,
}

#[derive(Serialize, Deserialize)]
struct Entry {
    fate: Fate,
    grounds: Print,
    /// Of all test files, since any may come to catch a mutant that it is not seen to reach.
    suite: Print,
}

pub enum Recalled<'a> {
    Fate(Fate),
    Task(Task<'a>),
}

pub struct Kept<'a> {
    map: &'a Map,
    memo: Memo,
    store: Store,
    /// For each of the map's parts: its test files, the functions that it runs, and all else that is no function.
    parts: Vec<Print>,
    tests: HashMap<&'a TestId, Print>,
    suite: Print,
}

impl<'a> Kept<'a> {
    pub fn open(inquiry: &Inquiry, map: &'a Map) -> Result<Self> {
        let (tree, settings) = (&inquiry.project.tree, &inquiry.project.settings);
        let unit = &inquiry.project.units[inquiry.unit];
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
        let memo = Memo::new(tree.repo(), &format!("mutants of {}", unit.label()), &key);

        let modules: Modules = (inquiry.sources.iter())
            .map(|it| (it.module.path.as_path(), &it.module))
            .collect();
        let listing = tree.repo().git_output(&["ls-tree", "-rz", tree.commit()])?;
        let entries = listing.split('\0').filter_map(|line| line.split_once('\t'));
        let blobs: BTreeMap<&Utf8Path, &str> =
            entries.map(|(blob, path)| (path.into(), blob)).collect();
        let test_files: BTreeSet<&RepoPath> =
            map.record.passing.iter().map(|it| &it.file).collect();
        let own_files = unshared(inquiry, &test_files)?;
        let others = blobs.iter().filter(|(path, _)| {
            !modules.contains_key(*path) && !own_files.contains(*path) && !is_prose(path)
        });
        let common = print((
            others.collect_vec(),
            modules
                .values()
                .map(|it| outside_functions(it))
                .collect_vec(),
            functions_in(&modules, &map.loading),
        ));
        let functions = modules
            .values()
            .flat_map(|module| module.functions.iter().map(|it| of_function(module, it)));
        let functions: BTreeSet<Print> = functions.collect();
        let blob = |file: &RepoPath| blobs.get(file.as_path());
        let suite = print(test_files.into_iter().map(blob).collect_vec());
        let all_functions = print(&functions);
        let parts = map.parts.iter().map(|part| {
            let runs = part.covered.as_ref().map(|it| functions_in(&modules, it));
            let file = part.file().map_or(suite, |it| print(blob(it)));
            print((common, file, runs.unwrap_or(all_functions)))
        });
        let parts = parts.collect_vec();
        let of_test =
            |(test, its): (&'a TestId, Vec<usize>)| (test, print((test, of_parts(&parts, &its))));
        let tests: HashMap<_, _> = map.parts_by_test().into_iter().map(of_test).collect();

        let mut store: Store =
            (inquiry.reuses.then(|| memo.recall()).flatten()).unwrap_or_default();
        let current: BTreeSet<_> = tests.values().collect();
        store.mutants.retain(|it, _| functions.contains(it));
        store.tests.retain(|it, _| current.contains(it));
        Ok(Self {
            map,
            memo,
            store,
            parts,
            tests,
            suite,
        })
    }

    /// A catch rests on the test that made it, and a miss on every part that reaches the mutant.
    fn grounds(&self, planted: Planted, fate: &Fate) -> Print {
        let reaching = self.map.reaching(planted);
        let is_reaching = |test: &TestId| {
            (reaching.as_ref()).is_none_or(|parts| {
                parts
                    .iter()
                    .any(|at| self.map.parts[*at].tests.contains(test))
            })
        };
        match (fate, &reaching) {
            (Fate::Caught(Some(test)), _) if is_reaching(test) => print(self.tests.get(test)),
            (Fate::Missed { .. } | Fate::Inert, Some(parts)) => of_parts(&self.parts, parts),
            (Fate::Hung | Fate::Caught(None), Some(parts)) if !parts.is_empty() => {
                of_parts(&self.parts, parts)
            }
            _ => self.parts[SUITE],
        }
    }

    pub fn recall<'m>(&self, planted: Planted<'m>) -> Recalled<'m> {
        let mut task = Task::new(planted);
        let entry = key(planted)
            .and_then(|(function, mutant)| self.store.mutants.get(&function)?.get(&mutant));
        if let Some(Entry {
            fate,
            grounds,
            suite,
        }) = entry
        {
            let stands = *grounds == self.grounds(planted, fate);
            match fate {
                Fate::Missed { .. } if *suite != self.suite => task.passes_parts = stands,
                _ if stands => return Recalled::Fate(fate.clone()),
                Fate::Caught(test) => task.hint = test.clone(),
                _ => {}
            }
        }
        Recalled::Task(task)
    }

    pub fn keep_fates(&mut self, fates: &Fates) -> Result<()> {
        for (planted, fate) in fates {
            let entry = Entry {
                fate: fate.clone(),
                grounds: self.grounds(*planted, fate),
                suite: self.suite,
            };
            if let Some((function, mutant)) = key(*planted) {
                self.store
                    .mutants
                    .entry(function)
                    .or_default()
                    .insert(mutant, entry);
            }
        }
        self.memo.keep(&self.store)
    }

    /// If the test was judged as it is now: why it is weak, if it is.
    pub fn weakness(&self, test: &TestId) -> Option<&Option<String>> {
        self.store.tests.get(self.tests.get(test)?)
    }

    pub fn keep_weaknesses(&mut self, judged: Vec<(TestId, Option<String>)>) -> Result<()> {
        for (test, reason) in judged {
            self.store
                .tests
                .extend(self.tests.get(&test).map(|it| (*it, reason)));
        }
        self.memo.keep(&self.store)
    }
}

type Modules<'m> = BTreeMap<&'m Utf8Path, &'m Module>;

/// The test files that no other one names, as it would to import from them.
fn unshared<'f>(
    inquiry: &Inquiry,
    files: &BTreeSet<&'f RepoPath>,
) -> Result<BTreeSet<&'f Utf8Path>> {
    let stem = |file: &'f RepoPath| file.file_stem().unwrap_or_default();
    let stems: BTreeSet<_> = files.iter().map(|it| stem(it)).collect();
    let mut named: BTreeSet<&str> = BTreeSet::new();
    for file in files {
        let text = inquiry.project.tree.read(file)?.unwrap_or_default();
        named.extend(
            stems
                .iter()
                .filter(|it| **it != stem(file) && text.contains(**it)),
        );
    }
    let own = files.iter().filter(|it| !named.contains(stem(it)));
    Ok(own.map(|it| it.as_path()).collect())
}

fn of_parts(prints: &[Print], parts: &[usize]) -> Print {
    print(parts.iter().map(|at| prints[*at]).sorted().collect_vec())
}

fn of_function(module: &Module, function: &Function) -> Print {
    print((
        &module.path,
        &function.qualified,
        module.text.get(function.bytes.clone()),
    ))
}

fn functions_in(modules: &Modules, covered: &Coverage) -> Print {
    let files = covered
        .files
        .iter()
        .filter_map(|(path, file)| Some((*modules.get(path.as_path())?, file)));
    let ran = files.flat_map(|(module, file)| {
        let functions = file
            .lines_where(true)
            .filter_map(|line| module.function_at(line));
        (functions.dedup_by(|a, b| a.bytes == b.bytes)).map(|it| of_function(module, it))
    });
    print(ran.collect::<BTreeSet<_>>())
}

fn outside_functions(module: &Module) -> Print {
    let starts = [0]
        .into_iter()
        .chain(module.functions.iter().map(|it| it.bytes.end));
    let ends = module
        .functions
        .iter()
        .map(|it| it.bytes.start)
        .chain([module.text.len()]);
    let gaps = starts
        .zip(ends)
        .filter_map(|(start, end)| module.text.get(start..end));
    let code = gaps.map(str::trim).filter(|it| !it.is_empty());
    print((&module.path, code.collect_vec()))
}

/// The same wherever in its file the function moves.
fn key(Planted { module, mutant }: Planted) -> Option<(Print, Print)> {
    let function = (module.functions.iter()).find(|it| it.bytes.contains(&mutant.bytes.start))?;
    let place = (
        mutant.bytes.start - function.bytes.start,
        mutant.bytes.len(),
    );
    Some((
        of_function(module, function),
        print((place, &mutant.replacement)),
    ))
}
