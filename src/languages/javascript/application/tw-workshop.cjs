// Gathers what each framework finds to test in the target, by the test file that it belongs in.
"use strict";

const fs = require("fs");
const path = require("path");

const { Home } = require("./tw-home.cjs");
const { Kit } = require("./tw-kit.cjs");
const { Samples } = require("./tw-samples.cjs");
const { Unknowable } = require("./tw-script.cjs");
const { lineOf } = require("./tw-syntax.cjs");
const { Values } = require("./tw-values.cjs");

/** @typedef {import("typescript").Node} Node */
/** @typedef {import("./tw-search.cjs").Subject} Subject */

const MAX_EXAMPLE_FILES = 60;

class Workshop {
  /** @type {Map<string, Values>} */
  homes = new Map();
  /** @type {Map<Values, Subject[]>} */
  subjects = new Map();
  /** @type {Set<Node>} A function has one kind of test. */
  claimed = new Set();
  /** @type {{ function: string, lines: number[], reason: string }[]} */
  obstacles = [];

  /** @param {import("./tw-project.cjs").Project} project */
  constructor(project) {
    this.project = project;
    const readme = path.join(project.order.host.folder, "README.md");
    this.samples = new Samples([...project.tests.slice(0, MAX_EXAMPLE_FILES), readme].map((it) => project.text(it)));
  }

  /**
   * @param {string} [fitting] A test file that has tests like these, and takes them unless the target has its own.
   * @param {boolean} [needsJsx]
   */
  valuesFor(fitting, needsJsx) {
    const own = path.join(this.project.order.root, this.project.order.home);
    const usual = fs.existsSync(own) ? own : (fitting ?? own);
    const file = needsJsx ? usual.replace(/\.ts$/, ".tsx") : usual;
    return this.valuesAt(file);
  }

  /**
   * @param {string} file
   * @param {import("./tw-home.cjs").Seat} [seat]
   */
  valuesAt(file, seat) {
    const key = String([file, seat?.file.fileName, seat?.suites.at(-1)?.pos]);
    const home = this.homes.get(key)?.home ?? new Home(this.project, file, seat);
    const values = this.homes.get(key) ?? new Values(home, new Kit(home), this.samples);
    this.homes.set(key, values);
    return values;
  }

  /**
   * @param {Values} values
   * @param {string} name
   * @param {Node} node
   * @param {() => Omit<Subject, "function">} make
   */
  add(values, name, node, make) {
    if (this.claimed.has(node)) return;
    this.claimed.add(node);
    try {
      this.subjects.set(values, [...(this.subjects.get(values) ?? []), { ...make(), function: name }]);
    } catch (error) {
      if (!(error instanceof Unknowable)) throw error;
      this.defer(name, node, `no sensible value is known for ${error.message}`);
    }
  }

  /** @type {(name: string, node: Node, reason: string) => void} */
  defer(name, node, reason) {
    const body = Object(node).body ?? node;
    const lines = node.getSourceFile() === this.project.file ? [lineOf(body.statements?.[0] ?? body)] : [];
    this.obstacles.push({ function: name, lines, reason });
  }
}

module.exports = { Workshop };
