"""The command line. Each module parses one command, calls the API and renders the result."""
