//! Tells the errors that nobody meant, on inputs that something shows to be valid.

use itertools::Itertools;
use regex::Regex;

use super::edges::{Edge, ORDINARY_WORD};
use super::options::{self, Slot};
use super::samples::{Change, Sample, Samples, Source};
use super::trial::{Bench, Seen};
use super::{Breach, Footing, calls};
use crate::error::Result;
use crate::explore::protocol::{Detail, End, Outcome, Passing, Raised};
use crate::explore::search::{Case, variants};
use crate::explore::{Callee, Expr, Kind, Subject};
use crate::pattern::pattern;

/// Of the samples that crash in one place, so many are examined.
const TRIES: usize = 6;

/// Why an input is valid.
struct Voucher {
    /// Completes "it accepts …".
    what: String,
    because: String,
    /// Cases that must return for that to be so.
    controls: Vec<Case>,
}

pub fn find(bench: &mut Bench, samples: &Samples, tests: &[String]) -> Result<Vec<Breach>> {
    let subject = bench.subject;
    let accidents = pattern(subject.dialect.hunting.accidents);
    let crashes = samples.all.iter().filter_map(|sample| {
        let error = sample
            .outcome
            .error
            .as_ref()
            .filter(|it| is_accident(&accidents, it))?;
        let Source::Varied(change) = &sample.source else {
            return None;
        };
        // The average of nothing, or the spread of one, has no answer to give.
        let is_undefined = error.message.contains("division")
            && matches!(change.edge, Edge::Empty | Edge::One | Edge::Repeated);
        let voucher = vouch(subject, samples, &sample.case, change).filter(|_| !is_undefined);
        let has_two = literal_options(subject, &sample.case).len() > 1;
        (voucher.is_some() || has_two)
            .then_some(((error.line, &error.class), (sample, change, error, voucher)))
    });
    let mut breaches = Vec::new();
    for (_, mut alike) in crashes
        .into_group_map()
        .into_iter()
        .sorted_by_key(|(place, _)| *place)
    {
        alike.retain(|(sample, _, error, _)| !is_foreseen(subject, samples, tests, sample, error));
        alike.sort_by_cached_key(|(sample, .., voucher)| {
            (voucher.is_none(), calls::length(subject, &sample.case))
        });
        for (sample, change, error, voucher) in alike.into_iter().take(TRIES) {
            let case = shrunk(bench, &sample.case, error, change.edge == Edge::Repeated)?;
            let voucher = voucher.and_then(|_| vouch(subject, samples, &case, change));
            let Some(voucher) = voucher.or_else(|| two_options(subject, samples, &case)) else {
                continue;
            };
            if run(bench, &voucher.controls)?
                .iter()
                .all(|it| it.end == End::Returned)
            {
                breaches.extend(breach(
                    subject,
                    &case,
                    &samples.all[change.parent],
                    error,
                    voucher,
                ));
                break;
            }
        }
    }
    Ok(breaches)
}

pub fn cause(error: &Raised) -> String {
    format!("{} at line {}", error.class, error.line)
}

fn is_accident(accidents: &Regex, error: &Raised) -> bool {
    !error.deliberate
        && !error.in_argument
        && error.line > 0
        && accidents.is_match(&format!("{}: {}", error.class, error.message))
}

/// The docs name the error, or the project's own calls or tests meet it.
fn is_foreseen(
    subject: &Subject,
    samples: &Samples,
    tests: &[String],
    sample: &Sample,
    error: &Raised,
) -> bool {
    let callee = &subject.callees[sample.case.call.callee];
    let raiser = subject.module.function_at(error.line);
    let mut docs = callee
        .function
        .into_iter()
        .chain(raiser)
        .filter_map(|it| it.doc.as_ref());
    let meets_it = |it: &Sample| {
        it.source == Source::Written
            && (it.outcome.error.as_ref())
                .is_some_and(|met| (met.line, &met.class) == (error.line, &error.class))
    };
    let name = callee.function.map_or("", |it| &it.name);
    let expects_it = |test: &String| {
        let mut lines = test.lines().tuple_windows();
        lines.any(|(line, next)| {
            line.contains(&error.class) && (line.contains(name) || next.contains(name))
        })
    };
    docs.any(|it| it.text.contains(&error.class))
        || samples.all.iter().any(meets_it)
        || tests.iter().any(expects_it)
}

fn run(bench: &mut Bench, cases: &[Case]) -> Result<Vec<Outcome>> {
    let probes = cases.iter().map(|it| it.probe(bench.subject, false));
    bench.run(probes.collect(), Detail::Result)
}

