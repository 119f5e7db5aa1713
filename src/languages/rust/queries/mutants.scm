; Where Rust code can be broken.

(binary_expression operator: _ @operator)
(compound_assignment_expr operator: _ @operator)
(for_expression value: (range_expression (_) [".." "..="] @operator (_)))
(call_expression
  function: (field_expression field: (_) @operator)
  (#any-of? @operator
    "min" "max" "any" "all" "is_some" "is_none" "is_ok" "is_err" "floor" "ceil" "starts_with" "ends_with"))
(unary_expression "-" @operator.sign)

(if_expression condition: (_expression) @condition)
(while_expression condition: (_expression) @condition)
(match_pattern condition: (_expression) @condition)

[(integer_literal) (float_literal)] @number
[(string_literal) (raw_string_literal)] @string
(boolean_literal) @boolean

(return_expression (_) @result)
(block (_expression) @result.tail .)
(match_arm value: (_) @result.tail)

(expression_statement [
  (call_expression) (try_expression) (await_expression) (assignment_expression)
  (compound_assignment_expr) (macro_invocation)
]) @statement
(expression_statement [(return_expression) (break_expression) (continue_expression)]) @statement.exit
(block (macro_invocation) @statement .)

(block (_) @anchor)
(match_arm) @anchor

; Messages, logging, types, and patterns, which must stay distinct and exhaustive.
(macro_invocation
  macro: (_) @_message
  (token_tree) @ignored
  (#match? @_message "(^|::)(panic|unreachable|todo|unimplemented|bail|anyhow|eyre|ensure|assert(_eq|_ne)?|cfg|env|include_\\w+|matches)$"))
((macro_invocation macro: (_) @_logger) @ignored
  (#match? @_logger "(^|::)(trace|debug|info|warn|error|log|dbg|eprintln|debug_assert\\w*)$"))
(expression_statement
  (macro_invocation macro: (_) @_logger)
  (#match? @_logger "(^|::)(trace|debug|info|warn|error|log|dbg|eprintln|debug_assert\\w*)$")) @ignored
(call_expression function: (identifier) @_error arguments: (_) @ignored (#eq? @_error "Err"))
(call_expression
  function: (field_expression field: (_) @_message)
  arguments: (_) @ignored
  (#any-of? @_message "expect" "context" "with_context" "map_err" "ok_or" "ok_or_else"))
(call_expression function: (scoped_identifier name: (_) @_hint) arguments: (_) @ignored (#eq? @_hint "with_capacity"))
(match_pattern . (_) @ignored)
(let_condition pattern: (_) @ignored)
(array_expression length: (_) @ignored)
(field_expression field: (_) @kept)
(token_tree "." . (integer_literal) @kept)
[(attribute_item) (array_type) (type_arguments) (const_item) (static_item) (macro_definition) (extern_modifier)] @ignored
