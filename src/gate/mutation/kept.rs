//! Verdicts that one run leaves for the next, each with a print of all that it rests on.

use std::collections::{BTreeSet, HashMap, HashSet};

use itertools::Itertools;
use serde::{Deserialize, Serialize};

use super::map::{Map, SUITE};
use super::prints::{Print, Prints, likeness, print, shared_whole};
use super::task::{Hint, Task};
use super::{Catcher, Fate, Fates, Planted};
use crate::error::Result;
use crate::journal::TestId;
use crate::source::HELPER;
use crate::workspace::Memo;

#[derive(Default, Serialize, Deserialize)]
struct Store {
    /// By the print of a function, and then of a mutant's place and change in it.
    mutants: HashMap<Print, HashMap<Print, Entry>>,
    /// By the grounds of a miss, the prints of the parts that passed.
    passed: HashMap<Print, HashSet<Print>>,
    /// By the print of a test: why it is weak, if it is.
    tests: HashMap<Print, Option<String>>,
    /// By the print of a test's name, the likeness of a mutant that its own check caught.
    witnesses: HashMap<Print, Print>,
    /// The functions whose results tests share, so that any test may rest on one unseen.
    shared: BTreeSet<Print>,
    /// How often one of those has changed.
    era: u64,
}

#[derive(Serialize, Deserialize)]
struct Entry {
    fate: Fate,
    likeness: Print,
    grounds: Print,
    /// It was caught by a test that is not seen to run it.
    is_unseen: bool,
    then: Whole,
}

/// Prints of the project as a whole.
#[derive(Clone, Copy, Serialize, Deserialize)]
struct Whole {
    /// Of all test files, and of what every test rests on.
    tests: Print,
    /// Of the functions that no test is seen to run.
    unseen: Print,
    functions: Print,
}

pub enum Recalled<'a> {
    Fate(Fate),
    Task(Task<'a>),
}

pub struct Kept<'a> {
    map: &'a Map,
    prints: &'a Prints<'a>,
    memo: Memo,
    store: Store,
    /// By likeness. They outlast a change to the mutant's function.
    hints: HashMap<Print, Hint>,
    /// For each of the map's parts: its test files, the functions that it runs, and all else that is no function.
    parts: Vec<Print>,
    tests: HashMap<&'a TestId, Print>,
    now: Whole,
    had_unseen: bool,
}

