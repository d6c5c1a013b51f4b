"""A project with a history, for `bisect`."""

import hashlib
import json
import subprocess

from harness import Project

GIT = ("git", "-c", "user.name=A", "-c", "user.email=a@example.org")
GIT += ("-c", "protocol.file.allow=always", "-c", "commit.gpgSign=false")


class Repository(Project):
    """The checkout is FOLDER/NAME. What the tests keep for themselves lies beside it."""

    def __init__(self, folder, name="project"):
        super().__init__(folder / name, folder / "cache")
        self.outside = folder
        self.env |= {"OUTSIDE": str(folder), "RANKGRID_LOCK_DIR": str(folder / "locks")}
        if not self.dir.exists():
            self.dir.mkdir(parents=True)
            self.git("init", "-q")

    def git(self, *words):
        done = subprocess.run([*GIT, *words], cwd=self.dir, capture_output=True, text=True)
        assert done.returncode == 0, done.stderr
        return done.stdout.strip()

    def commit(self, files=None):
        for name, text in (files or {}).items():
            self.write(name, text)
        self.git("add", "--", *(files or ()))
        self.git("commit", "-q", "--allow-empty", "-m", f"Change {', '.join(files or ())}")
        return self.git("rev-parse", "HEAD")

    def snapshot(self):
        """Of all files, those of git too."""
        return {
            path: (hashlib.sha256(path.read_bytes()).digest(), path.stat().st_mtime_ns)
            for path in self.dir.rglob("*")
            if path.is_file()
        }

    def leftovers(self):
        return list((self.outside / "cache").glob("bisect/*"))

    def bisect(self, cell, good, *args, status=0, **options):
        before = self.snapshot()
        done = self.command(
            "bisect", "rankgrid-out", cell, "--good", good, "--json", *args, **options
        )
        print(done.stderr, done.stdout)
        assert done.returncode == status
        assert self.snapshot() == before
        assert not self.leftovers()
        return json.loads(done.stdout)
