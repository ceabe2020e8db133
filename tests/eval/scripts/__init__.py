"""What the judges run in a sandbox, with the toolbox's libraries. None of it is imported on the host."""
