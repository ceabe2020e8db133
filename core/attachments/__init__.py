"""The files that people send: fetching them, and making them useful to the model."""
