//! Which repository file each path in a report means.

use super::*;

/// The n-th path is reported with line n, so the result shows which path went to which file.
fn lcov(paths: &[&str]) -> String {
    let section = |(path, line)| format!("SF:{path}\nDA:{line},1\nend_of_record\n");
    paths.iter().zip(1..).map(section).collect()
}

fn outcome(repository: &Repository, place: &str, package: &str, report: &str) -> String {
    let report = repository.write(place, report);
    read_report(&report, &repository.origin(package))
        .map_or_else(|error| error.message, |it| show(&it))
}

#[track_caller]
fn check(files: &[&str], paths: &[&str], expected: &str) {
    assert_eq!(
        outcome(&Repository::new(files), "report", "", &lcov(paths)),
        expected
    );
}

#[track_caller]
fn check_refused(files: &[&str], report: &str, cause: &str) {
    let message = outcome(&Repository::new(files), "report", "", report);
    assert!(message.contains(cause), "{message}");
}

#[test]
fn the_end_of_a_name_is_no_match() {
    let files = ["models/has_invite.py", "models/invite.py"];
    check(&files, &["/ci/models/invite.py"], "models/invite.py +1");
    check_refused(&files[..1], &lcov(&["invite.py"]), "matches no file");
}

#[test]
fn namesakes_keep_their_own_numbers() {
    let files = ["a/utils.py", "b/utils.py", "utils.py"];
    for root in [
        "",
        "./",
        "/ci/build/",
        r"C:\ci\",
        "file:///ci/my%20build/",
        "../project/",
    ] {
        let paths = ["b/utils.py", "utils.py", "a/utils.py"].map(|path| format!("{root}{path}"));
        check(
            &files,
            &paths.each_ref().map(String::as_str),
            "a/utils.py +3; b/utils.py +1; utils.py +2",
        );
    }
}

#[test]
fn the_whole_report_decides_where_its_root_ends() {
    let files = ["app/main.py", "main.py", "other.py"];
    check(
        &files,
        &["/app/main.py", "/app/other.py", "/app/app/main.py"],
        "app/main.py +3; main.py +1; other.py +2",
    );
}

#[test]
fn files_from_outside_the_project_are_left_out() {
    let files = ["index.js", "src/a.js", "src/utils.js"];
    let paths = [
        "/ci/index.js",
        "/ci/src/a.js",
        "/ci/dist/index.js",
        "/ci/node_modules/x/src/utils.js",
        "/usr/lib/y/index.js",
        "/usr/lib/y/utils.js",
    ];
    check(&files, &paths, "index.js +1; src/a.js +2");
}

#[test]
fn an_untracked_file_does_not_stand_in_for_a_tracked_one() {
    let repository = Repository::new(&["src/a.js", "src/b.js"]);
    let built = repository.write("build/src/a.js", "");
    let report = lcov(&[built.as_str(), "build/src/a.js", "src/b.js"]);
    assert_eq!(outcome(&repository, "report", "", &report), "src/b.js +3");
}

#[test]
fn reports_from_several_machines_add_up() {
    check(
        &["src/a.c"],
        &["/home/ci/src/a.c", r"D:\a\src\a.c"],
        "src/a.c +1 +2",
    );
}

#[test]
fn a_packages_report_is_read_from_where_it_lies_or_where_the_user_stands() {
    let repository = Repository::new(&[
        "packages/a/src/index.ts",
        "packages/b/src/index.ts",
        "src/index.ts",
    ]);
    for path in ["src/index.ts", "/app/src/index.ts"] {
        let read = |place, package| outcome(&repository, place, package, &lcov(&[path]));
        assert_eq!(
            read("packages/b/coverage/lcov.info", ""),
            "packages/b/src/index.ts +1"
        );
        assert_eq!(
            read("packages/b/coverage/lcov.info", "packages/a"),
            "packages/b/src/index.ts +1"
        );
        assert_eq!(read("report", "packages/a"), "packages/a/src/index.ts +1");
        assert_eq!(read("report", ""), "src/index.ts +1");
    }
}

#[test]
fn a_path_that_fits_two_files_goes_by_its_neighbours_or_is_refused() {
    let files = ["a/src/index.ts", "b/src/index.ts", "b/src/only.ts"];
    check(
        &files,
        &["src/index.ts", "src/only.ts"],
        "b/src/index.ts +1; b/src/only.ts +2",
    );
    check_refused(
        &files,
        &lcov(&["src/index.ts"]),
        "could be a/src/index.ts or b/src/index.ts",
    );
}

#[test]
fn another_projects_report_matches_nothing() {
    check_refused(
        &["src/utils.py"],
        &lcov(&["/other/lib/utils.py", "/other/lib/main.py"]),
        "matches no file",
    );
}

#[test]
fn cobertura_paths_start_from_its_sources() {
    let report = COBERTURA.replace("/ci/build/src", "/ci/build/b");
    let repository = Repository::new(&["a/é.c", "b/é.c", "é.c"]);
    assert_eq!(
        outcome(&repository, "report", "", &report),
        "b/é.c +1 -2 [+1 -1]"
    );
}

fn jacoco(package: &str, line: u32) -> String {
    format!(
        r#"<package name="{package}"><sourcefile name="A.java"><line nr="{line}" ci="1"/></sourcefile></package>"#
    )
}

#[test]
fn jacoco_modules_with_the_same_class_are_told_apart() {
    let files = [
        "api/src/main/java/com/x/A.java",
        "core/src/main/java/com/x/A.java",
    ];
    let repository = Repository::new(&files);
    let single = format!("<report name='Shop'>{}</report>", jacoco("com/x", 1));
    let read = outcome(
        &repository,
        "core/target/site/jacoco/jacoco.xml",
        "",
        &single,
    );
    assert_eq!(read, format!("{} +1 []", files[1]));
    check_refused(&files, &single, "is ambiguous");
    check_refused(&files, &single.replace("com/x", "org/y"), "matches no file");

    let (api, core) = (jacoco("com/x", 1), jacoco("com/x", 2));
    let both = format!(
        "<report><group name='core'>{core}</group><group name='api'>{api}</group></report>"
    );
    for place in ["report", "api/target/jacoco.xml"] {
        assert_eq!(
            outcome(&repository, place, "", &both),
            format!("{} +1 []; {} +2 []", files[0], files[1])
        );
    }
}

#[test]
fn a_java_file_is_found_by_its_package_whatever_its_folder() {
    let report = format!("<report>{}</report>", jacoco("com/x", 1));
    for (file, other) in [
        ("src/com.x/A.java", "src/y/A.java"),
        ("old/A.java=package com.x;", "com/x/A.java=package y;"),
    ] {
        let path = file.split('=').next().unwrap();
        assert_eq!(
            outcome(&Repository::new(&[file, other]), "report", "", &report),
            format!("{path} +1 []")
        );
    }
}

#[test]
fn go_import_paths_go_by_the_module_files() {
    let files = [
        "go.mod=module x.io/shop",
        "a.go",
        "tools/go.mod=module x.io/shop/v2",
        "tools/a.go",
        "v2/a.go",
    ];
    let report = "mode: set\nx.io/shop/a.go:1.1,1.2 1 1\nx.io/shop/v2/a.go:2.1,2.2 1 1\nx.io/dep/a.go:3.1,3.2 1 1\n";
    assert_eq!(
        outcome(&Repository::new(&files), "report", "", report),
        "a.go +1; tools/a.go +2"
    );
}
