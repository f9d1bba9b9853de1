"""The rows of the tables in _tables.py. A list of names is separated by spaces."""

from typing import Literal, NamedTuple


class Op(NamedTuple):
    by_rows: bool
    across_batch: bool
    parameters: str


class Dtype(NamedTuple):
    size: int
    for_x: bool
    aliases: str

    @property
    def long_name(self) -> str:
        """As the frameworks spell it."""
        return self.aliases.split()[0]


class Tensor(NamedTuple):
    offset: int  # in nc_call
    extent: Literal["x", "parameter", "group", "channel", "broadcast", "scale", "scalar"]
    use: Literal["input", "output", "updated", "incoming", "gradient"]
    gradient_of: str
    aliases: str
