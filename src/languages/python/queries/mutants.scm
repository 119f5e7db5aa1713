; Where Python code can be broken.

(comparison_operator operators: _ @operator)
(binary_operator operator: _ @operator)
(augmented_assignment operator: _ @operator)
(unary_operator operator: "-" @operator)
(boolean_operator operator: _ @operator.logical)
(call function: (identifier) @operator (#any-of? @operator "min" "max" "any" "all"))

(if_statement condition: (_) @condition)
(elif_clause condition: (_) @condition)
(while_statement condition: (_) @condition)
(if_clause (expression) @condition)
(conditional_expression "if" . (expression) @condition)

[(integer) (float)] @number
(string) @string
[(true) (false)] @boolean

(return_statement [(expression) (expression_list)] @result)
(yield [(expression) (expression_list)] @result)
(lambda body: (_) @result)
(assignment right: [(expression) (expression_list)] @result.assigned)

(raise_statement) @statement.raise
[(break_statement) (continue_statement) (delete_statement) (assert_statement)] @statement
(expression_statement [(call) (await) (augmented_assignment)]) @statement
(expression_statement (assignment right: (_))) @statement.assignment
(return_statement) @statement.return

; The status that a request is refused with counts, though the rest of a `raise` is left alone.
(raise_statement
  (call arguments: (argument_list (keyword_argument name: (_) @_name value: (_) @number.status)))
  (#any-of? @_name "status_code" "status"))
(raise_statement
  (call function: (_) @_name arguments: (argument_list . (integer) @number.status))
  (#match? @_name "(?i)http"))

; Guards. Without the decorators that are left alone, code only crashes or is not found.
((decorator) @guard
 (#not-match? @guard "^@([\\w.]+\\.)?(\\w*property|[gs]etter|deleter|(static|class|abstract)method|overload|override|final|wraps|dataclass|\\w*contextmanager|route|get|post|put|patch|delete)\\b"))
([(keyword_argument name: (_) @_name value: [(list (_)) (tuple (_))] @guard.list)
  (assignment left: (_) @_name right: [(list (_)) (tuple (_))] @guard.list)]
 (#match? @_name "(?i)^(dependencies|\\w*decorators|middlewares?|guards|validators|(permission|authentication|throttle)_classes)$"))
([(default_parameter value: (call) @guard.value) (typed_default_parameter value: (call) @guard.value)]
 (#match? @guard.value "^(Depends|Security)\\("))
(class_definition superclasses: (argument_list (_) @guard.base (#match? @guard.base "(Required|Test)Mixin$")))

(block (_) @anchor)
[(elif_clause) (except_clause)] @anchor

; Messages, logging, types and docs.
(raise_statement (_) @ignored)
(assert_statement "," (_) @ignored)
(expression_statement
  (call function: (attribute object: (_) @_logger attribute: (_) @_level))
  (#match? @_logger "(?i)(^|[._])(log|logger|logging|warnings)$|getLogger")
  (#any-of? @_level "debug" "info" "warn" "warning" "error" "exception" "critical" "log")) @ignored
(expression_statement . (string) .) @ignored
[(type) (decorator) (format_specifier)] @ignored
(interpolation (string) @ignored)

; Names in strings: changing one only crashes.
(subscript subscript: (string) @kept)
(pair key: (string) @kept)
(keyword_argument name: (_) @_name value: (string) @kept (#any-of? @_name "encoding" "errors" "mode"))
(call
  function: [(identifier) @_callee (attribute attribute: (_) @_callee)]
  arguments: (argument_list (string) @kept)
  (#any-of? @_callee "getattr" "setattr" "delattr" "open" "encode" "decode" "cast" "Decimal" "float"))
