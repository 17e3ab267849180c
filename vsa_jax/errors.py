"""The one exception that commands turn into a message."""


class UserError(Exception):
    """A fault the user can mend. The message names the cause and what to do."""


def require_positive(**flags: float | None) -> None:
    """Refuse any of the named flags that is set and not above zero."""
    for name, value in flags.items():
        if value is not None and not value > 0:
            raise UserError(f"--{name.replace('_', '-')} must be above 0, not {value}.")


def require_seed(seed: int) -> None:
    if not 0 <= seed < 2**32:
        raise UserError(f"--seed must be from 0 to {2**32 - 1}, not {seed}.")
