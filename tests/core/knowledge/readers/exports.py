"""Small exports, in the shapes that each service writes."""

NOON = 1709985600
"""2024-03-09 12:00 UTC."""
DAY = 86400


def node(parent, role, *parts, kind="text", minutes=0, **more):
    content = {"content_type": kind, "parts": list(parts)}
    message = {"author": {"role": role}, "create_time": NOON + 60 * minutes, "content": content, **more}
    return {"parent": parent, "message": message}


CONVERSATION = {
    "title": "Choosing a queue",
    "create_time": NOON + 0.5,
    "conversation_id": "c-1",
    "mapping": {
        "root": {"parent": None, "message": None, "children": ["system"]},
        "system": node("root", "system", "UNSEEN prompt"),
        "hidden": node("system", "user", "UNSEEN profile", metadata={"is_visually_hidden_from_conversation": True}),
        "ask": node("hidden", "user", {"asset_pointer": "file-1"}, "Which queue for Zürich?", kind="multimodal_text"),
        "call": node("ask", "assistant", "UNSEEN search", recipient="web"),
        "result": node("call", "tool", "UNSEEN result"),
        "thought": node("result", "assistant", "UNSEEN reasoning", kind="thoughts"),
        "answer": node(
            "thought",
            "assistant",
            'Use \ue200entity\ue202["software","Redis","store"]\ue201.\ue200cite\ue202turn0search1\ue201',
            minutes=1,
            metadata={"content_references": [{"items": [{"url": "https://example.com/queues"}]}]},
        ),
        "other": node("ask", "assistant", "Another branch", minutes=2),
    },
    "current_node": "answer",
}
CHATGPT = {"conversations.json": [CONVERSATION], "user.json": {"email": "UNSEEN"}, "chat.html": "<p>UNSEEN</p>"}


def said(user, seconds, text, **more):
    return {"type": "message", "user": user, "ts": f"{NOON + seconds}.000100", "text": text, **more}


THREAD = f"{NOON + 60}.000100"
SLACK = {
    "users.json": [{"id": "U1", "name": "ana", "profile": {"real_name": "Ana"}}, {"id": "U2", "name": "ben"}],
    "channels.json": [{"id": "C1", "name": "général"}],
    "groups.json": [{"id": "G1", "name": "board"}],
    "dms.json": [{"id": "D1", "members": ["U1", "U2"]}],
    "mpims.json": [{"id": "G2", "name": "mpdm-ana--ben-1", "members": ["U1", "U2"]}],
    "général/2024-03-09.json": [
        said("U2", 0, "<@U2> has joined the channel", subtype="channel_join"),
        said("U1", 60, "<!here> is a &lt; b &amp;&amp; c? Ask <@U2> in <#C1>", thread_ts=THREAD),
        said("U2", 120, "Lunch: <https://example.com/menu?a=1&amp;b=2|the menu>", files=[{"name": "menu.pdf"}]),
    ],
    "général/2024-03-10.json": [
        said("U2", DAY, "Yes, it is", thread_ts=THREAD),
        said(None, DAY + 60, "", username="CI", attachments=[{"title": "Build 7", "text": "failed"}]),
    ],
    "board/2024-03-09.json": [said("U1", 0, "PRIVATE plan")],
    "D1/2024-03-09.json": [said("U1", 0, "PRIVATE note")],
    "mpdm-ana--ben-1/2024-03-09.json": [said("U1", 0, "PRIVATE group")],
    "unknown/2024-03-09.json": [said("U1", 0, "PRIVATE perhaps")],
}


def sent(number, author, text, **more):
    times = {"date": "2024-03-09T13:00:00", "date_unixtime": str(NOON + 60 * number)}
    return {"id": number, "type": "message", **times, "from": author, "text": text, **more}


GROUP = {
    "name": "Ops",
    "type": "private_supergroup",
    "id": 7,
    "messages": [
        {"id": 1, "type": "service", "date": "2024-03-09T13:00:00", "action": "invite_members", "text": ""},
        sent(
            2,
            "Ana",
            [
                "Café: see ",
                {"type": "text_link", "text": "the plan", "href": "https://example.com/plan"},
                " ",
                {"type": "hashtag", "text": "#launch"},
            ],
        ),
        sent(3, "Ben", "Agreed", reply_to_message_id=2),
        sent(4, "Ben", "Prices rise", forwarded_from="News"),
        sent(5, "Ana", "", photo="photos/1.jpg"),
    ],
}
ACCOUNT = {
    "about": "Here is the data you requested. Remember: Telegram is ad free.",
    "personal_information": {"phone_number": "UNSEEN"},
    "chats": {
        "about": "This page lists all chats from this export.",
        "list": [
            {"type": "saved_messages", "id": 1, "messages": [sent(1, "Ana", "PRIVATE note")]},
            {"messages": [sent(1, "Ben", "PRIVATE talk")], "name": "Ben", "type": "personal_chat"},
            {"type": "private_group", "name": "Family", "messages": [sent(1, "Ben", "PRIVATE plans")]},
            GROUP | {"type": "public_supergroup"},
        ],
    },
}

POST = "https://www.reddit.com/r/devops/comments/p1/backups/"
REDDIT = {
    "posts.csv": "id,permalink,date,ip,subreddit,gildings,title,url,body\n"
    f"p1,{POST},2024-03-09 12:00:00 UTC,192.0.2.1,devops,0,Backups,{POST},"
    '"Nightly, to the café.\n\nSay ""restore""."\n',
    "comments.csv": "id,permalink,date,ip,subreddit,gildings,link,parent,body,media\n"
    f"c1,{POST}c1/,2024-03-10 08:00:00 UTC,,devops,0,{POST},,It worked,\n",
    "comments_1.csv": "id,permalink,date,ip,subreddit,gildings,link,parent,body,media\n"
    "c2,/r/python/comments/p2/typing_tips/c2/,2024-04-01 08:00:00 UTC,,python,0,,,Use mypy in Zürich,\n"
    "c3,/r/python/comments/p2/typing_tips/c3/,2024-04-02 08:00:00 UTC,,python,0,,,[deleted],\n",
    "messages.csv": "id,permalink,thread_id,date,ip,from,to,subject,body\n"
    "m1,/message/messages/m1,,2024-03-09 12:00:00 UTC,,ben,ana,Hello,PRIVATE message\n",
    "chat_history.csv": "message_id,created_at,updated_at,username,message,channel_url,channel_name\n"
    "x1,2024-03-09 12:00:00 UTC,,ben,PRIVATE chat,room1,\n",
    "statistics.csv": "statistic,value\naccount name,ana\nemail address,UNSEEN\n",
    "ip_logs.csv": "date,ip\n2024-03-09,UNSEEN\n",
}


def listing(*things):
    return {"kind": "Listing", "data": {"children": [{"kind": kind, "data": data} for kind, data in things]}}


def comment(key, parent, author, body, replies=""):
    place = {"id": key, "parent_id": parent, "link_id": "t3_p1", "created_utc": NOON}
    return "t1", {**place, "author": author, "body": body, "replies": replies}


LISTING = [
    listing(("t3", {"id": "p1", "title": "Q&amp;A", "author": "ana", "subreddit": "devops", "created_utc": NOON})),
    listing(comment("c1", "t3_p1", "ben", "Why?", listing(comment("c2", "t1_c1", "ana", "Cost"))), ("more", {})),
]
