; Where Go code can be broken.

(binary_expression operator: _ @operator (#not-any-of? @operator "+" "&&" "||"))
(binary_expression operator: ["&&" "||"] @operator.logical)
(binary_expression operator: "+" @operator.sum)
(assignment_statement operator: _ @operator (#not-eq? @operator "+="))
(assignment_statement operator: "+=" @operator.sum)
(statement_list [(inc_statement "++" @operator) (dec_statement "--" @operator)])
(unary_expression operator: "-" @operator)

(if_statement condition: (_) @condition)
(for_statement . (_expression) @condition)
(expression_switch_statement !value (expression_case value: (expression_list . (_) @condition .)))

[(int_literal) (float_literal)] @number
[(interpreted_string_literal) (raw_string_literal)] @string
[(true) (false)] @boolean

(return_statement (expression_list (_expression) @result))

(statement_list [
  (expression_statement) (assignment_statement) (send_statement) (break_statement) (continue_statement)
] @statement)
((return_statement) @statement.return (#eq? @statement.return "return"))

(statement_list (_) @anchor)

; Messages, logging, and constants that must stay distinct or in range.
(call_expression
  function: (_) @_error
  arguments: (_) @ignored
  (#match? @_error "^(panic|fmt\\.Errorf|errors\\.(New|Errorf|Wrapf?))$"))
(expression_statement
  (call_expression function: (_) @_logger)
  (#match? @_logger "(?i)(^|\\.)[sk]?log(ger|rus)?\\.\\w+$")) @ignored
[(array_type) (struct_type) (const_declaration)] @ignored
(expression_case value: (expression_list (_) @kept))
(keyed_element key: (literal_element (_) @kept))
(slice_expression start: (int_literal) @kept end: (int_literal))
