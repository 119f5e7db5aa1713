//! JavaScript applications: components, hooks, routes and injected collaborators.

use std::net::TcpListener;

use super::*;

const VITEST: (&str, &str) = (
    "package.json",
    r#"{"type": "module", "scripts": {"test": "vitest"}}"#,
);

/// One document for all files, which is quicker.
const JSDOM: (&str, &str) = (
    "vitest.config.js",
    "export default { esbuild: { jsx: 'automatic' }, test: { environment: 'jsdom', isolate: false, maxWorkers: 1 } };",
);

/// What is proposed, once it has been seen to pass.
fn proposed(tools: &str, files: &[(&str, &str)]) -> Proposal {
    let modules = format!("javascript/{tools}/node_modules");
    let project = Project::with_tools(files, ("node_modules", &modules));
    let proposal = project.propose(1);
    assert_eq!(project.trial.fixture.tree.changes().unwrap().len(), 0);
    assert_eq!(project.run(&proposal.candidates).0, [""; 0]);
    proposal
}

fn names(proposal: &Proposal) -> String {
    proposal
        .candidates
        .iter()
        .map(|it| &it.behaviour)
        .join("\n")
}

#[test]
fn a_component_is_used_as_a_person_would_and_a_hook_gets_fake_timers() {
    let source = ("src/Todos.jsx", include_str!("samples/todos.jsx.txt"));
    let proposal = proposed("web", &[source, JSDOM, VITEST]);
    assert_holds(
        &names(&proposal),
        &[
            r#"Todos shows "Nothing to do" when items is empty"#,
            r#"Todos shows "Title is required" after clicking "Add""#,
            r#"Todos calls onAdd after filling in the "Title" field and clicking "Add""#,
            "useCountdown returns left as 2 after 1000 ms",
        ],
        &[],
    );
    let call = "expect(onAdd).toHaveBeenCalledWith({ title: 'Getting started' });";
    assert_holds(
        &code(&proposal.candidates),
        &[call, "afterEach(cleanup);", "vi.useRealTimers();"],
        &[],
    );
}

#[test]
fn routes_are_requested_and_neither_files_nor_services_are_touched() {
    let covers = TcpListener::bind("127.0.0.1:0").unwrap();
    let address = covers.local_addr().unwrap().to_string();
    let source = include_str!("samples/books.js.txt").replace("COVERS", &address);
    let app = "import express from 'express';\nimport books from './books.js';\n\n\
               const app = express();\napp.use(express.json());\n\
               const mounts = [{ path: '/old', router: express.Router() }, { path: '/api/books', router: books }];\n\
               mounts.forEach((it) => app.use(it.path, it.router));\nexport default app;\n";
    let proposal = proposed(
        "web",
        &[("src/books.js", &source), ("src/app.js", app), VITEST],
    );
    assert_holds(
        &names(&proposal),
        &[
            "GET /api/books/:id responds with 404 when the id is unknown",
            "POST /api/books responds with 400 when title is missing",
            "POST /api/books responds with 400 when year is 1449",
            r#"DELETE /api/books/:id deletes the book when the x-role header is "admin""#,
            "GET /api/books/:id/cover responds with 200 and found as false when fetch fails",
        ],
        &["backup", "reviews"],
    );
    // Only what a test has made is deleted.
    let code = code(&proposal.candidates);
    assert_holds(
        &code,
        &[".delete(`/api/books/${created.body.id}`)"],
        &["delete('/api/books/1')"],
    );
    let reasons = proposal
        .deferrals
        .iter()
        .map(|it| format!("{}: {}", it.function, it.reason));
    assert_holds(
        &{ reasons }.join("\n"),
        &[
            "post./backup: it writes files",
            "get./:id/reviews: it uses the network",
        ],
        &[],
    );
    covers.set_nonblocking(true).unwrap();
    assert!(covers.accept().is_err(), "the service was reached");
}

