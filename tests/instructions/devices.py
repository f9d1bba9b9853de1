"""Runs trials in the emulator, or on a GPU through its driver."""

import ctypes
import functools
import hashlib
import re
from ctypes import byref, c_bool, c_char_p, c_size_t, c_uint64, c_void_p

import numpy as np
from support import NORMCHECK

from instructions.inputs import THREADS, input_bytes
from instructions.trials import BLOCK, HEADER, other_trials, trial_of


@functools.cache
def probe():
    library = ctypes.CDLL(str(NORMCHECK.parent / "emulator-probe.so"))
    library.probe_open.restype = c_void_p
    library.probe_run.restype = c_char_p
    return library


@functools.cache
def forms():
    """The name, the operands and whether it is vectorized, for each form of the emulator."""
    found = []
    each = ctypes.CFUNCTYPE(None, c_char_p, c_char_p, c_bool)
    probe().probe_list(each(lambda name, letters, fast: found.append((name, letters, fast))))
    return sorted((name.decode(), letters.decode(), fast) for name, letters, fast in found)


def all_trials():
    """trap has no result to compare."""
    own = [trial_of(name, operands) for name, operands, _ in forms() if name != "trap"]
    return [*own, *other_trials()]


def module_of(trials):
    return (HEADER + "".join(t.kernel(f"k{i}") for i, t in enumerate(trials))).encode()


def digest(trial, results):
    """Which of two NaNs f64 arithmetic keeps is up to the compiler, so all count as one."""
    if re.fullmatch(r"(add|sub|mul|fma|mad|div|min|max|atom|red)\..*f64", trial.name):
        words = np.frombuffer(results, np.uint64)
        results = np.where(np.isnan(words.view(np.float64)), ~np.uint64(0), words).tobytes()
    return hashlib.sha256(results).hexdigest()[:16]


def in_emulator(trials):
    emulator = c_void_p(probe().probe_open())
    ptx = module_of(trials)
    names = [f"k{i}".encode() for i in range(len(trials))]
    for name, trial in zip(names, trials):
        given = input_bytes(trial.sources)
        # A GPU's allocations are aligned, as the elements of these are.
        inputs, outputs = ((ctypes.c_longdouble * (len(given) // 16))() for _ in range(2))
        ctypes.memmove(inputs, given, len(given))
        sizes = (THREADS // BLOCK, BLOCK)
        wrong = probe().probe_run(
            emulator, ptx, name, *sizes, inputs, outputs, c_size_t(len(given))
        )
        assert not wrong, (trial.name, wrong)
        yield bytes(outputs)


class Gpu:
    def __init__(self):
        self.driver = ctypes.CDLL("libcuda.so.1")
        context = c_void_p()
        self.call("cuInit", 0)
        self.call("cuDevicePrimaryCtxRetain", byref(context), 0)
        self.call("cuCtxSetCurrent", context)

    def call(self, name, *arguments):
        code = getattr(self.driver, name)(*arguments)
        assert code == 0, f"{name} gave error {code}"

    def name(self):
        text = ctypes.create_string_buffer(128)
        self.call("cuDeviceGetName", text, len(text), 0)
        return text.value.decode()

    def run(self, trials):
        module, kernel, inputs, outputs = c_void_p(), c_void_p(), c_uint64(), c_uint64()
        size = c_size_t(len(input_bytes(trials[0].sources)))
        results = ctypes.create_string_buffer(size.value)
        arguments = (c_void_p * 2)(ctypes.addressof(inputs), ctypes.addressof(outputs))
        self.call("cuModuleLoadData", byref(module), module_of(trials))
        self.call("cuMemAlloc_v2", byref(inputs), size)
        self.call("cuMemAlloc_v2", byref(outputs), size)
        for i, trial in enumerate(trials):
            self.call("cuModuleGetFunction", byref(kernel), module, f"k{i}".encode())
            self.call("cuMemcpyHtoD_v2", inputs, input_bytes(trial.sources), size)
            self.call("cuMemsetD8_v2", outputs, 0, size)
            sizes = (THREADS // BLOCK, 1, 1, BLOCK, 1, 1)
            self.call("cuLaunchKernel", kernel, *sizes, 0, None, arguments, None)
            self.call("cuMemcpyDtoH_v2", results, outputs, size)
            yield results.raw
