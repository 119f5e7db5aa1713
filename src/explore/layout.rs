//! Breaks long lines at their brackets, as the usual formatters do.

use itertools::Itertools;

#[derive(Debug, Clone)]
pub enum Doc {
    Atom(String),
    Row(Vec<Doc>),
    /// A literal in one piece, and in several.
    Text(String, Vec<String>),
    /// Items between brackets: all on one line, or one to a line.
    Group(&'static str, Vec<Doc>, &'static str),
}

impl From<&str> for Doc {
    fn from(text: &str) -> Self {
        Self::Atom(text.to_owned())
    }
}

impl From<String> for Doc {
    fn from(text: String) -> Self {
        Self::Atom(text)
    }
}

impl Doc {
    pub fn group(open: &'static str, items: Vec<Doc>, close: &'static str) -> Self {
        Self::Group(open, items, close)
    }

    pub fn call(callee: impl Into<Doc>, arguments: Vec<Doc>) -> Self {
        Self::Row(vec![callee.into(), Self::Group("(", arguments, ")")])
    }

    pub fn flat(&self) -> String {
        match self {
            Self::Atom(text) | Self::Text(text, _) => text.clone(),
            Self::Row(parts) => parts.iter().map(Self::flat).collect(),
            Self::Group(open, items, close) => {
                format!("{open}{}{close}", items.iter().map(Self::flat).join(", "))
            }
        }
    }

    fn width(&self) -> usize {
        self.flat().chars().count()
    }

    fn into_parts(self, parts: &mut Vec<Doc>) {
        match self {
            Self::Row(row) => row.into_iter().for_each(|part| part.into_parts(parts)),
            other => parts.push(other),
        }
    }
}

/// Lines of source, kept within a width where brackets allow it.
pub struct Page {
    text: String,
    width: usize,
    indent: usize,
}

impl Page {
    pub fn new(width: usize, indent: usize) -> Self {
        Self {
            text: String::new(),
            width,
            indent,
        }
    }

    pub fn blank(&mut self) {
        self.text.push('\n');
    }

    pub fn fits(&self, depth: usize, doc: &Doc) -> bool {
        depth * self.indent + doc.width() <= self.width
    }

    pub fn line(&mut self, depth: usize, doc: impl Into<Doc>) {
        let doc = doc.into();
        if self.fits(depth, &doc) {
            return self.put(depth, &doc.flat());
        }
        let mut parts = Vec::new();
        doc.into_parts(&mut parts);
        let breakable = |part: &Doc| match part {
            Doc::Group(_, items, _) => !items.is_empty(),
            Doc::Text(_, pieces) => pieces.len() > 1,
            _ => false,
        };
        let groups = || parts.iter().positions(breakable);
        let head_fits = |at: &usize| self.fits(depth, &Doc::Row(parts[..*at].to_vec()));
        let widest = groups()
            .filter(head_fits)
            .max_by_key(|at| parts[*at].width());
        // What is checked reads best in one piece, before what it should equal.
        let comparison = parts
            .iter()
            .position(|part| matches!(part, Doc::Atom(text) if text.ends_with("== ")));
        let expected = groups()
            .filter(head_fits)
            .find(|at| comparison.is_some_and(|sign| *at > sign));
        let Some(at) = expected.or(widest).or_else(|| groups().next()) else {
            return self.put(depth, &Doc::Row(parts).flat());
        };
        let mut tail = parts.split_off(at + 1);
        let (open, items, close) = match parts.pop() {
            Some(Doc::Group(open, items, close)) => (open, items, close),
            text => ("(", text.into_iter().collect(), ")"),
        };
        parts.push(open.trim_end().into());
        self.put(depth, &Doc::Row(parts).flat());
        self.items(depth + 1, open == "(", items);
        tail.insert(0, close.trim_start().into());
        self.line(depth, Doc::Row(tail));
    }

    /// One item to a line, except that arguments and runs of numbers share a line where they fit.
    fn items(&mut self, depth: usize, arguments: bool, items: Vec<Doc>) {
        let together = Doc::group("", items.clone(), "");
        if self.fits(depth, &together) && (arguments || items.len() > 6) {
            return self.put(depth, &together.flat());
        }
        if let ([Doc::Text(_, pieces)], true) = (items.as_slice(), arguments) {
            return pieces.iter().for_each(|it| self.put(depth, it));
        }
        // After a lone item in parentheses, a comma could make a tuple.
        let comma = if arguments && items.len() == 1 {
            ""
        } else {
            ","
        };
        for item in items {
            self.line(depth, Doc::Row(vec![item, comma.into()]));
        }
    }

    fn put(&mut self, depth: usize, line: &str) {
        self.text.push_str(&" ".repeat(depth * self.indent));
        self.text.push_str(line);
        self.text.push('\n');
    }

    pub fn finish(self) -> String {
        self.text
    }
}
