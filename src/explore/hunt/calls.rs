//! The laws of calls: which functions they may hold for, and their trials on samples.

use heck::ToSnakeCase;
use itertools::Itertools;
use regex::Regex;

use super::edges;
use super::law::{Law, Pattern};
use super::options::{self, Slot};
use super::samples::{Samples, Source};
use super::template;
use super::trial::Trial;
use crate::explore::protocol::Passing;
use crate::explore::search::{Case, Invocation, rewrites};
use crate::explore::{Callee, Expr, Subject};

/// A law, and a function that it may hold for.
#[derive(Clone)]
pub struct CallLaw<'a> {
    pub law: &'a Law,
    pub callee: usize,
    /// The line of its doc or signature that promises the law.
    pub promise: Option<String>,
    pub partner: Option<usize>,
    /// Where `$x` goes; `None` for the receiver.
    first: Option<Slot>,
    second: Option<Slot>,
}

/// A sample as a law takes it.
#[derive(Clone)]
pub struct Call {
    pub case: Case,
    pub is_written: bool,
    settle: String,
}

fn name(callee: &Callee) -> String {
    let name = callee.entry.callee.rsplit('.').next().unwrap_or_default();
    name.to_snake_case()
}

fn declaration(callee: &Callee, slot: &Slot) -> String {
    let name = slot.name(callee);
    let mut parameters = callee.function.into_iter().flat_map(|it| &it.parameters);
    let written = parameters.find(|it| it.name == name);
    let annotation = written.and_then(|it| it.annotation.as_deref());
    format!(
        "{name}: {}",
        annotation
            .unwrap_or_default()
            .trim_start_matches([':', ' '])
    )
}

impl<'a> CallLaw<'a> {
    /// One for each parameter or option that the law speaks of.
    pub fn of(subject: &Subject, samples: &Samples, law: &'a Law, at: usize) -> Option<Vec<Self>> {
        let callee = &subject.callees[at];
        let function = callee.function.filter(|_| {
            law.class.is_none() && callee.entry.form.is_none() && callee.entry.constructs.is_none()
        })?;
        let doc = function.doc.as_ref().map_or("", |it| &it.text);
        let matches = |pattern: &Option<Pattern>, text: &str| {
            pattern.as_ref().is_some_and(|it| it.0.is_match(text))
        };
        let takes_one = callee
            .parameters
            .first()
            .is_some_and(|it| !matches!(it.passing, Passing::Rest | Passing::Keywords));
        let is_of_receiver =
            callee.entry.receiver.is_some() && callee.parameters.iter().all(|it| it.is_optional());
        let first = (!is_of_receiver).then(|| Slot::whole(0));
        if first.is_some() && !takes_one {
            return None;
        }
        let annotation = first
            .iter()
            .map(|it| declaration(callee, it))
            .find(|it| matches(&law.annotated, it));
        let promise = doc
            .lines()
            .find(|it| matches(&law.documented, it))
            .map(|it| it.trim().to_owned())
            .or(annotation);
        let partner = partner(subject, law, callee);
        let is_suggested = matches(&law.named, &name(callee)) || partner.is_some();
        if promise.is_none() && (!is_suggested || matches(&law.unless, doc)) {
            return None;
        }
        let listed = options::listed(callee);
        let options = samples.options[at]
            .iter()
            .chain(&listed)
            .map(|(slot, _)| slot.clone());
        let mut others = (usize::from(first.is_some())..callee.parameters.len())
            .map(Slot::whole)
            .chain(options);
        let seconds = match law.parameter {
            None => vec![others.next()],
            Some(_) => {
                let named = others.filter(|it| matches(&law.parameter, &declaration(callee, it)));
                named.unique().map(Some).collect()
            }
        };
        let each = |second| Self {
            law,
            callee: at,
            promise: promise.clone(),
            partner,
            first: first.clone(),
            second,
        };
        let is_usable = !law.templates().any(|it| template::is_shadowed(subject, it));
        is_usable.then(|| seconds.into_iter().map(each).collect())
    }

    /// The samples that it speaks of: the project's own first, and then those with the fewest edges.
    pub fn inputs(&self, subject: &Subject, samples: &mut Samples) -> Vec<Call> {
        let mut returned = samples.returned[self.callee].clone();
        samples.rng.shuffle(&mut returned);
        returned.sort_by_cached_key(|at| samples.depth(*at));
        let returned = returned.into_iter().map(|at| &samples.all[at]);
        let matching = returned.filter(|it| {
            let shows = |pattern: &Pattern| {
                it.outcome
                    .checks
                    .iter()
                    .any(|check| pattern.0.is_match(&check.value))
            };
            self.law.result.as_ref().is_none_or(shows) && self.takes(subject, &it.case)
        });
        let call = |it: &super::samples::Sample| Call {
            case: it.case.clone(),
            is_written: matches!(it.source, Source::Written | Source::Completed),

            settle: it.outcome.settle.clone(),
        };
        matching
            .map(call)
            .sorted_by_key(|it| !it.is_written)
            .collect()
    }

