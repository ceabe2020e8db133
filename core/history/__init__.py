"""Reading a chat's channels and threads for the agent."""
