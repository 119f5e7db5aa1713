; What only the TypeScript grammars have.

(abstract_class_declaration name: (_) @name) @class
(interface_declaration name: (_) @name) @value
(type_alias_declaration name: (_) @name) @value
(enum_declaration name: (_) @name) @value
(public_field_definition name: (_) @name) @value
(public_field_definition name: (_) @name value: [(arrow_function) (function_expression)] @callable) @function
(required_parameter pattern: (this)) @receiver
(import_require_clause source: (_) @import.module)
