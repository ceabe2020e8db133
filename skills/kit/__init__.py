"""What the built-in skills' scripts share. It runs in sandboxes, on the toolbox's libraries, and never on the host."""
