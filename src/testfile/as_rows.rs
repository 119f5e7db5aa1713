//! Turns a new test into rows of an old table, where the table's body makes the very same check.

use std::collections::{BTreeSet, HashMap};
use std::sync::LazyLock;

use heck::ToSnakeCase;
use itertools::Itertools;
use regex::Regex;
use tree_sitter::Node;

use super::captures::Match;
use super::outline::Chain;
use super::tables::{Table, parts, pieces};
use super::tokens::{Kind, unquoted};
use super::{Item, Placed, Span, TestFile, encloses, isolate, layout};
use crate::pattern::pattern;

/// Words of a name that do not narrow down which cases belong under it.
const GENERAL: &str = "test tests should case cases example examples value values input inputs \
    result results return returns give gives is be equal equals of for to as the a an and with correct correctly \
    expected works handles various parametrized format formats convert converts parse parses";

static PLACEHOLDER: LazyLock<Regex> = LazyLock::new(|| pattern(r"%[\w#]|\$[\w.#]+"));
static WORD: LazyLock<Regex> = LazyLock::new(|| pattern(r"\w+"));
static DOTTED: LazyLock<Regex> = LazyLock::new(|| pattern(r"^[\p{Alphabetic}_]\w*(\.\w+)*$"));

/// A file whose table has gained a test's cases.
pub struct Joined {
    /// With the name of the table's test.
    pub placed: Placed,
    pub rows: usize,
}

/// One test, read as the statements that each of its cases runs.
struct Body<'a> {
    file: &'a TestFile,
    chain: Chain<'a>,
    facts: &'a [Match],
    table: Option<Table<'a>>,
    columns: Vec<&'a str>,
    statements: Vec<Node<'a>>,
    /// Variables that are used once, and so stand for their values.
    values: HashMap<&'a str, Node<'a>>,
}

impl TestFile {
    /// The cases of the one test of `isolated` as rows of a table that this file has, under `comment`.
    pub fn as_rows(&self, isolated: &str, comment: Option<&str>) -> Option<Joined> {
        let facts = self.table_facts();
        facts.iter().find_map(|it| it.get("table"))?;
        let offered = self.reparse(isolated);
        let new_facts = offered.table_facts();
        let new = Body::read(&offered, offered.root.chains().pop()?, &new_facts)?;
        let is_pin = comment == Some(crate::journal::OBSERVED_COMMENT);
        let tests = self.root.chains().into_iter().zip(&self.tests);
        // A fix may remove a table of pins whole.
        let mut open = tests.filter(|(_, test)| is_pin || !test.is_pin());
        open.find_map(|(chain, test)| {
            let rows = Body::read(self, chain, &facts)?.rows_for(&new)?;
            let rows = rows.iter().map(String::as_str).collect_vec();
            let text = self.with_rows(&test.name, &rows, comment)?;
            Some(Joined {
                placed: Placed {
                    text,
                    name: test.name.clone(),
                },
                rows: rows.len(),
            })
        })
    }
}

impl<'a> Body<'a> {
    fn read(file: &'a TestFile, chain: Chain<'a>, facts: &'a [Match]) -> Option<Self> {
        let test = chain.test;
        let (table, block) = (file.table_in(test, facts), file.node(&test.body)?);
        let columns = match &table {
            Some(Table {
                columns: Some(span),
                ..
            }) => WORD
                .find_iter(file.slice(span))
                .map(|it| it.as_str())
                .collect(),
            Some(_) => parameters(file, test),
            None => Vec::new(),
        };
        let mut statements = match block.kind().ends_with("block") {
            true => parts(block),
            false => vec![block],
        };
        let mut values = HashMap::new();
        statements.retain(|statement| {
            let span = statement.byte_range();
            let binding = facts.iter().find(|it| it.get("binding") == Some(&span));
            let bound = binding
                .and_then(|it| Some((file.slice(it.get("name")?), file.node(it.get("value")?)?)));
            let used_once = bound.filter(|(name, value)| {
                !columns.contains(name)
                    && !file.names(&value.byte_range()).contains(name)
                    && file.names(&test.body).filter(|it| it == name).count() == 2
            });
            values.extend(used_once);
            used_once.is_none() && !file.fingerprint(&span).is_empty()
        });
        (!statements.is_empty()).then_some(Self {
            file,
            chain,
            facts,
            table,
            columns,
            statements,
            values,
        })
    }

