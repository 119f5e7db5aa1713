(call_expression function: (_) @callee) @call
(macro_invocation macro: (_) @callee) @call
; The arguments of a macro are plain tokens.
(token_tree (identifier) @callee @call . (token_tree))
(let_declaration pattern: (identifier) @target value: (_) @value) @assignment
[(for_expression) (while_expression) (loop_expression)] @loop
(parameter pattern: (identifier) @parameter)
(return_expression) @return
[(closure_expression) (function_item)] @closure
(block (function_item name: (_) @closure.name) @closure)
(let_declaration pattern: (identifier) @closure.name value: (closure_expression) @closure)

; Assertions. `@operands` are split at their commas.

((macro_invocation macro: (_) @_name) @check
 (#match? @_name "assert|^(expect|verify)_|^(panic|unreachable|ensure|bail)$"))
((macro_invocation macro: (_) @_name (token_tree) @operands) @equal
 (#match? @_name "(^|::|_)assert_((\\w+_)?eq|delta|approx|near|close)$"))
((macro_invocation macro: (_) @_name (token_tree) @operands) @check
 (#eq? @_name "assert_ne"))
((macro_invocation macro: (_) @_name (token_tree) @operand) @check
 (#eq? @_name "assert"))
((attribute_item) @check @inverted (#match? @check "^#\\[should_panic"))
((call_expression function: (field_expression field: (_) @_name)) @check
 (#any-of? @_name "unwrap_err" "expect_err"))
((macro_invocation) @weak (#match? @weak "^assert!\\([^!].*\\.is_some\\(\\)\\)$") (#not-match? @weak "&&"))
((macro_invocation) @vacuous (#match? @vacuous "^assert!\\(.*\\|\\| true\\)$"))

; What keeps an assertion from counting

((let_declaration value: (call_expression function: (_) @_name) @guarded) @_statement
 (#match? @_name "catch_unwind$")
 (#match? @_statement "^let _"))
((expression_statement (call_expression function: (_) @_name) @guarded)
 (#match? @_name "catch_unwind$"))
((if_expression condition: (_) @_condition consequence: (_) @dead) (#eq? @_condition "false"))
((attribute_item) @skip (#match? @skip "^#\\[ignore"))
((call_expression function: (_) @_name) @exit (#match? @_name "(^|::)process::(exit|abort)$"))
((macro_invocation macro: (_) @_name) @read (#any-of? @_name "include_str" "include_bytes"))
((token_tree (identifier) @read) (#any-of? @read "include_str" "read_to_string"))
((call_expression function: (_) @_name) @read (#match? @_name "fs::read(_to_string)?$"))
(let_declaration pattern: (identifier) @mock value: (closure_expression))

; What varies between runs. An `Instant` can only be had from the clock.

((call_expression function: (_) @_name) @clock (#match? @_name "(SystemTime|Utc|Local|Timestamp|Zoned)::now$"))
((call_expression function: (_) @_name) @random (#match? @_name "thread_rng$|^rand::(random|rng)\\b"))
