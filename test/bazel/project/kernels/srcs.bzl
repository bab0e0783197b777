"""The one source list of the Bazel build and the CMake build."""

SOURCES = [
    "answer.c",
    "helper.c",
]
