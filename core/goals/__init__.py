"""Goals: what a piece of work must deliver, and the check of that against the real files."""
