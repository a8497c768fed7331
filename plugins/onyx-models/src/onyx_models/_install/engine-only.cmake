# Included into llama.cpp's build, to compile only what Onyx loads, and to do that cheaply.
# Inference spends its time in ggml's kernels, and those keep their flags.

# llama-cpp-python forces the "common" library on, though its bindings never load it.
# A plain variable outranks that cache entry.
set(LLAMA_BUILD_COMMON OFF)

# Joins the files that match into one unit, which parses each header once.
macro(onyx_unit name level pattern)
    set(chosen ${left})
    list(FILTER chosen INCLUDE REGEX "${pattern}")
    list(FILTER left EXCLUDE REGEX "${pattern}")
    list(TRANSFORM chosen REPLACE "(.+)" "#include \"\\1\"\n")
    set(unit "${CMAKE_CURRENT_BINARY_DIR}/onyx-${name}.cpp")
    file(WRITE "${unit}" ${chosen})
    set_source_files_properties("${unit}" TARGET_DIRECTORY llama PROPERTIES COMPILE_OPTIONS ${level})
    list(APPEND units "${unit}")
endmacro()

function(onyx_compile_cheaply)
    get_target_property(left llama SOURCES)
    list(FILTER left INCLUDE REGEX "\\.cpp$")
    # The best optimised comes first, since the linker keeps the first copy of each template.
    onyx_unit(per-token -O2 "^llama-(sampler|kv-cache)[.]")
    onyx_unit(per-batch -O1 "^(unicode|llama-(vocab|context|batch|graph|hparams|io|kv-cache-iswa|m(em|oe).*))[.]")
    # The rest loads models and describes their graphs. It is split where private names clash.
    onyx_unit(loading -Og "^llama|/(glm5-next|modern-bert)[.]cpp$")
    onyx_unit(architectures -Og "/")
    onyx_unit(tables -O0 ".")
    set_target_properties(llama PROPERTIES SOURCES "${units}" UNITY_BUILD OFF)
    target_compile_options(llama PRIVATE -w -fvisibility-inlines-hidden)

    set_source_files_properties(ggml/src/ggml-backend-meta.cpp ggml/src/ggml-backend-reg.cpp
        ggml/src/gguf.cpp TARGET_DIRECTORY ggml-base PROPERTIES COMPILE_OPTIONS -O1)
    set_source_files_properties(ggml/src/ggml-opt.cpp
        TARGET_DIRECTORY ggml-base PROPERTIES COMPILE_OPTIONS -O0)
    set_target_properties(vendor-hash PROPERTIES EXCLUDE_FROM_ALL ON)
endfunction()

if(NOT WIN32)
    cmake_language(DEFER CALL onyx_compile_cheaply)
endif()
