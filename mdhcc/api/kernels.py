"""What every kernel can do besides running: show its report, take a schedule, be tuned, and be exported."""

from __future__ import annotations

import html
import json
import math
import os
import re
import tempfile
from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any, Literal, get_args

from mdhcc.api.recipes import Recipe

Format = Literal["text", "json", "html"]
_CAPTURE_SECONDS = 600


class Kernel(ABC):
    """The base of `Unit`, `Function`, `Computation` and `Contraction`."""

    @abstractmethod
    def _recipe_for(self, arguments: tuple[Any, ...], named: dict[str, Any]) -> Recipe: ...

    def _shows(self, file: str, line: int) -> bool:
        """Whether the region at that place is its own."""
        return True

    def report(self, *arguments: Any, format: Format = "text", **named: Any) -> str:
        """What `--mdh-report` says: the nests that were found, how they run, and why.

        A `Computation` or a `Contraction` is built for its arguments. With none given, those of its last call count.
        """
        if format not in get_args(Format):
            raise ValueError(f"'format' must be one of {', '.join(get_args(Format))}, not {format!r}")
        recipe = self._recipe_for(arguments, named)
        with recipe.job() as (job, request):
            text = recipe.checked(job, replace(request, report=format)).translation.report
            if format == "text":
                parts = re.finditer(r"^(.*?):(\d+): .*\n(?: .*\n)*", text, re.MULTILINE)
                return "".join(part[0] for part in parts if self._shows(part[1], int(part[2])))
            regions = [each for each in json.loads(text)["regions"] if self._shows(each["file"], each["line"])]
            if format == "json":
                return json.dumps({"regions": regions}, indent=2)
            from mdhcc.page import page

            return page(regions, lambda file: recipe.listing(job, file))

    def _repr_html_(self) -> str:
        """In a frame, which keeps the page's styles from the notebook's."""
        document = html.escape(self.report(format="html"))
        return f'<iframe sandbox srcdoc="{document}" style="width: 100%; height: 40em; border: 0"></iframe>'


def tune(recipe: Recipe, run: Callable[[], object], seconds: float) -> None:
    """On the inputs that regions get in `run`, which loads the recipe anew. It runs in a child, and changes nothing."""
    from mdhcc.tuning.children import run_apart

    if not isinstance(seconds, int | float) or not 0 < seconds < math.inf:
        raise ValueError(f"'seconds' must be a positive number, not {seconds!r}")

    def capture() -> None:
        os.environ["MDH_CAPTURE"] = folder
        run()

    with tempfile.TemporaryDirectory(prefix="mdhcc-") as folder:
        if problem := run_apart([capture], _CAPTURE_SECONDS)[0]:
            kind, _, message = problem.partition(": ")
            raise {"TypeError": TypeError, "ValueError": ValueError}.get(kind, RuntimeError)(message or problem)
        recipe.tune(seconds, Path(folder))


def bound(title: str, names: Sequence[str], arguments: Sequence[Any], named: Mapping[str, Any]) -> tuple[Any, ...]:
    """The arguments in order. `inspect.Signature` would not take C's names that are Python's keywords."""
    rest = names[len(arguments) :]
    if len(arguments) > len(names):
        raise TypeError(f"{title}() takes {len(names)} arguments ({', '.join(names)}), not {len(arguments)}")
    for name in (name for name in named if name not in rest):
        raise TypeError(f"{title}() got {name!r} twice" if name in names else f"{title}() has no argument {name!r}")
    for name in (name for name in rest if name not in named):
        raise TypeError(f"{title}() lacks the argument {name!r}")
    return *arguments, *(named[name] for name in rest)
