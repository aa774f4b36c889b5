# Three Paddock servers on one machine: docker compose -f deploy/compose.yaml up --build --wait
# Clients connect to 127.0.0.1:2181,127.0.0.1:2182,127.0.0.1:2183, or in this network to port 2181 of each service.
name: paddock

x-member: &member
  build: {context: .., dockerfile: deploy/Dockerfile}
  restart: unless-stopped
  stop_grace_period: 60s
  read_only: true
  cap_drop: [ALL]

# The lines have no client port. Given one, Curator would switch to addresses that only the containers can reach.
x-settings: &settings
  PADDOCK_SERVER_1: paddock-1:2888:3888
  PADDOCK_SERVER_2: paddock-2:2888:3888
  PADDOCK_SERVER_3: paddock-3:2888:3888
  PADDOCK_ADMIN_SERVER_PORT: "8080"
  # Backups need a super user: set SUPER_DIGEST to super:HASH.
  PADDOCK_DIGEST_AUTHENTICATION_PROVIDER_SUPER_DIGEST: ${SUPER_DIGEST:-}

services:
  paddock-1:
    <<: *member
    environment: {<<: *settings, PADDOCK_MYID: "1"}
    ports: ["127.0.0.1:2181:2181", "127.0.0.1:8081:8080"]
    volumes: ["data-1:/var/lib/paddock"]
  paddock-2:
    <<: *member
    environment: {<<: *settings, PADDOCK_MYID: "2"}
    ports: ["127.0.0.1:2182:2181", "127.0.0.1:8082:8080"]
    volumes: ["data-2:/var/lib/paddock"]
  paddock-3:
    <<: *member
    environment: {<<: *settings, PADDOCK_MYID: "3"}
    ports: ["127.0.0.1:2183:2181", "127.0.0.1:8083:8080"]
    volumes: ["data-3:/var/lib/paddock"]

volumes:
  data-1:
  data-2:
  data-3:
