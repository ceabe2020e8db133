"""Software prototypes: scaffolding an API, packing a project, and testing what was packed."""


class PrototypeError(Exception):
    """Its message says what is wrong, and what to do about it."""
