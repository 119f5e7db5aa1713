//! Committed files that are no part of the project's own source: they are not ranked, counted or quoted.

use std::collections::BTreeMap;
use std::sync::LazyLock;

use camino::Utf8Path;
use ignore::gitignore::{Gitignore, GitignoreBuilder};
use regex::Regex;
use serde_json::Value;

use crate::journal::RepoPath;
use crate::paths::folder_of;
use crate::pattern::pattern;
use crate::workspace::text;

const VENDORED: &str = "vendored code";
const COLLECTED: &str = "collected assets";
const MIGRATION: &str = "a migration";
const DOCS_SITE: &str = "a docs site";

static VENDOR_FOLDER: LazyLock<Regex> = LazyLock::new(|| {
    pattern(
        r"(?i)^(_?vendor(ed)?|(third|3rd)[_-]?party|node_modules|site-packages|bower_components|jspm_packages|web_modules)$",
    )
});
/// These hold only scripts for browsers. Python packages have such names too.
static ASSET_FOLDER: LazyLock<Regex> = LazyLock::new(|| {
    pattern(r"(^|/)(static[_-]?(files|root|collected)|collected[_-]?static|collectstatic)$")
});
/// What Django's `collectstatic` leaves at the top of its folder, whatever that is called.
const COLLECTED_MARKS: [&str; 2] = ["staticfiles.json", "admin/js/core.js"];
static MIGRATION_FILE: LazyLock<Regex> = LazyLock::new(|| {
    pattern(
        r"(?i)^((?:.*/)?(?:\w*migrations?|migrate|alembic)(?:/src|/versions)?)/(?:(?:[mv]?\d+|[0-9a-f]{12})[_.-].*|[mv]?\d[^/]*|env\.py)$",
    )
});
static DOCS_FOLDER: LazyLock<Regex> =
    LazyLock::new(|| pattern(r"(^|[_.-])(docs?|documentation|(web|doc|docs)?site|www)($|[_.-])"));
static DOCS_GENERATOR: LazyLock<Regex> = LazyLock::new(|| {
    pattern(r"^(@docusaurus/core|docusaurus|vitepress|vuepress|nextra|@astrojs/starlight|docz)$")
});

#[derive(Debug, Clone)]
pub struct Foreign {
    /// Files and folders that their contents give away.
    found: BTreeMap<RepoPath, &'static str>,
    vendored: Gitignore,
}

impl Default for Foreign {
    fn default() -> Self {
        Self {
            found: BTreeMap::new(),
            vendored: Gitignore::empty(),
        }
    }
}

impl Foreign {
    /// `files` are read from `root`. Dependencies are installed there, or in `checkout`.
    pub fn among(files: &[RepoPath], root: &Utf8Path, checkout: &Utf8Path) -> Self {
        let read = |path: &Utf8Path| text::read(&root.join(path)).unwrap_or_default();
        let mut found = BTreeMap::new();
        let is_django = files.iter().any(|path| path.ends_with("manage.py"));
        for path in files {
            let folder = folder_of(path);
            if let Some(mark) = COLLECTED_MARKS
                .iter()
                .find(|mark| is_django && path.ends_with(mark))
            {
                let top = path.ancestors().nth(mark.split('/').count());
                let top = top.filter(|top| *top != "").unwrap_or(folder);
                // A project may collect into the folder that holds its own scripts.
                let is_shared = top.ends_with("static") && folder != top;
                let place = if is_shared { &top.join("admin") } else { top };
                found.insert(place.to_owned(), COLLECTED);
            } else if folder.ends_with("versions")
                && path.extension() == Some("py")
                && !found.contains_key(folder)
                && read(path).contains("\ndown_revision")
            {
                found.insert(folder.to_owned(), MIGRATION);
                found.insert(folder.with_file_name("env.py"), MIGRATION);
            } else if path.ends_with("package.json")
                && is_docs_site(folder, &read(path), [root, checkout])
                && !(files.iter()).any(|file| file.starts_with(folder) && is_test(file))
            {
                found.insert(folder.to_owned(), DOCS_SITE);
            }
        }
        found.remove(Utf8Path::new(""));
        Self {
            found,
            vendored: marked(root, "linguist-vendored"),
        }
    }

    /// Why `path` is not the project's own, unless `scope` names it or leads into its folder.
    pub fn reason(&self, path: &Utf8Path, scope: &[RepoPath]) -> Option<&'static str> {
        let is_asked_for = |place: &Utf8Path| {
            (scope.iter()).any(|asked| asked.starts_with(place) && path.starts_with(asked))
        };
        let marked = self.vendored.matched_path_or_any_parents(path, false);
        if marked.is_whitelist() {
            return None;
        }
        let is_script = matches!(path.extension(), Some("js" | "mjs" | "cjs" | "ts"));
        let of_place = |place: &Utf8Path| match self.found.get(place) {
            Some(&COLLECTED) => is_script.then_some(COLLECTED),
            Some(reason) => Some(*reason),
            None if is_script && ASSET_FOLDER.is_match(place.as_str()) => Some(COLLECTED),
            None => VENDOR_FOLDER
                .is_match(place.file_name()?)
                .then_some(VENDORED),
        };
        let by_place = path.ancestors().filter_map(|it| Some((it, of_place(it)?)));
        let migrations = MIGRATION_FILE.captures(path.as_str());
        let migrations = migrations.and_then(|it| Some((it.get(1)?.as_str().into(), MIGRATION)));
        (by_place.chain(migrations))
            .chain(marked.is_ignore().then_some((path, VENDORED)))
            .find(|(place, _)| !is_asked_for(place))
            .map(|(_, reason)| reason)
    }

    /// Whether `path` was written by the people of another project.
    pub fn is_borrowed(&self, path: &Utf8Path) -> bool {
        matches!(self.reason(path, &[]), Some(VENDORED | COLLECTED))
    }
}

