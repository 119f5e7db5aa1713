; What a Go file defines and imports.

(function_declaration name: (_) @name body: (_)) @function
(method_declaration
  receiver: (parameter_list (parameter_declaration type: [
    (type_identifier) @owner
    (generic_type type: (_) @owner)
    (pointer_type [(type_identifier) @owner (generic_type type: (_) @owner)])
  ]))
  name: (_) @name
  body: (_)) @function

(type_declaration (_ name: (_) @name)) @value
(const_declaration (const_spec . name: (identifier) @name)) @value
(var_declaration (var_spec . name: (_) @name)) @value
(var_declaration (var_spec_list (var_spec . name: (_) @name))) @value

(package_clause) @preamble
(import_declaration [(import_spec) @import.module (import_spec_list (import_spec) @import.module)]) @import

(call_expression function: [(identifier) (selector_expression)] @call)

[(if_statement) (for_statement) (expression_case) (type_case) (communication_case) "&&" "||"] @decision

(return_statement (expression_list . [(nil) (selector_expression operand: (identifier))] .)) @trivial
(assignment_statement
  left: (expression_list . (selector_expression operand: (identifier)) .)
  operator: "="
  right: (expression_list . (identifier) .)) @trivial
