"""The one way out of a sandbox: an HTTP proxy in the gateway, reached over the supervisor's connection."""
