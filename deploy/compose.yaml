# docker compose -f deploy/compose.yaml up --build --detach --scale worker=4
# docker compose -f deploy/compose.yaml run --rm client demo -o /data/demo
name: hoi-dask

x-container: &container
  image: hoi-dask:0.2.0
  init: true
  volumes:
    - data:/data

services:
  scheduler:
    <<: *container
    build:
      context: ..
      dockerfile: deploy/Dockerfile
    command: [dask, scheduler]
    # Whoever reaches a scheduler can run code on it, so these stay on loopback.
    ports:
      - 127.0.0.1:8786:8786
      - 127.0.0.1:8787:8787

  worker:
    <<: *container
    pull_policy: never
    command: [dask, worker, "tcp://scheduler:8786", --nthreads, "2", --memory-limit, 4GiB]
    depends_on: [scheduler]
    restart: on-failure
    deploy:
      replicas: 2

  client:
    <<: *container
    pull_policy: never
    profiles: [client]
    entrypoint: [hoi-dask]
    environment:
      DASK_SCHEDULER_ADDRESS: tcp://scheduler:8786
    depends_on: [scheduler]

volumes:
  data:
