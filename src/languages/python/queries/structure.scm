; What a Python file defines and imports.

(function_definition name: (_) @name) @function
(class_definition name: (_) @name) @class
(decorated_definition) @wrapper
(expression_statement (assignment left: (identifier) @name)) @value
(type_alias_statement left: (_) @name) @value
(expression_statement . (string) .) @docstring

(parameters
  . [(identifier) (typed_parameter)] @receiver
  (#match? @receiver "^(self|cls|mcs|mcls|klass|this|_self)\\b"))

(assignment left: (identifier) @_all right: (_) @export (#eq? @_all "__all__"))
(augmented_assignment left: (identifier) @_all right: (_) @export (#eq? @_all "__all__"))
(call
  function: (attribute object: (identifier) @_all)
  arguments: (_) @export
  (#eq? @_all "__all__"))

(import_statement name: (_) @import.module) @import
(import_from_statement module_name: (_) @import.module name: (_) @import.name) @import
(import_from_statement module_name: (_) @import.module (wildcard_import)) @import
(future_import_statement) @preamble

(call function: [(identifier) (attribute)] @call)

[
  (if_statement) (elif_clause) (conditional_expression) (if_clause) (boolean_operator)
  (for_statement) (for_in_clause) (while_statement) (except_clause) (case_clause)
] @decision

(pass_statement) @trivial
(expression_statement (ellipsis)) @trivial
(return_statement [(none) (attribute object: (identifier) @_self (#match? @_self "^(self|cls)$"))]) @trivial
(expression_statement (assignment left: (attribute object: (identifier)) right: [(identifier) (none)])) @trivial
((raise_statement) @trivial (#match? @trivial "^raise NotImplementedError"))
