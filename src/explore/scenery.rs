//! What a test sets up around a call: files in a temporary folder, variables, and stand-ins.

use itertools::Itertools;

use super::search::Case;
use super::{Expr, Step, Subject};

/// The form of a call whose result is entered as a block, which the step `LEAVE` ends.
pub const ENTER: &str = "with {0}";
pub const LEAVE: &str = "end of block";

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Role {
    Environment,
    /// One of a module or a class.
    Attribute,
    /// What is typed.
    Input,
    CommandLine,
    WorkingFolder,
    /// The class of one that is to come.
    Warning,
}

/// A language's means for that.
pub struct Scenery {
    /// Takes the places and variables out of a case, and gives the statements that prepare them.
    pub set: fn(&Subject, &mut Case) -> Vec<Step>,
    /// The names that the runner gives each test afresh, so that its cases cannot share one.
    pub fixtures: &'static [&'static str],
    /// The fixtures for the folder and for what is printed.
    pub folder: &'static str,
    pub output: &'static str,
    /// What a variable of a case stands for, going by its name.
    pub role: fn(&str) -> Role,
    /// The callees that stand for a file or folder, and those that make a stand-in.
    pub places: &'static [&'static str],
    pub stand_ins: &'static [&'static str],
}

impl Scenery {
    /// For a language that has none.
    pub const BARE: Self = Self {
        set: |_, _| Vec::new(),
        fixtures: &[],
        folder: "",
        output: "",
        role: |_| Role::Environment,
        places: &[],
        stand_ins: &[],
    };

    pub fn is_place(&self, value: &Expr) -> bool {
        value.callee().is_some_and(|it| self.places.contains(&it))
    }

    pub fn holds_place(&self, value: &Expr) -> bool {
        value.any(&|part| self.is_place(part))
    }

    /// The name that suggests a variable's values.
    pub fn label_of<'n>(&self, variable: &'n str) -> &'n str {
        match (self.role)(variable) {
            Role::Input => "typed",
            _ => variable,
        }
    }

    pub fn is_stand_in(&self, value: &Expr) -> bool {
        (value.callee()).is_some_and(|it| self.stand_ins.contains(&it))
    }

    pub fn places_in<'c>(&self, case: &'c Case) -> Vec<&'c Expr> {
        let parts = case.values().flat_map(Expr::parts);
        parts.filter(|it| self.is_place(it)).collect()
    }

    /// Each of its files has a plain name of its own.
    pub fn can_set(&self, case: &Case) -> bool {
        let places = self.places_in(case);
        let places = places.iter().unique_by(|it| format!("{it:?}"));
        let fields = places.cartesian_product(["file_name", "folder_name"]);
        let names = fields.filter_map(|(place, field)| match place.argument(field)? {
            Expr::Text(name) => Some(name.as_str()),
            _ => Some(""),
        });
        // A hidden file is made only where the code asked for it by name.
        let mut variables = case.variables.iter().flat_map(|(_, value)| value);
        let may_hide = variables.any(|it| self.holds_place(it));
        let is_plain = |name: &&str| {
            let name = name.strip_prefix('.').filter(|_| may_hide).unwrap_or(name);
            let is_plain = |c: char| c.is_ascii_alphanumeric() || "._-{}".contains(c);
            name.starts_with(|c: char| c.is_alphabetic() || c == '_') && name.chars().all(is_plain)
        };
        let names = names.collect_vec();
        names.iter().all(is_plain) && names.iter().all_unique()
    }

    /// What it shows holds only among things that were made up.
    pub fn is_staged(&self, subject: &Subject, case: &Case) -> bool {
        let mut parts = case.values().flat_map(Expr::parts);
        !case.variables.is_empty()
            || subject.callees[case.call.callee].entry.enters
            || parts.any(|it| self.is_place(it) || self.is_stand_in(it))
    }
}
