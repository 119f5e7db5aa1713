//! Finds the tests whose own checks fail on no mutant.
//!
//! The search for catches stops at the first, so it clears few tests. Each of the others is tried
//! here until a check of its own fails, and is weak only once nothing that it runs is left to try.

use std::collections::{BTreeMap, HashMap, HashSet};
use std::slice;
use std::sync::atomic::{AtomicUsize, Ordering};

use itertools::Itertools;

use super::judge::Judge;
use super::kept::Kept;
use super::lane::{Lane, Order};
use super::map::{is_named_after, reaches};
use super::prints::{Print, likeness};
use super::{Fate, Fates, Inquiry, Planted, Source, WeakTest};
use crate::coverage::Coverage;
use crate::error::Result;
use crate::gate::Failure;
use crate::gate::likely::by_shared_words;
use crate::journal::{RepoPath, TestId};
use crate::languages;
use crate::project::in_parallel;
use crate::runner::{RunRequest, Selection, Status};
use crate::source::{MutantKind, words};
use crate::testfile::TestFile;

/// How many tests of one file share their runs.
const COMPANY: usize = 32;
/// How many mutants a test is tried on before it is worth measuring alone: with a resident, and without.
const FIRST_TRIES: (usize, usize) = (40, 2);
/// How many constants, defaults and guards are tried for a test that catches nothing else.
const OUTER_TRIES: usize = 3;

struct Suspect<'a> {
    id: &'a TestId,
    /// Empty where its file does not declare it under that name.
    text: String,
    parts: &'a [usize],
    /// The likeness of a mutant that it caught in an earlier run.
    witness: Option<Print>,
    /// The likeliest first.
    candidates: Vec<Planted<'a>>,
    /// Whether it crashed on each mutant that it was tried on.
    tried: HashMap<Planted<'a>, bool>,
}

pub struct Suspects<'a> {
    pub inquiry: &'a Inquiry<'a, 'a>,
    pub judge: &'a Judge<'a>,
    pub fates: &'a Fates<'a>,
}

impl<'a> Suspects<'a> {
    pub fn weak_tests(&self, lanes: &mut [Lane], kept: &mut Kept) -> Result<Vec<WeakTest>> {
        lanes[0].project.load(&[])?;
        let (parts, flaky) = (self.judge.map.parts_by_test(), self.judge.flaky());
        let (strong, open): (Vec<_>, Vec<_>) = (parts.keys().sorted())
            .filter(|id| !flaky.contains(id) && !matches!(kept.weakness(id), Some(None)))
            .partition(|id| self.judge.is_strong(id));
        let mut asked = vec![];
        for (file, ids) in &open.into_iter().chunk_by(|id| &id.file) {
            asked.extend(self.asked_about(file, ids.map(|id| (id, &parts[id][..])).collect())?);
        }
        let unknown = asked
            .iter()
            .filter(|(id, _)| kept.weakness(id).is_none())
            .collect_vec();
        let by_file = unknown.chunk_by(|a, b| a.0.file == b.0.file);
        let companies = by_file.flat_map(|it| it.chunks(COMPANY)).collect_vec();
        let done = AtomicUsize::new(0);
        let judged = in_parallel(lanes, &companies, |lane, company| {
            let count = done.fetch_add(company.len(), Ordering::Relaxed);
            (self.judge.progress)("trying tests", count, unknown.len());
            let suspects = company.iter().map(|(id, text)| Suspect {
                id,
                text: text.clone(),
                parts: &parts[*id],
                witness: kept.witness(id),
                candidates: vec![],
                tried: HashMap::new(),
            });
            self.examine(lane, suspects.collect())
        });
        let mut judged: Vec<_> = judged.into_iter().flatten_ok().collect::<Result<_>>()?;
        judged.extend(strong.into_iter().map(|id| (id.clone(), None)));
        kept.keep_weaknesses(judged, |test| self.judge.witness(test))?;
        let weak = asked.into_iter().filter_map(|(id, _)| {
            let reason = kept.weakness(id)?.clone()?;
            Some(WeakTest {
                id: id.clone(),
                reason,
            })
        });
        Ok(weak.collect())
    }

