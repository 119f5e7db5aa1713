//! What the writer proposes in each round.

use std::cmp::Reverse;
use std::collections::BTreeSet;

use itertools::Itertools;

use super::choose::{self, Gaps, Known};
use super::examples::{self, Example};
use super::target::Target;
use super::{Brief, compose, naming, reasons, suspects};
use crate::error::Result;
use crate::explore::lab::Lab;
use crate::explore::protocol::{Detail, End};
use crate::explore::search::{Found, STEPS, Search};
use crate::explore::{Draft, Step};
use crate::journal::{Candidate, Deferral};
use crate::settings::WriterKind;
use crate::source::Function;
use crate::writer::{Proposal, Round};

/// The effort for exploring a module, and for finding the inputs of its documented errors.
const EXPLORING: usize = 20_000;
const ERRORS: usize = 1_000;
const PER_CALLEE: usize = 400;
const PER_LINE: usize = 15;
/// Some callees and examples turn out to give no test.
pub(super) const SPARE: usize = 3;
const MAX_ROUNDS: u32 = 8;

/// What people wrote.
pub fn documented(target: &Target, lab: &mut Lab) -> Result<Proposal> {
    let examples = examples::run(target, lab)?;
    let groups = unchecked(target, &examples);
    let due = groups.iter().filter(|group| !can_wait(target, group));
    let mut candidates = due
        .filter_map(|group| examples::candidate(target, group))
        .collect_vec();

    let promising = wanted(target, &examples, |_| true)
        .into_iter()
        .filter(|it| !target.callees[*it].promises.is_empty());
    let promising: BTreeSet<usize> = promising
        .filter(|it| !is_alone(target) || may_break_promise(target, *it))
        .collect();
    if !promising.is_empty() {
        let gaps = Gaps::new(target);
        let mut search = Search::new(target, 0);
        let mut found = search
            .run(lab, &promising, &gaps.open_lines(), ERRORS)?
            .found;
        for callee in &promising {
            candidates.extend(broken_promise(target, lab, *callee, &found)?);
        }
        if !is_alone(target) {
            found.retain(|it| {
                it.outcome.error.as_ref().is_some_and(|error| {
                    target.callees[it.callee()]
                        .promises
                        .iter()
                        .any(|it| it.covers(error))
                })
            });
            let (known, mut uncaught) = Default::default();
            let due = (&gaps, &known);
            let mut finalists =
                choose::finalists(target, lab, &search, due, &mut uncaught, &found)?;
            let picks = choose::winners(target, lab, &search, due, &mut uncaught, &mut finalists)?;
            let (tests, _) = compose::candidates(target, &picks);
            candidates.extend(tests.into_iter().filter(|it| it.transcribed));
        }
    }
    Ok(Proposal {
        candidates,
        ..Proposal::default()
    })
}

/// Whether a public function has untested lines, and has had neither a test proposed nor a reason given.
/// A round takes only as many functions as the session could commit tests of.
pub fn has_unexplored(brief: &Brief, round: Round) -> bool {
    let missed = brief.coverage.lines_where(false);
    let mut functions = missed.filter_map(|line| brief.module.function_at(line));
    let is_new = |name| !round.explored.contains(name) && !brief.left_alone.contains(name);
    round.number < MAX_ROUNDS && functions.any(|it| it.public && is_new(&it.qualified))
}

