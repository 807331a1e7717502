"""The formula language: operators, parser, checker, printer and execution."""
