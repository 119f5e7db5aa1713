# Python's laws. In a law of objects, `$x` is an instance, `$y` and `$z` are others, `$new` is a fresh one
# like `$x`, and `$change(…)` is some call that changes one.

## Equality, order, copies and text

- says: equals an object that is made in the same way
  class: __eq__
  each: {__eq__: $it}
  actual: $new == $new
  expected: "True"

- says: gives the same equality from either side
  class: __eq__
  each: {__eq__: $it}
  always: true
  actual: $x == $y
  expected: $y == $x

- says: can be compared with an object of another type
  class: __eq__
  each: {__eq__: $it}
  always: true
  actual: $x == object()
  expected: "False"

- says: is unequal just when it is not equal
  class: __eq__ __ne__
  each: {__ne__: $it}
  actual: $x != $y
  expected: not $x == $y

- says: hashes equal objects alike
  class: __eq__ __hash__
  each: {__hash__: $it}
  always: true
  given: $x == $y
  actual: $y in {$x}
  expected: $y in [$x]

- says: has an order that agrees with equality
  class: __eq__ __lt__ !Set
  each: {__lt__: $it}
  given: $x < $y
  actual: $x < $y and ($y < $x or $x == $y)
  expected: "False"

- says: has comparisons that agree with one another
  class: __eq__ __lt__ !Set
  each: {__le__: $it <= $y}
  actual: $op($x)
  expected: $x < $y or $x == $y

- says: has comparisons that agree with one another
  class: __eq__ __lt__ !Set
  each: {__ge__: $it >= $y}
  actual: $op($x)
  expected: $y < $x or $x == $y

- says: has comparisons that agree with one another
  class: __lt__ !Set
  each: {__gt__: $it > $y}
  actual: $op($x)
  expected: $y < $x

- says: has comparisons that agree with one another
  class: __eq__ __lt__
  each: {__le__: $it <= $new, __ge__: $it >= $new}
  always: true
  given: $x == $new
  actual: $op($x)
  expected: "True"

- says: has a transitive order
  class: __lt__ !Set
  each: {__lt__: $it}
  given: $x < $y < $z
  actual: $x < $z
  expected: "True"

- says: equals its copy
  class: __eq__
  each:
    __eq__ copy: copy.copy($it)
    __eq__ deep copy: copy.deepcopy($it)
    __eq__ pickle: pickle.loads(pickle.dumps($it))
    copy: $it.copy()
  blames: [__copy__, __reduce_ex__, __reduce__, __getstate__]
  given: $new == $new
  actual: $op($x) == $x
  expected: "True"

- says: is not changed through its copy
  class: __iter__ __len__
  each: {copy: $it.copy(), __deepcopy__: copy.deepcopy($it)}
  always: true
  steps: [before = list($x), duplicate = $op($x), $change(duplicate)]
  actual: list($x)
  expected: before

- says: shares nothing that changes with another instance
  class: __init__ !__new__
  each: {__init__: $it}
  always: true
  steps: [untouched = $new, before = copy.deepcopy(vars(untouched)), $change($x)]
  actual: vars(untouched)
  expected: before

- says: can be shown
  class: __init__|__new__
  each: {__repr__: $it}
  actual: repr($x) in repr([$x])
  expected: "True"

- says: leaves its operands as they were
  class: __eq__
  each: {__add__: $it + $y, __sub__: $it - $y, __or__: $it | $y, __and__: $it & $y, __neg__: -$it, __abs__: abs($it)}
  given: copy.deepcopy($x) == $x
  steps: [before = copy.deepcopy($x), _ = $op($x)]
  actual: $x == before
  expected: "True"

- says: is itself again when negated twice
  class: __eq__
  each: {__neg__: -$it}
  actual: $op($op($x)) == $x
  expected: "True"

- says: is read back from its own text
  class: __eq__ __str__
  each:
    __str__: $class(str($it))
    parse: $class.parse(str($it))
    from_string: $class.from_string(str($it))
  actual: $op($x) == $x
  expected: "True"
  strict: true

## Any collection

