//! What each parameter is likely to take: by its annotation, docs, default, use and name.

use heck::ToSnakeCase;
use itertools::Itertools;

use super::Subject;
use crate::explore::protocol::{self, Entry, Passing};
use crate::explore::{Expr, Field, Kind, read};
use crate::source::Function;

#[derive(Debug, Clone)]
pub struct Parameter {
    pub name: String,
    pub passing: Passing,
    pub default: Option<Expr>,
    /// For a parameter that takes all further arguments, the kind of their collection.
    pub kind: Kind,
    /// People wrote the kind down. Otherwise it is a guess, which trials may overrule.
    pub declared: bool,
    pub samples: Vec<String>,
}

impl Parameter {
    /// Code that walks it would walk a text too, and nobody means that.
    pub fn is_plural(&self) -> bool {
        let is_singular = [
            "ss", "us", "is", "as", "chars", "letters", "contents", "digits",
        ]
        .iter()
        .any(|it| self.name.ends_with(it));
        self.name.len() > 3 && self.name.ends_with('s') && !is_singular
    }

    pub fn is_optional(&self) -> bool {
        self.default.is_some() || matches!(self.passing, Passing::Rest | Passing::Keywords)
    }
}

/// The last word of a name, and the type that it suggests.
#[rustfmt::skip]
const NAMES: &[(&str, &str)] = &[
    ("f fn func function callback cb pred predicate handler mapper converter factory", "Callable"),
    ("s text string str name word title message msg prefix suffix sep separator delimiter label line \
      sentence pattern format fmt url path email char slug template unit code key \
      description question prompt host hostname domain uri locale language encoding charset password username \
      filename version title source", "str"),
    ("n i k count index size length width height limit step offset start stop end precision digits \
      ndigits depth quantity qty year month day age years months weeks days hours minutes seconds \
      interval base num number port lineno", "int"),
    ("price amount rate ratio percent weight total cost discount factor score balance", "number"),
    ("words names lines strings keys parts tokens tags", "list[str]"),
    ("numbers nums values scores prices", "list[number]"),
    ("items seq seqs sequence iterable list lst arr array xs coll elements", "list"),
    ("mapping dict options opts config params headers", "dict"),
    ("date deadline today", "date"),
    ("dt now", "datetime"),
    ("delta", "timedelta"),
];

pub fn of(subject: &Subject, entry: &Entry, function: Option<&Function>) -> Vec<Parameter> {
    let written = || {
        function
            .iter()
            .flat_map(|it| {
                it.parameters
                    .iter()
                    .map(|each| from_source(each, &it.signature))
            })
            .collect()
    };
    let body = function
        .map(|function| subject.body(function))
        .unwrap_or_default();
    let class = subject
        .module
        .definitions
        .iter()
        .find(|it| Some(&it.name) == entry.constructs.as_ref());
    let docs = function
        .and_then(|it| it.doc.as_ref())
        .into_iter()
        .chain(class.and_then(|it| it.doc.as_ref()));
    let doc = docs.map(|doc| &doc.text).join("\n");
    let mut declared: Vec<_> = entry.parameters.clone().unwrap_or_else(written);
    for parameter in declared.iter_mut().filter(|it| it.annotation.is_none()) {
        parameter.annotation = overloaded(subject, entry, &parameter.name);
    }
    // A decorator, or a look at all of the arguments, may read what the body does not name.
    let names_all = function.is_some_and(|it| !it.signature.contains('@'))
        && !["locals()", "arguments"].iter().any(|it| body.contains(it));
    let parameters = declared.into_iter();
    let parameters = parameters.map(|it| parameter(subject, entry, it, &doc, &body));
    let settled = parameters.map(|it| match names_all && !body.contains(&it.name) {
        true => unread(it),
        false => it,
    });
    settled.collect()
}

/// Trials would let it take anything. It gets what its name suggests, or else nothing.
fn unread(parameter: Parameter) -> Parameter {
    if parameter.declared || parameter.is_optional() {
        return parameter;
    }
    let is_unknown = match &parameter.kind {
        Kind::Object(class) => class.starts_with(char::is_uppercase),
        other => *other == Kind::Any,
    };
    Parameter {
        kind: if is_unknown {
            Kind::Null
        } else {
            parameter.kind
        },
        declared: true,
        ..parameter
    }
}

/// All that a function's overloads allow for a parameter.
fn overloaded(subject: &Subject, entry: &Entry, name: &str) -> Option<String> {
    let stubs = subject
        .module
        .functions
        .iter()
        .filter(|it| it.qualified == entry.function && it.signature.contains("overload"));
    let parameters = stubs
        .flat_map(|it| &it.parameters)
        .filter(|it| it.name == name);
    let allowed = parameters
        .filter_map(|it| it.annotation.as_deref())
        .join(" | ");
    (!allowed.is_empty()).then_some(allowed)
}