/// The examples that could wait, and explored inputs for all that they leave.
/// Functions that were explored before are taken only `again`. `accused` holds those that a hunt found at
/// fault, if there was one.
pub fn explored(
    target: &Target,
    lab: &mut Lab,
    round: Round,
    again: bool,
    accused: Option<&[Function]>,
) -> Result<Proposal> {
    let brief = target.brief;
    let examples = examples::run(target, lab)?;
    let mut gaps = Gaps::new(target);
    let mut candidates = Vec::new();
    let waiting = unchecked(target, &examples)
        .into_iter()
        .filter(|it| round.number == 0 && can_wait(target, it));
    for group in largest(target, waiting.collect()) {
        group.iter().for_each(|it| gaps.claim(&it.outcome.arcs));
        candidates.extend(examples::candidate(target, &group));
    }
    let known = known(target, &examples);
    let open = gaps.open_lines();
    let is_open = |function: &Function| {
        open.range(function.body_lines.clone()).next().is_some()
            || known.only_tests_of.contains(&function.qualified)
            || brief
                .survivors
                .iter()
                .any(|it| it.function == function.qualified)
    };
    let wanted = wanted(target, &examples, |function| {
        let is_due = again || !round.explored.contains(&function.qualified) && is_open(function);
        is_due && with_helpers(target, function).into_iter().any(is_open)
    });
    let wanted = most_promising(target, wanted, &open);
    let budget = EXPLORING.min(PER_CALLEE * (wanted.len() + 4) + PER_LINE * open.len());
    let mut search = Search::new(target, round.number + 1);
    let harvest = search.run(lab, &wanted, &open, budget)?;
    let mut found = harvest.found.clone();
    // A bug must not be pinned through a caller either.
    let suspect = examples
        .iter()
        .filter(|it| !it.holds)
        .map(|it| it.function)
        .chain(accused.unwrap_or_default())
        .collect_vec();
    found.retain(|it| !suspect.iter().any(|function| runs(it, function)));
    choose::drop_coincidences(target, &mut found);
    let mut uncaught = BTreeSet::new();
    let due = (&gaps, &known);
    let mut finalists = choose::finalists(target, lab, &search, due, &mut uncaught, &found)?;
    if accused.is_some() {
        let breaches = suspects::of_pins(target, lab, &finalists)?;
        let is_sound = |it: &Found| !breaches.iter().any(|breach| runs(it, &breach.function));
        finalists.retain(is_sound);
        found.retain(is_sound);
        candidates.extend(suspects::candidates(target, &breaches));
    }
    let picks = choose::winners(target, lab, &search, due, &mut uncaught, &mut finalists)?;
    let (tests, covered) = compose::candidates(target, &picks);
    candidates.extend(tests);

    let mut left = &open - &covered;
    left.retain(|line| gaps.is_untested(*line));
    let deferrals = (wanted.iter())
        .filter_map(|at| reasons::unexplained(target, *at, &harvest, &found, &left))
        .chain(reasons::unreachable(target, &left));
    let tested = |it: &Deferral| {
        candidates
            .iter()
            .any(|test| test.function.as_ref() == Some(&it.function))
    };
    let deferrals = deferrals
        .filter(|it| !tested(it))
        .unique_by(|it| it.function.clone())
        .collect();
    Ok(Proposal {
        candidates,
        deferrals,
        ..Proposal::default()
    })
}

fn runs(case: &Found, function: &Function) -> bool {
    case.lines().any(|line| function.body_lines.contains(&line))
}

/// No model takes over after the examples.
fn is_alone(target: &Target) -> bool {
    target.brief.settings.writer_kind() == WriterKind::Builtin
}

/// A run of small gains ends a target, so small tests wait until the large ones are on offer too.
fn can_wait(target: &Target, group: &[&Example]) -> bool {
    let small = points(target, group) < 2.0 * target.brief.settings.min_gain;
    is_alone(target) && small && group.iter().all(|it| it.holds)
}

fn points(target: &Target, group: &[&Example]) -> f64 {
    let arcs = group.iter().flat_map(|it| it.outcome.arcs.iter().copied());
    Gaps::new(target).points(&arcs.collect_vec())
}

/// No more groups than the session could commit, since each costs a run.
fn largest<'e, 'a>(
    target: &Target,
    mut groups: Vec<Vec<&'e Example<'a>>>,
) -> Vec<Vec<&'e Example<'a>>> {
    let left = target.brief.iterations_left;
    let most = left.map_or(usize::MAX, |left| left + SPARE);
    if groups.len() > most {
        groups.sort_by(|a, b| points(target, b).total_cmp(&points(target, a)));
        groups.truncate(most);
    }
    groups
}

/// The examples that no test checks yet, as they would share tests.
fn unchecked<'e, 'a>(target: &Target, examples: &'e [Example<'a>]) -> Vec<Vec<&'e Example<'a>>> {
    let tests = examples::squeezed(&target.existing);
    let runs_doctests = target.configuration.contains("--doctest-modules")
        || target.existing.contains("DocTestSuite");
    let gaps = Gaps::new(target);
    let checked = |it: &&Example| {
        let as_doctest = runs_doctests && it.script.quote.starts_with(">>>");
        it.holds
            && gaps.filled_by(&it.outcome.arcs).is_empty()
            && (as_doctest || it.is_in(target, &tests))
    };
    let mut groups = examples::grouped(examples);
    groups.retain(|group| {
        group.iter().all(|it| {
            it.function.public
                && !(it.holds && it.function.trivial)
                && !target.brief.left_alone.contains(&it.function.qualified)
        })
    });
    groups
        .iter_mut()
        .for_each(|group| group.retain(|it| !checked(it)));
    groups.retain(|group| !group.is_empty());
    groups
}

fn known(target: &Target, examples: &[Example]) -> Known {
    let holding = examples.iter().filter(|it| it.holds).collect_vec();
    let counts = holding
        .iter()
        .counts_by(|it| (&it.function.qualified, &it.function.name));
    let is_thin = |name: &str, examples: usize| {
        let tests = target
            .existing
            .lines()
            .filter(|it| it.contains(&format!("{name}(")));
        (1..=examples).contains(&tests.count()) && target.existing.contains("documented")
    };
    Known {
        runs: holding
            .iter()
            .map(|it| (it.script.probe(target), it.outcome.clone()))
            .collect(),
        only_tests_of: counts
            .into_iter()
            .filter(|((_, name), count)| is_thin(name, *count))
            .map(|((name, _), _)| name.clone())
            .collect(),
    }
}

