"""Which old builds are deleted: never one that is in use, on any node, and never a file of the user's."""

import json
import os
import signal
import subprocess
import sys
import time
from pathlib import Path

import pytest
from support.building import SHARED_CACHE, SMALL, cudakiln, cudakiln_environment
from support.slurm import start_slurm

from cudakiln.build.publish import history, pushing
from cudakiln.build.publish.old_builds import clear_failure, drop_old
from cudakiln.build.verify import checking
from cudakiln.host import claims
from cudakiln.host.files import link_or_copy

DAY = 24 * 3600
WAITING = "touch started; until [ -e finish ]; do sleep 0.05; done"
ON_ANOTHER_NODE = ("unshare", "--user", "--map-root-user", "--uts", "sh", "-c", 'hostname node7 && exec "$@"', "sh")


class Images:
    """An output folder, whose builds all have one SIF."""

    def __init__(self, folder, sif=None):
        self.output, self.sif = folder / "images", sif

    def publish(self):
        partial = self.output / ".builds/.next"
        (partial / "layers").mkdir(parents=True)
        (partial / "Dockerfile").write_text("COPY layers/base.sh /mnt/layers/\n")
        for name in ("layers/base.sh", "spec.yaml", "build.log"):
            (partial / name).write_text("ours")
        link_or_copy(self.sif or partial / "spec.yaml", partial / "image.sif")
        facts = {"engine": "apptainer", "tested": True, "size": (partial / "image.sif").stat().st_size}
        build = history.publish(partial, "lab", facts)
        drop_old(self.output, "lab", 3, print)
        return build.folder

    def outlasts_rebuilds(self, folder):
        for _ in range(3):
            self.publish()
        return (folder / "image.sif").exists()

    def age_claims(self, seconds):
        for claim in self.output.glob(".builds/.claim-*"):
            if not claim.is_symlink():
                os.utime(claim, (0, claim.stat().st_mtime - seconds))


@pytest.fixture
def images(tmp_path):
    return Images(tmp_path)


@pytest.fixture
def real_images(tmp_path, small_build):
    return Images(tmp_path, (small_build / "image.sif").resolve())


def wait_for(condition):
    deadline = time.monotonic() + 120
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.02)


def test_the_rejected_builds_go_before_the_one_that_was_rolled_back_to(images, kiln):
    good, *rejected = (images.publish() for _ in range(3))
    kiln("rollback", "lab", "--to", good.name)
    for _ in rejected:
        images.publish()
        assert kiln("rollback", "lab", "--json").json["build"] == good.name
    assert not any(map(Path.exists, rejected))
    assert not images.outlasts_rebuilds(good)


def test_what_the_user_changed_or_added_outlasts_its_build(images):
    untouched, used = images.publish(), images.publish()
    later = time.time() + 60
    (used / "layers/mine.sh").write_text("mine")
    (used / "results").mkdir()
    (used / "results/loss.csv").write_text("mine")
    for name in ("spec.yaml", "image.sif"):
        (used / name).unlink()
        (used / name).write_text("mine, and longer")
        os.utime(used / name, (later, later))
    assert not images.outlasts_rebuilds(untouched) and not untouched.exists()
    left = sorted(str(path.relative_to(used)) for path in used.rglob("*") if path.is_file())
    assert left == ["image.sif", "layers/mine.sh", "results/loss.csv", "spec.yaml"]
    assert len(history.builds(images.output)) == 3


def test_notes_beside_a_failures_log_stay(tmp_path):
    for name in ("build.log", "smoke.json", "notes.txt"):
        (tmp_path / name).touch()
    clear_failure(tmp_path)
    assert os.listdir(tmp_path) == ["notes.txt"]


@pytest.mark.parametrize("target", ["/no/such/place", "../data", "gone", None])
def test_no_build_or_rollback_takes_the_name_of_a_users_link_or_file(images, kiln, tmp_path, target):
    images.publish()
    (tmp_path / "data").mkdir()
    (link := images.output / "lab").unlink()
    link.symlink_to(target) if target else link.write_text("mine")
    before = link.lstat()
    for words in (["rollback", "lab"], ["build", *SMALL, "--name", "lab", "--offline"]):
        assert "is in the way" in kiln(*words).stderr
    assert link.lstat() == before


def hold(folder, *prefix):
    script = f'{claims.SHELL_FUNCTION}\nclaim_build "$1" $$; echo claimed; exec sleep 600'
    words = [*prefix, "bash", "-euo", "pipefail", "-c", script, "bash", folder]
    holder = subprocess.Popen(words, stdout=subprocess.PIPE, start_new_session=True)
    assert holder.stdout.readline() == b"claimed\n"
    return holder


@pytest.mark.parametrize("node", [(), ON_ANOTHER_NODE], ids=["here", "elsewhere"])
def test_a_claim_holds_until_its_process_is_known_to_be_dead(images, node):
    folder = images.publish()
    with hold(folder, *node) as holder:
        try:
            assert images.outlasts_rebuilds(folder)
        finally:
            # With the shell that would take the claim back, as when a node fails.
            os.killpg(holder.pid, signal.SIGKILL)
    assert images.outlasts_rebuilds(folder) == bool(node)
    images.age_claims(DAY)
    assert not images.outlasts_rebuilds(folder) and not list(images.output.glob(".builds/.claim-*"))


