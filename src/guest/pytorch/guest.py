"""The guest's functions, as guest/dry/computed_values.cpp declares them."""

from __future__ import annotations

import ctypes
from ctypes import c_bool, c_char, c_char_p, c_int, c_int64, c_size_t, c_uint64, c_void_p
from typing import Any

# How far bytes can be trusted. A guess was computed from bytes that were not all true.
UNKNOWN, GUESSED, TRUE = range(3)


class Reading(ctypes.Structure):
    """A range of device memory as it was when `look` was called. It lasts until the operator is left."""

    _fields_ = (
        ("truth", c_int),
        ("is_uniform", c_bool),  # every element is `element`
        ("data", c_void_p),  # the bytes, if they lie in one piece
        ("number", c_size_t),
        ("element", c_char * 16),
    )


_library = ctypes.PyDLL(None)


def _function(name: str, result: Any, *parameters: Any) -> Any:
    function = _library[f"launchcheck_{name}"]
    function.restype, function.argtypes = result, parameters
    return function


enter = _function("enter_operator", c_bool)
unprotect = _function("unprotect_inputs", None)
expect_count = _function("expect_count", None, c_int64, c_bool)
has_launched = _function("operator_has_launched", c_bool)
leave = _function("leave_operator", None, c_bool)
look = _function("look", None, c_void_p, c_size_t, c_size_t, ctypes.POINTER(Reading))
pieces_are_true = _function("pieces_are_true", c_bool, c_size_t, c_void_p, c_size_t, c_size_t)
fetch = _function("fetch", None, c_size_t, c_void_p)
store = _function("store", c_bool, c_void_p, c_size_t, c_void_p, c_size_t, c_int)
philox = _function("philox", None, c_uint64, c_uint64, c_size_t, c_size_t, c_void_p)
room = _function("room_for_values", c_size_t)
make_room = _function("make_room_for_values", None, c_size_t)
device_assert = _function("device_assert", c_bool, c_char_p)

# Each thread has its own handler of PyTorch's warnings.
_c10 = ctypes.PyDLL("libc10.so")
warning_handler = ctypes.PYFUNCTYPE(c_void_p)(("_ZN3c1012WarningUtils19get_warning_handlerEv", _c10))
set_warning_handler = ctypes.PYFUNCTYPE(None, c_void_p)(
    ("_ZN3c1012WarningUtils19set_warning_handlerEPNS_14WarningHandlerE", _c10)
)
DEAF_HANDLER = _function("deaf_warning_handler", c_void_p)()

memory_at = ctypes.PYFUNCTYPE(ctypes.py_object, c_void_p, ctypes.c_ssize_t, c_int)(
    ("PyMemoryView_FromMemory", ctypes.pythonapi)
)
