"""How a region's code runs: its restructuring, the versions of each nest on each machine, and the clause for it all."""

from __future__ import annotations

from collections.abc import Iterator
from xml.etree.ElementTree import Element

from mdhcc.page.boxes import drawing
from mdhcc.page.listing import Listing
from mdhcc.page.markup import Fields, counted, tag
from mdhcc.page.tiling import Tiling


def code(variant: Fields, listing: Listing) -> Iterator[Element]:
    """Of a variant, or of a region's general code. Only the best machine is open."""
    for step in variant["restructuring"]:
        yield _step(step, listing)
    for number, (name, nests) in enumerate(variant["machines"].items()):
        summary = tag("summary", tag("b", f"On {name}"), " ", tag("span.note", counted(len(nests), "nest")))
        content = [_nest(nest, listing) for nest in nests] or [tag("p.note", "No loop has a schedule of its own.")]
        yield tag("details.machine", summary, content, open=number == 0)
    yield tag("h4", "The whole schedule ", tag("span.note", "click to select it, and paste it after the directive"))
    yield tag("pre.clause", f"schedule({variant['schedule']})", tabindex=0)


def _step(step: Fields, listing: Listing) -> Element:
    verdict = None if step["applied"] else tag("span.badge", "not applied")
    return tag(
        "div.step",
        tag("h4", tag("code", step["command"]), " ", tag("span.note", listing.link(step["line"])), verdict),
        tag("p", step["why"]),
        tag("ul.note", (tag("li", detail) for detail in step["details"])) if step["details"] else None,
    )


def _nest(nest: Fields, listing: Listing) -> Element:
    loops, versions = ", ".join(nest["loops"]) or "in order", nest["versions"]
    rule = f"{len(versions)} versions; the first whose condition holds is the one that runs."
    return tag(
        "div.nest",
        tag(
            "h4",
            f"{'Loop' if len(nest['loops']) == 1 else 'Loops'} {loops} ",
            tag("span.note", listing.link(nest["line"])),
        ),
        tag("p.formula", tag("code", tag("b", nest["md_hom"]), " \N{RING OPERATOR} ", nest["view"])),
        tag("p.note", rule) if len(versions) > 1 else None,
        (_version(version, listing, is_open=version is versions[-1]) for version in versions),
    )


def _version(version: Fields, listing: Listing, is_open: bool) -> Element:
    condition = None if version["when"] == "always" else tag("code.when", version["when"])
    return tag(
        "details.version",
        tag("summary", condition, tag("code.commands", version["schedule"] or "one work-item")),
        _tiles(Tiling.of(version)) if version["shape"] else None,
        tag("ul.why", (tag("li", reason) for reason in version["why"].split("; "))),
        (_nest(inner, listing) for inner in version["inside"]),
        open=is_open,
    )


def _tiles(tiling: Tiling) -> Iterator[Element]:
    if len(tiling.boxes) > 1:
        yield drawing(tiling)
    if loops := [tag(f"li.{kind}", text) for kind, text in tiling.order()]:
        yield tag("div.order", tag("span.note", "Loop order"), tag("ol", loops))
