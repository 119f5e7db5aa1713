//! Turns the comparisons that a case met into cases that may tip them the other way.

use itertools::Itertools;

use super::case::Case;
use super::invent::Inventor;
use super::legibility::stem;
use super::pattern;
use super::vary::tidy;
use crate::explore::protocol::{Comparison, Relation};
use crate::explore::{Expr, Kind};

const MAX_RESIZE: i64 = 24;

/// One value for each part of `value` that `change` has replacements for, and each replacement.
pub fn variants(value: &Expr, change: &mut dyn FnMut(&Expr) -> Vec<Expr>) -> Vec<Expr> {
    let mut found = change(value);
    for (at, child) in value.children().into_iter().enumerate() {
        for replacement in variants(child, change) {
            let mut copy = value.clone();
            *copy.children_mut()[at] = replacement;
            found.push(copy);
        }
    }
    found
}

/// One case for each part of `case` that `change` has replacements for, and each replacement.
pub fn rewrites(case: &Case, change: &mut dyn FnMut(&Expr) -> Vec<Expr>) -> Vec<Case> {
    let mut cases = Vec::new();
    for (at, value) in case.values().enumerate() {
        for replacement in variants(value, change) {
            let mut copy = case.clone();
            copy.values_mut()
                .skip(at)
                .take(1)
                .for_each(|slot| *slot = replacement.clone());
            cases.push(copy);
        }
    }
    cases
}

