import tomllib

from tests.conftest import ROOT


def test_the_slim_install_asks_for_what_the_full_one_does():
    full, slim = (
        tomllib.loads((folder / "pyproject.toml").read_text())["project"]
        for folder in (ROOT, ROOT / "slim")
    )
    assert slim["version"] == full["version"]
    extras = full["optional-dependencies"]
    assert set(slim["dependencies"]) <= {*full["dependencies"], *extras["llamacpp"]}
    assert slim["optional-dependencies"]["serve"] == extras["serve"]
