# The laws that read alike in every language. `law.rs` explains the fields.
# In a law of calls, `$f(…)` is the call with another first argument, and `$x` is the one that it had.

- says: changes nothing the second time
  named: normali[sz]e|canonicali[sz]e|^(to_)?(snake|kebab|dash|underscore|dasherize)(_?case)?$|slugify|^singular(ize)?$|^(sanitize|trim|sort(ed)?)$
  documented: (?i)\bis idempotent
  unless: (?i)not idempotent
  takes: [text, flat]
  actual: $f($f($x))
  expected: $f($x)

- says: is undone by $g
  partners:
    - ['^(.*)en(code|crypt)(.*)$', '${1}de${2}${3}']
    - ['^(.*)(escape|quote|pack|marshal)(.*)$', '${1}un${2}${3}']
    - ['^(.*)(compress|serialize)(.*)$', '${1}(de|un)${2}${3}']
    - ['^(.*)dump(s?)$', '${1}load${2}']
  unless: (?i)lossy|not reversible
  takes: [text, bytes, whole, flat, map]
  actual: $g($f($x))
  expected: $x
  strict: true

- says: reads back what $g writes
  partners:
    - ['^parse(.*)$', '(format|stringify|serialize|unparse|compose)${1}']
    - ['^from_(.+)$', '(to|as)_${1}']
  takes: [text]
  actual: $g($f($g($f($x))))
  expected: $g($f($x))
  strict: true

- says: is false of what $g would change
  partners:
    - ['^is_(normali[sz]ed|normal|canonical)(.*)$', '(normali[sz]e|canonicali[sz]e)${2}']
    - ['^is_slug$', 'slugify']
  takes: [text]
  arguments: 1
  given: $g($x) != $x
  actual: $f($x)
  expected: "false"

- says: leaves its argument as it was
  named: .
  needs_witness: true
  documented: (?i)\b(without (modifying|mutating|changing)|(does not|doesn't|never|won't|will not) (modif|mutat|chang)\w* (the |its )?(original|given|input|source|argument)|(original|given|input) \w+ is (not|never) (modified|mutated|changed))
  annotated: '^\w+: (readonly |Readonly)'
  unless: (?i)in[- ]?place|mutat|modif|destructiv|updat|consum
  takes: [list, map]
  steps: [argument = $x, $f(argument)]
  actual: argument
  expected: $x

- says: gives the same with its arguments swapped
  named: ^((is|are)_)?(deep_|shallow_)?equals?$|^(gcd|lcm|overlaps|intersects)$|(levenshtein|hamming|edit)(_distance)?$
  documented: (?i)\bis (symmetric|commutative)
  arguments: 2
  actual: $f($y, $x)
  expected: $f($x, $y)

- says: reverses its answer when its arguments are swapped
  named: ^(compare|cmp)(_|$)|_(compare|cmp)$
  takes: [text, number, flat]
  given: $f($x, $y) * 0 == 0
  actual: $f($x, $y) > 0
  expected: $f($y, $x) < 0

- {says: adds, named: ^(add|plus)$, takes: [number], and: [number], arguments: 2, actual: $f($x), expected: $x + $y}
- {says: subtracts, named: ^(subtract|minus)$, takes: [number], and: [number], arguments: 2, actual: $f($x), expected: $x - $y}
- {says: multiplies, named: ^(multiply|mul)$, takes: [number], and: [number], arguments: 2, actual: $f($x), expected: $x * $y}
- {says: divides, named: ^divide$, takes: [number], and: [number], arguments: 2, given: $y != 0, actual: $f($x), expected: $x / $y}

- says: tells a number from its negative
  named: &formats format|human|natural|pretty|words|spell|cardinal|comma|size|bytes|metric|duration
  needs_witness: true
  result: "^['\"]"
  takes: [number]
  given: $f($x) != $f(0)
  actual: $f($x * -1) == $f($x)
  expected: "false"

- says: gives a copy that equals the original
  named: ^(deep_)?(clone|copy)(_deep)?$
  takes: [list, map]
  arguments: 1
  actual: $f($x)
  expected: $x

