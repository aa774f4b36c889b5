import java.io.BufferedReader;
import java.io.InputStreamReader;
import java.util.*;
import java.util.concurrent.*;
import java.util.concurrent.atomic.*;
import org.apache.curator.framework.*;
import org.apache.curator.framework.recipes.atomic.DistributedAtomicLong;
import org.apache.curator.framework.recipes.barriers.DistributedDoubleBarrier;
import org.apache.curator.framework.recipes.cache.*;
import org.apache.curator.framework.recipes.leader.LeaderLatch;
import org.apache.curator.framework.recipes.locks.*;
import org.apache.curator.framework.recipes.nodes.PersistentNode;
import org.apache.curator.framework.recipes.queue.SimpleDistributedQueue;
import org.apache.curator.framework.recipes.shared.SharedCount;
import org.apache.curator.framework.state.SessionConnectionStateErrorPolicy;
import org.apache.curator.retry.RetryNTimes;
import org.apache.zookeeper.*;
import org.apache.zookeeper.KeeperException.Code;
import org.apache.zookeeper.Watcher.Event.EventType;
import org.apache.zookeeper.data.*;

/** Apache's Java client and Curator. Usage: Clients kernel|failover|identity ADDRESSES [SCHEME ID]. */
public class Clients {
    static final List<ACL> OPEN = ZooDefs.Ids.OPEN_ACL_UNSAFE;
    static final int PATIENCE = 60;

    public static void main(String[] args) {
        try {
            switch (args[0]) {
                case "kernel" -> { kernel(args[1]); recipes(curator(args[1]), curator(args[1]), "/recipes"); }
                case "failover" -> failover(args[1]);
                default -> identity(args[1], args[2], args[3]);
            }
            System.out.println("passed");
            System.exit(0);
        } catch (Throwable failure) {
            failure.printStackTrace();
            System.exit(1);
        }
    }

    static void equal(Object got, Object want) {
        if (!Objects.equals(got, want)) throw new AssertionError("got " + got + ", want " + want);
    }

    interface Action { void run() throws Exception; }

    static void fails(Code want, Action action) throws Exception {
        try {
            action.run();
        } catch (KeeperException e) {
            equal(e.code(), want);
            return;
        }
        throw new AssertionError("no " + want);
    }

    static void eventually(Callable<Boolean> condition) throws Exception {
        for (int tries = 0; !condition.call(); tries++) {
            if (tries > PATIENCE * 100) throw new AssertionError("gave up waiting");
            Thread.sleep(10);
        }
    }

    static class Events implements Watcher {
        final BlockingQueue<WatchedEvent> queue = new LinkedBlockingQueue<>();

        public void process(WatchedEvent event) {
            if (event.getType() != EventType.None) queue.add(event);
        }

        void expect(EventType type, String path) throws Exception {
            WatchedEvent event = queue.poll(PATIENCE, TimeUnit.SECONDS);
            equal(event.getType() + event.getPath(), type + path);
        }
    }

    static ZooKeeper connect(String address) throws Exception {
        ZooKeeper zk = new ZooKeeper(address, 30000, event -> { });
        eventually(() -> zk.getState().isConnected());
        return zk;
    }

    static CuratorFramework curator(String address) throws Exception {
        CuratorFramework c = CuratorFrameworkFactory.builder().connectString(address).sessionTimeoutMs(30000)
            .connectionStateErrorPolicy(new SessionConnectionStateErrorPolicy()).retryPolicy(new RetryNTimes(300, 100)).build();
        c.start();
        equal(c.blockUntilConnected(PATIENCE, TimeUnit.SECONDS), true);
        return c;
    }

