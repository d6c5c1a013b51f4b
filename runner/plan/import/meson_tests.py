"""Prints the tests of a Meson build folder as JSON, for `rankgrid import meson`.

`meson introspect` leaves out should_fail and how variables are joined, so this reads what
`meson test` reads. That is a pickle; every class in it is replaced by an inert stand-in, so that
no code of Meson's or of the project's is run, and any release of Meson will do.
"""

from __future__ import annotations

import json
import pickle
import shlex
import sys
from pathlib import Path
from types import SimpleNamespace
from typing import Any

PROTOCOLS = ("exitcode", "tap", "gtest", "rust")
NO_SETUP = SimpleNamespace(exe_wrapper=[], timeout_multiplier=1, env=SimpleNamespace(envvars=[]))


class StandIn:
    kind = ""
    arguments: tuple[Any, ...] = ()

    def __init__(self, *arguments: Any) -> None:
        self.arguments = arguments

    def __setstate__(self, state: Any) -> None:
        if isinstance(state, dict):
            self.__dict__.update(state)

    def __setitem__(self, key: Any, value: Any) -> None:
        pass

    def extend(self, items: Any) -> None:
        pass


class Reader(pickle.Unpickler):
    def find_class(self, module: str, name: str) -> Any:
        return type("StandIn", (StandIn,), {"kind": name})


def load(path: Path) -> Any:
    with path.open("rb") as file:
        return Reader(file).load()


def describe_change(method: Any, name: str, values: list[str], separator: str) -> dict[str, str]:
    # A function is pickled by its name, and a method as getattr(owner, name).
    operation = method.arguments[1] if method.kind == "getattr" else method.kind
    return {
        "name": name,
        "operation": operation.rpartition("_")[2],
        "value": separator.join(values),
        "separator": separator,
    }


def is_in_suites(test: Any, wanted: list[str]) -> bool:
    """Each is PROJECT:SUITE, :SUITE, PROJECT: or a name that may be either."""
    for own in test.suite:
        project, _, suite = own.partition(":")
        if {project, suite, f"{project}:", f":{suite}", own} & set(wanted):
            return True
    return False


def describe(test: Any, setup: Any) -> dict[str, Any]:
    is_emulated = test.exe_wrapper and test.needs_exe_wrapper and test.is_cross_built
    emulator = test.exe_wrapper.command if is_emulated else []
    # A script runs on this machine, and is told how to start what was built for the other.
    wrapper = emulator if test.cmd_is_exe else []
    changes = [describe_change(*change) for change in setup.env.envvars + test.env.envvars]
    if emulator:
        value = " ".join(map(shlex.quote, emulator))
        changes.append({"name": "MESON_EXE_WRAPPER", "operation": "set", "value": value})
    changes += [
        {"name": name, "operation": "unset"} for name in getattr(test.env, "unset_vars", ())
    ]
    # An enum's member is pickled by its value or by its name, depending on Python's version.
    protocol = test.protocol.arguments[-1]
    return {
        "name": test.name,
        "suites": test.suite,
        "command": [*(setup.exe_wrapper or []), *wrapper, *test.fname, *test.cmd_args],
        "env": changes,
        "workdir": test.workdir,
        "timeout": max(test.timeout or 0, 0) * setup.timeout_multiplier,
        "excluded": is_in_suites(test, getattr(setup, "exclude_suites", [])),
        "version": getattr(test, "version", ""),
        "parallel": test.is_parallel,
        "should_fail": getattr(test, "should_fail", getattr(test, "expected_fail", False)),
        "exit": getattr(test, "expected_exitcode", None) or 0,
        "protocol": PROTOCOLS[protocol] if isinstance(protocol, int) else protocol.lower(),
    }


def main() -> None:
    private = Path(sys.argv[1]) / "meson-private"
    try:
        build = load(private / "build.dat")
        setup = build.test_setups.get(build.test_setup_default_name, NO_SETUP)
    except (OSError, AttributeError, TypeError, pickle.UnpicklingError):
        setup = None
    tests = [describe(test, setup or NO_SETUP) for test in load(private / "meson_test_setup.dat")]
    json.dump({"tests": tests, "setup_unknown": setup is None}, sys.stdout)


if __name__ == "__main__":
    main()
