(call_expression function: (_) @callee) @call
(short_var_declaration left: (expression_list . (identifier) @target .) right: (_) @value) @assignment
(parameter_declaration name: (_) @parameter)
(for_statement) @loop
(return_statement) @return
[(func_literal) (function_declaration)] @closure
(short_var_declaration left: (expression_list . (identifier) @closure.name .) right: (expression_list (func_literal) @closure))

; Assertions: a report of failure, the condition that leads to it, or a helper that is handed `t`.

((call_expression function: (_) @_name) @check
 (#match? @_name "^(t|tb|tt|b|c|s|suite)\\.(Error|Fatal|Fail)\\w*$|^(assert|require|is|qt)\\.|^(\\w+\\.)?(Expect|Eventually|Ω|Require|Assert)\\(|^So$|^panic$"))
((call_expression function: (_) @_name arguments: (argument_list . (identifier) @_first)) @helper
 (#eq? @_first "t"))
((if_statement
   condition: (binary_expression left: (_) @actual operator: "!=" right: (_) @expected)
   consequence: (_) @_then) @equal
 (#match? @_then "\\.(Error|Fatal|Fail)\\w*\\("))
((if_statement
   condition: (unary_expression operand: (call_expression function: (_) @_name arguments: (argument_list . (_) @actual . (_) @expected .)))
   consequence: (_) @_then) @equal
 (#match? @_name "\\.(Deep)?Equal$")
 (#match? @_then "\\.(Error|Fatal|Fail)\\w*\\("))
((if_statement condition: (_) @actual consequence: (_) @_then) @check
 (#match? @_then "^\\{\\s*\\w+\\.(Error|Fatal|Fail)\\w*\\("))
((call_expression function: (_) @_name arguments: (argument_list . (_) . (_) @expected . (_) @actual)) @equal
 (#match? @_name "^(assert|require)\\.(Equal|EqualValues|Exactly|InDelta|InEpsilon)$"))
((call_expression function: (_) @_name arguments: (argument_list . (_) . (_) @actual)) @check
 (#match? @_name "^(assert|require)\\.(True|False|Nil|Error|NoError)$"))

((call_expression function: (_) @_name arguments: (argument_list . (_) . (_) @_value)) @weak
 (#match? @_name "^(assert|require)\\.(NotNil|IsType)$")
 (#not-match? @_value "(?i)err"))

; What keeps an assertion from counting

[(if_statement) (expression_switch_statement)] @conditional
((if_statement condition: (false) consequence: (_) @dead))
((call_expression function: (_) @_name) @skip (#match? @_name "^(t|tb)\\.Skip(f|Now)?$"))
((call_expression function: (_) @_name) @exit (#any-of? @_name "os.Exit" "runtime.Goexit" "syscall.Exit"))
((call_expression function: (_) @_name) @read
 (#any-of? @_name "os.ReadFile" "ioutil.ReadFile" "os.Open" "parser.ParseFile"))
((short_var_declaration left: (expression_list . (identifier) @mock .) right: (expression_list (func_literal))))
((assignment_statement left: (expression_list . (identifier) @mock .) right: (expression_list (func_literal))))

; What varies between runs

((call_expression function: (_) @_name) @clock (#eq? @_name "time.Now"))
((package_identifier) @frozen (#eq? @frozen "synctest"))
((identifier) @frozen (#eq? @frozen "synctest"))
((call_expression function: (_) @_name) @random
 (#match? @_name "^rand\\.(Int|Float|Perm|Shuffle|Uint|N$)"))
((call_expression function: (_) @_name) @seeded (#eq? @_name "rand.Seed"))

; What a test is for

((call_expression function: (selector_expression field: (_) @_name)) @fuzz (#eq? @_name "Fuzz"))
