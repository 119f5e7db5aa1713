//! Makes a new case by changing one that ran.

use itertools::Itertools;

use super::case::Case;
use super::invent::Inventor;
use super::seeds;
use super::steer::rewrites;
use super::themes::key_label;
use crate::explore::protocol::Passing;
use crate::explore::{Argument, Expr, ITERATOR, Kind, Role};

impl Inventor<'_> {
    /// The case with one argument of a kind that it is not meant to have, to meet any guard.
    pub fn misuse(&mut self, parent: &Case) -> Option<Case> {
        let mut case = parent.clone();
        let at = self.rng.choice(0..case.call.values.len())?;
        if let Some(list @ Expr::List(_)) = &mut case.call.values[at]
            && self.stock.objects.contains_key("Iterator")
            && self.subject.callees[case.call.callee].parameters[at].passing != Passing::Rest
            && self.rng.bool()
        {
            *list = list.clone().within(ITERATOR);
            return Some(case);
        }
        let mut kinds = vec![Kind::Null, Kind::Null, Kind::Text, Kind::Float, Kind::Bytes];
        kinds.extend(
            self.trial_kinds()
                .into_iter()
                .filter(|it| !matches!(it, Kind::Callable(_))),
        );
        let kind = self
            .pick(&kinds)
            .filter(|it| *it != Kind::Bytes || !self.subject.dialect.spelling.loose_types)?;
        let value = self.value(&kind, "", 0)?;
        case.call.values[at] = match self.subject.callees[case.call.callee].parameters[at].passing {
            Passing::Keywords => return None,
            Passing::Rest => Some(Expr::List(vec![value])),
            _ => Some(value),
        };
        Some(case)
    }

    pub fn cross(&mut self, parent: &Case, other: &Case) -> Option<Case> {
        self.pick(&crossings(parent, other))
            .or_else(|| self.vary(parent))
    }

    pub fn vary(&mut self, parent: &Case) -> Option<Case> {
        let mut case = parent.clone();
        let callee = case.call.callee;
        let parameters = &self.subject.callees[callee].parameters;
        match self.rng.u32(..10) {
            0 if case.receiver.is_some() => self.prepare(&mut case)?,
            1 | 6 if self.reconfigure(&mut case).is_some() => {}
            1 if self.regraft(&mut case).is_some() => {}
            1 | 2 if case.receiver.is_some() => {
                case.receiver = self.case(case.call.clone())?.receiver
            }
            3 | 7 if self.link(&mut case).is_some() => {}
            3..=5 if !parameters.is_empty() => {
                let at = self.rng.usize(..parameters.len());
                let kind = &self.kinds[callee][at];
                // Equal arguments are a boundary of their own.
                let twin = self
                    .pick(&case.operands().collect_vec())
                    .filter(|it| !it.any(&|part| self.subject.is_ready_made(part)))
                    .filter(|it| kind.admits(it) && self.one_in(5));
                let value = twin
                    .cloned()
                    .or_else(|| self.member(&case, kind))
                    .or_else(|| self.value(kind, &parameters[at].name, 0))?;
                case.call.values[at] =
                    Some(value).filter(|it| Some(it) != parameters[at].default.as_ref());
            }
            _ => {
                let mut values = case.values_mut().collect_vec();
                let at = self.rng.choice(0..values.len())?;
                self.nudge(values[at])?;
            }
        }
        Some(case)
    }

    /// `case` with its one step taken again, with other values. One item shows no order and no choice.
    pub fn with_second_item(&mut self, case: &Case) -> Option<Case> {
        let last = case.before.iter().exactly_one().ok()?;
        let mut case = case.clone();
        match last.chain {
            Some(_) => self.prepare(&mut case)?,
            None => case.before.push(self.invocation(last.callee, false)?),
        }
        Some(case)
    }

    /// `case` with each number negated, and with each not finite if the module has code for that.
    pub fn with_edges(&self, case: &Case) -> Vec<Case> {
        let non_finite = self.subject.dialect.non_finite.iter();
        let non_finite = non_finite.filter(|_| self.stock.minds_infinity);
        let edges = |(at, value): (usize, &Option<Expr>)| {
            let negated = match value.as_ref()? {
                Expr::Int(number) => Expr::Int(number.checked_neg()?),
                Expr::Float(number) => Expr::Float(-number),
                _ => return None,
            };
            let edges = non_finite.clone().copied().map(Expr::code).chain([negated]);
            Some(edges.map(move |edge| {
                let mut case = case.clone();
                case.call.values[at] = Some(edge);
                case
            }))
        };
        let values = case.call.values.iter().enumerate();
        values.filter_map(edges).flatten().collect()
    }

    /// Makes a text of the case a key of one of its maps, since a lookup does little until it finds something.
    fn link(&mut self, case: &mut Case) -> Option<()> {
        let arguments = case.arguments(self.subject).into_iter().map(|it| it.value);
        let texts = arguments.filter(|it| matches!(it, Expr::Text(_)));
        let key = self.pick(&texts.collect_vec())?;
        let linked = rewrites(case, &mut |part| match part {
            Expr::Map(_) => self.insertions(part, &key),
            _ => Vec::new(),
        });
        *case = self.pick(&linked)?;
        Some(())
    }

    /// Sets one argument of the receiver's constructor: if it can, one that the method mentions.
    pub fn reconfigure(&mut self, case: &mut Case) -> Option<()> {
        let subject = self.subject;
        let receiver = case.receiver.as_mut()?;
        let maker = (subject.callees.iter())
            .position(|it| Some(it.entry.callee.as_str()) == receiver.callee())?;
        let parameters = &subject.callees[maker].parameters;
        let body = subject.body(subject.callees[case.call.callee].function?);
        let is_named =
            |at: &usize| !matches!(parameters[*at].passing, Passing::Rest | Passing::Keywords);
        let mut places = (0..parameters.len()).filter(is_named).collect_vec();
        if places.iter().any(|at| body.contains(&parameters[*at].name)) && !self.one_in(4) {
            places.retain(|at| body.contains(&parameters[*at].name));
        }
        let at = self.pick(&places)?;
        let Expr::Call(_, arguments) = receiver else {
            return None;
        };
        let mut call = seeds::bind(subject, maker, arguments.clone())?;
        call.values[at] = Some(self.value(&self.kinds[maker][at], &parameters[at].name, 0)?);
        *arguments = call.without_defaults(subject).arguments(subject);
        Some(())
    }

    /// `case` with the variable that it was stopped for: unset, and with some values.
    pub fn with_variable(&mut self, case: &Case, name: &str, offers: &[String]) -> Vec<Case> {
        let is_input = (self.subject.dialect.scenery.role)(name) == Role::Input;
        let label = self.subject.dialect.scenery.label_of(name);
        let texts = (0..4).map(|_| self.text(label, 0)).collect_vec();
        let values = texts.into_iter().chain(["1".to_owned()]);
        let values = values.map(|it| Some(Expr::Text(it)));
        let with = |value| {
            let mut case = case.clone();
            case.variables.retain(|(it, _)| it != name);
            case.variables.push((name.to_owned(), value));
            case
        };
        if !offers.is_empty() {
            let offers = offers.iter().map(|it| self.offered(it)).collect_vec();
            // A file that the case itself names is none that the code looks for.
            let files = offers.iter().filter_map(|it| it.argument("file_name"));
            let is_own = |file: &Expr| case.call.values.iter().flatten().any(|it| it == file);
            let is_asked_for = !files.into_iter().any(is_own);
            let offers = offers.into_iter().filter(|_| is_asked_for);
            return offers.map(Some).map(with).collect();
        }
        let unset = (!is_input).then_some(None);
        unset.into_iter().chain(values).map(with).collect()
    }

    /// What a variable held before stays as it was written, so that no search or shrinking changes it.
    fn offered(&self, source: &str) -> Expr {
        let value = self.subject.read(source);
        let has_place = |it: &Expr| self.subject.dialect.scenery.holds_place(it);
        let is_plain = matches!(value, Expr::Bool(_) | Expr::Null) || value.size() == Some(0);
        match value {
            Expr::List(items) if items.iter().any(has_place) => {
                let mut places = Vec::new();
                let mut slot = |it: &Expr| {
                    places.push(Argument::new("", it.clone()));
                    format!("{{{}}}", places.len() - 1)
                };
                let mut words = items.iter().map(|it| match has_place(it) {
                    true => slot(it),
                    false => self.subject.source(it),
                });
                let form = format!("[{}]", words.join(", "));
                Expr::Form(form, places)
            }
            _ if is_plain || has_place(&value) => value,
            _ => Expr::code(self.subject.source(&value)),
        }
    }

    /// Starts the receiver's chain of calls from an object that is made another way, as by a factory.
    fn regraft(&mut self, case: &mut Case) -> Option<()> {
        let class = self.subject.callees[case.call.callee]
            .entry
            .receiver
            .as_ref()?;
        let instances = self.stock.objects.get(class)?;
        let is_instance = |part: &Expr| instances.contains(part);
        let is_derived = |value: &Expr| value.children().iter().any(|it| it.any(&is_instance));
        let mut root = case.receiver.as_mut()?;
        while is_derived(root) {
            root = root
                .children_mut()
                .into_iter()
                .find(|it| it.any(&is_instance))?;
        }
        let maker = |value: &Expr| {
            self.subject
                .source(value)
                .split('(')
                .next()
                .map(String::from)
        };
        let others = instances
            .iter()
            .filter(|it| !is_derived(it) && maker(it) != maker(root));
        *root = self.pick(&others.collect_vec())?.clone();
        Some(())
    }

    /// Now and then, an item or key of another argument: lookups and removals do little without one.
    fn member(&mut self, case: &Case, kind: &Kind) -> Option<Expr> {
        let members = case.operands().flat_map(|value| match value {
            Expr::Call(..) if matches!(kind.options(), [Kind::Object(_), ..]) => {
                let inner = value.parts().into_iter().skip(1);
                inner.filter(|it| it.callee().is_some()).collect_vec()
            }
            Expr::Map(pairs) => pairs.iter().map(|(key, _)| key).collect_vec(),
            other => other.items().unwrap_or_default().iter().collect(),
        });
        let member = self
            .pick(&members.collect_vec())
            .filter(|_| self.one_in(3))?;
        [member.clone(), Expr::List(vec![member.clone()])]
            .into_iter()
            .find(|it| kind.admits(it))
    }

    /// Changes one part of a value, within its kind.
    fn nudge(&mut self, value: &mut Expr) -> Option<()> {
        let descend = value.size().is_none() || self.rng.bool();
        match value {
            _ if self.subject.is_ready_made(value) => return None,
            Expr::Bool(flag) => *flag = !*flag,
            Expr::Int(number) => {
                let other = self.int(0);
                let near = [
                    number.checked_add(1)?,
                    number.checked_sub(1)?,
                    -*number,
                    number.checked_mul(10)?,
                    other,
                    other,
                ];
                *number = self.pick(&near)?;
            }
            Expr::Float(number) => {
                let other = self.float();
                *number = self.pick(&[
                    -*number,
                    tidy(*number * 10.0),
                    tidy(*number / 10.0),
                    number.round(),
                    other,
                ])?;
            }
            Expr::Text(text) => *text = self.reword(text)?,
            Expr::List(items) if !descend && !items.is_empty() => {
                let (from, to) = (self.rng.usize(..items.len()), self.rng.usize(..items.len()));
                match self.rng.u32(..3) {
                    0 => items.swap(from, to),
                    1 => items.insert(to, items[from].clone()),
                    _ => items.push(self.value(&Kind::of(&items[from]), "", 1)?),
                }
            }
            Expr::Map(pairs) if !descend && !pairs.is_empty() => {
                let (key, item) = pairs.remove(self.rng.usize(..pairs.len()));
                if self.rng.bool() {
                    let label = key_label(&Kind::of(&item));
                    pairs.push((self.value(&Kind::of(&key), label, 1)?, item));
                }
            }
            Expr::Map(pairs) => self.nudge(&mut self.rng.clone().choice(pairs.iter_mut())?.1)?,
            other => {
                let mut parts = other
                    .children_mut()
                    .into_iter()
                    .filter(|it| !matches!(it, Expr::Code(_)))
                    .collect_vec();
                let at = self.rng.choice(0..parts.len())?;
                self.nudge(parts[at])?;
            }
        }
        Some(())
    }

    fn reword(&mut self, text: &str) -> Option<String> {
        let piece = match self.constant(|it| matches!(it, Expr::Text(_))) {
            Some(Expr::Text(constant)) if !self.one_in(3) => constant,
            _ => self.text("", 1),
        };
        let edges = text
            .char_indices()
            .filter(|(_, c)| !c.is_alphanumeric())
            .flat_map(|(at, c)| [at, at + c.len_utf8()]);
        let (head, tail) = text.split_at(self.pick(&edges.chain([0, text.len()]).collect_vec())?);
        let word_end = tail
            .find(|c: char| !c.is_alphanumeric())
            .unwrap_or(tail.len());
        Some(match self.rng.u32(..9) {
            0 => text.to_uppercase(),
            1 => piece,
            2 => format!("{text}{piece}{text}"),
            3 => format!("{text} {piece}"),
            4 => format!("{head}{piece}{}", &tail[word_end..]),
            5 => format!("{head}{}{}", self.int(1), &tail[word_end..]),
            _ => format!("{head}{piece}{tail}"),
        })
    }
}

/// `parent` with each value of `other` in turn, as where one has the right object and one the right argument.
pub fn crossings(parent: &Case, other: &Case) -> Vec<Case> {
    let crossed = (0..=parent.call.values.len()).map(|at| {
        let mut case = parent.clone();
        match case.call.values.get_mut(at) {
            Some(value) => *value = other.call.values[at].clone(),
            None => case.call = other.call.clone(),
        }
        case
    });
    crossed.filter(|it| it != parent && it != other).collect()
}

/// Without the noise that arithmetic leaves in the last digits.
pub fn tidy(number: f64) -> f64 {
    format!("{number:.9e}")
        .parse()
        .ok()
        .filter(|it: &f64| it.is_finite())
        .unwrap_or_default()
}
