"""pycparser's parser, taught GNU C and the place of pragmas. It overrides private methods, so the version is pinned."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any, NoReturn

from pycparser import CParser, c_ast
from pycparser.c_parser import _TokenStream

from mdhcc.frontend.syntax.tokens import Token, closing_bracket
from mdhcc.frontend.syntax.trees import Annotated, Foreign, Node, Range, StatementExpression, is_loop
from mdhcc.polyhedral.model.diagnostics import UnmodelledError

_PARTS = {"__real__": "real", "__real": "real", "__imag__": "imag", "__imag": "imag"}


class Parser(CParser):  # type: ignore[misc]
    """Parses one list of tokens. A node's `attributes` become the set of attribute words anywhere in its text."""

    def __init__(self, tokens: list[Token], is_outer_typedef: Callable[[str], bool]) -> None:
        super().__init__(dialect="c23")
        self._list, self._is_outer_typedef = tokens, is_outer_typedef
        rest = iter(tokens)
        self._tokens = _TokenStream(lambda: next(rest, None))

    def declarations(self) -> list[Node]:
        if self._peek_type() == "ASM":
            return []
        nodes: list[Node] = self._parse_translation_unit()
        head = next((at for at, token in enumerate(self._list) if token.type == "LBRACE"), 0)
        for node in nodes:
            if isinstance(node, c_ast.FuncDef):
                node.decl.attributes = self._attributes(0, head)
            elif isinstance(node, c_ast.Decl | c_ast.Typedef):
                node.attributes = self._attributes(0, len(self._list))
        return nodes

    def expression(self) -> Node:
        node = self._parse_expression()
        if self._peek():
            self._parse_error("", self._peek())
        return node

    def _parse_error(self, msg: str, coord: object) -> NoReturn:
        token = coord if isinstance(coord, Token) else self._list[min(self._mark(), len(self._list) - 1)]
        raise UnmodelledError(token.location, f"mdhcc cannot parse the code at '{token.value}'")

    def _tok_coord(self, tok: Token) -> Token:
        return tok

    def _is_type_in_scope(self, name: str) -> bool:
        if any(name in scope for scope in self._scope_stack):
            return bool(super()._is_type_in_scope(name))
        return self._is_outer_typedef(name)

    def _is_inferred_auto(self, spec: dict[str, list[Any]]) -> bool:
        is_c23 = self._list[0].source.dialect.is_c23
        return "__auto_type" in spec["storage"] or (is_c23 and super()._is_inferred_auto(spec))

    # Attributes

    def _attributes(self, start: int, stop: int) -> frozenset[str]:
        return frozenset().union(*(token.attributes for token in self._list[start:stop]))

    def _with_attributes(self, parse: Callable[[], Node]) -> Node:
        start = self._mark()
        node = parse()
        node.attributes = self._attributes(start, self._mark() + 1)
        return node

    def _parse_struct_or_union_specifier(self) -> Node:
        return self._with_attributes(super()._parse_struct_or_union_specifier)

    def _parse_enum_specifier(self) -> Node:
        return self._with_attributes(super()._parse_enum_specifier)

    def _parse_type_name(self) -> Node:
        return self._with_attributes(super()._parse_type_name)

    def _parse_parameter_declaration(self) -> Node:
        return self._with_attributes(super()._parse_parameter_declaration)

    def _parse_declaration(self) -> list[Node]:
        start = self._mark()
        nodes: list[Node] = super()._parse_declaration()
        attributes = self._attributes(start, self._mark())
        for node in nodes:
            if isinstance(node, c_ast.Decl | c_ast.Typedef):
                node.attributes = attributes
        return nodes

    # Statements

    def _starts_statement(self) -> bool:
        return self._peek_type() == "ASM" or bool(super()._starts_statement())

    def _parse_pragmacomp_or_statement(self) -> Node:
        return self._parse_statement()

    def _parse_statement(self) -> Node:
        statement = self._parse_bare_statement()
        return Annotated([], statement, self._list[self._mark() - 1].offset) if is_loop(statement) else statement

    def _parse_bare_statement(self) -> Node:
        match self._peek():
            case Token(type="PPPRAGMA"):
                return self._parse_annotated()
            case Token(type="ASM"):
                return self._skip_statement("inline assembly")
            case Token(type="GOTO") if self._peek_type(2) == "TIMES":
                return self._skip_statement("a computed 'goto'")
            case Token(value="__label__"):
                return c_ast.EmptyStatement(self._skip_statement("").coord)
        return super()._parse_statement()

    def _skip_statement(self, what: str) -> Foreign:
        start = position = self._mark()
        while position < len(self._list) and self._list[position].type != "SEMI":
            position = closing_bracket(self._list, position) + 1
        skipped = [self._advance() for _ in range(start, position + 1)]
        return Foreign(what, [c_ast.ID(token.value, token) for token in skipped if token.type == "ID"], skipped[0])

    def _next_pragma(self) -> str | None:
        token: Token | None = self._peek()
        return token.source.first_word(token) if token and token.type == "PPPRAGMA" else None

    def _parse_annotated(self) -> Annotated:
        pragmas: list[Token] = []
        statement = closing = None
        while (word := self._next_pragma()) and not (pragmas and word == "endscop"):
            pragmas.append(self._advance())
            if word == "scop":
                statement, closing = self._parse_range(pragmas[-1])
            if word in ("scop", "endscop"):
                break
        else:
            if not word and self._starts_statement():
                statement = self._parse_bare_statement()
        return Annotated(pragmas, statement, self._list[self._mark() - 1].offset, closing)

    def _parse_range(self, opening: Token) -> tuple[Range, Token | None]:
        items: list[Node] = []
        while self._peek_type() not in ("RBRACE", None) and self._next_pragma() != "endscop":
            item = self._parse_block_item()
            items += item if isinstance(item, list) else [item]
        return Range(items, opening), self._accept("PPPRAGMA")

    # Expressions

    def _parse_constant(self) -> Node:
        token = self._advance()
        return c_ast.Constant("char" if token.type == "CHAR_CONST" else "number", token.value, token)

    def _parse_unified_string_literal(self) -> Node:
        """The pieces stay apart, since an escape at the end of one must not run into the next."""
        pieces = [self._advance()]
        while self._peek_type() == "STRING_LITERAL":
            pieces.append(self._advance())
        kind = "string" if all(piece.value.startswith('"') for piece in pieces) else "prefixed string"
        return c_ast.Constant(kind, " ".join(piece.value for piece in pieces), pieces[0])

    def _parse_primary_expression(self) -> Node:
        node = super()._parse_primary_expression()
        return StatementExpression(node.block_items, node.coord) if type(node) is c_ast.Compound else node

    def _parse_constant_expression(self) -> Node:
        """A `case` or a designator may hold a range."""
        low = super()._parse_constant_expression()
        if self._accept("ELLIPSIS"):
            return c_ast.BinaryOp("...", low, super()._parse_constant_expression(), low.coord)
        return low

    def _parse_conditional_expression(self) -> Node:
        """The middle operand may be left out."""
        condition = self._parse_binary_expression()
        if not self._accept("CONDOP"):
            return condition
        then = None if self._peek_type() == "COLON" else self._parse_expression()
        self._expect("COLON")
        return c_ast.TernaryOp(condition, then, self._parse_conditional_expression(), condition.coord)

    def _parse_unary_expression(self) -> Node:
        token = self._peek()
        match token:
            case Token(type="LAND"):
                self._advance()
                return Foreign("the address of a label", [], self._advance())
            case Token(type="ID") if token.value in _PARTS:
                self._advance()
                return c_ast.UnaryOp(_PARTS[token.value], self._parse_cast_expression(), token)
            case Token(type="_ALIGNOF"):
                token.type = "SIZEOF"  # the same grammar, and the node takes its operator from the token's value
        return super()._parse_unary_expression()

    def _parse_argument_expression_list(self) -> Node:
        """Some built-ins take types."""
        arguments: list[Node] = []
        while not arguments or self._accept("COMMA"):
            is_type = self._starts_declaration()
            arguments.append(self._parse_type_name() if is_type else self._parse_assignment_expression())
        return c_ast.ExprList(arguments, arguments[0].coord)
