"""One module for each command. `configure(parser)` adds its flags, and `run(args, config)` returns its exit code."""
