"""What the user's own OpenMP pragmas mean for a region. The parser sees only those that are awake."""

from __future__ import annotations

import re
from collections.abc import Iterator
from dataclasses import dataclass

from pycparser import c_ast

from mdhcc.frontend.semantics.function_scope import Site
from mdhcc.frontend.semantics.symbols import Symbol
from mdhcc.frontend.syntax.directives import is_directive
from mdhcc.frontend.syntax.phrases import Phrase
from mdhcc.frontend.syntax.tokens import Token
from mdhcc.frontend.syntax.trees import LOOPS, Annotated, Node, descendants
from mdhcc.polyhedral.model.diagnostics import UnmodelledError

_CONSTRUCTS = """parallel for simd loop taskloop distribute teams target tile unroll master masked sections section
    single task critical atomic barrier ordered flush taskwait taskgroup taskyield scan scope cancel"""
_LOOP_WORDS = frozenset(["for", "simd", "loop", "taskloop", "distribute", "tile", "unroll"])
_SUPERSEDED = (("parallel", "for"), ("parallel", "for", "simd"), ("simd",))
_SERIAL_CLAUSES = """shared private firstprivate lastprivate reduction linear default schedule collapse num_threads
    proc_bind if safelen simdlen aligned nontemporal order"""
"""With these, running the loop in order is one of the ways in which OpenMP may run it."""
_SIDE_EFFECT = re.compile(r"\b(?!omp_get_|sizeof\b)\w+ \(|\+\+|--|(?<![=!<>])=(?!=)")
_PRIVATISING = ("private", "firstprivate", "lastprivate", "reduction", "linear")


@dataclass(frozen=True)
class LoopConstruct:
    private: tuple[str, ...]
    first_private: tuple[str, ...]
    truths: tuple[str, ...]
    """Reduced by `&&` or `||`, which leaves 0 or 1."""


@dataclass(frozen=True)
class _Pragma:
    token: Token
    words: tuple[str, ...]
    clauses: tuple[tuple[str, tuple[str, ...]], ...]

    def names(self, *clauses: str) -> list[str]:
        return [name for clause, names in self.clauses if clause in clauses for name in names]

    @property
    def depth(self) -> int | None:
        """How many loops it is tied to. None where that is not a plain number."""
        counts = self.names("collapse", "ordered")
        if "tile" in self.words or not all(count.isdecimal() for count in counts):
            return None
        return max(map(int, counts), default=1)

    def refusal(self, why: str, hint: str = "") -> UnmodelledError:
        return UnmodelledError(self.token.location, f"'#pragma {' '.join(['omp', *self.words])}' {why}", hint)


def _read(token: Token) -> _Pragma | None:
    rest = Phrase(token.source.pragma_tokens(token), token)
    if rest.tokens[0].value == "acc":
        raise UnmodelledError(token.location, "mdhcc does not model '#pragma acc'")
    if rest.tokens[0].value != "omp":
        return None
    words: list[str] = []
    clauses: list[tuple[str, tuple[str, ...]]] = []
    rest = rest.after(1)
    while rest.tokens:
        word = rest.anchor.value
        arguments, rest = rest.after(1).group()
        if arguments is None and not clauses and (word in _CONSTRUCTS.split() or not words):
            words.append(word)
        elif word != ",":
            clauses.append(
                (word, tuple(part.value for part in arguments.tokens if part.value != ",") if arguments else ())
            )
    return _Pragma(token, tuple(words), tuple(clauses))


def superseded(node: Annotated, is_region: bool) -> LoopConstruct | None:
    """The loop construct on a statement in a region. Any other construct is refused."""
    enclosing = _before_directive(node) if is_region else []
    pragmas = [pragma for token in node.pragmas if token not in enclosing and (pragma := _read(token))]
    for pragma in pragmas:
        if pragma.words[:1] == ("for",):
            raise pragma.refusal("shares this loop among an enclosing team", "mark a nest inside the loop instead")
        if pragma.words not in _SUPERSEDED or len(pragmas) > 1 or not isinstance(node.statement, c_ast.For):
            raise pragma.refusal("is not modelled in a region", "mdhcc supersedes 'omp parallel for' and 'omp simd'")
        for clause, names in pragma.clauses:
            is_odd = clause == "default" and names not in (("none",), ("shared",))
            if clause not in _SERIAL_CLAUSES.split() or is_odd or "inscan" in names:
                raise pragma.refusal(f"has the clause '{clause}', which mdhcc does not model")
            if clause in ("num_threads", "if", "schedule") and _SIDE_EFFECT.search(" ".join(names)):
                raise pragma.refusal(f"may have a side effect in its clause '{clause}'")
            if clause == "reduction" and names[0] in "+-*^" and (name := _misused(names, node.statement)):
                raise pragma.refusal(f"gives each thread its own '{name}', but the loop does more than update it")
        return _sharing(pragma, node)
    return None


