//! One input to try: an object, calls that prepare it, and the call under test.

use itertools::Itertools;

use super::sharing::replace;
use super::themes::labels_of_children;
use crate::explore::Subject;
use crate::explore::protocol::{Passing, Probe};
use crate::explore::{Argument, ENTER, Expr, Step};

#[derive(Debug, Clone, PartialEq)]
pub struct Case {
    /// Those of the environment, each with its value, or `None` if it is unset.
    pub variables: Vec<(String, Option<Expr>)>,
    pub receiver: Option<Expr>,
    pub before: Vec<Invocation>,
    pub call: Invocation,
}

#[derive(Debug, Clone, PartialEq)]
pub struct Invocation {
    /// An index into `Subject::callees`.
    pub callee: usize,
    /// One for each parameter; `None` leaves it out.
    pub values: Vec<Option<Expr>>,
    /// Further calls on its result, which `START` stands for, as a builder needs them.
    pub chain: Option<Expr>,
}

pub const START: &str = "start of the chain";

impl Invocation {
    pub fn new(callee: usize, values: Vec<Option<Expr>>) -> Self {
        Self {
            callee,
            values,
            chain: None,
        }
    }

    pub fn without_defaults(mut self, subject: &Subject) -> Self {
        let parameters = &subject.callees[self.callee].parameters;
        for (parameter, value) in parameters.iter().zip(&mut self.values) {
            value.take_if(|it| parameter.default.as_ref() == Some(it));
        }
        self
    }

    /// A function that comes just before the further arguments is mostly called with them.
    pub(super) fn suit_function_to_rest(&mut self, subject: &Subject) {
        let mut parameters = subject.callees[self.callee].parameters.iter();
        let Some(rest @ 1..) = parameters.position(|it| it.passing == Passing::Rest) else {
            return;
        };
        let count = self.values[rest].as_ref().and_then(Expr::size);
        let by_arity = &subject.dialect.callables.by_arity;
        if let Some(Expr::Code(function)) = &mut self.values[rest - 1]
            && let Some(suited) = by_arity.get(count.unwrap_or_default())
            && by_arity
                .iter()
                .any(|it| it != suited && it.contains(&function.as_str()))
        {
            *function = suited[0].to_owned();
        }
    }

    pub(super) fn arguments(&self, subject: &Subject) -> Vec<Argument> {
        let parameters = &subject.callees[self.callee].parameters;
        let given = |at: usize| {
            self.values[at].as_ref().is_some_and(|value| {
                parameters[at].passing != Passing::Rest || value.size() != Some(0)
            })
        };
        let needs_position = |at: usize| {
            given(at) && matches!(parameters[at].passing, Passing::Position | Passing::Rest)
        };
        let last_positional = (0..parameters.len()).rfind(|at| needs_position(*at));
        let mut arguments = Vec::new();
        for (at, (parameter, value)) in parameters.iter().zip(&self.values).enumerate() {
            let positional = last_positional.is_some_and(|last| at <= last);
            let named = |name: &str, keyword, value: &Expr| Argument {
                keyword,
                ..Argument::new(name, value.clone())
            };
            match (parameter.passing, value) {
                (Passing::Rest, Some(values)) => {
                    let values = values.items().unwrap_or_default();
                    arguments.extend(
                        values
                            .iter()
                            .map(|value| named(&parameter.name, false, value)),
                    );
                }
                (Passing::Keywords, Some(Expr::Map(pairs))) => {
                    arguments.extend(pairs.iter().filter_map(|(key, value)| match key {
                        Expr::Text(key) => Some(named(key, true, value)),
                        _ => None,
                    }));
                }
                (Passing::Rest | Passing::Keywords, _) => {}
                (passing, Some(value)) => {
                    let option = parameter.is_optional() && !positional;
                    arguments.push(named(
                        &parameter.name,
                        passing == Passing::Keyword || option,
                        value,
                    ));
                }
                (_, None) if positional => {
                    let default = parameter.default.clone().filter(Expr::is_literal);
                    let omitted = Expr::code(subject.dialect.spelling.omitted);
                    arguments.push(named(&parameter.name, false, &default.unwrap_or(omitted)));
                }
                (_, None) => {}
            }
        }
        arguments
    }

