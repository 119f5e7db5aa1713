//! Writes the chosen cases as tests, one for each behaviour.

use std::collections::{BTreeMap, BTreeSet};

use itertools::Itertools;

use super::choose::Pick;
use super::groups::groups;
use super::naming;
use super::target::Target;
use crate::explore::protocol::{Check, Raised};
use crate::explore::search::Found;
use crate::explore::{Draft, ENTER, Expr, LEAVE, Scenario, Step, Table};
use crate::journal::Candidate;

/// Of one topic. A further test must do more than catch mutants.
const MAX_TESTS: usize = 3;
/// What the line of a call holds besides it.
const STEP_MARGIN: usize = 16;
const MAX_CHECKS: usize = 4;

/// What the cases of one test have in common.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord)]
pub enum Topic {
    Callee(usize),
    /// The comparison operators of a class.
    Order(String),
    /// The properties of a class.
    Properties(String),
}

fn topic(target: &Target, found: &Found) -> Topic {
    let entry = &target.callees[found.callee()].entry;
    let (Some(form), Some(class)) = (&entry.form, &entry.receiver) else {
        return Topic::Callee(found.callee());
    };
    match form.split(' ').collect_vec()[..] {
        [_, "==" | "!=" | "<" | "<=" | ">" | ">=", "{1}"] => Topic::Order(class.clone()),
        [member, ..] if member.starts_with("{0}.") => Topic::Properties(class.clone()),
        _ => Topic::Callee(found.callee()),
    }
}

/// The tests, and the lines that they run. A pick that no mutant proves is in none.
pub fn candidates(target: &Target, picks: &[Pick]) -> (Vec<Candidate>, BTreeSet<u32>) {
    let mut topics: BTreeMap<_, Vec<&Pick>> = BTreeMap::new();
    for pick in picks
        .iter()
        .sorted_by_key(|it| (it.found.callee(), it.found.cost))
    {
        topics
            .entry((topic(target, pick.found), pick.found.probe.frozen))
            .or_default()
            .push(pick);
    }
    let mut names = naming::Names::new(target);
    let (mut candidates, mut lines) = (Vec::new(), BTreeSet::new());
    for ((topic, frozen), picks) in topics {
        for (at, group) in groups(target, picks).into_iter().enumerate() {
            if at >= MAX_TESTS && !group.iter().any(|it| it.covers()) {
                continue;
            }
            lines.extend(group.iter().flat_map(|it| it.found.lines()));
            let description = naming::describe(target, &topic, &group);
            let (behaviour, is_vague) = names.take(&description);
            let draft = Draft {
                behaviour,
                is_vague,
                subject: description.subject,
                scenarios: scenarios(target, &group),
                frozen,
            };
            let own = |pick: &&&Pick| {
                target.callees[pick.found.callee()]
                    .function
                    .is_some_and(|it| pick.proves.contains(it.qualified.as_str()))
            };
            let Some(lead) = group.iter().find(own).or(group.first()) else {
                continue;
            };
            let callee = &target.callees[lead.found.callee()];
            let keeps = |promise: &&crate::explore::promises::Promise| {
                group.iter().all(|it| {
                    it.found
                        .outcome
                        .error
                        .as_ref()
                        .is_some_and(|error| promise.covers(error))
                })
            };
            let quote = callee
                .promises
                .iter()
                .find(keeps)
                .map(|it| it.quote.as_str());
            let catches = group.iter().flat_map(|it| &it.catches).sorted();
            let likely_catches = catches.map(|(_, number)| *number).unique().collect();
            candidates.extend(callee.function.map(|function| Candidate {
                likely_catches,
                ..target.candidate(function, &draft, quote)
            }));
        }
    }
    (candidates, lines)
}

