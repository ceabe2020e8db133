"""Which calls wrote a thread's files, from which inputs, and making those files again."""