    static void kernel(String address) throws Exception {
        ZooKeeper zk = connect(address), other = connect(address);
        Events events = new Events();
        Stat stat = new Stat();
        equal(zk.exists("/k", events), null);
        equal(zk.create("/k", "one".getBytes(), OPEN, CreateMode.PERSISTENT, stat), "/k");
        events.expect(EventType.NodeCreated, "/k");
        equal(stat.getDataLength(), 3);
        fails(Code.NODEEXISTS, () -> zk.create("/k", null, OPEN, CreateMode.PERSISTENT));
        equal(new String(zk.getData("/k", events, null)), "one");
        fails(Code.BADVERSION, () -> other.setData("/k", null, 4));
        equal(other.setData("/k", null, 0).getVersion(), 1);
        events.expect(EventType.NodeDataChanged, "/k");
        equal(zk.getData("/k", false, null), null);
        equal(other.create("/k/e-", null, OPEN, CreateMode.EPHEMERAL_SEQUENTIAL, stat), "/k/e-0000000000");
        equal(stat.getEphemeralOwner(), other.getSessionId());
        equal(other.getEphemerals("/k"), List.of("/k/e-0000000000"));
        equal(zk.getChildren("/k", events), List.of("e-0000000000"));
        fails(Code.NOTEMPTY, () -> zk.delete("/k", -1));
        other.close();
        events.expect(EventType.NodeChildrenChanged, "/k");

        zk.addWatch("/k", events, AddWatchMode.PERSISTENT_RECURSIVE);
        fails(Code.BADVERSION, () -> zk.multi(List.of(Op.create("/k/no", null, OPEN, CreateMode.PERSISTENT), Op.check("/k", 0))));
        zk.multi(List.of(Op.check("/k", 1), Op.create("/k/box", null, OPEN, CreateMode.CONTAINER),
            Op.create("/k/ttl", "t".getBytes(), OPEN, CreateMode.PERSISTENT_WITH_TTL, 600000)));
        events.expect(EventType.NodeCreated, "/k/box");
        events.expect(EventType.NodeCreated, "/k/ttl");
        zk.removeAllWatches("/k", Watcher.WatcherType.Any, false);
        fails(Code.NOWATCHER, () -> zk.removeAllWatches("/k", Watcher.WatcherType.Any, false));
        List<OpResult> read = zk.multi(List.of(Op.getData("/missing"), Op.getData("/k/ttl")));
        equal(((OpResult.ErrorResult) read.get(0)).getErr(), -101);
        equal(new String(((OpResult.GetDataResult) read.get(1)).getData()), "t");
        equal(zk.getAllChildrenNumber("/k"), 2);
        CompletableFuture<Integer> synced = new CompletableFuture<>();
        zk.sync("/k", (code, path, context) -> synced.complete(code), null);
        equal(synced.get(), 0);

        zk.addAuthInfo("digest", "ann:secret".getBytes());
        equal(zk.setACL("/k/ttl", ZooDefs.Ids.CREATOR_ALL_ACL, 0).getAversion(), 1);
        fails(Code.NOAUTH, () -> connect(address).getData("/k/ttl", false, null));
        ZKUtil.deleteRecursive(zk, "/k");
        equal(zk.exists("/k", false), null);
    }

    /** Checks that the connection, as system properties set it up, has proved an identity. */
    static void identity(String address, String scheme, String id) throws Exception {
        if (id.equals("refused")) {
            // A refused client counts as connected too briefly to wait for that.
            ZooKeeper refused = new ZooKeeper(address, 30000, event -> { });
            eventually(() -> refused.getState() == ZooKeeper.States.AUTH_FAILED);
            return;
        }
        ZooKeeper zk = connect(address);
        zk.create("/mine", new byte[200000], ZooDefs.Ids.CREATOR_ALL_ACL, CreateMode.EPHEMERAL);
        equal(zk.getACL("/mine", null), List.of(new ACL(ZooDefs.Perms.ALL, new Id(scheme, id))));
        Events events = new Events();
        equal(zk.getData("/mine", events, null).length, 200000);
        zk.delete("/mine", 0);
        events.expect(EventType.NodeDeleted, "/mine");
        zk.close();
    }

