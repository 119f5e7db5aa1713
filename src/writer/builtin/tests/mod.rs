//! The writer against real interpreters.

mod documented;
mod explored;
mod hosted;
mod hunted;
mod machine;
mod plain;
mod staged;
mod surrounded;
mod web;

use std::collections::BTreeSet;

use super::*;
use crate::journal::{Candidate, Citation};
use crate::project::{SpecText, Specs};
use crate::runner::trial::Trial;
use crate::runner::{Selection, Status};
use crate::settings::Settings;
use crate::source::{Module, Mutant};
use crate::workspace::testing::{Fixture, tool};

const PACKAGE: (&str, &str) = ("package.json", r#"{"scripts": {"test": "node --test"}}"#);
const PYTEST: (&str, &str) = ("pytest.ini", "[pytest]\n");

/// A project whose first file is the target.
struct Project {
    trial: Trial,
    language: &'static Language,
    module: Module,
    specs: Specs,
    survivors: Vec<Mutant>,
}

impl Project {
    fn new(files: &[(&str, &str)]) -> Self {
        Self::with_tools(files, (".venv", "python"))
    }

    /// `link` is a place in the checkout, and the installed tool that it leads to.
    fn with_tools(files: &[(&str, &str)], link: (&str, &str)) -> Self {
        let (path, text) = files[0];
        let language = crate::languages::of(path.into()).unwrap();
        let documents = files.iter().filter(|(path, _)| path.ends_with(".md"));
        let spec = |(path, text): &(&str, &str)| SpecText {
            path: path.into(),
            text: text.to_string(),
            given: false,
        };
        let mut fixture =
            Fixture::new(&[files, &[(".gitignore", ".venv\nnode_modules\n")]].concat());
        std::os::unix::fs::symlink(tool(link.1), fixture.repo.root.join(link.0)).unwrap();
        let mut package = (language.detect)(&fixture.tree, &Settings::default())
            .unwrap()
            .remove(0);
        package.runner.prepare(&fixture.tree).unwrap();
        fixture.tree.keep_untracked().unwrap();
        Self {
            trial: Trial { fixture, package },
            module: Module::parse(language.source, path.into(), text.to_owned()).unwrap(),
            specs: Specs {
                texts: documents.map(spec).collect(),
                ..Specs::default()
            },
            survivors: Vec::new(),
            language,
        }
    }

    fn with_brief<T>(&self, ask: impl FnOnce(&Brief) -> T) -> T {
        let coverage = self
            .trial
            .suite()
            .coverage
            .and_then(|mut it| it.files.remove(&self.module.path));
        ask(&Brief {
            workshop: None,
            tree: &self.trial.fixture.tree,
            base: "HEAD",
            runner: &*self.trial.package.runner,
            language: self.language,
            module: &self.module,
            home: &self.trial.home(self.module.path.as_str(), None),
            coverage: &coverage.unwrap_or_default(),
            specs: &self.specs,
            importers: &[],
            left_alone: &BTreeSet::new(),
            mutants: &self.module.mutants(),
            survivors: &self.survivors,
            attempt: 1,
            iterations_left: None,
            settings: &Settings::default(),
        })
    }

    fn propose(&self, round: u32) -> Proposal {
        let explored = &BTreeSet::new();
        let task = round.checked_sub(1).map_or(Task::Examples, |number| {
            Task::Tests(Round {
                number,
                last_gained: true,
                explored,
            })
        });
        self.with_brief(|brief| Builtin::default().propose(brief, task).unwrap().unwrap())
    }

    /// Runs the candidates, each in a file of its own. Returns the names of the tests that fail,
    /// and the target's lines that none of them runs.
    fn run(&self, candidates: &[Candidate]) -> (Vec<String>, Vec<u32>) {
        for (at, candidate) in candidates.iter().enumerate() {
            let home = self
                .trial
                .home(self.module.path.as_str(), Some(&format!("part{at}")));
            home.companions
                .iter()
                .for_each(|path| self.trial.write(path.as_str(), ""));
            self.trial.write(home.path.as_str(), &candidate.code);
        }
        let run = self
            .trial
            .run(Selection::Suite, |request| request.coverage = true);
        self.trial.restore();
        assert_eq!(run.problems, [], "{}", code(candidates));
        assert!(run.results.len() >= candidates.len());
        let red = run.results.iter().filter(|it| it.status != Status::Passed);
        let missed = run.coverage.unwrap().files[&self.module.path]
            .lines_where(false)
            .collect();
        (
            red.map(|it| it.id.name.join(" ")).unique().collect(),
            missed,
        )
    }

    /// The witness and the patch for the red test of `function`.
    fn claim(&self, function: &str) -> (Witness, Option<Patch>) {
        self.with_brief(|brief| {
            let proposal = Builtin::default()
                .propose(brief, Task::Examples)
                .unwrap()
                .unwrap();
            let candidate = proposal
                .candidates
                .iter()
                .find(|it| it.behaviour.starts_with(&format!("{function} gives")))
                .unwrap();
            let citation = Citation {
                sentence: None,
                path: self.module.path.clone(),
                line: 1,
                text: candidate.quote.clone().unwrap(),
            };
            let claim = Claim {
                candidate,
                function: self.module.function(function).unwrap(),
                citation: Some(&citation),
                failure: "",
            };
            let mut writer = Builtin::default();
            (
                writer.witness(brief, &claim).unwrap(),
                match writer.patch(brief, &claim, &[]).unwrap() {
                    Offer::Patch(patch) => Some(patch),
                    _ => None,
                },
            )
        })
    }
}

fn code(candidates: &[Candidate]) -> String {
    candidates.iter().map(|it| &it.code).join("\n")
}

#[track_caller]
fn assert_holds(text: &str, wanted: &[&str], unwanted: &[&str]) {
    let missing = wanted.iter().filter(|it| !text.contains(**it));
    let present = unwanted.iter().filter(|it| text.contains(**it));
    assert_eq!(
        missing.chain(present).collect_vec(),
        [""; 0].iter().collect_vec(),
        "{text}"
    );
}
