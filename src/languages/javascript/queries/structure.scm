; What a JavaScript or TypeScript file defines and imports.

(function_declaration name: (_) @name) @function
(generator_function_declaration name: (_) @name) @function
(method_definition name: (_) @name) @function
(class_declaration name: (_) @name) @class
(export_statement) @wrapper
(decorator) @attribute
(hash_bang_line) @preamble
(program . (expression_statement (string)) @preamble)

(lexical_declaration
  (variable_declarator name: (identifier) @name value: [(arrow_function) (function_expression) (generator_function)] @callable)) @function
(variable_declaration
  (variable_declarator name: (identifier) @name value: [(arrow_function) (function_expression)] @callable)) @function
(variable_declaration
  (variable_declarator name: (identifier) @name value: (assignment_expression right: [(arrow_function) (function_expression)] @callable))) @function
(pair key: (_) @name value: [(arrow_function) (function_expression)] @callable) @function
(export_statement "default" @name value: [(arrow_function) (function_expression)] @callable) @function

; const Row = memo((props) => …)
(lexical_declaration
  (variable_declarator
    name: (identifier) @name
    value: (call_expression function: (_) @_wrap arguments: (arguments . [(arrow_function) (function_expression)] @callable)))
  (#match? @_wrap "^(React\\.)?\\w+$")) @function

; const next = (() => { let n = 0; return () => ++n; })()
(lexical_declaration
  (variable_declarator
    name: (identifier) @name
    value: (call_expression
      function: (parenthesized_expression
        (_ body: (statement_block (return_statement [(arrow_function) (function_expression)] @callable))))))) @function

; exports.total = …, Cart.prototype.add = … and Cart.empty = …
(expression_statement
  (assignment_expression
    left: (member_expression object: (_) @_exports property: (_) @name)
    right: [(arrow_function) (function_expression)] @callable)
  (#any-of? @_exports "exports" "module.exports" "module")) @function
(expression_statement
  (assignment_expression
    left: (member_expression
      object: [(identifier) @owner (member_expression object: (identifier) @owner)]
      property: (_) @name)
    right: [(arrow_function) (function_expression)] @callable)
  (#not-any-of? @owner "exports" "module")) @function

(program [
  (lexical_declaration (variable_declarator name: (identifier) @name))
  (variable_declaration (variable_declarator name: (identifier) @name))
] @value)
(export_statement (lexical_declaration (variable_declarator name: (identifier) @name)) @value)

; Objects, class expressions and modules made by calling a function at once.
(lexical_declaration
  (variable_declarator name: (identifier) @name value: [(object) (class) (call_expression function: (parenthesized_expression))] @body)) @class
(variable_declaration
  (variable_declarator name: (identifier) @name value: [(object) (class) (call_expression function: (parenthesized_expression))] @body)) @class
(assignment_expression right: (class name: (_) @name) @class)
(expression_statement
  (assignment_expression left: (_) @name @anonymous right: (object) @body)
  (#eq? @name "module.exports")) @scope
(export_statement "export" @name @anonymous (export_clause) @body !source) @scope
(pair key: (_) @name) @value @listed
(shorthand_property_identifier) @name @value @listed
(export_specifier name: (_) @name @export) @value @listed
(object (method_definition) @listed)

(export_statement "export" @export)
(export_statement value: [(identifier) @export (call_expression arguments: (arguments (identifier) @export))])
(export_statement value: (object (shorthand_property_identifier) @export))
(assignment_expression
  left: (_) @_target @export
  right: (_)
  (#match? @_target "^(module\\.)?exports\\b"))
(assignment_expression
  left: (_) @_target
  right: [
    (identifier) @export
    (new_expression constructor: (identifier) @export)
    (object [(shorthand_property_identifier) @export (pair value: (identifier) @export)])
  ]
  (#match? @_target "^(module\\.)?exports\\b"))
(variable_declarator
  name: (identifier) @export
  value: (assignment_expression left: (_) @_target)
  (#match? @_target "^(module\\.)?exports\\b"))

(import_statement source: (_) @import.module) @import
(import_statement (import_clause (named_imports (import_specifier) @import.name)) source: (_) @import.module) @import
(export_statement source: (_) @import.module) @import
(call_expression
  function: [(identifier) (import)] @_load
  arguments: (arguments . (string) @import.module)
  (#any-of? @_load "require" "import"))
(lexical_declaration
  (variable_declarator
    name: (object_pattern (_) @import.name)
    value: (call_expression function: (identifier) @_load arguments: (arguments . (string) @import.module)))
  (#eq? @_load "require")) @import

(call_expression function: [(identifier) (member_expression)] @call)
(new_expression constructor: (_) @call)

[
  (if_statement) (ternary_expression) (for_statement) (for_in_statement) (while_statement)
  (do_statement) (switch_case) (catch_clause) "&&" "||" "??"
] @decision

(return_statement (member_expression object: (this))) @trivial
(expression_statement (assignment_expression left: (member_expression object: (this)) right: (identifier))) @trivial
(expression_statement (call_expression function: (super))) @trivial

((if_statement condition: (parenthesized_expression (member_expression) @_flag)) @inline_test
  (#eq? @_flag "import.meta.vitest"))

; A route's handler has no name but its path: router.get("/users", (request, response) => …)
(program
  (expression_statement
    (call_expression
      function: (member_expression object: (identifier) property: (_) @owner)
      arguments: (arguments . (string (string_fragment) @name) [(arrow_function) (function_expression)] @callable .))) @function
  (#any-of? @owner "get" "post" "put" "patch" "delete" "all")
  (#match? @name "^/"))
