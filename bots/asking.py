"""Questions to the person at the terminal. They go to standard error, and so keep out of a command's result."""

import sys


def can_ask() -> bool:
    return sys.stdin.isatty()


def line(prompt: str) -> str:
    """Raises EOFError at Ctrl-D."""
    print(prompt, end="", file=sys.stderr, flush=True)
    if not (typed := sys.stdin.readline()):
        raise EOFError
    return typed.strip()


def agrees(question: str, *, default: bool = False) -> bool:
    while (answer := line(f"{question} [{'Y/n' if default else 'y/N'}] ").lower()) not in ("", "y", "yes", "n", "no"):
        print("Type y or n.", file=sys.stderr)
    return answer.startswith("y") if answer else default
