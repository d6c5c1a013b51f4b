"""Copies into a folder the licences of the conda packages whose files standard input names."""

import json
import shutil
import sys
from pathlib import Path
from typing import Any


def package_of(file: Path) -> dict[str, Any] | None:
    for prefix in file.parents:
        for record in prefix.glob("conda-meta/*.json"):
            package: dict[str, Any] = json.loads(record.read_text())
            if str(file.relative_to(prefix)) in package["files"]:
                return package
    return None


def main(folder: Path) -> None:
    folder.mkdir()
    lines = set()
    for file in (Path(line).resolve() for line in sys.stdin.read().splitlines()):
        package = package_of(file)
        if not package:
            lines.add(f"{file.name}: not from conda-forge\n")
            continue
        lines.add(
            f"{package['name']} {package['version']}: {package['license']}, {package['url']}\n"
        )
        # `conda clean` removes the texts. The package at that address has them.
        texts = Path(
            package.get("extracted_package_dir") or package["link"]["source"], "info/licenses"
        )
        if texts.is_dir():
            shutil.copytree(texts, folder / package["name"], dirs_exist_ok=True)
    (folder / "packages.txt").write_text("".join(sorted(lines)))


if __name__ == "__main__":
    main(Path(sys.argv[1]))