    pub fn expr(&self, subject: &Subject, receiver: Option<&Expr>) -> Expr {
        let entry = &subject.callees[self.callee].entry;
        let class = entry.receiver.as_deref().unwrap_or_default();
        let receiver = receiver.map(|it| Argument::new(subject.variable(class), it.clone()));
        let arguments = self.arguments(subject);
        let call = match (&entry.form, receiver) {
            (Some(form), receiver) => Expr::Form(
                form.clone(),
                receiver.into_iter().chain(arguments).collect(),
            ),
            (None, Some(it)) => Expr::Call(
                Box::new(Expr::Form(entry.callee.clone(), vec![it])),
                arguments,
            ),
            (None, None) => Expr::Call(Box::new(Expr::code(&entry.callee)), arguments),
        };
        let Some(mut chain) = self.chain.clone() else {
            return call;
        };
        replace(&mut chain, &Expr::code(START), &call);
        chain
    }
}

impl Case {
    pub fn invocations(&self) -> impl Iterator<Item = &Invocation> {
        self.before.iter().chain([&self.call])
    }

    /// Nothing prepares the call.
    pub fn is_alone(&self) -> bool {
        self.before.is_empty() && self.variables.is_empty()
    }

    /// The receiver and every argument.
    pub fn operands(&self) -> impl Iterator<Item = &Expr> {
        let arguments = self.invocations().flat_map(|it| it.values.iter().flatten());
        self.receiver.iter().chain(arguments)
    }

    /// Whether `holds` for any part of what it passes, given the name that the part goes by.
    pub fn has_named_part(&self, subject: &Subject, holds: &dyn Fn(&str, &Expr) -> bool) -> bool {
        fn within(name: &str, value: &Expr, holds: &dyn Fn(&str, &Expr) -> bool) -> bool {
            let mut children = (value.children().into_iter()).zip(labels_of_children(value, name));
            holds(name, value) || children.any(|(child, name)| within(name, child, holds))
        }
        let arguments = self.invocations().flat_map(|it| it.arguments(subject));
        let receiver = self.receiver.iter().map(|it| Argument::new("", it.clone()));
        (arguments.chain(receiver)).any(|it| within(&it.label, &it.value, holds))
    }

    /// Its operands, and the values of its variables.
    pub fn values(&self) -> impl Iterator<Item = &Expr> {
        self.operands()
            .chain(self.variables.iter().flat_map(|(_, value)| value))
    }

    /// What is passed, with its name: to the callees, and to the calls inside their arguments.
    pub(super) fn arguments(&self, subject: &Subject) -> Vec<Argument> {
        let inner = self.values().flat_map(Expr::parts).flat_map(|it| match it {
            Expr::Call(_, arguments) => arguments.clone(),
            _ => Vec::new(),
        });
        let outer = self.invocations().flat_map(|it| it.arguments(subject));
        outer.chain(inner).collect()
    }

    pub fn values_mut(&mut self) -> impl Iterator<Item = &mut Expr> {
        let invocations = self.before.iter_mut().chain([&mut self.call]);
        self.receiver
            .iter_mut()
            .chain(invocations.flat_map(|it| it.values.iter_mut().flatten()))
            .chain(self.variables.iter_mut().flat_map(|(_, value)| value))
    }

    /// The statements that lead up to the call, and the call. The receiver and the arguments that
    /// could change get a variable where `named` says so, and are written in place otherwise.
    pub fn unfold(&self, subject: &Subject, named: &dyn Fn(&str) -> bool) -> (Vec<Step>, Expr) {
        let (mut scene, bare) = self.scene(subject);
        let call = bare.unfold_into(&mut scene, subject, named);
        (scene, call)
    }

    /// The statements that prepare its files, variables and shared objects, and the case that is left.
    fn scene(&self, subject: &Subject) -> (Vec<Step>, Case) {
        let mut bare = self.clone();
        let mut steps = (subject.dialect.scenery.set)(subject, &mut bare);
        steps.extend(bare.share(subject));
        (steps, bare)
    }

