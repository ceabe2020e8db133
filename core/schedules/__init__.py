"""Goals that run by themselves: their terms, their due times, their runs, and how people manage them."""