    /// Those of one file's `tests` that the inquiry is about, each with its text.
    fn asked_about<'t>(
        &self,
        file: &RepoPath,
        mut tests: Vec<(&'t TestId, &[usize])>,
    ) -> Result<Vec<(&'t TestId, String)>> {
        let (inquiry, map) = (self.inquiry, self.judge.map);
        let is_wanted = inquiry.test_files.is_none_or(|files| files.contains(file));
        let reached = |parts: &[usize]| {
            let runs = |it: &&Planted| {
                let mut covered = parts.iter().map(|at| &map.parts[*at].covered);
                covered.any(|covered| {
                    covered
                        .as_ref()
                        .is_none_or(|covered| reaches(covered, **it))
                })
            };
            inquiry.mutants.iter().filter(runs).copied().collect_vec()
        };
        tests.retain(|(_, parts)| is_wanted || !reached(parts).is_empty());
        let text = inquiry
            .project
            .tree
            .read(file)?
            .filter(|_| !tests.is_empty());
        let parsed = (languages::of(file).zip(text))
            .map(|(it, text)| TestFile::parse(it.tests, file, &text));
        let asked = tests.into_iter().filter_map(|(id, parts)| {
            let declared = parsed.as_ref().and_then(|it| it.test(&id.name));
            let text = declared.map(|it| it.text.clone()).unwrap_or_default();
            let is_its_subject =
                |it: &Planted| is_named_after(file, &it.module.path) || names(&text, *it);
            (is_wanted || reached(parts).iter().any(is_its_subject)).then_some((id, text))
        });
        Ok(asked.collect())
    }

