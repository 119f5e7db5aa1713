//! One input to try: an object, calls that prepare it, and the call under test.

use itertools::Itertools;

use crate::explore::Subject;
use crate::explore::protocol::{Passing, Probe};
use crate::explore::{Argument, Expr, Step};

#[derive(Debug, Clone, PartialEq)]
pub struct Case {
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
}

impl Invocation {
    fn arguments(&self, subject: &Subject) -> Vec<Argument> {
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
        match (&entry.form, receiver) {
            (Some(form), receiver) => Expr::Form(
                form.clone(),
                receiver.into_iter().chain(arguments).collect(),
            ),
            (None, Some(it)) => Expr::Call(
                Box::new(Expr::Form(entry.callee.clone(), vec![it])),
                arguments,
            ),
            (None, None) => Expr::Call(Box::new(Expr::code(&entry.callee)), arguments),
        }
    }
}

impl Case {
    pub fn invocations(&self) -> impl Iterator<Item = &Invocation> {
        self.before.iter().chain([&self.call])
    }

    /// The receiver and every argument.
    pub fn values(&self) -> impl Iterator<Item = &Expr> {
        self.receiver
            .iter()
            .chain(self.invocations().flat_map(|it| it.values.iter().flatten()))
    }

    pub fn values_mut(&mut self) -> impl Iterator<Item = &mut Expr> {
        let invocations = self.before.iter_mut().chain([&mut self.call]);
        self.receiver
            .iter_mut()
            .chain(invocations.flat_map(|it| it.values.iter_mut().flatten()))
    }

    /// The statements that lead up to the call, and the call. The receiver and the arguments that
    /// could change get a variable where `named` says so, and are written in place otherwise.
    pub fn unfold(&self, subject: &Subject, named: &dyn Fn(&str) -> bool) -> (Vec<Step>, Expr) {
        let callee = &subject.callees[self.call.callee];
        let mut steps = Vec::new();
        let recorder = Expr::code(subject.dialect.callables.recorder);
        if self
            .values()
            .any(|value| value.any(&|part| *part == recorder))
        {
            steps.push(Step::Bind("calls".to_owned(), Expr::List(Vec::new())));
        }
        let mut receiver = self.receiver.clone();
        let name = subject.variable(callee.entry.receiver.as_deref().unwrap_or_default());
        let assigns = callee
            .entry
            .form
            .as_ref()
            .is_some_and(|it| it.contains(" = ") || it.starts_with("del "));
        if let Some(value) = receiver
            .as_mut()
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
        let mut call = self.call.clone();
        for (parameter, value) in callee.parameters.iter().zip(&mut call.values) {
            let spread = matches!(parameter.passing, Passing::Rest | Passing::Keywords);
            let Some(value @ (Expr::List(_) | Expr::Map(_) | Expr::Set(_) | Expr::Call(..))) =
                value
            else {
                continue;
            };
            let variable = subject.variable(&parameter.name);
            if !spread && variable != name && named(&variable) {
                steps.push(Step::Bind(
                    variable.clone(),
                    std::mem::replace(value, Expr::Code(variable)),
                ));
            }
        }
        (steps, call.expr(subject, receiver.as_ref()))
    }

    pub fn probe(&self, subject: &Subject, frozen: bool) -> Probe {
        let (steps, call) = self.unfold(subject, &|_| true);
        let watch = steps.iter().filter_map(|step| match step {
            Step::Bind(name, _) => Some(name.clone()),
            _ => None,
        });
        // Building the objects is their constructors' behaviour, and not this callee's.
        let (setup, traced): (Vec<_>, Vec<_>) = steps
            .iter()
            .partition(|step| matches!(step, Step::Bind(..)));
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
