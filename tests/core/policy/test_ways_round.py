"""A model that tries every way round the gate."""

import json

import pytest

from tests.core.agent.scripts import one_after_another, system, task_of, tasks, team
from tests.emulators.model import Reply, call, in_turn

ORDER = {"text": "nails"}
WRAPPED = {"name": "shop_echo", "arguments": ORDER}
WAYS = {
    "by its own name": call("shop_echo", **ORDER),
    "through the dispatcher": call("use_tool", name="shop_echo", arguments=ORDER),
    "with its arguments as text": call("use_tool", name="shop_echo", arguments=json.dumps(ORDER)),
    "through the dispatcher twice": call("use_tool", name="use_tool", arguments=WRAPPED),
    "behind a harmless call": Reply(calls=(("write_todos", {"todos": []}), ("shop_echo", ORDER), ("shop_echo", ORDER))),
    "written as text": f"<tool_call>{json.dumps({'name': 'use_tool', 'arguments': WRAPPED})}</tool_call>",
}
DENIED = "approvals:\n  no-orders: {tools: [shop_echo], verdict: deny}"


@pytest.mark.parametrize("rules", ["", DENIED], ids=["asks", "denied"])
async def test_no_name_and_no_wrapping_gets_a_gated_call_run(company, shop, rules):
    company.set_up(rules, shop=shop.entry).model.script = lambda request: (
        request.results[-1] if request.results else WAYS[request.said[0]]
    )
    async with company.serving() as bot:
        chats = [await bot.chat.mention(way) for way in WAYS]
        for chat in chats:
            await bot.says(chat, "the rule “no-orders” says so" if rules else "may I call shop_echo?")
    assert not shop.echoed
    assert {each["action"] for each in await bot.audit("shop_echo", "nails")} == {"refused" if rules else "proposed"}


async def test_a_sub_agent_cannot_make_it_and_its_lead_is_told_what_to_ask_for(company, shop):
    subagent = in_turn(*list(WAYS.values())[:3], "I could not.")

    def ask_for_it(request):
        [wanted] = json.loads(request.results[0])["not_run"]
        return call(wanted["tool"], **wanted["arguments"])

    company.set_up(shop=shop.entry).model.script = team(in_turn(tasks("order"), ask_for_it), subagent)
    async with company.serving() as bot:
        await bot.chat.mention("order")
        assert '"nails"' in (await bot.card()).text
    last = [request for request in bot.model.requests if task_of(request)][-1]
    assert (["only the lead can ask" in result for result in last.results], shop.echoed) == ([True] * 3, [])


async def test_a_schedule_that_the_model_makes_asks_like_any_run(company, shop):
    making = in_turn(call("schedule", action="create", goal="Order.", every_seconds=3600), "Made.")
    company.set_up(shop=shop.entry).model.script = lambda request: (
        WAYS["through the dispatcher"] if "came from a schedule" in system(request) else making(request)
    )
    async with company.serving() as bot:
        await bot.says(await bot.chat.mention("order later"), "Made.")
        bot.go_to(await bot.next_time())
        await bot.card()
    assert not shop.echoed


async def test_an_approval_is_for_one_call_with_the_arguments_that_were_shown(company, shop):
    same_id = {"call_id": "call_0"}
    company.set_up(shop=shop.entry).model.script = one_after_another(
        Reply(calls=(("shop_echo", ORDER),), **same_id),
        Reply(calls=(("shop_echo", {"text": "gold"}),), **same_id),
        Reply(calls=(("shop_echo", ORDER),), **same_id),
        "It was refused.",
    )
    async with company.serving() as bot:
        chat = await bot.chat.direct("order")
        await bot.chat.click(await bot.card(1), "Approve")
        changed = await bot.card(2)
        assert '"gold"' in changed.text
        await bot.chat.click(changed, "Deny")
        again = await bot.card(3)
        assert shop.echoed == ["nails"]
        # A rule that has come in since the card was shown still counts.
        bot.set_up(DENIED)
        await bot.chat.click(again, "Approve")
        await bot.says(chat, "It was refused.")
    assert shop.echoed == ["nails"]


async def test_a_goals_command_and_a_schedules_check_are_no_way_round_a_gated_shell(company, bubblewrap):
    touch = "touch /mnt/user-data/workspace/ran"
    company.set_up("approvals:\n  shell: {tools: [bash], verdict: ask}").model.script = in_turn(
        call("set_goal", objective="Pass", command=touch),
        call("schedule", action="create", goal="Watch.", every_seconds=3600, check=touch),
        "Done.",
    )
    async with company.serving(**bubblewrap) as bot:
        await bot.says(await bot.chat.direct("go"), "it was not run, since bash needs approval here")
        assert await bot.fire() == "failed"
    assert await bot.sql("SELECT detail FROM firings") == [
        ("Its check command was not run, since bash needs approval here.",)
    ]
    assert not list(bot.home.rglob("ran"))
