"""Markdown in; PDF, Word or Markdown out. `reading` makes a tree, a skill completes it, and `building` writes it."""
