"""The one exception that commands turn into a message."""


class UserError(Exception):
    """A fault the user can mend. The message names the cause and what to do."""


def require_positive(**flags: float | None) -> None:
    """Refuse any of the named flags that is set and not above zero."""
    for name, value in flags.items():
        if value is not None and not value > 0:
            raise UserError(f"--{name.replace('_', '-')} must be above 0, not {value}.")


def require_seed(seed: int) -> None:
    if abs(seed) >= 2**63:
        raise UserError(f"--seed must fit 64 bits, and {seed} does not.")
