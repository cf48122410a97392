"""`--no-network`: moves this process, and so all that it starts, into a namespace that has only loopback."""

import ctypes
import fcntl
import os
import socket
import struct
import sys
from pathlib import Path

from ..errors import ConformError

CLONE_NEWUSER = 0x10000000
CLONE_NEWNET = 0x40000000
SIOCSIFFLAGS = 0x8914
IFF_UP = 0x1


def leave_network() -> None:
    """Call this before any thread starts: only the calling thread moves."""
    if sys.platform != "linux":
        raise ConformError("--no-network needs Linux; here, run the tool in a container that has no network")
    try:
        _unshare()
        with socket.socket() as handle:
            fcntl.ioctl(handle, SIOCSIFFLAGS, struct.pack("16sH22x", b"lo", IFF_UP))
    except OSError as error:
        if [name for _, name in socket.if_nameindex()] == ["lo"] and _loopback_works():
            return  # such as a container that already has no network
        raise ConformError(
            f"--no-network needs a network namespace, which this machine refuses ({error.strerror}). "
            "Run as root, allow unprivileged user namespaces, or use a container that has no network."
        ) from None


def leave_network_in_thread() -> None:
    """For the pytest plugin, whose process is not ours. One thread of several cannot make a user namespace."""
    try:
        leave_network()
    except ConformError:
        raise ConformError(
            "inside pytest, no-network needs root on Linux, or a container that has no network. Start pytest so, or "
            "with `unshare --map-root-user`; or give the subject the network with @pytest.mark.acp(no_network=False)"
        ) from None


def _unshare() -> None:
    libc = ctypes.CDLL(None, use_errno=True)
    if libc.unshare(CLONE_NEWNET) == 0:
        return
    user, group = os.geteuid(), os.getegid()
    if libc.unshare(CLONE_NEWUSER | CLONE_NEWNET) != 0:
        raise OSError(number := ctypes.get_errno(), os.strerror(number))
    for name, text in (("setgroups", "deny"), ("uid_map", f"{user} {user} 1"), ("gid_map", f"{group} {group} 1")):
        Path("/proc/self", name).write_text(text)


def _loopback_works() -> bool:
    try:
        with socket.create_server(("127.0.0.1", 0)) as server, socket.create_connection(server.getsockname(), 1):
            return True
    except OSError:
        return False
