"""Judging a module or a function that has no adapter.

`infer` works out a Binding from what the thing claims and from a few probes. `wrap` turns a Binding
into a subject, and probes nothing, so a Binding that is printed as a declaration pins the result.
"""
