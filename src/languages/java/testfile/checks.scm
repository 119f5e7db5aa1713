(method_invocation name: (_) @callee) @call
(variable_declarator name: (identifier) @target value: (_) @value) @assignment
[(for_statement) (enhanced_for_statement) (while_statement)] @loop
(formal_parameter name: (_) @parameter)
(return_statement) @return
(throw_statement) @raise
(lambda_expression) @closure

; Assertions. A bare `assertThat(x)` is none.

(assert_statement . (_) @actual) @check
((throw_statement) @check (#match? @check "AssertionError"))
((method_invocation name: (_) @_name) @check
 (#match? @_name "^(assert[A-Z]\\w*|fail|verify\\w*|expect|expectMessage)$")
 (#not-eq? @_name "assertThat"))
((method_invocation name: (_) @_name arguments: (argument_list (_) (_))) @check
 (#eq? @_name "assertThat"))
((method_invocation object: (method_invocation name: (_) @_name arguments: (argument_list . (_) @actual))) @check
 (#eq? @_name "assertThat"))
((method_invocation
   object: (method_invocation name: (_) @_name arguments: (argument_list . (_) @actual))
   arguments: (argument_list . (_) @expected)) @check
 (#eq? @_name "assertThat"))
((method_invocation object: (method_invocation object: (_) @_chain)) @check
 (#match? @_chain "^assertThat\\("))
; AssertJ's and Mockito's `then(x)`, and REST Assured's `then()`.
((method_invocation object: (method_invocation name: (_) @_name)) @check (#eq? @_name "then"))
((element_value_pair key: (_) @_key) @check (#eq? @_key "expected"))
; With three arguments, the message is first in JUnit 4 and last in JUnit 5.
((method_invocation name: (_) @_name arguments: (argument_list . (_) @expected . (_) @actual .)) @equal
 (#any-of? @_name "assertEquals" "assertArrayEquals"))
((method_invocation name: (_) @_name arguments: (argument_list . (_) @expected . (_) @actual . (decimal_floating_point_literal) .)) @equal
 (#eq? @_name "assertEquals"))
((method_invocation name: (_) @_name arguments: (argument_list . (_) @actual .)) @check
 (#any-of? @_name "assertTrue" "assertFalse" "assertNull"))
((method_invocation name: (_) @_name arguments: (argument_list . (class_literal) @expected . (lambda_expression) @actual)) @check
 (#eq? @_name "assertThrows"))

((method_invocation name: (_) @_name) @weak (#any-of? @_name "assertNotNull" "assertInstanceOf"))
((method_invocation object: (method_invocation name: (_) @_that) name: (_) @_name) @weak
 (#eq? @_that "assertThat")
 (#any-of? @_name "isNotNull" "isInstanceOf"))
((method_invocation name: (_) @_name arguments: (argument_list . [(instanceof_expression) (binary_expression operator: "!=" right: (null_literal))] .)) @weak
 (#eq? @_name "assertTrue"))

; What keeps an assertion from counting

((method_invocation name: (_) @_name) @conditional
 (#match? @_name "^assume")
 (#not-match? @conditional "assumeTrue\\(false|assumeFalse\\(true"))
((try_statement body: (_) @guarded (catch_clause (catch_formal_parameter (catch_type) @_type)) @handler)
 (#match? @_type "\\b(AssertionError|Throwable|Error)\\b"))
((if_statement condition: (_) @_condition consequence: (_) @dead) (#eq? @_condition "(false)"))
([(marker_annotation name: (_) @_name) (annotation name: (_) @_name)] @skip
 (#match? @_name "(^|\\.)(Ignore|Disabled)$"))
((class_literal) @inverted (#match? @inverted "^(Assertion\\w*Error|Error|Throwable)\\."))
((method_invocation name: (_) @_name) @skip (#any-of? @_name "assumeTrue" "assumeFalse" "assumeThat"))
((method_invocation) @exit (#match? @exit "^(System\\.exit|Runtime\\.getRuntime\\(\\)\\.(halt|exit))\\("))
((method_invocation name: (_) @_name arguments: (argument_list . (method_invocation object: (_) @mock.owner name: (_) @mock))) @_stub
 (#any-of? @_name "when" "given"))
((method_invocation name: (_) @_name) @read (#any-of? @_name "readString" "readAllLines" "readAllBytes"))

; What varies between runs

((method_invocation) @clock
 (#match? @clock "^(System\\.(currentTimeMillis|nanoTime)|(Instant|Local\\w+|ZonedDateTime|OffsetDateTime|Year)\\.now)\\(\\)$"))
((object_creation_expression) @clock (#eq? @clock "new Date()"))
((identifier) @frozen (#eq? @frozen "mockStatic"))
([(method_invocation) (object_creation_expression)] @random
 (#any-of? @random "Math.random()" "new Random()" "ThreadLocalRandom.current()"))

; What a test is for

([(marker_annotation name: (_) @_name) (annotation name: (_) @_name)] @fuzz
 (#match? @_name "(^|\\.)FuzzTest$"))
