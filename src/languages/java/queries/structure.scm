; What a Java file defines and imports.

(method_declaration name: (_) @name body: (_)) @function
(constructor_declaration name: (_) @name) @function
(compact_constructor_declaration name: (_) @name) @function

(class_declaration name: (_) @name) @class
(interface_declaration name: (_) @name) @class
(enum_declaration name: (_) @name) @class
(record_declaration name: (_) @name) @class
(field_declaration declarator: (variable_declarator name: (_) @name)) @value
(constant_declaration declarator: (variable_declarator name: (_) @name)) @value
(enum_constant name: (_) @name !body) @value @listed

(package_declaration) @preamble
(import_declaration (scoped_identifier) @import.module) @import

; Classes of the same package need no import.
(type_identifier) @import.module
(method_invocation object: (identifier) @import.module (#match? @import.module "^[A-Z]"))

(method_invocation arguments: (_) @call.arguments) @call
(object_creation_expression type: (_) @call)

[
  (if_statement) (ternary_expression) (for_statement) (enhanced_for_statement) (while_statement)
  (do_statement) (switch_label) (catch_clause) "&&" "||"
] @decision

(return_statement [(this) (field_access object: (this))]) @trivial
(method_declaration
  parameters: (formal_parameters . "(" . ")")
  body: (block (return_statement (identifier)) @trivial))
(expression_statement
  (assignment_expression left: [(identifier) (field_access object: (this))] operator: "=" right: (identifier))) @trivial
(explicit_constructor_invocation) @trivial