fn from_source(parameter: &crate::source::Parameter, signature: &str) -> protocol::Parameter {
    let name = parameter.name.trim_start_matches("...");
    let rest = parameter.name.starts_with("...");
    let annotation = parameter
        .annotation
        .as_deref()
        .map(|it| it.trim_start_matches([':', ' ']));
    let is_marked = ["(", " "]
        .iter()
        .any(|before| signature.contains(&format!("{before}{name}?")));
    let optional = is_marked.then(|| "undefined".to_owned());
    // A pattern such as `{ a, b = 1 }` names the fields of an object.
    let fields = name
        .strip_prefix('{')
        .and_then(|it| it.strip_suffix('}'))
        .map(|inside| {
            let field = |part: &str| {
                let name = part.split([':', '=', ' ']).next().unwrap_or_default();
                let default = part.split_once('=').map(|(_, value)| value.trim());
                format!(
                    "{name}{}: {}",
                    if default.is_some() { "?" } else { "" },
                    match default {
                        Some("true" | "false") => "boolean",
                        Some(value) if value.parse::<f64>().is_ok() => "number",
                        Some(value) if value.starts_with(['"', '\'']) => "string",
                        _ => "any",
                    }
                )
            };
            format!(
                "{{{}}}",
                read::split(inside, ',').into_iter().map(field).join(", ")
            )
        });
    protocol::Parameter {
        name: if name.chars().all(read::is_word) {
            name
        } else {
            "options"
        }
        .to_owned(),
        annotation: annotation
            .map(|it| if rest { it.trim_end_matches("[]") } else { it }.to_owned())
            .or(fields),
        guess: String::new(),
        samples: Vec::new(),
        default: parameter.default.clone().or(optional),
        passing: if rest {
            Passing::Rest
        } else {
            Passing::Position
        },
    }
}

fn parameter(
    subject: &Subject,
    entry: &Entry,
    it: protocol::Parameter,
    doc: &str,
    body: &str,
) -> Parameter {
    let default = it.default.as_deref().map(|source| subject.read(source));
    let known = |kind: &Kind| {
        kind.options()
            .iter()
            .any(|option| subject.can_build(option))
    };
    let annotated = it
        .annotation
        .as_deref()
        .map(|text| subject.kind(text))
        .filter(|kind| *kind != Kind::Any);
    let declared = annotated.or_else(|| {
        documented(doc, &it.name)
            .map(|text| subject.kind(&text))
            .filter(known)
    });
    let by_default = default.as_ref().filter(|value| {
        value.is_literal() && **value != Expr::Null && **value != Expr::Map(Vec::new())
    });
    let followed = Some(subject.kind(&it.guess)).filter(known);
    let guess = || {
        let operand = entry
            .receiver
            .clone()
            .filter(|_| entry.form.is_some() && it.name == "other");
        // A constructor that defaults to a whole number often takes fractions too.
        let widened = |kind| match kind {
            Kind::Int if entry.constructs.is_some() => {
                Kind::Union(vec![Kind::Int, Kind::Int, Kind::Float])
            }
            other => other,
        };
        (by_default.map(Kind::of).map(widened))
            .or_else(|| followed.clone().filter(|_| it.guess != "dict"))
            .or_else(|| by_use(subject, &it.name, body))
            .or(followed.clone())
            .or(operand.map(Kind::Object))
            .or_else(|| described(doc, &it.name).map(|it| subject.kind(it)))
            .unwrap_or_else(|| by_name(subject, &it.name))
    };
    let kind = match (&declared, &followed) {
        // That it is a dict says less than the keys that the code reads from it.
        (Some(bare @ Kind::Map(..)), Some(keyed @ Kind::Record(_))) if bare.is_vague() => {
            Kind::union([keyed.clone(), bare.clone()])
        }
        _ => declared.clone().unwrap_or_else(guess),
    };
    Parameter {
        kind: match it.passing {
            Passing::Rest => Kind::list(kind),
            Passing::Keywords => {
                fields(subject, &it.name, body).unwrap_or(Kind::Record(Vec::new()))
            }
            _ => kind,
        },
        declared: declared.is_some(),
        name: it.name,
        passing: it.passing,
        samples: it.samples,
        default,
    }
}

/// The type that a doc comment gives a parameter, in Sphinx, Google, NumPy or JSDoc style.
fn documented(doc: &str, name: &str) -> Option<String> {
    doc.lines().find_map(|line| {
        let line = line.trim();
        if let Some(rest) = line.strip_prefix("@param").map(str::trim_start) {
            let end = read::bracketed(rest)?;
            let named = rest[end..]
                .trim_start_matches([' ', '['])
                .split([' ', '=', ']'])
                .next();
            return (named == Some(name))
                .then(|| rest[1..end - 1].trim_start_matches("...").to_owned());
        }
        let sphinx = line
            .strip_prefix(":param ")
            .and_then(|rest| rest.split_once(&format!(" {name}:")));
        let google = line
            .strip_prefix(&format!("{name} ("))
            .and_then(|rest| rest.split_once("):"));
        let other = line
            .strip_prefix(&format!(":type {name}:"))
            .or(line.strip_prefix(&format!("{name} : ")));
        let text = sphinx.or(google).map(|(kind, _)| kind).or(other)?;
        Some(
            text.replace(", optional", "")
                .replace(", ", "|")
                .replace('`', ""),
        )
    })
}

