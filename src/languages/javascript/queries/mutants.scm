; Where JavaScript and TypeScript code can be broken.

(binary_expression operator: _ @operator (#not-any-of? @operator "+" "&&" "||"))
(binary_expression operator: ["&&" "||"] @operator.logical)
(binary_expression operator: "+" @operator.sum)
(augmented_assignment_expression operator: _ @operator (#not-eq? @operator "+="))
(augmented_assignment_expression operator: "+=" @operator.sum)
(expression_statement (update_expression operator: _ @operator))
(unary_expression operator: "-" @operator)
(call_expression
  function: (member_expression property: (_) @operator)
  (#any-of? @operator "min" "max" "floor" "ceil" "some" "every" "startsWith" "endsWith" "toUpperCase" "toLowerCase"))

(if_statement condition: (parenthesized_expression . (_) @condition .))
(while_statement condition: (parenthesized_expression . (_) @condition .))
(do_statement condition: (parenthesized_expression . (_) @condition .))
(ternary_expression condition: (_) @condition)

(number) @number
[(string) (template_string)] @string
[(true) (false)] @boolean

(return_statement (expression) @result)
(yield_expression (expression) @result)
(arrow_function body: (expression) @result)
(variable_declarator name: (identifier) value: (_) @result)
(assignment_expression right: (_) @result)
(augmented_assignment_expression operator: "+=" right: (_) @result)
; What is handed to a collaborator, whose own result may be nothing.
([(return_statement (call_expression function: (_) @_method arguments: (arguments . [(identifier) (object)] @result)))
  (await_expression (call_expression function: (_) @_method arguments: (arguments . [(identifier) (object)] @result)))]
 (#match? @_method "^this\\.#?\\w+(\\.\\w+)+$"))

(throw_statement) @statement.throw
[(break_statement) (continue_statement)] @statement
((return_statement) @statement (#any-of? @statement "return" "return;"))
(expression_statement [(call_expression) (await_expression) (augmented_assignment_expression) (unary_expression)]) @statement
(expression_statement (assignment_expression left: [(member_expression) (subscript_expression)])) @statement.assignment

; Guards: decorators, and the middleware before a route's handler.
((decorator) @guard
 (#not-match? @guard "^@(Get|Post|Put|Patch|Delete|Controller|Injectable|Inject|Module|Component|Body|Param|Query|Api\\w+)\\b"))
(call_expression
  function: (member_expression property: (_) @_method)
  arguments: (arguments . (string) @_path [(identifier) (member_expression) (call_expression) (array)] @guard.middleware . (_))
  (#any-of? @_method "get" "post" "put" "patch" "delete" "all" "use")
  (#match? @_path "^./"))
(call_expression
  function: (member_expression property: (_) @_method)
  arguments: (arguments . [(identifier) (member_expression) (call_expression)] @guard.middleware)
  (#eq? @_method "use"))

[(statement) (switch_case)] @anchor

; Messages, logging, and names in strings.
(throw_statement (_) @ignored)
(new_expression constructor: (identifier) @_error arguments: (_) @ignored (#match? @_error "Error$"))
(expression_statement
  (call_expression function: (_) @_logger)
  (#match? @_logger "^(debug|(this\\.)?(console|log|logger)\\.(debug|info|warn|error|trace)|(this\\.)?logger\\.log)$")) @ignored
(expression_statement (string)) @ignored
(call_expression function: (_) @_load (#any-of? @_load "require" "import")) @ignored
(subscript_expression index: (string) @kept)
(pair key: (_) @kept)
