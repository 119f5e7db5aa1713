# JavaScript's laws. In a law of objects, `$x` is an instance, `$y` is another, `$new` is a fresh one
# like `$x`, and `$change(…)` is some call that changes one.

## Equality, order, copies and text

- says: gives the same equality from either side
  class: constructor
  each: {equals: $it.equals($y)}
  actual: $op($x)
  expected: $y.equals($x)

- says: reverses a comparison from the other side
  class: constructor
  each: {compare: $it}
  actual: $x.compare($y) > 0
  expected: $y.compare($x) < 0

- says: equals its copy
  class: equals
  each: {clone: $it.clone(), copy: $it.copy()}
  actual: $op($x).equals($x)
  expected: "true"

- says: has the same items as its copy
  class: iterator
  each: {clone: $it.clone(), copy: $it.copy()}
  actual: Array.from($op($x))
  expected: Array.from($x)

- says: is not changed through its copy
  class: iterator
  each: {clone: $it.clone(), copy: $it.copy()}
  always: true
  steps: [before = Array.from($x), duplicate = $op($x), $change(duplicate)]
  actual: Array.from($x)
  expected: before

- says: shares nothing that changes with another instance
  class: constructor
  each: {constructor: $it}
  always: true
  steps: [untouched = $new, before = JSON.stringify(untouched), $change($x)]
  actual: JSON.stringify(untouched)
  expected: before

- says: is read back from its own text
  class: toString
  each:
    toString: new $class(String($it))
    parse: $class.parse(String($it))
    fromString: $class.fromString(String($it))
  actual: String($op($x))
  expected: String($x)
  strict: true

## Collections

- says: has as many items as its size says
  class: iterator
  each: {size: $it.size, length: $it.length}
  actual: $op($x)
  expected: Array.from($x).length

- says: gives the items that it yields
  class: iterator
  each: {toArray: $it.toArray()}
  actual: $op($x)
  expected: Array.from($x)

- says: answers as an array of its items does
  class: iterator !has
  each:
    at: $it.at($i)
    includes: $it.includes($item)
    indexOf: $it.indexOf($item)
  actual: $op($x)
  expected: $op(Array.from($x))

- says: changes as an array does
  class: iterator push pop shift
  changes: true
  each:
    push: $it.push($item)
    pop: $it.pop()
    shift: $it.shift()
    unshift: $it.unshift($item)
    reverse: $it.reverse()
    splice: $it.splice($n, $m)
  steps: [standard = Array.from($x), $op(standard), $op($x)]
  actual: Array.from($x)
  expected: standard

- says: changes as a Set does
  class: iterator add has !get
  changes: true
  each: {add: $it.add($item), delete: $it.delete($item), clear: $it.clear()}
  steps: [standard = new Set($x), $op(standard), $op($x)]
  actual: Array.from($x).sort()
  expected: Array.from(standard).sort()

- says: answers as a Set of its items does
  class: iterator add !get
  each: {has: $it.has($item)}
  actual: $op($x)
  expected: $op(new Set($x))

- says: changes as a Map does
  class: iterator get set
  changes: true
  each: {set: "$it.set($key, $value)", delete: $it.delete($key), clear: $it.clear()}
  steps: [standard = new Map($x), $op(standard), $op($x)]
  actual: Array.from($x).sort()
  expected: Array.from(standard).sort()

- says: answers as a Map of its items does
  class: iterator get set
  each: {has: $it.has($key), get: $it.get($key)}
  steps: [standard = new Map($x)]
  actual: $op($x)
  expected: $op(standard)

## Calls

- says: passes the index of each item to its callback
  named: .
  parameter: '^\w+: \(\w+: [^,]+, (index|idx|i): number'
  takes: [list]
  steps:
    - argument = $x
    - visits = new Array()
    - $f(argument, (item, index) => (visits.push([item, index]), JSON.stringify(item)))
  actual: visits.filter(([item, index]) => argument[index] !== item)
  expected: "[]"

- says: takes an infinite limit as it takes one that is not reached
  named: .
  always: true
  parameter: '^(\w*[lL]imit|max(Depth|Length|Size|Count|Keys|Items)?|depth): '
  given: JSON.stringify($f($x, 10000)) === JSON.stringify($f($x, 100000))
  actual: $f($x, Infinity)
  expected: $f($x, 10000)

- says: takes the name of an inherited member as any other word
  named: .
  always: true
  result: ^".*\[native code\]
  takes: [text]
  actual: $f($x).includes("[native code]")
  expected: "false"

- says: loses no item and adds none
  named: ^(chunks?|batch(es)?|split_every)$
  takes: [flat]
  and: [whole]
  arguments: 2
  given: $y > 0
  actual: $f($x).flat()
  expected: $x

- says: gives parts that hold only items of the whole
  named: ^(split|partition|chunk|batch|window)
  takes: [flat]
  unless: (?i)\bfill|\bpad
  actual: $f($x).flat().filter((each) => !$x.includes(each))
  expected: "[]"

- says: shows a negative number as its opposite, with a sign
  named: *formats
  result: ^"
  takes: [number]
  given: $x > 0 && $f($x) !== $f(0)
  actual: $f(-$x).replace("-", "")
  expected: $f($x)

- says: carries a full unit over to the next
  named: *formats
  always: true
  result: ^.(1,?000|1,?024|60|24)(\.0+)? ?[A-Za-z]
  takes: [number]
  given: /^1(\.\d+)? ?[A-Za-z]/.test($f($x * 1.01))
  actual: $f($x).replace(/[\d.,]/g, "")
  expected: $f($x * 1.01).replace(/[\d.,]/g, "")

- says: keeps within its limit
  named: ^(truncate|shorten)
  parameter: '([lL]ength|limit|width|max\w*): '
  takes: [text]
  and: [whole]
  given: $y >= 5
  actual: $f($x).length <= $y
  expected: "true"

- {says: sums, named: ^(sum|total)$, takes: [numbers], arguments: 1, given: $x.length > 0, actual: $f($x), expected: "$x.reduce((a, b) => a + b)"}
- {says: gives the mean, named: ^(mean|average|avg)$, takes: [numbers], arguments: 1, actual: $f($x), expected: "$x.reduce((a, b) => a + b) / $x.length"}
- {says: gives the least, named: ^min(imum)?$, takes: [numbers], arguments: 1, given: $x.length > 0, actual: $f($x), expected: Math.min(...$x)}
- {says: gives the greatest, named: ^max(imum)?$, takes: [numbers], arguments: 1, given: $x.length > 0, actual: $f($x), expected: Math.max(...$x)}
- {says: sorts, named: (^|_)sort(ed)?$, takes: [numbers], arguments: 1, actual: $f($x), expected: "$x.sort((a, b) => a - b)"}
- {says: keeps each item once, named: ^(uniq(ue)?|dedupe?|distinct)$, takes: [flat], arguments: 1, actual: Array.from($f($x)).sort(), expected: Array.from(new Set($x)).sort()}
