# Included into llama.cpp's build, to compile only what Onyx loads, and to do that cheaply.

# llama-cpp-python forces the "common" library on, though its bindings never load it.
# A plain variable outranks that cache entry.
set(LLAMA_BUILD_COMMON OFF)
set(LLAMA_ALL_WARNINGS OFF)

# Inference spends its time in ggml's kernels, which keep their flags. The rest loads models and
# describes graphs, and costs far less at -O1, in large units that parse each header once.
function(onyx_compile_cheaply)
    get_target_property(sources llama SOURCES)
    list(FILTER sources INCLUDE REGEX "^[^/]+\\.cpp$")
    list(TRANSFORM sources PREPEND src/)
    set_source_files_properties(${sources} TARGET_DIRECTORY llama
        PROPERTIES SKIP_UNITY_BUILD_INCLUSION OFF)
    set_target_properties(llama PROPERTIES UNITY_BUILD_BATCH_SIZE 56)
    target_compile_options(llama PRIVATE -O1 -fvisibility-inlines-hidden)

    # A file with options of its own is left out of the units. These run for each token.
    set_source_files_properties(src/llama-sampler.cpp src/llama-kv-cache.cpp
        TARGET_DIRECTORY llama PROPERTIES COMPILE_OPTIONS -O3)
    set_source_files_properties(src/unicode-data.cpp
        TARGET_DIRECTORY llama PROPERTIES COMPILE_OPTIONS -O0)
    set_source_files_properties(ggml/src/ggml-backend-meta.cpp ggml/src/ggml-opt.cpp
        ggml/src/ggml-backend-reg.cpp ggml/src/gguf.cpp
        TARGET_DIRECTORY ggml-base PROPERTIES COMPILE_OPTIONS -O1)
endfunction()

if(NOT WIN32)
    cmake_language(DEFER CALL onyx_compile_cheaply)
endif()
