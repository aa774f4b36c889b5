import java.io.BufferedReader;
import java.io.InputStreamReader;
import java.util.concurrent.*;
import java.util.concurrent.atomic.AtomicInteger;
import org.apache.curator.framework.*;
import org.apache.curator.framework.recipes.leader.LeaderLatch;
import org.apache.curator.retry.RetryNTimes;
import org.apache.zookeeper.*;

/** Runs the snippets of docs/java-and-python.md. Usage: Snippets LEADER FOLLOWER. */
public class Snippets {
    static final BufferedReader IN = new BufferedReader(new InputStreamReader(System.in));

    // THE SNIPPETS

    public static void main(String[] args) {
        try {
            run(connect(args[0]), connect(args[1]));
            System.out.println("passed");
            System.exit(0);
        } catch (Throwable failure) {
            failure.printStackTrace();
            System.exit(1);
        }
    }

    static CuratorFramework connect(String address) throws Exception {
        CuratorFramework c = CuratorFrameworkFactory.builder().connectString(address).sessionTimeoutMs(40000)
            .ensembleTracker(false).retryPolicy(new RetryNTimes(0, 0)).build();
        c.start();
        c.blockUntilConnected();
        return c;
    }

    static void ask(String favour) throws Exception {
        System.out.println(favour);
        IN.readLine();
    }

    static void require(boolean holds, String what) {
        if (!holds) throw new AssertionError("not so: " + what);
    }

    static void run(CuratorFramework onLeader, CuratorFramework onFollower) throws Exception {
        AtomicInteger leaderPauses = new AtomicInteger(), followerPauses = new AtomicInteger();
        pauseWhileInDoubt(onLeader, leaderPauses::incrementAndGet);
        pauseWhileInDoubt(onFollower, followerPauses::incrementAndGet);
        onLeader.create().forPath("/report", "first".getBytes());
        LeaderLatch latch = new LeaderLatch(onFollower, "/leader");
        latch.start();
        latch.await();
        String node = latch.getOurPath();

        ask("pause the followers");
        ZooKeeper zk = onLeader.getZookeeperClient().getZooKeeper();
        zk.getData("/report", false, null);
        Future<byte[]> latest = Executors.newSingleThreadExecutor().submit(() -> readLatest(zk, "/report"));
        Thread.sleep(200);
        require(!latest.isDone(), "a sync waits for a quorum");
        ask("resume the followers");
        require(new String(latest.get()).equals("first"), "the value is read");

        ask("kill the leader");
        writeAsLeader(onFollower, node, "/report", "second".getBytes());
        while (leaderPauses.get() == 0) Thread.sleep(10);
        require(followerPauses.get() == 0, "the follower's client stays connected");

        onFollower.delete().forPath(node);
        try {
            writeAsLeader(onFollower, node, "/report", "third".getBytes());
            require(false, "a late write is refused");
        } catch (KeeperException.NoNodeException expected) {
            require(new String(onFollower.getData().forPath("/report")).equals("second"), "only the leader has written");
        }
    }
}
