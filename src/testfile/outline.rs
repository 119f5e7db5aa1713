//! Parses a test file into a tree of items: imports, helpers, set-up, suites and tests.
//!
//! | Capture | Marks |
//! |---|---|
//! | `@test`, `@suite`, `@function` | With `@name` and `@body`. `TestSyntax::role` sorts functions. A loop is a suite with no name |
//! | `@definition`, `@variable`, `@setup` | With `@name`, which may be a pattern of several names |
//! | `@import`, `@header`, `@tail`, `@ignored` | See `Role` |
//! | `@attribute` | A node that belongs to the item after it |
//! | `@step` | A statement of a hook that runs before each test |
//! | `@group` | A node whose children are items of the scope around it |
//! | `@string`, `@doc`, `@local`, `@member` | Tokens; see `tokens::Kind` |
//! | `@format` | A `@string` whose `{name}`s are names, where the grammar does not parse those |

use std::collections::{HashMap, HashSet};
use std::sync::OnceLock;

use camino::Utf8Path;
use itertools::Itertools;
use tree_sitter::Node;

use super::captures::{self, Match};
use super::tokens::{self, Kind, unquoted};
use super::{Import, Span, Test, TestFile, TestSyntax, recover};
use crate::journal::OBSERVED_COMMENT;

/// Suites nested deeper than this are not looked into.
const MAX_NESTING: usize = 32;

/// Where several patterns capture one node, the earliest role here wins.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Role {
    /// Never carried from one file to another.
    Ignored,
    /// Opens the file, as a package clause does.
    Header,
    /// Stays last, as a call of the runner does.
    Tail,
    Import,
    /// Takes effect without being named: a hook, or any statement that is nothing else.
    SetUp,
    Test,
    Suite,
    /// State that set-up assigns.
    Variable,
    /// Needed only where it is named.
    Definition,
}

#[derive(Debug)]
pub struct Item {
    pub role: Role,
    /// With its decorators or attributes.
    pub span: Span,
    /// Where the comments directly above it start.
    pub lead: usize,
    pub name_span: Span,
    /// An identifier, or a title without its quotes.
    pub name: String,
    pub defines: Vec<String>,
    pub body: Span,
    pub children: Vec<Item>,
    pub imports: Vec<Import>,
    /// It lies in a `@group`.
    pub grouped: bool,
}

/// The way down to one test.
pub struct Chain<'a> {
    /// The file's root, then the suites.
    pub scopes: Vec<&'a Item>,
    pub test: &'a Item,
}

impl Chain<'_> {
    pub fn name(&self) -> Vec<String> {
        let items = self.scopes.iter().skip(1).chain([&self.test]);
        let named = items.filter(|item| !item.is_loop());
        named.map(|item| item.name.clone()).collect()
    }

    pub fn holds(&self, item: &Item) -> bool {
        let mut items = self.scopes.iter().chain([&self.test]);
        items.any(|own| std::ptr::eq(*own, item))
    }
}

impl Item {
    fn new(role: Role, span: Span) -> Self {
        Self {
            role,
            lead: span.start,
            name_span: span.start..span.start,
            name: String::new(),
            defines: Vec::new(),
            body: span.clone(),
            children: Vec::new(),
            imports: Vec::new(),
            grouped: false,
            span,
        }
    }

    /// From its start to its body.
    pub fn head(&self) -> Span {
        self.span.start..self.body.start
    }

    pub fn is_loop(&self) -> bool {
        self.role == Role::Suite && self.name_span.is_empty()
    }

    pub fn has_tests(&self) -> bool {
        self.role == Role::Test || self.children.iter().any(Self::has_tests)
    }

    pub fn with_role(&self, role: Role) -> impl DoubleEndedIterator<Item = &Self> {
        self.children.iter().filter(move |item| item.role == role)
    }

    /// Everything below it, in the order of the file.
    pub fn descendants(&self) -> Vec<&Self> {
        let below = |item| std::iter::once(item).chain(Self::descendants(item));
        self.children.iter().flat_map(below).collect()
    }