impl Inventor<'_> {
    pub fn steer(&mut self, case: &Case, comparison: &Comparison) -> Vec<Case> {
        let (left, right) = (
            self.subject.read(&comparison.left),
            self.subject.read(&comparison.right),
        );
        let mut cases = match (comparison.relation, &left, &right) {
            (Relation::Is, ..) => self.retype(case, &left, &comparison.right),
            (Relation::Matches, Expr::Text(seen), Expr::Text(regex)) => {
                let samples = pattern::samples(regex, self.rng)
                    .into_iter()
                    .map(Expr::Text)
                    .collect_vec();
                rewrites(case, &mut |part| {
                    let replaced = samples
                        .iter()
                        .flat_map(|sample| substitute(part, &left, sample));
                    let appended =
                        samples
                            .iter()
                            .take(3)
                            .filter_map(|sample| match (part, sample) {
                                (Expr::Text(text), Expr::Text(sample)) if text == seen => {
                                    Some(Expr::Text(format!("{text} {sample}")))
                                }
                                _ => None,
                            });
                    replaced.chain(appended).collect()
                })
            }
            (Relation::Starts | Relation::Ends, Expr::Text(seen), _) => {
                let affixes = right.items().unwrap_or(std::slice::from_ref(&right));
                let joined =
                    affixes
                        .iter()
                        .filter_map(|affix| match (affix, comparison.relation) {
                            (Expr::Text(affix), Relation::Starts) => {
                                Some(Expr::Text(format!("{affix}{seen}")))
                            }
                            (Expr::Text(affix), _) if affix.starts_with('.') => {
                                Some(Expr::Text(format!("{}{affix}", stem(seen))))
                            }
                            (Expr::Text(affix), _) => Some(Expr::Text(format!("{seen}{affix}"))),
                            _ => None,
                        });
                let joined = joined.collect_vec();
                rewrites(case, &mut |part| {
                    joined
                        .iter()
                        .flat_map(|it| substitute(part, &left, it))
                        .collect()
                })
            }
            (Relation::In, ..) => {
                let members = match &right {
                    Expr::Map(pairs) => pairs.iter().map(|(key, _)| key.clone()).collect(),
                    Expr::Text(text) => text.chars().take(12).map(Expr::text).collect(),
                    other => other.items().unwrap_or_default().to_vec(),
                };
                let mut cases = rewrites(case, &mut |part| {
                    members
                        .iter()
                        .flat_map(|it| substitute(part, &left, it))
                        .collect()
                });
                cases.extend(rewrites(case, &mut |part| match *part == right {
                    true => self.insertions(part, &left),
                    false => Vec::new(),
                }));
                cases
            }
            (Relation::Compare, ..) => {
                let pairs = [(&left, &right), (&right, &left)];
                let direct = rewrites(case, &mut |part| {
                    let near = pairs.iter().flat_map(|(seen, wanted)| {
                        around(wanted).into_iter().map(move |it| (*seen, it))
                    });
                    near.flat_map(|(seen, wanted)| substitute(part, seen, &wanted))
                        .collect()
                });
                match (direct.is_empty(), left.number(), right.number()) {
                    (true, Some(left), Some(right)) => {
                        rewrites(case, &mut |part| shifted(part, left, right))
                    }
                    _ => direct,
                }
            }
            _ => Vec::new(),
        };
        if matches!(comparison.relation, Relation::Compare | Relation::In) {
            cases.extend(with_unset_as(case, &right));
        }
        cases
    }

    /// Gives each of the tested types to the argument that was tested.
    fn retype(&mut self, case: &Case, seen: &Expr, types: &str) -> Vec<Case> {
        let kind = self.subject.kind(types);
        let object = |value: &Expr| matches!(value, Expr::Call(..) | Expr::Form(..));
        let tested = |value: &Expr| value == seen || (object(value) && !seen.is_literal());
        let outsiders = [Kind::Int, Kind::Text, Kind::Null];
        let kinds = kind
            .options()
            .iter()
            .chain(
                outsiders
                    .iter()
                    .filter(|it| !kind.options().contains(it))
                    .take(2),
            )
            .collect_vec();
        let mut cases = Vec::new();
        for at in case
            .call
            .values
            .iter()
            .positions(|value| value.as_ref().is_some_and(tested))
        {
            for kind in kinds.iter().flat_map(|kind| [kind, kind]) {
                let mut copy = case.clone();
                copy.call.values[at] = self.value(
                    kind,
                    &self.subject.callees[case.call.callee].parameters[at].name,
                    0,
                );
                cases.extend(copy.call.values[at].is_some().then_some(copy));
            }
        }
        cases.extend(rewrites(case, &mut |part| match part {
            Expr::List(items) if items.contains(seen) => {
                let extra = kinds.iter().filter_map(|kind| self.value(kind, "", 1));
                extra
                    .map(|item| Expr::List(items.iter().cloned().chain([item]).collect()))
                    .collect()
            }
            Expr::Map(pairs) => {
                let places = pairs.iter().positions(|(_, value)| value == seen);
                let retyped = |(at, kind): (usize, &&Kind)| {
                    let mut pairs = pairs.clone();
                    pairs[at].1 = self.value(kind, "", 1)?;
                    Some(Expr::Map(pairs))
                };
                places
                    .cartesian_product(&kinds)
                    .filter_map(retyped)
                    .collect()
            }
            _ => Vec::new(),
        }));
        cases
    }

    /// `whole` with `member` put into it.
    pub fn insertions(&mut self, whole: &Expr, member: &Expr) -> Vec<Expr> {
        match (whole, member) {
            (Expr::Text(text), Expr::Text(part)) => [
                format!("{text}{part}b"),
                format!("{part}{text}"),
                format!("3{part}5"),
            ]
            .map(Expr::Text)
            .into(),
            (Expr::List(items), _) => {
                vec![Expr::List(items.iter().chain([member]).cloned().collect())]
            }
            (Expr::Map(pairs), Expr::Text(key)) if pairs.iter().all(|(it, _)| it != member) => {
                let kinds = [
                    Kind::Any,
                    Kind::Int,
                    Kind::Text,
                    Kind::Bool,
                    Kind::list(Kind::Text),
                    Kind::map(Kind::Text, Kind::Any),
                ];
                let values = kinds.iter().filter_map(|kind| self.value(kind, key, 1));
                values
                    .map(|value| {
                        Expr::Map(
                            pairs
                                .iter()
                                .cloned()
                                .chain([(member.clone(), value)])
                                .collect(),
                        )
                    })
                    .collect()
            }
            _ => Vec::new(),
        }
    }
}

/// An unset variable has no value to rewrite, so each is set to the texts that were looked for.
fn with_unset_as(case: &Case, wanted: &Expr) -> Vec<Case> {
    let texts = wanted.parts().into_iter();
    let texts = texts.filter(|it| matches!(it, Expr::Text(_))).collect_vec();
    let unset = (case.variables.iter()).positions(|(_, value)| value.is_none());
    let set = |(at, text): (usize, &Expr)| {
        let mut case = case.clone();
        case.variables[at].1 = Some(text.clone());
        case
    };
    unset.cartesian_product(texts).map(set).collect()
}

