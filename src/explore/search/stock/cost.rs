//! How much the inputs of a case ask of a reader, so that the plainest case can be preferred.

use itertools::Itertools;

use super::{GREETINGS, INTS, Stock, TEXTS, WORDS};
use crate::explore::parameters::Parameter;
use crate::explore::search::Case;
use crate::explore::search::legibility::stem;
use crate::explore::search::themes::{
    is_general, is_key_label, is_plausible, labels_of_children, number_theme, text_theme,
};
use crate::explore::{Argument, Expr, Kind, Subject};

impl Stock {
    /// How much the inputs of a case ask of its reader.
    pub fn cost(&self, subject: &Subject, case: &Case) -> u32 {
        let (mut options, mut surprise) = (0, 0);
        for call in case.invocations() {
            let parameters = subject.callees[call.callee].parameters.iter();
            for (parameter, value) in parameters.zip(&call.values) {
                let Some(value) = value else { continue };
                options += u32::from(parameter.default.is_some());
                surprise += unlikeliness(parameter, value)
                    + self.off_topic(call.callee, &parameter.name, value);
            }
        }
        for (name, value) in &case.variables {
            let label = subject.dialect.scenery.label_of(name);
            surprise += value.as_ref().map_or(0, |it| self.surprise(label, it));
        }
        // Two equal texts, or steps, hide which of them the result came from.
        let texts = (case.call.values.iter().flatten()).filter(|it| matches!(it, Expr::Text(_)));
        let steps = case
            .before
            .iter()
            .filter(|it| it.values.iter().any(Option::is_some));
        let twins = texts.array_combinations().filter(|[a, b]| a == b).count()
            + steps.array_combinations().filter(|[a, b]| a == b).count();
        // The class that defines a method shows it best, and one object serves all cases of a test.
        let callee = &subject.callees[case.call.callee];
        let owner = callee.function.and_then(|it| it.owner.as_ref());
        let class = callee
            .entry
            .receiver
            .as_ref()
            .or(callee.entry.constructs.as_ref());
        let usual = class.and_then(|it| self.objects.get(it)?.first());
        surprise += 3 * u32::from(class.is_some() && owner != class)
            + u32::from(case.receiver.as_ref().is_some_and(|it| Some(it) != usual));
        // An edge belongs in the call under test, and not on the way to it.
        let is_blank = |it: &&Expr| matches!(it, Expr::Text(text) if text.trim().is_empty());
        let is_bare = case.variables.is_empty() && case.values().next().is_none();
        let chains = case.before.iter().flat_map(|it| &it.chain);
        case.values().map(|value| self.weight(value)).sum::<u32>()
            + chains.map(|it| it.parts().len() as u32).sum::<u32>()
            + if is_bare { 24 } else { 4 * options }
            + 6 * case.before.len() as u32
            + 8 * case
                .before
                .iter()
                .flat_map(|it| it.values.iter().flatten())
                .filter(is_blank)
                .count() as u32
            + 4 * (case.variables.len() + twins) as u32
            + surprise
    }

    /// As `surprise`, where a callee that is named after a format expects texts of that format.
    fn off_topic(&self, callee: usize, name: &str, value: &Expr) -> u32 {
        let topical = self.topical[callee];
        let is_topical = is_general(name) && !topical.is_empty();
        match value {
            Expr::Text(text) if is_topical && topical.contains(&text.as_str()) => 0,
            Expr::Text(_) if is_topical => 5 + self.surprise(name, value),
            _ => self.surprise(name, value),
        }
    }

