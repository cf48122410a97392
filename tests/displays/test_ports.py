"""The port behind `{port}` stays free for the client, whatever else starts meanwhile.

A test that claims one port twice has a range of its own, where no test in parallel can take it in between.
"""

import socket
import sys
from pathlib import Path

import pytest

from acp_conform.drivers.client.ports import claim_port
from acp_conform.errors import ConformError


@pytest.mark.skipif(sys.platform != "linux", reason="it reads the kernel's range from /proc")
def test_the_kernel_cannot_give_it_to_a_program_that_binds_to_zero():
    low, high = map(int, Path("/proc/sys/net/ipv4/ip_local_port_range").read_text().split())
    if (low, high) != (32768, 60999):
        pytest.skip("this machine has its own range of ephemeral ports")
    with claim_port() as port:
        assert port < low


def test_a_client_can_listen_on_it_with_no_socket_options():
    with claim_port() as port, socket.socket() as server:
        server.bind(("127.0.0.1", port))
        server.listen()
        with socket.create_connection(("127.0.0.1", port)) as caller:
            assert caller.getpeername() == server.getsockname()


def test_no_other_case_gets_it_until_this_one_is_over():
    with claim_port(range(18_000, 19_000)) as port, pytest.raises(ConformError, match="in use"), claim_port([port]):
        pass
    with claim_port([port]) as again:
        assert again == port


def test_a_port_on_which_something_listens_is_passed_over():
    with claim_port(range(19_000, 20_000)) as free:
        pass
    with socket.create_server(("127.0.0.1", 0)) as server:
        for _ in range(20):  # they are tried in a random order
            with claim_port([server.getsockname()[1], free]) as port:
                assert port == free
