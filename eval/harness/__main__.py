"""`python -m eval.harness`: lm-eval's own command line, with our model and tasks known to it."""

import sys

from eval.harness import TASKS
from vsa_jax.cli.command import require_extra
from vsa_jax.errors import UserError


def main() -> None:
    try:
        require_extra("lm-eval", "lm_eval")
        from lm_eval.__main__ import cli_evaluate

        import eval.harness.model  # noqa: F401  (registers it)

        # lm-eval takes one such folder, so the user's own comes in place of ours.
        given = {argument.partition("=")[0] for argument in sys.argv[1:]}
        if given and not given & {"--include_path", "--help", "-h"}:
            sys.argv += ["--include_path", str(TASKS)]
        cli_evaluate()
    except (UserError, ValueError) as error:  # lm-eval's own for an unknown task or model
        sys.exit(f"error: {error}")


if __name__ == "__main__":
    main()