/// A value and its neighbours.
fn around(value: &Expr) -> Vec<Expr> {
    match value {
        Expr::Int(number) => [0, 1, -1]
            .map(|step| Expr::Int(number.saturating_add(step)))
            .into(),
        Expr::Float(number) => [1.0, 1.5, 0.5]
            .map(|factor| Expr::Float(tidy(number * factor)))
            .into(),
        Expr::Code(digits) if digits.parse::<f64>().is_ok_and(f64::is_finite) => {
            vec![value.clone()]
        }
        Expr::Code(name) if !name.contains('.') || name.starts_with('<') => Vec::new(),
        other => vec![other.clone()],
    }
}

/// What `part` could become, if it is where the operand `seen` came from, to make that `wanted`.
fn substitute(part: &Expr, seen: &Expr, wanted: &Expr) -> Vec<Expr> {
    let same_kind = std::mem::discriminant(seen) == std::mem::discriminant(wanted);
    match (part, seen, wanted) {
        _ if seen == wanted => Vec::new(),
        (Expr::Float(a), _, Expr::Int(b))
            if seen.number().is_some_and(|it| it.abs() == a.abs()) =>
        {
            vec![Expr::Float(*b as f64)]
        }
        (Expr::Int(a), _, Expr::Float(b)) if seen.number() == Some(*a as f64) && b.abs() < 1e15 => {
            vec![Expr::Int(b.round() as i64)]
        }
        _ if part == seen && (same_kind || wanted.number().is_some()) => vec![wanted.clone()],
        (Expr::Int(a), _, Expr::Int(b))
            if seen
                .number()
                .is_some_and(|it| it.abs() == (*a as f64).abs()) =>
        {
            vec![Expr::Int(*b)]
        }
        (Expr::Text(text), Expr::Text(seen), Expr::Text(wanted)) => match seen.as_str() {
            "" => vec![Expr::Text(format!("{text}{wanted}"))],
            _ => {
                let (haystack, needle) = (text.to_ascii_lowercase(), seen.to_ascii_lowercase());
                let places = [haystack.find(&needle), haystack.rfind(&needle)]
                    .into_iter()
                    .flatten()
                    .dedup();
                places
                    .map(|at| Expr::Text([&text[..at], wanted, &text[at + seen.len()..]].concat()))
                    .collect()
            }
        },
        (Expr::Text(text), Expr::Int(seen), Expr::Int(wanted))
            if text.contains(&seen.to_string()) =>
        {
            vec![Expr::Text(text.replacen(
                &seen.to_string(),
                &wanted.to_string(),
                1,
            ))]
        }
        (_, Expr::Int(seen), Expr::Int(wanted @ 0..=MAX_RESIZE))
            if part.size() == usize::try_from(*seen).ok() =>
        {
            resized(part, *wanted as usize).into_iter().collect()
        }
        _ => Vec::new(),
    }
}

fn resized(value: &Expr, size: usize) -> Option<Expr> {
    let cycled = |items: &[Expr]| items.iter().cycle().take(size).cloned().collect();
    match value {
        Expr::Text(text) => Some(Expr::Text(
            text.chars().chain(('a'..='z').cycle()).take(size).collect(),
        )),
        Expr::List(items) => Some(Expr::List(cycled(items))),
        Expr::Tuple(items) => Some(Expr::Tuple(cycled(items))),
        _ => None,
    }
}

/// For an operand that was computed: moves a number as if the operand followed it in step or in
/// proportion.
fn shifted(part: &Expr, left: f64, right: f64) -> Vec<Expr> {
    let Some(number) = part.number().filter(|_| left != right) else {
        return Vec::new();
    };
    let scaled = number * right / left;
    let guesses = [
        number + right - left,
        number + left - right,
        scaled,
        scaled.floor() + 1.0,
    ];
    let sane = guesses.into_iter().filter(|guess| guess.abs() < 1e15);
    sane.map(|guess| match part {
        Expr::Int(_) => Expr::Int(guess.round() as i64),
        _ => Expr::Float(tidy(guess)),
    })
    .collect()
}
