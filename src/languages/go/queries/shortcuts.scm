; What Go code knows in advance.

[(int_literal) (float_literal) (rune_literal) (interpreted_string_literal) (raw_string_literal)] @literal
(identifier) @variable
(call_expression function: (identifier) @inert)
(const_spec name: (_) @name value: (_) @value)
(var_spec name: (_) @name value: (_) @value)
(short_var_declaration left: (expression_list . (identifier) @name .) right: (_) @value)
(assignment_statement left: (expression_list . (identifier) @name .) right: (_) @value)

(binary_expression left: (_) @side operator: "==" right: (_) @side)
(call_expression function: (_) @_name arguments: (argument_list . (_) @side . (_) @side .) (#match? @_name "Equal(Fold)?$"))
(call_expression function: (_) @_name arguments: (argument_list . (_) @side . (_) @side .) (#eq? @_name "slices.Contains")) @membership
(binary_expression left: (_) @scale operator: ["<" "<=" ">" ">=" "%"] right: (_) @scale)

(if_statement condition: (_) @when)
(expression_case value: (_) @case @when)
(assignment_statement left: (expression_list (index_expression index: (_) @case)) right: (_) @then)
(keyed_element key: (_) @key)
(literal_value (literal_element (literal_value) @row))
(literal_value) @list

((method_declaration name: (_) @_name body: (_) @equality) (#any-of? @_name "Equal" "Equals"))
(return_statement (_) @result)

((interpreted_string_literal) @runner (#match? @runner "^\"(testing|-?test\\.\\w*)\"$"))
