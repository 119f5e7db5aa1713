//! The laws of objects: instances in many states, and the trials of a class's laws on them.

use fastrand::Rng;
use heck::ToSnakeCase;
use itertools::Itertools;

use super::edges;
use super::law::Law;
use super::samples::{Samples, Source};
use super::template;
use super::trial::{Bench, Trial};
use crate::error::Result;
use crate::explore::protocol::{Detail, End, Probe};
use crate::explore::search::variants;
use crate::explore::{Argument, Expr, Step, Subject};

const KEYS: &[&str] = &["a", "b", "c", "d", "e"];
/// The holes that stand for what a container holds.
const CONTENTS: &[&str] = &["item", "items", "set", "key", "value", "mapping"];
const MAX_CHANGES: usize = 3;

/// A class, and the ways to make and change its instances.
pub struct Class<'a> {
    pub name: &'a str,
    pub traits: &'a [String],
    /// What a test calls the instance.
    variable: String,
    /// From the project's calls and their edges, each with the one that it is an edge of.
    made: Vec<(Expr, Option<Expr>)>,
    /// From nothing but contents, as the standard type is.
    filled: Vec<Expr>,
    /// It holds texts, having refused numbers.
    holds_texts: bool,
    /// The standard type's operations that change it, by member.
    operations: Vec<(&'a str, &'a str)>,
    /// Calls of its own methods that were seen to change it.
    methods: Vec<(&'a str, Expr)>,
}

/// A law, and a class or one member of it.
#[derive(Clone)]
pub struct ObjectLaw<'a> {
    pub law: &'a Law,
    pub class: usize,
    pub member: &'a str,
    operation: &'a str,
}

