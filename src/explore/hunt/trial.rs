//! Runs one instance of a law, and says whether it held.

use std::collections::HashMap;

use itertools::Itertools;

use super::law::Law;
use super::template::{self, Holes};
use crate::error::Result;
use crate::explore::lab::Lab;
use crate::explore::protocol::{Detail, End, Outcome, Probe, Raised};
use crate::explore::search::{STEPS, cost};
use crate::explore::{Expr, Scenario, Step, Subject};

/// What it may cost, in probes, to replace a process that a probe has spoilt.
const RESTART: usize = 20;
/// And to wait for one that is stuck in native code.
const DEATH: usize = 500;

/// A law with its holes filled.
#[derive(Clone)]
pub struct Trial<'a> {
    pub law: &'a Law,
    /// What makes and prepares the object.
    pub setup: Vec<Step>,
    given: Option<Expr>,
    steps: Vec<Step>,
    actual: Expr,
    expected: Expr,
}

#[derive(Debug, Clone, PartialEq)]
pub enum Verdict {
    Holds,
    /// The law does not apply, or its sides cannot be compared.
    Open,
    Broken {
        expected: Seen,
        got: Seen,
    },
}

#[derive(Debug, Clone, PartialEq)]
pub enum Seen {
    Value(Expr),
    Error(Raised),
}

impl Seen {
    pub fn of(subject: &Subject, outcome: &Outcome) -> Option<Self> {
        let whole =
            |it: &&crate::explore::protocol::Check| it.subject.is_empty() && it.view == "{0}";
        match outcome.end {
            _ if outcome.reads_clock => None,
            End::Returned => {
                (outcome.checks.iter().find(whole)).map(|it| Self::Value(subject.read(&it.value)))
            }
            End::Raised => outcome.error.clone().map(Self::Error),
            _ => None,
        }
    }

    pub fn in_words(&self, subject: &Subject) -> String {
        match self {
            Self::Value(value) => format!("`{}`", subject.source(value)),
            Self::Error(error) if error.message.is_empty() => error.class.clone(),
            Self::Error(error) => {
                let message = error.message.lines().next().unwrap_or_default();
                format!("{}: {message}", error.class)
            }
        }
    }
}

impl<'a> Trial<'a> {
    pub fn new(subject: &Subject, law: &'a Law, setup: Vec<Step>, holes: Holes) -> Option<Self> {
        let fill = |text: &str| template::fill(subject, text, holes);
        let step = |text: &String| match text.split_once(" = ") {
            Some((name, value))
                if name.chars().all(crate::explore::read::is_word) && !name.contains('$') =>
            {
                Some(Step::Bind(name.to_owned(), fill(value)?))
            }
            _ => fill(text).map(Step::Do),
        };
        Some(Self {
            given: match &law.given {
                Some(given) => Some(fill(given)?),
                None => None,
            },
            steps: law.steps.iter().map(step).collect::<Option<_>>()?,
            actual: fill(&law.actual)?,
            expected: fill(&law.expected)?,
            law,
            setup,
        })
    }

    fn probe(&self, subject: &Subject, steps: &[Step], call: &Expr) -> Probe {
        let sources = |steps: &[Step]| {
            let sources = steps.iter().map(|it| it.source(&subject.dialect.spelling));
            sources.collect()
        };
        Probe {
            setup: sources(&self.setup),
            steps: sources(steps),
            call: subject.source(call),
            ..Probe::default()
        }
    }

    pub fn actual(&self, subject: &Subject) -> Probe {
        self.probe(subject, &self.steps, &self.actual)
    }

    pub fn length(&self, subject: &Subject) -> usize {
        let Probe {
            setup, steps, call, ..
        } = self.actual(subject);
        setup
            .iter()
            .chain(&steps)
            .chain([&call])
            .map(String::len)
            .sum()
    }

    pub fn expected(&self, subject: &Subject) -> Probe {
        self.probe(subject, &self.steps, &self.expected)
    }

    /// Both sides in one run, which settles most trials.
    fn both(&self, subject: &Subject) -> Probe {
        let sides = Expr::List(vec![self.expected.clone(), self.actual.clone()]);
        self.probe(subject, &self.steps, &sides)
    }

    /// The actual and the expected side, and then the same where the step under test fails.
    fn apart(&self, subject: &Subject) -> Vec<Probe> {
        let mut probes = vec![self.actual(subject), self.expected(subject)];
        if let Some((Step::Do(last), earlier)) =
            self.steps.split_last().filter(|_| self.law.changes)
        {
            probes.extend([last, &self.expected].map(|it| self.probe(subject, earlier, it)));
        }
        probes
    }

