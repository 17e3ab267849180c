"""The public face for a model of the user's own."""

from contextlib import AbstractContextManager
from pathlib import Path
from typing import TYPE_CHECKING

from vsa_jax.block import core
from vsa_jax.recipes import open_trained
from vsa_jax.recipes.stored import load_block
from vsa_jax.runtime.jax_setup import share_gpu, start_jax
from vsa_jax.storage.run import DEFAULT_VARIANT, PRETRAINED
from vsa_jax.storage.settings import ModelIdentity

if TYPE_CHECKING:
    from transformers import PreTrainedModel, PreTrainedTokenizerBase

    from vsa_jax.hosts.torch.attach import Attached


class Block:
    """A trained block without its model. Make one with `load`."""

    def __init__(self, block: core.Block, model: ModelIdentity) -> None:
        self._block, self._model = block, model

    @classmethod
    def load(
        cls,
        run: str | Path = PRETRAINED,
        *,
        variant: str = DEFAULT_VARIANT,
        threshold: float | None = None,
        trust_rules: bool = False,
    ) -> "Block":
        """Open a run folder, an export, a packaged block or a Hub id."""
        folder = open_trained(run, variant)
        share_gpu()
        start_jax()
        return cls(load_block(folder, variant, threshold, trust_rules), folder.settings.model)

    @property
    def model_name(self) -> str:
        """The hub id or the folder of the model that it was trained for."""
        return self._model.name

    def attach(
        self,
        model: "PreTrainedModel",
        tokenizer: "PreTrainedTokenizerBase",
        *,
        in_reply: bool = True,
    ) -> AbstractContextManager["Attached"]:
        """Inside the `with`, the block acts in `model.generate`, and so in a `pipeline`.

        Prompts must be in the tokenizer's chat template, and batches padded on the left.
        With `in_reply=False`, or with beams, the block answers whole turns alone.
        """
        from vsa_jax.hosts.torch.attach import attach

        return attach(self._block, self._model, model, tokenizer, in_reply)