- says: has as many items as its length says
  class: __iter__ !__next__
  each: {__len__: $it}
  actual: len($x)
  expected: len(list($x))

- says: contains each item that it yields
  class: __iter__ !__next__
  each: {__contains__: $it}
  given: len(list($x)) > 0
  actual: "[each for each in $x if each not in $x]"
  expected: "[]"

- says: yields its items backwards when reversed
  class: __iter__ !__next__
  each: {__reversed__: $it}
  actual: list(reversed($x))
  expected: list($x)[::-1]

## Stand-ins for a list

- says: answers as a list of its items does
  class: __len__ __getitem__ !keys
  each:
    __getitem__: $it[$n]
    __getitem__ from either end: $it[$i]
    index: $it.index($item)
    count: $it.count($item)
    __contains__: $item in $it
  actual: $op($x)
  expected: $op(list($x))
  refuses: IndexError

- says: is sliced as a list of its items is
  class: __len__ __getitem__ !keys
  each:
    __getitem__: $it[$n:$m]
    __getitem__ from either end: $it[$i:$j]
    __getitem__ in steps: $it[$i::$step]
  actual: list($op($x))
  expected: $op(list($x))

- says: pops what a list of its items would
  class: __len__ __getitem__ !keys
  each: {pop: $it.pop(), pop at: $it.pop($i)}
  steps: [standard = list($x)]
  actual: $op($x)
  expected: $op(standard)
  refuses: IndexError

- says: changes as a list does
  class: MutableSequence
  changes: true
  each:
    append: $it.append($item)
    extend: $it.extend($items)
    insert: $it.insert($i, $item)
    pop: $it.pop()
    pop at: $it.pop($i)
    remove: $it.remove($item)
    reverse: $it.reverse()
    sort: $it.sort()
    clear: $it.clear()
    __setitem__: $it[$i] = $item
    __delitem__: del $it[$i]
    __delitem__ slice: del $it[$n:$m]
  steps: [standard = list($x), $op(standard), $op($x)]
  actual: list($x)
  expected: standard

## Stand-ins for a set

- says: answers as a set of its items does
  class: Set
  each:
    __contains__: $item in $it
    __eq__: $it == $set
    __le__: $it <= $set
    __lt__: $it < $set
    __ge__: $it >= $set
    __gt__: $it > $set
    isdisjoint: $it.isdisjoint($items)
    issubset: $it.issubset($set)
    issuperset: $it.issuperset($set)
  actual: $op($x)
  expected: $op(set($x))

- says: combines as a set of its items does
  class: Set
  each:
    __or__: $it | $set
    __and__: $it & $set
    __sub__: $it - $set
    __rsub__: $set - $it
    __xor__: $it ^ $set
    union: $it.union($items)
    intersection: $it.intersection($items)
    difference: $it.difference($items)
    symmetric_difference: $it.symmetric_difference($items)
  actual: set($op($x))
  expected: $op(set($x))

- says: changes as a set does
  class: MutableSet
  changes: true
  each:
    add: $it.add($item)
    discard: $it.discard($item)
    remove: $it.remove($item)
    clear: $it.clear()
    update: $it.update($items)
    difference_update: $it.difference_update($items)
    intersection_update: $it.intersection_update($items)
    symmetric_difference_update: $it.symmetric_difference_update($items)
    difference_update by itself: $it.difference_update($it)
    __ior__: $it |= $set
    __iand__: $it &= $set
    __isub__: $it -= $set
    __ixor__: $it ^= $set
  steps: [standard = set($x), $op(standard), $op($x)]
  actual: set($x)
  expected: standard

## Stand-ins for a dict

- says: has keys, values and items that line up
  class: Mapping
  each: {items: $it}
  actual: list($x.items())
  expected: list(zip($x.keys(), $x.values()))

- says: has the items that its keys lead to
  class: Mapping
  each: {__getitem__: $it}
  actual: "{each: $x[each] for each in list($x)}"
  expected: dict($x.items())

- says: answers as a dict of its items does
  class: Mapping !__missing__
  each: {__contains__: $key in $it, get: "$it.get($key, $value)"}
  actual: $op($x)
  expected: $op(dict($x.items()))