def test_a_process_on_another_node_renews_its_claim_and_gives_it_back(images, tmp_path):
    # Its clock runs fast.
    (tmp_path / "sleep").write_text('#!/bin/sh\n[ "$1" = 1 ] || exec /bin/sleep "$1"\n')
    (tmp_path / "sleep").chmod(0o755)
    folder = images.publish()
    with hold(folder, "env", f"PATH={tmp_path}:{os.defpath}", *ON_ANOTHER_NODE) as holder:
        try:
            images.age_claims(2 * DAY)
            wait_for(lambda: claims.is_claimed(folder))
        finally:
            holder.terminate()
    wait_for(lambda: not claims.is_claimed(folder))


def start(*words, cwd):
    return subprocess.Popen(list(map(str, words)), cwd=cwd, env=cudakiln_environment())


@pytest.mark.parametrize("way", ["run", "wrapper"])
def test_a_running_command_keeps_its_build(real_images, tmp_path, way):
    folder, words = real_images.publish(), [sys.executable, "-m", "cudakiln", "run", "lab", "--"]
    if way == "wrapper":
        cudakiln("job", "lab", "--format=module", "--prefix=site", cwd=tmp_path)
        words = list(tmp_path.glob("site/share/cudakiln/wrappers/*/in-image"))
    with start(*words, "sh", "-c", WAITING, cwd=tmp_path) as command:
        try:
            wait_for(lambda: (tmp_path / "started").exists() or command.poll() is not None)
            assert real_images.outlasts_rebuilds(folder)
        finally:
            (tmp_path / "finish").touch()
    assert command.returncode == 0 and not real_images.outlasts_rebuilds(folder)


@pytest.mark.parametrize(
    ("words", "module", "name"),
    [
        (["smoke", "lab", "--only=libaio"], checking, "run_test_cuda"),
        (["push", "lab", "copy.sif"], pushing, "copy_sif"),
    ],
)
def test_smoke_and_push_outlast_rebuilds(real_images, kiln, monkeypatch, words, module, name):
    folder, work = real_images.publish(), getattr(module, name)

    def after_rebuilds(*arguments):
        assert real_images.outlasts_rebuilds(folder)
        return work(*arguments)

    monkeypatch.setenv("CUDAKILN_CACHE_DIR", str(SHARED_CACHE))
    monkeypatch.setattr(module, name, after_rebuilds)
    assert kiln(*words).code == 0
    assert not real_images.outlasts_rebuilds(folder)


def test_a_read_only_folder_still_runs(real_images, tmp_path):
    real_images.publish()
    cudakiln("job", "lab", "--format=module", "--prefix=site", cwd=tmp_path)
    script = f"""mount --bind images images && mount -o remount,ro,bind images
    {sys.executable} -m cudakiln run lab -- echo ran && site/share/cudakiln/wrappers/*/in-image echo wrapped"""
    words = ["unshare", "--user", "--map-root-user", "--mount", "sh", "-ec", script]
    done = subprocess.run(words, cwd=tmp_path, env=cudakiln_environment(), capture_output=True, text=True)
    assert (done.stdout, done.stderr) == ("ran\nwrapped\n", "")


def test_a_slurm_job_keeps_its_build_in_the_queue_and_while_it_runs(real_images, tmp_path):
    folder = real_images.publish()
    with start_slurm(nodes=1, isolated=True) as cluster:
        script = cluster.job_script(tmp_path, folder, "--gpus-per-node=0", "--command", WAITING)
        real_images.age_claims(13 * DAY)
        assert real_images.outlasts_rebuilds(folder)
        cluster.run("sbatch", script, cwd=tmp_path)
        try:
            wait_for((tmp_path / "started").exists)
            (queued,) = tmp_path.glob("images/.builds/.claim-*+script-*")
            assert queued.stat().st_mtime > time.time() + 12 * DAY
            os.utime(queued, (0, 0))
            assert real_images.outlasts_rebuilds(folder)
        finally:
            (tmp_path / "finish").touch()
        wait_for(lambda: not cluster.run("squeue", "-h").stdout)
    assert not list(tmp_path.glob("images/.builds/.claim-*")) and not real_images.outlasts_rebuilds(folder)


def test_a_kernel_or_a_module_keeps_the_build_that_it_names(real_images, tmp_path):
    def install(image, *flags):
        return json.loads(cudakiln("job", image, "--prefix=site", "--json", *flags, cwd=tmp_path).stdout)["files"][-1]

    for_kernel, for_module = real_images.publish(), real_images.publish()
    install(for_kernel, "--format=jupyter")
    module = install("lab", "--format=module", "--module-version=1")
    real_images.age_claims(400 * DAY)
    assert real_images.outlasts_rebuilds(for_kernel) and real_images.outlasts_rebuilds(for_module)
    # This one follows the link, and so keeps none.
    install("lab", "--format=jupyter")
    os.unlink(module)
    real_images.outlasts_rebuilds(for_kernel)
    assert len(history.builds(real_images.output)) == 3


def test_builds_of_one_second_that_draw_the_same_tag_are_both_kept(images, monkeypatch):
    class SameSecond(history.datetime):
        @classmethod
        def now(cls, zone):
            return super().now(zone).replace(hour=0, minute=0, second=0)

    monkeypatch.setattr(history, "datetime", SameSecond)
    monkeypatch.setattr(history, "owner_tag", iter(["aaaa", "aaaa", "bbbb"]).__next__)
    folders = [images.publish(), images.publish()]
    assert [folder.name[-4:] for folder in folders if (folder / "image.sif").exists()] == ["aaaa", "bbbb"]
