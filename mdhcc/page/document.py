"""The page's frame: its index, and for each region the source beside what became of it."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from functools import cache
from importlib.resources import files
from xml.etree.ElementTree import Element

from mdhcc import __version__
from mdhcc.page.boxes import LEGEND
from mdhcc.page.curve import tuning
from mdhcc.page.listing import Listing
from mdhcc.page.markup import Fields, counted, printed, tag
from mdhcc.page.schedules import code
from mdhcc.records import Record

_POLICY = "default-src 'none'; style-src 'unsafe-inline'"


def page(regions: list[Fields], source: Callable[[str], bytes]) -> str:
    """`regions` are those of the JSON report, and `source` reads a file that one of them names."""
    read = cache(source)
    listings = [Listing(f"region{number}", each, read(each["file"])) for number, each in enumerate(regions, 1)]
    names = ", ".join(dict.fromkeys(region["file"] for region in regions))
    head = tag(
        "head",
        tag("meta", charset="utf-8"),
        tag("meta", http_equiv="Content-Security-Policy", content=_POLICY),
        tag("meta", name="viewport", content="width=device-width, initial-scale=1"),
        tag("title", f"mdhcc: {names or 'no regions'}"),
        tag("style", files(__package__).joinpath("style.css").read_text("ascii")),
    )
    body = tag(
        "body",
        tag("header", tag("h1", "mdhcc report"), tag("p", _tally(regions)), tag("p.note", LEGEND) if regions else None),
        tag("nav", tag("ol", map(_index_entry, regions, listings)), aria_label="Regions") if regions else None,
        tag("main", map(_section, regions, listings)),
        tag("footer.note", f"mdhcc {__version__}"),
    )
    return printed(tag("html", head, body, lang="en"))


def _tally(regions: Sequence[Fields]) -> str:
    refused = sum(bool(region["refused"]) for region in regions)
    optimised = f"{counted(len(regions) - refused, 'region')} optimised"
    return f"{optimised}, and {refused} compiled as written." if refused else f"{optimised}."


def _index_entry(region: Fields, listing: Listing) -> Element:
    steps = (step["command"] for step in region["restructuring"] if step["applied"])
    gist = region["refused"] or "; ".join([*steps, f"for {', '.join(region['machines'])}"])
    link = tag("a", _place(region), href=f"#{listing.anchor}")
    return tag("li", link, tag("span", _badges(region)), tag("span.note", gist))


def _place(region: Fields) -> str:
    return f"{region['file']}:{region['line']}"


def _badges(region: Fields) -> Iterator[Element]:
    yield tag("span.badge.refused", "as written") if region["refused"] else tag("span.badge.optimised", "optimised")
    for kind in dict.fromkeys(variant["kind"] for variant in region["variants"]):
        yield tag("span.badge.special", kind)
    if region["unmarked"]:
        yield tag("span.badge", "unmarked")


def _section(region: Fields, listing: Listing) -> Element:
    return tag(
        "section.region",
        tag("h2", tag("span", _place(region)), _badges(region)),
        tag("div.given", listing.lines(), _notes(region, listing)),
        tag("div.made", _outcome(region, listing)),
        id=listing.anchor,
    )


def _notes(region: Fields, listing: Listing) -> Iterator[Element]:
    if advice := region["advice"]:
        yield tag("h3", "Advice")
        yield tag("ul", (tag("li", listing.link(remark["line"]), ": ", remark["text"]) for remark in advice))
    if claims := region["assumes"]:
        yield tag("h3", "Checked at run time")
        yield tag("ul", (tag("li", claim) for claim in claims))
        yield tag("p.note", "If a check fails, the loops run as written.")
    if reason := region["unaudited"]:
        yield tag("h3", "Not audited")
        yield tag("p", reason)


def _outcome(region: Fields, listing: Listing) -> Iterator[Element]:
    """The variants come before the general code, as they do at run time."""
    if region["refused"]:
        yield tag("div.card.refused", tag("h3", "Compiled as written"), tag("p", region["refused"]))
        return
    for record in region["tuning"]:
        yield tuning(Record(**record))
    for variant in region["variants"]:
        heading = tag("h3", f"{variant['kind'].capitalize()} code")
        yield tag("div.card.special", heading, tag("p", "Runs ", tag("code", variant["when"])), code(variant, listing))
    yield tag("div.card", tag("h3", "In every other case" if region["variants"] else "Schedule"), code(region, listing))