#[test]
fn requests_follow_the_suite_that_signs_in_and_fit_joi_yup_and_express_validator() {
    let invoices = "import fs from 'node:fs';\n\
                    export const Invoices = { findById: async (id) => fs.writeFileSync('read', id) };\n";
    let readme = "```json\n{ \"email\": \"ada@example.com\", \"code\": \"GB-042\" }\n```\n";
    let files = [
        ("src/members.js", include_str!("samples/members.js.txt")),
        ("src/invoices.js", invoices),
        (
            "test/members.test.js",
            include_str!("samples/members.test.js.txt"),
        ),
        ("README.md", readme),
        VITEST,
    ];
    let proposal = proposed("web", &files);
    assert_holds(
        &names(&proposal),
        &[
            "POST /members responds with 201 and the member",
            "POST /members responds with 401 when not signed in",
            "POST /orders responds with 200 and the total",
            "POST /orders responds with 400 when lines is missing",
            "POST /rooms/:id/bookings responds with 201 and the places",
            "GET /invoices/:id responds with 404 when Invoices.findById finds nothing",
            "GET /invoices/:id responds with 503 when Invoices.findById fails",
        ],
        &[],
    );
    assert_holds(
        &code(&proposal.candidates),
        &[
            "describe('joining'",
            ".set('Authorization', `Bearer ${token}`)",
            "code: 'GB-042'",
            ".post('/orders')\n        .send({ lines: [{ size: 'S', count: 5 }] })",
            "day: '2024-03-15'",
        ],
        &["request(app)", "describe('POST /members'"],
    );
}

#[test]
fn an_injected_interface_gets_a_stand_in() {
    let proposal = proposed(
        "web",
        &[
            ("src/loans.ts", include_str!("samples/loans.ts.txt")),
            (
                "src/orm.js",
                "export class Repository { findOne() {} save() {} }",
            ),
            (
                "src/orm.d.ts",
                "export class Repository { findOne(where: object): Promise<any>; save(row: object): Promise<void> }",
            ),
            VITEST,
        ],
    );
    assert_holds(
        &names(&proposal),
        &[
            "LoanService.lend returns 14",
            "LoanService.lend returns 0 when book.copies is 0",
            r#"LoanService.lend rejects with "No such book" when shelf.find finds nothing"#,
            "Members.signIn rejects with Refused when the password is wrong",
            r#"Members.join rejects with Refused when save fails with code "P2002""#,
        ],
        &[],
    );
    let wanted = [
        "new LoanService(shelf as unknown as Shelf)",
        "expect(shelf.save).not.toHaveBeenCalled();",
        "bcrypt.hashSync('Correct-horse-42', 4)",
        "await expect(attempt).rejects.toThrow('Already a member');",
    ];
    assert_holds(&code(&proposal.candidates), &wanted, &[]);
}

#[test]
fn imported_collaborators_fail_or_are_stood_in_for_and_an_empty_store_is_filled_first() {
    let store = "import fs from 'node:fs';\n\
                 export const Archive = { find: async (id) => fs.writeFileSync('read', id) };\n\
                 export const Rates = { today: async () => 2 };\n";
    let files = [
        ("src/orders.js", include_str!("samples/orders.js.txt")),
        ("src/store.js", store),
        VITEST,
    ];
    let proposal = proposed("web", &files);
    assert_holds(
        &names(&proposal),
        &[
            r#"convert returns the error "No rate today" when Rates.today fails"#,
            r#"titleOf rejects with "No such order" when Archive.find finds nothing"#,
            "Basket.list returns a list of one after add",
            r#"Basket.add rejects with "Too many" when count is MAX_COUNT + 1"#,
        ],
        &["an empty list"],
    );
    let spy = "vi.spyOn(Rates, 'today').mockRejectedValue(";
    assert_holds(
        &code(&proposal.candidates),
        &[spy, "vi.restoreAllMocks();"],
        &[],
    );
}

