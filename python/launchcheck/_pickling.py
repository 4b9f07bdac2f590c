"""Takes a function to the Python that runs its trials. pickle alone knows a function or class only by its name.

What belongs to a module that can be imported is found there. What belongs to a script or a notebook is copied, with
the global values that it names, so the script is never run a second time.
"""

from __future__ import annotations

import _thread
import builtins
import dataclasses
import dis
import enum
import functools
import importlib.util
import marshal
import pickle
import sys
import threading
from collections.abc import Iterator
from types import CellType, CodeType, FunctionType, MappingProxyType, ModuleType, new_class
from typing import Any

_FUNCTION_ATTRIBUTES = (*functools.WRAPPER_ASSIGNMENTS, "__defaults__", "__kwdefaults__", "__dict__")
#: Python makes these anew with each class.
_MADE_WITH_A_CLASS = ("__dict__", "__weakref__", "_abc_impl")
#: A dataclass knows its fields by the identity of these.
_MARKERS = {id(marker): name for name, marker in vars(dataclasses).items()}


def _is_importable(name: str | None) -> bool:
    return (
        name not in ("__main__", "__mp_main__") and getattr(sys.modules.get(name or ""), "__spec__", None) is not None
    )


def _is_known_by_name(thing: Any) -> bool:
    if not _is_importable(getattr(thing, "__module__", None)):
        return False
    found: object = sys.modules[thing.__module__]
    for name in thing.__qualname__.split("."):
        found = getattr(found, name, None)
    return found is thing


def _names_in(code: CodeType, *kinds: str) -> Iterator[str]:
    yield from (step.argval for step in dis.get_instructions(code) if step.opname in kinds)
    for inner in code.co_consts:
        if isinstance(inner, CodeType):
            yield from _names_in(inner, *kinds)


def _module(name: str, file: str | None) -> ModuleType:
    try:
        return importlib.import_module(name)
    except ModuleNotFoundError as error:  # pytest can import a test by its path alone
        spec = importlib.util.spec_from_file_location(name, file) if f"{name}.".startswith(f"{error.name}.") else None
        if spec is None or spec.loader is None:
            raise
    module = sys.modules[name] = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(module)
    return module


def _new_function(code: CodeType, home: ModuleType | dict[str, Any], cells: tuple[CellType, ...]) -> FunctionType:
    known = home if isinstance(home, dict) else vars(home)
    known.setdefault("__builtins__", builtins)
    return FunctionType(code, known, closure=cells)


def _new_cell() -> CellType:
    return CellType()


def _fill(thing: Any, attributes: dict[str, Any]) -> None:
    for name, value in attributes.items():
        if name == "__globals__":
            thing.__globals__.update(value)
        else:
            setattr(thing, name, value)


def _then_filled(make: Any, arguments: tuple[Any, ...], attributes: dict[str, Any]) -> Any:
    """The attributes come in a second step, as they may lead back to the thing itself."""
    return make, arguments, attributes, None, None, _fill


def _new_class(kind: type, name: str, bases: tuple[type, ...], members: dict[str, Any]) -> type:
    def fill(body: dict[str, Any]) -> None:
        for key, value in members.items():  # an enumeration does not notice `update`
            body[key] = value

    return new_class(name, bases, {"metaclass": kind}, fill)


def _copied_class(copied: type) -> Any:
    members = {name: value for name, value in vars(copied).items() if name not in _MADE_WITH_A_CLASS}
    first = {}
    if isinstance(copied, enum.EnumMeta):  # its members cannot be added later
        first = {name: member.value for name, member in vars(copied)["_member_map_"].items()}
        members = {name: value for name, value in members.items() if isinstance(value, (FunctionType, property))}
    return _then_filled(_new_class, (type(copied), copied.__name__, copied.__bases__, first), members)


class Pickler(pickle.Pickler):
    def __init__(self, file: Any) -> None:
        super().__init__(file, pickle.HIGHEST_PROTOCOL)
        self._script_globals: dict[int, dict[str, Any]] = {}

    def reducer_override(self, thing: Any) -> Any:
        if isinstance(thing, ModuleType):
            return _module, (thing.__name__, vars(thing).get("__file__"))
        if isinstance(thing, CodeType):
            return marshal.loads, (marshal.dumps(thing),)
        if isinstance(thing, CellType):
            return _then_filled(_new_cell, (), {} if thing == CellType() else {"cell_contents": thing.cell_contents})
        if isinstance(thing, FunctionType) and not _is_known_by_name(thing):
            return self._function(thing)
        if isinstance(thing, type) and (not _is_importable(thing.__module__) or "<locals>" in thing.__qualname__):
            return _copied_class(thing)
        if type(thing).__module__ == "dataclasses" and (name := _MARKERS.get(id(thing))):
            return getattr, (dataclasses, name)
        if isinstance(thing, (staticmethod, classmethod)):
            return type(thing), (thing.__func__,)
        if isinstance(thing, property):
            return property, (thing.fget, thing.fset, thing.fdel)
        if isinstance(thing, MappingProxyType):
            return dict, (dict(thing),)
        if isinstance(thing, _thread.RLock):  # each of Triton's kernels has one
            return threading.RLock, ()
        return NotImplemented

    def _function(self, function: FunctionType) -> Any:
        attributes = {name: getattr(function, name) for name in _FUNCTION_ATTRIBUTES if hasattr(function, name)}
        known = function.__globals__
        name = known.get("__name__")
        home: ModuleType | dict[str, Any]
        if name and _is_importable(name):
            home = sys.modules[name]
        else:
            home = self._script_globals.setdefault(id(known), {"__name__": name})
            used = {
                each: known[each] for each in _names_in(function.__code__, "LOAD_GLOBAL", "LOAD_NAME") if each in known
            }
            # `import a.b` binds only `a`, so the parts of a package that the function may reach come along.
            reached = set(_names_in(function.__code__, "LOAD_ATTR", "LOAD_METHOD"))
            packages = [each.__name__ for each in used.values() if isinstance(each, ModuleType)]
            parts = []
            for package in packages:
                found = [f"{package}.{each}" for each in reached if f"{package}.{each}" in sys.modules]
                packages += found
                parts += [sys.modules[each] for each in found]
            attributes["__globals__"] = {**used, "__modules__": parts}
        return _then_filled(_new_function, (function.__code__, home, function.__closure__), attributes)
