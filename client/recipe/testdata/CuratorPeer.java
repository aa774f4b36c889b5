import java.io.BufferedReader;
import java.io.InputStreamReader;
import java.nio.charset.StandardCharsets;
import java.util.concurrent.TimeUnit;
import org.apache.curator.framework.CuratorFramework;
import org.apache.curator.framework.CuratorFrameworkFactory;
import org.apache.curator.framework.recipes.atomic.DistributedAtomicLong;
import org.apache.curator.framework.recipes.leader.LeaderLatch;
import org.apache.curator.framework.recipes.locks.InterProcessLock;
import org.apache.curator.framework.recipes.locks.InterProcessMutex;
import org.apache.curator.framework.recipes.locks.InterProcessReadWriteLock;
import org.apache.curator.framework.recipes.locks.InterProcessSemaphoreMutex;
import org.apache.curator.retry.RetryForever;

/** Runs Curator's recipes on commands from standard input, and answers each with a line. */
public class CuratorPeer {
    public static void main(String[] args) throws Exception {
        try (CuratorFramework client = CuratorFrameworkFactory.newClient(args[0], new RetryForever(50))) {
            client.start();
            InterProcessLock lock = null;
            LeaderLatch latch = new LeaderLatch(client, "/election", "java");
            BufferedReader in = new BufferedReader(new InputStreamReader(System.in, StandardCharsets.UTF_8));
            for (String line; (line = in.readLine()) != null; ) {
                Object answer = "ok";
                switch (line) {
                    case "mutex" -> lock = new InterProcessMutex(client, "/mutex");
                    case "read" -> lock = new InterProcessReadWriteLock(client, "/rw").readLock();
                    case "write" -> lock = new InterProcessReadWriteLock(client, "/rw").writeLock();
                    case "semaphore" -> lock = new InterProcessSemaphoreMutex(client, "/semaphore");
                    case "try" -> answer = lock.acquire(300, TimeUnit.MILLISECONDS);
                    case "acquire" -> lock.acquire();
                    case "release" -> lock.release();
                    case "campaign" -> latch.start();
                    case "leader" -> answer = latch.getLeader().getId();
                    case "lead" -> latch.await();
                    case "add" -> answer = new DistributedAtomicLong(client, "/counter", new RetryForever(10)).increment().postValue();
                    case "race" -> race(client, lock, Integer.parseInt(in.readLine()));
                    default -> throw new IllegalArgumentException(line);
                }
                System.out.println(answer);
            }
        }
    }

    /** Increments /sum in a way that loses updates unless the lock excludes. */
    private static void race(CuratorFramework client, InterProcessLock lock, int times) throws Exception {
        for (int i = 0; i < times; i++) {
            lock.acquire();
            int sum = Integer.parseInt(new String(client.getData().forPath("/sum"), StandardCharsets.UTF_8));
            client.setData().forPath("/sum", Integer.toString(sum + 1).getBytes(StandardCharsets.UTF_8));
            lock.release();
        }
    }
}
