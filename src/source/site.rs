//! A place where code can be broken, and the ways of breaking it that languages share.

use tree_sitter::Node;

use super::{Function, HELPER, Module, ancestors};

/// A node that the mutants query captured.
pub struct Site<'a> {
    /// The capture's name, such as `operator` or `result`.
    pub capture: &'static str,
    pub node: Node<'a>,
    pub function: &'a Function,
    pub module: &'a Module,
}

/// Swapping one of these is the same as negating its comparison.
pub(super) const EQUALITIES: [&str; 8] = ["==", "!=", "===", "!==", "is", "is not", "in", "not in"];

/// Those of most languages. A language's own come first.
#[rustfmt::skip]
const COMMON_SWAPS: &[(&str, &[&str])] = &[
    ("==", &["!="]), ("!=", &["=="]),
    ("<", &["<=", ">="]), ("<=", &["<", ">"]), (">", &[">=", "<="]), (">=", &[">", "<"]),
    ("+", &["-"]), ("-", &["+"]), ("+=", &["-="]), ("-=", &["+="]),
    ("&", &["|"]), ("|", &["&"]), ("^", &["&"]), ("|=", &["&="]), ("&=", &["|="]),
    ("<<", &[">>"]), (">>", &["<<"]), ("++", &["--"]), ("--", &["++"]),
    ("*", &["+"]), ("/", &["*"]), ("%", &["/"]), ("*=", &["+="]), ("/=", &["*="]), ("%=", &["/="]),
    ("&&", &["||"]), ("||", &["&&"]), ("true", &["false"]), ("false", &["true"]),
    ("min", &["max"]), ("max", &["min"]),
];

impl<'a> Site<'a> {
    pub fn text(&self) -> &'a str {
        self.text_of(self.node)
    }

    pub fn text_of(&self, node: Node) -> &'a str {
        self.module.slice(node.byte_range())
    }

    /// The named nodes on either side of an operator.
    pub fn operands(&self) -> impl Iterator<Item = Node<'a>> + use<'a> {
        self.node
            .prev_named_sibling()
            .into_iter()
            .chain(self.node.next_named_sibling())
    }

    /// The terms of the sum that an operator is part of.
    pub fn terms(&self) -> Vec<Node<'a>> {
        let is_sum = |node: &Node| {
            node.child_by_field_name("operator")
                .is_some_and(|sign| sign.kind().starts_with('+'))
        };
        let mut pending: Vec<_> = ancestors(self.node)
            .take_while(is_sum)
            .last()
            .into_iter()
            .collect();
        let mut terms = Vec::new();
        while let Some(node) = pending.pop() {
            match is_sum(&node)
                || matches!(node.kind(), "parenthesized_expression" | "expression_list")
            {
                true => pending.extend(super::children(node)),
                false => terms.push(node),
            }
        }
        terms
    }

    /// The text before and after each use of the name `name` in the function, up to the site.
    pub fn earlier_uses(&self, name: &str) -> Vec<(&'a str, &'a str)> {
        let text = self
            .module
            .slice(self.function.bytes.start..self.node.end_byte());
        let is_word = |c: char| c.is_alphanumeric() || c == '_';
        (text.match_indices(name))
            .map(|(at, _)| (&text[..at], &text[at + name.len()..]))
            .filter(|(before, after)| !before.ends_with(is_word) && !after.starts_with(is_word))
            .map(|(before, after)| (before.trim_end(), after.trim_start()))
            .collect()
    }

    /// Whether the site lies directly in a branch of an `if` with no `else`, so that code follows.
    pub fn is_guarded(&self) -> bool {
        let is_wrapping = |node: &Node| {
            matches!(
                node.kind(),
                "block" | "statement_list" | "expression_statement"
            )
        };
        let holder = ancestors(self.node).find(|node| !is_wrapping(node));
        holder.is_some_and(|node| {
            node.kind().starts_with("if_") && node.child_by_field_name("alternative").is_none()
        })
    }

    /// The site's value, passed through the helper that alters it.
    pub fn altered(&self) -> Vec<String> {
        vec![format!("{HELPER}({})", self.text())]
    }

    /// The replacements that need no knowledge of the language beyond its `Mutation`.
    pub fn usual(&self) -> Vec<String> {
        let text = self.text();
        match self.capture {
            "operator" | "operator.logical" | "operator.sum" | "boolean" => self
                .swaps(text)
                .iter()
                .map(|&swap| swap.to_owned())
                .collect(),
            "guard" => vec![format!("/* {} */", text.replace("*/", "* /"))],
            "guard.list" => vec!["[]".to_owned()],
            "condition" => self.negated().into_iter().collect(),
            "number" => next_number(text).into_iter().collect(),
            "string" => longer_string(text).into_iter().collect(),
            _ => Vec::new(),
        }
    }

    fn swaps(&self, operator: &str) -> &'static [&'static str] {
        let own = self.module.syntax.mutation.swaps;
        own.iter()
            .chain(COMMON_SWAPS)
            .find(|(from, _)| *from == operator)
            .map_or(&[], |(_, to)| to)
    }

    fn negated(&self) -> Option<String> {
        let not = self.module.syntax.mutation.not;
        let tokens: Vec<_> = self
            .node
            .children(&mut self.node.walk())
            .map(|child| self.text_of(child))
            .collect();
        match tokens[..] {
            [_, operator, _]
                if EQUALITIES.contains(&operator) && !self.swaps(operator).is_empty() =>
            {
                None
            }
            _ if self.text().eq_ignore_ascii_case("true") => None,
            _ if tokens.is_empty() || self.node.kind() == "parenthesized_expression" => {
                Some(format!("{not}{}", self.text()))
            }
            _ => Some(format!("{not}({})", self.text())),
        }
    }
}

/// A neighbouring number, written the same way. Larger integers step down, so as not to overflow.
fn next_number(text: &str) -> Option<String> {
    let (radix, prefix) = match text.get(..2) {
        Some("0x" | "0X") => (16, 2),
        Some("0o" | "0O") => (8, 2),
        Some("0b" | "0B") => (2, 2),
        _ => (10, 0),
    };
    let (prefix, rest) = text.split_at(prefix);
    let (digits, suffix) = rest.split_at(
        rest.find(|c: char| !c.is_digit(radix) && c != '_')
            .unwrap_or(rest.len()),
    );
    if digits.is_empty() {
        return suffix
            .starts_with('.')
            .then(|| format!("{prefix}1{suffix}"));
    }
    if radix == 10 && digits.len() > 1 && digits.starts_with('0') {
        return None;
    }
    let value = u128::from_str_radix(&digits.replace('_', ""), radix).ok()?;
    let next = if value < 127 { value + 1 } else { value - 1 };
    Some(match radix {
        16 => format!("{prefix}{next:x}{suffix}"),
        8 => format!("{prefix}{next:o}{suffix}"),
        2 => format!("{prefix}{next:b}{suffix}"),
        _ => format!("{next}{suffix}"),
    })
}

/// The string with one more letter at its end.
fn longer_string(text: &str) -> Option<String> {
    let closed = text.trim_end_matches('#');
    let opened = closed.trim_start_matches(|c: char| c.is_alphabetic() || c == '#');
    let quote = ["\"\"\"", "'''", "\"", "'", "`"]
        .into_iter()
        .find(|quote| {
            opened.len() >= 2 * quote.len() && opened.starts_with(quote) && opened.ends_with(quote)
        })?;
    let (content, end) = text.split_at(closed.len() - quote.len());
    Some(format!("{content}X{end}"))
}
