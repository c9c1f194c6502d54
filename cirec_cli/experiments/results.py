"""What an experiment returns, and what the index keeps of it."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, fields
from typing import Any, Self


@dataclass(frozen=True)
class Measure:
    """One number and its conditions. Fractions run from 0 to 1.

    `label` None means all classes. `paper` is set only where the data, the method and the protocol are the paper's.
    In a sweep, `setting` is the value swept. `low` and `high` bound a 95% interval.

    An overall figure also has its `values` for each query, fold or repeat; in `by_class`, each class's part of its sum;
    and with several seeds, its value for each. They are kept with the run, and are not printed.
    """

    method: str
    metric: str
    value: float
    std: float | None = None
    paper: float | None = None
    label: str | None = None
    top: int | None = None
    classifier: str | None = None
    k: int | None = None
    distortion: str | None = None
    level: float | None = None
    predicted: str | None = None
    descriptor: str | None = None
    setting: int | float | bool | str | None = None
    reranked: bool = False
    low: float | None = None
    high: float | None = None
    values: Sequence[float] = field(default=(), repr=False, compare=False)
    by_class: Sequence[float] = field(default=(), repr=False, compare=False)
    by_seed: Sequence[float] = field(default=(), repr=False, compare=False)

    def conditions(self) -> tuple[tuple[str, Any], ...]:
        """All that says what was measured, but for the method."""
        return tuple((name, getattr(self, name)) for name in CONDITIONS)


FIELDS = [each.name for each in fields(Measure) if each.repr]
CONDITIONS = ["metric", *FIELDS[FIELDS.index("label") : FIELDS.index("reranked")]]


@dataclass(frozen=True)
class Claim:
    """Something that a paper concludes, and whether it held here."""

    text: str
    held: bool
    evidence: str


@dataclass
class Result:
    """`run` is its number in the index, or None if that could not be written.

    The `papers` experiment has a part for each table. `details` holds what pictures need, such as ROC curves.
    """

    experiment: str
    title: str
    rows: list[Measure] = field(default_factory=list)
    settings: dict[str, Any] = field(default_factory=dict)
    notes: list[str] = field(default_factory=list)
    details: dict[str, Any] = field(default_factory=dict)
    parts: list["Result"] = field(default_factory=list)
    claims: list[Claim] = field(default_factory=list)
    seconds: float = 0.0
    run: int | None = None
    created: str | None = None

    def where(self, **conditions: object) -> list[Measure]:
        """The rows that meet these conditions: `result.where(metric="precision", top=10, label=None)`."""
        return [row for row in self.rows if all(getattr(row, key) == value for key, value in conditions.items())]

    def walk(self) -> Iterator["Result"]:
        yield self
        yield from self.parts

    def stored(self) -> dict[str, Any]:
        nested = {"rows": list(map(vars, self.rows)), "claims": list(map(vars, self.claims))}
        return vars(self) | nested | {"parts": [part.stored() for part in self.parts]}

    @classmethod
    def from_stored(cls, stored: dict[str, Any]) -> Self:
        nested: dict[str, Any] = {
            "rows": [Measure(**row) for row in stored["rows"]],
            "parts": [cls.from_stored(part) for part in stored["parts"]],
            "claims": [Claim(**claim) for claim in stored["claims"]],
        }
        return cls(**stored | nested)
