import java.util.concurrent.CountDownLatch;
import org.apache.zookeeper.CreateMode;
import org.apache.zookeeper.Watcher;
import org.apache.zookeeper.ZooDefs;
import org.apache.zookeeper.ZooKeeper;

/** Holds an ephemeral node and a watch until /release is created, and then checks that it still owns the node. */
public class Holder {
    public static void main(String[] args) throws Exception {
        CountDownLatch connected = new CountDownLatch(1);
        CountDownLatch released = new CountDownLatch(1);
        ZooKeeper zk = new ZooKeeper(args[0], 60_000, event -> {
            if (event.getType() == Watcher.Event.EventType.NodeCreated) {
                released.countDown();
            } else if (event.getState() == Watcher.Event.KeeperState.SyncConnected) {
                connected.countDown();
            } else if (event.getState() == Watcher.Event.KeeperState.Expired) {
                System.out.println("expired");
                System.exit(1);
            }
        });
        connected.await();
        zk.create("/held", null, ZooDefs.Ids.OPEN_ACL_UNSAFE, CreateMode.EPHEMERAL);
        zk.exists("/release", true);
        System.out.println("holding");
        released.await();
        System.out.println(zk.exists("/held", false).getEphemeralOwner() == zk.getSessionId() ? "kept" : "lost");
        zk.close();
    }
}
