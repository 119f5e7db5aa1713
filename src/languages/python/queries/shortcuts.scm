; What Python code knows in advance.

[(integer) (float) (string)] @literal
(identifier) @variable
(call function: (identifier) @inert)
(keyword_argument name: (_) @inert)
(assignment left: (identifier) @name right: (_) @value)

(comparison_operator (_) @side . "==" . (_) @side)
(comparison_operator (_) @side . "in" . (_) @side) @membership
(comparison_operator (_) @scale . ["<" "<=" ">" ">="] . (_) @scale)
(binary_operator left: (_) @scale operator: ["%" "//"] right: (_) @scale)
((call function: (_) @_search) @scale (#match? @_search "bisect|^divmod$"))

(if_statement condition: (_) @when)
(elif_clause condition: (_) @when)
(conditional_expression . (_) @then . (_) @when)
(case_clause (case_pattern) @case)
(assignment left: (subscript subscript: (_) @case) right: (_) @then)
(pair key: (_) @key)
(list [(tuple) (list) (dictionary)] @row)
(tuple [(tuple) (list) (dictionary)] @row)
[(list) (tuple)] @list

((function_definition name: (_) @_name body: (_) @equality) (#eq? @_name "__eq__"))
((assignment left: (_) @_name right: (lambda) @equality) (#match? @_name "__eq__$"))
(return_statement (_) @result)
(lambda body: (_) @result)

([(identifier) (string_content)] @runner
 (#match? @runner "^(_?pytest|unittest|nose2?)([._]\\w+)*$|^PYTEST_|^SkipTest$"))
