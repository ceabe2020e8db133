"""Lasting facts, each known only to the audience that it was told to."""
