"""The host's side of the browser, which runs in the thread's sandbox."""