/// With `keeps_values`, only options go: a shorter value might not be valid for the same reason.
fn shrunk(bench: &mut Bench, case: &Case, error: &Raised, keeps_values: bool) -> Result<Case> {
    let mut case = case.clone();
    loop {
        let cases = match keeps_values {
            true => calls::without_an_option(bench.subject, &case),
            false => calls::smaller(bench.subject, &case),
        };
        let is_alike = |it: &Outcome| it.error.as_ref() == Some(error);
        match run(bench, &cases)?.iter().position(is_alike) {
            Some(at) => case = cases[at].clone(),
            None => return Ok(case),
        }
    }
}

fn vouch(subject: &Subject, samples: &Samples, case: &Case, change: &Change) -> Option<Voucher> {
    let parent = Some(&samples.all[change.parent]).filter(|it| it.is_vouched)?;
    let callee = &subject.callees[case.call.callee];
    let slot = change.slot.as_ref()?;
    let (name, value) = (slot.name(callee), slot.get(&case.call)?);
    let voucher = |what: &str, because: String, controls| {
        Some(Voucher {
            what: what.to_owned(),
            because,
            controls,
        })
    };
    let with_word = |word: &Expr| {
        let ordinary = variants(value, &mut |part| {
            Vec::from_iter((part == word).then(|| Expr::text(ORDINARY_WORD)))
        });
        ordinary
            .into_iter()
            .map(|it| slot.with(case, Some(it)))
            .collect_vec()
    };
    let any_text = || {
        format!(
            "{}, and another word is accepted in its place",
            shown(callee, slot, "text")
        )
    };
    let is_sized = !change.is_nested && has_an_answer_at_any_size(subject, callee, parent, slot);
    match (change.edge, value) {
        (Edge::Allowed, _) => {
            let value = subject.source(value);
            voucher(
                &format!("a {name} of {value}"),
                format!("the function's own check of `{name}` allows {value}"),
                Vec::new(),
            )
        }
        (Edge::Listed, _) if !asks_for_errors(name) => {
            let value = subject.source(value);
            voucher(
                &format!("{name} set to {value}"),
                format!("{value} is one of the values of `{name}`, and the call works without it"),
                Vec::new(),
            )
        }
        (Edge::Inherited, _) => {
            let word = subject.dialect.hunting.inherited_key?;
            let controls = Some(with_word(&Expr::text(word))).filter(|it| !it.is_empty())?;
            voucher(&format!("the word {word}"), any_text(), controls)
        }
        (Edge::Foreign, _) if !mentions(callee, &["ascii"]) => {
            let is_foreign = |it: &Expr| matches!(it, Expr::Text(text) if !text.is_ascii());
            let mut words = Vec::new();
            variants(value, &mut |part| {
                words.extend(is_foreign(part).then(|| part.clone()));
                Vec::new()
            });
            voucher("text outside ASCII", any_text(), with_word(words.first()?))
        }
        (Edge::Empty, Expr::Text(_)) if is_sized => {
            voucher("an empty text", any_text(), with_word(value))
        }
        (Edge::One, Expr::Text(_)) if is_sized => {
            voucher("a single letter", any_text(), with_word(value))
        }
        (
            edge @ (Edge::Empty | Edge::One | Edge::Repeated),
            Expr::List(_) | Expr::Set(_) | Expr::Map(_),
        ) if is_sized && has_any_length(samples, callee, case, slot) => {
            let what = match edge {
                Edge::Empty => format!("empty {name}"),
                Edge::One => "a single item".to_owned(),
                _ => "a repeated item".to_owned(),
            };
            voucher(
                &what,
                shown(callee, slot, "a collection of any length"),
                Vec::new(),
            )
        }
        _ => None,
    }
}

fn shown(callee: &Callee, slot: &Slot, kind: &str) -> String {
    let name = slot.name(callee);
    match callee.parameters[slot.parameter].declared {
        true => format!("the declared type of `{name}` allows {kind}"),
        false => format!("the project's own calls show that `{name}` takes {kind}"),
    }
}

fn mentions(callee: &Callee, words: &[&str]) -> bool {
    let says = |it: &crate::source::Function| {
        let doc = it.doc.as_ref().map_or("", |doc| &doc.text);
        let text = format!("{} {doc}", it.name).to_lowercase();
        words.iter().any(|it| text.contains(it))
    };
    callee.function.is_some_and(says)
}

fn asks_for_errors(option: &str) -> bool {
    let option = option.to_lowercase();
    [
        "strict", "raise", "throw", "error", "check", "valid", "silent", "safe", "ignore",
    ]
    .iter()
    .any(|it| option.contains(it))
}