/// The type that the first words about a parameter give away, as in "A list of names".
fn described(doc: &str, name: &str) -> Option<&'static str> {
    const OPENINGS: [(&str, &str); 5] = [
        ("dict dictionary mapping map", "dict[str, str]"),
        ("list sequence iterable array", "list"),
        ("whether if flag bool boolean true", "bool"),
        ("string str text name", "str"),
        ("number integer int", "int"),
    ];
    let about = doc.lines().find_map(|line| {
        let line = line.trim_start_matches([' ', '*', '-']);
        let line = line
            .trim_start_matches(":param ")
            .trim_start_matches("@param ");
        line.strip_prefix(name)?.strip_prefix([':', ' '])
    })?;
    let about = about.to_lowercase();
    let mut words = about.split(|c: char| !c.is_alphabetic());
    let first = words.find(|it| !["", "a", "an", "the", "optional"].contains(it))?;
    let mut openings = OPENINGS.into_iter();
    Some(
        openings
            .find(|(words, _)| words.split(' ').any(|it| it == first))?
            .1,
    )
}

fn by_use(subject: &Subject, name: &str, body: &str) -> Option<Kind> {
    let lines = body
        .lines()
        .filter(|line| read::names(line).contains(&name))
        .join("\n ");
    if lines.is_empty() {
        return None;
    }
    fields(subject, name, &lines).or_else(|| {
        let lines = format!(" {}", lines.replace(name, "NAME"));
        let (_, kind) = subject
            .usages
            .iter()
            .find(|(pattern, _)| pattern.is_match(&lines))?;
        Some(subject.kind(kind))
    })
}

/// The keys that the body reads from `name`.
fn fields(subject: &Subject, name: &str, body: &str) -> Option<Kind> {
    let body = body.replace(name, "NAME");
    let keys = subject
        .keys
        .iter()
        .flat_map(|pattern| pattern.captures_iter(&body));
    let field = |key: String| Field {
        kind: by_name(subject, &key),
        name: key,
        optional: true,
    };
    let fields = keys
        .filter_map(|found| Some(found.get(1)?.as_str().replace("NAME", name)))
        .filter(|key| !subject.dialect.not_keys.contains(&key.as_str()))
        .unique()
        .map(field)
        .collect_vec();
    (!fields.is_empty()).then_some(Kind::Record(fields))
}

pub fn by_name(subject: &Subject, name: &str) -> Kind {
    let words = name.to_snake_case();
    let class = subject
        .api
        .entries
        .iter()
        .filter_map(|entry| entry.constructs.as_ref());
    if let Some(class) = class
        .chain(subject.api.constants.keys())
        .find(|it| it.to_snake_case() == words)
    {
        return Kind::Object(class.clone());
    }
    if words.ends_with("status_code") {
        return Kind::Int;
    }
    if [
        "is_", "has_", "use_", "allow_", "include_", "no_", "should_", "skip_",
    ]
    .iter()
    .any(|it| words.starts_with(it))
    {
        return Kind::Bool;
    }
    let last = words
        .rsplit('_')
        .next()
        .unwrap_or_default()
        .trim_end_matches(char::is_numeric);
    let found = NAMES
        .iter()
        .find(|(names, _)| names.split_whitespace().any(|it| it == last));
    let of_items = || match by_name(subject, words.strip_suffix('s')?) {
        class @ Kind::Object(_) => Some(Kind::list(class)),
        _ => None,
    };
    found
        .map(|(_, kind)| subject.kind(kind))
        .filter(|kind| kind.options().iter().all(|it| subject.can_build(it)))
        .or_else(of_items)
        .unwrap_or(Kind::Any)
}

impl Subject<'_> {
    pub fn kind(&self, annotation: &str) -> Kind {
        Kind::parse(annotation, &self.dialect.spelling, &|name| {
            self.api.aliases.get(name).cloned()
        })
    }

    /// Whether the search knows how to make a value of this kind.
    pub fn can_build(&self, kind: &Kind) -> bool {
        match kind {
            Kind::Object(class) => {
                self.api.constants.contains_key(class)
                    || self
                        .api
                        .entries
                        .iter()
                        .any(|entry| entry.constructs.as_ref() == Some(class))
                    || self.api.samples.contains_key(class)
                    || self.dialect.samples.iter().any(|(name, _)| name == class)
            }
            other => *other != Kind::Any,
        }
    }
}