    /// How much it surprises a reader that a parameter of this name gets this value.
    fn surprise(&self, name: &str, value: &Expr) -> u32 {
        let is_passed = || self.passed.get(name).is_some_and(|it| it.contains(value));
        let text = match value {
            Expr::Int(_) if !is_plausible(name, value) => return 32,
            Expr::Int(number) => {
                return 2 * u32::from(
                    number_theme(name).is_some_and(|(usual, _)| !usual.contains(number)),
                );
            }
            Expr::List(items) if text_theme(name).is_some() => {
                return items.iter().map(|it| self.surprise(name, it)).sum();
            }
            Expr::Text(text) if text.is_empty() && is_key_label(name) => return 16,
            Expr::Text(text) if !text.is_empty() && !is_passed() => text,
            _ => return 0,
        };
        let usual = self.named(name);
        match () {
            () if usual.is_empty() || usual.contains(&text.as_str()) => 0,
            // A bracket or a sign that the code looks for is a part of a value, and no value.
            () if !text.contains(char::is_alphanumeric) => 16,
            () if self.extends_usual(name, text) => 1,
            () if text.starts_with(['.', '*']) => 10,
            () if is_key_label(name) && !WORDS.contains(&text.as_str()) => 2,
            () if self.takes_any_text(name) => 1,
            () if TEXTS.contains(&text.as_str()) && !GREETINGS.contains(&text.as_str()) => 12,
            () => 6,
        }
    }

    fn surprise_within(&self, value: &Expr) -> usize {
        let children = value.children().into_iter();
        let labelled = children.zip(labels_of_children(value, ""));
        let surprises = labelled.map(|(child, label)| self.surprise(label, child));
        surprises.sum::<u32>() as usize
    }

    /// As "output.py" does for `output`, "_name" for a key, and "report.csv" for a file's name.
    fn extends_usual(&self, name: &str, text: &str) -> bool {
        let head = text.rsplit_once(|c: char| c.is_ascii_punctuation());
        let head = head.map_or(text, |(head, _)| head);
        let word = text.trim_matches(|c: char| c.is_ascii_punctuation());
        (self.named(name).iter()).any(|usual| stem(usual) == head || *usual == word)
    }

    /// That of the strangest text in a case.
    pub fn strangeness(&self, case: &Case) -> u32 {
        let of = |part: &Expr| match part {
            Expr::Text(text) | Expr::Bytes(text) => self.strangeness_of(text),
            _ => 0,
        };
        let parts = case.values().flat_map(Expr::parts);
        parts.map(of).max().unwrap_or_default()
    }

    /// Whether any text of a case is one that its name would make nobody expect.
    pub fn is_far_fetched(&self, subject: &Subject, case: &Case) -> bool {
        case.has_named_part(subject, &|name, value| match value {
            Expr::Text(_) if self.takes_any_text(name) => false,
            Expr::Text(text) if is_key_label(name) => !text.contains(char::is_alphanumeric),
            Expr::Text(text) => !self.named(name).is_empty() && self.is_filler(name, text),
            _ => false,
        })
    }

    /// A text that is there only because some text had to be.
    fn is_filler(&self, name: &str, text: &str) -> bool {
        let is_everyday = TEXTS.contains(&text) || WORDS.contains(&text);
        let has_theme = text_theme(name).is_some() || is_general(name);
        let is_out_of_place = match () {
            () if !text.contains(char::is_alphanumeric) => true,
            () if self.lifted.contains(text) => false,
            () if is_everyday => has_theme || text.contains(|c: char| !c.is_alphabetic()),
            () => !has_theme && !self.familiar.contains(text),
        };
        is_out_of_place && self.surprise(name, &Expr::text(text)) > 1
    }

    fn takes_any_text(&self, name: &str) -> bool {
        is_general(name)
            && (self.usual.get(name)).is_none_or(|it| it.iter().any(|it| it == GREETINGS[0]))
    }

    fn strangeness_of(&self, text: &str) -> u32 {
        match self.familiar.contains(text) || self.lifted.contains(text) {
            true => 0,
            false => self.vocabulary.strangeness(text),
        }
    }

