; What a component shows.

(jsx_element (jsx_expression [(identifier) (member_expression) (call_expression)] @result))
(jsx_text) @string.text
(jsx_expression (binary_expression left: (_) @condition operator: "&&"))
