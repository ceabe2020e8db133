"""The browser in the thread's sandbox."""

from core.tools.tool import Tool

BROWSER_TOOLS: tuple[type[Tool], ...] = ()