def _misused(clause: tuple[str, ...], loop: Node) -> str | None:
    """One of a reduction's variables that the loop reads or overwrites, so that its start at the identity shows."""
    updated = {each for node in descendants(loop) for each in _updated_by(node)}
    names = (each.name for each in descendants(loop) if isinstance(each, c_ast.ID) and each not in updated)
    return next((name for name in names if name in _listed(clause)), None)


def _listed(reduction: tuple[str, ...]) -> list[str]:
    """Its variables, without their sections."""
    return re.sub(r"\[.*?\]", "", " ".join(reduction).partition(":")[2]).split()


def _updated_by(node: Node) -> list[Node]:
    """The uses of its own variable in an update such as `x += e`, `x[i]++` or `x = e + x`."""
    is_step = isinstance(node, c_ast.UnaryOp) and node.op.lstrip("p") in ("++", "--")
    if not (is_step or isinstance(node, c_ast.Assignment)):
        return []
    root = node.expr if is_step else node.lvalue
    while isinstance(root, c_ast.ArrayRef):
        root = root.name
    uses = [each for each in descendants(node) if isinstance(each, c_ast.ID) and each.name == getattr(root, "name", "")]
    return uses if node.op != "=" or len(uses) > 1 else []


def _sharing(pragma: _Pragma, node: Annotated) -> LoopConstruct:
    if pragma.depth is None:
        raise pragma.refusal("has a 'collapse' that is not a plain number")
    loops = [loop for loop in descendants(node.statement) if isinstance(loop, c_ast.For)][: pragma.depth]
    assigned = [loop.init.lvalue for loop in loops if isinstance(loop.init, c_ast.Assignment)]
    counters = [name.name for name in assigned if isinstance(name, c_ast.ID) and "simd" not in pragma.words]
    last = pragma.names("lastprivate", "linear")
    private = dict.fromkeys(name for name in pragma.names("private") + counters if name not in last)
    first_private = tuple(name for name in pragma.names("firstprivate") if name not in last)
    logical = (names for clause, names in pragma.clauses if clause == "reduction" and names[0] in ("&&", "||"))
    return LoopConstruct(tuple(private), first_private, tuple(name for names in logical for name in _listed(names)))


def _before_directive(node: Annotated) -> list[Token]:
    """The pragmas on a region's statement that enclose the region, rather than belong to its loop."""
    found = []
    for token in node.pragmas:
        if is_directive(token) or ((pragma := _read(token)) and _LOOP_WORDS.intersection(pragma.words)):
            break
        found.append(token)
    return found


def _enclosing(site: Site) -> Iterator[tuple[_Pragma, tuple[Node, ...]]]:
    """The constructs around a region, each with the nodes between the two."""
    for position, node in enumerate((*site.ancestors, site.node)):
        if isinstance(node, Annotated):
            tokens = _before_directive(node) if node is site.node else node.pragmas
            yield from ((pragma, site.ancestors[position + 1 :]) for pragma in filter(None, map(_read, tokens)))


def check_surroundings(site: Site) -> None:
    """Refuse a region where a call of generated code cannot stand."""
    for pragma, between in _enclosing(site):
        if "target" in pragma.words and "data" not in dict(pragma.clauses):
            raise pragma.refusal("runs the region on a device")
        loops = sum(isinstance(node, LOOPS) for node in between)
        if _LOOP_WORDS.intersection(pragma.words) and (pragma.depth is None or loops < pragma.depth):
            raise pragma.refusal("is tied to the marked loop too", "put the directive above this line")


def is_shared_with_team(symbol: Symbol, site: Site) -> bool:
    """Whether other threads may use an automatic variable while the region runs."""
    pragmas = [pragma for pragma, _ in _enclosing(site) if pragma.token.offset > symbol.offset]
    is_private = any(symbol.name in pragma.names(*_PRIVATISING) for pragma in pragmas)
    return not is_private and any({"parallel", "task", "taskloop", "teams"} & set(p.words) for p in pragmas)


def restricts_variables(site: Site) -> bool:
    """Whether an enclosing construct may forbid, or change, a variable that the region does not name."""
    return any(clause in ("default", *_PRIVATISING) for pragma, _ in _enclosing(site) for clause, _ in pragma.clauses)
