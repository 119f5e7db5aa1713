//! A call's options, whether they are optional parameters or the keys of an object of options.

use itertools::Itertools;

use crate::explore::parameters::Parameter;
use crate::explore::protocol::Passing;
use crate::explore::search::{Case, Invocation};
use crate::explore::{Callee, Expr, Kind};

/// A parameter, or one key of it.
#[derive(Debug, Clone, PartialEq, Eq, Hash)]
pub struct Slot {
    pub parameter: usize,
    pub key: Option<String>,
}

impl Slot {
    pub fn whole(parameter: usize) -> Self {
        Self {
            parameter,
            key: None,
        }
    }

    pub fn name<'a>(&'a self, callee: &'a Callee) -> &'a str {
        (self.key.as_ref()).unwrap_or(&callee.parameters[self.parameter].name)
    }

    pub fn get<'a>(&self, call: &'a Invocation) -> Option<&'a Expr> {
        match (&self.key, call.values[self.parameter].as_ref()?) {
            (None, value) => Some(value),
            (Some(key), Expr::Map(pairs)) => {
                (pairs.iter().find(|(it, _)| is_key(it, key))).map(|(_, value)| value)
            }
            _ => None,
        }
    }

    /// The case with this slot set, or left out.
    pub fn with(&self, case: &Case, value: Option<Expr>) -> Case {
        let mut case = case.clone();
        let whole = &mut case.call.values[self.parameter];
        *whole = match &self.key {
            None => value,
            Some(key) => {
                let mut pairs = match whole.take() {
                    Some(Expr::Map(pairs)) => pairs,
                    _ => Vec::new(),
                };
                pairs.retain(|(it, _)| !is_key(it, key));
                pairs.extend(value.map(|value| (Expr::text(key), value)));
                (!pairs.is_empty()).then_some(Expr::Map(pairs))
            }
        };
        case
    }
}

fn is_key(value: &Expr, key: &str) -> bool {
    matches!(value, Expr::Text(text) if text == key)
}

pub fn holds_options(parameter: &Parameter) -> bool {
    let name = parameter.name.to_lowercase();
    parameter.passing == Passing::Keywords
        || ["opts", "options", "config", "settings"]
            .iter()
            .any(|it| name.ends_with(it))
}

/// The options that a call sets.
pub fn given(callee: &Callee, call: &Invocation) -> Vec<(Slot, Expr)> {
    let mut options = Vec::new();
    for (at, (parameter, value)) in callee.parameters.iter().zip(&call.values).enumerate() {
        match value {
            Some(Expr::Map(pairs)) if holds_options(parameter) => {
                options.extend(pairs.iter().filter_map(|(key, value)| match key {
                    Expr::Text(key) => Some((keyed(at, key), value.clone())),
                    _ => None,
                }));
            }
            Some(value) if parameter.default.is_some() => {
                options.push((Slot::whole(at), value.clone()))
            }
            _ => {}
        }
    }
    options
}

fn keyed(parameter: usize, key: &str) -> Slot {
    Slot {
        parameter,
        key: Some(key.to_owned()),
    }
}

/// The values of options that a declaration lists, such as both of a flag.
pub fn listed(callee: &Callee) -> Vec<(Slot, Expr)> {
    let values = |kind: &Kind| {
        let each = kind.options().iter().flat_map(|it| match it {
            Kind::Bool => vec![Expr::Bool(true), Expr::Bool(false)],
            Kind::Exactly(value) if value.is_literal() => vec![value.clone()],
            _ => Vec::new(),
        });
        each.collect_vec()
    };
    let mut options = Vec::new();
    for (at, parameter) in callee.parameters.iter().enumerate() {
        let slots = match &parameter.kind {
            Kind::Record(fields) if holds_options(parameter) => {
                (fields.iter().map(|it| (keyed(at, &it.name), &it.kind))).collect()
            }
            kind if parameter.default.is_some() => vec![(Slot::whole(at), kind)],
            _ => Vec::new(),
        };
        for (slot, kind) in slots {
            let others = values(kind)
                .into_iter()
                .filter(|it| Some(it) != parameter.default.as_ref());
            options.extend(others.map(|value| (slot.clone(), value)));
        }
    }
    options
}
