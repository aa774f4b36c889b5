"""Logs in with the tickets in KRB5CCNAME, and prints its SASL id or "refused". Usage: kazoo_kerberos.py ADDRESS."""
import sys
import threading

from kazoo.client import KazooClient
from kazoo.security import CREATOR_ALL_ACL

zk = KazooClient(sys.argv[1], timeout=30, sasl_options={"mechanism": "GSSAPI"})
changed = threading.Event()
zk.add_listener(lambda state: changed.set())
zk.start_async()
while not zk.connected and zk.client_state != "AUTH_FAILED":
    changed.wait(0.01)
try:
    path = zk.create("/kazoo", acl=CREATOR_ALL_ACL, ephemeral=True, sequence=True)
    print("id=%s;" % zk.get_acls(path)[0][0].id.id)
except Exception:
    if zk.client_state != "AUTH_FAILED":
        raise
    print("refused")
