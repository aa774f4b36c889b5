"""Connects as a read-only client, and expects to be one soon after the quorum is lost."""
import sys
import threading

from kazoo.client import KazooClient
from kazoo.exceptions import NotReadOnlyCallError
from kazoo.protocol.states import KeeperState

zk = KazooClient(hosts=sys.argv[1], read_only=True, timeout=15)
read_only = threading.Event()


@zk.add_listener
def listen(_):
    if zk.client_state == KeeperState.CONNECTED_RO:
        read_only.set()


zk.start()
assert zk.get_children("/") == ["zookeeper"]
print("connected", flush=True)
assert read_only.wait(60), zk.client_state
assert zk.get_children("/") == ["zookeeper"]
try:
    zk.create("/refused")
    sys.exit("a write succeeded")
except NotReadOnlyCallError:
    print("passed", flush=True)
