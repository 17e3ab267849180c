import os
import subprocess
import sys
from pathlib import Path


def python(*arguments, status=0, cwd=None, **environment):
    """Run Python as a user would, offline, and check how it ends."""
    root = {"PYTHONPATH": str(Path(__file__).parent.parent), "HF_HUB_OFFLINE": "1"}
    result = subprocess.run(
        [sys.executable, *map(str, arguments)],
        capture_output=True,
        text=True,
        cwd=cwd,
        timeout=400,
        env=os.environ | root | environment,
    )
    assert result.returncode == status, result.stderr
    assert "Traceback" not in result.stderr
    return result


def without(packages, program):
    """The output of a program in which these cannot be imported."""
    blocking = f"import sys; sys.modules.update(dict.fromkeys({packages.split()}))\n"
    return python("-c", blocking + program).stdout
