"""Markdown for chats: one tree, and a small renderer for each platform.

`parse` builds the tree, `overflow` moves what is too large into files, and `split` cuts the rest into messages.
"""
