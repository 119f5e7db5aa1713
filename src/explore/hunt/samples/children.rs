//! Takes a sample to its edges, one at a time.

use std::mem::discriminant;
use std::sync::LazyLock;

use itertools::Itertools;
use regex::Regex;

use super::{BROOD, Change, Samples, Source};
use crate::explore::hunt::edges::{self, Edge};
use crate::explore::hunt::options::{self, Slot};
use crate::explore::parameters::Parameter;
use crate::explore::search::{Case, is_plausible, variants};
use crate::explore::{Callee, Expr, Kind, Subject};
use crate::pattern::pattern;

impl Samples<'_> {
    /// The cases that are one edge away from a sample.
    pub(super) fn children(&mut self, parent: usize) -> Vec<(Case, Change)> {
        let (subject, sample) = (self.subject, &self.all[parent]);
        let (case, at) = (&sample.case, sample.case.call.callee);
        let callee = &subject.callees[at];
        let mut children = Vec::new();
        let mut add = |slot: Option<Slot>, edge, is_nested, value: Expr| {
            let case = match &slot {
                Some(slot) => slot.with(case, Some(value)),
                None => Case {
                    receiver: Some(value),
                    ..case.clone()
                },
            };
            children.push((
                case,
                Change {
                    parent,
                    edge,
                    slot,
                    is_nested,
                },
            ));
        };
        let inherited = subject.dialect.hunting.inherited_key;
        let given = options::given(callee, &case.call);
        let plain = (0..callee.parameters.len())
            .filter(|it| !options::holds_options(&callee.parameters[*it]));
        let slots = plain.map(Slot::whole).chain(
            given
                .iter()
                .map(|(slot, _)| slot.clone())
                .filter(|it| it.key.is_some()),
        );
        for slot in slots {
            let name = slot.name(callee);
            for number in allowed(subject, callee, name) {
                add(Some(slot.clone()), Edge::Allowed, false, number);
            }
            let Some(value) = slot.get(&case.call) else {
                for count in (0..3).filter(|_| counts(&callee.parameters[slot.parameter])) {
                    add(Some(slot.clone()), Edge::Zero, false, Expr::Int(count));
                }
                continue;
            };
            let others = self.returned[at]
                .iter()
                .map(|it| &self.all[*it])
                .take_while(|it| !matches!(it.source, Source::Varied(_)));
            let others = others
                .filter(|it| it.source == Source::Written)
                .filter_map(|it| slot.get(&it.case.call))
                .collect_vec();
            let is_option = given.iter().any(|(it, _)| *it == slot);
            let is_negative = |it: &Expr| it.number().is_some_and(|it| it < 0.0);
            let may_be_negative = is_plausible(name, &Expr::Int(-1)) && !is_option
                || others.iter().any(|it| is_negative(it));
            // The text of an option is a word from a list, more often than not.
            if !is_option || value.number().is_some() {
                for (edge, it) in edges::of(value, inherited) {
                    if may_be_negative || !is_negative(&it) {
                        add(Some(slot.clone()), edge, false, it);
                    }
                }
                let has_null = others.iter().any(|it| it.any(&|part| *part == Expr::Null));
                for (edge, it) in within(value, inherited, has_null) {
                    add(Some(slot.clone()), edge, true, it);
                }
            }
            for other in self.rng.choose_multiple(others, 3) {
                add(Some(slot.clone()), Edge::Borrowed, false, other.clone());
            }
            let takes_fractions = callee.parameters[slot.parameter]
                .kind
                .admits(&Expr::Float(0.5))
                && callee.parameters[slot.parameter].declared;
            // Only a function that shows a number as text has reason to mind its size.
            if slot.parameter == 0
                && value.number().is_some()
                && matches!(sample.result(subject), Some(Expr::Text(_)))
            {
                for number in edges::MAGNITUDES
                    .iter()
                    .filter(|it| takes_fractions || it.fract() == 0.0)
                {
                    add(
                        Some(slot.clone()),
                        Edge::Zero,
                        false,
                        subject.read(&number.to_string()),
                    );
                }
            }
            let is_alike = |it: &Expr| discriminant(it) == discriminant(value) && it != value;
            let neighbours = case
                .call
                .values
                .iter()
                .flatten()
                .filter(|it| it.number().is_some())
                .cloned();
            let result = sample.result(subject).filter(|_| slot.parameter == 0);
            for other in neighbours.chain(result).filter(is_alike) {
                add(Some(slot.clone()), Edge::Other, false, other);
            }
        }
        for (slot, value) in options::listed(callee) {
            add(Some(slot), Edge::Listed, false, value);
        }
        for (slot, value) in self.rng.choose_multiple(self.options[at].iter(), 2 * BROOD) {
            add(Some(slot.clone()), Edge::Borrowed, false, value.clone());
        }
        for (_, it) in case.receiver.iter().flat_map(|it| within(it, None, false)) {
            add(None, Edge::Other, true, it);
        }
        children.extend(self.sequels(parent));
        children
    }

    /// The call again on its own result, with another last argument, as in a chain of updates.
    pub(super) fn sequels(&self, parent: usize) -> Vec<(Case, Change)> {
        let sample = &self.all[parent];
        let (values, result) = (&sample.case.call.values, sample.result(self.subject));
        let ([Some(first), .., Some(last)], Some(result)) = (&values[..], result) else {
            return Vec::new();
        };
        if discriminant(first) != discriminant(&result) {
            return Vec::new();
        }
        let (again, slot) = (
            Slot::whole(0).with(&sample.case, Some(result)),
            Slot::whole(values.len() - 1),
        );
        let sequel = |(_, value)| {
            let change = Change {
                parent,
                edge: Edge::Other,
                slot: Some(slot.clone()),
                is_nested: false,
            };
            (slot.with(&again, Some(value)), change)
        };
        let others = edges::of(last, None)
            .into_iter()
            .filter(|(edge, _)| *edge == Edge::Other);
        others.take(2).map(sequel).collect()
    }
}