/// The paths that the top `.gitattributes` gives `attribute`, and as exceptions, takes it from.
pub fn marked(root: &Utf8Path, attribute: &str) -> Gitignore {
    let attributes = text::read(&root.join(".gitattributes")).unwrap_or_default();
    let mut paths = GitignoreBuilder::new(".");
    for mut words in attributes.lines().map(str::split_whitespace) {
        if let (Some(glob), Some(word)) = (words.next(), words.find(|it| it.contains(attribute))) {
            let unset = word.starts_with(['-', '!']) || word.ends_with("=false");
            // Git also passes over a pattern that is not valid.
            let _ = paths.add_line(None, &format!("{}{glob}", if unset { "!" } else { "" }));
        }
    }
    paths.build().unwrap_or_else(|_| Gitignore::empty())
}

fn is_test(path: &Utf8Path) -> bool {
    super::of(path).is_some_and(|language| (language.tests.is_test_path)(path))
}

/// A package that a docs generator builds, or that is named like a site and is not installed.
fn is_docs_site(folder: &Utf8Path, manifest: &str, roots: [&Utf8Path; 2]) -> bool {
    let manifest: Value = serde_json::from_str(manifest).unwrap_or_default();
    let lists = ["dependencies", "devDependencies"].map(|list| manifest[list].as_object());
    let mut needs = lists.into_iter().flatten().flat_map(|list| list.keys());
    let is_installed = |name: &String| {
        let mut places = (folder.ancestors()).flat_map(|above| roots.map(|root| root.join(above)));
        places.any(|place| place.join("node_modules").join(name).exists())
    };
    let name = folder.file_name().unwrap_or_default();
    // A library may keep its generator beside it.
    let is_library = !manifest["main"].is_null() || !manifest["exports"].is_null();
    !is_library && needs.clone().any(|name| DOCS_GENERATOR.is_match(name))
        || DOCS_FOLDER.is_match(name) && !needs.all(is_installed)
}

#[cfg(test)]
mod tests {
    use super::*;

    const REVISION: &str = "revision = 'b'\ndown_revision = None\n";
    const NEEDS_REACT: &str = r#"{"dependencies": {"react": "19"}}"#;

    #[test]
    fn each_kind_is_told_from_the_source_that_looks_like_it() {
        let cases = [
            (
                ".gitattributes",
                "shop/vendor/** -linguist-vendored\nlib/six.py linguist-vendored",
                None,
            ),
            ("manage.py", "", None),
            ("lib/six.py", "", Some(VENDORED)),
            ("shop/vendor/models.py", "", None),
            ("vendor/example.com/a/README.md", "", Some(VENDORED)),
            ("src/3rdparty/a.js", "", Some(VENDORED)),
            ("staticfiles/app.js", "", Some(COLLECTED)),
            ("contrib/staticfiles/finders.py", "", None),
            ("public/out/admin/js/core.js", "", Some(COLLECTED)),
            ("public/out/shop/cart.js", "", Some(COLLECTED)),
            ("static/admin/js/core.js", "", Some(COLLECTED)),
            ("static/shop/cart.js", "", None),
            ("shop/migrations/0001_initial.py", "", Some(MIGRATION)),
            ("migrations/20240101_users/up.ts", "", Some(MIGRATION)),
            (
                "migration/src/m20240101_000001_users.rs",
                "",
                Some(MIGRATION),
            ),
            (
                "src/main/java/db/migration/V2__Users.java",
                "",
                Some(MIGRATION),
            ),
            ("shop/migrations/loader.py", "", None),
            ("migrate/v2/source.go", "", None),
            ("db/versions/add_users.py", REVISION, Some(MIGRATION)),
            ("db/env.py", "", Some(MIGRATION)),
            ("db/models.py", "", None),
            ("api/versions/first.py", "", None),
            (
                "guide/package.json",
                r#"{"devDependencies": {"vitepress": "1"}}"#,
                Some(DOCS_SITE),
            ),
            ("site/package.json", NEEDS_REACT, Some(DOCS_SITE)),
            ("site/src/page.jsx", "", Some(DOCS_SITE)),
            ("apps/www/package.json", NEEDS_REACT, None),
            ("apps/www/page.test.js", "", None),
            ("apps/shop/package.json", NEEDS_REACT, None),
        ];
        let folder = tempfile::tempdir().unwrap();
        let root = Utf8Path::from_path(folder.path()).unwrap();
        for (path, text, _) in cases {
            std::fs::create_dir_all(root.join(path).parent().unwrap()).unwrap();
            std::fs::write(root.join(path), text).unwrap();
        }
        let files = cases.map(|(path, ..)| RepoPath::from(path));
        let foreign = Foreign::among(&files, root, root);
        for (path, _, reason) in cases {
            assert_eq!(foreign.reason(path.into(), &[]), reason, "{path}");
            assert_eq!(foreign.reason(path.into(), &[path.into()]), None, "{path}");
        }
        let script = Utf8Path::new("src/3rdparty/a.js");
        assert_eq!(foreign.reason(script, &["src".into()]), Some(VENDORED));
        assert_eq!(foreign.reason(script, &["src/3rdparty".into()]), None);

        std::fs::create_dir_all(root.join("node_modules/react")).unwrap();
        let installed = Foreign::among(&files, root, root);
        assert_eq!(installed.reason("site/src/page.jsx".into(), &[]), None);
    }
}
