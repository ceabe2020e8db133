"""Entities, and the relations between them that passages state."""
