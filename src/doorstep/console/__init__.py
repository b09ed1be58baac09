"""The console: each page parses its input, calls one function and shows the result."""
