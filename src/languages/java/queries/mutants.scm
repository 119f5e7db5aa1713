; Where Java code can be broken.

(binary_expression operator: _ @operator (#not-any-of? @operator "+" "&&" "||"))
(binary_expression operator: ["&&" "||"] @operator.logical)
(binary_expression operator: "+" @operator.sum)
(assignment_expression operator: _ @operator (#not-eq? @operator "+="))
(assignment_expression operator: "+=" @operator.sum)
(expression_statement (update_expression ["++" "--"] @operator))
(unary_expression operator: "-" @operator)
(method_invocation object: (identifier) @_math name: (_) @operator (#eq? @_math "Math"))

(if_statement condition: (parenthesized_expression . (_) @condition .))
(while_statement condition: (parenthesized_expression . (_) @condition .))
(do_statement condition: (parenthesized_expression . (_) @condition .))
(ternary_expression condition: (_) @condition)

[(decimal_integer_literal) (hex_integer_literal) (decimal_floating_point_literal)] @number
(string_literal) @string
[(true) (false)] @boolean

(return_statement (expression) @result)
(yield_statement (expression) @result)
(variable_declarator value: (expression) @result)
(assignment_expression operator: ["=" "+="] right: (_) @result)

(throw_statement) @statement.exit
(continue_statement) @statement.exit
(break_statement) @statement.exit
((return_statement) @statement.exit (#eq? @statement.exit "return;"))
(expression_statement) @statement

([(annotation name: (_) @_name) (marker_annotation name: (_) @_name)] @guard
 (#match? @_name "^(P(re|ost)(Authorize|Filter)|Secured|RolesAllowed|DenyAll|Authenticated|Requires\\w+|Valid|Validated|Not(Blank|Empty|Null)|Size|Min|Max|Pattern|Email|Positive\\w*|Transactional|ResponseStatus|JsonIgnore)$"))

[(statement) (explicit_constructor_invocation)] @anchor

; Messages, logging, and constants that must stay distinct.
(throw_statement (_) @ignored)
[(assert_statement) (annotation) (switch_label)] @ignored
(expression_statement
  (method_invocation object: (_) @_logger)
  (#match? @_logger "(?i)^(this\\.)?_?log(ger)?$")) @ignored
(method_invocation
  name: (_) @_check
  arguments: (argument_list (string_literal) @kept)
  (#match? @_check "^(requireNonNull|check(Argument|State|NotNull)|isTrue|notNull|getBytes|forName)$"))
