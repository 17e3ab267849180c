"""What a run records about its model and its data, in `run.json`."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

from vsa_jax.storage.migrations import upgrade_data_settings

DEFAULT_EXEMPLAR_POOL = 2000
QUESTIONS_PER_HELD_OUT_PREFIX = 4


@dataclass(frozen=True)
class ModelIdentity:
    name: str
    revision: str | None
    fingerprints: dict[str, str]
    """Hashes of parts of the model's files."""
    probes: dict[str, str] = field(default_factory=dict)
    """A few weights, by which the model is known once it is loaded, in any dtype."""

    def differences(self, fingerprints: Mapping[str, str]) -> list[str]:
        """The parts that differ. Older formats hashed fewer, so only shared ones count."""
        return [
            part for part, own in self.fingerprints.items() if fingerprints.get(part, own) != own
        ]


@dataclass(frozen=True)
class DataSettings:
    recipe: str
    train_size: int
    validation_size: int
    test_size: int
    exemplar_pool: int
    hold_out: tuple[str, ...]
    seed: int
    built_in_rules: tuple[str, ...]
    """Kept with the run, so that a rule added later does not change its splits."""
    own_rules: tuple[str, ...] = ()
    worked_size: int = 0
    """How many worked replies train the watcher, beside the turns of `train_size`."""

    @property
    def rules(self) -> tuple[str, ...]:
        return (*self.built_in_rules, *self.own_rules)

    @property
    def trained_rules(self) -> tuple[str, ...]:
        return tuple(rule for rule in self.rules if rule not in self.hold_out)

    def held_out_pool(self, size: int) -> int:
        """How many prefixes `size` validation or test questions share."""
        return min(self.exemplar_pool, max(1, size // QUESTIONS_PER_HELD_OUT_PREFIX))


@dataclass(frozen=True)
class RunSettings:
    model: ModelIdentity
    data: DataSettings
    layers: tuple[int, ...]
    token_layers: tuple[int, ...]
    data_digest: str | None
    """A hash of the user's own training file, if one was given."""
    command: str
    rules_digest: str | None = None
    """Likewise, of the user's own rules."""

    @classmethod
    def from_json(cls, record: dict[str, Any]) -> "RunSettings":
        data = upgrade_data_settings(record["data"])
        data = data | {key: tuple(data[key]) for key in ("hold_out", "built_in_rules", "own_rules")}
        return cls(
            ModelIdentity(**record["model"]),
            DataSettings(**data),
            tuple(record["layers"]),
            tuple(record["token_layers"]),
            record["data_digest"],
            record["command"],
            record.get("rules_digest"),
        )
