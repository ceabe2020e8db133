"""Calling models as they really behave. Only `settings` and `errors` load without the model library."""
