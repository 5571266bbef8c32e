# For the machines and for you. Temporal is at TEMPORAL_ADDRESS, or else at 127.0.0.1:7233.
pool:
  database: ${BROOD_DATABASE_URL}
