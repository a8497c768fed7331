# llama-cpp-python forces llama.cpp's "common" library on, though its bindings never load it.
# A plain variable outranks that cache entry. ./run hands this file to CMake.
set(LLAMA_BUILD_COMMON OFF)
