"""Prices, in cents."""

FREE_SHIPPING_FROM = 5000


def line_total(unit_price: int, quantity: int) -> int:
    """The price of one order line. From 10 items on, a tenth is taken off.

    >>> line_total(250, 2)
    500
    >>> line_total(100, 10)
    900
    >>> line_total(100, -1)
    Traceback (most recent call last):
    ValueError: quantity must not be negative
    """
    if quantity < 0:
        raise ValueError("quantity must not be negative")
    total = unit_price * quantity
    if quantity >= 10:
        total -= total // 10
    return total


def shipping(order_total: int, express: bool = False) -> int:
    if express:
        return 1200
    if order_total >= FREE_SHIPPING_FROM:
        return 0
    return 490


def format_price(cents: int) -> str:
    sign = "-" if cents < 0 else ""
    euros, rest = divmod(abs(cents), 100)
    return f"{sign}{euros}.{rest:02d} EUR"
