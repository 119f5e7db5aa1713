// Makes `require` load the worktree's copy of a file that it finds in the user's checkout.
// Installed packages really lie there, so they find the project's files there too.
"use strict";

// Taken now, because a test may replace them.
const { existsSync } = require("fs");
const { TW_LOOP_CHECKOUT: checkout, TW_LOOP_TREE: tree } = process.env;

/** @type {{_resolveFilename(...given: unknown[]): string}} */
const loader = /** @type {never} */ (require("module"));
const resolve = loader._resolveFilename;

loader._resolveFilename = function (...given) {
  const found = resolve.apply(this, given);
  // With no parent, the caller is `import`, which would look for the exports under the old name.
  const parent = given[1];
  if (!parent || !checkout || !found.startsWith(`${checkout}/`) || found.startsWith(`${tree}/`)) {
    return found;
  }
  const inside = found.slice(checkout.length);
  return !inside.includes("/node_modules/") && existsSync(tree + inside) ? tree + inside : found;
};