    fn text(&self, node: Node) -> &'a str {
        self.file.slice(&node.byte_range())
    }

    fn is(&self, capture: &str, node: Node) -> bool {
        let span = node.byte_range();
        self.facts.iter().any(|it| it.get(capture) == Some(&span))
    }

    /// A row's cell for each column. `None` for a row that has anything else, such as a mark or a title.
    fn cells(&self, row: Node<'a>) -> Option<Vec<Node<'a>>> {
        let items = parts(row);
        let is_keyed = self.table.as_ref()?.columns.is_none() && self.text(row).starts_with('{');
        let is_sequence = self.text(row).starts_with(['(', '[']);
        if !is_keyed && !is_sequence {
            return (self.columns.len() == 1).then(|| vec![row]);
        }
        if items.len() != self.columns.len() || (is_sequence && items.len() == 1) {
            return None;
        }
        let value_of = |column: &&str| {
            let is_its = |it: &&Node| {
                (it.child_by_field_name("key"))
                    .is_some_and(|key| unquoted(self.text(key)) == *column)
            };
            items.iter().find(is_its)?.child_by_field_name("value")
        };
        match is_keyed {
            true => self.columns.iter().map(value_of).collect(),
            false => Some(items),
        }
    }

    /// The rows that this table lacks, if they make it do all that `new` does.
    fn rows_for(&self, new: &Body<'a>) -> Option<Vec<String>> {
        let table = self.table.as_ref()?;
        if !self.can_host(new) || !new.statements.len().is_multiple_of(self.statements.len()) {
            return None;
        }
        let models = table
            .rows
            .iter()
            .rev()
            .filter_map(|it| Some((it.node, self.cells(it.node)?)));
        let (model, cells) = models.min_by_key(|(row, _)| self.text(*row).contains('\n'))?;
        let cases = match &new.table {
            Some(table) => table
                .rows
                .iter()
                .map(|it| new.cells(it.node))
                .collect::<Option<_>>()?,
            None => vec![Vec::new()],
        };
        let mut rows = Vec::new();
        for case in cases {
            let mut values = new.values.clone();
            values.extend(new.columns.iter().copied().zip(case));
            for statements in new.statements.chunks(self.statements.len()) {
                let mut fit = Fit {
                    old: self,
                    new,
                    values: &values,
                    known: self.file.free_names(&table.list),
                    cells: HashMap::new(),
                };
                let mut pairs = self.statements.iter().zip(statements);
                pairs.try_for_each(|(old, new)| fit.unify(*old, *new))?;
                let start = model.start_byte();
                let splices = self.columns.iter().zip(&cells).map(|(column, cell)| {
                    let span = cell.start_byte() - start..cell.end_byte() - start;
                    Some((span, fit.cells.remove(column)?))
                });
                rows.push(layout::apply(
                    self.text(model),
                    splices.collect::<Option<_>>()?,
                ));
            }
        }
        // Layout and the kind of quote make no new case, but a space within a text does.
        let plain = |text: &str| {
            let row = self.file.reparse(text);
            let tokens = row.tokens.iter().map(|it| row.slice(&it.span));
            tokens.map(|it| it.replace('\'', "\"")).collect_vec()
        };
        let old = table
            .rows
            .iter()
            .map(|it| plain(self.text(it.node)))
            .collect_vec();
        let rows = rows
            .into_iter()
            .filter(|it| !old.contains(&plain(it)))
            .unique();
        Some(rows.collect_vec()).filter(|it| !it.is_empty())
    }

    /// Whether `new` needs nothing that this test lacks, and this one's name is true of it.
    fn can_host(&self, new: &Body) -> bool {
        let support = |it: &Body| -> BTreeSet<String> {
            let items = isolate::support_of(it.file, &it.chain, isolate::test_spans(&it.chain));
            let spans = items.into_iter().flat_map(isolate::own_spans);
            spans.map(|span| it.file.fingerprint(&span)).collect()
        };
        let fixtures = |it: &Body| -> BTreeSet<String> {
            let all = parameters(it.file, it.chain.test).into_iter();
            all.filter(|name| *name != "self" && !it.columns.contains(name))
                .map(String::from)
                .collect()
        };
        let plain_test = Some(&new.chain.test).filter(|_| new.table.is_none());
        let is_marked = |item: &&Item| {
            let head = item.span.start..item.name_span.start;
            item.is_loop() || new.file.slice(&head).contains(['@', '.'])
        };
        let words = |text: &str| {
            let snake = PLACEHOLDER.replace_all(text, " ").to_snake_case();
            snake.split('_').map(String::from).collect_vec()
        };
        let code = self.file.names(&self.chain.test.body).join(" ");
        let given = format!(
            "{GENERAL} {code} {} {}",
            self.file.path,
            new.chain.name().join(" ")
        );
        let given = words(&given);
        (words(&self.chain.name().join(" ")).iter()).all(|it| it.is_empty() || given.contains(it))
            && !new
                .chain
                .scopes
                .iter()
                .skip(1)
                .chain(plain_test)
                .any(is_marked)
            && fixtures(new) == fixtures(self)
            && support(new).is_subset(&support(self))
    }

    fn is_built_in(&self, name: &str) -> bool {
        let (file, test) = (self.file, self.chain.test);
        let around = [0..test.span.start, test.span.end..file.text.len()];
        let mut declared = (around.iter().flat_map(|it| file.names(it)))
            .chain(file.words(&test.body, Kind::Local))
            .chain(parameters(file, test));
        declared.all(|it| it != name)
    }

    /// What an imported name is called without its modules, which two files may import differently.
    fn imported(&self, node: Node) -> Option<String> {
        let names = Some(self.text(node))
            .filter(|it| DOTTED.is_match(it))?
            .split('.')
            .collect_vec();
        let items = self.chain.scopes.iter().flat_map(|it| &it.children);
        (items.flat_map(|it| &it.imports)).find(|it| it.binds.as_deref() == Some(names[0]))?;
        let class = names
            .iter()
            .position(|it| it.starts_with(char::is_uppercase));
        Some(names[class.unwrap_or(names.len() - 1)..].join("."))
    }
}

