[(string_literal) (raw_string_literal)] @string
; Inside another macro's arguments, a macro is just a name and a token tree.
(_ (identifier) @_macro . (token_tree [(string_literal) (raw_string_literal)] @format)
  (#match? @_macro "^(format(_args|doc)?|e?print(ln)?|write(ln)?|panic|unreachable|assert)$"))
(_ (identifier) @_macro . (token_tree "," "," [(string_literal) (raw_string_literal)] @format)
  (#match? @_macro "^assert_(eq|ne)$"))
(field_identifier) @member
(let_declaration pattern: (identifier) @local)

(attribute_item) @attribute
(inner_attribute_item) @header
(use_declaration) @import

(function_item name: (_) @name body: (_) @body) @function
(mod_item name: (_) @name body: (_) @body) @suite
(mod_item name: (_) @name !body) @definition
[(struct_item name: (_) @name) (enum_item name: (_) @name) (trait_item name: (_) @name)
 (type_item name: (_) @name) (const_item name: (_) @name) (static_item name: (_) @name)
 (macro_definition name: (_) @name)] @definition
; An `impl` comes along with its type.
(impl_item type: [(type_identifier) @name (generic_type type: (_) @name)]) @definition
; A macro such as `proptest!` makes tests of its own.
(macro_invocation) @ignored
(expression_statement) @ignored
(empty_statement) @ignored
