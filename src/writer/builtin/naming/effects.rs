//! What a test's assertions show besides a result, and what was set up for it, in words.

use itertools::Itertools;

use super::saying;
use crate::explore::protocol::Check;
use crate::explore::read::is_word;
use crate::explore::{Expr, Role, is_connective};
use crate::writer::builtin::choose::Pick;
use crate::writer::builtin::target::Target;

fn asserted<'p>(pick: &'p Pick) -> impl Iterator<Item = &'p Check> {
    pick.checks.iter().map(|at| &pick.found.outcome.checks[*at])
}

fn member(check: &Check) -> Option<&str> {
    let name = check.view.split_once("{0}.")?.1;
    let (name, rest) = name.split_at(name.find(|c| !is_word(c)).unwrap_or(name.len()));
    // These give the whole of an array, in a form that can be compared.
    let is_conversion = ["tolist", "item"].contains(&name) && rest == "()";
    (!is_conversion && (!rest.starts_with('(') || rest == "()")).then_some(name)
}

/// The members of the results that are checked.
pub fn members(picks: &[&Pick]) -> Vec<String> {
    let checks = picks.iter().flat_map(|it| asserted(it));
    let names = checks.filter(|it| it.subject.is_empty());
    names.filter_map(member).unique().map_into().collect()
}

/// What every case is seen to do, apart from returning.
pub fn shown(target: &Target, picks: &[&Pick]) -> Option<String> {
    // The first check is what a case is about.
    let all = |test: &dyn Fn(&Check) -> bool| picks.iter().all(|it| asserted(it).take(1).any(test));
    let is_output =
        |it: &Check| it.subject == target.dialect.scenery.output && !it.subject.is_empty();
    let mut checks = picks.iter().flat_map(|it| asserted(it));
    let calls = checks.find(|it| it.view.ends_with("mock_calls") && !it.subject.is_empty());
    let class = &target.callees[picks.first()?.found.callee()].entry.receiver;
    let receiver = target.variable(class.as_deref().unwrap_or_default());
    Some(match () {
        () if all(&|it| is_output(it) && it.view.ends_with(".err")) => "prints to stderr".into(),
        () if all(&is_output) => "prints its output".into(),
        () if all(&|it| it.view.ends_with(".read_text()")) => "writes the file".into(),
        () if all(&|it| it.view.ends_with(".is_dir()")) => "makes the folder".into(),
        () if all(&|it| it.view.ends_with(".exists()") && !it.subject.is_empty()) => {
            "removes it".into()
        }
        () if all(&|it| it.view.ends_with("mock_calls")) => format!("calls {}", calls?.subject),
        () if all(&|it| it.subject == receiver && member(it).is_some()) => {
            let own = picks
                .iter()
                .flat_map(|it| asserted(it))
                .filter(|it| it.subject == receiver);
            saying(
                "updates",
                own.filter_map(member).unique().map_into().collect(),
            )?
        }
        () if all(&|it| it.view.starts_with("{0}.environ")) => "sets the variable".into(),
        () if all(&|it| !it.subject.is_empty() && it.subject != receiver) => {
            let firsts = picks.iter().filter_map(|it| asserted(it).next());
            saying(
                "updates",
                firsts
                    .map(|it| it.subject.trim_start_matches("get_"))
                    .unique()
                    .map_into()
                    .collect(),
            )?
        }
        () => return None,
    })
}

/// What all the cases have set up alike, as in "when HOME is unset".
pub fn circumstance(target: &Target, picks: &[&Pick]) -> Option<String> {
    let scenery = &target.dialect.scenery;
    let of = |pick: &&Pick| {
        let case = &pick.found.case;
        let is_place = |value: &Option<Expr>| value.iter().any(|it| scenery.holds_place(it));
        let mut variables = case.variables.iter().rev();
        let variable = variables.find_map(|(name, value)| setting(target, name, value.as_ref()));
        variable.or_else(|| {
            let place = *scenery.places_in(case).first()?;
            if let Some(Expr::Text(file)) = place.argument("file_name")
                && case.variables.iter().any(|(_, value)| is_place(value))
            {
                return Some(format!("with {file}"));
            }
            let body = target.body(target.callees[pick.found.callee()].function?);
            let is_folder = place.callee() == scenery.places.last().copied();
            let minds_ending = ["endswith(", "suffix", "splitext("]
                .iter()
                .any(|it| body.contains(it));
            if let (Some(Expr::Text(file)), Some(_)) =
                (place.argument("file_name"), place.argument("content"))
                && let Some((_, ending)) = file.rsplit_once('.').filter(|_| minds_ending)
            {
                let holder = if is_folder { "a folder with " } else { "" };
                return Some(format!("for {holder}a {ending} file"));
            }
            let parts =
                ["file_name", "folder_name", "content"].map(|it| place.argument(it).is_some());
            Some(
                match (is_folder, parts) {
                    (true, [false, false, _]) => "for an empty folder",
                    (true, _) => "for an existing folder",
                    (false, [.., true]) => "for an existing file",
                    (false, [true, ..]) => "for a missing file",
                    (false, _) => "for a missing folder",
                }
                .to_owned(),
            )
        })
    };
    picks.iter().map(of).all_equal_value().ok()?
}

