//! A test before it is written in any language, and the table that its cases may share.

use std::collections::BTreeSet;

use itertools::Itertools;

use super::{Argument, Expr, Spelling, read};

#[derive(Debug, Clone, PartialEq)]
pub struct Draft {
    /// What is tested, such as `Cart.total`.
    pub subject: String,
    /// What it does, such as "rejects a negative quantity".
    pub behaviour: String,
    /// The behaviour says no more than the body does, so a name that is no sentence leaves it out.
    pub is_vague: bool,
    pub scenarios: Vec<Scenario>,
    /// The test needs the clock stopped.
    pub frozen: bool,
}

pub type Scenario = Vec<Step>;

#[derive(Debug, Clone, PartialEq)]
pub enum Step {
    Bind(String, Expr),
    Do(Expr),
    Equal {
        actual: Expr,
        expected: Expr,
    },
    /// `message` is a part of the error's text, with nothing that a pattern treats specially.
    Raises {
        call: Expr,
        error: String,
        message: Option<Expr>,
    },
}

/// One scenario with variables, and a row of their values for each case.
#[derive(Debug, Clone, PartialEq)]
pub struct Table {
    pub columns: Vec<String>,
    pub rows: Vec<Vec<Expr>>,
    pub steps: Scenario,
}

impl Table {
    const MAX_COLUMNS: usize = 7;

    /// `None` where the scenarios differ in more than their values. No column gets a name for
    /// which `taken` holds.
    pub fn of(scenarios: &[Scenario], taken: &dyn Fn(&str) -> bool) -> Option<Self> {
        let length = scenarios.iter().map(Vec::len).all_equal_value().ok()?;
        let bound = |name: &str| scenarios[0].iter().any(|step| step.binds(name));
        let mut columns = Columns {
            taken: &|name| taken(name) || bound(name),
            found: Vec::new(),
        };
        let steps = (0..length)
            .map(|at| columns.step(&scenarios.iter().map(|steps| &steps[at]).collect_vec()))
            .collect::<Option<Vec<_>>>()?;
        let is_column =
            |step: &Step| matches!(step, Step::Bind(name, Expr::Code(value)) if name == value);
        let steps = steps.into_iter().filter(|step| !is_column(step)).collect();
        // The rows are made before the test's body has run.
        let cells = columns.found.iter().flat_map(|(_, values)| values);
        if (cells.flat_map(Expr::parts)).any(|it| matches!(it, Expr::Code(name) if bound(name))) {
            return None;
        }
        let row = |at: usize| {
            columns
                .found
                .iter()
                .map(|(_, values)| values[at].clone())
                .collect()
        };
        (1..=Self::MAX_COLUMNS)
            .contains(&columns.found.len())
            .then(|| Self {
                rows: (0..scenarios.len()).map(row).collect(),
                columns: columns.found.iter().map(|(name, _)| name.clone()).collect(),
                steps,
            })
    }

    /// The values that `expr` takes: those of its column, or itself.
    pub fn values<'a>(&'a self, expr: &'a Expr) -> Vec<&'a Expr> {
        let column = self
            .columns
            .iter()
            .position(|name| matches!(expr, Expr::Code(it) if it == name));
        match column {
            Some(column) => self.rows.iter().map(|row| &row[column]).collect(),
            None => vec![expr],
        }
    }
}

impl Step {
    pub fn binds(&self, name: &str) -> bool {
        matches!(self, Self::Bind(it, _) if it == name)
    }

    pub fn names(&self, spelling: &Spelling) -> Vec<String> {
        let rest = match self {
            Self::Equal { expected, .. } => expected.source(spelling),
            Self::Raises { error, .. } => error.clone(),
            _ => String::new(),
        };
        let source = format!("{} {rest}", self.source(spelling));
        read::names(&source).into_iter().map_into().collect()
    }

    /// The step as a statement for a worker; for a check, the expression that is checked.
    pub fn source(&self, spelling: &Spelling) -> String {
        match self {
            Self::Bind(name, value) => {
                format!("{}{name} = {}", spelling.declare, value.source(spelling))
            }
            Self::Do(call) | Self::Equal { actual: call, .. } | Self::Raises { call, .. } => {
                call.source(spelling)
            }
        }
    }
}

impl Draft {
    /// The names that its steps use.
    pub fn names(&self, spelling: &Spelling) -> BTreeSet<String> {
        let steps = self.scenarios.iter().flatten();
        steps.flat_map(|step| step.names(spelling)).collect()
    }

    /// Its subject and behaviour as `spell` writes them, less any last words that exceed `room`.
    pub fn title(&self, room: usize, spell: impl Fn(&str) -> String) -> String {
        let mut words = self.behaviour.split(' ').collect_vec();
        // The class goes before any of the behaviour does.
        let subject = match spell(&format!("{} {}", self.subject, self.behaviour)).len() > room {
            true => self.subject.rsplit('.').next().unwrap_or_default(),
            false => &self.subject,
        };
        let title = |words: &[&str]| spell(&format!("{subject} {}", words.join(" ")));
        while words.len() > 1 && title(&words).len() > room {
            // A phrase is dropped whole where there is one.
            let phrase = (2..words.len()).rfind(|at| is_connective(words[*at]));
            words.truncate(phrase.unwrap_or(words.len() - 1));
        }
        while words.len() > 1 && words.last().is_some_and(|it| is_connective(it)) {
            words.pop();
        }
        title(&words)
    }

    /// Its table, where that reads better than one case after another.
    pub fn table(&self, taken: &dyn Fn(&str) -> bool) -> Option<Table> {
        let lines: usize = self.scenarios.iter().map(Vec::len).sum();
        (lines > 2 && self.scenarios.len() > 1).then(|| Table::of(&self.scenarios, taken))?
    }
}

