# A site's broker, on a Linux host. After `ospace site broker DIR`:
#
#   BROKER=$PWD/DIR/broker OWNER=$(id -u):$(id -g) docker compose -f deploy/compose.yaml up -d
#
# After a revocation, Mosquitto reads its rules again on `docker compose kill -s HUP mosquitto`.
name: ospace

x-confined: &confined
  user: ${OWNER:?the user and group that own the broker's folder}
  volumes:
    - ${BROKER:?the broker's folder}:/broker:ro
  working_dir: /broker
  # Announcements are multicast, which does not cross a container's own network.
  network_mode: host
  read_only: true
  cap_drop: [ALL]
  security_opt: ["no-new-privileges:true"]
  restart: unless-stopped

services:
  mosquitto:
    <<: *confined
    image: eclipse-mosquitto:2.0-openssl
    entrypoint: [mosquitto, -c, mosquitto.conf]
    ulimits:
      nofile: 16384
  announcer:
    <<: *confined
    build:
      context: ..
      dockerfile: deploy/Containerfile
    command: [site, serve, /broker, --announce-only]
    depends_on: [mosquitto]
