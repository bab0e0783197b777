"""The development tasks behind `build_tools/dev`."""
