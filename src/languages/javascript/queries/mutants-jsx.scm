; What a component shows.

(jsx_text) @string.text
(jsx_expression (binary_expression left: (_) @condition operator: "&&"))
