/* Logs in through Cyrus SASL, as ZooKeeper's C client does where it is built with that. Debian's is not.
   Prints its SASL id or "refused". Usage: cyrus_client localhost:PORT. */
#include <arpa/inet.h>
#include <sasl/sasl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>

enum { OP_SASL = 102, OP_WHO_AM_I = 107, AUTH_FAILED = -115 };

static int server;
static char reply[4096];
static const char *next;

static void require(int holds, const char *what) {
    if (!holds) {
        printf("failed: %s\n", what);
        exit(1);
    }
}

static void put(const void *bytes, int count) { require(send(server, bytes, count, 0) == count, "send"); }

static void put_int(int value) {
    value = htonl(value);
    put(&value, 4);
}

static int take_int(void) {
    int value;
    memcpy(&value, next, 4);
    next += 4;
    return ntohl(value);
}

static void receive(void) {
    next = reply;
    require(recv(server, reply, 4, MSG_WAITALL) == 4, "receive a length");
    int length = take_int();
    require(length < (int)sizeof reply - 4 && recv(server, reply + 4, length, MSG_WAITALL) == length, "receive");
}

static void receive_reply(void) {
    receive();
    next += 12; /* xid and zxid */
    int error = take_int();
    if (error == AUTH_FAILED) {
        puts("refused");
        exit(0);
    }
    require(error == 0, "a reply without an error");
}

static void open_session(int port) {
    struct sockaddr_in address = {AF_INET, htons(port), {htonl(INADDR_LOOPBACK)}};
    server = socket(AF_INET, SOCK_STREAM, 0);
    require(connect(server, (struct sockaddr *)&address, sizeof address) == 0, "connect");
    int hello[] = {44, 0, 0, 0, 30000, 0, 0, 16, 0, 0, 0, 0};
    for (int i = 0; i < 12; i++) put_int(hello[i]);
    receive();
}

static void log_in(void) {
    sasl_conn_t *sasl;
    const char *token;
    unsigned length;
    require(sasl_client_init(NULL) == SASL_OK, "sasl_client_init");
    require(sasl_client_new("zookeeper", "localhost", NULL, NULL, NULL, 0, &sasl) == SASL_OK, "sasl_client_new");
    int status = sasl_client_start(sasl, "GSSAPI", NULL, &token, &length, NULL);
    for (int xid = 1;; xid++) {
        require(status == SASL_OK || status == SASL_CONTINUE, sasl_errdetail(sasl));
        put_int(12 + length);
        put_int(xid);
        put_int(OP_SASL);
        put_int(length);
        put(token, length);
        receive_reply();
        if (status == SASL_OK) return;
        int count = take_int();
        status = sasl_client_step(sasl, next, count, NULL, &token, &length);
    }
}

int main(int argc, char **argv) {
    open_session(atoi(strchr(argv[1], ':') + 1));
    log_in();
    put_int(8);
    put_int(100);
    put_int(OP_WHO_AM_I);
    receive_reply();
    for (int left = take_int(); left > 0; left--) {
        int length = take_int();
        int is_sasl = length == 4 && memcmp(next, "sasl", 4) == 0;
        next += length;
        length = take_int();
        if (is_sasl) printf("id=%.*s;\n", length, next);
        next += length;
    }
    return 0;
}
