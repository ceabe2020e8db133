"""`hartline knowledge`."""
