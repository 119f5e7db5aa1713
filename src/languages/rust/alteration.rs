//! Code that alters a Rust value within its declared type, for `Result` mutants.

use itertools::Itertools;
use tree_sitter::Node;

use crate::source::{Site, ancestors, children};

/// An expression that gives another value of the type of `v`.
pub fn alteration(site: &Site, kind: Node, depth: u8) -> Option<String> {
    if depth > 3 {
        return None;
    }
    let inner = |kind: Node| alteration(site, kind, depth + 1);
    let head = site.text_of(kind.child_by_field_name("type").unwrap_or(kind));
    let arguments = kind
        .child_by_field_name("type_arguments")
        .map(children)
        .unwrap_or_default();
    let argument = arguments
        .iter()
        .find(|node| node.kind() != "lifetime")
        .and_then(|node| inner(*node));
    Some(match (kind.kind(), head.rsplit("::").next()?) {
        ("reference_type", "str") => r#"if v == "X" { "Y" } else { "X" }"#.to_owned(),
        ("reference_type", slice)
            if slice.starts_with('[')
                && !slice.contains(';')
                && !site.text_of(kind).contains("mut ") =>
        {
            "if v.len() > 1 { &v[1..] } else { v }".to_owned()
        }
        ("reference_type" | "pointer_type", _) => return None,
        ("tuple_type", _) => {
            let changes = children(kind)
                .into_iter()
                .enumerate()
                .map(|(at, part)| (at.to_string(), part));
            fields_altered(changes.filter_map(|(name, part)| Some((name, inner(part)?))))?
        }
        (_, "bool") => "!v".to_owned(),
        (_, "char") => "if v == 'X' { 'Y' } else { 'X' }".to_owned(),
        (_, "f32" | "f64") => "v + 1.0".to_owned(),
        ("primitive_type", _) => "v.wrapping_add(1)".to_owned(),
        (_, "String") => r#"v + "X""#.to_owned(),
        (_, "PathBuf") => r#"v.join("X")"#.to_owned(),
        (_, "Ordering") => "v.reverse()".to_owned(),
        (_, "Cow") if site.text_of(kind).ends_with("str>") => {
            r#"(v.into_owned() + "X").into()"#.to_owned()
        }
        (_, "Box") if site.text_of(kind).contains("<dyn Iterator<") => {
            "Box::new(v.skip(1))".to_owned()
        }
        (_, "Result") if site.text_of(kind).ends_with("fmt::Result") => {
            let formatter = site.function.parameters.iter().find(|found| {
                found
                    .annotation
                    .as_ref()
                    .is_some_and(|kind| kind.contains("Formatter"))
            })?;
            format!(r#"v.and({}.write_str("X"))"#, formatter.name)
        }
        (_, "Option" | "Result") if !arguments.is_empty() => format!("v.map(|v| {})", argument?),
        (_, "Vec" | "VecDeque" | "HashSet" | "BTreeSet" | "HashMap" | "BTreeMap") => {
            match argument.filter(|_| !head.ends_with("Map")) {
                Some(change) => format!("v.into_iter().map(|v| {change}).collect()"),
                None => "{ let n = usize::from(v.len() > 1); v.into_iter().skip(n).collect() }"
                    .to_owned(),
            }
        }
        (_, name) => local_alteration(site, name, depth)?,
    })
}

/// For a struct, an enum or an alias that this file defines.
fn local_alteration(site: &Site, name: &str, depth: u8) -> Option<String> {
    let name = if name == "Self" && depth <= 1 {
        site.function.owner.as_deref()?
    } else {
        name
    };
    let named = |node: &Node| {
        node.child_by_field_name("name")
            .map(|name| site.text_of(name))
    };
    let scopes = ancestors(site.node)
        .filter(|node| matches!(node.kind(), "declaration_list" | "source_file"));
    let item = scopes
        .flat_map(children)
        .find(|item| named(item) == Some(name))?;
    if item.kind() == "type_item" {
        return alteration(site, item.child_by_field_name("type")?, depth + 1);
    }
    let body = item.child_by_field_name("body")?;
    let is_plain = |node: &Node| {
        node.prev_named_sibling()
            .is_none_or(|above| !site.text_of(above).starts_with("#[cfg"))
    };
    let members = children(body).into_iter().filter(is_plain);
    match body.kind() {
        // A field cannot be moved out of a type that implements `Drop`.
        _ if site.module.text.contains(&format!("Drop for {name}")) => None,
        "enum_variant_list" => {
            let units = members.filter(|node| {
                node.kind() == "enum_variant" && node.child_by_field_name("body").is_none()
            });
            let (first, second) = units.filter_map(|node| named(&node)).next_tuple()?;
            Some(format!(
                "match v {{ {name}::{first} => {name}::{second}, _ => {name}::{first} }}"
            ))
        }
        "ordered_field_declaration_list" => {
            let types = body
                .children_by_field_name("type", &mut body.walk())
                .collect_vec();
            fields_altered(types.into_iter().enumerate().filter_map(|(at, kind)| {
                Some((at.to_string(), alteration(site, kind, depth + 2)?))
            }))
        }
        _ => fields_altered(members.filter_map(|field| {
            Some((
                named(&field)?.to_owned(),
                alteration(site, field.child_by_field_name("type")?, depth + 2)?,
            ))
        })),
    }
}

fn fields_altered(changes: impl Iterator<Item = (String, String)>) -> Option<String> {
    let changes = changes
        .map(|(field, change)| format!("w.{field} = {{ let v = w.{field}; {change} }};"))
        .join(" ");
    (!changes.is_empty()).then(|| format!("{{ let mut w = v; {changes} w }}"))
}
