"""Holds each form of instruction that the emulator runs to what a GPU gave for it."""
