"""The console and the API, as a platform."""
