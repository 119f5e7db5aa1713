//! The code that a function leads to within its module.

use std::collections::{BTreeMap, BTreeSet};
use std::ops::Range;

use super::Module;
use super::syntax::is_comment;

impl Module {
    /// The tokens of `function`, and of each function and constant that it names by any route.
    /// Two of these are equal if only comments, docs, layout or other code differ.
    pub fn code_behind(&self, function: &str) -> Option<BTreeMap<&str, Vec<&str>>> {
        let first = self.function(function)?;
        let functions = (self.functions.iter()).map(|it| (&it.name, &it.qualified, &it.bytes));
        let has_methods = |bytes: &Range<usize>| {
            (self.functions.iter()).any(|function| bytes.contains(&function.bytes.start))
        };
        let values = (self.definitions.iter())
            .filter(|it| !has_methods(&it.bytes))
            .map(|it| (&it.name, &it.name, &it.bytes));
        let mut left: Vec<_> = functions.chain(values).collect();
        let mut code = BTreeMap::<&str, Vec<&str>>::new();
        let mut named = BTreeSet::new();
        while let Some(at) = left.iter().position(|(name, qualified, _)| {
            **qualified == first.qualified || named.contains(name.as_str())
        }) {
            let (name, qualified, bytes) = left.remove(at);
            let tokens = self.tokens(bytes);
            named.extend(tokens.iter().copied().filter(|token| token != name));
            code.entry(qualified).or_default().extend(tokens);
        }
        Some(code)
    }

    fn tokens(&self, bytes: &Range<usize>) -> Vec<&str> {
        let (mut tokens, mut pending) = (Vec::new(), vec![self.tree.root_node()]);
        while let Some(node) = pending.pop() {
            let range = node.byte_range();
            let is_outside = range.end <= bytes.start || bytes.end <= range.start;
            if is_outside || is_comment(&node) || self.structure.docstrings.contains(&range) {
                continue;
            }
            // The text of a string is no child of its node, in some grammars.
            match node.child_count() == 0 || node.kind().ends_with("_content") {
                true => tokens.push(self.slice(range)),
                false => pending.extend(
                    node.children(&mut node.walk())
                        .collect::<Vec<_>>()
                        .iter()
                        .rev(),
                ),
            }
        }
        tokens
    }
}
