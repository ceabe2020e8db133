"""The fields of Slack's JSON that the adapter reads."""

import structlog
from pydantic import AliasChoices, AliasPath, BaseModel, ConfigDict, Field, OnErrorOmit, SecretStr, ValidationError

log = structlog.get_logger()

# Every other subtype is Slack's own voice (joins, topics) or a change to an earlier message.
WRITTEN = {None, "file_share", "thread_broadcast", "me_message", "bot_message"}


class Identity(BaseModel):
    """The bot, as auth.test describes it."""

    team_id: str
    team: str = ""
    url: str = "https://slack.com/"
    """The workspace's own address, with which its permalinks start."""
    user_id: str
    user: str = ""
    bot_id: str | None = None
    enterprise_id: str | None = None
    """The Enterprise Grid organisation that the workspace is part of."""


class SharedFile(BaseModel):
    """In a channel shared with another organisation, an event gives only the id."""

    id: str
    name: str | None = None
    size: int | None = None
    subtype: str | None = None
    url_private: str | None = None
    url_private_download: str | None = None


class Element(BaseModel):
    """A block, or any node inside one."""

    type: str = ""
    text: "str | Element | None" = None
    title: "str | Element | None" = None
    alt_text: str | None = None
    url: str | None = None
    name: str | None = None
    unicode: str | None = Field(None, pattern=r"^[0-9a-f]{1,5}(-[0-9a-f]{1,5})*$")
    user_id: str | None = None
    channel_id: str | None = None
    usergroup_id: str | None = None
    range: str | None = None
    accessory: "Element | None" = None
    elements: list[OnErrorOmit["Element"]] = []
    fields: list[OnErrorOmit["Element"]] = []
    rows: list[list["Element | None"]] = []


class Entry(BaseModel):
    """One of an attachment's fields."""

    title: str | None = None
    value: str | int | float | None = None


class Attached(BaseModel):
    """What Slack calls an attachment: an app's box of text, a link's preview, or another message."""

    is_share: bool = False
    is_msg_unfurl: bool = False
    from_url: str | None = None
    author_id: str | None = None
    author_name: str | None = None
    pretext: str | None = None
    title: str | None = None
    title_link: str | None = None
    text: str | None = None
    footer: str | None = None
    fallback: str | None = None
    fields: list[OnErrorOmit[Entry]] | None = None
    blocks: list[OnErrorOmit[Element]] | None = None
    files: list[OnErrorOmit[SharedFile]] | None = None

    @property
    def is_message(self) -> bool:
        return self.is_share or self.is_msg_unfurl


class Profile(BaseModel):
    display_name: str | None = None
    real_name: str | None = None


class GridMember(BaseModel):
    """A user's place in an Enterprise Grid organisation."""

    enterprise_id: str | None = None
    teams: list[str] = []


class Named(BaseModel):
    """A user, a bot, a channel or a group."""

    name: str | None = None
    team_id: str | None = None
    enterprise_user: GridMember | None = None
    is_stranger: bool = False
    is_restricted: bool = False
    """They are a guest of the workspace, in one channel or in several."""
    profile: Profile = Profile()

    @property
    def workspace(self) -> str | None:
        """For a member of a Grid organisation, Slack may name the organisation instead, or leave team_id out."""
        grid = self.enterprise_user or GridMember()
        return self.team_id or next(iter(grid.teams), grid.enterprise_id)

    @property
    def shown_name(self) -> str | None:
        return self.profile.display_name or self.profile.real_name or self.name


class Post(BaseModel):
    """A message, from an event or from history."""

    ts: str = Field(pattern=r"^[0-9]{1,12}(\.[0-9]+)?$")
    subtype: str | None = None
    thread_ts: str | None = None
    text: str | None = None
    blocks: list[OnErrorOmit[Element]] | None = None
    files: list[OnErrorOmit[SharedFile]] | None = None
    attachments: list[OnErrorOmit[Attached]] | None = None
    user: str | None = None
    bot_id: str | None = None
    bot_profile: Named | None = None
    username: str | None = None
    team: str | None = None
    user_team: str | None = None
    reply_count: int = 0
    reply_users: list[str] = []
    latest_reply: str | None = None
    metadata: dict[str, object] | None = None

    @property
    def time(self) -> float:
        return float(self.ts)

    @property
    def author(self) -> str:
        return self.user or self.bot_id or ""

    @property
    def root(self) -> str:
        return self.thread_ts or self.ts

    @property
    def is_reply(self) -> bool:
        return self.root != self.ts

    def is_by(self, bot: Identity) -> bool:
        return self.user == bot.user_id or (self.bot_id is not None and self.bot_id == bot.bot_id)


def read_post(payload: object) -> Post | None:
    """None for a shape that is new to us. Reading it again would fail again, and hold up all that follows it."""
    try:
        return Post.model_validate(payload)
    except ValidationError as error:
        log.warning("Skipped a Slack message that cannot be read", fields=[each["loc"] for each in error.errors()])
        return None


class Channel(BaseModel):
    id: str
    name: str | None = None
    is_ext_shared: bool | None = None
    """People of other organisations may write here. None if Slack does not say, as of most DMs."""

    @property
    def is_direct(self) -> bool:
        return self.id.startswith("D")


class Command(BaseModel):
    """A slash command."""

    model_config = ConfigDict(hide_input_in_errors=True)

    team_id: str
    channel_id: str
    user_id: str
    user_name: str = ""
    text: str = ""
    trigger_id: str
    response_url: SecretStr


class Clicker(BaseModel):
    id: str
    username: str = ""
    team_id: str | None = None


class Pressed(BaseModel):
    value: str
    action_ts: str = ""


class BlockActions(BaseModel):
    """A click on a button."""

    model_config = ConfigDict(hide_input_in_errors=True)

    user: Clicker
    channel_id: str = Field(
        validation_alias=AliasChoices(AliasPath("container", "channel_id"), AliasPath("channel", "id"))
    )
    thread_ts: str | None = Field(
        None, validation_alias=AliasChoices(AliasPath("container", "thread_ts"), AliasPath("message", "thread_ts"))
    )
    actions: list[Pressed] = Field(min_length=1)
