//! What code knows in advance, and does not work out: the answers to given values, or that it is tested.
//!
//! | Capture | Marks |
//! |---|---|
//! | `@literal`, `@variable`, `@inert` | A number or text; a name; a name that holds no value, such as a callee |
//! | `@name`, `@value` | A name gets a value |
//! | `@side`, `@membership` | Both sides of a test for equality; such a test against each of several values |
//! | `@scale` | Both sides of a comparison by size, or of a remainder; a search among bounds |
//! | `@when`, `@case`, `@key` | A condition; the values of a case; a key of a map. The answer follows, or is `@then` |
//! | `@row`, `@pairs`, `@list` | A row that ends with its answer; keys and answers in turn; any list |
//! | `@equality`, `@result` | The body of an equality method; what any function gives back |
//! | `@runner` | A mention of a test runner |

use std::collections::{BTreeMap, BTreeSet, HashMap, HashSet};
use std::ops::{Range, RangeInclusive};

use itertools::Itertools;
use tree_sitter::Node;

use super::structure::ItemKind;
use super::syntax::is_comment;
use super::{Function, Module, Queries, ancestors, children};

/// Values are numbers in one notation and without a sign, or text without its quotes.
#[derive(Default)]
pub struct Shortcuts<'a> {
    /// With their lines.
    pub literals: Vec<(u32, String)>,
    /// The entries of each map or list of rows, and the branches of each function.
    pub tables: Vec<Vec<Entry>>,
    /// Lines that measure one variable against another, as code does that walks a list of bands.
    pub scales: Vec<u32>,
    /// Functions that give the same values whatever they are passed.
    pub constants: Vec<(&'a Function, Vec<String>)>,
    /// The lines of equality methods that compare nothing and say yes.
    pub always_equal: Vec<RangeInclusive<u32>>,
    pub runners: Vec<&'a str>,
}

/// A place where code singles out a value.
pub struct Entry {
    pub lines: RangeInclusive<u32>,
    pub key: Vec<String>,
    /// `None` if it is worked out; empty if it holds no number or text, as `true` does not.
    pub answer: Option<Vec<String>>,
    pub form: Form,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Form {
    Row,
    Branch,
    /// A branch on something that was worked out first, such as a length.
    Measure,
}

type Match<'a> = Vec<(&'static str, Node<'a>)>;
/// A list, and the cells of one of its rows.
type Row<'a> = (Node<'a>, Vec<Node<'a>>);

struct Reader<'a> {
    module: &'a Module,
    matches: Vec<Match<'a>>,
    /// By where they start.
    literals: BTreeMap<usize, String>,
    variables: BTreeMap<usize, &'a str>,
    /// The names that are given one constant value.
    named: HashMap<&'a str, Vec<String>>,
}

impl Module {
    /// Inline tests are left out, but for their literals.
    pub fn shortcuts(&self) -> Shortcuts<'_> {
        let reader = Reader::new(self);
        let entries = (reader.comparisons().chain(reader.cases())).chain(reader.rows());
        let tables = entries.into_group_map().into_iter();
        let literals = reader.literals.iter();
        Shortcuts {
            literals: (literals.map(|(at, value)| (self.lines.of(*at), value.clone()))).collect(),
            tables: (tables.sorted_by_key(|(table, _)| *table).map(|it| it.1)).collect(),
            scales: reader.scales(),
            constants: reader.constant_functions(),
            always_equal: reader.always_equal(),
            runners: reader.all("runner").map(|it| reader.text(it)).collect(),
        }
    }
}

fn captured<'a>(found: &Match<'a>, capture: &str) -> impl Iterator<Item = Node<'a>> {
    let nodes = found.iter().filter(move |(name, _)| *name == capture);
    nodes.map(|(_, node)| *node)
}

fn items(list: Node) -> Vec<Node> {
    let mut items = children(list);
    items.retain(|item| !is_comment(item));
    items
}

fn encloses(outer: Node, inner: Node) -> bool {
    outer.start_byte() <= inner.start_byte() && inner.end_byte() <= outer.end_byte()
}

/// What a literal stands for.
pub fn value_of(literal: &str) -> String {
    let quotes = ['"', '\'', '`'];
    if let (Some(first), Some(last)) = (literal.find(quotes), literal.rfind(quotes)) {
        return literal[first..=last].trim_matches(quotes).to_owned();
    }
    let digits = literal.replace('_', "");
    let suffix = digits.find(|c: char| c.is_alphabetic() && !"eEx".contains(c));
    let number = digits[..suffix.unwrap_or(digits.len())].parse::<f64>();
    number.map_or(literal.to_owned(), |number| number.to_string())
}

