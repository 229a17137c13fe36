"""Exact amounts. Rows and arithmetic use whole cents; whatever a person reads has its currency."""

from dataclasses import dataclass
from decimal import Decimal

SYMBOLS = {"USD": "$", "GBP": "£"}
"""The currencies that the services pay in."""


@dataclass(frozen=True)
class Money:
    cents: int
    currency: str

    @property
    def amount(self) -> Decimal:
        return units(self.cents)

    @property
    def symbol(self) -> str:
        return SYMBOLS[self.currency]

    def __str__(self) -> str:
        return f"{'-' * (self.cents < 0)}{self.symbol}{abs(self.amount):,}"


def units(cents: int) -> Decimal:
    """Whole currency units, with two decimals."""
    return Decimal(cents).scaleb(-2)


def to_cents(amount: Decimal | str) -> int:
    """The cents in an amount of at most two decimals."""
    return int(Decimal(amount).scaleb(2))
