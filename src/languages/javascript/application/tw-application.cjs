// Explores one module of an application for tw-loop's built-in writer: a line of JSON in, a line out.
"use strict";

const readline = require("readline");

/**
 * @typedef {object} Order
 * @property {string} root
 * @property {string} path
 * @property {string} home
 * @property {string} module The target, as `home` would import it.
 * @property {string} header
 * @property {string} checks
 * @property {import("../explore/tw-host.cjs").Runner} host
 * @property {string[]} sources
 * @property {string[]} tests
 * @property {number[]} lines
 * @property {number[]} branch_lines
 * @property {string} quote
 * @property {number} width
 */

/** @param {Order} order */
async function reply(order) {
  if (!order.host) return { failure: "its tests run on compiled output" };
  if (!process.env.TW_LOOP_TYPESCRIPT) return { failure: "TypeScript 5, which reads its source, is not installed" };
  return require("./tw-explore.cjs").explore(order);
}

readline.createInterface({ input: process.stdin }).once("line", async (line) => {
  process.stdout.write(`${JSON.stringify(await reply(JSON.parse(line)))}\n`);
});

module.exports = {};
