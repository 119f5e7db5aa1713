// The built-in writer's worker: a line of JSON in, a line out. It finds a place where the module loads.
"use strict";

const path = require("path");
const readline = require("readline");

const { Guest } = require("./tw-host.cjs");
const { conversation } = require("./tw-worker.cjs");

/** @typedef {{ root: string, home: [string, string], host: import("./tw-host.cjs").Runner | null }} Load */

const write = process.stdout.write.bind(process.stdout);

/**
 * @param {import("./tw-host.cjs").Runner} runner
 * @param {Load} load
 * @returns {(message: unknown) => Promise<any>}
 */
function inRunner(runner, { root, home: [home, header] }) {
  const script = path.join(__dirname, "tw-worker.cjs");
  const isModule = !header.includes("require(");
  const guest = new Guest(runner, { home: path.join(root, home), script, tests: 1, isModule });
  return async (message) => {
    const reply = (await guest.ask(message)) ?? { error: await guest.failure() };
    if (reply.error) await guest.stop();
    return reply;
  };
}

async function main() {
  const lines = readline.createInterface({ input: process.stdin })[Symbol.asyncIterator]();
  /** @type {Load} */
  const load = JSON.parse((await lines.next()).value);
  const { host } = load;
  // A plain process loads each mutant many times faster, so it comes first where the runner adds nothing.
  const places = host ? [() => conversation(), () => inRunner(host, load)] : [() => conversation()];
  if (host?.surrounds) places.reverse();
  const errors = [];
  for (const place of places) {
    const ask = place();
    const api = await ask(load);
    if (api.error) {
      errors.push(api.error);
      continue;
    }
    write(`${JSON.stringify(api)}\n`);
    for await (const line of lines) write(`${JSON.stringify(await ask(JSON.parse(line)))}\n`);
    return;
  }
  // The runner's error is the one that a test would meet.
  write(`${JSON.stringify({ error: errors.at(host?.surrounds ? 0 : -1) })}\n`);
}

main();