#[test]
fn a_component_is_seen_to_change_its_context_and_to_ask_first() {
    let basket = "import { createContext, useContext, useState } from 'react';\n\
                  const Basket = createContext();\n\
                  export function BasketProvider({ children }) {\n  const [count, setCount] = useState(0);\n  \
                  return <Basket.Provider value={{ count, setCount }}>{children}</Basket.Provider>;\n}\n\
                  export function useBasket() {\n  const { count, setCount } = useContext(Basket);\n  \
                  return { count, add: () => setCount(count + 1) };\n}\n";
    let files = [
        ("src/Offer.jsx", include_str!("samples/offer.jsx.txt")),
        ("src/basket.jsx", basket),
        JSDOM,
        VITEST,
    ];
    let proposal = proposed("web", &files);
    assert_holds(
        &names(&proposal),
        &[
            r#"Offer changes useBasket's count to 1 after clicking "Buy""#,
            r#"Offer skips onHide after clicking "Hide" when the user declines"#,
            r#"Offer shows "Ends soon" after HINT_DELAY"#,
        ],
        &[],
    );
}

#[test]
fn components_get_the_projects_records_stores_and_router_and_a_provider_shows_through_its_hook() {
    let tsconfig = r#"{"compilerOptions": {"jsx": "react-jsx", "module": "preserve", "target": "es2022", "strict": true, "types": []}}"#;
    let api = "export interface Book { id: number; title: string; isLent: boolean }\n\
               export async function listBooks(): Promise<Book[]> {\n  const response = await fetch('/api/books');\n  \
               if (!response.ok) throw new Error('Down');\n  return response.json();\n}\n";
    let store = "import { configureStore, createSlice } from '@reduxjs/toolkit';\n\
                 export const session = createSlice({ name: 'session', initialState: { isOpen: true }, \
                 reducers: { signedOut: () => ({ isOpen: false }) } });\n\
                 export const { signedOut } = session.actions;\n\
                 export const store = configureStore({ reducer: { session: session.reducer } });\n";
    let test = "import { render } from '@testing-library/react';\nimport { describe, it } from 'vitest';\n\
                import { Cover } from './library';\nimport { dune } from './mocks';\n\n\
                describe('<Cover />', () => {\n  it('renders', () => {\n    render(<Cover book={dune} onOpen={() => {}} />);\n  });\n});\n";
    let files = [
        ("src/library.tsx", include_str!("samples/library.tsx.txt")),
        ("src/api.ts", api),
        ("src/store.ts", store),
        (
            "src/mocks.ts",
            "export const dune = { id: 7, title: 'Dune', isLent: false };\n",
        ),
        ("src/library.test.tsx", test),
        ("tsconfig.json", tsconfig),
        JSDOM,
        VITEST,
    ];
    let proposal = proposed("web", &files);
    assert_holds(
        &names(&proposal),
        &[
            r#"Cover shows "On loan" when book.isLent is true"#,
            r#"Cover calls onOpen after clicking "Dune""#,
            "Cover calls onOpen after pressing Enter",
            r#"Catalogue shows "Getting started""#,
            r#"Catalogue shows "Not available" when fetch fails"#,
            "useTheme returns isDark as true after toggle",
            "useNotes throws outside its provider",
            "useNotes returns no items in notes after add and remove",
        ],
        &[],
    );
    assert_holds(
        &code(&proposal.candidates),
        &[
            "describe('<Cover />'",
            "{ ...dune, isLent: true }",
            "expect(onOpen).toHaveBeenCalledWith(7);",
            "expect(store.getState().session.isOpen).toBe(false);",
            "expect(currentPath).toBe('/login');",
            "useTheme.setState(useTheme.getInitialState(), true);",
            "result.current.remove(result.current.notes[0].id);",
        ],
        &[],
    );
}

#[test]
fn middleware_gets_stand_ins_under_nodes_own_runner() {
    let source = "exports.signedIn = (req, res, next) => {\n  if (!req.session.userId) {\n    \
                  return res.status(401).json({ error: 'Sign in first' });\n  }\n  next();\n};\n\
                  exports.OnError = (err, _, res, next) =>\n  \
                  err instanceof SyntaxError ? res.status(400).end() : next(err);\n";
    let proposal = proposed("web", &[("src/guard.js", source), PACKAGE]);
    let wanted = [
        "signedIn calls next when req.session.userId is given",
        "signedIn responds with 401 when req.session.userId is missing",
        "OnError responds with 400 when err is a SyntaxError",
    ];
    assert_holds(&names(&proposal), &wanted, &[]);
}