    /// For each of some tests of one file: why it is weak, if it is.
    fn examine<'s>(
        &'s self,
        lane: &mut Lane,
        mut suspects: Vec<Suspect<'s>>,
    ) -> Result<Vec<(TestId, Option<String>)>> {
        let map = self.judge.map;
        for suspect in &mut suspects {
            let traced = suspect
                .parts
                .iter()
                .filter_map(|at| map.parts[*at].covered.as_ref());
            let mut reached = traced.flat_map(|it| self.reached_in(it)).collect_vec();
            if map.overall.is_some() {
                reached.extend(
                    self.inquiry
                        .mutants
                        .iter()
                        .filter(|it| names(&suspect.text, **it)),
                );
            }
            suspect.candidates = self.likeliest_first(&suspect.text, reached);
            if let Some(witness) = suspect.witness {
                (suspect.candidates).sort_by_cached_key(|it| likeness(*it) != witness);
            }
        }
        let tries = if lane.has_resident() {
            FIRST_TRIES.0
        } else {
            FIRST_TRIES.1
        };
        (0..suspects.len())
            .try_for_each(|lead| self.try_in_turn(lane, &mut suspects, lead, tries))?;

        let mut judged = vec![];
        for lead in 0..suspects.len() {
            let reason = self.weakness(lane, &mut suspects, lead)?;
            judged.push((suspects[lead].id.clone(), reason));
        }
        Ok(judged)
    }

    /// Tries all that the `lead` runs alone, which includes what it otherwise finds in a cache or a fixture.
    fn weakness<'s>(
        &'s self,
        lane: &mut Lane,
        suspects: &mut [Suspect<'s>],
        lead: usize,
    ) -> Result<Option<String>> {
        let (id, text) = (suspects[lead].id, suspects[lead].text.clone());
        let Some(covered) = self.measure(lane, id)? else {
            return Ok(None);
        };
        let is_inert = |it: &Planted| self.fates.get(it) == Some(&Fate::Inert);
        let (inert, reached): (Vec<_>, Vec<_>) =
            self.reached_in(&covered).into_iter().partition(is_inert);
        // It may check a result that no mutant can alter.
        if inert.iter().any(|it| {
            reached.is_empty() || it.mutant.before.starts_with("return") && names(&text, *it)
        }) {
            return Ok(None);
        }
        let outer = self
            .sources_in(&covered)
            .flat_map(Source::outer_mutants)
            .collect();
        let outer = by_shared_words(outer, &text, |it: &Planted| (it.module, it.mutant));
        let outer = outer
            .into_iter()
            .take(OUTER_TRIES)
            .filter(|(score, _)| *score > 0.0);
        suspects[lead].candidates = self.likeliest_first(&text, reached.clone());
        suspects[lead].candidates.extend(outer.map(|(_, it)| it));
        self.try_in_turn(lane, suspects, lead, usize::MAX)?;
        let suspect = &suspects[lead];
        if self.judge.is_strong(id) || self.depends_on_more(lane, suspect, &covered)? {
            return Ok(None);
        }
        let crashes = reached
            .iter()
            .filter(|it| suspect.tried.get(*it) == Some(&true));
        Ok(Some(reason(reached.len(), crashes.count())))
    }

    /// What a test runs alone. `None` if it needs no measuring, or does not pass alone.
    fn measure(&self, lane: &Lane, id: &TestId) -> Result<Option<Coverage>> {
        if self.judge.is_strong(id) {
            return Ok(None);
        }
        let selection = Selection::Tests(slice::from_ref(id));
        let request = RunRequest {
            coverage: true,
            warm: true,
            ..RunRequest::new(selection, self.judge.map.record.suite_limit())
        };
        lane.project.load(&[])?;
        let run = lane.project.run(lane.unit, "mutants", &request)?;
        let passes = Failure::of(&run).is_none();
        Ok(run.coverage.filter(|_| passes))
    }

    /// Whether a test may check code that it was not tried on: code that has no mutants, as when it is
    /// excluded, or code that it runs unseen, as in another process.
    fn depends_on_more(
        &self,
        lane: &mut Lane,
        suspect: &Suspect,
        covered: &Coverage,
    ) -> Result<bool> {
        lane.project.load(&[])?;
        let text = lane
            .project
            .tree
            .read(&suspect.id.file)?
            .unwrap_or_default();
        let is_untried = |path: &RepoPath| {
            let is_named = words(&text).any(|word| path.file_stem() == Some(word));
            is_named
                && self
                    .inquiry
                    .sources
                    .iter()
                    .all(|it| it.module.path != *path)
        };
        let mut ran = covered
            .files
            .iter()
            .filter(|(_, file)| file.lines_where(true).next().is_some());
        if ran.any(|(path, _)| is_untried(path)) {
            return Ok(true);
        }
        let elsewhere = self.inquiry.mutants.iter().copied().filter(|it| {
            let clashes = it.is_compiled() && it.mutant.kind == MutantKind::Result;
            matches!(self.fates.get(it), Some(Fate::Caught(_)))
                && !reaches(covered, *it)
                && !clashes
        });
        let elsewhere = elsewhere.unique_by(|it| it.function()).collect_vec();
        if elsewhere.is_empty() {
            return Ok(false);
        }
        let order = Order {
            only: slice::from_ref(suspect.id),
            ..Order::of(suspect.parts)
        };
        let (_, run) = self.judge.attempt(lane, &elsewhere, order)?;
        Ok(run
            .results
            .iter()
            .any(|it| it.id == *suspect.id && it.status != Status::Passed))
    }

    /// Tries the first `most` candidates of the `lead`, until it is strong. Others that share one run too.
    fn try_in_turn<'s>(
        &self,
        lane: &mut Lane,
        suspects: &mut [Suspect<'s>],
        lead: usize,
        most: usize,
    ) -> Result<()> {
        for planted in suspects[lead].candidates.clone().into_iter().take(most) {
            let is_due = |it: &Suspect| {
                !self.judge.is_strong(it.id)
                    && !it.tried.contains_key(&planted)
                    && it.candidates.contains(&planted)
            };
            if is_due(&suspects[lead]) {
                self.try_on(
                    lane,
                    planted,
                    suspects.iter_mut().filter(|it| is_due(it)).collect(),
                )?;
            }
            // Another test's crash may have ended the run before its turn.
            if is_due(&suspects[lead]) {
                self.try_on(lane, planted, vec![&mut suspects[lead]])?;
            }
        }
        Ok(())
    }

    fn try_on<'s>(
        &self,
        lane: &mut Lane,
        planted: Planted<'s>,
        company: Vec<&mut Suspect<'s>>,
    ) -> Result<()> {
        let reaching = self.judge.map.reaching(planted).unwrap_or_default();
        let parts = company.iter().flat_map(|suspect| {
            let is_seen = suspect
                .parts
                .iter()
                .any(|it| reaching.binary_search(it).is_ok());
            let reaching = &reaching;
            suspect
                .parts
                .iter()
                .filter(move |it| !is_seen || reaching.binary_search(it).is_ok())
        });
        let parts = parts.copied().unique().collect_vec();
        let only = company.iter().map(|it| it.id.clone()).collect_vec();
        let order = Order {
            only: &only,
            ..Order::of(&parts)
        };
        let (_, run) = self.judge.attempt(lane, &[planted], order)?;
        for suspect in company {
            let its = run
                .results
                .iter()
                .filter(|it| it.id == *suspect.id)
                .collect_vec();
            if !its.is_empty() || only.len() == 1 {
                let passed = !its.is_empty() && its.iter().all(|it| it.status == Status::Passed);
                suspect.tried.insert(planted, !passed);
            }
        }
        Ok(())
    }

    fn sources_in<'c>(
        &self,
        covered: &'c Coverage,
    ) -> impl Iterator<Item = &'a Source> + use<'a, 'c> {
        let sources = self.inquiry.sources.iter();
        sources.filter(|it| {
            let file = covered.files.get(&it.module.path);
            file.is_some_and(|file| file.lines_where(true).next().is_some())
        })
    }

    fn reached_in(&self, covered: &Coverage) -> Vec<Planted<'a>> {
        let mutants = self.sources_in(covered).flat_map(Source::mutants);
        let builds = |it: &Planted| self.fates.get(it) != Some(&Fate::Unbuilt);
        mutants
            .filter(|it| reaches(covered, *it) && builds(it))
            .collect()
    }

    /// Less those that the whole suite misses. Functions take turns, and within each the last lines come first.
    fn likeliest_first<'s>(&self, test: &str, reached: Vec<Planted<'s>>) -> Vec<Planted<'s>> {
        let is_open = |it: &Planted| {
            !matches!(
                self.fates.get(it),
                Some(Fate::Missed { .. } | Fate::Unbuilt | Fate::Inert)
            )
        };
        let mut open = reached.into_iter().unique().filter(is_open).collect_vec();
        let mut lines = HashSet::new();
        open.sort_by_key(|it| {
            (
                it.mutant.kind != MutantKind::Result,
                std::cmp::Reverse(it.mutant.line),
            )
        });
        open.sort_by_cached_key(|it| !lines.insert((&it.module.path, it.mutant.line)));
        let mut turns = BTreeMap::new();
        open.sort_by_cached_key(|it| {
            let turn = turns.entry(it.function()).or_insert(0);
            *turn += if names(test, *it) { 1 } else { 4 };
            (matches!(self.fates.get(it), Some(Fate::Hung(_))), *turn)
        });
        open
    }
}

/// Whether a test's text names the function of a mutant.
fn names(test: &str, planted: Planted) -> bool {
    let name = words(&planted.mutant.function).last().unwrap_or_default();
    test.contains(name) && words(test).contains(name)
}

fn reason(reached: usize, crashes: usize) -> String {
    let missed = match reached {
        0 => return "it runs no code that has a mutant".into(),
        1 => "its checks miss the one mutant in the code that it runs".into(),
        _ => format!("its checks miss all {reached} mutants in the code that it runs"),
    };
    match crashes {
        0 => missed,
        _ => format!("{missed}; {crashes} only made it crash"),
    }
}
