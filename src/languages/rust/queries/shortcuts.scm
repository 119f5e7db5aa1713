; What Rust code knows in advance.

[(integer_literal) (float_literal) (char_literal) (string_literal) (raw_string_literal)] @literal
[(identifier) (self)] @variable
(call_expression function: (identifier) @inert)
(scoped_identifier (identifier) @inert)
(macro_invocation macro: (_) @inert)
(token_tree "." . (identifier) @inert)
(let_declaration pattern: (identifier) @name value: (_) @value)
(assignment_expression left: (identifier) @name right: (_) @value)
(const_item name: (_) @name value: (_) @value)
(static_item name: (_) @name value: (_) @value)

(binary_expression left: (_) @side operator: "==" right: (_) @side)
(call_expression
  function: (field_expression value: (_) @side field: (_) @_name)
  arguments: (arguments . (_) @side)
  (#eq? @_name "contains")
  (#not-match? @side "\\.\\.")) @membership
((macro_invocation macro: (_) @_name (token_tree . (identifier) @side (_) @side)) @membership
 (#eq? @_name "matches")
 (#not-match? @membership "\\.\\."))
(binary_expression left: (_) @scale operator: ["<" "<=" ">" ">=" "%"] right: (_) @scale)

(if_expression condition: (_) @when)
((match_arm pattern: (_) @case @when) (#not-match? @case "\\.\\."))
(call_expression
  function: (field_expression field: (_) @_name)
  arguments: (arguments . (_) @case . (_))
  (#eq? @_name "insert"))
(array_expression [(tuple_expression) (array_expression)] @row)
(token_tree (token_tree) @row)
(array_expression) @list

((function_item name: (_) @_name body: (_) @equality) (#eq? @_name "eq"))
(return_expression (_) @result)
(block (_expression) @result .)

([(macro_invocation) (attribute_item)] @runner (#match? @runner "^(cfg!|#\\[cfg)\\(.*\\btest\\b"))
((string_literal) @runner (#match? @runner "^\"(RUST_TEST_|NEXTEST)"))
