//! The small changes that make a case plainer: a part left out, or an everyday value in its place.

use itertools::Itertools;

use super::case::Case;
use super::legibility::{Class, closed, runs, stem};
use super::sharing::replace;
use super::stock::{Stock, WORDS};
use super::themes::{is_key_label, labels_of_children, number_theme};
use crate::explore::{Expr, Kind, Subject};

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Change {
    DropsStep,
    DropsPart,
    Replaces,
    /// Takes a value from another case, which may be no plainer.
    Aligns,
}

pub struct Edit {
    pub case: Case,
    pub change: Change,
    /// What it changes, and to what, whatever else the case holds.
    pub key: String,
}

pub struct Editor<'a> {
    pub subject: &'a Subject<'a>,
    pub stock: &'a Stock,
    pub case: &'a Case,
}

/// A new value for a part, and the key of that edit.
type Offer = (Expr, Change, String);

impl Editor<'_> {
    /// The boldest first.
    pub fn edits(&self, kinds: &[Vec<Kind>]) -> Vec<Edit> {
        let mut edits = self.omissions();
        edits.extend(self.renamings());
        for (at, (value, label)) in self.case.values().zip(self.labels()).enumerate() {
            let mut offers = self.plainer(value, label);
            offers.splice(0..0, self.stand_ins(at, value, kinds));
            edits.extend(offers.into_iter().map(|(new, change, key)| {
                let mut case = self.case.clone();
                (case.values_mut().nth(at).into_iter()).for_each(|it| *it = new.clone());
                let case = case.fitted(self.subject);
                Edit { case, change, key }
            }));
        }
        let cost = self.stock.cost(self.subject, self.case);
        edits.retain(|it| {
            let is_lighter = || self.stock.cost(self.subject, &it.case) < cost;
            self.subject.dialect.scenery.can_set(&it.case)
                && (it.change != Change::Replaces || is_lighter())
        });
        edits.sort_by_key(|it| it.change);
        edits
    }

    /// The name of each of the case's values.
    fn labels(&self) -> Vec<&str> {
        let arguments = self.case.invocations().flat_map(|call| {
            let given = self.subject.callees[call.callee].parameters.iter();
            let given = given.zip(&call.values).filter(|(_, it)| it.is_some());
            given.map(|(parameter, _)| parameter.name.as_str())
        });
        let variables = (self.case.variables.iter()).filter(|(_, value)| value.is_some());
        let receiver = self.case.receiver.iter().map(|_| "");
        receiver
            .chain(arguments)
            .chain(variables.map(|(name, _)| self.subject.dialect.scenery.label_of(name)))
            .collect()
    }

    fn omissions(&self) -> Vec<Edit> {
        let without = |change, key, drop: &dyn Fn(&mut Case)| {
            let mut case = self.case.clone();
            drop(&mut case);
            Edit { case, change, key }
        };
        let mut edits = Vec::new();
        let steps = self.case.before.len();
        for (at, step) in self.case.before.iter().enumerate() {
            let key = format!("step {} at {at} of {steps}", step.callee);
            edits.push(without(Change::DropsStep, key, &|it| {
                drop(it.before.remove(at))
            }));
        }
        for (at, (name, _)) in self.case.variables.iter().enumerate() {
            edits.push(without(
                Change::DropsPart,
                format!("{name} in {:?}", self.case.call),
                &|it| drop(it.variables.remove(at)),
            ));
        }
        for (place, call) in self.case.invocations().enumerate() {
            let parameters = &self.subject.callees[call.callee].parameters;
            let given = call.values.iter().positions(Option::is_some);
            for at in given.filter(|at| parameters[*at].is_optional()) {
                let key = format!("option {at} of {place} in {steps}");
                edits.push(without(Change::DropsPart, key, &|it| {
                    it.before.get_mut(place).unwrap_or(&mut it.call).values[at] = None;
                }));
            }
        }
        edits
    }

    /// A text that stands in several places, such as a key, changes in all of them at once.
    fn renamings(&self) -> Vec<Edit> {
        let shared = self.texts().into_iter().duplicates().map(Expr::text);
        let edit = |old: Expr| {
            let named = self.case.values().zip(self.labels());
            let label = named.filter_map(|(it, label)| label_within(it, label, &old));
            let new = self.fresh_texts(label.last().unwrap_or_default()).next()?;
            let mut case = self.case.clone();
            case.values_mut().for_each(|it| replace(it, &old, &new));
            Some(Edit {
                case,
                change: Change::Replaces,
                key: format!("every {old:?}"),
            })
        };
        shared.filter_map(edit).collect()
    }

    fn texts(&self) -> Vec<&str> {
        let is_fixed = |it: &&Expr| it.any(&|part| self.subject.is_ready_made(part));
        let parts = self
            .case
            .values()
            .filter(|it| !is_fixed(it))
            .flat_map(Expr::parts);
        let texts = parts.filter_map(|it| match it {
            Expr::Text(text) => Some(text.as_str()),
            _ => None,
        });
        texts.collect()
    }

    /// The usual texts for a name, less those that the case has already.
    fn fresh_texts(&self, label: &str) -> impl Iterator<Item = Expr> {
        let (usual, taken) = (self.stock.usual(self.case.call.callee, label), self.texts());
        let usual = usual.into_iter().chain(WORDS.iter().copied());
        let fresh = usual.filter(|it| !taken.contains(it)).map(Expr::text);
        fresh.collect_vec().into_iter()
    }

    /// The plainest receivers; and, where any value would do, one that makes nobody wonder why it is this.
    fn stand_ins(&self, at: usize, value: &Expr, kinds: &[Vec<Kind>]) -> Vec<Offer> {
        let call = &self.case.call;
        let class = &self.subject.callees[call.callee].entry.receiver;
        let is_this = |it: &Option<Expr>| it.as_ref().is_some_and(|it| std::ptr::eq(it, value));
        let values = match (
            class.as_ref().filter(|_| at == 0),
            call.values.iter().position(is_this),
        ) {
            (Some(class), _) => self.plainest(class, value),
            (None, Some(place)) => {
                let parameter = &self.subject.callees[call.callee].parameters[place];
                let kind = &kinds[call.callee][place];
                let is_free = !kind.admits(value) || *kind == Kind::Any;
                let free = self
                    .fresh_texts(&parameter.name)
                    .take(1)
                    .chain([Expr::Int(3)]);
                let expected = self.everyday(&parameter.kind, &parameter.name);
                let expected = expected.filter(|_| !parameter.kind.admits(value));
                expected
                    .into_iter()
                    .chain(free.filter(|_| is_free))
                    .collect()
            }
            (None, None) => Vec::new(),
        };
        let offer = |new: Expr| (new.clone(), Change::Replaces, format!("{at} {new:?}"));
        values.into_iter().map(offer).collect()
    }

    fn everyday(&self, kind: &Kind, label: &str) -> Option<Expr> {
        match kind.options().first()? {
            Kind::Bool => Some(Expr::Bool(false)),
            Kind::Int => Some(Expr::Int(3)),
            Kind::Text => self.fresh_texts(label).next(),
            Kind::List(_) => Some(Expr::List(self.fresh_texts("").take(2).collect())),
            Kind::Map(..) => Some(Expr::Map(vec![(Expr::text("name"), Expr::text("Ada"))])),
            _ => None,
        }
    }

    /// None that is larger than `old`, which would bring back what was left out of it.
    fn plainest(&self, class: &str, old: &Expr) -> Vec<Expr> {
        let objects = self.stock.objects.get(class).into_iter().flatten();
        let smaller = objects.filter(|it| it.parts().len() <= old.parts().len());
        smaller.take(2).cloned().collect()
    }

    /// `value` with one of its parts changed.
    fn plainer(&self, value: &Expr, label: &str) -> Vec<Offer> {
        if self.subject.is_ready_made(value) {
            return Vec::new();
        }
        let own = self.replacements(value, label).into_iter();
        let mut offers = own
            .map(|new| (format!("{label} {value:?} {new:?}"), new))
            .map(|(key, new)| (new, Change::Replaces, key))
            .collect_vec();
        // A date is no plainer for having a 3 in it.
        let of_library =
            |class: &String| self.subject.dialect.samples.iter().any(|it| it.0 == class);
        if matches!(&Kind::of(value), Kind::Object(class) if of_library(class)) {
            return offers;
        }
        let single = (0..value.size().unwrap_or_default()).filter_map(|at| match value {
            Expr::Map(pairs) if pairs.len() > 2 => Some(Expr::Map(vec![pairs[at].clone()])),
            _ => None,
        });
        let shorter = (0..value.size().unwrap_or_default()).filter_map(|at| match value {
            Expr::List(items) if items.len() > 1 => Some(Expr::List(without(items, at))),
            Expr::Map(pairs) => Some(Expr::Map(without(pairs, at))),
            _ => None,
        });
        offers.extend(
            single
                .chain(shorter)
                .map(|it| (it.clone(), Change::DropsPart, format!("{label} {it:?}"))),
        );
        if let Expr::Call(callee, arguments) = value {
            for (at, it) in arguments.iter().enumerate() {
                // A stand-in is held to its interface.
                let is_last = at + 1 == arguments.len() && !it.label.is_empty() && !it.keyword;
                let is_further =
                    at > 0 && !it.label.is_empty() && arguments[at - 1].label == it.label;
                if is_last || is_further || it.keyword && it.label != "spec" {
                    let rest = Expr::Call(callee.clone(), without(arguments, at));
                    offers.push((rest, Change::DropsPart, format!("{callee:?} {it:?}")));
                }
            }
        }
        let labels = labels_of_children(value, label);
        for (at, (child, label)) in value.children().into_iter().zip(labels).enumerate() {
            let inner = self.plainer(child, label).into_iter();
            offers.extend(inner.map(|(new, change, key)| {
                let mut copy = value.clone();
                *copy.children_mut()[at] = new;
                (copy, change, key)
            }));
        }
        offers
    }

    fn replacements(&self, value: &Expr, label: &str) -> Vec<Expr> {
        match value {
            Expr::Int(number) => {
                let usual = number_theme(label).map_or(&[3, 5, 2][..], |it| &it.0[..2]);
                let nearer = [number.saturating_abs(), number / 10, number / 10 * 10];
                usual.iter().copied().chain(nearer).map(Expr::Int).collect()
            }
            Expr::Float(number) if number.fract() == 0.0 && number.abs() < 1e9 => {
                [*number, number.abs()]
                    .map(|it| Expr::Int(it as i64))
                    .into()
            }
            Expr::Float(number) => [2.5, number.round()].map(Expr::Float).into(),
            Expr::Text(text) => {
                let usual = self.fresh_texts(label).take(3);
                usual
                    .chain(self.rewordings(text, label).map(Expr::Text))
                    .collect()
            }
            Expr::Bytes(bytes) => vec![Expr::text(bytes), Expr::Bytes("hello".into())],
            Expr::Call(..) => match Kind::of(value) {
                Kind::Object(class) => self.plainest(&class, value),
                _ => Vec::new(),
            },
            _ => Vec::new(),
        }
    }

    /// A pieced text with a part left out, or with a word in place of some letters.
    fn rewordings(&self, text: &str, label: &str) -> impl Iterator<Item = String> {
        let is_word = text.contains(char::is_alphanumeric);
        let runs = match is_word && self.stock.is_familiar(text) {
            true => Vec::new(),
            false => runs(text),
        };
        let with = |from: usize, to: usize, new: &str| -> String {
            let (head, tail) = (runs[..from].iter(), runs[to.min(runs.len())..].iter());
            let head = head.map(|it| it.1.as_str()).chain([new]);
            head.chain(tail.map(|it| it.1.as_str())).collect()
        };
        let usual = self.stock.usual(self.case.call.callee, label);
        let keys = usual.iter().filter(|_| is_key_label(label));
        let word = keys.chain(WORDS).find(|it| !text.contains(**it));
        let half = runs.len() / 2;
        let mut texts = vec![with(0, half, ""), with(half, runs.len(), "")];
        if let Some(word) = word.filter(|_| !runs.is_empty()) {
            texts.extend([closed(text), closed(&format!("{text}{word}"))]);
        }
        let last_sign = text
            .rmatch_indices(|c: char| c.is_ascii_punctuation())
            .next();
        if let Some((usual, (at, sign))) = usual.first().zip(last_sign) {
            let stem = stem(usual);
            texts.push(format!("{stem}{}", &text[at..]));
            texts.extend(word.map(|it| format!("{stem}{sign}{it}")));
        }
        for (at, (class, run)) in runs.iter().enumerate() {
            texts.extend([with(at, at + 2, ""), with(at, at + 1, "")]);
            match class {
                Class::Letters if !self.stock.vocabulary.knows(run) => {
                    texts.extend(word.map(|it| with(at, at + 1, it)));
                    texts.push(with(at, at + 1, &run[..run.ceil_char_boundary(1)]));
                }
                Class::Signs => texts.extend(run.char_indices().map(|(start, sign)| {
                    let rest = [&run[..start], &run[start + sign.len_utf8()..]].concat();
                    with(at, at + 1, &rest)
                })),
                _ => {}
            }
        }
        texts.into_iter().filter(|it| !it.is_empty()).unique()
    }
}

/// The name that `part` goes by in a value that goes by `label`.
fn label_within<'a>(value: &'a Expr, label: &'a str, part: &Expr) -> Option<&'a str> {
    let mut children = (value.children().into_iter()).zip(labels_of_children(value, label));
    let inner = || children.find_map(|(child, label)| label_within(child, label, part));
    (value == part).then_some(label).or_else(inner)
}

fn without<T: Clone>(items: &[T], at: usize) -> Vec<T> {
    [&items[..at], &items[at + 1..]].concat()
}