    static void recipes(CuratorFramework a, CuratorFramework b, String root) throws Exception {
        InterProcessReadWriteLock rwA = new InterProcessReadWriteLock(a, root + "/rw"), rwB = new InterProcessReadWriteLock(b, root + "/rw");
        rwA.readLock().acquire();
        rwB.readLock().acquire();
        rwB.readLock().release();
        equal(rwB.writeLock().acquire(50, TimeUnit.MILLISECONDS), false);
        rwA.readLock().release();
        equal(rwB.writeLock().acquire(PATIENCE, TimeUnit.SECONDS), true);

        Lease lease = new InterProcessSemaphoreV2(a, root + "/semaphore", 1).acquire();
        InterProcessSemaphoreV2 semaphore = new InterProcessSemaphoreV2(b, root + "/semaphore", 1);
        equal(semaphore.acquire(50, TimeUnit.MILLISECONDS), null);
        lease.close();
        semaphore.acquire().close();

        FutureTask<Boolean> partner = new FutureTask<>(() -> cross(b, root));
        new Thread(partner).start();
        equal(cross(a, root) && partner.get(), true);

        new SimpleDistributedQueue(a, root + "/queue").offer("first".getBytes());
        new SimpleDistributedQueue(a, root + "/queue").offer("second".getBytes());
        equal(new String(new SimpleDistributedQueue(b, root + "/queue").take()), "first");

        equal(new DistributedAtomicLong(a, root + "/long", new RetryNTimes(5, 1)).add(5L).postValue(), 5L);
        equal(new DistributedAtomicLong(b, root + "/long", new RetryNTimes(50, 20)).increment().postValue(), 6L);

        SharedCount countA = new SharedCount(a, root + "/count", 0), countB = new SharedCount(b, root + "/count", 0);
        countA.start();
        countB.start();
        countA.setCount(7);
        eventually(() -> countB.getCount() == 7);

        CuratorCache cache = CuratorCache.build(b, root + "/members");
        cache.start();
        PersistentNode member = new PersistentNode(a, CreateMode.EPHEMERAL, false, root + "/members/a", "here".getBytes());
        member.start();
        eventually(() -> cache.get(root + "/members/a").isPresent());
        member.close();
        eventually(() -> cache.get(root + "/members/a").isEmpty());

        LeaderLatch first = new LeaderLatch(a, root + "/latch", "a"), second = new LeaderLatch(b, root + "/latch", "b");
        first.start();
        first.await();
        second.start();
        eventually(() -> second.getParticipants().size() == 2);
        equal(second.getLeader().getId(), "a");
        first.close();
        equal(second.await(PATIENCE, TimeUnit.SECONDS), true);
    }

    static boolean cross(CuratorFramework c, String root) throws Exception {
        DistributedDoubleBarrier barrier = new DistributedDoubleBarrier(c, root + "/barrier", 2);
        return barrier.enter(PATIENCE, TimeUnit.SECONDS);
    }

    /** The first address is the leader's. Client a is connected to it when it dies. */
    static void failover(String addresses) throws Exception {
        CuratorFramework candidate = curator(addresses);
        while (!candidate.getZookeeperClient().getZooKeeper().toString().contains(addresses.split(",")[0] + " ")) {
            candidate.close();
            candidate = curator(addresses);
        }
        CuratorFramework a = candidate, b = curator(addresses);
        long session = a.getZookeeperClient().getZooKeeper().getSessionId();
        InterProcessMutex held = new InterProcessMutex(a, "/held"), wanted = new InterProcessMutex(b, "/held");
        held.acquire();
        LeaderLatch latch = new LeaderLatch(a, "/latch", "a");
        latch.start();
        latch.await();
        CuratorCache cache = CuratorCache.build(a, "/cached");
        cache.start();
        Events events = new Events();
        a.checkExists().usingWatcher(events).forPath("/cached");

        AtomicInteger inside = new AtomicInteger(), turns = new AtomicInteger();
        AtomicBoolean stop = new AtomicBoolean();
        List<FutureTask<Void>> contenders = new ArrayList<>();
        for (CuratorFramework c : List.of(a, b, curator(addresses))) {
            FutureTask<Void> contender = new FutureTask<>(() -> {
                InterProcessMutex mutex = new InterProcessMutex(c, "/contended");
                while (!stop.get()) {
                    mutex.acquire();
                    equal(inside.incrementAndGet(), 1);
                    c.create().orSetData().forPath("/turn", String.valueOf(turns.incrementAndGet()).getBytes());
                    inside.decrementAndGet();
                    mutex.release();
                }
                return null;
            });
            contenders.add(contender);
            new Thread(contender).start();
        }
        eventually(() -> turns.get() > 20);
        System.out.println("kill the leader");
        new BufferedReader(new InputStreamReader(System.in)).readLine();
        int before = turns.get();
        eventually(() -> turns.get() > before + 20);
        stop.set(true);
        for (FutureTask<Void> contender : contenders) contender.get();

        equal(wanted.acquire(50, TimeUnit.MILLISECONDS), false);
        equal(new String(b.getData().forPath("/turn")), String.valueOf(turns.get()));
        equal(a.getZookeeperClient().getZooKeeper().getSessionId(), session);
        eventually(latch::hasLeadership);
        b.create().creatingParentsIfNeeded().forPath("/cached/child");
        events.expect(EventType.NodeCreated, "/cached");
        eventually(() -> cache.get("/cached/child").isPresent());
        held.release();
        equal(wanted.acquire(PATIENCE, TimeUnit.SECONDS), true);
        recipes(a, b, "/after");
    }
}
