; What a Rust file defines and imports.

(function_item name: (_) @name) @function
(trait_item name: (_) @name) @class
(impl_item type: [
  (type_identifier) @name
  (primitive_type) @name
  (scoped_type_identifier name: (_) @name)
  (generic_type type: (_) @name)
  (reference_type type: [(type_identifier) @name (primitive_type) @name (generic_type type: (_) @name)])
  (array_type) @name
  (tuple_type) @name
  (dynamic_type) @name
]) @scope

(struct_item name: (_) @name) @value
(enum_item name: (_) @name) @value
(union_item name: (_) @name) @value
(type_item name: (_) @name) @value
(const_item name: (_) @name) @value
(static_item name: (_) @name) @value
(macro_definition name: (_) @name) @value

(attribute_item) @attribute
(self_parameter) @receiver
(parameter pattern: (self)) @receiver

((attribute_item) @inline_test (#match? @inline_test "^#\\[(cfg\\((all\\()?test\\b|(\\w+::)*(test|bench)\\b)"))
(source_file (inner_attribute_item) @_only (#eq? @_only "#![cfg(test)]")) @inline_test

(source_file (inner_attribute_item) @preamble)
(use_declaration argument: [(identifier) (use_wildcard) (use_as_clause) (use_list)] @import.module) @import
(use_declaration argument: (scoped_identifier) @import.module) @import
(use_declaration argument: (scoped_use_list path: (_) @import.module list: (use_list (_) @import.name))) @import
(call_expression function: (scoped_identifier path: (_) @import.module))

(call_expression function: [(identifier) (scoped_identifier) (field_expression)] @call)

[(if_expression) (match_arm) (for_expression) (while_expression) (try_expression)] @decision
(binary_expression operator: ["&&" "||"]) @decision

(block . [
  (field_expression value: (self))
  (reference_expression value: (field_expression value: (self)))
] @trivial .)
(expression_statement (assignment_expression left: (field_expression value: (self)) right: (identifier))) @trivial
(block (self) @trivial)
((macro_invocation macro: (identifier) @_stub) @trivial (#any-of? @_stub "todo" "unimplemented"))
