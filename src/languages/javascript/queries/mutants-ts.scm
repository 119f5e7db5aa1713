; Types, which do not run.

[(type_annotation) (type_arguments) (literal_type) (decorator)] @ignored
