# One member's service, in the image of docker/Dockerfile. See docs/service.md and docs/docker.md.
#
# It is tested with docker-compose 1.29, and NOT with `docker compose` 2 or a rootless engine.
#
# Build the image. Copy this file and policy.toml to a folder outside the checkout, write a
# passphrase into a file named `passphrase` there, and give that to the image's user:
#
#   sudo chown 10001 passphrase && sudo chmod 400 passphrase
#
# Make the home, and send alice.json to whoever plans the ceremony:
#
#   docker volume create adkg
#   docker compose run --rm adkg init --name alice --address alice.example.org:7400 \
#       --passphrase-file /run/secrets/passphrase
#   docker compose up --detach
#   docker compose exec -T adkg cat card.json > alice.json
#
# Commands reach the service on its own loopback, so they run in its container:
#
#   docker compose exec -T adkg adkg run /dev/stdin < ceremony.toml
#   docker compose exec -T adkg cat api.token
#   docker compose exec adkg adkg requests
#   docker compose exec adkg adkg approve ID
#
# After a change to policy.toml, `docker compose restart`. SIGHUP would miss a file that an editor
# has replaced, since the mount keeps the old one.
#
# The container is healthy while enough members are linked to sign, so not before the ceremony.
# The log warns that the API is unprotected: it is open to this project's network as well as the
# host's loopback. It still needs its token, but does not check the Host header.

services:
  adkg:
    image: ${ADKG_IMAGE:-adkg}
    pull_policy: never
    command:
      - serve
      - --policy=/etc/adkg/policy.toml
      - --passphrase-file=/run/secrets/passphrase
      - --listen=0.0.0.0:7400
      - --api=0.0.0.0:7500
    ports:
      - ${ADKG_PORT:-7400}:7400 # For the other members: the port on the card.
      - 127.0.0.1:${ADKG_API_PORT:-7500}:7500
    volumes:
      - home:/var/lib/adkg
      - ./policy.toml:/etc/adkg/policy.toml:ro
    secrets:
      - passphrase
    healthcheck:
      # The image has no curl.
      test:
        - CMD
        - python
        - -c
        - >-
          import http.client, sys;
          api = http.client.HTTPConnection('127.0.0.1', 7500);
          api.request('GET', '/health');
          sys.exit(api.getresponse().status != 200)
      interval: 10s
      timeout: 5s
      start_period: 30s
    restart: unless-stopped
    read_only: true
    tmpfs:
      - /tmp
    cap_drop:
      - ALL
    security_opt:
      - no-new-privileges:true
    ulimits:
      core: 0 # The shares are open in memory.

volumes:
  # External, so that `docker compose down --volumes` cannot destroy the share.
  home:
    name: ${ADKG_VOLUME:-adkg}
    external: true

secrets:
  passphrase:
    file: ./passphrase