    /// How much a value asks of its reader.
    pub fn weight(&self, value: &Expr) -> u32 {
        let own = match value {
            Expr::Int(25 | 42 | 100) => 3,
            Expr::Int(1 | 2) => 3,
            Expr::Int(number) if INTS.contains(number) || (1990..2030).contains(number) => 2,
            Expr::Int(number) => {
                3 + number.to_string().trim_end_matches('0').len() + number.to_string().len() / 4
            }
            Expr::Float(number) => 3 + number.to_string().len(),
            Expr::Text(text) | Expr::Bytes(text) if text.len() < 2 => 5,
            Expr::Text(text) | Expr::Bytes(text) if self.familiar.contains(text) => {
                let text = text.as_str();
                let is_special =
                    text.starts_with('_') || TEXTS.contains(&text) && !GREETINGS.contains(&text);
                let is_everyday = WORDS.contains(&text) || GREETINGS.contains(&text);
                3 + text.len() / 8 + usize::from(is_special) - usize::from(is_everyday)
            }
            Expr::Text(text) | Expr::Bytes(text) if self.lifted.contains(text) => {
                6 + text.len() / 8
            }
            Expr::Text(text) | Expr::Bytes(text) => {
                8 + text.len() / 3 + 3 * self.strangeness_of(text) as usize
            }
            Expr::Null => 6,
            Expr::Form(..) => 4,
            Expr::Map(pairs) if pairs.len() > 1 => 6,
            _ if value.is_lambda() => 5,
            Expr::Code(code) if code.starts_with(char::is_lowercase) && !code.contains('.') => 7,
            Expr::List(items) if items.len() > 1 => {
                let repeats = items.iter().enumerate();
                let repeats = repeats.filter(|(at, it)| items[..*at].contains(it));
                9 - 2 * items.len().min(3) + 2 * repeats.count()
            }
            Expr::Call(callee, arguments) if is_ancient_date(callee, arguments) => 100,
            Expr::Call(..) if value.argument("file_name").is_some() => 8,
            Expr::Call(..) if value.argument("folder_name").is_some() => 10,
            // An object with a few things set shows more than an empty one. A flag must earn its place.
            Expr::Call(_, arguments) => {
                let is_flag = |it: &&Argument| matches!(it.value, Expr::Bool(_));
                let is_data =
                    |it: &&Argument| !is_flag(it) && (!it.keyword || it.value.number().is_some());
                let nameless_flags = arguments.iter().filter(is_flag).filter(|it| !it.keyword);
                let data = arguments.iter().filter(is_data);
                // Two equal numbers hide which of them a result came from.
                let twins = data
                    .clone()
                    .array_combinations()
                    .filter(|[a, b]| a.value == b.value);
                3 * twins.count() + 2 * nameless_flags.count() + 10
                    - 3 * data
                        .dedup_by(|a, b| a.label == b.label && !a.label.is_empty())
                        .count()
                        .min(3)
            }
            Expr::Code(code) if Kind::Float.admits(value) => 10 + code.len(),
            _ if value.size() == Some(0) => 11,
            _ if value.size() == Some(1) => 8,
            _ => 1,
        };
        let unusual = match value {
            Expr::Bytes(_) => 5,
            Expr::Call(_, arguments) => {
                let named = arguments.iter().filter(|it| it.keyword);
                named.map(|it| it.label.len() / 6).sum::<usize>() + self.surprise_within(value)
            }
            Expr::Map(_) => self.surprise_within(value),
            Expr::Code(code) => code.len() / 16 + code.matches("].").count(),
            _ => 0,
        };
        (own + unusual) as u32
            + value
                .children()
                .into_iter()
                .map(|child| self.weight(child))
                .sum::<u32>()
    }
}

/// Of a value's kind, for a parameter whose kind nobody wrote down.
fn unlikeliness(parameter: &Parameter, value: &Expr) -> u32 {
    let is_unknown = parameter.kind == Kind::Any;
    match value {
        _ if parameter.declared => 0,
        Expr::Text(_) if !parameter.kind.admits(value) => 26,
        _ if !parameter.kind.admits(value) => 16,
        Expr::Text(_) if parameter.is_plural() => 16,
        Expr::Int(_) | Expr::Float(_) if is_unknown && !is_general(&parameter.name) => 4,
        _ => 0,
    }
}

fn is_ancient_date(callee: &Expr, arguments: &[Argument]) -> bool {
    let is_date =
        matches!(callee, Expr::Code(name) if name.ends_with("date") || name.ends_with("datetime"));
    is_date
        && arguments
            .first()
            .is_some_and(|it| !is_plausible("year", &it.value))
}
