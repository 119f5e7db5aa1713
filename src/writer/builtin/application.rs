//! Tests of what only runs inside an application: routes, commands, and code that needs a database.

use std::collections::BTreeSet;

use itertools::Itertools;

use super::place;
use super::rounds::SPARE;
use super::target::Target;
use crate::error::Result;
use crate::explore::application::{Explored, Quest, Test};
use crate::explore::refold;
use crate::journal::{Candidate, Deferral, Edit, Ground, Oracle, Suspicion};
use crate::source::{Function, Mutant, MutantKind};
use crate::writer::{Brief, Proposal};

/// Parameters for which a plain call could only have a stand-in.
const GIVEN_BY_APPLICATION: [&str; 4] = ["request", "db", "session", "db_session"];

/// Joins the explorer's tests to those of `plain` calls. Nothing is pinned of the `accused`, who are
/// `None` where no bugs are looked for. The functions that a plain call must not test go into `entries`.
pub fn with_plain_calls(
    target: Target,
    accused: Option<&[Function]>,
    entries: &mut BTreeSet<String>,
    plain: impl FnOnce(&Target) -> Result<Proposal>,
) -> Result<Proposal> {
    entries.clear();
    if !(target.dialect.application.as_ref()).is_some_and(|it| it.comes_first) {
        let mut proposal = plain(&target)?;
        if let Some(explored) = explore(&target, accused, &proposal)? {
            extend(&target, &explored, &mut proposal);
            *entries = explored.entries;
        }
        return Ok(proposal);
    }
    let explored = explore(&target, accused, &Proposal::default())?.unwrap_or_default();
    let brief = target.brief;
    let left_alone = &(brief.left_alone | &explored.entries);
    let rest = Target {
        brief: &Brief {
            left_alone,
            ..*brief
        },
        subject: target.subject,
    };
    let mut proposal = plain(&rest)?;
    extend(&Target { brief, ..rest }, &explored, &mut proposal);
    Ok(proposal)
}

/// Takes out what plain calls made of the functions that only a framework calls.
pub fn leave_out(entries: &BTreeSet<String>, proposal: &mut Proposal) {
    let is_entry = |name: &String| entries.contains(name);
    (proposal.candidates)
        .retain(|it| it.transcribed || !it.function.as_ref().is_some_and(is_entry));
    proposal.deferrals.retain(|it| !is_entry(&it.function));
}

fn extend(target: &Target, explored: &Explored, proposal: &mut Proposal) {
    leave_out(&explored.entries, proposal);
    let is_entry = |name: &String| explored.entries.contains(name);
    // A plain call is the better test of any other function.
    let plain = proposal.candidates.iter().flat_map(|it| &it.function);
    let is_needed =
        |test: &&Test| is_entry(&test.function) || !plain.clone().contains(&test.function);
    let tests = explored.tests.iter().filter(is_needed);
    let tests = tests.filter_map(|it| candidate(target, it)).collect_vec();
    proposal.candidates.extend(tests);

    let module = target.module;
    let added = explored.tests.iter().flat_map(|test| &test.lines);
    let tested: BTreeSet<&String> = (added.filter_map(|line| module.function_at(*line)))
        .map(|it| &it.qualified)
        .collect();
    let missed: BTreeSet<u32> = target.brief.coverage.lines_where(false).collect();
    let reasons = (module.functions.iter())
        .filter(|it| !target.brief.left_alone.contains(&it.qualified))
        .filter(|it| missed.range(it.body_lines.clone()).next().is_some())
        .filter_map(|it| {
            Some(Deferral::new(
                &module.path,
                &it.qualified,
                reason(explored, it)?,
            ))
        });
    let has_test = |name: &String| {
        let mut functions = proposal.candidates.iter().flat_map(|it| &it.function);
        tested.contains(name) || functions.contains(name)
    };
    let deferrals = reasons.chain(std::mem::take(&mut proposal.deferrals));
    let deferrals = deferrals.filter(|it| !has_test(&it.function));
    proposal.deferrals = deferrals.unique_by(|it| it.function.clone()).collect();
}

/// Whether the module or a neighbour uses a framework that the explorer knows.
pub fn applies(target: &Target) -> bool {
    let Brief { tree, module, .. } = *target.brief;
    let neighbours = (module.imported_files(tree.files()).into_iter())
        .chain(target.brief.importers.iter().cloned())
        .filter_map(|path| tree.read(&path).ok()?);
    let texts = std::iter::once(module.text.clone()).chain(neighbours);
    (target.dialect.application.as_ref()).is_some_and(|it| it.knows(texts))
}

