"""The `oprover` command: parse the arguments, call one function, print."""
