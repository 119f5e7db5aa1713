//! Real runs of Maven and Gradle, and of JUnit without them.

use std::time::Duration;

use insta::assert_snapshot;

use super::{detect, results};
use crate::runner::trial::{Trial, covered, outcomes, roots};

const SOURCE: &str = "src/main/java/acme/Calc.java";
const TESTS: &str = "src/test/java/acme/CalcTest.java";
const CALC: &str = "/* Copyright Acme */
package acme;

public class Calc {
  public static int sign(int n) {
    if (n < 0) {
      return -1;
    }
    return 1;
  }

  public static int half(int n) {
    assert n % 2 == 0 : \"odd\";
    return 100 / n;
  }
}
";
const JUNIT_5_TESTS: &str = r#"package acme;

import static org.junit.jupiter.api.Assertions.*;
import org.junit.jupiter.api.*;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

class CalcTest {
  @Test @DisplayName("it passes") void passes() { assertEquals(1, Calc.sign(1)); }
  @Test void equal() { assertEquals(2, Calc.sign(1)); }
  @Test void noError() { assertThrows(ArithmeticException.class, () -> Calc.half(2)); }
  @Test void throwsInSource() { Calc.half(0); }
  @Test void wrapped() { assertDoesNotThrow(() -> Calc.half(0)); }
  @Test void assertInSource() { Calc.half(1); }
  @Test void throwsInTest() { Integer.parseInt("x"); }
  @Test @Disabled void disabled() {}
  @ParameterizedTest @ValueSource(ints = {1, 2}) void table(int n) { assertEquals(n, Calc.sign(n)); }
  @Nested class Inner {
    @BeforeEach void setUp() { fail("no fixture"); }
    @Test void afterFixture() {}
  }
}
"#;

fn pom(dependencies: &[&str], more: &str) -> String {
    let dependency = |name: &&str| {
        let parts: Vec<_> = name.split(':').collect();
        let (group, artifact, version) = (parts[0], parts[1], parts[2]);
        format!(
            "<dependency><groupId>{group}</groupId><artifactId>{artifact}</artifactId><version>{version}</version><scope>test</scope></dependency>"
        )
    };
    let dependencies = String::from_iter(dependencies.iter().map(dependency));
    format!(
        "<project><modelVersion>4.0.0</modelVersion>
<groupId>acme</groupId><artifactId>calc</artifactId><version>1</version>
<properties><maven.compiler.source>8</maven.compiler.source><maven.compiler.target>8</maven.compiler.target></properties>
<dependencies>{dependencies}</dependencies>{more}</project>"
    )
}

/// Each of the suite's tests, launched directly, must end as it did under the build tool.
fn check_suite_and_direct_launch(trial: &Trial) -> (String, String) {
    let suite = trial.suite();
    let mut ids: Vec<_> = suite
        .results
        .iter()
        .map(|result| result.id.to_string())
        .collect();
    ids.sort();
    ids.dedup();
    let ids: Vec<_> = ids.iter().map(String::as_str).collect();
    let direct = trial.tests(&ids, |request| request.warm = true);
    assert!(!direct.output.contains("BUILD"), "the build tool ran");
    assert_eq!(outcomes(&direct), outcomes(&suite));
    (outcomes(&suite).replace(TESTS, ""), covered(&suite))
}

