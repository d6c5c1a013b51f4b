"""Stand-ins for CI servers. Each runs a pipeline's shell lines, every job in a folder of its own,
and moves the files between the jobs as its product would."""

import functools
import json
import os
import re
import shutil
import subprocess
from pathlib import Path

import yaml
from harness import RANKGRID, Run


class Server:
    """`lost` is a part of the names of the jobs that never start."""

    def __init__(self, project, pipeline):
        self.project, self.pipeline = project, pipeline
        self.kept = project.dir / "server" / "kept"
        self.labels = []

    def build(self, lost=None, **parameters):
        self.artifacts = self.project.dir / "server" / "artifacts"
        shutil.rmtree(self.artifacts, ignore_errors=True)
        self.labels.clear()
        self.run_jobs(lambda name: lost and lost in name, parameters)
        return Run(self.artifacts / "rankgrid-out", self.last.returncode, self.last.stdout)

    def begin(self, label):
        self.labels.append(label)
        self.workspace = self.project.dir / "server" / "workspace"
        shutil.rmtree(self.workspace, ignore_errors=True)
        shutil.copytree(self.project.dir / "repository", self.workspace)

    def shell(self, script, variables):
        path = f"{RANKGRID.parent}{os.pathsep}{os.environ['PATH']}"
        self.last = subprocess.run(
            ["sh", "-e", "-c", script],
            cwd=self.workspace,
            env=self.project.env | {"PATH": path, "WORKSPACE": str(self.workspace)} | variables,
            capture_output=True,
            text=True,
        )
        print(script, self.last.stdout, self.last.stderr)
        assert not (self.workspace / "ran").exists()

    @staticmethod
    def copy(source, target, path="."):
        path = path.removesuffix("**")
        if (source / path).exists():
            shutil.copytree(source / path, target / path, dirs_exist_ok=True)


class GitLab(Server):
    def run_job(self, job, variables):
        self.begin(job.get("tags"))
        if job["stage"] == "report":
            self.copy(self.artifacts, self.workspace)
        cached = job.get("cache", {}).get("paths", [])
        for path in cached:
            self.copy(self.kept, self.workspace, path)
        self.shell("\n".join(job["script"]), variables)
        for path in cached:
            assert job["cache"]["when"] == "always"
            self.copy(self.workspace, self.kept, path)
        assert job["artifacts"]["when"] == "always"
        for path in job["artifacts"]["paths"]:
            self.copy(self.workspace, self.artifacts, path)

    def run_jobs(self, is_lost, parameters):
        jobs = yaml.safe_load(self.pipeline)
        variables = {name: its["value"] for name, its in jobs["variables"].items()} | parameters
        for name, job in jobs.items():
            for shard in job["parallel"]["matrix"][0]["SHARD"] if "parallel" in job else []:
                if not is_lost(f"{name}.{shard}"):
                    self.run_job(jobs[job["extends"]] | job, variables | {"SHARD": str(shard)})
        self.run_job(jobs["report"], variables)


class GitHub(Server):
    def use(self, action, inputs):
        path = inputs.get("path", "").partition("\n")[0]
        if action == "upload-artifact":
            self.copy(self.workspace / path, self.artifacts / inputs["name"])
        elif action == "download-artifact":
            for artifact in self.artifacts.glob(inputs["pattern"]):
                self.copy(artifact, self.workspace / path)
        elif action == "cache/restore":
            self.copy(self.kept, self.workspace, path)
        elif action == "cache/save":
            self.copy(self.workspace, self.kept, path)

    def run_job(self, job, variables, context):
        def expand(text):
            pattern = r"\$\{\{ *(?:'(.*?)'|(.*?)) *\}\}"
            return re.sub(pattern, lambda found: found[1] or context.get(found[2], ""), text)

        label = job["runs-on"]
        self.begin([*map(expand, label)] if isinstance(label, list) else label)
        for step in job["steps"]:
            if "run" in step:
                own = {
                    name: expand(text) for name, text in (variables | step.get("env", {})).items()
                }
                self.shell(expand(step["run"]), own)
            else:
                inputs = {name: expand(str(value)) for name, value in step.get("with", {}).items()}
                self.use(re.match("actions/(.*)@", step["uses"])[1], inputs)

    def run_jobs(self, is_lost, parameters):
        workflow = yaml.safe_load(self.pipeline)
        jobs, report = workflow["jobs"], workflow["jobs"]["report"]
        context = {f"inputs.{name.lower()}": text for name, text in parameters.items()}
        variables = workflow["env"] | {"GITHUB_STEP_SUMMARY": str(self.project.dir / "summary")}
        assert set(report["needs"]) == set(jobs) - {"report"}
        for name in report["needs"]:
            for shard in jobs[name]["strategy"]["matrix"]["shard"]:
                if not is_lost(f"{name}.{shard}"):
                    self.run_job(jobs[name], variables, context | {"matrix.shard": str(shard)})
        self.run_job(report, variables, context)


@functools.cache
def nodes_of(jenkinsfile, parameters):
    command = ["groovy", Path(__file__).with_name("jenkins.groovy"), jenkinsfile]
    quick_start = {"JAVA_OPTS": "-XX:TieredStopAtLevel=1"}
    return json.loads(
        subprocess.check_output(command, env=os.environ | quick_start | dict(parameters))
    )


class Jenkins(Server):
    def nodes(self, parameters):
        file = self.project.write("Jenkinsfile", self.pipeline)
        return nodes_of(file, tuple(parameters.items()))

    def take_step(self, step):
        if step["step"] == "sh":
            self.shell(step["script"], step["env"])
        elif step["step"] == "stash":
            self.copy(self.workspace, self.artifacts / step["name"], step["includes"])
        elif step["step"] == "unstash":
            self.copy(self.artifacts / step["name"], self.workspace)
        elif step["step"] == "copyArtifacts":
            self.copy(self.kept, self.workspace, step["filter"])
        elif step["step"] == "archiveArtifacts":
            for path in step["artifacts"].split(", "):
                self.copy(self.workspace, self.kept, path)
                self.copy(self.workspace, self.artifacts, path)
        else:
            assert (self.workspace / step["testResults"]).exists()

    def run_jobs(self, is_lost, parameters):
        for node in self.nodes(parameters):
            if not is_lost(node["steps"][-1].get("name", "")):
                self.begin(node["label"])
                for step in node["steps"]:
                    self.take_step(step)
