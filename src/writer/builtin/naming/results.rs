//! What a test of results shows: what comes out, and under which condition.

use itertools::Itertools;

use super::guard::{clause, guard, lacking};
use super::{effects, listed, saying};
use crate::explore::{Callee, Expr, Kind, is_connective, read};
use crate::source::Function;
use crate::writer::builtin::choose::{Goal, Pick};
use crate::writer::builtin::target::Target;

/// The longest value that a name spells out, and the longest example that a title does.
const MAX_WORD: usize = 14;
const MAX_EXAMPLE: usize = 44;

pub struct Results<'a> {
    pub target: &'a Target<'a>,
    pub callee: &'a Callee<'a>,
    pub picks: &'a [&'a Pick<'a>],
}

impl Results<'_> {
    /// The best first. Each holds for every case.
    pub fn phrases(&self) -> Vec<String> {
        let (action, value) = (self.action(), self.value());
        let general = action.clone().or(value);
        let said = general.clone().or_else(|| self.word());
        let special = self.for_all(&|pick| self.guard_of(pick).or_else(|| self.edge_of(pick)));
        let conditions = [
            effects::circumstance(self.target, self.picks),
            special.and_then(|it| saying(if said.is_some() { "for" } else { "handles" }, it)),
            self.options(),
            effects::steps(self.target, self.picks).or_else(|| self.fields_set()),
            (self.for_all(&|pick| self.clause_of(pick)))
                .and_then(|it| it.into_iter().exactly_one().ok())
                // That a flag is off is no theme for a whole table.
                .filter(|it| self.picks.len() <= 2 || !it.ends_with("is not set")),
            effects::options(self.picks),
            self.sample().filter(|_| said.is_some()),
        ];
        let is_staged = conditions[0].is_some();
        let phrases = conditions
            .into_iter()
            .flatten()
            .map(|condition| match &said {
                Some(said) => format!("{said} {condition}"),
                None => condition,
            });
        // What a function does is news enough for its first test.
        let is_tested = (self.callee.function).is_some_and(|it| self.target.is_tested(it));
        let first = action.filter(|_| !is_tested && !is_staged);
        first.into_iter().chain(phrases).chain(general).collect()
    }

    /// For a test that no phrase fits: its cases, or the first, as in `returns 3 for "abc"`.
    pub fn example(&self) -> String {
        let case = |pick: &&Pick| {
            let result = self.target.source(&pick.found.result(self.target)?);
            let given = pick.found.case.call.values.iter().flatten();
            let given = given.map(|it| self.target.source(it)).join(", ");
            let is_alone = pick.found.case.receiver.is_none() && !given.is_empty();
            is_alone.then(|| format!("{result} for {given}"))
        };
        let all: Option<Vec<String>> = self.picks.iter().map(case).collect();
        let all = all.filter(|it| it.len() <= 2).map(|it| it.join(" and "));
        let first = self.picks.first().and_then(case);
        let first = first.map(|it| format!("{it}, among {} cases", self.picks.len()));
        let example = (all.into_iter().chain(first))
            .map(|it| format!("returns {it}"))
            .find(|it| it.len() <= MAX_EXAMPLE && !it.contains('\\'));
        example.unwrap_or_else(|| match saying("gives its", effects::members(self.picks)) {
            Some(members) => members,
            None if self.picks.len() == 1 => "gives a known result".to_owned(),
            None => format!("gives {} known results", self.picks.len()),
        })
    }

    /// At most two phrases, of which each case has one.
    fn for_all(&self, phrase: &dyn Fn(&Pick) -> Option<String>) -> Option<Vec<String>> {
        let phrases: Vec<String> = self
            .picks
            .iter()
            .map(|it| phrase(it))
            .collect::<Option<_>>()?;
        Some(phrases.into_iter().unique().collect_vec()).filter(|it| it.len() <= 2)
    }

    /// What the cases are seen to do, where there are words for it.
    fn action(&self) -> Option<String> {
        let (target, picks) = (self.target, self.picks);
        if self.callee.entry.constructs.is_some() {
            let mut given = picks
                .iter()
                .flat_map(|it| it.found.case.call.values.iter().flatten());
            return match given.next() {
                None => Some("starts with its defaults".to_owned()),
                Some(_) => saying("sets", effects::members(picks)),
            };
        }
        if (self.callee.entry.form.as_ref()).is_some_and(|it| it.starts_with("hash(")) {
            return Some("is steady".to_owned());
        }
        let operands = picks.iter().map(|it| self.operand(it));
        let operands: Option<Vec<_>> = operands.unique().collect();
        let unchanged = || {
            let is_unchanged = picks.iter().all(|it| effects::is_unchanged(target, it));
            is_unchanged.then(|| "returns its input unchanged".to_owned())
        };
        (operands.and_then(|it| saying("accepts", it)))
            .or_else(|| effects::shown(target, picks))
            .or_else(unchanged)
            .or_else(|| effects::rewording(target, picks))
    }

    /// What every case returns, where a word or two say it.
    fn value(&self) -> Option<String> {
        let of = |pick: &&Pick| match pick.found.result(self.target)? {
            Expr::Text(text) if text.is_empty() => Some("empty text".to_owned()),
            Expr::Int(0) => Some("zero".to_owned()),
            value @ (Expr::Null | Expr::Bool(_)) => Some(self.target.source(&value)),
            value if value.size() == Some(0) => Some("no items".to_owned()),
            _ => None,
        };
        let value = self.picks.iter().map(of).all_equal_value().ok()??;
        Some(format!("returns {value}"))
    }

    /// The word that every case returns. It needs a condition to mean anything.
    fn word(&self) -> Option<String> {
        let results = self.picks.iter().map(|it| it.found.result(self.target));
        let word = self.as_word(&results.into_iter().all_equal_value().ok()??)?;
        Some(format!("returns {word}"))
    }

    /// Only one that the module itself holds, and that a name, with no capitals and no signs, can spell.
    fn as_word(&self, value: &Expr) -> Option<String> {
        let word = self.target.source(value).trim_matches('"').to_owned();
        let is_plain = |c: char| c.is_ascii_lowercase() || c.is_ascii_digit();
        let is_word = (1..=MAX_WORD).contains(&word.len()) && word.chars().all(is_plain);
        let mut quoted = ['"', '\''].iter().map(|it| format!("{it}{word}{it}"));
        let is_own = quoted.any(|it| self.target.module.text.contains(&it));
        (is_word && is_own && !is_connective(&word)).then_some(word)
    }

    /// The callee's own lines that a case is there for.
    fn new_lines(&self, pick: &Pick) -> Vec<u32> {
        let goals = self.picks.iter().flat_map(|it| &it.goals);
        let lines = goals.filter_map(|goal| match goal {
            Goal::Line(line) => Some(*line),
            _ => None,
        });
        // In a function that calls itself, a condition may have held for a part of the input only.
        let is_recursive = |it: &Function| {
            it.calls
                .iter()
                .any(|call| call.rsplit('.').next() == Some(&it.name))
        };
        let function = self
            .callee
            .function
            .filter(|it| it.owner.is_some() || !is_recursive(it));
        let is_own = |line: &u32| function.is_some_and(|it| it.body_lines.contains(line));
        let lines = lines.filter(|line| is_own(line) && pick.found.lines().contains(line));
        lines.sorted().collect()
    }

    fn guard_of(&self, pick: &Pick) -> Option<String> {
        let mut lines = self.new_lines(pick).into_iter();
        lines.find_map(|line| guard(self.target, self.callee, line))
    }

    fn clause_of(&self, pick: &Pick) -> Option<String> {
        let mut lines = self.new_lines(pick).into_iter().rev();
        lines.find_map(|line| clause(self.target, self.callee, line))
    }

    fn edge_of(&self, pick: &Pick) -> Option<String> {
        let given = (self.callee.parameters.iter()).zip(&pick.found.case.call.values);
        // Neither has an edge: bytes are what the one takes, and the other's zero means no.
        let mut given = given.filter(|(it, _)| !matches!(it.kind, Kind::Bytes | Kind::Bool));
        let lines = pick.found.lines().map(|it| self.target.line(it)).join("\n");
        let read = read::names(&lines);
        given.find_map(|(it, value)| match value.as_ref()? {
            _ if !read.contains(&it.name.as_str()) => None,
            Expr::Null => Some(lacking(self.target, self.callee, &it.name)),
            value => Some(format!("{} {}", edge(value)?, it.name)),
        })
    }

    /// The options that all of the cases set, or the only ones that tell them apart.
    fn options(&self) -> Option<String> {
        let uses = |at: usize| {
            let calls = self.picks.iter().map(|it| &it.found.case.call);
            calls.filter(|it| it.values[at].is_some()).count()
        };
        let options = self.callee.parameters.iter().enumerate();
        let options = options.filter(|(at, it)| it.default.is_some() && uses(*at) > 0);
        let (always, sometimes): (Vec<_>, Vec<_>) =
            options.partition_map(|(at, it)| match uses(at) == self.picks.len() {
                true => itertools::Either::Left(it.name.clone()),
                false => itertools::Either::Right(it.name.clone()),
            });
        let is_pair = self.picks.len() <= 3 && sometimes.len() == 1;
        saying("with", always)
            .or_else(|| is_pair.then(|| format!("with and without {}", listed(sometimes))))
    }

    fn fields_set(&self) -> Option<String> {
        let of = |pick: &&Pick| {
            let setters = (pick.found.case.before.iter()).map(|it| &self.target.callees[it.callee]);
            let fields = setters
                .filter(|it| it.entry.prepares)
                .flat_map(|it| &it.parameters);
            fields.map(|it| it.name.clone()).unique().collect_vec()
        };
        saying("with", self.picks.iter().map(of).all_equal_value().ok()?)
    }

    /// The one argument of the one case, if it is a word.
    fn sample(&self) -> Option<String> {
        let pick = self.picks.iter().exactly_one().ok()?;
        let value = pick.found.case.call.values.iter().flatten().exactly_one();
        Some(format!("for {}", self.as_word(value.ok()?)?))
    }

    /// The type of the other side of an arithmetic operator.
    fn operand(&self, pick: &Pick) -> Option<String> {
        let sign = self.callee.entry.form.as_deref()?.split(' ').nth(1)?;
        let value = pick.found.case.call.values.first()?.as_ref();
        match Kind::of(value.filter(|_| sign.starts_with(|c| "+-*/%&|^@".contains(c)))?) {
            Kind::Object(class) => Some(class),
            Kind::Int => Some("integer".into()),
            Kind::Float => Some("float".into()),
            Kind::Text => Some("text".into()),
            Kind::List(_) => Some("list".into()),
            _ => None,
        }
    }
}

fn is_empty_stream(value: &Expr) -> bool {
    value.callee().is_some_and(|it| it.ends_with("IO")) && value.children().len() == 1
}

fn edge(value: &Expr) -> Option<&'static str> {
    match value.number() {
        Some(0.0) => Some("zero"),
        Some(number) if number < 0.0 => Some("negative"),
        None if Kind::Float.admits(value) => Some("non-finite"),
        _ if matches!(value, Expr::Bytes(_)) => Some("bytes as"),
        _ if is_empty_stream(value) => Some("empty"),
        _ => (value.size() == Some(0)).then_some("empty"),
    }
}
