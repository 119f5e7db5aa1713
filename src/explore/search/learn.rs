//! What a case that ran shows about building objects and preparing them.

use std::sync::LazyLock;

use itertools::Itertools;
use regex::Regex;

use super::{Case, Found, Invocation, Search};
use crate::explore::Expr;
use crate::explore::protocol::End;
use crate::pattern::pattern;

const MAX_OBJECTS: usize = 40;
const MAX_OBJECT_WEIGHT: u32 = 60;
/// Code that changes its receiver, which no look shows where the field is private.
static CHANGES_ITSELF: LazyLock<Regex> = LazyLock::new(|| {
    pattern(
        r"\b(self|this)\.[#\w]+(\[.*\])?( [-+|]?= |\.(append|add|push|extend|update|set|pop)\w*\()",
    )
});

impl Search<'_> {
    pub(super) fn learn(&mut self, found: &Found) {
        let callee = &self.subject.callees[found.callee()];
        let is_staged = callee.entry.enters || !found.case.variables.is_empty();
        if found.outcome.end != End::Returned || found.odd || is_staged {
            return;
        }
        let body = (callee.function).map_or(String::new(), |it| self.subject.body(it));
        if !self.means.mutators.contains(&found.callee()) && self.is_mutator(found, &body) {
            self.means.mutators.push(found.callee());
        }
        self.keep_object(found, &body);
    }

    fn is_mutator(&self, found: &Found, body: &str) -> bool {
        let (callee, outcome) = (&self.subject.callees[found.callee()], &found.outcome);
        let nothing = self.subject.dialect.spelling.omitted;
        let is_silent = !body.contains("return ")
            && (outcome.checks.iter()).all(|it| it.subject.is_empty() && it.value == nothing);
        // A property on a line of its own reads like a mistake. It can be chained instead.
        let is_getter = callee.entry.form.is_some() && callee.parameters.is_empty();
        let is_chained = outcome.fluent && outcome.class == callee.entry.receiver;
        found.case.receiver.is_some()
            && !is_getter
            && (is_silent || outcome.changed || is_chained || CHANGES_ITSELF.is_match(body))
    }

    fn keep_object(&mut self, found: &Found, body: &str) {
        let (case, outcome) = (&found.case, &found.outcome);
        let entry = &self.subject.callees[found.callee()].entry;
        let class = entry.constructs.as_ref().or(outcome.class.as_ref());
        let Some(class) = class.filter(|_| case.before.is_empty() && outcome.settle.is_empty())
        else {
            return;
        };
        let is_derived = entry.receiver.as_ref() == Some(class) && !outcome.changed;
        // An object that a method derives from another is of use only where a look at it shows too little.
        let is_lazy = !found.usable || ["lambda", "def ", "=>"].iter().any(|it| body.contains(it));
        let stock = &self.means.stock;
        let object = case.call.expr(self.subject, case.receiver.as_ref());
        let weight = stock.weight(&object);
        let known = stock.objects.get(class).map_or(&[][..], Vec::as_slice);
        let is_news = self.archive.is_news(found);
        let has_room = known.len() < MAX_OBJECTS / 3
            || (known.len() < MAX_OBJECTS * 2 && is_news)
            || known
                .get(2)
                .is_some_and(|third| weight < stock.weight(third));
        let is_enumeration = self.subject.api.constants.contains_key(class);
        if !has_room || (is_derived && !is_lazy) || weight >= MAX_OBJECT_WEIGHT || is_enumeration {
            return;
        }
        let place = known.partition_point(|it| stock.weight(it) <= weight);
        let instances = self.means.stock.objects.entry(class.clone()).or_default();
        instances.insert(place, object.clone());
        if is_derived {
            self.try_methods_on(class, Some(object), Vec::new());
        }
    }

    /// Queues a call of each method of a class on `receiver`, after the steps `before`.
    pub(super) fn try_methods_on(
        &mut self,
        class: &str,
        receiver: Option<Expr>,
        before: Vec<Invocation>,
    ) {
        let callees = self.subject.callees.iter();
        for method in callees.positions(|it| it.entry.receiver.as_deref() == Some(class)) {
            let mut inventor = self.means.inventor(self.subject, method);
            let call = inventor.invocation(method, false);
            let progress = &mut self.progress[method];
            if !before.is_empty() {
                progress.stale = 0;
            }
            progress.leads.extend(call.map(|call| Case {
                variables: Vec::new(),
                receiver: receiver.clone(),
                before: before.clone(),
                call,
            }));
        }
    }
}
