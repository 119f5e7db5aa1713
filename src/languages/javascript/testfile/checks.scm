(call_expression function: (_) @callee) @call
(variable_declarator name: (identifier) @target value: (_) @value) @assignment
[(for_statement) (for_in_statement) (while_statement)] @loop
((call_expression function: (member_expression property: (_) @_name)) @loop (#eq? @_name "forEach"))
(formal_parameters (_) @parameter)
(formal_parameters (_ . (identifier) @parameter))
(arrow_function parameter: (identifier) @parameter)
(return_statement) @return
(throw_statement) @raise @check
[(arrow_function) (function_expression) (function_declaration)] @closure
(function_declaration name: (_) @closure.name) @closure
(variable_declarator name: (identifier) @closure.name value: [(arrow_function) (function_expression)] @closure)

; Assertions. A bare `expect(x)` is none.

((call_expression function: (_) @_name) @check
 (#match? @_name "(?s)^(expect(\\.soft|\\.poll)?\\(.*\\)\\s*\\.|(t\\.)?assert\\b|(ok|fail|equal|throws|rejects|match|(strict|deep|deepStrict|notStrict)Equal)$)|\\.should\\.|\\.expect$"))
((expression_statement (member_expression) @check)
 (#match? @check "^expect\\(|\\.should\\."))
((call_expression
   function: (member_expression object: (call_expression function: (_) @_expect arguments: (arguments . (_) @actual)) property: (_) @_matcher)
   arguments: (arguments . (_) @expected)) @equal
 (#eq? @_expect "expect")
 (#any-of? @_matcher "toBe" "toEqual" "toStrictEqual" "toBeCloseTo"))
((call_expression
   function: (member_expression object: (call_expression function: (_) @_expect arguments: (arguments . (_) @actual)))) @check
 (#eq? @_expect "expect"))
((call_expression
   function: (member_expression object: (member_expression object: (call_expression function: (_) @_expect arguments: (arguments . (_) @actual))))) @check
 (#eq? @_expect "expect"))
((call_expression
   function: (member_expression object: (call_expression function: (_) @_expect arguments: (arguments . (_) @actual)))
   arguments: (arguments . (_) @expected)) @check
 (#eq? @_expect "expect"))
((call_expression
   function: (member_expression object: (member_expression object: (call_expression function: (_) @_expect arguments: (arguments . (_) @actual))))
   arguments: (arguments . (_) @expected)) @check
 (#eq? @_expect "expect"))
((call_expression function: (_) @_name arguments: (arguments . (_) @actual . (_) @expected)) @equal
 (#match? @_name "^((t\\.)?assert\\.)?(equal|(strict|deep|deepStrict)Equal)$"))
((call_expression function: (_) @_name arguments: (arguments . (_) @actual)) @check
 (#match? @_name "^(t\\.)?assert(\\.(ok|throws|rejects))?$"))

; AVA's are methods of the test's context.
((call_expression function: (_) @_name arguments: (arguments . (_) @actual . (_) @expected)) @equal
 (#any-of? @_name "t.is" "t.deepEqual"))
((call_expression function: (_) @_name arguments: (arguments . (_) @actual)) @check
 (#match? @_name "^t\\.(is|not|true|false|truthy|falsy|like|(d|notD)eepEqual|(r|notR)egex|(t|notT)hrows(Async)?)$"))

; Testing Library's queries say what a page must show.
((call_expression function: (_) @_name) @check @actual
 (#match? @_name "(^|\\.)(get|find|query)(All)?By(Text|Role|LabelText|PlaceholderText|AltText|Title|DisplayValue|TestId)$"))

((call_expression function: (_) @_name) @weak
 (#match? @_name "(?s)^expect\\(.*\\)\\s*\\.(toBeDefined|toBeInstanceOf|toBeTypeOf|not\\.toBe(Null|Undefined)|to\\.be\\.(an?|instance[oO]f))$|^expect\\(typeof .*\\)\\.(toBe|toEqual|to\\.equal)$|^assert\\.(isDefined|isNotNull|exists|typeOf|instanceOf)$"))
((expression_statement (member_expression) @weak)
 (#match? @weak "\\.to\\.(exist|not\\.be\\.(null|undefined))$"))
((call_expression function: (_) @_name arguments: (arguments . (_) @_claim)) @weak
 (#match? @_name "^assert(\\.(ok|equal|strictEqual))?$")
 (#match? @_claim "^typeof [^&|]*$|^[^&|]* !==? (undefined|null)$"))
((call_expression function: (_) @_name arguments: (arguments . [(undefined) (null)] .)) @weak
 (#match? @_name "(?s)^expect\\(.*\\)\\.not\\.(toBe|toEqual)$"))
((call_expression function: (_) @_name arguments: (arguments . (_) . [(undefined) (null)])) @weak
 (#match? @_name "^assert\\.not(Strict)?Equal$"))

; What keeps an assertion from counting

(if_statement) @conditional
((call_expression function: (_) @_name) @conditional (#match? @_name "(skipIf|runIf)$"))
((pair value: (_) @_value) @conditional (#not-match? @_value "^(true$|['\"])"))
(try_statement body: (_) @guarded handler: (_) @handler)
((if_statement condition: (_) @_condition consequence: (_) @dead)
 (#any-of? @_condition "(false)" "(0)"))
((for_in_statement right: (_) @_items body: (_) @dead) (#eq? @_items "[]"))

((call_expression function: (_) @_name) @skip
 (#match? @_name "^([xf](it|test|describe)|(it|test|describe|suite|context)(\\.\\w+)*\\.(skip|only|todo|failing|fails|skipIf|runIf)(\\.\\w+)*|(this|t|ctx|context)\\.(skip|todo|retries)|jest\\.retryTimes)$"))
((call_expression function: (identifier) @_name arguments: (arguments . (_) . (object (pair key: (_) @_key) @skip)))
 (#any-of? @_name "it" "test" "describe" "suite")
 (#any-of? @_key "skip" "only" "todo" "fails" "expectFailure" "retry"))
((call_expression) @inverted
 (#match? @inverted "(?s)^(expect|assert\\.(throws|rejects))\\(\\s*(async )?(\\(\\) =>|function).*\\b(expect\\(|assert[.(])"))
((call_expression function: (_) @_name) @exit
 (#any-of? @_name "process.exit" "process.abort" "process.reallyExit"))
((call_expression function: (_) @_name) @path
 (#match? @_name "^module\\.paths\\.(push|unshift)$"))

; Mocks

((call_expression function: (_) @_name arguments: (arguments . (string) @mock))
 (#match? @_name "^(vi|jest|mock|t\\.mock)\\.(mock|doMock|module|unstable_mockModule)$"))
((member_expression
   object: (call_expression function: (_) @_name arguments: (arguments . (_) @mock.owner . (string) @mock))
   property: (_) @_stub)
 (#match? @_name "\\.spyOn$")
 (#match? @_stub "^mock(Return|Resolved|Rejected|Implementation)"))
((call_expression function: (_) @_name arguments: (arguments . (_) @mock.owner . (string) @mock))
 (#match? @_name "^sinon\\.(stub|replace)$"))
((call_expression function: (_) @_name arguments: (arguments . (_) @mock.owner . (string) @mock . (_)))
 (#match? @_name "mock\\.method$"))
((assignment_expression left: (member_expression) @mock right: (_) @_value)
 (#match? @_value "^((vi|jest|mock)\\.fn\\(|function\\b|\\([^()]*\\) =>)"))
((variable_declarator name: (identifier) @mock value: (_) @_value)
 (#match? @_value "^(vi|jest|mock)\\.fn\\("))

; The code as text

((call_expression function: (member_expression object: (identifier) @source.function property: (_) @_name))
 (#eq? @_name "toString"))
((call_expression function: (_) @_name) @read (#match? @_name "(^|\\.)readFile(Sync)?$"))

; What varies between runs

((call_expression function: (_) @_name) @clock (#any-of? @_name "Date.now" "performance.now"))
((new_expression) @clock (#eq? @clock "new Date()"))
((call_expression function: (_) @_name) @frozen
 (#match? @_name "(useFakeTimers|setSystemTime|timers\\.enable|MockDate\\.set|FakeTimers\\.install)$"))
((call_expression arguments: (arguments . (identifier) @frozen . (string))) (#eq? @frozen "Date"))
((call_expression function: (_) @_name) @random (#eq? @_name "Math.random"))
((call_expression arguments: (arguments . (identifier) @seeded . (string))) (#eq? @seeded "Math"))
