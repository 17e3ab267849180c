"""`python -m vsa_jax COMMAND`."""

import gc
import re
import sys
from importlib import import_module
from itertools import pairwise
from pathlib import Path

TEXT_FLAGS = ("--stop", "--system")
USAGE = """usage: python -m vsa_jax COMMAND [--help]

  ask      answer a question, a file of questions, or a chat
  serve    answer over OpenAI's HTTP API
  adapt    carry a trained block over to another model
  export   copy a trained block without its cache, and upload it if asked"""


def main() -> None:
    gc.disable()  # importing leaves no garbage, and looking for it takes a tenth of the time
    from vsa_jax.cli import ask, export, serve
    from vsa_jax.cli.command import run_command

    gc.freeze()
    gc.enable()
    command, *arguments = sys.argv[1:] or [""]
    name = f"python -m vsa_jax {command}"
    if command == "ask":
        # A question such as "-5*3" is no flag. The space is stripped again.
        arguments = [
            f" {argument}"
            if re.match(r"-[\d(]", argument) and before not in TEXT_FLAGS
            else argument
            for before, argument in pairwise(["", *arguments])
        ]
        run_command(ask.ask, ask.Options, arguments, name)
    elif command == "serve":
        run_command(serve.serve, serve.Options, arguments, name)
    elif command == "export":
        run_command(export.export, export.Options, arguments, name)
    elif command == "adapt":
        if not ((root := Path(__file__).parent.parent) / "train/adapt.py").exists():
            sys.exit("error: the slim install lacks adapt. Install all of vsa-jax.")
        sys.path.insert(0, str(root))  # or a train.py in the user's folder would be run
        adapt = import_module("train.adapt")  # it stands on top of this package
        run_command(adapt.adapt, adapt.Options, arguments, name)
    elif command in ("-h", "--help"):
        print(USAGE)
    else:
        sys.exit(USAGE)


if __name__ == "__main__":
    main()
