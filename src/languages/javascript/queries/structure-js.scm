; What only the JavaScript grammar has.

(field_definition property: (_) @name) @value
(field_definition property: (_) @name value: [(arrow_function) (function_expression)] @callable) @function
