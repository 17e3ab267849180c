import pytest

from tests.tiny_gguf import save_gguf


@pytest.fixture(scope="session")
def tiny_gguf(model_folder, tmp_path_factory):
    return save_gguf(model_folder, tmp_path_factory.mktemp("gguf"))
