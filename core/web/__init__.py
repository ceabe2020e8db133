"""Searching the web and reading from it."""
