# The settings under which answers.txt was recorded. The first has its name from before Cassandra 4.1.
enable_user_defined_functions: true
dynamic_data_masking_enabled: true
