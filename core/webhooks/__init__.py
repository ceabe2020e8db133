"""Named endpoints, which turn a POST into a post in a channel and a goal in its thread."""
