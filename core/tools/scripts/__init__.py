"""Programs that file tools run in the sandbox, where a pattern or a link can harm nothing."""
