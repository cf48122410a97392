"""Moves this process, or one thread of it, into a Linux network namespace that has only loopback.

There is no way back from `unshare`, and a machine may grant it but refuse what must follow: Ubuntu's AppArmor lets an
ordinary user make the namespaces, and then denies the capabilities to bring loopback up. So each move is rehearsed in a
process or a thread that is then thrown away.
"""

import ctypes
import fcntl
import os
import socket
import struct
import sys
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

CLONE_NEWUSER = 0x10000000
CLONE_NEWNET = 0x40000000
SIOCSIFFLAGS = 0x8914
IFF_UP = 0x1


def move_process() -> bool:
    """False if the machine refuses. Call this before any thread starts."""
    for move in (move_thread, _move_with_user_namespace) if sys.platform == "linux" else ():
        if _succeeded(_fork(move)):
            move()
            return True
    return False


def can_move_thread() -> bool:
    """It takes CAP_SYS_ADMIN, since one thread of several cannot make a user namespace."""
    with ThreadPoolExecutor(1) as rehearsal:
        return sys.platform == "linux" and rehearsal.submit(move_thread).exception() is None


def move_thread() -> None:
    """Move the calling thread, and so all that it starts."""
    _unshare(CLONE_NEWNET)
    with socket.socket() as handle:
        fcntl.ioctl(handle, SIOCSIFFLAGS, struct.pack("16sH22x", b"lo", IFF_UP))


def has_only_loopback() -> bool:
    """As in a container that was started with no network."""
    try:
        with socket.create_server(("127.0.0.1", 0)) as server, socket.create_connection(server.getsockname(), 1):
            return [name for _, name in socket.if_nameindex()] == ["lo"]
    except OSError:
        return False


def _move_with_user_namespace() -> None:
    """Each id is mapped to itself, so the subject is the same user as before.

    Root gets every id, or it would lose its access to other users' files. Only a process outside may write such a map.
    """
    user, group = os.geteuid(), os.getegid()
    maps = {"setgroups": "deny", "uid_map": f"{user} {user} 1", "gid_map": f"{group} {group} 1"}
    if user == 0:
        maps = {name: _every_id(name) for name in ("uid_map", "gid_map")}
    moved, tell = os.pipe()

    def write_maps() -> None:
        os.close(tell)
        os.read(moved, 1)
        for name, text in maps.items():
            Path(f"/proc/{os.getppid()}", name).write_text(text)

    outside = _fork(write_maps)
    try:
        _unshare(CLONE_NEWUSER)
    finally:
        os.close(tell)
        os.close(moved)
        mapped = _succeeded(outside)
    if not mapped:
        raise PermissionError("the user namespace's ids cannot be mapped")
    move_thread()


def _every_id(map_name: str) -> str:
    ranges = map(str.split, Path("/proc/self", map_name).read_text().splitlines())
    return "".join(f"{first} {first} {count}\n" for first, _, count in ranges)


def _unshare(flags: int) -> None:
    if ctypes.CDLL(None, use_errno=True).unshare(flags) != 0:
        raise OSError(number := ctypes.get_errno(), os.strerror(number))


def _fork(work: Callable[[], None]) -> int:
    if (pid := os.fork()) == 0:
        try:
            work()
            os._exit(0)
        finally:
            os._exit(1)
    return pid


def _succeeded(pid: int) -> bool:
    return os.waitpid(pid, 0)[1] == 0
