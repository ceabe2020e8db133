"""On Hartline's path, where a thousand turns in one chat would otherwise take a thousand seconds."""

from adapters.telegram.adapter import TelegramAdapter

TelegramAdapter.rates = lambda *_: []
