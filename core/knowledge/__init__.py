"""The knowledge bank: reading documents into passages, and finding them again."""
