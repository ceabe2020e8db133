"""What a thread's sandbox is given beyond its own folders: hosts, services, mounts and an editor."""
