// Sets a test file up for Testing Library.
"use strict";

const { importsOf, ts } = require("./tw-syntax.cjs");

/** @typedef {import("./tw-values.cjs").Values} Values */

const LIBRARY = "@testing-library/react";

/**
 * Gives a test file what Testing Library needs under this runner.
 * @param {Values} values
 * @param {import("typescript").SourceFile[]} tests Those that use it already.
 */
function equip({ home, project }, tests) {
  const { framework } = project.order.host;
  // A project's own `render` wraps its providers around what it is given.
  const isRender = (/** @type {[string, import("./tw-syntax.cjs").Origin]} */ [name, { from }]) =>
    /^(render|customRender|renderWith\w+)$/.test(name) && from !== LIBRARY;
  const [own] = tests.flatMap((file) => [...importsOf(file)].filter(isRender).map(([name]) => ({ name, file })));
  for (const name of ["render", "renderHook", "screen", "fireEvent", "act", "waitFor", "cleanup"])
    home.provide(name, { from: LIBRARY, member: name });
  const render =
    own && !home.exists && home.borrow(own.name, own.file) ? own.name : ([...home.own].find(isRender)?.[0] ?? "render");
  const needsReact =
    project.options.jsx === ts.JsxEmit.React ||
    (project.options.jsx !== ts.JsxEmit.ReactJSX && importsOf(project.file).has("React"));
  if (needsReact) home.providePackage("React", "react");
  const setUps = home.surroundingText();
  if (!home.exists) {
    const comment = /\/\*\*?[\s*]*@\w+-environment[^/]*\/|\/\/ *@\w+-environment.*/;
    const isSet =
      /jsdom|happy-dom/.test(project.order.host.settings) || framework !== "vitest" || !project.version("jsdom");
    home.environment =
      tests.map((it) => comment.exec(it.text)?.[0]).find(Boolean) ?? (isSet ? "" : "// @vitest-environment jsdom");
  }
  const hasMatchers = project.version("@testing-library/jest-dom") > 0 && ["jest", "vitest"].includes(framework);
  const entry = `@testing-library/jest-dom${framework === "vitest" && project.version("@testing-library/jest-dom") >= 6 ? "/vitest" : ""}`;
  if (hasMatchers && !(setUps + project.order.host.settings).includes("jest-dom"))
    home.needs.add(home.isModule ? `import "${entry}";` : `require("${entry}");`);
  const cleansUp =
    framework !== "vitest" ||
    /globals["']?:\s*true|--globals/.test(project.order.host.settings) ||
    /\bcleanup\b/.test(setUps);
  if (!cleansUp) home.needs.add(`${home.provide("afterEach", { from: "vitest", member: "afterEach" })}(cleanup);`);
  return { render, hasMatchers };
}

module.exports = { LIBRARY, equip };
