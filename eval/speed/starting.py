"""The row for start-up: `ask` on a GGUF, against a plain llama-cpp-python script."""

import subprocess
import sys
from dataclasses import dataclass
from statistics import median

from eval.speed.bench import Bench
from eval.speed.timing import Race
from vsa_jax.errors import UserError

OPERANDS = 348, 267
QUESTION = "What is {} times {}?".format(*OPERANDS)
# The system's own count for a child starts from its parent's peak.
REPORT_PEAK = """
import atexit, pathlib, re, sys
status = pathlib.Path("/proc/self/status")
atexit.register(lambda: print(re.search(r"VmHWM:\\s*(\\d+)", status.read_text())[1]))
"""
OURS = "from vsa_jax.__main__ import main; main()"
PLAIN = """
from llama_cpp import Llama
path, question, tokens, threads, layers = sys.argv[1:]
settings = dict.fromkeys(("n_threads", "n_threads_batch"), int(threads))
llama = Llama(path, n_gpu_layers=int(layers), verbose=False, **settings)
messages = [{"role": "user", "content": question}]
reply = llama.create_chat_completion(messages, max_tokens=int(tokens), temperature=0)
print(reply["choices"][0]["message"]["content"])
"""


@dataclass
class Process:
    code: str
    arguments: list[object]

    def __post_init__(self) -> None:
        self.peaks_mib: list[float] = []

    def __call__(self) -> None:
        command = [sys.executable, "-c", REPORT_PEAK + self.code, *map(str, self.arguments)]
        result = subprocess.run(command, capture_output=True, text=True)
        if result.returncode:
            raise UserError(f"A timed process failed: {result.stderr.strip()[-500:]}")
        self.peaks_mib.append(int(result.stdout.split()[-1]) / 1024)


def gguf_start(bench: Bench) -> Race:
    if sys.platform != "linux":
        raise UserError("gguf_start needs Linux, which alone tells a process's peak memory.")
    file, threads, layers = bench.gguf, bench.threads, bench.gpu_layers
    tokens = len(file.prompter.answer(OPERANDS[0] * OPERANDS[1]).ids)
    flags = {"model": file.path, "run": bench.run.name, "max-new-tokens": tokens}
    flags |= {"threads": threads, "gpu-layers": layers}
    trust = ["--trust-rules"] * bench.options.trust_rules
    ours = Process(OURS, ["ask", QUESTION, *(f"--{k}={v}" for k, v in flags.items()), *trust])
    plain = Process(PLAIN, [file.path, QUESTION, tokens, threads, layers])
    peaks = {"peak_mib": ours.peaks_mib, "baseline_peak_mib": plain.peaks_mib}
    return Race(
        "a new process, to the end of one answer",
        ours,
        {file.quantisation: plain},
        0,
        notes=lambda dtype: {name: median(sizes) for name, sizes in peaks.items()},
    )
