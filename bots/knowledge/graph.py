"""`hartline knowledge graph`. Each command imports what it needs when it runs, so that `--help` is quick."""

from pathlib import Path
from typing import Annotated

import typer

from bots.options import Json

app = typer.Typer(rich_markup_mode=None, no_args_is_help=True, help="Query, extend and export the graph.")

Name = Annotated[str, typer.Argument(help="A person, a thing, a tag, or a document's title, file name or URL.")]
Scope = Annotated[
    list[str] | None, typer.Option("--scope", help="Only this scope, such as team. Repeat for more. By default, all.")
]


@app.command()
def neighbours(
    name: Name,
    depth: Annotated[int, typer.Option(min=1, max=3, help="How many steps to go.")] = 1,
    limit: Annotated[int, typer.Option(min=1, max=2000, help="The most relations to show.")] = 50,
    scope: Scope = None,
    as_json: Json = False,
) -> None:
    """Show an entity's relations, each with its source."""
    from bots.knowledge import graph_queries

    graph_queries.neighbours(name, scope, depth=depth, limit=limit, as_json=as_json)


@app.command()
def path(
    one: Name,
    other: Name,
    hops: Annotated[int, typer.Option(min=1, max=6, help="The most relations in a path.")] = 4,
    limit: Annotated[int, typer.Option(min=1, max=100, help="The most paths to show.")] = 5,
    scope: Scope = None,
    as_json: Json = False,
) -> None:
    """Show the shortest paths between two entities."""
    from bots.knowledge import graph_queries

    graph_queries.path(one, other, scope, hops=hops, limit=limit, as_json=as_json)


@app.command()
def extract(
    origins: Annotated[list[str] | None, typer.Argument(help="Files, folders or URLs. By default, all.")] = None,
    model: Annotated[str | None, typer.Option(help="By default the summary model, or else the default one.")] = None,
    estimate: Annotated[bool, typer.Option("--estimate", help="Only say what it would cost.")] = False,
    yes: Annotated[bool, typer.Option("--yes", help="Spend without asking.")] = False,
    scope: Scope = None,
    as_json: Json = False,
) -> None:
    """Have a model find the relations in passages that it has not read. The cost is estimated first."""
    from bots.knowledge import graph_extraction

    order = graph_extraction.Order(origins or [], scope, model, only_estimate=estimate, yes=yes, as_json=as_json)
    graph_extraction.extract(order)


@app.command()
def export(
    file: Annotated[Path, typer.Argument(dir_okay=False, help="The GraphML file to write.")],
    scope: Scope = None,
    as_json: Json = False,
) -> None:
    """Write the graph as GraphML."""
    from bots.knowledge import graph_queries

    graph_queries.export(file, scope, as_json=as_json)
