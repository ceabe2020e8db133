"""Opening delivered files, to learn what is really in them."""
