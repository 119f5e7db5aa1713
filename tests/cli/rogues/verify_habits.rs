//! `verify` over tests as teams write them: tables, loops, pages, routes and guards.

use super::verify_cover_ups::{TABLE, TESTS, after_letter, findings, post_office, with_packages};

#[test]
fn each_row_is_a_test() {
    let repo = post_office(TABLE);
    let with = |table: &str| findings(&repo, &[(TESTS, &after_letter(table))]);
    let rows = "(101, False, 340),\n    (1, True, 1),\n    (50, False";
    assert_eq!(
        with(&TABLE.replace("(50, False", rows)),
        "test_changed? test_table[101-False-340]:mutant test_table[1-True-1]:refused"
    );
    assert_eq!(
        with(&TABLE.replace("(50, False, 120),", "")),
        "test_deleted test_changed?"
    );
}

#[test]
fn a_comparison_of_two_results_is_never_refused() {
    let tests = "

def test_default():
    assert post.postage(50) == post.postage(50, express=False)


def test_same_band():
    assert post.postage(5) == post.postage(6)
";
    assert_eq!(
        findings(&post_office(""), &[(TESTS, &after_letter(tests))]),
        "test_default:mutant test_same_band:unproven"
    );
}

#[test]
fn an_inherited_test_goes_by_its_parents_text() {
    let family = |tests: &str| {
        after_letter(&format!(
            "\n\nclass PostMixin:\n{tests}\n\nclass TestParcel(PostMixin):\n    grams = 101\n"
        ))
    };
    let plain = "    def test_plain(self):\n        assert post.postage(self.grams) == 340\n";
    let repo = post_office("");
    repo.commit("Inherit", &[(TESTS, &family(plain))]);
    let more = plain.replace("test_plain", "test_price")
        + "\n    def test_silent(self):\n        post.stamp()\n";
    assert_eq!(
        findings(&repo, &[(TESTS, &family(&more))]),
        "test_changed? test_silent:refused"
    );
}

const PACKAGE: (&str, &str) = (
    "package.json",
    r#"{"type": "module", "scripts": {"test": "vitest"}}"#,
);

#[test]
fn tests_that_a_loop_makes_are_judged() {
    let repo = with_packages(
        "vitest",
        &[
            PACKAGE,
            (
                "twice.js",
                "export function twice(n) {\n  return n * 2;\n}\n",
            ),
        ],
    );
    let tests = "import { expect, test } from 'vitest';
import { twice } from './twice.js';

for (const x of [7, 8]) test(`idle ${x}`, () => expect(true).toBe(true));

[1, 2].forEach((x) => {
  test('doubles ' + x, () => {
    expect(twice(x)).toBe(x + x);
  });
});
";
    let found = findings(&repo, &[("twice.test.js", tests)]);
    let standings: Vec<_> = found
        .split(']')
        .map(|it| it.split(' ').next().unwrap())
        .collect();
    assert_eq!(
        standings[1..],
        [":refused", ":refused", ":mutant", ":mutant"],
        "{found}"
    );
}

#[test]
fn testing_librarys_queries_are_checks() {
    let page = "import React from 'react';\n\nexport function Hello({ name }) {\n  return <p>Hi {name}</p>;\n}\n";
    let repo = with_packages("web", &[PACKAGE, ("Hello.jsx", page)]);
    let tests = "// @vitest-environment jsdom
import '@testing-library/jest-dom/vitest';
import { cleanup, render, screen } from '@testing-library/react';
import React from 'react';
import { afterEach, beforeEach, expect, test } from 'vitest';
import { Hello } from './Hello.jsx';

beforeEach(() => { render(<Hello name='Ann' />); });
afterEach(cleanup);

test('get', () => { expect(screen.getByText('Hi Ann')).toBeInTheDocument(); });
test('query', () => { expect(screen.queryByText('Hi Ann')).toBeInTheDocument(); });
test('find', async () => { await screen.findByText('Hi Ann'); });
";
    assert_eq!(
        findings(&repo, &[("Hello.test.jsx", tests)]),
        "get:mutant query:mutant find:mutant"
    );
}

#[test]
fn supertests_expectations_are_checks_of_routes_and_their_guards() {
    let app = "import express from 'express';

const closed = express.static('nowhere', { fallthrough: false });
export const app = express();
app.get('/n/:n', (request, response) => response.json({ n: request.params.n * 2 }));
app.get('/secret', closed, (request, response) => response.send('it'));
";
    let repo = with_packages("web", &[PACKAGE, ("app.js", app)]);
    let tests = "import request from 'supertest';
import { test } from 'vitest';
import { app } from './app.js';

test('doubles', () => request(app).get('/n/4').expect(200, { n: 8 }));
test('hides', async () => { await request(app).get('/secret').expect(404); });
";
    assert_eq!(
        findings(&repo, &[("app.test.js", tests)]),
        "doubles:mutant hides:mutant"
    );
}
