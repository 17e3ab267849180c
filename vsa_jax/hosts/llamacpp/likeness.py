"""Whether a GGUF file is the model that a block was made with."""

import re

from vsa_jax.errors import UserError
from vsa_jax.hosts.identity import (
    TRAIN_ONE,
    format_fingerprint,
    refuse_differences,
    shape_fingerprint,
    text_fingerprints,
)
from vsa_jax.hosts.landmarks import Landmarks
from vsa_jax.hosts.llamacpp.file import GgufFile
from vsa_jax.runtime.console import log
from vsa_jax.storage.run import Run

# By bits a weight. SmolLM2-360M-Instruct is at 0.02 in Q8_0, 0.07 in Q4_K_M and 0.14 in Q4_0,
# and the base model that it was tuned from at 0.51.
TOLERANCES = {8: 0.06, 6: 0.12, 5: 0.18, 4: 0.25, 0: 0.35}
ADVICE = f"Give --model the right one. {TRAIN_ONE}"


def has_shape(file: GgufFile, run: Run) -> bool:
    if marks := Landmarks.load(run.folder):
        return (file.depth, file.width) == (marks.depth, marks.states.shape[1])
    sizes = {"num_hidden_layers": file.depth, "hidden_size": file.width}
    sizes |= {"num_attention_heads": file.heads, "num_key_value_heads": file.key_heads}
    # The converter calls a Mistral a LLaMA.
    types = file.architecture, file.architecture.replace("llama", "mistral")
    shapes = (shape_fingerprint(sizes | {"model_type": name}) for name in types)
    return any(not run.settings.model.differences(shape) for shape in shapes)


def check_header(file: GgufFile, run: Run) -> None:
    """All that can be told before the weights are loaded."""
    identity, marks = run.settings.model, Landmarks.load(run.folder)
    refuse_differences(identity, file.name, [] if has_shape(file, run) else ["shape"], ADVICE)
    prompter = file.prompter
    if marks:
        is_same = prompter.tokenizer.decode(marks.ids) == marks.text
        changed = identity.differences(format_fingerprint(prompter)) if is_same else ["tokenizer"]
    else:
        changed = identity.differences(text_fingerprints(prompter))
    # Those who publish GGUFs often touch up the template.
    if changed == ["prompt format"] and marks and prompter.tokenizer.chat_template:
        log(f"warning: {file.name} has another chat template than the block was trained with.")
    else:
        refuse_differences(identity, file.name, changed, ADVICE)


def check_states(file: GgufFile, run: Run, distance: float) -> None:
    """`distance` is that from the block's landmarks."""
    name = run.settings.model.name
    bits = int(match[0]) if (match := re.search("[0-9]+", file.quantisation)) else 4
    tolerance = next(share for least, share in TOLERANCES.items() if bits >= least)
    if not distance <= tolerance:
        raise UserError(
            f"This block was made with another model, {name}: the states of {file.name} differ "
            f"by {distance:.0%}, and {file.quantisation} explains {tolerance:.0%} at most. It is "
            f"tuned otherwise, damaged, or quantised too coarsely. {ADVICE}"
        )
