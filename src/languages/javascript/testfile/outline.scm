[(string) (template_string)] @string
(property_identifier) @member
(statement_block (lexical_declaration (variable_declarator name: (identifier) @local)))

(hash_bang_line) @header
(program (expression_statement (string)) @header)
(empty_statement) @ignored

(import_statement) @import
(program
  (_ . (variable_declarator value: (_) @_value) .) @import
  (#match? @_value "^require\\(['\"][^'\"]+['\"]\\)(\\.\\w+)?$"))

((expression_statement
   (call_expression
     function: (_) @_callee
     arguments: (arguments . [(string) (template_string) (binary_expression) (identifier) (member_expression)] @name [(arrow_function body: (_) @body) (function_expression body: (_) @body)]))) @test
 (#match? @_callee "^[xf]?(it|test|specify)(\\s*\\.(only|skip|todo|concurrent|serial|sequential|failing|fails|each|for|skipIf|runIf)\\b|$)"))

((expression_statement
   (call_expression
     function: (_) @_callee
     arguments: (arguments . (_) @name [(arrow_function body: (statement_block) @body) (function_expression body: (_) @body)]))) @suite
 (#match? @_callee "^[xf]?(describe|suite|context)(\\s*\\.|$)"))

; A loop that makes tests is a suite with no name.
([(for_statement body: (_) @body) (for_in_statement body: (_) @body)] @suite
 (#match? @body "(?m)^[\\s{]*(it|test|specify|describe|context|suite)(\\.\\w+)*\\("))
((expression_statement
   (call_expression
     function: (member_expression property: (_) @_each)
     arguments: (arguments . [(arrow_function body: (statement_block) @body) (function_expression body: (_) @body)]))) @suite
 (#eq? @_each "forEach")
 (#match? @body "(?m)^[\\s{]*(it|test|specify|describe|context|suite)(\\.\\w+)*\\("))

(function_declaration name: (_) @name) @definition
(generator_function_declaration name: (_) @name) @definition
(class_declaration name: (_) @name) @definition
(lexical_declaration "const" (variable_declarator name: (_) @name)) @definition
(lexical_declaration "let" (variable_declarator name: (_) @name)) @variable
(variable_declaration (variable_declarator name: (_) @name)) @variable
; TypeScript's declarations, by a pattern that JavaScript's grammar accepts too.
((program (_ name: (_) @name) @definition)
 (#match? @definition "^(type|interface|enum|abstract class) "))

((call_expression function: (identifier) @_hook arguments: (arguments (_ body: (statement_block (_) @step))))
 (#eq? @_hook "beforeEach"))
