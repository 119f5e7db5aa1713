//! Groups the chosen cases into tests, one for each behaviour.

use std::collections::{BTreeMap, BTreeSet};

use itertools::Itertools;

use super::choose::{Goal, Pick};
use super::naming;
use super::target::Target;
use crate::explore::protocol::{Check, Raised};
use crate::explore::search::Found;
use crate::explore::{Draft, ENTER, Expr, LEAVE, Scenario, Step, Table};
use crate::journal::Candidate;
use crate::runner::Checks;

/// A test with more lines than this, and no table, is split.
const MAX_LINES: usize = 9;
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

/// Whether the gate will find a mutant that proves a test of these cases.
fn is_provable(target: &Target, picks: &[&Pick]) -> bool {
    let gains = picks
        .iter()
        .flat_map(|it| &it.goals)
        .filter_map(|goal| match goal {
            Goal::Line(line) => Some(*line),
            Goal::Branch((line, _)) => u32::try_from(*line).ok(),
            _ => None,
        });
    let functions = gains
        .filter_map(|line| target.module.function_at(line))
        .collect_vec();
    let mut proven = picks.iter().flat_map(|it| &it.proves);
    proven.any(|name| functions.is_empty() || functions.iter().any(|it| it.qualified == *name))
}

/// Results and errors get a test each, and a long one is split where its cases differ in form.
/// A part that could not be proven alone stays with one that can.
fn groups<'p, 'a>(target: &Target, picks: Vec<&'p Pick<'a>>) -> Vec<Vec<&'p Pick<'a>>> {
    let (staged, picks): (Vec<_>, Vec<_>) =
        (picks.into_iter()).partition(|it| uses_fixture(target, it));
    let (errors, results): (Vec<_>, Vec<_>) = picks
        .into_iter()
        .partition(|it| it.found.outcome.error.is_some());
    let parts = [results]
        .into_iter()
        .chain(by_cause(target, errors))
        .flat_map(|picks| split(target, picks));
    let (mut proven, unproven): (Vec<_>, Vec<_>) = parts.partition(|it| is_provable(target, it));
    let length = |picks: &[&Pick]| (is_table(target, picks), picks.len());
    for pick in unproven.into_iter().flatten().filter(|it| it.covers()) {
        let fails = |it: &Pick| it.found.outcome.error.is_some();
        let hosts = proven.iter_mut().filter(|it| fails(it[0]) == fails(pick));
        if let Some(host) = hosts.min_by_key(|it| length(it)) {
            host.push(pick);
        }
    }
    let staged = tables(target, staged).into_iter();
    proven.extend(staged.filter(|it| is_provable(target, it)));
    proven
}

/// Each error of a callee has a test, which can then be named for its cause. Those that fit a table share one.
fn by_cause<'p, 'a>(target: &Target, errors: Vec<&'p Pick<'a>>) -> Vec<Vec<&'p Pick<'a>>> {
    if !errors.iter().map(|it| it.found.callee()).all_equal() {
        return vec![errors];
    }
    let error = |pick: &&'p Pick<'a>| pick.found.outcome.error.as_ref();
    let classes = apart(errors, |it| error(it).map(|it| &it.class));
    let causes = classes.flat_map(|picks| match is_table(target, &picks) {
        true => vec![picks],
        false => apart(picks, |it| error(it).map(|it| it.line)).collect(),
    });
    causes.collect()
}

fn apart<T, K: Ord>(items: Vec<T>, key: impl Fn(&T) -> K) -> impl Iterator<Item = Vec<T>> {
    let mut groups: BTreeMap<K, Vec<T>> = BTreeMap::new();
    for item in items {
        groups.entry(key(&item)).or_default().push(item);
    }
    groups.into_values()
}

fn uses_fixture(target: &Target, pick: &Pick) -> bool {
    let steps = scenarios(target, &[pick]).concat();
    let mut names = steps
        .iter()
        .flat_map(|it| it.names(&target.dialect.spelling));
    !pick.found.case.variables.is_empty()
        || names.any(|it| target.dialect.scenery.fixtures.contains(&it.as_str()))
}

/// A fixture is fresh only for a test or a row of its table, and the rows themselves cannot use one.
fn tables<'p, 'a>(target: &Target, picks: Vec<&'p Pick<'a>>) -> Vec<Vec<&'p Pick<'a>>> {
    let is_free = |cell: &Expr| {
        let source = target.source(cell);
        !(target.dialect.scenery.fixtures.iter()).any(|it| source.contains(it))
    };
    let has_rows = target.brief.home.framework.checks == Checks::Native;
    let mut groups: Vec<Vec<&Pick>> = Vec::new();
    for pick in picks {
        let takes = |group: &&mut Vec<&Pick>| {
            let all = [group.as_slice(), &[pick]].concat();
            let table = Table::of(&scenarios(target, &all), &|_| false);
            has_rows && table.is_some_and(|it| it.rows.iter().flatten().all(is_free))
        };
        match groups.iter_mut().find(takes) {
            Some(group) => group.push(pick),
            None => groups.push(vec![pick]),
        }
    }
    groups
}

fn is_table(target: &Target, picks: &[&Pick]) -> bool {
    picks.len() > 2 && Table::of(&scenarios(target, picks), &|_| false).is_some()
}

fn split<'p, 'a>(target: &Target, picks: Vec<&'p Pick<'a>>) -> Vec<Vec<&'p Pick<'a>>> {
    let lines = |step: &Step| {
        let expected = match step {
            Step::Equal { expected, .. } => target.source(expected).len(),
            _ => 0,
        };
        1 + (step.source(&target.dialect.spelling).len() + expected) / target.width
    };
    let length = |picks: &[&Pick]| {
        scenarios(target, picks)
            .iter()
            .flatten()
            .map(lines)
            .sum::<usize>()
    };
    if picks.is_empty() || length(&picks) <= MAX_LINES || is_table(target, &picks) {
        return vec![picks]
            .into_iter()
            .filter(|it| !it.is_empty())
            .collect();
    }
    let mut forms: Vec<Vec<&Pick>> = Vec::new();
    for pick in picks {
        let alike = |form: &&mut Vec<&Pick>| {
            Table::of(&scenarios(target, &[form[0], pick]), &|_| false).is_some()
        };
        match forms.iter_mut().find(alike) {
            Some(form) => form.push(pick),
            None => forms.push(vec![pick]),
        }
    }
    let (mut parts, loose): (Vec<_>, Vec<_>) = forms
        .into_iter()
        .partition(|it| it.len() > 4 && is_table(target, it));
    // Cases that are prepared alike can be named for that.
    let steps = |picks: &[&Pick]| {
        let steps = picks.iter().flat_map(|it| &it.found.case.before);
        steps.map(|it| it.callee).unique().collect_vec()
    };
    let mut current = Vec::new();
    for form in loose.into_iter().sorted_by_key(|it| steps(it)) {
        let fits = length(&current) + length(&form) <= MAX_LINES && steps(&current) == steps(&form);
        if !current.is_empty() && !fits {
            parts.push(std::mem::take(&mut current));
        }
        current.extend(form);
    }
    parts.extend(Some(current).filter(|it| !it.is_empty()));
    parts
}

fn scenarios(target: &Target, picks: &[&Pick]) -> Vec<Scenario> {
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
