"""`dev docs`: the API reference, from the comments in the sources."""
