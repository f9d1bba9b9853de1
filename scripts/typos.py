"""Every single-token typo of a C or CUDA source."""

import re
from collections.abc import Iterator
from dataclasses import dataclass

TOKEN = re.compile(
    r"/\*.*?\*/|//[^\n]*|^\s*#[^\n]*|\"[^\"]*\"|\w+|->|\+\+|--|<<<|>>>|<<|>>|&&|\|\||[-+*/<>=!]=|\S",
    re.S | re.M,
)

# The style puts spaces round binary operators, and none round a pointer's * or a template's <.
BINARY = {
    "+": "- *",
    "-": "+",
    "*": "/ +",
    "/": "* %",
    "%": "/",
    "+=": "= -=",
    "<": "<= >",
    "<=": "< >",
    ">": ">= <",
    ">=": "> <",
    "==": "!=",
    "!=": "==",
    "&&": "||",
    "||": "&&",
}
OTHERS = {"!": [""], "++": ["--"], "0": ["1"], "1": ["0", "2"], "2": ["1", "3"]}

# A name may be mistyped as any other of its set. Those out of scope fail to compile.
ALIKE = [
    "i j g p group",
    "row col lane",
    "size count",
    "samples groups channels positions",
    "rows cols",
    "mean rstd",
    "var eps",
    "x dy",
    "gamma beta",
    "dgamma dbeta",
    "w xhat",
    "sum_w sum_w_xhat",
    "mean_w mean_w_xhat",
]
DECLARES = re.compile(r"\b(int|int64_t|double|float|T|Array|bool|auto)\s*[*&]?$")
STATEMENT = re.compile(r"^ +(?!return\b)((?:\w[\w.>\[\]-]*\(|\w[\w.>\[\]-]* [-+*]?= ).*;)", re.M)


@dataclass(frozen=True)
class Typo:
    start: int
    end: int
    text: str

    def applied_to(self, source: str) -> str:
        return source[: self.start] + self.text + source[self.end :]

    def shown_in(self, source: str) -> str:
        """The line, with the typo as [right -> wrong]."""
        before = source[: self.start].rpartition("\n")[2]
        after = source[self.end :].partition("\n")[0].partition("//")[0]
        return f"{before}[{source[self.start : self.end]} -> {self.text}]{after}".strip()


def replacements(token: str, before: str, after: str) -> list[str]:
    if token in BINARY:
        return BINARY[token].split() if before.endswith(" ") and after.isspace() else []
    if token in OTHERS:
        return OTHERS[token]
    if token.isdigit():
        return [str(int(token) // 2)]
    names = next((line.split() for line in ALIKE if token in line.split()), [])
    return [] if DECLARES.search(before) else [name for name in names if name != token]


def typos_of(source: str) -> Iterator[Typo]:
    """The declaration of the subject is left alone."""
    code = source.partition("NC_SUBJECTS")[0]
    for match in TOKEN.finditer(code):
        start, end = match.span()
        for text in replacements(match[0], code[max(start - 16, 0) : start], code[end : end + 1]):
            yield Typo(start, end, text)
    for match in STATEMENT.finditer(code):
        yield Typo(*match.span(1), ";")
