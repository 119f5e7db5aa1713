(string) @string
(block . (expression_statement (string) @doc))
(keyword_argument name: (identifier) @member)
(function_definition body: (block (expression_statement (assignment left: (identifier) @local))))

(module . (comment)* . (expression_statement (string)) @header)
(class_definition body: (block [(pass_statement) (expression_statement (string))] @header))
[(import_statement) (import_from_statement) (future_import_statement)] @import

((if_statement condition: (comparison_operator) @_condition) @tail
 (#match? @_condition "__name__.*__main__|__main__.*__name__"))

; The runner decides where imports come from.
((module [(expression_statement) (if_statement)] @ignored)
 (#match? @ignored "^(if [^\n]*\n\\s*)?sys\\.path\\b"))

(function_definition name: (identifier) @name body: (block) @body) @function

(class_definition name: (identifier) @name) @definition
((class_definition name: (identifier) @name body: (block) @body) @suite
 (#match? @name "Test|Mixin$"))
((class_definition name: (identifier) @name superclasses: (_) @_bases body: (block) @body) @suite
 (#match? @_bases "Test|Case"))

(expression_statement (assignment left: [(identifier) (pattern_list) (tuple_pattern)] @name)) @definition
((expression_statement (assignment left: (identifier) @name)) @setup
 (#eq? @name "pytestmark"))
; Frameworks read attributes such as `fixtures` and `maxDiff`.
((class_definition body: (block (expression_statement (assignment left: (identifier) @name)) @setup))
 (#match? @name "^[a-z]"))

((function_definition name: (identifier) @_hook body: (block (_) @step))
 (#match? @_hook "^(setUp|setup(_method|_function)?)$"))
