; What JavaScript and TypeScript code knows in advance.

[(number) (string) (template_string)] @literal
(pair key: (property_identifier) @literal)
[(identifier) (shorthand_property_identifier) (this)] @variable
(call_expression function: (identifier) @inert)
(variable_declarator name: (identifier) @name value: (_) @value)
(assignment_expression left: (identifier) @name right: (_) @value)

(binary_expression left: (_) @side operator: ["==" "==="] right: (_) @side)
(call_expression
  function: (member_expression object: (_) @side property: (_) @_name)
  arguments: (arguments . (_) @side)
  (#any-of? @_name "includes" "has")) @membership
(binary_expression left: (_) @scale operator: ["<" "<=" ">" ">=" "%"] right: (_) @scale)

(if_statement condition: (_) @when)
(ternary_expression condition: (_) @when)
(switch_case value: (_) @case @when)
(assignment_expression left: (subscript_expression index: (_) @case) right: (_) @then)
(call_expression
  function: (member_expression property: (_) @_name)
  arguments: (arguments . (_) @case)
  (#eq? @_name "set"))
(pair key: (_) @key)
(array [(array) (object)] @row)
(array) @list

([(method_definition name: (_) @_name body: (_) @equality) (pair key: (_) @_name value: (_) @equality)]
 (#any-of? @_name "equals" "isEqual" "asymmetricMatch"))
(return_statement (_) @result)
(arrow_function body: (expression) @result)

([(identifier) (property_identifier) (string_fragment)] @runner
 (#match? @runner "^(jest|vitest|mocha|chai|node:test|@jest/.*|NODE_TEST_CONTEXT|(JEST|VITEST|MOCHA)(_\\w+)?|__vitest\\w*)$"))
([(unary_expression operator: "typeof" argument: (identifier) @runner)
  (member_expression object: (identifier) @_global property: (_) @runner (#match? @_global "^global(This)?$"))]
 (#any-of? @runner "describe" "it" "test" "expect" "vi"))