    fn unfold_into(
        self,
        steps: &mut Vec<Step>,
        subject: &Subject,
        named: &dyn Fn(&str) -> bool,
    ) -> Expr {
        let callee = &subject.callees[self.call.callee];
        let recorder = Expr::code(subject.dialect.callables.recorder);
        if self
            .values()
            .any(|value| value.any(&|part| *part == recorder))
        {
            steps.push(Step::Bind("calls".to_owned(), Expr::List(Vec::new())));
        }
        let mut receiver = self.receiver.clone();
        let name = subject.variable(callee.entry.receiver.as_deref().unwrap_or_default());
        let bind = |steps: &mut Vec<Step>, label: &str, value: &mut Expr| {
            // `register` says more than `my_object`.
            let class = value
                .callee()
                .filter(|it| it.starts_with(char::is_uppercase));
            let variable = subject.variable_or(label, &subject.variable(class.unwrap_or(label)));
            if variable != name && named(&variable) && !steps.iter().any(|it| it.binds(&variable)) {
                let value = std::mem::replace(value, Expr::code(&variable));
                steps.push(Step::Bind(variable, value));
            }
        };
        if let Some(Expr::Call(_, arguments)) = &mut receiver {
            for it in arguments {
                if subject.dialect.scenery.is_stand_in(&it.value) && !it.label.is_empty() {
                    bind(steps, &it.label, &mut it.value);
                }
            }
        }
        let assigns = callee.entry.assigns();
        if let Some(value) = receiver
            .as_mut()
            .filter(|it| **it != Expr::code(&name))
            .filter(|_| named(&name) || assigns || !self.before.is_empty())
        {
            steps.push(Step::Bind(
                name.clone(),
                std::mem::replace(value, Expr::code(&name)),
            ));
        }
        steps.extend(
            self.before
                .iter()
                .map(|it| Step::Do(it.expr(subject, receiver.as_ref()))),
        );
        let mut call = self.call;
        for (parameter, value) in callee.parameters.iter().zip(&mut call.values) {
            match (parameter.passing, value) {
                (Passing::Rest, Some(Expr::List(items))) => {
                    let first = items.first_mut().filter(|it| it.callee().is_some());
                    first
                        .into_iter()
                        .for_each(|it| bind(steps, parameter.name.trim_end_matches('s'), it));
                }
                (Passing::Rest | Passing::Keywords, _) => {}
                (_, Some(it @ (Expr::List(_) | Expr::Map(_) | Expr::Set(_) | Expr::Call(..)))) => {
                    bind(steps, &parameter.name, it);
                }
                _ => {}
            }
        }
        let call = call.expr(subject, receiver.as_ref());
        call.within(if callee.entry.enters { ENTER } else { "" })
    }

    pub fn probe(&self, subject: &Subject, frozen: bool) -> Probe {
        let scenery = &subject.dialect.scenery;
        let (mut steps, bare) = self.scene(subject);
        let scene = steps.len();
        let call = bare.unfold_into(&mut steps, subject, &|_| true);
        let variables = steps.iter().filter_map(|step| match step {
            Step::Bind(name, _) => Some(name.clone()),
            _ => None,
        });
        let has_files = scene > 0 && !scenery.places_in(self).is_empty();
        let watch = variables.chain(has_files.then(|| scenery.folder.to_owned()));
        // Building the objects is their constructors' behaviour, and not this callee's. A method that
        // gives an object may show what it did only through the next one.
        let is_built = |step: &&Step| match step {
            Step::Bind(_, value @ Expr::Call(method, _))
                if Some(value) == self.receiver.as_ref() =>
            {
                !matches!(**method, Expr::Form(..))
            }
            other => matches!(other, Step::Bind(..)),
        };
        let (built, traced): (Vec<_>, Vec<_>) = steps[scene..].iter().partition(is_built);
        let setup = steps[..scene].iter().chain(built).collect();
        let sources = |steps: Vec<&Step>| {
            steps
                .iter()
                .map(|it| it.source(&subject.dialect.spelling))
                .collect_vec()
        };
        Probe {
            setup: sources(setup),
            steps: sources(traced),
            call: subject.source(&call),
            watch: watch.collect(),
            frozen,
        }
    }
}
