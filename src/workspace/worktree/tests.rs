//! Worktrees of real repositories.

use std::fs;

use super::*;
use crate::journal::Edit;
use crate::workspace::Command;
use crate::workspace::testing::Fixture;

const FILES: &[(&str, &str)] = &[
    (".gitignore", ".env\n*.log\n__pycache__/\ndeps/\n"),
    (".env", "A=1\n"),
    ("src/a.py", "one\ntwo\nthree\n"),
    ("src/b é.py", "b\r\n"),
];

fn sh(tree: &Worktree, script: &str) -> String {
    let output = tree.shell(script).run().unwrap();
    assert!(output.success(), "{script}: {}", output.excerpt());
    output.stdout
}

/// As a coding agent runs: in the tree, with no sandbox.
fn agent(tree: &Worktree, script: &str) {
    let output = Command::shell(script).cwd(tree.root()).run().unwrap();
    assert!(output.success(), "{script}: {}", output.excerpt());
}

fn listing(tree: &Worktree) -> String {
    sh(
        tree,
        "find . | sort; find . -type f -perm -u+x; find . -type f | sort | tr '\\n' '\\0' | xargs -0 cat",
    )
}

#[test]
fn restore_undoes_any_damage() {
    let fixture = Fixture::new(FILES);
    let tree = &fixture.tree;
    let before = listing(tree);
    for damage in [
        "mkdir -p src/__pycache__ new/deep; touch src/__pycache__/a.pyc x.log new/deep/f",
        "cp -p src/a.py t; echo ONE | dd of=src/a.py conv=notrunc; touch -r t src/a.py",
        "rm -r src; ln -s / src",
        "rm src/a.py; mkdir src/a.py; touch src/a.py/x",
        "chmod +x src/a.py",
        "mkdir -p locked/in; touch locked/in/f src/litter; chmod 0 locked/in locked; chmod 500 src",
        "rm .git; git init -q; git init -q nested",
        "touch \"$(printf 'not\\377utf8')\"",
    ] {
        sh(tree, damage);
        tree.restore().unwrap();
        assert_eq!(listing(tree), before, "{damage}");
    }
    assert_eq!(
        sh(tree, "git status --short; git log --format=%s"),
        "Work\n"
    );
}

#[test]
fn the_set_up_outlasts_restores_and_checkouts_but_not_the_session() {
    let fixture = Fixture::new(FILES);
    let settings = Settings {
        copy_files: vec![".env".into()],
        ..Settings::default()
    };
    let mut tree = fixture.worktree(&settings);
    sh(
        &tree,
        "mkdir deps; echo lib > deps/lib; echo made > src/made.py",
    );
    tree.keep_untracked().unwrap();
    tree.write("deps/lib".into(), "changed").unwrap();
    tree.write("deps/new".into(), "new").unwrap();
    tree.checkout(&fixture.commit(&[("src/c.py", "c\n")]))
        .unwrap();
    assert_eq!(
        sh(&tree, "cat .env deps/* src/made.py src/c.py"),
        "A=1\nlib\nmade\nc\n"
    );
    assert_eq!(tree.changes().unwrap(), []);
    let root = tree.root().to_owned();
    drop(tree);
    assert!(!root.join(".env").exists() && !root.join("deps").exists());
}

#[test]
fn slots_are_exclusive_and_reused_with_file_times_intact() {
    let fixture = Fixture::new(FILES);
    let second = fixture.worktree(&Settings::default());
    assert_ne!(second.root(), fixture.tree.root());
    let file = second.root().join("src/a.py");
    let written = modified(&file);
    drop(second);
    let third = fixture.worktree(&Settings::default());
    assert!(file.starts_with(third.root()));
    assert_eq!(modified(&file), written);
}

#[test]
fn a_wrecked_slot_is_rebuilt_and_an_orphaned_one_removed() {
    let fixture = Fixture::new(FILES);
    let slot = fixture.worktree(&Settings::default()).slot.dir.clone();
    for entry in fs::read_dir(slot.join("git")).unwrap().flatten() {
        files::remove(entry.path()).unwrap();
        fs::write(entry.path(), "torn").unwrap();
    }
    let orphan = slot.with_file_name("orphan-0");
    files::write(&orphan.join("owner"), fixture.dir.join("gone").as_str()).unwrap();
    let tree = fixture.worktree(&Settings::default());
    assert_eq!(
        listing(&tree).lines().count(),
        listing(&fixture.tree).lines().count()
    );
    assert!(!orphan.exists());
}

