//! The few facts of a `pom.xml` that say where modules and sources are.

use camino::Utf8Path;

use crate::coverage::xml::{self, Node};
use crate::error::Result;
use crate::journal::RepoPath;
use crate::paths::normalise;
use crate::workspace::Worktree;

#[derive(Debug, Default)]
pub struct Pom {
    /// The folders of its modules.
    pub modules: Vec<RepoPath>,
    /// Those that only some profile builds.
    pub optional_modules: Vec<RepoPath>,
    pub source_folder: Option<String>,
    pub test_folder: Option<String>,
    pub is_aggregator: bool,
}

pub fn read(tree: &Worktree, folder: &Utf8Path) -> Result<Pom> {
    let text = tree.read(&folder.join("pom.xml"))?.unwrap_or_default();
    let mut pom = Pom::default();
    let (mut open, mut value) = (Vec::<String>::new(), String::new());
    let module = |name: &str| normalise(&folder.join(name.trim_end_matches("pom.xml")));
    let in_module = |path: &str| {
        let bases = ["${basedir}/", "${project.basedir}/"].iter();
        let path = bases.fold(path, |path, base| path.trim_start_matches(base));
        (!path.contains("${")).then(|| path.to_owned())
    };
    // Maven explains a file that does not parse, once it is asked to build it.
    let _ = xml::walk(text.as_bytes(), |node| {
        match node {
            Node::Open(element) => {
                open.push(element.name().to_owned());
                value.clear();
            }
            Node::Text(text) => value += text,
            Node::Close(_) => {
                let value = value.trim();
                match open.join("/").as_str() {
                    "project/modules/module" => pom.modules.extend(module(value)),
                    "project/profiles/profile/modules/module" => {
                        pom.optional_modules.extend(module(value))
                    }
                    "project/build/sourceDirectory" => pom.source_folder = in_module(value),
                    "project/build/testSourceDirectory" => pom.test_folder = in_module(value),
                    "project/packaging" => pom.is_aggregator = value == "pom",
                    _ => {}
                }
                open.pop();
            }
        }
        Ok(())
    });
    Ok(pom)
}

/// A project that only copies `jars` to the folder `jars`.
pub fn for_fetching(jars: &[String]) -> String {
    let tags = ["groupId", "artifactId", "version", "classifier"];
    let item = |jar: &String| {
        let parts = tags.iter().zip(jar.split(':'));
        let parts = parts.map(|(tag, value)| format!("<{tag}>{value}</{tag}>"));
        format!("<artifactItem>{}</artifactItem>", String::from_iter(parts))
    };
    include_str!("fetch.xml").replace("<!-- items -->", &String::from_iter(jars.iter().map(item)))
}