impl<'a> Kept<'a> {
    pub fn open(prints: &'a Prints, map: &'a Map, reuses: bool) -> Result<Self> {
        let memo = prints.memo("mutants");
        let mut store: Store = (reuses.then(|| memo.recall()).flatten()).unwrap_or_default();
        let functions: BTreeSet<Print> = prints.of_functions.iter().copied().collect();
        store.era += u64::from(!store.shared.is_subset(&functions));
        let ways = (map.parts.iter()).map(|it| Some(prints.ways(it.covered.as_ref()?)));
        let ways = ways.collect_vec();
        let shared = shared_whole(&prints.ways(&map.shared), ways.iter().flatten().flatten());
        store.shared = shared.iter().map(|it| prints.of_functions[*it]).collect();

        let test_files = map.test_files();
        let loading = prints.of_functions_in(&prints.ways(&map.loading));
        let common = print((prints.of_frame(&test_files)?, &loading, store.era));
        let runs = ways
            .iter()
            .map(|it| Some(prints.of_functions_in(it.as_ref()?)));
        let runs = runs.collect_vec();
        let seen: HashSet<_> = runs.iter().flatten().flatten().chain(&loading).collect();
        let blobs = test_files.iter().map(|it| prints.of_file(it));
        let now = Whole {
            tests: print((common, blobs.collect_vec())),
            unseen: print((functions.iter().filter(|it| !seen.contains(it))).collect_vec()),
            functions: print(&functions),
        };
        let parts = map.parts.iter().zip(&runs).map(|(part, runs)| {
            let file = (part.file()).map_or(now.tests, |it| print(prints.of_file(it)));
            print((common, file, runs.as_ref().map_or(now.functions, print)))
        });
        let parts = parts.collect_vec();
        let of_test =
            |(test, its): (&'a TestId, &Vec<usize>)| (test, print((test, of_parts(&parts, its))));
        let tests: HashMap<_, _> = map.parts_by_test().iter().map(of_test).collect();

        let hints = store.entries().filter_map(|entry| {
            let hint = Hint {
                catcher: entry.fate.catcher()?.clone(),
                hung: matches!(entry.fate, Fate::Hung(_)),
                is_unedited: entry.then.tests == now.tests,
            };
            Some((entry.likeness, hint))
        });
        let hints = hints.collect();
        let had_unseen = store.entries().any(|it| it.is_unseen);
        let current: HashSet<_> = tests.values().collect();
        let names: HashSet<_> = tests.keys().map(print).collect();
        store.mutants.retain(|it, _| functions.contains(it));
        store.tests.retain(|it, _| current.contains(it));
        store.witnesses.retain(|it, _| names.contains(it));
        Ok(Self {
            map,
            prints,
            memo,
            store,
            hints,
            parts,
            tests,
            now,
            had_unseen,
        })
    }

    /// Whether the suite is known to check code that it is not seen to run.
    pub fn has_unseen(&self) -> bool {
        self.store.entries().any(|it| it.is_unseen)
    }

    /// The parts that a verdict rests on: for a catch the one that made it, and for a miss each that
    /// reaches the mutant. `None` for a catch that the map does not explain.
    fn resting_on(&self, planted: Planted, fate: &Fate) -> Option<Vec<usize>> {
        let reaching = self.map.reaching(planted);
        let Some(catcher) = fate.catcher() else {
            return Some(match reaching {
                _ if *fate == Fate::Unbuilt => vec![SUITE],
                Some(parts) => parts,
                None => self.map.finest().collect(),
            });
        };
        let parts = self.map.parts_of(catcher);
        let is_seen = match reaching {
            Some(reaching) => parts.iter().any(|it| reaching.binary_search(it).is_ok()),
            None => !parts.is_empty() || *catcher == Catcher::Loading,
        };
        is_seen.then_some(parts)
    }

    fn grounds(&self, fate: &Fate, parts: Option<&[usize]>) -> Print {
        match parts {
            Some(_) if fate.catcher() == Some(&Catcher::Loading) => self.now.tests,
            Some(parts) => of_parts(&self.parts, parts),
            None => self.parts[SUITE],
        }
    }

    /// Whether the run of the whole suite that confirmed a miss still shows that no test checks it unseen.
    fn is_confirmed(&self, then: Whole) -> bool {
        let now = self.now;
        (then.tests, then.unseen) == (now.tests, now.unseen)
            && (!self.had_unseen || then.functions == now.functions)
    }

    pub fn recall<'m>(&self, planted: Planted<'m>) -> Recalled<'m> {
        let mut task = Task::new(planted);
        task.hint = self.hints.get(&likeness(planted)).cloned();
        let entry = (self.key(planted))
            .and_then(|(function, mutant)| self.store.mutants.get(&function)?.get(&mutant));
        let Some(entry) = entry else {
            return Recalled::Task(task);
        };
        let parts = self.resting_on(planted, &entry.fate);
        // The row that caught it may have another name by now.
        let is_that_row = |at: &usize| entry.grounds == of_parts(&self.parts, &[*at]);
        let stands = entry.grounds == self.grounds(&entry.fate, parts.as_deref())
            || matches!(entry.fate.catcher(), Some(Catcher::Test { .. }))
                && parts.iter().flatten().any(is_that_row);
        let is_missed = matches!(entry.fate, Fate::Missed { .. });
        task.is_confirmed =
            (is_missed || entry.fate == Fate::Inert) && self.is_confirmed(entry.then);
        if stands && (task.is_confirmed || !is_missed) {
            return Recalled::Fate(entry.fate.clone());
        }
        // It takes all parts to tell whether any has a value that can be altered.
        let takes_all = planted.mutant.replacement.contains(HELPER) && !stands;
        if let Some(passed) = self.store.passed.get(&entry.grounds)
            && is_missed
            && !takes_all
        {
            let parts = parts.into_iter().flatten();
            task.passing = (parts.filter(|at| passed.contains(&self.parts[*at]))).collect();
        }
        Recalled::Task(task)
    }

    pub fn keep_fates(&mut self, fates: &Fates) -> Result<()> {
        for (&planted, fate) in fates {
            let Some((function, mutant)) = self.key(planted) else {
                continue;
            };
            let parts = self.resting_on(planted, fate);
            let entry = Entry {
                fate: fate.clone(),
                likeness: likeness(planted),
                grounds: self.grounds(fate, parts.as_deref()),
                is_unseen: parts.is_none(),
                then: self.now,
            };
            if matches!(fate, Fate::Missed { .. }) {
                let passed = parts.iter().flatten().map(|at| self.parts[*at]);
                (self.store.passed.entry(entry.grounds)).or_insert_with(|| passed.collect());
            }
            (self.store.mutants.entry(function).or_default()).insert(mutant, entry);
        }
        let in_use: HashSet<Print> = self.store.entries().map(|it| it.grounds).collect();
        self.store.passed.retain(|it, _| in_use.contains(it));
        self.memo.keep(&self.store)
    }

    /// If the test was judged as it is now: why it is weak, if it is.
    pub fn weakness(&self, test: &TestId) -> Option<&Option<String>> {
        self.store.tests.get(self.tests.get(test)?)
    }

    /// The likeness of a mutant that the test's own check once caught.
    pub fn witness(&self, test: &TestId) -> Option<Print> {
        self.store.witnesses.get(&print(test)).copied()
    }

    pub fn keep_weaknesses(
        &mut self,
        judged: Vec<(TestId, Option<String>)>,
        witness: impl Fn(&TestId) -> Option<Print>,
    ) -> Result<()> {
        for (test, reason) in judged {
            (self.store.tests).extend(self.tests.get(&test).map(|it| (*it, reason)));
            (self.store.witnesses).extend(witness(&test).map(|it| (print(&test), it)));
        }
        self.memo.keep(&self.store)
    }

    /// The same wherever in its file the function moves.
    fn key(&self, planted: Planted) -> Option<(Print, Print)> {
        let ((number, function), mutant) = (self.prints.holder(planted)?, planted.mutant);
        let place = mutant.bytes.start - function.bytes.start;
        let change = print((place, mutant.bytes.len(), &mutant.replacement));
        Some((self.prints.of_functions[number], change))
    }
}

impl Store {
    fn entries(&self) -> impl Iterator<Item = &Entry> {
        self.mutants.values().flat_map(HashMap::values)
    }
}

fn of_parts(prints: &[Print], parts: &[usize]) -> Print {
    print(parts.iter().map(|at| prints[*at]).sorted().collect_vec())
}