/// `None` where the module is no part of an application, or nothing is left to test.
fn explore(
    target: &Target,
    accused: Option<&[Function]>,
    proposal: &Proposal,
) -> Result<Option<Explored>> {
    let brief = target.brief;
    let lines = wanted_lines(brief, accused.unwrap_or_default(), proposal);
    let explorer = target.dialect.application.as_ref();
    let Some(explorer) = explorer.filter(|_| !lines.is_empty() && applies(target)) else {
        return Ok(None);
    };
    let (tests, sources) = (brief.tree.files().iter())
        .filter(|path| {
            path.extension()
                .is_some_and(|it| brief.language.extensions.contains(&it))
        })
        .partition(|path| (brief.language.tests.is_test_path)(path));
    let quest = Quest {
        coverage: brief.coverage,
        lines: &lines,
        sources,
        tests,
        most: (brief.iterations_left).map_or(usize::from(u16::MAX), |left| left + SPARE),
        quote: target.quote(),
        width: target.width,
        hunts: accused.is_some(),
    };
    let load = |edits: &[Edit]| (brief.workshop).map_or(Ok(()), |(project, _)| project.load(edits));
    load(&brief.companions().collect_vec())?;
    let explored = explorer.explore(place(brief, target.dialect), &quest)?;
    load(&[])?;
    Ok(Some(explored))
}

/// A plain call is the better test of a function, unless a framework is what calls it or makes its object.
fn wanted_lines(brief: &Brief, accused: &[Function], proposal: &Proposal) -> BTreeSet<u32> {
    let explorer = brief
        .language
        .dialect
        .and_then(|it| it.application.as_ref());
    let uses_framework =
        explorer.is_some_and(|it| it.knows(std::iter::once(brief.module.text.clone())));
    let is_wanted = |function: &Function| {
        let name = &function.qualified;
        let mut tested = proposal.candidates.iter().flat_map(|it| &it.function);
        let may_be_entry = function.owner.is_none() && function.signature.starts_with('@')
            || function.owner.is_some() && uses_framework
            || function.signature.contains("Depends(")
            || (function.parameters.iter()).any(|it| GIVEN_BY_APPLICATION.contains(&&*it.name));
        !brief.left_alone.contains(name)
            && !accused.contains(function)
            && (may_be_entry || !tested.contains(name))
    };
    let branches = brief.coverage.branches_where(false).map(|it| it.line);
    (brief.coverage.lines_where(false).chain(branches))
        .filter(|line| brief.module.function_at(*line).is_some_and(is_wanted))
        .collect()
}

fn candidate(target: &Target, test: &Test) -> Option<Candidate> {
    let module = target.module;
    let gained = test.lines.iter().filter_map(|it| module.function_at(*it));
    let most_gained = gained.dedup_with_count().max_by_key(|(lines, _)| *lines);
    let function = (module.function(&test.function)).or(most_gained.map(|(_, it)| it))?;
    // Most of a handler's literals are names and defaults, which one request does not depend on.
    let decides_the_answer = |it: &Mutant| {
        let ends_it = it.before.starts_with("return") || it.before.starts_with("raise");
        ends_it && it.kind >= MutantKind::Result && test.lines.contains(&it.statement_line)
    };
    let suspicion = test.crash.clone().map(|crash| Suspicion {
        ground: Ground::Crash {
            valid_because: crash.valid_because,
            is_confined: true,
        },
        by_rule: true,
        cause: crash.cause,
        expected: "an answer".into(),
        got: crash.error,
        given: None,
    });
    Some(Candidate {
        function: Some(function.qualified.clone()),
        behaviour: test.behaviour.clone(),
        oracle: match suspicion {
            Some(_) => Oracle::Inferred,
            None => Oracle::Observed,
        },
        quote: None,
        code: match test.file {
            Some(_) => test.code.clone(),
            None => refold(&test.code, target.width),
        },
        file: test.file.clone().filter(|it| *it != target.brief.home.path),
        support: Vec::new(),
        transcribed: false,
        seen_to_pass: false,
        likely_catches: (target.brief.mutants.iter())
            .positions(decides_the_answer)
            .collect(),
        suspicion,
    })
}

/// It says more than why a plain call failed.
fn reason(explored: &Explored, function: &Function) -> Option<String> {
    let mut obstacles = explored.obstacles.iter();
    let own = obstacles
        .clone()
        .find(|it| it.function == function.qualified);
    let met =
        own.or(obstacles.find(|it| it.lines.iter().any(|it| function.body_lines.contains(it))));
    let is_hook = function.signature.starts_with('@') && !explored.failure.is_empty();
    let failure = || {
        format!(
            "the application cannot be set up for a test: {}",
            explored.failure
        )
    };
    let is_entry = explored.entries.contains(&function.qualified);
    let unreached = || "no request or command that was tried reaches its untested lines".to_owned();
    (met.map(|it| it.reason.clone()).or(is_hook.then(failure))).or(is_entry.then(unreached))
}
