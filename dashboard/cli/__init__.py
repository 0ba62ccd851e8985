"""The `sealboard` command: argument parsing and printing. `main` picks a module in `commands` and runs it."""