    fn x<'c>(&self, case: &'c Case) -> Option<&'c Expr> {
        self.first
            .as_ref()
            .map_or(case.receiver.as_ref(), |it| it.get(&case.call))
    }

    fn y<'c>(&self, case: &'c Case) -> Option<&'c Expr> {
        self.second.as_ref()?.get(&case.call)
    }

    fn takes(&self, subject: &Subject, case: &Case) -> bool {
        let law = self.law;
        let fits = |shapes: &[super::law::Shape], value: Option<&Expr>| {
            shapes.is_empty() || value.is_some_and(|value| shapes.iter().any(|it| it.fits(value)))
        };
        let given = case
            .call
            .values
            .iter()
            .flatten()
            .filter(|it| **it != Expr::Map(Vec::new()))
            .count();
        let recorder = Expr::code(subject.dialect.callables.recorder);
        fits(&law.takes, self.x(case))
            && fits(&law.and, self.y(case))
            && law.arguments.is_none_or(|count| count == given)
            && case.before.is_empty()
            && !case.values().any(|it| it.any(&|part| *part == recorder))
    }

    pub fn trial(&self, subject: &Subject, call: &Call) -> Option<Trial<'a>> {
        let case = &call.case;
        let holes = |hole: &str, arguments: Vec<Expr>| match (hole, &arguments[..]) {
            ("x", _) => self.x(case).cloned(),
            ("y", _) => self.y(case).cloned(),
            ("f", [x, y @ ..]) => {
                let mut case = match (y.first(), &self.second) {
                    (Some(y), slot) => slot.as_ref()?.with(case, Some(y.clone())),
                    (None, _) => case.clone(),
                };
                match &self.first {
                    Some(slot) => case = slot.with(&case, Some(x.clone())),
                    None => case.receiver = Some(x.clone()),
                }
                Some(
                    case.call
                        .expr(subject, case.receiver.as_ref())
                        .within(&call.settle),
                )
            }
            ("g", [x]) => self.undo(subject, case, x),
            _ => None,
        };
        Trial::new(subject, self.law, Vec::new(), &holes).filter(|_| self.takes(subject, case))
    }

    /// The partner's call on `value`. It needs a parameter of the same name for each other argument.
    fn undo(&self, subject: &Subject, case: &Case, value: &Expr) -> Option<Expr> {
        let (callee, partner) = (
            &subject.callees[self.callee],
            &subject.callees[self.partner?],
        );
        let mut values = vec![None; partner.parameters.len()];
        let given = callee
            .parameters
            .iter()
            .zip(&case.call.values)
            .skip(usize::from(self.first.is_some()));
        for (parameter, value) in given.filter(|(_, value)| value.is_some()) {
            values[partner
                .parameters
                .iter()
                .position(|it| it.name == parameter.name)?] = value.clone();
        }
        let is_of_receiver = partner.entry.receiver.is_some()
            && partner.parameters.iter().all(|it| it.is_optional());
        let receiver = match is_of_receiver {
            true => Some(value),
            false => {
                *values.first_mut()? = Some(value.clone());
                case.receiver
                    .as_ref()
                    .filter(|_| partner.entry.receiver.is_some())
            }
        };
        let is_whole = partner
            .parameters
            .iter()
            .zip(&values)
            .all(|(it, value)| value.is_some() || it.is_optional());
        let call = Invocation {
            chain: None,
            callee: self.partner?,
            values,
        };
        (is_whole && receiver.is_some() == partner.entry.receiver.is_some())
            .then(|| call.expr(subject, receiver))
    }
}

impl Call {
    pub fn smaller(&self, subject: &Subject) -> Vec<Self> {
        let call = |case| Self {
            case,
            ..self.clone()
        };
        smaller(subject, &self.case).into_iter().map(call).collect()
    }
}

fn partner(subject: &Subject, law: &Law, callee: &Callee) -> Option<usize> {
    let own = name(callee);
    let owner = |it: &Callee| it.function.map(|it| it.owner.clone());
    law.partners.iter().find_map(|(pattern, other)| {
        let mut wanted = String::new();
        pattern.0.captures(&own)?.expand(other, &mut wanted);
        let wanted = Regex::new(&format!("^(?:{wanted})$")).ok()?;
        let is_it = |it: &Callee| {
            owner(it) == owner(callee) && name(it) != own && wanted.is_match(&name(it))
        };
        subject.callees.iter().position(is_it)
    })
}

pub fn length(subject: &Subject, case: &Case) -> usize {
    case.values().map(|it| subject.source(it).len()).sum()
}

pub fn without_an_option(subject: &Subject, case: &Case) -> Vec<Case> {
    let given = options::given(&subject.callees[case.call.callee], &case.call);
    given
        .iter()
        .map(|(slot, _)| slot.with(case, None))
        .collect()
}

/// The cases that are `case` less one part, the shortest first.
pub fn smaller(subject: &Subject, case: &Case) -> Vec<Case> {
    let mut cases = without_an_option(subject, case);
    cases.extend(rewrites(case, &mut edges::smaller));
    // A key and the path that leads to it can only change together.
    cases.extend(edges::NOISE.chars().filter_map(|mark| {
        let mut plainer = case.clone();
        plainer.values_mut().for_each(|it| edges::remove(it, mark));
        (plainer != *case).then_some(plainer)
    }));
    cases.sort_by_cached_key(|it| length(subject, it));
    cases
}