#[test]
#[ignore = "slow; run scripts/test -- --ignored"]
fn maven_measures_junit_5_beside_the_projects_own_agent_and_options() {
    let plugins = "<build><plugins>
<plugin><artifactId>maven-surefire-plugin</artifactId><version>3.2.5</version>
  <configuration><argLine>@{argLine} -Dcolour=red</argLine></configuration></plugin>
<plugin><groupId>org.jacoco</groupId><artifactId>jacoco-maven-plugin</artifactId><version>0.8.12</version>
  <executions><execution><goals><goal>prepare-agent</goal></goals></execution></executions></plugin>
</plugins></build>";
    let pom = pom(&["org.junit.jupiter:junit-jupiter:5.10.2"], plugins);
    let trial = Trial::new(
        detect,
        &[("pom.xml", &pom), (SOURCE, CALC), (TESTS, JUNIT_5_TESTS)],
    );
    let (results, coverage) = check_suite_and_direct_launch(&trial);
    assert_snapshot!(results, @r#"
    ::CalcTest::Inner::afterFixture Errored AssertionFailedError: no fixture
    ::CalcTest::assertInSource Raised AssertionError: odd
    ::CalcTest::disabled Skipped
    ::CalcTest::equal Failed AssertionFailedError: expected: <2> but was: <1>
    ::CalcTest::noError Failed AssertionFailedError: Expected java.lang.ArithmeticException to be thrown, but nothing was thrown.
    ::CalcTest::passes Passed
    ::CalcTest::table ([1]) Passed
    ::CalcTest::table ([2]) Failed AssertionFailedError: expected: <2> but was: <1>
    ::CalcTest::throwsInSource Raised ArithmeticException: / by zero
    ::CalcTest::throwsInTest Errored NumberFormatException: For input string: "x"
    ::CalcTest::wrapped Raised AssertionFailedError: Unexpected exception thrown: java.lang.ArithmeticException: / by zero
    "#);
    assert_snapshot!(coverage, @"src/main/java/acme/Calc.java hit [4, 6, 9, 13, 14] missed [7] branches Some((3, 4))");

    // Only Maven knows the option that this test needs, so it has the last word.
    let needs_option = "void passes() { assertEquals(\"red\", System.getProperty(\"colour\"));";
    trial.replace(TESTS, "void passes() {", needs_option);
    let id = format!("{TESTS}::CalcTest::passes");
    for warm in [false, true] {
        let run = trial.tests(&[&id], |request| request.warm = warm);
        assert_eq!(outcomes(&run), format!("{id} Passed"));
    }
}

#[test]
#[ignore = "slow; run scripts/test -- --ignored"]
fn maven_runs_the_first_junit_4_test_of_a_project() {
    let pom = pom(
        &["junit:junit:4.13.2", "org.assertj:assertj-core:3.25.3"],
        "",
    );
    let trial = Trial::new(detect, &[("pom.xml", &pom), (SOURCE, CALC)]);
    assert_eq!(trial.fixture.tree.changes().unwrap(), []);
    let home = trial.home(SOURCE, None);
    assert_eq!(
        (home.path.as_str(), home.framework.name.as_str()),
        (TESTS, "JUnit 4")
    );
    assert!(
        home.header
            .starts_with("/* Copyright Acme */\npackage acme;\n")
    );

    let tests = r#"public class CalcTest {
  @Test public void negative() { org.assertj.core.api.Assertions.assertThat(Calc.sign(-2)).isEqualTo(-1); }
  @Test(expected = ArithmeticException.class) public void noError() { Calc.half(2); }
  @Test public void throwsInSource() { Calc.half(0); }
  @Test @org.junit.Ignore public void ignored() {}
"#;
    trial.write(
        TESTS,
        &home.header.replace("public class CalcTest {\n", tests),
    );
    assert_snapshot!(check_suite_and_direct_launch(&trial).0, @"
    ::CalcTest::ignored Skipped
    ::CalcTest::negative Passed
    ::CalcTest::noError Failed AssertionError: Expected exception: java.lang.ArithmeticException
    ::CalcTest::throwsInSource Raised ArithmeticException: / by zero
    ");

    let id = format!("{TESTS}::CalcTest::negative");
    let run = trial.tests(&[&id], |request| request.coverage = true);
    assert_snapshot!(covered(&run), @"src/main/java/acme/Calc.java hit [4, 6, 7] missed [9, 13, 14] branches Some((1, 4))");
    trial.replace(SOURCE, "n < 0", "n > 0");
    for warm in [true, false] {
        let run = trial.tests(&[&id], |request| request.warm = warm);
        assert!(
            outcomes(&run).starts_with(&format!("{id} Failed")),
            "{run:?}"
        );
    }
    trial.replace(SOURCE, "n > 0", "n > true");
    let run = trial.tests(&[&id], |request| request.warm = true);
    assert_eq!(outcomes(&run), format!("Build Some({SOURCE:?})"));
    trial.replace(SOURCE, "if (n > true) {", "while (n < 0) {} {} if (true) {");
    let run = trial.tests(&[&id], |request| request.timeout = Duration::from_secs(4));
    assert_eq!(outcomes(&run), "TimedOut");

    // Neither the mutant's class nor the test's outlives its source.
    trial.restore();
    let run = trial.suite();
    assert_eq!(outcomes(&run), "");
    assert_snapshot!(covered(&run), @"src/main/java/acme/Calc.java hit [] missed [4, 6, 7, 9, 13, 14] branches Some((0, 4))");
}

#[test]
fn finds_each_build_once() {
    let files = [
        (
            "server/pom.xml",
            "<project><modules><module>core</module></modules></project>",
        ),
        ("server/build.gradle", ""),
        ("server/core/pom.xml", "<project/>"),
        ("server/core/src/main/java/A.java", ""),
        ("client/settings.gradle.kts", ""),
        ("client/app/build.gradle.kts", ""),
        ("client/app/src/main/java/B.java", ""),
        ("site/pom.xml", "<project/>"),
    ];
    assert_eq!(roots(detect, &files), ["client", "server"]);
}

#[test]
fn a_surefire_that_would_pass_over_junit_5_is_refused() {
    for (step, is_fine) in [
        ("maven-surefire-plugin:2.12.4:test", false),
        ("maven-surefire-plugin:2.17:test", false),
        ("maven-surefire-plugin:2.22.2:test", true),
        ("surefire:3.2.5:test", true),
    ] {
        assert_eq!(
            super::probe::check_runs_junit_5(step).is_ok(),
            is_fine,
            "{step}"
        );
    }
}

#[test]
fn a_kotlin_test_that_fails_counts_against_its_class() {
    let records = "acme.CalcSpec\0adds up\0passed\0\0acme.CalcSpec\0halves\0failure\0expected 2\0acme.Gone\0a\0failure\0\0";
    let files = ["src/test/kotlin/acme/CalcSpec.kt".into()];
    let cases = results::read_records(records);
    let found = (cases.iter()).filter_map(|case| results::of_another_language(&files, case));
    let found = Vec::from_iter(found.map(|it| format!("{} {:?} {}", it.id, it.status, it.message)));
    let id = "src/test/kotlin/acme/CalcSpec.kt::acme.CalcSpec";
    assert_eq!(
        found,
        [format!("{id} Passed "), format!("{id} Errored expected 2")]
    );
}
