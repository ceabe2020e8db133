"""On nanobot's path. It has no setting for Telegram's address, so this changes its SDK's default."""

import os

from telegram.ext import ApplicationBuilder

_begin = ApplicationBuilder.__init__


def _at_the_emulator(builder):
    _begin(builder)
    builder.base_url(f"{os.environ['TELEGRAM_API_URL']}/bot")


ApplicationBuilder.__init__ = _at_the_emulator
