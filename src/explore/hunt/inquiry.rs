//! Tries every law that may hold, and turns those that are broken into breaches.
//!
//! Few laws are certain to be meant. One counts where the code keeps it on most inputs, and, if
//! only a name suggests it, on the project's own calls.

use std::time::Duration;

use itertools::Itertools;

use super::calls::{Call, CallLaw};
use super::law::Law;
use super::objects::{Class, ObjectLaw, State};
use super::samples::Samples;
use super::trial::{Bench, Seen, Trial, Verdict};
use super::{Breach, Footing, Hunt, crashes};
use crate::error::Result;
use crate::explore::Subject;
use crate::explore::protocol::Detail;
use crate::source::Function;

/// With what the session does before and after, a hunt takes under two minutes.
const TRIALS_END: Duration = Duration::from_secs(70);
const ROUNDS: usize = 8;
/// A broken law gets so many trials, to see whether it usually holds.
const HEARING: usize = 40;
const MAX_TRIALS: usize = 3_000;
const MAX_SHRINKS: usize = 25;
const MAX_GUESSES: usize = 2;

enum About<'a> {
    Calls(CallLaw<'a>, std::vec::IntoIter<Call>),
    Objects(ObjectLaw<'a>),
}

#[derive(Clone)]
enum Input<'a> {
    Call(Call),
    State(State<'a>),
}

/// One law of one function or member, and how it has fared.
struct Question<'a> {
    law: &'a Law,
    about: About<'a>,
    tried: usize,
    held: usize,
    /// Of the project's own calls.
    witnesses: usize,
    objections: usize,
    broken: Vec<Input<'a>>,
}

impl Question<'_> {
    fn is_promised(&self) -> bool {
        self.law.always || matches!(&self.about, About::Calls(law, _) if law.promise.is_some())
    }

    /// Whether the law is meant to hold here, and if so whether that is only a guess.
    fn standing(&self) -> Option<bool> {
        let broken = self.broken.len();
        let is_disowned = match self.law.judges_the_result() {
            true => self.objections > 0,
            false => !self.law.always && self.objections > self.witnesses / 2,
        };
        match self.about {
            _ if is_disowned => None,
            _ if self.is_promised() => Some(false),
            About::Objects(_) => (self.held >= 5.max(2 * broken)).then_some(false),
            About::Calls(..) if self.witnesses > 0 => {
                (self.held >= 3.max(2 * broken)).then_some(false)
            }
            About::Calls(..) => {
                (self.held >= 10.max(6 * broken) && !self.law.needs_witness).then_some(true)
            }
        }
    }
}

struct Inquiry<'a, 'b, 's, 'l> {
    bench: &'b mut Bench<'s, 'l>,
    classes: Vec<Class<'a>>,
    rng: fastrand::Rng,
}

/// A broken law at its smallest.
struct Finding<'a, 's> {
    breach: Breach,
    law: &'a Law,
    /// The last member that prepared the object.
    prepared_by: Option<String>,
    /// The function at fault is the one that the law is of, and not just one that it ran.
    is_direct: bool,
    /// What the check ran.
    ran: Vec<&'s Function>,
    length: usize,
}

