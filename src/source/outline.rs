//! A file with parts left out, for prompts.

use std::ops::Range;

use itertools::Itertools;

use super::structure::{Item, ItemKind};
use super::{Definition, Function, Module, lines, words};

/// A constant of more lines is a table, and worth leaving out.
const SHORT_VALUE: usize = 4;

type Cut = (Range<usize>, String);

impl Module {
    /// The file with every function body withheld. Imports, types, constants, signatures and docs
    /// stay; functions that `keep` turns down are left out whole, and so are private tables that
    /// no kept function names.
    pub fn outline(&self, keep: impl Fn(&Function) -> bool) -> String {
        let kept = self.functions.iter().filter(|function| keep(function));
        let words = kept.flat_map(|it| {
            [&it.signature]
                .into_iter()
                .chain(it.doc.as_ref().map(|doc| &doc.text))
        });
        let words: String = words.map(String::as_str).collect();
        let mut cuts = self.function_cuts(&keep);
        cuts.extend(self.table_cuts(|item| !item.public && !words.contains(&item.name)));
        lines::edited(&self.text, cuts)
    }

    /// What a reader of `code` needs of the rest of the file: no function, docstring or table that it does not name.
    pub fn surroundings(&self, code: &str) -> String {
        let mut cuts = self.function_cuts(&|_| false);
        cuts.extend(self.table_cuts(|item| !code.contains(&item.name)));
        let is_cut = |bytes: &&Range<usize>| cuts.iter().any(|(cut, _)| cut.contains(&bytes.start));
        let docstrings = self
            .structure
            .docstrings
            .iter()
            .filter(|bytes| !is_cut(bytes));
        let docstrings: Vec<_> = docstrings.map(|bytes| self.cut(bytes)).collect();
        lines::edited(&self.text, [cuts, docstrings].concat())
    }

    /// The declarations, without methods, of the file's types that `code` names.
    pub fn declarations_for(&self, code: &str) -> String {
        let declaration = |definition: &Definition| {
            let methods = self.functions.iter().map(|it| it.bytes.start);
            let first = methods.filter(|at| definition.bytes.contains(at)).min();
            self.slice(definition.bytes.start..first.unwrap_or(definition.bytes.end))
        };
        let named = self
            .definitions
            .iter()
            .filter(|it| names_type(code, &it.name));
        named.map(declaration).join("\n")
    }

    /// The file with only the functions that `keep` takes, and those whole.
    pub fn with_only(&self, keep: impl Fn(&Function) -> bool) -> String {
        let mut cuts = self.function_cuts(&keep);
        cuts.retain(|(_, stand_in)| stand_in.is_empty());
        lines::edited(&self.text, cuts)
    }

    fn function_cuts(&self, keep: &dyn Fn(&Function) -> bool) -> Vec<Cut> {
        let cut = |item: &Item| match item.kind {
            ItemKind::Function(index) if !keep(&self.functions[index]) => {
                Some(self.cut(&item.documented))
            }
            ItemKind::Function(_) if !item.code.is_empty() => {
                Some((item.code.clone(), "...".to_owned()))
            }
            _ => None,
        };
        let tests = self
            .structure
            .inline_tests
            .iter()
            .map(|test| self.cut(test));
        self.structure
            .items
            .iter()
            .filter_map(cut)
            .chain(tests)
            .collect()
    }

    /// A table is given with `=`; a type's definition is not.
    fn table_cuts(&self, is_unneeded: impl Fn(&Item) -> bool) -> impl Iterator<Item = Cut> {
        let is_table = |item: &&Item| {
            let text = self.slice(item.bare.clone());
            let opening = text.lines().next().unwrap_or_default();
            item.kind == ItemKind::Value
                && item.parent.is_none()
                && item.group.is_none()
                && opening.contains(" = ")
                && !opening.contains("type ")
                && text.lines().count() > SHORT_VALUE
        };
        let tables = self.structure.items.iter().filter(is_table);
        tables
            .filter(move |item| is_unneeded(item))
            .map(|item| self.cut(&item.documented))
    }

    fn cut(&self, bytes: &Range<usize>) -> Cut {
        (lines::whole(&self.text, bytes.clone()), String::new())
    }
}

fn names_type(code: &str, name: &str) -> bool {
    name.starts_with(char::is_uppercase) && words(code).contains(name)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::languages::python;

    const TEXT: &str = "\"\"\"Rates.\"\"\"\n_RATES = [\n    1,\n    2,\n    3,\n]\nNAMES = [\n    'a',\n    'b',\n    'c',\n]\nLIMIT = 3\ndef rate(n):\n    return _RATES[n]\n";

    #[test]
    fn tables_are_shown_only_to_a_reader_who_needs_them() {
        let module = Module::parse(python::LANGUAGE.source, "a.py".into(), TEXT.into()).unwrap();
        let parts = ["Rates.", "_RATES", "NAMES", "LIMIT", "def rate"];
        let shown = |text: String| parts.map(|part| text.contains(part));
        assert_eq!(
            shown(module.outline(|_| true)),
            [true, false, true, true, true]
        );
        assert_eq!(
            shown(module.surroundings("return _RATES[n]")),
            [false, true, false, true, false]
        );
    }
}
