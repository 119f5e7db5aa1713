//! Makes up values and cases, and varies those that led somewhere.

use fastrand::Rng;
use itertools::Itertools;

use super::case::{Case, Invocation};
use super::stock::{EDGE_INTS, FLOATS, INTS, Stock, TEXTS, WORDS};
use super::themes::{key_label, number_theme, text_theme};
use crate::explore::Subject;
use crate::explore::parameters::by_name;
use crate::explore::protocol::Passing;
use crate::explore::{Argument, Expr, Field, Kind};

const MAX_DEPTH: usize = 5;
const MAX_BEFORE: usize = 3;
/// The field of a stand-in that holds what it returns.
pub const ANSWER: &str = "return_value";

pub struct Inventor<'a> {
    pub subject: &'a Subject<'a>,
    pub stock: &'a Stock,
    /// What each parameter of each callee is believed to take.
    pub kinds: &'a [Vec<Kind>],
    /// The callees that were seen to change their receiver.
    pub mutators: &'a [usize],
    /// And the chains of calls that were.
    pub chains: &'a [Invocation],
    pub rng: &'a mut Rng,
    /// Whose constants to draw on.
    pub callee: usize,
}

impl Inventor<'_> {
    pub fn one_in(&mut self, odds: u32) -> bool {
        self.rng.u32(..odds) == 0
    }

    pub fn pick<T: Clone>(&mut self, items: &[T]) -> Option<T> {
        self.rng.choice(items).cloned()
    }

    /// The kinds to try where nothing is known, the likeliest first.
    pub fn trial_kinds(&self) -> Vec<Kind> {
        let pairs = Kind::list(Kind::Tuple(vec![Kind::Text, Kind::Int]));
        let plain = [
            Kind::Int,
            Kind::Text,
            Kind::list(Kind::Int),
            Kind::list(Kind::Text),
            Kind::Float,
            Kind::map(Kind::Text, Kind::Int),
            Kind::Callable(None),
            Kind::list(Kind::list(Kind::Int)),
            pairs,
        ];
        let own = self
            .subject
            .callees
            .iter()
            .filter_map(|it| it.entry.constructs.clone())
            .filter(|class| !class.ends_with("Error") && !class.ends_with("Exception"));
        let standard = ["date", "timedelta", "Date"].map(String::from);
        let classes = standard
            .into_iter()
            .chain(own)
            .filter(|class| self.stock.objects.contains_key(class))
            .map(Kind::Object);
        let classes = classes.collect_vec();
        plain
            .into_iter()
            .chain(classes.clone())
            .chain(classes.into_iter().take(3).map(Kind::list))
            .collect()
    }

    pub fn value(&mut self, kind: &Kind, name: &str, depth: usize) -> Option<Expr> {
        if depth > MAX_DEPTH {
            return None;
        }
        if depth == 0 && *kind != Kind::Any && self.one_in(4) {
            let passed = self
                .stock
                .passed
                .get(name)
                .and_then(|values| self.pick(values));
            if let Some(value) = passed.filter(|value| kind.admits(value)) {
                return Some(value);
            }
        }
        Some(match kind {
            Kind::Any => {
                let guess = match by_name(self.subject, name) {
                    Kind::Any => None,
                    guess => Some(guess)
                        .filter(|it| depth == 1 && !matches!(it, Kind::List(_) | Kind::Map(..))),
                };
                let kind = guess.or_else(|| self.pick(&[Kind::Int, Kind::Text]))?;
                self.value(&kind, name, depth + 1)?
            }
            Kind::Null => Expr::Null,
            Kind::Bool => Expr::Bool(self.rng.bool()),
            Kind::Int => match number_theme(name).filter(|_| !self.one_in(4)) {
                Some((usual, _)) => Expr::Int(self.pick(usual)?),
                None => Expr::Int(self.int(depth)),
            },
            Kind::Float if depth == 0 && self.stock.minds_infinity && self.one_in(5) => {
                Expr::code(self.pick(self.subject.dialect.non_finite)?)
            }
            Kind::Float => Expr::Float(self.float()),
            Kind::Text => Expr::Text(self.text(name, depth)),
            Kind::Bytes => Expr::Bytes(self.text(name, depth).replace(|c: char| !c.is_ascii(), "")),
            Kind::List(item) => Expr::List(self.items(item, name, depth)),
            Kind::Set(item) => Expr::Set(
                self.items(item, name, depth)
                    .into_iter()
                    .unique_by(|it| format!("{it:?}"))
                    .collect(),
            ),
            Kind::Tuple(kinds) => Expr::Tuple(
                kinds
                    .iter()
                    .map(|it| self.value(it, "", depth + 1))
                    .collect::<Option<_>>()?,
            ),
            Kind::Map(keys, values) => {
                let keys = Some(&**keys).filter(|it| **it != Kind::Any);
                let values = self.uniform(values);
                let keys = self.items(keys.unwrap_or(&Kind::Text), key_label(&values), depth);
                let keys = keys.into_iter().unique_by(|it| format!("{it:?}")).take(3);
                let pair = |key: Expr| {
                    let name = if let Expr::Text(name) = &key {
                        name
                    } else {
                        ""
                    };
                    let value = self.value(&values, name, depth + 1)?;
                    Some((key, value))
                };
                Expr::Map(keys.filter_map(pair).collect())
            }
            Kind::Record(fields) => {
                let share = self.rng.u32(1..=3);
                let mut pairs = Vec::new();
                for field in fields {
                    if !field.optional || self.one_in(share) {
                        let value = self.value(&field.kind, &field.name, depth + 1);
                        pairs.extend(value.map(|value| (Expr::text(&field.name), value)));
                    }
                }
                Expr::Map(pairs)
            }
            Kind::Callable(arity) => self.callable(*arity, name)?,
            Kind::Exactly(value) => value.clone(),
            Kind::Made(maker, fields) => self.made(maker, fields, name, depth)?,
            Kind::Object(class) => {
                let instances = self.stock.objects.get(class)?;
                // The earlier ones are the simpler.
                let among = self
                    .rng
                    .usize(..=instances.len())
                    .max(if self.one_in(3) { usize::MAX } else { 4 })
                    .min(instances.len());
                self.pick(&instances[..among])?
            }
            Kind::Union(options) => {
                let mut options = options.iter().collect_vec();
                self.rng.shuffle(&mut options);
                options
                    .into_iter()
                    .find_map(|option| self.value(option, name, depth))?
            }
        })
    }

    fn made(&mut self, maker: &str, fields: &[Field], name: &str, depth: usize) -> Option<Expr> {
        let mut arguments = Vec::new();
        for field in fields {
            if field.optional && self.one_in(3) {
                continue;
            }
            arguments.push(match field.name.as_str() {
                "_" => Argument::new("", self.value(&field.kind, name, depth)?),
                label => {
                    // A method's name says what it answers.
                    let value = match label {
                        ANSWER => self.value(&field.kind, name, 1),
                        _ => self.value(&field.kind, label, depth + 1),
                    };
                    Argument {
                        keyword: true,
                        ..Argument::new(label, value.unwrap_or(Expr::Null))
                    }
                }
            });
        }
        Some(Expr::Call(Box::new(Expr::code(maker)), arguments))
    }

    /// The items of one collection are all of one kind.
    fn uniform(&mut self, kind: &Kind) -> Kind {
        match kind {
            Kind::Any if self.one_in(3) => Kind::Text,
            Kind::Any => Kind::Int,
            Kind::Union(options) if !self.one_in(3) => self.pick(options).unwrap_or(Kind::Int),
            known => known.clone(),
        }
    }

    fn items(&mut self, kind: &Kind, name: &str, depth: usize) -> Vec<Expr> {
        let kind = self.uniform(kind);
        let sizes: &[usize] = if depth == 0 {
            &[0, 1, 2, 2, 3, 3, 3, 4, 5, 6]
        } else {
            &[0, 1, 2, 2, 2, 3]
        };
        let size = self.pick(sizes).unwrap_or_default();
        (0..size)
            .filter_map(|_| self.value(&kind, name, depth + 1))
            .collect()
    }

    pub fn constant(&mut self, wanted: fn(&Expr) -> bool) -> Option<Expr> {
        let constants = self.stock.constants[self.callee]
            .iter()
            .filter(|it| wanted(it));
        self.pick(&constants.collect_vec()).cloned()
    }

    pub fn int(&mut self, depth: usize) -> i64 {
        let near = self
            .one_in(4)
            .then(|| self.constant(|it| matches!(it, Expr::Int(_))))
            .flatten();
        match near {
            Some(Expr::Int(constant)) => constant.saturating_add(self.rng.i64(-1..=1)),
            _ if depth > 0 && !self.one_in(4) => self.rng.i64(1..10),
            _ => {
                let pool = if self.one_in(3) { EDGE_INTS } else { INTS };
                self.pick(pool).unwrap_or_default()
            }
        }
    }

    pub fn float(&mut self) -> f64 {
        let constant = self
            .one_in(4)
            .then(|| self.constant(|it| it.number().is_some()))
            .flatten();
        constant
            .and_then(|it| it.number())
            .or_else(|| self.pick(FLOATS))
            .unwrap_or_default()
    }

    pub fn text(&mut self, name: &str, depth: usize) -> String {
        let function = &self.subject.callees[self.callee].entry.function;
        let pool = match (text_theme(name), text_theme(function)) {
            (Some(texts), _) if !self.one_in(4) => texts,
            (_, Some(texts)) if depth == 0 && self.rng.bool() => texts,
            _ if depth > 0 && !self.one_in(4) => WORDS,
            _ => TEXTS,
        };
        match self
            .one_in(3)
            .then(|| self.constant(|it| matches!(it, Expr::Text(_))))
            .flatten()
        {
            Some(Expr::Text(constant)) => constant,
            _ => self.pick(pool).unwrap_or_default().to_owned(),
        }
    }

    fn callable(&mut self, arity: Option<usize>, name: &str) -> Option<Expr> {
        let callables = &self.subject.dialect.callables;
        let listens = [
            "cb", "callback", "handler", "listener", "visit", "hook", "on_", "action",
        ]
        .iter()
        .any(|it| name.contains(it));
        let typed = (self.subject.dialect.checks_types)(&self.subject.module.path);
        if listens && !typed && self.rng.bool() {
            return Some(Expr::code(callables.recorder));
        }
        let asks = ["pred", "test", "cond", "filter", "check"]
            .iter()
            .any(|it| name.contains(it));
        let arity = arity.or_else(|| self.pick(&[0, 1, 1, 1, 1, 2]))?.min(2);
        let tests = asks || (arity == 1 && self.one_in(4));
        self.pick(if tests {
            callables.predicates
        } else {
            callables.by_arity[arity]
        })
        .map(Expr::code)
    }

    /// With `trial`, undeclared parameters get kinds other than the believed ones.
    pub fn invocation(&mut self, callee: usize, trial: bool) -> Option<Invocation> {
        let parameters = &self.subject.callees[callee].parameters;
        let trials = if trial {
            self.trial_kinds()
        } else {
            Vec::new()
        };
        let shared = self.pick(&trials).filter(|_| self.rng.bool());
        let options = parameters.iter().filter(|it| it.is_optional()).count() as u32;
        let odds = if self.one_in(4) { 2 } else { options + 1 };
        let mut values = Vec::new();
        for (parameter, believed) in parameters.iter().zip(&self.kinds[callee]) {
            if parameter.is_optional() && parameter.passing != Passing::Rest && !self.one_in(odds) {
                values.push(None);
                continue;
            }
            let open = believed.is_vague() || (!parameter.declared && self.one_in(3));
            let tried = shared
                .clone()
                .or_else(|| self.pick(&trials))
                .filter(|_| open);
            let kind = match (tried, parameter.passing, believed) {
                (Some(kind), Passing::Rest, _) => Kind::list(kind),
                (Some(kind), _, Kind::Any) | (Some(kind @ Kind::List(_)), _, Kind::List(_)) => kind,
                (Some(kind), passing, _) if !parameter.declared && passing != Passing::Keywords => {
                    kind
                }
                _ => believed.clone(),
            };
            let value = self.value(
                &kind,
                &parameter.name,
                usize::from(parameter.passing == Passing::Rest),
            );
            if value.is_none() && !parameter.is_optional() {
                return None;
            }
            values.push(value.filter(|value| Some(value) != parameter.default.as_ref()));
        }
        let mut call = Invocation::new(callee, values);
        if self.rng.bool() {
            call.suit_function_to_rest(self.subject);
        }
        Some(call)
    }

    /// A case of a written call, with values made up for what it lacks.
    pub fn completed(&mut self, seed: &Invocation) -> Option<Case> {
        let mut call = seed.clone();
        let parameters = self.subject.callees[seed.callee]
            .parameters
            .iter()
            .zip(&self.kinds[seed.callee]);
        for ((parameter, kind), value) in parameters.zip(&mut call.values) {
            if value.is_none() && !parameter.is_optional() {
                *value = Some(self.value(kind, &parameter.name, 0)?);
            }
        }
        self.case(call)
    }

    /// A case around `call`, with a receiver if it needs one.
    pub fn case(&mut self, call: Invocation) -> Option<Case> {
        let mut case = Case {
            variables: Vec::new(),
            receiver: None,
            before: Vec::new(),
            call,
        };
        if let Some(class) = &self.subject.callees[case.call.callee].entry.receiver {
            case.receiver = Some(self.value(&Kind::Object(class.clone()), "", 1)?);
            if self.one_in(4) {
                self.reconfigure(&mut case);
            }
            while self.rng.bool() && self.prepare(&mut case).is_some() {}
        }
        Some(case)
    }

    /// Adds a call that changes the receiver. Often the two calls share a value, such as a key.
    pub fn prepare(&mut self, case: &mut Case) -> Option<()> {
        let callees = &self.subject.callees;
        let class = &callees[case.call.callee].entry.receiver;
        let mutators = self
            .mutators
            .iter()
            .filter(|it| callees[**it].entry.receiver == *class)
            .collect_vec();
        let chains = self.chains.iter();
        let chains = chains.filter(|it| callees[it.callee].entry.receiver == *class);
        let chain = self.pick(&chains.collect_vec());
        if let Some(chain) = chain.filter(|_| case.before.len() < MAX_BEFORE && self.rng.bool()) {
            case.before.push(chain.clone());
            return Some(());
        }
        let mutator = *self
            .pick(&mutators)
            .filter(|_| case.before.len() < MAX_BEFORE)?;
        let mut step = self.invocation(mutator, false)?;
        let earlier = case
            .invocations()
            .flat_map(|it| it.values.iter().flatten())
            .cloned()
            .collect_vec();
        for (value, kind) in step.values.iter_mut().zip(&self.kinds[mutator]) {
            if let Some(shared) = earlier
                .iter()
                .find(|it| kind.admits(it))
                .filter(|_| self.rng.bool())
            {
                *value = Some(shared.clone());
            }
        }
        case.before.push(step);
        Some(())
    }
}
