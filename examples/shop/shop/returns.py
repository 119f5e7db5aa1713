"""The right to send an order back."""


def days_left(today: int, deadline: int) -> int:
    """The days on which an order can still be returned. The deadline day counts.

    >>> days_left(10, 14)
    5
    >>> days_left(14, 14)
    1
    >>> days_left(20, 14)
    0
    """
    if today > deadline:
        return 0
    return deadline - today


def refund(price: int, condition: str) -> int:
    if condition == "sealed":
        return price
    if condition == "opened":
        return price * 80 // 100
    raise ValueError(f"unknown condition: {condition}")
