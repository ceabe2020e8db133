"""The HTTP server. It routes by host name, so that what sandboxes serve never shares an origin with our own pages."""
