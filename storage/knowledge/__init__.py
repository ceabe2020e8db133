"""The knowledge bank: its documents, their passages, and the indexes and the graph that are made from them."""