impl<'a> Reader<'a> {
    fn new(module: &'a Module) -> Self {
        let mut reader = Self {
            module,
            matches: vec![],
            literals: BTreeMap::new(),
            variables: BTreeMap::new(),
            named: HashMap::new(),
        };
        module.each_match(Queries::shortcuts, 0..module.text.len(), |captures| {
            reader.matches.push(captures.iter().collect());
        });
        let literals = (reader.all("literal"))
            .filter(|it| !module.structure.docstrings.contains(&it.byte_range()));
        reader.literals =
            (literals.map(|it| (it.start_byte(), value_of(reader.text(it))))).collect();
        let tests = &module.structure.inline_tests;
        let in_tests = |node: Node| tests.iter().any(|test| test.contains(&node.start_byte()));
        (reader.matches).retain(|found| !found.iter().any(|(_, node)| in_tests(*node)));
        let variables = reader
            .all("variable")
            .map(|it| (it.start_byte(), reader.text(it)));
        reader.variables = variables.collect();
        for inert in reader.all("inert").chain(reader.all("name")).collect_vec() {
            reader.variables.remove(&inert.start_byte());
        }
        reader.read_names();
        reader
    }

    fn read_names(&mut self) {
        let times = self.all("name").counts_by(|name| self.text(name));
        let rows = self
            .all("key")
            .chain(self.all("row"))
            .chain(self.all("pairs"));
        let rows: BTreeSet<_> = rows.map(|it| it.start_byte()).collect();
        for (name, value) in self.all("name").zip(self.all("value")).collect_vec() {
            // A table is read row by row, and not again wherever it is named.
            if times[self.text(name)] == 1
                && rows.range(value.byte_range()).next().is_none()
                && let Some(values) = self.constant(value.byte_range())
            {
                self.named.insert(self.text(name), values);
            }
        }
    }

