# docker compose up                              one server, on http://localhost:8000
# docker compose --profile cluster up balancer   two replicas with Dask, on http://localhost:8080

x-ridgeline: &ridgeline
  build: .
  restart: unless-stopped
  init: true
  cap_drop: [ALL]
  security_opt: ["no-new-privileges:true"]
  stop_grace_period: 30s

x-access: &access
  # Docker's gateway is the peer of every request. Only the host's loopback is published.
  RIDGELINE_OPEN: "true"
  RIDGELINE_API_KEYS: ${RIDGELINE_API_KEYS:-}
  RIDGELINE_PREDICT_KEYS: ${RIDGELINE_PREDICT_KEYS:-}
  RIDGELINE_CORS_ORIGINS: ${RIDGELINE_CORS_ORIGINS:-}

x-cluster-part: &cluster-part
  <<: *ridgeline
  profiles: [cluster]
  volumes: ["${RIDGELINE_DATA:-./examples}:/data:ro"]

x-dask: &dask
  <<: *cluster-part
  healthcheck: { disable: true }

services:
  ridgeline:
    <<: *ridgeline
    environment: *access
    ports: ["127.0.0.1:8000:8000"]
    volumes: ["models:/models"]

  balancer:
    profiles: [cluster]
    image: nginx:1.28-alpine
    restart: unless-stopped
    ports: ["127.0.0.1:8080:80"]
    configs: [{ source: balancer, target: /etc/nginx/conf.d/default.conf }]
    depends_on:
      replica: { condition: service_healthy }

  replica:
    <<: *cluster-part
    environment:
      <<: *access
      RIDGELINE_MODELS_DIR: s3://models
      RIDGELINE_DATABASE_URL: postgresql://ridgeline:${CLUSTER_SECRET:-for-a-trial}@postgres/ridgeline
      RIDGELINE_DATA_ROOT: /data
      RIDGELINE_SCHEDULER: tcp://scheduler:8786
      AWS_ENDPOINT_URL: http://s3:9000
      AWS_ACCESS_KEY_ID: ridgeline
      AWS_SECRET_ACCESS_KEY: ${CLUSTER_SECRET:-for-a-trial}
      AWS_DEFAULT_REGION: us-east-1
    depends_on:
      postgres: { condition: service_healthy }
      s3: { condition: service_started }
      dask-worker: { condition: service_started }
    deploy: { replicas: 2 }

  postgres:
    profiles: [cluster]
    image: postgres:17
    restart: unless-stopped
    environment:
      POSTGRES_USER: ridgeline
      POSTGRES_PASSWORD: ${CLUSTER_SECRET:-for-a-trial}
    volumes: ["catalogue:/var/lib/postgresql/data"]
    healthcheck:
      test: [CMD, pg_isready, --host=127.0.0.1, --username=ridgeline]
      interval: 2s
      retries: 30

  s3:
    profiles: [cluster]
    image: rclone/rclone:1
    restart: unless-stopped
    command:
      - serve
      - s3
      - /data
      - --addr=:9000
      - --auth-key=ridgeline,${CLUSTER_SECRET:-for-a-trial}
    volumes: ["bucket:/data/models"] # each folder in /data is a bucket

  scheduler:
    <<: *dask
    command: [dask, scheduler, --no-dashboard]

  dask-worker:
    <<: *dask
    command: [dask, worker, "tcp://scheduler:8786", --no-dashboard]
    deploy: { replicas: 2 }
    depends_on: [scheduler]

configs:
  balancer:
    content: |
      # Docker's resolver. A replica that is made anew gets a new address.
      resolver 127.0.0.11 valid=2s ipv6=off;
      server {
        listen 80;
        client_max_body_size 0;
        location / {
          # nginx looks a name up again only if it is in a variable.
          set $$replicas replica:8000;
          proxy_pass http://$$replicas;
          proxy_http_version 1.1;
          proxy_set_header Host $$http_host;
          proxy_request_buffering off;
          proxy_connect_timeout 2s;
          proxy_read_timeout 1h;
        }
      }

volumes:
  models:
  catalogue:
  bucket:
