# llama-cpp-python turns on llama.cpp's library for command-line tools, which it never loads.
set(LLAMA_BUILD_COMMON OFF)
