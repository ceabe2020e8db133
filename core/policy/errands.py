"""Model calls that are no step of a run, such as learning from a quiet thread. The same budgets hold them."""

from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from dataclasses import dataclass
from typing import TYPE_CHECKING

from core.current import Current
from core.models.errors import ModelFailed
from core.policy import budgets, secrets
from core.policy.budgets import OverBudget
from core.policy.purse import Bill, Paying, Quote, billed
from storage.database import Database
from storage.records import Amount
from storage.spending import Payer

if TYPE_CHECKING:
    from core.models.model import Model, Reply


NO_RUN = 0


@dataclass(frozen=True)
class Errand:
    database: Database
    current: Current
    payer: Payer

    @asynccontextmanager
    async def paying(self, quote: Quote) -> AsyncIterator[Bill]:
        """Raises OverBudget."""
        settings = self.current.settings()
        async with self.database.write() as work:
            caps = budgets.caps(settings, self.payer, day := budgets.today(settings, work.now))
            accounts = [cap.account for cap in caps if cap.account != budgets.run_account(NO_RUN)]
            await work.spending.lock()
            tallies = await work.spending.tallies(accounts)
            for cap in caps:
                if (tally := tallies.get(cap.account)) and cap.raised(tally).share(tally.amount) >= 1:
                    raise OverBudget(cap.raised(tally), tally.amount)
            call = {"model": quote.model, "purpose": quote.purpose, "day": f"{day}"}
            charge = await work.spending.open(None, self.payer.run_id, self.payer, call, quote.guess, Amount(0))
            await work.spending.count(accounts, quote.guess)

        async def settle(amount: Amount) -> None:
            async with self.database.write() as work:
                await work.spending.lock()
                await work.spending.settle(charge, amount)
                await work.spending.count(accounts, amount - quote.guess)

        async with billed(settle) as bill:
            yield bill


async def ask(
    model: "Model", paying: Paying, purpose: str, system: str, text: str, *, is_owed: bool = False
) -> "Reply":
    """One call without tools. Raises ModelFailed or OverBudget."""
    messages = secrets.scrubbed([{"role": "system", "content": system}, {"role": "user", "content": text}])
    async with paying(Quote(model.name, purpose, *model.bounds(messages, ()), is_owed=is_owed)) as bill:
        try:
            reply = await model.reply(messages, (), lambda _: None)
        except ModelFailed as failure:
            bill.amount = failure.usage.amount if failure.usage else Amount(0)
            raise
        bill.amount = reply.usage.amount
    return reply
