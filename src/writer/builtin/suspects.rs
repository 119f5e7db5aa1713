//! Broken laws and crashes, as red tests; and the functions that must not be pinned because of them.

use std::collections::BTreeSet;

use itertools::Itertools;

use super::naming;
use super::target::Target;
use crate::error::Result;
use crate::explore::Draft;
use crate::explore::hunt::{Breach, Footing, Hunt};
use crate::explore::lab::Lab;
use crate::explore::search::Found;
use crate::journal::{Candidate, Ground, Oracle, Suspicion};
use crate::settings::Settings;

/// The effort for a module, in probes: in any session, in one that only hunts, and for what is about to be pinned.
const GLANCE: usize = 3_000;
const HUNT: usize = 100_000;
const BEFORE_PINS: usize = 1_000;
const MAX_TEST_FILES: usize = 12;

pub fn budget(settings: &Settings) -> usize {
    if settings.only_hunts() { HUNT } else { GLANCE }
}

/// What a hunt over the whole module finds.
pub fn of_module(target: &Target, lab: &mut Lab, budget: usize) -> Result<Vec<Breach>> {
    let wanted = target.callees.iter().positions(|it| it.function.is_some());
    let hunt = Hunt {
        wanted: &wanted.collect(),
        tests: &tests(target),
        also: &[],
        budget,
    };
    hunt.run(target, lab)
}

/// What a hunt finds in and around the cases that are about to be pinned.
pub fn of_pins(target: &Target, lab: &mut Lab, pins: &[Found]) -> Result<Vec<Breach>> {
    let wanted: BTreeSet<usize> = pins.iter().map(|it| it.callee()).collect();
    let ordinary = pins.iter().filter(|it| !it.odd).map(|it| it.case.clone());
    let hunt = Hunt {
        wanted: &wanted,
        tests: &tests(target),
        also: &ordinary.collect_vec(),
        budget: BEFORE_PINS,
    };
    hunt.run(target, lab)
}

/// The module's own test file, and the others that are named after it.
fn tests(target: &Target) -> Vec<String> {
    let Target { brief, subject } = target;
    let path = &subject.module.path;
    let name = match path.file_stem() {
        Some("index" | "__init__") => path.parent().and_then(|it| it.file_name()),
        stem => stem,
    };
    let name = name.unwrap_or_default().trim_matches('_');
    let others = brief.tree.files().iter().filter(|it| {
        let is_same_language =
            (it.extension()).is_some_and(|it| brief.language.extensions.contains(&it));
        is_same_language
            && (brief.language.tests.is_test_path)(it)
            && it.as_str().contains(name)
            && **it != brief.home.path
    });
    let others = others
        .sorted_by_key(|it| it.as_str().len())
        .take(MAX_TEST_FILES);
    // A file that cannot be read shows no calls.
    let texts = others.filter_map(|it| brief.tree.read(it).ok().flatten());
    [subject.existing.clone()]
        .into_iter()
        .chain(texts)
        .collect()
}

pub fn candidates(target: &Target, breaches: &[Breach]) -> Vec<Candidate> {
    let is_free = |it: &&Breach| !target.brief.left_alone.contains(&it.function.qualified);
    (breaches
        .iter()
        .filter(is_free)
        .map(|it| candidate(target, it)))
    .collect()
}

fn candidate(target: &Target, breach: &Breach) -> Candidate {
    let draft = Draft {
        subject: breach
            .class
            .clone()
            .unwrap_or_else(|| naming::subject(&breach.entry)),
        behaviour: breach.behaviour.clone(),
        is_vague: false,
        scenarios: vec![breach.scenario.clone()],
        frozen: false,
    };
    let (ground, quote) = match breach.footing.clone() {
        Footing::Law {
            law,
            guessed,
            quote,
        } => (Ground::Law { law, guessed }, quote),
        Footing::Crash(valid_because) => (Ground::crash(valid_because), None),
    };
    Candidate {
        oracle: if quote.is_some() {
            Oracle::Spec
        } else {
            Oracle::Inferred
        },
        quote,
        suspicion: Some(Suspicion {
            given: None,
            ground,
            by_rule: true,
            cause: breach.cause.clone(),
            expected: breach.expected.clone(),
            got: breach.got.clone(),
        }),
        ..target.candidate(&breach.function, &draft, None)
    }
}