/// The member or the function by which a form looks at a value.
fn aspect(form: &str) -> Option<&str> {
    let member = match form.strip_prefix("[item.") {
        Some(rest) => rest.split_once(" for "),
        None => form.rsplit_once('.').map(|(_, member)| (member, "")),
    };
    let looks = ["repr", "len"].into_iter();
    let name = member
        .map(|it| it.0)
        .or(looks.into_iter().find(|it| form.starts_with(it)));
    name.filter(|it| super::expr::is_name(it))
}

/// A word that cannot end a sentence.
pub fn is_connective(word: &str) -> bool {
    const WORDS: &str = "a an the and or of to in on at by for from with as is are be that which if \
        when into its their than no not given each all any must should can like after before \
        between via without containing similar suitable expected";
    WORDS
        .split_whitespace()
        .any(|it| it.eq_ignore_ascii_case(word))
}

struct Columns<'a> {
    taken: &'a dyn Fn(&str) -> bool,
    found: Vec<(String, Vec<Expr>)>,
}

impl Columns<'_> {
    fn step(&mut self, steps: &[&Step]) -> Option<Step> {
        let mut main = Vec::new();
        let mut expectations = Vec::new();
        for step in steps {
            match (step, steps.first()?) {
                (Step::Bind(name, value), Step::Bind(first, _)) if name == first => {
                    main.push(value)
                }
                (Step::Do(call), Step::Do(_)) => main.push(call),
                (Step::Equal { actual, expected }, Step::Equal { .. }) => {
                    main.push(actual);
                    expectations.push(expected);
                }
                (
                    Step::Raises {
                        call,
                        error,
                        message,
                    },
                    Step::Raises { error: first, .. },
                ) if error == first => {
                    main.push(call);
                    expectations.extend(message);
                }
                _ => return None,
            }
        }
        Some(match steps.first()? {
            Step::Bind(name, _) => match self.shared(&main) {
                Some(value) => Step::Bind(name.clone(), value),
                // The call under test stays in the test's body.
                None if name == "result" || self.found.iter().any(|(it, _)| it == name) => {
                    return None;
                }
                None => {
                    self.found
                        .push((name.clone(), main.into_iter().cloned().collect()));
                    Step::Bind(name.clone(), Expr::code(name))
                }
            },
            Step::Do(_) => Step::Do(self.shared(&main)?),
            Step::Equal { .. } => {
                let actual = self.shared(&main)?;
                let member = match &actual {
                    Expr::Form(form, _) => aspect(form),
                    _ => None,
                };
                let label = member.map_or("expected".to_owned(), |name| format!("expected_{name}"));
                Step::Equal {
                    expected: self.column(&label, &expectations),
                    actual,
                }
            }
            Step::Raises { error, .. } => Step::Raises {
                call: self.shared(&main)?,
                error: error.clone(),
                message: (expectations.len() == steps.len())
                    .then(|| self.column("message", &expectations)),
            },
        })
    }

    /// The call that all of `calls` make, with a column for each argument that varies.
    fn shared(&mut self, calls: &[&Expr]) -> Option<Expr> {
        let known = self.found.len();
        let shared = self.try_shared(calls);
        if shared.is_none() {
            self.found.truncate(known);
        }
        shared
    }

    fn try_shared(&mut self, calls: &[&Expr]) -> Option<Expr> {
        let first = *calls.first()?;
        if calls.iter().all_equal() {
            return Some(first.clone());
        }
        let mut callees = Vec::new();
        let mut lists = Vec::new();
        for call in calls {
            match (call, first) {
                (Expr::Call(callee, arguments), Expr::Call(..)) => {
                    callees.push(&**callee);
                    lists.push(arguments);
                }
                (Expr::Form(form, operands), Expr::Form(same, _)) if form == same => {
                    lists.push(operands)
                }
                _ => return None,
            }
        }
        Some(match first {
            Expr::Form(form, _) => Expr::Form(form.clone(), self.arguments(&lists)?),
            _ => Expr::Call(Box::new(self.shared(&callees)?), self.arguments(&lists)?),
        })
    }

    fn arguments(&mut self, lists: &[&Vec<Argument>]) -> Option<Vec<Argument>> {
        let shape = |list: &&Vec<Argument>| {
            list.iter()
                .map(|it| (it.label.clone(), it.keyword))
                .collect_vec()
        };
        lists.iter().map(shape).all_equal().then_some(())?;
        let arguments = lists.first()?.iter().enumerate().map(|(at, argument)| {
            let values = lists.iter().map(|list| &list[at].value).collect_vec();
            let value = match argument.label.as_str() {
                "" => self.shared(&values)?,
                label => self.column(label, &values),
            };
            Some(Argument {
                value,
                ..argument.clone()
            })
        });
        arguments.collect()
    }

    fn column(&mut self, label: &str, values: &[&Expr]) -> Expr {
        if let Ok(same) = values.iter().all_equal_value() {
            return (*same).clone();
        }
        // What comes out as it went in needs no column of its own.
        let mut earlier = self.found.iter().filter(|_| label.starts_with("expected_"));
        if let Some((name, _)) = earlier.find(|(_, it)| it.iter().eq(values.iter().copied())) {
            return Expr::code(name);
        }
        let free =
            |name: &String| !(self.taken)(name) && self.found.iter().all(|(it, _)| it != name);
        let names = [
            label.to_owned(),
            format!("{label}_value"),
            format!("other_{label}"),
        ];
        let numbered = (2..).map(|number| format!("{label}_{number}"));
        let name = names
            .into_iter()
            .chain(numbered)
            .find(free)
            .unwrap_or_default();
        self.found
            .push((name.clone(), values.iter().copied().cloned().collect()));
        Expr::Code(name)
    }
}
