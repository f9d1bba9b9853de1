# A CTest test. cmake -S . -B build -DADAPTER=/path/to/adapter.cu && ctest --test-dir build
cmake_minimum_required(VERSION 3.20)
project(kernels NONE)
enable_testing()

find_program(NORMCHECK normcheck REQUIRED)
add_test(NAME normcheck COMMAND ${NORMCHECK} run ${ADAPTER} --junit normcheck.xml)
# Exit code 3 is an incomplete check, as on a machine with no GPU. Leave this out to fail on it.
set_tests_properties(normcheck PROPERTIES SKIP_RETURN_CODE 3)
