; What Java code knows in advance.

[
  (decimal_integer_literal) (hex_integer_literal) (decimal_floating_point_literal)
  (character_literal) (string_literal)
] @literal
[(identifier) (this)] @variable
(method_invocation name: (_) @inert)
(variable_declarator name: (_) @name value: (_) @value)
(assignment_expression left: (identifier) @name right: (_) @value)

(binary_expression left: (_) @side operator: "==" right: (_) @side)
(method_invocation object: (_) @side name: (_) @_name arguments: (argument_list . (_) @side .) (#match? @_name "^equals"))
(method_invocation name: (_) @_name arguments: (argument_list . (_) @side . (_) @side .) (#match? @_name "^(deepE|e)quals$"))
(method_invocation object: (_) @side name: (_) @_name arguments: (argument_list . (_) @side .) (#eq? @_name "contains")) @membership
(binary_expression left: (_) @scale operator: ["<" "<=" ">" ">=" "%"] right: (_) @scale)
((method_invocation name: (_) @_search) @scale (#match? @_search "^(floor|ceiling|lower|higher)(Entry|Key)$"))

(if_statement condition: (_) @when)
(ternary_expression condition: (_) @when)
(switch_label) @case
(assignment_expression left: (array_access index: (_) @case) right: (_) @then)
(method_invocation name: (_) @_name arguments: (argument_list . (_) @case . (_) .) (#any-of? @_name "put" "entry"))
(method_invocation object: (_) @_type name: (_) @_name arguments: (_) @pairs (#match? @_type "Map$") (#eq? @_name "of"))
(array_initializer (array_initializer) @row)
(array_initializer) @list

((method_declaration name: (_) @_name body: (_) @equality) (#eq? @_name "equals"))
(return_statement (_) @result)

([(identifier) (type_identifier) (string_fragment)] @runner
 (#match? @runner "(?i)^([\\w-]+\\.)*(junit|opentest4j|testng|surefire)\\b"))
