; A table with `ids` or `indirect`, or beside another decorator, takes no rows.
((decorated_definition
   . (decorator (call function: (_) @_mark arguments: (argument_list . (_) @columns . [(list) (tuple)] @table .)))
   . (function_definition))
 (#match? @_mark "parametrize$"))

(block (expression_statement (assignment left: (identifier) @name right: (_) @value)) @binding)
(list_splat (identifier) @spread)
[(keyword_argument) (list_splat) (dictionary_splat)] @no_value