fn counts(parameter: &Parameter) -> bool {
    let name = parameter.name.to_lowercase();
    parameter.kind.options().contains(&Kind::Int)
        || name.starts_with("max")
        || name.ends_with("limit")
}

/// `value` with one of its parts at an edge.
fn within(value: &Expr, inherited: Option<&str>, with_null: bool) -> Vec<(Edge, Expr)> {
    let mut edges = Vec::new();
    let changed = variants(value, &mut |part| {
        let mut found = match std::ptr::eq(part, value) {
            true => Vec::new(),
            false => edges::of(part, inherited),
        };
        // Of the many ways to misspell a text, a part of a collection needs none.
        if value.size().is_some() && matches!(part, Expr::Text(_)) {
            found.retain(|(edge, _)| *edge != Edge::Other);
        }
        if let (Expr::List(items), true) = (part, with_null) {
            found.push((
                Edge::Other,
                Expr::List([&items[..], &[Expr::Null]].concat()),
            ));
        }
        edges.extend(found.iter().map(|(edge, _)| *edge));
        found.into_iter().map(|(_, it)| it).collect()
    });
    edges.into_iter().zip(changed).collect()
}

/// The least or greatest values that the function's own checks of `name` let through.
fn allowed(subject: &Subject, callee: &Callee, name: &str) -> Vec<Expr> {
    static CHECK: LazyLock<Regex> =
        LazyLock::new(|| pattern(r"\bif \(?(\w+) ([<>]=?) (-?[\d.]+)\)?[ :{\n]+(?:raise|throw)\b"));
    let body = callee
        .function
        .map(|it| subject.body(it))
        .unwrap_or_default();
    let checks = CHECK.captures_iter(&body).filter(|it| &it[1] == name);
    let limit = |check: regex::Captures| match (&check[2], subject.read(&check[3])) {
        ("<" | ">", limit) => Some(limit),
        ("<=", Expr::Int(limit)) => Some(Expr::Int(limit.checked_add(1)?)),
        (">=", Expr::Int(limit)) => Some(Expr::Int(limit.checked_sub(1)?)),
        _ => None,
    };
    checks.filter_map(limit).collect()
}
