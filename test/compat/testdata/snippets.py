"""Runs the snippets of docs/java-and-python.md. Usage: snippets.py LEADER FOLLOWER."""

import os
import sys
import threading
from concurrent import futures

from kazoo.client import KazooClient, KazooState
from kazoo.exceptions import NoNodeError, RolledBackError

# THE SNIPPETS


def connect(address):
    zk, paused = KazooClient(address, timeout=40), threading.Event()
    zk.start(60)
    pause_while_in_doubt(zk, paused.set)
    return zk, paused


def ask(favour):
    print(favour, flush=True)
    sys.stdin.readline()


on_leader, leader_paused = connect(sys.argv[1])
on_follower, follower_paused = connect(sys.argv[2])
on_leader.create("/report", b"first")
lock = on_follower.Lock("/lock")
lock.acquire()

ask("pause the followers")
on_leader.get("/report")
latest = futures.ThreadPoolExecutor().submit(read_latest, on_leader, "/report")
assert not futures.wait([latest], 0.2).done, "a sync did not wait for a quorum"
ask("resume the followers")
assert latest.result() == b"first"

ask("kill the leader")
write_as_holder(on_follower, lock, "/report", b"second")
assert leader_paused.wait(60)
assert not follower_paused.is_set(), "the follower's client was disconnected"

on_follower.delete(f"{lock.path}/{lock.node}")
try:
    write_as_holder(on_follower, lock, "/report", b"third")
    raise AssertionError("a late write was accepted")
except NoNodeError:
    assert on_follower.get("/report")[0] == b"second"
print("passed", flush=True)
os._exit(0)
