# Read by llama-cpp-python's build after each project() call: compiles only what localagent loads, and quickly.
if(NOT PROJECT_NAME STREQUAL "llama.cpp")
    return()
endif()

# The bindings force this on in the cache, which a plain variable hides.
set(LLAMA_BUILD_COMMON OFF)

# These releases of GCC optimise away the configuration of AMX tiles, and the first prompt then crashes.
if(CMAKE_CXX_COMPILER_ID STREQUAL "GNU" AND CMAKE_SYSTEM_PROCESSOR MATCHES "x86_64|AMD64"
   AND CMAKE_CXX_COMPILER_VERSION MATCHES "^(11\\.[0-4]|12\\.[0-3]|13\\.[0-2])\\.")
    add_compile_options(-mno-amx-tile -mno-amx-int8 -mno-amx-bf16)
endif()

# A model's time goes into ggml's kernels, which stay fully optimised. The rest loads files and lays out graphs.
function(localagent_economise)
    if(TARGET vendor-hash)
        set_target_properties(vendor-hash PROPERTIES EXCLUDE_FROM_ALL ON)
    endif()
    if(MSVC)
        return()
    endif()
    target_compile_options(llama PRIVATE -O0 -fvisibility-inlines-hidden)
    target_precompile_headers(llama PRIVATE <algorithm> <functional> <map> <memory> <set> <sstream> <string>
                              <unordered_map> <vector>)
    foreach(name llama-batch llama-kv-cache llama-vocab unicode)
        set_source_files_properties(${PROJECT_SOURCE_DIR}/src/${name}.cpp TARGET_DIRECTORY llama
                                    PROPERTIES COMPILE_OPTIONS -O1 SKIP_PRECOMPILE_HEADERS ON)
    endforeach()
    target_compile_options(ggml-base PRIVATE $<$<COMPILE_LANGUAGE:CXX>:-O1>)
    target_compile_options(ggml PRIVATE -O1)
    set(ggml ${PROJECT_SOURCE_DIR}/ggml/src)
    set_source_files_properties(${ggml}/ggml-backend-meta.cpp ${ggml}/ggml-opt.cpp TARGET_DIRECTORY ggml-base
                                PROPERTIES COMPILE_OPTIONS -O0)
    set_source_files_properties(${ggml}/ggml-quants.c TARGET_DIRECTORY ggml-base PROPERTIES COMPILE_OPTIONS -O2)
endfunction()
cmake_language(DEFER CALL localagent_economise)