/// A function that makes a collection or text of one has an answer for the smallest too. One that
/// picks or counts, as `first` and `mean` do, or whose other arguments refer to it, need not.
fn has_an_answer_at_any_size(
    subject: &Subject,
    callee: &Callee,
    parent: &Sample,
    slot: &Slot,
) -> bool {
    let (Some(result), Some(value)) = (parent.result(subject), slot.get(&parent.case.call)) else {
        return false;
    };
    let is_picked = value
        .children()
        .iter()
        .any(|it| it.any(&|part| *part == result));
    let is_letter = matches!(result, Expr::Text(_)) && result.size() == Some(1);
    let is_text = |it: &Expr| matches!(it, Expr::Text(_));
    let others = parent
        .case
        .call
        .values
        .iter()
        .enumerate()
        .filter(|(at, _)| *at != slot.parameter);
    let stands_alone = (others.filter_map(|(_, it)| it.as_ref()))
        .all(|it| matches!(it, Expr::Bool(_) | Expr::Code(_)));
    let is_open_ended = matches!(result, Expr::List(_) | Expr::Map(_) | Expr::Set(_));
    (if is_text(value) {
        is_text(&result)
    } else {
        is_open_ended
    }) && !is_picked
        && !is_letter
        && stands_alone
        && callee.parameters[slot.parameter].passing != Passing::Rest
        && !mentions(
            callee,
            &[
                "non-empty",
                "nonempty",
                "not empty",
                "not be empty",
                "at least",
            ],
        )
}

fn has_any_length(samples: &Samples, callee: &Callee, case: &Case, slot: &Slot) -> bool {
    let parameter = &callee.parameters[slot.parameter];
    let is_collection = |it: &Kind| matches!(it, Kind::List(_) | Kind::Set(_));
    let written = samples.returned[case.call.callee]
        .iter()
        .map(|at| &samples.all[*at]);
    let lengths = (written.filter(|it| it.source == Source::Written))
        .filter_map(|it| slot.get(&it.case.call)?.items());
    !matches!(slot.get(&case.call), Some(Expr::Map(_)))
        && (parameter.declared && parameter.kind.options().iter().any(is_collection)
            || !lengths.map(<[Expr]>::len).all_equal())
}

fn literal_options(subject: &Subject, case: &Case) -> Vec<(Slot, Expr)> {
    let mut given = options::given(&subject.callees[case.call.callee], &case.call);
    given.retain(|(_, value)| value.is_literal());
    given
}

/// Each of two options is set as the project sets it, and the input is accepted with either alone.
fn two_options(subject: &Subject, samples: &Samples, case: &Case) -> Option<Voucher> {
    let callee = &subject.callees[case.call.callee];
    let known = [
        samples.options[case.call.callee].clone(),
        options::listed(callee),
    ]
    .concat();
    let given = options::given(callee, &case.call);
    let is_plain = |option: &(Slot, Expr)| {
        known.contains(option)
            && matches!(option.1, Expr::Bool(_) | Expr::Text(_))
            && !asks_for_errors(option.0.name(callee))
    };
    let (first, second) = given
        .iter()
        .filter(|it| is_plain(it))
        .collect_tuple()
        .filter(|_| given.len() == 2)?;
    let mut names = [first.0.name(callee), second.0.name(callee)];
    names.sort_unstable();
    let [first, second] = names;
    Some(Voucher {
        what: format!("{first} together with {second}"),
        because: format!(
            "the same input is accepted with `{first}` alone, and with `{second}` alone"
        ),
        controls: calls::without_an_option(subject, case),
    })
}

fn breach(
    subject: &Subject,
    case: &Case,
    parent: &Sample,
    error: &Raised,
    voucher: Voucher,
) -> Option<Breach> {
    let entry = subject.callees[case.call.callee].function?;
    let (mut scenario, call) = case.unfold(subject, &|_| false);
    let call = call.within(&parent.outcome.settle);
    let probe = case.probe(subject, false);
    scenario.push((subject.dialect.hunting.is_like)(
        call,
        parent.result(subject).as_ref(),
    ));
    Some(Breach {
        function: subject
            .module
            .function_at(error.line)
            .filter(|it| it.public)
            .unwrap_or(entry)
            .clone(),
        entry: entry.clone(),
        class: None,
        behaviour: format!("accepts {}", voucher.what),
        footing: Footing::Crash(voucher.because),
        cause: cause(error),
        expected: "a result".to_owned(),
        got: Seen::Error(error.clone()).in_words(subject),
        scenario,
        probe,
    })
}