/// A variable in words, unless it only holds a place, or is set only so that the test puts it back.
fn setting(target: &Target, name: &str, value: Option<&Expr>) -> Option<String> {
    let scenery = &target.dialect.scenery;
    let own = name.rsplit('.').next().unwrap_or(name);
    let Some(value) = value else {
        return Some(format!("when {name} is unset"));
    };
    Some(match ((scenery.role)(name), value) {
        (Role::CommandLine, _) => by_last_option(&target.source(value)),
        (Role::Warning, _) => format!("with a {}", target.source(value)),
        _ if scenery.holds_place(value) => return None,
        (Role::WorkingFolder, _) | (_, Expr::Code(_)) => return None,
        (Role::Input, _) if value.size() == Some(0) => "when the answer is empty".to_owned(),
        (Role::Input, _) => "with typed input".to_owned(),
        (Role::Environment, _) => format!("when {name} is set"),
        (Role::Attribute, Expr::Null) => format!("without {own}"),
        (Role::Attribute, Expr::Bool(flag)) => format!("when {own} is {flag}"),
        (Role::Attribute, _) if value.size() == Some(0) => return None,
        (Role::Attribute, _) => format!("with {own} replaced"),
    })
}

fn by_last_option(command_line: &str) -> String {
    let option = command_line
        .rsplit_once("\"--")
        .and_then(|it| it.1.split('"').next());
    option.map_or("from the command line".to_owned(), |it| {
        format!("with {it}")
    })
}

/// The methods that all the cases call first, as in "after add".
pub fn steps(target: &Target, picks: &[&Pick]) -> Option<String> {
    let name = |callee: usize| Some(target.callees[callee].function?.name.trim_matches('_'));
    let of = |pick: &&Pick| {
        let steps = (pick.found.case.before.iter()).filter_map(|it| name(it.callee));
        steps.filter(|it| !is_connective(it)).unique().collect_vec()
    };
    let steps = picks.iter().map(of).all_equal_value().ok()?;
    match steps[..] {
        [only] if Some(only) == name(picks[0].found.callee()) => {
            Some("when called again".to_owned())
        }
        _ => saying("after", steps.into_iter().map_into().collect()),
    }
}

/// The options that the receivers were built with, as in "with min_items".
pub fn options(picks: &[&Pick]) -> Option<String> {
    let of = |pick: &&Pick| match &pick.found.case.receiver {
        Some(Expr::Call(_, arguments)) => {
            Some(arguments.iter().find(|it| it.keyword)?.label.clone())
        }
        _ => None,
    };
    let option = picks.iter().map(of).all_equal_value().ok()??;
    Some(format!("with {option}"))
}

/// The one argument of a case, and its result.
fn in_and_out<'p>(target: &Target, pick: &'p Pick) -> Option<(&'p Expr, Expr)> {
    let given = pick.found.case.call.values.iter().flatten().exactly_one();
    let result = asserted(pick).find(|it| it.subject.is_empty() && it.view == "{0}")?;
    Some((given.ok()?, target.read(&result.value)))
}

pub fn is_unchanged(target: &Target, pick: &Pick) -> bool {
    in_and_out(target, pick).is_some_and(|(given, result)| *given == result)
}

/// What every case does to a text, where that has a plain name.
pub fn rewording(target: &Target, picks: &[&Pick]) -> Option<String> {
    const SIGNS: [(char, &str); 7] = [
        (' ', "spaces"),
        ('\n', "line breaks"),
        ('_', "underscores"),
        ('-', "hyphens"),
        ('<', "angle brackets"),
        (',', "commas"),
        ('.', "dots"),
    ];
    let of = |pick: &&Pick| {
        let (Expr::Text(given), Expr::Text(result)) = in_and_out(target, pick)? else {
            return None;
        };
        let gone = |(sign, _): &&(char, &str)| given.contains(*sign) && !result.contains(*sign);
        let words = |text: &str| {
            text.split(|c: char| !c.is_alphabetic())
                .filter(|it| !it.is_empty())
                .map(String::from)
                .collect_vec()
        };
        Some(match () {
            () if result == given.trim() => "strips whitespace".to_owned(),
            () if result == given.to_uppercase() => "converts to upper case".to_owned(),
            () if result == given.to_lowercase() => "converts to lower case".to_owned(),
            () if words(given) == words(&result) && !words(given).is_empty() => {
                format!("replaces {}", SIGNS.iter().find(gone)?.1)
            }
            () => return None,
        })
    };
    picks.iter().map(of).all_equal_value().ok()?
}
