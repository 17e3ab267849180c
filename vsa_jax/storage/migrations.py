"""What formats 1 and 2 took from the code and did not store. Never change these values."""

from typing import Any

_PAPER_RULES = (
    *("modulo", "multiplication", "gcd", "lcm", "square_mod"),
    *("bitwise_and", "bitwise_xor", "bitwise_or", "addition", "division"),
)
_RULES = {
    "paper": _PAPER_RULES,
    "chat": (*_PAPER_RULES, "subtraction", "difference", "product", "quotient", "full_lcm"),
}
_THRESHOLDS = {"paper": 0.8, "chat": 0.5}


def upgrade_data_settings(data: dict[str, Any]) -> dict[str, Any]:
    if "built_in_rules" in data:
        return data
    return {"own_rules": (), "built_in_rules": _RULES[data["recipe"]]} | data


def stored_threshold(record: dict[str, Any], recipe: str) -> float:
    """The threshold in an encoder's record, or else the one that its recipe was released with."""
    if "threshold" not in record and recipe in _THRESHOLDS:
        return _THRESHOLDS[recipe]
    return record["threshold"]
