"""The team's own systems, which an operator declares in config.yaml and the agent reaches from outside its sandbox."""