    fn verdict(&self, got: Seen, expected: Seen) -> Verdict {
        let law = self.law;
        let is_broken = match (&got, &expected) {
            (Seen::Value(got), Seen::Value(expected)) => !got.agrees_with(expected),
            (Seen::Error(error), Seen::Value(_)) => {
                let is_accident = law.class.is_some() && !error.is_meant() && error.line > 0;
                let is_declined = error.lineage.iter().any(|it| it == "NotImplementedError");
                if is_declined || !(law.strict || is_accident) {
                    return Verdict::Open;
                }
                true
            }
            (_, Seen::Error(error)) if law.refuses.as_ref() == Some(&error.class) => {
                matches!(got, Seen::Value(_))
            }
            (_, Seen::Error(_)) => return Verdict::Open,
        };
        match is_broken {
            true => Verdict::Broken { expected, got },
            false => Verdict::Holds,
        }
    }

    /// The test of a broken law.
    pub fn scenario(&self, expected: &Seen) -> Scenario {
        let is_used = |step: &&Step| match (step, expected) {
            (Step::Bind(name, _), Seen::Error(_)) => self.actual.any(&|it| *it == Expr::code(name)),
            _ => true,
        };
        let mut steps = self
            .setup
            .iter()
            .chain(self.steps.iter().filter(is_used))
            .cloned()
            .collect_vec();
        steps.push(match expected {
            Seen::Value(_) => Step::Equal {
                actual: self.actual.clone(),
                expected: self.expected.clone(),
            },
            Seen::Error(error) => Step::Raises {
                call: self.actual.clone(),
                error: error.class.clone(),
                message: None,
            },
        });
        steps
    }
}

/// The lab, with a count of the work done and a memory that spares it a second run of a probe.
pub struct Bench<'a, 'l> {
    pub subject: &'a Subject<'a>,
    pub lab: &'a mut Lab<'l>,
    pub spent: usize,
    seen: HashMap<Probe, Option<Seen>>,
}

impl<'a, 'l> Bench<'a, 'l> {
    pub fn new(subject: &'a Subject<'a>, lab: &'a mut Lab<'l>) -> Self {
        Self {
            subject,
            lab,
            spent: 0,
            seen: HashMap::new(),
        }
    }

    pub fn run(&mut self, probes: Vec<Probe>, detail: Detail) -> Result<Vec<Outcome>> {
        let outcomes = self.lab.probe(probes, detail, STEPS)?;
        let price = |it: &Outcome| match it.end {
            End::Effect => RESTART,
            End::Died => DEATH,
            _ => cost(it),
        };
        self.spent += outcomes.iter().map(price).sum::<usize>();
        Ok(outcomes)
    }

    fn see(&mut self, probes: &[Probe]) -> Result<Vec<Option<Seen>>> {
        let new = probes.iter().filter(|it| !self.seen.contains_key(it));
        let new = new.unique().cloned().collect_vec();
        let outcomes = self.run(new.clone(), Detail::Result)?;
        let seen = outcomes.iter().map(|it| Seen::of(self.subject, it));
        self.seen.extend(new.into_iter().zip(seen));
        Ok(probes.iter().map(|it| self.seen[it].clone()).collect())
    }

    pub fn judge(&mut self, trials: &[Trial]) -> Result<Vec<Verdict>> {
        let subject = self.subject;
        let mut verdicts = vec![Verdict::Open; trials.len()];
        let premise = |it: &Trial| Some(it.probe(subject, &[], it.given.as_ref()?));
        let mut premises =
            (self.see(&trials.iter().filter_map(premise).collect_vec())?).into_iter();
        let applies = |it: &Trial| {
            it.given.is_none() || premises.next().flatten() == Some(Seen::Value(Expr::Bool(true)))
        };
        let due = trials.iter().positions(applies).collect_vec();

        let together = self.see(&due.iter().map(|at| trials[*at].both(subject)).collect_vec())?;
        let mut doubtful = Vec::new();
        for (at, seen) in due.into_iter().zip(together) {
            match seen {
                Some(Seen::Value(Expr::List(sides)))
                    if sides.len() == 2 && sides[1].agrees_with(&sides[0]) =>
                {
                    verdicts[at] = Verdict::Holds;
                }
                None if trials[at].steps.is_empty() => {}
                _ => doubtful.push((at, trials[at].apart(subject))),
            }
        }

        let probes = doubtful.iter().flat_map(|(_, probes)| probes.clone());
        let mut seen = self.see(&probes.collect_vec())?.into_iter();
        for (at, probes) in doubtful {
            let sides = seen.by_ref().take(probes.len()).collect_vec();
            if let [Some(got), Some(expected), ..]
            | [None, None, Some(got @ Seen::Error(_)), Some(expected)] = &sides[..]
            {
                verdicts[at] = trials[at].verdict(got.clone(), expected.clone());
            }
        }
        Ok(verdicts)
    }
}
