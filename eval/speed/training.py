"""The rows for extraction and for a step of the fine-tune."""

from collections.abc import Sequence
from functools import partial
from itertools import islice

import numpy as np
import torch
from transformers import PreTrainedModel

from eval.speed.bench import BATCH, Bench, distinct_tokens, flops
from eval.speed.prefixes import extended, shared_past
from eval.speed.timing import Race, require_agreement
from extract.parts import SLOTS_PER_ROW
from extract.states import PACK_MULTIPLE, layer_states
from train.adapters import require_flax
from train.batches import Answerable
from train.cross_entropy import Schedule, make_optimiser
from train.objective import Objective
from vsa_jax.errors import UserError
from vsa_jax.hosts.flax.host import FlaxHost, through_the_port
from vsa_jax.recipes.answer_code import piece_codes, solution_vectors
from vsa_jax.text.packing import Tokens, pack, plan_batches
from vsa_jax.text.prompts import Answer

EXTRACTED_BATCHES = 2
STEPS = 2


def extract(bench: Bench) -> Race:
    prompts, llama = bench.training_prompts, bench.llama
    planned = plan_batches(prompts, BATCH, BATCH * SLOTS_PER_ROW)
    chosen = np.linspace(0, len(planned) - 1, EXTRACTED_BATCHES + 2).astype(int)[1:-1]
    batches = [[prompts[row] for row in planned[index]] for index in chosen]

    def ours(dtype: str, batch: Sequence[Tokens]) -> np.ndarray:
        packed = pack(batch, PACK_MULTIPLE)
        wanted = dict.fromkeys(range(llama.depth), tuple(path[-1] for path in packed.paths))
        return np.stack([*layer_states(bench.extractor(dtype), packed, wanted).values()])

    @torch.inference_mode()
    def baseline(model: PreTrainedModel, batch: Sequence[Tokens]) -> np.ndarray:
        inputs = extended(*shared_past(model, batch))
        states = model.model(**inputs, output_hidden_states=True).hidden_states
        return torch.stack([layer[:, -1] for layer in states[:-1]]).float().cpu().numpy()

    sample = batches[0][::8]
    require_agreement("states", ours("float32", sample), baseline(bench.stock("float32"), sample))
    bench.extractor(bench.dtype)
    return Race(
        f"{sum(map(len, batches))} few-shot prompts, all layers",
        lambda: [ours(bench.dtype, batch) for batch in batches],
        bench.with_stock(lambda model: [baseline(model, batch) for batch in batches]),
        flops(bench.files, sum(map(distinct_tokens, batches)), llama.depth - 1),
    )


class HookedDecoder:
    """The same decoder, loss and optimiser as a torch user would write them."""

    def __init__(self, bench: Bench) -> None:
        if len(bench.writer.decoders) > 1 or bench.writer.mix != 0.5 or bench.writer.single_edit:
            raise UserError("finetune_step needs a decoder trained with the default settings.")
        self.bench, ((self.layer, decoder),) = bench, bench.writer.decoders.items()
        self.scale = float(decoder.scale)
        self.kernel, self.bias = (
            torch.tensor(np.asarray(part), device=bench.device, requires_grad=True)
            for part in (decoder.kernel, decoder.bias)
        )
        self.optimiser = torch.optim.Adam([self.kernel, self.bias], 1e-4, (0.9, 0.95))

    def loss(
        self, model: PreTrainedModel, prompts: Sequence[Tokens], answers: Sequence[Answer]
    ) -> torch.Tensor:
        bench = self.bench
        past, rests = shared_past(model, [prompt[:-1] for prompt in prompts])
        with torch.no_grad():
            model.model(**extended(past, rests))
        replies = [p[-1:] + a.ids[:-1] for p, a in zip(prompts, answers, strict=True)]
        targets = bench.padded([answer.ids for answer in answers])
        due = targets["attention_mask"].bool()
        codes = piece_codes([piece for answer in answers for piece in answer.pieces])
        vectors = solution_vectors(bench.block.reader.codebook, bench.writer.code, codes)
        solutions = torch.tensor(np.asarray(vectors), device=bench.device)

        def mix(module: torch.nn.Module, arguments: tuple[torch.Tensor]) -> torch.Tensor:
            states = arguments[0].clone()
            decoded = self.scale * (solutions @ self.kernel + self.bias)
            states[due] = (0.5 * (decoded + states[due])).to(states.dtype)
            return states

        with model.model.layers[self.layer].register_forward_pre_hook(mix):
            logits = model(**extended(past, replies)).logits
        total = torch.nn.functional.cross_entropy(
            logits[due].float(), targets["input_ids"][due], reduction="sum"
        )
        return total / len(answers)

    def step(
        self, model: PreTrainedModel, prompts: Sequence[Tokens], answers: Sequence[Answer]
    ) -> float:
        self.optimiser.zero_grad()
        loss = self.loss(model, prompts, answers)
        loss.backward()
        torch.nn.utils.clip_grad_norm_([self.kernel, self.bias], 1.0)
        self.optimiser.step()
        return loss.item()


def finetune_step(bench: Bench) -> Race:
    hooked, writer, llama = HookedDecoder(bench), bench.writer, bench.llama
    train, schedule = Answerable(bench.splits["train"], bench.pipeline.prompter), Schedule()
    batches = [train.encode(rows) for rows in islice(train.shuffled(schedule.batch_size, 0), STEPS)]
    objective_on = partial(
        Objective.for_writer, codebook=bench.block.reader.codebook, first_layer=hooked.layer
    )

    # A trained decoder's loss is all rounding, so the check asks for other answers than it writes.
    prompts = batches[0][0][:4]
    answers = [Answer(answer.ids[::-1], answer.pieces) for answer in batches[0][1][:4]]
    exact = objective_on(FlaxHost(through_the_port(require_flax(bench.exact.host).llama)))
    loss, gradient = exact.gradient(writer, exact.batch(prompts, answers))
    expected = hooked.loss(bench.stock("float32"), prompts, answers)
    (slope,) = torch.autograd.grad(expected, hooked.kernel)
    require_agreement("loss", loss, expected.item())
    require_agreement("gradient", gradient.decoders[hooked.layer].kernel, slope.cpu())

    objective, (optimiser, update) = (
        objective_on(FlaxHost(through_the_port(llama))),
        make_optimiser(schedule, llama.mesh),
    )
    state = optimiser.init(writer)

    def ours(prompts: Sequence[Tokens], answers: Sequence[Answer]) -> object:
        return update(
            writer, state, objective.gradient(writer, objective.batch(prompts, answers))[1]
        )

    prompt_tokens = sum(distinct_tokens(prompts) for prompts, _ in batches)
    answer_tokens = sum(len(answer.ids) for _, answers in batches for answer in answers)
    return Race(
        f"{STEPS} steps of {schedule.batch_size} few-shot prompts",
        lambda: [ours(*batch) for batch in batches],
        bench.with_stock(lambda model: [hooked.step(model, *batch) for batch in batches]),
        flops(bench.files, prompt_tokens, llama.depth)
        + flops(bench.files, answer_tokens, 2 * llama.depth - hooked.layer, 2 * answer_tokens),
    )
