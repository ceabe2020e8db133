"""Threads and runs, as the langgraph-sdk expects them."""
