"""The supervisor: a small process that is the subject's parent, and ends the subject's whole process tree.

The harness starts one for each subject, with a control socket. The supervisor forks the subject into a session of its
own. On Linux it is also a child subreaper, so a process that is orphaned below it, by a double fork say, becomes its
child and cannot escape. It then sleeps until a child exits or the socket closes. The kernel closes that socket however
the harness ends, even by SIGKILL, and the supervisor then kills every descendant.

The harness sends one JSON line that says what to start. It reads `{"pid": N}` or `{"errno": N}`, later
`{"exit": CODE}`, and `{"empty": true}` once no child is left. This file is run by its path, so it imports nothing from
the package.
"""

import contextlib
import json
import os
import select
import signal
import sys
import time
from typing import Any

PR_SET_CHILD_SUBREAPER = 36
SHIELDED = (signal.SIGINT, signal.SIGTERM, signal.SIGHUP)


def report(control: int, **fields: Any) -> None:
    with contextlib.suppress(OSError):
        os.write(control, json.dumps(fields).encode() + b"\n")


def start(order: dict[str, Any], control: int) -> int | None:
    failure, failure_writer = os.pipe()
    pid = os.fork()
    if pid == 0:
        try:
            os.setsid()
            if order["tty"]:
                import fcntl
                import termios

                fcntl.ioctl(0, termios.TIOCSCTTY, 0)
            for number in (*SHIELDED, signal.SIGPIPE, signal.SIGXFSZ):
                signal.signal(number, signal.SIG_DFL)
            os.chdir(order["cwd"])
            os.execvpe(order["argv"][0], order["argv"], order["env"])
        except OSError as error:
            os.write(failure_writer, str(error.errno).encode())
        finally:
            os._exit(127)
    os.close(failure_writer)
    if errno := os.read(failure, 16):
        report(control, errno=int(errno))
        return None
    report(control, pid=pid)
    return pid


def reap(control: int, subject: int) -> bool:
    """Collect the children that have exited, and say whether any is left."""
    try:
        while (status := os.waitpid(-1, os.WNOHANG))[0]:
            if status[0] == subject:
                report(control, exit=os.waitstatus_to_exitcode(status[1]))
    except ChildProcessError:
        return False
    return True


def descendants(pid: int) -> list[int]:
    """Every process below this one. Linux lists each thread's children, which spares a scan of all processes."""
    if not os.path.exists("/proc/thread-self/children"):
        if sys.flags.no_site:
            import site

            site.main()
        import psutil

        try:
            return [process.pid for process in psutil.Process(pid).children(recursive=True)]
        except psutil.Error:
            return []
    found = [pid]
    for parent in found:
        with contextlib.suppress(OSError):
            for thread in os.listdir(f"/proc/{parent}/task"):
                with contextlib.suppress(OSError), open(f"/proc/{parent}/task/{thread}/children", "rb", 0) as listed:
                    found += map(int, listed.read().split())
    return found[1:]


def kill_tree(control: int, subject: int) -> None:
    if sys.platform != "linux":  # orphans are not ours there, but most stay in the subject's group
        with contextlib.suppress(OSError):
            os.killpg(subject, signal.SIGKILL)
    deadline = time.monotonic() + 10
    while reap(control, subject) and time.monotonic() < deadline:
        for pid in descendants(os.getpid()):
            with contextlib.suppress(OSError):
                os.kill(pid, signal.SIGKILL)
        time.sleep(0.005)


def main(control: int) -> None:
    os.set_inheritable(control, False)
    if sys.platform == "linux":
        import ctypes

        ctypes.CDLL(None).prctl(PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0)
    woken, wake = os.pipe()
    os.set_blocking(wake, False)
    signal.set_wakeup_fd(wake, warn_on_full_buffer=False)
    for number in (*SHIELDED, signal.SIGCHLD):
        signal.signal(number, lambda *_: None)
    with open(control, "rb", closefd=False) as orders:
        line = orders.readline()
    subject = start(json.loads(line), control) if line.endswith(b"\n") else None
    if subject is None:
        return
    null = os.open(os.devnull, os.O_RDWR)
    for stream in (0, 1, 2):  # or the subject's pipes would never close
        os.dup2(null, stream)
    while control not in select.select([control, woken], [], [])[0]:
        os.read(woken, 4096)
        if not reap(control, subject):
            report(control, empty=True)
    kill_tree(control, subject)


if __name__ == "__main__":
    main(int(sys.argv[1]))
