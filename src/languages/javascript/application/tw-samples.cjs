// Everyday values for a name: what people would write for it, or what the project's own tests and docs give it.
"use strict";

const DATE = "2024-03-15T10:30:00.000Z";
/** @type {[RegExp, string[]][]} By the last words of a name. */
const TEXTS = [
  [/email( address)?$/, ["ada@example.com", "grace@example.com", "alan@example.com"]],
  [/(user ?name|login|handle|author|owner|nickname)$/, ["ada", "grace", "alan"]],
  [/(password|pass|passphrase)$/, ["Correct-horse-42", "Battery-staple-17"]],
  [/first name$/, ["Ada", "Grace", "Alan"]],
  [/(last name|surname)$/, ["Lovelace", "Hopper", "Turing"]],
  [/class( name)?$/, ["highlighted", "compact"]],
  [/file ?name$/, ["report.pdf", "notes.txt"]],
  [/^((full|display|user|customer|author|person|contact) )?name$/, ["Ada", "Grace", "Alan"]],
  [/(title|subject|heading|headline)$/, ["Getting started", "Release notes", "Next steps"]],
  [/slug$/, ["getting-started", "release-notes"]],
  [/(description|summary|bio|body|content|comment|note|text)$/, ["A short introduction", "A closer look"]],
  [/(message|children)$/, ["Hello there", "See you soon"]],
  [/(image|avatar|photo|src|thumbnail)( url)?$/, ["https://example.com/photo.png"]],
  [/(url|href|link|website|uri)$/, ["https://example.com/docs", "https://example.com/blog"]],
  [/^(path|pathname|to|route)$/, ["/docs", "/blog"]],
  [/authorization$/, ["Bearer abc123", "Basic abc123"]],
  [/(token|secret|api key|hash)$/, ["abc123", "def456"]],
  [/(phone|mobile)( number)?$/, ["+1 202 555 0143"]],
  [/(address|street)$/, ["1 Main Street"]],
  [/city$/, ["London", "Paris"]],
  [/country$/, ["GB", "FR"]],
  [/(zip|postal|post) ?code$/, ["10001"]],
  [/currency$/, ["USD", "EUR"]],
  [/(locale|language|lang)$/, ["en", "fr"]],
  [/(colou?r|primary|secondary)$/, ["#336699", "#ffcc00"]],
  [/(icon|emoji)$/, ["⭐", "🔔"]],
  [/(tags?|category|topic|query|search|term|keyword)( list)?$|^q$/, ["news", "travel"]],
  [/(date| at|timestamp)$/, [DATE, "2024-04-20T08:00:00.000Z"]],
  [/(status|state)$/, ["active", "archived"]],
  [/role$/, ["member", "guest"]],
  [/(variant|mode|theme)$/, ["default"]],
  [/^custom child$/, ["Custom content"]],
  [/^error$/, ["Something went wrong"]],
  [/^success$/, ["Saved"]],
  [/^loading$/, ["Loading"]],
];
/** @type {[RegExp, number[]][]} */
const NUMBERS = [
  [/\bid$|^page$|^version$/, [1, 2]],
  [/^(affected( rows)?|changes|(deleted|modified|matched|row) count)$/, [1, 2]],
  [/(price|amount|total|cost|balance|salary)$/, [25, 40]],
  [/(count|quantity|qty|length|stock)$/, [2, 3]],
  [/(limit|size|take|per page|max\w*)$/, [10, 20]],
  [/(offset|skip|index|min\w*)$/, [1, 2]],
  [/\bage$/, [36, 52]],
  [/year$/, [2024, 2023]],
  [/(rating|score|priority|level|step)$/, [4, 2]],
  [/( at|time|timestamp|date)$/, [Date.parse(DATE), Date.parse(DATE) + 60_000]],
  [/(duration|delay|timeout|interval|ttl|ms)$/, [3000, 500]],
  [/(height|width)$/, [120, 80]],
  [/(status|status code)$/, [200, 404]],
  [/port$/, [3000]],
];
const GIVEN = /["']?\b(\w+)["']?(?:: ?|=\{?)(?:"([^"\n\\]{1,40})"|'([^'\n\\]{1,40})'|(\d+(?:\.\d+)?)\b)/g;
/** Tests also hold values that are meant to be refused, or that mean nothing. */
const UNFIT = /invalid|wrong|bad|unknown|missing|foo|bar|xxx|\$\{/i;

/** @param {string} name */
function words(name) {
  return name
    .replace(/([a-z\d])([A-Z])/g, "$1 $2")
    .replace(/[\W_]+/g, " ")
    .trim()
    .toLowerCase();
}

/** @param {string} text */
function camel(text) {
  return words(text).replace(/ (\w)/g, (_, letter) => letter.toUpperCase());
}

/** What a service or the like looks after. @param {string} name */
const thingOf = (name) => camel(name.replace(/s?(Service|Repository|Repo|Model|Store|Client|Dao|Controller)$/, ""));

class Samples {
  /** @type {Map<string, (string | number)[]>} */
  given = new Map();

  /** @param {string[]} texts The project's tests and docs. */
  constructor(texts) {
    for (const [, name, double, single, number] of texts.flatMap((it) => [...it.matchAll(GIVEN)])) {
      const value = double ?? single ?? Number(number);
      if (value && !UNFIT.test(String(value)))
        this.given.set(words(name), [...new Set(this.given.get(words(name))).add(value)]);
    }
  }

  /**
   * @param {string} name
   * @param {string} [holder] What it is a field of.
   * @returns {string[]} The usual value, then others.
   */
  texts(name, holder = "") {
    const said = words(name);
    const id = /^(?:(.*) )?(id|uuid)$/.exec(said);
    if (id) return [1, 2].map((it) => `${(id[1] ?? words(holder)).split(" ").pop() || "id"}-${it}`);
    const isThing =
      said === "name" &&
      holder &&
      !/user|person|customer|author|member|contact|profile|body|dto|payload|data|props/i.test(holder);
    const known = isThing ? undefined : TEXTS.find(([pattern]) => pattern.test(said))?.[1];
    const given = isThing ? [] : (this.given.get(said) ?? []).filter((it) => typeof it === "string");
    const spelt = (isThing ? `first ${words(holder)}` : said).replace(/^./, (it) => it.toUpperCase());
    return known ?? [...given, spelt, `Another ${said}`];
  }

  /** @param {string} name */
  numbers(name) {
    const given = (this.given.get(words(name)) ?? []).filter((it) => typeof it === "number");
    return NUMBERS.find(([pattern]) => pattern.test(words(name)))?.[1] ?? [...given, 3, 5];
  }

  /**
   * The type that a name suggests, for code that declares none.
   * @param {string} name
   */
  kindOf(name) {
    const said = words(name);
    if (
      /^(is|has|can|should|show|allow) |(ed|ing|active|done|open|visible|admin)$/.test(said) &&
      !/(heading|rating|string)$/.test(said)
    )
      return "flag";
    if (TEXTS.some(([pattern]) => pattern.test(said))) return "text";
    if (NUMBERS.some(([pattern]) => pattern.test(said))) return "number";
    return { string: "text", number: "number" }[String(typeof this.given.get(said)?.[0])];
  }
}

module.exports = { DATE, Samples, camel, thingOf, words };
