/* Apache's C client. Usage: c_client kernel|failover ADDRESSES. */
#define THREADED
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>
#include <zookeeper/zookeeper.h>

#define EQUAL(got, want) equal(__LINE__, (got), (want))
#define EVENTUALLY(condition) for (int tries = 0; !(condition); usleep(10000)) EQUAL(++tries < 6000, 1)

static atomic_int last_event;

static void equal(int line, long long got, long long want) {
    if (got != want) {
        fprintf(stderr, "line %d: got %lld, want %lld\n", line, got, want);
        exit(1);
    }
}

static void watcher(zhandle_t *zk, int type, int state, const char *path, void *context) {
    if (type != ZOO_SESSION_EVENT) last_event = type;
}

static int next_event(void) {
    EVENTUALLY(last_event != 0);
    return atomic_exchange(&last_event, 0);
}

static zhandle_t *open_session(const char *addresses) {
    zhandle_t *zk = zookeeper_init(addresses, watcher, 30000, NULL, NULL, 0);
    EVENTUALLY(zoo_state(zk) == ZOO_CONNECTED_STATE);
    return zk;
}

static int create(zhandle_t *zk, const char *path, int mode) {
    return zoo_create(zk, path, "one", 3, &ZOO_OPEN_ACL_UNSAFE, mode, NULL, 0);
}

static void kernel(const char *addresses) {
    zhandle_t *zk = open_session(addresses), *other = open_session(addresses);
    struct Stat stat;
    struct String_vector children;
    char text[64];
    int length = sizeof text;

    EQUAL(zoo_exists(zk, "/k", 1, &stat), ZNONODE);
    EQUAL(create(zk, "/k", ZOO_PERSISTENT), ZOK);
    EQUAL(next_event(), ZOO_CREATED_EVENT);
    EQUAL(create(zk, "/k", ZOO_PERSISTENT), ZNODEEXISTS);
    EQUAL(zoo_get(zk, "/k", 1, text, &length, &stat), ZOK);
    EQUAL(length == 3 && memcmp(text, "one", 3) == 0, 1);
    EQUAL(zoo_set(other, "/k", NULL, -1, 4), ZBADVERSION);
    EQUAL(zoo_set2(other, "/k", NULL, -1, 0, &stat), ZOK);
    EQUAL(stat.version, 1);
    EQUAL(next_event(), ZOO_CHANGED_EVENT);
    EQUAL(zoo_get(zk, "/k", 0, text, &length, &stat), ZOK);
    EQUAL(length, -1);
    EQUAL(zoo_create2(other, "/k/e-", "", 0, &ZOO_OPEN_ACL_UNSAFE, ZOO_EPHEMERAL_SEQUENTIAL, text, sizeof text, &stat), ZOK);
    EQUAL(strcmp(text, "/k/e-0000000000"), 0);
    EQUAL(stat.ephemeralOwner, zoo_client_id(other)->client_id);
    EQUAL(create(zk, "/k/e-0000000000/child", ZOO_PERSISTENT), ZNOCHILDRENFOREPHEMERALS);
    EQUAL(zoo_get_children2(zk, "/k", 1, &children, &stat), ZOK);
    EQUAL(children.count == 1 && stat.cversion == 1, 1);
    EQUAL(zoo_delete(zk, "/k", -1), ZNOTEMPTY);
    EQUAL(zookeeper_close(other), ZOK);
    EQUAL(next_event(), ZOO_CHILD_EVENT);

    zoo_op_t ops[3];
    zoo_op_result_t results[3];
    zoo_create_op_init(&ops[0], "/k/m", "", 0, &ZOO_OPEN_ACL_UNSAFE, ZOO_PERSISTENT, text, sizeof text);
    zoo_check_op_init(&ops[1], "/k", 0);
    zoo_set_op_init(&ops[2], "/k/m", "set", 3, 0, &stat);
    EQUAL(zoo_multi(zk, 3, ops, results), ZBADVERSION);
    EQUAL(results[2].err, ZRUNTIMEINCONSISTENCY);
    zoo_check_op_init(&ops[1], "/k", 1);
    EQUAL(zoo_multi(zk, 3, ops, results), ZOK);
    EQUAL(stat.version == 1 && stat.czxid == stat.mzxid, 1);

    EQUAL(create(zk, "/k/box", ZOO_CONTAINER), ZOK);
    EQUAL(zoo_create2_ttl(zk, "/k/ttl", "", 0, &ZOO_OPEN_ACL_UNSAFE, ZOO_PERSISTENT_WITH_TTL, 600000, text, sizeof text, &stat), ZOK);
    EQUAL(zoo_add_auth(zk, "digest", "ann:secret", 10, NULL, NULL), ZOK);
    EQUAL(zoo_set_acl(zk, "/k/m", 0, &ZOO_CREATOR_ALL_ACL), ZOK);
    EQUAL(zoo_set(open_session(addresses), "/k/m", "", 0, -1), ZNOAUTH);
    EQUAL(zoo_delete(zk, "/k/m", 1), ZOK);
}

/* The first address is the leader's, and the client is connected to it when it dies. */
static void failover(const char *addresses) {
    zhandle_t *zk;
    char leader[64];
    struct Stat stat;
    for (;; zookeeper_close(zk)) {
        zk = open_session(addresses);
        snprintf(leader, sizeof leader, "%s,", zoo_get_current_server(zk));
        if (strncmp(addresses, leader, strlen(leader)) == 0) break;
    }
    long long session = zoo_client_id(zk)->client_id;
    EQUAL(zoo_add_auth(zk, "digest", "ann:secret", 10, NULL, NULL), ZOK);
    EQUAL(zoo_create(zk, "/held", "", 0, &ZOO_CREATOR_ALL_ACL, ZOO_EPHEMERAL, NULL, 0), ZOK);
    EQUAL(zoo_exists(zk, "/watched", 1, &stat), ZNONODE);
    puts("kill the leader");
    fflush(stdout);
    getchar();
    EVENTUALLY(zoo_set2(zk, "/held", "", 0, -1, &stat) == ZOK);
    EQUAL(stat.ephemeralOwner, session);
    EQUAL(zoo_client_id(zk)->client_id, session);
    EQUAL(create(open_session(addresses), "/watched", ZOO_PERSISTENT), ZOK);
    EQUAL(next_event(), ZOO_CREATED_EVENT);
}

int main(int argc, char **argv) {
    zoo_set_debug_level(ZOO_LOG_LEVEL_WARN);
    (strcmp(argv[1], "kernel") == 0 ? kernel : failover)(argv[2]);
    puts("passed");
    return 0;
}
