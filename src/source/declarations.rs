//! Definitions picked out of a file by name, for a reader who needs little else of it.

use std::ops::Range;

use itertools::Itertools;

use super::structure::Item;
use super::{Module, lines};

/// How much is shown of a definition.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Detail {
    /// Fields, and the signatures of public functions.
    Signatures,
    Docs,
    Bodies,
}

impl Module {
    /// The top-level definitions whose names are `wanted`, with their methods. No other statement is shown.
    pub fn declarations(&self, wanted: impl Fn(&str) -> bool, detail: Detail) -> String {
        let is_wanted = |item: &&Item| {
            let owner = self.function_of(item).and_then(|it| it.owner.as_ref());
            item.parent.is_none() && wanted(owner.unwrap_or(&item.name))
        };
        let items = self.outside_tests().filter(is_wanted);
        items
            .map(|item| self.render(item, detail))
            .dedup()
            .join("\n")
    }

    /// The function, type or constant called `name`, which may be qualified in any way.
    pub fn definition_of(&self, name: &str, detail: Detail) -> Option<String> {
        let plain = name.rsplit('.').next()?;
        let is_exact = |item: &&Item| {
            self.function_of(item)
                .is_some_and(|it| it.qualified == name)
        };
        let has_exact = self.outside_tests().any(|item| is_exact(&item));
        let is_meant = |item: &&Item| match self.function_of(item) {
            _ if has_exact => is_exact(item),
            Some(function) if item.parent.is_none() && function.owner.as_deref() == Some(plain) => {
                true
            }
            _ => item.name == plain,
        };
        let items = self.outside_tests().filter(is_meant);
        Some(items.map(|item| self.render(item, detail)).join("\n\n")).filter(|it| !it.is_empty())
    }

    /// `code` less the file's import statements, but for those that rename something.
    pub fn less_imports(&self, code: &str) -> String {
        let statements = self
            .structure
            .imports
            .iter()
            .filter_map(|it| it.statement.clone());
        let plain = statements
            .map(|bytes| self.slice(bytes))
            .filter(|it| !it.contains(" as "));
        plain.fold(code.to_owned(), |code, statement| {
            code.replace(statement, "")
        })
    }

    fn outside_tests(&self) -> impl Iterator<Item = &Item> {
        let tests = &self.structure.inline_tests;
        (self.structure.items.iter())
            .filter(|item| !tests.iter().any(|it| it.contains(&item.bare.start)))
    }

    fn render(&self, item: &Item, detail: Detail) -> String {
        let whole = item.group.as_ref().unwrap_or(&item.documented);
        let start = lines::whole(&self.text, whole.clone()).start;
        let inside = (self.structure.items.iter()).filter(|it| whole.contains(&it.bare.start));
        let cuts = inside.flat_map(|inner| self.cuts_for(inner, detail));
        let shifted = cuts.map(|(bytes, text)| {
            (
                bytes.start.saturating_sub(start)..bytes.end.min(whole.end).saturating_sub(start),
                text,
            )
        });
        let text = lines::edited(self.slice(start..whole.end), shifted.collect());
        let is_shown = |line: &&str| detail != Detail::Signatures || !line.trim().is_empty();
        text.trim_end().lines().filter(is_shown).join("\n")
    }

    fn cuts_for(&self, item: &Item, detail: Detail) -> Vec<(Range<usize>, String)> {
        let whole_lines =
            |bytes: &Range<usize>| (lines::whole(&self.text, bytes.clone()), String::new());
        match (self.function_of(item), detail) {
            (_, Detail::Bodies) | (None, Detail::Docs) => vec![],
            (Some(_), Detail::Docs) if item.code.is_empty() => vec![],
            (Some(_), Detail::Docs) => vec![(item.code.clone(), "...".to_owned())],
            (Some(function), _) if !function.public && function.owner.is_some() => {
                vec![whole_lines(&item.documented)]
            }
            (Some(function), _) => vec![(item.documented.clone(), function.signature.clone())],
            (None, _) => {
                let comment = (item.documented.start..item.decorated.start, String::new());
                item.docstring
                    .iter()
                    .map(whole_lines)
                    .chain([comment])
                    .collect()
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::languages::{go, python};

    const PYTHON: &str = "import db\nprint('loaded')\nclass User(db.Model):\n    \"\"\"A member.\"\"\"\n    name = db.Column()\n    def greet(self):\n        \"\"\"Greets.\"\"\"\n        return 'hello'\n    def _salt(self):\n        return 7\ndef greet():\n    return 'bye'\n";

    fn python() -> Module {
        Module::parse(python::LANGUAGE.source, "a.py".into(), PYTHON.into()).unwrap()
    }

    #[test]
    fn each_detail_adds_to_the_last() {
        let parts = [
            "name = db",
            "def greet(self)",
            "A member",
            "Greets",
            "_salt",
            "hello",
            "bye",
            "loaded",
        ];
        let shown = |detail| {
            let text = python().declarations(|name| name == "User", detail);
            parts.iter().filter(|part| text.contains(**part)).count()
        };
        assert_eq!(
            [Detail::Signatures, Detail::Docs, Detail::Bodies].map(shown),
            [2, 5, 6]
        );
    }

    #[test]
    fn a_qualified_name_picks_one_of_two_namesakes() {
        let method = python()
            .definition_of("User.greet", Detail::Bodies)
            .unwrap();
        assert!(
            method.contains("hello") && !method.contains("bye"),
            "{method}"
        );
        assert!(
            python()
                .definition_of("app.models.User", Detail::Docs)
                .unwrap()
                .starts_with("class User")
        );
        assert_eq!(python().definition_of("db", Detail::Bodies), None);
    }

    #[test]
    fn methods_that_stand_apart_come_with_their_type() {
        let text = "package a\n\ntype Hook struct { ID string }\n\n// Name names it.\nfunc (h Hook) Name() string { return h.ID + \"!\" }\n\nfunc Other() {}\n";
        let module = Module::parse(go::LANGUAGE.source, "a.go".into(), text.into()).unwrap();
        assert_eq!(
            module.declarations(|name| name == "Hook", Detail::Signatures),
            "type Hook struct { ID string }\nfunc (h Hook) Name() string"
        );
    }
}
