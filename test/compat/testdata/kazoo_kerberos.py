"""Logs in with the tickets in KRB5CCNAME, and prints its SASL id or "refused". Usage: kazoo_kerberos.py ADDRESS."""
import sys
import threading

from kazoo.client import KazooClient
from kazoo.security import CREATOR_ALL_ACL

zk = KazooClient(sys.argv[1], timeout=30, sasl_options={"mechanism": "GSSAPI"})
changed = threading.Event()
states = []


def note_state(_):
    # AUTH_FAILED gives way to CLOSED at once, so only a listener is sure to see it.
    states.append(zk.client_state)
    changed.set()


zk.add_listener(note_state)
zk.start_async()
changed.wait()
try:
    path = zk.create("/kazoo", acl=CREATOR_ALL_ACL, ephemeral=True, sequence=True)
    print("id=%s;" % zk.get_acls(path)[0][0].id.id)
except Exception:
    if "AUTH_FAILED" not in states:
        raise
    print("refused")
