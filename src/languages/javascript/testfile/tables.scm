((call_expression function: (_) @_each arguments: (arguments . (array) @table .))
 (#match? @_each "^(it|test)\\.each$"))

(statement_block (lexical_declaration . (variable_declarator name: (identifier) @name value: (_) @value) .) @binding)
(spread_element (identifier) @spread)
(spread_element) @no_value
