"""Finds which items a `template.data` entry reads, without running it. Only item names leave this module."""

import re
from collections.abc import Collection, Iterator
from dataclasses import dataclass, field
from typing import NamedTuple

_STRING = r'"(?:\\.|[^"\\\n])*+"|`[^`]*+`|\'(?:\\.|[^\'\\\n])*+\''
_ACTION = re.compile(rf"\{{\{{(?:-\s)?(?:/\*.*?\*/(?:\s-)?|((?:{_STRING}|[^\"'`}}]|\}}(?!\}}))*+))\}}\}}", re.DOTALL)
_TOKEN = re.compile(rf"{_STRING}|:=|[()|,=]|[^\s()|,=:\"'`]+")
_FIELD = re.compile(r"(\$\w*)?\.([^\W\d]\w*)")
_MAX_DEPTH = 100

# Functions that accept an empty argument or test for one, so a missing item is no fault there.
_GUARDS = frozenset({"default", "coalesce", "empty", "or", "and", "not", "eq", "ne", "all", "any", "ternary", "dig"})
_BUILT_IN = frozenset({
    *("and", "or", "not", "eq", "ne", "lt", "le", "gt", "ge", "call", "index", "slice", "len", "print", "printf"),
    *("println", "html", "js", "urlquery", "true", "false", "nil", "template", "break", "continue"),
})  # fmt: skip
_RANDOM = re.compile(
    r"rand[A-Z]\w*|gen(?:CA|PrivateKey|SelfSignedCert|SignedCert)\w*|uuidv4|shuffle|htpasswd|bcrypt|encryptAES|now|ago"
)


class TemplateAnalysis(NamedTuple):
    inputs: tuple[str, ...] = ()  # items that it always prints, with no check that they exist
    random: bool = False
    sprig: bool = False  # calls a function that Go's templates lack
    parses: bool = True  # False only where Go is sure to refuse it


class _UnparsableError(Exception):
    pass


@dataclass(frozen=True)
class _Value:
    """What is known of an expression's result."""

    is_root: bool = False  # the map of all items
    text: str | None = None  # a string literal
    item: str | None = None  # one item, unchanged
    needs: frozenset[str] = frozenset()  # items that flow into it unguarded


@dataclass
class _Block:
    dot: _Value
    runs: bool = True  # the block is certain to run
    else_runs: bool = False
    variables: dict[str, _Value] = field(default_factory=dict)


def read_template(text: str, items: Collection[str] = ()) -> TemplateAnalysis:
    """`items` are the names of the sealed items, which decide which branches run."""
    if "{{" not in text:
        return TemplateAnalysis()
    reader = _Reader(items)
    try:
        for tokens in _actions(text):
            reader.act(tokens)
    except _UnparsableError:
        return TemplateAnalysis(parses=False)
    if len(reader.blocks) > 1:
        return TemplateAnalysis(parses=False)
    random = any(map(_RANDOM.fullmatch, reader.functions))
    return TemplateAnalysis(tuple(sorted(reader.inputs)), random, not reader.functions <= _BUILT_IN)


def _actions(text: str) -> Iterator[list[str]]:
    position = 0
    while (start := text.find("{{", position)) >= 0:
        action = _ACTION.match(text, start)
        if action is None:
            raise _UnparsableError
        position = action.end()
        if (body := action[1]) is not None:
            yield _TOKEN.findall(body[:-1] if body[-1:] == "-" and body[-2:-1].isspace() else body)


class _Reader:
    def __init__(self, items: Collection[str]) -> None:
        root = _Value(is_root=True)
        self.items = items
        self.blocks = [_Block(root, variables={"$": root})]
        self.inputs: set[str] = set()
        self.functions: set[str] = set()

    def act(self, tokens: list[str]) -> None:
        if not tokens:
            raise _UnparsableError
        keyword, rest = tokens[0], tokens[1:]
        if keyword in ("if", "with", "range"):
            self._open(keyword, rest)
        elif keyword in ("define", "block"):
            self._push(_Block(_Value(), variables={"$": _Value()}))
        elif keyword == "else":
            reached = self._close().else_runs
            if rest:
                self._open(rest[0], rest[1:], reached=reached)
            else:
                self._push(_Block(self.blocks[-1].dot, reached))
        elif keyword == "end":
            self._close()
        else:
            value = self._assigning(tokens, self.blocks[-1].variables)
            prints = keyword != "template" and not {":=", "="} & set(tokens[:2])
            if prints and all(block.runs for block in self.blocks):
                self.inputs |= value.needs

    def _open(self, keyword: str, tokens: list[str], *, reached: bool = True) -> None:
        if not tokens:
            raise _UnparsableError
        variables: dict[str, _Value] = {}
        value = self._assigning(tokens, variables)
        if keyword == "range":  # the dot and the variables become its elements
            dot, variables = _Value(), dict.fromkeys(variables, _Value())
        else:
            dot = value if keyword == "with" else self.blocks[-1].dot
        holds = value.is_root or value.item in self.items
        fails = value.item is not None and not holds
        self._push(_Block(dot, reached and holds, reached and fails, variables))

    def _push(self, block: _Block) -> None:
        if len(self.blocks) > _MAX_DEPTH:
            raise _UnparsableError
        self.blocks.append(block)

    def _close(self) -> _Block:
        if len(self.blocks) == 1:
            raise _UnparsableError
        return self.blocks.pop()

    def _assigning(self, tokens: list[str], variables: dict[str, _Value]) -> _Value:
        sign = next((index for index, token in enumerate(tokens[:4]) if token in (":=", "=")), -1)
        value = self._pipeline(iter(tokens[sign + 1 :]), 0)
        for name in tokens[: max(sign, 0) : 2]:
            if tokens[sign] == ":=":
                variables[name] = value
            else:  # which assignment runs is not known, so neither is needed for sure
                self._scope_of(name)[name] = _Value()
        return value

    def _scope_of(self, variable: str) -> dict[str, _Value]:
        return next((block.variables for block in reversed(self.blocks) if variable in block.variables), {})

    def _pipeline(self, tokens: Iterator[str], depth: int) -> _Value:
        if depth > _MAX_DEPTH:
            raise _UnparsableError
        function = ""
        arguments: list[_Value] = []
        piped: list[_Value] = []
        for token in tokens:
            if token == ")":
                if not depth:
                    raise _UnparsableError
                break
            if token == "|":
                function, arguments, piped = "", [], [_call(function, arguments + piped)]
            elif token == "(":
                arguments.append(self._pipeline(tokens, depth + 1))
            elif token[0].isalpha():
                self.functions.add(token)
                if function or arguments:
                    arguments.append(_Value())
                else:
                    function = token
            else:
                arguments.append(self._operand(token))
        else:
            if depth:
                raise _UnparsableError
        return _call(function, arguments + piped)

    def _operand(self, token: str) -> _Value:
        if token[0] in '"`':
            return _Value(text=token[1:-1])
        if path := _FIELD.match(token):
            return _item(path[2]) if self._operand(path[1] or ".").is_root else _Value()
        if token == ".":
            return self.blocks[-1].dot
        return self._scope_of(token).get(token, _Value())


def _item(name: str) -> _Value:
    return _Value(item=name, needs=frozenset({name}))


def _call(function: str, arguments: list[_Value]) -> _Value:
    if not function:
        return arguments[0] if arguments else _Value()
    if function in ("index", "get") and len(arguments) == 2 and arguments[0].is_root and arguments[1].text:
        return _item(arguments[1].text)
    if function in _GUARDS:
        return _Value()
    return _Value(needs=frozenset[str]().union(*(argument.needs for argument in arguments)))
