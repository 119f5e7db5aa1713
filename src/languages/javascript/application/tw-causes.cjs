// What a title must say for a result to make sense, where that is something which the test leaves as it usually is.
"use strict";

/** @type {[RegExp, string][]} From how a case departs from the usual, to what holds where it does not. */
const OPPOSITES = [
  [/^after (\w+)$/, "$1 has not been called"],
  [/ finds nothing$/, " finds a match"],
  [/ returns (null|undefined|nothing)$/, " returns a result"],
  [/ is given$/, " is not given"],
  [/ is (missing|null)$/, " is given"],
  [/ is not set$/, " is set"],
  [/ (is|returns) true$/, " $1 false"],
  [/ (is|returns) false$/, " $1 true"],
  [/ is (empty|a \w+Error|"\w+")$/, " is not $1"],
];
/** Results that raise the question why. */
const NEGATIVE = /^(throw|reject|remove|omit|skip|render nothing|call next|respond with [45])/;

/** @param {string} says */
function oppositeOf(says) {
  const [form, opposite] = OPPOSITES.find(([it]) => it.test(says)) ?? [];
  return form && opposite ? says.replace(form, opposite) : undefined;
}

/** @param {import("./tw-search.cjs").Told} told */
const isNegative = ({ verb, rest }) => NEGATIVE.test(`${verb} ${rest}`);

module.exports = { isNegative, oppositeOf };
