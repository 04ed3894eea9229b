"""Integer expressions in one normal form, so that equal ones compare equal however they were grouped."""

from typing import TypeVar

Atom = TypeVar("Atom", int, str)
Polynomial = dict[tuple[Atom, ...], int]  # each product of atoms, sorted, with its coefficient


def constant(value: int) -> Polynomial[Atom]:
    return {(): value} if value else {}


def variable(atom: Atom) -> Polynomial[Atom]:
    return {(atom,): 1}


def add(left: Polynomial[Atom], right: Polynomial[Atom], factor: int = 1) -> Polynomial[Atom]:
    """`left + factor * right`"""
    total = left.copy()
    for product, coefficient in right.items():
        total[product] = total.get(product, 0) + factor * coefficient
        if not total[product]:
            del total[product]
    return total


def multiply(left: Polynomial[Atom], right: Polynomial[Atom]) -> Polynomial[Atom]:
    total: Polynomial[Atom] = {}
    for first, a in left.items():
        for second, b in right.items():
            product = tuple(sorted(first + second)) if first and second else first or second
            total[product] = total.get(product, 0) + a * b
    return {product: coefficient for product, coefficient in total.items() if coefficient}


def degree(polynomial: Polynomial[Atom]) -> int:
    return max(map(len, polynomial), default=0)