pub fn hold(
    bench: &mut Bench,
    samples: &mut Samples,
    laws: &[Law],
    hunt: &Hunt,
) -> Result<Vec<Breach>> {
    let subject = bench.subject;
    let mut all = Vec::new();
    for (law, callee) in laws.iter().cartesian_product(hunt.wanted) {
        for each in CallLaw::of(subject, samples, law, *callee).unwrap_or_default() {
            let inputs = each.inputs(subject, samples);
            all.push((law, About::Calls(each, inputs.into_iter())));
        }
    }
    let is_wanted = |function: &Function| {
        hunt.wanted
            .iter()
            .any(|it| subject.callees[*it].function == Some(function))
    };
    let mut classes = Vec::new();
    for (name, traits) in &subject.api.traits {
        let mut members = hunt.wanted.iter().map(|it| &subject.callees[*it].entry);
        if members.any(|it| {
            [&it.receiver, &it.constructs]
                .iter()
                .any(|it| it.as_ref() == Some(name))
        }) {
            let class = Class::new(bench, samples, laws, name, traits)?;
            let own = class.laws(subject, laws, classes.len()).into_iter();
            let own = own.filter(|it| member(subject, name, it.member).is_none_or(is_wanted));
            all.extend(own.map(|it| (it.law, About::Objects(it))));
            classes.push(class);
        }
    }
    let question = |(law, about)| Question {
        law,
        about,
        tried: 0,
        held: 0,
        witnesses: 0,
        objections: 0,
        broken: Vec::new(),
    };
    let mut questions = all.into_iter().map(question).collect_vec();
    let limit = bench.spent + hunt.budget * 2 / 3;
    let mut inquiry = Inquiry {
        bench,
        classes,
        rng: samples.rng.fork(),
    };
    let share = (hunt.budget / 3 / questions.len().max(1))
        .min(MAX_TRIALS)
        .div_ceil(ROUNDS)
        .max(2);
    for round in 0..2 * ROUNDS {
        if round > 0 && (inquiry.bench.spent > limit || inquiry.bench.lab.age() > TRIALS_END) {
            break;
        }
        // One that was never decided, or that has been broken often enough, has no more to tell.
        let is_open = |it: &Question| {
            it.broken.len() < HEARING / 2
                && it.tried < MAX_TRIALS
                && (it.tried < 3 * HEARING || it.held > 0)
        };
        inquiry.ask(&mut questions, &|it| if is_open(it) { share } else { 0 })?;
    }
    questions.retain(|it| !it.broken.is_empty());
    inquiry.ask(&mut questions, &|it| HEARING.saturating_sub(it.tried))?;
    let mut findings = Vec::new();
    for question in &questions {
        let (law, held, broken) = (&question.law.says, question.held, question.broken.len());
        let trial = inquiry.trial(&question.about, &question.broken[0]);
        let (standing, first) = (question.standing(), trial.map(|it| it.actual(subject)));
        tracing::debug!(
            law,
            held,
            broken,
            question.witnesses,
            ?standing,
            ?first,
            "a law is broken"
        );
        if let Some(guessed) = standing {
            findings.extend(inquiry.finding(question, guessed)?);
        }
    }
    Ok(one_for_each_cause(findings))
}

/// The function of this module that a class has as `name`.
fn member<'s>(subject: &Subject<'s>, class: &str, name: &str) -> Option<&'s Function> {
    let own = subject
        .callees
        .iter()
        .filter(|it| it.entry.receiver.as_deref() == Some(class));
    let mut functions = own.filter_map(|it| it.function);
    (functions.find(|it| it.name == name))
        .or_else(|| subject.module.function(&format!("{class}.{name}")))
}

