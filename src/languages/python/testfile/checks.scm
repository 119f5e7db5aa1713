(call function: (_) @callee) @call
(assignment left: (identifier) @target right: (_) @value) @assignment
[(for_statement) (while_statement)] @loop
(return_statement) @return
(raise_statement) @raise
(parameters [(identifier) @parameter (_ . (identifier) @parameter)])
(lambda_parameters (identifier) @parameter)
(lambda) @closure
(function_definition) @closure
(block (function_definition name: (identifier) @closure.name) @closure)

; Assertions

(assert_statement . (_) @actual) @check
(assert_statement . (comparison_operator . (_) @actual . (_) @expected .)) @check
(assert_statement . (comparison_operator . (_) @actual "==" (_) @expected .)) @equal
((raise_statement) @check (#match? @check "AssertionError"))

((call function: (_) @_name) @check
 (#match? @_name "(^|\\.)(assert[A-Z_]\\w*|fail|raises|warns|deprecated_call)$"))
((call function: (_) @_name arguments: (argument_list . (_) @actual . (_) @expected)) @equal
 (#match? @_name "\\.assert(|Almost|Count|Dict|List|Set|Tuple|Sequence|MultiLine)Equals?$|(^|\\.)assert_(\\w+_equal|equal|allclose)$"))
((call function: (_) @_name arguments: (argument_list . (_) @actual . (_) @expected)) @check
 (#match? @_name "\\.assert(Is|IsNot|In|NotIn|NotEqual|Greater|GreaterEqual|Less|LessEqual|Regex)$"))
((call function: (_) @_name arguments: (argument_list . (_) @actual)) @check
 (#match? @_name "\\.assert(True|False|IsNone)$"))
; sure, expects and grappa.
((call function: (_) @_name) @check (#match? @_name "\\.should(nt|_not)?\\.|^expect\\(.*\\)\\."))
((with_statement (with_clause . (with_item) @_manager .) body: (block) @actual) @check
 (#match? @_manager "^[\\w.]*(raises|warns|assertRaises\\w*|assertWarns\\w*)\\("))
; The managers after the first are entered within it.
((with_statement (with_clause . (with_item) @_manager . (with_item))) @check
 (#match? @_manager "^[\\w.]*(raises|warns|assertRaises\\w*|assertWarns\\w*)\\("))

((assert_statement . (comparison_operator . (_) ["is not" "!="] (none) .)) @weak)
((assert_statement . (call function: (identifier) @_name)) @weak
 (#any-of? @_name "isinstance" "callable" "hasattr"))
((assert_statement . (comparison_operator . (call function: (identifier) @_name) (identifier) @_type)) @weak
 (#eq? @_name "type")
 (#match? @_type "^[a-z]"))
((call function: (_) @_name) @weak
 (#match? @_name "\\.assert(IsNotNone|IsInstance)$"))
((call function: (_) @_name arguments: (argument_list . (call function: (identifier) @_inner))) @weak
 (#match? @_name "\\.assertTrue$")
 (#any-of? @_inner "isinstance" "callable" "hasattr"))
((call function: (_) @_name arguments: (argument_list . (comparison_operator "is not" (none)))) @weak
 (#match? @_name "\\.assertTrue$"))

(assert_statement . (boolean_operator "or" right: (true))) @vacuous
(assert_statement . (boolean_operator left: (true) "or")) @vacuous
(assert_statement . (tuple (_) (_))) @vacuous
((assert_statement . (comparison_operator) @_claim) @vacuous
 (#match? @_claim "^len\\(.*\\) >= 0$"))

; What keeps an assertion from counting

(if_statement) @conditional
(except_clause) @conditional
((decorator) @conditional (#match? @conditional "skip[iI]f|skipUnless|xfail\\((condition|[^=]*,)"))
((call) @conditional (#match? @conditional "^pytest\\.(mark\\.skipif|param)\\("))
((try_statement body: (block) @guarded (except_clause) @handler)
 (#match? @handler "^except\\s*(:|[^:]*\\b(AssertionError|Exception|BaseException)\\b)"))
((with_statement (with_clause) @_manager body: (block) @guarded)
 (#match? @_manager "suppress\\(.*\\b(AssertionError|Exception|BaseException)\\b"))
((if_statement condition: (_) @_condition consequence: (block) @dead)
 (#any-of? @_condition "False" "0" "None" "not True"))
((while_statement condition: (_) @_condition body: (block) @dead)
 (#any-of? @_condition "False" "0"))
((for_statement right: (_) @_items body: (block) @dead)
 (#any-of? @_items "[]" "()" "range(0)"))

((call) @inverted
 (#match? @inverted "^[\\w.]*(raises|assertRaises\\w*)\\(\\s*(AssertionError|(Base)?Exception)\\b"))
((decorator) @skip
 (#match? @skip "^@([\\w.]+\\.)?(skip|skipif|skipIf|skipUnless|xfail|expectedFailure|flaky)\\b"))
((attribute) @skip (#match? @skip "^pytest\\.mark\\.(skip|skipif|xfail)$"))
((call function: (_) @_name) @skip
 (#match? @_name "^(pytest\\.(skip|xfail)|self\\.skipTest)$"))
((raise_statement) @skip (#match? @skip "SkipTest"))

((call function: (_) @_name) @exit
 (#any-of? @_name "sys.exit" "os._exit" "os.abort" "pytest.exit"))
((raise_statement) @exit (#match? @exit "^raise SystemExit"))
((call function: (_) @_name) @path
 (#match? @_name "^sys\\.path\\.(insert|append|extend)$"))

; Mocks

((call function: (_) @_name arguments: (argument_list . (string) @mock)) @_call
 (#match? @_name "(^|\\.)(patch|setattr)$")
 (#not-match? @mock "/")
 (#not-match? @_call "wraps\\s*="))
((call function: (_) @_name arguments: (argument_list . (_) @mock.owner . (string) @mock)) @_call
 (#match? @_name "(^|\\.)(patch\\.object|setattr)$")
 (#not-match? @_call "wraps\\s*="))
((assignment left: [(identifier) (attribute)] @mock right: (_) @_value)
 (#match? @_value "^(lambda\\b|[\\w.]*Mock\\()")
 (#not-match? @_value "wraps\\s*="))

; The code as text

((call function: (_) @_name) @source
 (#match? @_name "(^|\\.)(getsource|getsourcelines|get_instructions)$"))
((attribute attribute: (identifier) @_name) @source (#eq? @_name "__code__"))
((call function: (_) @_name) @read
 (#match? @_name "(^|\\.)(open|read_text|read_bytes)$"))
((call) @location
 (#match? @location "^(open|(pathlib\\.)?Path)\\([\\w.]+\\.__file__(,[^()]*)?\\)(\\.read_\\w+\\(.*\\))?$")
 (#match? @location "^open|read_"))

; What varies between runs

((call function: (_) @_name) @clock
 (#match? @_name "(^|\\.)(datetime\\.(now|utcnow|today)|date\\.today)$|^time\\.(time|time_ns|perf_counter|monotonic)$"))
((identifier) @frozen (#match? @frozen "(?i)freez|frozen|time_machine|travel|fake_?(clock|time|now)"))
((call function: (_) @_name arguments: (_) @frozen)
 (#match? @_name "patch|setattr")
 (#match? @frozen "time|date|now|clock"))
((call function: (_) @_name) @random
 (#match? @_name "^((np|numpy)\\.)?random\\.(random|rand\\w*|choices?|sample|shuffle|uniform|gauss|normal|getrandbits)$"))
((call) @random (#any-of? @random "random.Random()" "np.random.default_rng()"))
((call function: (_) @_name arguments: (argument_list (_))) @seeded
 (#match? @_name "seed$"))
((call function: (_) @_name arguments: (_) @seeded)
 (#match? @_name "patch|setattr")
 (#match? @seeded "random"))

; What a test is for

((decorator) @fuzz (#match? @fuzz "^@(hypothesis\\.)?given\\("))
((call function: [(identifier) @_name (attribute object: (identifier) @_name)]) @benchmark (#eq? @_name "benchmark"))
((decorator) @benchmark (#match? @benchmark "^@(pytest\\.mark\\.)?benchmark\\b"))
