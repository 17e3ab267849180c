"""The public face for a model of the user's own."""

from contextlib import AbstractContextManager
from pathlib import Path
from typing import TYPE_CHECKING, Literal

from vsa_jax.block.core import TrainedBlock
from vsa_jax.opening import load_block, open_trained, uses_decoder
from vsa_jax.runtime.jax_setup import share_gpu, start_jax
from vsa_jax.storage.run import DEFAULT_VARIANT, PRETRAINED
from vsa_jax.storage.settings import ModelIdentity

if TYPE_CHECKING:
    from transformers import PreTrainedModel, PreTrainedTokenizerBase

    from vsa_jax.hosts.torch.attach import Attached


class Block:
    """A trained block without its model. Make one with `load`."""

    def __init__(self, block: TrainedBlock, model: ModelIdentity) -> None:
        self._block, self._model = block, model

    @classmethod
    def load(
        cls,
        run: str | Path = PRETRAINED,
        *,
        variant: str = DEFAULT_VARIANT,
        threshold: float | None = None,
        trust_rules: bool = False,
        writer: Literal["steer", "decoder"] | None = None,
        audit: bool = True,
    ) -> "Block":
        """Open a run folder, an export, a packaged block or a Hub id."""
        folder = open_trained(run, variant)
        if uses_decoder(folder, variant, writer) or not folder.is_export:
            share_gpu()
            start_jax(needed_for="A trained decoder, or a run that has not been exported,")
        block = load_block(folder, variant, threshold, trust_rules, writer, audit)
        return cls(block, folder.settings.model)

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
