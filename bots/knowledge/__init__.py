"""`hartline knowledge`. Each command imports what it needs when it runs, so that `--help` is quick."""

from enum import StrEnum
from typing import Annotated

import typer

from bots.knowledge import graph
from bots.options import SCOPES, Json

app = typer.Typer(rich_markup_mode=None)
app.add_typer(graph.app, name="graph")

Scopes = Annotated[list[str] | None, typer.Option("--scope", help=f"Only this one: {SCOPES}. Repeat for more.")]


class Way(StrEnum):
    HYBRID = "hybrid"
    TEXT = "text"
    VECTORS = "vectors"


@app.callback(invoke_without_command=True)
def knowledge(context: typer.Context) -> None:
    """Add documents to the knowledge bank, and search it."""
    if context.invoked_subcommand is None:
        stats()


@app.command()
def add(
    sources: Annotated[list[str], typer.Argument(help="Files, folders and URLs.")],
    scope: Annotated[str, typer.Option(help=f"Who may find them: {SCOPES}. By default, team.")] = "",
    tag: Annotated[list[str] | None, typer.Option(help="For each of their passages. Repeat for more.")] = None,
    private: Annotated[
        bool, typer.Option("--include-private", help="Also an export's private channels and direct messages.")
    ] = False,
    prune: Annotated[bool, typer.Option("--prune", help="Remove what has gone from these folders.")] = False,
    as_json: Json = False,
) -> None:
    """Add what is new or has changed. After an interruption, run it again to go on."""
    from bots.knowledge import ingest

    raise typer.Exit(ingest.add(ingest.Order(sources, scope, tag or [], private, prune), as_json=as_json))


@app.command()
def search(
    query: Annotated[list[str], typer.Argument(help="A question, or some words.")],
    scope: Scopes = None,
    tag: Annotated[list[str] | None, typer.Option(help="Only passages with this. Repeat for more.")] = None,
    author: Annotated[str, typer.Option(help="Part of an author's name.")] = "",
    since: Annotated[str, typer.Option(help="A date, such as 2031-03-09 or 2031-03.")] = "",
    until: Annotated[str, typer.Option(help="The last date.")] = "",
    document: Annotated[str, typer.Option(help="Part of a path, URL or title.")] = "",
    format: Annotated[str, typer.Option(help="As `list` shows it, such as pdf or slack.")] = "",
    way: Annotated[Way, typer.Option(help="By words, by meaning, or both.")] = Way.HYBRID,
    graph: Annotated[bool, typer.Option(help="Add the passages that the graph leads to.")] = True,
    limit: Annotated[int, typer.Option("--limit", "-n", min=1, max=100, help="How many passages.")] = 5,
    as_json: Json = False,
) -> None:
    """Find passages, as the agent does."""
    from bots.knowledge import findings, searching

    filters = findings.filters(tag or [], author=author, since=since, until=until, origin=document, format=format)
    searching.search(" ".join(query), scope, filters, limit, way=way.value, graph=graph, as_json=as_json)


@app.command("list")
def list_(
    words: Annotated[str, typer.Argument(help="Part of a path, URL or title.")] = "",
    scope: Scopes = None,
    as_json: Json = False,
) -> None:
    """List the documents."""
    from bots.knowledge import catalogue

    catalogue.show(words, scope, as_json=as_json)


@app.command()
def remove(
    sources: Annotated[list[str], typer.Argument(help="Documents' numbers, files, folders or URLs.")],
    scope: Scopes = None,
) -> None:
    """Remove documents, with their passages, vectors and relations."""
    from bots.knowledge import catalogue

    catalogue.remove(sources, scope)


@app.command()
def stats(as_json: Json = False) -> None:
    """Show what the bank holds, and how it is searched."""
    from bots.knowledge import catalogue

    catalogue.statistics(as_json=as_json)


@app.command()
def reindex(
    vectors: Annotated[bool, typer.Option("--vectors", help="Embed every passage again too.")] = False,
) -> None:
    """Make the indexes afresh from the database, and embed what lacks a vector."""
    from bots.knowledge import ingest

    raise typer.Exit(ingest.reindex(vectors=vectors))
