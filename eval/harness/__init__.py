"""lm-evaluation-harness, both ways. It needs the `lm-eval` extra.

Importing `eval.harness.model` registers the model `vsa-jax`. `TASKS` holds our problem sets.
"""

from pathlib import Path

TASKS = Path(__file__).parent / "tasks"
