(string_literal) @string
(block (local_variable_declaration declarator: (variable_declarator name: (identifier) @local)))

(package_declaration) @header
(import_declaration) @import

(method_declaration name: (_) @name body: (_) @body) @function
(program (class_declaration name: (_) @name body: (_) @body) @suite)
((class_declaration name: (_) @name body: (_) @body) @suite
 (#match? @body "@(\\w+\\.)*(Parameterized|Repeated)?Test\\b"))
[(class_declaration name: (_) @name) (record_declaration name: (_) @name)
 (interface_declaration name: (_) @name) (enum_declaration name: (_) @name)] @definition

(field_declaration declarator: (variable_declarator name: (_) @name)) @variable
(program (local_variable_declaration declarator: (variable_declarator name: (_) @name)) @variable)
((field_declaration (modifiers) @_modifiers declarator: (variable_declarator name: (_) @name)) @setup
 (#match? @_modifiers "@(Rule|ClassRule|RegisterExtension|Mock|MockBean|Spy|Container)\\b"))

((method_declaration (modifiers) @_hook body: (block (_) @step))
 (#match? @_hook "@Before(Each)?\\b"))
