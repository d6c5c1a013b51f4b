"""Counts the single tests in Meson's JUnit log, and names those that failed."""

import sys
from xml.etree import ElementTree

PROJECT = "rankgrid"


def main(path: str) -> int:
    passed = failed = skipped = 0
    for case in ElementTree.parse(path).iter("testcase"):
        if case.find("failure") is not None or case.find("error") is not None:
            failed += 1
            print(f"FAILED {case.get('classname')}: {case.get('name')}")
        elif case.find("skipped") is not None:
            # Meson files a whole program here when it has no test of the wanted kind.
            skipped += case.get("classname") != PROJECT
        else:
            passed += 1
    print(f"{passed} passed, {failed} failed" + (f", {skipped} skipped" if skipped else ""))
    return 1 if failed or not passed else 0


if __name__ == "__main__":
    sys.exit(main(sys.argv[1]))