pub fn scenarios(target: &Target, picks: &[&Pick]) -> Vec<Scenario> {
    let key = |check: &'_ Check| (check.subject.clone(), check.view.clone(), check.inside);
    let own = |pick: &Pick| {
        pick.checks
            .iter()
            .map(|at| key(&pick.found.outcome.checks[*at]))
            .collect_vec()
    };
    // Where every case can make the same few checks, they all do, so that they share a table.
    let all = picks.iter().flat_map(|it| own(it)).unique().collect_vec();
    let offers = |pick: &&Pick| {
        all.iter().all(|wanted| {
            pick.found
                .outcome
                .checks
                .iter()
                .any(|it| key(it) == *wanted)
        })
    };
    let uniform = all.len() <= MAX_CHECKS && picks.iter().all(offers);
    let scenario = |pick: &&Pick, names_all: bool| {
        let wanted = if uniform { all.clone() } else { own(pick) };
        let checks = pick
            .found
            .outcome
            .checks
            .iter()
            .filter(|it| wanted.contains(&key(it)));
        scenario(target, pick.found, &checks.collect_vec(), names_all)
    };
    let brief = picks.iter().map(|it| scenario(it, false)).collect_vec();
    if brief.len() > 1 && Table::of(&brief, &|_| false).is_some() {
        return brief;
    }
    // A call that would spread over several lines gets its objects from variables.
    let is_long =
        |step: &Step| step.source(&target.dialect.spelling).len() + STEP_MARGIN > target.width;
    let roomy = |(pick, steps): (&&Pick, Scenario)| match steps.iter().any(is_long) {
        true => scenario(pick, true),
        false => steps,
    };
    picks.iter().zip(brief).map(roomy).collect()
}

fn scenario(target: &Target, found: &Found, checks: &[&Check], names_all: bool) -> Scenario {
    let (mut steps, call) = found.case.unfold(target, &|name| {
        names_all || checks.iter().any(|it| it.subject == name)
    });
    // A comprehension walks an iterator by itself.
    let is_walked =
        matches!(checks, [only] if only.subject.is_empty() && only.view.ends_with(" in {0}]"));
    let call = match found.outcome.settle.as_str() {
        "list({0})" if is_walked => call,
        settle => call.within(settle),
    };
    if let Some(error) = &found.outcome.error {
        steps.push(Step::Raises {
            call,
            error: error.class.clone(),
            message: wording(target, error).map(Expr::Text),
        });
        return steps;
    }
    let enters = matches!(&call, Expr::Form(form, _) if form == ENTER);
    let result = match checks.iter().filter(|it| it.subject.is_empty()).count() {
        0 => {
            steps.push(Step::Do(call));
            Expr::Null
        }
        1 if !enters => call,
        _ => {
            let name = match &target.callees[found.callee()].entry.constructs {
                Some(class) => target.variable(class),
                None => "result".to_owned(),
            };
            steps.push(Step::Bind(name.clone(), call));
            Expr::Code(name)
        }
    };
    let step = |check: &&Check| {
        let subject = if check.subject.is_empty() {
            result.clone()
        } else {
            Expr::code(&check.subject)
        };
        Step::Equal {
            actual: subject.within(&check.view),
            expected: target.read(&check.value),
        }
    };
    steps.extend(checks.iter().filter(|it| it.inside).map(step));
    steps.extend(enters.then(|| Step::Do(Expr::code(LEAVE))));
    steps.extend(checks.iter().filter(|it| !it.inside).map(step));
    steps
}

/// The longest run of plain words in an error's message that the source spells out.
pub fn wording(target: &Target, error: &Raised) -> Option<String> {
    const MAX_WORDS: usize = 8;
    let near = (error.line..error.line + 5)
        .chain(error.line.saturating_sub(4)..error.line)
        .map(|line| target.line(line))
        .join("\n");
    let runs = error
        .message
        .split(|c: char| !c.is_ascii_alphanumeric() && !" _-'".contains(c));
    let phrases = runs.flat_map(|run| {
        let words = run.trim().split(' ').collect_vec();
        let spans = (0..words.len()).flat_map(|start| {
            (start + 2..=words.len().min(start + MAX_WORDS)).map(move |end| start..end)
        });
        spans.map(|span| words[span].join(" ")).collect_vec()
    });
    let whole = |it: &String| {
        it.rsplit(' ')
            .next()
            .is_some_and(|last| !last.is_empty() && !crate::explore::is_connective(last))
            && !it.starts_with('\'')
            && !it.ends_with('\'')
            && !it.contains("' ")
            && !it.contains(" '")
    };
    let phrases = phrases.filter(|it| error.deliberate && whole(it));
    let phrases = phrases.collect_vec();
    // The words may stand in a table of messages.
    [&near, &target.module.text].into_iter().find_map(|source| {
        let written = phrases.iter().filter(|it| source.contains(it.as_str()));
        // A message is known by how it starts.
        let rank = |it: &&String| {
            (
                error.message.starts_with(it.as_str()),
                it.split(' ').count(),
            )
        };
        written.rev().max_by_key(rank).cloned()
    })
}
