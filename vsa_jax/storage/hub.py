"""Exports on the Hugging Face Hub."""

import re
from pathlib import Path

import huggingface_hub

from vsa_jax.errors import UserError
from vsa_jax.storage.run import DEFAULT_RUN, Run

SCHEME = "hf://"
REPOSITORY = r"\w[\w.-]*/\w[\w.-]*"
HUB_ID = re.compile(rf"(?:{SCHEME})?({REPOSITORY})(?:@([\w./-]+))?", re.ASCII)
# Nothing else in a repository is fetched. A star also matches a slash.
BLOCK_FILES = ["run.json", "rules.py", "*/record.json", "*/checksums.json", "*/arrays.safetensors"]
BLOCK_FILES += ["pointers/*/skills.py"]


def open_run(name: str | Path) -> Run:
    """A packaged block or a folder, or else an export on the Hub, which is downloaded."""
    local = Run(name)
    match = HUB_ID.fullmatch(name) if isinstance(name, str) else None
    if not match or (not local.name.startswith(SCHEME) and _is_meant_locally(local)):
        return local
    repository, revision = match.groups()
    try:
        folder = huggingface_hub.snapshot_download(
            repository, revision=revision, allow_patterns=BLOCK_FILES
        )
    except Exception as error:  # each version of the hub's client has network errors of its own
        raise UserError(
            f"{name} has no run.json. Run `{local.command('extract.dump')}` first. If it is a Hub "
            f"id, it could not be fetched ({_cause(error)}). Check the name and the network; for "
            "a private block, run `hf auth login`."
        ) from error
    run = Run(folder)
    if not run.manifest.exists():
        raise UserError(f"{name} is on the Hub, but is no vsa-jax block: it has no run.json.")
    # Results stay out of the hub's cache.
    run.name, run.results_folder = local.name, Path("runs", repository.replace("/", "--"))
    return run


def _is_meant_locally(run: Run) -> bool:
    """A mistyped `runs/demo` must never load the block of a stranger who is called `runs`."""
    parent = Path(run.name).parts[0]
    return parent == Path(DEFAULT_RUN).parent.name or Path(parent).is_dir()


def require_repository(name: str) -> None:
    if not re.fullmatch(REPOSITORY, name, re.ASCII):
        raise UserError(f"{name!r} is no Hub id. It should look like OWNER/NAME.")


def push(export: Path, repository: str, private: bool) -> str:
    """Upload in one commit, which drops what is left of an earlier block. Returns its URL."""
    api = huggingface_hub.HfApi()
    try:
        url = api.create_repo(repository, private=private or None, exist_ok=True)
        if private and not api.repo_info(repository).private:
            raise UserError(f"{repository} exists and is public, so nothing was uploaded.")
        api.upload_folder(
            repo_id=repository,
            folder_path=export,
            commit_message="Upload a vsa-jax block",
            delete_patterns=BLOCK_FILES,
        )
    except UserError:
        raise
    except Exception as error:
        raise UserError(
            f"Could not upload to {repository} ({_cause(error)}). Check the network, and run "
            f"`hf auth login` with a token that may write there. The export is in {export}."
        ) from error
    return str(url)


def _cause(error: Exception) -> str:
    return str(error).strip().partition("\n")[0] or type(error).__name__
