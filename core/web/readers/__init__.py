"""Parsers for what was downloaded. They run in the sandbox or a process of their own, and import only each other."""
