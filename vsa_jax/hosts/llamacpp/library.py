"""llama.cpp's libraries, with their log kept off the terminal."""

import ctypes
import signal
import threading
from collections import deque
from collections.abc import Iterator
from contextlib import contextmanager
from ctypes import c_bool, c_char_p, c_int, c_int64, c_size_t, c_void_p
from pathlib import Path

from vsa_jax.errors import UserError

try:
    import llama_cpp as api
    from llama_cpp._ctypes_extensions import load_shared_library
except ImportError as error:
    raise UserError(
        "A GGUF file needs llama-cpp-python: pip install llama-cpp-python, or see docs/gguf.md."
    ) from error

ERROR_LEVEL = 4


class FileOptions(ctypes.Structure):
    _fields_ = (("no_alloc", c_bool), ("tensors", c_void_p))


# What llama-cpp-python does not bind: the result's type, then the arguments'.
SIGNATURES: dict[str, tuple] = {
    "ggml_get_name": (c_char_p, c_void_p),
    "ggml_nbytes": (c_size_t, c_void_p),
    "ggml_backend_tensor_get": (None, c_void_p, c_void_p, c_size_t, c_size_t),
    "gguf_init_from_file": (c_void_p, c_char_p, FileOptions),
    "gguf_free": (None, c_void_p),
    "gguf_find_key": (c_int64, c_void_p, c_char_p),
    "gguf_get_kv_type": (c_int, c_void_p, c_int64),
    "gguf_get_val_str": (c_char_p, c_void_p, c_int64),
    "gguf_get_val_data": (c_void_p, c_void_p, c_int64),
    "gguf_get_arr_type": (c_int, c_void_p, c_int64),
    "gguf_get_arr_n": (c_size_t, c_void_p, c_int64),
    "gguf_get_arr_str": (c_char_p, c_void_p, c_int64, c_size_t),
    "gguf_get_arr_data": (c_void_p, c_void_p, c_int64),
    "gguf_get_data_offset": (c_size_t, c_void_p),
    "gguf_get_n_tensors": (c_int64, c_void_p),
    "gguf_get_tensor_offset": (c_size_t, c_void_p, c_int64),
    "gguf_get_tensor_size": (c_size_t, c_void_p, c_int64),
}

_folder = Path(api.llama_cpp._base_path)
ggml = load_shared_library("ggml-base", _folder)
for _name, (_result, *_arguments) in SIGNATURES.items():
    getattr(ggml, _name).restype, getattr(ggml, _name).argtypes = _result, _arguments

_errors: deque[str] = deque(maxlen=16)


@api.llama_log_callback
def _log(level: int, text: bytes, _: object) -> None:
    if level == ERROR_LEVEL:
        _errors.append(text.decode(errors="replace").strip())


api.llama_log_set(_log, None)
api.llama_backend_init()

ONLY_CPU: bool = load_shared_library("ggml", _folder).ggml_backend_dev_count() == 1


def complaint() -> str:
    """The first error that llama.cpp logged in the last `call`."""
    return _errors[0] if _errors else "it gives no cause"


@contextmanager
def call(calls_back: bool = True) -> Iterator[None]:
    """Ctrl-C waits until the end: ctypes would swallow it inside a callback."""
    _errors.clear()
    if not calls_back or threading.current_thread() is not threading.main_thread():
        yield
        return
    caught: list[int] = []
    former = signal.signal(signal.SIGINT, lambda number, frame: caught.append(number))
    try:
        yield
    finally:
        signal.signal(signal.SIGINT, former)
        if caught:
            signal.raise_signal(signal.SIGINT)