    fn text(&self, node: Node) -> &'a str {
        self.module.slice(node.byte_range())
    }

    fn all(&self, capture: &'static str) -> impl Iterator<Item = Node<'a>> {
        (self.matches.iter()).flat_map(move |found| captured(found, capture))
    }

    /// The values within `bytes`, unless a variable is among them.
    fn constant(&self, bytes: Range<usize>) -> Option<Vec<String>> {
        let literals = self.literals.range(bytes.clone());
        let mut values = literals.map(|(_, value)| value.clone()).collect_vec();
        for (_, name) in self.variables.range(bytes) {
            match self.named.get(name) {
                Some(named) => values.extend_from_slice(named),
                None if name.starts_with(char::is_uppercase) => {}
                None => return None,
            }
        }
        Some(values)
    }

    /// `None` unless `key` is constant.
    fn entry(&self, key: Range<usize>, answer: Range<usize>, form: Form) -> Option<Entry> {
        let whole = key.start.min(answer.start)..key.end.max(answer.end);
        Some(Entry {
            lines: self.module.lines.span(&whole),
            key: self.constant(key).filter(|values| !values.is_empty())?,
            answer: self.constant(answer),
            form,
        })
    }

    /// The entry under the function that holds it; one for each value, if any of them will do.
    fn branches(&self, entry: Entry, is_any: bool) -> Vec<(usize, Entry)> {
        let function = self.module.function_at(*entry.lines.start());
        let table = function.map_or(usize::MAX, |function| function.bytes.start);
        let keys = entry.key.chunks(if is_any { 1 } else { entry.key.len() });
        let branch = |key: &[String]| Entry {
            key: key.to_vec(),
            lines: entry.lines.clone(),
            answer: entry.answer.clone(),
            form: entry.form,
        };
        keys.map(|key| (table, branch(key))).collect()
    }

    fn comparisons(&self) -> impl Iterator<Item = (usize, Entry)> {
        let answers: HashMap<Node, Node> = (self.matches.iter())
            .filter_map(|found| {
                let when = captured(found, "when").next()?;
                let mut later =
                    std::iter::successors(when.next_named_sibling(), Node::next_named_sibling);
                Some((
                    when,
                    (captured(found, "then").next()).or(later.find(|it| !is_comment(it)))?,
                ))
            })
            .collect();
        let read = move |found: &Match<'a>| {
            let sides: [Node; 2] = captured(found, "side").collect_array()?;
            let is_variable = |side: &Node| self.constant(side.byte_range()).is_none();
            let subject = sides.into_iter().filter(is_variable).exactly_one().ok()?;
            let key = sides.into_iter().find(|side| *side != subject)?;
            let answer = ancestors(key).find_map(|when| answers.get(&when));
            let answer = answer.map_or(key.end_byte()..key.end_byte(), Node::byte_range);
            let is_plain = !self.text(subject).contains(['(', '.', '%', '+', '*', '/']);
            let form = if is_plain {
                Form::Branch
            } else {
                Form::Measure
            };
            let entry = self.entry(key.byte_range(), answer, form)?;
            Some(self.branches(entry, captured(found, "membership").next().is_some()))
        };
        self.matches.iter().filter_map(read).flatten()
    }

    fn cases(&self) -> impl Iterator<Item = (usize, Entry)> {
        let read = |found: &Match<'a>| {
            let case = captured(found, "case").next()?;
            let rest = case.end_byte()..case.parent()?.end_byte();
            let answer = captured(found, "then")
                .next()
                .map_or(rest, |it| it.byte_range());
            let entry = self.entry(case.byte_range(), answer, Form::Branch)?;
            Some(self.branches(entry, true))
        };
        self.matches.iter().filter_map(read).flatten()
    }

    /// Each under the place of the list that holds it.
    fn rows(&self) -> impl Iterator<Item = (usize, Entry)> {
        let pairs = (self.all("key"))
            .filter_map(|key| Some((key.parent()?.parent()?, items(key.parent()?))));
        let in_turn = self.all("pairs").flat_map(|list| {
            let pairs = items(list).into_iter().tuples();
            pairs.map(move |(key, answer)| (list, vec![key, answer]))
        });
        let rows = (pairs.chain(in_turn))
            .chain(self.listed_rows())
            .chain(self.rows_of_two_lists());
        rows.filter_map(|(list, cells)| {
            let (answer, keys) = cells.split_last()?;
            let (first, others) = keys.split_first()?;
            let mut entry = self.entry(first.byte_range(), answer.byte_range(), Form::Row)?;
            for key in others {
                entry.key.extend(self.constant(key.byte_range())?);
            }
            Some((list.start_byte(), entry))
        })
    }

    fn listed_rows(&self) -> impl Iterator<Item = Row<'a>> {
        let cell = |item: Node<'a>| {
            let is_field = item.child_by_field_name("key").is_some();
            let value = item.child_by_field_name("value").filter(|_| is_field);
            value.unwrap_or(item)
        };
        let rows = self.all("row").filter_map(move |row| {
            let list = ancestors(row).find(|it| it.named_child_count() > 1)?;
            Some((list, items(row).into_iter().map(cell).collect()))
        });
        let rows: Vec<Row> = rows.collect();
        let lengths = rows.iter().counts_by(|(list, _)| *list);
        rows.into_iter().filter(move |(list, _)| lengths[list] > 1)
    }

    /// Two lists of one length, one after the other, may be keys and their answers.
    fn rows_of_two_lists(&self) -> impl Iterator<Item = Row<'a>> {
        let rows: HashSet<Node> = self.all("row").collect();
        let lists = self.all("list").filter(move |list| !rows.contains(list));
        let lists = lists.map(|list| (list, items(list))).tuple_windows();
        let alike =
            lists.filter(|((_, keys), (_, answers))| keys.len() == answers.len() && keys.len() > 1);
        alike.flat_map(|((list, keys), (_, answers))| {
            let pairs = keys.into_iter().zip(answers);
            pairs.map(move |(key, answer)| (list, vec![key, answer]))
        })
    }

    fn scales(&self) -> Vec<u32> {
        let line = |found: &Match| {
            let first = captured(found, "scale").next()?;
            let counts_turns = first.parent()?.parent()?.kind().starts_with("for_");
            let is_open =
                captured(found, "scale").all(|it| self.constant(it.byte_range()).is_none());
            (is_open && !counts_turns).then(|| self.module.lines.of(first.start_byte()))
        };
        self.matches.iter().filter_map(line).collect()
    }

    fn constant_functions(&self) -> Vec<(&'a Function, Vec<String>)> {
        let items = self.module.structure.items.iter();
        let constant = items.filter_map(|item| match item.kind {
            ItemKind::Function(at) => Some((
                &self.module.functions[at],
                self.constant(item.code.clone())?,
            )),
            _ => None,
        });
        constant.collect()
    }

    fn always_equal(&self) -> Vec<RangeInclusive<u32>> {
        let says_yes = |body: &Node| {
            let within = |capture| self.all(capture).filter(|it| encloses(*body, *it));
            let results = within("result").map(|it| self.text(it).to_lowercase());
            let mut results = results.filter(|it| it != "notimplemented").peekable();
            results.peek().is_some()
                && results.all(|it| it == "true")
                && within("side").count() == 0
        };
        let bodies = self.all("equality").filter(says_yes);
        bodies
            .map(|it| self.module.lines.span(&it.byte_range()))
            .collect()
    }
}