/// The callees that may be tested, and for whose function `test` holds.
fn wanted<'a>(
    target: &Target<'a>,
    examples: &[Example],
    test: impl Fn(&'a Function) -> bool,
) -> BTreeSet<usize> {
    let free = |function: &Function| {
        !target.brief.left_alone.contains(&function.qualified)
            && !examples
                .iter()
                .any(|it| !it.holds && it.function == function)
    };
    target
        .callees
        .iter()
        .positions(|it| it.function.is_some_and(|it| free(it) && test(it)))
        .collect()
}

/// Those with the most `open` lines behind them, and no more than the session could commit tests of.
fn most_promising(
    target: &Target,
    wanted: BTreeSet<usize>,
    open: &BTreeSet<u32>,
) -> BTreeSet<usize> {
    let Some(left) = target
        .brief
        .iterations_left
        .filter(|_| target.brief.survivors.is_empty())
    else {
        return wanted;
    };
    let open_behind = |at: &usize| -> usize {
        let functions = target.callees[*at]
            .function
            .into_iter()
            .flat_map(|it| with_helpers(target, it));
        functions
            .map(|it| open.range(it.body_lines.clone()).count())
            .sum()
    };
    let by_promise = wanted
        .into_iter()
        .sorted_by_cached_key(|at| Reverse(open_behind(at)));
    by_promise.take(left.saturating_add(SPARE)).collect()
}

/// The function, and the private ones that it calls by any route.
fn with_helpers<'a>(target: &Target<'a>, function: &'a Function) -> Vec<&'a Function> {
    let functions = &target.module.functions;
    let is_entry = |function: &Function| {
        target
            .callees
            .iter()
            .any(|it| it.function == Some(function))
    };
    let mut reached = vec![function];
    let mut next = 0;
    while let Some(&current) = reached.get(next) {
        let body = target.body(current);
        let words: BTreeSet<&str> = body.split(|c| !crate::explore::read::is_word(c)).collect();
        let mentioned = |it: &&Function| {
            words.contains(it.name.as_str())
                || it
                    .owner
                    .as_ref()
                    .is_some_and(|owner| words.contains(owner.as_str()))
        };
        let helpers = functions
            .iter()
            .filter(mentioned)
            .filter(|it| !is_entry(it) && !reached.contains(it))
            .collect_vec();
        reached.extend(helpers);
        next += 1;
    }
    reached
}

fn may_break_promise(target: &Target, callee: usize) -> bool {
    use crate::explore::Expr;
    let callee = &target.callees[callee];
    let usual = [Expr::Int(1), Expr::text("a")];
    itertools::iproduct!(&callee.promises, &callee.parameters, &usual)
        .any(|(promise, it, usual)| promise.forbidden(&it.name, usual).is_some())
}

/// A red test, where the doc plainly promises an error for an input that the function accepts.
fn broken_promise(
    target: &Target,
    lab: &mut Lab,
    at: usize,
    found: &[Found],
) -> Result<Option<Candidate>> {
    let callee = &target.callees[at];
    let ordinary = found
        .iter()
        .filter(|it| it.callee() == at && !it.odd && it.outcome.error.is_none());
    let (Some(base), Some(function)) = (ordinary.min_by_key(|it| it.cost), callee.function) else {
        return Ok(None);
    };
    for (promise, (place, parameter)) in
        itertools::iproduct!(&callee.promises, callee.parameters.iter().enumerate())
    {
        let usual = base.case.call.values[place]
            .as_ref()
            .or(parameter.default.as_ref());
        let Some((value, adjective)) = usual.and_then(|it| promise.forbidden(&parameter.name, it))
        else {
            continue;
        };
        let mut case = base.case.clone();
        case.call.values[place] = Some(value);
        let outcome = lab
            .probe(
                vec![case.probe(target, base.probe.frozen)],
                Detail::Result,
                STEPS,
            )?
            .remove(0);
        if outcome.end == End::Returned {
            let (mut steps, call) = case.unfold(target, &|_| false);
            steps.push(Step::Raises {
                call: call.within(&outcome.settle),
                error: promise.class.clone(),
                message: None,
            });
            let draft = Draft {
                subject: naming::subject(function),
                behaviour: format!("rejects {adjective} {}", parameter.name),
                is_vague: false,
                scenarios: vec![steps],
                frozen: base.probe.frozen,
            };
            return Ok(Some(target.candidate(
                function,
                &draft,
                Some(&promise.quote),
            )));
        }
    }
    Ok(None)
}
