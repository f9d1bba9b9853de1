"""Judging a model's norm layers on the tensors of a real step.

Hooks write each call's tensors to a folder, and `normcheck compare` judges that. Nothing here
calls a layer or changes it.
"""