fn parameters<'a>(file: &'a TestFile, test: &Item) -> Vec<&'a str> {
    let function = file.node(&test.body).and_then(|it| it.parent());
    let all = match function.and_then(|it| it.child_by_field_name("parameters")) {
        Some(list) => parts(list),
        None => Vec::from_iter(function.and_then(|it| it.child_by_field_name("parameter"))),
    };
    let names = all.into_iter().flat_map(|it| {
        let annotation = it.child_by_field_name("type");
        let span: Span = it.start_byte()..annotation.map_or(it.end_byte(), |it| it.start_byte());
        file.names(&span)
    });
    names.collect()
}

/// A comparison of an old table's body with one case of a new test, which finds the cells.
struct Fit<'f, 'a> {
    old: &'f Body<'a>,
    new: &'f Body<'a>,
    /// What the new test's names stand for in this case.
    values: &'f HashMap<&'a str, Node<'a>>,
    /// Cells are evaluated as the file loads, so they may name only what the old ones do, or is built in.
    known: BTreeSet<&'a str>,
    cells: HashMap<&'a str, String>,
}

impl<'a> Fit<'_, 'a> {
    fn unify(&mut self, old: Node<'a>, new: Node<'a>) -> Option<()> {
        let old = resolved(self.old, &self.old.values, old);
        let new = resolved(self.new, self.values, new);
        let (old_text, new_text) = (self.old.text(old), self.new.text(new));
        if is_variable(self.old, old) && self.old.columns.contains(&old_text) {
            return self.bind(old_text, self.cell(new)?.to_owned());
        }
        if let (Some(old), Some(new)) = (self.old.imported(old), self.new.imported(new)) {
            return (old == new).then_some(());
        }
        if old.kind() != new.kind() {
            return None;
        }
        if old.child_count() == 0 || old.kind() == "string" {
            return (unquoted(old_text) == unquoted(new_text)).then_some(());
        }
        let (olds, news) = (pieces(old), pieces(new));
        // `f(*arguments)`, whose cell is a list.
        if let [before @ .., last, _] = &olds[..]
            && let Some(name) = last.named_child(0).filter(|it| self.old.is("spread", *it))
            && self.old.columns.contains(&self.old.text(name))
        {
            let rest = news.get(before.len()..news.len().checked_sub(1)?)?.iter();
            let rest = rest.map(|it| self.cell(resolved(self.new, self.values, *it)));
            let list = format!("[{}]", rest.collect::<Option<Vec<_>>>()?.join(", "));
            self.bind(self.old.text(name), list)?;
            return (before.iter().zip(news)).try_for_each(|(old, new)| self.unify(*old, new));
        }
        (olds.len() == news.len()).then_some(())?;
        (olds.into_iter().zip(news)).try_for_each(|(old, new)| self.unify(old, new))
    }

    fn cell(&self, node: Node<'a>) -> Option<&'a str> {
        let text = self.new.text(node);
        let names = self.new.file.free_names(&node.byte_range());
        let is_value = node.is_named() && !self.new.is("no_value", node);
        (is_value
            && !text.contains('\n')
            && names
                .iter()
                .all(|it| self.known.contains(it) || self.new.is_built_in(it)))
        .then_some(text)
    }

    fn bind(&mut self, column: &'a str, cell: String) -> Option<()> {
        (*self.cells.entry(column).or_insert_with(|| cell.clone()) == cell).then_some(())
    }
}

/// Not a field or a keyword of the same spelling.
fn is_variable(body: &Body, node: Node) -> bool {
    let span = node.byte_range();
    matches!(body.file.tokens_in(&span), [only] if only.kind == Kind::Name && encloses(&only.span, &span))
}

/// The expression that a node comes to: a variable's value, or what a statement consists of.
fn resolved<'a>(body: &Body<'a>, values: &HashMap<&'a str, Node<'a>>, node: Node<'a>) -> Node<'a> {
    let steps = std::iter::successors(Some(node), |it| match parts(*it)[..] {
        [only] if it.kind() == "expression_statement" => Some(only),
        _ => values
            .get(body.text(*it))
            .copied()
            .filter(|_| is_variable(body, *it)),
    });
    steps.take(values.len() + 2).last().unwrap_or(node)
}
