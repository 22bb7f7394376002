"""Commands that make and host the site: build, serve and fetch."""

import shlex
from contextlib import suppress
from pathlib import Path
from typing import Annotated

import typer

from ..scoring.errors import InputError

SITE = Path("_site")
USUAL_PORT = 8000


def build(
    more_packs: Annotated[
        list[Path] | None,
        typer.Argument(metavar="[DIR]...", help="Further folders, as in --pack A B."),
    ] = None,
    out: Annotated[Path, typer.Option(metavar="DIR", help="Where the site goes.")] = SITE,
    pack: Annotated[
        list[Path] | None,
        typer.Option(metavar="DIR", help="An outside pack or task folder to add. Repeatable."),
    ] = None,
    only: Annotated[
        bool, typer.Option("--only", help="Build a site of the packs alone, with none of ours.")
    ] = False,
    title: Annotated[str, typer.Option(metavar="T", help="The site's name.")] = "ObserverBench",
    repository: Annotated[
        str | None,
        typer.Option(
            metavar="URL",
            envvar="OBSERVERBENCH_REPOSITORY",
            help="The repository that takes submissions. Without it, pages link to none.",
        ),
    ] = None,
    base_url: Annotated[
        str | None,
        typer.Option(
            metavar="URL",
            envvar="OBSERVERBENCH_BASE_URL",
            help="Where the site will be hosted, for link previews and the 404 page.",
        ),
    ] = None,
) -> None:
    """Build the static site."""
    from ..builder.build import build_site

    packs = [*(pack or []), *(more_packs or [])]
    if not pack and (only or more_packs):
        raise InputError("Name the task folders with --pack DIR, and the site's with --out DIR.")
    build_site(
        out,
        packs,
        _web_address(repository, "--repository"),
        _web_address(base_url, "--base-url"),
        only=only,
        title=title,
    )
    typer.echo(f"Built the site in {out}. To see it: observerbench serve {shlex.quote(str(out))}")


def serve(
    folder: Annotated[Path, typer.Argument(metavar="[DIR]", help="A built site.")] = SITE,
    port: Annotated[
        int | None,
        typer.Option(
            min=0, max=65535, help=f"By default {USUAL_PORT}, or a free one if it is taken."
        ),
    ] = None,
    prefix: Annotated[str, typer.Option(metavar="PATH", help="Serve under a sub-path.")] = "/",
) -> None:
    """Serve a built site on this machine only."""
    from ..builder.serve import make_server

    try:
        server = make_server(folder, USUAL_PORT if port is None else port, prefix)
    except InputError:
        if port is not None:
            raise
        server = make_server(folder, 0, prefix)
    with server, suppress(KeyboardInterrupt):
        typer.echo(f"Serving {folder} at {server.url} (Ctrl+C stops it)")
        server.serve_forever()


def fetch(
    name: Annotated[str, typer.Argument(help="A published pack: qwen-copy-v2.")],
    source: Annotated[
        str | None,
        typer.Option(
            "--from", metavar="URL|DIR", help="A mirror or a folder that holds the same files."
        ),
    ] = None,
) -> None:
    """Download a published pack into your cache, where builds and commands find it."""
    from ..builder.fetch import fetch_pack, published_pack

    pack = published_pack(name)
    if pack.fetched:
        typer.echo(f"{pack.name} is already in {pack.folder}, and its hashes match.")
    else:
        folder = fetch_pack(pack, pack.address if source is None else source)
        typer.echo(f"Fetched {pack.name} into {folder}, and its hashes match.")
    typer.echo(f"It is from {pack.credit}.")


def _web_address(address: str | None, option: str) -> str | None:
    from urllib.parse import urlsplit

    from ..scoring.errors import quote

    if not address:
        return None
    if "@" in address:
        raise InputError(f"{option} must not hold a user name or password: pages would show it.")
    with suppress(ValueError):
        parts = urlsplit(address)
        if parts.scheme in ("https", "http") and parts.hostname:
            return address
    raise InputError(f"{option} is {quote(address)}; it must be an address that starts https://.")
