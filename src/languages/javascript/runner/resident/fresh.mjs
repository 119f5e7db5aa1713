// Import hooks that give the project's files a new address in each run, since no import can be undone.

/** @type {{tree: string, runs: Int32Array}} */
let shared;

/** @param {typeof shared} data */
export function initialize(data) {
  shared = data;
}

/** @type {import("node:module").ResolveHook} */
export async function resolve(specifier, context, next) {
  const found = await next(specifier, context);
  if (!found.url.startsWith(shared.tree) || found.url.includes("/node_modules/")) {
    return found;
  }
  const url = new URL(found.url);
  url.searchParams.set("tw-loop", String(Atomics.load(shared.runs, 0)));
  return { ...found, url: url.href };
}
