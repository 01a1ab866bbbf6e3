"""Lets tests, and every Python process that they start, reach loopback alone."""

import ipaddress
import sys


def is_local(host):
    try:
        return host in (None, "", "localhost", b"localhost") or ipaddress.ip_address(host).is_loopback
    except ValueError:
        return isinstance(host, bytes) and is_local(host.decode())


def guard(event, args):
    if event == "socket.getaddrinfo":
        host = args[0]
    elif event in ("socket.connect", "socket.sendto") and isinstance(args[1], tuple):
        host = args[1][0]
    else:
        return
    if not is_local(host):
        raise OSError(f"tests may not reach {host}")


sys.addaudithook(guard)