    pub(super) fn chains(&self) -> Vec<Chain<'_>> {
        let mut chains = Vec::new();
        for item in &self.children {
            if item.role == Role::Test {
                chains.push(Chain {
                    scopes: Vec::new(),
                    test: item,
                });
            }
            chains.extend(item.chains());
        }
        for chain in &mut chains {
            chain.scopes.insert(0, self);
        }
        chains
    }
}

pub fn parse(syntax: &'static TestSyntax, path: &Utf8Path, text: &str) -> TestFile {
    let mut file = TestFile {
        tests: Vec::new(),
        path: path.to_owned(),
        text: text.to_owned(),
        syntax,
        tree: None,
        tokens: Vec::new(),
        root: Item::new(Role::Suite, 0..text.len()),
        errors: Vec::new(),
        facts: OnceLock::new(),
    };
    let Some((tree, broken)) = recover::parse(syntax, path, text) else {
        return file;
    };
    let matches = captures::run(syntax.outline, &tree, text);
    (file.tokens, file.errors) = tokens::scan(&tree, text, &matches);
    file.errors.extend(broken);
    file.root.children = Reader::new(&file, &matches).items(tree.root_node(), 0);
    let newlines = text.match_indices('\n').map(|(at, _)| at).collect_vec();
    let chains = file.root.chains();
    let pins = file.grouped_pins();
    let described = chains.iter().map(|chain| {
        let mut test = describe(&file, chain, &newlines);
        if pins.contains(&chain.test.span.start) {
            test.comments.insert(0, OBSERVED_COMMENT.to_owned());
        }
        test
    });
    file.tests = described.collect();
    file.tree = Some(tree);
    file
}

struct Reader<'a> {
    file: &'a TestFile,
    /// `None` stands for a `@function`, whose role the language decides.
    roles: HashMap<&'a Span, Vec<(Option<Role>, &'a Match)>>,
    attributes: HashSet<&'a Span>,
    groups: HashSet<&'a Span>,
}

impl<'a> Reader<'a> {
    fn new(file: &'a TestFile, matches: &'a [Match]) -> Self {
        let mut roles: HashMap<_, Vec<_>> = HashMap::new();
        for found in matches {
            for (capture, span) in found.iter() {
                let role = match capture {
                    "ignored" => Some(Role::Ignored),
                    "header" => Some(Role::Header),
                    "tail" => Some(Role::Tail),
                    "import" => Some(Role::Import),
                    "setup" => Some(Role::SetUp),
                    "test" => Some(Role::Test),
                    "suite" => Some(Role::Suite),
                    "variable" => Some(Role::Variable),
                    "definition" => Some(Role::Definition),
                    "function" => None,
                    _ => continue,
                };
                roles.entry(span).or_default().push((role, found));
            }
        }
        let all = |name| {
            let captures = matches.iter().flat_map(Match::iter);
            captures
                .filter(|(capture, _)| *capture == name)
                .map(|(_, span)| span)
                .collect()
        };
        Self {
            file,
            roles,
            attributes: all("attribute"),
            groups: all("group"),
        }
    }

    fn items(&self, scope: Node, nesting: usize) -> Vec<Item> {
        let mut items = Vec::new();
        let mut attributes_start = None;
        for node in scope.named_children(&mut scope.walk()) {
            let span = node.byte_range();
            if node.kind().ends_with("comment") || nesting > MAX_NESTING {
                continue;
            }
            if self.attributes.contains(&span) {
                attributes_start.get_or_insert(span.start);
            } else if node.is_error() || self.groups.contains(&span) {
                let inner = self.items(node, nesting + 1).into_iter();
                let sound = inner.filter(|it| !node.is_error() || it.role != Role::SetUp);
                items.extend(sound.map(|item| Item {
                    grouped: true,
                    ..item
                }));
            } else {
                let start = attributes_start.take().unwrap_or(span.start);
                items.push(self.item(node, start, nesting));
            }
        }
        items
    }