/// An instance, what was done to it, and a value for each other hole of a law.
#[derive(Clone)]
pub struct State<'a> {
    made: Expr,
    /// Each with the member that it uses.
    pub before: Vec<(&'a str, Expr)>,
    picks: Vec<(&'a str, Expr)>,
}

impl<'a> Class<'a> {
    pub fn new(
        bench: &mut Bench,
        samples: &Samples<'a>,
        laws: &'a [Law],
        name: &'a str,
        traits: &'a [String],
    ) -> Result<Self> {
        let subject = samples.subject;
        let words = name.to_snake_case();
        let start = words.rmatch_indices('_').nth(1).map_or(0, |(at, _)| at);
        let variable = subject.variable(&words[start..]);
        let object = |at: usize| {
            samples
                .object(&samples.all[at])
                .filter(|(class, _)| *class == name)
                .map(|(_, it)| it)
        };
        let parent = |at: usize| match &samples.all[at].source {
            Source::Varied(change) => Some(change.parent),
            _ => None,
        };
        // An object that is made of guesses, or of an edge of an edge, may be one that nobody would make.
        let is_sound = |at: &usize| {
            std::iter::once(*at)
                .chain(parent(*at))
                .any(|it| samples.all[it].is_vouched)
        };
        let all = (0..samples.all.len())
            .filter(|at| object(*at).is_some())
            .collect_vec();
        let is_of_texts = |at: &usize| {
            samples.all[*at]
                .case
                .values()
                .exactly_one()
                .is_ok_and(|it| matches!(it, Expr::Text(_)))
        };
        let sound = all
            .iter()
            .copied()
            .filter(|at| is_sound(at) || is_of_texts(at));
        let made = sound
            .sorted_by_cached_key(|at| samples.depth(*at))
            .filter_map(|at| Some((object(at)?, parent(at).and_then(object))));
        let changing = laws.iter().filter(|it| it.changes && it.suits(traits));
        let operations = changing
            .flat_map(|it| &it.each)
            .filter(|(member, _)| traits.iter().any(|it| it == member_of(member)));
        let operations = operations
            .map(|(member, form)| (member_of(member), form.as_str()))
            .collect_vec();
        let methods = samples.all.iter().filter_map(|sample| {
            let callee = &subject.callees[sample.case.call.callee];
            let is_silent = sample
                .result(subject)
                .is_some_and(|it| subject.source(&it) == subject.dialect.spelling.omitted);
            let changes = sample.returned()
                && callee.entry.receiver.as_deref() == Some(name)
                && callee.entry.form.is_none()
                && (sample.outcome.changed || is_silent);
            let call = || sample.case.call.expr(subject, Some(&Expr::code(&variable)));
            // A container's own methods may put in what does not go with its other contents.
            let may_put_in =
                !operations.is_empty() && sample.case.call.values.iter().flatten().next().is_some();
            (changes && sample.is_vouched && !may_put_in)
                .then(|| Some((callee.function?.name.as_str(), call())))?
        });
        let mut class = Self {
            made: made.collect(),
            filled: Vec::new(),
            holds_texts: false,
            methods: methods.collect(),
            operations,
            name,
            traits,
            variable,
        };
        class.fill(bench)?;
        Ok(class)
    }

    /// Finds the contents that its constructor takes, and that it then holds.
    fn fill(&mut self, bench: &mut Bench) -> Result<()> {
        let subject = bench.subject;
        let constructor = subject
            .api
            .entries
            .iter()
            .find(|it| it.constructs.as_deref() == Some(self.name));
        let mut contents = subject.dialect.hunting.contents.iter();
        let contents = contents.find(|it| self.traits.iter().any(|own| own == it.member));
        let (Some(constructor), Some(contents)) = (constructor, contents) else {
            return Ok(());
        };
        let make = |arguments| Expr::Call(Box::new(Expr::code(&constructor.callee)), arguments);
        for (holds_texts, sources) in [(false, contents.numbers), (true, contents.texts)] {
            let objects = sources
                .iter()
                .map(|it| make(vec![Argument::new("", subject.read(it))]))
                .collect_vec();
            let check = |(object, source): (&Expr, &&str)| Probe {
                call: contents
                    .holds
                    .replace("{0}", &subject.source(object))
                    .replace("{1}", source),
                ..Probe::default()
            };
            let outcomes = bench.run(
                objects.iter().zip(sources).map(check).collect(),
                Detail::Result,
            )?;
            let holds = |it: &crate::explore::protocol::Outcome| {
                it.end == End::Returned
                    && it
                        .checks
                        .iter()
                        .any(|it| it.value == subject.dialect.spelling.yes)
            };
            self.filled = objects
                .into_iter()
                .zip(&outcomes)
                .filter(|(_, it)| holds(it))
                .map(|(it, _)| it)
                .collect();
            if !self.filled.is_empty() {
                self.holds_texts = holds_texts;
                break;
            }
        }
        let bare = make(Vec::new());
        if self.made.iter().any(|(it, _)| *it == bare) {
            self.filled.push(bare);
        }
        Ok(())
    }

    pub fn laws(&self, subject: &Subject, laws: &'a [Law], class: usize) -> Vec<ObjectLaw<'a>> {
        let usable = laws.iter().filter(|it| {
            it.suits(self.traits) && !it.templates().any(|it| template::is_shadowed(subject, it))
        });
        let each = usable.flat_map(|law| {
            law.each.iter().map(move |(member, operation)| ObjectLaw {
                law,
                class,
                member: member_of(member),
                operation,
            })
        });
        each.filter(|it| self.traits.iter().any(|own| own == it.member))
            .collect()
    }

    /// With `only_filled`, one that holds what the holes are filled with.
    fn instance(
        &self,
        rng: &mut Rng,
        only_filled: bool,
        nth: usize,
    ) -> Option<(Expr, Option<Expr>)> {
        match rng.choice(&self.filled) {
            Some(filled) if only_filled || self.made.is_empty() || rng.u32(..4) > 0 => {
                Some((filled.clone(), None))
            }
            _ if only_filled => None,
            _ => self.made.get(nth.checked_rem(self.made.len())?).cloned(),
        }
    }

    fn pick(&self, rng: &mut Rng, hole: &str) -> Option<Expr> {
        let item = |rng: &mut Rng| match self.holds_texts {
            true => Expr::text(KEYS[rng.usize(..KEYS.len())]),
            false => Expr::Int(rng.i64(0..6)),
        };
        let some = |rng: &mut Rng, hole| {
            (0..rng.usize(..4))
                .filter_map(|_| self.pick(rng, hole))
                .dedup()
                .collect_vec()
        };
        let distinct = |items: Vec<Expr>| items.into_iter().unique_by(|it| format!("{it:?}"));
        // A value that no key has yet suits a mapping that keeps its values apart too.
        let fresh = |number: i64| match self.holds_texts {
            true => Expr::Text(number.to_string()),
            false => Expr::Int(number),
        };
        Some(match hole {
            "i" | "j" => Expr::Int(rng.i64(-7..7)),
            "n" | "m" => Expr::Int(rng.i64(0..8)),
            "step" => Expr::Int(*rng.choice(&[2, 3, -1, -2])?),
            "item" => item(rng),
            "items" => Expr::List(some(rng, "item")),
            "set" => Expr::Set(distinct(some(rng, "item")).collect()),
            "key" => Expr::text(*rng.choice(KEYS)?),
            "value" => fresh(rng.i64(10..100)),
            "mapping" => Expr::Map(
                distinct(some(rng, "key"))
                    .zip((rng.i64(100..900)..).map(fresh))
                    .collect(),
            ),
            _ => return None,
        })
    }

    fn change(&self, subject: &Subject, rng: &mut Rng, is_filled: bool) -> Option<(&'a str, Expr)> {
        let standard = rng
            .choice(&self.operations)
            .filter(|_| is_filled && (self.methods.is_empty() || rng.u32(..4) > 0));
        let Some((member, form)) = standard else {
            return rng.choice(&self.methods).cloned();
        };
        let picks = self.picks(rng, template::holes(form));
        Some((
            member,
            use_on(subject, form, &Expr::code(&self.variable), &picks)?,
        ))
    }

    fn picks(&self, rng: &mut Rng, holes: impl Iterator<Item = &'a str>) -> Vec<(&'a str, Expr)> {
        (holes
            .unique()
            .filter_map(|hole| Some((hole, self.pick(rng, hole)?))))
        .collect()
    }

    /// The `nth` state for a law. The first ones are of the plainest objects.
    pub fn state(
        &self,
        subject: &Subject,
        rng: &mut Rng,
        law: &ObjectLaw<'a>,
        nth: usize,
    ) -> Option<State<'a>> {
        let holes = || {
            law.law
                .templates()
                .chain([law.operation])
                .flat_map(template::holes)
        };
        let only_filled = law.law.changes || holes().any(|it| CONTENTS.contains(&it));
        let (made, parent) = self.instance(rng, only_filled, nth)?;
        let is_filled = self.filled.contains(&made);
        let mut picks = self.picks(rng, holes());
        for hole in holes().unique() {
            let value = match hole {
                // Two spellings of one value are likeliest among an object and its edges.
                "y" if parent.is_some() && law.law.given.is_some() && rng.u32(..8) > 0 => {
                    parent.clone()?
                }
                "y" | "z" if rng.u32(..5) == 0 => made.clone(),
                "y" | "z" => {
                    let other = rng.usize(..=nth);
                    self.instance(rng, only_filled, other)?.0
                }
                "class" => Expr::code(self.name),
                "new" => made.clone(),
                "change" => self.change(subject, rng, is_filled)?.1,
                _ => continue,
            };
            picks.push((hole, value));
        }
        let changes = rng.usize(..=MAX_CHANGES);
        let before = (0..changes)
            .filter_map(|_| self.change(subject, rng, is_filled))
            .collect();
        Some(State {
            made,
            before,
            picks,
        })
    }

    pub fn trial(
        &self,
        subject: &Subject,
        law: &ObjectLaw<'a>,
        state: &State,
    ) -> Option<Trial<'a>> {
        let own = Expr::code(&self.variable);
        let pick = |hole: &str| {
            state
                .picks
                .iter()
                .find(|(it, _)| *it == hole)
                .map(|(_, it)| it.clone())
        };
        let holes = |hole: &str, arguments: Vec<Expr>| match (hole, &arguments[..]) {
            ("x", _) => Some(own.clone()),

            ("op", [object]) => use_on(subject, law.operation, object, &state.picks),
            ("change", [object]) => variants(&pick(hole)?, &mut |part| {
                Vec::from_iter((*part == own).then(|| object.clone()))
            })
            .pop(),
            _ => pick(hole),
        };
        let changes = state.before.iter().map(|(_, it)| Step::Do(it.clone()));
        let setup =
            std::iter::once(Step::Bind(self.variable.clone(), state.made.clone())).chain(changes);
        Trial::new(subject, law.law, setup.collect(), &holes)
    }
}