#[test]
fn changes_ignore_what_was_staged_or_committed_in_the_tree() {
    let fixture = Fixture::new(FILES);
    let tree = &fixture.tree;
    agent(
        tree,
        "git mv src/a.py src/z.py; git -c user.name=A -c user.email=a@b commit -qm Move; \
         echo more >> 'src/b é.py'; ln -s src link; touch x.log .gitignore",
    );
    let seen: Vec<_> = (tree.changes().unwrap().into_iter())
        .map(|change| (change.path.into_string(), change.kind, change.symlink))
        .collect();
    let from = "src/a.py".into();
    let expected = [
        ("link".into(), ChangeKind::Added, true),
        ("src/b é.py".into(), ChangeKind::Modified, false),
        ("src/z.py".into(), ChangeKind::Renamed { from }, false),
    ];
    assert_eq!(seen, expected);
    tree.restore().unwrap();
    assert_eq!(sh(tree, "git rev-parse HEAD").trim(), tree.commit());
    assert_eq!(fixture.repo.head().unwrap(), tree.commit());
}

#[test]
fn reads_and_writes_stay_in_the_tree() {
    let fixture = Fixture::new(FILES);
    let tree = &fixture.tree;
    sh(tree, &format!("ln -s '{}' out", fixture.repo.root));
    for path in [
        "../x",
        "/tmp/x",
        "out/x",
        "out",
        ".git/config",
        "src/../../x",
    ] {
        assert!(tree.write(path.into(), "x").is_err(), "{path}");
    }
    assert_eq!(tree.read("out/.env".into()).unwrap(), None);
    assert_eq!(tree.read("src".into()).unwrap(), None);
}

#[test]
fn every_write_is_newer_than_the_last() {
    let fixture = Fixture::new(FILES);
    let file = fixture.tree.root().join("src/a.py");
    for _ in 0..20 {
        let last = modified(&file);
        fixture.tree.write("src/a.py".into(), "same").unwrap();
        assert!(modified(&file) > last);
    }
}

#[test]
fn a_commit_keeps_line_ends_and_modes_and_leaves_the_checkout_alone() {
    let mut fixture = Fixture::new(FILES);
    let repo = fixture.repo.clone();
    Command::shell("chmod +x src/a.py")
        .cwd(&repo.root)
        .run()
        .unwrap();
    let base = fixture.commit(&[]);
    fs::write(repo.root.join("src/a.py"), "unsaved work").unwrap();
    let edits = [
        ("src/a.py", "a\n"),
        ("src/b é.py", "b\nc\n"),
        ("t/new.py", "new\n"),
    ]
    .map(|(path, text)| Edit {
        path: path.into(),
        text: text.into(),
    });
    let commit = repo.write_commit(&base, &edits, "Add tests").unwrap();
    repo.check_new_branch("tests/a").unwrap();
    repo.place_on_branch("tests/a", None, &commit).unwrap();
    for bad in [
        "tests",
        "tests/a",
        "tests/a/b",
        "a b",
        "-x",
        "@{-1}",
        "HEAD",
    ] {
        assert!(repo.check_new_branch(bad).is_err(), "{bad}");
    }
    let placed = repo.place_on_branch("main", Some(&base), &commit).unwrap();
    assert_eq!(placed.branch, "main-2");
    fixture.tree.checkout(&commit).unwrap();
    assert_eq!(
        sh(&fixture.tree, "test -x src/a.py && cat src/b* t/*"),
        "b\r\nc\r\nnew\n"
    );
    assert_eq!(repo.uncommitted().unwrap(), ["src/a.py"]);
    assert_eq!(repo.changes(&base, &commit).unwrap().len(), 3);
    assert_eq!(repo.read(&base, "t/new.py".into()).unwrap(), None);
    assert!(
        repo.is_ancestor(&base, &commit).unwrap() && !repo.is_ancestor(&commit, &base).unwrap()
    );
}
