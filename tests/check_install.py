"""Installs fedmq as users do. It is slow and needs an index, so `make test-install` runs it."""

import subprocess
import sys
from pathlib import Path

import pytest

ROOT = Path(__file__).parent.parent


def install(folder, requirement):
    subprocess.run([sys.executable, "-m", "venv", folder / "venv"], check=True)
    subprocess.run([folder / "venv/bin/pip", "install", "--quiet", requirement], check=True)
    return lambda program, *arguments: subprocess.run(
        [folder / "venv/bin" / program, *arguments], cwd=folder, capture_output=True, text=True
    )


@pytest.fixture(scope="module")
def wheel(tmp_path_factory):
    folder = tmp_path_factory.mktemp("wheel")
    build = [sys.executable, "-m", "pip", "wheel", "--quiet", "--no-deps", "--wheel-dir", folder]
    subprocess.run([*build, ROOT], check=True)
    return next(folder.glob("*.whl"))


@pytest.mark.parametrize("source", ["wheel", "git"])
def test_the_demo_runs_outside_the_checkout(tmp_path, wheel, source):
    # The pip that comes with Python 3.11 takes a git URL only with a host.
    url = wheel.as_uri() if source == "wheel" else f"git+file://localhost{ROOT}"
    demo = install(tmp_path, f"fedmq[server] @ {url}")("fedmq", "demo")
    assert demo.returncode == 0, demo.stderr
    assert "the fleet together" in demo.stdout


def test_a_device_install_has_the_agent_and_says_what_operators_need(tmp_path, wheel):
    run = install(tmp_path, wheel)
    (tmp_path / "log.csv").write_text("a,b\n1,x\n2,y\n")
    assert "2 rows" in run("fedmq-agent", "check", "log.csv").stdout
    assert "classes" in run("fedmq", "task", "log.csv", "--label", "b").stdout
    assert "fedmq[server]" in run("fedmq", "coordinator").stderr
    run("fedmq-agent", "install", "--root", "image")
    assert (tmp_path / "image/etc/systemd/system/fedmq-agent.service").exists()
