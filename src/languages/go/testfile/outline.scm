[(interpreted_string_literal) (raw_string_literal)] @string
(field_identifier) @member
(short_var_declaration left: (expression_list (identifier) @local))

(package_clause) @header
(import_declaration (import_spec)) @import
(import_declaration (import_spec_list) @group) @group
(import_spec) @import

(function_declaration name: (_) @name body: (_) @body) @function
; A method comes along with its type.
(method_declaration
  receiver: (parameter_list (parameter_declaration type: [(type_identifier) @name (pointer_type (type_identifier) @name)]))) @definition
(type_declaration (_ name: (_) @name)) @definition
(const_declaration (const_spec name: (identifier) @name)) @definition
(var_declaration [(var_spec name: (identifier) @name) (var_spec_list (var_spec name: (identifier) @name))]) @definition
