import org.apache.zookeeper.*;

/** Logs in by the JAAS file's Client section, and prints its SASL id or "refused". Usage: KerberosClient ADDRESS. */
public class KerberosClient {
    public static void main(String[] args) throws Exception {
        ZooKeeper zk = new ZooKeeper(args[0], 30000, event -> {});
        try {
            String path = zk.create("/java", null, ZooDefs.Ids.CREATOR_ALL_ACL, CreateMode.EPHEMERAL_SEQUENTIAL);
            System.out.println("id=" + zk.getACL(path, null).get(0).getId().getId() + ";");
        } catch (KeeperException.AuthFailedException e) {
            System.out.println("refused");
        }
        System.exit(0);
    }
}