/// Several entries for one member tell themselves apart by what follows a space.
fn member_of(entry: &str) -> &str {
    entry.split(' ').next().unwrap_or(entry)
}

fn use_on(subject: &Subject, form: &str, object: &Expr, picks: &[(&str, Expr)]) -> Option<Expr> {
    template::fill(subject, form, &|hole, _| match hole {
        "it" => Some(object.clone()),
        _ => picks
            .iter()
            .find(|(it, _)| *it == hole)
            .map(|(_, it)| it.clone()),
    })
}

impl State<'_> {
    /// The states that are this one less one step or one part.
    pub fn smaller(&self) -> Vec<Self> {
        let mut states = Vec::new();
        let mut add = |change: &dyn Fn(&mut Self)| {
            let mut state = self.clone();
            change(&mut state);
            states.push(state);
        };
        for at in 0..self.before.len() {
            add(&|it| _ = it.before.remove(at));
        }
        for made in variants(&self.made, &mut edges::smaller) {
            add(&|it| {
                it.made = made.clone();
                it.picks
                    .iter_mut()
                    .filter(|(hole, _)| *hole == "new")
                    .for_each(|(_, it)| *it = made.clone());
            });
        }
        for (at, (_, step)) in self.before.iter().enumerate() {
            for step in variants(step, &mut edges::smaller) {
                add(&|it| it.before[at].1 = step.clone());
            }
        }
        for (at, (_, pick)) in self
            .picks
            .iter()
            .enumerate()
            .filter(|(_, (hole, _))| *hole != "new")
        {
            for pick in variants(pick, &mut edges::smaller) {
                add(&|it| it.picks[at].1 = pick.clone());
            }
        }
        states
    }
}
