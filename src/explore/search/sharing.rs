//! Objects that several values of a case hold. A test makes each once, so that it is the same in all.

use itertools::Itertools;

use super::case::Case;
use crate::explore::{Expr, Step, Subject};

/// The parameters that take the whole of which another argument is a part.
const WHOLES: [&str; 3] = ["tree", "root", "module"];

pub fn replace(value: &mut Expr, old: &Expr, new: &Expr) {
    match value == old {
        true => *value = new.clone(),
        false => (value.children_mut().into_iter()).for_each(|it| replace(it, old, new)),
    }
}

impl Subject<'_> {
    /// A call such as `ast.parse("…")`, whose arguments mean something only as the worker gave them.
    pub fn is_ready_made(&self, value: &Expr) -> bool {
        let Some(maker) = value.callee() else {
            return false;
        };
        let mut sources = self.api.samples.values().filter_map(|it| it.first());
        sources.any(|it| it.split_once('(').is_some_and(|(name, _)| name == maker))
    }

    fn has_identity(&self, value: &Expr) -> bool {
        let mut makers = self.api.entries.iter().filter(|it| it.constructs.is_some());
        self.is_ready_made(value) || makers.any(|it| value.callee() == Some(&it.callee))
    }
}

impl Case {
    /// Where an argument is a node, the tree that the case is given becomes that node's own.
    pub fn fitted(mut self, subject: &Subject) -> Self {
        let nodes = self.call.values.iter().flatten();
        let mut parts = nodes
            .filter(|it| matches!(it, Expr::Form(..)))
            .flat_map(Expr::parts);
        let Some(tree) = parts.find(|it| subject.is_ready_made(it)).cloned() else {
            return self;
        };
        let parameters = subject.callees[self.call.callee].parameters.iter();
        let given = parameters.zip(&mut self.call.values);
        let mut named = given
            .filter_map(|(it, value)| Some((it.name.as_str(), value.as_mut()?)))
            .collect_vec();
        if let Some(Expr::Call(_, arguments)) = &mut self.receiver {
            named.extend((arguments.iter_mut()).map(|it| (it.label.as_str(), &mut it.value)));
        }
        for (name, value) in named {
            if WHOLES.contains(&name) && value.callee() == tree.callee() {
                *value = tree.clone();
            }
        }
        self
    }

    /// Puts a variable in the place of each shared object, and gives the statements that bind them.
    pub(super) fn share(&mut self, subject: &Subject) -> Vec<Step> {
        let mut steps: Vec<Step> = Vec::new();
        while let Some(object) = self.shared_object(subject) {
            let name = self.name_for(subject, &object);
            if steps.iter().any(|it| it.binds(&name)) {
                break;
            }
            (self.values_mut()).for_each(|it| replace(it, &object, &Expr::code(&name)));
            steps.push(Step::Bind(name, object));
        }
        steps
    }

    /// Two equal operands of one call stay two objects: that they are equal may be what it shows.
    fn shared_object(&self, subject: &Subject) -> Option<Expr> {
        let operands = (self.receiver.iter()).chain(self.call.values.iter().flatten());
        let operands = operands.unique_by(|it| format!("{it:?}"));
        let earlier = self.before.iter().flat_map(|it| it.values.iter().flatten());
        let holders = operands.chain(earlier).collect_vec();
        let is_shared = |part: &&Expr| {
            let holding = holders.iter().filter(|it| it.any(&|it| it == *part));
            holding.count() > 1
        };
        let parts = holders
            .iter()
            .filter(|_| holders.len() > 1)
            .flat_map(|it| it.parts());
        let mut objects = parts.filter(|it| it.callee().is_some() && subject.has_identity(it));
        objects.find(is_shared).cloned()
    }

    fn name_for(&self, subject: &Subject, object: &Expr) -> String {
        let class = &subject.callees[self.call.callee].entry.receiver;
        let own = subject.variable(class.as_deref().unwrap_or_default());
        if self.receiver.as_ref() == Some(object) {
            return own;
        }
        let arguments = self.arguments(subject).into_iter();
        let mut labelled = arguments.filter(|it| !it.label.is_empty());
        let label = labelled.find(|it| it.value == *object).map(|it| it.label);
        let name = subject.variable(label.as_deref().unwrap_or("shared"));
        match name == own {
            true => subject.variable(&format!("other {name}")),
            false => name,
        }
    }
}
