"""Checks a `data` directive: its sections, and that a loop that runs once can be put around its statement."""

from __future__ import annotations

from contextlib import suppress

from pycparser import c_ast

from mdhcc.frontend.lowering.context import Judge
from mdhcc.frontend.marks import Mark
from mdhcc.frontend.semantics import nesting, openmp, types
from mdhcc.frontend.semantics.clause_expressions import clause_expression
from mdhcc.frontend.semantics.function_scope import Bindings, Site
from mdhcc.frontend.semantics.target import Target
from mdhcc.frontend.semantics.types import Array, CType, Function, Opaque, Pointer, Void
from mdhcc.frontend.syntax.directives import SectionText, is_directive
from mdhcc.frontend.syntax.phrases import Phrase
from mdhcc.frontend.syntax.trees import (
    LOOPS,
    Node,
    Range,
    StatementExpression,
    leaves_loop,
    location,
)
from mdhcc.polyhedral.model.diagnostics import UnmodelledError
from mdhcc.polyhedral.model.directives import DataBlock, Section


def data_block(mark: Mark, number: int, bindings: Bindings, target: Target) -> DataBlock:
    site = mark.site
    sections = tuple(map(_Sections(site, bindings, target).checked, mark.directive.data))
    _check_place(mark, target)
    _check_jumps(mark)
    return DataBlock(
        mark.pragma.location,
        number,
        sections,
        reaches_end=nesting.may_reach_end(site),
        has_break=leaves_loop(site.node, (c_ast.Break,)),
        ends_open_if=nesting.ends_open_if(site),
    )


def _check_place(mark: Mark, target: Target) -> None:
    site, where = mark.site, mark.pragma.location
    if refusal := target.refusal:
        raise UnmodelledError(where, f"mdhcc does not model {refusal}")
    if target.standard < 1999:
        raise UnmodelledError(where, "a 'data' block needs C99", "compile with -std=gnu99 or later")
    if isinstance(site.node.statement, Range):
        raise UnmodelledError(where, "a 'scop' range is not one statement", "put braces around the range")
    if isinstance(parent := site.ancestors[-1], StatementExpression) and parent.block_items[-1] is site.node:
        raise UnmodelledError(where, "this statement gives the value of a '({ ... })'", "put the directive further out")
    others = [token for token in site.node.pragmas if not is_directive(token) and token.offset < mark.pragma.offset]
    if others and isinstance(site.node.statement, LOOPS):
        raise UnmodelledError(where, "the pragma above belongs to the loop", "put this directive first")
    openmp.check_surroundings(site)
    if openmp.restricts_variables(site):
        hint = "put the directive outside the construct"
        raise UnmodelledError(where, "the OpenMP construct around this block restricts its variables", hint)


def _check_jumps(mark: Mark) -> None:
    site, where = mark.site, mark.pragma.location
    for jump in nesting.jumps_in(site):
        word = "goto" if isinstance(jump, c_ast.Goto) else "switch"
        message = f"a '{word}' enters this block from outside, on line {location(jump).line}"
        raise UnmodelledError(where, message, "let the block begin after the label")
    for jump in nesting.indirect_jumps(site):
        raise UnmodelledError(where, f"the jump that line {location(jump).line} prepares may enter or leave this block")
    if leaves_loop(site.node, (c_ast.Continue,)) and not nesting.ends_iteration(site):
        hint = "use 'goto', or let the block reach to the end of the loop's body"
        raise UnmodelledError(where, "'continue' leaves this block, and skips statements after it", hint)


class _Sections:
    def __init__(self, site: Site, bindings: Bindings, target: Target) -> None:
        self._site, self._bindings, self._judge = site, bindings, Judge(bindings, target, site)

    def checked(self, section: SectionText) -> Section:
        base, rows = section.base, section.ranges[1:]
        start, length = section.ranges[0] if section.ranges else (None, None)
        ctype = self._judge.type_of(self._expression(base))
        element = _element(ctype, base)
        if length is None and not (isinstance(ctype, Array) and ctype.length is not None):
            raise base.error(f"the length of '{base.text}' is not known", f"give it, as in '{base.text}[0:n]'")
        for bound in filter(None, (start, length)):
            self._integer(bound)
        for row in rows:
            element = _element(self._whole_row(element, base, *row), base)
        lengths = tuple(count.text if count else None for _, count in rows)
        return Section(base.text, start.text if start else None, length.text if length else None, lengths)

    def _whole_row(self, row: CType, base: Phrase, start: Phrase | None, length: Phrase | None) -> CType:
        if isinstance(row, Pointer):
            hint = f"name the memory that they lie in, as in '{base.text}[0][0:n * m]'"
            raise UnmodelledError(base.anchor.location, f"the rows of '{base.text}' are pointers", hint)
        if not isinstance(row, Array):
            raise base.error(f"'{base.text}' has fewer dimensions than this section", "remove the last '[...]'")
        first, count = self._integer(start) if start else 0, self._integer(length) if length else None
        if first != 0 or (isinstance(row.length, int) and count not in (None, row.length)):
            raise base.error(f"this section of '{base.text}' is not contiguous", "give whole rows, as in 'A[0:n]'")
        return row

    def _integer(self, bound: Phrase) -> int | None:
        """Its value, if it is a constant."""
        node = self._expression(bound)
        with suppress(UnmodelledError):  # the host evaluates it, so it need not be modelled
            if not types.is_integer(self._judge.type_of(node)):
                raise bound.error(f"'{bound.text}' is not an integer", "a section is '[start:length]', in elements")
        return self._judge.integer(node)

    def _expression(self, phrase: Phrase) -> Node:
        return clause_expression(phrase, self._site, self._bindings, "write a section like 'A[0:n]'")


def _element(ctype: CType, base: Phrase) -> CType:
    element = ctype.element if isinstance(ctype, Array) else ctype.target if isinstance(ctype, Pointer) else ctype
    if isinstance(element, Opaque):
        raise UnmodelledError(base.anchor.location, types.unusable(element).message)
    if element is ctype or isinstance(element, Function):
        raise base.error(
            f"'{base.text}' is not an array or a pointer", "list only arrays; scalars travel by themselves"
        )
    if isinstance(element, Void) or (isinstance(element, Array) and element.length is None):
        hint = f"cast it, as in '((char *){base.text})[0:bytes]'"
        raise base.error(f"the elements of '{base.text}' have no size", hint)
    return element
