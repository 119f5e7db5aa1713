//! Gives each test a name that no other in its file has.

use std::collections::BTreeSet;

use itertools::Itertools;

use super::Description;
use crate::writer::builtin::target::Target;

/// What the line that names a test holds besides the name.
const MARGIN: usize = 20;

pub struct Names {
    width: usize,
    /// By their letters and digits alone, so that any spelling of a name counts.
    taken: BTreeSet<String>,
}

fn squeezed(name: &str) -> String {
    let letters = name.chars().filter(|c| c.is_alphanumeric());
    letters.flat_map(char::to_lowercase).collect()
}

impl Names {
    pub fn new(target: &Target) -> Self {
        let words = target.existing.split([' ', '(', '\n']);
        let names = words.filter_map(|it| it.strip_prefix("test_"));
        Self {
            width: target.width,
            taken: names.map(squeezed).collect(),
        }
    }

    /// A behaviour, and whether it is vague.
    pub fn take(&mut self, description: &Description) -> (String, bool) {
        let subject = &description.subject;
        let own_name = subject.rsplit('.').next().unwrap_or_default();
        // A name that has to be cut may say something else.
        let fits = |it: &&String| own_name.len() + it.len() + MARGIN <= self.width;
        let fitting = description.behaviours.iter().filter(fits).collect_vec();
        let mut claim = |behaviour: &str| {
            self.taken
                .insert(squeezed(&format!("{subject} {behaviour}")))
        };
        if let Some(free) = fitting.into_iter().find(|it| claim(it)) {
            return (free.clone(), false);
        }
        if claim("") {
            return (description.example.clone(), true);
        }
        let last_resorts = ["with other inputs", "in further cases"];
        let free = last_resorts.into_iter().find(|it| claim(it));
        (free.unwrap_or(last_resorts[0]).to_owned(), false)
    }
}
