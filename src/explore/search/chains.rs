//! Steps that are a chain of calls, where an object changes only through the builder that it hands out.
//! `scheduler.every().day.do(job)` is one.

use itertools::Itertools;

use super::case::{Case, Invocation, START};
use super::sharing::replace;
use super::{Found, STEPS, Search, seeds};
use crate::error::Result;
use crate::explore::lab::Lab;
use crate::explore::protocol::{Detail, End};
use crate::explore::{Expr, Subject};

const MAX_CHAINS: usize = 8;
const TRIED_AT_ONCE: usize = 12;

impl Search<'_> {
    /// Keeps the chains that are seen to change the object that they start from, and tries its methods after each.
    pub(super) fn learn_chains(&mut self, lab: &mut Lab) -> Result<()> {
        let subject = self.subject;
        let ends = self.archive.found.iter().filter(|it| ends_a_chain(it));
        let room = MAX_CHAINS.saturating_sub(self.means.chains.len());
        let (cases, probes): (Vec<_>, Vec<_>) = ends
            .filter(|_| room > 0)
            .sorted_by_key(|it| it.cost)
            .filter_map(|found| {
                let case = from_its_start(subject, &found.case)?;
                let probe = case.probe(subject, found.probe.frozen);
                self.tried.insert(probe.clone()).then_some((case, probe))
            })
            .take(TRIED_AT_ONCE)
            .unzip();
        let outcomes = lab.probe(probes, Detail::Result, STEPS)?;
        let ran = cases.into_iter().zip(outcomes);
        for (case, _) in ran.filter(|(_, it)| it.changed).take(room) {
            let class = subject.callees[case.call.callee].entry.receiver.as_deref();
            self.means.chains.push(case.call.clone());
            self.try_methods_on(class.unwrap_or_default(), case.receiver, vec![case.call]);
        }
        Ok(())
    }
}

fn ends_a_chain(found: &Found) -> bool {
    let (case, outcome) = (&found.case, &found.outcome);
    let is_derived = matches!(&case.receiver, Some(it) if it.callee().is_none());
    is_derived && case.is_alone() && outcome.end == End::Returned && outcome.changed && !found.odd
}

/// The same calls, as a case of the first method, if that is of another class than the last.
fn from_its_start(subject: &Subject, case: &Case) -> Option<Case> {
    // No search shrinks a chain, so it starts with the least that its last call needs.
    let mut last = case.call.clone();
    let parameters = subject.callees[last.callee].parameters.iter();
    for (parameter, value) in parameters.zip(&mut last.values) {
        value.take_if(|_| parameter.is_optional());
    }
    last.suit_function_to_rest(subject);
    let mut chain = last.expr(subject, case.receiver.as_ref());
    let own = &subject.callees[case.call.callee].entry.receiver;
    let first = |part: &Expr| {
        let Expr::Call(method, arguments) = part else {
            return None;
        };
        let Expr::Form(form, operands) = &**method else {
            return None;
        };
        let start = &operands.first()?.value;
        let callee = subject.callees.iter().position(|it| {
            let class = it.entry.receiver.as_deref();
            it.entry.callee == *form && it.entry.receiver != *own && class == start.callee()
        })?;
        let call = seeds::bind(subject, callee, arguments.clone())?;
        Some((part.clone(), start.clone(), call))
    };
    let (part, start, call) = chain.parts().into_iter().find_map(first)?;
    replace(&mut chain, &part, &Expr::code(START));
    Some(Case {
        variables: Vec::new(),
        receiver: Some(start),
        before: Vec::new(),
        call: Invocation {
            chain: Some(chain),
            ..call
        },
    })
}
