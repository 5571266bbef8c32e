# A machine of the pool. This image has git and bash: add the programs that your projects need.
FROM node:24

COPY brood-*.tgz /tmp/
RUN npm install --global /tmp/brood-*.tgz \
  'pg@^8.23.1' '@temporalio/client@^1.28.0' '@temporalio/worker@~1.28.0' '@temporalio/activity@~1.28.0'

COPY config.yaml /etc/brood/config.yaml
USER node
WORKDIR /home/node
CMD ["brood", "pool", "work", "--config", "/etc/brood/config.yaml"]
