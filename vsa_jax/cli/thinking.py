"""`--think` and `--no-think`."""

from dataclasses import dataclass

from vsa_jax.errors import UserError


@dataclass(frozen=True, kw_only=True)
class ThinkingOptions:
    think: bool = False
    """Have the model think before it replies, if it can. By default its chat template decides."""
    no_think: bool = False
    """Have it reply at once."""

    @property
    def thinks(self) -> bool | None:
        if self.think and self.no_think:
            raise UserError("Give --think or --no-think, not both.")
        return self.think if self.think or self.no_think else None
