"""kazoo and its recipes. Usage: kazoo_client.py kernel|failover ADDRESSES."""
import queue
import sys
import threading
import time

from kazoo import exceptions as errors
from kazoo.client import KazooClient
from kazoo.recipe.cache import TreeCache
from kazoo.retry import KazooRetry
from kazoo.security import CREATOR_ALL_ACL

PATIENCE = 60


def connect(addresses, **options):
    def retry():
        return KazooRetry(max_tries=-1, delay=0.05, max_delay=0.2, max_jitter=0.1)

    client = KazooClient(addresses, timeout=30, randomize_hosts=False, connection_retry=retry(), command_retry=retry(), **options)
    client.start(PATIENCE)
    return client


def equal(got, want):
    assert got == want, f"got {got!r}, want {want!r}"


def fails(error, call, *args, **options):
    try:
        call(*args, **options)
    except error:
        return
    raise AssertionError(f"no {error.__name__}")


def eventually(condition):
    deadline = time.monotonic() + PATIENCE
    while not condition():
        assert time.monotonic() < deadline, "gave up waiting"
        time.sleep(0.01)


def spawn(call, *args):
    thread = threading.Thread(target=call, args=args, daemon=True)
    thread.start()
    return thread


def kernel(addresses):
    zk, other, events = connect(addresses), connect(addresses), queue.Queue()

    def expect(kind):
        event = events.get(timeout=PATIENCE)
        equal((event.type, event.path), (kind, "/k"))

    equal(zk.server_version()[:2], (3, 9))
    equal(zk.command(b"ruok"), "imok")
    equal(zk.exists("/k", events.put), None)
    path, stat = zk.create("/k", b"one", include_data=True)
    equal((path, stat.dataLength, stat.czxid), ("/k", 3, zk.last_zxid))
    expect("CREATED")
    fails(errors.NodeExistsError, zk.create, "/k")
    equal(zk.get("/k", events.put)[0], b"one")
    fails(errors.BadVersionError, other.set, "/k", b"two", 4)
    equal(other.set("/k", b"two", 0).version, 1)
    expect("CHANGED")
    name = other.create("/k/e-", ephemeral=True, sequence=True)
    equal((name, zk.exists(name).ephemeralOwner), ("/k/e-0000000000", other.client_id[0]))
    fails(errors.NoChildrenForEphemeralsError, zk.create, name + "/child")
    equal(zk.get_children("/k", events.put), ["e-0000000000"])
    fails(errors.NotEmptyError, zk.delete, "/k")
    other.stop()
    expect("CHILD")
    equal(zk.sync("/k"), "/k")

    def transaction(version):
        t = zk.transaction()
        t.create("/k/m")
        t.check("/k", version)
        t.delete("/k/m")
        return t.commit()

    equal([type(r) for r in transaction(0)], [errors.RolledBackError, errors.BadVersionError, errors.RuntimeInconsistency])
    equal(transaction(1), ["/k/m", True, True])
    ann = connect(addresses + "/k", auth_data=[("digest", "ann:secret")])
    ann.create("/mine", acl=CREATOR_ALL_ACL)
    fails(errors.NoAuthError, zk.get, "/k/mine")
    zk.add_auth("digest", "ann:secret")
    equal(zk.get_acls("/k/mine")[0][0].id.scheme, "digest")
    zk.delete("/k", recursive=True)
    fails(errors.NoNodeError, zk.get, "/k")


def recipes(a, b):
    reader = a.ReadLock("/rw")
    assert reader.acquire() and not b.WriteLock("/rw").acquire(blocking=False)
    reader.release()
    assert b.WriteLock("/rw").acquire(timeout=PATIENCE)

    lease = a.Semaphore("/semaphore", max_leases=1)
    assert lease.acquire() and not b.Semaphore("/semaphore", max_leases=1).acquire(blocking=False)
    lease.release()
    assert b.Semaphore("/semaphore", max_leases=1).acquire(timeout=PATIENCE)

    barrier = a.Barrier("/barrier")
    barrier.create()
    waiter = spawn(b.Barrier("/barrier").wait)
    barrier.remove()
    waiter.join()

    jobs = a.LockingQueue("/queue")
    jobs.put_all([b"late"], priority=200)
    jobs.put(b"early", priority=1)
    taker = b.LockingQueue("/queue")
    equal(taker.get(PATIENCE), b"early")
    assert taker.consume()

    for client in (a, b):
        counter = client.Counter("/counter")
        counter += 3
    equal(counter.value, 6)

    seen, cache = [], TreeCache(b, "/party")
    cache.start()
    b.ensure_path("/party")
    b.ChildrenWatch("/party", seen.append)
    a.Party("/party", "a").join()
    eventually(lambda: len(seen[-1]) == 1 and cache.get_children("/party"))
    equal(list(b.Party("/party")), ["a"])

    leaders, resign = queue.Queue(), threading.Event()
    spawn(a.Election("/election", "a").run, lambda: (leaders.put("a"), resign.wait()))
    equal(leaders.get(timeout=PATIENCE), "a")
    spawn(b.Election("/election", "b").run, leaders.put, "b")
    eventually(lambda: a.Election("/election").contenders() == ["a", "b"])
    resign.set()
    equal(leaders.get(timeout=PATIENCE), "b")


def failover(addresses):
    """The first address is the leader's. Client a is connected to it when it dies."""
    a, b = connect(addresses), connect(",".join(reversed(addresses.split(","))))
    session, held, values = a.client_id, a.Lock("/held"), []
    assert held.acquire()
    a.DataWatch("/watched", lambda data, stat: values.append(data))
    inside, turns, stop, faults = threading.Lock(), [], threading.Event(), []
    threading.excepthook = faults.append

    def contend(client):
        mutex = client.Lock("/contended")
        while not stop.is_set():
            client.retry(mutex.acquire)
            assert inside.acquire(blocking=False), "two holders"
            turns.append(client.retry(client.set, "/contended", b"x").version)
            inside.release()
            client.retry(mutex.release)

    contenders = [spawn(contend, client) for client in (a, b)]
    eventually(lambda: len(turns) > 20)
    print("kill the leader", flush=True)
    sys.stdin.readline()
    before = len(turns)
    eventually(lambda: faults or len(turns) > before + 20)
    stop.set()
    equal(faults, [])
    for contender in contenders:
        contender.join()
    equal((faults, turns), ([], sorted(set(turns))))
    assert not b.Lock("/held").acquire(blocking=False)
    b.create("/watched", b"after")
    eventually(lambda: values[-1] == b"after")
    equal(a.client_id, session)
    held.release()
    assert b.Lock("/held").acquire(timeout=PATIENCE)
    recipes(a, b)


if sys.argv[1] == "kernel":
    kernel(sys.argv[2])
    recipes(connect(sys.argv[2]), connect(sys.argv[2]))
else:
    failover(sys.argv[2])
print("passed")