    fn item(&self, node: Node, start: usize, nesting: usize) -> Item {
        let file = self.file;
        let end = start + file.slice(&(start..node.end_byte())).trim_end().len();
        let mut item = Item::new(Role::SetUp, start..end);
        item.lead = file.lead(start);
        // Decorators and `export` wrap the node that the query knows.
        let last = node.named_children(&mut node.walk()).last();
        let wrapped = last.filter(|inner| inner.end_byte() == node.end_byte());
        let mut nodes = std::iter::once(node).chain(wrapped);
        let Some(found) = nodes.find_map(|it| self.roles.get(&it.byte_range())) else {
            return item;
        };
        let role_of = |(role, found): &(Option<Role>, &Match)| {
            role.unwrap_or_else(|| {
                let name = found.get("name").unwrap_or(&item.name_span);
                (file.syntax.role)(file.slice(&(start..name.start)), file.slice(name))
            })
        };
        let role = found.iter().map(role_of).min().unwrap_or(Role::SetUp);
        let found = found.iter().filter(|it| role_of(it) == role).collect_vec();
        let all = |name| found.iter().filter_map(move |(_, it)| it.get(name));
        item.role = role;
        item.defines = all("name")
            .flat_map(|it| file.names(it))
            .unique()
            .map(String::from)
            .collect();
        if let Some(name) = all("name").next() {
            item.name = unquoted(file.slice(name)).to_owned();
            item.name_span = name.clone();
        }
        if matches!(role, Role::Test | Role::Suite) && item.defines != [item.name.as_str()] {
            item.defines.clear();
        }
        if let Some(body) = all("body").next() {
            item.body = body.clone();
        }
        if role == Role::Import {
            item.imports = (file.syntax.imports.read)(node, &file.text);
        }
        if let Some(body) = node_at(node, &item.body).filter(|_| role == Role::Suite) {
            // A loop's body may be one statement, with no brackets.
            item.children = match item.is_loop() && self.roles.contains_key(&item.body) {
                true => vec![self.item(body, item.body.start, nesting + 1)],
                false => self.items(body, nesting + 1),
            };
        }
        item
    }
}

/// The outermost node below `root` that covers exactly `span`.
pub fn node_at<'tree>(root: Node<'tree>, span: &Span) -> Option<Node<'tree>> {
    let innermost = root.descendant_for_byte_range(span.start, span.end);
    let same = |node: &Node| node.parent().is_some() && node.byte_range() == *span;
    std::iter::successors(innermost, Node::parent)
        .take_while(same)
        .last()
}

fn describe(file: &TestFile, chain: &Chain, newlines: &[usize]) -> Test {
    let test = chain.test;
    let line = |at: usize| newlines.partition_point(|&newline| newline < at) as u32 + 1;
    let above = file.tokens_in(&(test.lead..test.body.start)).iter();
    let table = test.span.start..test.name_span.start;
    let opening = file.opening_comments(test).into_iter();
    let comments = above
        .filter(|token| token.kind == Kind::Comment)
        .map(|token| token.span.clone())
        // Pins among the rows of its table do not make it one.
        .filter(|it| !(table.contains(&it.start) && file.says(it, OBSERVED_COMMENT)))
        .chain(opening)
        .unique()
        .flat_map(|span| comment_lines(file.slice(&span), file.syntax.line_comment));
    Test {
        name: chain.name(),
        text: file.slice(&test.span).to_owned(),
        lines: line(test.span.start)..=line(test.span.end),
        comments: comments.collect(),
        mentions: file.names(&test.span).unique().map(String::from).collect(),
    }
}

pub fn comment_lines(comment: &str, marker: &str) -> Vec<String> {
    let block = [("/*", "*/"), ("\"\"\"", "\"\"\""), ("'''", "'''")]
        .into_iter()
        .find_map(|(open, close)| comment.strip_prefix(open)?.strip_suffix(close));
    let is_marker = |c| {
        if block.is_some() {
            c == '*'
        } else {
            marker.contains(c)
        }
    };
    let lines = block.unwrap_or(comment).lines();
    lines
        .map(|line| line.trim().trim_start_matches(is_marker).trim().to_owned())
        .filter(|line| !line.is_empty())
        .collect()
}
