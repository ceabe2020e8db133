"""What runs in a sandbox, and never on the host."""