impl<'a, 's> Inquiry<'a, '_, 's, '_> {
    fn trial(&self, about: &About<'a>, input: &Input) -> Option<Trial<'a>> {
        let subject = self.bench.subject;
        match (about, input) {
            (About::Calls(law, _), Input::Call(call)) => law.trial(subject, call),
            (About::Objects(law), Input::State(state)) => {
                self.classes[law.class].trial(subject, law, state)
            }
            _ => None,
        }
    }

    fn ask(
        &mut self,
        questions: &mut [Question<'a>],
        share: &dyn Fn(&Question) -> usize,
    ) -> Result<()> {
        let (mut asked, mut trials) = (Vec::new(), Vec::new());
        for (at, question) in questions.iter_mut().enumerate() {
            for _ in 0..share(question) {
                question.tried += 1;
                let input = match &mut question.about {
                    About::Calls(_, inputs) => inputs.next().map(Input::Call),
                    About::Objects(law) => (self.classes[law.class].state(
                        self.bench.subject,
                        &mut self.rng,
                        law,
                        question.tried - 1,
                    ))
                    .map(Input::State),
                };
                if let Some((trial, input)) =
                    input.and_then(|it| Some((self.trial(&question.about, &it)?, it)))
                {
                    asked.push((at, input));
                    trials.push(trial);
                }
            }
        }
        for ((at, input), verdict) in asked.into_iter().zip(self.bench.judge(&trials)?) {
            let question = &mut questions[at];
            let is_written = usize::from(matches!(&input, Input::Call(call) if call.is_written));
            match verdict {
                Verdict::Holds => {
                    question.held += 1;
                    question.witnesses += is_written;
                }
                Verdict::Broken { .. } => {
                    question.objections += is_written;
                    question.broken.push(input);
                }
                Verdict::Open => {}
            }
        }
        Ok(())
    }

    /// The smallest input that breaks the law as the shortest one did, with both sides.
    fn shrunk(
        &mut self,
        question: &Question<'a>,
    ) -> Result<Option<(Input<'a>, Trial<'a>, Seen, Seen)>> {
        let subject = self.bench.subject;
        let with_trial = |inquiry: &Self, inputs: Vec<Input<'a>>| -> (Vec<_>, Vec<_>) {
            let both = inputs
                .into_iter()
                .filter_map(|it| Some((inquiry.trial(&question.about, &it)?, it)));
            both.sorted_by_cached_key(|(trial, _)| trial.length(subject))
                .take(HEARING)
                .unzip()
        };
        let (mut trials, mut inputs) = with_trial(self, question.broken.clone());
        let mut best: Option<(Input, Trial, Seen, Seen)> = None;
        for _ in 0..MAX_SHRINKS {
            let is_error = |it: &Seen| matches!(it, Seen::Error(_));
            let was_error = best.as_ref().map(|(.., got)| is_error(got));
            let tried = inputs
                .into_iter()
                .zip(self.bench.judge(&trials)?)
                .zip(trials);
            let mut broken = tried.filter_map(|((input, verdict), trial)| match verdict {
                Verdict::Broken { expected, got } => Some((input, trial, expected, got)),
                _ => None,
            });
            let Some(smaller) =
                broken.find(|(.., got)| was_error.is_none_or(|it| it == is_error(got)))
            else {
                break;
            };
            let next = match &smaller.0 {
                Input::Call(call) => call.smaller(subject).into_iter().map(Input::Call).collect(),
                Input::State(state) => state.smaller().into_iter().map(Input::State).collect(),
            };
            (trials, inputs) = with_trial(self, next);
            best = Some(smaller);
        }
        Ok(best)
    }

    fn finding(
        &mut self,
        question: &Question<'a>,
        guessed: bool,
    ) -> Result<Option<Finding<'a, 's>>> {
        let subject = self.bench.subject;
        let Some((input, trial, expected, got)) = self.shrunk(question)? else {
            return Ok(None);
        };
        let probe = trial.actual(subject);
        let sides = self
            .bench
            .run(vec![probe.clone(), trial.expected(subject)], Detail::Trace)?;
        let arcs = sides.iter().flat_map(|it| &it.arcs);
        let lines = arcs.filter_map(|(_, to)| u32::try_from(*to).ok());
        let ran = lines
            .filter_map(|it| subject.module.function_at(it))
            .unique_by(|it| &it.qualified)
            .collect_vec();
        let (function, who, quote) = match &question.about {
            About::Calls(law, _) => {
                let function = subject.callees[law.callee].function;
                (
                    function,
                    function.map_or("", |it| &it.qualified),
                    law.promise.clone(),
                )
            }
            About::Objects(law) => {
                let class = self.classes[law.class].name;
                let suspects = law
                    .law
                    .blames
                    .iter()
                    .map(String::as_str)
                    .chain([law.member]);
                let function = { suspects }.find_map(|it| member(subject, class, it));
                // What a class inherits may be sound until the class's own code has a part in it.
                let is_own = |it: &&Function| it.owner.as_deref() == Some(class);
                let own = ran.iter().rev().copied().find(is_own);
                (
                    function
                        .filter(is_own)
                        .or(own)
                        .or(function)
                        .or(ran.last().copied()),
                    class,
                    None,
                )
            }
        };
        let (says, partner) = (
            &question.law.says,
            match &question.about {
                About::Calls(law, _) => law
                    .partner
                    .and_then(|it| subject.callees[it].function)
                    .map_or("", |it| &it.name),
                About::Objects(_) => "",
            },
        );
        let says = says.replace("$g", partner);
        let prepared_by = match &input {
            Input::State(state) => state.before.last().map(|(member, _)| member.to_string()),
            Input::Call(_) => None,
        };
        Ok(function.map(|function| Finding {
            length: trial.length(subject),
            breach: Breach {
                footing: Footing::Law {
                    law: format!("{who} {says}"),
                    guessed,
                    quote,
                },
                cause: match &got {
                    Seen::Error(error) if error.line > 0 && !error.is_meant() => {
                        crashes::cause(error)
                    }
                    _ => format!(
                        "{} {says}{}",
                        function.qualified,
                        prepared_by.iter().map(|it| format!(" after {it}")).join("")
                    ),
                },
                behaviour: says,
                expected: expected.in_words(subject),
                got: got.in_words(subject),
                scenario: trial.scenario(&expected),
                class: matches!(input, Input::State(_)).then(|| who.to_owned()),
                entry: function.clone(),
                function: function.clone(),
                probe,
            },
            is_direct: match &question.about {
                About::Objects(law) => {
                    law.member == function.name || law.law.blames.contains(&function.name)
                }
                About::Calls(..) => true,
            },
            law: question.law,
            prepared_by,
            ran,
        }))
    }
}

impl Finding<'_, '_> {
    fn explains(&self, other: &Self) -> bool {
        let (ours, theirs) = (&self.breach, &other.breach);
        let shares_code = other.ran.iter().any(|it| self.ran.contains(it));
        let is_related = ours.class == theirs.class || ours.function.owner == theirs.function.owner;
        let is_same_law = self.law.says == other.law.says;
        let runs_ours = ours.class == theirs.class && other.ran.contains(&&ours.function);
        // A fault in what every check runs, such as iteration, shows in many laws.
        if ours.cause == theirs.cause || runs_ours && !(self.is_direct || other.is_direct) {
            return true;
        }
        match (&self.prepared_by, &other.prepared_by) {
            // One step spoils the object for both.
            (Some(step), Some(other)) if step == other => is_related,
            (Some(_), None) | (None, Some(_)) => false,
            _ if ours.function == theirs.function => is_same_law,
            _ if ours.class == theirs.class => {
                runs_ours && other.law.blames.is_empty() && !other.law.always
            }
            _ => is_same_law && shares_code,
        }
    }
}

fn one_for_each_cause(mut findings: Vec<Finding>) -> Vec<Breach> {
    // A function comes before its callers, and a class before those that are named after it.
    findings.sort_by_key(|it| {
        (
            it.breach.class.as_ref().map(String::len),
            it.ran.len(),
            it.length,
        )
    });
    let mut kept: Vec<Finding> = Vec::new();
    for finding in findings {
        if !kept.iter().any(|it| it.explains(&finding)) {
            kept.push(finding);
        }
    }
    let is_guess = |it: &Breach| matches!(it.footing, Footing::Law { guessed: true, .. });
    let (guesses, firm): (Vec<_>, Vec<_>) =
        kept.into_iter().map(|it| it.breach).partition(is_guess);
    firm.into_iter()
        .chain(guesses.into_iter().take(MAX_GUESSES))
        .collect()
}
