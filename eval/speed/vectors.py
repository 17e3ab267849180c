"""The row for the algebra: our folded matrix against torchhd's FFT binding."""

from random import Random

import numpy as np
import torch

from eval.speed.bench import Bench
from eval.speed.timing import Race, require_agreement
from vsa_jax.algebra.codebook import Codebook
from vsa_jax.errors import UserError
from vsa_jax.recipes.paper.examples import draw_problem
from vsa_jax.symbolic.rules import PAPER_RULES, Problem

PROBLEMS = 10_000
# A chunk's spectra fit a processor's cache; a GPU takes all at once.
CPU_CHUNK = 100


class TorchhdCodebook:
    """The paper's equations 3 and 6, from the same base vectors."""

    def __init__(self, codebook: Codebook, device: str) -> None:
        try:
            import torchhd
        except ImportError as error:
            raise UserError("The hrr row needs torchhd: pip install torch-hd") from error
        self.hd, self.device, self.names = torchhd, device, codebook.rules
        base = {
            name: torchhd.HRRTensor(np.array(vector)).to(device)
            for name, vector in codebook.bases.items()
        }

        def powers(vector: torch.Tensor, count: int) -> list[torch.Tensor]:
            found = [torchhd.identity(1, len(vector), "HRR", device=device)[0]]
            while len(found) < count:
                found.append(torchhd.bind(found[-1], vector))
            return found

        places = powers(base["place"], 4)[1:]
        roles = [torchhd.bind(base[f"operand_{n}"], place) for n in (0, 1) for place in places]
        self.roles = torch.stack([*roles, base["problem_type"]])
        self.digits = torch.stack(powers(base["digit"], 10))
        self.rules = torch.stack([base[f"rule_{name}"] for name in self.names])

    def encode(self, problems: list[Problem]) -> torch.Tensor:
        numbers = [(p.x, p.y, self.names.index(p.rule)) for p in problems]
        table = torch.tensor(numbers, device=self.device)
        digits = (table[:, :2, None] // self._powers_of_ten() % 10).flatten(1)
        fillers = torch.cat([self.digits[digits], self.rules[table[:, 2:]]], dim=1)
        return self.hd.multiset(self.hd.bind(self.roles, fillers))

    def decode(self, vectors: torch.Tensor) -> list[Problem]:
        fillers = self.hd.bind(vectors[:, None], self.hd.inverse(self.roles))
        digits = self.hd.dot_similarity(fillers[:, :-1], self.digits).argmax(-1)
        rules = self.hd.dot_similarity(fillers[:, -1], self.rules).argmax(-1)
        operands = (digits.reshape(-1, 2, 3) * self._powers_of_ten()).sum(-1)
        pairs = zip(rules.tolist(), operands.tolist(), strict=True)
        return [Problem(self.names[rule], x, y) for rule, (x, y) in pairs]

    def _powers_of_ten(self) -> torch.Tensor:
        return torch.tensor([1, 10, 100], device=self.device)


def hrr(bench: Bench) -> Race:
    rng, codebook = Random(0), Codebook.create()
    problems = [draw_problem(rng.choice(PAPER_RULES), rng) for _ in range(PROBLEMS)]
    theirs = TorchhdCodebook(codebook, bench.device)
    size = CPU_CHUNK if bench.device == "cpu" else PROBLEMS

    def ours() -> list[Problem]:
        return codebook.decode(codebook.encode(problems))

    def baseline() -> list[Problem]:
        chunks = (problems[start : start + size] for start in range(0, PROBLEMS, size))
        return [problem for chunk in chunks for problem in theirs.decode(theirs.encode(chunk))]

    sample = problems[:CPU_CHUNK]
    require_agreement("vectors", codebook.encode(sample), theirs.encode(sample).cpu())
    if not ours() == baseline() == problems:
        raise UserError("The problems were not all read back, so none is timed.")
    return Race(
        f"{PROBLEMS:,} problems, encoded and read back",
        ours,
        {"float32": baseline},
        4.0 * PROBLEMS * codebook.atoms().flat().size,
    )
