"""Makes a seeded series of calls on the files below the current folder, and prints what each gives."""

import ctypes
import errno
import mmap
import os
import random
import shutil
import stat
import sys
from pathlib import Path

NAMES = ["a", "b", "d", "e"]


def tree(folder="."):
    found = []
    for entry in sorted(os.scandir(folder), key=lambda entry: entry.name):
        if entry.is_symlink():
            found.append((entry.name, "->", os.readlink(entry)))
        elif entry.is_dir():
            found.append((entry.name, oct(os.stat(entry).st_mode), tree(entry)))
        else:
            found.append((entry.name, oct(os.stat(entry).st_mode), Path(entry).read_bytes()))
    return found


def through(path, flags, work):
    descriptor = os.open(path, flags, 0o644)
    try:
        return work(descriptor)
    finally:
        os.close(descriptor)


def store(descriptor):
    with mmap.mmap(descriptor, 0) as memory:
        memory[0] = ord("M")


def from_within(folder, work):
    home = os.open(".", os.O_RDONLY)
    try:
        os.chdir(folder)
        return work()
    finally:
        os.fchdir(home)
        os.close(home)


def exchange(one, other):
    here, flag = -100, 2
    return ctypes.CDLL(None).renameat2(here, one.encode(), here, other.encode(), flag)


def calls(path, other, text):
    top = os.getcwd()
    return {
        "write": lambda: Path(path).write_bytes(text),
        "append": lambda: through(path, os.O_WRONLY | os.O_APPEND, lambda fd: os.write(fd, text)),
        "create": lambda: through(path, os.O_WRONLY | os.O_CREAT | os.O_EXCL, lambda fd: os.write(fd, text)),
        "map": lambda: through(path, os.O_RDWR, store),
        "truncate": lambda: os.truncate(path, 2),
        "read": lambda: Path(path).read_bytes(),
        "type": lambda: (stat.S_IFMT(os.lstat(path).st_mode), os.path.isfile(path) and os.path.getsize(path)),
        "list": lambda: sorted(os.listdir(path)),
        "mkdir": lambda: os.mkdir(path),
        "rmdir": lambda: os.rmdir(path),
        "rmtree": lambda: os.path.isdir(path) and not os.path.islink(path) and "/" in path and shutil.rmtree(path),
        "unlink": lambda: os.unlink(path),
        "rename": lambda: os.rename(path, other),
        "exchange": lambda: exchange(path, other),
        "symlink": lambda: os.symlink(other, path),
        "link": lambda: os.link(path, other, follow_symlinks=False),
        "chmod": lambda: os.chmod(path, 0o750),
        "fchmod": lambda: through(path, os.O_RDONLY, lambda fd: os.fchmod(fd, 0o705)),
        "utime": lambda: (os.utime(path, (5, 5)), os.stat(path).st_mtime),
        "reopen": lambda: through(path, os.O_RDONLY, lambda fd: Path(f"/proc/self/fd/{fd}").write_bytes(text)),
        "within": lambda: from_within(path, lambda: (os.path.relpath(os.getcwd(), top), Path("a").write_bytes(text))),
        "at": lambda: through(path, os.O_RDONLY, lambda fd: os.rename("a", "b", src_dir_fd=fd, dst_dir_fd=fd)),
        "up": lambda: sorted(os.listdir(f"{path}/..")),
    }


def main(seed, count):
    choices = random.Random(seed)
    for step in range(count):
        path, other = ("/".join(choices.choices(NAMES, k=choices.choice([1, 1, 2, 2, 3]))) for _ in range(2))
        name, call = choices.choice(list(calls(path, other, b"step %d" % step).items()))
        try:
            print(name, path, other, call())
        except ValueError:  # an empty file cannot be mapped
            print(name, path, "is empty")
        except OSError as error:
            # Where two things are wrong with a call, the kernel's own order of checks is no promise.
            print(name, path, other, "fails" if name in ("rename", "link", "at") else errno.errorcode[error.errno])
    print(tree())


if __name__ == "__main__":
    for seed in sys.argv[1:]:
        from_within(seed, lambda seed=seed: main(seed, 150))
