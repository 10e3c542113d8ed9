"""Build and run the Dockerfile with bubblewrap in place of a container engine.

A stage is a folder that becomes the root. The base image is stood in for by this machine's /usr
and /etc, and a Python of the version that FROM names. The network is the machine's own.
"""

import json
import os
import re
import shlex
import shutil
import subprocess
from dataclasses import dataclass, field
from fnmatch import fnmatch
from pathlib import Path
from string import Template

ROOT = Path(__file__).parents[2]
DOCKERFILE = ROOT / "deploy/Dockerfile"
SYSTEM = ("/usr", "/etc", "/bin", "/lib", "/lib64")


def instructions():
    text = re.sub(r"(?m)^\s*#.*\n", "", DOCKERFILE.read_text()).replace("\\\n", "")
    return [line.split(maxsplit=1) for line in text.splitlines() if line.strip()]


def python_version():
    [version] = set(re.findall(r"(?m)^FROM python:([\d.]+)", DOCKERFILE.read_text()))
    return version


def find_python():
    """The real path. A version manager's shim may be on the PATH and yet not run."""
    for folder in os.get_exec_path():
        if found := shutil.which(f"python{python_version()}", path=folder):
            ask = [found, "-c", "import sys; print(sys.executable)"]
            if answer := subprocess.run(ask, capture_output=True, text=True).stdout.strip():
                return Path(answer).resolve()
    return None


@dataclass
class Stage:
    root: Path
    python: Path
    env: dict = field(default_factory=lambda: {"PATH": "/base:/usr/bin:/bin", "LANG": "C.UTF-8"})
    workdir: str = "/"
    user: str = "0:0"
    commands: dict = field(default_factory=dict)  # of ENTRYPOINT, CMD and HEALTHCHECK

    def __post_init__(self):
        # bubblewrap would make the way to Python's mount point for root alone.
        for name in ("/base", "/tmp", self.python.parents[1]):
            self.path(name).mkdir(parents=True, exist_ok=True)
        (self.root / "base/python").symlink_to(self.python)
        self.run("true")  # makes the mount points

    def path(self, name):
        return self.root / (Path(self.workdir) / name).relative_to("/")

    def run(self, script):
        # However this machine reaches its package index, the build does too.
        wanted = re.compile(r"(?i)PIP_.*|SSL_CERT_.*|\w+_proxy")
        access = {name: value for name, value in os.environ.items() if wanted.fullmatch(name)}
        subprocess.run([*self._enter("--bind", access), "sh", "-c", script], check=True)

    def container(self, command, **env):
        """The arguments that run `command` as the image's user, on a read-only root."""
        uid, gid = self.user.split(":")
        enter = self._enter("--ro-bind", env)
        if os.geteuid():
            return [*enter, "--unshare-user", "--uid", uid, "--gid", gid, *command]
        become = [f"--reuid={uid}", f"--regid={gid}", "--clear-groups", "--pdeathsig=keep"]
        return [*enter, "setpriv", *become, *command]

    def _enter(self, bind, env):
        shared = [*SYSTEM, str(self.python.parents[1])]
        return [
            *(shutil.which("bwrap"), bind, str(self.root), "/", "--die-with-parent", "--clearenv"),
            *(word for path in shared for word in ("--ro-bind-try", path, path)),
            *("--dev", "/dev", "--ro-bind", "/proc", "/proc", "--chdir", self.workdir),
            *(word for pair in (self.env | env).items() for word in ("--setenv", *pair)),
        ]


def build(folder, python):
    """Return the last stage. An instruction that is not known here is an error."""
    stages = {}
    for keyword, text in instructions():
        words = shlex.split(text)
        if keyword == "FROM":
            stage = stages[words[-1]] = Stage(folder / str(len(stages)), python)
        elif keyword == "ENV":
            pairs = (word.split("=", 1) for word in words)
            stage.env |= {name: Template(value).substitute(stage.env) for name, value in pairs}
        elif keyword == "WORKDIR":
            stage.workdir = text
            stage.path(".").mkdir(parents=True, exist_ok=True)
        elif keyword == "COPY" and words[0].startswith("--from="):
            source = stages[words[0].removeprefix("--from=")].path(words[1])
            shutil.copytree(source, stage.path(words[2]), symlinks=True)
        elif keyword == "COPY":
            for source in words[:-1]:
                _copy_from_context(source, stage.path(words[-1]))
        elif keyword == "RUN":
            stage.run(text)
        elif keyword == "USER":
            stage.user = text
        elif keyword in ("ENTRYPOINT", "CMD", "HEALTHCHECK"):
            stage.commands[keyword] = json.loads(text[text.index("[") :])
        else:
            assert keyword == "EXPOSE", f"{keyword} is not understood"
    return stage


def _copy_from_context(name, folder):
    kept = re.findall(r"(?m)^!(.*)", (ROOT / ".dockerignore").read_text())
    assert any(fnmatch(name, pattern) for pattern in kept), f".dockerignore leaves out {name}"
    if (ROOT / name).is_dir():
        shutil.copytree(ROOT / name, folder, ignore=shutil.ignore_patterns("__pycache__"))
    else:
        folder.mkdir(exist_ok=True)
        shutil.copy(ROOT / name, folder)
