"""The desk and the clockwork on a real database, with a clock that stands still and nobody to do the runs."""

from contextlib import asynccontextmanager
from datetime import datetime
from zoneinfo import ZoneInfo

from bots.current import Setup
from bots.schedules.managing import CALLER
from bots.settings import load
from core.gateway.signals import Signals
from core.schedules.desk import Desk
from core.schedules.draft import Draft
from core.schedules.firing import Clockwork
from core.schedules.orders import Order
from storage.database import open_database


def at(written, zone="UTC"):
    return datetime.fromisoformat(written).replace(tzinfo=ZoneInfo(zone)).timestamp()


def local(moment, zone="UTC"):
    return f"{datetime.fromtimestamp(moment, ZoneInfo(zone)):%Y-%m-%d %H:%M}"


class Office:
    now = at("2031-01-06 00:00")

    def open(self, database, config):
        self.database, self.desk = database, Desk(database, Setup(config))

    async def order(self, action, number=None, **draft):
        order = await self.desk.prepared(Order(action, number, Draft.of(draft)), CALLER, None)
        async with self.database.write() as work:
            return await self.desk.carry_out(work, order, CALLER)

    async def add(self, **draft):
        return (await self.order("create", **{"goal": "Report", **draft})).id

    async def fire(self, moment=None):
        """What a server does that is up at that moment."""
        self.now = moment or self.now
        while not await Clockwork(self.database, Signals(), ["terminal"]).fire_due():
            pass

    async def finish(self, *numbers):
        async with self.database.write() as work:
            for number in numbers:
                if firing := await work.firings.current(number):
                    await work.firings.close(firing.id, "done", "")

    async def firings(self, number):
        """Oldest first."""
        async with self.database.read() as work:
            return (await work.firings.history(number, 10_000))[::-1]

    async def history(self, number, zone="UTC"):
        return [(local(each.due, zone), each.times, each.outcome) for each in await self.firings(number)]


@asynccontextmanager
async def open_office(home, database_url):
    office = Office()
    async with open_database(database_url, home, lambda: office.now) as database:
        office.open(database, load({"HARTLINE_HOME": str(home)}, home))
        yield office
