"""Switching a skill as the command does, given only a data folder."""

from bots.rewriting import rewriting
from bots.settings import variables
from bots.sources import Sources


def set_skill_enabled(home, name, enabled):
    with rewriting(Sources({"HARTLINE_HOME": str(home)}, home, variables())) as draft:
        draft.switch_skill(name, enabled=enabled)