- says: differs from a dict with other values
  class: Mapping
  each: {__eq__: $it}
  always: true
  given: len($x) > 0
  actual: $x == dict.fromkeys($x, "other")
  expected: "False"

- says: changes as a dict does
  class: MutableMapping !__missing__
  changes: true
  each:
    __setitem__: $it[$key] = $value
    __delitem__: del $it[$key]
    pop: $it.pop($key)
    pop or default: $it.pop($key, None)
    setdefault: $it.setdefault($key, $value)
    update: $it.update($mapping)
    update by pairs: $it.update(list($mapping.items()))
    __ior__: $it |= $mapping
    clear: $it.clear()
  steps: [standard = dict($x.items()), $op(standard), $op($x)]
  actual: dict($x.items())
  expected: standard

## Calls

- says: gives a greater value
  named: ^(bump|increment)(_|$)|^(next|successor)_(major|minor|patch|version)
  takes: [object]
  actual: $f($x) > $x
  expected: "True"

- says: takes an iterator as it takes a list
  annotated: '^\w+: (\w+\.)*Iterable\b[^|]*$|^iterable: $'
  takes: [list]
  actual: $f(iter($x))
  expected: $f($x)

- says: loses no item and adds none
  named: ^(chunk(ed|s)?|batch(ed|es)?)(_iter)?$
  takes: [flat]
  and: [whole]
  arguments: 2
  given: $y > 0
  actual: "[each for piece in $f($x) for each in piece]"
  expected: $x

- says: gives parts that hold only items of the whole
  named: ^(split|partition|chunk|batch|window)
  takes: [list]
  unless: (?i)\bfill|\bpad
  actual: "[each for piece in $f($x) for each in piece if each not in $x]"
  expected: "[]"

- says: refuses a trailing line break as it does a space
  named: ^(is|check)_|valid
  documented: (?i)\bis a valid\b
  always: true
  result: ^True$
  takes: [text]
  arguments: 1
  given: not $f($x + " ") and not $f($x + "\t") and $x == $x.strip()
  actual: bool($f($x + "\n"))
  expected: "False"

- says: shows a negative number as its opposite, with a sign
  named: *formats
  result: "^['\"]"
  takes: [number]
  given: $x > 0 and $f($x) != $f(0)
  actual: $f(-$x).replace("-", "", 1)
  expected: $f($x)

- says: carries a full unit over to the next
  named: *formats
  always: true
  result: ^.(1,?000|1,?024|60|24)(\.0+)? ?[A-Za-z]
  takes: [number]
  given: bool(re.match(r"1(\.\d+)? ?[A-Za-z]", $f($x * 1.01)))
  steps: [shown = $f($x), above = $f($x * 1.01)]
  actual: shown.lstrip("0123456789.,")
  expected: above.lstrip("0123456789.,")

- says: keeps within its limit
  named: ^(truncate|shorten)
  parameter: '(length|len|limit|width|max\w*): '
  takes: [text]
  and: [whole]
  given: $y >= 5
  actual: len($f($x)) <= $y
  expected: "True"

- {says: sums, named: ^(sum|total)$, takes: [numbers], arguments: 1, actual: $f($x), expected: sum($x)}
- {says: gives the mean, named: ^(mean|average|avg)$, takes: [numbers], arguments: 1, actual: $f($x), expected: sum($x) / len($x)}
- {says: gives the median, named: ^median$, takes: [numbers], arguments: 1, actual: $f($x), expected: statistics.median($x)}
- {says: gives the least, named: ^min(imum)?$, takes: [numbers], arguments: 1, actual: $f($x), expected: min($x)}
- {says: gives the greatest, named: ^max(imum)?$, takes: [numbers], arguments: 1, actual: $f($x), expected: max($x)}
- {says: sorts, named: (^|_)sort(ed)?$, takes: [numbers], arguments: 1, actual: list($f($x)), expected: sorted($x)}
- {says: keeps each item once, named: ^(uniq(ue)?|dedupe?|distinct)$, takes: [flat], arguments: 1, actual: sorted($f($x)), expected: sorted(set($x))}
