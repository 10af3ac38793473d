"""What `save` and `load` do to the file system, and what memory they take."""

import errno
import os
import signal
import subprocess
import sys
import tempfile
from pathlib import Path

import drivers
import pytest

import glb_fast

as_root = pytest.mark.skipif(os.geteuid() != 0, reason="only root can give a file away")


def test_file_system_failures_are_os_errors(tmp_path):
    with pytest.raises(FileNotFoundError, match="absent"):
        glb_fast.load(tmp_path / "absent")
    with pytest.raises(FileNotFoundError, match="absent"):
        glb_fast.GLBOMD(3).save(tmp_path / "absent" / "model")
    (tmp_path / "folder").mkdir()
    with pytest.raises(IsADirectoryError):
        glb_fast.GLBOMD(3).save(tmp_path / "folder")
    assert os.listdir(tmp_path) == ["folder"]


def test_saving_keeps_permissions_and_links(tmp_path):
    (tmp_path / "model").touch(0o600)
    (tmp_path / "link").symlink_to("model")
    glb_fast.GLBOMD(3).save(tmp_path / "link")
    assert (tmp_path / "link").is_symlink()
    assert (tmp_path / "model").stat().st_mode & 0o777 == 0o600
    assert glb_fast.load(tmp_path / "model").dim == 3


def test_a_kill_in_the_middle_of_a_save_leaves_the_old_file(tmp_path):
    """The file size limit kills the process partway through its write."""
    glb_fast.GLBOMD(3).save(tmp_path / "model")
    script = """
import resource, signal, glb_fast
signal.signal(signal.SIGXFSZ, signal.SIG_DFL)
resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
resource.setrlimit(resource.RLIMIT_FSIZE, (10_000, 10_000))
glb_fast.GLBOMD(200).save("model")
"""
    assert subprocess.run([sys.executable, "-c", script], cwd=tmp_path).returncode == -signal.SIGXFSZ
    assert glb_fast.load(tmp_path / "model").dim == 3


def test_saving_onto_dangling_links_writes_their_target(driver, tmp_path):
    (tmp_path / "store").mkdir()
    (tmp_path / "link").symlink_to("store/latest")
    (tmp_path / "store" / "latest").symlink_to("model")  # relative to its own folder
    learner = driver.trained()
    learner.save(tmp_path / "link")
    assert (tmp_path / "store" / "model").read_bytes() == learner.to_bytes()
    assert {path.name for path in tmp_path.rglob("*") if path.is_symlink()} == {"link", "latest"}


def test_a_loop_of_links_is_an_os_error(tmp_path):
    (tmp_path / "link").symlink_to("link")
    with pytest.raises(OSError, match=os.strerror(errno.ELOOP)):
        glb_fast.GLBOMD(3).save(tmp_path / "link")


def owner_and_mode(path):
    status = path.stat()
    return status.st_uid, status.st_gid, status.st_mode & 0o777


def touch(path, user, group, mode):
    path.touch()
    path.chmod(mode)
    os.chown(path, user, group)


@as_root
def test_saving_keeps_the_owner(tmp_path):
    touch(tmp_path / "model", 1234, 5678, 0o640)
    glb_fast.GLBOMD(3).save(tmp_path / "model")
    assert owner_and_mode(tmp_path / "model") == (1234, 5678, 0o640)


@as_root
@pytest.mark.parametrize(("groups", "kept"), [([5678], 5678), ([], 4321)])
def test_another_user_keeps_what_it_may(groups, kept):
    with tempfile.TemporaryDirectory() as folder:  # tmp_path is closed to other users
        os.chmod(folder, 0o777)
        touch(Path(folder, "model"), 1234, 5678, 0o660)
        script = f"""
import os, glb_fast
os.setgroups({groups}), os.setgid(4321), os.setuid(4321)
glb_fast.GLBOMD(3).save("model")
"""
        subprocess.run([sys.executable, "-c", script], cwd=folder, check=True)
        assert owner_and_mode(Path(folder, "model")) == (4321, kept, 0o660)


@pytest.mark.skipif(sys.platform != "linux", reason="reads /proc")
def test_saving_and_loading_make_no_second_copy(driver, tmp_path):
    def passing_bytes(work):
        """How far the peak of a new process lies above what it holds once the work is done."""
        script = f"""
import re, glb_fast
{work}
peak, now = re.findall(r"Vm(?:HWM|RSS):\\s*(\\d+)", open("/proc/self/status").read())
print(1024 * (int(peak) - int(now)))
"""
        return int(subprocess.check_output([sys.executable, "-c", script], cwd=tmp_path))

    driver.make(1000 if driver in (drivers.CONTEXTUAL, drivers.MULTINOMIAL) else 2000).save(
        tmp_path / "model"
    )
    size, load = (tmp_path / "model").stat().st_size, "learner = glb_fast.load('model')"
    assert passing_bytes(f"{load}; learner.save('again')") < size / 4
    assert passing_bytes(f"{load}; learner.to_bytes()") > size / 2  # so a copy would show
